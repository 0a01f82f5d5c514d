/* The fresh processes of a confirmation, and what follows their runs. */
#include "eval/host/pool/device_runners.h"

#include <math.h>

#include "base/text.h"
#include "core/best.h"
#include "eval/host/pool/output_check.h"
#include "eval/host/pool/timing.h"
#include "eval/host/triage/triage.h"

/* On a GPU with less memory, idle processes could take what the task's buffers need. */
#define AMPLE_MEMORY_BYTES ((int64_t)15 << 30)

static kb_runner isolated_runner(kb_device_runners *runners)
{
    kb_runner runner = kb_runner_for(runners->context);
    runner.reference_runner = &runners->reference_runner;
    runner.timed_at = &runners->context->pool->timed_at;
    kb_runner_need(&runner, NULL);
    return runner;
}

static bool has_ample_memory(const kb_device_runners *runners)
{
    const kb_device_facts *facts = runners->context->facts;
    return !kb_device_is_cpu(facts) && facts->memory_bytes >= AMPLE_MEMORY_BYTES;
}

/* A process with PyTorch is slow to reach the GPU, so it is never followed by more. */
static bool needs_several_processes(const kb_device_runners *runners, double time_us)
{
    const kb_task_context *context = runners->context;
    return time_us < runners->short_kernel_us && !context->task->start.is_python &&
           !context->has_python_candidate;
}

static void expect_processes(kb_device_runners *runners, size_t count)
{
    kb_runner like = isolated_runner(runners);
    kb_runner_expect(&like, has_ample_memory(runners) ? count : 1);
}

void kb_confirm_expect(kb_device_runners *runners, const char *source, double time_us)
{
    expect_processes(runners,
                     needs_several_processes(runners, time_us) ? KB_FRESH_PROCESS_RUNS : 1);
    if (runners->sanitizer)
        return;
    kb_sanitizer *sanitizer = kb_sanitizer_new(runners->context);
    if (has_ample_memory(runners))
        kb_sanitizer_prepare(sanitizer, source);
    kb_sanitizer_free(atomic_exchange(&runners->sanitizer, sanitizer));
}

void kb_confirm_expect_none(kb_device_runners *runners)
{
    kb_sanitizer *sanitizer = atomic_exchange(&runners->sanitizer, NULL);
    if (sanitizer)
        kb_spares_clear(runners->context->pool);
    kb_sanitizer_free(sanitizer);
}

/* A time below the device's limit is only flagged, since the task may overstate its work. */
static char *describe_suspect_time(const kb_task_context *context, const kb_report *report)
{
    KB_EACH (measured, report->measurements) {
        double floor_us = kb_device_floor_us(context->facts, context->task, (size_t)measured->size);
        if (measured->time_us < floor_us)
            return kb_format("at %s it takes %s, but the task's bytes and flops need at least %s "
                             "on this device",
                             context->task->sizes.items[measured->size].label,
                             kb_label_time(measured->time_us).text, kb_label_time(floor_us).text);
    }
    return NULL;
}

/* It is called just after the timing, in the same turn. */
static void add_details(const kb_task_context *context, kb_report *report, const kb_build *build)
{
    if (report->verdict.status != KB_STATUS_OK)
        return;
    kb_details *details = &report->details;
    kb_device_access_describe(&context->pool->device_access, details);
    details->why_too_fast = describe_suspect_time(context, report);
    const cJSON *python;
    kb_error ignored;
    if (build->kernel->is_python &&
        kb_python_locate(&python, context->pool->worker_config.python, &ignored) == KB_OK) {
        details->torch = kb_strdup(kb_json_string(python, "torch"));
        details->triton = kb_strdup(kb_json_string(python, "triton"));
    }
}

typedef struct {
    kb_device_runners *runners;
    kb_compiled_job *compiled;

    /* A process that ends holds up the driver for the others, so they all end afterwards. */
    kb_runner used[KB_FRESH_PROCESS_RUNS];
    size_t count;
    kb_profiler *profiler; /* NULL unless one was started ahead. */
} confirmation;

