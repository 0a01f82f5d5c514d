/* The host's end of a runner for one task. Its process is started again whenever it has died. */
#ifndef KB_EVAL_HOST_POOL_RUNNER_H
#define KB_EVAL_HOST_POOL_RUNNER_H

#include "core/ports/evaluator.h"
#include "eval/host/pool/context.h"

typedef struct kb_runner {
    const kb_task_context *context;
    kb_worker worker;
    uint64_t seed; /* Of the inputs; secret, so that no kernel can know its answers. */

    /* A runner with a reference runner is isolated. It uses that runner's seed, never holds a right
     * answer, and its rounds say nothing about the outputs until those are checked. */
    struct kb_runner *reference_runner;

    bool yields;           /* An urgent quick evaluation may use the device between its rounds. */
    bool is_later_process; /* Of a confirmation that has timed its kernels in another before. */

    /* It runs kernels for a sanitizer to watch. It holds no right answer and judges no output. */
    bool is_only_watched;

    /* Set while a reference runner has no process, and its output checks wait for one. */
    struct kb_postponed_output_checks *postponed;

    /* When the device last timed a kernel, and so was warm. Runners that take turns on it share
     * this. May be NULL. */
    double *timed_at;

    /* Above 0, it replaces the deadline of each call that runs the reference or a kernel. */
    double short_timeout;
    bool is_too_slow[KB_MAX_SIZES]; /* A size has run out of that time. */

    /* On the sim device: about how long the last candidate or its rival would take in full. */
    double host_seconds[KB_MAX_SIZES];

    bool has_task;
    bool may_be_damaged; /* A kernel has written where it must not. */
    bool has_widened;    /* The reference in float64 is loaded. */

    /* The process whose transfer buffer this one has tried to map, and whether it could. */
    pid_t transfer_owner;
    bool has_transfer_buffer;

    /* Sets of variants, with the bit 1 << variant. */
    unsigned usable[KB_MAX_SIZES]; /* Empty until the size is first prepared. */
    unsigned prepared[KB_MAX_SIZES];
    unsigned fatal; /* The reference crashed or hung on these, so no later process tries them. */

    bool has_called[KB_SLOT_COUNT][KB_MAX_SIZES]; /* Kept for the Python form alone. */

    /* What the latest untimed launch on each plain variant took, as far as the runner tells. */
    double untimed_us[KB_MAX_SIZES][KB_PLAIN_VARIANTS];

    /* Of the last round: how long it took by our own clock, and the median of its lags. */
    double observed_us;
    double lag_us;
} kb_runner;

typedef KB_ARRAY(double) kb_launch_times;

typedef struct {
    kb_slot slot;
    const kb_build *build;
    kb_report *report;
} kb_loaded_kernel;

typedef struct {
    size_t size;
    int variant;
    int untimed_launches; /* Launches that are not timed. */
    int samples;
    double expected_us; /* Of one launch; 0 if unknown. */
    uint64_t shuffle;   /* Other than 0 only for an isolated runner. */
    bool follows_decoy; /* The launch before was the kernel's first, and had other data. */
    bool is_repeat;     /* The launch before had the same inputs. */
    bool is_first_call; /* Of a Python file at this size, which may compile and tune. */
    bool is_dry;        /* Leaves the launches out. */
    cJSON **parts;      /* If not NULL, gets [{kernel, time_us}], or NULL. The caller deletes it. */
} kb_round;

kb_runner kb_runner_for(const kb_task_context *context);
void kb_runner_stop(kb_runner *runner);
void kb_runner_discard(kb_runner *runner); /* See kb_pool_discard_runner(). */

/* Adds what a runner needs for this task, whichever candidate it is given. */
void kb_runner_add_needs(kb_worker *worker, const kb_task *task, bool is_isolated);

/* Sets what it needs for the task's candidates so far, and for this one unless that is NULL. A
 * process that lacks it is stopped. */
void kb_runner_need(kb_runner *runner, const kb_build *candidate);

/* Has the pool start processes in the background for this many runners with the same needs. */
void kb_runner_expect(const kb_runner *like, size_t count);

/* Gives the runner a process that has had no task, unless it is running already. */
int kb_runner_start(kb_runner *runner, kb_error *err);

/* Starts the runner if need be, and loads the task, the harness and, unless the runner is isolated,
 * the reference. */
int kb_runner_load_task(kb_runner *runner, kb_error *err);

/* The same, in a process that has what this candidate needs. */
int kb_runner_load_task_for(kb_runner *runner, const kb_build *candidate, kb_error *err);

/* Fills the variant's inputs and runs the reference, if that is still to do. KB_EINPUT if the task
 * is at fault. */
int kb_runner_ensure_variant(kb_runner *runner, size_t size, int variant, kb_error *err);

/* Whether the size has that variant and the reference copes with it. False after a failure. */
int kb_runner_has_variant(bool *out, kb_runner *runner, size_t size, int variant, kb_error *err);

/* Gives up an edge-case variant on which the reference has failed. */
void kb_runner_drop_variant(kb_runner *runner, size_t size, int variant);

/* For a runner that is not isolated. It does nothing if the build is loaded already. */
int kb_runner_load_widened(kb_runner *runner, const kb_build *build, kb_error *err);

/* Frees the buffers of every size, and takes a new seed. */
void kb_runner_reseed(kb_runner *runner);

/* A request about the runner's buffers at one size. */
cJSON *kb_runner_request(const kb_runner *runner, const char *op, size_t size);

void kb_request_add_kernel(cJSON *request,
                           const kb_build *build); /* Its text, without its image. */

/* Adds which inputs the round has. */
void kb_request_add_input_set(cJSON *request, const kb_round *round);

/* Makes a call that runs the reference. KB_EINPUT if the task is at fault, and KB_ETIMEOUT only
 * under a short timeout. */
int kb_runner_run_reference(kb_frame *out, kb_runner *runner, cJSON *request, size_t size,
                            kb_error *err);

/* Rejects the kernel if the error is its doing, and otherwise returns `status`. The size may be
 * NULL. */
int kb_runner_reject_for_error(const kb_runner *runner, kb_report *report, int status,
                               const kb_size *size, kb_error *err);

/* Whether a round's reply has a fault in an input or in a guard band. */
bool kb_reply_tells_of_stray_write(const cJSON *reply);

/* Rejects the kernel if the failure of a round's call, or the faults in the reply, are its doing.
 * Otherwise it returns `status`. */
int kb_runner_reject_if_at_fault(const kb_runner *runner, const kb_loaded_kernel *loaded,
                                 const kb_round *round, int status, const cJSON *reply,
                                 kb_error *err);

bool kb_runner_is_warm(const kb_runner *runner); /* Whether its device needs no warming up. */

/* Whether the loaded kernel is a Python file that has yet to be called at this size. */
bool kb_runner_awaits_first_call(const kb_runner *runner, const kb_loaded_kernel *loaded,
                                 size_t size);

/* Either may reject the kernel. A round appends its times to *times_us, unless that is NULL. */
int kb_runner_load_kernel(kb_runner *runner, const kb_loaded_kernel *loaded, kb_error *err);
int kb_runner_run_round(kb_launch_times *times_us, kb_runner *runner,
                        const kb_loaded_kernel *loaded, const kb_round *round, kb_error *err);

#endif
