/* Reads the template arguments of a launch. */
#include <inttypes.h>

#include "project/init/call/reader.h"
#include "project/init/types.h"

enum {
    DEEPEST_SPELLING = 4
};

/* The launch may stand in a namespace, and the //@ line stands in none. The caller frees it. */
static char *with_namespace(const kb_call_reader *self, kb_slice words)
{
    for (const kb_span *word = words.first; word < words.end; word += 3) {
        const kb_declaration *found = kb_outline_find(self->tracer.outline, *word);
        if (found && found->kind != KB_DECLARES_SCOPE) {
            char *rest = kb_slice_text((kb_slice){word, words.end});
            char *whole = kb_format("%s%s", found->scope, rest);
            free(rest);
            return whole;
        }
        if (!kb_slice_is_at(words, word + 2, ":"))
            break;
    }
    return kb_slice_text(words);
}

/* A macro that tries every type, as PyTorch has, declares a name that means nothing outside it. */
static bool is_known_type(const kb_call_reader *self, kb_slice type)
{
    if (type.end - type.first != 1)
        return type.first < type.end;
    return kb_c_type_size(*type.first) > 0 || kb_span_find(*type.first, "nv_") ||
           kb_definition_of(self->tracer.outline, *type.first).first ||
           kb_struct_use_of(self->tracer.outline, type).head.first;
}

static char *spell_parameter(kb_call_reader *self, kb_activation *frame, size_t index, int depth);

/* Replaces the template parameters of the frame's function in the words, as in "copy<T, U>". */
static char *spell(kb_call_reader *self, kb_activation *frame, kb_slice words, int depth)
{
    char *whole = with_namespace(self, words);
    kb_source_editor editor = {.uncopied = whole};
    kb_tokens tokens = kb_tokens_of(whole);
    for (kb_span word; depth < DEEPEST_SPELLING && kb_tokens_next(&word, &tokens);) {
        kb_parameter parameter;
        int index = kb_parameter_index(&parameter, frame->function->template_parameters, word);
        char *value = index >= 0 ? spell_parameter(self, frame, (size_t)index, depth + 1) : NULL;
        if (value)
            kb_source_replace(&editor, word, value);
        free(value);
    }
    char *text = kb_source_finish(&editor);
    free(whole);
    return text;
}

static char *spell_type(kb_call_reader *self, kb_activation *frame, kb_span name, kb_slice given,
                        int depth)
{
    if (kb_slice_find(given, "<"))
        return spell(self, frame->caller, given, depth);
    kb_slice type = kb_trace_type(&self->tracer, frame, name);
    self->call->is_guess |= !is_known_type(self, type);
    return is_known_type(self, type) ? with_namespace(self, type) : kb_strdup("float");
}

/* The first function for the device that has as many parameters as the pointer's type, and that is
 * some template's argument. */
static const kb_declaration *find_function_for(const kb_outline *outline,
                                               const kb_parameter *pointer)
{
    const kb_span *opener = kb_slice_find(pointer->declarator, "(");
    kb_declaration wanted = {.parameters = kb_slice_inside(pointer->declarator, opener + 4)};
    kb_slice code = outline->code.source;
    for (const kb_span *word = code.first; word < code.end; word++) {
        bool is_argument = kb_word_is_among(word[-1], "< ,") && kb_word_is_among(word[1], "> ,");
        const kb_declaration *found = is_argument ? kb_outline_find(outline, *word) : NULL;
        if (found && found->kind == KB_DECLARES_FUNCTION &&
            kb_slice_find(found->head, "__device__") &&
            kb_function_count_parameters(found) == kb_function_count_parameters(&wanted))
            return found;
    }
    return NULL;
}

/* As N is in "N / warp_size", which would be 0 if N were small. */
static bool is_divided(const kb_declaration *kernel, kb_span name)
{
    for (const kb_span *word = kernel->body.first; word < kernel->body.end; word++) {
        if (kb_same_token(*word, name) && kb_word_is_among(word[1], "/ %"))
            return true;
    }
    return false;
}