static bool has_host_code(const kb_build *build)
{
    return build->kernel && build->kernel->is_host;
}

/* A candidate with code on the host could go on running between rounds, and after them. */
static bool may_go_on(const kb_compiled_job *compiled)
{
    return !compiled->is_baseline &&
           (has_host_code(&compiled->build) || has_host_code(&compiled->rival));
}

/* A failure to start it is ignored, since loading the kernel tries again and reports it. */
static kb_runner *next_runner(confirmation *self)
{
    kb_runner *runner = &self->used[self->count++];
    *runner = isolated_runner(self->runners);
    runner->yields = has_ample_memory(self->runners) && !may_go_on(self->compiled) &&
                     !runner->context->pool->is_exclusive;
    runner->is_later_process = self->count > 1;
    kb_error ignored;
    if (!runner->context->pool->is_exclusive)
        kb_runner_load_task_for(runner, &self->compiled->build, &ignored);
    return runner;
}

static int begin_fresh_process_run(confirmation *self, kb_runner *runner, kb_error *err)
{
    int status = kb_device_runners_begin_turn(self->runners, err);
    if (status != KB_OK || !runner->context->pool->is_exclusive)
        return status;
    kb_runner_stop(&self->runners->quick_runner);
    return kb_output_checks_postpone(runner, err);
}

static void end_fresh_process_run(confirmation *self, kb_runner *runner)
{
    if (!has_ample_memory(self->runners) || may_go_on(self->compiled))
        kb_runner_stop(runner);
    kb_runner_reseed(runner);
    kb_runner_reseed(&self->runners->reference_runner);
    kb_device_runners_end_turn(self->runners);
}

static int run_first_process(confirmation *self, kb_error *err)
{
    kb_compiled_job *compiled = self->compiled;
    kb_runner *runner = next_runner(self);
    int status = begin_fresh_process_run(self, runner, err);
    if (status == KB_OK)
        status = kb_check_and_time(compiled, runner, err);
    status = kb_output_checks_catch_up(compiled->result, runner, status, err);
    if (status == KB_OK || status == KB_EREJECTED) {
        add_details(compiled->context, &compiled->result->report, &compiled->build);
        add_details(compiled->context, &compiled->result->rival, &compiled->rival);
    }
    end_fresh_process_run(self, runner);
    return status;
}

static int run_timing_process(kb_result *out, confirmation *self, kb_error *err)
{
    const kb_compiled_job *compiled = self->compiled;
    const kb_build *rival = isnan(compiled->result->gain) ? NULL : &compiled->rival;
    kb_runner *runner = next_runner(self);
    kb_loaded_kernel loaded = {KB_SLOT_CANDIDATE, &compiled->build, &out->report};
    /* A vendor's library is slow to load. A candidate's host code runs only in a turn. */
    bool loads_early = compiled->is_baseline && !compiled->context->pool->is_exclusive;
    int status = loads_early ? kb_runner_load_kernel(runner, &loaded, err) : KB_OK;
    if (status != KB_OK)
        return status;
    if (loads_early)
        kb_client_await(&compiled->context->client, &self->runners->baseline.may_begin, INFINITY);
    status = begin_fresh_process_run(self, runner, err);
    if (status == KB_OK && !loads_early)
        status = kb_runner_load_kernel(runner, &loaded, err);
    if (status == KB_OK)
        status = kb_time_build(out, runner, &compiled->build, rival, err);
    status = kb_output_checks_catch_up(out, runner, status, err);
    end_fresh_process_run(self, runner);
    return status;
}

