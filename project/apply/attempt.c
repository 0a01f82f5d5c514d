/* Writes the function that runs the winner in place of the original, if it was checked for such a
 * call. */
#include "project/apply/attempt.h"

#include <inttypes.h>

#include "project/export/launcher.h"
#include "project/export/rewrite.h"
#include "spec/task/fields.h"

static void begin_test(kb_buffer *test, const kb_call_variables *self)
{
    if (test->size > 0)
        kb_buffer_printf(test, " &&\n%*s", 4 * (self->code.depth + 1), "");
}

static void test_equal(kb_buffer *test, kb_call_variables *self, const char *actual,
                       const kb_expr *wanted, const char *otherwise)
{
    kb_variables_declare_names(self, wanted);
    begin_test(test, self);
    kb_buffer_printf(test, "%s == %s", actual, wanted ? "" : otherwise);
    if (wanted)
        kb_formula_add_operand(test, &self->code.formulas, wanted);
}

static void test_passed(kb_buffer *test, kb_call_variables *self, const kb_launch_arg *arg,
                        const char *place)
{
    kb_variables_declare_names(self, arg->value);
    kb_buffer wanted = {0};
    if (arg->buffer != KB_NOT_A_BUFFER) {
        kb_variables_declare(self, kb_call_buffer_name(self->original, arg));
        kb_formula_add_name(&wanted, kb_call_buffer_name(self->original, arg));
        kb_buffer_puts(&wanted, arg->value ? " + " : "");
    }
    if (arg->value)
        kb_formula_add_operand(&wanted, &self->code.formulas, arg->value);
    begin_test(test, self);
    kb_buffer_printf(test, "%s == (decltype(%s))(%s)", place, place, wanted.data);
    kb_buffer_free(&wanted);
}

static bool is_constant(const kb_expr *expr)
{
    kb_names names = kb_formula_names(expr);
    free(names.items);
    return names.count == 0;
}

/* The task may tie a whole number to others, as in "n = i32 rows * columns". A constant is left to
 * the guard, since a size may give the number another value. */
static void test_ties(kb_buffer *test, kb_call_variables *self)
{
    KB_EACH (arg, self->task->args) {
        if (!kb_call_passes_count(self->original, arg) || is_constant(arg->value) ||
            !kb_variables_know(self, arg->value))
            continue;
        kb_buffer name = {0};
        kb_formula_add_name(&name, arg->name);
        test_equal(test, self, name.data, arg->value, "");
        kb_buffer_free(&name);
    }
}

/* Whether the name is a size or a scalar that has a variable. */
static bool is_number(const kb_call_variables *self, const char *name)
{
    return kb_names_contain(&self->known, name) && !kb_task_may_be_null(self->task, name);
}

/* Another launch was checked with one set of whole numbers, and holds for no other. */
static void add_checked_launch(kb_buffer *test, const kb_call_variables *self,
                               const kb_unchecked_call *call)
{
    kb_buffer_printf(test, " ||\n%*s(kb_shared == %" PRIu32, 4 * (self->code.depth + 1), "",
                     call->launch[KB_LAUNCH_EXTENTS]);
    for (size_t i = 0; i < KB_LAUNCH_EXTENTS; i++)
        kb_buffer_printf(test, " && %s == %" PRIu32, kb_extent_names[i], call->launch[i]);
    KB_EACH (binding, self->task->sizes.items[0].bindings) {
        char *start = kb_format(" %s=", binding->name);
        const char *value = strstr(call->values, start);
        if (value && is_number(self, binding->name) && !binding->value.is_real) {
            kb_buffer_puts(test, " && ");
            kb_formula_add_name(test, binding->name);
            kb_buffer_printf(test, " == %lld", strtoll(value + strlen(start), NULL, 10));
        }
        free(start);
    }
    kb_buffer_putc(test, ')');
}

static void test_geometry(kb_buffer *test, kb_call_variables *self,
                          const kb_unchecked_calls *others)
{
    kb_buffer own = {0};
    for (size_t i = 0; i < KB_LAUNCH_EXTENTS; i++)
        test_equal(&own, self, kb_extent_names[i], kb_launch_extent(self->launch, i), "1");
    kb_buffer_printf(test, others->count > 0 ? "((%s)" : "%s", own.data);
    KB_EACH (call, *others)
        add_checked_launch(test, self, call);
    kb_buffer_puts(test, others->count > 0 ? ")" : "");
    kb_buffer_free(&own);
}

/* The winner does what the task's launch does, which may be more or less than another does. */
static char *make_launch_test(kb_call_variables *self, const kb_proof_needs *needs)
{
    kb_buffer test = {0};
    if (!self->original->is_host)
        test_geometry(&test, self, &needs->launches);
    if (self->launch->condition) {
        kb_variables_declare_names(self, self->launch->condition);
        begin_test(&test, self);
        kb_formula_add_operand(&test, &self->code.formulas, self->launch->condition);
    }
    for (size_t i = 0; i < self->passed.count; i++) {
        if (self->passed.items[i])
            test_passed(&test, self, self->passed.items[i], self->places.items[i]);
    }
    test_ties(&test, self);
    if (test.size == 0)
        kb_buffer_puts(&test, "true");
    return kb_buffer_take(&test);
}

