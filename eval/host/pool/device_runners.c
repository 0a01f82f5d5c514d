/* Gives a job its processes and its turns on the device, and repeats a run that was disturbed. */
#include "eval/host/pool/device_runners.h"

#include <math.h>

#include "base/clock.h"
#include "core/best.h"
#include "eval/host/pool/checks.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/report.h"

#define UNSTEADY_SHARE 0.05

/* Below this time, the offset that a GPU's process adds can differ by 1% between processes. */
#define SHORT_KERNEL_US 25.0

static kb_device_access *access_of(const kb_device_runners *self)
{
    return &self->context->pool->device_access;
}

/* Another run's work keeps the GPU as warm as our own does, and so may an idle context. */
static int begin_turn(kb_device_runners *runners, const atomic_int *urgency, kb_error *err)
{
    kb_device_access *access = access_of(runners);
    int status = kb_device_access_begin_urgently(access, &runners->context->client, urgency, err);
    double *timed_at = &runners->context->pool->timed_at;
    bool may_be_cold = kb_clock_now() > *timed_at + KB_IDLE_SECONDS / 2;
    if (access->was_just_busy || (may_be_cold && kb_monitor_read(access->monitor).is_at_top_clock))
        *timed_at = kb_clock_now();
    return status;
}

int kb_device_runners_begin_turn(kb_device_runners *runners, kb_error *err)
{
    return begin_turn(runners, NULL, err);
}

void kb_device_runners_end_turn(kb_device_runners *runners)
{
    kb_device_access_end(access_of(runners));
}

void kb_device_runners_release_device(kb_device_runners *runners)
{
    kb_runner_stop(&runners->quick_runner);
    kb_runner_stop(&runners->reference_runner);
}

/* The reference runner is running, so a second process shows whether the device allows one. The
 * compute mode would not tell, since under MPS an exclusive GPU serves many. */
static int start_second_process(kb_device_runners *self, kb_error *err)
{
    kb_runner second = kb_runner_for(self->context);
    int status = kb_runner_start(&second, err);
    kb_spares_give(self->context->pool, &second.worker);
    if (status == KB_OK || status == KB_ECLOSED ||
        kb_machine_failure_pending() > KB_MACHINE_FAILURE_BUSY)
        return status;
    kb_machine_failure_take();
    self->context->pool->is_exclusive = true;
    kb_confirm_expect_none(self);
    char *notice = kb_format("%s takes only one process at a time, so confirmations will be slower",
                             self->context->facts->spec);
    kb_post_notice(self->context->client.inbox, notice);
    return KB_OK;
}

/* The reference runner starts here, outside a turn, so that no other task waits for that. */
static int start_runners(kb_device_runners *self, kb_error *err)
{
    kb_pool *pool = self->context->pool;
    int status = pool->is_exclusive ? KB_OK : kb_runner_start(&self->reference_runner, err);
    if (status != KB_OK || pool->is_ready)
        return status;
    kb_device_access_open(&pool->device_access, pool->facts, &self->context->client,
                          KB_GPU_LOCK_FOLDER);
    return start_second_process(self, err);
}

static int measure_bandwidth(kb_device_runners *self, kb_error *err)
{
    cJSON *request = kb_request_new("measure");
    cJSON_AddBoolToObject(request, "warm", kb_runner_is_warm(&self->reference_runner));
    kb_frame reply;
    int status = kb_worker_call(&reply, &self->reference_runner.worker, request, KB_NO_BLOB,
                                KB_HOUSEKEEPING_SECONDS, err);
    self->context->pool->facts->copy_bandwidth = kb_json_number(reply.head, "copy_bandwidth");
    kb_frame_free(&reply);
    /* A card that is too full for the copy may still have room for the task. */
    return status == KB_ENOMEM ? KB_OK : status;
}

static int try_task(kb_device_runners *self, kb_task_context *context, kb_error *err)
{
    kb_pool *pool = context->pool;
    int status = kb_device_runners_begin_turn(self, err);
    if (status == KB_OK)
        status = kb_runner_load_task(&self->reference_runner, err);
    if (status == KB_OK && !pool->is_ready && !kb_device_is_cpu(pool->facts))
        status = measure_bandwidth(self, err);
    /* Other tasks may join now, unless a machine failure may have spoilt the facts. */
    if (status == KB_OK && kb_machine_failure_pending() == KB_MACHINE_FAILURE_NONE)
        pool->is_ready = true;
    if (status == KB_OK)
        status = kb_validate_task(context, &self->reference_runner, err);
    kb_device_runners_end_turn(self);
    self->is_open = status == KB_OK;
    return status;
}

