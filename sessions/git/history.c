/* The trees and the commits of a session's candidates. */
#include "sessions/git/history.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "sessions/git/layout.h"
#include "sessions/git/refs.h"
#include "spec/kernel/config.h"
#include "spec/kernel/source.h"

#define FILE_MODE "100644"
#define FOLDER_MODE "40000"

/* Drops the parts of a path that lead out of the task's folder, and renames those that git would
 * act on. */
static char *confined(const char *name)
{
    kb_buffer path = {0};
    kb_buffer_puts(&path, KB_GIT_TASK_FOLDER);
    char *steps = kb_text_printable(name);
    char *rest = NULL;
    for (char *step = strtok_r(steps, "/\\", &rest); step; step = strtok_r(NULL, "/\\", &rest)) {
        if (strcmp(step, ".") != 0 && strcmp(step, "..") != 0)
            kb_buffer_printf(&path, "/%s%s", strncasecmp(step, ".git", 4) == 0 ? "_" : "", step);
    }
    if (path.size == strlen(KB_GIT_TASK_FOLDER))
        kb_buffer_puts(&path, "/_");
    free(steps);
    return kb_buffer_take(&path);
}

static bool has_path(const kb_task_tree *tree, const char *path)
{
    KB_EACH (file, tree->files) {
        if (strcmp(file->path, path) == 0)
            return true;
    }
    return false;
}

static int add_file(kb_task_tree *tree, kb_objects *objects, const kb_file_event *event,
                    kb_database *database, kb_error *err)
{
    kb_tree_file file = {.path = confined(event->name)};
    if (has_path(tree, file.path)) {
        free(file.path);
        return KB_OK;
    }
    kb_buffer content = {0};
    int status = kb_database_read_text(&content, database, event->content, err);
    if (status == KB_OK)
        status = kb_objects_add(&file.blob, objects, GIT_OBJECT_BLOB,
                                (kb_span){kb_buffer_text(&content), content.size}, err);
    kb_buffer_free(&content);
    KB_PUSH(tree->files, file);
    return status;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const kb_tree_file *)a)->path, ((const kb_tree_file *)b)->path);
}

static void add_entry(kb_buffer *tree, const char *mode, kb_span name, const git_oid *id)
{
    kb_buffer_printf(tree, "%s %.*s", mode, KB_SPAN_ARGS(name));
    kb_buffer_putc(tree, '\0');
    kb_buffer_add(tree, id->id, GIT_OID_RAWSZ);
}

static int finish_tree(git_oid *out, kb_objects *objects, kb_buffer *entries, kb_error *err)
{
    kb_span content = {kb_buffer_text(entries), entries->size};
    int status = kb_objects_add(out, objects, GIT_OBJECT_TREE, content, err);
    kb_buffer_free(entries);
    return status;
}

/* Takes from *next on the files whose paths start with `folder`, which ends in a slash. */
static int add_folder(git_oid *out, kb_objects *objects, const kb_task_tree *tree, size_t *next,
                      kb_span folder, kb_error *err)
{
    kb_buffer entries = {0};
    int status = KB_OK;
    while (status == KB_OK && *next < tree->files.count &&
           strncmp(tree->files.items[*next].path, folder.data, folder.size) == 0) {
        const kb_tree_file *file = &tree->files.items[*next];
        kb_span name = {file->path + folder.size, strcspn(file->path + folder.size, "/")};
        bool is_folder = name.data[name.size] == '/';
        git_oid id = file->blob;
        if (is_folder)
            status = add_folder(&id, objects, tree, next,
                                (kb_span){file->path, folder.size + name.size + 1}, err);
        else
            ++*next;
        add_entry(&entries, is_folder ? FOLDER_MODE : FILE_MODE, name, &id);
    }
    if (status == KB_OK)
        status = finish_tree(out, objects, &entries, err);
    kb_buffer_free(&entries);
    return status;
}

static int name_kernel(kb_task_tree *tree, const kb_state *state, kb_database *database,
                       kb_error *err)
{
    kb_buffer start = {0};
    if (KB_LAST_ID(state->candidates) < KB_START)
        return KB_OK;
    int status =
        kb_database_read_text(&start, database, kb_state_candidate(state, KB_START)->source, err);
    tree->kernel_name = kb_kernel_file_name(kb_source_is_python(kb_buffer_text(&start)));
    kb_buffer_free(&start);
    return status;
}

