#include "eval/worker/run/inputs.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/thread.h"
#include "eval/worker/python/input_function.h"
#include "spec/data/stored.h"

static void describe_draws(kb_values *out, kb_dtype type)
{
    double a = out->parameters[0];
    double b = out->parameters[1];
    bool is_bounded = out->kind != KB_FILL_NORMAL && out->kind != KB_FILL_CAUCHY;
    out->is_random = out->kind != KB_FILL_CONST;
    out->is_real = out->is_random && out->kind != KB_FILL_INT && kb_dtype_is_real(type);
    out->low = is_bounded ? a : -INFINITY;
    out->high = is_bounded ? b : INFINITY;
    out->can_shrink = out->is_real && (is_bounded ? a <= 0 && 0 <= b : a == 0);
    out->magnitude = fmax(fabs(a), fabs(b));
}

/* Stored data may be gigabytes of float32, for which the general way is slow. */
static double element_at(const char *elements, uint64_t index, kb_dtype type, size_t size)
{
    if (type != KB_F32)
        return kb_dtype_decode(elements + index * size, type).real;
    float value;
    memcpy(&value, elements + index * sizeof value, sizeof value);
    return value;
}

/* Of the finite values among some elements. */
typedef struct {
    bool has_fraction;
    bool has_fall; /* A value is less than an earlier one. */
    bool has_rise;
    double low;
    double high;
} data_summary;

static const data_summary no_data = {.low = INFINITY, .high = -INFINITY};

static void append_summary(data_summary *self, data_summary later)
{
    self->has_fraction |= later.has_fraction;
    self->has_fall |= later.has_fall || later.low < self->high;
    self->has_rise |= later.has_rise || later.high > self->low;
    self->low = KB_MIN(self->low, later.low);
    self->high = KB_MAX(self->high, later.high);
}

typedef struct {
    const char *elements;
    kb_dtype type;
    data_summary parts[KB_MOST_PARTS];
} data_scan;

static void summarize_part(kb_part_of_job part)
{
    data_scan *scan = part.payload;
    size_t size = kb_dtype_size(scan->type);
    data_summary summary = no_data;
    for (size_t i = part.first; i < part.end; i++) {
        double value = element_at(scan->elements, i, scan->type, size);
        if (isfinite(value))
            append_summary(&summary,
                           (data_summary){value != rint(value), .low = value, .high = value});
    }
    scan->parts[part.number] = summary;
}

static void describe_data(kb_values *out, const char *elements, kb_array array, const kb_task *task)
{
    data_scan scan = {.elements = elements, .type = array.type};
    size_t parts = kb_parts_for(array.count);
    kb_work_in_parts(array.count, parts, summarize_part, &scan);
    data_summary all = no_data;
    for (size_t i = 0; i < parts; i++)
        append_summary(&all, scan.parts[i]);
    out->low = all.low;
    out->high = all.high;
    if (out->kind == KB_FILL_STORED && out->low == out->high && out->low != 0) {
        out->is_real = true;
        out->can_jitter = true;
        out->magnitude = fabs(out->low);
        out->low -= out->magnitude;
        out->high += out->magnitude;
        return;
    }
    if (!(out->low < out->high))
        return;
    out->magnitude = fmax(fabs(out->low), fabs(out->high));
    out->is_real = all.has_fraction;
    out->can_distort = out->magnitude < 0x1p52;

    /* Data of one sign is often normalised, as probabilities are, which scaling would undo. */
    bool is_sorted = !all.has_fall || !all.has_rise;
    out->can_shrink = all.has_fraction && !is_sorted && out->low < 0 && out->high > 0 &&
                      !task->is_compared_in_norm;
    out->can_jitter = out->kind == KB_FILL_STORED && all.has_fraction && !is_sorted;
}

static int upload_data(kb_values *values, kb_harness *harness, kb_array target,
                       const kb_input_buffer *input, kb_matrix_cache *draw, kb_error *err)
{
    size_t bytes = kb_array_bytes(target);
    if (bytes == 0)
        return KB_OK;
    void *elements = malloc(bytes);
    if (!elements)
        return kb_fail(err, KB_ENOMEM, "the host has no room for an input of %s",
                       kb_label_bytes((double)bytes).text);
    kb_fill fill = kb_fill_at(&input->task->args.items[input->arg], input->size);
    int status = kb_data_is_function(fill.data)
                     ? kb_input_function_write(elements, input, draw, err)
                     : kb_data_write(elements, target.type, fill.data, fill.part, draw, err);
    bool is_8_bit_real = kb_dtype_is_real(target.type) && kb_dtype_size(target.type) == 1;
    if (status == KB_OK && values && kb_part_holds_values(fill.part) && !is_8_bit_real)
        describe_data(values, elements, target, input->task);
    if (status == KB_OK)
        status = harness->backend->upload(target.address, elements, bytes, err);
    free(elements);
    return status;
}

