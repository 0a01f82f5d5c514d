/* Opening, closing and forking a session, which is either a folder or a recording. */
#include "sessions/session.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "core/session/state.h"
#include "sessions/database.h"
#include "sessions/git/layout.h"
#include "sessions/git/mirror.h"
#include "sessions/lock.h"
#include "sessions/recording.h"
#include "spec/data/stored.h"

struct kb_session {
    kb_store store; /* It comes first, so that a store can be cast to its session. */
    char *path;
    bool made_folder;
    bool is_new;
    kb_database *reader; /* A connection of its own, so that reading need not wait for a write. */
    kb_recording_file *recording; /* In a recording, this takes the place of the reader. */

    /* NULL in a reader. */
    kb_lock *lock;
    kb_database *writer;
    kb_mirror *mirror;
};

static const char *const database_files[] = {
    KB_SESSION_DATABASE "-journal",
    KB_SESSION_DATABASE "-wal",
    KB_SESSION_DATABASE "-shm",
    KB_SESSION_DATABASE,
    NULL,
};

static int write_batch(kb_store *store, const kb_batch *batch, kb_error *err)
{
    kb_session *session = (kb_session *)store;
    if (!session->writer)
        return kb_fail(err, KB_EIO, "%s is open for reading only", session->path);
    int status = kb_lock_check(session->lock, err);
    if (status == KB_OK)
        status = kb_database_write(session->writer, batch, err);
    if (status == KB_OK)
        kb_mirror_notify(session->mirror);
    return status;
}

static int read_text(kb_buffer *out, kb_store *store, kb_text_id id, kb_error *err)
{
    kb_session *session = (kb_session *)store;
    if (session->recording)
        return kb_recording_read_text(out, session->recording, id, err);
    int status = kb_database_read_text(out, session->reader, id, err);
    /* After a failed write, only the writer can put the file in order. */
    if (status != KB_OK && session->writer)
        status = kb_database_read_text(out, session->writer, id, err);
    return status;
}

bool kb_is_session_folder(const char *folder)
{
    char *path = kb_path_join(folder, KB_SESSION_DATABASE);
    bool exists = kb_path_exists(path);
    free(path);
    return exists;
}

static bool holds_only_lock_and_database(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool is_so = true;
    for (const struct dirent *entry; is_so && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        is_so = strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
                strcmp(name, KB_LOCK_FOLDER) == 0 || kb_matches_any(name, database_files);
    }
    closedir(listing);
    return is_so;
}

static bool has_blank_database(const char *folder)
{
    kb_session *session;
    kb_error ignored;
    if (kb_session_open(&session, folder, KB_SESSION_READ, &ignored) == KB_OK) {
        int32_t runs;
        int status = kb_database_count(&runs, session->reader, KB_EVENT_RUN, &ignored);
        kb_session_close(session, &ignored);
        return status == KB_OK && runs == 0;
    }
    /* The attempt to open the database has rolled back any schema that was half written. */
    char *path = kb_path_join(folder, KB_SESSION_DATABASE);
    struct stat info;
    bool is_empty = stat(path, &info) == 0 && info.st_size == 0;
    free(path);
    return is_empty;
}

bool kb_session_is_vacant(const char *path)
{
    if (!kb_path_exists(path))
        return true;
    return holds_only_lock_and_database(path) &&
           (!kb_is_session_folder(path) || has_blank_database(path));
}

static int make_folder(const char *path, kb_error *err)
{
    if (kb_session_is_vacant(path))
        return kb_folder_make(path, err);
    if (kb_is_session_folder(path))
        return kb_fail(err, KB_EINPUT,
                       "%s already holds a session; name another folder with --session, or go on "
                       "with: kbench-tui resume %s",
                       path, kb_shell_path(path).text);
    return kb_fail(err, KB_EINPUT,
                   "%s exists and is not an empty folder; name a new one with --session", path);
}

static void remove_database(const char *folder)
{
    for (size_t i = 0; database_files[i]; i++)
        kb_layout_remove(folder, database_files[i]);
}

static int reject_absent(const char *path, kb_error *err)
{
    kb_words bundled = kb_recording_list_bundled();
    kb_speller speller = {.word = kb_span_of(path)};
    kb_buffer names = {0};
    KB_EACH (name, bundled) {
        kb_speller_offer(&speller, *name);
        kb_buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", *name);
    }
    kb_error_set(err, KB_EINPUT,
                 "there is no session at %s: no such folder, file or bundled recording (%s)%s",
                 path, kb_buffer_text(&names), kb_speller_hint(&speller).text);
    kb_buffer_free(&names);
    kb_words_free(&bundled);
    return KB_EINPUT;
}

static int find_folder(const char *path, kb_error *err)
{
    if (!kb_path_exists(path))
        return reject_absent(path, err);
    if (!kb_is_session_folder(path))
        return kb_fail(err, KB_EINPUT,
                       "%s is not a session: expected a folder with " KB_SESSION_DATABASE " in it",
                       path);
    return KB_OK;
}

