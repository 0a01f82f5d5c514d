/* `start` opens the start screen, where the user puts a command line together, and then runs that.
 */
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "app/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/screen.h"
#include "core/options.h"
#include "sessions/recording.h"
#include "spec/task/bundled.h"

#define FIRST_TASK "rmsnorm" /* It gets faster within seconds on any device. */
#define SECONDS_A_DAY 86400.0

static void offer_task(kb_tui_choices *tasks, const char *name)
{
    kb_task *task;
    kb_error ignored;
    if (kb_task_open(&task, name, &ignored) == KB_OK)
        kb_tui_choices_add(tasks, name, task->about ? task->about : "");
    kb_task_free(task);
}

static void offer_tasks(kb_tui_choices *tasks)
{
    if (kb_path_exists(KB_TASK_FILE))
        offer_task(tasks, KB_TASK_FILE);
    offer_task(tasks, FIRST_TASK);
    kb_catalogue catalogue = kb_catalogue_read();
    KB_EACH (listing, catalogue) {
        char *about =
            kb_format("%s%s%s", listing->group, *listing->group ? ": " : "", listing->about);
        if (strcmp(listing->name, FIRST_TASK) != 0)
            kb_tui_choices_add(tasks, listing->name, about);
        free(about);
    }
    kb_catalogue_free(&catalogue);
    kb_tui_choices_add(tasks, "", "Your own folder or .ini file, or one like relu:bf16.");
}

static void offer_models(kb_tui_choices *models, const kb_settings *settings)
{
    const char *configured = kb_setting_string(settings, &kb_option_model);
    if (strcmp(configured, "none") != 0)
        kb_tui_choices_add(models, configured, "From your settings.");
    kb_tui_choices_add(models, "none", "Free: only tunes the kernel's numbers.");
    kb_tui_choices_add(models, "openai:", "A model, by name, rewrites it. Needs OPENAI_API_KEY.");
    kb_tui_choices_add(models, "anthropic:", "Likewise. Needs ANTHROPIC_API_KEY.");
    kb_tui_choices_add(models, "exec:", "A command that reads a prompt and prints a reply.");
    kb_tui_choices_add(models, "folder:", "Prompts and replies as files in a folder.");
}

static void offer_lesson(kb_tui_choices *lessons, const char *name)
{
    kb_saved saved;
    kb_error ignored;
    if (kb_saved_read(&saved, name, &ignored) == KB_OK && kb_state_device(saved.state)) {
        char *about = kb_format(
            "%d steps, to %.0f times the speed on %s.", KB_LAST_ID(saved.state->candidates),
            kb_state_speedup(saved.state, saved.state->best), kb_state_device(saved.state)->name);
        kb_tui_choices_add(lessons, name, about);
        free(about);
    }
    kb_saved_close(&saved);
}

/* The bundled lessons come first, and then any that lie in the current folder. */
static void offer_lessons(kb_tui_choices *lessons)
{
    kb_words names = kb_recording_list_bundled();
    glob_t found = {0};
    glob(KB_LESSON_PREFIX "*" KB_RECORDING_ENDING, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        KB_PUSH(names, kb_strdup(found.gl_pathv[i]));
    globfree(&found);
    KB_EACH (name, names) {
        if (kb_is_lesson(*name))
            offer_lesson(lessons, *name);
    }
    kb_words_free(&names);
}

static double seconds_since_change(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? kb_clock_wall() - (double)facts.st_mtime : INFINITY;
}

static int newest_first(const void *first, const void *second)
{
    double difference =
        seconds_since_change(*(char *const *)first) - seconds_since_change(*(char *const *)second);
    return (difference > 0.5) - (difference < -0.5);
}

static void offer_session(kb_tui_choices *sessions, const char *database)
{
    char *folder = kb_path_folder(database);
    double age = fmax(seconds_since_change(database), 0);
    char *about = age < 2 * SECONDS_A_DAY ? kb_format("%s ago", kb_label_duration(age).text)
                                          : kb_format("%.0f days ago", age / SECONDS_A_DAY);
    kb_error holder;
    bool is_live = kb_session_probe(folder, &holder) == KB_EBUSY;
    kb_tui_choices_add(sessions, folder, is_live ? "running now" : about);
    free(about);
    free(folder);
}

static void offer_sessions(kb_tui_choices *sessions)
{
    glob_t found = {0};
    glob("{" KB_SESSIONS_FOLDER "/,}*/" KB_SESSION_DATABASE, GLOB_BRACE, NULL, &found);
    if (found.gl_pathc > 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
    for (size_t i = 0; i < found.gl_pathc; i++)
        offer_session(sessions, found.gl_pathv[i]);
    globfree(&found);
}

/* The options of `start` are passed on to the chosen command, except those that the screen offered.
 */
static int dispatch(kb_words *words, const kb_settings *given, kb_error *err)
{
    KB_EACH (setting, *given) {
        bool was_offered = strcmp(setting->name, kb_option_device.name) == 0 ||
                           strcmp(setting->name, kb_option_model.name) == 0;
        if (!was_offered)
            KB_PUSH(*words, kb_format("--%s=%s", setting->name, setting->value));
    }
    return kb_cli_dispatch((int)words->count, (const char *const *)words->items, err);
}

static int start(const kb_invocation *invocation, kb_error *err)
{
    kb_tui_menu menu = {
        .settings = &invocation->settings,
        .list_devices = kb_screen_list_devices,
        .stop_descriptor = kb_stop_descriptor(),
    };
    offer_tasks(&menu.tasks);
    offer_models(&menu.models, &invocation->settings);
    offer_lessons(&menu.lessons);
    offer_sessions(&menu.sessions);
    kb_words words = {0};
    int status = kb_tui_start(&words, &menu, err);
    if (status == KB_OK && words.count > 0)
        status = dispatch(&words, &invocation->given, err);
    kb_words_free(&words);
    kb_tui_choices_free(&menu.tasks);
    kb_tui_choices_free(&menu.models);
    kb_tui_choices_free(&menu.lessons);
    kb_tui_choices_free(&menu.sessions);
    return status;
}

const kb_subcommand kb_subcommand_start = {
    .name = "start",
    .operands = "",
    .about =
        "choose a task, a lesson or a saved session on the screen; this is the default command",
    .example = "start --theme light",
    .groups = KB_GROUP_SCREEN,
    .run = start,
};
