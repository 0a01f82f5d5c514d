/* Sums what one launch's instructions did by line of source, and divides its time among the lines.
 */
#ifndef KB_EVAL_HOST_TRIAGE_LINE_WORK_H
#define KB_EVAL_HOST_TRIAGE_LINE_WORK_H

#include "eval/host/triage/counters.h"

/* Instructions are counted once for each warp that executes them. */
typedef enum {
    KB_WORK_INSTRUCTIONS,
    KB_WORK_MULTIPLY_ADDS,
    KB_WORK_TENSOR_INSTRUCTIONS,
    KB_WORK_FLOAT64_INSTRUCTIONS,
    KB_WORK_SPECIAL_INSTRUCTIONS, /* Reciprocals, roots, exponentials and the like. */

    KB_WORK_REQUESTS, /* These are of global memory, without the atomics. */
    KB_WORK_SECTORS,
    KB_WORK_IDEAL_SECTORS,
    KB_WORK_LOADED_SECTORS,
    KB_WORK_LOCAL_SECTORS,
    KB_WORK_ATOMIC_THREADS,
    KB_WORK_MEMORY, /* All the sectors of global and local memory. */

    KB_WORK_WAVEFRONTS, /* These are of shared memory, without the atomics. */
    KB_WORK_IDEAL_WAVEFRONTS,
    KB_WORK_SHARED_LOADS,
    KB_WORK_SHARED_ATOMICS, /* In wavefronts, of which the next counts the repeated ones. */
    KB_WORK_REPEATED_ATOMICS,
    KB_WORK_SHARED, /* All the wavefronts. */

    /* These count what divergent warps did, at the line that they took or at its caller. */
    KB_WORK_PARTIAL_INSTRUCTIONS,
    KB_WORK_IDLE_INSTRUCTIONS, /* Each counts with the share of its threads that took no part. */
    KB_WORK_IDLE_WAVEFRONTS,

    /* These are shares of the launch's time. */
    KB_WORK_BARRIER_WAIT,
    KB_WORK_MEMORY_WAIT,
    KB_WORK_SHARED_WAIT,
    KB_WORK_TIME,
    KB_WORK_COUNT,
} kb_work;

typedef struct {
    int line;
    double of[KB_WORK_COUNT];
} kb_line_work;

typedef struct {
    KB_ARRAY(kb_line_work) lines; /* The caller frees the items. */
    double total[KB_WORK_COUNT];
} kb_launch_work;

/* `contention` is the share of the waiting for memory that contended atomics cause. */
kb_launch_work kb_launch_work_of(const kb_instructions *instructions, double contention);

/* The line with the most of that work; NULL if no line has any. */
const kb_line_work *kb_launch_work_busiest(const kb_launch_work *work, kb_work kind);

double kb_ratio_or_zero(double part, double whole);

#endif
