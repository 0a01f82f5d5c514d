#include "core/engine/bottleneck.h"

#include <math.h>
#include <string.h>

/* CUDAMaster's cut: a unit that works at more than this share of its peak is a bottleneck. */
#define BUSY_PERCENT 30

static void add_line(cJSON *object, const char *name, const char *text)
{
    char *printable = kb_text_printable(text);
    printable[strcspn(printable, "\n")] = '\0';
    kb_json_add_string(object, name, printable);
    free(printable);
}

static void add_metric(cJSON *list, const cJSON *metric)
{
    if (!metric->string || !cJSON_IsNumber(metric))
        return;
    cJSON *item = kb_json_append_object(list);
    add_line(item, "name", metric->string);
    kb_json_add_number(item, "value", metric->valuedouble);
}

static bool describe_profile(cJSON *facts, const cJSON *profile)
{
    const char *class = kb_json_string(profile, "class");
    if (!*class || strcmp(class, "unknown") == 0)
        return false;
    bool is_estimate = kb_json_bool(profile, "estimated");
    char *line = kb_format("%s (%s)", class,
                           is_estimate ? "an estimate, not from counters" : "from the profiler");
    add_line(facts, "bottleneck", line);
    free(line);

    cJSON *list = cJSON_AddArrayToObject(facts, "profile");
    const cJSON *metrics = kb_json_get(profile, "metrics");
    const cJSON *metric;
    cJSON_ArrayForEach (metric, metrics)
        add_metric(list, metric);
    return true;
}

typedef struct {
    double memory;  /* Percentages of the device's peak; NaN if the task does not give the work. */
    double compute; /* Of float32's, which tensor cores can pass. */
    double tensor;
} load;

static load estimate_load(const kb_state *state, const kb_task *task, kb_id candidate)
{
    const kb_device_facts *device = kb_state_device(state);
    double memory_us[KB_MAX_SIZES];
    double compute_us[KB_MAX_SIZES];
    for (size_t i = 0; i < task->sizes.count; i++) {
        memory_us[i] = 1e6 * task->sizes.items[i].bytes / device->copy_bandwidth;
        compute_us[i] = 1e6 * task->sizes.items[i].flops / device->peak_flops;
    }
    double time_us = kb_state_candidate(state, candidate)->time_us;
    double memory = 100 * kb_device_score(device, task, memory_us) / time_us;
    double compute = 100 * kb_device_score(device, task, compute_us) / time_us;
    double gain = kb_device_peak_flops(device, task) / device->peak_flops;
    return (load){
        .memory = isfinite(memory) ? memory : NAN,
        .compute = isfinite(compute) ? compute : NAN,
        .tensor = gain > 1 && isfinite(compute) ? compute / gain : NAN,
    };
}

static const char *classify(load used)
{
    if (!(fmax(used.memory, used.compute) > BUSY_PERCENT))
        return "latency, or needless work";
    return isnan(used.memory) || used.compute > used.memory ? "compute" : "memory bandwidth";
}

static void describe_roofline(cJSON *facts, load used)
{
    if (isnan(used.memory) && isnan(used.compute))
        return;
    kb_buffer line = {0};
    kb_buffer_printf(&line, "%s (a roofline estimate, not a profile", classify(used));
    if (!isnan(used.memory))
        kb_buffer_printf(&line, "; the needed bytes move at %.0f%% of the bandwidth", used.memory);
    if (!isnan(used.compute))
        kb_buffer_printf(&line, "; the needed arithmetic runs at %.0f%% of the float32 peak",
                         used.compute);
    if (!isnan(used.tensor))
        kb_buffer_printf(&line, ", and %.0f%% of the tensor cores'", used.tensor);
    kb_buffer_putc(&line, ')');
    kb_json_add_string(facts, "bottleneck", line.data);
    kb_buffer_free(&line);
}

void kb_bottleneck_describe(cJSON *facts, const kb_engine *engine, kb_id candidate)
{
    const kb_state *state = kb_search_state(engine);
    cJSON *details = kb_search_inspection(engine, candidate);
    bool is_profiled = describe_profile(facts, kb_json_get(details, "profile"));
    cJSON_Delete(details);
    if (!is_profiled && !kb_device_is_cpu(kb_state_device(state)))
        describe_roofline(facts, estimate_load(state, kb_search_task(engine), candidate));
}
