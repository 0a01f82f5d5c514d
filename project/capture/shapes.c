/* Finds expressions over a kernel's scalars that give its grid and the lengths of its buffers. */
#include <inttypes.h>

#include "project/capture/hot.h"

enum {
    MOST_FACTORS = 14,
    MOST_DEGREE = 4,
    SAMPLES = 48,
    MOST_DIVISOR = 4096,
    MOST_PARTS = 4,
};

static const char *const axis_names[KB_AXES] = {
    "blocks_x", "blocks_y", "blocks_z", "threads_x", "threads_y", "threads_z", "shared_bytes"};

uint32_t kb_axis_of(const kb_surveyed_launch *launch, size_t axis)
{
    const kb_launch_shape *shape = &launch->fact.shape;
    if (axis < 3)
        return shape->grid[axis];
    return axis < 6 ? shape->block[axis - 3] : shape->shared_bytes;
}

/* The name has a "_" in front if the kernel has a parameter of the usual name. */
static kb_label dimension_of(const kb_hot_kernel *hot, size_t axis)
{
    bool is_taken = kb_task_find_arg(hot->drafted, axis_names[axis]) >= 0;
    return kb_label_format("%s%s", is_taken ? "_" : "", axis_names[axis]);
}

static void bind(kb_launch_values *values, const char *name, kb_value value)
{
    values->bindings[values->scope.count++] = (kb_binding){name, value};
}

void kb_hot_bind(kb_launch_values *out, const kb_hot_kernel *hot, const kb_surveyed_launch *launch)
{
    out->scope = (kb_scope){out->bindings, 0, NULL};
    KB_EACH (slot, hot->slots) {
        if (slot->kind == KB_SLOT_SCALAR)
            bind(out, slot->arg->name, kb_slot_value(slot, launch));
    }
    for (size_t axis = 0; axis < KB_AXES; axis++) {
        if (hot->is_dimension[axis])
            bind(out, hot->axes[axis], kb_value_integer(kb_axis_of(launch, axis)));
    }
}

/* Whether the expression gives the axis at every launch. NULL stands for the axis's default. */
static bool gives_axis(const kb_hot_kernel *hot, const kb_expr *expr, size_t axis,
                       bool has_tunables)
{
    KB_EACH (launch, hot->launches) {
        kb_launch_values values;
        kb_hot_bind(&values, hot, *launch);
        for (size_t i = 0; has_tunables && i < hot->start->tunables.count; i++) {
            const kb_tunable *tunable = &hot->start->tunables.items[i];
            bind(&values, tunable->name, kb_value_integer(tunable->values.items[0]));
        }
        int64_t value = axis < 6;
        kb_error ignored;
        if (expr && (kb_expr_check_names(expr, &values.scope, &ignored) != KB_OK ||
                     kb_expr_integer(&value, expr, &values.scope, &ignored) != KB_OK))
            return false;
        if (value != kb_axis_of(*launch, axis))
            return false;
    }
    return true;
}

static const kb_expr *drafted_axis(const kb_hot_kernel *hot, size_t axis)
{
    const kb_launch *launch = &hot->start->launches.items[0];
    if (axis < 3)
        return launch->grid[axis];
    return axis < 6 ? launch->block[axis - 3] : launch->shared_bytes;
}

/* Some launches, and the integers at each from which products are made. */
typedef struct {
    const kb_surveyed_launch *launches[SAMPLES];
    size_t count;
    const char *names[MOST_FACTORS];
    int64_t factors[SAMPLES][MOST_FACTORS];
    size_t factor_count;
} sample;

static void take_sample(sample *out, const kb_hot_kernel *hot)
{
    *out = (sample){.count = KB_MIN(hot->launches.count, SAMPLES)};
    kb_launch_values *values = kb_alloc(out->count, sizeof *values);
    /* A stride that is prime does not fall in step with a program's loop. */
    size_t stride = hot->launches.count % 7919 ? 7919 : 1;
    for (size_t i = 0; i < out->count; i++) {
        out->launches[i] = hot->launches.items[i * stride % hot->launches.count];
        kb_hot_bind(&values[i], hot, out->launches[i]);
    }
    for (size_t j = 0; j < values[0].scope.count && out->factor_count < MOST_FACTORS; j++) {
        bool is_size = !values[0].bindings[j].value.is_real;
        bool exceeds_one = false;
        for (size_t i = 0; is_size && i < out->count; i++) {
            int64_t value = values[i].bindings[j].value.integer;
            out->factors[i][out->factor_count] = value;
            is_size = value > 0;
            exceeds_one |= value > 1;
        }
        if (is_size && exceeds_one)
            out->names[out->factor_count++] = values[0].bindings[j].name;
    }
    free(values);
}

