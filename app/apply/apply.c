/* Finds the sessions that a request is about, plans an edit for each, and has the edits proved. */
#include "app/apply/apply.h"

#include <math.h>
#include <stdarg.h>
#include <unistd.h>

#include "app/apply/proof.h"
#include "app/stop.h"
#include "app/suite/manifest.h"
#include "app/trust.h"
#include "base/file.h"
#include "project/capture/options.h"

const kb_option kb_option_build = {
    .name = "build",
    .type = KB_OPTION_STRING,
    .placeholder = "COMMAND",
    .help = "build your program with this, and take a change out if it fails",
    .one_off = true,
};

const kb_option kb_option_verify = {
    .name = "verify",
    .type = KB_OPTION_STRING,
    .placeholder = "COMMAND",
    .help = "then test it with this, and take a change out if it fails",
    .one_off = true,
};

const kb_option kb_option_timed_runs = {
    .name = "timed-runs",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "5",
    .help = "how often to time each version of the program; 0 keeps a change without timing it",
    .most = 1000,
};

const kb_option kb_option_in = {
    .name = "in",
    .type = KB_OPTION_STRING,
    .placeholder = "FOLDER",
    .help = "the folder of the task or the program, if it has moved or is someone else's",
    .one_off = true,
};

int kb_apply_request_read(kb_apply_request *out, const kb_settings *settings, kb_error *err)
{
    double limit_s = kb_setting_real(settings, &kb_option_run_limit);
    *out = (kb_apply_request){
        .build = kb_setting_string(settings, &kb_option_build),
        .verify = kb_setting_string(settings, &kb_option_verify),
        .run_limit_s = limit_s > 0 ? limit_s : 0,
        .rounds = (size_t)kb_setting_integer(settings, &kb_option_timed_runs),
        .settings = settings,
    };
    if (out->rounds > 0 && out->rounds < KB_LEAST_ROUNDS)
        return kb_fail(err, KB_EINPUT,
                       "--timed-runs must be 0 or at least %d, which an interval needs",
                       KB_LEAST_ROUNDS);
    return KB_OK;
}

void kb_apply_report(const kb_apply_request *request, const char *format, ...)
{
    kb_buffer text = {0};
    va_list values;
    va_start(values, format);
    kb_buffer_vprintf(&text, format, values);
    va_end(values);
    if (request->report)
        request->report(kb_buffer_text(&text), request->payload);
    kb_buffer_free(&text);
}

static kb_proof start_proof(kb_apply_result *result, const kb_apply_request *request, size_t count)
{
    *result = (kb_apply_result){.gains = kb_gains_unknown(), .saved_s = NAN};
    return (kb_proof){request, result, .edits = kb_alloc(count + 1, sizeof(kb_edit))};
}

static void free_proof(kb_proof *proof)
{
    for (size_t i = 0; i < proof->result->applied.count; i++)
        kb_edit_free(&proof->edits[i]);
    free(proof->edits);
}

/* A second edit of one kernel would take the place of the first. */
static int check_distinct(const kb_proof *proof, const kb_edit *edit, kb_error *err)
{
    for (const kb_edit *other = proof->edits; other < edit; other++) {
        if (kb_proof_has(proof, (size_t)(other - proof->edits)) &&
            strcmp(other->record_path, edit->record_path) == 0)
            return kb_fail(err, KB_EINPUT, "the task %s changes the same kernel",
                           other->saved->task->name);
    }
    return KB_OK;
}

static int check_provable(const kb_edit *edit, bool is_alone, kb_error *err)
{
    const kb_apply_request *request = edit->request;
    if (request->is_undo)
        return KB_OK;
    if (!kb_edit_changes_the_original(edit) && (!is_alone || request->command))
        return kb_fail(err, KB_EINPUT, "the search has found nothing faster than the original");
    if (request->command && !kb_edit_logs_calls(edit))
        return kb_fail(err, KB_EINPUT,
                       "the candidate replaces %s, so one program cannot run both; leave out the "
                       "program, and test it with --verify",
                       edit->kernel);
    return KB_OK;
}

static void add_entry(kb_proof *proof, const char *name)
{
    KB_PUSH(proof->result->applied, (kb_applied){kb_strdup(name), .kernel_speedup = NAN});
}

