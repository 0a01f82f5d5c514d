#include "project/init/types.h"

#include <inttypes.h>

#include "project/init/sites.h"

enum {
    MAX_STEPS = 4096, /* Types that refer to each other would never end. */
    MAX_DEPTH = 16,
    MAX_ARRAY_LENGTH = 1 << 24,
};

typedef struct instance {
    kb_struct_use use;
    const struct instance *outer; /* In which its arguments are written. */
} instance;

typedef struct {
    const kb_type_scope *scope;
    const instance *within; /* The template whose members are being read, or NULL. */
    kb_leaves *leaves;
    int steps;
    int depth;
} flattener;

/* "const std::size_t" becomes "size_t", and "long int" "long". */
static kb_label plain_type(kb_slice type)
{
    kb_label plain = {""};
    bool is_sized = kb_slice_find(type, "long short");
    for (const kb_span *word = type.first; word < type.end; word++) {
        if (kb_word_is_among(*word, "__align__ alignas") && kb_slice_is_at(type, word + 1, "("))
            word = kb_slice_inside(type, word + 1).end;
        else if (!(kb_span_is(*word, "int") && is_sized) && !kb_word_is_among(*word, KB_QUALIFIERS))
            plain = kb_label_format("%s%s%.*s", plain.text, *plain.text ? " " : "",
                                    KB_SPAN_ARGS(*word));
    }
    return plain;
}

/* The types that the CUDA headers define: the numbers, and vectors such as "float4". */
static bool read_built_in(kb_leaf *out, kb_span name)
{
    static const struct {
        const char *name;
        kb_dtype type;
        int64_t count;
    } others[] = {
        {"dim3", KB_U32, 3},           {"cuComplex", KB_F32, 2},
        {"cuFloatComplex", KB_F32, 2}, {"cuDoubleComplex", KB_F64, 2},
        {"cufftComplex", KB_F32, 2},   {"cufftDoubleComplex", KB_F64, 2},
        {"longlong", KB_I64, 1},       {"ulonglong", KB_U64, 1},
        {"ulong", KB_U64, 1},          {"void", KB_F32, 1},
    };
    *out = (kb_leaf){.count = 1};
    for (size_t i = 0; i < KB_COUNT(others); i++) {
        if (kb_span_is(name, others[i].name)) {
            *out = (kb_leaf){.type = others[i].type, .count = others[i].count};
            return true;
        }
    }
    return kb_dtype_from_c(&out->type, name);
}

static bool read_vector(kb_leaf *out, kb_span name)
{
    int64_t lanes = name.size > 1 ? name.data[name.size - 1] - '0' : 0;
    if (lanes < 1 || lanes > 4 || !read_built_in(out, (kb_span){name.data, name.size - 1}))
        return false;
    out->count = lanes;
    if (lanes % 2 == 0)
        out->alignment = KB_MIN(lanes * (int64_t)kb_dtype_size(out->type), 16);
    return true;
}

static bool flatten(flattener *self, kb_slice type);

static bool flatten_text(flattener *self, const char *text)
{
    kb_spans tokens = {0};
    kb_tokens rest = kb_tokens_of(text);
    for (kb_span token; kb_tokens_next(&token, &rest);)
        KB_PUSH(tokens, token);
    bool is_known = tokens.count > 0 && flatten(self, kb_slice_of(&tokens));
    free(tokens.items);
    return is_known;
}

/* The argument of the template around, if the name is one of its parameters. */
static kb_slice find_argument(const instance *within, kb_span name)
{
    kb_parameter parameter;
    int index = within ? kb_parameter_index(&parameter, within->use.parameters, name) : -1;
    if (index < 0)
        return (kb_slice){0};
    kb_slice given = kb_nth_item(within->use.arguments, (size_t)index);
    return given.first < given.end ? given : parameter.default_value;
}

static void add_constant_text(kb_buffer *out, kb_slice slice, flattener self, int depth)
{
    for (const kb_span *word = slice.first; word < slice.end; word++) {
        bool follows = kb_is_name(*word) && depth < 4 && out->size < MAX_STEPS;
        flattener inner = self;
        kb_slice meaning = follows ? find_argument(self.within, *word) : (kb_slice){0};
        if (meaning.first && self.within)
            inner.within = self.within->outer;
        else if (follows)
            meaning = kb_definition_of(self.scope->outline, *word);
        if (!meaning.first) {
            const char *given = kb_call_template_argument(self.scope->call, *word);
            kb_buffer_printf(out, "%.*s", KB_SPAN_ARGS(given ? kb_span_of(given) : *word));
            continue;
        }
        kb_buffer_putc(out, '(');
        add_constant_text(out, meaning, inner, depth + 1);
        kb_buffer_putc(out, ')');
    }
}

