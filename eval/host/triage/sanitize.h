/* Runs a kernel at the small sizes under compute-sanitizer, which sees faults that leave the answer
 * right. Its tools take long to start, so they start ahead and work on threads of their own. */
#ifndef KB_EVAL_HOST_TRIAGE_SANITIZE_H
#define KB_EVAL_HOST_TRIAGE_SANITIZE_H

#include "core/ports/evaluator.h"
#include "eval/host/pool/context.h"

typedef struct kb_sanitizer kb_sanitizer; /* For one kernel. */

kb_sanitizer *kb_sanitizer_new(const kb_task_context *context);
void kb_sanitizer_free(kb_sanitizer *sanitizer); /* Accepts NULL. It cancels what is unfinished. */

/* Starts the processes that a kernel with a source like this one would need. */
void kb_sanitizer_prepare(kb_sanitizer *sanitizer, const char *source);

/* Returns at once. The tools take turns of their own on the device, and borrow the build. */
void kb_sanitizer_begin(kb_sanitizer *sanitizer, const kb_build *build);

/* Waits for the tools, outside a turn, and adds their outcome to the details. A fault rejects the
 * kernel. A tool that is missing or broken is only noted. */
void kb_sanitizer_finish(kb_sanitizer *sanitizer, kb_report *report);

#endif
