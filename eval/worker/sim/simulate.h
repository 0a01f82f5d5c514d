/* Runs a kernel at one size on the sim device, and reports its counts and any fault. */
#ifndef KB_EVAL_WORKER_SIM_SIMULATE_H
#define KB_EVAL_WORKER_SIM_SIMULATE_H

#include "eval/worker/run/program.h"

/* The binary was compiled with `is_watched`. eval/protocol/protocol.h describes the reply. */
int kb_sim_count(cJSON *reply, kb_harness *harness, const kb_program_source *source,
                 const kb_size *size, kb_error *err);

#endif
