#include "eval/protocol/type_layout.h"

enum {
    MAX_MEMBERS = 1024,
    MAX_DESCRIBED_MEMBERS = 12,
};

bool kb_signature_is_sound(const kb_signature *signature)
{
    if (signature->count > KB_MAX_TYPE_NODES)
        return false;
    for (size_t i = 0; i < signature->count; i++) {
        const kb_type_node *node = &signature->nodes[i];
        bool has_part = node->code == KB_TYPE_POINTER || node->code == KB_TYPE_ARRAY;
        if (node->end <= i + has_part || node->end > signature->count)
            return false;
        for (size_t part = i + 1; part < node->end; part++) {
            if (signature->nodes[part].end > node->end)
                return false;
        }
    }
    return true;
}

const kb_type_node *kb_type_next(const kb_signature *signature, const kb_type_node *node)
{
    return &signature->nodes[node->end];
}

size_t kb_member_element_bytes(const kb_member *member)
{
    return member->code < KB_DTYPE_COUNT ? kb_dtype_size((kb_dtype)member->code) : sizeof(uint64_t);
}

static size_t end_of(const kb_member *member)
{
    return member->offset + member->count * kb_member_element_bytes(member);
}

/* Neighbours of one type are joined, so that float[2] and two floats compare equal. */
static bool add_member(kb_type_layout *layout, kb_member member)
{
    size_t count = layout->members.count;
    kb_member *last = count > 0 ? &layout->members.items[count - 1] : NULL;
    if (count == MAX_MEMBERS || end_of(&member) > layout->bytes ||
        (last && member.offset < end_of(last)))
        return false;
    if (last && last->code == member.code && member.code != KB_TYPE_POINTER &&
        member.offset == end_of(last))
        last->count += member.count;
    else
        KB_PUSH(layout->members, member);
    return true;
}

static bool is_dense(const kb_type_layout *layout)
{
    return layout->members.count == 1 && layout->members.items[0].offset == 0 &&
           end_of(&layout->members.items[0]) == layout->bytes;
}

static bool add_array(kb_type_layout *layout, const kb_signature *signature,
                      const kb_type_node *node, size_t offset)
{
    kb_type_layout element = kb_type_layout_of(signature, node + 1);
    bool fits = element.members.count > 0 && node->bytes >= element.bytes;
    size_t length = fits ? node->bytes / element.bytes : 0;
    if (is_dense(&element)) {
        element.members.items[0].count *= length;
        length = 1;
    }
    for (size_t i = 0; fits && i < length; i++) {
        KB_EACH (member, element.members) {
            kb_member moved = *member;
            moved.offset += offset + i * element.bytes;
            fits = fits && add_member(layout, moved);
        }
    }
    kb_type_layout_free(&element);
    return fits;
}

static bool add_node(kb_type_layout *layout, const kb_signature *signature,
                     const kb_type_node *node, size_t offset)
{
    if (node->code < KB_DTYPE_COUNT || node->code == KB_TYPE_POINTER)
        return add_member(layout, (kb_member){node->code, offset, 1, node});
    if (node->code == KB_TYPE_ARRAY)
        return add_array(layout, signature, node, offset);
    bool fits = node->code == KB_TYPE_STRUCT;
    for (const kb_type_node *field = node + 1; fits && field < kb_type_next(signature, node);
         field = kb_type_next(signature, field))
        fits = field->offset < node->bytes &&
               add_node(layout, signature, field, offset + field->offset);
    return fits;
}

kb_type_layout kb_type_layout_of(const kb_signature *signature, const kb_type_node *node)
{
    /* A type such as __half has no size for the compiler unless its header is included. */
    bool is_number = node->code < KB_DTYPE_COUNT;
    kb_type_layout layout = {.bytes =
                                 is_number ? kb_dtype_size((kb_dtype)node->code) : node->bytes};
    layout.is_known = add_node(&layout, signature, node, 0);
    if (!layout.is_known)
        layout.members.count = 0;
    return layout;
}

