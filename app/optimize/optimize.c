#include "app/optimize/optimize.h"

#include <errno.h>
#include <unistd.h>

#include "app/apply/apply.h"
#include "app/capture.h"
#include "app/optimize/handover.h"
#include "app/options.h"
#include "app/print.h"
#include "app/stop.h"
#include "app/suite/portions.h"
#include "base/clock.h"
#include "base/file.h"
#include "project/capture/options.h"

#define ASKING_SECONDS 0.2

static bool is_stopping(void)
{
    return atomic_load(kb_stop_flag());
}

/* The program, its build and the paths among their options all assume the program's folder. */
static int enter_programs_folder(kb_optimization *self, kb_error *err)
{
    const char *wanted = self->recipe.program.folder;
    char *here = kb_path_absolute(".");
    bool is_there = strcmp(here, wanted) == 0;
    free(here);
    if (is_there)
        return KB_OK;
    char *folder = kb_path_absolute(self->folder);
    free(self->folder);
    self->folder = folder;
    if (chdir(wanted) == 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "cannot enter the program's folder %s: %s; if it has moved, go there and give "
                   "the command again after --",
                   wanted, strerror(errno));
}

static void make_portable(kb_settings *given)
{
    kb_search_make_portable(given);
    const char *approved = kb_setting_string(given, &kb_option_in);
    char *folder = approved ? kb_path_absolute(approved) : NULL;
    if (folder)
        kb_settings_set(given, kb_option_in.name, folder);
    free(folder);
}

int kb_optimization_read(kb_optimization *out, const kb_optimize_request *request, kb_error *err)
{
    *out = (kb_optimization){kb_strdup(request->folder), .suite.lock = -1,
                             .is_new = !kb_path_exists(request->folder)};
    kb_settings_merge(&out->given, request->given);
    make_portable(&out->given);
    int status = kb_recipe_make(&out->recipe, out->folder, request->command, &out->given, err);
    if (status == KB_OK)
        status = enter_programs_folder(out, err);
    if (status == KB_OK)
        status = kb_suite_read(&out->suite, out->folder, err);

    out->configured = request->configured;
    out->settings = kb_settings_combine(&out->given, out->configured);
    kb_settings_merge(&out->settings, &out->recipe.options);
    kb_apply_request unused;
    return status == KB_OK ? kb_apply_request_read(&unused, &out->settings, err) : status;
}

void kb_optimization_close(kb_optimization *self)
{
    kb_relay_free(self->relay);
    kb_suite_close(&self->suite);
    kb_recipe_free(&self->recipe);
    kb_settings_free(&self->settings);
    kb_settings_free(&self->given);
    free(self->stop_notice);
    free(self->folder);
}

static bool has_build(const kb_optimization *self)
{
    return kb_setting_string(&self->settings, &kb_option_build) != NULL;
}

static bool is_searched(const kb_optimization *self)
{
    const kb_manifest *manifest = &self->suite.manifest;
    return manifest->is_captured && kb_suite_is_spent(&self->suite) &&
           !kb_manifest_has_portions_left(manifest);
}

static kb_apply_request apply_request_of(const kb_optimization *self)
{
    kb_apply_request request;
    kb_error ignored; /* The options were checked when they were read. */
    kb_apply_request_read(&request, &self->settings, &ignored);
    request.command = kb_recipe_command(&self->recipe);
    return request;
}

static size_t expected_tasks(const kb_optimization *self)
{
    if (self->suite.manifest.is_captured)
        return self->suite.manifest.tasks.count;
    const char *named = kb_setting_string(&self->settings, &kb_option_kernel);
    if (!named)
        return (size_t)kb_setting_integer(&self->settings, &kb_option_top);
    size_t count = 0;
    for (kb_span line, rest = kb_span_of(named); kb_span_next_line(&line, &rest);)
        count++;
    return count;
}

kb_planned_runs kb_optimization_runs(const kb_optimization *self)
{
    kb_planned_runs runs = {.capture = self->suite.manifest.is_captured ? 0 : KB_CAPTURE_MOST_RUNS,
                            .kernels = expected_tasks(self)};
    if (has_build(self) && runs.kernels > 0) {
        kb_apply_request request = apply_request_of(self);
        runs.proof = kb_apply_usual_runs(&request, runs.kernels);
        runs.most_proof = kb_apply_most_runs(&request, runs.kernels);
    }
    return runs;
}

