#include "core/device.h"

#include <math.h>
#include <string.h>

/* Reading alone is faster than a copy, and clocks can run above their rating. */
#define FLOOR_SHARE 0.8

/* Dense 16-bit products on tensor cores, over float32 without them, at the same clock. */
#define TENSOR_GAIN 16.0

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
    return facts->kind && strcmp(facts->kind, "cpu") == 0;
}

static bool has_kind(const kb_task *task, kb_size_kind kind)
{
    KB_EACH (size, task->sizes) {
        if (size->kind == kind)
            return true;
    }
    return false;
}

/* The one size that is timed where the time sizes are not: the largest check size, or for want of
 * one, the smallest time size. */
static size_t stand_in(const kb_task *task)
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

bool kb_device_times(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    if (kb_device_is_cpu(facts) || !has_kind(task, KB_SIZE_TIME))
        return size == stand_in(task);
    return task->sizes.items[size].kind == KB_SIZE_TIME;
}

bool kb_device_runs(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    return task->sizes.items[size].kind != KB_SIZE_TIME || kb_device_times(facts, task, size);
}

double kb_device_share(const kb_device_facts *facts, const kb_task *task, size_t size)
{
    double weights = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        if (kb_device_times(facts, task, i))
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
        if (!kb_device_times(facts, task, i) || task->sizes.items[i].weight == 0)
            continue;
        logarithms += task->sizes.items[i].weight * log(times_us[i]);
        weights += task->sizes.items[i].weight;
        only = times_us[i];
        count++;
    }
    /* A lone time is returned to the last bit, so that it equals its measurement. */
    return count > 1 ? exp(logarithms / weights) : only;
}

static double seconds_for(double amount, double rate)
{
    return rate > 0 ? amount / rate : NAN;
}

/* In bytes: of the narrowest buffer, or of the precision that the task allows, if that is less. */
static size_t narrowest_number(const kb_task *task)
{
    size_t bytes = sizeof(float);
    if (task->precision_rtol > kb_dtype_default_rtol(KB_F32))
        bytes = task->precision_rtol > kb_dtype_default_rtol(KB_BF16) ? 1 : 2;
    KB_EACH (arg, task->args) {
        size_t size = kb_dtype_size(arg->shape.type);
        bool is_index = size > 1 && !kb_dtype_is_real(arg->shape.type);
        if (arg->access != KB_ACCESS_SCALAR && !is_index)
            bytes = KB_MIN(bytes, size);
    }
    return bytes;
}

/* On other chips the tensor cores' rate differs from one product to the next. */
static bool has_known_tensor_rate(const kb_device_facts *facts)
{
    kb_span arch = kb_span_of(facts->arch ? facts->arch : "");
    return kb_span_starts(arch, "sm_80") || kb_span_starts(arch, "sm_90");
}

double kb_device_peak_flops(const kb_device_facts *facts, const kb_task *task)
{
    size_t bytes = narrowest_number(task);
    if (bytes == sizeof(float))
        return facts->peak_flops;
    return bytes == 2 && has_known_tensor_rate(facts) ? TENSOR_GAIN * facts->peak_flops : NAN;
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
    if (kb_device_is_cpu(facts))
        return NAN;
    const kb_size *size = &task->sizes.items[index];
    double moving = seconds_for(size->bytes, facts->copy_bandwidth);
    return 1e6 * fmax(moving, computing_seconds(facts, task, size));
}

double kb_device_limit_us(const kb_device_facts *facts, const kb_task *task)
{
    double limits_us[KB_MAX_SIZES];
    for (size_t i = 0; i < task->sizes.count; i++)
        limits_us[i] = kb_device_size_limit_us(facts, task, i);
    return kb_device_score(facts, task, limits_us);
}
