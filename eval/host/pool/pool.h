/* A pool is what all the tasks on one device of this machine share: the device's facts, the
 * harness, the cache, the turns on the device, and the workers that belong to no task.
 *
 * Compilers go from task to task. A runner does not once it has had a task, since a kernel that ran
 * in it could have spoilt it for the next task, or could read that task's answers. */
#ifndef KB_EVAL_HOST_POOL_POOL_H
#define KB_EVAL_HOST_POOL_POOL_H

#include "eval/host/pool/cache.h"
#include "eval/host/pool/device_access.h"
#include "eval/host/pool/spares.h"
#include "eval/host/pool/target.h"

struct kb_pool {
    /* The options decide these. */
    double run_timeout;
    double compile_timeout;
    size_t compiler_count;
    bool only_compiles;
    bool only_checks;
    bool sanitizes;
    bool gives_assembly;
    bool gives_profile;
    kb_settings settings; /* A copy, with which a profile can open the sim device. */

    /* The first task prepares these, and no other joins the pool until it sets is_ready. */
    kb_worker_config worker_config;
    kb_target target;
    kb_device_facts *facts;
    kb_cache *cache; /* NULL for none. */
    char *toolchain; /* The part of a cache key that all units share. */
    kb_binary harness;
    atomic_bool is_exclusive; /* The device allows one process at a time. */
    atomic_bool is_ready;

    kb_turns compiling;     /* At most compiler_count jobs compile at once, of all the tasks. */
    kb_turns exclusive_use; /* On an exclusive device, only the task in this turn has runners. */
    kb_device_access device_access;
    kb_spares spares;
    double timed_at; /* When the last timed round ended. It is used only in a turn on the device. */

    /* The rest is for pool.c alone. */
    struct kb_pool *next;
    char *key;
    atomic_int task_count;
    KB_ARRAY(kb_worker) idle_compilers;
};

/* Joins the pool for the request's device and options. If there is none, it makes one and finds the
 * device, and the caller has to prepare the rest. `first_runner` says what the task's first runner
 * needs. Leave *out even after a failure. */
int kb_pool_join(kb_pool **out, const kb_evaluator_request *request, const kb_client *client,
                 const kb_worker *first_runner, kb_error *err);
void kb_pool_leave(kb_pool *pool); /* Accepts NULL. */

/* Ends the pools that have no task, except those that kb_eval_keep_devices() keeps. */
void kb_pools_end_unused(void);

/* Gives an idle compiler, or else one that has yet to be started. A task's own code makes the right
 * answers, so it never gets a compiler that has been lent for a candidate. */
kb_worker kb_pool_borrow_compiler(kb_pool *pool, const kb_client *client, bool is_for_candidate,
                                  bool needs_python);
void kb_pool_return_compiler(kb_pool *pool, kb_worker *compiler);

/* Kills an idle runner. A GPU's driver takes long to let a process go, so this waits for that only
 * where the process would keep the next one out. */
void kb_pool_discard_runner(const kb_pool *pool, kb_worker *runner);

int kb_local_evaluator_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

#endif
