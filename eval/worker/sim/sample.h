/* Counts what one launch costs, from a sample of its blocks. */
#ifndef KB_EVAL_WORKER_SIM_SAMPLE_H
#define KB_EVAL_WORKER_SIM_SAMPLE_H

#include "eval/protocol/sim_gpus.h"
#include "eval/worker/sim/traffic.h"

/* It lasts for all the launches at one size. */
typedef struct {
    const kb_sim_gpu *gpu;
    kb_block_trace trace;
    kb_l2_contents l2;
    bool has_restrict;
    double flops;         /* The task's, at this size; NaN if it gives none. */
    bool has_real_data;   /* Every launch so far has been run in full. */
    int64_t spent;        /* In the units of a trace's cost. */
    double thread_events; /* Of the whole grids. They tell how long the cpu device would take. */
} kb_sampler;

typedef struct {
    const kb_cpu_call *call;
    const kb_geometry *geometry;
    kb_function resources;
    int64_t budget; /* In the units of a trace's cost. */
} kb_sampled_launch;

/* Fills all of *out but its line and its repeats. The caller frees its lines. */
int kb_sample_launch(kb_launch_counts *out, kb_sampler *sampler, const kb_sampled_launch *launch,
                     kb_error *err);

#endif