/* The baseline is timed within this turn, since no later one knows of its thread. */
static int try_task_exclusively(kb_device_runners *self, kb_task_context *context, kb_error *err)
{
    if (!kb_turn_begin(&context->pool->exclusive_use, &context->client))
        return kb_client_check(&context->client, err);
    int status = try_task(self, context, err);
    if (status == KB_OK && !kb_client_await(&context->client, &self->baseline.is_settled, INFINITY))
        status = kb_client_check(&context->client, err);
    if (!self->is_open || self->baseline.is_settled)
        kb_device_runners_release_device(self);
    kb_turn_end(&context->pool->exclusive_use);
    return status;
}

void kb_device_runners_start(kb_device_runners *runners, const kb_task_context *context,
                             const kb_job *only_job)
{
    *runners = (kb_device_runners){
        .context = context,
        .quick_runner = kb_runner_for(context),
        .reference_runner = kb_runner_for(context),
        .short_kernel_us = kb_device_is_cpu(context->facts) ? 0 : SHORT_KERNEL_US,
    };
    pthread_mutex_init(&runners->quick_runner_mutex, NULL);
    runners->quick_runner.timed_at = &context->pool->timed_at;
    runners->reference_runner.timed_at = &context->pool->timed_at;
    kb_baseline_start(runners);

    /* A search needs the reference runner, the quick runner, and one to confirm its start. */
    kb_runner_expect(&runners->quick_runner, only_job ? 2 : 3);
    if (!only_job || only_job->kind != KB_JOB_EVALUATE)
        kb_confirm_expect(runners, only_job ? only_job->source : context->task->start.text,
                          INFINITY);
}

int kb_device_runners_open(kb_device_runners *runners, kb_task_context *context, kb_error *err)
{
    int status = start_runners(runners, err);
    if (status != KB_OK)
        return status;
    return context->pool->is_exclusive ? try_task_exclusively(runners, context, err)
                                       : try_task(runners, context, err);
}

void kb_device_runners_close(kb_device_runners *runners)
{
    if (!runners->context)
        return;
    kb_baseline_release(&runners->baseline);
    kb_sanitizer_free(runners->sanitizer);
    /* A spare runner that may read this task's data must not serve another task. */
    if (runners->context->task->stored.count > 0)
        kb_spares_clear(runners->context->pool);
    kb_runner_discard(&runners->reference_runner);
    kb_runner_discard(&runners->quick_runner);
    pthread_mutex_destroy(&runners->quick_runner_mutex);
    *runners = (kb_device_runners){0};
}

/* A failure to start is ignored, since the job tries again in its turn and reports it. */
static void prepare_quick_runner(kb_device_runners *self, const kb_build *candidate)
{
    kb_error ignored;
    pthread_mutex_lock(&self->quick_runner_mutex);
    kb_runner_load_task_for(&self->quick_runner, candidate, &ignored);
    pthread_mutex_unlock(&self->quick_runner_mutex);
}

/* A stray write may have gone past the guard bands, into the copies of the inputs or into the right
 * answers, and the next kernel would then be blamed for it. */
static void replace_if_damaged(kb_device_runners *self)
{
    if (!self->quick_runner.may_be_damaged)
        return;
    pthread_mutex_lock(&self->quick_runner_mutex);
    kb_runner_stop(&self->quick_runner);
    self->quick_runner.may_be_damaged = false;
    pthread_mutex_unlock(&self->quick_runner_mutex);
}

static int evaluate_quickly(kb_device_runners *self, kb_compiled_job *compiled, kb_error *err)
{
    if (!self->context->pool->is_exclusive)
        prepare_quick_runner(self, &compiled->build);
    int status = begin_turn(self, &self->awaited_count, err);
    if (status == KB_OK)
        status = kb_check_and_time(compiled, &self->quick_runner, err);
    replace_if_damaged(self);
    kb_device_runners_end_turn(self);
    self->baseline.may_begin = true;
    return status;
}

/* Fills the result anew, except that a rival that did not compile stays rejected. It returns KB_OK
 * for any complete result, with or without a rejection. */
static int run_once(kb_device_runners *self, kb_compiled_job *compiled, kb_error *err)
{
    compiled->result->gain = NAN;
    compiled->result->least_gain = NAN;
    kb_report_reset(&compiled->result->report);
    if (compiled->rival.binary.image.size > 0)
        kb_report_reset(&compiled->result->rival);
    int status = compiled->job->kind == KB_JOB_EVALUATE ? evaluate_quickly(self, compiled, err)
                                                        : kb_confirm(self, compiled, err);
    return status == KB_EREJECTED ? KB_OK : status;
}

static bool has_timed_out(const kb_result *result)
{
    return result->report.verdict.status == KB_STATUS_TIMEOUT ||
           result->rival.verdict.status == KB_STATUS_TIMEOUT;
}

