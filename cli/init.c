/* `init` writes a task beside the user's own kernel file. It never replaces a file. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "app/try_task.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "core/options.h"
#include "eval/host/eval.h"
#include "eval/host/watcher.h"
#include "project/init/draft.h"
#include "spec/kernel/source.h"

static const kb_option option_entry = {
    .name = "entry",
    .type = KB_OPTION_STRING,
    .placeholder = "NAME",
    .help = "the host function or GPU function to write the task for, if the file has several",
};

static const kb_option option_unchecked = {
    .name = "unchecked",
    .type = KB_OPTION_FLAG,
    .help = "write the draft from the text alone, without running it, to finish it by hand",
    .one_off = true,
};

typedef struct {
    const char *source;
    char *task;
    char *copy;
    char *origin;
} paths;

static paths paths_beside(const char *source)
{
    const char *dot = strrchr(kb_path_name(source), '.');
    int stem = (int)(dot && dot != kb_path_name(source) ? (size_t)(dot - source) : strlen(source));
    return (paths){source, kb_format("%.*s.ini", stem, source),
                   kb_format("%.*s.launch.cu", stem, source),
                   kb_format("%.*s.origin.json", stem, source)};
}

static int refuse_to_replace(const char *path, kb_error *err)
{
    return kb_fail(err, KB_EINPUT, "%s already exists; edit it, or move it away and try again",
                   path);
}

static int create(const char *path, const char *text, kb_error *err)
{
    FILE *file = fopen(path, "wxe");
    if (!file && errno == EEXIST)
        return refuse_to_replace(path, err);
    if (!file)
        return kb_fail(err, KB_EIO, "cannot write %s: %s", path, strerror(errno));
    bool written = fputs(text, file) >= 0;
    if (fclose(file) == 0 && written)
        return KB_OK;
    int status = kb_fail(err, KB_EIO, "cannot write %s: %s", path, strerror(errno));
    unlink(path);
    return status;
}

static void discard(const kb_draft *draft, const paths *where)
{
    unlink(where->task);
    if (draft->copy)
        unlink(where->copy);
    if (draft->origin)
        unlink(where->origin);
}

static int save(const kb_draft *draft, const paths *where, kb_error *err)
{
    kb_draft saved = {0};
    int status = create(where->task, draft->task, err);
    if (status != KB_OK)
        return status;
    if (draft->copy)
        status = create(where->copy, draft->copy, err);
    saved.copy = status == KB_OK ? draft->copy : NULL;
    if (status == KB_OK && draft->origin)
        status = create(where->origin, draft->origin, err);
    if (status != KB_OK)
        discard(&saved, where);
    return status;
}

static void print_json(const kb_draft *draft, const paths *where, const kb_task_trial *trial)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "task", where->task);
    kb_json_add_string(object, "function", draft->function);
    kb_json_add_string(object, "reference", draft->copy ? where->copy : where->source);
    kb_json_add_string(object, "checked_on", trial->device);
    kb_json_add_string(object, "compiled_for", trial->gpu);
    kb_print_json(object);
}

static void print_text(const kb_draft *draft, const paths *where, const kb_task_trial *trial,
                       const kb_invocation *invocation)
{
    kb_print(stdout, "Wrote %s, a task for %s.\n", where->task, draft->function);
    if (draft->copy)
        kb_print(stdout, "Wrote %s, a copy of the kernel that says how to launch it.\n",
                 where->copy);
    if (draft->origin)
        kb_print(stdout, "Wrote %s, which says where the kernel came from.\n", where->origin);
    if (trial->device)
        kb_print(stdout, "The kernel passes the task's checks on %s.\n", trial->device);
    if (trial->why_not_run)
        kb_print(stdout, "The task is unchecked, since it could not be run here: %.*s\n",
                 (int)strcspn(trial->why_not_run, "\n"), trial->why_not_run);
    if (trial->gpu)
        kb_print(stdout, "It compiles for %s.\n", trial->gpu);
    bool has_guess = strstr(draft->task, "GUESS") || (draft->copy && strstr(draft->copy, "GUESS"));
    kb_print(stdout, "%s: kbench-tui run %s",
             has_guess ? "Check the lines marked GUESS, and then" : "Next",
             kb_shell_path(where->task).text);
    const char *python = kb_settings_find(&invocation->given, kb_option_python.name);
    if (python)
        kb_print(stdout, " --python %s", kb_shell_path(python).text);
    kb_print(stdout, "\n");
}

/* A compiler's message is cut, so that there is room for the advice. */
static int refuse(const kb_draft *draft, kb_error *err)
{
    kb_buffer advice = {0};
    if (draft->missing_header)
        kb_buffer_printf(
            &advice,
            "The header %.200s was not found. A compile_commands.json would say where it is.\n",
            draft->missing_header);
    kb_buffer_puts(&advice,
                   "No task was written. With --unchecked, init writes a draft for you to finish.");
    if (!strstr(err->message, "gen.py"))
        kb_buffer_puts(&advice,
                       " If its inputs need a structure, make them with 'inputs = gen.py'.");
    kb_error_set(err, KB_EINPUT, "%.1400s\n%s", err->message, advice.data);
    kb_buffer_free(&advice);
    return KB_EINPUT;
}

