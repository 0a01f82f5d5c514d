/* Times a kernel alone or in pairs with its rival, divides its time among its launches, and
 * merges the times of several fresh-process runs. */
#include "eval/host/pool/timing.h"

#include <math.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "eval/host/pool/checks.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/output_check.h"

#define LEAST_SHARE 0.1 /* A size with less of the score than this gets no parts. */

enum {
    MOST_PARTS = 12,
    FEWEST_SAMPLES = 4,
    FEWEST_ROUND_SAMPLES = 2, /* On average, in a confirmation of a short kernel. */
    ENOUGH_SAMPLES = 12,
    MOST_SAMPLES = 1000,
    MOST_ROUND_SAMPLES = 16,
    FEWEST_PAIRS = 8,
    FEWEST_AMPLE_PAIRS = 5,
    WANTED_PAIRS = 32,
    FEWEST_LATER_PAIRS = 3,
    WANTED_LATER_PAIRS = 12,
};

#define WANTED_PRECISION 0.01
#define ROUND_US 2000.0 /* The most kernel time that a round aims for. */

/* Each launch of a Python file costs a millisecond of preparation, so its rounds are shorter. */
#define PYTHON_PORTION 0.25

/* What the cache holds before a launch of this length changes its time by less than 1%. */
#define LONG_LAUNCH_US 2000.0

/* Pairs that have taken their size's share of this time end as soon as they are this precise. */
#define AMPLE_PAIRS_SECONDS 0.25
#define AMPLE_PRECISION 0.005

/* What a Python file launches shows only when it runs, and not in Triton's interpreter. */
static bool may_have_parts(const kb_task_context *context, const kb_build *build, size_t size)
{
    if (build->kernel->is_python)
        return !kb_device_is_cpu(context->facts);
    return kb_build_count_launches(build, context, size) > 1;
}

/* The names come from the kernel's file, so they are cut to the length of a label. */
static void add_parts(kb_report *report, const kb_size *size, const cJSON *parts)
{
    kb_named_numbers *times_us = kb_details_new_launch_times(&report->details, size->label);
    for (int i = 0; i < KB_MIN(cJSON_GetArraySize(parts), MOST_PARTS); i++) {
        const cJSON *part = cJSON_GetArrayItem(parts, i);
        kb_label name = kb_label_format("%s", kb_json_string(part, "kernel"));
        kb_named_numbers_add(times_us, name.text, round(10 * kb_json_number(part, "time_us")) / 10);
    }
}

int kb_time_functions(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size, kb_error *err)
{
    const kb_task_context *context = runner->context;
    if (kb_device_share(context->facts, context->task, size) < LEAST_SHARE ||
        !may_have_parts(context, loaded->build, size))
        return KB_OK;
    cJSON *parts = NULL;
    kb_round traced = {.size = size, .samples = 1, .parts = &parts};
    int status = kb_runner_run_round(NULL, runner, loaded, &traced, err);
    if (status == KB_OK && cJSON_GetArraySize(parts) > 1)
        add_parts(loaded->report, &context->task->sizes.items[size], parts);
    cJSON_Delete(parts);
    return status;
}

/* The cpu device is for trying things out, and its times never settle to 1%. */
double kb_timing_budget_seconds(const kb_runner *runner)
{
    return kb_device_is_cpu(runner->context->facts) ? 0.05 : 2;
}

static kb_timing summarise(kb_launch_times *times_us)
{
    return (kb_timing){kb_interquartile_mean(times_us->items, times_us->count),
                       (int)times_us->count};
}

/* `portion` is at most 1, and shortens the rounds of a size that counts for little. */
static int samples_for(double expected_us, double portion, int least)
{
    return (int)fmax(fmin(ROUND_US / expected_us, MOST_ROUND_SAMPLES * portion), least);
}

/* The checks left the last plain variant in the buffers, so the rounds begin with that one. */
static int add_round(kb_timer *timer, kb_runner *runner, const kb_loaded_kernel *loaded,
                     int samples, double expected_us, kb_error *err)
{
    kb_round round = {
        .size = timer->size,
        .variant = (KB_PLAIN_VARIANTS - 1 + timer->rounds++) % KB_PLAIN_VARIANTS,
        .samples = samples,
        .expected_us = expected_us,
    };
    int status = kb_runner_run_round(&timer->times_us, runner, loaded, &round, err);
    timer->timing = summarise(&timer->times_us);
    return status;
}

