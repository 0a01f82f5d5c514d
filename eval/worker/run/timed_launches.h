/* Launches a program, and times each launch with the cache cold. */
#ifndef KB_EVAL_WORKER_RUN_TIMED_LAUNCHES_H
#define KB_EVAL_WORKER_RUN_TIMED_LAUNCHES_H

#include "eval/worker/run/workspace.h"

typedef struct {
    /* The last launch's inputs. If they are shuffled, each earlier launch gets another shuffle. */
    kb_input_set input_set;
    int untimed_launches;
    int samples;
    bool resets_device; /* Also unpins the cache, and waits for the device before each launch. */
    bool is_dry;        /* Does all but the launches. */
    bool is_watched;    /* By a sanitizer. */
    cJSON *parts;       /* If not NULL, the launches are traced into this array. */
} kb_timed_launches;

/* Adds "times_us" to the reply, and "lags_us": for how long the device went on working after each
 * launch's last mark. */
int kb_time_launches(cJSON *reply, kb_workspace *workspace, kb_harness *harness,
                     kb_program *program, const kb_timed_launches *options, kb_error *err);

#endif
