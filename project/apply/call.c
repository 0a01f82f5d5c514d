/* Works out which of a task's names a call of the original shows. */
#include "project/apply/call.h"

#include <inttypes.h>

#include "project/export/routine.h"
#include "spec/cpp/tokens.h"
#include "spec/task/expr_tree.h"
#include "spec/task/fields.h"

/* The original has no scratch buffers, so each of its buffers is an argument of the task. */
const char *kb_call_buffer_name(const kb_kernel *original, const kb_launch_arg *arg)
{
    return kb_arg_passed_name(&original->task->args.items[arg->buffer]);
}

const char *kb_call_name_passed_as(const kb_kernel *original, const kb_launch_arg *arg)
{
    if (arg->buffer != KB_NOT_A_BUFFER)
        return arg->value ? NULL : kb_call_buffer_name(original, arg);
    const char *name = arg->value ? kb_formula_sole_name(arg->value) : NULL;
    bool is_constant = !name || kb_kernel_find_tunable(original, kb_span_of(name)) ||
                       kb_word_is_among(kb_span_of(name), "SM_COUNT WARP_SIZE");
    return is_constant ? NULL : name;
}

static bool passes(const kb_kernel *original, const kb_launch_arg *arg, const char *name)
{
    const char *passed = kb_call_name_passed_as(original, arg);
    bool is_found = passed && strcmp(passed, name) == 0;
    KB_EACH (field, arg->fields)
        is_found |= passes(original, field, name);
    return is_found;
}

bool kb_call_passes(const kb_kernel *original, const char *name)
{
    const kb_arg *alias = kb_argument_for_size(original->task, name);
    KB_EACH (arg, original->launches.items[0].args) {
        if (passes(original, arg, name) || (alias && passes(original, arg, alias->name)))
            return true;
    }
    return false;
}

static bool is_name(const kb_expr_node *node, const char *name)
{
    return node->op == KB_OP_NAME && strcmp(node->name, name) == 0;
}

/* If the extent is "N", "N / X", "cdiv(N, X)" or "(N + X - 1) / X", this gives the text of X. The
 * caller frees it. */
static char *find_divisor(const kb_expr *extent, const char *name)
{
    const kb_expr_node *nodes = extent->nodes.items;
    const kb_expr_node *root = &nodes[extent->nodes.count - 1];
    if (is_name(root, name))
        return kb_strdup("1");
    if (root->op != KB_OP_DIVIDE && root->op != KB_OP_CDIV)
        return NULL;
    const kb_expr_node *dividend = &nodes[root->operands[0]];
    const kb_expr_node *divisor = &nodes[root->operands[1]];
    while (dividend->op == KB_OP_ADD || dividend->op == KB_OP_SUBTRACT)
        dividend = &nodes[dividend->operands[0]];
    if (!is_name(dividend, name))
        return NULL;
    if (divisor->op == KB_OP_NUMBER)
        return kb_format("%" PRId64, divisor->number.integer);
    return divisor->op == KB_OP_NAME && !is_name(divisor, name) ? kb_strdup(divisor->name) : NULL;
}

const char *const kb_extent_names[KB_LAUNCH_NUMBERS] = {
    "kb_grid.x", "kb_grid.y", "kb_grid.z", "kb_block.x", "kb_block.y", "kb_block.z", "kb_shared"};

const kb_expr *kb_launch_extent(const kb_launch *launch, size_t index)
{
    if (index == KB_LAUNCH_EXTENTS)
        return launch->shared_bytes;
    return index < 3 ? launch->grid[index] : launch->block[index - 3];
}

size_t kb_call_find_extent(char **divisor, const kb_launch *launch, const char *name)
{
    *divisor = NULL;
    for (size_t i = 0; i < KB_LAUNCH_NUMBERS; i++) {
        if (kb_launch_extent(launch, i) &&
            (*divisor = find_divisor(kb_launch_extent(launch, i), name)))
            return i;
    }
    return KB_LAUNCH_NUMBERS;
}

bool kb_call_passes_count(const kb_kernel *original, const kb_arg *arg)
{
    return arg->access == KB_ACCESS_SCALAR && !kb_dtype_is_real(arg->shape.type) && arg->value &&
           kb_call_passes(original, arg->name);
}

bool kb_call_gives(const kb_kernel *original, const char *name)
{
    kb_value value;
    return kb_call_passes(original, name) || kb_formula_name_is_fixed(&value, original->task, name);
}

const kb_arg *kb_call_find_formula(const kb_kernel *original, const char *name)
{
    const kb_arg *found = NULL;
    KB_EACH (arg, original->task->args) {
        if (found || !kb_call_passes_count(original, arg))
            continue;
        kb_names names = kb_formula_names(arg->value);
        bool is_solvable = kb_names_contain(&names, name);
        KB_EACH (other, names)
            is_solvable &= strcmp(*other, name) == 0 || kb_call_gives(original, *other);
        found = is_solvable ? arg : NULL;
        free(names.items);
    }
    return found;
}

/* Only a formula that stands alone between brackets or commas is sure to be a whole operand. */
static void replace_formula(kb_expr **expr, const kb_arg *arg)
{
    if (!*expr)
        return;
    char *text = kb_format("(%s)", kb_expr_text(*expr));
    const char *formula = kb_expr_text(arg->value);
    const char *start = strstr(text, formula);
    const char *end = start ? start + strlen(formula) : NULL;
    if (start && start > text && start[-1] == '(' && strchr(",)", *end)) {
        char *shorter = kb_format("%.*s%s%s", (int)(start - text), text, arg->name, end);
        kb_expr *parsed;
        kb_error ignored;
        if (kb_expr_parse(&parsed, kb_span_of(shorter), &ignored) == KB_OK) {
            kb_expr_free(*expr);
            *expr = parsed;
        }
        free(shorter);
    }
    free(text);
}

void kb_call_shorten_grids(kb_kernel *kernel, const kb_kernel *original)
{
    KB_EACH (arg, original->task->args) {
        if (!kb_call_passes_count(original, arg))
            continue;
        KB_EACH (launch, kernel->launches) {
            for (size_t axis = 0; axis < KB_COUNT(launch->grid); axis++)
                replace_formula(&launch->grid[axis], arg);
        }
    }
}

kb_names kb_call_find_shown_sizes(const kb_kernel *original)
{
    const kb_task *task = original->task;
    kb_names names = {0};
    KB_EACH (binding, task->sizes.items[0].bindings) {
        char *divisor;
        kb_value value;
        bool is_shown = kb_call_find_extent(&divisor, &original->launches.items[0], binding->name) <
                            KB_LAUNCH_NUMBERS ||
                        kb_call_find_formula(original, binding->name);
        if (is_shown && kb_task_find_arg(task, binding->name) < 0 &&
            !kb_argument_for_size(task, binding->name) &&
            !kb_formula_name_is_fixed(&value, task, binding->name))
            KB_PUSH(names, binding->name);
        free(divisor);
    }
    return names;
}

/* A kernel has a parameter for each argument of its launch. A host function may take several
 * arguments in one struct, and may leave out the last ones. */
size_t kb_call_count_parameters(const kb_kernel *original)
{
    return original->is_host ? original->parameter_count : original->launches.items[0].args.count;
}