/* Stops the runners, so that the next ones have the device's memory to themselves. */
static void clear_device(kb_device_runners *self)
{
    kb_confirm_expect_none(self);
    kb_error ignored;
    kb_device_access_begin(access_of(self), &self->context->client, &ignored);
    kb_runner_stop(&self->reference_runner);
    pthread_mutex_lock(&self->quick_runner_mutex);
    kb_runner_stop(&self->quick_runner);
    pthread_mutex_unlock(&self->quick_runner_mutex);
    kb_device_access_end(access_of(self));
}

/* Whether another program on the GPU could be the cause of this result, and if so *is_busy says
 * whether it is still there. */
static bool was_disturbed(bool *is_busy, kb_device_runners *self, const kb_compiled_job *compiled)
{
    const kb_verdict_event *verdict = &compiled->result->report.verdict;
    bool is_unsteady = compiled->job->kind != KB_JOB_EVALUATE &&
                       verdict->error_us > UNSTEADY_SHARE * verdict->time_us;
    bool is_late = has_timed_out(compiled->result);
    if (!is_unsteady && !is_late)
        return false;
    kb_error ignored;
    bool is_disturbed =
        kb_device_access_begin(access_of(self), &self->context->client, &ignored) == KB_OK &&
        (is_late || !access_of(self)->is_busy) && kb_device_access_poll_load(access_of(self));
    *is_busy = access_of(self)->is_busy;
    kb_device_access_end(access_of(self));
    return is_disturbed;
}

/* After a machine failure this tries nothing again, since kb_retry_run() decides that. */
static int run_until_steady(kb_device_runners *self, kb_compiled_job *compiled, kb_error *err)
{
    int status = run_once(self, compiled, err);
    if (status != KB_OK && status != KB_ECLOSED && !kb_machine_failure_has_occurred()) {
        clear_device(self);
        status = run_once(self, compiled, err);
    }
    if (status == KB_OK && kb_rival_was_slowed(compiled->job, compiled->result))
        status = run_once(self, compiled, err);
    bool is_busy = false;
    if (status != KB_OK || kb_machine_failure_has_occurred() ||
        !was_disturbed(&is_busy, self, compiled))
        return status;
    status = run_once(self, compiled, err);
    if (status == KB_OK && has_timed_out(compiled->result) && is_busy)
        return kb_fail(err, KB_EBUSY,
                       "a kernel ran out of time while another program was using %s; wait for it, "
                       "choose another --device, or raise --timeout",
                       self->context->facts->spec);
    return status;
}

typedef struct {
    kb_device_runners *runners;
    kb_compiled_job *compiled;
} retried_job;

static int attempt(void *payload, kb_error *err)
{
    const retried_job *self = payload;
    const kb_result *result = self->compiled->result;
    int status = run_until_steady(self->runners, self->compiled, err);
    /* No machine failure makes an answer wrong, and a kernel must not win a second chance by
     * causing one. */
    if (status == KB_OK && result->report.verdict.status == KB_STATUS_WRONG)
        kb_machine_failure_take();
    if (status == KB_OK &&
        (kb_report_is_rejected(&result->report) || kb_report_is_rejected(&result->rival)))
        status = KB_EREJECTED;
    if (status != KB_OK && status != KB_ECLOSED && kb_machine_failure_has_occurred())
        clear_device(self->runners);
    return status;
}

/* Runs the reference at every size, in a new process. */
static void try_known_good(void *payload)
{
    kb_device_runners *runners = ((retried_job *)payload)->runners;
    const kb_task_context *context = runners->context;
    kb_runner runner = kb_runner_for(context);
    kb_error ignored;
    int status = kb_device_runners_begin_turn(runners, &ignored);
    if (runners->context->pool->is_exclusive)
        kb_device_runners_release_device(runners);
    if (status == KB_OK)
        status = kb_runner_load_task(&runner, &ignored);
    for (size_t size = 0; status == KB_OK && size < context->task->sizes.count; size++) {
        if (kb_device_runs_size(context->facts, context->task, size))
            status = kb_runner_ensure_variant(&runner, size, 0, &ignored);
    }
    kb_runner_stop(&runner);
    kb_device_access_end(access_of(runners));
}

int kb_device_runners_run_job(kb_device_runners *runners, kb_compiled_job *compiled, kb_error *err)
{
    kb_retry retry = {
        .attempt = attempt,
        .try_known_good = try_known_good,
        .payload = &(retried_job){runners, compiled},
        .client = &runners->context->client,
        .folder = runners->context->pool->worker_config.folder,
        .job = compiled->job,
    };
    int status = kb_retry_run(&retry, err);
    return status == KB_EREJECTED ? KB_OK : status;
}
