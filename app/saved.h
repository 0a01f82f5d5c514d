/* A session on disk, with the state that its events add up to. */
#ifndef KB_APP_SAVED_H
#define KB_APP_SAVED_H

#include "core/session/texts.h"
#include "sessions/session.h"

#define KB_SESSIONS_FOLDER "kbench-sessions"

/* Empty when zeroed. */
typedef struct {
    kb_session *session;
    kb_texts *texts;
    kb_state *state;
    kb_task *task;
} kb_saved;

/* Gives the folder that the user means, who may have named one inside KB_SESSIONS_FOLDER, or the
 * database inside a session. The caller frees the result. */
char *kb_saved_locate(const char *name);

/* Takes the session, and starts with no events and no task. */
void kb_saved_adopt(kb_saved *saved, kb_session *session);

/* Locates a session, opens it to read and adopts it. Close it even after a failure. */
int kb_saved_open(kb_saved *out, const char *name, kb_error *err);

/* Folds the events, showing each to the optional visitor too, and loads the task. */
int kb_saved_load(kb_saved *saved, kb_event_visit visit, void *payload, kb_error *err);

/* Opens and loads. Close it even after a failure. */
int kb_saved_read(kb_saved *out, const char *name, kb_error *err);
void kb_saved_close(kb_saved *saved);

double kb_saved_limit_share(const kb_saved *saved); /* That of the best; may be NaN. */

#endif
