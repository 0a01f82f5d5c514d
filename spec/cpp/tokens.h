/* C++ text as tokens: reading them one by one, looking at runs of them, and editing the text. */
#ifndef KB_SPEC_CPP_TOKENS_H
#define KB_SPEC_CPP_TOKENS_H

#include "base/memory.h"
#include "base/span.h"

typedef struct {
    kb_span rest;
    int line; /* Of the last token read. */
} kb_tokens;

kb_tokens kb_tokens_of(const char *source);

/* Reads a name, a number, a whole literal or one other character, and skips comments. */
bool kb_tokens_next(kb_span *token, kb_tokens *tokens);
bool kb_tokens_take(kb_tokens *tokens, const char *wanted); /* Reads nothing if another is next. */

bool kb_source_mentions(const char *source, const char *name); /* As a whole token. */

/* After a "#": reads the rest of the directive, with the lines that continue it and its newline. */
kb_span kb_tokens_take_directive(kb_tokens *tokens);

/* Reads the next of the "#include <…>" lines with which a source opens, and gives its header. */
bool kb_tokens_take_include(kb_span *header, kb_tokens *tokens);
kb_tokens kb_tokens_after_includes(const char *source); /* Stands after all of those lines. */

bool kb_is_name(kb_span token);
bool kb_same_token(kb_span a, kb_span b);                /* False if both are empty. */
bool kb_word_is_among(kb_span token, const char *words); /* The words have spaces between them. */
bool kb_span_starts_with_any(kb_span text, const char *const *prefixes); /* NULL ends the list. */
uint64_t kb_token_key(kb_span token);                                    /* For a kb_map. */
int kb_nesting_change(kb_span token); /* 1 for an opening bracket, -1 for a closing one. */

typedef KB_ARRAY(kb_span) kb_spans;

/* A run of tokens in an array, up to but without `end`. */
typedef struct {
    const kb_span *first;
    const kb_span *end;
} kb_slice;

kb_slice kb_slice_of(const kb_spans *tokens);
const kb_span *kb_slice_find(kb_slice slice, const char *words); /* Any of them; or NULL. */
bool kb_slice_has(kb_slice slice, kb_span token);
bool kb_slice_is_at(kb_slice slice, const kb_span *place, const char *token); /* Any place. */
char *kb_slice_text(kb_slice slice); /* On one line, without comments. The caller frees it. */

/* What lies between the bracket at `opener` and its partner, or else the end of the slice. */
kb_slice kb_slice_inside(kb_slice slice, const kb_span *opener);
bool kb_slice_next_item(kb_slice *item, kb_slice *rest); /* Commas separate the items. */

/* The parts of a launch. Each of its "<<<" and ">>>" is three tokens. */
bool kb_launch_opens_at(kb_slice code, const kb_span *place);
const kb_span *kb_launch_closer(kb_slice code, const kb_span *opener); /* Its ">>>", or NULL. */

/* The "(" of the hipLaunchKernelGGL whose kernel is `name`, or NULL. */
const kb_span *kb_hip_launch_of(kb_slice code, const kb_span *name);

/* Copies a source with changes, which must come in the order of their places. Start from
 * {.uncopied = source}. */
typedef struct {
    kb_buffer text;
    const char *uncopied;
} kb_source_editor;

void kb_source_replace(kb_source_editor *self, kb_span old, const char *text);
void kb_source_insert(kb_source_editor *self, const char *place, const char *text);
char *kb_source_finish(kb_source_editor *self); /* The caller frees it. */

/* Appends a #line directive on a line of its own. */
void kb_add_line_marker(kb_buffer *out, const char *file, int line);

static inline const char *kb_span_end(kb_span span)
{
    return span.data + span.size;
}

static inline bool kb_span_ends(kb_span span, const char *suffix)
{
    size_t size = strlen(suffix);
    return span.size >= size && kb_span_is(kb_span_from(span, span.size - size), suffix);
}

static inline kb_span kb_span_between(const char *start, const char *end)
{
    return (kb_span){start, (size_t)(end - start)};
}

#endif