typedef struct {
    size_t factors[MOST_DEGREE]; /* They never fall, so that each product comes once. */
    size_t degree;
} product;

/* Goes through all products, from those with the fewest factors on. Start with a zeroed one. */
static bool next_product(product *self, const sample *samples)
{
    size_t place = self->degree;
    while (place > 0 && self->factors[place - 1] + 1 == samples->factor_count)
        place--;
    if (place == 0) {
        *self = (product){.degree = self->degree + 1};
        return self->degree <= MOST_DEGREE && samples->factor_count > 0;
    }
    size_t value = self->factors[place - 1] + 1;
    for (size_t i = place - 1; i < self->degree; i++)
        self->factors[i] = value;
    return true;
}

/* The result is 0 if the product is too large for a length. */
static int64_t value_of(const product *self, const sample *samples, size_t index)
{
    int64_t value = 1;
    for (size_t i = 0; i < self->degree; i++) {
        if (__builtin_mul_overflow(value, samples->factors[index][self->factors[i]], &value))
            return 0;
    }
    return value < (int64_t)1 << 40 ? value : 0;
}

static kb_expr *expression_of(const product *self, const sample *samples, const char *before,
                              const char *after)
{
    kb_buffer text = {0};
    kb_buffer_puts(&text, before);
    for (size_t i = 0; i < self->degree; i++)
        kb_buffer_printf(&text, "%s%s", i > 0 ? "*" : "", samples->names[self->factors[i]]);
    kb_buffer_puts(&text, after);
    kb_expr *expr = NULL;
    kb_error ignored;
    kb_expr_parse(&expr, kb_span_of(kb_buffer_text(&text)), &ignored);
    kb_buffer_free(&text);
    return expr;
}

static bool is_constant(const kb_hot_kernel *hot, size_t axis)
{
    KB_EACH (launch, hot->launches) {
        if (kb_axis_of(*launch, axis) != kb_axis_of(hot->launches.items[0], axis))
            return false;
    }
    return true;
}

/* Looks for cdiv(PRODUCT, divisor). The caller frees the text, which is NULL for none. */
static char *fit_quotient(const kb_hot_kernel *hot, const sample *samples, size_t axis,
                          int64_t divisor)
{
    kb_label end = kb_label_format(", %" PRId64 ")", divisor);
    for (product each = {0}; divisor > 0 && next_product(&each, samples);) {
        int64_t value = value_of(&each, samples, 0);
        if ((value + divisor - 1) / divisor != kb_axis_of(samples->launches[0], axis))
            continue;
        kb_expr *expr = divisor > 1 ? expression_of(&each, samples, "cdiv(", end.text)
                                    : expression_of(&each, samples, "", "");
        char *text = gives_axis(hot, expr, axis, false) ? kb_strdup(kb_expr_text(expr)) : NULL;
        kb_expr_free(expr);
        if (text)
            return text;
    }
    return NULL;
}

/* The likeliest divisor is the block's side, and after that any power of two. */
static char *fit_axis(const kb_hot_kernel *hot, const sample *samples, size_t axis)
{
    int64_t side = axis < 3 ? kb_axis_of(samples->launches[0], axis + 3) : 1;
    char *text = fit_quotient(hot, samples, axis, side);
    for (int64_t divisor = 1; !text && divisor <= MOST_DIVISOR; divisor *= 2)
        text = fit_quotient(hot, samples, axis, divisor);
    return text;
}

/* What init has read from the source is kept wherever the program bears it out. */
static void fit_axes(kb_hot_kernel *hot)
{
    hot->keeps_tunables = !strstr(hot->draft.copy, "// GUESS: ");
    for (size_t axis = 0; axis < KB_AXES; axis++)
        hot->keeps_tunables &= gives_axis(hot, drafted_axis(hot, axis), axis, true);
    sample samples;
    take_sample(&samples, hot);
    bool is_unknown[KB_AXES] = {0};
    for (size_t axis = 0; axis < KB_AXES; axis++) {
        const kb_expr *drafted = drafted_axis(hot, axis);
        if (drafted && gives_axis(hot, drafted, axis, hot->keeps_tunables))
            hot->axes[axis] = kb_strdup(kb_expr_text(drafted));
        else if (is_constant(hot, axis))
            hot->axes[axis] = kb_format("%" PRIu32, kb_axis_of(hot->launches.items[0], axis));
        else
            hot->axes[axis] = fit_axis(hot, &samples, axis);
        is_unknown[axis] = !hot->axes[axis];
        if (is_unknown[axis])
            hot->axes[axis] = kb_strdup(dimension_of(hot, axis).text);
    }
    memcpy(hot->is_dimension, is_unknown, sizeof is_unknown);
}

