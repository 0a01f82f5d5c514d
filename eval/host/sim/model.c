#include "eval/host/sim/model.h"

#include <math.h>

/* The numbers in this file and in kb_warp_cycles come from the kernels in bench/sim/, as
 * docs/sim.md describes. */

/* The limits are combined as a norm with this exponent, since they overlap only in part. */
#define OVERLAP 3.0

#define SCHEDULERS 4.0
#define BLOCK_DISPATCH_CYCLES 157.0 /* An SM takes a new block no more often than this. */
#define BLOCK_START_CYCLES 375.0
#define WARP_START_CYCLES 12.0
#define OWN_WORK_SHARE                                                                             \
    0.3                 /* Of a block's work for the SM's units, its warps wait for this much.     \
                         */
#define TAIL_WAVES 0.12 /* The GPU empties gradually as the last blocks end. */

typedef enum {
    LIMIT_ISSUE,
    LIMIT_SPECIAL,
    LIMIT_DOUBLE,
    LIMIT_TENSOR,
    LIMIT_L1,
    LIMIT_SM_PORT,
    LIMIT_L2,
    LIMIT_DRAM,
    LIMIT_ONE_ADDRESS,
    LIMIT_LATENCY,
    LIMIT_DISPATCH,
    LIMIT_COUNT,
} limit_kind;

/* The cycles that the launch would take if nothing else held it back. */
typedef struct {
    kb_counts cycles; /* For one of each kind of count. */
    double scale;
    double fixed;
} limit;

kb_workload kb_workload_of(const kb_launch_counts *launch)
{
    kb_workload load = {
        .blocks = (double)KB_MAX(launch->blocks, 1),
        .warps = ceil(KB_MAX(launch->threads, 1) / 32.0),
        .resident_blocks = KB_MAX(launch->resident_blocks, 1),
        .imbalance = fmax(launch->imbalance, 1),
        .local_bytes = launch->local_bytes,
        .shared_bytes = launch->shared_bytes,
    };
    KB_EACH (counts, launch->lines)
        kb_counts_add(&load.counts, counts, 1);
    return load;
}

/* The share of the local memory of an SM's threads that its L1 cache cannot hold. */
static double local_miss_share(const kb_sim_gpu *gpu, const kb_workload *load, double blocks_on_sm)
{
    double bytes = blocks_on_sm * load->warps * 32 * load->local_bytes;
    double room = 1024.0 * gpu->l1_kib - blocks_on_sm * load->shared_bytes;
    return 1 - fmax(fmin(room / bytes, 1), 0);
}

/* `share` is the part of all the work that the busiest SM gets. */
static void set_sm_limits(limit *limits, const kb_sim_gpu *gpu, double share)
{
    double float_slots = 128 / gpu->float_lanes;
    limits[LIMIT_ISSUE].cycles = (kb_counts){{
        [KB_COUNT_INTEGER] = 1.1,
        [KB_COUNT_FLOAT] = float_slots,
        [KB_COUNT_EXPANDED] = float_slots,
        [KB_COUNT_DOUBLE] = 1,
        [KB_COUNT_SPECIAL] = 1,
        [KB_COUNT_LOCAL] = 1,
        [KB_COUNT_GLOBAL_REQUESTS] = 2,
        [KB_COUNT_SHARED_REQUESTS] = 1,
        [KB_COUNT_SHUFFLES] = 1,
        [KB_COUNT_BARRIERS] = 1,
    }};
    limits[LIMIT_SPECIAL].cycles.of[KB_COUNT_SPECIAL] = 2;
    limits[LIMIT_DOUBLE].cycles.of[KB_COUNT_DOUBLE] = 32 / gpu->double_lanes;
    limits[LIMIT_TENSOR].cycles.of[KB_COUNT_TENSOR] = 256 / gpu->tensor_lanes;
    limits[LIMIT_L1].cycles = (kb_counts){{
        [KB_COUNT_GLOBAL_PASSES] = 1,
        [KB_COUNT_SHARED_PASSES] = 1,
        [KB_COUNT_SHARED_RETRIES] = 1.3,
        [KB_COUNT_SHUFFLES] = 1,
        [KB_COUNT_LOCAL] = 2,
        [KB_COUNT_BARRIERS] = 1.5,
    }};
    limits[LIMIT_SM_PORT].cycles = (kb_counts){{
        [KB_COUNT_L2_READS] = 0.45,
        [KB_COUNT_L2_WRITES] = 1,
        [KB_COUNT_L2_LINES] = 0.55,
    }};
    for (size_t i = 0; i <= LIMIT_SM_PORT; i++)
        limits[i].scale = i == LIMIT_ISSUE ? share / SCHEDULERS : share;
}

