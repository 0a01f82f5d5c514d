#include "eval/host/triage/sanitize.h"

#include <math.h>
#include <string.h>

#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/report.h"
#include "eval/host/triage/steps.h"
#include "eval/protocol/programs.h"
#include "spec/kernel/source.h"

enum {
    MOST_SIZES = 4
};

/* racecheck looks only at shared memory, and cannot follow all hand-made synchronisation. */
static bool suits_racecheck(const char *source)
{
    static const char *const beyond_it[] = {"mbarrier",      "cp.async", "memcpy_async", "wgmma",
                                            "cuda::barrier", "cluster",  "volatile"};
    for (size_t i = 0; i < KB_COUNT(beyond_it); i++) {
        if (strstr(source, beyond_it[i]))
            return false;
    }
    return strstr(source, "__shared__") != NULL;
}

static bool suits_memcheck(const char *source)
{
    (void)source;
    return true;
}

typedef struct {
    const char *name;
    size_t most_bytes; /* The largest size that it runs, since it slows a kernel greatly. */
    kb_status verdict;
    bool (*suits)(const char *source);
} sanitizer_tool;

/* A later tool counts only if the earlier ones have found nothing. */
static const sanitizer_tool tools[] = {
    {"memcheck", (size_t)4 << 20, KB_STATUS_CRASH, suits_memcheck},
    {"racecheck", (size_t)1 << 20, KB_STATUS_WRONG, suits_racecheck},
};

/* One kernel under one tool. */
typedef struct {
    kb_sanitizer *sanitizer;
    const sanitizer_tool *tool;
    size_t sizes[MOST_SIZES];
    size_t size_count;
    kb_queue *builds; /* The thread waits here for its one build. NULL until it is started. */
    pthread_t thread;

    /* The thread leaves these. */
    kb_sanitizer_result result;
    kb_buffer text;
    kb_machine_failure failure;
} tool_job;

struct kb_sanitizer {
    const kb_task_context *context;
    kb_client client;
    char *program;
    const kb_build *build;
    tool_job jobs[KB_COUNT(tools)];
};

/* Hidden sizes are left out, since a finding would tell a model about them. */
static tool_job job_for(kb_sanitizer *sanitizer, const sanitizer_tool *tool)
{
    tool_job job = {.sanitizer = sanitizer, .tool = tool};
    const kb_task *task = sanitizer->context->task;
    for (size_t i = 0; i < task->sizes.count && job.size_count < MOST_SIZES; i++) {
        const kb_size *size = &task->sizes.items[i];
        if (size->kind != KB_SIZE_HIDDEN && size->footprint <= tool->most_bytes)
            job.sizes[job.size_count++] = i;
    }
    return job;
}

static int run_each_size(kb_tool_run *tool_run, const tool_job *job, kb_error *err)
{
    kb_device_access *access = &job->sanitizer->context->pool->device_access;
    int status = kb_tool_run_load_kernel(tool_run, err);
    if (status != KB_OK)
        return status;
    status = kb_device_access_begin(access, &job->sanitizer->client, err);
    for (size_t i = 0; status == KB_OK && i < job->size_count; i++) {
        kb_round round = {.size = job->sizes[i], .untimed_launches = 1};
        status = kb_tool_run_round(tool_run, &round, err);
    }
    kb_device_access_end(access);
    return status;
}

/* A failure is ignored, since loading the kernel tries again and reports it. */
static void start_process(kb_runner *runner)
{
    kb_error ignored;
    kb_runner_need(runner, NULL);
    if (kb_runner_start(runner, &ignored) == KB_OK &&
        kb_client_await(runner->worker.client, &runner->context->is_compiled, INFINITY))
        kb_runner_load_task(runner, &ignored);
    kb_machine_failure_take();
}

static void run_and_read_log(tool_job *job, kb_tool_run *tool_run)
{
    kb_error err;
    int status = run_each_size(tool_run, job, &err);
    kb_buffer log = {0};
    kb_tool_run_end(&log, tool_run);
    job->result = kb_sanitizer_read_log(&job->text, kb_buffer_text(&log));
    kb_buffer_free(&log);
    job->failure = kb_machine_failure_take();
    if (job->result == KB_SANITIZER_FAULT || (job->result == KB_SANITIZER_CLEAN && status == KB_OK))
        return;
    if (job->text.size == 0)
        kb_buffer_puts(&job->text, status == KB_OK ? "it gave no summary" : err.message);
    job->result = KB_SANITIZER_INCONCLUSIVE;
}

static void *run_tool_thread(void *payload)
{
    tool_job *job = payload;
    kb_tool_run tool_run;
    kb_tool_run_init(&tool_run, job->sanitizer->context, NULL);
    /* clang-format off */
    const char *const command[] = {
        job->sanitizer->program,
        "--tool", job->tool->name,
        "--log-file", tool_run.log_path,
        "--report-api-errors", "no",
        "--show-backtrace", "no",
        "--print-limit", "4",
        NULL,
    };
    /* clang-format on */
    tool_run.runner.is_only_watched = true;
    tool_run.runner.worker.tool = command;
    tool_run.runner.worker.client = &job->sanitizer->client;
    start_process(&tool_run.runner);
    tool_run.loaded.build = kb_queue_pop(job->builds, INFINITY);
    if (tool_run.loaded.build) {
        run_and_read_log(job, &tool_run);
    } else {
        kb_runner_discard(&tool_run.runner);
        kb_tool_run_end(NULL, &tool_run);
    }
    return NULL;
}

