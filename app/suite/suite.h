/* A suite: one search for each of several tasks, all in this process. Its budgets hold for a task's
 * whole search, however often the suite is resumed. In a captured folder they hold for all the
 * searches together. */
#ifndef KB_APP_SUITE_SUITE_H
#define KB_APP_SUITE_SUITE_H

#include "app/search.h"
#include "app/suite/manifest.h"
#include "core/analysis/overview.h"

extern const kb_option kb_option_tune_start;
extern const kb_option kb_option_jobs;
extern const kb_option kb_option_stop_after;

/* Owns all but the configured settings. */
typedef struct {
    kb_manifest manifest;
    kb_settings passed; /* The manifest's options and those given now, which each search gets. */
    const kb_settings *configured;
    kb_settings settings;   /* The passed ones, over those of config.ini. */
    int lock;               /* The descriptor of the locked folder, or -1. */
    double request_dollars; /* The most that one short request to the model costs; may be NaN. */
} kb_suite;

/* Reads the suite in a folder, if there is one. Close *out even after a failure. */
int kb_suite_read(kb_suite *out, const char *folder, kb_error *err);
void kb_suite_close(kb_suite *suite);

/* Adds a task as `run` names it, or the bundled tasks of a group or a benchmark, or "all". Such a
 * set has every type, unless the word ends in one, as in "sparse:bf16". */
int kb_suite_choose(kb_suite *suite, const char *word, kb_error *err);

/* Adopts and checks the options, and only then locks the folder and writes the manifest. */
int kb_suite_prepare(kb_suite *suite, const kb_settings *given, const kb_settings *configured,
                     kb_error *err);

bool kb_suite_has_model(const kb_suite *suite);

/* The samples that the pass may spend in all. */
int32_t kb_suite_budget(const kb_suite *suite, const kb_suite_task *task, kb_pass pass);

/* Fails if the task has no session, or one that cannot be read. Close *out even then. */
int kb_suite_read_search(kb_saved *out, const kb_manifest *manifest, const kb_suite_task *task);

bool kb_suite_is_spent(const kb_suite *suite); /* Whether each search has finished or failed. */

/* A line that says how to give the replies that some search waits for, or "". The caller frees it.
 */
char *kb_suite_describe_wait(const kb_suite *suite);

int kb_suite_check_failures(const kb_suite *suite, kb_error *err); /* Fails if some pass has. */

/* Whether running the pass could change anything. It opens no device. */
bool kb_suite_is_due(const kb_suite *suite, const kb_suite_task *task, kb_pass pass);

/* Makes the request that begins or resumes a pass. It borrows from *given, which the caller frees
 * even after a failure. */
int kb_suite_make_request(kb_search_request *out, kb_settings *given, const kb_suite *suite,
                          const kb_suite_task *task, kb_pass pass, kb_error *err);

typedef struct {
    size_t done; /* These two count passes. */
    size_t total;
    double under_way; /* The finished shares of the running passes, added up. */
    kb_words running; /* Their titles. */
    double seconds;   /* Since the run began. */
    bool is_stopping;
    const char *news; /* A line that says what has just happened, or NULL. */
} kb_suite_progress;

typedef struct {
    size_t jobs;     /* How many passes run at once; 0 leaves that to the suite. */
    double deadline; /* All passes save and stop then, as when the program is asked to end. */

    /* Called on the caller's thread when a pass ends, and otherwise about once a second. */
    void (*report)(const kb_suite_progress *progress, void *payload);

    /* The rest are optional. While this is set, the user can steer the searches, so a pause holds,
     * and the suite waits for a folder: model's replies for as long as they take. */
    const atomic_bool *is_steered;

    /* A search calls this on its own thread with each of its events, and at its end with NULL. */
    void (*follow)(const kb_suite_task *task, const kb_search *search, const kb_event *event,
                   void *payload);
    void *payload;
} kb_suite_rules;

kb_suite_rules kb_suite_rules_of(const kb_settings *settings); /* From --jobs and --stop-after. */

/* Runs the passes that are due, and keeps the manifest up to date. A pass that fails is noted
 * there, and does not make this fail. */
int kb_suite_run(kb_suite *suite, const kb_suite_rules *rules, kb_error *err);

/* The object of --json, read from the sessions as they are now. The caller deletes it. */
cJSON *kb_suite_results(const kb_manifest *manifest);

/* The overview of a captured folder as it is now, and of a program that is still being captured.
 * The caller frees each. */
kb_overview kb_suite_overview(const kb_manifest *manifest);
kb_overview kb_overview_of_ranking(const kb_kernel_ranking *ranking);

/* Brings the figures of a task's kernel up to date with its search. */
void kb_overview_take_search(kb_overview *overview, const char *task, const kb_saved *saved);

/* The names of a search's requests that have no reply yet. The caller frees them. */
kb_words kb_replies_awaited(const kb_state *state);

#endif
