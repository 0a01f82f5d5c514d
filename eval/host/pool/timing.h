/* How many timed launches a measurement takes, and what they add up to. Every round is also a
 * check, so each function that runs one may reject the kernel. */
#ifndef KB_EVAL_HOST_POOL_TIMING_H
#define KB_EVAL_HOST_POOL_TIMING_H

#include "eval/host/pool/report.h"
#include "eval/host/pool/runner.h"

/* The quick evaluation's timing of one kernel at one size. Start from {.size = …, .share = …}, and
 * free times_us. */
typedef struct {
    size_t size;
    double share; /* Of the score. */
    kb_timing timing;
    kb_launch_times times_us;
    int rounds;
} kb_timer;

/* Gets the few times that tell a clear loser from the others. The kernel has just been checked at
 * this size, and `was_warm` says whether the device was warm by then. */
int kb_time_roughly(kb_timer *timer, kb_runner *runner, const kb_loaded_kernel *loaded,
                    bool was_warm, kb_error *err);

/* The timer that needs more launches most. NULL once the score is known to 1%, or to be over
 * `best_us`, which may be NaN. */
kb_timer *kb_timers_choose(kb_timer *timers, size_t count, double score_us, double best_us);

int kb_time_one_more_round(kb_timer *timer, kb_runner *runner, const kb_loaded_kernel *loaded,
                           kb_error *err);

double kb_timing_budget_seconds(const kb_runner *runner); /* For one quick evaluation. */

/* A size gets its share of the pairs, which makes the score as precise as that of a lone size. A
 * process that is one of several needs fewer, since they differ by more than their own errors. */
int kb_pairs_for_share(double share, bool is_one_of_several);

/* Times one or two kernels on an isolated runner, in rounds of random order, so that drift falls on
 * both alike. For two, *log_gain is the logarithm of the second's time over the first's. */
int kb_time_in_pairs(kb_timing out[2], kb_estimate *log_gain, kb_runner *runner,
                     const kb_loaded_kernel *kernels, size_t count, size_t size, kb_error *err);

/* Launches the kernel once more, traced, and adds the time of each GPU function to its details. It
 * does nothing for a lone `//@ launch`, or for a size that counts for little. */
int kb_time_functions(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                      kb_error *err);

/* A process adds a small offset of its own to every time that it takes, and no number of launches
 * averages that out. So a short kernel is confirmed in this many fresh-process runs. */
enum {
    KB_FRESH_PROCESS_RUNS = 5
};

/* Whether a fresh-process run timed the kernel, and its rival if `first` did. */
bool kb_fresh_process_run_is_complete(const kb_result *run, const kb_result *first);

/* Makes the first result stand for all. Only the last may be incomplete, and then its rejection is
 * taken over. An interval covers the differences between the fresh-process runs. */
void kb_fresh_process_runs_merge(kb_result *const *runs, size_t count);

#endif
