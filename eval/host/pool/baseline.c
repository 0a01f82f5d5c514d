/* Compiles and times a task's baseline beside the other work, since either can take seconds. */
#include "eval/host/pool/device_runners.h"

#include <math.h>

#include "eval/host/pool/compile.h"

static int run_job(kb_device_runners *runners, kb_compiled_job *compiled, kb_error *err)
{
    const kb_task_context *context = runners->context;
    kb_runner like = kb_runner_for(context);
    like.reference_runner = &runners->reference_runner;
    kb_runner_need(&like, &compiled->build);
    kb_runner_expect(&like, 1);
    if (!kb_client_await(&context->client, &runners->is_open, INFINITY))
        return kb_client_check(&context->client, err);
    return kb_device_runners_run_job(runners, compiled, err);
}

/* A search can do without the baseline, whose library this machine may lack. */
static void *compile_and_time(void *payload)
{
    kb_device_runners *runners = payload;
    const kb_task_context *context = runners->context;
    kb_baseline *self = &runners->baseline;
    kb_compiled_job compiled = {
        .job = &(kb_job){.kind = KB_JOB_CONFIRM},
        .context = context,
        .result = kb_result_new(),
        .is_baseline = true,
    };
    const kb_report *report = &compiled.result->report;
    kb_error err;
    int status = kb_task_context_build(&compiled.build, context, context->task, "baseline",
                                       &context->task->baseline, &err);
    if (status == KB_OK)
        status = run_job(runners, &compiled, &err);
    if (status != KB_OK)
        self->error = kb_strdup(err.message);
    else if (report->verdict.status == KB_STATUS_OK)
        self->time_us = report->verdict.time_us;
    else
        self->error = kb_format("the task's baseline is no good (%s): %s",
                                kb_status_names[report->verdict.status], report->message);
    kb_result_free(compiled.result);
    kb_build_release(&compiled.build);
    self->is_settled = true;
    return NULL;
}

void kb_baseline_start(kb_device_runners *runners)
{
    const kb_task_context *context = runners->context;
    kb_baseline *self = &runners->baseline;
    self->has_thread = context->task->baseline.text && !context->pool->only_checks;
    self->is_settled = !self->has_thread;
    if (self->has_thread)
        self->thread = kb_thread_start("baseline", compile_and_time, runners);
}

void kb_baseline_release(kb_baseline *baseline)
{
    if (baseline->has_thread)
        pthread_join(baseline->thread, NULL);
    free(baseline->error);
}
