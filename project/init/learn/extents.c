/* Learns each buffer's shape from runs at several sizes, and verifies it at the task's own sizes. A
 * buffer for which no expression is found gets a dimension of its own, with the measured length. */
#include <inttypes.h>
#include <math.h>

#include "project/init/learn/shaper.h"

enum {
    TRAINING_SAMPLES = 10,
    MOST_TRAINING_TRIES = 30,
    MOST_HALVINGS = 64,
    GROWTH = 17, /* It is odd, so that an odd dimension stays so. */
};

#define MOST_FOOTPRINT 0x1p28       /* In bytes, unless the project itself uses more. */
#define MOST_USUAL_FOOTPRINT 0x1p32 /* In bytes. */
#define MOST_WORK 0x1p33            /* In accesses. */
#define MOST_CHECK_COST 0x1p27      /* In steps, since the cpu device has to run these sizes. */

bool kb_needs_shape(const kb_guessed_arg *arg)
{
    return arg->access != KB_ACCESS_SCALAR && !arg->is_symbol;
}

/* True if these values reach further, or write less, than those before. */
static bool add_extreme(kb_size_sample *out, kb_shaper *self, uint64_t highest, int64_t budget)
{
    kb_memory_use usage;
    kb_probe_values values = {.is_extreme = true, .highest = highest};
    if (!kb_probe_with(&usage, self->learner, out->point, values, budget))
        return false;
    kb_size_sample before = *out;
    bool is_comparable = usage.blocks_run == out->usage.blocks_run;
    self->depends_on_values |= is_comparable && usage.accesses != out->usage.accesses;
    for (size_t i = 0; i < self->arg_count; i++) {
        self->depends_on_values |=
            is_comparable && usage.buffers[i].touched != out->usage.buffers[i].touched;
        out->items[i] = KB_MAX(out->items[i], kb_usage_items(self->learner, &usage, i));
        if (is_comparable)
            out->least_written[i] = KB_MIN(out->least_written[i], usage.buffers[i].written);
    }
    return memcmp(before.items, out->items, sizeof out->items) != 0 ||
           memcmp(before.least_written, out->least_written, sizeof out->least_written) != 0;
}

/* A search through one input for the value of another goes furthest if they differ most. */
static void find_extremes(kb_size_sample *out, kb_shaper *self, int64_t budget)
{
    add_extreme(out, self, 0, budget);
    add_extreme(out, self, UINT64_MAX, budget);
    for (size_t i = 0; self->depends_on_values && i < 2 * self->arg_count; i++) {
        uint64_t own = UINT64_C(1) << i / 2;
        uint64_t highest = i % 2 ? ~own : own;
        if (out->usage.buffers[i / 2].inputs > 0 && add_extreme(out, self, highest, budget))
            KB_PUSH(self->extremes, highest);
    }
    if (self->depends_on_values) {
        KB_PUSH(self->extremes, 0);
        KB_PUSH(self->extremes, UINT64_MAX);
    }
}

/* Where the accesses depend on the inputs, random ones may miss the furthest element. */
static bool measure(kb_size_sample *out, kb_shaper *self, kb_point point, int64_t budget)
{
    out->point = kb_point_resolve(self->learner, point);
    if (!kb_probe_with(&out->usage, self->learner, point, KB_RANDOM_VALUES, budget) ||
        !kb_usage_writes(&out->usage) || kb_usage_find_race(&out->usage) >= 0)
        return false;
    for (size_t i = 0; i < self->arg_count; i++) {
        out->items[i] = kb_usage_items(self->learner, &out->usage, i);
        out->least_written[i] = out->usage.buffers[i].written;
    }
    KB_EACH (highest, self->extremes)
        add_extreme(out, self, *highest, budget);
    if (self->count == 0)
        find_extremes(out, self, budget);
    return true;
}