static char *make_up_value(kb_call_reader *self, const kb_parameter *parameter, size_t term,
                           bool is_number)
{
    self->call->is_guess = true;
    bool is_function = parameter->type.end == parameter->declarator.end && parameter->name.size > 0;
    const kb_declaration *function =
        is_function ? find_function_for(self->tracer.outline, parameter) : NULL;
    if (function)
        return kb_function_full_name(function);
    int64_t value = 1;
    if (kb_name_mentions(parameter->name, "warp") && kb_name_mentions(parameter->name, "size"))
        value = 32;
    else if (kb_name_is_of_a_block(parameter->name))
        value = 256;
    else if (kb_slice_has(self->kernel->head, parameter->name) ||
             is_divided(self->kernel, parameter->name))
        value = 64;
    if (kb_term_is_unknown(self, term))
        kb_term_make_constant(self, term, value);
    if (kb_slice_find(parameter->type, "bool"))
        return kb_strdup("true");
    char *type = kb_slice_text(parameter->type);
    char *text = is_number ? kb_format("%" PRId64, value) : kb_format("(%s)1", type);
    free(type);
    return text;
}

static bool is_number_parameter(const kb_call_reader *self, const kb_parameter *parameter)
{
    kb_leaves leaves = {0};
    kb_type_scope scope = {self->tracer.outline, self->kernel, self->call};
    const kb_leaf *only =
        kb_type_flatten(&leaves, parameter->type, &scope) ? kb_leaves_only(&leaves) : NULL;
    bool is_number = only && !only->is_enum && !only->is_pointer && !kb_dtype_is_real(only->type) &&
                     parameter->indirections == 0;
    free(leaves.items);
    return is_number;
}

/* The value of one template parameter of the frame's function. The caller frees it. */
static char *spell_parameter(kb_call_reader *self, kb_activation *frame, size_t index, int depth)
{
    kb_slice rest = frame->function->template_parameters;
    kb_parameter parameter;
    for (size_t i = 0; i <= index; i++)
        kb_parameter_next(&parameter, &rest);
    kb_activation *caller = kb_trace_caller(&self->tracer, frame);
    kb_slice given = caller ? kb_nth_item(frame->call.template_arguments, index) : (kb_slice){0};
    if (kb_slice_find(parameter.declarator, "typename class") && parameter.indirections == 0)
        return spell_type(self, frame, parameter.name, given, depth);
    bool is_given = given.first < given.end;
    kb_slice source = is_given ? given : parameter.default_value;
    kb_activation *owner = is_given ? caller : frame;
    size_t term = kb_trace(&self->tracer, owner, source, 0);
    bool is_number = is_number_parameter(self, &parameter);
    int64_t value;
    if (is_number && kb_term_is_constant(&value, self, term)) {
        bool is_flag = kb_slice_find(parameter.type, "bool");
        return is_flag ? kb_strdup(value ? "true" : "false") : kb_format("%" PRId64, value);
    }
    kb_parameter outer;
    bool is_named =
        is_given &&
        (kb_outline_find(self->tracer.outline, given.end[-1]) ||
         (!is_number &&
          (kb_slice_find(given, "<") ||
           kb_parameter_index(&outer, caller->function->template_parameters, *given.first) >= 0)));
    if (is_named || (!is_given && source.first))
        return spell(self, owner, source, depth);
    return make_up_value(self, &parameter, term, is_number);
}

/* A pack stays empty. */
void kb_call_read_templates(kb_call_reader *self)
{
    kb_slice rest = self->kernel->template_parameters;
    kb_parameter parameter;
    for (size_t i = 0; kb_parameter_next(&parameter, &rest) && !parameter.is_pack; i++) {
        char *value = spell_parameter(self, self->frame, i, 0);
        KB_PUSH(self->call->template_arguments,
                (kb_template_argument){kb_span_dup(parameter.name), value});
    }
}

bool kb_name_is_of_a_block(kb_span name)
{
    return kb_name_mentions(name, "block") || kb_name_mentions(name, "thread") ||
           kb_name_mentions(name, "tile") || kb_name_mentions(name, "tpb");
}
