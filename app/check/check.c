/* Reads the files, judges them on one open device, and ranks them if there are several. */
#include "app/check/check.h"

#include <math.h>
#include <string.h>

#include "app/device.h"
#include "app/options.h"
#include "app/print.h"
#include "app/summary.h"
#include "app/trust.h"
#include "eval/host/options.h"
#include "spec/kernel/config.h"
#include "spec/task/chosen_sizes.h"
#include "spec/task/headers.h"

/* A --config that does not fit the kernel is a mistake on the command line. A kernel that cannot be
 * parsed is let through, so that the evaluator gives it a verdict. */
static int check_config(const char *values, const char *source, const char *file,
                        const kb_task *task, kb_error *err)
{
    kb_kernel *kernel = NULL;
    kb_error ignored;
    if (kb_kernel_parse(&kernel, source, file, task, &ignored) != KB_OK)
        return KB_OK;
    kb_config config = {0};
    int status = kb_config_parse(&config, kernel, values, err);
    kb_kernel_free(kernel);
    return status == KB_OK ? KB_OK : kb_fail(err, KB_EINPUT, "--config: %s", err->message);
}

static int choose_sizes(kb_task **task, const char *choices, kb_error *err)
{
    kb_task *chosen;
    if (kb_task_at_sizes(&chosen, *task, choices, err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "--size: %s. A size of this task looks like '%s'",
                       err->message, (*task)->sizes.items[0].label);
    kb_task_free(*task);
    *task = chosen;
    return KB_OK;
}

int kb_check_input_read(kb_check_input *out, const kb_check_request *request, kb_error *err)
{
    *out = (kb_check_input){0};
    int status = kb_task_open(&out->task, request->task, err);
    for (size_t i = 0; status == KB_OK && i < request->file_count; i++) {
        char *source;
        if (kb_task_read_candidate(&source, out->task, request->files[i], err) != KB_OK)
            return KB_EINPUT;
        KB_PUSH(out->sources, source);
        status = check_config(request->config, source, request->files[i], out->task, err);
        if (status != KB_OK && request->file_count > 1)
            kb_error_set(err, status, "%s: %s", request->files[i], err->message);
    }
    return status == KB_OK && request->sizes ? choose_sizes(&out->task, request->sizes, err)
                                             : status;
}

void kb_check_input_free(kb_check_input *input)
{
    kb_words_free(&input->sources);
    kb_task_free(input->task);
    input->task = NULL;
}

/* An inspection makes the assembly and a profile unless told not to. `check` makes them only when
 * the user asks for them. */
static kb_settings settings_for_inspection(const kb_settings *given)
{
    kb_settings settings = {0};
    kb_settings_set(&settings, kb_option_asm.name, "false");
    kb_settings_set(&settings, kb_option_profile.name, "false");
    kb_settings_merge(&settings, given);
    if (kb_setting_flag(given, &kb_option_untrusted))
        kb_settings_set(&settings, kb_option_needs_sandbox.name, "true");
    return settings;
}

static kb_job job_for(const kb_checker *checker, const char *file, const char *source,
                      const kb_checked *rival)
{
    const kb_check_request *request = checker->request;
    bool only_compiles = kb_setting_flag(request->settings, &kb_option_compile_only);
    kb_job job = {
        .kind = only_compiles ? KB_JOB_COMPILE : KB_JOB_INSPECT,
        .file = file,
        .source = source,
        .config = request->config,
        .rival_source = rival ? rival->source : checker->task->start.text,
        .rival_file = rival ? rival->file : checker->task->start.name,
        .rival_config = rival ? request->config : "",
        .best_us = NAN,
    };
    if (kb_setting_flag(request->settings, &kb_option_no_timing))
        job.rival_source = NULL;
    return job;
}

int kb_checker_open(kb_checker *out, const kb_check_request *request, const kb_check_input *input,
                    kb_error *err)
{
    *out = (kb_checker){request, input->task, kb_queue_new(), NULL};
    kb_job first = job_for(out, request->files[0], input->sources.items[0], NULL);
    kb_settings settings = settings_for_inspection(request->settings);
    kb_evaluator *evaluator;
    int status =
        kb_open_device_for_job(&evaluator, &first, input->task, &settings, out->inbox, stderr, err);
    out->evaluator = status == KB_OK ? evaluator : NULL;
    kb_settings_free(&settings);
    return status;
}

void kb_checker_close(kb_checker *checker)
{
    if (checker->evaluator)
        checker->evaluator->close(checker->evaluator);
    if (checker->inbox)
        kb_queue_free(checker->inbox, kb_message_free);
    *checker = (kb_checker){0};
}

int kb_checker_judge(kb_checked *out, const kb_checker *checker, const char *file,
                     const char *source, const kb_checked *rival, kb_error *err)
{
    kb_job job = job_for(checker, file, source, rival);
    *out = (kb_checked){file, kb_strdup(source), NULL, NAN};
    int status = kb_run_job(&out->result, checker->evaluator, &job, checker->inbox, err);
    if (status != KB_OK)
        return status;
    const kb_report *other = &out->result->rival;
    if (other->verdict.status > KB_STATUS_OK)
        kb_print(stderr, "there is no speed-up, since %s was rejected (%s): %s\n",
                 rival ? "its rival" : "the task's start", kb_status_names[other->verdict.status],
                 other->message);
    out->speedup = out->result->gain * (rival ? rival->speedup : 1);
    return KB_OK;
}

void kb_checked_free(kb_checked *checked)
{
    free(checked->source);
    kb_result_free(checked->result);
    *checked = (kb_checked){0};
}

bool kb_checked_is_correct(const kb_checked *checked)
{
    return checked->result->report.verdict.status == KB_STATUS_OK;
}

typedef struct {
    kb_checked checked;
    double speed; /* Over that of the first correct file, by their paired times. */
} ranked_file;

typedef KB_ARRAY(ranked_file) ranking;

/* Each file is timed in alternation with the fastest before it. */
static int judge_all(ranking *out, const kb_checker *checker, const kb_words *sources,
                     kb_error *err)
{
    KB_RESERVE(*out, sources->count);
    const ranked_file *fastest = NULL;
    for (size_t i = 0; i < sources->count; i++) {
        ranked_file *file = &out->items[out->count++];
        int status = kb_checker_judge(&file->checked, checker, checker->request->files[i],
                                      sources->items[i], fastest ? &fastest->checked : NULL, err);
        if (status != KB_OK)
            return status;
        file->speed = fastest ? fastest->speed * file->checked.result->gain : 1;
        if (!(file->checked.result->report.verdict.time_us > 0))
            file->speed = NAN;
        if (file->speed > (fastest ? fastest->speed : 0))
            fastest = file;
        if (kb_setting_flag(checker->request->settings, &kb_option_json))
            continue;
        kb_print(stdout, "%s", i > 0 ? "\n" : "");
        kb_checked_print(&file->checked, checker);
        fflush(stdout);
    }
    return KB_OK;
}

static int fastest_first(const void *first, const void *second)
{
    double a = fmax(((const ranked_file *)first)->speed, 0);
    double b = fmax(((const ranked_file *)second)->speed, 0);
    return (a < b) - (a > b);
}

static void print_rank(const ranked_file *file, const ranked_file *fastest,
                       const kb_checker *checker, int width)
{
    const kb_report *report = &file->checked.result->report;
    const kb_profile *profile = report->details.profile;
    kb_print(stdout, "  %-*s  ", width, file->checked.file);
    if (isnan(file->speed)) {
        kb_print(stdout, "%s\n", kb_status_names[report->verdict.status]);
        return;
    }
    kb_label time =
        kb_describe_time(report->verdict.time_us, NAN, checker->evaluator->device, checker->task);
    kb_print(stdout, "%s", time.text);
    if (file != fastest)
        kb_print(stdout, "; %sx as long", kb_label_ratio(fastest->speed / file->speed).text);
    if (profile && profile->findings.count > 0)
        kb_print(stdout, "; %s", kb_finding_title(profile->findings.items[0].kind));
    kb_print(stdout, "\n");
}

static void print_ranking(ranking *files, const kb_checker *checker)
{
    qsort(files->items, files->count, sizeof *files->items, fastest_first);
    int width = 0;
    KB_EACH (file, *files)
        width = KB_MAX(width, (int)strlen(file->checked.file));
    kb_print(stdout, "\n%s\n", isnan(files->items[0].speed) ? "in all:" : "the fastest first:");
    KB_EACH (file, *files)
        print_rank(file, files->items, checker, width);
}

static cJSON *json_of_all(const ranking *files, const kb_checker *checker)
{
    if (files->count == 1)
        return kb_checked_to_json(&files->items[0].checked, checker);
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "files");
    const ranked_file *fastest = NULL;
    KB_EACH (file, *files) {
        cJSON_AddItemToArray(list, kb_checked_to_json(&file->checked, checker));
        if (file->speed > (fastest ? fastest->speed : 0))
            fastest = file;
    }
    kb_json_add_string(object, "fastest", fastest ? fastest->checked.file : NULL);
    return object;
}

