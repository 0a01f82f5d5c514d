/* Finds the types that template parameters and casts in host code stand for. */
#include "project/init/definitions.h"
#include "project/init/trace/tracer.h"

static const kb_span *last_name_of(kb_slice type)
{
    for (const kb_span *word = type.end; word > type.first; word--) {
        if (kb_is_name(word[-1]) && !kb_word_is_among(word[-1], "const __restrict__ __restrict"))
            return word - 1;
    }
    return NULL;
}

/* The type of an argument, or of what it points at. */
static kb_slice type_of_argument(kb_tracer *self, kb_activation *frame, kb_slice argument)
{
    if (kb_slice_is_empty(argument))
        return (kb_slice){0};
    kb_parameter parameter;
    const kb_span *type;
    if (kb_span_is(*argument.first, "("))
        type = last_name_of(kb_slice_inside(argument, argument.first));
    else if (kb_parameter_index(&parameter, frame->function->parameters, *argument.first) >= 0)
        type = kb_slice_find(parameter.type, "<") ? NULL : last_name_of(parameter.type);
    else
        type = kb_declared_type(kb_code_before(frame, argument.first), *argument.first);
    bool is_plain = type && !kb_word_is_among(*type, "auto unsigned") &&
                    !kb_span_is(type[1], ":") && !kb_slice_find(argument, ". >");
    if (!is_plain)
        return (kb_slice){0};
    if (kb_parameter_index(&parameter, frame->function->template_parameters, *type) >= 0)
        return kb_trace_type(self, frame, *type);
    return (kb_slice){type - kb_span_is(type[-1], "unsigned"), type + 1};
}

static kb_slice deduce_type(kb_tracer *self, kb_activation *frame, kb_span name)
{
    kb_slice rest = frame->function->parameters;
    kb_slice type = {0};
    kb_parameter parameter;
    for (size_t i = 0; kb_slice_is_empty(type) && kb_parameter_next(&parameter, &rest); i++) {
        const kb_span *word = last_name_of(parameter.type);
        if (word && kb_same_token(*word, name))
            type = type_of_argument(self, frame->caller, kb_site_argument(&frame->call, i));
    }
    return type;
}

kb_slice kb_trace_type(kb_tracer *self, kb_activation *frame, kb_span name)
{
    kb_parameter parameter;
    int index = kb_parameter_index(&parameter, frame->function->template_parameters, name);
    if (index < 0 || self->depth >= KB_DEEPEST_TRACE)
        return (kb_slice){0};
    self->depth++;
    kb_slice type = {0};
    kb_parameter outer;
    if (kb_trace_caller(self, frame)) {
        type = kb_nth_item(frame->call.template_arguments, (size_t)index);
        if (kb_slice_is_empty(type))
            type = deduce_type(self, frame, name);
        else if (kb_parameter_index(&outer, frame->caller->function->template_parameters,
                                    *type.first) >= 0)
            type = kb_trace_type(self, frame->caller, *type.first);
    }
    self->depth--;
    return kb_slice_is_empty(type) ? parameter.default_value : type;
}

char *kb_trace_number_type(kb_tracer *self, kb_activation *frame, kb_slice type)
{
    for (int steps = 0; steps < 8 && !kb_slice_is_empty(type); steps++) {
        kb_slice plain = type;
        while (plain.first + 1 < plain.end && kb_word_is_among(*plain.first, "const std :"))
            plain.first++;
        bool is_sized = kb_slice_find(plain, "long short") && kb_span_is(plain.end[-1], "int");
        char *text = kb_slice_text((kb_slice){plain.first, plain.end - is_sized});
        if (kb_c_type_size(kb_span_of(text)) > 0)
            return text;
        free(text);
        if (!kb_slice_is_name(plain))
            return NULL;
        kb_parameter parameter;
        if (kb_parameter_index(&parameter, frame->function->template_parameters, *plain.first) <
            0) {
            type = kb_definition_of(self->outline, *plain.first);
            continue;
        }
        type = kb_trace_type(self, frame, *plain.first);
        if (kb_slice_is_empty(type))
            return kb_strdup("float");
    }
    return NULL;
}

bool kb_trace_is_number_type(bool *is_real, kb_tracer *self, kb_activation *frame, kb_slice words)
{
    if (kb_slice_is_name(words) &&
        kb_assignment_find(kb_code_before(frame, words.first), words).target)
        return false;
    kb_parameter parameter;
    if (kb_slice_is_name(words) &&
        kb_parameter_index(&parameter, frame->function->template_parameters, *words.first) >= 0 &&
        !kb_slice_find(parameter.declarator, "typename class"))
        return false;
    char *text = kb_trace_number_type(self, frame, words);
    kb_dtype type;
    bool is_number = text && kb_dtype_from_c(&type, kb_span_of(text));
    *is_real = is_number && kb_dtype_is_real(type);
    free(text);
    return is_number;
}

size_t kb_tracer_convert(kb_tracer *self, size_t term, bool to_real)
{
    if (term == 0 || self->terms.items[term].is_real == to_real)
        return term;
    if (!to_real)
        return kb_tracer_define(self, kb_format("(long)$%zu", term), false);
    kb_term real = {kb_format("$%zu", term), .ceiling = kb_format("$%zu", term), .is_real = true};
    return kb_tracer_add(self, real, NULL);
}