kb_type_layout kb_type_layout_of_fields(const kb_task *task, const kb_arg *first)
{
    kb_struct_layout given = kb_struct_layout_of(task, first);
    kb_type_layout layout = {.bytes = given.bytes, .is_known = true};
    for (size_t i = 0; i < given.field_count; i++)
        add_member(&layout, (kb_member){first[i].shape.type, given.fields[i].offset,
                                        given.fields[i].count, NULL});
    return layout;
}

void kb_type_layout_free(kb_type_layout *layout)
{
    free(layout->members.items);
}

static bool is_byte(unsigned code)
{
    return code == KB_BOOL || code == KB_U8;
}

/* The compiler chooses whether an enum has a sign, so either will do. */
static bool holds(const kb_member *member, kb_dtype type)
{
    if (member->node->is_enum && !kb_dtype_is_real(type))
        return kb_member_element_bytes(member) == kb_dtype_size(type);
    return member->code == type || (is_byte(member->code) && is_byte(type));
}

size_t kb_type_layout_count(const kb_type_layout *layout, kb_dtype type)
{
    const kb_member *member = layout->members.items;
    return is_dense(layout) && holds(member, type) ? member->count : 0;
}

/* The two may have joined different neighbours, so they are compared element by element. A u64
 * may stand in for a pointer that the kernel never follows. */
bool kb_type_layout_matches(const kb_type_layout *compiled, const kb_type_layout *given)
{
    size_t next = 0;
    size_t used = 0;
    KB_EACH (member, given->members) {
        size_t bytes = kb_member_element_bytes(member);
        for (size_t i = 0; i < member->count; i++) {
            if (next == compiled->members.count)
                return false;
            const kb_member *other = &compiled->members.items[next];
            bool stands_in = other->code == KB_TYPE_POINTER && member->code == KB_U64;
            if (!(stands_in || holds(other, (kb_dtype)member->code)) ||
                other->offset + used * bytes != member->offset + i * bytes)
                return false;
            used = (used + 1) % other->count;
            next += used == 0;
        }
    }
    return next == compiled->members.count && compiled->bytes == given->bytes;
}

void kb_type_layout_describe(kb_buffer *out, const kb_type_layout *layout)
{
    if (!layout->is_known) {
        kb_buffer_puts(out, "a type that cannot be taken apart (a union, a packed struct, a class "
                            "with constructors, or a struct with bit-fields or too many fields)");
        return;
    }
    kb_buffer_printf(out, "a struct of %zu bytes {", layout->bytes);
    for (size_t i = 0; i < KB_MIN(layout->members.count, MAX_DESCRIBED_MEMBERS); i++) {
        const kb_member *member = &layout->members.items[i];
        bool is_pointer = member->code == KB_TYPE_POINTER;
        kb_buffer_printf(out, "%s%s", i > 0 ? ", " : "",
                         is_pointer ? "pointer" : kb_dtype_c_name((kb_dtype)member->code));
        if (member->count > 1)
            kb_buffer_printf(out, "[%zu]", member->count);
        if (!is_dense(layout))
            kb_buffer_printf(out, " at %zu", member->offset);
    }
    kb_buffer_puts(out, layout->members.count > MAX_DESCRIBED_MEMBERS ? ", ...}" : "}");
}

static const char *name_of(unsigned code)
{
    switch (code) {
    case KB_TYPE_VOID:
        return "void";
    case KB_TYPE_STREAM:
        return "cudaStream_t";
    case KB_TYPE_TENSOR_MAP:
        return "CUtensorMap";
    default:
        return code < KB_DTYPE_COUNT ? kb_dtype_c_name((kb_dtype)code) : NULL;
    }
}

void kb_type_describe(kb_buffer *out, const kb_signature *signature, const kb_type_node *node)
{
    bool is_pointer = node->code == KB_TYPE_POINTER;
    const kb_type_node *target = node + is_pointer;
    if (name_of(target->code)) {
        kb_buffer_printf(out, "%s%s", name_of(target->code), is_pointer ? " *" : "");
    } else if (target->code == KB_TYPE_POINTER) {
        kb_buffer_puts(out, "a pointer to a pointer");
    } else {
        kb_type_layout layout = kb_type_layout_of(signature, target);
        kb_buffer_puts(out, is_pointer ? "a pointer to " : "");
        kb_type_layout_describe(out, &layout);
        kb_type_layout_free(&layout);
    }
}