/* Gives the arguments of a printf() that writes the call's values and launch for the log. The
 * caller frees them. */
static char *describe_call(const kb_call_variables *self, bool with_launch)
{
    kb_buffer format = {0};
    kb_buffer values = {0};
    KB_EACH (binding, self->task->sizes.items[0].bindings) {
        if (!is_number(self, binding->name))
            continue;
        bool is_real = kb_formula_name_is_real(self->task, binding->name);
        kb_buffer_printf(&format, " %s=%s", binding->name, is_real ? "%.16e" : "%lld");
        kb_buffer_puts(&values, ", ");
        kb_formula_add_name(&values, binding->name);
    }
    KB_EACH (arg, self->task->args) {
        if (arg->access == KB_ACCESS_SCALAR || !kb_arg_is_passed(arg))
            continue;
        kb_buffer_puts(&format, "%s");
        kb_buffer_puts(&values, ", ");
        kb_formula_add_name(&values, kb_arg_passed_name(arg));
        kb_buffer_printf(&values, " ? \"\" : \" %s=null\"", kb_arg_passed_name(arg));
    }
    for (size_t i = 0; with_launch && i < KB_LAUNCH_EXTENTS; i++) {
        kb_buffer_puts(&format, i == 0 ? "\\t%u " : "%u ");
        kb_buffer_printf(&values, ", %s", kb_extent_names[i]);
    }
    char *text = kb_format("\n%*s\"%s%s\"%s%s", 4 * (self->code.depth + 2), "",
                           kb_buffer_text(&format), with_launch ? "%zu" : "",
                           kb_buffer_text(&values), with_launch ? ", kb_shared" : "");
    kb_buffer_free(&values);
    kb_buffer_free(&format);
    return text;
}

/* The fields of a struct are one variable. */
static bool is_variable(const kb_arg *arg)
{
    return arg->is_symbol && arg->field == 0;
}

void kb_attempt_add_symbols(kb_buffer *out, const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (is_variable(arg))
            kb_buffer_printf(out, ", %s", kb_arg_passed_name(arg));
    }
}

/* The winner has its own copy of each symbol. */
static void copy_symbols(kb_call_variables *self, bool is_back)
{
    KB_EACH (arg, self->task->args) {
        const char *name = kb_arg_passed_name(arg);
        if (is_variable(arg) && (!is_back || kb_arg_is_written(self->task, arg)))
            kb_routine_line(&self->code,
                            "kb_abort_on(kb_name, kb_copy_symbol(%s%s, %s%s, kb_stream));\n",
                            is_back ? "kb_own_" : "", name, is_back ? "" : "kb_own_", name);
    }
}

static void declare_all(kb_call_variables *self, const kb_parameters *parameters)
{
    KB_EACH (arg, self->task->args) {
        if (kb_arg_is_passed(arg))
            kb_variables_declare(self, kb_arg_passed_name(arg));
    }
    KB_EACH (name, parameters->extra_sizes)
        kb_variables_declare(self, *name);
    KB_EACH (binding, self->task->sizes.items[0].bindings) {
        if (kb_call_passes(self->original, binding->name))
            kb_variables_declare(self, binding->name);
    }
}

static void begin_comparison(kb_routine *code, const char *outputs)
{
    kb_routine_line(code, "kb_comparison &kb_both = *kb_comparison::current();\n");
    kb_routine_line(code, "if (kb_both.begin(kb_key, kb_stream)) {\n");
    kb_span rest = kb_span_of(outputs);
    for (kb_span line; kb_span_next_line(&line, &rest);)
        kb_routine_line(code, "    %.*s\n", KB_SPAN_ARGS(line));
    kb_routine_line(code, "}\n");
}

/* `outputs` is NULL unless the call may be compared. */
static void add_run(kb_call_variables *self, const char *names, const char *outputs)
{
    char *call = describe_call(self, false);
    kb_routine_line(&self->code, "if (!" KB_CHOOSE "kb_find_objection(%s),%s))\n", names, call);
    kb_routine_line(&self->code, "    return false;\n");
    free(call);
    if (outputs)
        begin_comparison(&self->code, outputs);
    copy_symbols(self, false);
    kb_routine_line(&self->code, "kb_abort_on(kb_name, " KB_LAUNCHER "(%s, kb_stream));\n", names);
    copy_symbols(self, true);
    /* The callers of a host function may rely on its waiting for the GPU. */
    if (self->original->is_host && strstr(self->original->source, "Synchronize"))
        kb_routine_line(&self->code, "kb_abort_on(kb_name, cudaStreamSynchronize(kb_stream));\n");
    kb_routine_line(&self->code, "return %s;\n", outputs ? "!kb_both.undo()" : "true");
}

