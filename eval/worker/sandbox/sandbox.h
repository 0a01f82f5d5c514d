/* The sandbox, which protects the user's machine from a candidate's code. It is entered in two
 * steps. Both are permanent, pass to every child, and leave out whatever this Linux cannot do.
 * docs/sandbox.md lists the rules. */
#ifndef KB_EVAL_WORKER_SANDBOX_SANDBOX_H
#define KB_EVAL_WORKER_SANDBOX_SANDBOX_H

#include "base/error.h"
#include "base/json.h"

typedef struct {
    const char *backend;
    const char *home;        /* The user's, which is never opened as a whole. */
    const char *work_folder; /* The only place where it may write. */
    const cJSON *readable;   /* A list of further paths; may be NULL. */
    const cJSON *data;       /* The same for the files of a task's stored data. */
    bool runs;               /* The worker is a runner. A compiler needs no device. */
    bool watched;            /* A profiler or a sanitizer has started the worker. */
    bool profiled;           /* That tool is a profiler, and needs the GPU's counters. */
    bool is_off;             /* Only the limits are set. */
    bool is_needed;          /* The code is a model's or another person's. */
} kb_sandbox;

/* The first step restricts resources, capabilities and files. Call it before any thread starts,
 * since it holds only for later threads. Fails if the sandbox is needed and the files stay open. */
int kb_sandbox_enter(const kb_sandbox *sandbox, kb_error *err);

/* For a process that is about to become a profiler or a sanitizer. Such a tool starts a thread in
 * the worker at once, and the worker could then not make the user namespace that it may need. */
void kb_sandbox_prepare_for_tool(void);

/* The second step restricts the system calls of all threads. Call it once the device is open, since
 * a driver or a profiler may have to connect to a server of its own. */
void kb_sandbox_restrict_calls(const kb_sandbox *sandbox);

/* Applies a runner's rules on system calls, in a compiler's child that will run a candidate's
 * code. */
void kb_sandbox_tighten(void);

/* Tries each protection, and adds its name to the object with whether it held. */
void kb_sandbox_report(cJSON *object);

#endif