char *kb_optimization_announce(const kb_optimization *self)
{
    kb_planned_runs runs = kb_optimization_runs(self);
    bool will_run = runs.capture + runs.proof > 0;
    kb_buffer text = {0};
    if (runs.capture > 0)
        kb_buffer_printf(&text, "The capture runs the program up to %zu times. ", runs.capture);
    if (runs.proof > 0)
        kb_buffer_printf(
            &text, "To prove new results for %s, the program runs %s as a rule, and at most %zu. ",
            kb_label_counted((int64_t)runs.kernels, "kernel", "kernels").text,
            kb_label_counted((int64_t)runs.proof, "time", "times").text, runs.most_proof);
    double limit_s = kb_setting_real(&self->settings, &kb_option_run_limit);
    if (!will_run)
        kb_buffer_puts(&text, "The program will not run.");
    else if (limit_s > 0)
        kb_buffer_printf(&text, "Each run is stopped after %g s.", limit_s);
    else
        kb_buffer_puts(&text, "To limit each run, give --run-limit.");
    if (!has_build(self))
        kb_buffer_puts(&text, " Without --build, your source stays as it is.");
    return kb_buffer_take(&text);
}

static int prepare_suite(kb_optimization *self, kb_error *err)
{
    kb_suite_close(&self->suite);
    int status = kb_suite_read(&self->suite, self->folder, err);
    return status == KB_OK ? kb_suite_prepare(&self->suite, &self->given, self->configured, err)
                           : status;
}

static int take_folder(kb_optimization *self, kb_error *err)
{
    int status = prepare_suite(self, err);
    if (status != KB_EBUSY || !kb_handover_ask(self->folder))
        return status;
    kb_print(stderr, "optimize is running in %s already, and is saving its work to hand over.\n",
             self->folder);
    while (status == KB_EBUSY && !is_stopping()) {
        kb_clock_sleep(ASKING_SECONDS);
        status = prepare_suite(self, err);
    }
    return status;
}

static void show_folder(kb_optimization *self)
{
    bool is_captured = self->suite.manifest.is_captured;
    kb_overview overview = is_captured ? kb_suite_overview(&self->suite.manifest)
                                       : kb_overview_of_ranking(&self->recipe.program);
    overview.budget = is_captured ? kb_program_budgets(&self->suite).samples : overview.budget;
    kb_relay_set_overview(self->relay, overview);
}

/* A proof says nothing about another build, another test or another copy of the project. */
static void forget_proof(const kb_optimization *self)
{
    char *path = kb_path_join(self->folder, KB_PROOF_FILE);
    unlink(path);
    free(path);
}

int kb_optimization_prepare(kb_optimization *self, FILE *progress, kb_error *err)
{
    int status = take_folder(self, err);
    if (status == KB_OK && self->recipe.is_changed)
        forget_proof(self);
    if (status == KB_OK)
        status = kb_recipe_write(&self->recipe, self->folder, err);
    if (status != KB_OK)
        return status;
    kb_settings_merge(&self->settings, &self->suite.settings);
    kb_settings_merge(&self->settings, &self->recipe.options);
    self->relay = kb_relay_new(self->folder, has_build(self), progress);
    show_folder(self);
    char *announcement = kb_optimization_announce(self);
    kb_relay_say(self->relay, announcement);
    free(announcement);
    return KB_OK;
}

static void report_capture(const char *line, const kb_kernel_ranking *ranking, void *payload)
{
    const kb_optimization *self = payload;
    kb_relay_say(self->relay, line);
    if (ranking)
        kb_relay_set_overview(self->relay, kb_overview_of_ranking(ranking));
}

