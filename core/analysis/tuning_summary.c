/* Which tunables matter, and which configuration to take. */
#include "core/analysis/tuning_summary.h"

#include <math.h>

enum {
    MOST_SWEEPS = 50,
    LEAST_DEGREES_OF_FREEDOM =
        2, /* The fit needs this many times beyond one for each fitted number. */
};

#define SETTLED 1e-4 /* The fit stops once no term changes by more than this. */

typedef struct {
    const kb_config *levels;
    double deviation; /* Of the time's logarithm from the mean. */
    double residual;
} observation;

typedef struct {
    double term;
    double mean_residual;
    size_t count;
} level_fit;

typedef KB_ARRAY(level_fit) factor_fit;

typedef struct {
    KB_ARRAY(observation) observations;
    factor_fit factors[KB_MAX_TUNABLES];
} fit;

static level_fit *level_in(const fit *self, size_t factor, const observation *seen)
{
    return &self->factors[factor].items[seen->levels->choices[factor]];
}

static void observe(fit *self, const kb_trial_table *table)
{
    double sum = 0;
    KB_EACH (row, table->rows) {
        if (isnan(row->time_us))
            continue;
        KB_PUSH(self->observations, (observation){&row->levels, .deviation = log(row->time_us)});
        sum += log(row->time_us);
    }
    KB_EACH (seen, self->observations) {
        seen->deviation -= sum / (double)self->observations.count;
        seen->residual = seen->deviation;
        for (size_t factor = 0; factor < table->factors.count; factor++) {
            KB_EXTEND_TO(self->factors[factor], seen->levels->choices[factor]);
            level_in(self, factor, seen)->count++;
        }
    }
}

/* One step of backfitting: the mean residual at each level of a factor is added to that level's
 * term. Gives the largest change. */
static double refit(fit *self, size_t factor)
{
    KB_EACH (level, self->factors[factor])
        level->mean_residual = 0;
    KB_EACH (seen, self->observations)
        level_in(self, factor, seen)->mean_residual += seen->residual;
    double largest = 0;
    KB_EACH (level, self->factors[factor]) {
        level->mean_residual /= (double)KB_MAX(level->count, 1);
        level->term += level->mean_residual;
        largest = fmax(largest, fabs(level->mean_residual));
    }
    KB_EACH (seen, self->observations)
        seen->residual -= level_in(self, factor, seen)->mean_residual;
    return largest;
}

static void settle(fit *self, size_t factor_count)
{
    double change = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && change > SETTLED; sweep++) {
        change = 0;
        for (size_t factor = 0; factor < factor_count; factor++)
            change = fmax(change, refit(self, factor));
    }
}

static double degrees_of_freedom(const factor_fit *factor)
{
    double levels = 0;
    KB_EACH (level, *factor)
        levels += level->count > 0;
    return fmax(levels - 1, 0);
}

/* The sum of squares of its terms about their mean, over all observations. */
static double squares_of(const factor_fit *factor)
{
    double count = 0;
    double sum = 0;
    double squares = 0;
    KB_EACH (level, *factor) {
        count += (double)level->count;
        sum += (double)level->count * level->term;
        squares += (double)level->count * level->term * level->term;
    }
    return squares - sum * sum / count;
}

/* The effect's share is still a sum of squares, which sum_up() scales. */
static kb_effect effect_of(const fit *self, size_t factor, double noise)
{
    kb_effect effect = {.factor = factor};
    double least = INFINITY;
    double most = -INFINITY;
    const factor_fit *levels = &self->factors[factor];
    for (size_t i = 0; i < levels->count; i++) {
        const level_fit *level = &levels->items[i];
        if (level->count == 0)
            continue;
        least = fmin(least, level->term);
        most = fmax(most, level->term);
    }
    effect.spread = exp(most - least);
    effect.share = fmax(squares_of(levels) - degrees_of_freedom(levels) * noise, 0);
    return effect;
}

static int largest_first(const void *left, const void *right)
{
    const kb_effect *a = left;
    const kb_effect *b = right;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->factor < b->factor ? -1 : 1;
}

static kb_importance sum_up(const fit *self, const kb_trial_table *table)
{
    double total = 0;
    double left_over = 0;
    KB_EACH (seen, self->observations) {
        total += seen->deviation * seen->deviation;
        left_over += seen->residual * seen->residual;
    }
    double spare = (double)self->observations.count - 1;
    for (size_t factor = 0; factor < table->factors.count; factor++)
        spare -= degrees_of_freedom(&self->factors[factor]);
    if (spare < LEAST_DEGREES_OF_FREEDOM || total == 0)
        return (kb_importance){0};

    double noise = left_over / spare;
    kb_importance result = {
        .count = table->factors.count,
        .unexplained = fmin(noise * ((double)self->observations.count - 1) / total, 1),
    };
    double squares = 0;
    for (size_t factor = 0; factor < result.count; factor++) {
        result.effects[factor] = effect_of(self, factor, noise);
        squares += result.effects[factor].share;
    }
    /* Where tunables were changed together their squares overlap, and so are scaled to fit. */
    for (size_t factor = 0; squares > 0 && factor < result.count; factor++)
        result.effects[factor].share *= (1 - result.unexplained) / squares;
    qsort(result.effects, result.count, sizeof(kb_effect), largest_first);
    return result;
}

