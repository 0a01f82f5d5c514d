/* An isolated runner shares its process with the kernel, so what it reports is not trusted. Its
 * outputs go to the reference runner, and its times are compared with our own clock. Each function
 * may reject the kernel. */
#ifndef KB_EVAL_HOST_POOL_OUTPUT_CHECK_H
#define KB_EVAL_HOST_POOL_OUTPUT_CHECK_H

#include "eval/host/pool/runner.h"

/* Has the reference runner look at what the round's last launch left. Large outputs that have to go
 * through a pipe are looked at in randomly chosen parts, unless `wholly`. KB_EINPUT if the
 * reference fails. */
int kb_check_outputs(kb_runner *runner, const kb_loaded_kernel *loaded, const kb_round *round,
                     bool wholly, kb_error *err);

/* These two enclose all that an isolated runner does on a GPU that allows one process at a time.
 * The first has the reference runner try the inputs, and ends its process. Output checks then only
 * keep the outputs. The second must follow even after a failure. It ends the isolated process and,
 * if `status` is KB_OK, has the reference runner check what was kept. It leaves neither process
 * running, and without the first it does nothing. */
int kb_output_checks_postpone(kb_runner *runner, kb_error *err);
int kb_output_checks_catch_up(kb_result *result, kb_runner *runner, int status, kb_error *err);

/* What the timed rounds of one loaded kernel at one size have shown. Empty when zeroed. */
typedef struct {
    int rounds;
    int lagging_rounds;
    double lag_us;
    double fastest_checked_us;
    double least_excess_us; /* The least by which our clock exceeded twice a round's own times. */
    kb_round longest;
} kb_round_checks;

/* Checks the outputs of the first round, some at random, and any whose last launch was unusually
 * fast. */
int kb_round_checks_add(kb_round_checks *checks, kb_runner *runner, const kb_loaded_kernel *loaded,
                        const kb_round *round, const kb_launch_times *times_us, kb_error *err);

/* Rejects a kernel whose work went on outside the time that was measured. */
int kb_round_checks_conclude(const kb_round_checks *checks, kb_runner *runner,
                             const kb_loaded_kernel *loaded, kb_error *err);

#endif
