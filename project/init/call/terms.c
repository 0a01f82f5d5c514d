/* Looks into the terms of a launch, and writes them as expressions over the dimensions. */
#include <inttypes.h>

#include "project/init/call/reader.h"

enum {
    LONGEST_EXPRESSION = 300
};

const char *kb_term_dimension(const kb_call_reader *self, size_t term)
{
    return term < self->names.count ? self->names.items[term] : NULL;
}

const kb_term *kb_term_at(const kb_call_reader *self, size_t term)
{
    return &self->tracer.terms.items[term];
}

/* A term's parts have lower numbers than it has, so one pass is enough. */
bool *kb_term_parts(const kb_call_reader *self, const size_t *roots, size_t count, size_t closed)
{
    bool *marks = kb_alloc(self->tracer.terms.count, sizeof *marks);
    for (size_t i = 0; i < count; i++)
        marks[roots[i]] = true;
    for (size_t term = self->tracer.terms.count - 1; term > 0; term--) {
        const char *text = kb_term_at(self, term)->definition;
        if (!marks[term] || term == closed || kb_term_dimension(self, term))
            continue;
        while (text && (text = strchr(text, '$')))
            marks[strtoul(++text, NULL, 10)] = true;
    }
    marks[0] = false;
    return marks;
}

bool kb_term_is_part(const kb_call_reader *self, size_t term, const size_t *roots, size_t count)
{
    bool *marks = kb_term_parts(self, roots, count, 0);
    bool is_part = marks[term];
    free(marks);
    return is_part;
}

static bool is_simple(const char *text)
{
    kb_span rest = kb_span_of(text);
    kb_span inside;
    while (rest.size > 0 && (kb_is_name_char(rest.data[0]) || rest.data[0] == '.'))
        rest = kb_span_from(rest, 1);
    return rest.size == 0 || (kb_span_take_group(&inside, &rest, '(') && rest.size == 0);
}

static char *folded(char *text)
{
    kb_value value;
    kb_error ignored;
    if (kb_expr_evaluate_text(&value, kb_span_of(text), NULL, &ignored) != KB_OK)
        return text;
    free(text);
    return value.is_real ? kb_format("%.9g", value.real) : kb_format("%" PRId64, value.integer);
}

static bool needs_brackets(const char *part, const char *before, const char *after)
{
    bool is_argument =
        (kb_span_ends(kb_span_of(before), "(") || kb_span_ends(kb_span_of(before), ", ")) &&
        (*after == ',' || *after == ')');
    return !is_simple(part) && !is_argument && (*before || *after);
}

kb_words kb_terms_write(const kb_call_reader *self)
{
    kb_words texts = {0};
    KB_RESERVE(texts, self->tracer.terms.count);
    KB_EACH (term, self->tracer.terms) {
        const char *rest = kb_term_dimension(self, texts.count);
        rest = rest ? rest : term->definition;
        kb_buffer text = {0};
        for (const char *sign; rest && (sign = strchr(rest, '$'));) {
            kb_buffer_add(&text, rest, (size_t)(sign - rest));
            char *after;
            const char *part = texts.items[strtoul(sign + 1, &after, 10)];
            if (part)
                kb_buffer_printf(&text,
                                 needs_brackets(part, kb_buffer_text(&text), after) ? "(%s)" : "%s",
                                 part);
            rest = part && text.size < LONGEST_EXPRESSION ? after : NULL;
        }
        char *whole = rest ? folded(kb_format("%s%s", kb_buffer_text(&text), rest)) : NULL;
        KB_PUSH(texts, whole);
        kb_buffer_free(&text);
    }
    return texts;
}

char *kb_term_text(const kb_call_reader *self, size_t term)
{
    kb_words texts = kb_terms_write(self);
    char *text = kb_strdup(texts.items[term]);
    kb_words_free(&texts);
    return text;
}

bool kb_evaluate_whole(int64_t *out, const char *text, const kb_scope *scope)
{
    kb_value value;
    kb_error ignored;
    return text && kb_expr_evaluate_text(&value, kb_span_of(text), scope, &ignored) == KB_OK &&
           kb_value_to_integer(out, value);
}

bool kb_term_is_constant(int64_t *out, const kb_call_reader *self, size_t term)
{
    char *text = kb_term_text(self, term);
    bool has_value = kb_evaluate_whole(out, text, NULL);
    free(text);
    return has_value;
}

void kb_term_make_constant(kb_call_reader *self, size_t term, int64_t value)
{
    free(self->tracer.terms.items[term].definition);
    self->tracer.terms.items[term].definition = kb_format("%" PRId64, value);
}

bool kb_term_is_unknown(const kb_call_reader *self, size_t term)
{
    return term > 0 && !kb_term_at(self, term)->definition && !kb_term_dimension(self, term);
}

bool kb_term_is_built_in(const kb_call_reader *self, size_t term)
{
    bool *parts = kb_term_parts(self, &term, 1, 0);
    bool is_built_in = false;
    for (size_t part = 1; part < self->tracer.terms.count; part++) {
        const char *literal = parts[part] ? kb_term_at(self, part)->literal : NULL;
        kb_slice body = self->kernel->body;
        for (const kb_span *token = body.first; literal && token < body.end; token++)
            is_built_in |= token->data == literal;
    }
    free(parts);
    return is_built_in;
}
