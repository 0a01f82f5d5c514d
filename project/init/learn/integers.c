/* Learns what each buffer of integers may hold, by running the function on several fills. */
#include <inttypes.h>

#include "project/init/learn/learner.h"

enum {
    NARROW = 60,
    WIDE = 1000,
    MOST_TABLE_ROWS =
        1 << 16, /* Data may select from a table of this length, as packed words do. */
};

/* One buffer of integers, whose fill is being learnt. */
typedef struct {
    kb_learner *learner;
    size_t index;
    kb_guessed_arg *arg;
    int64_t lowest; /* Of its type. */
    int64_t highest;
    kb_memory_use zeros; /* The run in which it holds only zeros. */
} integers;

static kb_guessed_fill between(int64_t low, int64_t high)
{
    return kb_fill_between(low == high ? KB_FILL_CONST : KB_FILL_INT,
                           kb_label_format("%" PRId64, low).text,
                           kb_label_format("%" PRId64, high).text);
}

static bool run_between(kb_memory_use *out, integers *self, int64_t low, int64_t high)
{
    self->arg->fill = between(low, high);
    return kb_probe(out, self->learner, self->learner->base);
}

static bool run_constant(kb_memory_use *out, integers *self, int64_t value)
{
    return value <= self->highest && run_between(out, self, value, value);
}

static bool same_results(const kb_memory_use *a, const kb_memory_use *b)
{
    for (size_t i = 0; i < KB_MAX_ARGS; i++) {
        if (a->buffers[i].digest != b->buffers[i].digest)
            return false;
    }
    return true;
}

/* Gives a buffer that reaches over `factor` times as far as it does with zeros, or -1. */
static int find_grown(const integers *self, const kb_memory_use *usage, int64_t factor)
{
    for (int i = 0; i < KB_MAX_ARGS; i++) {
        if (usage->buffers[i].extent > factor * self->zeros.buffers[i].extent &&
            (factor == 1 || usage->buffers[i].extent > factor))
            return i;
    }
    return -1;
}

static int fail_for_structure(const integers *self, const char *what, kb_error *err)
{
    return kb_fail(err, KB_EINPUT,
                   "%s, so random values in %s would mean nothing; " KB_WRITE_INPUTS, what,
                   self->arg->name);
}

/* With offsets, the work grows with the differences between the values, and not with the values. */
static bool are_offsets(integers *self)
{
    int64_t wide = KB_MIN(WIDE, self->highest);
    kb_memory_use few;
    kb_memory_use many;
    if (!run_between(&few, self, 0, wide / 16) || !run_between(&many, self, 0, wide) ||
        kb_usage_work(&many) < 3 * kb_usage_work(&few))
        return false;
    return run_constant(&few, self, wide) && 3 * kb_usage_work(&few) < kb_usage_work(&many);
}

static void fill_up_to(integers *self, const kb_learnt_dimension *dimension, bool is_included)
{
    kb_label high = kb_label_format("%s%s", dimension->name, is_included ? "" : " - 1");
    if (self->highest < INT32_MAX)
        high = kb_label_format("min(%s, %" PRId64 ")", high.text, self->highest);
    self->arg->fill = kb_fill_between(KB_FILL_INT, "0", high.text);
}

/* Whether the function ignores every value from this one on, as it does a huge one. */
static bool is_bound(integers *self, int64_t value, const kb_memory_use *huge)
{
    kb_memory_use usage;
    return run_constant(&usage, self, value) && same_results(&usage, huge) &&
           run_constant(&usage, self, value - 1) && !same_results(&usage, huge);
}

/* The values may be labels that are only compared with a position, or indices behind a guard. */
static bool learn_labels(integers *self)
{
    kb_memory_use huge;
    kb_memory_use usage;
    if (!run_constant(&huge, self, self->highest) || same_results(&huge, &self->zeros) ||
        !run_between(&usage, self, self->highest / 2, self->highest) ||
        !same_results(&usage, &huge))
        return false;
    kb_learner *learner = self->learner;
    kb_point base = kb_point_resolve(learner, learner->base);
    for (size_t i = 0; i < learner->count; i++) {
        if (base.values[i] > 1 && is_bound(self, base.values[i], &huge)) {
            fill_up_to(self, &learner->dimensions[i], false);
            return true;
        }
    }
    int64_t bound = 1;
    while (bound < self->highest / 2 &&
           !(run_between(&usage, self, bound, 2 * bound) && same_results(&usage, &huge)))
        bound *= 2;
    /* A negative value may be a case of its own, as it is for a clamp. */
    bool takes_negative = self->lowest < 0 && bound > 1 &&
                          run_between(&usage, self, -bound, bound) &&
                          find_grown(self, &usage, 1) < 0;
    self->arg->fill = between(takes_negative ? -bound : 0, bound);
    return true;
}

