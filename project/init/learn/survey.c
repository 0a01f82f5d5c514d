/* Some functions work only if their dimensions are related, as when one has to be a multiple of
 * another, and varying one at a time does not find such sizes. This searches among the powers of
 * two for single sizes that work. It learns no rule, so the task then lists only those sizes. */
#include <math.h>

#include "base/random.h"
#include "project/init/learn/learner.h"

enum {
    MOST_TRIES = 600,
    IDLE_TRIES = 20, /* For each dimension, that find nothing better than a size that works. */
    MOST_STEPS = 150 * KB_PROBE_BUDGET,
    SURVEY_BUDGET = 2 * KB_PROBE_BUDGET,
    LEAST_WRITERS = 16,
    LARGEST_VALUE = 1 << 24,
};

typedef struct {
    kb_point point;
    bool is_sound; /* Every block ran, no threads raced, and the results are finite. */
    double reach;  /* How much of the function's buffers and code it uses. */
    double merit;  /* The same, less what speaks against the size. */
    double cost;
    int64_t writers;
} rated;

typedef struct {
    kb_learner *learner;
    kb_random random;
    KB_ARRAY(size_t) free; /* The dimensions that no rule sets. */
    int64_t steps;
    int64_t most_writers; /* At any size so far. */
} surveyor;

/* Random indices may differ by luck, so the threads must not race with equal ones either. */
static bool races_with_equal_indices(kb_learner *learner, kb_point point, int64_t budget)
{
    for (size_t i = 0; i < learner->guess->args.count; i++) {
        if (!learner->is_index[i])
            continue;
        kb_guessed_fill *fill = &learner->guess->args.items[i].fill;
        kb_guessed_fill before = *fill;
        *fill = kb_fill_between(KB_FILL_CONST, before.low.text, before.low.text);
        kb_memory_use usage;
        kb_probe_with(&usage, learner, point, KB_RANDOM_VALUES, budget);
        *fill = before;
        if (kb_usage_find_race(&usage) >= 0)
            return true;
    }
    return false;
}

/* A dimension of 1 hides the code that uses it, and gaps in a buffer are a sign of a wrong one. */
static double rate_shape(const surveyor *self, const kb_point *point, const kb_memory_use *usage)
{
    double merit = (usage->blocks > 1 ? 4 : 0) +
                   4 * log2((double)KB_MIN(usage->writers + 1, 4 * LEAST_WRITERS));
    KB_EACH (index, self->free)
        merit += point->values[*index] > 1 ? 2 : 0;
    for (const kb_buffer_usage *own = usage->buffers; own < usage->buffers + KB_MAX_ARGS; own++) {
        if (own->touched > 0)
            merit += 2 * fmin(log2((double)own->touched), 8) -
                     log2((double)own->extent / (double)own->touched);
    }
    return merit;
}

static rated rate(surveyor *self, kb_point point, int64_t budget)
{
    rated found = {.point = point, .merit = -INFINITY};
    kb_memory_use usage;
    bool works = kb_probe_with(&usage, self->learner, point, KB_RANDOM_VALUES, budget);
    bool is_slow = !works && self->learner->failure.code == KB_ETIMEOUT;
    self->steps += is_slow ? 8 * budget : usage.steps;
    if (!works || !kb_usage_writes(&usage))
        return found;
    double faults = kb_usage_is_complete(&usage) ? 0 : 1 + log2(kb_usage_steps(&usage)) / 64;
    for (const kb_buffer_usage *own = usage.buffers; own < usage.buffers + KB_MAX_ARGS; own++) {
        found.reach += own->touched > 0 ? 100 : 0;
        double spoilt = (double)(own->collisions + own->not_finite);
        faults += spoilt > 0 ? 0.5 + spoilt / (spoilt + (double)own->written) : 0;
    }
    found.reach += 20 * log2(1 + (double)usage.places);
    found.writers = usage.writers;
    self->most_writers = KB_MAX(self->most_writers, usage.writers);
    found.cost = kb_usage_steps(&usage);
    found.is_sound = faults == 0 && !races_with_equal_indices(self->learner, point, budget);
    found.merit =
        found.reach + rate_shape(self, &point, &usage) - 60 * faults - (found.is_sound ? 0 : 100);
    return found;
}

static void set_value(kb_point *point, const surveyor *self, size_t index, int64_t value)
{
    int64_t most = KB_MIN(self->learner->dimensions[index].most, LARGEST_VALUE);
    point->values[index] = KB_MAX(KB_MIN(value, most), 1);
}

