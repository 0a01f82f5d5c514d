/* The verdict: checks from the small sizes to the large, and then the timing. */
#ifndef KB_EVAL_HOST_POOL_CHECK_AND_TIME_H
#define KB_EVAL_HOST_POOL_CHECK_AND_TIME_H

#include "core/ports/message.h"
#include "eval/host/pool/runner.h"

/* A compiled job, on its way to a result. */
typedef struct {
    const kb_job *job;
    const kb_task_context *context; /* Of the job's task. */
    kb_build build;
    kb_build rival; /* Its kernel is NULL if there is none. */
    kb_result *result;
    bool is_baseline; /* The build is the task's baseline, which is only timed. */
    double deadline;  /* The job is dropped if it has not begun by then. */
} kb_compiled_job;

/* Whether its kernel is the task's start, in the default configuration. */
bool kb_compiled_job_is_of_start(const kb_compiled_job *compiled);

/* KB_EREJECTED is about the candidate: if the rival is rejected, the candidate is timed alone. Any
 * job but the quick evaluation needs an isolated runner. */
int kb_check_and_time(kb_compiled_job *compiled, kb_runner *runner, kb_error *err);

/* Times a loaded build as a confirmation does, against the rival unless that is NULL. It runs, and
 * is checked, only at the sizes that count towards the score. */
int kb_time_build(kb_result *result, kb_runner *runner, const kb_build *build,
                  const kb_build *rival, kb_error *err);

#endif
