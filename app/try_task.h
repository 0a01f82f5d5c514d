/* Finds out whether a new task works, by giving its own start to the evaluator. */
#ifndef KB_APP_TRY_TASK_H
#define KB_APP_TRY_TASK_H

#include "base/settings.h"

typedef struct {
    char *device;      /* The one on which the start passed; NULL if it was not run. */
    char *why_not_run; /* Else NULL. */
    const char *gpu;   /* The kind of GPU that it was only compiled for; or NULL. */
} kb_task_trial;

/* Checks the start on --device. If that is no GPU, it is also compiled for one, where a
 * compiler is there. KB_EINPUT says what is wrong with the task. Always release *out. */
int kb_try_task(kb_task_trial *out, const char *path, const kb_settings *settings, kb_error *err);
void kb_task_trial_free(kb_task_trial *trial);

#endif