static int require_speedup(double speedup, double least, kb_error *err)
{
    if (isnan(least) || speedup >= least)
        return KB_OK;
    if (isnan(speedup))
        return kb_fail(err, KB_ECRASH, "--min-speedup cannot be met without a speed-up");
    return kb_fail(err, KB_ECRASH, "the speed-up is %.4g, which is below --min-speedup %g", speedup,
                   least);
}

static int conclude(const ranking *files, double least_speedup, kb_error *err)
{
    KB_EACH (file, *files) {
        if (!kb_checked_is_correct(&file->checked))
            return kb_fail(err, KB_ECRASH, "%s", "");
        if (require_speedup(file->checked.speedup, least_speedup, err) == KB_OK)
            continue;
        return files->count == 1
                   ? KB_ECRASH
                   : kb_fail(err, KB_ECRASH, "%s: %s", file->checked.file, err->message);
    }
    return KB_OK;
}

int kb_check_files(const kb_check_request *request, kb_error *err)
{
    kb_check_input input;
    kb_checker checker = {0};
    ranking files = {0};
    int status = kb_check_input_read(&input, request, err);
    if (status == KB_OK)
        status = kb_checker_open(&checker, request, &input, err);
    if (status == KB_OK)
        status = judge_all(&files, &checker, &input.sources, err);
    if (status == KB_OK && kb_setting_flag(request->settings, &kb_option_json))
        kb_print_json(json_of_all(&files, &checker));
    else if (status == KB_OK && files.count > 1)
        print_ranking(&files, &checker);
    if (status == KB_OK)
        status = conclude(&files, request->least_speedup, err);
    kb_checker_close(&checker);
    KB_EACH (file, files)
        kb_checked_free(&file->checked);
    free(files.items);
    kb_check_input_free(&input);
    return status;
}