/* The L2 cache is taken to grow with the number of SMs, so its costs are in cycles of one SM. */
static void set_memory_limits(limit *limits, const kb_sim_gpu *gpu, double local_misses)
{
    limits[LIMIT_L2].scale = 1.0 / gpu->sm_count;
    limits[LIMIT_L2].cycles = (kb_counts){{
        [KB_COUNT_L2_READS] = 0.5,
        [KB_COUNT_L2_WRITES] = 2,
        [KB_COUNT_L2_LINES] = 1.2,
        [KB_COUNT_ATOMIC_PASSES] = 1.4,
        [KB_COUNT_LOCAL] = 6 + 40 * local_misses,
    }};
    limits[LIMIT_DRAM].scale =
        1e6 * gpu->cycles_per_us / (KB_SIM_BANDWIDTH_SHARE * gpu->peak_bandwidth);
    limits[LIMIT_DRAM].cycles =
        (kb_counts){{[KB_COUNT_DRAM_READS] = 1, [KB_COUNT_DRAM_WRITES] = 1}};
    limits[LIMIT_ONE_ADDRESS] = (limit){.scale = 1, .cycles.of[KB_COUNT_SERIAL_ATOMICS] = 1.45};
}

/* The busiest SM decides, and it runs its blocks in waves. */
static void set_limits(limit *limits, const kb_sim_gpu *gpu, const kb_workload *load)
{
    double blocks_per_sm = ceil(load->blocks / gpu->sm_count);
    double at_once = fmin(blocks_per_sm, load->resident_blocks);
    double waves = ceil(blocks_per_sm / at_once);
    set_sm_limits(limits, gpu, blocks_per_sm / load->blocks);
    set_memory_limits(limits, gpu, local_miss_share(gpu, load, at_once));
    limits[LIMIT_DISPATCH].fixed = blocks_per_sm * BLOCK_DISPATCH_CYCLES;

    limit *latency = &limits[LIMIT_LATENCY];
    latency->scale = 1;
    latency->fixed = waves * (BLOCK_START_CYCLES + WARP_START_CYCLES * load->warps);
    kb_counts_add(&latency->cycles, &kb_warp_cycles,
                  waves * load->imbalance / (load->blocks * load->warps));
    static const limit_kind own_work[] = {LIMIT_ISSUE, LIMIT_L1, LIMIT_SM_PORT};
    for (size_t i = 0; i < KB_COUNT(own_work); i++)
        kb_counts_add(&latency->cycles, &limits[own_work[i]].cycles,
                      OWN_WORK_SHARE * limits[own_work[i]].scale / at_once);

    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        limits[i].scale *= 1 + TAIL_WAVES / waves;
        limits[i].fixed *= 1 + TAIL_WAVES / waves;
    }
}

kb_launch_time kb_model_launch(const kb_sim_gpu *gpu, const kb_workload *load)
{
    limit limits[LIMIT_COUNT] = {0};
    set_limits(limits, gpu, load);
    double cycles[LIMIT_COUNT];
    double sum = 0;
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        cycles[i] =
            limits[i].fixed + limits[i].scale * kb_counts_dot(&load->counts, &limits[i].cycles);
        sum += pow(cycles[i], OVERLAP);
    }
    double whole = pow(sum, 1 / OVERLAP);
    kb_launch_time time = {.time_us = whole / gpu->cycles_per_us};
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        double slope = pow(cycles[i] / whole, OVERLAP - 1);
        kb_counts_add(&time.weights, &limits[i].cycles,
                      slope * limits[i].scale / gpu->cycles_per_us);
        if (i <= LIMIT_TENSOR)
            time.compute_share = fmax(time.compute_share, cycles[i] / whole);
        else if (i <= LIMIT_DRAM)
            time.memory_share = fmax(time.memory_share, cycles[i] / whole);
    }
    return time;
}

double kb_model_repeats_us(const kb_sim_gpu *gpu, const kb_launch_counts *launch)
{
    kb_workload load = kb_workload_of(launch);
    return (double)launch->repeats * (KB_SIM_LAUNCH_US + kb_model_launch(gpu, &load).time_us);
}

double kb_model_kernel_us(const kb_sim_gpu *gpu, const kb_launch_count_list *launches)
{
    double time_us = KB_SIM_START_US;
    KB_EACH (launch, *launches)
        time_us += kb_model_repeats_us(gpu, launch);
    return time_us;
}