/* A program may keep packed bits or integers in a buffer of reals. Read as reals, many of those are
 * NaN, or too small for a normal float. */
static bool holds_packed_bits(const char *elements, kb_array array)
{
    enum {
        SAMPLES = 4096,
        MOST_ODD_IN_1000 = 2,
    };
    uint64_t count = KB_MIN(array.count, SAMPLES);
    double least = array.type == KB_F64 ? DBL_MIN : FLT_MIN;
    uint64_t nans = 0;
    uint64_t tiny = 0;
    uint64_t zeros = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t index = count == array.count ? i : kb_hash(&i, sizeof i, 0) % array.count;
        double value =
            kb_dtype_decode(elements + index * kb_dtype_size(array.type), array.type).real;
        nans += isnan(value) != 0;
        zeros += value == 0;
        tiny += value != 0 && fabs(value) < least;
    }
    return 1000 * nans > MOST_ODD_IN_1000 * count || 8 * tiny > count - zeros;
}

/* A program's integers may be indices or links of any structure, so only its reals are varied. */
static int upload_stored(kb_values *values, kb_harness *harness, kb_array target,
                         const kb_stored *stored, const kb_task *task, kb_error *err)
{
    kb_span elements;
    if (kb_stored_map(&elements, stored, kb_array_bytes(target), err) != KB_OK)
        return KB_EINPUT;
    if (values && kb_dtype_is_real(target.type) && kb_dtype_size(target.type) > 1 &&
        !holds_packed_bits(elements.data, target))
        describe_data(values, elements.data, target, task);
    int status = elements.size > 0
                     ? harness->backend->upload(target.address, elements.data, elements.size, err)
                     : KB_OK;
    kb_file_unmap(elements);
    return status;
}

int kb_input_fill(kb_values *values, kb_harness *harness, kb_array target,
                  const kb_input_buffer *input, kb_matrix_cache *draw, kb_error *err)
{
    kb_fill fill = kb_fill_at(&input->task->args.items[input->arg], input->size);
    kb_scope scope = kb_size_scope(input->size);
    kb_values drawn = {.kind = fill.kind};
    if (kb_fill_resolve(drawn.parameters, &fill, &scope, err) != KB_OK)
        return KB_EINPUT;
    if (fill.kind != KB_FILL_DATA && fill.kind != KB_FILL_STORED)
        describe_draws(&drawn, target.type);
    if (values)
        *values = drawn;
    if (fill.kind == KB_FILL_DATA)
        return upload_data(values, harness, target, input, draw, err);
    if (fill.kind == KB_FILL_STORED)
        return upload_stored(values, harness, target, fill.stored, input->task, err);
    int identity[] = {input->size->line, (int)input->arg};
    uint64_t seed = kb_hash(identity, sizeof identity, draw->seed);
    return kb_harness_fill(harness, target, drawn.kind, drawn.parameters, seed, err);
}

#define STRONGEST_DISTORTION 0.25
#define DISTORTION_PER_RTOL 32.0
#define JITTER 0.5

enum {
    FLAT_WIDTH = 64,
    SHORT_SUM = 8192,
    /* A time size has edge-case variants if this many copies of its buffers fit the device. */
    ROOM_FOR_COPIES = 32,
};

static bool is_integer_output(const kb_arg *arg)
{
    return kb_arg_is_output(arg) && !kb_dtype_is_real(arg->shape.type);
}

/* An integer output may be an index, for which tied inputs have several right answers. Only a
 * verifier can accept them all. */
static bool tolerates_ties(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (is_integer_output(arg))
            return task->verify.text != NULL;
    }
    return true;
}

static bool has_real_output(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (kb_arg_is_output(arg) && !is_integer_output(arg))
            return true;
    }
    return false;
}

/* Adding a value to a large sum rounds it just as a narrower type does. If every term of a long sum
 * had its low bits set to show rounding, a correct kernel would look imprecise. */
static bool has_short_sums(const kb_workspace *self, size_t arg)
{
    uint64_t count = self->buffers[arg].count;
    uint64_t width = self->input_copies[arg].width;
    for (size_t i = 0; i < self->task->args.count; i++) {
        if (kb_arg_is_output(&self->task->args.items[i]) &&
            self->buffers[i].count * SHORT_SUM < count)
            return false;
    }
    return width <= SHORT_SUM && count / width <= SHORT_SUM;
}

/* Two data buffers of the same magnitude may be one matrix in two formats, of which a kernel can
 * read either. They are not varied, since a change that depends on position would make them
 * differ. */
