/* The time that a launch with given counts takes on a GPU. docs/sim.md describes the model. */
#ifndef KB_EVAL_HOST_SIM_MODEL_H
#define KB_EVAL_HOST_SIM_MODEL_H

#include "eval/protocol/counts.h"
#include "eval/protocol/sim_gpus.h"

/* What a kernel's time holds besides its launches, and what each of those adds to it. */
#define KB_SIM_START_US 1.8
#define KB_SIM_LAUNCH_US 1.5

/* All that the model needs of one launch. */
typedef struct {
    kb_counts counts;
    double blocks;
    double warps; /* Of one block. */
    double resident_blocks;
    double imbalance;
    double local_bytes; /* Of one thread. */
    double shared_bytes;
} kb_workload;

kb_workload kb_workload_of(const kb_launch_counts *launch);

typedef struct {
    double time_us;    /* Without KB_SIM_LAUNCH_US. */
    kb_counts weights; /* The part of that time that one of each kind of count is to blame for. */
    double compute_share; /* How busy the arithmetic is, and how busy the memory. */
    double memory_share;
} kb_launch_time;

kb_launch_time kb_model_launch(const kb_sim_gpu *gpu, const kb_workload *load);

/* The time of all the repeats of a launch. */
double kb_model_repeats_us(const kb_sim_gpu *gpu, const kb_launch_counts *launch);
double kb_model_kernel_us(const kb_sim_gpu *gpu, const kb_launch_count_list *launches);

#endif