int kb_task_tree_add(kb_task_tree *out, kb_objects *objects, const kb_state *state,
                     kb_database *database, kb_error *err)
{
    *out = (kb_task_tree){0};
    int status = name_kernel(out, state, database, err);
    for (size_t i = 0; status == KB_OK && i < state->files.count; i++)
        status = add_file(out, objects, &state->files.items[i], database, err);
    if (status != KB_OK)
        return status;
    if (out->files.count > 0)
        qsort(out->files.items, out->files.count, sizeof *out->files.items, compare_files);
    size_t next = 0;
    return add_folder(&out->id, objects, out, &next, kb_span_of(KB_GIT_TASK_FOLDER "/"), err);
}

void kb_task_tree_free(kb_task_tree *tree)
{
    KB_EACH (file, tree->files)
        free(file->path);
    free(tree->files.items);
    *tree = (kb_task_tree){0};
}

static int add_commit_tree(git_oid *out, kb_objects *objects, const git_oid *kernel,
                           const kb_task_tree *task, kb_error *err)
{
    kb_buffer entries = {0};
    add_entry(&entries, FILE_MODE, kb_span_of(task->kernel_name), kernel);
    add_entry(&entries, FOLDER_MODE, kb_span_of(KB_GIT_TASK_FOLDER), &task->id);
    return finish_tree(out, objects, &entries, err);
}

bool kb_tree_find_kernel(git_oid *out, const kb_objects *objects, kb_span commit)
{
    static const char entry[] = FILE_MODE " " KB_KERNEL_FILE; /* With its NUL. */
    static const char python_entry[] = FILE_MODE " " KB_PYTHON_FILE;
    _Static_assert(sizeof python_entry == sizeof entry, "the blob's id follows either name");
    git_oid tree_id;
    kb_buffer tree = {0};
    bool found = kb_span_take(&commit, "tree ") && commit.size >= GIT_OID_HEXSZ &&
                 git_oid_fromstrn(&tree_id, commit.data, GIT_OID_HEXSZ) == 0 &&
                 kb_objects_read(&tree, objects, &tree_id) &&
                 tree.size >= sizeof entry + GIT_OID_RAWSZ &&
                 (memcmp(tree.data, entry, sizeof entry) == 0 ||
                  memcmp(tree.data, python_entry, sizeof entry) == 0);
    if (found)
        git_oid_fromraw(out, (const unsigned char *)tree.data + sizeof entry);
    kb_buffer_free(&tree);
    return found && kb_objects_have(objects, out);
}

/* Commits. */

#define LATEST_DATE 4e9

enum {
    TREE_LINE_BYTES = sizeof "tree " + GIT_OID_HEXSZ
};

typedef struct {
    double at;
    kb_id trial; /* The one that its commit should show. */

    /* The commit as last written, and what it was made from. */
    kb_id written_trial;
    git_oid parent;
    git_oid kernel;
    git_oid commit;
} history_entry;

struct kb_git_history {
    kb_database *database;
    kb_state *state;
    KB_ARRAY(history_entry) entries; /* By candidate. */
    int64_t seq;
    bool changed;
};

/* One run of kb_git_history_write(). */
typedef struct {
    kb_git_history *history;
    kb_objects *objects;
    const kb_task_tree *task;
    kb_oids refs;
    kb_oids replaced;
    bool found_damage;
} history_writer;

kb_git_history *kb_git_history_new(kb_database *database)
{
    kb_git_history *history = KB_NEW(kb_git_history);
    history->database = database;
    history->state = kb_state_new();
    KB_EXTEND_TO(history->entries, KB_START);
    return history;
}

void kb_git_history_free(kb_git_history *history)
{
    kb_state_free(history->state);
    free(history->entries.items);
    free(history);
}

static bool passes_anywhere(const kb_state *state, kb_id trial)
{
    for (kb_id device = 0; device <= KB_LAST_ID(state->devices); device++) {
        if (kb_state_verdict(state, trial, device)->status == KB_STATUS_OK)
            return true;
    }
    return false;
}

static void follow_verdict(kb_git_history *history, const kb_verdict_event *verdict)
{
    const kb_state *state = history->state;
    const kb_candidate *candidate = kb_state_candidate_of(state, verdict->trial);
    history_entry *entry = &history->entries.items[candidate->id];
    bool is_refuted = verdict->trial == entry->trial && !passes_anywhere(state, entry->trial);
    if (candidate->status == KB_STATUS_OK && (is_refuted || candidate->trial == verdict->trial))
        entry->trial = candidate->trial;
    else if (is_refuted)
        entry->trial = KB_NONE;
}

