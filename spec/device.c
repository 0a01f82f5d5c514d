/* Which sizes a device runs, how their times become a score, and the hardware's limit. */
#include "spec/device.h"

#include <math.h>
#include <string.h>

/* A kernel can beat the limit a little, since reading is faster than copying and clocks can run
 * above their rating. Only a time under this share of the limit is impossible. */
#define FLOOR_SHARE 0.8

const kb_field kb_device_fields[] = {
    KB_FIELD(kb_device_facts, name, STRING),
    KB_FIELD(kb_device_facts, spec, STRING),
    KB_FIELD(kb_device_facts, kind, STRING),
    KB_FIELD(kb_device_facts, arch, STRING),
    KB_FIELD(kb_device_facts, uuid, STRING),
    KB_FIELD(kb_device_facts, driver, STRING),
    KB_FIELD(kb_device_facts, compiler, STRING),
    KB_FIELD(kb_device_facts, sm_count, INT),
    KB_FIELD(kb_device_facts, warp_size, INT),
    KB_FIELD(kb_device_facts, max_threads_per_sm, INT),
    KB_FIELD(kb_device_facts, registers_per_sm, INT),
    KB_FIELD(kb_device_facts, max_shared_bytes, INT),
    KB_FIELD(kb_device_facts, l2_bytes, LONG),
    KB_FIELD(kb_device_facts, memory_bytes, LONG),
    KB_FIELD(kb_device_facts, copy_bandwidth, REAL),
    KB_FIELD(kb_device_facts, peak_flops, REAL),
    {0},
};

kb_device_facts *kb_device_clone(const kb_device_facts *facts)
{
    return kb_record_clone(facts, sizeof *facts, kb_device_fields);
}

bool kb_device_is_amd(const kb_device_facts *facts)
{
    return facts->kind && strcmp(facts->kind, "hip") == 0;
}

bool kb_device_is_cpu(const kb_device_facts *facts)
{
    return kb_device_is_sim(facts) || (facts->kind && strcmp(facts->kind, "cpu") == 0);
}

bool kb_device_is_sim(const kb_device_facts *facts)
{
    return facts->kind && strcmp(facts->kind, "sim") == 0;
}

bool kb_device_has_cpu_times(const kb_device_facts *facts)
{
    return kb_device_is_cpu(facts) && !kb_device_is_sim(facts);
}

const char *kb_device_time_suffix(const kb_device_facts *facts)
{
    if (!facts || !kb_device_is_cpu(facts))
        return "";
    return kb_device_is_sim(facts) ? " estimated" : " CPU time";
}

static bool has_kind(const kb_task *task, kb_size_kind kind)
{
    KB_EACH (size, task->sizes) {
        if (size->kind == kind)
            return true;
    }
    return false;
}

/* Chooses the one size to time when the time sizes cannot be. It is the largest check size, or
 * the smallest time size if there is no check size. */
static size_t substitute_size(const kb_task *task)
{
    kb_size_kind kind = has_kind(task, KB_SIZE_CHECK) ? KB_SIZE_CHECK : KB_SIZE_TIME;
    const kb_size *chosen = NULL;
    KB_EACH (size, task->sizes) {
        if (size->kind != kind || size->weight == 0)
            continue;
        if (!chosen || (size->footprint >= chosen->footprint) == (kind == KB_SIZE_CHECK))
            chosen = size;
    }
    return chosen ? (size_t)(chosen - task->sizes.items) : 0;
}

bool kb_device_times_size(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    if (kb_device_has_cpu_times(facts) || !has_kind(task, KB_SIZE_TIME))
        return size == substitute_size(task);
    return task->sizes.items[size].kind == KB_SIZE_TIME;
}

bool kb_device_repeats_size(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    return kb_device_is_cpu(facts) ? size == substitute_size(task)
                                   : kb_device_times_size(facts, task, size);
}

bool kb_device_runs_size(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    return task->sizes.items[size].kind != KB_SIZE_TIME || !kb_device_is_cpu(facts) ||
           size == substitute_size(task);
}

double kb_device_share(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    double weights = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        if (kb_device_times_size(facts, task, i))
            weights += task->sizes.items[i].weight;
    }
    return task->sizes.items[size].weight / weights;
}

double kb_device_score(const kb_device_facts *facts, const kb_task *task, const double *times_us)
{
    double logarithms = 0;
    double weights = 0;
    double only = NAN;
    size_t count = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        if (!kb_device_times_size(facts, task, i) || task->sizes.items[i].weight == 0)
            continue;
        logarithms += task->sizes.items[i].weight * log(times_us[i]);
        weights += task->sizes.items[i].weight;
        only = times_us[i];
        count++;
    }
    /* A single time is returned unchanged, so that the score equals its measurement exactly. */
    return count > 1 ? exp(logarithms / weights) : only;
}

bool kb_size_matters_more(const kb_size *size, const kb_size *other)
{
    return size->weight != other->weight ? size->weight > other->weight
                                         : size->footprint > other->footprint;
}

static double seconds_for(double amount, double rate)
{
    return rate > 0 ? amount / rate : NAN;
}

typedef enum {
    FORMAT_FLOAT32,
    FORMAT_TF32,
    FORMAT_16_BITS,
    FORMAT_8_BITS,
    FORMAT_COUNT,
} number_format;

