/* The launches that check a kernel without timing it. */
#include "eval/host/pool/checks.h"

#include <math.h>

#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/output_check.h"
#include "eval/host/pool/timing.h"

#define BUDGET_SECONDS 6.0

/* What it takes two processes to fill, copy, transfer and compare a byte of the buffers. */
#define SECONDS_PER_BYTE 1.5e-8

/* The timeout is generous, since the estimate is rough and the machine may be busy. */
#define TIMEOUT_SECONDS (4 * BUDGET_SECONDS)

static int check_round(kb_runner *runner, const kb_loaded_kernel *loaded, kb_round round,
                       bool wholly, kb_error *err)
{
    round.untimed_launches = 1;
    round.is_first_call = kb_runner_awaits_first_call(runner, loaded, round.size);
    int status = kb_runner_run_round(NULL, runner, loaded, &round, err);
    if (status != KB_OK || !runner->reference_runner)
        return status;
    return kb_check_outputs(runner, loaded, &round, wholly, err);
}

int kb_check_once(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size, kb_error *err)
{
    return check_round(runner, loaded, (kb_round){.size = size}, true, err);
}

/* A reference need not cope with edge-case inputs. If it fails on them they are dropped, and the
 * kernel is loaded again if that failure ended its process. */
static int check_edge_case(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                           int variant, bool wholly, kb_error *err)
{
    bool has_it;
    int status = kb_runner_has_variant(&has_it, runner, size, variant, err);
    if (!has_it)
        return status;
    status = check_round(runner, loaded, (kb_round){.size = size, .variant = variant}, wholly, err);
    if (status != KB_EINPUT)
        return status;
    kb_runner_drop_variant(runner, size, variant);
    return kb_worker_is_running(&runner->worker) ? KB_OK
                                                 : kb_runner_load_kernel(runner, loaded, err);
}

/* A kernel may rely on what is true of the task's data, such as that indices are distinct. So
 * nothing that it does on the decoy is a fault, and only the next launch is checked. */
static int check_after_decoy(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                             kb_error *err)
{
    kb_result *ignored = kb_result_new();
    kb_round decoy = {
        .size = size,
        .variant = KB_VARIANT_DECOY,
        .untimed_launches = 1,
        .is_first_call = kb_runner_awaits_first_call(runner, loaded, size),
    };
    kb_loaded_kernel unchecked = {loaded->slot, loaded->build, &ignored->report};
    int status = kb_runner_run_round(NULL, runner, &unchecked, &decoy, err);
    kb_result_free(ignored);
    if (status == KB_EINPUT || status == KB_EREJECTED)
        return kb_runner_load_kernel(runner, loaded, err);
    if (status != KB_OK)
        return status;
    return check_round(runner, loaded, (kb_round){.size = size, .follows_decoy = true}, false, err);
}

/* The kernel is loaded afresh, since it has seen the true data by now. */
static int check_keeps_no_state(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                                kb_error *err)
{
    bool has_decoy;
    int status = kb_runner_has_variant(&has_decoy, runner, size, KB_VARIANT_DECOY, err);
    if (has_decoy)
        status = kb_runner_load_kernel(runner, loaded, err);
    return has_decoy && status == KB_OK ? check_after_decoy(runner, loaded, size, err) : status;
}

int kb_check_size(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size, kb_job_kind kind,
                  kb_error *err)
{
    const kb_task_context *context = runner->context;
    bool is_time_size = context->task->sizes.items[size].kind == KB_SIZE_TIME;
    bool is_timed = kb_device_repeats_size(context->facts, context->task, size);
    /* A challenger has already passed a quick evaluation, which compares whole outputs and repeats
     * inputs. A file given to `check` has not, so it gets those checks here. */
    bool is_thorough = kind == KB_JOB_INSPECT;
    int status = kb_check_once(runner, loaded, size, err);
    if (status == KB_OK && is_thorough && is_timed)
        status =
            check_round(runner, loaded, (kb_round){.size = size, .is_repeat = true}, false, err);
    if (status == KB_OK)
        status =
            check_round(runner, loaded, (kb_round){.size = size, .variant = 1}, is_thorough, err);
    if (status == KB_OK && runner->reference_runner && is_timed)
        status = check_keeps_no_state(runner, loaded, size, err);
    if (is_time_size && kind == KB_JOB_EVALUATE)
        return status;
    for (int variant = KB_PLAIN_VARIANTS; status == KB_OK && variant < KB_VARIANT_DECOY; variant++)
        status = check_edge_case(runner, loaded, size, variant, is_thorough && !is_time_size, err);
    return status;
}

/* Estimates how long a check at this size takes. It scales the measured time by the growth in bytes
 * or in flops, whichever is greater. The rival's time stands in for the reference's. */
static double estimate_seconds(const kb_runner *runner, const kb_result *result, size_t index)
{
    const kb_task *task = runner->context->task;
    const kb_size *size = &task->sizes.items[index];
    if (kb_device_is_sim(runner->context->facts))
        return 2 * runner->host_seconds[index] + SECONDS_PER_BYTE * (double)size->footprint;
    double time_us = fmax(result->report.verdict.time_us, 0); /* It is NaN if nothing was timed. */
    time_us += fmax(time_us, result->rival.verdict.time_us);
    double growth = 1;
    KB_EACH (measured, result->report.measurements) {
        const kb_size *timed = &task->sizes.items[measured->size];
        if (measured->samples > 0)
            growth = fmax((double)size->footprint / (double)KB_MAX(timed->footprint, 1),
                          size->flops / timed->flops);
    }
    return 1e-6 * time_us * growth + SECONDS_PER_BYTE * (double)size->footprint;
}

/* A timeout shows only that the size is too large for this device, so it rejects nothing. */
static int check_with_short_timeout(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                                    kb_error *err)
{
    kb_result *scratch = kb_result_new();
    kb_loaded_kernel stand_in = {loaded->slot, loaded->build, &scratch->report};
    runner->short_timeout = TIMEOUT_SECONDS;
    runner->reference_runner->short_timeout = TIMEOUT_SECONDS;
    int status = kb_check_once(runner, &stand_in, size, err);
    runner->short_timeout = 0;
    runner->reference_runner->short_timeout = 0;

    kb_status verdict = scratch->report.verdict.status;
    bool is_late = status == KB_ETIMEOUT || verdict == KB_STATUS_TIMEOUT;
    if (status == KB_EREJECTED && !is_late)
        kb_report_reject(loaded->report, verdict, NULL, scratch->report.message);
    kb_result_free(scratch);
    runner->reference_runner->is_too_slow[size] = is_late && !kb_machine_failure_has_occurred();
    return is_late ? KB_ETIMEOUT : status;
}

int kb_check_skipped_sizes(kb_runner *runner, const kb_loaded_kernel *loaded,
                           const kb_result *result, const size_t *sizes, size_t count,
                           kb_error *err)
{
    double spent = 0;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < count; i++) {
        spent += estimate_seconds(runner, result, sizes[i]);
        if (spent > BUDGET_SECONDS || runner->reference_runner->is_too_slow[sizes[i]])
            break;
        status = check_with_short_timeout(runner, loaded, sizes[i], err);
        if (status == KB_OK || status == KB_EREJECTED)
            kb_report_add_measurement(loaded->report, sizes[i], NULL);
    }
    return status == KB_ETIMEOUT ? KB_OK : status;
}
