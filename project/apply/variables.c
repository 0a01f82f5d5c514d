/* Writes the statements that turn the arguments of a call into variables with the task's names. */
#include <inttypes.h>

#include "project/apply/attempt.h"
#include "project/export/rewrite.h"
#include "spec/task/fields.h"

static char *field_place(const kb_call_variables *self, const char *values, size_t index,
                         const kb_launch_arg *field)
{
    char *item = kb_format("%s.items[%zu]", values, index);
    const char *name = kb_call_name_passed_as(self->original, field);
    if (field->buffer != KB_NOT_A_BUFFER)
        kb_replace_text(&item, kb_format("%s.address", item));
    else if (name && !kb_formula_name_is_real(self->task, name))
        kb_replace_text(&item, kb_format("%s.whole", item));
    else /* A constant 0 may stand for a null pointer. */
        kb_replace_text(&item, kb_format("(%s.address ? 1 : %s.real)", item, item));
    return item;
}

/* Takes the parameters from `first` up to `end` apart into the fields. */
static void read_fields(kb_call_variables *self, size_t first, size_t end,
                        const kb_launch_arg *fields, size_t count)
{
    kb_label values = kb_label_format("kb_fields%zu", first);
    kb_routine_line(&self->code, "const " KB_VALUES " %s{", values.text);
    for (size_t i = first; i < end; i++)
        kb_buffer_printf(&self->code.body, "%skb_%zu", i > first ? ", " : "", i);
    kb_routine_add(&self->code, "};\n");
    kb_routine_line(&self->code, "if (%s.count != %zu)\n", values.text, count);
    kb_routine_line(&self->code,
                    "    return " KB_CHOOSE "\"it has other fields than the task\", \"\");\n");
    for (size_t i = 0; i < count; i++) {
        KB_PUSH(self->places, field_place(self, values.text, i, &fields[i]));
        KB_PUSH(self->passed, &fields[i]);
    }
}

/* Gives the buffer that a kernel knows by this name, or NULL. */
static const kb_arg *find_buffer(const kb_task *task, const char *name)
{
    KB_EACH (arg, task->args) {
        if (arg->access != KB_ACCESS_SCALAR && strcmp(kb_arg_passed_name(arg), name) == 0)
            return arg;
    }
    return NULL;
}

static void begin_variable(kb_call_variables *self, const char *name)
{
    const kb_arg *buffer = find_buffer(self->task, name);
    const char *number = kb_formula_name_is_real(self->task, name) ? "double" : "long long";
    const char *type = buffer ? kb_pointer_target(buffer) : number;
    kb_routine_line(&self->code, "const auto ");
    kb_formula_add_name(&self->code.body, name);
    kb_buffer_printf(&self->code.body, " = (%s%s)", type, buffer ? " *" : "");
    KB_PUSH(self->known, name);
}

void kb_variables_read_arguments(kb_call_variables *self)
{
    size_t count = kb_call_count_parameters(self->original);
    bool is_flattened = self->original->is_host && !self->original->has_plain_parameters;
    if (is_flattened)
        read_fields(self, 0, count, self->launch->args.items, self->launch->args.count);
    for (size_t i = 0; !is_flattened && i < KB_MIN(count, self->launch->args.count); i++) {
        const kb_launch_arg *arg = &self->launch->args.items[i];
        if (arg->fields.count > 0) {
            read_fields(self, i, i + 1, arg->fields.items, arg->fields.count);
        } else if (arg->buffer != KB_NOT_A_BUFFER || arg->value) {
            KB_PUSH(self->places, kb_format("kb_%zu", i));
            KB_PUSH(self->passed, arg);
        }
    }
    for (size_t i = 0; i < self->passed.count; i++) {
        const char *name = kb_call_name_passed_as(self->original, self->passed.items[i]);
        if (!name || kb_names_contain(&self->known, name))
            continue;
        begin_variable(self, name);
        kb_buffer_printf(&self->code.body, "%s;\n", self->places.items[i]);
        self->passed.items[i] = NULL; /* The others are compared with what the task passes. */
    }
}

static void declare_at(kb_call_variables *self, const char *name, int depth);

static void declare_all(kb_call_variables *self, const kb_expr *expr, int depth)
{
    kb_names names = expr ? kb_formula_names(expr) : (kb_names){0};
    KB_EACH (name, names)
        declare_at(self, *name, depth);
    free(names.items);
}

/* Any of a tunable's values may be the one with which the program launches the original. */
static void open_loop(kb_call_variables *self, const kb_tunable *tunable)
{
    kb_routine_line(&self->code, "for (const long long %s : {", tunable->name);
    KB_EACH (value, tunable->values)
        kb_buffer_printf(&self->code.body, "%s%" PRId64 "LL",
                         value > tunable->values.items ? ", " : "", *value);
    kb_routine_add(&self->code, "}) {\n");
    self->code.depth++;
    KB_PUSH(self->known, tunable->name);
}

static void declare_others(kb_call_variables *self, const kb_expr *expr, const char *name,
                           int depth)
{
    kb_names names = kb_formula_names(expr);
    KB_EACH (other, names) {
        if (strcmp(*other, name) != 0)
            declare_at(self, *other, depth);
    }
    free(names.items);
}

