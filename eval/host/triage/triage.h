/* What is learnt of a kernel once it has passed. docs/triage.md describes the details. */
#ifndef KB_EVAL_HOST_TRIAGE_TRIAGE_H
#define KB_EVAL_HOST_TRIAGE_TRIAGE_H

#include "core/ports/evaluator.h"
#include "eval/host/pool/context.h"

typedef struct kb_profiler kb_profiler;

/* Starts the profiler ahead of an inspection, or gives NULL if that would not help. */
kb_profiler *kb_triage_prepare(const kb_task_context *context, const kb_build *build);
void kb_profiler_free(kb_profiler *profiler); /* Accepts NULL. */

/* Follows an inspection that the kernel has passed, takes a turn of its own on the device, and adds
 * to the details. A tool that is missing or broken is only noted. The profiler may be NULL. */
void kb_triage_inspect(kb_report *report, const kb_task_context *context, const kb_build *build,
                       kb_profiler *profiler);

/* Gives the report the details that need no run: each launch's resources, and any assembly. */
void kb_triage_describe(kb_report *report, const kb_task_context *context, const kb_build *build);

#endif