static int fold_event(const kb_event *event, void *payload, kb_error *err)
{
    kb_git_history *history = payload;
    const kb_state *state = history->state;
    /* Measurements are much of a state's memory, and no commit depends on them. */
    kb_event renumbered = *event;
    renumbered.seq = state->seq + 1;
    if (event->kind != KB_EVENT_MEASUREMENT &&
        kb_state_apply(history->state, &renumbered, err) != KB_OK)
        return KB_EINPUT;
    history->seq = event->seq;

    if (event->kind == KB_EVENT_CANDIDATE) {
        KB_EXTEND_TO(history->entries, event->candidate.id);
        history->entries.items[event->candidate.id].at = event->at;
    } else if (event->kind == KB_EVENT_VERDICT) {
        follow_verdict(history, &event->verdict);
        history->changed = true;
    } else if (event->kind == KB_EVENT_BEST || event->kind == KB_EVENT_DEVICE) {
        history->entries.items[state->best].trial = kb_state_best_trial(state);
        history->changed = true;
    }
    return KB_OK;
}

int kb_git_history_catch_up(bool *changed, kb_git_history *history, kb_error *err)
{
    history->changed = false;
    int status = kb_database_replay(history->database, history->seq, fold_event, history, err);
    *changed |= history->changed;
    return status;
}

const kb_state *kb_git_history_state(const kb_git_history *history)
{
    return history->state;
}

/* A commit shows the trial's first passing verdict, since timing the trial again must not rewrite
 * the commits of its descendants. */
static const kb_verdict_event *first_ok_verdict(const kb_state *state, kb_id trial)
{
    const kb_verdict *verdicts = state->verdicts.items;
    kb_id first = KB_NONE;
    for (kb_id id = kb_state_trial(state, trial)->last_verdict; id; id = verdicts[id].previous) {
        if (verdicts[id].is.status == KB_STATUS_OK)
            first = id;
    }
    return &verdicts[first].is;
}

static void add_message(kb_buffer *out, const kb_state *state, kb_id trial_id)
{
    const kb_trial *trial = kb_state_trial(state, trial_id);
    const kb_candidate *candidate = kb_state_candidate(state, trial->candidate);
    const kb_verdict_event *verdict = first_ok_verdict(state, trial_id);
    const kb_device_facts *device = state->devices.items[verdict->device].facts;
    kb_buffer_printf(out, "%d: %s%s, %s", candidate->id, kb_label_time(verdict->time_us).text,
                     device && kb_device_has_cpu_times(device) ? " on the CPU"
                                                               : kb_device_time_suffix(device),
                     kb_origin_names[candidate->origin]);
    if (candidate->chain != KB_NONE)
        kb_buffer_printf(out, ", chain %d", candidate->chain);
    if (*trial->config) {
        kb_buffer_puts(out, ", ");
        kb_text_add_printable(out, kb_span_of(trial->config));
    }
    kb_buffer_puts(out, "\n\nDevice: ");
    kb_text_add_printable(out, kb_span_of(device ? device->name : "unknown"));
    kb_buffer_printf(out, "\nTrial: %d\nSource: %" PRId64 "\n", trial_id,
                     (int64_t)candidate->source);
}

/* All of a commit's text but its first line, which names the tree. */
static char *describe(const kb_state *state, const history_entry *entry)
{
    kb_buffer text = {0};
    int64_t date = (int64_t)fmin(fmax(entry->at, 1), LATEST_DATE);
    if (!git_oid_is_zero(&entry->parent))
        kb_buffer_printf(&text, "parent %s\n", git_oid_tostr_s(&entry->parent));
    kb_buffer_printf(&text, "author " KB_GIT_SIGNATURE " %" PRId64 " +0000\n", date);
    kb_buffer_printf(&text, "committer " KB_GIT_SIGNATURE " %" PRId64 " +0000\n\n", date);
    add_message(&text, state, entry->trial);
    return kb_buffer_take(&text);
}

/* Reuses the stored commit if it is still right, which saves a resumed session from hashing every
 * source. */