static void start_job(tool_job *job)
{
    if (job->builds)
        return;
    job->builds = kb_queue_new();
    job->thread = kb_thread_start(job->tool->name, run_tool_thread, job);
}

static void give_build(tool_job *job, const kb_build *build)
{
    start_job(job);
    kb_queue_push(job->builds, (void *)build);
}

static void end_job(tool_job *job)
{
    if (!job->builds)
        return;
    kb_queue_close(job->builds);
    pthread_join(job->thread, NULL);
    kb_queue_free(job->builds, NULL);
    job->builds = NULL;
}

kb_sanitizer *kb_sanitizer_new(const kb_task_context *context)
{
    kb_sanitizer *self = KB_NEW(kb_sanitizer);
    self->context = context;
    self->client.inbox = context->client.inbox;
    self->client.cancel = &context->client.is_closing;
    self->program = kb_program_find("compute-sanitizer");
    for (size_t i = 0; i < KB_COUNT(tools); i++)
        self->jobs[i] = job_for(self, &tools[i]);
    return self;
}

void kb_sanitizer_free(kb_sanitizer *sanitizer)
{
    if (!sanitizer)
        return;
    sanitizer->client.is_closing = true;
    for (size_t i = 0; i < KB_COUNT(tools); i++) {
        end_job(&sanitizer->jobs[i]);
        kb_buffer_free(&sanitizer->jobs[i].text);
    }
    free(sanitizer->program);
    free(sanitizer);
}

static const char *why_not_run(const kb_sanitizer *self, const char *source)
{
    if (!self->context->pool->sanitizes)
        return "turned off";
    if (strcmp(self->context->facts->kind, "cuda") != 0)
        return "it needs an NVIDIA GPU";
    if (kb_source_is_python(source))
        return "PyTorch's allocator hides stray accesses from it";
    return self->program ? NULL : "compute-sanitizer is not installed";
}

/* An exclusive device has room for one tool at a time, and only once the timing is over. */
static bool runs_in_background(const tool_job *job, const char *source)
{
    return !why_not_run(job->sanitizer, source) && job->size_count > 0 &&
           job->tool->suits(source) && !job->sanitizer->context->pool->is_exclusive;
}

void kb_sanitizer_prepare(kb_sanitizer *sanitizer, const char *source)
{
    for (size_t i = 0; i < KB_COUNT(tools); i++) {
        if (runs_in_background(&sanitizer->jobs[i], source))
            start_job(&sanitizer->jobs[i]);
    }
}

void kb_sanitizer_begin(kb_sanitizer *sanitizer, const kb_build *build)
{
    sanitizer->build = build;
    for (size_t i = 0; i < KB_COUNT(tools); i++) {
        if (runs_in_background(&sanitizer->jobs[i], build->kernel->source))
            give_build(&sanitizer->jobs[i], build);
    }
}

static void await_result(tool_job *job)
{
    end_job(job);
    kb_machine_failure_note(job->failure.kind, "%s", job->failure.cause);
}

/* A fault is held against the candidate only if the reference has none, which shows that the tool
 * works here and that the task does not call for what it reports. */
static bool is_reference_clean(kb_sanitizer *self, const sanitizer_tool *tool)
{
    tool_job job = job_for(self, tool);
    give_build(&job, &self->context->reference);
    await_result(&job);
    kb_buffer_free(&job.text);
    return job.result == KB_SANITIZER_CLEAN;
}

/* Appends the outcome. True if the kernel is clean. */
static bool finish_job(kb_buffer *outcome, tool_job *job, kb_report *report)
{
    const kb_build *build = job->sanitizer->build;
    const sanitizer_tool *tool = job->tool;
    kb_buffer_printf(outcome, "%s%s ", outcome->size > 0 ? ", " : "", tool->name);
    if (job->size_count == 0) {
        kb_buffer_puts(outcome, "not run: no size is small enough");
        return false;
    }
    if (!runs_in_background(job, build->kernel->source))
        give_build(job, build);
    await_result(job);
    if (job->result == KB_SANITIZER_CLEAN) {
        kb_buffer_puts(outcome, "passed");
    } else if (job->result == KB_SANITIZER_INCONCLUSIVE) {
        kb_buffer_printf(outcome, "did not work: %s", kb_buffer_text(&job->text));
    } else if (!is_reference_clean(job->sanitizer, tool)) {
        kb_buffer_puts(outcome, "proved nothing: the task's reference fails it too");
    } else {
        kb_buffer_puts(outcome, "failed");
        char *message = kb_format("compute-sanitizer's %s found: %s", tool->name, job->text.data);
        kb_report_reject(report, tool->verdict, NULL, message);
        free(message);
    }
    return job->result == KB_SANITIZER_CLEAN;
}

void kb_sanitizer_finish(kb_sanitizer *sanitizer, kb_report *report)
{
    const char *source = sanitizer->build->kernel->source;
    const char *obstacle = why_not_run(sanitizer, source);
    kb_buffer outcome = {0};
    if (obstacle)
        kb_buffer_printf(&outcome, "not run: %s", obstacle);
    bool is_clean = !obstacle;
    for (size_t i = 0; is_clean && i < KB_COUNT(tools); i++) {
        if (tools[i].suits(source))
            is_clean = finish_job(&outcome, &sanitizer->jobs[i], report);
    }
    report->details.sanitizer = kb_buffer_take(&outcome);
}
