/* A program often calls a kernel with other sizes, scalars, grids or alignments than its task
 * lists. This file
 * has the evaluator check the candidate for such calls. */
#include <inttypes.h>
#include <math.h>

#include "app/apply/edit.h"
#include "app/device.h"
#include "app/trust.h"
#include "eval/host/eval.h"
#include "project/apply/call.h"
#include "spec/data/stored.h"
#include "spec/task/chosen_sizes.h"

enum {
    MOST_CHECKED_CALLS = 4
};

static const kb_task *base_task(const kb_edit *edit)
{
    return edit->aligned_task ? edit->aligned_task : edit->saved->task;
}

static int count_shared_values(const kb_size *size, const kb_unchecked_call *call)
{
    char *values = kb_format("%s ", call->values);
    int count = 0;
    KB_EACH (binding, size->bindings) {
        char *value = kb_format(" %s=%" PRId64 " ", binding->name, binding->value.integer);
        count += !binding->value.is_real && strstr(values, value);
        free(value);
    }
    free(values);
    return count;
}

/* Of the sizes that are most like the call, this gives the largest. */
static const kb_size *find_nearest(const kb_task *task, const kb_unchecked_call *call)
{
    const kb_size *nearest = task->sizes.items;
    KB_EACH (size, task->sizes) {
        int lead = count_shared_values(size, call) - count_shared_values(nearest, call);
        if (lead > 0 || (lead == 0 && size->footprint > nearest->footprint))
            nearest = size;
    }
    return nearest;
}

/* The data, and the dimensions that no call shows, are those of the nearest size. The outputs that
 * a capture has recorded are not, since they belong to other values. */
static char *make_size(const kb_task *task, const kb_unchecked_call *call)
{
    kb_buffer line = {0};
    kb_buffer_puts(&line, call->values);
    kb_span rest = kb_span_of(find_nearest(task, call)->label);
    for (kb_span item; kb_span_next_item(&item, &rest, ' ');) {
        char *start = kb_format(" %.*s=", (int)strcspn(item.data, "="), item.data);
        if (!strstr(call->values, start) && !kb_span_ends(item, "=null") &&
            !kb_span_find(item, KB_EXPECTED_SUFFIX "=stored("))
            kb_buffer_printf(&line, " %.*s", KB_SPAN_ARGS(item));
        free(start);
    }
    return kb_buffer_take(&line);
}

static kb_label describe_launch(const kb_unchecked_call *call)
{
    const uint32_t *at = call->launch;
    return kb_label_format("dim3(%" PRIu32 ", %" PRIu32 ", %" PRIu32 "), dim3(%" PRIu32 ", %" PRIu32
                           ", %" PRIu32 "), %" PRIu32,
                           at[0], at[1], at[2], at[3], at[4], at[5], at[KB_LAUNCH_EXTENTS]);
}

/* Makes a task whose reference is the start, launched as the program launches it. */
static int launch_as_called(kb_task **out, const kb_task *task, const kb_unchecked_call *call,
                            kb_error *err)
{
    kb_span rest = kb_span_of(task->start.text);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span after;
        if (!kb_directive_split(&word, &after, line) || !kb_span_is_nocase(word, "launch"))
            continue;
        const char *opener = kb_span_find(after, "<<<");
        const char *closer = opener ? strstr(opener, ">>>") : NULL;
        if (!closer)
            break;
        kb_source_editor editor = {.uncopied = task->start.text};
        kb_source_replace(&editor, kb_span_between(opener + strlen("<<<"), closer),
                          describe_launch(call).text);
        char *text = kb_source_finish(&editor);
        int status = kb_task_with_file(out, task, task->reference.name, text, err);
        free(text);
        return status;
    }
    return kb_fail(err, KB_EINPUT, "the task's start has no //@ launch line");
}

static int check(const kb_edit *edit, const kb_task *task, kb_error *err)
{
    kb_settings settings = {0};
    kb_settings_merge(&settings, edit->request->settings);
    kb_settings_set(&settings, kb_option_no_timing.name, "true");
    kb_queue *inbox = kb_queue_new();
    kb_evaluator *evaluator = NULL;
    kb_result *result = NULL;
    char *source;
    int status = kb_export_kernel(&source, &edit->what, edit->what.candidate, err);
    if (status == KB_OK && !edit->is_own)
        status = kb_trust_check_build(task, err);
    if (status == KB_OK)
        status = kb_open_device_with_notices(&evaluator, task, &settings, inbox, NULL, err);
    if (status == KB_OK) {
        kb_job job = {.kind = KB_JOB_EVALUATE,
                      .file = KB_KERNEL_FILE,
                      .source = source,
                      .config = "",
                      .rival_config = "",
                      .best_us = NAN};
        status = kb_run_job(&result, evaluator, &job, inbox, err);
        evaluator->close(evaluator);
    }
    if (status == KB_OK && result->report.verdict.status != KB_STATUS_OK)
        status = kb_fail(err, KB_EINPUT, "%s", result->report.message);
    kb_result_free(result);
    free(source);
    kb_queue_free(inbox, kb_message_free);
    kb_settings_free(&settings);
    return status;
}