static int open_writer(kb_session *session, kb_session_access access, kb_error *err)
{
    int status = kb_lock_take(&session->lock, session->path, err);
    if (status == KB_OK && access == KB_SESSION_CREATE)
        status = make_folder(session->path, err); /* Another process may have been quicker. */
    session->is_new = status == KB_OK && access == KB_SESSION_CREATE;
    if (session->is_new)
        remove_database(session->path);
    if (status == KB_OK)
        status = kb_database_open(&session->writer, session->path, access, err);
    return status;
}

static void close_writer(kb_session *session)
{
    kb_database_close(session->writer);
    kb_lock_release(session->lock);
    session->writer = NULL;
    session->lock = NULL;
}

/* A write that a crash cut short must be taken back before anyone can read. */
static int open_reader(kb_session *session, kb_error *err)
{
    int status = kb_database_open(&session->reader, session->path, KB_SESSION_READ, err);
    if (status != KB_EBUSY || session->writer)
        return status;
    status = open_writer(session, KB_SESSION_WRITE, err);
    close_writer(session);
    if (status != KB_OK)
        return kb_fail(err, status, "a write is half done and cannot be undone: %s", err->message);
    return kb_database_open(&session->reader, session->path, KB_SESSION_READ, err);
}

static int open_recording(kb_session *session, kb_session_access access, kb_error *err)
{
    int status = kb_recording_open(&session->recording, session->path, err);
    if (status == KB_OK && access != KB_SESSION_READ)
        return kb_fail(err, KB_EINPUT,
                       "%s is a recording, which cannot change; go on from one of its candidates "
                       "in a copy, with --from ID",
                       session->path);
    return status;
}

static int open_folder(kb_session *session, kb_session_access access, kb_error *err)
{
    const char *path = session->path;
    session->made_folder = access == KB_SESSION_CREATE && !kb_path_exists(path);
    int status = access == KB_SESSION_CREATE ? make_folder(path, err) : find_folder(path, err);
    if (status == KB_OK && access != KB_SESSION_READ)
        status = open_writer(session, access, err);
    if (status == KB_OK)
        status = open_reader(session, err);
    if (status == KB_OK && session->writer)
        session->mirror = kb_mirror_start(path, session->lock);
    return status;
}

int kb_session_open(kb_session **out, const char *path, kb_session_access access, kb_error *err)
{
    kb_session *session = KB_NEW(kb_session);
    session->store = (kb_store){.write = write_batch, .read_text = read_text};
    session->path = kb_strdup(path);
    bool is_recording = access != KB_SESSION_CREATE && kb_recording_exists(path);
    int status =
        is_recording ? open_recording(session, access, err) : open_folder(session, access, err);
    if (status != KB_OK)
        kb_session_discard(session);
    *out = status == KB_OK ? session : NULL;
    return status;
}

static void release(kb_session *session)
{
    kb_mirror_stop(session->mirror);
    kb_database_close(session->reader);
    kb_recording_close(session->recording);
    close_writer(session);
    free(session->path);
    free(session);
}

int kb_session_close(kb_session *session, kb_error *err)
{
    if (!session)
        return KB_OK;
    int status = kb_session_sync_mirror(session, err);
    release(session);
    return status;
}

void kb_session_discard(kb_session *session)
{
    if (!session)
        return;
    char *path = kb_strdup(session->path);
    bool is_ours = session->is_new;
    bool made_folder = session->made_folder;
    release(session);
    if (is_ours) {
        kb_layout_remove(path, KB_GIT_FOLDER);
        kb_layout_remove(path, KB_GIT_WORK_TREE);
        kb_layout_remove(path, KB_DATA_FOLDER);
        remove_database(path);
    }
    if (made_folder)
        rmdir(path);
    free(path);
}

const char *kb_session_path(const kb_session *session)
{
    return session->path;
}

bool kb_session_is_recording(const kb_session *session)
{
    return session->recording != NULL;
}

kb_store *kb_session_store(kb_session *session)
{
    return &session->store;
}

int kb_session_replay(kb_session *session, int64_t after, kb_event_visit visit, void *payload,
                      kb_error *err)
{
    if (session->recording)
        return kb_recording_replay(session->recording, after, visit, payload, err);
    return kb_database_replay(session->reader, after, visit, payload, err);
}

int kb_session_leave_descriptor(const kb_session *session)
{
    return session->lock ? kb_lock_wanted_descriptor(session->lock) : -1;
}

int kb_session_commits(kb_commits *out, kb_session *session, kb_error *err)
{
    *out = (kb_commits){0};
    if (session->recording)
        return KB_OK;
    kb_id count;
    int status = kb_database_count(&count, session->reader, KB_EVENT_CANDIDATE, err);
    *out = kb_mirror_commits(session->path, count);
    return status;
}

int kb_session_sync_mirror(kb_session *session, kb_error *err)
{
    return session->mirror ? kb_mirror_sync(session->mirror, err) : KB_OK;
}