/* How many times faster dense products are on tensor cores than float32 is without them. Other
 * chips are left out, since their rate differs from one card to the next. */
static const struct {
    const char *arch;
    double gains[FORMAT_COUNT];
} tensor_cores[] = {
    {"sm_80", {1, 8, 16, 32}},
    {"sm_90", {1, 8, 16, 32}},
    {"sm_100", {1, 16, 32, 64}},
};

/* Integers other than i8 are indices and masks, which take no part in the arithmetic. */
static number_format format_of(kb_dtype type)
{
    if (!kb_dtype_is_real(type) && type != KB_I8)
        return FORMAT_FLOAT32;
    if (kb_dtype_size(type) == 1)
        return FORMAT_8_BITS;
    return kb_dtype_size(type) == 2 ? FORMAT_16_BITS : FORMAT_FLOAT32;
}

static number_format format_of_precision(const char *precision)
{
    kb_dtype type;
    kb_error ignored;
    if (precision && strcmp(precision, "tf32") == 0)
        return FORMAT_TF32;
    if (precision && kb_dtype_parse(&type, kb_span_of(precision), &ignored) == KB_OK)
        return format_of(type);
    return FORMAT_FLOAT32;
}

static number_format narrowest_format(const kb_task *task)
{
    number_format narrowest = format_of_precision(task->precision);
    KB_EACH (arg, task->args) {
        if (arg->access != KB_ACCESS_SCALAR)
            narrowest = KB_MAX(narrowest, format_of(arg->shape.type));
    }
    return narrowest;
}

bool kb_task_suits_tensor_cores(const kb_task *task)
{
    return narrowest_format(task) != FORMAT_FLOAT32;
}

double kb_device_peak_flops(const kb_device_facts *facts, const kb_task *task)
{
    number_format format = narrowest_format(task);
    kb_span arch = kb_span_of(facts->arch ? facts->arch : "");
    for (size_t i = 0; i < KB_COUNT(tensor_cores); i++) {
        if (kb_span_starts(arch, tensor_cores[i].arch))
            return tensor_cores[i].gains[format] * facts->peak_flops;
    }
    return format == FORMAT_FLOAT32 ? facts->peak_flops : NAN;
}

static double computing_seconds(const kb_device_facts *facts, const kb_task *task,
                                const kb_size *size)
{
    return seconds_for(size->flops, kb_device_peak_flops(facts, task));
}

double kb_device_floor_us(const kb_device_facts *facts, const kb_task *task, size_t index)
{
    if (kb_device_is_cpu(facts))
        return NAN;
    const kb_size *size = &task->sizes.items[index];
    /* What fits the cache need not reach the memory before the kernel ends. */
    double moving = seconds_for(size->bytes - (double)facts->l2_bytes, facts->copy_bandwidth);
    return 1e6 * FLOOR_SHARE * fmax(moving, computing_seconds(facts, task, size));
}

double kb_device_size_limit_us(const kb_device_facts *facts, const kb_task *task, size_t index)
{
    if (kb_device_has_cpu_times(facts))
        return NAN;
    const kb_size *size = &task->sizes.items[index];
    double moving = seconds_for(size->bytes, facts->copy_bandwidth);
    double computing = computing_seconds(facts, task, size);
    /* If the tensor cores' rate is unknown, bandwidth is surely the limit only when even float32
     * arithmetic would keep up with it. */
    if (isnan(computing) && seconds_for(size->flops, facts->peak_flops) > moving)
        return NAN;
    return 1e6 * fmax(moving, computing);
}

double kb_device_limit_us(const kb_device_facts *facts, const kb_task *task)
{
    double limits_us[KB_MAX_SIZES];
    for (size_t i = 0; i < task->sizes.count; i++)
        limits_us[i] = kb_device_size_limit_us(facts, task, i);
    return kb_device_score(facts, task, limits_us);
}

/* The first row that matches counts, so a chip that is newer than the table gets the last. */
/* clang-format off */
static const kb_amd_chip chips[] = {
    /*         wave  CUs lanes      LDS  MiB VGPRs  by waves */
    {"gfx950",   64, 256,  128, 160 << 10, 256, 512,  8,  8}, /* MI350 */
    {"gfx94",    64, 304,  128,  64 << 10, 256, 512,  8,  8}, /* MI300 */
    {"gfx90a",   64, 110,  128,  64 << 10,   0, 512,  8,  8}, /* MI200 */
    {"gfx908",   64, 120,  128,  64 << 10,   0, 256,  4, 10}, /* MI100 */
    {"gfx9",     64,  60,   64,  64 << 10,   0, 256,  4, 10}, /* Vega */
    {"gfx8",     64,  36,   64,  64 << 10,   0, 256,  4, 10},
    {"gfx10",    32,  40,  128,  64 << 10, 128,   0,  0,  0}, /* RDNA 1 and 2 */
    {"gfx",      32,  48,  256,  64 << 10,  96,   0,  0,  0}, /* RDNA 3 and 4 */
};
/* clang-format on */

const kb_amd_chip *kb_amd_chip_of(const char *arch)
{
    for (size_t i = 0; arch && i < KB_COUNT(chips); i++) {
        if (kb_span_starts(kb_span_of(arch), chips[i].prefix))
            return &chips[i];
    }
    return NULL;
}