static int capture(kb_optimization *self, kb_error *err)
{
    kb_capture_request request = {
        .folder = self->folder,
        .argv = kb_recipe_command(&self->recipe),
        .settings = &self->settings,
        .cancel = kb_stop_flag(),
        .report = report_capture,
        .payload = self,
    };
    kb_kernel_ranking ranking;
    int status = kb_capture(&ranking, &request, err);
    kb_kernel_ranking_free(&ranking);
    if (status == KB_OK)
        status = kb_manifest_read_ranking(&self->suite.manifest, err);
    else if (self->is_new && !is_stopping())
        kb_folder_remove(self->folder);
    show_folder(self);
    return status;
}

/* Without a screen, this is said once the suite has ended. */
static void say_what_it_waits_for(kb_optimization *self)
{
    char *advice = kb_suite_describe_wait(&self->suite);
    if (*advice && atomic_load(&self->is_steered))
        kb_relay_say(self->relay, advice);
    free(advice);
}

static void report_search(const kb_suite_progress *progress, void *payload)
{
    kb_optimization *self = payload;
    KB_EACH (task, progress->running)
        kb_relay_note_start(self->relay, *task);
    if (!progress->news)
        return;
    kb_relay_say(self->relay, progress->news);
    if (progress->done == progress->total)
        say_what_it_waits_for(self);
    show_folder(self);
}

static void follow_search(const kb_suite_task *task, const kb_search *search, const kb_event *event,
                          void *payload)
{
    const kb_optimization *self = payload;
    kb_relay_follow(self->relay, task, search, event);
}

static int search(kb_optimization *self, kb_error *err)
{
    if (self->suite.manifest.tasks.count == 0)
        return kb_fail(err, KB_ENOTFOUND, "no kernel of the program could be given a task");
    kb_relay_begin(self->relay, KB_STAGE_SEARCH);
    say_what_it_waits_for(self);
    kb_suite_rules rules = kb_suite_rules_of(&self->settings);
    rules.report = report_search;
    rules.follow = follow_search;
    rules.is_steered = &self->is_steered;
    rules.payload = self;
    int status = kb_suite_run(&self->suite, &rules, err);
    show_folder(self);
    return status;
}

static void report_proof(const char *text, void *payload)
{
    const kb_optimization *self = payload;
    kb_relay_say(self->relay, text);
}

static int prove(kb_optimization *self, kb_error *err)
{
    kb_optimize_status now = kb_relay_status(self->relay);
    bool is_proved = now.overview.is_proved;
    bool has_gain = kb_overview_has_gain(&now.overview);
    kb_optimize_status_free(&now);
    if (!has_gain) {
        kb_relay_say(self->relay,
                     "No search has found a faster kernel, so there is nothing to prove.");
        return KB_OK;
    }
    kb_relay_begin(self->relay, KB_STAGE_PROOF);
    if (is_proved)
        return KB_OK;
    kb_apply_request request = apply_request_of(self);
    request.folder = kb_setting_string(&self->given, &kb_option_in);
    request.report = report_proof;
    request.payload = self;
    kb_apply_result result;
    int status = kb_apply_folder(&result, self->folder, &request, err);
    if (status == KB_ECLOSED)
        self->stop_notice = kb_strdup(err->message);
    if (result.notices.size > 0)
        kb_relay_say(self->relay, result.notices.data);
    if (status == KB_OK) {
        char *outcome = kb_apply_describe(&result, &request);
        kb_relay_say(self->relay, outcome);
        free(outcome);
    }
    kb_apply_result_free(&result);
    show_folder(self);
    return status;
}

int kb_optimization_run(kb_optimization *self, kb_error *err)
{
    kb_handover *handover =
        kb_handover_offer(self->folder, kb_suite_rules_of(&self->settings).deadline);
    int status = self->suite.manifest.is_captured ? KB_OK : capture(self, err);
    if (status == KB_OK && !is_stopping())
        status = search(self, err);
    bool is_complete = status == KB_OK && is_searched(self);
    if (is_complete && has_build(self)) {
        status = is_stopping() ? KB_ECLOSED : prove(self, err);
        is_complete = status == KB_OK;
    }
    if (status == KB_ECLOSED && is_stopping())
        status = KB_OK;
    if (status == KB_OK)
        status = kb_suite_check_failures(&self->suite, err);
    kb_handover_free(handover);
    kb_relay_end(self->relay, is_complete && status == KB_OK,
                 status == KB_OK ? NULL : err->message);
    return status;
}