typedef struct {
    const char *source;
    const paths *where;
    const kb_settings *settings;
    kb_draft draft;
    kb_task_trial trial;
} job;

/* Leaves no file behind if the task fails its check. */
static int draft_and_check(job *self, const kb_draft_request *request, kb_error *err)
{
    kb_draft_free(&self->draft);
    kb_task_trial_free(&self->trial);
    self->trial = (kb_task_trial){0};
    int status = kb_draft_make(&self->draft, request, err);
    if (status == KB_OK)
        status = save(&self->draft, self->where, err);
    if (status != KB_OK || !request->watcher)
        return status;
    status = kb_try_task(&self->trial, self->where->task, self->settings, err);
    if (status != KB_OK)
        discard(&self->draft, self->where);
    return status;
}

/* If both attempts fail, the first one's error is the plainer. */
static int draft_twice(job *self, kb_draft_request request, kb_error *err)
{
    int status = draft_and_check(self, &request, err);
    if (status != KB_EINPUT || !self->draft.was_watched)
        return status;
    kb_error second = {0};
    request.lists_sizes = true;
    status = draft_and_check(self, &request, &second);
    if (status != KB_EINPUT)
        *err = second;
    return status;
}

static int write_cpp_task(job *self, kb_error *err)
{
    /* The name is kept even if it is a link, since the task lies beside it. */
    const paths *where = self->where;
    char *folder = kb_path_folder(where->source);
    char *real_folder = realpath(folder, NULL);
    char *path = real_folder ? kb_path_join(real_folder, kb_path_name(where->source)) : NULL;
    kb_watcher watcher = kb_watcher_open(self->settings);
    kb_draft_request request = {
        .source = self->source,
        .file = kb_path_name(where->source),
        .copy = kb_path_name(where->copy),
        .entry = kb_setting_string(self->settings, &option_entry),
        .path = path,
        .origin = kb_path_name(where->origin),
        .watcher = kb_setting_flag(self->settings, &option_unchecked) ? NULL : &watcher,
    };
    int status = draft_twice(self, request, err);
    kb_watcher_close(&watcher);
    free(path);
    free(real_folder);
    free(folder);
    return status == KB_EINPUT && self->draft.task ? refuse(&self->draft, err) : status;
}

static int write_python_task(job *self, kb_error *err)
{
    self->draft.function = kb_strdup("Model");
    int status = kb_eval_draft_task(&self->draft.task, kb_path_name(self->where->source),
                                    self->source, self->settings, err);
    return status == KB_OK ? save(&self->draft, self->where, err) : status;
}

static int write_task(const char *source, const paths *where, const kb_invocation *invocation,
                      kb_error *err)
{
    job self = {.source = source, .where = where, .settings = &invocation->settings};
    int status =
        kb_source_is_python(source) ? write_python_task(&self, err) : write_cpp_task(&self, err);
    if (status == KB_OK && kb_setting_flag(self.settings, &kb_option_json))
        print_json(&self.draft, where, &self.trial);
    else if (status == KB_OK)
        print_text(&self.draft, where, &self.trial, invocation);
    kb_task_trial_free(&self.trial);
    kb_draft_free(&self.draft);
    return status;
}

static int init(const kb_invocation *invocation, kb_error *err)
{
    char *source;
    if (kb_file_read_text(&source, invocation->operands.items[0], err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s", err->message);
    paths where = paths_beside(invocation->operands.items[0]);
    int status = kb_path_exists(where.task) ? refuse_to_replace(where.task, err)
                                            : write_task(source, &where, invocation, err);
    free(where.origin);
    free(where.copy);
    free(where.task);
    free(source);
    return status;
}

const kb_subcommand kb_subcommand_init = {
    .name = "init",
    .operands = "FILE",
    .about = "write a task for your own kernel file, or for a KernelBench problem",
    .example = "init my.cu",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_entry, &option_unchecked, &kb_option_device,
                                          &kb_option_python, NULL},
    .run = init,
};
