/* The order of a job's checks and timings, and the score that its measurements add up to. */
#include "eval/host/pool/check_and_time.h"

#include <math.h>

#include "base/clock.h"
#include "base/random.h"
#include "core/best.h"
#include "eval/host/pool/checks.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/timing.h"
#include "eval/host/sim/estimate.h"

/* A few launches cannot overstate a time by the first factor. A kernel that loses by the second is
 * not worth improving, so its launches are not timed one by one. */
#define CLEAR_LOSS_FACTOR 1.2
#define HOPELESS_FACTOR 2.0

enum {
    EARLY_LAUNCHES = 24
};

typedef struct {
    size_t items[KB_MAX_SIZES];
    size_t count;
} size_order;

/* The sizes that the device runs, or else those that it leaves out. Hidden sizes come after other
 * check sizes, so that a model is told the details of a fault whenever it may be. */
static size_order order_sizes(const kb_task_context *context, bool are_run)
{
    const kb_size *sizes = context->task->sizes.items;
    size_order order = {0};
    for (size_t i = 0; i < context->task->sizes.count; i++) {
        if (kb_device_runs_size(context->facts, context->task, i) != are_run)
            continue;
        size_t place = order.count++;
        for (; place > 0; place--) {
            const kb_size *before = &sizes[order.items[place - 1]];
            if (before->kind != sizes[i].kind ? before->kind < sizes[i].kind
                                              : before->footprint <= sizes[i].footprint)
                break;
            order.items[place] = order.items[place - 1];
        }
        order.items[place] = i;
    }
    return order;
}

static int check_sizes(kb_runner *runner, const kb_loaded_kernel *loaded, const size_order *order,
                       kb_job_kind kind, kb_error *err)
{
    const kb_task_context *context = runner->context;
    for (size_t i = 0; i < order->count; i++) {
        int status = kb_check_size(runner, loaded, order->items[i], kind, err);
        if (status == KB_EREJECTED || context->pool->only_checks ||
            !kb_device_times_size(context->facts, context->task, order->items[i]))
            kb_report_add_measurement(loaded->report, order->items[i], NULL);
        if (status == KB_EREJECTED && kb_device_is_sim(context->facts))
            kb_sim_explain_failure(runner, loaded, order->items[i]);
        if (status != KB_OK)
            return status;
    }
    return KB_OK;
}

/* The weighted mean of independent estimates. */
typedef struct {
    double weights;
    double sum;
    double variance;
} weighted_mean;

static void add_to_mean(weighted_mean *self, double weight, kb_estimate estimate)
{
    self->weights += weight;
    self->sum += weight * estimate.mean;
    self->variance += pow(weight * estimate.error, 2);
}

static kb_estimate mean_of(const weighted_mean *self)
{
    return (kb_estimate){self->sum / self->weights, sqrt(self->variance) / self->weights};
}

static void accept(const kb_task_context *context, const kb_loaded_kernel *loaded)
{
    kb_verdict_event *verdict = &loaded->report->verdict;
    double times_us[KB_MAX_SIZES] = {0};
    weighted_mean relative = {0};
    KB_EACH (measured, loaded->report->measurements) {
        if (measured->samples == 0)
            continue;
        size_t size = (size_t)measured->size;
        times_us[size] = measured->time_us;
        add_to_mean(&relative, context->task->sizes.items[size].weight,
                    (kb_estimate){0, measured->error_us / measured->time_us});
        verdict->launches =
            KB_MAX(verdict->launches, kb_build_count_launches(loaded->build, context, size));
    }
    verdict->status = KB_STATUS_OK;
    verdict->time_us = kb_device_score(context->facts, context->task, times_us);
    verdict->error_us = verdict->time_us * mean_of(&relative).error;
}

static size_order timed_sizes(const kb_task_context *context, bool only_scored)
{
    size_order order = order_sizes(context, true);
    size_order skipped = order_sizes(context, false); /* The sim device estimates these too. */
    for (size_t i = 0; i < skipped.count; i++)
        order.items[order.count++] = skipped.items[i];
    size_order timed = {0};
    for (size_t i = 0; i < order.count; i++) {
        size_t size = order.items[i];
        bool is_wanted = !only_scored || context->task->sizes.items[size].weight > 0;
        if (is_wanted && kb_device_times_size(context->facts, context->task, size))
            timed.items[timed.count++] = size;
    }
    return timed;
}

typedef struct {
    kb_timer items[KB_MAX_SIZES];
    size_t count;
    kb_timer *current; /* The timer in use when the kernel was rejected, if it was. */
    bool was_warm;     /* The device was, when the kernel's checks began. */
} timers;

