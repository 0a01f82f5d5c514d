/* The buffers of one size: those that a kernel is given, and a pristine copy of each variant of the
 * inputs. It holds no right answers; check/answers.h does. */
#ifndef KB_EVAL_WORKER_RUN_WORKSPACE_H
#define KB_EVAL_WORKER_RUN_WORKSPACE_H

#include "eval/protocol/protocol.h"
#include "eval/worker/run/program.h"

/* What is known of an input's values, and so how they may be varied. Empty when zeroed. */
typedef struct {
    kb_fill_kind kind;
    double parameters[2];
    bool is_random;   /* Each element is drawn on its own, so they may be reordered or replaced. */
    bool is_real;     /* The values are not all whole, so they may be perturbed. */
    bool can_jitter;  /* Stored reals, each of which may move at random. */
    bool can_distort; /* They come from data, and may be changed if their order is kept. */
    bool can_shrink;  /* They may be scaled towards zero. */
    double low;       /* Infinite for a fill without bounds. */
    double high;
    double magnitude; /* Roughly that of the larger values. */
} kb_values;

/* One set of inputs. A shuffle other than 0 rotates each random input by a random offset, which
 * gives inputs that no kernel has seen for the price of a copy. */
typedef struct {
    int variant;
    uint64_t shuffle;
    bool distorts; /* The shuffle also distorts real data, so the outputs cannot be checked. */
} kb_input_set;

typedef struct {
    kb_array home;                    /* A little larger than the buffer, which moves within it. */
    uint64_t width;                   /* Of a row; at least 1. */
    kb_address pristine[KB_VARIANTS]; /* 0 until the variant is needed, or if it is not filled. */
    kb_address distorted;             /* The present input set's data, if it is distorted. */
    kb_values values;
} kb_input_copy;

typedef struct {
    const kb_task *task;
    const kb_size *size;
    uint64_t seed;
    uint64_t scale_free;           /* See KB_ALL_INPUTS. */
    kb_array buffers[KB_MAX_ARGS]; /* Both by argument. */
    kb_input_copy input_copies[KB_MAX_ARGS];
    kb_input_set input_set; /* What the buffers surely hold; its variant is -1 for nothing. */
    bool lacks_inputs;      /* The inputs are poisoned until the next reset. */
} kb_workspace;

int kb_workspace_new(kb_workspace **out, kb_harness *harness, const kb_task *task,
                     const kb_size *size, uint64_t seed, kb_error *err);
void kb_workspace_free(kb_workspace *workspace, kb_harness *harness); /* Accepts NULL. */

bool kb_workspace_is_random(const kb_workspace *workspace); /* Whether any input is. */

/* Makes the variant's inputs, if that is still to do. A time size keeps one edge-case variant at
 * most, and none while a plain one is in use. */
int kb_workspace_fill(kb_workspace *workspace, kb_harness *harness, int variant, kb_error *err);

/* Before a run: puts the inputs and the guards in place, and binds the program. */
int kb_workspace_enter(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                       kb_input_set input_set, kb_error *err);

/* Poisons the inputs, which the next reset brings back. */
int kb_workspace_poison_inputs(kb_workspace *workspace, kb_harness *harness, kb_error *err);

/* Before each launch: brings in the input set, which has the variant that was entered, and poisons,
 * restores or zeroes whatever the program may write. */
int kb_workspace_reset(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                       kb_input_set input_set, kb_error *err);

/* A filled argument holds its source array before a launch, rotated so that its start comes
 * first. */
kb_array kb_workspace_source(const kb_workspace *workspace, size_t arg);
uint64_t kb_workspace_start(const kb_workspace *workspace, size_t arg);

/* Copies what a filled argument holds before a launch. */
int kb_workspace_copy_input(const kb_workspace *workspace, kb_harness *harness, size_t arg,
                            kb_address to, kb_error *err);

/* A rerun runs a program on a changed copy of a workspace's inputs. It has buffers of its own, so
 * the outputs that are being checked stay as they are. */

typedef struct {
    kb_array buffers[KB_MAX_ARGS]; /* By argument, in the types of the program's task. */
} kb_rerun;

/* `changes` is by argument. Release *out even after a failure. */
int kb_rerun_make(kb_rerun *out, const kb_workspace *workspace, kb_harness *harness,
                  kb_program *program, const kb_change *changes, kb_error *err);
void kb_rerun_release(kb_rerun *rerun, kb_harness *harness);

#endif