/* Arithmetic on signed numbers should not overflow, but packed words need all their bits. */
static bool may_be_packed(const kb_outline *outline)
{
    kb_slice code = outline->code.source;
    for (const kb_span *word = code.first; word + 2 < code.end; word++) {
        bool is_shift = kb_span_is(*word, ">") && kb_span_is(word[1], ">") &&
                        !kb_span_is(word[2], ">") && !kb_span_is(word[2], "(");
        bool is_mask = kb_span_is(*word, "&") && strchr("0123456789", word[1].data[0]);
        if (is_shift || is_mask)
            return true;
    }
    return kb_slice_find(code, "^ __popc __popcll __clz __ffs __brev __dp4a __byte_perm "
                               "reinterpret_cast __int_as_float");
}

/* Values are data if any of them will do, and if they reach no further than a small table. */
static bool learn_data(integers *self)
{
    kb_memory_use usage;
    if (!run_between(&usage, self, self->lowest, self->highest) ||
        find_grown(self, &usage, MOST_TABLE_ROWS) >= 0)
        return false;
    bool is_word = self->lowest < 0 && self->highest >= INT32_MAX;
    if (is_word && !may_be_packed(self->learner->guess->outline))
        self->arg->fill = between(-WIDE, WIDE);
    else if (self->arg->type == KB_U64)
        self->arg->fill = kb_fill_between(KB_FILL_INT, "0", "18446744073709551615.0");
    return true;
}

static int count_dividing(const kb_learner *learner, const kb_point *point, int64_t extent)
{
    int count = 0;
    for (size_t i = 0; i < learner->count; i++)
        count += point->values[i] > 1 && extent % point->values[i] == 0;
    return count;
}

/* How well `top` suits as the largest index into `target`. It suits if it stays within what the
 * function touches anyway, or if it completes a product of the dimensions. */
static int64_t weigh_top(integers *self, int64_t top, size_t target, const kb_point *base)
{
    kb_memory_use usage;
    if (top < 1 || !run_constant(&usage, self, top))
        return 0;
    int64_t before = self->zeros.buffers[target].extent;
    int64_t after = usage.buffers[target].extent;
    int gain =
        count_dividing(self->learner, base, after) - count_dividing(self->learner, base, before);
    return after == before || (gain >= 2 && after < 2 * before) ? top : 0;
}

static bool is_unused(integers *self, size_t dimension)
{
    kb_learner *learner = self->learner;
    kb_point point = learner->base;
    point.values[dimension] *= 2;
    self->arg->fill = between(0, 0);
    kb_memory_use usage;
    return learner->dimensions[dimension].role == KB_VARIES_OTHER &&
           kb_probe(&usage, learner, point) && same_results(&usage, &self->zeros) &&
           find_grown(self, &usage, 1) < 0;
}

static bool learn_indices_into(integers *self, size_t target)
{
    kb_learner *learner = self->learner;
    kb_point base = kb_point_resolve(learner, learner->base);
    kb_learnt_dimension *range = NULL;
    bool is_included = false;
    int64_t best = 0;
    for (size_t i = 0; i < 2 * learner->count; i++) {
        int64_t weight = weigh_top(self, base.values[i / 2] - 1 + (int64_t)(i % 2), target, &base);
        if (weight > best && learner->dimensions[i / 2].role != KB_IS_STRIDE) {
            best = weight;
            range = &learner->dimensions[i / 2];
            is_included = i % 2;
        }
    }
    for (size_t i = 0; !range && i < learner->count; i++) {
        if (is_unused(self, i))
            range = &learner->dimensions[i];
    }
    if (!range)
        range = kb_learner_add_dimension(learner, self->arg->name, "range");
    if (!range)
        return false;
    if (best == 0) {
        range->role = KB_VARIES_WORK;
        range->power = 0;
        size_t index = (size_t)(range - learner->dimensions);
        learner->base.values[index] = kb_point_at_scale(learner, KB_SCALE_SMALL).values[index];
    }
    fill_up_to(self, range, is_included);
    return true;
}

