/* Runs one kernel under Nsight Compute (ncu). A thread of its own starts the profiler, which takes
 * about a second, so that it can do so while the kernel is still being checked. */
#ifndef KB_EVAL_HOST_TRIAGE_PROFILER_H
#define KB_EVAL_HOST_TRIAGE_PROFILER_H

#include "eval/host/triage/steps.h"

/* `launches` may be NULL. If it has times, only the launches that matter are profiled. */
int kb_profiler_start(kb_profiler **out, const kb_task_context *context, const kb_build *build,
                      const kb_details *launches, kb_error *err);

/* Call it once, outside a turn on the device. The caller frees *out. */
int kb_profiler_measure(kb_profile **out, kb_profiler *profiler, const kb_triage_subject *subject,
                        kb_error *err);

#endif
