/* How much of what the blocks of a launch touch has to come from the memory, given that they share
 * the L2 cache. A run of consecutive blocks shows how much each takes over from those before it,
 * and how the grid moves through each buffer. */
#ifndef KB_EVAL_WORKER_SIM_TRAFFIC_H
#define KB_EVAL_WORKER_SIM_TRAFFIC_H

#include "eval/worker/sim/warps.h"

/* The reads of one region, or its writes. */
typedef struct {
    double own_units; /* Over the blocks that count: what each touches, and what none has before. */
    double new_units;
    double widest_span;  /* Of one block, in bytes. */
    double first_middle; /* Of the spans of the first block of the run, and of the last. */
    double last_middle;
    int64_t blocks;
    uintptr_t low; /* These two are of the present block; `high` is 0 until it has an access. */
    uintptr_t high;
} kb_region_stream;

/* It lasts for one launch. Empty when zeroed. */
typedef struct {
    kb_map units; /* The number of the last block that touched each. */
    int64_t blocks;
    kb_region_stream streams[KB_MAX_MEMORY_REGIONS][2];
} kb_neighbours;

/* Adds the trace's last block. The first blocks of a run only fill the cache, and do not count. */
void kb_neighbours_add(kb_neighbours *run, kb_block_trace *trace, bool counts);
void kb_neighbours_free(kb_neighbours *run);

/* The bytes of its region over which a point's accesses from this many consecutive blocks lie. */
double kb_neighbours_span(const kb_neighbours *run, const kb_block_trace *trace,
                          const kb_code_point *point, double blocks);

/* What earlier launches have left in the L2 cache. Set the first two fields, and zero the rest. */
typedef struct {
    double bytes;
    bool is_warm; /* The kernel has just been run on the same buffers. */
    double clock; /* The bytes that have come into it. */
    double touched_at[KB_MAX_MEMORY_REGIONS];
    bool is_touched[KB_MAX_MEMORY_REGIONS];
} kb_l2_contents;

typedef struct {
    double blocks;
    double waves; /* How many times the grid fills the GPU. */
} kb_grid_extent;

/* Turns the first touches in a whole launch's tallies into the memory's traffic. Gives the bytes of
 * the regions that the launch reads. */
double kb_traffic_settle(kb_tally *tallies, const kb_block_trace *trace, const kb_neighbours *run,
                         kb_grid_extent grid, kb_l2_contents *l2);

#endif
