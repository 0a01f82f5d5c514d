/* A suite's folder holds a session for each task, and a manifest: which tasks there are, with which
 * options, and how far each has come. A captured folder is a suite of its program's kernels. */
#ifndef KB_APP_SUITE_MANIFEST_H
#define KB_APP_SUITE_MANIFEST_H

#include "base/settings.h"
#include "project/capture/ranking.h"

#define KB_SUITE_MANIFEST "suite.json"

/* A pass is one of the two searches that a task may have. Each has a session of its own. */
typedef enum {
    KB_PASS_SEARCH,
    KB_PASS_TUNING, /* Only tunes the start, to compare a model's work with. */
    KB_PASS_COUNT,
} kb_pass;

typedef enum {
    KB_PASS_STATUS_PENDING, /* It has not begun, or was stopped part-way. */
    KB_PASS_STATUS_WAITING, /* It needs replies from a folder: model. */
    KB_PASS_STATUS_FINISHED,
    KB_PASS_STATUS_FAILED,
} kb_pass_status;

extern const char *const kb_pass_status_names[];

enum {
    KB_PORTIONS = 3 /* See portions.h. */
};

/* Amounts of --budget, --time and --max-cost. NaN stands for no limit. */
typedef struct {
    double samples;
    double seconds;
    double dollars;
} kb_budgets;

typedef struct {
    char *name;
    char *source; /* What `run` is given: a bundled name, or a path. */
    kb_pass_status statuses[KB_PASS_COUNT];
    char *errors[KB_PASS_COUNT]; /* NULL unless the pass failed. */

    /* Only a captured folder has these two. */
    double program_us;  /* Its kernel's time in one run of the program. */
    kb_budgets allowed; /* What its search may spend in all, by the portions so far. */
} kb_suite_task;

/* Empty when zeroed. */
typedef struct {
    char *folder;
    kb_settings options;
    KB_ARRAY(kb_suite_task) tasks;

    bool is_captured; /* The tasks are then those of the ranking, in its order. */
    kb_kernel_ranking ranking;
    int portions_given;
} kb_manifest;

bool kb_is_suite(const char *folder);

/* A folder with no manifest gives an empty one. Free it even after a failure. */
int kb_manifest_read(kb_manifest *out, const char *folder, kb_error *err);
int kb_manifest_write(const kb_manifest *manifest, kb_error *err);
void kb_manifest_free(kb_manifest *manifest);

/* For a folder that has been captured since its manifest was read. */
int kb_manifest_read_ranking(kb_manifest *manifest, kb_error *err);

bool kb_manifest_is_waiting(const kb_manifest *manifest); /* Some search waits for replies. */
bool kb_manifest_has_portions_left(const kb_manifest *manifest);

kb_suite_task *kb_manifest_find(const kb_manifest *manifest, const char *name); /* Or NULL. */

/* The caller frees each. */
char *kb_manifest_session_path(const kb_manifest *manifest, const kb_suite_task *task,
                               kb_pass pass);
char *kb_manifest_log_path(const kb_manifest *manifest, const kb_suite_task *task);

#endif
