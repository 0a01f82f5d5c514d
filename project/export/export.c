/* What every export of code starts from: the candidate, the sizes at which it was checked, and the
 * fallback for the other sizes. */
#include "project/export/export.h"
#include "project/export/coverage.h"
#include "spec/kernel/config.h"
#include <string.h>

int kb_export_kernel(char **out, const kb_export *what, kb_id candidate, kb_error *err)
{
    kb_buffer source = {0};
    kb_text_id id = kb_state_candidate(what->state, candidate)->source;
    int status = kb_texts_read(&source, what->texts, id, err);
    *out = kb_source_with_config(kb_buffer_text(&source), kb_state_config(what->state, candidate));
    kb_buffer_free(&source);
    return status;
}

int kb_export_parse(kb_kernel **out, const kb_export *what, kb_error *err)
{
    *out = NULL;
    char *source;
    int status = kb_export_kernel(&source, what, what->candidate, err);
    if (status == KB_OK)
        status = kb_kernel_parse(out, source, KB_KERNEL_FILE, what->task, err);
    free(source);
    return status;
}

int kb_export_parse_start(kb_kernel **out, const kb_export *what, kb_error *err)
{
    const kb_task *task = what->task;
    return kb_kernel_parse(out, task->start.text, task->start.name, task, err);
}

bool kb_kernel_is_reference(const kb_kernel *kernel)
{
    return strcmp(kernel->source, kernel->task->reference.text) == 0;
}

static kb_kernel *parse_if_fits(kb_task_source source, const kb_task *task,
                                bool (*fits)(const kb_kernel *, void *), void *payload)
{
    kb_kernel *kernel;
    kb_error ignored;
    if (kb_kernel_parse(&kernel, source.text, source.name, task, &ignored) == KB_OK &&
        fits(kernel, payload))
        return kernel;
    kb_kernel_free(kernel);
    return NULL;
}

kb_kernel *kb_export_choose_fallback(const kb_export *what,
                                     bool (*fits)(const kb_kernel *fallback, void *payload),
                                     void *payload)
{
    const kb_task *task = what->task;
    kb_kernel *reference = parse_if_fits(task->reference, task, fits, payload);
    kb_text_id source = kb_state_candidate(what->state, what->candidate)->source;
    if (reference || source == kb_text_id_of(kb_span_of(task->start.text)))
        return reference;
    return parse_if_fits(task->start, task, fits, payload);
}

static bool is_reference(const kb_export *what)
{
    char *source;
    kb_error ignored;
    kb_export_kernel(&source, what, what->candidate, &ignored);
    char *reference = kb_source_with_config(what->task->reference.text, "");
    bool is_same = strcmp(source, reference) == 0;
    free(reference);
    free(source);
    return is_same;
}

/* A trial that repeats another's machine code has no measurements of its own. */
static bool has_passed(const kb_state *state, kb_id trial, kb_id device, size_t size)
{
    const kb_measurement_event *measured = kb_state_measurement(state, trial, device, size);
    bool is_only_estimated = kb_device_is_sim(state->devices.items[device].facts) &&
                             measured->samples == KB_SIM_ESTIMATED;
    return measured->status == KB_STATUS_OK && !is_only_estimated;
}

static bool was_checked(const kb_state *state, kb_id trial, size_t size)
{
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++) {
        kb_id original = kb_state_verdict(state, trial, device)->copy_of;
        if (has_passed(state, trial, device, size) || has_passed(state, original, device, size))
            return true;
    }
    return false;
}

static bool has_whole_numbers_of(const kb_size *size, const kb_size *other)
{
    kb_scope scope = kb_size_scope(size);
    KB_EACH (binding, other->bindings) {
        const kb_value *value = kb_scope_find(&scope, binding->name);
        if (!binding->value.is_real && (!value || value->integer != binding->value.integer))
            return false;
    }
    return true;
}

/* A task may list one size both to check and to time. */
static bool is_also_a_check_size(const kb_task *task, const kb_size *size)
{
    KB_EACH (other, task->sizes) {
        if (other->kind != KB_SIZE_TIME && has_whole_numbers_of(other, size))
            return true;
    }
    return false;
}

kb_coverage kb_coverage_of(const kb_export *what)
{
    kb_coverage coverage = {.is_reference = is_reference(what)};
    kb_id trial = kb_state_candidate(what->state, what->candidate)->trial;
    for (size_t i = 0; i < what->task->sizes.count; i++) {
        const kb_size *size = &what->task->sizes.items[i];
        if (size->kind != KB_SIZE_TIME || was_checked(what->state, trial, i))
            KB_PUSH(coverage.checked, size);
        else if (!coverage.is_reference && !is_also_a_check_size(what->task, size))
            KB_PUSH(coverage.unchecked, size);
    }
    return coverage;
}

void kb_coverage_free(kb_coverage *coverage)
{
    free(coverage->checked.items);
    free(coverage->unchecked.items);
}

int64_t kb_coverage_least(const kb_coverage *coverage, const char *name)
{
    int64_t least = 0;
    KB_EACH (size, coverage->checked) {
        kb_scope scope = kb_size_scope(*size);
        const kb_value *value = kb_scope_find(&scope, name);
        least = value ? KB_MIN(least, value->integer) : least;
    }
    return least;
}

char *kb_sizes_describe(const kb_sizes *sizes)
{
    kb_buffer text = {0};
    KB_EACH (size, *sizes)
        kb_buffer_printf(&text, "%s%s", text.size > 0 ? "; " : "", (*size)->label);
    return kb_buffer_take(&text);
}
