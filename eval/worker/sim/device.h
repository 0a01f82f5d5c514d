/* The members in which the sim device's backend differs from the cpu device's. */
#ifndef KB_EVAL_WORKER_SIM_DEVICE_H
#define KB_EVAL_WORKER_SIM_DEVICE_H

#include "eval/protocol/sim_gpus.h"
#include "eval/worker/backend.h"

int kb_sim_find_compiler(kb_buffer *out, kb_error *err);
int kb_sim_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);

/* The ordinal is an index among kb_sim_gpus. */
int kb_sim_open(kb_device_facts *out, int ordinal, kb_error *err);
const kb_sim_gpu *kb_sim_open_gpu(void);

#endif
