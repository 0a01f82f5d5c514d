/* A probe is one watched run. It is asked for with a task of one size, whose shapes mean nothing.
 */
#include <inttypes.h>

#include "project/init/learn/learner.h"

int64_t kb_point_evaluate(const kb_learner *self, const kb_point *point, const char *expression)
{
    kb_binding bindings[KB_MAX_DIMENSIONS];
    for (size_t i = 0; i < self->count; i++)
        bindings[i] = (kb_binding){self->dimensions[i].name, kb_value_integer(point->values[i])};
    kb_scope scope = {bindings, self->count, NULL};
    kb_value value;
    kb_error ignored;
    int status = kb_expr_evaluate_text(&value, kb_span_of(expression), &scope, &ignored);
    return status == KB_OK && !value.is_real ? value.integer : -1;
}

kb_point kb_point_resolve(const kb_learner *self, kb_point point)
{
    for (kb_dimension_role role = KB_IS_TIED; role <= KB_IS_STRIDE; role++) {
        for (size_t i = 0; i < self->count; i++) {
            if (self->dimensions[i].role == role)
                point.values[i] = kb_point_evaluate(self, &point, self->dimensions[i].rule.text);
        }
    }
    return point;
}

kb_learnt_dimension *kb_learner_add_dimension(kb_learner *self, const char *buffer,
                                              const char *suffix)
{
    if (self->count == KB_MAX_DIMENSIONS)
        return NULL;
    char *name = kb_format("%s_%s", buffer, suffix);
    name[strcspn(buffer, ".")] = '_';
    KB_PUSH(self->guess->sizes, name);
    self->dimensions[self->count] =
        (kb_learnt_dimension){.name = name, .role = KB_VARIES_OTHER, .step = 1, .most = INT32_MAX};
    return &self->dimensions[self->count++];
}

static void add_argument(kb_buffer *out, kb_guessed_arg arg, bool is_extreme, bool is_high)
{
    static char one[] = "1";
    if (arg.access != KB_ACCESS_SCALAR) {
        arg.access = KB_ACCESS_INOUT;
        arg.shape = arg.is_symbol ? arg.shape : one;
    }
    if (is_extreme && arg.fill.kind != KB_FILL_CONST) {
        arg.fill.kind = KB_FILL_CONST;
        arg.fill.low = is_high ? arg.fill.high : arg.fill.low;
    }
    kb_buffer_printf(out, "%s = ", arg.name);
    kb_guess_write_arg(out, &arg);
    kb_buffer_putc(out, '\n');
}

static int make_task(kb_task **out, const kb_learner *self, const kb_point *point,
                     kb_probe_values values, kb_error *err)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "%s\n[args]\n", self->request->task_head);
    for (size_t i = 0; i < self->guess->args.count; i++)
        add_argument(&text, self->guess->args.items[i], values.is_extreme, values.highest >> i & 1);
    kb_buffer_puts(&text, "[sizes]\ncheck =");
    for (size_t i = 0; i < self->count; i++)
        kb_buffer_printf(&text, " %s=%" PRId64, self->dimensions[i].name, point->values[i]);
    for (size_t i = 0; i < self->guess->args.count; i++) {
        if ((point->nulls | self->nulls) >> i & 1)
            kb_buffer_printf(&text, " %s=null", self->guess->args.items[i].name);
    }
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(text.data));
    kb_files_add(&files, self->request->reference_name, kb_span_of(self->request->reference));
    int status = kb_task_from_files(out, kb_label_format("draft%d", values.seed).text, &files, err);
    kb_files_free(&files);
    kb_buffer_free(&text);
    return status;
}

bool kb_probe_with(kb_memory_use *out, kb_learner *self, kb_point point, kb_probe_values values,
                   int64_t budget)
{
    *out = (kb_memory_use){0};
    if (self->failure.code == KB_EUNSUPPORTED)
        return false;
    point = kb_point_resolve(self, point);
    const kb_watcher *watcher = self->request->watcher;
    kb_task *task = NULL;
    kb_error failure;
    int status = make_task(&task, self, &point, values, &failure);
    if (status == KB_OK)
        status = watcher->watch(out, task, budget, watcher->payload, &failure);
    if (status != KB_OK)
        kb_error_set(&self->failure, status, "%s", failure.message);
    kb_task_free(task);
    return status == KB_OK;
}

bool kb_probe(kb_memory_use *out, kb_learner *self, kb_point point)
{
    return kb_probe_with(out, self, point, KB_RANDOM_VALUES, KB_PROBE_BUDGET);
}

static double share_run(const kb_memory_use *usage)
{
    return usage->blocks_run > 0 ? (double)usage->blocks_run / (double)usage->blocks : 1;
}

double kb_usage_work(const kb_memory_use *usage)
{
    return (double)usage->accesses / share_run(usage);
}

double kb_usage_steps(const kb_memory_use *usage)
{
    return (double)usage->steps / share_run(usage);
}

bool kb_usage_is_complete(const kb_memory_use *usage)
{
    return usage->blocks_run == usage->blocks;
}

bool kb_usage_writes(const kb_memory_use *usage)
{
    for (size_t i = 0; i < KB_MAX_ARGS; i++) {
        if (usage->buffers[i].written > 0)
            return true;
    }
    return false;
}

int kb_usage_find_race(const kb_memory_use *usage)
{
    for (int i = 0; i < KB_MAX_ARGS; i++) {
        if (usage->buffers[i].collisions > 0)
            return i;
    }
    return -1;
}

bool kb_share_an_array(const kb_guessed_arg *a, const kb_guessed_arg *b)
{
    return a == b || (a->is_field && strncmp(a->name, b->name, strcspn(a->name, ".") + 1) == 0);
}

int64_t kb_usage_items(const kb_learner *self, const kb_memory_use *usage, size_t arg)
{
    const kb_guessed_arg *args = self->guess->args.items;
    int64_t items = 0;
    for (size_t i = 0; i < self->guess->args.count; i++) {
        int64_t lanes = KB_MAX(args[i].lanes, 1);
        if (kb_share_an_array(&args[arg], &args[i]))
            items = KB_MAX(items, (usage->buffers[i].extent + lanes - 1) / lanes);
    }
    return items;
}
