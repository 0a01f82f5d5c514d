/* Writes the guard of an exported C++ file, and inserts it into a host form's function. */
#include "project/export/guard.h"
#include "project/export/rewrite.h"
#include "project/export/scalars.h"
#include "spec/cpp/outline.h"
#include "spec/task/fields.h"
#include "spec/task/headers.h"
#include <inttypes.h>
#include <string.h>

static void add_alignment(kb_routine *self, const kb_arg *arg)
{
    kb_routine_line(self, "if (reinterpret_cast<uintptr_t>(");
    kb_formula_add_name(&self->body, kb_arg_passed_name(arg));
    kb_buffer_printf(&self->body, ") %% %zu != 0)\n", arg->alignment);
    kb_routine_line(self, "    return \"%s" KB_MISALIGNED "%zu bytes\";\n", kb_arg_passed_name(arg),
                    arg->alignment);
}

static void add_condition(kb_routine *self, const kb_expr *condition)
{
    kb_routine_line(self, "if (!(");
    kb_routine_add_expr(self, condition);
    kb_routine_add(self, "))\n");
    kb_routine_line(self, "    return ");
    kb_formula_add_failure_text(&self->body, condition);
    kb_routine_add(self, ";\n");
}

/* A condition on a size that the function is not given is left out, since the function cannot
 * depend on that size. A launch form's requirements are an exception: they add the size as a
 * parameter. */
void kb_guard_add_faults(kb_buffer *out, kb_parameters *parameters, const kb_kernel *kernel)
{
    kb_routine self = kb_routine_for(kernel, parameters);
    KB_EACH (arg, kernel->task->args) {
        if (arg->access != KB_ACCESS_SCALAR && kb_arg_is_passed(arg) && arg->alignment > 1)
            add_alignment(&self, arg);
    }
    KB_EACH (assumption, kernel->task->assumptions) {
        if (kb_routine_sees(&self, assumption->condition))
            add_condition(&self, assumption->condition);
    }
    KB_EACH (requirement, kernel->requirements) {
        if (!kernel->is_host || kb_routine_sees(&self, requirement->condition))
            add_condition(&self, requirement->condition);
    }
    kb_routine_line(&self, "return nullptr;\n");
    kb_routine_finish(out, &self, KB_FIND_FAULT_HEAD, NULL);
}

/* The parameters that are whole numbers, and on which the task's sizes do or do not agree. */
static kb_names whole_parameters(const kb_parameters *parameters, bool are_fixed)
{
    const kb_task *task = parameters->task;
    kb_names chosen = {0};
    KB_EACH (binding, task->sizes.items[0].bindings) {
        const char *name = binding->name;
        kb_value value;
        bool is_parameter =
            kb_task_find_arg(task, name) >= 0 || kb_names_contain(&parameters->extra_sizes, name);
        if (is_parameter && !kb_task_may_be_null(task, name) &&
            !kb_formula_name_is_real(task, name) &&
            kb_formula_name_is_fixed(&value, task, name) == are_fixed)
            KB_PUSH(chosen, name);
    }
    return chosen;
}

static int64_t value_at(const kb_size *size, const char *name)
{
    kb_scope scope = kb_size_scope(size);
    const kb_value *value = kb_scope_find(&scope, name);
    return value ? value->integer : 0;
}

static void add_comparison(kb_routine *self, const kb_names *names, const char *sign,
                           const kb_size *size)
{
    KB_EACH (name, *names) {
        kb_routine_add(self, name > names->items ? " && " : "");
        kb_formula_add_name(&self->body, *name);
        kb_buffer_printf(&self->body, " %s %" PRId64, sign, value_at(size, *name));
    }
    kb_routine_add(self, names->count == 0 ? "true" : "");
}

static bool is_within(const kb_size *size, const kb_size *other, const kb_names *names)
{
    KB_EACH (name, *names) {
        if (value_at(size, *name) > value_at(other, *name))
            return false;
    }
    return true;
}

/* Whether no other size is at least as large in every name. Of two equal sizes, the first
 * counts. */
static bool is_outermost(const kb_size *size, const kb_sizes *sizes, const kb_names *names)
{
    KB_EACH (other, *sizes) {
        if (is_within(size, *other, names) && (*other < size || !is_within(*other, size, names)))
            return false;
    }
    return true;
}

