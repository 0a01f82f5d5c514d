/* Splits C++ text into tokens. An operator of several characters is one token for each. */
#include "spec/cpp/tokens.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/text.h"

enum {
    LONGEST_RAW_DELIMITER = 16
};

kb_tokens kb_tokens_of(const char *source)
{
    return (kb_tokens){kb_span_of(source), 1};
}

static size_t size_through(kb_span text, size_t from, const char *ending)
{
    const char *end = kb_span_find(kb_span_from(text, from), ending);
    return end ? (size_t)(end - text.data) + strlen(ending) : text.size;
}

/* A gap is a blank, a comment, or a backslash that joins two lines. */
static size_t size_of_gap(kb_span text)
{
    if (kb_span_starts(text, "//")) {
        const char *newline = memchr(text.data, '\n', text.size);
        return newline ? (size_t)(newline - text.data) : text.size;
    }
    if (kb_span_starts(text, "/*"))
        return size_through(text, 2, "*/");
    if (kb_span_starts(text, "\\\n") || kb_span_starts(text, "\\\r\n"))
        return size_through(text, 1, "\n");
    return text.size > 0 && isspace((unsigned char)text.data[0]);
}

/* The text starts with R"delimiter( … )delimiter". The result is 0 if the delimiter is invalid. */
static size_t size_of_raw_string(kb_span text)
{
    kb_span rest = kb_span_from(text, strlen("R\""));
    const char *opener = memchr(rest.data, '(', KB_MIN(rest.size, LONGEST_RAW_DELIMITER + 1));
    if (!opener)
        return 0;
    kb_label ending = kb_label_format(")%.*s\"", (int)(opener - rest.data), rest.data);
    return size_through(text, (size_t)(opener - text.data), ending.text);
}

static size_t size_of_token(kb_span text)
{
    char first = text.data[0];
    size_t size = 1;
    if (first == '"' || first == '\'') {
        while (size < text.size && text.data[size] != first && text.data[size] != '\n')
            size += text.data[size] == '\\' ? 2 : 1;
        return KB_MIN(size + (size < text.size && text.data[size] == first), text.size);
    }
    if (kb_span_starts(text, "R\"")) {
        size_t raw_size = size_of_raw_string(text);
        return KB_MAX(raw_size, 1);
    }
    bool is_number = isdigit((unsigned char)first);
    while (kb_is_name_char(first) && size < text.size &&
           (kb_is_name_char(text.data[size]) || (is_number && text.data[size] == '\'')))
        size++;
    return size;
}

static void skip(kb_tokens *tokens, size_t size)
{
    for (size_t i = 0; i < size; i++)
        tokens->line += tokens->rest.data[i] == '\n';
    tokens->rest = kb_span_from(tokens->rest, size);
}

bool kb_tokens_next(kb_span *token, kb_tokens *tokens)
{
    for (size_t gap; (gap = size_of_gap(tokens->rest)) > 0;)
        skip(tokens, gap);
    if (tokens->rest.size == 0)
        return false;
    *token = (kb_span){tokens->rest.data, size_of_token(tokens->rest)};
    skip(tokens, token->size);
    return true;
}

bool kb_tokens_take(kb_tokens *tokens, const char *wanted)
{
    kb_tokens ahead = *tokens;
    kb_span token;
    if (!kb_tokens_next(&token, &ahead) || !kb_span_is(token, wanted))
        return false;
    *tokens = ahead;
    return true;
}

bool kb_source_mentions(const char *source, const char *name)
{
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        if (kb_span_is(token, name))
            return true;
    }
    return false;
}

kb_span kb_tokens_take_directive(kb_tokens *tokens)
{
    const char *start = tokens->rest.data;
    for (bool has_ended = false; !has_ended && tokens->rest.size > 0;) {
        has_ended = tokens->rest.data[0] == '\n';
        size_t gap = size_of_gap(tokens->rest);
        skip(tokens, gap > 0 ? gap : size_of_token(tokens->rest));
    }
    return kb_span_between(start, tokens->rest.data);
}

bool kb_tokens_take_include(kb_span *header, kb_tokens *tokens)
{
    kb_tokens ahead = *tokens;
    if (!kb_tokens_take(&ahead, "#") || !kb_tokens_take(&ahead, "include") ||
        !kb_tokens_take(&ahead, "<"))
        return false;
    kb_span line = kb_tokens_take_directive(&ahead);
    const char *closer = kb_span_find(line, ">");
    if (!closer)
        return false;
    *header = kb_span_between(line.data, closer);
    *tokens = ahead;
    return true;
}

kb_tokens kb_tokens_after_includes(const char *source)
{
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span header; kb_tokens_take_include(&header, &tokens);)
        continue;
    return tokens;
}

bool kb_is_name(kb_span token)
{
    return token.size > 0 && (isalpha((unsigned char)token.data[0]) || token.data[0] == '_');
}