/* The time of a checked launch of host code includes work of the evaluator, or a compilation. */
static bool can_keep_checked_times(const kb_runner *runner, const kb_loaded_kernel *loaded,
                                   const double *checked_us)
{
    return !loaded->build->kernel->is_host && !kb_device_is_cpu(runner->context->facts) &&
           checked_us[0] >= LONG_LAUNCH_US && checked_us[1] >= LONG_LAUNCH_US;
}

int kb_time_roughly(kb_timer *timer, kb_runner *runner, const kb_loaded_kernel *loaded,
                    bool was_warm, kb_error *err)
{
    const double *checked_us = runner->untimed_us[timer->size];
    if (was_warm && can_keep_checked_times(runner, loaded, checked_us)) {
        for (int variant = 0; variant < KB_PLAIN_VARIANTS; variant++)
            KB_PUSH(timer->times_us, checked_us[variant]);
        timer->timing = summarise(&timer->times_us);
        return KB_OK;
    }
    if (checked_us[1] > 0)
        return add_round(timer, runner, loaded, FEWEST_SAMPLES, checked_us[1], err);
    /* The first launch is timed alone, since it shows how long the others may take. */
    int status = add_round(timer, runner, loaded, 1, 0, err);
    if (status != KB_OK)
        return status;
    return add_round(timer, runner, loaded, FEWEST_SAMPLES - 1, timer->timing.time_us.mean, err);
}

/* A few launches can agree by chance, but those of a long kernel vary little anyway. */
static bool has_enough_samples(const kb_timer *timer)
{
    bool is_long = timer->timing.time_us.mean >= LONG_LAUNCH_US;
    return timer->timing.samples >=
           fmax(FEWEST_SAMPLES, is_long ? 0 : ENOUGH_SAMPLES * timer->share);
}

kb_timer *kb_timers_choose(kb_timer *timers, size_t count, double score_us, double best_us)
{
    kb_timer *least_precise = NULL;
    double most_variance = 0;
    double variance = 0;
    for (kb_timer *timer = timers; timer < timers + count; timer++) {
        if (!has_enough_samples(timer))
            return timer;
        kb_estimate time_us = timer->timing.time_us;
        double own_variance = pow(timer->share * time_us.error / time_us.mean, 2);
        variance += own_variance;
        if (own_variance > most_variance && timer->timing.samples < MOST_SAMPLES) {
            least_precise = timer;
            most_variance = own_variance;
        }
    }
    double error = sqrt(variance);
    bool is_settled = error <= WANTED_PRECISION || score_us * (1 - error) > best_us;
    return is_settled ? NULL : least_precise;
}

int kb_time_one_more_round(kb_timer *timer, kb_runner *runner, const kb_loaded_kernel *loaded,
                           kb_error *err)
{
    double expected_us = timer->timing.time_us.mean;
    int least = expected_us >= LONG_LAUNCH_US ? FEWEST_ROUND_SAMPLES : FEWEST_SAMPLES;
    int samples = samples_for(expected_us, sqrt(timer->share), least);
    return add_round(timer, runner, loaded, samples, expected_us, err);
}

typedef struct {
    const kb_loaded_kernel *loaded;
    double portion; /* See samples_for(). */
    kb_launch_times all_us;
    double last_us; /* The time in its last round; 0 before the first. */
    kb_round_checks checks;
} timed_kernel;

/* Every launch has inputs of its own, and a round is of random length. So a kernel can neither
 * remember an answer nor tell which launch is the last, whose outputs stay to be checked. */
