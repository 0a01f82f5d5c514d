/* A pool is what all the tasks on one device of this machine share: the device's facts, the
 * harness, the cache, the turns on the device, and the workers that belong to no task.
 *
 * Compilers go from task to task. A runner does not once it has had a task, since a kernel that ran
 * in it could have spoilt it for the next task, or could read that task's answers. */
#ifndef KB_EVAL_HOST_POOL_POOL_H
#define KB_EVAL_HOST_POOL_POOL_H

#include "eval/host/pool/cache.h"
#include "eval/host/pool/device_access.h"
#include "eval/host/pool/target.h"

typedef struct kb_pool {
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
    bool is_exclusive; /* The device allows one process at a time. */
    atomic_bool is_ready;

    kb_turns compiling;     /* At most compiler_count jobs compile at once, of all the tasks. */
    kb_turns exclusive_use; /* On an exclusive device, only the task in this turn has runners. */
    kb_device_access device_access;
    double timed_at; /* When the last timed round ended. It is used only in a turn on the device. */

    /* The rest is for pool.c alone. */
    struct kb_pool *next;
    char *key;
    atomic_int task_count;
    KB_ARRAY(kb_worker) idle_compilers;
    kb_worker spare_runner;
} kb_pool;

/* Joins the pool for the request's device and options. If there is none, it makes one and finds the
 * device, and the caller has to prepare the rest. `needs_python` is about the task's first runner.
 * Leave *out even after a failure. */
int kb_pool_join(kb_pool **out, const kb_evaluator_request *request, const kb_client *client,
                 bool needs_python, kb_error *err);
void kb_pool_leave(kb_pool *pool); /* Accepts NULL. */

/* Ends the pools that have no task, except those that kb_eval_keep_devices() keeps. */
void kb_pools_end_unused(void);

/* Gives an idle compiler, or else one that has yet to be started. A task's own code makes the right
 * answers, so it never gets a compiler that has been lent for a candidate. */
kb_worker kb_pool_borrow_compiler(kb_pool *pool, const kb_client *client, bool is_for_candidate,
                                  bool needs_python);
void kb_pool_return_compiler(kb_pool *pool, kb_worker *compiler);

/* The pool keeps one runner that has been started and has had no task. Taking it succeeds only if
 * it has Python exactly when the caller's stopped worker needs that. Giving one leaves the caller's
 * worker stopped. */
bool kb_pool_take_spare_runner(kb_pool *pool, kb_worker *runner);
void kb_pool_give_spare_runner(kb_pool *pool, kb_worker *runner);

int kb_local_evaluator_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

#endif
