/* Turns expressions of host code into terms. */
#include <ctype.h>

#include "project/init/trace/tracer.h"

static size_t trace_call(kb_tracer *self, kb_activation *frame, const kb_site *call, size_t axis)
{
    kb_span name = *call->name;
    kb_slice type = kb_span_ends(name, "_cast") ? call->template_arguments
                                                : (kb_slice){call->name, call->name + 1};
    bool is_real;
    if (kb_span_is(name, "sizeof")) {
        char *text = kb_trace_number_type(self, frame, call->arguments);
        size_t size = text ? kb_c_type_size(kb_span_of(text)) : 0;
        free(text);
        return size > 0 ? kb_tracer_define(self, kb_format("%zu", size), false) : 0;
    }
    if (kb_word_is_among(name, "dim3 make_uint3"))
        return kb_trace(self, frame, (kb_slice){call->arguments.first - 1, call->arguments.end + 1},
                        axis);
    bool is_cast = kb_trace_is_number_type(&is_real, self, frame, type);
    if (!is_cast && !kb_word_is_among(name, "min max MIN MAX ceil ceilf floor floorf sqrt sqrtf"))
        return kb_trace_helper(self, frame, call, axis);
    size_t first = axis == 0 ? kb_trace(self, frame, kb_nth_item(call->arguments, 0), 0) : 0;
    if (is_cast || first == 0)
        return kb_tracer_convert(self, first, is_real);
    const kb_term inner = self->terms.items[first];
    if (kb_span_starts(name, "ceil") && inner.is_real)
        return inner.ceiling ? kb_tracer_define(self, kb_strdup(inner.ceiling), false) : 0;
    if (kb_span_starts(name, "sqrt"))
        return kb_tracer_define(self, kb_format("sqrt($%zu)", first), true);
    if (name.size > strlen("min"))
        return kb_tracer_convert(self, first, false);
    size_t second = kb_trace(self, frame, kb_nth_item(call->arguments, 1), 0);
    const char *function = kb_span_is_nocase(name, "min") ? "min" : "max";
    return second ? kb_tracer_define(self, kb_format("%s($%zu, $%zu)", function, first, second),
                                     inner.is_real)
                  : 0;
}

/* The scanner splits "1.5e-3f" at its point and at its sign. */
static size_t trace_number(kb_tracer *self, kb_slice *rest)
{
    const kb_span *first = rest->first++;
    for (; rest->first < rest->end && rest->first->data == kb_span_end(rest->first[-1]);
         rest->first++) {
        bool is_exponent = strchr("+-", rest->first->data[0]) &&
                           strchr("eE", rest->first->data[-1]) && !kb_span_starts(*first, "0x");
        if (!is_exponent && rest->first->data[0] != '.' && !kb_is_name_char(rest->first->data[0]))
            break;
    }
    kb_span text = kb_span_between(first->data, kb_span_end(rest->first[-1]));
    kb_value value;
    kb_error ignored;
    if (kb_expr_evaluate_text(&value, text, NULL, &ignored) != KB_OK)
        return 0;
    char *definition =
        value.is_real ? kb_format("%.9g", value.real) : kb_format("%lld", (long long)value.integer);
    kb_term term = {.definition = definition, .literal = first->data, .is_real = value.is_real};
    return kb_tracer_add(self, term, first->data);
}

static size_t trace_name(kb_tracer *self, kb_activation *frame, kb_slice *rest, size_t axis)
{
    const kb_span *start = rest->first;
    while (rest->end - rest->first > 3 && kb_span_is(rest->first[1], ":") &&
           kb_span_is(rest->first[2], ":"))
        rest->first += 3;
    const kb_span *name = rest->first;
    size_t member = name > start && axis == 0 ? kb_trace_static_member(self, frame, name - 3) : 0;
    if (member > 0) {
        rest->first++;
        return member;
    }
    kb_site call = {.name = name};
    if (kb_slice_is_at(*rest, name + 1, "{") && kb_c_type_size(*name) > 0 &&
        !kb_span_is(*name, "dim3")) {
        call.arguments = kb_slice_inside(*rest, name + 1);
        rest->first = KB_MIN(call.arguments.end + 1, rest->end);
        return trace_call(self, frame, &call, axis);
    }
    if (kb_site_read(&call, *rest, name)) {
        rest->first = call.arguments.end + 1;
        return trace_call(self, frame, &call, axis);
    }
    rest->first++;
    if (kb_word_is_among(*name, "true false"))
        return kb_tracer_define(self, kb_strdup(kb_span_is(*name, "true") ? "1" : "0"), false);
    if (kb_span_is(*name, "dim3")) {
        kb_slice list = *rest;
        rest->first = rest->end;
        return kb_trace(self, frame, list, axis);
    }
    while (rest->first + 1 < rest->end) {
        if (kb_span_is(*rest->first, "."))
            rest->first += 2;
        else if (kb_span_is(*rest->first, "-") && kb_span_is(rest->first[1], ">"))
            rest->first = KB_MIN(rest->first + 3, rest->end);
        else if (kb_word_is_among(*rest->first, "[ ("))
            rest->first = KB_MIN(kb_slice_inside(*rest, rest->first).end + 1, rest->end);
        else
            break;
    }
    return kb_trace_variable(self, frame, (kb_slice){name, rest->first}, axis);
}