static double score_so_far(const kb_task_context *context, const timers *all)
{
    double times_us[KB_MAX_SIZES] = {0};
    for (size_t i = 0; i < all->count; i++)
        times_us[all->items[i].size] = all->items[i].timing.time_us.mean;
    return kb_device_score(context->facts, context->task, times_us);
}

static int time_finely(timers *all, kb_runner *runner, const kb_loaded_kernel *loaded,
                       double best_us, kb_error *err)
{
    double deadline = kb_clock_now() + kb_timing_budget_seconds(runner);
    int status = KB_OK;
    while (status == KB_OK && kb_clock_now() < deadline) {
        double score_us = score_so_far(runner->context, all);
        all->current = kb_timers_choose(all->items, all->count, score_us, best_us);
        if (!all->current)
            break;
        status = kb_time_one_more_round(all->current, runner, loaded, err);
    }
    return status;
}

/* Only the whole score shows that a kernel has lost, so every size is timed roughly first. */
static int time_sizes(timers *all, kb_runner *runner, const kb_loaded_kernel *loaded,
                      double best_us, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < all->count; i++) {
        all->current = &all->items[i];
        status = kb_time_roughly(all->current, runner, loaded, all->was_warm, err);
    }
    double loss = score_so_far(runner->context, all) / best_us;
    if (status != KB_OK || loss > HOPELESS_FACTOR)
        return status;
    if (!(loss > CLEAR_LOSS_FACTOR))
        status = time_finely(all, runner, loaded, best_us, err);
    for (size_t i = 0; status == KB_OK && i < all->count; i++) {
        all->current = &all->items[i];
        status = kb_time_functions(runner, loaded, all->current->size, err);
    }
    return status;
}

static int time_alone(const kb_compiled_job *compiled, kb_runner *runner,
                      const kb_loaded_kernel *loaded, bool was_warm, kb_error *err)
{
    const kb_task_context *context = runner->context;
    size_order timed = timed_sizes(context, false);
    timers all = {.count = timed.count, .was_warm = was_warm};
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].size = timed.items[i];
        all.items[i].share = kb_device_share(context->facts, context->task, timed.items[i]);
    }
    int status = time_sizes(&all, runner, loaded, compiled->job->best_us, err);
    for (size_t i = 0; i < all.count; i++) {
        if (status != KB_EREJECTED || &all.items[i] == all.current)
            kb_report_add_measurement(loaded->report, all.items[i].size, &all.items[i].timing);
        free(all.items[i].times_us.items);
    }
    if (status == KB_OK)
        accept(runner->context, loaded);
    return status;
}

/* A kernel may be slow in its first launches. In a first process the checks take those, and a later
 * process has too few pairs to outlast them. */
static int launch_before_timing(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                                kb_error *err)
{
    kb_round round = {
        .size = size,
        .untimed_launches = EARLY_LAUNCHES,
        .samples = 1,
        .shuffle = kb_random_secret() | 1,
    };
    int status = kb_check_once(runner, loaded, size, err);
    return status == KB_OK ? kb_runner_run_round(NULL, runner, loaded, &round, err) : status;
}

static int time_together(kb_result *result, kb_runner *runner, const kb_loaded_kernel *kernels,
                         size_t count, const size_order *timed, kb_error *err)
{
    for (size_t i = 0; runner->is_later_process && i < count; i++) {
        int status = launch_before_timing(runner, &kernels[i], timed->items[0], err);
        if (status == KB_EREJECTED)
            kb_report_add_measurement(kernels[i].report, timed->items[0], NULL);
        if (status != KB_OK)
            return status;
    }
    weighted_mean gains = {0};
    for (size_t i = 0; i < timed->count; i++) {
        size_t size = timed->items[i];
        kb_timing timings[2];
        kb_estimate log_gain;
        int status = kb_time_in_pairs(timings, &log_gain, runner, kernels, count, size, err);
        bool rival_failed = kb_report_is_rejected(&result->rival) && count == 2;
        if (!rival_failed)
            kb_report_add_measurement(&result->report, size, &timings[0]);
        if (count == 2 && !kb_report_is_rejected(&result->report))
            kb_report_add_measurement(&result->rival, size, &timings[1]);
        if (status != KB_OK)
            return status;
        add_to_mean(&gains, runner->context->task->sizes.items[size].weight, log_gain);
    }
    for (size_t i = 0; i < count; i++)
        accept(runner->context, &kernels[i]);
    kb_estimate log_gain = mean_of(&gains);
    result->gain = exp(log_gain.mean);
    result->least_gain = exp(log_gain.mean - log_gain.error);
    return KB_OK;
}

static int estimate(kb_runner *runner, const kb_loaded_kernel *loaded, const size_order *timed,
                    kb_error *err)
{
    int status = kb_sim_estimate(runner, loaded, timed->items, timed->count, err);
    if (status == KB_OK)
        accept(runner->context, loaded);
    return status;
}