static bool has_copy(const kb_workspace *self, size_t arg)
{
    const kb_values *values = &self->input_copies[arg].values;
    for (size_t i = 0; values->kind == KB_FILL_DATA && i < self->task->args.count; i++) {
        const kb_values *other = &self->input_copies[i].values;
        if (i != arg && other->kind == KB_FILL_DATA && other->magnitude == values->magnitude)
            return true;
    }
    return false;
}

static bool is_varied(const kb_workspace *self, size_t arg, int variant)
{
    const kb_values *values = &self->input_copies[arg].values;
    if (variant != KB_VARIANT_DECOY && has_copy(self, arg))
        return false;
    switch (variant) {
    case KB_VARIANT_EXTREMES:
        return values->is_random || values->can_jitter;
    case KB_VARIANT_DECOY:
        return values->can_distort;
    case KB_VARIANT_PRECISION:
        return values->can_shrink ||
               (values->is_real && values->is_random && has_short_sums(self, arg));
    case KB_VARIANT_SCALED_COLUMNS:
        return values->can_shrink && (self->scale_free == 0 || self->scale_free >> arg & 1);
    default:
        return values->can_shrink;
    }
}

/* A verifier has a tolerance of its own, which need not follow the scale of the inputs. */
static bool suits_task(const kb_task *task, int variant)
{
    if (variant == KB_VARIANT_EXTREMES || variant == KB_VARIANT_DECOY)
        return true;
    if (task->verify.text || !has_real_output(task))
        return false;
    return variant == KB_VARIANT_PRECISION ? tolerates_ties(task) : !task->is_compared_in_norm;
}

/* Attention is scale-free in its values alone, so one variant scales only such inputs. */
bool kb_variation_is_scale_free(const kb_workspace *workspace, int variant)
{
    return workspace->scale_free == KB_ALL_INPUTS ||
           (variant == KB_VARIANT_SCALED_COLUMNS && workspace->scale_free != 0);
}

unsigned kb_useful_input_variants(const kb_workspace *workspace, const kb_device_facts *facts)
{
    unsigned offered = (1U << KB_PLAIN_VARIANTS) - 1;
    const kb_size *size = workspace->size;
    if (size->kind == KB_SIZE_TIME &&
        size->footprint > (size_t)facts->memory_bytes / ROOM_FOR_COPIES)
        return offered;
    for (int variant = KB_PLAIN_VARIANTS; variant < KB_VARIANTS; variant++) {
        for (size_t i = 0; suits_task(workspace->task, variant) && i < workspace->task->args.count;
             i++)
            offered |= (unsigned)is_varied(workspace, i, variant) << variant;
    }
    return offered;
}

/* Only one input gets large values at each size, and which one depends on the size. Products of two
 * large values would magnify a correct kernel's rounding past any tolerance. */
static bool gets_large_values(const kb_workspace *self, size_t arg)
{
    size_t before = 0;
    size_t count = 0;
    for (size_t i = 0; i < self->task->args.count; i++) {
        before += self->input_copies[i].values.is_random && i < arg;
        count += self->input_copies[i].values.is_random;
    }
    return count > 0 && (size_t)(self->size - self->task->sizes.items) % count == before;
}

kb_change kb_change_within(const kb_values *values, int kind, double amount, uint64_t seed)
{
    return (kb_change){
        .kind = kind,
        .is_whole = !values->is_real,
        .keeps_zeros = !values->is_random,
        .amount = amount,
        .low = values->low,
        .high = values->high,
        .seed = seed,
    };
}

static kb_change distort(const kb_values *values, double most, uint64_t seed)
{
    double share = 0.5 + 0x1p-54 * (double)(seed >> 11);
    return kb_change_within(values, KB_CHANGE_DISTORT, share * most, seed);
}

/* The default rtol of the narrowest arithmetic that the argument may meet. */
static double coarsest_rtol(const kb_workspace *self, size_t arg)
{
    return fmax(kb_dtype_default_rtol(self->buffers[arg].type), self->task->precision_rtol);
}

kb_change kb_slight_distortion(const kb_workspace *workspace, size_t arg, uint64_t seed)
{
    double rtol = fmax(coarsest_rtol(workspace, arg), kb_dtype_default_rtol(KB_F32));
    return distort(&workspace->input_copies[arg].values,
                   fmin(DISTORTION_PER_RTOL * rtol, STRONGEST_DISTORTION), seed);
}

uint64_t kb_line_width(const kb_workspace *workspace, size_t arg)
{
    bool is_flat = workspace->task->args.items[arg].shape.rank < 2;
    uint64_t width = workspace->input_copies[arg].width;
    return is_flat ? KB_MIN(width, FLAT_WIDTH) : width;
}

enum {
    FULL_SPAN = 20, /* Powers of two between the least and the greatest scale: about a million. */
    HALF_SPAN = 10,
    BYTE_SPAN = 4,
};

