/* The profiler's thread compiles the kernel with line information, loads it under ncu, waits to be
 * told the size, and then runs it. Only that run takes a turn on the device. */
#include "eval/host/triage/profiler.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "eval/host/pool/compile.h"
#include "eval/host/triage/counters.h"
#include "eval/host/triage/ncu_report.h"
#include "eval/protocol/programs.h"
#include "spec/kernel/config.h"

/* ncu runs each launch many times, and saves and restores the memory in between. The deadline
 * grows with the time that a round expects. */
#define REPLAY_FACTOR 50
#define REPLAY_OVERHEAD_US 5e6

#define OWN_KERNELS "regex:^(?!kb_)"
#define MOST_LAUNCHES "16"
#define MOST_CHOSEN_LAUNCHES "6"

struct kb_profiler {
    const kb_task_context *context;
    const kb_build *build;
    char *ncu;
    char *chosen_kernels; /* NULL for all of the kernel's own. */
    char *report_path;
    kb_client client; /* The thread's own, so that it can be stopped alone. */
    pthread_t thread;
    kb_queue *subjects; /* These two each carry one item, to the thread and back. */
    kb_queue *endings;

    kb_profile *profile; /* These are the thread's until it has posted its ending. */
    int status;
    kb_error err;
};

/* A copy of a build that has a table of lines. Ordinary builds have none, since it slows compiling,
 * and since the same code would then give different binaries. */
typedef struct {
    kb_task task; /* It shares all but its flags with the context's. */
    kb_build build;
} build_with_lines;

static void add_words(kb_words *out, const kb_words *words)
{
    KB_EACH (word, *words)
        KB_PUSH(*out, kb_strdup(*word));
}

/* The host form and Triton always have such a table. Without one, findings merely lack lines. */
static const kb_build *add_lines(build_with_lines *out, const kb_profiler *self)
{
    const kb_kernel *kernel = self->build->kernel;
    if (kernel->is_host)
        return self->build;
    out->task = *self->context->task;
    out->task.flags = (kb_words){0};
    add_words(&out->task.flags, &self->context->task->flags);
    KB_PUSH(out->task.flags, kb_strdup("-lineinfo"));
    char *config = kb_config_format(kernel, &self->build->config);
    kb_job job = {
        .kind = KB_JOB_INSPECT, .file = kernel->file, .source = kernel->source, .config = config};
    kb_build_request order = {&out->task, job.file, job.source, job.config, &job, 0};
    kb_result *unused = kb_result_new();
    kb_error ignored;
    int status = kb_build_make(&out->build, &unused->report, self->context, &order, &ignored);
    kb_result_free(unused);
    free(config);
    return status == KB_OK ? &out->build : self->build;
}

static int switch_profiler(kb_tool_run *tool_run, bool on, kb_error *err)
{
    cJSON *request = kb_request_new("profiler");
    cJSON_AddBoolToObject(request, "on", on);
    return kb_worker_call(NULL, &tool_run->runner.worker, request, KB_NO_BLOB,
                          KB_HOUSEKEEPING_SECONDS, err);
}

/* The first round is not recorded: it fills the inputs and runs the reference. */
static int replay(kb_tool_run *tool_run, const kb_triage_subject *subject, kb_error *err)
{
    kb_round round = {
        .size = subject->size,
        .untimed_launches = 1,
        .expected_us = REPLAY_FACTOR * subject->time_us + REPLAY_OVERHEAD_US,
    };
    int status = kb_tool_run_round(tool_run, &round, err);
    if (status == KB_OK)
        status = switch_profiler(tool_run, true, err);
    if (status == KB_OK)
        status = kb_tool_run_round(tool_run, &round, err);
    return status == KB_OK ? switch_profiler(tool_run, false, err) : status;
}

/* Only one profiler at a time can have the counters, so this one ends within its turn. */
static int replay_and_end(kb_buffer *log, kb_profiler *self, kb_tool_run *tool_run,
                          const kb_triage_subject *subject, kb_error *err)
{
    kb_device_access *access = &self->context->pool->device_access;
    int status = kb_device_access_begin(access, &self->client, err);
    if (status == KB_OK)
        status = replay(tool_run, subject, err);
    kb_tool_run_end(log, tool_run);
    kb_device_access_end(access);
    return status;
}

/* With a home that it cannot write to, ncu leaves no copy of its own files there. */
static char *read_page(const kb_profiler *self, const char *id, const char *view)
{
    const kb_worker_config *config = &self->context->pool->worker_config;
    kb_words environment = {0};
    KB_PUSH(environment, kb_strdup("HOME=/dev/null"));
    add_words(&environment, &config->environment);
    KB_PUSH(environment, kb_format("TMPDIR=%s", config->folder));
    KB_PUSH(environment, NULL);
    /* clang-format off */
    const char *const command[] = {
        self->ncu, "--import", self->report_path, "--csv",
        "--launch-skip", id, "--launch-count", "1",
        "--page", "source", "--print-source", view,
        NULL,
    };
    /* clang-format on */
    kb_run run = {command, (const char *const *)environment.items,
                  .timeout = KB_HOUSEKEEPING_SECONDS, .cancel = &self->client.is_closing};
    kb_run_output output;
    kb_error ignored;
    kb_process_run(&output, &run, &ignored);
    char *page = kb_buffer_take(&output.output);
    kb_run_output_free(&output);
    kb_words_free(&environment);
    return page;
}

/* A library's kernels have no lines, and ncu then prints only a warning. */
static char *read_source_page(const char *id, void *payload)
{
    char *page = read_page(payload, id, "cuda,sass");
    if (strstr(page, "\"Address\""))
        return page;
    free(page);
    return read_page(payload, id, "sass");
}

