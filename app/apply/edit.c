/* Finds the user's files, has project/apply plan a change to them, and writes and records it. */
#include "app/apply/edit.h"

#include <inttypes.h>
#include <unistd.h>

#include "app/export.h"
#include "app/trust.h"
#include "base/file.h"
#include "project/export/coverage.h"

#define MOST_RECORD_BYTES ((size_t)256 << 20)

/* All records lie in the user's own state folder, so nobody else can name a file to write. */
static char *state_path(const char *kind, const char *path, kb_span detail)
{
    char *absolute = kb_path_absolute(path);
    uint64_t hash = kb_hash(detail.data, detail.size, kb_hash_text(absolute, 0));
    char *name = kb_format("%s/%016" PRIx64, kind, hash);
    char *record = kb_home_path(KB_HOME_STATE, name);
    free(name);
    free(absolute);
    return record;
}

static int write_state(const char *path, const char *text, kb_error *err)
{
    char *folder = kb_path_folder(path);
    int status = kb_folder_make(folder, err);
    free(folder);
    return status == KB_OK ? kb_file_write(path, kb_span_of(text), err) : status;
}

static char *folder_record(const kb_saved *saved)
{
    return state_path("task-folders", kb_session_path(saved->session), kb_span_of(""));
}

void kb_apply_remember_folder(const kb_saved *saved)
{
    char *record = folder_record(saved);
    char *folder = saved->task->folder ? kb_path_absolute(saved->task->folder) : NULL;
    /* A failure is ignored, since without the record `apply` merely needs --in. */
    kb_error ignored;
    if (folder)
        write_state(record, folder, &ignored);
    else
        unlink(record);
    free(folder);
    free(record);
}

static void forget_plan(kb_edit *self)
{
    kb_change_free(&self->change);
    free(self->record_path);
    self->record_path = NULL;
    cJSON_Delete(self->earlier);
    self->earlier = NULL;
    kb_buffer_free(&self->notices);
}

void kb_edit_free(kb_edit *edit)
{
    forget_plan(edit);
    free(edit->folder);
    free(edit->kernel);
    kb_unchecked_calls_free(&edit->needs.launches);
    kb_buffer_free(&edit->further_sizes);
    kb_task_free(edit->wider_task);
    kb_task_free(edit->aligned_task);
}

static char *find_folder(const kb_edit *self, const char *home)
{
    if (home || self->request->folder)
        return kb_strdup(home ? home : self->request->folder);
    if (self->request->against)
        return kb_path_folder(self->request->against);
    char *record = folder_record(self->saved);
    char *remembered = kb_file_read_or_empty(record);
    char *folder = kb_strdup(self->is_own && kb_path_is_folder(remembered) ? remembered : ".");
    free(remembered);
    free(record);
    return folder;
}

static int open_kernel_file(kb_edit *self, kb_error *err)
{
    const kb_task *task = self->saved->task;
    const char *against = self->request->against;
    if (!against && task->start.is_kernelbench)
        return kb_fail(err, KB_EINPUT,
                       "the change would replace the problem %s, which the task needs; export the "
                       "kernel under a name that ends in .py",
                       task->start.name);
    if (against)
        return kb_change_open(&self->file, &self->change, against, err);
    char *path = kb_project_find_kernel(task, self->folder);
    int status = kb_change_open(&self->file, &self->change, path, err);
    free(path);
    if (status != KB_OK)
        return kb_fail(err, KB_EINPUT,
                       "%s; name the file that has the kernel with --against FILE, or give apply "
                       "the task's folder with --in FOLDER",
                       err->message);
    return KB_OK;
}

static int read_files(kb_edit *self, kb_error *err)
{
    forget_plan(self);
    int status = open_kernel_file(self, err);
    if (status != KB_OK)
        return status;
    self->record_path = state_path("applied", self->file->path, kb_span_of(self->kernel));
    kb_buffer text = {0};
    kb_error ignored;
    if (kb_file_read(&text, self->record_path, MOST_RECORD_BYTES, &ignored) == KB_OK)
        self->earlier = cJSON_Parse(kb_buffer_text(&text));
    kb_buffer_free(&text);
    return KB_OK;
}

