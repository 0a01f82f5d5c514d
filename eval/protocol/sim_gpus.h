/* The GPUs that the sim device can stand for. */
#ifndef KB_EVAL_PROTOCOL_SIM_GPUS_H
#define KB_EVAL_PROTOCOL_SIM_GPUS_H

#include "spec/device.h"

typedef struct {
    const char *model; /* As --device takes it after "sim:". */
    const char *title;
    const char *arch;
    int sm_count;
    int threads_per_sm;
    int shared_kib; /* For one block. */
    int l1_kib;     /* The cache and the shared memory of an SM together. */
    int l2_mib;
    int memory_gib;
    double cycles_per_us;
    double peak_bandwidth; /* In bytes a second. */

    /* These are multiply-adds in one cycle of one SM. The last is for halves. */
    double float_lanes;
    double double_lanes;
    double tensor_lanes;
} kb_sim_gpu;

enum {
    KB_SIM_GPU_COUNT = 4
};

/* The first is the default. A worker knows a GPU by its index, which it gets as the ordinal. */
extern const kb_sim_gpu kb_sim_gpus[KB_SIM_GPU_COUNT];

int kb_sim_gpu_find(int *out, const char *model, kb_error *err);

/* The share of the peak bandwidth that a good kernel reaches. */
#define KB_SIM_BANDWIDTH_SHARE 0.92

/* Leaves the name, the spec and the compiler to the caller. */
kb_device_facts kb_sim_gpu_facts(const kb_sim_gpu *gpu);

#endif