static int64_t count_items(const kb_shaper *self, const kb_point *point, const char *shape)
{
    kb_span rest = kb_span_of(shape);
    double count = 1;
    for (kb_span extent; kb_span_next_item(&extent, &rest, ',');) {
        char *text = kb_span_dup(extent);
        count *= fmax((double)kb_point_evaluate(self->learner, point, text), 0);
        free(text);
    }
    return (int64_t)fmin(count, 0x1p60);
}

/* If no size is small enough to be watched whole, the project's own allocation is safer for an
 * input than what some of the blocks read. The result is NULL otherwise. */
static char *shape_as_allocated(const kb_shaper *self, size_t index)
{
    const kb_learner *learner = self->learner;
    if (!learner->request->lists_sizes || learner->surveyed_count > 0)
        return NULL;
    char *shape = kb_guess_allocated_shape(learner->guess, &self->args[index]);
    for (size_t i = 0; shape && i < self->count; i++) {
        const kb_size_sample *each = &self->samples[i];
        if (count_items(self, &each->point, shape) < KB_MAX(each->items[index], 1)) {
            free(shape);
            return NULL;
        }
    }
    return shape;
}

static char *fit_shape(const kb_shaper *self, size_t arg)
{
    kb_series *series = KB_NEW(kb_series);
    const char *guessed = self->args[arg].shape;
    const char *separator = self->args[arg].is_field ? "*" : ",";
    bool is_guessed_right = *guessed != '('; /* An allocation's text is hard to read. */
    bool has_border = false;
    for (; series->count < self->count; series->count++) {
        const kb_size_sample *each = &self->samples[series->count];
        series->points[series->count] = each->point;
        series->values[series->count] = KB_MAX(each->items[arg], 1);
        is_guessed_right &= count_items(self, &each->point, guessed) == each->items[arg];
        has_border |= !self->depends_on_values && !self->args[arg].is_field &&
                      each->usage.buffers[arg].first > 0 && each->usage.buffers[arg].touched > 1;
    }
    char *shape = shape_as_allocated(self, arg);
    /* The runs cannot tell the order of the axes, which an index in the text may have shown. */
    if (!shape && is_guessed_right)
        shape = kb_strdup(guessed);
    if (!shape && has_border)
        shape = kb_fit_from_above(self->learner, series, separator);
    if (!shape)
        shape = kb_fit_exactly(self->learner, series, separator);
    if (!shape)
        shape = kb_fit_from_above(self->learner, series, separator);
    free(series);
    return shape;
}

static void fit_again(kb_shaper *self, size_t arg)
{
    free(self->shapes[arg]);
    self->shapes[arg] = fit_shape(self, arg);
}

static void train(kb_shaper *self)
{
    kb_learner *learner = self->learner;
    uint64_t tries = learner->surveyed_count > 0 ? learner->surveyed_count : MOST_TRAINING_TRIES;
    for (uint64_t i = 0; i < tries && self->count < TRAINING_SAMPLES; i++) {
        kb_point point = i == 0 ? learner->base : kb_point_at_random(learner, i);
        self->count += measure(&self->samples[self->count], self, point, KB_PROBE_BUDGET);
    }
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]))
            fit_again(self, i);
    }
}

int64_t kb_length_at(const kb_shaper *self, const kb_size_sample *size, size_t arg)
{
    const char *shape = self->args[arg].is_symbol ? self->args[arg].shape : self->shapes[arg];
    return shape ? count_items(self, &size->point, shape) : KB_MAX(size->items[arg], 1);
}

static double footprint_of(const kb_shaper *self, const kb_size_sample *size)
{
    double bytes = 0;
    for (size_t i = 0; i < self->arg_count; i++) {
        const kb_guessed_arg *arg = &self->args[i];
        if (kb_needs_shape(arg))
            bytes += (double)kb_length_at(self, size, i) * (double)arg->lanes *
                     (double)kb_dtype_size(arg->type);
    }
    return bytes;
}

