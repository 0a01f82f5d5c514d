/* One task on a pool, with its own code compiled. Every job carries its task's context. */
#ifndef KB_EVAL_HOST_POOL_CONTEXT_H
#define KB_EVAL_HOST_POOL_CONTEXT_H

#include "eval/host/pool/pool.h"
#include "eval/protocol/derived_tasks.h"
#include "spec/kernel/plan.h"

/* One configuration of a kernel, compiled. Empty when zeroed. */
typedef struct {
    kb_kernel *kernel;
    kb_config config;
    kb_binary binary;
    kb_binary watched; /* On the sim device, the same code built to be watched. */
} kb_build;

typedef struct kb_widening kb_widening;
typedef struct kb_simulations kb_simulations;

/* Once the task is open, its threads change only what is atomic. */
typedef struct {
    kb_pool *pool;
    const kb_device_facts *facts; /* The pool's. */
    kb_client client;
    const kb_task *task;
    uint64_t weights_seed; /* Secret, and the same for every PyTorch model of this task. */
    uint64_t scale_free;   /* KB_ALL_INPUTS, or else the inputs that are scale-free alone. */
    kb_build reference;
    kb_verifier_task verifier_task;
    kb_build verifier;       /* Its kernel is NULL if the task has none. */
    kb_widening *widening;   /* The reference in float64, which is built when it is first needed. */
    atomic_bool is_compiled; /* The harness and the task's own code are. */

    /* From then on, any runner may meet such a kernel as a rival. */
    kb_simulations *simulations;
    atomic_bool has_python_candidate;
    atomic_bool has_host_candidate;
} kb_task_context;

/* Joins a pool. Release the context even after a failure. */
int kb_task_context_open(kb_task_context *context, const kb_evaluator_request *request,
                         kb_error *err);

/* Compiles the reference and any verifier; for a new pool, the harness too. */
int kb_task_context_compile(kb_task_context *context, kb_error *err);

void kb_task_context_release(kb_task_context *context);

/* Compiles one of the task's own files for `task`, which is the context's or is derived from it.
 * If the file is at fault, the result is KB_EINPUT with a message that names its role. */
int kb_task_context_build(kb_build *out, const kb_task_context *context, const kb_task *task,
                          const char *role, const kb_task_source *source, kb_error *err);

#endif