/* Reads one operand from the front of *rest, with its signs and its casts. */
static size_t trace_operand(kb_tracer *self, kb_activation *frame, kb_slice *rest, size_t axis)
{
    if (kb_slice_is_empty(*rest) || self->depth >= KB_DEEPEST_TRACE)
        return 0;
    kb_span first = *rest->first;
    if (isdigit((unsigned char)first.data[0]) || kb_span_is(first, "."))
        return trace_number(self, rest);
    if (kb_is_name(first))
        return trace_name(self, frame, rest, axis);
    bool is_real = false;
    bool wraps = false; /* As "(unsigned)-1" does. */
    if (kb_span_is(first, "(")) {
        kb_slice inside = kb_slice_inside(*rest, rest->first);
        rest->first = KB_MIN(inside.end + 1, rest->end);
        if (!kb_trace_is_number_type(&is_real, self, frame, inside))
            return kb_trace(self, frame, inside, 0);
        wraps =
            kb_slice_find(inside, "unsigned uint32_t") && kb_slice_is_at(*rest, rest->first, "-");
    } else if (kb_word_is_among(first, "- ! ~")) {
        rest->first++;
    } else {
        return 0;
    }
    self->depth++;
    size_t term = trace_operand(self, frame, rest, 0);
    self->depth--;
    if (term > 0 && wraps)
        return kb_tracer_define(self, kb_format("$%zu + 4294967296", term), false);
    if (kb_span_is(first, "(") || term == 0)
        return kb_tracer_convert(self, term, is_real);
    return kb_tracer_define(self, kb_format("%c$%zu", first.data[0], term),
                            self->terms.items[term].is_real);
}

/* A number that stands in an expression is no variable, so "n / 2" is one term wherever it is. */
static size_t trace_later_operand(kb_tracer *self, kb_activation *frame, kb_slice *rest)
{
    const kb_span *first = rest->first;
    size_t term = trace_operand(self, frame, rest, 0);
    const kb_term found = self->terms.items[term];
    if (term == 0 || found.literal != kb_outline_place(self->outline, first)->written.data)
        return term;
    return kb_tracer_define(self, kb_strdup(found.definition), found.is_real);
}

/* An operator of two characters is two tokens. */
static kb_span take_operator(kb_slice *rest)
{
    kb_span sign = *rest->first++;
    if (!kb_slice_is_empty(*rest) && rest->first->data == kb_span_end(sign) &&
        kb_word_is_among((kb_span){sign.data, 2}, "<< >> <= >= == != && ||")) {
        rest->first++;
        sign.size = 2;
    }
    return sign;
}

/* The operators stay as they are written, since tasks give them the same precedence as C. */
static size_t trace_operations(kb_tracer *self, kb_activation *frame, kb_slice rest, size_t first)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "$%zu", first);
    kb_term whole = {.is_real = self->terms.items[first].is_real};
    bool is_product = true;
    while (!kb_slice_is_empty(rest)) {
        kb_span sign = take_operator(&rest);
        bool is_known = kb_word_is_among(sign, "+ - * / % << >> < > <= >= == != & | ^ && || ? :");
        size_t next = is_known ? trace_later_operand(self, frame, &rest) : 0;
        if (next == 0) {
            free(whole.ceiling);
            kb_buffer_free(&text);
            return 0;
        }
        whole.is_real |= self->terms.items[next].is_real;
        bool divides_reals = whole.is_real && kb_span_is(sign, "/");
        if (divides_reals && is_product && kb_slice_is_empty(rest))
            whole.ceiling = kb_format("cdiv(%s, $%zu)", text.data, next);
        is_product &= kb_span_is(sign, "*");
        kb_buffer_printf(&text, " %.*s %s$%zu", KB_SPAN_ARGS(sign), divides_reals ? "(double)" : "",
                         next);
    }
    whole.definition = kb_buffer_take(&text);
    return kb_tracer_add(self, whole, NULL);
}

static size_t trace_expression(kb_tracer *self, kb_activation *frame, kb_slice expression,
                               size_t axis)
{
    if (expression.end - expression.first > 3 && kb_span_is(*expression.first, "(") &&
        kb_span_is(expression.first[1], "dim3") && kb_span_is(expression.first[2], ")"))
        expression.first += 3;
    if (kb_word_is_among(*expression.first, "( {")) {
        kb_slice list = kb_slice_inside(expression, expression.first);
        if (list.end + 1 == expression.end) {
            bool has_one = kb_slice_is_empty(kb_nth_item(list, 1));
            kb_slice item = kb_nth_item(list, has_one ? 0 : axis);
            if (kb_slice_is_empty(item))
                return kb_tracer_define(self, kb_strdup("1"), false);
            size_t term = kb_trace(self, frame, item, has_one ? axis : 0);
            bool is_lost = term == 0 && !has_one && !frame->is_helper;
            return is_lost ? kb_tracer_add(self, (kb_term){.name = kb_strdup("blocks")}, item.first)
                           : term;
        }
    }
    kb_slice rest = expression;
    if (axis > 0) {
        size_t value = kb_is_name(*rest.first) ? trace_name(self, frame, &rest, axis) : 0;
        return kb_slice_is_empty(rest) ? value : 0;
    }
    size_t first = trace_operand(self, frame, &rest, 0);
    return first > 0 && !kb_slice_is_empty(rest) ? trace_operations(self, frame, rest, first)
                                                 : first;
}

size_t kb_trace(kb_tracer *self, kb_activation *frame, kb_slice expression, size_t axis)
{
    self->work_left -= 1 + (expression.end - expression.first);
    if (kb_slice_is_empty(expression) || self->depth >= KB_DEEPEST_TRACE || self->work_left < 0)
        return 0;
    self->depth++;
    size_t term = trace_expression(self, frame, expression, axis);
    self->depth--;
    return term;
}
