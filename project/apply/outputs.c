/* Describes a call's outputs to the code that compares them inside the program. */
#include <math.h>

#include "project/apply/attempt.h"
#include "spec/task/fields.h"

/* A program's data may magnify honest rounding, as the evaluator's edge-case inputs do, so they
 * get the same allowance. */
#define TOLERANCE_FACTOR 8
#define MOST_RTOL 0.1

/* A tolerance may grow with the sizes, and a call may have any of them. */
static kb_bounds widest_tolerance(const kb_task *task, const kb_arg *output)
{
    kb_bounds widest = {NAN, NAN};
    KB_EACH (size, task->sizes) {
        kb_bounds bounds = kb_task_tolerance(task, output, size);
        widest = (kb_bounds){fmax(widest.rtol, bounds.rtol), fmax(widest.atol, bounds.atol)};
    }
    if (!kb_dtype_is_real(output->shape.type))
        return (kb_bounds){fmax(widest.rtol, 0), fmax(widest.atol, 0)};
    if (isnan(widest.rtol))
        widest.rtol = fmax(kb_dtype_default_rtol(output->shape.type), task->precision_rtol);
    widest.rtol = fmax(widest.rtol, fmin(TOLERANCE_FACTOR * widest.rtol, MOST_RTOL));
    return widest;
}

/* Appends the product of the first extents. Where a call does not show them, the task's largest
 * size serves, since no larger call runs the winner. */
static void add_count(kb_buffer *out, kb_call_variables *self, const kb_arg *output, size_t rank,
                      size_t width)
{
    bool is_shown = !output->shape.is_strided;
    for (size_t axis = 0; axis < rank; axis++)
        is_shown &= kb_variables_know(self, output->shape.extents[axis]);
    if (!is_shown) {
        kb_buffer_printf(out, "%zu", (size_t)kb_task_largest_count(self->task, output) / width);
        return;
    }
    kb_buffer_puts(out, "(size_t)1");
    for (size_t axis = 0; axis < rank; axis++) {
        kb_variables_declare_names(self, output->shape.extents[axis]);
        kb_buffer_puts(out, " * ");
        kb_formula_add_operand(out, &self->code.formulas, output->shape.extents[axis]);
    }
}

static void add_output(kb_buffer *out, kb_call_variables *self, const kb_arg *output)
{
    const char *name = kb_arg_passed_name(output);
    size_t offset = 0;
    size_t width = 1;
    size_t stride = kb_dtype_size(output->shape.type);
    if (output->array) {
        kb_struct_layout layout = kb_struct_layout_of(self->task, output - output->field);
        offset = layout.fields[output->field].offset;
        width = KB_MAX(layout.fields[output->field].count, 1);
        stride = layout.bytes;
    }
    kb_buffer address = {0};
    if (output->is_symbol) {
        kb_buffer_printf(out, "void *kb_address_%td = nullptr;\n", output - self->task->args.items);
        kb_buffer_printf(&address, "kb_address_%td", output - self->task->args.items);
        kb_buffer_printf(out, "(void)cudaGetSymbolAddress(&%s, kb_own_%s);\n", address.data, name);
    } else {
        kb_formula_add_name(&address, name);
    }
    kb_buffer_printf(out, "kb_both.add<%s>(\"%s\", %s, %zu, ", kb_dtype_c_name(output->shape.type),
                     output->name, address.data, offset);
    add_count(out, self, output, output->array ? 1 : output->shape.rank, width);
    kb_bounds bounds = widest_tolerance(self->task, output);
    kb_buffer_printf(out, ", %zu, %zu, %g, %g);\n", width, stride, bounds.rtol,
                     isnan(bounds.atol) ? -1 : TOLERANCE_FACTOR * bounds.atol);
    kb_buffer_free(&address);
}

char *kb_attempt_list_outputs(kb_call_variables *self)
{
    kb_buffer lines = {0};
    KB_EACH (arg, self->task->args) {
        if (kb_arg_is_output(arg))
            add_output(&lines, self, arg);
    }
    return kb_buffer_take(&lines);
}
