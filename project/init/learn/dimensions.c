/* Learns what each dimension does, and which values it may have, by varying one at a time. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "project/init/learn/learner.h"

enum {
    MOST_STEP = 4096,
    LONG_ROW = 16384,
    LEAST_CAP = 8, /* A dimension is still varied up to this if the project's value is less. */
};

static bool is_free(const kb_learnt_dimension *dimension)
{
    return dimension->role < KB_IS_TIED;
}

static int64_t allowed_near(const kb_learnt_dimension *dimension, int64_t value)
{
    int64_t step = dimension->step;
    value = KB_MAX(value, dimension->least);
    return KB_MAX(KB_MIN(KB_ROUND_UP(value, step), dimension->most / step * step), step);
}

static int count_rank(const kb_learner *self)
{
    int rank = 0;
    for (size_t i = 0; i < self->count; i++)
        rank += self->dimensions[i].role == KB_VARIES_WORK ? self->dimensions[i].power : 0;
    return rank;
}

/* The values are those for a function of a higher rank, and so smaller, if `extra_rank` is given.
 */
static kb_point point_for_rank(const kb_learner *self, kb_scale_of_size scale, int extra_rank)
{
    /* The odd sizes differ from one another, so that a kernel that swaps two extents fails. */
    static const struct {
        int by_rank[6];
        int other;
        int spread;
    } scales[] = {
        [KB_SCALE_SMALL] = {{1009, 29, 17, 5, 3, 3}, 3, 2},
        [KB_SCALE_MEDIUM] = {{65536, 256, 64, 16, 8, 4}, 16, 0},
        [KB_SCALE_HIDDEN] = {{4099, 67, 35, 7, 5, 2}, 11, 2},
        [KB_SCALE_TIME] = {{1 << 24, 4096, 1024, 128, 64, 16}, 64, 0},
    };
    size_t rank =
        KB_MIN((size_t)(KB_MAX(count_rank(self), 1) + extra_rank), KB_COUNT(scales[0].by_rank));
    kb_point point = {0};
    int64_t earlier[2] = {0};
    for (size_t place = 0; place < self->count; place++) {
        size_t i = self->is_ascending ? place : self->count - 1 - place;
        const kb_learnt_dimension *dimension = &self->dimensions[i];
        if (!is_free(dimension))
            continue;
        bool is_work = dimension->role == KB_VARIES_WORK;
        int64_t value = is_work ? scales[scale].by_rank[rank - 1] : scales[scale].other;
        if (dimension->usual > 0)
            value = scale == KB_SCALE_TIME ? dimension->usual
                                           : KB_MIN(value, KB_MAX(dimension->usual, LEAST_CAP));
        value = KB_MAX(value, dimension->least + (dimension->least > 0 ? scale : 0));
        /* With a large step, the sizes would otherwise all be one step. */
        if (scale != KB_SCALE_TIME && dimension->step > 1)
            value = KB_MAX(value, dimension->step * (scale == KB_SCALE_MEDIUM ? 2 : 1 + scale));
        int64_t spread = dimension->step > 1 ? dimension->step : scales[scale].spread;
        if (scales[scale].spread > 0)
            value += spread * (earlier[is_work]++ % 4);
        point.values[i] = allowed_near(dimension, value);
    }
    return point;
}

kb_point kb_point_at_scale(const kb_learner *self, kb_scale_of_size scale)
{
    static const double places[] = {
        [KB_SCALE_MEDIUM] = 0.6, [KB_SCALE_HIDDEN] = 0.3, [KB_SCALE_TIME] = 1};
    if (self->surveyed_count == 0)
        return point_for_rank(self, scale, 0);
    return self->surveyed[lround(places[scale] * (double)(self->surveyed_count - 1))];
}