/* The task's own checks come first, since the evaluator refuses a task in which an output is
 * trivial at every size, as it may be at the new one. */
static int check_size(const kb_edit *edit, const char *size, kb_error *err)
{
    kb_buffer sizes = {0};
    KB_EACH (own, base_task(edit)->sizes) {
        if (own->kind == KB_SIZE_CHECK && own > base_task(edit)->sizes.items)
            kb_buffer_printf(&sizes, "%s\n", own->label);
    }
    kb_buffer_puts(&sizes, size);
    kb_task *least = NULL;
    kb_task *task = NULL;
    int status =
        kb_task_at_sizes(&least, base_task(edit), base_task(edit)->sizes.items[0].label, err);
    if (status == KB_OK)
        status = kb_task_with_checks(&task, least, sizes.data, err);
    if (status == KB_OK)
        status = check(edit, task, err);
    kb_task_free(task);
    kb_task_free(least);
    kb_buffer_free(&sizes);
    return status;
}

static int add_size(kb_edit *edit, const char *size, kb_error *err)
{
    char *line = kb_format("%s\n", size);
    char *sizes = kb_format("%s%s", kb_buffer_text(&edit->further_sizes), line);
    kb_task *wider = NULL;
    bool is_new = !strstr(kb_buffer_text(&edit->further_sizes), line);
    int status = is_new ? check_size(edit, size, err) : KB_OK;
    if (status == KB_OK && is_new)
        status = kb_task_with_checks(&wider, base_task(edit), sizes, err);
    if (status == KB_OK && is_new) {
        kb_buffer_puts(&edit->further_sizes, line);
        kb_task_free(edit->wider_task);
        edit->what.task = edit->wider_task = wider;
    }
    free(sizes);
    free(line);
    return status;
}

static int add_launch(kb_edit *edit, const kb_task *sized, const kb_unchecked_call *call,
                      kb_error *err)
{
    kb_task *launched = NULL;
    int status = launch_as_called(&launched, sized, call, err);
    if (status == KB_OK)
        status = check(edit, launched, err);
    kb_task_free(launched);
    if (status != KB_OK)
        return status;
    kb_unchecked_call copy = *call;
    copy.values = kb_strdup(call->values);
    KB_PUSH(edit->needs.launches, copy);
    return KB_OK;
}

static int check_call(kb_edit *edit, const kb_unchecked_call *call, kb_error *err)
{
    char *size = make_size(base_task(edit), call);
    kb_task *sized = NULL;
    int status = kb_task_at_sizes(&sized, base_task(edit), size, err);
    if (status == KB_OK) {
        kb_apply_report(edit->request,
                        "Checking %s for a call that the search did not cover: %s%s%s",
                        edit->kernel, sized->sizes.items[0].label,
                        call->has_other_launch ? ", launched with " : "",
                        call->has_other_launch ? describe_launch(call).text : "");
        status = add_size(edit, size, err);
    }
    if (status == KB_OK && call->has_other_launch)
        status = add_launch(edit, sized, call, err);
    kb_task_free(sized);
    free(size);
    return status;
}

/* A kernel that fails with the alignment of an element may still pass with that of a vector. */
static int check_less_alignment(kb_edit *edit, kb_error *err)
{
    static const size_t alignments[] = {1, 16};
    kb_apply_report(edit->request,
                    "Checking %s for buffers that are less aligned than the task says",
                    edit->kernel);
    int status = KB_EINPUT;
    for (size_t i = 0; status == KB_EINPUT && i < KB_COUNT(alignments); i++) {
        kb_task *aligned = NULL;
        status = kb_task_with_alignment(&aligned, edit->saved->task, alignments[i], err);
        if (status == KB_OK)
            status = check(edit, aligned, err);
        if (status == KB_OK)
            edit->what.task = edit->aligned_task = aligned;
        else
            kb_task_free(aligned);
    }
    return status;
}

/* Gives whether the check has passed. */
static bool note_outcome(const kb_edit *edit, int status, const kb_error *err)
{
    if (status != KB_OK && status != KB_ECLOSED)
        kb_apply_report(edit->request, "The original keeps such calls of %s: %s", edit->kernel,
                        err->message);
    return status == KB_OK;
}

int kb_edit_check_further(bool *is_wider, kb_edit *edit, kb_call_counts *calls, kb_error *err)
{
    *is_wider = false;
    if (!edit->request->settings)
        return KB_OK;
    int status = KB_OK;
    if (calls->is_misaligned) {
        status = check_less_alignment(edit, err);
        *is_wider = note_outcome(edit, status, err);
    }
    for (size_t i = 0; status != KB_ECLOSED && i < MOST_CHECKED_CALLS; i++) {
        const kb_unchecked_call *call = kb_call_counts_choose(calls, i == 0);
        if (!call)
            break;
        status = check_call(edit, call, err);
        *is_wider |= note_outcome(edit, status, err);
        kb_call_counts_settle(calls, call, status == KB_OK);
    }
    return status == KB_ECLOSED ? status : KB_OK;
}
