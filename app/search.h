/* The one way to run a search. `run`, `resume`, `--runs`, `--dry-run` and `suite` all fill in a
 * request and call kb_search_run(). Any number of searches may run at once, each on its own thread.
 */
#ifndef KB_APP_SEARCH_H
#define KB_APP_SEARCH_H

#include <stdio.h>

#include "app/commands.h"
#include "app/tools/server.h"
#include "core/engine/engine.h"

/* What a screen needs in order to show a session. All of it is borrowed. */
typedef struct {
    kb_saved *saved;
    const kb_settings *settings;
    kb_feed *feed; /* The screen drains it into saved->state. */
    kb_commands *commands;
    int stop_descriptor; /* The screen closes when this becomes readable. */
    kb_id forked_at;     /* The candidate from which this session was just forked, if any. */
} kb_shown_session;

/* All of it is borrowed until the search is released. */
typedef struct {
    const char *task;              /* Begins a new session for this task. */
    const char *session;           /* Where there is no task: resumes this session. */
    kb_id from;                    /* Resumes a copy of the session, from this candidate. */
    bool approves_flags;           /* The user accepts the resumed task's compiler flags. */
    const kb_settings *given;      /* These override a resumed session's settings. */
    const kb_settings *configured; /* These come from config.ini, and override nothing. */

    /* A dry run's model writes no kernel. It approves nothing, and prints only notices. */
    bool is_dry_run;

    /* The session is opened only to answer tools, and its search stays as it stands. It is not
     * taken from a process that holds it. It closes once the descriptor is readable and no call is
     * under way. */
    bool only_serves;
    int release_descriptor;

    FILE *progress; /* Gets the progress lines and notices. May be NULL. */

    /* Shows the session until the screen closes. It gives false if the search should go on without
     * a screen. NULL for a headless search. */
    bool (*show)(const kb_shown_session *shown);

    /* Optional. While it is set, someone else can lift a headless search's pause, so that holds. */
    const atomic_bool *is_steered;

    /* Optional. A headless search calls it on its own thread, for each event that is saved. */
    kb_feed_listener on_event;
    void *payload;
} kb_search_request;

/* Owns all but the request. */
typedef struct {
    kb_settings settings; /* Those that are in force. */
    const kb_search_request *request;
    kb_queue *inbox;
    kb_feed *feed;
    kb_saved saved;
    kb_commands *commands;
    kb_tool_server *tools; /* NULL if the session has no socket. */
    kb_engine *engine;
    kb_model *model; /* The engine takes these two when it starts. */
    kb_evaluator *evaluator;
    bool has_result; /* The engine has run and left a session, which `saved` describes. */
} kb_search;

/* Returns when the search is over or the user has left. *out may have a result even after a
 * failure, and has to be released either way. */
int kb_search_run(kb_search *out, const kb_search_request *request, kb_error *err);
void kb_search_release(kb_search *search);

/* --runs: runs a new, headless search once for each of several seeds. *out is the object of --json,
 * with the runs that took place before any failure. The caller deletes it. */
int kb_search_repeat(cJSON **out, const kb_search_request *request, int32_t runs, kb_error *err);

/* --dry-run: *out is the object of --json, which says what the runs of a new search would do. No
 * request is sent and no session is left. The caller deletes it. */
int kb_search_plan(cJSON **out, const kb_search_request *request, int32_t runs, kb_error *err);

/* Fails if the strategy is unknown, or if it needs a model and has none. */
int kb_search_check_model(const kb_settings *settings, kb_error *err);

/* Makes the paths in the settings absolute, since a session may be resumed from any folder. */
void kb_search_make_portable(kb_settings *settings);

/* Gives --session, or else a new name under KB_SESSIONS_FOLDER. The caller frees it. */
char *kb_search_new_path(const kb_settings *settings, const char *task_name);

/* The rest are steps of kb_search_run(). */

/* Takes the session, and makes an engine for it. */
void kb_search_attach(kb_search *search, kb_session *session);

/* Opens the request's session, restores the engine from it, and takes over its settings. */
int kb_search_reopen(kb_search *search, kb_error *err);

/* Shows a session on the request's screen until the user leaves, the program is asked to end, or
 * `descriptor` becomes readable. Gives what the request's `show` gives. */
bool kb_search_show(const kb_search *search, kb_shown_session shown, int descriptor);

/* Follows the search with no screen until it is over, has waited long enough for replies, or is
 * asked to end. Fails if it is blocked, since nobody is there to mend the cause. */
int kb_search_watch_headless(kb_search *search, kb_error *err);

bool kb_search_must_hand_over(const kb_search *search); /* Another process wants the session. */
void kb_search_say_how_to_go_on(const kb_search *search);

#endif