static bool reuse_commit(history_writer *writer, history_entry *entry, const git_oid *ref,
                         const char *description)
{
    if (git_oid_is_zero(ref))
        return false;
    kb_buffer text = {0};
    bool is_whole = kb_objects_read(&text, writer->objects, ref) && text.size > TREE_LINE_BYTES &&
                    kb_tree_find_kernel(&entry->kernel, writer->objects, kb_span_of(text.data));
    bool is_current = is_whole && strcmp(text.data + TREE_LINE_BYTES, description) == 0;
    kb_buffer_free(&text);
    writer->found_damage |= !is_whole;
    entry->commit = *ref;
    return is_current;
}

static int add_kernel(history_writer *writer, history_entry *entry, kb_error *err)
{
    const kb_state *state = writer->history->state;
    const kb_trial *trial = kb_state_trial(state, entry->trial);
    kb_buffer source = {0};
    int status = kb_database_read_text(&source, writer->history->database,
                                       kb_state_candidate(state, trial->candidate)->source, err);
    char *kernel = kb_source_with_config(kb_buffer_text(&source), trial->config);
    if (status == KB_OK)
        status = kb_objects_add(&entry->kernel, writer->objects, GIT_OBJECT_BLOB,
                                kb_span_of(kernel), err);
    free(kernel);
    kb_buffer_free(&source);
    return status;
}

static int add_commit(history_writer *writer, history_entry *entry, const char *description,
                      kb_error *err)
{
    git_oid tree;
    int status = add_kernel(writer, entry, err);
    if (status == KB_OK)
        status = add_commit_tree(&tree, writer->objects, &entry->kernel, writer->task, err);
    if (status != KB_OK)
        return status;
    char *text = kb_format("tree %s\n%s", git_oid_tostr_s(&tree), description);
    status =
        kb_objects_add(&entry->commit, writer->objects, GIT_OBJECT_COMMIT, kb_span_of(text), err);
    free(text);
    return status;
}

static int write_entry(history_writer *writer, history_entry *entry, const git_oid *parent,
                       const git_oid *ref, kb_error *err)
{
    if (entry->written_trial == entry->trial && git_oid_equal(&entry->parent, parent) &&
        git_oid_equal(&entry->commit, ref))
        return KB_OK;
    entry->parent = *parent;
    int status = KB_OK;
    if (entry->trial == KB_NONE) {
        entry->commit = (git_oid){0};
    } else {
        char *description = describe(writer->history->state, entry);
        if (!reuse_commit(writer, entry, ref, description))
            status = add_commit(writer, entry, description, err);
        free(description);
    }
    entry->written_trial = status == KB_OK ? entry->trial : KB_NONE;
    return status;
}

/* Parents come before their children, so one pass settles all. */
static int write_commits(history_writer *writer, kb_error *err)
{
    const kb_state *state = writer->history->state;
    history_entry *entries = writer->history->entries.items;
    for (kb_id id = 1; id <= KB_LAST_ID(state->candidates); id++) {
        const history_entry *above = &entries[kb_state_candidate(state, id)->parent];
        const git_oid *parent = above->trial != KB_NONE ? &above->commit : &above->parent;
        git_oid *ref = &writer->refs.items[id];
        int status = write_entry(writer, &entries[id], parent, ref, err);
        if (status != KB_OK)
            return status;
        if (!git_oid_equal(ref, &entries[id].commit) && kb_objects_have(writer->objects, ref))
            KB_PUSH(writer->replaced, *ref);
        *ref = entries[id].commit;
    }
    return kb_objects_flush(writer->objects, err);
}

int kb_git_history_write(kb_git_history *history, kb_objects *objects, const kb_task_tree *task,
                         kb_error *err)
{
    const char *session = objects->session;
    history_writer writer = {.history = history, .objects = objects, .task = task};
    writer.refs = kb_refs_read(session, (size_t)KB_LAST_ID(history->state->candidates));
    int status = write_commits(&writer, err);
    if (writer.found_damage)
        kb_refs_forget_replaced(session); /* They may have lost their parts for good. */
    else if (status == KB_OK)
        status = kb_refs_log_replaced(session, &writer.replaced, err);
    if (status == KB_OK)
        status = kb_refs_write(session, &writer.refs, err);
    free(writer.replaced.items);
    free(writer.refs.items);
    return status;
}

const git_oid *kb_git_history_head(const kb_git_history *history)
{
    kb_id best = history->state->best;
    return &history->entries.items[best != KB_NONE ? best : KB_START].commit;
}

bool kb_git_history_has_kernel(const kb_git_history *history, const git_oid *blob)
{
    KB_EACH (entry, history->entries) {
        if (git_oid_equal(&entry->kernel, blob))
            return true;
    }
    return false;
}
