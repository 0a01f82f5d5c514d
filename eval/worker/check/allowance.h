/* The allowance: how far each element of an output may lie from the reference's answer.
 *
 * It starts as rtol times the element, which costs nothing to compute. While a kernel is outside
 * that, the reference makes perturbed runs: it runs again on slightly changed inputs, and each
 * element is allowed a multiple of how far it has moved. A correct kernel so needs few perturbed
 * runs, and often none. docs/verdict.md has the whole rule. */
#ifndef KB_EVAL_WORKER_CHECK_ALLOWANCE_H
#define KB_EVAL_WORKER_CHECK_ALLOWANCE_H

#include "eval/worker/check/answers.h"

enum {
    KB_FEW_PERTURBED_RUNS = 4, /* Enough to tell an answer that is plainly wrong. */
    KB_MOST_PERTURBED_RUNS = 32,
};

void kb_allowance_reset(kb_solution *solution, kb_harness *harness);

/* The rest are about the workspace's present input set. */

kb_allowance kb_allowance_of(const kb_right_answers *answers, size_t arg);

/* False where the task has set the whole tolerance, and for an output that must be exact. */
bool kb_allowance_can_grow(const kb_right_answers *answers, size_t arg);

/* How many of these wrong elements might still pass after more runs of the reference. */
uint64_t kb_allowance_count_may_pass(const kb_right_answers *answers, size_t arg,
                                     const kb_scan_result *wrong);

/* Whether these wrong elements are few enough to be put down to an unstable reference. */
bool kb_allowance_excuses(const kb_right_answers *answers, size_t arg, const kb_scan_result *wrong);

/* Whether the answer is so small beside the inputs that it may be nothing but rounding. */
bool kb_answer_is_negligible(const kb_right_answers *answers, size_t arg);

/* Perturbs the reference until it has had `count` perturbed runs. */
int kb_allowance_perturb(kb_right_answers *answers, kb_harness *harness, int count, kb_error *err);

/* Runs `widened`, the reference in float64. From then on, an element also passes if it is at least
 * as close to that answer as the reference's is. */
int kb_allowance_add_widened(kb_right_answers *answers, kb_harness *harness, kb_program *widened,
                             kb_error *err);

/* The square of the mean root, which a few huge or many tiny sizes hardly change. */
double kb_typical_magnitude(const kb_scan_result *sizes);

/* Counts the elements in which `got` differs from the right answer by more than two runs of the
 * same code may. */
int kb_count_beyond_noise(kb_scan_result *out, const kb_right_answers *answers, kb_harness *harness,
                          size_t arg, kb_array got, kb_error *err);

#endif