bool kb_measures_a_length(const kb_shaper *self)
{
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]) && !self->shapes[i])
            return true;
    }
    return false;
}

double kb_share_reached(const kb_shaper *self, const kb_size_sample *size, size_t arg)
{
    return (double)KB_MAX(size->items[arg], 1) / (double)kb_length_at(self, size, arg);
}

static double least_share_reached(const kb_shaper *self, size_t arg)
{
    double least = 1;
    for (size_t i = 0; i < self->count; i++)
        least = fmin(least, kb_share_reached(self, &self->samples[i], arg));
    return least;
}

/* At a size that is too large for its launch, a kernel leaves the end of its buffers alone. */
static bool falls_short(const kb_shaper *self, const kb_size_sample *size)
{
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]) &&
            kb_share_reached(self, size, i) < 0.75 * least_share_reached(self, i))
            return true;
    }
    return false;
}

/* If a shape is measured, or is only a loose bound, any block may be the one to reach furthest. */
static bool needs_every_block(const kb_shaper *self)
{
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]) && least_share_reached(self, i) < 0.6)
            return true;
    }
    return kb_measures_a_length(self) || self->learner->surveyed_count > 0;
}

static bool is_usual(const kb_learner *learner, const kb_point *point)
{
    for (size_t i = 0; i < learner->count; i++) {
        const kb_learnt_dimension *dimension = &learner->dimensions[i];
        if (dimension->role == KB_VARIES_WORK && point->values[i] > dimension->usual)
            return false;
    }
    return true;
}

static bool try_size(kb_size_sample *out, kb_shaper *self, kb_point point, double most_cost)
{
    bool is_the_projects = is_usual(self->learner, &point);
    double most_bytes = is_the_projects ? MOST_USUAL_FOOTPRINT : MOST_FOOTPRINT;
    *out = (kb_size_sample){.point = kb_point_resolve(self->learner, point)};
    if (footprint_of(self, out) > most_bytes || !measure(out, self, point, KB_SIZE_BUDGET) ||
        kb_usage_steps(&out->usage) > most_cost)
        return false;
    if (needs_every_block(self) && !kb_usage_is_complete(&out->usage)) {
        if (kb_usage_steps(&out->usage) > KB_WHOLE_GRID_BUDGET / 2.0 ||
            !measure(out, self, point, KB_WHOLE_GRID_BUDGET) || !kb_usage_is_complete(&out->usage))
            return false;
    }
    return footprint_of(self, out) <= most_bytes && !falls_short(self, out) &&
           (is_the_projects || kb_usage_work(&out->usage) <= MOST_WORK);
}

/* Halves the dimension that lies furthest above the base. False if none does. */
static bool halve(kb_point *point, const kb_learner *learner)
{
    double most = 1;
    size_t chosen = SIZE_MAX;
    for (size_t i = 0; i < learner->count; i++) {
        double ratio = (double)point->values[i] / (double)KB_MAX(learner->base.values[i], 1);
        bool can_halve = point->values[i] >=
                         2 * KB_MAX(learner->dimensions[i].step, learner->dimensions[i].least);
        if (learner->dimensions[i].role < KB_IS_TIED && can_halve && ratio > most) {
            most = ratio;
            chosen = i;
        }
    }
    if (chosen == SIZE_MAX)
        return false;
    point->values[chosen] =
        KB_ROUND_UP(point->values[chosen] / 2, learner->dimensions[chosen].step);
    return true;
}

static bool is_listed(const kb_shaper *self, const kb_point *point)
{
    size_t bytes = self->learner->count * sizeof *point->values;
    for (size_t i = 0; i < KB_SCALE_COUNT; i++) {
        if (self->sizes[i] && memcmp(&self->sizes[i]->point, point, bytes) == 0)
            return true;
    }
    return false;
}