static int begin(kb_edit *out, const kb_saved *saved, const kb_apply_request *request,
                 const char *home, kb_error *err)
{
    *out = (kb_edit){saved, request, .is_own = kb_trust_is_own_task(saved->task)};
    out->folder = find_folder(out, home);
    kb_kernel *start;
    if (kb_export_parse_start(&start, &(kb_export){.task = saved->task}, err) != KB_OK)
        return KB_EINPUT;
    out->kernel = kb_span_dup(kb_launched_name(start));
    out->key = kb_change_key(saved->task->name, kb_launched_name(start));
    kb_kernel_free(start);
    return KB_OK;
}

/* A new candidate takes the place of the one that was applied before. The user may have restored
 * the files by other means since, so a record that no longer fits is no error by itself. */
static int plan(kb_edit *self, const kb_export *what, bool may_differ, kb_error *err)
{
    kb_error conflict;
    bool fits =
        kb_change_take_out(&self->change, kb_json_get(self->earlier, "files"), &conflict) == KB_OK;
    kb_apply_target target = {self->file, self->folder, .may_differ = may_differ,
                              .needs = self->needs};
    int status = kb_change_plan(&self->change, &target, what, err);
    if (status == KB_EBUSY && !fits)
        *err = conflict;
    return status == KB_OK ? KB_OK : kb_fail(err, KB_EINPUT, "%s", err->message);
}

static bool made_the_last_change(const kb_edit *self)
{
    char *own = kb_path_absolute(kb_session_path(self->saved->session));
    bool is_same = strcmp(kb_json_string(self->earlier, "session"), own) == 0;
    free(own);
    return is_same;
}

static int plan_undo(kb_edit *self, kb_error *err)
{
    if (!self->earlier)
        return kb_fail(err, KB_EINPUT, "apply has not changed this kernel in %s on this account",
                       self->file->path);
    const char *session = kb_json_string(self->earlier, "session");
    if (!made_the_last_change(self) && kb_path_exists(session))
        return kb_fail(err, KB_EINPUT,
                       "another session made the last change to this kernel; take it out with: "
                       "kbench-tui apply %s --undo",
                       kb_shell_path(session).text);
    return kb_change_take_out(&self->change, kb_json_get(self->earlier, "files"), err);
}

/* The user approves the paths in someone else's session by naming a folder that holds them. */
static int check_approval(const kb_edit *self, kb_error *err)
{
    const kb_apply_request *request = self->request;
    if (self->is_own || request->is_undo || request->is_dry_run)
        return KB_OK;
    char *folder = kb_path_absolute(request->folder ? request->folder : self->folder);
    bool is_named = request->folder || request->against;
    int status = KB_OK;
    KB_EACH (file, self->change) {
        bool is_approved = is_named && (kb_path_is_inside((*file)->path, folder) ||
                                        (request->against && *file == self->file));
        if (kb_file_is_changed(*file) && !is_approved)
            status = kb_fail(err, KB_EINPUT,
                             "the session would change %s, and you have not run its task on this "
                             "account; read the patch that --dry-run prints, and %s",
                             (*file)->path,
                             is_named ? "apply that yourself, since the file lies outside the "
                                        "folder that you named"
                                      : "name the task's folder, or that of a captured program, "
                                        "with --in FOLDER to approve it");
    }
    free(folder);
    return status;
}

/* NULL removes the record. */
static int save_record(const kb_edit *self, const cJSON *record, kb_error *err)
{
    if (cJSON_GetArraySize(kb_json_get(record, "files")) == 0) {
        unlink(self->record_path);
        return KB_OK;
    }
    char *text = cJSON_PrintUnformatted(record);
    int status = write_state(self->record_path, text, err);
    cJSON_free(text);
    return status;
}

