/* Checks and compiles a task's own start, for init and capture. */
#include "app/try_task.h"

#include <math.h>

#include "app/device.h"
#include "core/options.h"
#include "eval/host/eval.h"
#include "spec/kernel/source.h"

/* The newest code builds for these, and so does all older code. */
#define NVIDIA_ARCH "sm_90a"
#define AMD_ARCH "gfx942"

typedef struct {
    int status; /* KB_EINPUT if the task is at fault, and another failure if the machine is. */
    kb_error error;
    char *device;
    bool is_gpu;
} attempt;

static int judge(const kb_report *report, const kb_task *task, kb_error *err)
{
    if (report->verdict.status == KB_STATUS_OK)
        return KB_OK;
    int status = report->verdict.status == KB_STATUS_UNSUPPORTED ? KB_EUNSUPPORTED : KB_EINPUT;
    return kb_fail(err, status, "%s fails its own check (%s): %s", task->start.name,
                   kb_status_names[report->verdict.status], report->message);
}

static attempt evaluate(const kb_task *task, const kb_settings *settings, kb_job_kind kind)
{
    attempt made = {0};
    kb_queue *inbox = kb_queue_new();
    kb_evaluator *evaluator;
    kb_job job = {.kind = kind,
                  .file = task->start.name,
                  .source = task->start.text,
                  .config = "",
                  .rival_config = "",
                  .best_us = NAN};
    made.status =
        kb_open_device_for_job(&evaluator, &job, task, settings, inbox, NULL, &made.error);
    if (made.status == KB_OK) {
        made.device = kb_strdup(evaluator->device->name);
        made.is_gpu = !kb_device_is_cpu(evaluator->device);
        kb_result *result;
        made.status = kb_run_job(&result, evaluator, &job, inbox, &made.error);
        if (made.status == KB_OK)
            made.status = judge(&result->report, task, &made.error);
        kb_result_free(result);
        evaluator->close(evaluator);
    }
    kb_queue_free(inbox, kb_message_free);
    return made;
}

static attempt run_start(const kb_task *task, const kb_settings *given)
{
    kb_settings settings = {0};
    kb_settings_merge(&settings, given);
    kb_settings_set(&settings, kb_option_no_timing.name, "true");
    attempt made = evaluate(task, &settings, KB_JOB_EVALUATE);
    kb_settings_free(&settings);
    return made;
}

static attempt compile_start(const kb_task *task, const kb_settings *given, const char *arch)
{
    kb_settings settings = {0};
    kb_settings_merge(&settings, given);
    kb_settings_set(&settings, kb_option_device.name, "auto");
    kb_settings_set(&settings, kb_option_compile_only.name, "true");
    kb_settings_set(&settings, kb_option_arch.name, arch);
    attempt made = evaluate(task, &settings, KB_JOB_COMPILE);
    kb_settings_free(&settings);
    return made;
}

static bool is_final(const attempt *made)
{
    return made->status == KB_EINPUT || made->status == KB_ECLOSED;
}

/* An evaluator that cannot open gives the reference's status only in its message. */
static bool was_rejected_as(const attempt *made, kb_status status)
{
    kb_label mark = kb_label_format("(%s): ", kb_status_names[status]);
    return made->status == KB_EINPUT && strstr(made->error.message, mark.text);
}

static int try_open_task(kb_task_trial *out, const kb_task *task, const kb_settings *settings,
                         kb_error *err)
{
    bool is_hip = kb_source_is_hip(task->reference.text, &task->files);
    const char *arch = is_hip ? AMD_ARCH : NVIDIA_ARCH;
    attempt run = run_start(task, settings);
    bool is_unbuilt = was_rejected_as(&run, KB_STATUS_COMPILE);
    if (was_rejected_as(&run, KB_STATUS_UNSUPPORTED) || (is_unbuilt && is_hip))
        run.status = KB_EUNSUPPORTED;
    attempt compiled = {.status = KB_ENOTFOUND};
    if (!run.is_gpu && (is_unbuilt || !is_final(&run)))
        compiled = compile_start(task, settings, arch);
    /* The device at hand may lack something that a GPU has. */
    if (is_unbuilt && compiled.status == KB_OK)
        run.status = KB_EUNSUPPORTED;

    out->gpu = compiled.status == KB_OK ? arch : NULL;
    const char *cause = strstr(run.error.message, "): ");
    if (run.status == KB_OK)
        out->device = kb_strdup(run.device);
    else
        out->why_not_run = kb_strdup(cause ? cause + strlen("): ") : run.error.message);
    free(compiled.device);
    free(run.device);
    if (is_final(&compiled))
        return kb_fail(err, compiled.status, "for %s, %s", arch, compiled.error.message);
    return is_final(&run) ? kb_fail(err, run.status, "%s", run.error.message) : KB_OK;
}

int kb_try_task(kb_task_trial *out, const char *path, const kb_settings *settings, kb_error *err)
{
    *out = (kb_task_trial){0};
    kb_task *task;
    int status = kb_task_open(&task, path, err);
    if (status == KB_OK)
        status = try_open_task(out, task, settings, err);
    kb_task_free(task);
    return status;
}

void kb_task_trial_free(kb_task_trial *trial)
{
    free(trial->device);
    free(trial->why_not_run);
}