static int add_fresh_process_runs(confirmation *self, kb_error *err)
{
    kb_result *runs[KB_FRESH_PROCESS_RUNS] = {self->compiled->result};
    size_t count = 1;
    int status = KB_OK;
    while (status == KB_OK && count < KB_FRESH_PROCESS_RUNS &&
           kb_fresh_process_run_is_complete(runs[count - 1], runs[0])) {
        expect_processes(self->runners, KB_FRESH_PROCESS_RUNS - count);
        runs[count] = kb_result_new();
        status = run_timing_process(runs[count++], self, err);
    }
    if (status == KB_OK || status == KB_EREJECTED)
        kb_fresh_process_runs_merge(runs, count);
    for (size_t i = 1; i < count; i++)
        kb_result_free(runs[i]);
    return status;
}

/* A search's start has no rival to beat, and is timed again as the rival of the next challenger. */
static bool wants_more_processes(const confirmation *self)
{
    const kb_compiled_job *compiled = self->compiled;
    bool is_first_best = compiled->job->kind == KB_JOB_CONFIRM && !compiled->rival.kernel &&
                         kb_compiled_job_is_of_start(compiled);
    return !is_first_best &&
           needs_several_processes(self->runners, compiled->result->report.verdict.time_us);
}

static bool may_still_win(const kb_compiled_job *compiled)
{
    return !kb_challenger_has_lost(compiled->job, compiled->result);
}

/* The sanitizer works while the later processes run. */
static int run_later_processes_and_sanitizer(confirmation *self, kb_error *err)
{
    kb_compiled_job *compiled = self->compiled;
    kb_result *result = compiled->result;
    kb_sanitizer *sanitizer = atomic_exchange(&self->runners->sanitizer, NULL);
    if (!sanitizer)
        sanitizer = kb_sanitizer_new(compiled->context);
    kb_sanitizer_begin(sanitizer, &compiled->build);
    int status = wants_more_processes(self) ? add_fresh_process_runs(self, err) : KB_OK;
    if (status == KB_OK && may_still_win(compiled))
        kb_sanitizer_finish(sanitizer, &result->report);
    kb_sanitizer_free(sanitizer);
    if (result->report.verdict.status != KB_STATUS_OK)
        result->gain = result->least_gain = NAN;
    return status;
}

static void add_baseline(kb_report *report, const confirmation *self)
{
    kb_device_runners *runners = self->runners;
    const kb_baseline *baseline = &runners->baseline;
    if (report->verdict.status != KB_STATUS_OK ||
        !kb_client_await(&runners->context->client, &baseline->is_settled,
                         self->compiled->deadline))
        return;
    report->details.baseline_error = kb_strdup(baseline->error);
    report->details.baseline_us = baseline->time_us;
}

static int run_processes(confirmation *self, kb_error *err)
{
    kb_compiled_job *compiled = self->compiled;
    kb_result *result = compiled->result;
    if (compiled->job->kind == KB_JOB_INSPECT && has_ample_memory(self->runners))
        self->profiler = kb_triage_prepare(compiled->context, &compiled->build);
    int status = run_first_process(self, err);
    self->runners->baseline.may_begin = true;
    if (status == KB_OK && may_still_win(compiled))
        status = run_later_processes_and_sanitizer(self, err);
    if (status != KB_OK && status != KB_EREJECTED)
        return status;
    if (compiled->job->kind == KB_JOB_INSPECT && result->report.verdict.status == KB_STATUS_OK)
        kb_triage_inspect(&result->report, compiled->context, &compiled->build, self->profiler);
    add_baseline(&result->report, self);
    add_baseline(&result->rival, self);
    return kb_client_check(&compiled->context->client, err) == KB_OK ? status : KB_ECLOSED;
}

/* The baseline has a process of its own, where no candidate can slow it down. */
int kb_confirm(kb_device_runners *runners, kb_compiled_job *compiled, kb_error *err)
{
    confirmation *self = KB_NEW(confirmation);
    self->runners = runners;
    self->compiled = compiled;
    int status = compiled->is_baseline ? run_timing_process(compiled->result, self, err)
                                       : run_processes(self, err);
    for (size_t i = 0; i < self->count; i++)
        kb_runner_discard(&self->used[i]);
    kb_profiler_free(self->profiler);
    free(self);
    return status;
}
