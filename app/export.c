/* Chooses an export's form, protects the user's files, and has project/export make the content. */
#include "app/export.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/apply/apply.h"
#include "app/options.h"
#include "app/print.h"
#include "app/suite/suite.h"
#include "app/summary.h"
#include "base/file.h"
#include "base/hash.h"
#include "project/export/export.h"
#include "sessions/recording.h"
#include "spec/kernel/source.h"

#define HASHED_BYTES ((size_t)4 << 20) /* A file is hashed in pieces of this size. */

enum {
    MOST_ENDINGS = 8
};

/* Each list starts with the form's usual ending, and ends with NULL. */
static const char *const endings[KB_EXPORT_FORM_COUNT][MOST_ENDINGS + 1] = {
    [KB_EXPORT_SOURCE] = {".cu", ".hip", ".cuh", ".cpp", ".cc", ".cxx", ".h", ".hpp"},
    [KB_EXPORT_PATCH] = {".patch", ".diff"},
    [KB_EXPORT_TORCH] = {".py"},
    [KB_EXPORT_REPORT] = {".html", ".htm"},
    [KB_EXPORT_TRIALS] = {".trials.csv"},
    [KB_EXPORT_T4] = {".t4.json", ".t4"},
    [KB_EXPORT_CSV] = {".csv"},
    [KB_EXPORT_JSON] = {".json"},
    [KB_EXPORT_RECORDING] = {KB_RECORDING_ENDING},
};

static const char *const compressed_endings[] = {".gz", ".bz2", ".xz", ".zst", ".zip", NULL};