kb_point kb_point_at_random(const kb_learner *self, uint64_t number)
{
    if (self->surveyed_count > 0)
        return self->surveyed[number % self->surveyed_count];
    kb_random random = kb_random_stream(0, number);
    kb_point point = self->base;
    for (size_t i = 0; i < self->count; i++) {
        const kb_learnt_dimension *dimension = &self->dimensions[i];
        int64_t steps = KB_MAX(point.values[i] / dimension->step, 1);
        /* Every dimension is large now and then, so that a quotient such as n / 128 shows. */
        bool is_large = dimension->role == KB_VARIES_WORK && number % (self->count + 1) == i;
        steps =
            (is_large ? 12 * steps : steps) + (int64_t)kb_random_below(&random, (size_t)steps + 3);
        if (steps > dimension->most / dimension->step)
            steps = dimension->most / dimension->step - (int64_t)kb_random_below(&random, 4);
        point.values[i] = allowed_near(dimension, steps * dimension->step);
    }
    return point;
}

/* The work at a size; 0 if the function fails there or writes nothing. */
static double work_at(kb_learner *self, kb_point point)
{
    kb_memory_use usage;
    return kb_probe(&usage, self, point) && kb_usage_writes(&usage) ? kb_usage_work(&usage) : 0;
}

static double work_with(kb_learner *self, size_t dimension, int64_t value)
{
    kb_point point = self->base;
    point.values[dimension] = value;
    return value <= self->dimensions[dimension].most ? work_at(self, point) : 0;
}

static bool try_base(kb_learner *self, kb_point point)
{
    for (size_t i = 0; i < self->count; i++)
        point.values[i] = KB_MIN(point.values[i], self->dimensions[i].most);
    bool works = work_at(self, point) > 0;
    if (works)
        self->base = point;
    return works;
}

static bool try_one_long(kb_learner *self)
{
    for (size_t chosen = 0; chosen < self->count; chosen++) {
        kb_point point = {0};
        for (size_t i = 0; i < self->count; i++)
            point.values[i] = i == chosen ? LONG_ROW : LEAST_CAP;
        if (try_base(self, point))
            return true;
    }
    return false;
}

bool kb_learn_base(kb_learner *self)
{
    static const int64_t factors[] = {1, 32, 256};
    for (size_t attempt = 0; attempt < 2 * KB_COUNT(factors); attempt++) {
        self->is_ascending = attempt % 2;
        kb_point point = kb_point_at_scale(self, KB_SCALE_SMALL);
        for (size_t i = 0; i < self->count; i++)
            point.values[i] *= factors[attempt / 2];
        if (try_base(self, point))
            return true;
    }
    self->is_ascending = false;
    kb_point project = kb_point_at_scale(self, KB_SCALE_MEDIUM);
    kb_point tiny = {0};
    for (size_t i = 0; i < self->count; i++) {
        if (self->dimensions[i].usual > 0)
            project.values[i] = self->dimensions[i].usual;
        tiny.values[i] = 4;
    }
    return try_base(self, project) || try_base(self, tiny) || try_one_long(self);
}

/* Finds the least step at which three values in a row work. With `must_differ`, each must also
 * make more or less work than the one before, as it does not where a kernel rounds to tiles. */
static bool find_step(kb_learner *self, size_t index, int64_t near, bool must_differ)
{
    kb_learnt_dimension *dimension = &self->dimensions[index];
    for (int64_t step = dimension->step;
         step <= KB_MAX(MOST_STEP, dimension->step) && 3 * step <= dimension->most; step *= 2) {
        int64_t value = KB_MIN(KB_ROUND_UP(near, step), (dimension->most / step - 2) * step);
        double previous = 0;
        int passed = 0;
        for (; passed < 3; passed++) {
            double work = work_with(self, index, value + passed * step);
            if (work == 0 || (must_differ && work == previous))
                break;
            previous = work;
        }
        if (passed == 3) {
            dimension->step = step;
            self->base.values[index] = value;
            return true;
        }
    }
    return false;
}