static void list_files(kb_applied *applied, const kb_edit *edit)
{
    KB_EACH (file, edit->change) {
        if (kb_file_is_changed(*file))
            KB_PUSH(applied->files, kb_path_for_user((*file)->path));
    }
}

/* Opens the edit of the last entry. */
static int open_edit(kb_proof *proof, const kb_saved *saved, const char *home, bool is_alone,
                     kb_error *err)
{
    size_t index = proof->result->applied.count - 1;
    kb_applied *applied = &proof->result->applied.items[index];
    kb_edit *edit = &proof->edits[index];
    int status = kb_edit_open(edit, saved, proof->request, home, err);
    applied->candidate = edit->what.candidate;
    if (status == KB_OK)
        status = check_provable(edit, is_alone, err);
    if (status == KB_OK)
        status = check_distinct(proof, edit, err);
    if (status != KB_OK)
        return status;
    if (!proof->request->is_undo && !kb_device_is_sim(kb_state_device(saved->state)))
        applied->kernel_speedup = kb_state_speedup(saved->state, applied->candidate);
    list_files(applied, edit);
    return KB_OK;
}

static int add_patches(const kb_proof *proof, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < proof->result->applied.count; i++) {
        if (kb_proof_has(proof, i))
            status = kb_change_add_patch(&proof->result->patch, &proof->edits[i].change, err);
    }
    return status;
}

static int prove(kb_proof *proof, kb_error *err)
{
    const kb_apply_request *request = proof->request;
    if (!request->build && !request->verify && !request->command)
        return kb_proof_run(proof, err);
    kb_stop_descriptor(); /* From now on, Ctrl-C stops a command and takes the changes out. */
    char *folder;
    if (kb_folder_make_temporary(&folder, err) != KB_OK)
        return KB_EIO;
    proof->log_path = kb_path_join(folder, "calls");
    int status = kb_proof_run(proof, err);
    kb_folder_remove(folder);
    free(proof->log_path);
    free(folder);
    return status;
}

/* Gives the reason of every change, when none is left. */
static int explain(const kb_proof *proof, int status, const char *ending, kb_error *err)
{
    const kb_apply_result *result = proof->result;
    kb_buffer text = {0};
    KB_EACH (applied, result->applied) {
        if (result->applied.count > 1)
            kb_buffer_printf(&text, "%s\n  %s: ", text.size > 0 ? "" : "no change was kept",
                             applied->name);
        kb_buffer_puts(&text, applied->why_not);
    }
    kb_error_set(err, status, "%s%s", kb_buffer_text(&text), ending);
    kb_buffer_free(&text);
    return status;
}

static int carry_out(kb_proof *proof, kb_error *err)
{
    if (kb_proof_count(proof) == 0)
        return explain(proof, KB_EINPUT, "", err);
    int status = proof->request->is_dry_run ? add_patches(proof, err) : prove(proof, err);
    for (size_t i = 0; i < proof->result->applied.count; i++) {
        const kb_edit *edit = &proof->edits[i];
        kb_applied *applied = &proof->result->applied.items[i];
        applied->is_kept = edit->is_written && !proof->request->is_undo;
        /* Further checks may have changed a candidate that the files had already. */
        if (applied->is_kept && applied->files.count == 0 && edit->what.task != edit->saved->task)
            list_files(applied, edit);
        kb_buffer_puts(&proof->result->notices, kb_buffer_text(&edit->notices));
    }
    return kb_proof_count(proof) > 0 ? status : explain(proof, status, err->message, err);
}

int kb_apply(kb_apply_result *out, const kb_saved *saved, const kb_apply_request *request,
             kb_error *err)
{
    kb_proof proof = start_proof(out, request, 1);
    add_entry(&proof, saved->task->name);
    int status = open_edit(&proof, saved, NULL, true, err);
    if (status == KB_OK)
        status = carry_out(&proof, err);
    if (status != KB_OK)
        kb_proof_drop(&proof, 0, err->message);
    free_proof(&proof);
    return status;
}

