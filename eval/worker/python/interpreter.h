/* The user's Python, loaded into the worker's own process so that it shares the worker's buffers,
 * stream and timer. The worker's thread holds Python's global lock throughout, so none of a file's
 * code can run between two calls. */
#ifndef KB_EVAL_WORKER_PYTHON_INTERPRETER_H
#define KB_EVAL_WORKER_PYTHON_INTERPRETER_H

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

/* Does what is the same for every worker, such as importing PyTorch. `description` is the "python"
 * field of a request. This writes the package kbench_worker into the current folder. */
int kb_interpreter_load(const cJSON *description, kb_error *err);

/* Loads it unless the worker was forked with it, and fits it to the worker's folder and role.
 * `kind` is the device's. */
int kb_interpreter_start(const cJSON *description, const char *kind, bool runs, kb_error *err);
bool kb_interpreter_is_started(void);

/* As fork(). The child, or a child of that, calls the second function before it uses Python. */
pid_t kb_interpreter_fork(void);
void kb_interpreter_continue_in_child(void);

/* Calls a function of kbench_worker/entry.py, and deletes the request, which may be NULL. `out` is
 * optional; the caller deletes *out, which is NULL if there is no reply. */
int kb_interpreter_call(cJSON **out, const char *function, cJSON *request, kb_error *err);

/* The same in a child process, which first calls `confine`. Its changes to Python do not last. */
int kb_interpreter_call_in_child(cJSON **out, const char *function, cJSON *request,
                                 void (*confine)(void), kb_error *err);

#endif
