/* Orders the timed runs of a program, and compares them round by round. */
#include "project/apply/timing.h"

#include <math.h>

#include "base/stats.h"

static kb_timed_run *run_at(const kb_program_timing *timing, size_t round, size_t version)
{
    return &timing->runs[round * timing->versions + version];
}

static double time_to_reach(const kb_timed_run *run, int64_t calls)
{
    KB_EACH (step, run->steps) {
        if (calls > 0 && step->calls >= calls)
            return step->time;
    }
    return NAN;
}

/* Runs that were stopped all took as long as the limit, but did different amounts of work. */
static void cut_to_common_step(kb_program_timing *timing)
{
    size_t count = timing->rounds * timing->versions;
    bool was_stopped = false;
    int64_t common = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const kb_program_steps *steps = &timing->runs[i].steps;
        was_stopped |= timing->runs[i].was_stopped;
        common = KB_MIN(common, steps->count > 0 ? steps->items[steps->count - 1].calls : 0);
    }
    for (size_t i = 0; was_stopped && i < count; i++) {
        timing->runs[i].wall_s = time_to_reach(&timing->runs[i], common);
        timing->runs[i].device_s = NAN;
    }
}

int kb_program_timing_measure(kb_program_timing *out, size_t versions, size_t rounds,
                              kb_run_version run, void *payload, kb_error *err)
{
    *out = (kb_program_timing){versions, rounds, kb_alloc(versions * rounds, sizeof *out->runs)};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < versions; turn++) {
            /* Every other round goes backwards, so that a drift favours no version. */
            size_t version = round % 2 == 0 ? turn : versions - 1 - turn;
            int status = run(run_at(out, round, version), version, payload, err);
            if (status != KB_OK)
                return status;
        }
    }
    cut_to_common_step(out);
    return KB_OK;
}

void kb_program_timing_free(kb_program_timing *timing)
{
    for (size_t i = 0; i < timing->rounds * timing->versions; i++)
        free(timing->runs[i].steps.items);
    free(timing->runs);
    *timing = (kb_program_timing){0};
}

kb_gains kb_gains_unknown(void)
{
    kb_gain unknown = {NAN, NAN, NAN, NAN, NAN};
    return (kb_gains){unknown, unknown};
}

static double log_seconds(const kb_timed_run *run, bool on_device)
{
    double seconds = on_device ? run->device_s : run->wall_s;
    return seconds > 0 ? log(seconds) : NAN;
}

static kb_gain compare(const kb_program_timing *timing, size_t before, size_t after, bool on_device)
{
    double *ratios = kb_alloc(timing->rounds, sizeof *ratios);
    double mean_before = 0;
    bool is_known = true;
    for (size_t round = 0; round < timing->rounds; round++) {
        double old = log_seconds(run_at(timing, round, before), on_device);
        ratios[round] = old - log_seconds(run_at(timing, round, after), on_device);
        mean_before += old / (double)timing->rounds;
        is_known &= isfinite(ratios[round]);
    }
    kb_gain gain = kb_gains_unknown().wall;
    if (is_known) {
        kb_estimate ratio = kb_mean(ratios, timing->rounds);
        gain = (kb_gain){exp(mean_before), exp(mean_before - ratio.mean), exp(ratio.mean),
                         exp(ratio.mean - ratio.error), exp(ratio.mean + ratio.error)};
    }
    free(ratios);
    return gain;
}

kb_gains kb_program_timing_compare(const kb_program_timing *timing, size_t before, size_t after)
{
    return (kb_gains){compare(timing, before, after, false), compare(timing, before, after, true)};
}

bool kb_gains_are_real(const kb_gains *gains)
{
    return gains->wall.low > 1 || (gains->wall.high >= 1 && gains->device.low > 1);
}

kb_label kb_gain_describe(const kb_gain *gain)
{
    if (isnan(gain->speedup))
        return kb_label_format("unknown");
    return kb_label_format(
        "%s -> %s, %.3fx (%.3f to %.3f)", kb_label_time(1e6 * gain->before_s).text,
        kb_label_time(1e6 * gain->after_s).text, gain->speedup, gain->low, gain->high);
}
