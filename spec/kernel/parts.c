/* Cuts a C++ or Python file into its top-level parts, and follows the uses between them. */
#include "spec/kernel/parts.h"

#include "spec/kernel/python_parts.h"
#include "spec/task/fields.h"

static void index_names(kb_source_parts *parts)
{
    KB_EACH (part, *parts) {
        KB_EACH (name, part->names) {
            uint64_t key = kb_token_key(*name);
            KB_PUSH(parts->declarers, (kb_declarer){part, kb_map_get(&parts->by_name, key)});
            kb_map_set(&parts->by_name, key, (int64_t)parts->declarers.count);
        }
    }
}

/* Reads the tokens that start before `end`, as they are written. A #define declares its macro. */
static kb_source_part read_part(kb_tokens *tokens, const char *end, kb_part_kind kind)
{
    kb_source_part part = {.kind = kind};
    kb_tokens ahead = *tokens;
    for (kb_span token; kb_tokens_next(&token, &ahead) && token.data < end; *tokens = ahead) {
        if (part.tokens.count == 0)
            part.line = ahead.line;
        else if (kb_word_is_among(part.tokens.items[part.tokens.count - 1], "define undef"))
            KB_PUSH(part.names, token);
        KB_PUSH(part.tokens, token);
    }
    return part;
}

/* Between two declarations lie directives, and what the scanner dropped of the branches of an #if
 * that it did not take. */
static void add_parts_between(kb_source_parts *parts, kb_tokens *tokens, const char *end)
{
    kb_tokens ahead = *tokens;
    for (kb_span token; kb_tokens_next(&token, &ahead) && token.data < end; ahead = *tokens) {
        const char *part_end = memchr(token.data, '#', (size_t)(end - token.data));
        kb_part_kind kind = KB_PART_SUPPORT;
        if (part_end == token.data) {
            part_end = kb_span_end(kb_tokens_take_directive(&ahead));
        } else {
            part_end = part_end ? part_end : end;
            kind = kb_span_find(kb_span_between(token.data, part_end), "{") ? KB_PART_OTHER : kind;
        }
        kb_source_part part = read_part(tokens, part_end, kind);
        KB_PUSH(*parts, part);
    }
}

static kb_part_kind kind_of(const kb_declaration *declaration)
{
    if (declaration->kind == KB_DECLARES_FUNCTION && declaration->can_be_cut)
        return KB_PART_FUNCTION;
    kb_slice tokens = declaration->tokens;
    bool is_using = kb_span_is(*tokens.first, "using") && !kb_slice_find(tokens, "=");
    bool is_support = is_using || kb_span_is(*tokens.first, "namespace");
    return is_support || declaration->names.count == 0 ? KB_PART_SUPPORT : KB_PART_OTHER;
}

static void add_declaration(kb_source_parts *parts, kb_tokens *tokens,
                            const kb_declaration *declaration)
{
    kb_source_part part = read_part(tokens, kb_span_end(declaration->text), kind_of(declaration));
    part.depth = declaration->depth;
    part.declaration = declaration;
    if (declaration->kind == KB_DECLARES_SCOPE && declaration->can_be_cut) {
        free(part.tokens.items);
        free(part.names.items);
        return;
    }
    /* When one macro writes several declarations, they are one part. */
    if (part.tokens.count > 0 || !parts->items)
        KB_PUSH(*parts, part);
    kb_source_part *last = &parts->items[parts->count - 1];
    if (part.tokens.count == 0 && part.kind != KB_PART_SUPPORT)
        last->kind = KB_PART_OTHER;
    KB_EACH (name, declaration->names)
        KB_PUSH(last->names, **name);
}

kb_source_parts kb_parts_of_cpp(const char *source)
{
    kb_source_parts parts = {.outline = kb_outline_read(kb_span_of(source), "")};
    kb_tokens tokens = kb_tokens_of(source);
    KB_EACH (declaration, parts.outline.declarations) {
        if (declaration->is_member)
            continue;
        add_parts_between(&parts, &tokens, declaration->text.data);
        add_declaration(&parts, &tokens, declaration);
    }
    add_parts_between(&parts, &tokens, kb_span_end(tokens.rest));
    index_names(&parts);
    return parts;
}

kb_source_parts kb_parts_of(const char *source, const kb_kernel *kernel)
{
    if (!kernel->is_python)
        return kb_parts_of_cpp(source);
    kb_source_parts parts = kb_python_parts_read(source);
    index_names(&parts);
    return parts;
}

void kb_parts_free(kb_source_parts *parts)
{
    KB_EACH (part, *parts) {
        free(part->tokens.items);
        free(part->names.items);
    }
    free(parts->items);
    free(parts->declarers.items);
    kb_map_free(&parts->by_name);
    kb_outline_free(&parts->outline);
}