/* The record is saved first, so that --undo can mend the files even after a power cut. */
static int write_change(const kb_edit *self, kb_error *err)
{
    cJSON *record = cJSON_CreateObject();
    char *session = kb_path_absolute(kb_session_path(self->saved->session));
    kb_json_add_string(record, "session", session);
    kb_json_add_id(record, "candidate", self->what.candidate);
    cJSON_AddItemToObject(record, "files", kb_change_describe(&self->change, true));
    int status = self->request->is_undo ? KB_OK : save_record(self, record, err);
    if (status == KB_OK)
        status = kb_change_write(&self->change, err);
    kb_error ignored;
    if (status != KB_OK || self->request->is_undo)
        save_record(self, status == KB_OK ? NULL : self->earlier, &ignored);
    cJSON_Delete(record);
    free(session);
    return status;
}

static int plan_afresh(kb_edit *self, kb_error *err)
{
    int status = read_files(self, err);
    self->what.notice = &self->notices;
    if (status == KB_OK)
        status =
            self->request->is_undo ? plan_undo(self, err) : plan(self, &self->what, false, err);
    return status == KB_OK ? check_approval(self, err) : status;
}

int kb_edit_open(kb_edit *out, const kb_saved *saved, const kb_apply_request *request,
                 const char *home, kb_error *err)
{
    int status = begin(out, saved, request, home, err);
    if (status == KB_OK && !request->is_undo)
        status = kb_export_choose(&out->what, saved, request->candidate, err);
    return status == KB_OK ? plan_afresh(out, err) : status;
}

bool kb_edit_changes_the_original(const kb_edit *edit)
{
    return strcmp(edit->file->text, edit->file->original) != 0;
}

bool kb_edit_logs_calls(const kb_edit *edit)
{
    return strstr(edit->file->text, edit->key.text);
}

int kb_edit_put_in(kb_edit *edit, kb_error *err)
{
    int status = plan_afresh(edit, err);
    if (status == KB_OK)
        status = write_change(edit, err);
    edit->is_written = status == KB_OK;
    return status;
}

/* An earlier candidate gets its place back. If it was this very one, the original does, since this
 * candidate may just have failed. */
int kb_edit_take_out(kb_edit *edit, kb_error *err)
{
    if (!edit->is_written)
        return KB_OK;
    bool was_there = kb_change_is_empty(&edit->change) ||
                     (made_the_last_change(edit) &&
                      kb_json_integer(edit->earlier, "candidate") == edit->what.candidate);
    cJSON *described = kb_change_describe(&edit->change, was_there);
    kb_project_change back = {0};
    int status = kb_change_take_out(&back, described, err);
    if (status == KB_OK)
        status = kb_change_write(&back, err);
    edit->is_written = status != KB_OK;
    if (status == KB_OK)
        status = save_record(edit, was_there ? NULL : edit->earlier, err);
    kb_change_free(&back);
    cJSON_Delete(described);
    return status;
}

/* A task without an origin is patched as the session saved it, so its files need not exist. */
static int patch_saved_start(kb_buffer *out, const kb_export *what, kb_error *err)
{
    char *here = kb_path_absolute(".");
    char *path = kb_path_join(here, kb_path_name(what->task->start.name));
    kb_project_change change = {0};
    kb_apply_target target = {kb_change_add(&change, path, what->task->start.text),
                              .is_alone = true};
    int status = kb_change_plan(&change, &target, what, err);
    if (status == KB_OK)
        status = kb_change_add_patch(out, &change, err);
    kb_change_free(&change);
    free(path);
    free(here);
    return status;
}

int kb_apply_make_patch(kb_buffer *out, const kb_saved *saved, const kb_export *what,
                        const char *against, kb_error *err)
{
    if (!against && !what->task->origin.text && !what->task->start.is_kernelbench)
        return patch_saved_start(out, what, err);
    kb_apply_request request = {.against = against};
    kb_edit self;
    int status = begin(&self, saved, &request, NULL, err);
    if (status == KB_OK)
        status = read_files(&self, err);
    if (status == KB_OK)
        status = plan(&self, what, against != NULL, err);
    if (status == KB_OK)
        status = kb_change_add_patch(out, &self.change, err);
    kb_edit_free(&self);
    return status;
}