static void add_task(kb_proof *proof, kb_saved *saved, const kb_manifest *manifest,
                     const kb_suite_task *task)
{
    add_entry(proof, task->name);
    char *path = kb_manifest_session_path(manifest, task, KB_PASS_SEARCH);
    char *home = kb_path_join(manifest->folder, task->name);
    bool is_home = manifest->is_captured && kb_path_is_folder(home);
    kb_error err;
    int status = kb_path_exists(path) ? kb_saved_read(saved, path, &err)
                                      : kb_fail(&err, KB_ENOTFOUND, "its search has not begun");
    if (status == KB_OK)
        status = open_edit(proof, saved, is_home ? home : NULL, false, &err);
    if (status != KB_OK)
        kb_proof_drop(proof, proof->result->applied.count - 1, err.message);
    free(home);
    free(path);
}

static int apply_manifest(kb_apply_result *out, const kb_manifest *manifest,
                          const kb_apply_request *request, kb_error *err)
{
    if (request->candidate != KB_NONE || request->against)
        return kb_fail(err, KB_EINPUT,
                       "--candidate and --against are for one session; name one of "
                       "those within %s",
                       manifest->folder);
    if (manifest->tasks.count == 0)
        return kb_fail(err, KB_EINPUT, "%s has no task", manifest->folder);
    kb_proof proof = start_proof(out, request, manifest->tasks.count);
    kb_saved *sessions = kb_alloc(manifest->tasks.count, sizeof *sessions);
    for (size_t i = 0; i < manifest->tasks.count; i++)
        add_task(&proof, &sessions[i], manifest, &manifest->tasks.items[i]);
    int status = carry_out(&proof, err);
    free_proof(&proof);
    for (size_t i = 0; i < manifest->tasks.count; i++)
        kb_saved_close(&sessions[i]);
    free(sessions);
    return status;
}

/* A failure is ignored, since the result is reported anyway. */
static void save_proof(const kb_apply_result *result, const char *folder,
                       const kb_apply_request *request, const char *failure)
{
    char *path = kb_path_join(folder, KB_PROOF_FILE);
    cJSON *object = kb_apply_json(result, request, failure);
    char *text = kb_allocated(cJSON_Print(object));
    kb_error ignored;
    if (result->runs > 0)
        kb_file_write(path, kb_span_of(text), &ignored);
    else if (!failure && !request->is_dry_run)
        unlink(path);
    cJSON_free(text);
    cJSON_Delete(object);
    free(path);
}

/* Without a build, the captured program would not hold the changes. */
static int apply_captured(kb_apply_result *out, const kb_manifest *manifest,
                          kb_apply_request request, kb_error *err)
{
    const kb_kernel_ranking *ranking = &manifest->ranking;
    if (!request.command && request.build && !request.is_undo && !request.is_dry_run) {
        if (kb_trust_check_program(ranking, err) != KB_OK)
            return KB_EINPUT;
        request.command = (const char *const *)ranking->command.items;
        request.command_folder = ranking->folder;
        request.run_limit_s = request.run_limit_s > 0 ? request.run_limit_s : ranking->limit_s;
    }
    int status = apply_manifest(out, manifest, &request, err);
    if (status != KB_ECLOSED)
        save_proof(out, manifest->folder, &request, status == KB_OK ? NULL : err->message);
    return status;
}

static int apply_suite(kb_apply_result *out, const char *folder, const kb_apply_request *request,
                       kb_error *err)
{
    kb_manifest manifest;
    int status = kb_manifest_read(&manifest, folder, err);
    if (status == KB_OK && manifest.is_captured)
        status = apply_captured(out, &manifest, *request, err);
    else if (status == KB_OK)
        status = apply_manifest(out, &manifest, request, err);
    kb_manifest_free(&manifest);
    return status;
}

int kb_apply_folder(kb_apply_result *out, const char *folder, const kb_apply_request *request,
                    kb_error *err)
{
    *out = (kb_apply_result){.gains = kb_gains_unknown(), .saved_s = NAN};
    if (kb_is_suite(folder))
        return apply_suite(out, folder, request, err);
    kb_saved saved = {0};
    int status = kb_saved_read(&saved, folder, err);
    if (status == KB_OK)
        status = kb_apply(out, &saved, request, err);
    kb_saved_close(&saved);
    return status;
}
