/* If KBENCH_TIMELINE names a file, each span of the evaluator's work is added to it as a line. The
 * line has the span's start and end in seconds, its thread, what was done, and the worker's process
 * or 0. bench/timeline.py adds them up. */
#ifndef KB_EVAL_HOST_POOL_TIMELINE_H
#define KB_EVAL_HOST_POOL_TIMELINE_H

#include <sys/types.h>

/* The span ends now. `began` is a reading of kb_clock_now(). */
void kb_timeline_add(const char *what, pid_t worker, double began);

#endif