/* Large values fail, as they do when they index a shared array. */
static bool learn_small_range(integers *self)
{
    for (int64_t low = 0; low <= 1; low++) {
        int64_t high = 0;
        kb_memory_use usage;
        for (int64_t next = 1 + 2 * low;
             next < MOST_TABLE_ROWS && run_constant(&usage, self, next) &&
             run_between(&usage, self, low, next);
             next = 2 * next + 1)
            high = next;
        self->arg->fill = between(low, high);
        if (high > 0)
            return true;
    }
    return false;
}

/* A counter that hands out places makes the output's order that of the threads. */
static int learn_counters(integers *self, kb_error *err)
{
    kb_memory_use usage;
    int grown = run_constant(&usage, self, NARROW) ? find_grown(self, &usage, 1) : -1;
    self->arg->fill = between(0, NARROW);
    if (grown < 0 || usage.buffers[grown].written == 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "the counters in %s hand out the places in %s, so its order differs from run to "
                   "run; write the task by hand, with a 'verify' kernel that accepts any order",
                   self->arg->name, self->learner->guess->args.items[grown].name);
}

static int64_t beyond_every_dimension(const integers *self)
{
    int64_t largest = WIDE;
    for (size_t i = 0; i < self->learner->count; i++)
        largest = KB_MAX(largest, self->learner->base.values[i]);
    return KB_MIN(8 * largest, self->highest);
}

static int learn_buffer(integers *self, kb_error *err)
{
    kb_memory_use usage;
    kb_probe(&usage, self->learner, self->learner->base);
    if (!run_constant(&self->zeros, self, 0))
        self->zeros = usage;
    const kb_buffer_usage *own = &usage.buffers[self->index];
    if (own->atomic > 0)
        return learn_counters(self, err);
    if (own->written > 0 && own->inputs == 0)
        return KB_OK;
    if (are_offsets(self))
        return fail_for_structure(self, "its loops run from one offset to the next", err);
    if (learn_labels(self) || learn_data(self))
        return KB_OK;
    self->learner->is_index[self->index] = true;
    int target = -1;
    if (run_constant(&usage, self, beyond_every_dimension(self)) ||
        run_constant(&usage, self, NARROW))
        target = find_grown(self, &usage, 1);
    bool is_learnt =
        target >= 0 ? learn_indices_into(self, (size_t)target) : learn_small_range(self);
    if (is_learnt && kb_probe(&usage, self->learner, self->learner->base))
        return KB_OK;
    char *what = kb_format("it fails (%s)", self->learner->failure.message);
    int status = fail_for_structure(self, what, err);
    free(what);
    return status;
}

int kb_learn_integers(kb_learner *self, kb_error *err)
{
    for (size_t i = 0; i < self->guess->args.count; i++) {
        kb_guessed_arg *arg = &self->guess->args.items[i];
        bool is_a_dimension = kb_is_name(kb_span_of(arg->fill.low.text));
        if (arg->access == KB_ACCESS_SCALAR || kb_dtype_is_real(arg->type) || is_a_dimension)
            continue;
        if (arg->type == KB_BOOL) {
            arg->fill = between(0, 1);
            continue;
        }
        uint64_t unused;
        bool is_signed = kb_dtype_encode(&unused, arg->type, kb_value_integer(-1));
        size_t bits = KB_MIN(8 * kb_dtype_size(arg->type) - is_signed, 63);
        int64_t highest = (int64_t)((UINT64_C(1) << bits) - 1);
        /* A fill's ends are doubles, and the largest 64-bit number would round up. */
        highest -= bits == 63 ? 1023 : 0;
        int64_t lowest = bits == 63 ? -highest : -highest - 1;
        integers buffer = {self, i, arg, is_signed ? lowest : 0, highest, {0}};
        if (learn_buffer(&buffer, err) != KB_OK)
            return KB_EINPUT;
    }
    return KB_OK;
}