static bool has_ending(const char *path, const char *ending)
{
    if (!path || strlen(path) < strlen(ending))
        return false;
    return strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

static bool has_any_ending(const char *path, const char *const *list)
{
    for (; *list; list++) {
        if (has_ending(path, *list))
            return true;
    }
    return false;
}

static int choose_by_ending(kb_export_form *out, const char *output, kb_error *err)
{
    for (*out = KB_EXPORT_SOURCE; *out < KB_EXPORT_FORM_COUNT; ++*out) {
        if (has_any_ending(output, endings[*out]))
            return KB_OK;
    }
    *out = KB_EXPORT_SOURCE;
    if (!output || !strchr(kb_path_name(output), '.'))
        return KB_OK;
    kb_buffer usual = {0};
    for (kb_export_form form = KB_EXPORT_SOURCE; form < KB_EXPORT_FORM_COUNT; form++)
        kb_buffer_printf(&usual, "%s, ", endings[form][0]);
    kb_error_set(err, KB_EINPUT,
                 "the ending of %s names no form; use %sor choose with an option such as --source",
                 output, kb_buffer_text(&usual));
    kb_buffer_free(&usual);
    return KB_EINPUT;
}

static bool wants_hip(const kb_export_request *request, const char *device_kind)
{
    if (request->language != KB_EXPORT_USUAL_LANGUAGE)
        return request->language == KB_EXPORT_IN_HIP;
    if (has_ending(request->output, ".hip") || has_ending(request->output, ".cu"))
        return has_ending(request->output, ".hip");
    return strcmp(device_kind, "hip") == 0;
}

static bool holds_data(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
}

/* The record of an export is a hash in the state folder. A mark inside the file would not do, since
 * a table or a patch has no room for one, and it would still be there after the user's edits. */
static kb_label record_name(const char *path)
{
    char *target = kb_path_absolute(path);
    kb_label name = kb_label_format("exported/%016" PRIx64, kb_hash_text(target, 0));
    free(target);
    return name;
}

static bool read_fingerprint(kb_label *out, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char *piece = kb_alloc(HASHED_BYTES, 1);
    uint64_t hash = 0;
    for (size_t size; (size = fread(piece, 1, HASHED_BYTES, file)) > 0;)
        hash = kb_hash(piece, size, hash);
    *out = kb_label_format("%016" PRIx64, hash);
    bool is_read = !ferror(file);
    free(piece);
    fclose(file);
    return is_read;
}

static bool is_as_exported(const char *path)
{
    kb_label present;
    return read_fingerprint(&present, path) &&
           kb_home_remembers(record_name(path).text, present.text);
}

/* Records what the file holds now, so that a later export may replace exactly that. */
static void remember_file(const char *path)
{
    kb_label fingerprint;
    if (path && holds_data(path) && read_fingerprint(&fingerprint, path))
        kb_home_remember(record_name(path).text, fingerprint.text);
}

static int check_file(const char *path, bool force, kb_error *err)
{
    if (!path)
        return KB_OK;
    char *target = kb_path_absolute(path);
    bool is_database = kb_span_starts(kb_span_of(kb_path_name(target)), KB_SESSION_DATABASE);
    free(target);
    if (is_database || kb_path_is_folder(path))
        return kb_fail(err, KB_EINPUT, "%s is %s; give -o the name of a file to write", path,
                       is_database ? "a session's database" : "a folder");
    if (!force && holds_data(path) && !is_as_exported(path))
        return kb_fail(err, KB_EINPUT,
                       "%s exists, and is not as an export left it; give -o another name, or "
                       "replace it with --force",
                       path);
    return KB_OK;
}

int kb_export_prepare(kb_export_request *request, kb_error *err)
{
    const char *output = request->output;
    if (check_file(output, request->force, err) != KB_OK)
        return KB_EINPUT;
    if (has_any_ending(output, compressed_endings))
        return kb_fail(err, KB_EINPUT,
                       "export does not compress; leave %s off the name, and compress that file",
                       strrchr(output, '.'));
    if (request->form != KB_EXPORT_BY_ENDING)
        return KB_OK;
    return choose_by_ending(&request->form, output, err);
}

typedef struct {
    const kb_export_request *request;
    const kb_saved *saved;
    kb_buffer *notices;
} export_job;

static int choose_candidate(kb_id *out, const kb_saved *saved, kb_id asked, kb_error *err)
{
    const kb_state *state = saved->state;
    const char *path = kb_session_path(saved->session);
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

static kb_export export_of(const kb_saved *saved)
{
    return (kb_export){.state = saved->state, .texts = saved->texts, .task = saved->task};
}

int kb_export_choose(kb_export *out, const kb_saved *saved, kb_id asked, kb_error *err)
{
    *out = export_of(saved);
    return choose_candidate(&out->candidate, saved, asked, err);
}

static int make_csv(kb_buffer *out, const export_job *job, kb_error *err)
{
    kb_export what = export_of(job->saved);
    kb_commits commits;
    int status = kb_session_commits(&commits, job->saved->session, err);
    if (status == KB_OK)
        kb_export_csv(out, &what, &commits);
    free(commits.items);
    return status;
}

/* A recording is passed on, so it leaves out settings that name a command, a host or a place. Those
 * are the settings that need the user's approval. */
static bool is_private(const char *name, const char *value)
{
    kb_option_list options = kb_option_list_make(NULL);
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
    if (has_any_ending(job->request->output, endings[KB_EXPORT_SOURCE]))
        return kb_fail(err, KB_EINPUT, "candidate %d is Python; give -o a name that ends in .py",
                       what->candidate);
    return kb_export_python(out, what, err);
}

static int make_code(kb_buffer *out, const export_job *job, const kb_export *what, kb_error *err)
{
    if (job->request->form == KB_EXPORT_PATCH)
        return kb_apply_make_patch(out, job->saved, what, job->request->against, err);
    if (is_in_python(what))
        return make_python(out, job, what, err);
    if (job->request->form == KB_EXPORT_TORCH)
        return kb_export_torch(out, what, err);
    return kb_export_source(out, what, err);
}

static int make_content(kb_buffer *out, const export_job *job, kb_error *err)
{
    if (job->request->form == KB_EXPORT_CSV)
        return make_csv(out, job, err);
    kb_export what;
    int status = kb_export_choose(&what, job->saved, job->request->candidate, err);
    if (status != KB_OK)
        return status;
    if (job->request->form == KB_EXPORT_TRIALS)
        return kb_export_trials(out, &what, err);
    if (job->request->form == KB_EXPORT_T4)
        return kb_export_t4(out, &what, err);
    what.is_hip = wants_hip(job->request, kb_state_device(what.state)->kind);
    if (job->request->form == KB_EXPORT_REPORT)
        return kb_export_report(out, &what, err);
    what.notice = job->notices;
    return make_code(out, job, &what, err);
}

typedef struct {
    FILE *stream;
    const char *name;     /* For messages. */
    kb_replacement draft; /* Empty for a device or a pipe, which is written to directly. */
} output_file;

static int fail_to_write(const output_file *file, kb_error *err)
{
    return kb_fail(err, KB_EIO, "cannot write %s: %s", file->name, strerror(errno));
}

static int open_output(output_file *out, const char *path, kb_error *err)
{
    *out = (output_file){.name = path ? path : "the output"};
    struct stat info;
    if (!path || (stat(path, &info) == 0 && !S_ISREG(info.st_mode))) {
        out->stream = path ? fopen(path, "we") : stdout;
        return out->stream ? KB_OK : fail_to_write(out, err);
    }
    char *target = kb_path_absolute(path);
    int status = kb_replacement_open(&out->draft, target, err);
    out->stream = out->draft.stream;
    free(target);
    return status;
}

static int add_text(output_file *file, kb_span text, kb_error *err)
{
    return kb_print_exactly(file->stream, text) ? KB_OK : fail_to_write(file, err);
}

static int close_output(output_file *file, int status, kb_error *err)
{
    if (file->draft.stream)
        return kb_replacement_close(&file->draft, status, err);
    if (status == KB_OK)
        status = kb_print_flush(file->stream, err);
    if (file->stream != stdout)
        fclose(file->stream);
    return status;
}

static int add_recorded_line(kb_span line, void *payload, kb_error *err)
{
    return add_text(payload, line, err);
}

static int add_form(output_file *file, const export_job *job, kb_error *err)
{
    if (job->request->form == KB_EXPORT_JSON)
        return kb_summary_print_json(file->stream, job->saved, err);
    if (job->request->form == KB_EXPORT_RECORDING)
        return kb_recording_write(job->saved->session, is_private, add_recorded_line, file, err);
    kb_buffer content = {0};
    int status = make_content(&content, job, err);
    if (status == KB_OK && content.size == 0)
        kb_buffer_puts(job->notices, "the patch is empty: that file holds this kernel already\n");
    if (status == KB_OK)
        status = add_text(file, (kb_span){kb_buffer_text(&content), content.size}, err);
    kb_buffer_free(&content);
    return status;
}

int kb_export_write(kb_buffer *notices, const kb_saved *saved, const kb_export_request *request,
                    kb_error *err)
{
    output_file file;
    if (open_output(&file, request->output, err) != KB_OK)
        return KB_EIO;
    int status = add_form(&file, &(export_job){request, saved, notices}, err);
    status = close_output(&file, status, err);
    if (status == KB_OK)
        remember_file(request->output);
    return status;
}

static int make_program_report(kb_buffer *out, const kb_manifest *manifest, kb_error *err)
{
    kb_overview overview = kb_suite_overview(manifest);
    size_t count = overview.kernels.count;
    kb_saved *sessions = kb_alloc(count, sizeof *sessions);
    kb_export *searches = kb_alloc(count, sizeof *searches);
    KB_EACH (task, manifest->tasks) {
        ptrdiff_t index = kb_overview_find(&overview, task->name) - overview.kernels.items;
        kb_error ignored;
        if (kb_suite_read_search(&sessions[index], manifest, task) != KB_OK ||
            kb_export_choose(&searches[index], &sessions[index], KB_NONE, &ignored) != KB_OK)
            searches[index].state = NULL;
    }
    int status =
        kb_export_program_report(out, manifest->ranking.command.items[0], &overview, searches, err);
    for (size_t i = 0; i < count; i++)
        kb_saved_close(&sessions[i]);
    free(searches);
    free(sessions);
    kb_overview_free(&overview);
    return status;
}

int kb_export_program(const char *folder, const kb_export_request *request, kb_error *err)
{
    if (request->form != KB_EXPORT_REPORT || request->candidate != KB_NONE)
        return kb_fail(
            err, KB_EINPUT,
            "%s holds a whole program, which exports only as a report, with -o FILE.html; "
            "for anything else, name one of the sessions in %s/searches",
            folder, folder);
    kb_manifest manifest;
    kb_buffer page = {0};
    output_file file;
    int status = kb_manifest_read(&manifest, folder, err);
    if (status == KB_OK)
        status = make_program_report(&page, &manifest, err);
    if (status == KB_OK)
        status = open_output(&file, request->output, err);
    if (status == KB_OK)
        status = close_output(&file, add_text(&file, kb_span_of(page.data), err), err);
    if (status == KB_OK)
        remember_file(request->output);
    kb_buffer_free(&page);
    kb_manifest_free(&manifest);
    return status;
}