/* Multiplies the lengths in "[2][N]". The result is 0 if one of them is unknown. */
static int64_t count_elements(const flattener *self, kb_slice rest)
{
    int64_t count = 1;
    while (kb_slice_is_at(rest, rest.first, "[")) {
        kb_slice inside = kb_slice_inside(rest, rest.first);
        kb_buffer text = {0};
        add_constant_text(&text, inside, *self, 0);
        kb_value length;
        kb_error ignored;
        int status =
            kb_expr_evaluate_text(&length, kb_span_of(kb_buffer_text(&text)), NULL, &ignored);
        kb_buffer_free(&text);
        if (status != KB_OK || length.is_real || length.integer < 1 ||
            length.integer > MAX_ARRAY_LENGTH / count)
            return 0;
        count *= length.integer;
        rest.first = inside.end + 1;
    }
    return count;
}

bool kb_leaves_merge(kb_leaf *out, const kb_leaf *leaves, size_t count)
{
    if (count == 0)
        return false;
    kb_leaf merged = {.type = leaves[0].type, .is_enum = leaves[0].is_enum};
    for (size_t i = 0; i < count; i++) {
        if (leaves[i].is_pointer || leaves[i].type != merged.type)
            return false;
        merged.count += leaves[i].count;
        merged.is_hidden |= leaves[i].is_hidden;
        merged.alignment = KB_MAX(merged.alignment, leaves[i].alignment);
    }
    *out = merged;
    return true;
}

/* Turns the leaves from `first` on into one leaf. */
static kb_leaf *merge_from(kb_leaves *leaves, size_t first)
{
    if (first == leaves->count ||
        !kb_leaves_merge(&leaves->items[first], &leaves->items[first], leaves->count - first))
        return NULL;
    leaves->count = first + 1;
    return &leaves->items[first];
}

/* The name is the last word before any "[", "=" or "{". */
static const kb_span *find_declared(kb_slice declarator)
{
    const kb_span *end = kb_slice_find(declarator, "[ = {");
    end = end ? end : declarator.end;
    return end > declarator.first && kb_is_name(end[-1]) ? end - 1 : NULL;
}

/* The elements of an array must be numbers of one type, or structs of such. */
static bool repeat_from(flattener *self, size_t first, kb_slice extents)
{
    int64_t count = count_elements(self, extents);
    kb_leaf *merged = count > 1 ? merge_from(self->leaves, first) : NULL;
    if (!merged || merged->count > MAX_ARRAY_LENGTH)
        return count == 1;
    merged->count *= count;
    return true;
}

/* What a pointer leads to may be anything, as long as the kernel never follows it. */
static void flatten_pointer(flattener *self, kb_slice type, bool is_indirect)
{
    size_t first = self->leaves->count;
    bool is_plain = !is_indirect && flatten(self, type) && merge_from(self->leaves, first);
    if (!is_plain) {
        self->leaves->count = first;
        KB_PUSH(*self->leaves, (kb_leaf){.type = KB_U8, .count = 1, .is_opaque = true});
    }
    self->leaves->items[first].is_pointer = true;
    self->leaves->items[first].is_const = kb_slice_find(type, "const");
}

static bool flatten_variable(flattener *self, kb_slice type, kb_slice declarator)
{
    const kb_span *name = find_declared(declarator);
    size_t first = self->leaves->count;
    if (!name)
        return false;
    const kb_span *star = kb_slice_find((kb_slice){declarator.first, name}, "*");
    if (star)
        flatten_pointer(self, type, kb_span_is(star[1], "*"));
    if ((!star && !flatten(self, type)) ||
        !repeat_from(self, first, (kb_slice){name + 1, declarator.end}))
        return false;
    for (size_t i = first; i < self->leaves->count; i++) {
        kb_leaf *leaf = &self->leaves->items[i];
        leaf->path = kb_label_format("_%.*s%s", KB_SPAN_ARGS(*name), leaf->path.text);
        leaf->declared = leaf->declared.size > 0 ? leaf->declared : *name;
    }
    return true;
}

static bool flatten_variables(flattener *self, kb_slice rest)
{
    kb_slice type = {0};
    while (rest.first < rest.end) {
        kb_slice declarator = kb_nth_item(rest, 0);
        rest.first = KB_MIN(declarator.end + 1, rest.end);
        if (!type.first)
            type = (kb_slice){declarator.first, find_declared(declarator)};
        if (!type.end || !flatten_variable(self, type, declarator))
            return false;
    }
    return true;
}

