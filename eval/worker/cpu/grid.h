/* Runs a launch, block after block, and turns a kernel's faults into errors. */
#ifndef KB_EVAL_WORKER_CPU_GRID_H
#define KB_EVAL_WORKER_CPU_GRID_H

#include "eval/worker/cpu/block.h"
#include "spec/kernel/plan.h"

/* Takes over the fault signals. One raised outside a kernel goes to its previous handler. */
int kb_grid_catch_faults(kb_error *err);

/* KB_EINPUT for a geometry that a GPU refuses; KB_ECRASH says what went wrong and where. */
int kb_grid_run(const kb_cpu_call *call, const kb_geometry *geometry, kb_error *err);

/* Makes kb_grid_run() hand each launch to `runner`, which runs what blocks it likes. NULL ends
 * that. */
typedef int (*kb_grid_runner)(const kb_cpu_call *call, const kb_geometry *geometry, kb_error *err);
void kb_grid_divert(kb_grid_runner runner);

/* Runs one block of a launch. The blocks are numbered from 0, along x first. */
int kb_grid_run_block(const kb_cpu_call *call, const kb_geometry *geometry, uint64_t number,
                      kb_error *err);

#endif
