/* What a watched run of a task's reference did with its buffers, and the port through which such a
 * run is asked for. */
#ifndef KB_SPEC_TASK_USAGE_H
#define KB_SPEC_TASK_USAGE_H

#include "spec/task/task.h"

/* The numbers count elements. */
typedef struct {
    int64_t first;  /* The index of the first that was touched. */
    int64_t extent; /* One more than the index of the last; 0 if none was touched. */
    int64_t touched;
    int64_t inputs;  /* Those that were read before anything was written to them. */
    int64_t written; /* In any way. */
    int64_t atomic;  /* Those whose first write was an atomic operation. */
    int64_t changed; /* Those that ended with another value than the fill had given them. */
    int64_t not_finite;
    int64_t collisions; /* The times that two threads raced to write different values. */
    uint64_t digest;    /* Of the written elements' places and values. */
    bool is_uniform;    /* All written elements ended with the same value. */
} kb_buffer_usage;

typedef struct {
    int64_t accesses; /* To the buffers, by the blocks that ran. */
    int64_t steps;    /* The accesses to memory of any kind, which the budget counts. */
    int64_t places;   /* The different instructions that made those. */
    int64_t writers;  /* The threads that wrote to a buffer, counted anew after each barrier. */
    int64_t blocks;
    int64_t blocks_run;
    kb_buffer_usage buffers[KB_MAX_ARGS]; /* By argument. */
} kb_memory_use;

typedef struct {
    /* Runs the reference at the task's first size. The buffers have their fills, but no end, so
     * their kinds and shapes do not matter. After `budget` accesses to any memory, only the blocks
     * at the grid's corners still run. Every task must have the same reference and arguments.
     * Tasks of the same name get the same random values.
     *
     * KB_EUNSUPPORTED means that the reference cannot be watched at any size. KB_ETIMEOUT, and any
     * other failure, concern only this size or these fills. */
    int (*watch)(kb_memory_use *out, const kb_task *task, int64_t budget, void *payload,
                 kb_error *err);
    void *payload;
} kb_watcher;

#endif