kb_importance kb_importance_of(const kb_trial_table *table)
{
    fit self = {0};
    observe(&self, table);
    settle(&self, table->factors.count);
    kb_importance result = sum_up(&self, table);
    free(self.observations.items);
    for (size_t factor = 0; factor < table->factors.count; factor++)
        free(self.factors[factor].items);
    return result;
}

enum {
    /* Past this many timed trials, the fit waits until their number has grown by a twentieth. */
    ALWAYS_REFITTED = 2000,
    GROWTH_DIVISOR = 20,
};

static void count_results(kb_tuning_summary *summary)
{
    summary->timed = 0;
    summary->failed = 0;
    KB_EACH (row, summary->trial_table.rows) {
        summary->timed += row->time_us > 0;
        summary->failed += row->status > KB_STATUS_OK;
    }
}

static void refit_if_due(kb_tuning_summary *summary)
{
    size_t before = summary->timed_when_fitted;
    if (summary->timed > ALWAYS_REFITTED && summary->timed >= before &&
        summary->timed - before < before / GROWTH_DIVISOR)
        return;
    summary->importance = kb_importance_of(&summary->trial_table);
    summary->timed_when_fitted = summary->timed;
}

static size_t find_leader(const kb_trial_table *table, const kb_state *state)
{
    size_t fastest = KB_NO_ROW;
    double least_us = INFINITY;
    for (size_t i = 0; i < table->rows.count; i++) {
        const kb_trial_table_row *row = &table->rows.items[i];
        if (row->trial == kb_state_best_trial(state))
            return i;
        if (row->time_us < least_us) {
            least_us = row->time_us;
            fastest = i;
        }
    }
    return fastest;
}

void kb_tuning_summary_update(kb_tuning_summary *summary, const kb_state *state,
                              const kb_task *task, kb_text_id source)
{
    if (summary->trial_table.source != source)
        kb_tuning_summary_free(summary);
    kb_trial_table_update(&summary->trial_table, state, task, source);
    count_results(summary);
    refit_if_due(summary);
    summary->leader = find_leader(&summary->trial_table, state);

    const kb_trial_table *table = &summary->trial_table;
    kb_time_table times = {table->times.items, table->rows.count, table->cases.count};
    summary->fastest.count = 0;
    for (size_t column = 0; column < times.columns; column++)
        KB_PUSH(summary->fastest, kb_table_fastest(&times, column));
    free(summary->worst_losses);
    summary->worst_losses = kb_table_worst_losses(&times);
    summary->least_loss = kb_table_least_loss(&times);
}

void kb_tuning_summary_free(kb_tuning_summary *summary)
{
    kb_trial_table_free(&summary->trial_table);
    free(summary->fastest.items);
    free(summary->worst_losses);
    *summary = (kb_tuning_summary){0};
}

double kb_tuning_summary_time(const kb_tuning_summary *summary, size_t row, size_t which_case)
{
    const kb_trial_table *table = &summary->trial_table;
    return row == KB_NO_ROW ? NAN : table->times.items[row * table->cases.count + which_case];
}

double kb_tuning_summary_loss(const kb_tuning_summary *summary, size_t row, size_t which_case)
{
    double least = kb_tuning_summary_time(summary, summary->fastest.items[which_case], which_case);
    return kb_tuning_summary_time(summary, row, which_case) / least - 1;
}

int64_t kb_tuning_summary_leading_value(const kb_tuning_summary *summary, const kb_effect *effect)
{
    return kb_trial_table_value(&summary->trial_table, summary->leader, effect->factor);
}

const kb_trial *kb_tuning_summary_trial(const kb_tuning_summary *summary, const kb_state *state,
                                        size_t row)
{
    return kb_state_trial(state,
                          row == KB_NO_ROW ? KB_NONE : summary->trial_table.rows.items[row].trial);
}

kb_label kb_label_size_on_device(const kb_state *state, const kb_task *task,
                                 kb_size_on_device where)
{
    const char *size = task->sizes.items[where.size].label;
    const kb_device_facts *device = state->devices.items[where.device].facts;
    if (KB_LAST_ID(state->devices) == 1)
        return kb_label_format("%s", size);
    return kb_label_format("%s, %s", kb_device_has_cpu_times(device) ? "CPU" : device->name, size);
}