/* Beyond some value, a kernel with one block or a fixed grid leaves the rest undone. */
static bool find_saturation(kb_learner *self, size_t index, double work)
{
    int64_t most = 4;
    double less = work_with(self, index, 2);
    if (less == 0 || less >= work / 2)
        return false;
    while (most < self->base.values[index] && work_with(self, index, most) != work)
        most *= 2;
    self->dimensions[index].most = KB_MIN(self->dimensions[index].most, most);
    return true;
}

/* Some kernels work only on rows that are longer than their block. The result is 0 for others. */
static int64_t find_least(kb_learner *self, size_t index)
{
    const int64_t unit = 1024;
    int64_t least = self->base.values[index];
    if (least < 2 * unit || work_with(self, index, unit) > 0)
        return 0;
    while (least > 2 * unit && work_with(self, index, KB_ROUND_UP(least / 2, unit)) > 0)
        least = KB_ROUND_UP(least / 2, unit);
    return least;
}

static void tie(kb_learnt_dimension *dimension, kb_label rule)
{
    dimension->role = KB_IS_TIED;
    dimension->rule = rule;
}

/* A few elements may make most of the work at a small size, and so hide what a dimension adds. */
static bool writes_more_at(kb_learner *self, size_t index, int64_t larger)
{
    kb_point point = self->base;
    point.values[index] = larger;
    kb_memory_use before;
    kb_memory_use after;
    if (!kb_probe(&before, self, self->base) || !kb_probe(&after, self, point))
        return false;
    for (size_t i = 0; i < KB_MAX_ARGS; i++) {
        if (2 * after.buffers[i].written > 3 * before.buffers[i].written)
            return true;
    }
    return false;
}

static void learn_dimension(kb_learner *self, size_t index, int64_t small)
{
    kb_learnt_dimension *dimension = &self->dimensions[index];
    int64_t value = self->base.values[index];
    double work = work_at(self, self->base);
    double doubled = work_with(self, index, 2 * value);
    bool matters = doubled != work;
    if (!matters) {
        double far = work_with(self, index, KB_MIN(value + MOST_STEP, dimension->most));
        matters = (far > 0 && far != work) || find_saturation(self, index, work);
    }
    dimension->role = KB_VARIES_OTHER;
    dimension->least = find_least(self, index);
    small = KB_MAX(small, dimension->least);
    if (!(matters && find_step(self, index, small, true))) {
        if (!find_step(self, index, small, false) && !find_step(self, index, value, false))
            tie(dimension, kb_label_format("%" PRId64, value));
        return;
    }
    value = self->base.values[index];
    int64_t larger = allowed_near(dimension, 2 * value);
    double more = work_with(self, index, larger);
    double power =
        more == 0 ? 1 : log(more / work_at(self, self->base)) / log((double)larger / (double)value);
    if (power > 0.25 || writes_more_at(self, index, larger)) {
        dimension->role = KB_VARIES_WORK;
        dimension->power = (int)fmin(fmax(round(power), 1), 3);
    }
}

/* Only a run of every block shows all that a function leaves unwritten. */
static void shrink_base(kb_learner *self)
{
    kb_memory_use usage;
    for (int extra_rank = 1;
         extra_rank < 5 && kb_probe(&usage, self, self->base) && !kb_usage_is_complete(&usage);
         extra_rank++) {
        kb_memory_use smaller;
        kb_point point = point_for_rank(self, KB_SCALE_SMALL, extra_rank);
        if (kb_probe(&smaller, self, point) && smaller.places >= usage.places)
            try_base(self, point);
    }
}

void kb_learn_dimensions(kb_learner *self)
{
    kb_point small = kb_point_at_scale(self, KB_SCALE_SMALL);
    for (size_t i = 0; i < self->count; i++) {
        if (is_free(&self->dimensions[i]))
            learn_dimension(self, i, small.values[i]);
    }
    try_base(self, kb_point_at_scale(self, KB_SCALE_SMALL));
    shrink_base(self);
}
