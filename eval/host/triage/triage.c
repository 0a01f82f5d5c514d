/* Chooses the steps of triage for a job, and runs a kernel under a tool for them. */
#include "eval/host/triage/triage.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "eval/host/pool/compile.h"
#include "eval/host/triage/steps.h"

void kb_tool_run_init(kb_tool_run *tool_run, const kb_task_context *context, const kb_build *build)
{
    kb_result *result = kb_result_new();
    *tool_run = (kb_tool_run){
        .runner = kb_runner_for(context),
        .result = result,
        .loaded = {.slot = KB_SLOT_CANDIDATE, .build = build, .report = &result->report},
        .log_path = kb_format("%s/tool-%016" PRIx64 ".log", context->pool->worker_config.folder,
                              kb_random_secret()),
    };
}

static int fail_if_rejected(const kb_tool_run *tool_run, int status, kb_error *err)
{
    const kb_report *report = &tool_run->result->report;
    if (status != KB_EREJECTED)
        return status;
    return kb_fail(err, KB_ECRASH, "%s", report->feedback ? report->feedback : report->message);
}

int kb_tool_run_load_kernel(kb_tool_run *tool_run, kb_error *err)
{
    int status = kb_runner_load_kernel(&tool_run->runner, &tool_run->loaded, err);
    return fail_if_rejected(tool_run, status, err);
}

int kb_tool_run_round(kb_tool_run *tool_run, const kb_round *round, kb_error *err)
{
    kb_launch_times unused = {0};
    int status = kb_runner_run_round(&unused, &tool_run->runner, &tool_run->loaded, round, err);
    free(unused.items);
    return fail_if_rejected(tool_run, status, err);
}

void kb_tool_run_end(kb_buffer *log, kb_tool_run *tool_run)
{
    kb_error ignored;
    if (log) {
        kb_worker_let_exit(&tool_run->runner.worker);
        kb_file_read(log, tool_run->log_path, KB_MAX_TEXT_BYTES, &ignored);
        unlink(tool_run->log_path);
    }
    kb_runner_stop(&tool_run->runner);
    kb_result_free(tool_run->result);
    free(tool_run->log_path);
}

static void choose_size(kb_triage_subject *subject)
{
    const kb_size *sizes = subject->context->task->sizes.items;
    KB_EACH (measured, subject->report->measurements) {
        bool is_chosen = isnan(subject->time_us) ||
                         kb_size_matters_more(&sizes[measured->size], &sizes[subject->size]);
        if (measured->samples > 0 && is_chosen) {
            subject->size = (size_t)measured->size;
            subject->time_us = measured->time_us;
        }
    }
}

static char *copy_unless_empty(const char *text)
{
    return text && *text ? kb_strdup(text) : NULL;
}

/* The tools run in a worker, because they read what a candidate made. */
static void add_assembly(const kb_triage_subject *subject)
{
    const kb_task_context *context = subject->context;
    if (!context->pool->gives_assembly || kb_device_is_cpu(context->facts))
        return;
    const kb_binary *binary = &subject->build->binary;
    kb_worker compiler = {.config = &context->pool->worker_config, .client = &context->client};
    kb_frame reply = {0};
    kb_error ignored;
    kb_span image = {binary->image.data, binary->image.size};
    if (kb_compile_start_worker(&compiler, context, &ignored) == KB_OK)
        kb_worker_call(&reply, &compiler, kb_request_new("disassemble"), image,
                       context->pool->compile_timeout, &ignored);
    kb_details *details = &subject->report->details;
    details->ptx = copy_unless_empty(binary->ptx ? binary->ptx : kb_json_string(reply.head, "ptx"));
    details->sass = copy_unless_empty(kb_json_string(reply.head, "sass"));
    details->assembly = copy_unless_empty(kb_json_string(reply.head, "assembly"));
    kb_frame_free(&reply);
    kb_worker_stop(&compiler);
}

static void inspect(const kb_triage_subject *subject)
{
    const kb_task_context *context = subject->context;
    kb_device_access *device_access = &context->pool->device_access;
    kb_error ignored;
    if (kb_device_access_begin(device_access, &context->client, &ignored) == KB_OK)
        kb_triage_launches(subject);
    kb_device_access_end(device_access);
    if (context->pool->gives_profile && !kb_client_has_cancelled(&context->client))
        kb_triage_profile(subject);
    add_assembly(subject);
}

void kb_triage_describe(kb_report *report, const kb_task_context *context, const kb_build *build)
{
    kb_triage_subject subject = {
        .context = context, .build = build, .report = report, .time_us = NAN};
    const kb_size *sizes = context->task->sizes.items;
    bool has_size = false;
    for (size_t i = 0; i < context->task->sizes.count; i++) {
        bool is_chosen = !has_size || kb_size_matters_more(&sizes[i], &sizes[subject.size]);
        if (kb_device_times_size(context->facts, context->task, i) && is_chosen) {
            subject.size = i;
            has_size = true;
        }
    }
    kb_triage_launches(&subject);
    report->details.compiler_warning = copy_unless_empty(build->binary.compiler_warning);
    add_assembly(&subject);
}

void kb_triage_inspect(kb_report *report, const kb_task_context *context, const kb_build *build,
                       kb_profiler *profiler)
{
    kb_triage_subject subject = {
        .context = context, .build = build, .report = report, .time_us = NAN, .profiler = profiler};
    choose_size(&subject);
    inspect(&subject);
}
