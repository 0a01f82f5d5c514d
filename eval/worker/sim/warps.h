/* Replays the logs of a block's threads warp by warp, as a GPU would run them, and counts what each
 * point of the code costs. */
#ifndef KB_EVAL_WORKER_SIM_WARPS_H
#define KB_EVAL_WORKER_SIM_WARPS_H

#include "eval/worker/sim/order.h"
#include "eval/worker/sim/requests.h"

/* What one point has cost. Until traffic.h has had its say, the counts of the memory's bytes and
 * waits are those of a block's first touches, as if the blocks shared nothing. */
typedef struct {
    kb_counts counts;
    double refetched_bytes;

    /* These are for the start of a basic block, and count warps. */
    double runs;
    double idle_runs;      /* Each weighted by the share of the lanes that sat it out. */
    double saved_integers; /* The instructions for a loop's counter that unrolling saves. */
} kb_tally;

void kb_tally_add(kb_tally *sum, const kb_tally *tally, double factor);

typedef struct {
    uint32_t last_block;
    uint32_t blocks;
    double passes;
} kb_atomic_target;

/* It lasts for one launch. */
typedef struct {
    kb_block_trace *trace;
    bool has_restrict; /* The kernel's loads may then overtake its stores. */
    kb_caches caches;
    kb_order order;
    kb_counts *operations; /* By point: the arithmetic of the basic block that begins there. */

    kb_map target_places; /* From a unit of memory to its index in `targets`, plus 1. */
    KB_ARRAY(kb_atomic_target) targets;

    /* These are of the last block, with what its logs have left out. */
    kb_tally *tallies; /* By point. */
    double imbalance;
} kb_replay;

/* The caller sets the capacities of the caches before the first block. */
kb_replay kb_replay_new(kb_block_trace *trace, bool has_restrict);
void kb_replay_free(kb_replay *replay);

void kb_replay_block(kb_replay *replay);

/* The share of the global atomics' passes that goes to the busiest target of the whole grid. */
double kb_replay_hottest_share(const kb_replay *replay);

#endif
