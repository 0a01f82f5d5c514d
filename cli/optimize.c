/* `optimize` takes a program through capture, search and proof, on the screen or without it. */
#include "app/optimize/optimize.h"

#include "app/apply/apply.h"
#include "app/stop.h"
#include "base/file.h"
#include "cli/screen.h"
#include "cli/suite.h"
#include "core/options.h"
#include "project/capture/options.h"
#include "tui/program.h"

static const kb_option option_dry_run = {
    .name = "dry-run",
    .type = KB_OPTION_FLAG,
    .help = "say how often the program would run, and run nothing",
    .one_off = true,
};

/* The work runs on a thread of its own while the screen is open. */
typedef struct {
    kb_optimization *optimization;
    int status;
    kb_error failure;
} background_work;

static void *work(void *payload)
{
    background_work *self = payload;
    self->status = kb_optimization_run(self->optimization, &self->failure);
    return NULL;
}

static kb_optimize_status get_status(void *payload)
{
    const kb_optimization *optimization = payload;
    return kb_relay_status(optimization->relay);
}

static int show_search(kb_tui_ending *out, const char *task, void *payload, kb_error *err)
{
    const kb_optimization *optimization = payload;
    kb_shown_session shown;
    int status = kb_relay_open_search(&shown, optimization->relay, task, err);
    if (status != KB_OK)
        return status;
    /* --time is for all the searches, so the panes must not count it down for this one. */
    kb_settings settings = {0};
    kb_settings_merge(&settings, &optimization->settings);
    kb_settings_set(&settings, kb_option_time.name, "0");
    shown.settings = &settings;
    shown.stop_descriptor = kb_stop_descriptor();
    kb_tui_session session = kb_screen_session(&shown);
    session.is_nested = true;
    status = kb_tui_run(out, &session, err);
    kb_relay_close_search(optimization->relay);
    kb_settings_free(&settings);
    return status;
}

static void leave_screen(kb_optimization *optimization, kb_tui_ending ending)
{
    if (ending == KB_TUI_QUIT) {
        kb_stop_request();
        return;
    }
    if (ending == KB_TUI_DETACH)
        kb_print(stdout, "The work goes on. To bring it back: kbench-tui optimize %s\n",
                 kb_shell_path(optimization->folder).text);
    kb_screen_detach();
}

static int run_on_screen(kb_optimization *optimization, kb_error *err)
{
    background_work background = {.optimization = optimization};
    atomic_store(&optimization->is_steered, true);
    pthread_t thread = kb_thread_start("optimize", work, &background);
    kb_tui_program program = {optimization->folder, &optimization->settings,
                              kb_stop_descriptor(), get_status,
                              show_search,          optimization};
    kb_tui_ending ending;
    if (kb_tui_run_program(&ending, &program, err) == KB_OK)
        leave_screen(optimization, ending);
    else
        kb_print(stderr, "kbench-tui: %s; going on without the screen\n", err->message);
    atomic_store(&optimization->is_steered, false);
    pthread_join(thread, NULL);
    *err = background.failure;
    return background.status;
}

static void say_what_is_left(const kb_optimization *optimization)
{
    kb_shell_word folder = kb_shell_path(optimization->folder);
    kb_optimize_status status = kb_relay_status(optimization->relay);
    char *advice = kb_suite_describe_wait(&optimization->suite);
    kb_print(stderr, "%s", advice);
    free(advice);
    if (optimization->stop_notice)
        kb_print(stderr, "%s\n", optimization->stop_notice);
    if (!status.is_complete)
        kb_print(stderr, "go on with: kbench-tui optimize %s\n", folder.text);
    else if (!kb_overview_has_gain(&status.overview))
        kb_print(stderr, "to search further: kbench-tui optimize %s --model M --budget N\n",
                 folder.text);
    else if (!status.has_proof_stage)
        kb_print(stderr,
                 "to put the results into your program: kbench-tui optimize %s --build COMMAND\n",
                 folder.text);
    else
        kb_print(stderr,
                 "for a report: kbench-tui export %s -o report.html\nto take the changes out: "
                 "kbench-tui apply %s --undo\n",
                 folder.text, folder.text);
    kb_optimize_status_free(&status);
}

static int print_results(const kb_optimization *optimization, bool as_json, kb_error *err)
{
    const kb_manifest *manifest = &optimization->suite.manifest;
    int status = KB_OK;
    if (manifest->is_captured || as_json)
        status = kb_suite_show(optimization->folder, as_json, err);
    fflush(stdout);
    if (kb_path_exists(optimization->folder) &&
        (!manifest->is_captured || manifest->tasks.count > 0))
        say_what_is_left(optimization);
    return status;
}

