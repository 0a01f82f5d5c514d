/* A suite's folder holds a session for each task, and a ledger: which tasks there are, with which
 * options, and how far each has come. */
#ifndef KB_CLI_SUITE_LEDGER_H
#define KB_CLI_SUITE_LEDGER_H

#include "core/settings.h"

#define KB_SUITE_LEDGER "suite.json"

/* The two sessions that a task may have. */
typedef enum {
    KB_LEG_SEARCH,
    KB_LEG_TUNING, /* Of the start alone, to compare a model's work with. */
    KB_LEG_COUNT,
} kb_leg;

typedef enum {
    KB_STAGE_PENDING, /* Not begun, or stopped halfway. */
    KB_STAGE_WAITING, /* For replies. */
    KB_STAGE_FINISHED,
    KB_STAGE_FAILED,
} kb_stage;

extern const char *const kb_stage_names[];

typedef struct {
    char *name;
    char *source; /* What `run` is given: a bundled name, or a path. */
    kb_stage stages[KB_LEG_COUNT];
    char *errors[KB_LEG_COUNT]; /* NULL unless it failed. */
} kb_suite_task;

/* Empty when zeroed. */
typedef struct {
    char *folder;
    kb_settings options;
    KB_ARRAY(kb_suite_task) tasks;
} kb_ledger;

bool kb_is_suite(const char *folder);

/* A folder with no ledger gives an empty one. Free it even after a failure. */
int kb_ledger_read(kb_ledger *out, const char *folder, kb_error *err);
int kb_ledger_write(const kb_ledger *ledger, kb_error *err);
void kb_ledger_free(kb_ledger *ledger);

kb_suite_task *kb_ledger_find(const kb_ledger *ledger, const char *name); /* NULL if absent. */

/* The caller frees each. */
char *kb_ledger_session_path(const kb_ledger *ledger, const kb_suite_task *task, kb_leg leg);
char *kb_ledger_log_path(const kb_ledger *ledger, const kb_suite_task *task);

#endif