bool kb_same_token(kb_span a, kb_span b)
{
    return a.size == b.size && a.size > 0 && memcmp(a.data, b.data, a.size) == 0;
}

bool kb_word_is_among(kb_span token, const char *words)
{
    while (*words) {
        const char *end = strchrnul(words, ' ');
        if (kb_same_token(token, kb_span_between(words, end)))
            return true;
        words = *end ? end + 1 : end;
    }
    return false;
}

bool kb_span_starts_with_any(kb_span line, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (kb_span_starts(line, *prefixes))
            return true;
    }
    return false;
}

uint64_t kb_token_key(kb_span token)
{
    return kb_hash(token.data, token.size, 0);
}

kb_slice kb_slice_of(const kb_spans *tokens)
{
    return (kb_slice){tokens->items, tokens->items ? tokens->items + tokens->count : NULL};
}

const kb_span *kb_slice_find(kb_slice slice, const char *words)
{
    for (const kb_span *place = slice.first; place < slice.end; place++) {
        if (kb_word_is_among(*place, words))
            return place;
    }
    return NULL;
}

bool kb_slice_has(kb_slice slice, kb_span token)
{
    for (const kb_span *place = slice.first; place < slice.end; place++) {
        if (kb_same_token(*place, token))
            return true;
    }
    return false;
}

bool kb_slice_is_at(kb_slice slice, const kb_span *place, const char *token)
{
    return place >= slice.first && place < slice.end && kb_span_is(*place, token);
}

char *kb_slice_text(kb_slice slice)
{
    kb_buffer text = {0};
    for (const kb_span *place = slice.first; place < slice.end; place++) {
        if (place > slice.first && place->data != kb_span_end(place[-1]))
            kb_buffer_putc(&text, ' ');
        kb_buffer_add(&text, place->data, place->size);
    }
    return kb_buffer_take(&text);
}

int kb_nesting_change(kb_span token)
{
    return (strchr("([{", token.data[0]) != NULL) - (strchr(")]}", token.data[0]) != NULL);
}

kb_slice kb_slice_inside(kb_slice slice, const kb_span *opener)
{
    const kb_span *end = opener + 1;
    for (int depth = 1; end < slice.end && (depth += kb_nesting_change(*end)) > 0;)
        end++;
    return (kb_slice){opener + 1, end};
}

bool kb_slice_next_item(kb_slice *item, kb_slice *rest)
{
    if (rest->first >= rest->end)
        return false;
    const kb_span *end = rest->first;
    for (int depth = 0; end < rest->end && (depth > 0 || !kb_span_is(*end, ",")); end++)
        depth += kb_nesting_change(*end);
    *item = (kb_slice){rest->first, end};
    rest->first = end < rest->end ? end + 1 : end;
    return true;
}

static bool is_triple(kb_slice code, const kb_span *place, const char *sign)
{
    return kb_slice_is_at(code, place, sign) && kb_slice_is_at(code, place + 1, sign) &&
           kb_slice_is_at(code, place + 2, sign);
}

bool kb_launch_opens_at(kb_slice code, const kb_span *place)
{
    return is_triple(code, place, "<");
}

const kb_span *kb_launch_closer(kb_slice code, const kb_span *opener)
{
    for (const kb_span *place = opener; place < code.end && !kb_span_is(*place, ";"); place++) {
        if (is_triple(code, place, ">") && kb_slice_is_at(code, place + 3, "("))
            return place;
    }
    return NULL;
}

const kb_span *kb_hip_launch_of(kb_slice code, const kb_span *name)
{
    const kb_span *opener = name;
    while (opener > code.first && kb_word_is_among(opener[-1], "( HIP_KERNEL_NAME"))
        opener--;
    return opener < name && kb_slice_is_at(code, opener - 1, "hipLaunchKernelGGL") ? opener : NULL;
}

void kb_source_replace(kb_source_editor *self, kb_span old, const char *text)
{
    kb_buffer_add(&self->text, self->uncopied, (size_t)(old.data - self->uncopied));
    kb_buffer_puts(&self->text, text);
    self->uncopied = kb_span_end(old);
}

void kb_source_insert(kb_source_editor *self, const char *place, const char *text)
{
    kb_source_replace(self, (kb_span){place, 0}, text);
}

char *kb_source_finish(kb_source_editor *self)
{
    kb_buffer_puts(&self->text, self->uncopied);
    return kb_buffer_take(&self->text);
}

void kb_add_line_marker(kb_buffer *out, const char *file, int line)
{
    char *name = kb_text_printable(file);
    kb_buffer_printf(out, "%s#line %d \"", out->size > 0 ? "\n" : "", line);
    for (const char *byte = name; *byte; byte++) {
        if (*byte == '"' || *byte == '\\')
            kb_buffer_putc(out, '\\');
        kb_buffer_add(out, *byte == '\n' ? " " : byte, 1);
    }
    kb_buffer_puts(out, "\"\n");
    free(name);
}
