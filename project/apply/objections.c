/* Writes the function that says why the winner must not run for a call that the task describes. */
#include "project/apply/attempt.h"
#include "spec/kernel/plan.h"
#include "spec/task/fields.h"

static bool is_buffer(const kb_arg *arg)
{
    return arg->access != KB_ACCESS_SCALAR && kb_arg_is_passed(arg);
}

/* The search gave each buffer its own memory, so the winner may go wrong if it works in place. */
static void add_overlap_tests(kb_routine *code, const kb_task *task)
{
    KB_EACH (output, task->args) {
        if (!is_buffer(output) || !kb_arg_is_written(task, output))
            continue;
        kb_buffer others = {0};
        KB_EACH (other, task->args) {
            if (!is_buffer(other) || (kb_arg_is_written(task, other) && other <= output))
                continue;
            kb_buffer_puts(&others, others.size > 0 ? ", " : "");
            kb_formula_add_name(&others, kb_arg_passed_name(other));
        }
        if (others.size > 0) {
            kb_routine_line(code, "if (kb_is_among(");
            kb_formula_add_name(&code->body, kb_arg_passed_name(output));
            kb_buffer_printf(&code->body, ", {%s}))\n", others.data);
            kb_routine_line(code, "    return \"%s is also passed as another buffer\";\n",
                            kb_arg_passed_name(output));
        }
        kb_buffer_free(&others);
    }
}

/* The launcher would notice these calls too, but perhaps only after it has changed some outputs. */
static void add_launch_tests(kb_routine *code, const kb_kernel *winner,
                             const kb_device_facts *device)
{
    kb_plan_summary summary;
    kb_error ignored; /* The kernel has run on this device, so the plan is valid. */
    kb_plan_check(&summary, winner, &(kb_config){0}, device, &ignored);
    kb_buffer any = {0};
    bool always_launches = winner->loops.count > 0;
    for (size_t i = 0; i < winner->launches.count; i++) {
        const kb_expr *condition = winner->launches.items[i].condition;
        always_launches |= !condition;
        if (!condition || !kb_routine_sees(code, condition))
            continue;
        kb_buffer_puts(&any, any.size > 0 ? " || " : "");
        kb_formula_add_operand(&any, &code->formulas, condition);
        if (summary.used[i])
            continue;
        kb_routine_line(code, "if (");
        kb_routine_add_expr(code, condition);
        kb_routine_add(code, ")\n");
        kb_routine_line(code, "    return \"the search never ran the launch for this size\";\n");
    }
    if (!always_launches && any.size > 0) {
        kb_routine_line(code, "if (!(%s))\n", any.data);
        kb_routine_line(code, "    return \"the faster kernel has no launch for this size\";\n");
    }
    kb_buffer_free(&any);
}

void kb_attempt_add_objections(kb_buffer *out, kb_parameters *parameters, const kb_kernel *winner,
                               const kb_device_facts *device)
{
    kb_routine code = kb_routine_for(winner, parameters);
    char *names = kb_parameters_names(parameters);
    kb_routine_line(&code, "if (const char *kb_fault = " KB_FIND_FAULT "(%s))\n", names);
    kb_routine_line(&code, "    return kb_fault;\n");
    kb_routine_line(&code, "if (!" KB_IS_COVERED "(%s))\n", names);
    kb_routine_line(&code, "    return \"" KB_UNCHECKED_VALUES "\";\n");
    add_overlap_tests(&code, winner->task);
    add_launch_tests(&code, winner, device);
    kb_routine_line(&code, "return nullptr;\n");
    kb_routine_finish(out, &code, "static const char *kb_find_objection", NULL);
    free(names);
}
