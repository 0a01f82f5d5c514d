/* Uses a device while no engine reads its messages: to open it, or to run a single job. SIGINT and
 * SIGTERM interrupt both. */
#ifndef KB_APP_DEVICE_H
#define KB_APP_DEVICE_H

#include <stdio.h>

#include "core/ports/message.h"

/* A kb_evaluator_open that also records the user's approval of the device. */
int kb_open_device(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

/* Opens --device, and meanwhile prints the evaluator's notices on the stream, which may be NULL. */
int kb_open_device_with_notices(kb_evaluator **out, const kb_task *task,
                                const kb_settings *settings, kb_queue *inbox, FILE *notices,
                                kb_error *err);

/* The same for an evaluator that will get just this job, and can prepare for it while it opens. */
int kb_open_device_for_job(kb_evaluator **out, const kb_job *job, const kb_task *task,
                           const kb_settings *settings, kb_queue *inbox, FILE *notices,
                           kb_error *err);

/* Submits one job and waits for its result. Notices go to standard error. Always free *out. */
int kb_run_job(kb_result **out, kb_evaluator *evaluator, const kb_job *job, kb_queue *inbox,
               kb_error *err);

#endif
