/* Turns the faults and errors that a runner reports into rejections that say what to look for. */
#include "eval/host/pool/runner.h"

#include <string.h>

#include "eval/host/pool/report.h"
#include "eval/protocol/buffer_fault.h"

enum {
    MOST_FAULTS_TOLD = 4
};

int kb_runner_reject_for_error(const kb_runner *runner, kb_report *report, int status,
                               const kb_size *size, kb_error *err)
{
    kb_status verdict;
    if (status == KB_EINPUT)
        verdict = KB_STATUS_INVALID;
    else if (status == KB_EUNSUPPORTED)
        verdict = KB_STATUS_UNSUPPORTED;
    else if (status == KB_ECOMPILE)
        verdict = KB_STATUS_COMPILE;
    else if (status == KB_ECRASH || status == KB_ERAISED)
        verdict = KB_STATUS_CRASH;
    else if (status == KB_ETIMEOUT)
        verdict = KB_STATUS_TIMEOUT;
    else
        return status;

    if (status == KB_ETIMEOUT)
        kb_error_set(err, status, "it did not finish within %g s",
                     runner->context->pool->run_timeout);
    if (size)
        kb_error_set(err, status, "at %s: %s", size->label, err->message);
    return kb_report_reject(report, verdict, size, err->message);
}

#define SCALED_INPUTS_HINT                                                                         \
    "Look for an overflow or underflow, or for a method that adds large and small ones "           \
    "together as Strassen's does, which only a task with `accuracy = norm` admits."

static const char *const variant_hints[KB_VARIANTS] = {
    [KB_VARIANT_EXTREMES] = "These had large, tiny and tied values among them, and lay at other "
                            "addresses.",
    [KB_VARIANT_SCALED_ROWS] =
        "Here the rows of the inputs differed widely in scale. " SCALED_INPUTS_HINT,
    [KB_VARIANT_SCALED_COLUMNS] =
        "Here the columns of the inputs differed widely in scale. " SCALED_INPUTS_HINT,
    [KB_VARIANT_PRECISION] = "These were chosen to show rounding to a narrower type than the task "
                             "allows, and most of them may have been tiny.",
};

static bool updates_in_place(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (arg->access == KB_ACCESS_INOUT || arg->access == KB_ACCESS_ZEROED)
            return true;
    }
    return false;
}

static void add_hint(kb_buffer *message, const kb_kernel *kernel, const kb_round *round)
{
    if (strstr(kernel->source, "StreamNonBlocking"))
        kb_buffer_puts(message, "\nA stream of its own must first wait for the given one, which "
                                "must then wait for it.");
    if (round->follows_decoy)
        kb_buffer_puts(message, "\nThe launch before had other values in the inputs from files. "
                                "Nothing may be kept from one launch to the next.");
    else if (variant_hints[round->variant])
        kb_buffer_printf(message, "\nIt passed on typical inputs. %s",
                         variant_hints[round->variant]);
    else if (round->samples > 0 || round->is_repeat)
        kb_buffer_printf(message,
                         "\nThis was a %s launch. Look for a race, or for state that is "
                         "kept from one launch to the next.",
                         round->is_repeat ? "repeated" : "timed");
    else if (round->is_first_call && updates_in_place(kernel->task))
        kb_buffer_puts(message, "\nThis was its first call at this size, in which triton.autotune "
                                "launches a kernel many times. Name each buffer that is updated in "
                                "place in its restore_value.");
}

static int reject_for_faults(const kb_loaded_kernel *loaded, const kb_round *round,
                             const cJSON *faults)
{
    const kb_kernel *kernel = loaded->build->kernel;
    const kb_size *size = &kernel->task->sizes.items[round->size];
    int buffers = (int)(kernel->task->args.count + kernel->scratch.count);
    kb_buffer message = {0};
    kb_buffer_printf(&message, "at %s: ", size->label);
    for (int i = 0; i < KB_MIN(cJSON_GetArraySize(faults), MOST_FAULTS_TOLD); i++) {
        kb_buffer_fault fault;
        kb_record_from_json(&fault, cJSON_GetArrayItem(faults, i), kb_buffer_fault_fields);
        kb_buffer_puts(&message, i > 0 ? "\n" : "");
        if (fault.buffer >= 0 && fault.buffer < buffers)
            kb_buffer_fault_explain(&message, &fault, kernel, size);
    }
    add_hint(&message, kernel, round);
    int status = kb_report_reject(loaded->report, KB_STATUS_WRONG, size, message.data);
    kb_buffer_free(&message);
    return status;
}

bool kb_reply_tells_of_stray_write(const cJSON *reply)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, kb_json_get(reply, "faults")) {
        kb_buffer_fault fault;
        if (kb_record_from_json(&fault, item, kb_buffer_fault_fields) &&
            fault.kind != KB_BUFFER_FAULT_WRONG)
            return true;
    }
    return false;
}

int kb_runner_reject_if_at_fault(const kb_runner *runner, const kb_loaded_kernel *loaded,
                                 const kb_round *round, int status, const cJSON *reply,
                                 kb_error *err)
{
    const cJSON *faults = kb_json_get(reply, "faults");
    if (status == KB_OK && cJSON_GetArraySize(faults) > 0)
        return reject_for_faults(loaded, round, faults);
    const kb_size *size = &runner->context->task->sizes.items[round->size];
    return kb_runner_reject_for_error(runner, loaded->report, status, size, err);
}
