/* Finds what slows a simulated kernel, by asking the model how long it would take if each of its
 * faults were mended. */
#ifndef KB_EVAL_HOST_SIM_DIAGNOSE_H
#define KB_EVAL_HOST_SIM_DIAGNOSE_H

#include "core/details.h"
#include "eval/host/sim/model.h"
#include "spec/kernel/kernel.h"

typedef struct {
    const kb_sim_gpu *gpu;
    const kb_kernel *kernel;
    const kb_launch_count_list *launches;
} kb_sim_subject;

kb_profile *kb_sim_diagnose(const kb_sim_subject *subject); /* The caller frees it. */

#endif