static void add_bounds(kb_routine *self, const kb_coverage *coverage, const kb_names *names)
{
    KB_EACH (size, coverage->unchecked) {
        kb_routine_line(self, "if (");
        add_comparison(self, names, "==", *size);
        kb_routine_add(self, ")\n");
        kb_routine_line(self, "    return false;\n");
    }
    KB_EACH (size, coverage->checked) {
        if (!is_outermost(*size, &coverage->checked, names))
            continue;
        kb_routine_line(self, "if (");
        add_comparison(self, names, "<=", *size);
        kb_routine_add(self, ")\n");
        kb_routine_line(self, "    return true;\n");
    }
}

static void add_least(kb_routine *self, const kb_coverage *coverage, const kb_names *names)
{
    if (names->count == 0)
        return;
    kb_routine_line(self, "if (");
    KB_EACH (name, *names) {
        kb_routine_add(self, name > names->items ? " || " : "");
        kb_formula_add_name(&self->body, *name);
        kb_buffer_printf(&self->body, " < %" PRId64, kb_coverage_least(coverage, *name));
    }
    kb_routine_add(self, ")\n");
    kb_routine_line(self, "    return false;\n");
}

static void add_scalars(kb_routine *self, const kb_scalar_rule *rule)
{
    if (rule->count == 0 || rule->items[0].count == 0)
        return;
    kb_routine_line(self, "if (");
    KB_EACH (choice, *rule) {
        kb_routine_add(self, choice > rule->items ? " &&\n        !(" : "!(");
        KB_EACH (test, *choice) {
            kb_routine_add(self, test > choice->items ? " && " : "");
            kb_formula_add_operand(&self->body, &self->formulas, test->condition);
        }
        kb_routine_add(self, ")");
    }
    kb_routine_add(self, ")\n");
    kb_routine_line(self, "    return false;\n");
}

static bool is_ever_empty(const kb_task *task, const kb_arg *buffer)
{
    KB_EACH (size, task->sizes) {
        kb_scope scope = kb_size_scope(size);
        kb_layout layout;
        kb_error ignored;
        if (kb_shape_resolve(&layout, &buffer->shape, &scope, &ignored) == KB_OK &&
            layout.count == 0)
            return true;
    }
    return false;
}

/* "x && !bias", for the pointers at one size. Callers often pass null for an empty buffer, so one
 * that may be empty is left out. The caller frees the text. */
static char *describe_pointers(const kb_task *task, const kb_size *size)
{
    kb_buffer text = {0};
    kb_scope scope = kb_size_scope(size);
    KB_EACH (arg, task->args) {
        const char *name = kb_arg_passed_name(arg);
        if (arg->access == KB_ACCESS_SCALAR || !kb_arg_is_passed(arg) ||
            (!kb_task_may_be_null(task, name) && is_ever_empty(task, arg)))
            continue;
        kb_buffer_printf(&text, "%s%s", text.size > 0 ? " && " : "",
                         kb_shape_is_null(&arg->shape, &scope) ? "!" : "");
        kb_formula_add_name(&text, name);
    }
    return kb_buffer_take(&text);
}

/* A kernel may have dropped the test for a null pointer that it was never given. */
static void add_null_patterns(kb_routine *self, const kb_coverage *coverage)
{
    kb_buffer tests = {0};
    KB_EACH (size, coverage->checked) {
        char *pointers = describe_pointers(self->kernel->task, *size);
        char *test = kb_format("!(%s)", pointers);
        if (*pointers && !strstr(kb_buffer_text(&tests), test))
            kb_buffer_printf(&tests, "%s%s", tests.size > 0 ? " &&\n        " : "", test);
        free(test);
        free(pointers);
    }
    if (tests.size > 0) {
        kb_routine_line(self, "if (%s)\n", tests.data);
        kb_routine_line(self, "    return false;\n");
    }
    kb_buffer_free(&tests);
}

void kb_guard_add_coverage(kb_buffer *out, kb_parameters *parameters, const kb_kernel *kernel,
                           const kb_coverage *coverage)
{
    kb_names fixed = whole_parameters(parameters, true);
    kb_names varied = whole_parameters(parameters, false);
    kb_routine self = kb_routine_for(kernel, parameters);
    kb_scalar_rule rule = kb_scalar_rule_of(kernel, coverage, &self);
    if (fixed.count > 0) {
        kb_routine_line(&self, "if (!(");
        add_comparison(&self, &fixed, "==", &kernel->task->sizes.items[0]);
        kb_routine_add(&self, "))\n");
        kb_routine_line(&self, "    return false;\n");
    }
    add_null_patterns(&self, coverage);
    add_scalars(&self, &rule);
    add_least(&self, coverage, &varied);
    add_bounds(&self, coverage, &varied);
    kb_routine_line(&self, "return false;\n");
    kb_buffer_puts(out, "// Whether the kernel was checked with numbers like these.\n");
    kb_routine_finish(out, &self, KB_IS_COVERED_HEAD, NULL);
    kb_scalar_rule_free(&rule);
    free(varied.items);
    free(fixed.items);
}