/* A member ends with a ";", or with the body of a function. */
static kb_slice take_member(bool *is_function, kb_slice *rest)
{
    while (kb_slice_is_at(*rest, rest->first + 1, ":") &&
           kb_word_is_among(*rest->first, "public private protected"))
        rest->first += 2;
    kb_slice member = {rest->first, rest->first};
    *is_function = false;
    bool has_value = false;
    for (; member.end < rest->end && !kb_span_is(*member.end, ";"); member.end++) {
        const kb_span *word = member.end;
        has_value |= kb_span_is(*word, "=");
        *is_function |=
            kb_span_is(*word, "operator") || (kb_span_is(*word, "(") && !has_value &&
                                              !kb_word_is_among(word[-1], "__align__ alignas"));
        if (kb_nesting_change(*word) > 0)
            member.end = KB_MIN(kb_slice_inside(*rest, word).end, rest->end - 1);
        if (*is_function && kb_span_is(*word, "{"))
            break;
    }
    rest->first = KB_MIN(member.end + 1, rest->end);
    return member;
}

static bool flatten_definition(flattener *self, kb_struct_use use);

/* A member may define its own type, as "union { float a; int b; } value" does. */
static bool flatten_member(flattener *self, kb_slice member)
{
    if (!kb_word_is_among(*member.first, "struct union") || !kb_slice_find(member, "{"))
        return flatten_variables(self, member);
    kb_struct_use use = kb_struct_use_read(member);
    bool only_defines = use.members.end + 1 >= member.end && use.head.end - use.head.first > 1;
    return only_defines || flatten_definition(self, use);
}

static bool is_constructor(kb_slice function, kb_slice head)
{
    const kb_span *opener = kb_slice_find(function, "(");
    return opener && kb_slice_has(head, opener[-1]) &&
           !kb_word_is_among(opener[-1], "__align__ alignas");
}

/* The first member of a union stands for all. */
static bool flatten_members(bool *is_hidden, flattener *self, kb_slice head, kb_slice rest)
{
    size_t first = self->leaves->count;
    bool is_union = kb_slice_find(head, "union");
    while (rest.first < rest.end && !(is_union && self->leaves->count > first)) {
        bool is_function;
        kb_slice member = take_member(&is_function, &rest);
        *is_hidden |= is_function && is_constructor(member, head);
        if (is_function || member.first == member.end ||
            kb_slice_find(member, "static typedef using friend"))
            continue;
        if (!flatten_member(self, member))
            return false;
    }
    return true;
}

/* A struct's own alignment has the same effect as that of its first field. */
static bool flatten_struct(flattener *self, kb_slice head, kb_slice members)
{
    size_t first = self->leaves->count;
    const kb_span *colon = kb_slice_find(head, ":");
    bool is_hidden = kb_slice_find(head, ": union") || kb_slice_find(members, "private protected");
    if (kb_slice_find(members, "virtual") ||
        (colon && !flatten(self, (kb_slice){colon, head.end})) ||
        !flatten_members(&is_hidden, self, head, members))
        return false;
    for (size_t i = first; i < self->leaves->count; i++)
        self->leaves->items[i].is_hidden |= is_hidden;
    const kb_span *attribute = kb_slice_find(head, "__align__ alignas aligned");
    if (attribute && attribute + 2 < head.end && first < self->leaves->count) {
        kb_leaf *leaf = &self->leaves->items[first];
        leaf->alignment = KB_MAX(leaf->alignment, strtol(attribute[2].data, NULL, 10));
    }
    return true;
}

static bool flatten_definition(flattener *self, kb_struct_use use)
{
    if (self->steps++ > MAX_STEPS)
        return false;
    if (!kb_slice_find(use.head, "enum")) {
        instance inner = {use, self->within};
        self->within = &inner;
        bool is_known = flatten_struct(self, use.head, use.members);
        self->within = inner.outer;
        return is_known;
    }
    const kb_span *colon = kb_slice_find(use.head, ":");
    kb_leaf leaf = {.type = KB_I32, .count = 1, .is_enum = true};
    for (kb_slice enumerator; kb_slice_next_item(&enumerator, &use.members);)
        leaf.enumerators++;
    if (colon)
        kb_dtype_from_c(&leaf.type, kb_span_of(plain_type((kb_slice){colon, use.head.end}).text));
    KB_PUSH(*self->leaves, leaf);
    return true;
}

/* The name may have extents after it, as in "typedef float row[4]". */
static bool flatten_alias(flattener *self, kb_span name)
{
    kb_slice meaning = kb_definition_of(self->scope->outline, name);
    size_t first = self->leaves->count;
    if (!meaning.first)
        return false;
    if (kb_slice_find(meaning, "{"))
        return flatten_definition(self, kb_struct_use_read(meaning));
    if (kb_slice_find(meaning, "*")) {
        flatten_pointer(self, meaning, false);
        return true;
    }
    kb_slice after = {meaning.end + 1, kb_outline_find(self->scope->outline, name)->tokens.end};
    return flatten(self, meaning) && repeat_from(self, first, after);
}