uint64_t kb_part_hash(const kb_source_part *part)
{
    uint64_t hash = (uint64_t)part->depth;
    KB_EACH (token, part->tokens)
        hash = kb_hash(token->data, token->size, hash);
    return hash;
}

kb_span kb_part_text(const kb_source_part *part)
{
    const kb_spans *tokens = &part->tokens;
    return kb_span_between(tokens->items[0].data, kb_span_end(tokens->items[tokens->count - 1]));
}

const kb_declarer *kb_parts_find(const kb_source_parts *parts, kb_span name,
                                 const kb_declarer *previous)
{
    int64_t number = previous ? previous->next : kb_map_get(&parts->by_name, kb_token_key(name));
    return number > 0 ? &parts->declarers.items[number - 1] : NULL;
}

int64_t kb_parts_count_definitions(const kb_source_parts *parts, kb_span name)
{
    int64_t count = 0;
    for (const kb_declarer *found = NULL; (found = kb_parts_find(parts, name, found));) {
        const kb_declaration *declaration = found->part->declaration;
        count += !declaration || declaration->kind != KB_DECLARES_PROTOTYPE;
    }
    return count;
}

/* False if no part has the name. */
static bool mark_named(kb_source_parts *parts, kb_span name)
{
    for (const kb_declarer *found = NULL; (found = kb_parts_find(parts, name, found));)
        found->part->is_marked |= !found->part->is_excluded;
    return kb_parts_find(parts, name, NULL);
}

void kb_parts_mark_named(kb_source_parts *parts, const char *text)
{
    kb_tokens tokens = kb_tokens_of(text);
    for (kb_span token; kb_tokens_next(&token, &tokens);)
        mark_named(parts, token);
}

/* If the file has none of the usual names, its entry is its only public function that is not a
 * Triton kernel. */
static void mark_python_entry(kb_source_parts *parts, const char *entry)
{
    const char *names[] = {"ModelNew", entry, KB_PYTHON_ENTRY, "Model"};
    for (size_t i = 0; i < KB_COUNT(names); i++) {
        if (mark_named(parts, kb_span_of(names[i])))
            return;
    }
    kb_source_part *chosen = NULL;
    size_t count = 0;
    KB_EACH (part, *parts) {
        if (part->kind != KB_PART_FUNCTION || part->names.items[0].data[0] == '_' ||
            strncmp(part->tokens.items[0].data, "@triton", strlen("@triton")) == 0)
            continue;
        chosen = part;
        count++;
    }
    if (count == 1)
        chosen->is_marked = true;
}

void kb_parts_mark_entries(kb_source_parts *parts, const kb_kernel *kernel)
{
    if (kernel->is_python) {
        mark_python_entry(parts, kernel->launches.items[0].function);
        return;
    }
    /* A launch may name a namespace, and types or constants as template arguments. */
    KB_EACH (launch, kernel->launches)
        kb_parts_mark_named(parts, launch->function);
    KB_EACH (arg, kernel->task->args) {
        if (arg->is_symbol)
            mark_named(parts, kb_span_of(kb_arg_passed_name(arg)));
    }
}

typedef struct {
    kb_source_parts *parts;
    kb_map followed; /* The names whose parts have been marked. */
    KB_ARRAY(kb_source_part *)
    unread; /* These are marked, and their uses have yet to be followed. */
} marker;

static void follow_name(marker *self, kb_span name)
{
    const kb_declarer *found = kb_parts_find(self->parts, name, NULL);
    if (!found || kb_map_get(&self->followed, kb_token_key(name)))
        return;
    kb_map_set(&self->followed, kb_token_key(name), 1);
    for (; found; found = kb_parts_find(self->parts, name, found)) {
        if (found->part->is_marked || found->part->is_excluded)
            continue;
        KB_PUSH(self->unread, found->part);
        found->part->is_marked = true;
    }
}

void kb_parts_mark_used(kb_source_parts *parts, const char *except)
{
    marker self = {.parts = parts};
    KB_EACH (part, *parts) {
        if (part->is_marked)
            KB_PUSH(self.unread, part);
    }
    if (self.unread.count > 0)
        follow_name(&self, kb_span_of("operator")); /* An operator is used without being named. */
    while (self.unread.count > 0) {
        const kb_source_part *part = self.unread.items[--self.unread.count];
        KB_EACH (token, part->tokens) {
            if (!except || !kb_span_is(*token, except))
                follow_name(&self, *token);
        }
    }
    free(self.unread.items);
    kb_map_free(&self.followed);
}
