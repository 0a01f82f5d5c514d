#include "eval/protocol/sim_gpus.h"

#include "base/text.h"

/* The figures are those of the makers' data sheets. The H100 and the A100 are the SXM cards.
 * Hopper's tensor cores are given the rate that the wmma functions reach. */
const kb_sim_gpu kb_sim_gpus[KB_SIM_GPU_COUNT] = {
    {"h100", "H100", "sm_90a", 132, 2048, 227, 256, 50, 80, 1980, 3.35e12, 128, 64, 1200},
    {"h200", "H200", "sm_90a", 132, 2048, 227, 256, 50, 141, 1980, 4.8e12, 128, 64, 1200},
    {"a100", "A100", "sm_80", 108, 2048, 163, 192, 40, 80, 1410, 2.04e12, 64, 32, 1024},
    {"rtx4090", "RTX 4090", "sm_89", 128, 1536, 99, 128, 72, 24, 2520, 1.01e12, 128, 2, 256},
};

int kb_sim_gpu_find(int *out, const char *model, kb_error *err)
{
    const char *models[KB_SIM_GPU_COUNT];
    for (size_t i = 0; i < KB_SIM_GPU_COUNT; i++)
        models[i] = kb_sim_gpus[i].model;
    return kb_name_choose(out, kb_span_of(model), models, KB_SIM_GPU_COUNT, "simulated GPU", err);
}

kb_device_facts kb_sim_gpu_facts(const kb_sim_gpu *gpu)
{
    return (kb_device_facts){
        .kind = "sim",
        .arch = gpu->arch,
        .sm_count = gpu->sm_count,
        .warp_size = 32,
        .max_threads_per_sm = gpu->threads_per_sm,
        .registers_per_sm = 65536,
        .max_shared_bytes = gpu->shared_kib << 10,
        .l2_bytes = (int64_t)gpu->l2_mib << 20,
        .memory_bytes = (int64_t)gpu->memory_gib << 30,
        .copy_bandwidth = KB_SIM_BANDWIDTH_SHARE * gpu->peak_bandwidth,
        .peak_flops = 2e6 * gpu->float_lanes * gpu->sm_count * gpu->cycles_per_us,
    };
}
