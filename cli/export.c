#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/print.h"
#include "cli/summary.h"
#include "core/kernel/python_form.h"
#include "core/util/file.h"
#include "core/util/shell.h"
#include "sessions/export/export.h"
#include "sessions/transcript.h"

static const kb_option option_output = {
    .name = "output",
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "or -o: where to write; .cu, .hip, .patch, .py, .html, .csv or .json chooses the form",
};

static const kb_option option_candidate = {
    .name = "candidate",
    .type = KB_OPTION_INTEGER,
    .placeholder = "ID",
    .help = "take this candidate instead of the best",
    .least = 1,
    .most = INT32_MAX,
};

static const kb_option option_hip = {
    .name = "hip",
    .type = KB_OPTION_FLAG,
    .help = "write HIP instead of CUDA (the default for a session on AMD)",
};

static const kb_option option_patch = {
    .name = "patch",
    .type = KB_OPTION_FLAG,
    .help = "write a patch against the task's start file",
};

static const kb_option option_against = {
    .name = "against",
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "write a patch against this file, as it is now",
};

static const kb_option option_torch = {
    .name = "torch",
    .type = KB_OPTION_FLAG,
    .help = "write a PyTorch extension, as one Python file",
};

static const kb_option option_report = {
    .name = "report",
    .type = KB_OPTION_FLAG,
    .help = "write an HTML page about the search",
};

static const kb_option option_csv = {
    .name = "csv",
    .type = KB_OPTION_FLAG,
    .help = "write a table of all candidates",
};

static const kb_option option_recording = {
    .name = "recording",
    .type = KB_OPTION_FLAG,
    .help = "write the whole session as one text file (.jsonl), which replay and show read",
};

static const kb_option option_trials = {
    .name = "trials",
    .type = KB_OPTION_FLAG,
    .help = "write the configurations of the kernel's source as CSV (also for .trials.csv)",
};

static const kb_option option_t4 = {
    .name = "t4",
    .type = KB_OPTION_FLAG,
    .help = "write them as T4 results, for other tuners (also for .t4.json)",
};

/* An ending comes before any shorter one that it ends in. */
typedef enum {
    FORM_SOURCE,
    FORM_PATCH,
    FORM_TORCH,
    FORM_REPORT,
    FORM_TRIALS,
    FORM_T4,
    FORM_CSV,
    FORM_JSON,
    FORM_RECORDING,
    FORM_COUNT,
} export_form;

static const struct {
    const kb_option *flag;
    const char *endings[2];
} forms[FORM_COUNT] = {
    [FORM_PATCH] = {&option_patch, {".patch", ".diff"}},
    [FORM_TORCH] = {&option_torch, {".py"}},
    [FORM_REPORT] = {&option_report, {".html", ".htm"}},
    [FORM_CSV] = {&option_csv, {".csv"}},
    [FORM_TRIALS] = {&option_trials, {".trials.csv"}},
    [FORM_T4] = {&option_t4, {".t4.json", ".t4"}},
    [FORM_JSON] = {&kb_option_json, {".json"}},
    [FORM_RECORDING] = {&option_recording, {KB_TRANSCRIPT_ENDING}},
};

typedef struct {
    const kb_settings *given;
    const char *output; /* NULL for standard output. */
    export_form form;
    kb_saved saved;
} export_job;