/* An estimate has no noise, so the gain is certain. */
static int estimate_both(kb_result *result, kb_runner *runner, const kb_loaded_kernel kernels[2],
                         const size_order *timed, kb_error *err)
{
    const kb_build *rival = kernels[1].build;
    int status = estimate(runner, &kernels[0], timed, err);
    if (status != KB_OK || !rival || !rival->kernel || kb_report_is_rejected(&result->rival))
        return status;
    status = estimate(runner, &kernels[1], timed, err);
    result->gain = result->rival.verdict.time_us / result->report.verdict.time_us;
    result->least_gain = result->gain;
    return status == KB_EREJECTED ? kb_runner_load_kernel(runner, &kernels[0], err) : status;
}

static int confirm(kb_result *result, kb_runner *runner, const kb_loaded_kernel *candidate,
                   const kb_build *rival, const size_order *timed, kb_error *err)
{
    kb_loaded_kernel kernels[] = {*candidate, {KB_SLOT_RIVAL, rival, &result->rival}};
    if (kb_device_is_sim(runner->context->facts))
        return estimate_both(result, runner, kernels, timed, err);
    if (rival && rival->kernel && !kb_report_is_rejected(&result->rival)) {
        int status = kb_runner_load_kernel(runner, &kernels[1], err);
        if (status == KB_OK)
            status = time_together(result, runner, kernels, 2, timed, err);
        if (status != KB_EREJECTED || kb_report_is_rejected(&result->report))
            return status;

        /* The rejected rival may have ended the worker, so the candidate is loaded again. */
        status = kb_runner_load_kernel(runner, candidate, err);
        if (status != KB_OK)
            return status;
    }
    return time_together(result, runner, kernels, 1, timed, err);
}

int kb_time_build(kb_result *result, kb_runner *runner, const kb_build *build,
                  const kb_build *rival, kb_error *err)
{
    kb_loaded_kernel loaded = {KB_SLOT_CANDIDATE, build, &result->report};
    size_order scored = timed_sizes(runner->context, true);
    return confirm(result, runner, &loaded, rival, &scored, err);
}

bool kb_compiled_job_is_of_start(const kb_compiled_job *compiled)
{
    const kb_build *build = &compiled->build;
    return strcmp(build->kernel->source, compiled->context->task->start.text) == 0 &&
           memcmp(&build->config, &(kb_config){0}, sizeof build->config) == 0;
}

/* The start is not checked at full size, so that a search begins at once. An export of it runs the
 * reference at those sizes. */
static bool needs_skipped_sizes_checked(const kb_compiled_job *compiled)
{
    return !kb_compiled_job_is_of_start(compiled) &&
           !kb_challenger_has_lost(compiled->job, compiled->result);
}

static int confirm_fully(kb_compiled_job *compiled, kb_runner *runner,
                         const kb_loaded_kernel *loaded, const size_order *timed, kb_error *err)
{
    int status = KB_OK;
    if (runner->context->pool->only_checks)
        loaded->report->verdict.status = KB_STATUS_OK;
    else
        status = confirm(compiled->result, runner, loaded, &compiled->rival, timed, err);
    if (status != KB_OK || !needs_skipped_sizes_checked(compiled))
        return status;
    size_order rest = order_sizes(runner->context, false);
    return kb_check_skipped_sizes(runner, loaded, compiled->result, rest.items, rest.count, err);
}

int kb_check_and_time(kb_compiled_job *compiled, kb_runner *runner, kb_error *err)
{
    const kb_job *job = compiled->job;
    bool is_quick = job->kind == KB_JOB_EVALUATE;
    kb_loaded_kernel loaded = {KB_SLOT_CANDIDATE, &compiled->build, &compiled->result->report};
    size_order order = order_sizes(runner->context, true);
    size_order timed = timed_sizes(runner->context, false);
    bool was_warm = kb_runner_is_warm(runner);

    kb_post_activity(compiled->context->client.inbox, job->ticket,
                     is_quick ? KB_ACTIVITY_CHECKING : KB_ACTIVITY_CONFIRMING);
    int status = kb_runner_load_kernel(runner, &loaded, err);
    if (status == KB_OK)
        status = check_sizes(runner, &loaded, &order, job->kind, err);
    if (status != KB_OK)
        return status;
    if (!is_quick)
        return confirm_fully(compiled, runner, &loaded, &timed, err);
    kb_post_activity(compiled->context->client.inbox, job->ticket, KB_ACTIVITY_TIMING);
    if (kb_device_is_sim(runner->context->facts))
        return estimate(runner, &loaded, &timed, err);
    return time_alone(compiled, runner, &loaded, was_warm, err);
}
