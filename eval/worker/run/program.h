/* A kernel that is loaded on the device, and its launches made ready for one size. */
#ifndef KB_EVAL_WORKER_RUN_PROGRAM_H
#define KB_EVAL_WORKER_RUN_PROGRAM_H

#include "eval/protocol/unit.h"
#include "eval/worker/python/script.h"
#include "eval/worker/run/arguments.h"
#include "eval/worker/run/staging.h"

/* Empty when zeroed. */
typedef struct {
    kb_kernel *kernel;
    kb_config config;
    kb_module *module;
    kb_script *script; /* The Python form has this instead. */
    kb_function_numbers functions;
    kb_launch_calls calls;
    kb_staging staging;

    const kb_size *size; /* The size that the fields below are for; NULL for none. */
    kb_plan plan;
    kb_array scratch[KB_MAX_SCRATCH];
    kb_array buffers[KB_MAX_ARGS]; /* The task's, as last bound. */
    kb_arguments arguments;
    /* A baseline's setup has run on these arguments, and its teardown has not yet. */
    bool is_set_up;
    double host_seconds; /* What the host took to queue the last launch; 0 before the first. */
} kb_program;

typedef struct {
    const kb_task *task;
    const char *file;
    const char *source;
    const char *config;
    const kb_binary *binary;
    uint64_t seed;      /* Of a PyTorch model's parameters. */
    bool is_answer_key; /* The reference or the verifier. */
} kb_program_source;

/* KB_EINPUT if a launch's arguments do not suit its kernel. Release it even after a failure. */
int kb_program_load(kb_program *program, kb_harness *harness, const kb_program_source *source,
                    kb_error *err);
void kb_program_release(kb_program *program, kb_harness *harness);

/* `buffers` has the task's, by argument. Runs a baseline's setup if they are new to it. */
int kb_program_bind(kb_program *program, kb_harness *harness, const kb_size *size,
                    const kb_array *buffers, kb_error *err);

/* The memory that the kernel is given for a buffer, which has guard bands. It is empty for a
 * scalar. */
kb_array kb_program_memory(const kb_program *program, const kb_array *buffers, size_t buffer);

/* Call this before each launch, once the buffers are ready. It also stages them; see staging.h. */
int kb_program_poison_scratch(const kb_program *program, kb_harness *harness, int variant,
                              kb_error *err);

/* Queues kb_program_launch_traced() and kb_program_collect(). */
int kb_program_launch(const kb_program *program, kb_harness *harness, kb_error *err);

/* Brings back what the launches left in the staged buffers. */
int kb_program_collect(const kb_program *program, kb_harness *harness, kb_error *err);

/* Queues all that counts as the kernel's time: zeroing its scratch, and the launches. Unless
 * `parts` is NULL, it times each launch apart, and appends {kernel, time_us} for each launch line
 * that runs, in the order of the lines. */
int kb_program_launch_traced(cJSON *parts, const kb_program *program, kb_harness *harness,
                             kb_error *err);

#endif