/* A fork is a new session that shares the beginning of another. */

enum {
    BATCH_EVENTS = 4096,
    BATCH_BYTES = 8 << 20,
};

typedef struct {
    kb_state *state;
    kb_id candidate;
    kb_map first_verdicts; /* From a trial of the candidate to a seq. */
} fork_search;

typedef struct {
    kb_store *from;
    kb_store *to;
    int64_t last_seq;
    kb_label tag;
    kb_batch batch;
    size_t batch_bytes;
    kb_map copied; /* Text ids. */
} fork_copy;

static int find_first_verdicts(const kb_event *event, void *payload, kb_error *err)
{
    fork_search *search = payload;
    int status = kb_state_apply(search->state, event, err);
    if (status != KB_OK || event->kind != KB_EVENT_VERDICT)
        return status;
    kb_id trial = event->verdict.trial;
    if (kb_state_trial(search->state, trial)->candidate == search->candidate &&
        kb_map_get(&search->first_verdicts, (uint64_t)trial) == 0)
        kb_map_set(&search->first_verdicts, (uint64_t)trial, event->seq);
    return KB_OK;
}

static int find_last_seq(int64_t *out, kb_session *session, kb_id candidate, kb_error *err)
{
    fork_search search = {.state = kb_state_new(), .candidate = candidate};
    int status = kb_session_replay(session, 0, find_first_verdicts, &search, err);
    kb_id last = KB_LAST_ID(search.state->candidates);
    if (status == KB_OK && (candidate < 1 || candidate > last))
        status = kb_fail(err, KB_EINPUT, "%s has no candidate %d; its last is %d",
                         kb_session_path(session), candidate, last);
    kb_id trial = status == KB_OK ? kb_state_candidate(search.state, candidate)->trial : KB_NONE;
    *out = trial != KB_NONE ? kb_map_get(&search.first_verdicts, (uint64_t)trial) : 0;
    if (status == KB_OK && *out == 0)
        status = kb_fail(err, KB_EINPUT, "candidate %d of %s has no result yet; choose another",
                         candidate, kb_session_path(session));
    kb_map_free(&search.first_verdicts);
    kb_state_free(search.state);
    return status;
}

static void empty_batch(fork_copy *copy)
{
    KB_EACH (text, copy->batch.texts)
        free(text->data);
    KB_EACH (event, copy->batch.events)
        free(*event);
    free(copy->batch.texts.items);
    free(copy->batch.events.items);
    copy->batch = (kb_batch){0};
    copy->batch_bytes = 0;
}

static int copy_text(fork_copy *copy, kb_text_id id, kb_error *err)
{
    if (id == 0 || kb_map_get(&copy->copied, id))
        return KB_OK;
    kb_map_set(&copy->copied, id, 1);
    kb_buffer content = {0};
    int status = copy->from->read_text(&content, copy->from, id, err);
    KB_PUSH(copy->batch.texts, (kb_text){id, content.data, content.size});
    copy->batch_bytes += content.size;
    return status;
}

static int copy_event(const kb_event *original, void *payload, kb_error *err)
{
    fork_copy *copy = payload;
    if (original->seq > copy->last_seq)
        return KB_OK;
    kb_event event = *original;
    if (event.kind == KB_EVENT_RUN)
        event.run.tag = copy->tag.text;
    KB_PUSH(copy->batch.events, kb_event_clone(&event));

    int status = KB_OK;
    for (const kb_field *field = kb_event_types[event.kind].fields; field->name; field++) {
        if (status == KB_OK && field->type == KB_FIELD_TEXT)
            status = copy_text(copy, KB_FIELD_OF(kb_text_id, &event, field), err);
    }
    bool is_full = copy->batch.events.count >= BATCH_EVENTS || copy->batch_bytes >= BATCH_BYTES;
    if (status == KB_OK && (is_full || event.seq == copy->last_seq)) {
        status = copy->to->write(copy->to, &copy->batch, err);
        empty_batch(copy);
    }
    return status;
}

static int copy_events(kb_session *to, kb_session *from, int64_t last_seq, kb_error *err)
{
    fork_copy copy = {
        .from = kb_session_store(from),
        .to = kb_session_store(to),
        .last_seq = last_seq,
        .tag = kb_label_format("%06" PRIx64, kb_random_secret() >> 40),
    };
    int status = kb_session_replay(from, 0, copy_event, &copy, err);
    empty_batch(&copy);
    kb_map_free(&copy.copied);
    return status;
}

int kb_session_fork(kb_session **out, const char *path, kb_session *original, kb_id candidate,
                    kb_error *err)
{
    *out = NULL;
    int64_t last_seq;
    int status = find_last_seq(&last_seq, original, candidate, err);
    if (status == KB_OK)
        status = kb_session_open(out, path, KB_SESSION_CREATE, err);
    if (status == KB_OK)
        status = copy_events(*out, original, last_seq, err);
    if (status != KB_OK) {
        kb_session_discard(*out);
        *out = NULL;
    }
    return status;
}