void kb_guard_add_statements(kb_buffer *out, const kb_guard_call *call)
{
    int margin = 4 * call->depth;
    if (call->has_status) {
        kb_buffer_printf(out, "%*sif (" KB_FIND_FAULT "(%s))\n", margin, "", call->arguments);
        kb_buffer_printf(out, "%*s    return cudaErrorInvalidValue;\n", margin, "");
    } else {
        kb_buffer_printf(out, "%*skb_abort_on(__func__, " KB_FIND_FAULT "(%s));\n", margin, "",
                         call->arguments);
    }
    if (!call->stream)
        return;
    kb_buffer_printf(out, "%*sif (!" KB_IS_COVERED "(%s))\n", margin, "", call->arguments);
    kb_buffer_printf(out, "%*s    return %s" KB_FALL_BACK "(%s%s%s)%s;\n", margin, "",
                     call->has_status ? "" : "kb_abort_on(__func__, ", call->arguments,
                     *call->arguments ? ", " : "", call->stream, call->has_status ? "" : ")");
}

typedef struct {
    kb_source_editor editor;
    kb_outline outline;
    const kb_kernel *kernel;
    bool falls_back;
    bool may_nest;
} insertion;

static const char *place_after(const insertion *self, const kb_span *token)
{
    return kb_span_end(kb_outline_place(&self->outline, token)->written);
}

/* Gives the parameter a name if it has none. The caller frees the result. */
static char *name_parameter(insertion *self, const kb_parameter *parameter, size_t index)
{
    if (parameter->name.size > 0)
        return kb_span_dup(parameter->name);
    char *name = kb_format("kb_parameter_%zu", index);
    kb_source_insert(&self->editor, place_after(self, parameter->type.end - 1), " ");
    kb_buffer_puts(&self->editor.text, name);
    return name;
}

static bool is_fixed_scalar(kb_value *out, const kb_task *task, const kb_arg *arg)
{
    return arg->access == KB_ACCESS_SCALAR && kb_formula_name_is_fixed(out, task, arg->name);
}

/* How many of the task's arguments a function must take for the guard to know them all. A scalar
 * that it leaves out is known if the task gives it only one value. */
static size_t count_needed(const kb_task *task)
{
    size_t count = 0;
    size_t needed = 0;
    KB_EACH (arg, task->args) {
        kb_value unused;
        count += kb_arg_is_passed(arg);
        if (kb_arg_is_passed(arg) && !is_fixed_scalar(&unused, task, arg))
            needed = count;
    }
    return needed;
}

/* `name` is NULL for a scalar that the function leaves out. */
static void add_plain_argument(kb_buffer *out, const kb_task *task, const kb_arg *arg,
                               const char *name)
{
    kb_value value;
    if (!name && is_fixed_scalar(&value, task, arg))
        kb_formula_add_value(out, value);
    else if (arg->access != KB_ACCESS_SCALAR)
        kb_buffer_printf(out, "(%s *)%s", kb_pointer_target(arg), name);
    else
        kb_buffer_printf(out, "%s%s", kb_type_is_short_real(arg->shape.type) ? "(float)" : "",
                         name);
}

/* Takes the argument from kb_given, which lists the values within the function's parameters. */
static void add_listed_argument(kb_buffer *out, const kb_task *task, const kb_arg *arg,
                                size_t index)
{
    kb_value value;
    if (arg->access != KB_ACCESS_SCALAR) {
        kb_buffer_printf(out, "(%s *)kb_given.items[%zu].address", kb_pointer_target(arg), index);
        return;
    }
    if (index >= count_needed(task) && is_fixed_scalar(&value, task, arg)) {
        kb_buffer_printf(out, "kb_given.count <= %zu ? ", index);
        kb_formula_add_value(out, value);
        kb_buffer_puts(out, " : ");
    }
    kb_buffer_printf(out, "kb_given.items[%zu].%s", index,
                     kb_dtype_is_real(arg->shape.type) ? "real" : "whole");
}