static int run_timed_round(timed_kernel *self, kb_runner *runner, size_t size, int variant,
                           kb_random *random, kb_error *err)
{
    kb_round round = {
        .size = size,
        .variant = variant,
        .samples = 1,
        .expected_us = self->last_us,
        .shuffle = kb_random_next(random) | 1,
    };
    bool is_short = self->last_us > 0 && self->last_us < LONG_LAUNCH_US;
    if (is_short && !kb_device_is_cpu(runner->context->facts)) {
        int least = self->last_us * FEWEST_ROUND_SAMPLES < ROUND_US ? FEWEST_ROUND_SAMPLES : 1;
        double portion =
            self->portion * (self->loaded->build->kernel->is_python ? PYTHON_PORTION : 1);
        size_t mean_samples = (size_t)samples_for(self->last_us, portion, least);
        round.untimed_launches = 1;
        round.samples += (int)kb_random_below(random, 2 * mean_samples - 1);
    }
    kb_launch_times round_us = {0};
    int status = kb_runner_run_round(&round_us, runner, self->loaded, &round, err);
    if (status == KB_OK)
        status = kb_round_checks_add(&self->checks, runner, self->loaded, &round, &round_us, err);
    KB_EACH (time_us, round_us)
        KB_PUSH(self->all_us, *time_us);
    self->last_us = summarise(&round_us).time_us.mean;
    free(round_us.items);
    return status;
}

int kb_pairs_for_share(double share, bool is_one_of_several)
{
    if (is_one_of_several)
        return KB_MAX((int)ceil(WANTED_LATER_PAIRS * share), FEWEST_LATER_PAIRS);
    return KB_MAX((int)ceil(WANTED_PAIRS * share), FEWEST_PAIRS);
}

static bool is_amply_precise(timed_kernel *first, kb_launch_times *log_gains)
{
    if (log_gains->count > 0)
        return kb_interquartile_mean(log_gains->items, log_gains->count).error <= AMPLE_PRECISION;
    kb_estimate time_us = summarise(&first->all_us).time_us;
    return time_us.error <= AMPLE_PRECISION * time_us.mean;
}

int kb_time_in_pairs(kb_timing out[2], kb_estimate *log_gain, kb_runner *runner,
                     const kb_loaded_kernel *kernels, size_t count, size_t size, kb_error *err)
{
    double share = kb_device_share(runner->context->facts, runner->context->task, size);
    int pairs = kb_pairs_for_share(share, runner->is_later_process);
    double portion = fmin(kb_pairs_for_share(1, runner->is_later_process) * share / pairs, 1);
    timed_kernel timed[2] = {{&kernels[0], .portion = portion},
                             {&kernels[count - 1], .portion = portion}};
    kb_random random = {kb_random_secret()};
    kb_launch_times log_gains = {0};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < count; i++) {
        /* A Python file's first call may compile and tune, so it is checked and not timed. */
        if (kb_runner_awaits_first_call(runner, &kernels[i], size))
            status = kb_check_once(runner, &kernels[i], size, err);
    }
    double began = kb_clock_now();
    for (int pair = 0; status == KB_OK && pair < pairs; pair++) {
        size_t first = kb_random_below(&random, count);
        for (size_t turn = 0; status == KB_OK && turn < count; turn++) {
            timed_kernel *next = &timed[(first + turn) % count];
            status = run_timed_round(next, runner, size, pair % KB_PLAIN_VARIANTS, &random, err);
        }
        if (status == KB_OK && count == 2)
            KB_PUSH(log_gains, log(timed[1].last_us / timed[0].last_us));
        double seconds = kb_clock_now() - began;
        bool is_ample = pair + 1 >= FEWEST_AMPLE_PAIRS &&
                        seconds >= AMPLE_PAIRS_SECONDS * fmax(share, LEAST_SHARE) &&
                        is_amply_precise(&timed[0], &log_gains);
        bool is_late = pair + 1 >= FEWEST_PAIRS && seconds >= 4 * kb_timing_budget_seconds(runner);
        if (is_ample || is_late)
            break;
    }
    for (size_t i = 0; status == KB_OK && i < count; i++)
        status = kb_round_checks_conclude(&timed[i].checks, runner, &kernels[i], err);
    for (size_t i = 0; status == KB_OK && i < count; i++)
        status = kb_time_functions(runner, &kernels[i], size, err);
    *log_gain = kb_interquartile_mean(log_gains.items, log_gains.count);
    free(log_gains.items);
    for (size_t i = 0; i < 2; i++) {
        out[i] = summarise(&timed[i].all_us);
        free(timed[i].all_us.items);
    }
    return status;
}