/* A kernel that misuses its block's index would pass if every checked size had only one block. */
static kb_point with_several_blocks(kb_learner *learner, kb_point point)
{
    kb_memory_use usage;
    if (!kb_probe(&usage, learner, point) || usage.blocks > 1)
        return point;
    for (size_t i = 0; i < learner->count; i++) {
        kb_point larger = point;
        larger.values[i] *= GROWTH;
        if (larger.values[i] <= learner->dimensions[i].most && kb_probe(&usage, learner, larger) &&
            usage.blocks > 1)
            return larger;
    }
    return point;
}

/* The project's own size limits the others, so the hidden one may be equal to a shown one. */
static kb_point away_from_listed(const kb_shaper *self, kb_point point)
{
    const kb_learner *learner = self->learner;
    static const int64_t moves[] = {-3, -1, 1, 2, 3};
    kb_point moved = kb_point_resolve(learner, point);
    for (size_t i = 0; i < learner->count * KB_COUNT(moves) && is_listed(self, &moved); i++) {
        size_t index = i / KB_COUNT(moves);
        const kb_learnt_dimension *dimension = &learner->dimensions[index];
        int64_t value = point.values[index] + moves[i % KB_COUNT(moves)] * dimension->step;
        if (dimension->role >= KB_IS_TIED || value < KB_MAX(dimension->least, 2) ||
            value > dimension->most)
            continue;
        moved = point;
        moved.values[index] = value;
        moved = kb_point_resolve(learner, moved);
    }
    return moved;
}

static void choose_size(kb_shaper *self, kb_scale_of_size scale)
{
    kb_learner *learner = self->learner;
    kb_size_sample *size = &self->samples[self->count];
    kb_point point = scale == KB_SCALE_SMALL ? learner->base : kb_point_at_scale(learner, scale);
    bool is_surveyed = learner->surveyed_count > 0;
    if (scale == KB_SCALE_HIDDEN && !is_surveyed)
        point = away_from_listed(self, with_several_blocks(learner, point));
    bool can_be_costly = scale == KB_SCALE_SMALL || scale == KB_SCALE_TIME;
    for (int i = 0; !try_size(size, self, point, can_be_costly ? INFINITY : MOST_CHECK_COST); i++) {
        if (i == MOST_HALVINGS || is_surveyed || !halve(&point, learner))
            return;
    }
    if (scale != KB_SCALE_TIME && is_listed(self, &size->point))
        return;
    self->sizes[scale] = size;
    self->count++;
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]) && size->items[i] > kb_length_at(self, size, i))
            fit_again(self, i);
    }
}

int kb_learn_extents(kb_learner *learner, kb_error *err)
{
    kb_shaper *self = KB_NEW(kb_shaper);
    self->learner = learner;
    self->args = learner->guess->args.items;
    self->arg_count = learner->guess->args.count;
    train(self);
    for (kb_scale_of_size scale = 0; self->count > 0 && scale <= KB_SCALE_TIME; scale++)
        choose_size(self, scale);
    const kb_size_sample *smallest =
        self->sizes[self->sizes[KB_SCALE_SMALL] ? KB_SCALE_SMALL : KB_SCALE_MEDIUM];
    bool has_size = smallest != NULL;
    if (has_size)
        kb_write_size_lines(self, smallest);
    for (size_t i = 0; has_size && i < self->arg_count; i++) {
        if (self->args[i].access != KB_ACCESS_SCALAR)
            kb_learn_kind(self, i);
    }
    for (size_t i = 0; i < self->arg_count; i++) {
        kb_guessed_arg *arg = &self->args[i];
        if (!kb_needs_shape(arg))
            continue;
        free(arg->shape);
        arg->shape = self->shapes[i] ? self->shapes[i] : kb_strdup(kb_length_name(arg).text);
    }
    free(self->extremes.items);
    free(self);
    if (has_size)
        return KB_OK;
    return kb_fail(err, KB_EINPUT, "no size was found at which it works on random inputs (%s); %s",
                   learner->failure.message, KB_WRITE_INPUTS);
}
