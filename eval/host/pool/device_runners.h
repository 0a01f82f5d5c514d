/* The processes that run one task's kernels. The quick runner does every quick evaluation. A
 * confirmation gets isolated runners in which no kernel has run, and their outputs go to the
 * reference runner, which runs only the task's own code. One thread may evaluate while another
 * confirms and a third times the baseline, and they take turns on the device. */
#ifndef KB_EVAL_HOST_POOL_DEVICE_RUNNERS_H
#define KB_EVAL_HOST_POOL_DEVICE_RUNNERS_H

#include "eval/host/pool/check_and_time.h"
#include "eval/host/triage/sanitize.h"

typedef struct {
    bool has_thread;
    pthread_t thread;
    atomic_bool may_begin;  /* Its turn can be long, so the first verdict goes before it. */
    atomic_bool is_settled; /* The next two hold from then on. */
    double time_us;         /* 0 for none. */
    char *error;            /* Why the task's baseline has no time, or NULL. */
} kb_baseline;

typedef struct {
    const kb_task_context *context;
    atomic_bool is_open; /* The task has been found sound. */
    kb_runner quick_runner;
    pthread_mutex_t quick_runner_mutex; /* The quick runner's process starts outside its turn. */
    kb_runner reference_runner;         /* It is used only in a turn, once the task is open. */
    kb_baseline baseline;

    /* The compiled quick evaluations that somebody waits for. While there are any, every quick
     * evaluation is urgent, since they may be queued behind it. */
    atomic_int awaited_count;

    /* A kernel that takes less is confirmed in several fresh-process runs. */
    double short_kernel_us;

    /* The sanitizer for the next confirmation. NULL unless one is expected. */
    _Atomic(kb_sanitizer *) sanitizer;
} kb_device_runners;

/* Starts processes in the background while the task's code compiles. `only_job` is the request's.
 * From now on the runners have to be closed. */
void kb_device_runners_start(kb_device_runners *runners, const kb_task_context *context,
                             const kb_job *only_job);

/* Tries the task at every size, so that a faulty one is found at once. For a new pool it first
 * measures the device. */
int kb_device_runners_open(kb_device_runners *runners, kb_task_context *context, kb_error *err);

/* The task's client has to have cancelled. Accepts a zeroed one, and leaves it so. */
void kb_device_runners_close(kb_device_runners *runners);

/* Stops the runners that would keep others off an exclusive device. */
void kb_device_runners_release_device(kb_device_runners *runners);

/* A rejection is in the job's result. The call fails only if the device or the task does, and
 * trying again did not help. While the machine fails, the job stalls. */
int kb_device_runners_run_job(kb_device_runners *runners, kb_compiled_job *compiled, kb_error *err);

/* A turn has to be ended even if beginning it has failed. */
int kb_device_runners_begin_turn(kb_device_runners *runners, kb_error *err);
void kb_device_runners_end_turn(kb_device_runners *runners);

/* baseline.c: compiles the task's baseline on a thread, and times it once the task is open. */
void kb_baseline_start(kb_device_runners *runners);
void kb_baseline_release(kb_baseline *baseline);

/* confirm.c: one try at a confirmation, an inspection or the baseline. */
int kb_confirm(kb_device_runners *runners, kb_compiled_job *compiled, kb_error *err);

/* Starts the processes for the confirmation of a kernel like this one, unless that has been done.
 * Idle processes hold memory on the GPU, so the second function ends them. */
void kb_confirm_expect(kb_device_runners *runners, const char *source, double time_us);
void kb_confirm_expect_none(kb_device_runners *runners);

#endif
