/* The meeting point of the threads that optimise a program and the screen that shows it. The former
 * report here, and the screen takes copies, or follows and steers one kernel's search. */
#ifndef KB_APP_OPTIMIZE_RELAY_H
#define KB_APP_OPTIMIZE_RELAY_H

#include "app/suite/suite.h"
#include "core/analysis/optimization.h"

typedef struct kb_relay kb_relay;

/* Copies the folder's name. Each piece of news is also printed to `progress`, which may be NULL. */
kb_relay *kb_relay_new(const char *folder, bool has_proof_stage, FILE *progress);
void kb_relay_free(kb_relay *relay); /* Only once every search has ended. Accepts NULL. */

/* Any thread may call these. */
void kb_relay_say(kb_relay *relay, const char *text);
void kb_relay_begin(kb_relay *relay, kb_optimize_stage stage);
void kb_relay_end(kb_relay *relay, bool is_complete, const char *failure); /* Or NULL. */
void kb_relay_set_overview(kb_relay *relay, kb_overview overview);         /* Takes it. */
kb_optimize_status kb_relay_status(kb_relay *relay);                       /* A copy. */

/* A search has no events until its device is open, which may take seconds. */
void kb_relay_note_start(kb_relay *relay, const char *task);

/* The `follow` of a suite's rules. */
void kb_relay_follow(kb_relay *relay, const kb_suite_task *task, const kb_search *search,
                     const kb_event *event);

/* Fills in the session, the feed and the commands of a task's search. They stay valid until the
 * search is closed here, even if it ends or starts again meanwhile. One can be open at a time. */
int kb_relay_open_search(kb_shown_session *out, kb_relay *relay, const char *task, kb_error *err);
void kb_relay_close_search(kb_relay *relay);

#endif