static size_t any_dimension(surveyor *self)
{
    return self->free.items[kb_random_below(&self->random, self->free.count)];
}

/* Most values are small, so that their product is. Now and then all but a few are the same. */
static kb_point any_point(surveyor *self)
{
    kb_point point = self->learner->base;
    bool is_even = kb_random_below(&self->random, 2);
    size_t common = kb_random_below(&self->random, 4);
    KB_EACH (index, self->free) {
        bool is_wide = kb_random_below(&self->random, self->free.count + 1) < 2;
        size_t narrow = is_even ? common : kb_random_below(&self->random, 5);
        size_t power = is_wide ? kb_random_below(&self->random, 13) : narrow;
        set_value(&point, self, *index, INT64_C(1) << power);
    }
    return point;
}

static kb_point any_neighbour(surveyor *self, kb_point point)
{
    do {
        size_t index = any_dimension(self);
        int64_t value = point.values[index];
        int64_t other = point.values[any_dimension(self)];
        int64_t third = point.values[any_dimension(self)];
        int64_t moves[] = {2 * value,  value / 2, 8 * value,     value / 8,
                           64 * value, other,     other * third, INT64_C(1) << (value + other) % 9};
        set_value(&point, self, index, moves[kb_random_below(&self->random, KB_COUNT(moves))]);
    } while (kb_random_below(&self->random, 3) == 0);
    return point;
}

static rated climb(surveyor *self)
{
    rated best = rate(self, self->learner->base, SURVEY_BUDGET);
    size_t idle = 0;
    for (int i = 0; self->free.count > 0 && i < MOST_TRIES && self->steps < MOST_STEPS &&
                    (idle < IDLE_TRIES * KB_MIN(self->free.count, 6) || !best.is_sound);
         i++) {
        bool starts_anew = best.merit == -INFINITY || i < 20 || i % 5 == 0;
        kb_point point = starts_anew ? any_point(self) : any_neighbour(self, best.point);
        rated found = rate(self, point, SURVEY_BUDGET);
        idle = found.merit > best.merit ? 0 : idle + 1;
        if (found.merit > best.merit || (found.merit == best.merit && found.cost <= best.cost))
            best = found;
    }
    return best;
}

static bool is_known(const kb_learner *learner, const kb_point *point)
{
    for (size_t i = 0; i < learner->surveyed_count; i++) {
        if (memcmp(&learner->surveyed[i], point, sizeof *point) == 0)
            return true;
    }
    return false;
}

/* Each further size is the last one with a few dimensions multiplied, so the list grows in cost. */
static void add_larger_sizes(surveyor *self, rated last)
{
    kb_learner *learner = self->learner;
    double least_reach = last.reach - 10;
    self->steps = 0;
    for (size_t i = 0; i < 24 * self->free.count && self->steps < MOST_STEPS &&
                       learner->surveyed_count < KB_MAX_SURVEYED;
         i++) {
        kb_point point = last.point;
        int64_t factor = learner->surveyed_count == 1 && i % 2 == 0 ? 3 : 2;
        do {
            size_t index = any_dimension(self);
            set_value(&point, self, index, factor * last.point.values[index]);
        } while (kb_random_below(&self->random, 2) == 0);
        rated found = is_known(learner, &point) ? last : rate(self, point, 8 * SURVEY_BUDGET);
        if (!found.is_sound || found.reach < least_reach || found.cost <= last.cost)
            continue;
        learner->surveyed[learner->surveyed_count++] = point;
        last = found;
    }
}

bool kb_survey(kb_learner *learner)
{
    surveyor self = {.learner = learner, .random = kb_random_stream(0, 0)};
    for (size_t i = 0; i < learner->count; i++) {
        if (learner->dimensions[i].role >= KB_IS_TIED)
            continue;
        KB_PUSH(self.free, i);
        set_value(&learner->base, &self, i, learner->base.values[i]);
    }
    bool had_base = rate(&self, learner->base, SURVEY_BUDGET).merit > -INFINITY;
    rated best = climb(&self);
    learner->surveyed_count = 0;
    if (!had_base && best.merit > -INFINITY)
        learner->base = best.point;
    /* A single thread never races, but a task that has only that one is worthless. */
    if (best.is_sound && best.writers >= KB_MIN(self.most_writers, LEAST_WRITERS)) {
        learner->base = best.point;
        learner->surveyed[learner->surveyed_count++] = best.point;
        add_larger_sizes(&self, best);
    }
    free(self.free.items);
    return best.merit > -INFINITY;
}