typedef struct {
    product product;
    int64_t scale;
    size_t hits;   /* The sampled launches at which a buffer of this length ends at a boundary. */
    double volume; /* The sum of the lengths. */
} length_fit;

/* A length that leaves an allocation gets no hits. So does one with a scale, unless it hits at two
 * lengths, since any one length is a multiple of something. A product that runs across many arrays
 * meets the end of one by chance, so it counts only if it meets that of the allocation. */
static void count_hits(length_fit *fit, const kb_hot_kernel *hot, const kb_hot_slot *slot,
                       const sample *samples)
{
    int64_t first_hit = 0;
    bool hits_twice = false;
    bool is_plausible = fit->product.degree == 1;
    for (size_t i = 0; i < samples->count; i++) {
        const kb_pointer_fact *pointer = kb_launch_pointer(samples->launches[i], slot->offset);
        int64_t value = value_of(&fit->product, samples, i);
        if (!pointer)
            continue;
        uint64_t room = (pointer->end - pointer->address) / slot->item_bytes;
        if (value == 0 || (uint64_t)value > room / (uint64_t)fit->scale) {
            fit->hits = 0;
            return;
        }
        uint64_t end = pointer->address + (uint64_t)(value * fit->scale) * slot->item_bytes;
        fit->volume += (double)(value * fit->scale);
        if (kb_boundary_after(hot->boundaries, samples->launches[i]->process, end - 1) != end)
            continue;
        uint32_t process = samples->launches[i]->process;
        uint64_t gap =
            kb_boundary_after(hot->boundaries, process, pointer->address) - pointer->address;
        is_plausible |= end == pointer->end || end - pointer->address <= MOST_PARTS * gap;
        fit->hits++;
        hits_twice |= first_hit > 0 && value != first_hit;
        first_hit = first_hit > 0 ? first_hit : value;
    }
    fit->hits = is_plausible && (fit->scale == 1 || hits_twice) ? fit->hits : 0;
}

static bool is_better(const length_fit *fit, const length_fit *best)
{
    if (fit->hits != best->hits)
        return fit->hits > best->hits;
    if ((fit->scale == 1) != (best->scale == 1))
        return fit->scale == 1;
    return fit->volume < best->volume;
}

/* The scale with which the product reaches the next boundary at one launch, or 0. */
static int64_t scale_at(const product *each, const kb_hot_kernel *hot, const kb_hot_slot *slot,
                        const sample *samples, size_t index)
{
    const kb_surveyed_launch *launch = samples->launches[index];
    const kb_pointer_fact *pointer = kb_launch_pointer(launch, slot->offset);
    uint64_t unit = (uint64_t)value_of(each, samples, index) * slot->item_bytes;
    if (!pointer || unit == 0)
        return 0;
    uint64_t gap =
        kb_boundary_after(hot->boundaries, launch->process, pointer->address) - pointer->address;
    return gap % unit == 0 ? (int64_t)(gap / unit) : 0;
}

static void fit_length(kb_hot_slot *slot, const kb_hot_kernel *hot, const sample *samples)
{
    enum {
        SCALES_TRIED = 4
    };
    length_fit best = {0};
    for (product each = {0}; next_product(&each, samples);) {
        for (size_t i = 0; i <= KB_MIN(samples->count, SCALES_TRIED); i++) {
            length_fit fit = {.product = each,
                              .scale = i == 0 ? 1 : scale_at(&each, hot, slot, samples, i - 1)};
            if (fit.scale > 0)
                count_hits(&fit, hot, slot, samples);
            if (fit.hits > 0 && is_better(&fit, &best))
                best = fit;
        }
    }
    size_t passed = 0;
    for (size_t i = 0; i < samples->count; i++)
        passed += kb_launch_pointer(samples->launches[i], slot->offset) != NULL;
    kb_label scale = kb_label_format("%" PRId64 "*", best.scale);
    if (best.hits > 0 && 2 * best.hits >= passed)
        slot->count = expression_of(&best.product, samples, best.scale > 1 ? scale.text : "", "");
}

void kb_hot_fit(kb_hot_kernel *hot)
{
    fit_axes(hot);
    sample samples;
    take_sample(&samples, hot);
    KB_EACH (slot, hot->slots) {
        if (slot->kind == KB_SLOT_POINTER)
            fit_length(slot, hot, &samples);
    }
}