/* The launch is logged only if a check of it could be trusted. With tunables it could not, since
 * the program may have given them any values. */
static void add_refusal(kb_call_variables *self)
{
    bool can_be_checked = !self->original->is_host && self->original->tunables.count == 0;
    char *call = can_be_checked ? describe_call(self, true) : kb_strdup(" \"\"");
    if (!self->original->is_host && !can_be_checked)
        kb_routine_line(&self->code, "(void)kb_shared;\n");
    kb_routine_line(&self->code, "return " KB_CHOOSE "\"" KB_UNCHECKED_LAUNCH "\",%s);\n", call);
    free(call);
}

static void add_body(kb_call_variables *self, const kb_parameters *parameters,
                     const kb_proof_needs *needs)
{
    kb_span name = kb_launched_name(self->original);
    kb_routine_line(&self->code, "const char *kb_name = \"%.*s\";\n", KB_SPAN_ARGS(name));
    kb_routine_line(&self->code, "const char *kb_key = \"%s\";\n",
                    kb_change_key(self->task->name, name).text);
    /* The launcher would take an earlier error for its own, and the program would not see it. */
    kb_routine_line(&self->code, "if (cudaPeekAtLastError() != cudaSuccess)\n");
    kb_routine_line(&self->code,
                    "    return " KB_CHOOSE "\"an earlier error has not been read\", \"\");\n");
    kb_variables_read_arguments(self);
    declare_all(self, parameters);
    char *test = make_launch_test(self, needs);
    char *outputs = needs->compares ? kb_attempt_list_outputs(self) : NULL;
    char *names = kb_parameters_names(parameters);
    kb_routine_line(&self->code, "if (%s) {\n", test);
    self->code.depth++;
    add_run(self, names, outputs);
    while (self->code.depth > 1) {
        self->code.depth--;
        kb_routine_line(&self->code, "}\n");
    }
    add_refusal(self);
    free(names);
    free(outputs);
    free(test);
}

/* It is a template, so that it need not name the project's types. */
static void add_head(kb_buffer *out, const kb_call_variables *self)
{
    kb_buffer types = {0};
    kb_buffer parameters = {0};
    for (size_t i = 0; i < kb_call_count_parameters(self->original); i++) {
        kb_buffer_printf(&types, ", typename kb_T%zu", i);
        kb_buffer_printf(&parameters, ", kb_T%zu kb_%zu", i, i);
    }
    KB_EACH (arg, self->task->args) {
        const char *name = kb_arg_passed_name(arg);
        if (!is_variable(arg))
            continue;
        kb_buffer_printf(&types, ", typename kb_T_%s", name);
        kb_buffer_printf(&parameters, ", kb_T_%s &kb_own_%s", name, name);
    }
    kb_buffer_puts(out, "// Runs the faster kernel if the search checked it for such a call.\n");
    if (types.size > 0)
        kb_buffer_printf(out, "template <%s>\n", types.data + strlen(", "));
    kb_buffer_printf(out, "static bool " KB_TRY_FAST "(cudaStream_t kb_stream%s%s)\n",
                     self->original->is_host ? ""
                                             : ", dim3 kb_grid, dim3 kb_block, size_t kb_shared",
                     kb_buffer_text(&parameters));
    kb_buffer_free(&parameters);
    kb_buffer_free(&types);
}

/* The winner's macros must not replace the function's variables, or the members that it uses. */
static void end_macros(kb_buffer *out, const kb_call_variables *self)
{
    static const char *const members[] = {"add",   "address", "begin", "count", "current",
                                          "items", "real",    "undo",  "whole"};
    for (size_t i = 0; i < self->known.count + KB_COUNT(members); i++) {
        const char *name =
            i < self->known.count ? self->known.items[i] : members[i - self->known.count];
        if (kb_source_defines(out->data, name))
            kb_buffer_printf(out, "#undef %s\n", name);
    }
}

int kb_attempt_add(kb_buffer *out, kb_parameters *parameters, const kb_fast_path *path,
                   const kb_kernel *winner, kb_error *err)
{
    const kb_kernel *original = path->original;
    kb_attempt_add_objections(out, parameters, winner, kb_state_device(path->what->state));
    kb_call_variables self = {
        .code = {.depth = 1,
                 .formulas = {.task = original->task, .is_hip_source = original->is_hip}},
        .original = original,
        .launch = &original->launches.items[0],
        .task = original->task,
    };
    add_body(&self, parameters, path->needs);
    end_macros(out, &self);
    add_head(out, &self);
    kb_buffer_printf(out, "{\n%s}\n", self.code.body.data);
    int status = KB_OK;
    if (self.unknown)
        status = kb_fail(err, KB_EINPUT,
                         "the faster kernel needs %s, which neither the arguments nor the grid of "
                         "a call of %.*s show; export it as a file, and call that yourself",
                         self.unknown, KB_SPAN_ARGS(kb_launched_name(original)));
    kb_variables_free(&self);
    return status;
}
