/* The host's end of one worker process. One thread uses it at a time. */
#ifndef KB_EVAL_HOST_POOL_WORKER_H
#define KB_EVAL_HOST_POOL_WORKER_H

#include "base/process.h"
#include "eval/host/pool/waiting.h"
#include "eval/host/python/environment.h"
#include "eval/protocol/protocol.h"
#include "spec/task/task.h"

typedef struct kb_fork_server kb_fork_server;

/* What all the workers of one pool have in common. */
typedef struct {
    char *program;
    char *folder; /* Holds their work folders: a killed worker cannot clean up. */
    kb_words environment;
    bool unconfined;    /* They enter no sandbox. */
    bool needs_sandbox; /* They refuse to start unless they can be shut out of the user's files. */
    kb_python *python;
    kb_fork_server *fork_server;

    /* The rest is empty until kb_target_learn_facts(). */
    kb_label arch; /* A compiler chooses its toolkit by the device's target and its driver. */
    kb_label driver;
    char *host_stamp; /* Tells one install of the host form's compiler from another. */
} kb_worker_config;

/* Release it even after a failure. */
int kb_worker_config_init(kb_worker_config *config, const kb_settings *settings, kb_error *err);
void kb_worker_config_release(kb_worker_config *config);

/* Start from {.config = …}. */
typedef struct {
    const kb_worker_config *config;
    const kb_client *client;      /* Optional: its cancellation ends any wait for the worker. */
    const char *const *tool;      /* Optional: a command to start it under, ended by NULL. */
    bool profiled;                /* The tool reads the GPU's counters. */
    bool needs_python;            /* When it is next started. */
    bool needs_numpy;             /* The same for a task's `inputs`. */
    const kb_task *reads_data_of; /* Optional: its sandbox lets it read this task's stored data. */
    bool needs_streams;           /* The same for host code, whose streams may run side by side. */
    bool has_python;
    bool is_fork_server;
    bool has_streams;
    const cJSON *python; /* The worker config's description of it. */
    kb_process process;
    char *folder;     /* Its working folder and TMPDIR, and the only place where it may write. */
    kb_buffer errors; /* Its standard error during the last call. */
    bool uses_device;
    bool has_had_candidate; /* Of a compiler; see pool.h. */
} kb_worker;

bool kb_worker_is_running(const kb_worker *worker);
int kb_worker_start(kb_worker *worker, kb_error *err);
void kb_worker_stop(kb_worker *worker);
void kb_worker_let_exit(kb_worker *worker); /* Lets it end by itself, so that its tool reports. */

/* Each stops it if it runs without what it now needs. */
void kb_worker_need_python(kb_worker *worker, bool is_needed);
void kb_worker_need_streams(kb_worker *worker, bool is_needed);

/* Starts it in a role, "compile" or "run". `out` is as for a call. */
int kb_worker_handshake(kb_frame *out, kb_worker *worker, const char *role, const char *backend,
                        int ordinal, kb_error *err);

/* Takes the request. `out` is optional, and is to be freed whatever the result. Besides the
 * worker's own errors: KB_ETIMEOUT, KB_ECRASH if it died, and KB_ECLOSED if the client cancels.
 * After any of those three it is stopped. The timeout leaves out time in which it could not run.
 * Whatever the result, what may be the machine's doing is noted as a machine failure
 * (machine_failure.h). */
int kb_worker_call(kb_frame *out, kb_worker *worker, cJSON *request, kb_span blob, double timeout,
                   kb_error *err);

#define KB_NO_BLOB ((kb_span){0})

/* For requests that run nobody's code, on however slow a machine. */
#define KB_HOUSEKEEPING_SECONDS 120.0

#endif