static char *list_arguments(const kb_kernel *kernel, const kb_words *names)
{
    const kb_task *task = kernel->task;
    kb_buffer list = {0};
    size_t index = 0;
    KB_EACH (arg, task->args) {
        if (!kb_arg_is_passed(arg))
            continue;
        kb_buffer_puts(&list, index > 0 ? ", " : "");
        if (kernel->has_plain_parameters)
            add_plain_argument(&list, task, arg, index < names->count ? names->items[index] : NULL);
        else
            add_listed_argument(&list, task, arg, index);
        index++;
    }
    return kb_buffer_take(&list);
}

/* A function that calls itself may pass any part of a buffer, so only its outermost call is
 * tested. */
static bool may_call_itself(const char *source, const char *name)
{
    int count = 0;
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span token; kb_tokens_next(&token, &tokens);)
        count += kb_span_is(token, name) && kb_tokens_take(&tokens, "(");
    return count > 1;
}

static void insert_statements(insertion *self, const kb_declaration *function,
                              const kb_words *names, kb_guard_call call)
{
    kb_buffer text = {0};
    kb_buffer condition = {0};
    kb_buffer_putc(&text, '\n');
    if (self->may_nest) {
        kb_buffer_puts(&text, "    kb_nesting kb_calls;\n");
        kb_buffer_puts(&condition, "kb_calls.depth() == 1");
    }
    if (!self->kernel->has_plain_parameters) {
        kb_buffer_puts(&text, "    const " KB_VALUES " kb_given(");
        KB_EACH (name, *names)
            kb_buffer_printf(&text, "%s%s", name > names->items ? ", " : "", *name);
        kb_buffer_puts(&text, ");\n");
        kb_buffer_printf(&condition, "%skb_given.count >= %zu", self->may_nest ? " && " : "",
                         count_needed(self->kernel->task));
    }
    if (condition.size > 0)
        kb_buffer_printf(&text, "    if (%s) {\n", condition.data);
    call.depth = condition.size > 0 ? 2 : 1;
    kb_guard_add_statements(&text, &call);
    if (condition.size > 0)
        kb_buffer_puts(&text, "    }\n");
    kb_source_insert(&self->editor, place_after(self, function->body.first - 1), text.data);
    kb_buffer_free(&condition);
    kb_buffer_free(&text);
}

static void guard_function(insertion *self, const kb_declaration *function)
{
    const kb_kernel *kernel = self->kernel;
    if (kernel->has_plain_parameters && kernel->parameter_count < count_needed(kernel->task)) {
        kb_source_insert(
            &self->editor, place_after(self, function->body.first - 1),
            "\n    // This function is not told all of the task's scalars, so it cannot "
            "test a call.\n");
        return;
    }
    kb_slice rest = function->parameters;
    kb_parameter parameter;
    kb_words names = {0};
    while (names.count < kernel->parameter_count && kb_parameter_next(&parameter, &rest)) {
        char *name = name_parameter(self, &parameter, names.count);
        KB_PUSH(names, name);
    }
    char *stream = kb_parameter_next(&parameter, &rest)
                       ? name_parameter(self, &parameter, names.count)
                       : kb_strdup("nullptr");
    char *arguments = list_arguments(kernel, &names);
    kb_guard_call call = {
        .arguments = arguments,
        .stream = self->falls_back ? stream : NULL,
        .has_status = !kb_function_returns_nothing(function),
    };
    insert_statements(self, function, &names, call);
    free(arguments);
    free(stream);
    kb_words_free(&names);
}

/* The entry may be defined several times, in the branches of an #if. */
static bool is_entry(const kb_declaration *function, const kb_kernel *kernel)
{
    if (!function->is_host_function || function->presence == KB_NEVER_COMPILED)
        return false;
    char *name = kb_function_full_name(function);
    size_t count = kb_function_count_parameters(function);
    bool fits = strcmp(name, kernel->launches.items[0].function) == 0 &&
                count >= kernel->parameter_count && count <= kernel->parameter_count + 1;
    free(name);
    return fits;
}

char *kb_source_guarded(const char *source, const kb_kernel *kernel, bool falls_back)
{
    char *prelude = kb_task_prelude(kernel->task, kernel->source, kernel->file);
    insertion self = {
        .editor = {.uncopied = source},
        .outline = kb_outline_read(kb_span_of(source), prelude),
        .kernel = kernel,
        .falls_back = falls_back,
        .may_nest = may_call_itself(source, kb_kernel_entry_name(kernel)),
    };
    KB_EACH (function, self.outline.declarations) {
        if (is_entry(function, kernel))
            guard_function(&self, function);
    }
    kb_outline_free(&self.outline);
    free(prelude);
    return kb_source_finish(&self.editor);
}