bool kb_fresh_process_run_is_complete(const kb_result *run, const kb_result *first)
{
    return run->report.verdict.status == KB_STATUS_OK && (isnan(first->gain) || !isnan(run->gain));
}

/* Values from several fresh-process runs, as logarithms, so that times and gains average alike. */
typedef struct {
    double logs[KB_FRESH_PROCESS_RUNS];
    size_t count;
    double variance;
} series;

static void add_log(series *self, double value, double log_error)
{
    self->logs[self->count++] = log(value);
    self->variance += log_error * log_error;
}

/* A few runs may agree by chance, so the error is never less than their own errors imply. */
static kb_estimate mean_log(series *self)
{
    kb_estimate between = kb_mean(self->logs, self->count);
    return (kb_estimate){between.mean,
                         fmax(between.error, sqrt(self->variance) / (double)self->count)};
}

static void write_time(double *time_us, double *error_us, series *times)
{
    kb_estimate log_time = mean_log(times);
    *time_us = exp(log_time.mean);
    *error_us = *time_us * log_time.error;
}

static kb_measurement_event *measurement_at(const kb_report *report, int32_t size)
{
    KB_EACH (measured, report->measurements) {
        if (measured->size == size)
            return measured;
    }
    return NULL;
}

static void merge_size(kb_measurement_event *first, kb_report *const *reports, size_t count)
{
    series times = {0};
    int32_t samples = 0;
    for (size_t i = 0; i < count; i++) {
        const kb_measurement_event *measured = measurement_at(reports[i], first->size);
        add_log(&times, measured->time_us, measured->error_us / measured->time_us);
        samples += measured->samples;
    }
    write_time(&first->time_us, &first->error_us, &times);
    first->samples = samples;
}

static void take_over_rejection(kb_report *first, const kb_report *last)
{
    kb_report_reject(first, last->verdict.status, NULL, last->message);
    KB_EACH (measured, last->measurements) {
        if (measured->status != KB_STATUS_OK)
            *measurement_at(first, measured->size) = *measured;
    }
}

static void merge_reports(kb_report *const *reports, size_t count)
{
    kb_report *first = reports[0];
    const kb_report *last = reports[count - 1];
    if (kb_report_is_rejected(last)) {
        take_over_rejection(first, last);
        return;
    }
    /* A rival stays pending in a fresh-process run that the other kernel cut short. */
    if (last->verdict.status == KB_STATUS_PENDING)
        count--;
    series times = {0};
    for (size_t i = 0; i < count; i++) {
        const kb_verdict_event *verdict = &reports[i]->verdict;
        add_log(&times, verdict->time_us, verdict->error_us / verdict->time_us);
    }
    write_time(&first->verdict.time_us, &first->verdict.error_us, &times);
    KB_EACH (measured, first->measurements) {
        /* Only the first run times a size that does not count in the score. */
        if (measured->samples > 0 && measurement_at(reports[count - 1], measured->size))
            merge_size(measured, reports, count);
    }
}

void kb_fresh_process_runs_merge(kb_result *const *runs, size_t count)
{
    if (count < 2)
        return;
    kb_result *first = runs[0];
    kb_report *reports[KB_FRESH_PROCESS_RUNS];
    kb_report *rivals[KB_FRESH_PROCESS_RUNS];
    series gains = {0};
    for (size_t i = 0; i < count; i++) {
        reports[i] = &runs[i]->report;
        rivals[i] = &runs[i]->rival;
        add_log(&gains, runs[i]->gain, log(runs[i]->gain / runs[i]->least_gain));
    }
    merge_reports(reports, count);
    if (isnan(first->gain))
        return;
    merge_reports(rivals, count);
    bool has_gain = !isnan(runs[count - 1]->gain);
    kb_estimate log_gain = has_gain ? mean_log(&gains) : (kb_estimate){NAN, NAN};
    first->gain = exp(log_gain.mean);
    first->least_gain = exp(log_gain.mean - log_gain.error);
}