static int read_report(kb_profiler *self, const kb_triage_subject *subject, const char *log,
                       kb_error *err)
{
    kb_ncu_report report = {
        .details_page = log,
        .read_source_page = read_source_page,
        .payload = self,
        .file = self->build->kernel->file,
        .task = self->context->task,
        .device = self->context->facts,
        .launches = &subject->report->details,
        .time_us = subject->time_us,
    };
    return kb_ncu_report_profile(&self->profile, &report, err);
}

static int run_under_ncu(kb_profiler *self, const kb_build *build, kb_error *err)
{
    kb_tool_run tool_run;
    kb_tool_run_init(&tool_run, self->context, build);
    self->report_path = kb_format("%s.ncu-rep", tool_run.log_path);
    char *metric_ids = kb_counters_list();
    /* clang-format off */
    const char *const command[] = {
        self->ncu, "--csv", "--page", "details",
        "--print-units", "base",
        "--log-file", tool_run.log_path,
        "--export", self->report_path,
        "--apply-rules", "no",
        "--clock-control", "none",
        "--profile-from-start", "off",
        "--kernel-name", self->chosen_kernels ? self->chosen_kernels : OWN_KERNELS,
        "--launch-count", self->chosen_kernels ? MOST_CHOSEN_LAUNCHES : MOST_LAUNCHES,
        "--metrics", metric_ids,
        NULL,
    };
    /* clang-format on */
    tool_run.runner.worker.tool = command;
    tool_run.runner.worker.profiled = true;
    tool_run.runner.worker.client = &self->client;
    kb_error run_err;
    int run_status = kb_tool_run_load_kernel(&tool_run, &run_err);
    const kb_triage_subject *subject = kb_queue_pop(self->subjects, INFINITY);
    kb_buffer log = {0};
    if (!subject)
        kb_runner_stop(&tool_run.runner);
    if (subject && run_status == KB_OK)
        run_status = replay_and_end(&log, self, &tool_run, subject, &run_err);
    else
        kb_tool_run_end(&log, &tool_run);
    int status = subject ? read_report(self, subject, kb_buffer_text(&log), err) : KB_ECLOSED;
    if (subject && status != KB_OK && run_status != KB_OK)
        kb_error_set(err, status, "%s (%s)", err->message, run_err.message);
    unlink(self->report_path);
    kb_buffer_free(&log);
    free(metric_ids);
    return status;
}

static void *run_thread(void *payload)
{
    kb_profiler *self = payload;
    build_with_lines copy = {0};
    self->status = run_under_ncu(self, add_lines(&copy, self), &self->err);
    kb_build_release(&copy.build);
    kb_words_free(&copy.task.flags);
    kb_queue_push(self->endings, self);
    return NULL;
}

/* Gives NULL unless the evaluator has timed the kernel's `//@ launch` lines. */
static char *choose_kernels(const kb_details *details)
{
    double total_us = 0;
    double longest_us = 0;
    KB_EACH (row, details->launches) {
        total_us += row->count > 0 ? row->time_us : NAN;
        longest_us = fmax(longest_us, row->time_us);
    }
    if (!(total_us > 0))
        return NULL;
    kb_buffer pattern = {0};
    KB_EACH (row, details->launches) {
        if (row->time_us == longest_us || kb_launch_is_worth_profiling(row->time_us / total_us))
            kb_buffer_printf(&pattern, "%s%.*s", pattern.size > 0 ? "|" : "regex:^(",
                             KB_SPAN_ARGS(kb_plain_function_name(kb_span_of(row->kernel))));
    }
    kb_buffer_puts(&pattern, ")$");
    return kb_buffer_take(&pattern);
}

int kb_profiler_start(kb_profiler **out, const kb_task_context *context, const kb_build *build,
                      const kb_details *launches, kb_error *err)
{
    *out = NULL;
    if (strcmp(context->facts->kind, "cuda") != 0)
        return kb_fail(err, KB_EUNSUPPORTED, "Nsight Compute needs an NVIDIA GPU");
    char *ncu = kb_program_find("ncu");
    if (!ncu)
        return kb_fail(err, KB_ENOTFOUND, "Nsight Compute (ncu) is not installed");
    kb_profiler *self = KB_NEW(kb_profiler);
    self->context = context;
    self->build = build;
    self->ncu = ncu;
    self->chosen_kernels = launches ? choose_kernels(launches) : NULL;
    self->client.inbox = context->client.inbox;
    self->subjects = kb_queue_new();
    self->endings = kb_queue_new();
    self->thread = kb_thread_start("profile", run_thread, self);
    *out = self;
    return KB_OK;
}

int kb_profiler_measure(kb_profile **out, kb_profiler *profiler, const kb_triage_subject *subject,
                        kb_error *err)
{
    kb_queue_push(profiler->subjects, (void *)subject);
    while (!kb_queue_pop(profiler->endings, kb_clock_now() + KB_CANCEL_CHECK_SECONDS))
        profiler->client.is_closing = kb_client_has_cancelled(&profiler->context->client);
    *out = profiler->profile;
    *err = profiler->err;
    return profiler->status;
}

void kb_profiler_free(kb_profiler *profiler)
{
    if (!profiler)
        return;
    profiler->client.is_closing = true;
    kb_queue_close(profiler->subjects);
    pthread_join(profiler->thread, NULL);
    kb_queue_free(profiler->subjects, NULL);
    kb_queue_free(profiler->endings, NULL);
    free(profiler->report_path);
    free(profiler->chosen_kernels);
    free(profiler->ncu);
    free(profiler);
}
