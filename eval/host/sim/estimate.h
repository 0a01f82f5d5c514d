/* What the sim device does in the place of timing a kernel. */
#ifndef KB_EVAL_HOST_SIM_ESTIMATE_H
#define KB_EVAL_HOST_SIM_ESTIMATE_H

#include "eval/host/pool/runner.h"

/* A kernel always gives the same counts, so a task keeps the recent ones for its confirmations. */
kb_simulations *kb_simulations_new(void);
void kb_simulations_free(kb_simulations *memory); /* Accepts NULL. */

/* Adds a measurement for each of these sizes, and the profile of the one that counts most. It
 * rejects a kernel that has a race or a stray access there. */
int kb_sim_estimate(kb_runner *runner, const kb_loaded_kernel *loaded, const size_t *sizes,
                    size_t count, kb_error *err);

/* After a kernel has failed a check at this size: adds the line at fault to the message, if
 * watching the kernel shows one. */
void kb_sim_explain_failure(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size);

#endif
