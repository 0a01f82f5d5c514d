/* What one step of a warp costs. A step is what the lanes at one point of the code do together. */
#ifndef KB_EVAL_WORKER_SIM_STEPS_H
#define KB_EVAL_WORKER_SIM_STEPS_H

#include "eval/worker/sim/warps.h"

enum {
    KB_USUAL_UNROLLING =
        8, /* A GPU's compiler unrolls a loop this far unless it is told otherwise. */
    KB_REMEMBERED_REQUESTS =
        64, /* How many requests back the compiler still holds a value in a register. */
};

/* The loads that a warp has in flight together. It waits once, for the slowest. */
typedef struct {
    int count;
    uint32_t first_point;
    int rounds;   /* How often the first point has come. */
    int branches; /* Since it last came. */
    uint32_t slowest_point;
    kb_count_kind wait;
    bool has_shared;
    const kb_memory_region *indices; /* The region of integers that it has read, if any. */
} kb_load_group;

typedef struct {
    uint64_t key;
    int64_t when;
    int spare_passes; /* Those that a wider load of the same 16 bytes would need anyway. */
} kb_recent_load;

typedef struct {
    const kb_log *logs;
    int width;
    size_t next[KB_CPU_WARP_SIZE];
    bool is_waiting;
    bool is_done;
    uint32_t barrier_point;
    double cycles; /* Since the last barrier. */
    kb_load_group loads;
    int unrolling;
    bool has_pragma;
    uint32_t last_branch;
    int64_t requests;
    int64_t last_store[2]; /* The number of the last request that wrote global or shared memory. */
    kb_recent_load recent[4 * KB_REMEMBERED_REQUESTS];
} kb_warp;

typedef struct {
    kb_replay *replay;
    kb_warp *warp;
    uint32_t point;
    uint32_t lanes;
    kb_warp_request request;
} kb_warp_step;

/* Adds the step to the tallies and to the warp's cycles. It may take the lanes' next events too. */
void kb_step_run(kb_warp_step *self);
void kb_step_wait_for_loads(const kb_warp_step *self);

#endif