static void print_plan(const kb_optimization *optimization, bool as_json, FILE *stream)
{
    if (as_json) {
        kb_planned_runs runs = kb_optimization_runs(optimization);
        cJSON *object = cJSON_CreateObject();
        kb_json_add_integer(object, "capture_runs", (int64_t)runs.capture);
        kb_json_add_integer(object, "proof_runs", (int64_t)runs.proof);
        kb_json_add_integer(object, "most_proof_runs", (int64_t)runs.most_proof);
        kb_print_json(object);
        return;
    }
    char *announcement = kb_optimization_announce(optimization);
    kb_print(stream, "%s\n", announcement);
    free(announcement);
}

static int run_and_print(kb_optimization *optimization, const kb_settings *settings, kb_error *err)
{
    bool has_screen = kb_wants_screen(settings);
    int status = has_screen ? kb_screen_prepare(settings, err) : KB_OK;
    kb_stop_descriptor();
    if (status == KB_OK)
        status = kb_optimization_prepare(optimization, has_screen ? NULL : stderr, err);
    if (status != KB_OK)
        return status;
    if (has_screen)
        print_plan(optimization, false, stderr);
    status = has_screen ? run_on_screen(optimization, err) : kb_optimization_run(optimization, err);
    if (status != KB_OK && !optimization->suite.manifest.is_captured)
        return status;
    kb_error later;
    int printed = print_results(optimization, kb_setting_flag(settings, &kb_option_json),
                                status == KB_OK ? err : &later);
    return status == KB_OK ? printed : status;
}

/* The caller frees *out. */
static int find_folder(char **out, const kb_invocation *invocation, kb_error *err)
{
    size_t named = invocation->operands_before_dashes;
    bool has_command = invocation->operands.count > named;
    bool has_session = kb_settings_find(&invocation->given, kb_option_session.name);
    *out = NULL;
    if (named > 1 || (named == 0 && !has_command && !has_session))
        return kb_fail(err, KB_EINPUT,
                       "optimize needs your program's command after --, as in 'kbench-tui optimize "
                       "--build make -- ./train', or a folder to go on with");
    if (named == 1 && has_session)
        return kb_fail(err, KB_EINPUT, "%s and --session both name the folder; give one of them",
                       invocation->operands.items[0]);
    *out = named == 1 ? kb_saved_locate(invocation->operands.items[0])
                      : kb_search_new_path(&invocation->given, "optimize");
    return KB_OK;
}

static int optimize(const kb_invocation *invocation, kb_error *err)
{
    char *folder;
    if (find_folder(&folder, invocation, err) != KB_OK)
        return KB_EINPUT;
    const char **command = kb_alloc(invocation->operands.count + 1, sizeof *command);
    for (size_t i = invocation->operands_before_dashes; i < invocation->operands.count; i++)
        command[i - invocation->operands_before_dashes] = invocation->operands.items[i];
    kb_optimize_request request = {folder, command[0] ? command : NULL, &invocation->given,
                                   &invocation->configured};
    const kb_settings *settings = &invocation->settings;
    kb_optimization optimization;
    int status = kb_optimization_read(&optimization, &request, err);
    if (status == KB_OK && kb_setting_flag(settings, &option_dry_run))
        print_plan(&optimization, kb_setting_flag(settings, &kb_option_json), stdout);
    else if (status == KB_OK)
        status = run_and_print(&optimization, settings, err);
    kb_optimization_close(&optimization);
    free(command);
    free(folder);
    return status;
}

const kb_subcommand kb_subcommand_optimize = {
    .name = "optimize",
    .operands = "[FOLDER] [-- COMMAND...]",
    .about = "make a program faster: capture its kernels, search each, and prove the results in it",
    .example = "optimize --build make --model anthropic:NAME -- ./train --steps 20",
    .groups = KB_GROUPS_OF_A_SEARCH,
    .options =
        (const kb_option *const[]){&kb_option_build, &kb_option_verify, &kb_option_run_limit,
                                   &kb_option_timed_runs, &kb_option_top, &kb_option_kernel,
                                   &kb_option_precision, &kb_option_source, &kb_option_in,
                                   &kb_option_jobs, &kb_option_stop_after, &option_dry_run, NULL},
    .main_options =
        (const kb_option *const[]){&kb_option_build, &kb_option_verify, &kb_option_run_limit,
                                   &kb_option_model, &kb_option_budget, &kb_option_time,
                                   &kb_option_session, &option_dry_run, NULL},
    .run = optimize,
};
