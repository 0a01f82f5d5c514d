/* Reads what a launch passes for each parameter, and for each field of a struct. */
#include "project/init/call/reader.h"
#include "project/init/types.h"

static bool is_null(kb_slice argument)
{
    argument = kb_without_casts(argument);
    return argument.end - argument.first == 1 &&
           kb_word_is_among(*argument.first, "0 NULL nullptr");
}

/* A factor of 0 or 1 would hide what the kernel does with it, so that is dropped. */
static void add_number(kb_call_reader *self, const char *name, const kb_leaf *leaf, size_t term,
                       bool is_used)
{
    bool is_real = kb_dtype_is_real(leaf->type);
    bool is_integer = !is_real && !leaf->is_enum && kb_dtype_size(leaf->type) >= 4;
    char *text = kb_term_text(self, term);
    if (is_real && text && kb_word_is_among(kb_span_of(text), "0 1"))
        term = 0;
    free(text);
    KB_PUSH(self->passed, term);
    KB_PUSH(self->integers, is_integer && is_used ? term : 0);
    /* An integer that the kernel ignores is no dimension. */
    KB_PUSH(self->call->args, (kb_passed){.name = kb_strdup(name),
                                          .value = is_integer && !is_used ? kb_strdup("1") : NULL});
}

static void add_pointer(kb_call_reader *self, const char *name, kb_slice argument)
{
    KB_PUSH(self->passed, kb_trace_bytes(&self->tracer, self->frame->caller, argument));
    KB_PUSH(self->integers, 0);
    KB_PUSH(self->call->args,
            (kb_passed){.name = kb_strdup(name), .is_pointer = true, .is_null = is_null(argument)});
}

/* A list in braces can be followed only as far as each field takes one of its items. */
static void add_fields(kb_call_reader *self, const char *name, const kb_leaves *leaves,
                       kb_slice argument)
{
    bool is_vector = leaves->count == 1 && !*leaves->items[0].path.text;
    size_t place = 0;
    KB_EACH (leaf, *leaves) {
        if (!is_vector &&
            (kb_leaf_count_values(leaf) > 1 || !kb_span_is(leaf->declared, leaf->path.text + 1)))
            return;
        for (int64_t i = 0; i < KB_MIN(kb_leaf_count_values(leaf), 4); i++, place++) {
            kb_span field = is_vector ? (kb_span){&"xyzw"[i], 1} : leaf->declared;
            if (!leaf->is_pointer)
                add_number(
                    self, kb_leaf_name(name, leaf, i).text, leaf,
                    kb_trace_field(&self->tracer, self->frame->caller, argument, field, place),
                    true);
        }
    }
}

static void add_plain(kb_call_reader *self, const char *name, const kb_parameter *parameter,
                      const kb_leaf *leaf, kb_slice argument)
{
    size_t term = kb_trace(&self->tracer, self->frame->caller, argument, 0);
    bool sets_grid =
        parameter->name.size > 0 && kb_term_is_part(self, term, self->grid, KB_GRID_AXES);
    add_number(self, name, leaf, term,
               sets_grid || kb_slice_has(self->kernel->body, parameter->name));
}

static void trace_parameters(kb_call_reader *self, bool takes_structs)
{
    kb_type_scope scope = {self->tracer.outline, self->kernel, self->call};
    kb_slice rest = self->kernel->parameters;
    kb_parameter parameter;
    for (size_t i = 0; kb_parameter_next(&parameter, &rest) && !parameter.is_pack; i++) {
        kb_slice argument = kb_site_argument(&self->frame->call, i);
        kb_label name = kb_parameter_label(&parameter, i);
        kb_leaves leaves = {0};
        bool is_known = kb_type_flatten(&leaves, parameter.type, &scope);
        const kb_leaf *only = is_known ? kb_leaves_only(&leaves) : NULL;
        bool is_pointer = parameter.indirections > 0 || (only && only->is_pointer);
        bool is_number = !is_pointer && only && only->count == 1;
        if (takes_structs && is_known && !is_pointer && !is_number)
            add_fields(self, name.text, &leaves, argument);
        else if (!takes_structs && is_pointer)
            add_pointer(self, name.text, argument);
        else if (!takes_structs && is_number)
            add_plain(self, name.text, &parameter, only, argument);
        free(leaves.items);
    }
}

/* This comes before the grid, which may use a field that the tracer can find only in this way. */
void kb_call_trace_fields(kb_call_reader *self)
{
    trace_parameters(self, true);
}

void kb_call_trace_arguments(kb_call_reader *self)
{
    trace_parameters(self, false);
}

void kb_call_write_arguments(kb_call_reader *self, const kb_words *texts)
{
    for (size_t i = 0; i < self->passed.count; i++) {
        kb_passed *passed = &self->call->args.items[i];
        const char *text = texts->items[self->passed.items[i]];
        if (!text)
            continue;
        free(passed->value);
        passed->value =
            passed->is_pointer || strcmp(passed->name, text) == 0 ? NULL : kb_strdup(text);
        passed->bytes = passed->is_pointer ? kb_strdup(text) : NULL;
    }
}