static bool declare_from_formula(kb_call_variables *self, const char *name, int depth)
{
    const kb_arg *arg = kb_call_find_formula(self->original, name);
    if (!arg)
        return false;
    declare_others(self, arg->value, name, depth);
    begin_variable(self, name);
    kb_routine_add(&self->code, "kb_solve(");
    kb_formula_add_name(&self->code.body, arg->name);
    kb_routine_add(&self->code, ", [&](long long ");
    kb_formula_add_name(&self->code.body, name);
    kb_routine_add(&self->code, ") { return ");
    kb_routine_add_expr(&self->code, arg->value);
    kb_routine_add(&self->code, "; });\n");
    return true;
}

static bool declare_from_extent(kb_call_variables *self, const char *name, int depth)
{
    char *divisor;
    size_t extent = kb_call_find_extent(&divisor, self->launch, name);
    if (extent == KB_LAUNCH_NUMBERS)
        return false;
    declare_others(self, kb_launch_extent(self->launch, extent), name, depth);
    begin_variable(self, name);
    kb_buffer_printf(&self->code.body, "%s * %s;\n", kb_extent_names[extent], divisor);
    free(divisor);
    return true;
}

/* A pointer that the task passes as "buffer + offset" shows either of the two, given the other. */
static bool declare_from_pointer(kb_call_variables *self, const char *name, int depth)
{
    for (size_t i = 0; i < self->passed.count; i++) {
        const kb_launch_arg *arg = self->passed.items[i];
        if (!arg || arg->buffer == KB_NOT_A_BUFFER || !arg->value)
            continue;
        const char *buffer = kb_call_buffer_name(self->original, arg);
        const char *offset = kb_formula_sole_name(arg->value);
        bool is_buffer = strcmp(buffer, name) == 0;
        if (!is_buffer &&
            !(offset && strcmp(offset, name) == 0 && kb_names_contain(&self->known, buffer)))
            continue;
        if (is_buffer)
            declare_all(self, arg->value, depth);
        begin_variable(self, name);
        if (is_buffer) {
            kb_buffer_printf(&self->code.body, "%s - ", self->places.items[i]);
            kb_formula_add_operand(&self->code.body, &self->code.formulas, arg->value);
        } else {
            kb_buffer_printf(&self->code.body, "((%s *)%s - ",
                             kb_pointer_target(&self->task->args.items[arg->buffer]),
                             self->places.items[i]);
            kb_formula_add_name(&self->code.body, buffer);
            kb_routine_add(&self->code, ")");
        }
        kb_routine_add(&self->code, ";\n");
        return true;
    }
    return false;
}

static void declare_at(kb_call_variables *self, const char *name, int depth)
{
    if (self->unknown || kb_names_contain(&self->known, name))
        return;
    const kb_tunable *tunable = kb_kernel_find_tunable(self->original, kb_span_of(name));
    const kb_arg *alias = kb_argument_for_size(self->task, name);
    int index = kb_task_find_arg(self->task, name);
    const kb_arg *arg = index < 0 ? NULL : &self->task->args.items[index];
    bool may_recurse = depth < KB_MAX_ARGS;
    kb_value value;
    if (tunable) {
        open_loop(self, tunable);
    } else if (alias && kb_call_passes(self->original, name)) {
        begin_variable(self, name);
        kb_formula_add_name(&self->code.body, alias->name);
        kb_routine_add(&self->code, ";\n");
    } else if (!find_buffer(self->task, name) &&
               kb_formula_name_is_fixed(&value, self->task, name)) {
        begin_variable(self, name);
        kb_formula_add_value(&self->code.body, value);
        kb_routine_add(&self->code, ";\n");
    } else if (may_recurse && (declare_from_formula(self, name, depth + 1) ||
                               declare_from_extent(self, name, depth + 1) ||
                               declare_from_pointer(self, name, depth + 1))) {
        return;
    } else if (may_recurse && arg && arg->value) {
        declare_all(self, arg->value, depth + 1);
        begin_variable(self, name);
        kb_formula_add_operand(&self->code.body, &self->code.formulas, arg->value);
        kb_routine_add(&self->code, ";\n");
    } else {
        self->unknown = name;
        KB_PUSH(self->known, name);
    }
}

void kb_variables_declare(kb_call_variables *self, const char *name)
{
    declare_at(self, name, 0);
}

void kb_variables_declare_names(kb_call_variables *self, const kb_expr *expr)
{
    declare_all(self, expr, 0);
}

bool kb_variables_know(const kb_call_variables *self, const kb_expr *expr)
{
    kb_names names = kb_formula_names(expr);
    bool knows = true;
    KB_EACH (name, names)
        knows &= kb_names_contain(&self->known, *name) || kb_call_gives(self->original, *name);
    free(names.items);
    return knows;
}

void kb_variables_free(kb_call_variables *self)
{
    KB_EACH (place, self->places)
        free(*place);
    free(self->places.items);
    free(self->passed.items);
    free(self->known.items);
    kb_buffer_free(&self->code.body);
    kb_formulas_free(&self->code.formulas);
}