static bool has_ending(const char *path, const char *ending)
{
    if (!path || !ending || strlen(path) < strlen(ending))
        return false;
    return strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

static int choose_form(export_job *job, kb_error *err)
{
    if (kb_setting_string(job->given, &option_against))
        job->form = FORM_PATCH;
    for (export_form form = FORM_PATCH; form < FORM_COUNT; form++) {
        if (!kb_setting_flag(job->given, forms[form].flag))
            continue;
        if (job->form != FORM_SOURCE && job->form != form)
            return kb_fail(err, KB_EINPUT, "--%s and --%s are different files; export each in turn",
                           forms[job->form].flag->name, forms[form].flag->name);
        job->form = form;
    }
    for (export_form form = FORM_PATCH; job->form == FORM_SOURCE && form < FORM_COUNT; form++) {
        if (has_ending(job->output, forms[form].endings[0]) ||
            has_ending(job->output, forms[form].endings[1]))
            job->form = form;
    }
    return KB_OK;
}

static int check_output(const export_job *job, kb_error *err)
{
    if (!job->output)
        return KB_OK;
    char *target = kb_path_absolute(job->output);
    bool is_database = kb_span_starts(kb_span_of(kb_path_name(target)), KB_SESSION_DATABASE);
    free(target);
    if (is_database || kb_path_is_folder(job->output))
        return kb_fail(err, KB_EINPUT, "%s is %s; give -o the name of a file to write", job->output,
                       is_database ? "a session's database" : "a folder");
    return KB_OK;
}

static int choose_candidate(kb_id *out, const export_job *job, kb_error *err)
{
    const kb_state *state = job->saved.state;
    const char *path = kb_session_path(job->saved.session);
    kb_id asked = (kb_id)kb_setting_integer(job->given, &option_candidate);
    *out = asked != KB_NONE ? asked : state->best;
    if (*out == KB_NONE || !kb_state_device(state))
        return kb_fail(err, KB_ENOTFOUND,
                       "%s has no confirmed kernel yet; go on with: kbench-tui resume %s", path,
                       kb_shell_path(path).text);
    if (*out > KB_LAST_ID(state->candidates))
        return kb_fail(err, KB_EINPUT, "%s has no candidate %d; its last is %d", path, *out,
                       KB_LAST_ID(state->candidates));
    kb_status status = kb_state_candidate(state, *out)->status;
    if (status != KB_STATUS_OK)
        return kb_fail(err, KB_EINPUT, "candidate %d is not correct on %s (%s); choose another",
                       *out, kb_state_device(state)->name, kb_status_names[status]);
    return KB_OK;
}

static bool wants_hip(const export_job *job)
{
    if (kb_settings_find(job->given, option_hip.name))
        return kb_setting_flag(job->given, &option_hip);
    if (has_ending(job->output, ".hip") || has_ending(job->output, ".cu"))
        return has_ending(job->output, ".hip");
    return strcmp(kb_state_device(job->saved.state)->kind, "hip") == 0;
}

static int make_patch(kb_buffer *out, const export_job *job, const kb_export *what, kb_error *err)
{
    const char *against = kb_setting_string(job->given, &option_against);
    const kb_task_source *start = &what->task->start;
    if (!against)
        return kb_export_patch(out, what, kb_path_name(start->name), kb_span_of(start->text), err);
    kb_buffer bytes = {0};
    int status = kb_file_read(&bytes, against, KB_MAX_TEXT_BYTES, err) == KB_OK ? KB_OK : KB_EINPUT;
    /* A patch may not name a file outside the folder where it is applied. */
    const char *name = against[0] == '/' || strstr(against, "./") ? kb_path_name(against) : against;
    if (status == KB_OK)
        status =
            kb_export_patch(out, what, name, (kb_span){kb_buffer_text(&bytes), bytes.size}, err);
    kb_buffer_free(&bytes);
    return status;
}

static int make_csv(kb_buffer *out, const export_job *job, const kb_export *what, kb_error *err)
{
    kb_commits commits;
    int status = kb_session_commits(&commits, job->saved.session, err);
    if (status == KB_OK)
        kb_export_csv(out, what, &commits);
    free(commits.items);
    return status;
}

/* What needs approval is what names a command, a host or a place. */
static bool is_private(const char *name, const char *value)
{
    kb_option_list options = kb_options_of(NULL);
    const kb_option *option = kb_option_find(&options, name);
    free(options.items);
    return !option || (option->needs_trust && option->needs_trust(value));
}

static bool is_in_python(const kb_export *what)
{
    char *source =
        kb_texts_get(what->texts, kb_state_candidate(what->state, what->candidate)->source);
    bool is_python = kb_source_is_python(source);
    free(source);
    return is_python;
}

static int make_python(kb_buffer *out, const export_job *job, const kb_export *what, kb_error *err)
{
    if (has_ending(job->output, ".cu") || has_ending(job->output, ".hip"))
        return kb_fail(err, KB_EINPUT, "candidate %d is Python; give -o a name that ends in .py",
                       what->candidate);
    return kb_export_python(out, what, err);
}

static int make_content(kb_buffer *out, const export_job *job, kb_error *err)
{
    kb_export what = {
        .state = job->saved.state, .texts = job->saved.texts, .task = job->saved.task};
    if (job->form == FORM_RECORDING)
        return kb_transcript_write(out, job->saved.session, is_private, err);
    if (job->form == FORM_CSV)
        return make_csv(out, job, &what, err);
    int status = choose_candidate(&what.candidate, job, err);
    if (status != KB_OK)
        return status;
    if (job->form == FORM_TRIALS)
        return kb_export_trials(out, &what, err);
    if (job->form == FORM_T4)
        return kb_export_t4(out, &what, err);
    what.is_hip = wants_hip(job);
    if (job->form == FORM_PATCH)
        return make_patch(out, job, &what, err);
    if ((job->form == FORM_SOURCE || job->form == FORM_TORCH) && is_in_python(&what))
        return make_python(out, job, &what, err);
    if (job->form == FORM_TORCH)
        return kb_export_torch(out, &what, err);
    if (job->form == FORM_REPORT)
        return kb_export_report(out, &what, err);
    return kb_export_source(out, &what, err);
}

static int redirect_output(const char *path, kb_error *err)
{
    if (path && !freopen(path, "w", stdout))
        return kb_fail(err, KB_EIO, "cannot write %s: %s", path, strerror(errno));
    return KB_OK;
}

/* A file is replaced whole, through any link. A device or a pipe is just written to. */
static int deliver(const kb_buffer *content, const char *path, kb_error *err)
{
    struct stat info;
    if (path && (stat(path, &info) != 0 || S_ISREG(info.st_mode))) {
        char *target = kb_path_absolute(path);
        int status = kb_file_write(target, (kb_span){content->data, content->size}, err);
        free(target);
        return status;
    }
    if (redirect_output(path, err) != KB_OK)
        return KB_EIO;
    if (isatty(STDOUT_FILENO))
        kb_print(stdout, "%s", kb_buffer_text(content));
    else if (fwrite(kb_buffer_text(content), 1, content->size, stdout) < content->size &&
             errno != EPIPE)
        return kb_fail(err, KB_EIO, "cannot write the output: %s", strerror(errno));
    return KB_OK;
}

static int write_form(const export_job *job, kb_error *err)
{
    if (job->form == FORM_JSON)
        return redirect_output(job->output, err) == KB_OK ? kb_summary_print_json(&job->saved, err)
                                                          : KB_EIO;
    kb_buffer content = {0};
    int status = make_content(&content, job, err);
    if (status == KB_OK && content.size == 0)
        kb_print(stderr, "the patch is empty: that file holds this kernel already\n");
    if (status == KB_OK)
        status = deliver(&content, job->output, err);
    kb_buffer_free(&content);
    return status;
}

static int export_session(const kb_invocation *invocation, kb_error *err)
{
    export_job job = {.given = &invocation->given};
    job.output = kb_setting_string(job.given, &option_output);
    if (job.output && strcmp(job.output, "-") == 0)
        job.output = NULL;
    int status = choose_form(&job, err);
    if (status == KB_OK)
        status = check_output(&job, err);
    if (status == KB_OK)
        status = kb_saved_read(&job.saved, invocation->operands.items[0], err);
    if (status == KB_OK)
        status = write_form(&job, err);
    kb_saved_close(&job.saved);
    return status;
}

const kb_subcommand kb_subcommand_export = {
    .name = "export",
    .operands = "SESSION",
    .about = "write the best kernel for your project, or a report or table of the search",
    .example = "export kbench-sessions/rmsnorm-20260101-120000 -o rmsnorm.cu",
    .groups = KB_GROUP_OUTPUT,
    .options =
        (const kb_option *const[]){&option_output, &option_candidate, &option_hip, &option_patch,
                                   &option_against, &option_torch, &option_report, &option_csv,
                                   &option_trials, &option_t4, &option_recording, NULL},
    .run = export_session,
};
