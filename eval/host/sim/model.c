#include "eval/host/sim/model.h"

#include <math.h>

/* The limits are combined as a norm with this exponent, since they overlap only in part. */
#define OVERLAP 3.0

#define SCHEDULERS 4.0
#define INTEGER_SLOTS 0.7
#define SPECIAL_CYCLES 2.0
#define LOCAL_PASSES 2.0
#define SM_SECTORS_PER_CYCLE 2.0
#define L2_READ_CYCLES 1.5
#define L2_WRITE_CYCLES 2.0
#define L2_LINE_CYCLES 0.5
#define ATOMIC_CYCLES 3.0
#define SERIAL_ATOMIC_CYCLES 2.5
#define BARRIER_CYCLES 1.0
#define BLOCK_CYCLES 160.0
#define BLOCK_LATENCY_CYCLES 300.0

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

/* The sectors that an access to local memory takes from the L2 cache, once the threads of an SM
 * have more of it than the L1 cache holds. */
static double local_sectors(const kb_sim_gpu *gpu, const kb_workload *load, double blocks_on_sm)
{
    double bytes = blocks_on_sm * load->warps * 32 * load->local_bytes;
    double room = 1024.0 * gpu->l1_kib - blocks_on_sm * load->shared_bytes;
    return 2 + 8 * (1 - fmin(room / bytes, 1));
}

static void set_sm_limits(limit *limits, const kb_sim_gpu *gpu, double share)
{
    double float_slots = 128 / gpu->float_lanes;
    limits[LIMIT_ISSUE] = (limit){.scale = share / SCHEDULERS,
                                  .cycles.of = {
                                      [KB_COUNT_INTEGER] = INTEGER_SLOTS,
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
    limits[LIMIT_SPECIAL] = (limit){.scale = share, .cycles.of[KB_COUNT_SPECIAL] = SPECIAL_CYCLES};
    limits[LIMIT_DOUBLE] =
        (limit){.scale = share, .cycles.of[KB_COUNT_DOUBLE] = 32 / gpu->double_lanes};
    limits[LIMIT_TENSOR] =
        (limit){.scale = share, .cycles.of[KB_COUNT_TENSOR] = 256 / gpu->tensor_lanes};
    limits[LIMIT_L1] = (limit){.scale = share,
                               .cycles.of = {
                                   [KB_COUNT_GLOBAL_PASSES] = 1,
                                   [KB_COUNT_SHARED_PASSES] = 1,
                                   [KB_COUNT_SHARED_RETRIES] = 1,
                                   [KB_COUNT_SHUFFLES] = 1,
                                   [KB_COUNT_LOCAL] = LOCAL_PASSES,
                                   [KB_COUNT_BARRIERS] = BARRIER_CYCLES,
                               }};
    limits[LIMIT_SM_PORT] =
        (limit){.scale = share / SM_SECTORS_PER_CYCLE,
                .cycles.of = {[KB_COUNT_L2_READS] = 1, [KB_COUNT_L2_WRITES] = 1}};
}

/* The L2 cache is taken to grow with the number of SMs, so its costs are in cycles of one SM. */
static void set_memory_limits(limit *limits, const kb_sim_gpu *gpu, double sectors_of_local)
{
    limits[LIMIT_L2] = (limit){.scale = 1.0 / gpu->sm_count,
                               .cycles.of = {
                                   [KB_COUNT_L2_READS] = L2_READ_CYCLES,
                                   [KB_COUNT_L2_WRITES] = L2_WRITE_CYCLES,
                                   [KB_COUNT_L2_LINES] = L2_LINE_CYCLES,
                                   [KB_COUNT_ATOMIC_PASSES] = ATOMIC_CYCLES,
                                   [KB_COUNT_LOCAL] = sectors_of_local * L2_READ_CYCLES,
                               }};
    limits[LIMIT_DRAM] =
        (limit){.scale = 1e6 * gpu->cycles_per_us / (KB_SIM_BANDWIDTH_SHARE * gpu->peak_bandwidth),
                .cycles.of = {[KB_COUNT_DRAM_READS] = 1, [KB_COUNT_DRAM_WRITES] = 1}};
    limits[LIMIT_ONE_ADDRESS] =
        (limit){.scale = 1, .cycles.of[KB_COUNT_SERIAL_ATOMICS] = SERIAL_ATOMIC_CYCLES};
}

/* The busiest SM decides, and it runs its blocks in waves. */
static void set_limits(limit *limits, const kb_sim_gpu *gpu, const kb_workload *load)
{
    double blocks_per_sm = ceil(load->blocks / gpu->sm_count);
    double waves = ceil(blocks_per_sm / load->resident_blocks);
    set_sm_limits(limits, gpu, blocks_per_sm / load->blocks);
    set_memory_limits(limits, gpu,
                      local_sectors(gpu, load, fmin(blocks_per_sm, load->resident_blocks)));
    limits[LIMIT_LATENCY] = (limit){
        .cycles = kb_warp_cycles,
        .scale = waves * load->imbalance / (load->blocks * load->warps),
        .fixed = waves * BLOCK_LATENCY_CYCLES,
    };
    limits[LIMIT_DISPATCH] = (limit){.fixed = blocks_per_sm * BLOCK_CYCLES};
}

kb_launch_time kb_model_launch(const kb_sim_gpu *gpu, const kb_workload *load)
{
    limit limits[LIMIT_COUNT];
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