/* The span is narrower if a buffer's type or the task's precision has few exponent bits. */
static int exponent_span(const kb_task *task)
{
    const char *precision = task->precision ? task->precision : "";
    bool has_half = strcmp(precision, "f16") == 0;
    bool has_byte = strncmp(precision, "f8", 2) == 0;
    KB_EACH (arg, task->args) {
        has_half |= arg->shape.type == KB_F16;
        has_byte |= arg->shape.type == KB_F8E4M3 || arg->shape.type == KB_F8E5M2;
    }
    if (has_byte)
        return BYTE_SPAN;
    return has_half ? HALF_SPAN : FULL_SPAN;
}

/* Short rows and columns are only scaled down, since they have too few elements for the allowance
 * to learn their scale. */
static kb_change scaling(const kb_workspace *self, size_t arg, bool by_rows, uint64_t seed)
{
    const kb_values *values = &self->input_copies[arg].values;
    int span = exponent_span(self->task);
    int kind = by_rows ? KB_CHANGE_SCALE_ROWS : KB_CHANGE_SCALE_COLUMNS;
    kb_change change = kb_change_within(values, kind, span, seed);
    change.width = kb_line_width(self, arg);
    uint64_t line = by_rows ? change.width : self->buffers[arg].count / change.width;
    if (isinf(values->high) && line >= KB_SHORTEST_LINE)
        change.top_exponent = span / 2;
    return change;
}

static uint64_t fraction_bit(int place)
{
    return (uint64_t)1 << (52 - place);
}

/* Sets the bits after those that a narrower type keeps to 011, which that type rounds away. */
static void set_bits_lost_in_rounding(kb_change *change, int kept_bits)
{
    change->cleared_bits |= fraction_bit(kept_bits + 1);
    change->set_bits |= fraction_bit(kept_bits + 2) | fraction_bit(kept_bits + 3);
}

/* Most values become so small that all of a row's together are lost in float32 beside a large one.
 * The rounding of the few large values then shows even in a long sum. */
static kb_change precision_test_change(const kb_workspace *self, size_t arg, uint64_t seed)
{
    const kb_input_copy *input_copy = &self->input_copies[arg];
    double factor = ldexp(1, -KB_MAX(FULL_SPAN, 17 + ilogb((double)input_copy->width)));
    if (exponent_span(self->task) < FULL_SPAN)
        factor = 0;
    kb_change change = kb_change_within(&input_copy->values, KB_CHANGE_SHOW_PRECISION,
                                        input_copy->values.can_shrink ? factor : 1, seed);
    change.width = input_copy->width;
    double rtol = coarsest_rtol(self, arg);
    if (rtol <= kb_dtype_default_rtol(KB_F64)) {
        set_bits_lost_in_rounding(&change, 23);
    } else if (rtol <= kb_dtype_default_rtol(KB_F32)) {
        set_bits_lost_in_rounding(&change, 10);
        change.cleared_bits |= fraction_bit(8); /* This makes bfloat16 round down too. */
    } else if (rtol <= kb_dtype_default_rtol(KB_BF16)) {
        set_bits_lost_in_rounding(&change, 3);
    }
    return change;
}

int kb_variation_apply(kb_harness *harness, kb_array array, const kb_workspace *workspace,
                       size_t arg, int variant, uint64_t common_seed, kb_error *err)
{
    const kb_values *values = &workspace->input_copies[arg].values;
    if (variant < KB_PLAIN_VARIANTS || !is_varied(workspace, arg, variant))
        return KB_OK;
    uint64_t seed = kb_hash(&arg, sizeof arg, common_seed);
    /* A test program often fills its inputs with a constant or a simple pattern, on which a kernel
     * that reads the wrong element would pass. */
    if (variant == KB_VARIANT_EXTREMES && values->can_jitter)
        return kb_harness_derive(harness, array, array, 0,
                                 kb_change_within(values, KB_CHANGE_PERTURB, JITTER, seed), err);
    if (variant == KB_VARIANT_EXTREMES) {
        int wanted = (tolerates_ties(workspace->task) ? KB_INJECT_TIES : 0) |
                     (gets_large_values(workspace, arg) ? KB_INJECT_LARGE : 0);
        return kb_harness_inject(harness, array, workspace->input_copies[arg].width, values->kind,
                                 values->parameters, wanted, seed, err);
    }
    kb_change change;
    if (variant == KB_VARIANT_DECOY)
        change = distort(values, STRONGEST_DISTORTION, common_seed);
    else if (variant == KB_VARIANT_PRECISION)
        change = precision_test_change(workspace, arg, seed);
    else
        change = scaling(workspace, arg, variant == KB_VARIANT_SCALED_ROWS, seed);
    return kb_harness_derive(harness, array, array, 0, change, err);
}