/* Without an argument, a template's type parameter stands for its default, or else for float. */
static bool flatten_name(flattener *self, kb_slice type, kb_span name)
{
    const instance *within = self->within;
    kb_slice argument = find_argument(within, name);
    if (!argument.first && within && kb_member_type_of(within->use, name).first)
        return flatten(self, kb_member_type_of(within->use, name));
    if (argument.first && within) {
        self->within = within->outer;
        bool is_known = flatten(self, argument);
        self->within = within;
        return is_known;
    }
    if (kb_call_template_argument(self->scope->call, name))
        return flatten_text(self, kb_call_template_argument(self->scope->call, name));
    kb_parameter parameter;
    if (kb_parameter_index(&parameter, self->scope->function->template_parameters, name) >= 0)
        return parameter.default_value.first ? flatten(self, parameter.default_value)
                                             : flatten_text(self, "float");
    kb_struct_use use = kb_struct_use_of(self->scope->outline, type);
    return use.head.first ? flatten_definition(self, use) : flatten_alias(self, name);
}

/* Reads "Traits<T>::Type". False if the type has another form, and *is_known is then unchanged. */
static bool flatten_member_type(bool *is_known, flattener *self, kb_slice type)
{
    const kb_span *name = type.end - 1;
    while (name > type.first && kb_word_is_among(*name, KB_QUALIFIERS))
        name--;
    if (name - type.first < 3 || !kb_span_is(name[-1], ":"))
        return false;
    kb_slice owner = {type.first, name - 2};
    instance inner = {kb_struct_use_of(self->scope->outline, owner), self->within};
    if (inner.use.arguments.end - inner.use.arguments.first == 1) {
        kb_span word = *inner.use.arguments.first;
        const char *given = kb_call_template_argument(self->scope->call, word);
        kb_label argument = kb_label_format("%.*s", KB_SPAN_ARGS(given ? kb_span_of(given) : word));
        kb_struct_use special = kb_struct_use_for(self->scope->outline, owner, argument.text);
        inner.use = special.head.first ? special : inner.use;
    }
    kb_slice meaning = kb_member_type_of(inner.use, *name);
    if (!meaning.first)
        return false;
    self->within = &inner;
    *is_known = flatten(self, meaning);
    self->within = inner.outer;
    return true;
}

static bool flatten(flattener *self, kb_slice type)
{
    if (self->steps++ > MAX_STEPS || self->depth > MAX_DEPTH)
        return false;
    if (kb_slice_find(type, "bool_constant integral_constant true_type false_type"))
        return true;
    kb_label plain = plain_type(type);
    kb_leaf leaf;
    if (read_built_in(&leaf, kb_span_of(plain.text)) ||
        read_vector(&leaf, kb_span_of(plain.text))) {
        KB_PUSH(*self->leaves, leaf);
        return true;
    }
    const kb_span *name = kb_type_name_in(type);
    self->depth++;
    bool is_known = false;
    if (name && !flatten_member_type(&is_known, self, type))
        is_known = flatten_name(self, type, *name);
    self->depth--;
    return is_known;
}

const kb_leaf *kb_leaves_only(const kb_leaves *leaves)
{
    return leaves->count == 1 && !*leaves->items[0].path.text ? leaves->items : NULL;
}

int64_t kb_leaf_count_values(const kb_leaf *leaf)
{
    return leaf->is_pointer ? 1 : leaf->count;
}

kb_label kb_leaf_name(const char *parameter, const kb_leaf *leaf, int64_t value)
{
    return kb_leaf_count_values(leaf) > 1
               ? kb_label_format("%s%s_%" PRId64, parameter, leaf->path.text, value)
               : kb_label_format("%s%s", parameter, leaf->path.text);
}

kb_label kb_parameter_label(const kb_parameter *parameter, size_t index)
{
    return parameter->name.size > 0 ? kb_label_format("%.*s", KB_SPAN_ARGS(parameter->name))
                                    : kb_label_format("arg%zu", index + 1);
}

bool kb_type_flatten(kb_leaves *out, kb_slice type, const kb_type_scope *scope)
{
    return flatten(&(flattener){.scope = scope, .leaves = out}, type);
}

bool kb_variables_flatten(kb_leaves *out, kb_slice declaration, const kb_type_scope *scope)
{
    return flatten_variables(&(flattener){.scope = scope, .leaves = out}, declaration);
}
