/* Finds a session on disk, opens it, and folds its events into a state. */
#include "app/saved.h"

#include <math.h>
#include <string.h>

#include "app/print.h"
#include "app/suite/manifest.h"
#include "base/file.h"
#include "base/text.h"
#include "spec/data/stored.h"

char *kb_saved_locate(const char *name)
{
    char *listed = kb_path_join(KB_SESSIONS_FOLDER, name);
    if (!kb_path_exists(name) && kb_path_exists(listed))
        return listed;
    free(listed);
    bool is_database = strcmp(kb_path_name(name), KB_SESSION_DATABASE) == 0;
    return is_database ? kb_path_folder(name) : kb_strdup(name);
}

static int refuse_suite(const char *path, kb_error *err)
{
    if (!kb_is_suite(path))
        return KB_OK;
    char *sessions = kb_path_join(path, "searches");
    kb_error_set(err, KB_EINPUT,
                 "%s is a suite; give one of the sessions in %s, or for the whole table: "
                 "kbench-tui show %s --json",
                 path, sessions, kb_shell_path(path).text);
    free(sessions);
    return KB_EINPUT;
}

int kb_saved_open(kb_saved *out, const char *name, kb_error *err)
{
    *out = (kb_saved){0};
    char *path = kb_saved_locate(name);
    kb_session *session;
    int status = refuse_suite(path, err);
    if (status == KB_OK)
        status = kb_session_open(&session, path, KB_SESSION_READ, err);
    if (status == KB_OK)
        kb_saved_adopt(out, session);
    free(path);
    return status;
}

void kb_saved_adopt(kb_saved *saved, kb_session *session)
{
    saved->session = session;
    saved->texts = kb_texts_new(kb_session_store(session));
    saved->state = kb_state_new();
}

typedef struct {
    kb_state *state;
    kb_event_visit visit;
    void *payload;
} loading;

static int fold_event(const kb_event *event, void *payload, kb_error *err)
{
    const loading *self = payload;
    int status = kb_state_apply(self->state, event, err);
    return status == KB_OK && self->visit ? self->visit(event, self->payload, err) : status;
}

int kb_saved_load(kb_saved *saved, kb_event_visit visit, void *payload, kb_error *err)
{
    loading self = {saved->state, visit, payload};
    int status = kb_session_replay(saved->session, 0, fold_event, &self, err);
    if (status == KB_OK && saved->state->seq == 0)
        return kb_fail(err, KB_EINPUT,
                       "%s holds nothing yet; if its run was stopped, repeat that command",
                       kb_session_path(saved->session));
    if (status == KB_OK)
        status = kb_texts_task(&saved->task, saved->texts, saved->state, err);
    if (status != KB_OK)
        return status;
    char *data = kb_path_join(kb_session_path(saved->session), KB_DATA_FOLDER);
    kb_stored_locate(saved->task, data);
    kb_stored_locate_anywhere(saved->task);
    free(data);
    return KB_OK;
}

int kb_saved_read(kb_saved *out, const char *name, kb_error *err)
{
    int status = kb_saved_open(out, name, err);
    return status == KB_OK ? kb_saved_load(out, NULL, NULL, err) : status;
}

void kb_saved_close(kb_saved *saved)
{
    kb_task_free(saved->task);
    kb_state_free(saved->state);
    kb_texts_free(saved->texts);
    kb_error err;
    if (kb_session_close(saved->session, &err) != KB_OK)
        kb_print(stderr, "kbench-tui: warning: %s\n", err.message);
    *saved = (kb_saved){0};
}

double kb_saved_limit_share(const kb_saved *saved)
{
    const kb_state *state = saved->state;
    if (state->best == KB_NONE)
        return NAN;
    return kb_device_limit_us(kb_state_device(state), saved->task) /
           kb_state_candidate(state, state->best)->time_us;
}
