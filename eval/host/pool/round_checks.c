/* Chooses the timed rounds whose outputs are checked, and checks their times by our own clock. */
#include "eval/host/pool/output_check.h"

#include <math.h>

#include "base/random.h"
#include "base/text.h"

/* The margin is small, since skipping the work saves little if launching is most of the time. */
#define UNUSUALLY_FAST 0.97

/* How much longer than an idle device the device may take to finish after the timed stream. */
#define LAG_SLACK_US 10.0
#define LAG_SLACK_SHARE 0.02

#define CLOCK_SLACK_US 1000.0

enum {
    ROUNDS_PER_RANDOM_CHECK = 16,
    DRY_ROUNDS = 3,
};

static void note_clocks(kb_round_checks *checks, const kb_runner *runner, const kb_round *round,
                        const kb_launch_times *times_us)
{
    double mean_us = 0;
    KB_EACH (time_us, *times_us)
        mean_us += *time_us / (double)times_us->count;
    double excess_us =
        runner->observed_us - 2 * mean_us * (round->untimed_launches + round->samples);
    if (checks->rounds++ == 0 || excess_us < checks->least_excess_us)
        checks->least_excess_us = excess_us;
    if (round->samples >= checks->longest.samples)
        checks->longest = *round;
    if (runner->lag_us > LAG_SLACK_US + LAG_SLACK_SHARE * mean_us) {
        checks->lagging_rounds++;
        checks->lag_us = runner->lag_us;
    }
}

int kb_round_checks_add(kb_round_checks *checks, kb_runner *runner, const kb_loaded_kernel *loaded,
                        const kb_round *round, const kb_launch_times *times_us, kb_error *err)
{
    note_clocks(checks, runner, round, times_us);
    double last_us = times_us->items[times_us->count - 1];
    bool is_record = checks->rounds == 1 || last_us < UNUSUALLY_FAST * checks->fastest_checked_us;
    if (is_record)
        checks->fastest_checked_us = last_us;
    if (is_record || kb_random_secret() % ROUNDS_PER_RANDOM_CHECK == 0)
        return kb_check_outputs(runner, loaded, round, false, err);
    return KB_OK;
}

typedef struct {
    double round_us;
    double lag_us;
} overhead;

/* Runs the longest round again without its launches, to see what a round costs by itself. */
static int measure_overhead(overhead *out, const kb_round_checks *checks, kb_runner *runner,
                            const kb_loaded_kernel *loaded, kb_error *err)
{
    kb_round dry = checks->longest;
    dry.is_dry = true;
    *out = (overhead){INFINITY, 0};
    for (int i = 0; i < DRY_ROUNDS; i++) {
        dry.variant = (dry.variant + 1) % KB_PLAIN_VARIANTS;
        int status = kb_runner_run_round(NULL, runner, loaded, &dry, err);
        if (status != KB_OK)
            return status;
        out->round_us = fmin(out->round_us, runner->observed_us);
        out->lag_us = fmax(out->lag_us, runner->lag_us);
    }
    return KB_OK;
}

int kb_round_checks_conclude(const kb_round_checks *checks, kb_runner *runner,
                             const kb_loaded_kernel *loaded, kb_error *err)
{
    bool lags = loaded->build->kernel->is_host && 4 * checks->lagging_rounds > 3 * checks->rounds;
    if (!lags && !(checks->least_excess_us > CLOCK_SLACK_US))
        return KB_OK;
    overhead idle;
    int status = measure_overhead(&idle, checks, runner, loaded, err);
    if (status != KB_OK)
        return status;

    if (lags && checks->lag_us > 2 * idle.lag_us + LAG_SLACK_US)
        status = kb_fail(err, KB_EINPUT,
                         "the device went on working for %s after the timed stream had finished; "
                         "launch on the stream that is given, or make it wait for the others",
                         kb_label_time(checks->lag_us).text);
    else if (checks->least_excess_us > 2 * idle.round_us + CLOCK_SLACK_US)
        status = kb_fail(err, KB_EINPUT,
                         "by an outside clock, every round took at least %s more than the timer "
                         "says; work on other threads and changes to the timer are not allowed",
                         kb_label_time(checks->least_excess_us - idle.round_us).text);
    return kb_runner_reject_if_at_fault(runner, loaded, &checks->longest, status, NULL, err);
}
