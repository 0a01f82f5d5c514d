/* A verdict's details: the classification of a bottleneck, and the conversion to and from JSON. */
#include "core/details.h"

#include <math.h>
#include <string.h>

/* The classes of bottleneck, and this threshold between them, are CUDAMaster's. */
#define BUSY_PERCENT 30

const char *const kb_bottleneck_names[] = {"unknown", "compute", "memory latency",
                                           "memory bandwidth", NULL};

kb_bottleneck kb_bottleneck_classify(kb_utilization used)
{
    /* With a profiler's counters, busy SMs mean "compute" whatever the memory does, as in the
     * CUDAMaster paper. An estimate's two shares are comparable, so there the larger one decides.
     */
    bool is_nearer_memory_limit = used.is_estimated && used.memory_percent >= used.compute_percent;
    if (used.compute_percent > BUSY_PERCENT && !is_nearer_memory_limit)
        return KB_BOTTLENECK_COMPUTE;
    if (isnan(used.memory_percent))
        return KB_BOTTLENECK_UNKNOWN;
    return used.memory_percent < BUSY_PERCENT ? KB_BOTTLENECK_LATENCY : KB_BOTTLENECK_BANDWIDTH;
}

static kb_named_number *find_number(const kb_named_numbers *list, const char *name)
{
    KB_EACH (item, *list) {
        if (strcmp(item->name, name) == 0)
            return item;
    }
    return NULL;
}

void kb_named_numbers_add(kb_named_numbers *list, const char *name, double value)
{
    kb_named_number *earlier = find_number(list, name);
    if (earlier)
        earlier->value += value;
    else
        KB_PUSH(*list, (kb_named_number){kb_strdup(name), value});
}

double kb_named_numbers_get(const kb_named_numbers *list, const char *name)
{
    const kb_named_number *item = find_number(list, name);
    return item ? item->value : NAN;
}

static void free_numbers(kb_named_numbers *list)
{
    KB_EACH (item, *list)
        free(item->name);
    free(list->items);
    *list = (kb_named_numbers){0};
}

kb_profile *kb_profile_new(kb_utilization used)
{
    kb_profile *profile = KB_NEW(kb_profile);
    profile->bottleneck = kb_bottleneck_classify(used);
    profile->is_estimated = used.is_estimated;
    return profile;
}

void kb_profile_add_metric(kb_profile *profile, const char *label, double value)
{
    if (isfinite(value))
        kb_named_numbers_add(&profile->metrics, label, round(100 * value) / 100);
}

void kb_profile_free(kb_profile *profile)
{
    if (!profile)
        return;
    free(profile->simulated);
    kb_findings_free(&profile->findings);
    free(profile->lines.items);
    free_numbers(&profile->metrics);
    free(profile->kernel);
    free(profile->why_estimated);
    free(profile);
}

bool kb_profile_has_diagnosis(const kb_profile *profile)
{
    return profile && (profile->findings.count > 0 || profile->lines.count > 0);
}

void kb_profile_describe_source(kb_buffer *out, const kb_profile *profile)
{
    if (profile->simulated)
        kb_buffer_printf(out, "Estimated by a simulation (%s)", profile->simulated);
    else if (profile->is_estimated)
        kb_buffer_puts(out, "Estimated from the roofline");
    else
        kb_buffer_puts(out, "Measured by Nsight Compute");
    if (profile->why_estimated)
        kb_buffer_printf(out, ", since %s", profile->why_estimated);
    kb_buffer_putc(out, '.');
}

void kb_profile_describe(kb_buffer *out, const kb_profile *profile, const char *source)
{
    kb_profile_describe_source(out, profile);
    kb_buffer_putc(out, '\n');
    kb_findings_describe(out, &profile->findings, source);
    if (kb_profile_has_diagnosis(profile) && profile->findings.count == 0)
        kb_buffer_puts(out, "  No line has a fault that costs much.\n");
}

void kb_details_free(kb_details *details)
{
    KB_EACH (parts, details->launch_times) {
        free(parts->size);
        free_numbers(&parts->times_us);
    }
    free(details->launch_times.items);
    KB_EACH (launch, details->launches) {
        free(launch->kernel);
        free(launch->limited_by);
    }
    free(details->launches.items);
    char *texts[] = {details->why_too_fast,     details->torch,     details->triton,
                     details->baseline_error,   details->sanitizer, details->size,
                     details->compiler_warning, details->ptx,       details->sass,
                     details->assembly};
    for (size_t i = 0; i < KB_COUNT(texts); i++)
        free(texts[i]);
    kb_profile_free(details->profile);
    cJSON_Delete(details->other);
    *details = (kb_details){0};
}

static kb_size_launch_times *find_parts(const kb_details *details, const char *size)
{
    KB_EACH (parts, details->launch_times) {
        if (strcmp(parts->size, size) == 0)
            return parts;
    }
    return NULL;
}

const kb_named_numbers *kb_details_launch_times(const kb_details *details, const char *size)
{
    static const kb_named_numbers none;
    const kb_size_launch_times *parts = find_parts(details, size);
    return parts ? &parts->times_us : &none;
}

kb_named_numbers *kb_details_new_launch_times(kb_details *details, const char *size)
{
    if (!find_parts(details, size))
        KB_PUSH(details->launch_times, (kb_size_launch_times){.size = kb_strdup(size)});
    kb_named_numbers *times_us = &find_parts(details, size)->times_us;
    free_numbers(times_us);
    return times_us;
}

/* Writing JSON. The screen lists the keys in the order in which they are added here. */

static void add_text(cJSON *object, const char *name, const char *text)
{
    if (text)
        kb_json_add_string(object, name, text);
}

static void add_count(cJSON *object, const char *name, int64_t count)
{
    kb_json_add_number(object, name, count < 0 ? NAN : (double)count);
}

static void add_numbers(cJSON *object, const char *name, const kb_named_numbers *list)
{
    cJSON *numbers = cJSON_AddObjectToObject(object, name);
    KB_EACH (item, *list)
        kb_json_add_number(numbers, item->name, item->value);
}

static void add_extents(cJSON *object, const char *name, const uint32_t extents[3])
{
    const double numbers[] = {extents[0], extents[1], extents[2]};
    cJSON_AddItemToObject(object, name, cJSON_CreateDoubleArray(numbers, KB_COUNT(numbers)));
}

static void add_launch(cJSON *object, const kb_launch_details *launch)
{
    bool is_launch_line = launch->count > 0;
    kb_json_add_string(object, "kernel", launch->kernel);
    if (is_launch_line) {
        kb_json_add_integer(object, "line", launch->line);
        kb_json_add_integer(object, "count", launch->count);
    }
    kb_json_add_number(object, "time_us", launch->time_us);
    if (is_launch_line) {
        add_extents(object, "grid", launch->grid);
        add_extents(object, "block", launch->block);
    }
    add_count(object, "registers", launch->registers);
    add_count(object, "shared_bytes", launch->shared_bytes);
    add_count(object, "spill_bytes", launch->spill_bytes);
    if (launch->scalar_registers > 0)
        add_count(object, "scalar_registers", launch->scalar_registers);
    if (is_launch_line) {
        kb_json_add_number(object, "occupancy", launch->occupancy);
        kb_json_add_string(object, "limited_by", launch->limited_by);
    }
}

static void add_profile(cJSON *object, const kb_profile *profile)
{
    kb_json_add_string(object, "class", kb_bottleneck_names[profile->bottleneck]);
    cJSON_AddBoolToObject(object, "estimated", profile->is_estimated);
    add_text(object, "simulated", profile->simulated);
    cJSON_AddItemToObject(object, "findings", kb_findings_to_json(&profile->findings));
    if (profile->lines.count > 0)
        cJSON_AddItemToObject(object, "lines", kb_line_costs_to_json(&profile->lines));
    add_numbers(object, "metrics", &profile->metrics);
    add_text(object, "kernel", profile->kernel);
    add_text(object, "why_estimated", profile->why_estimated);
}

static void add_timing(cJSON *json, const kb_details *details)
{
    cJSON *sizes =
        details->launch_times.count > 0 ? cJSON_AddObjectToObject(json, "parts_us") : NULL;
    KB_EACH (parts, details->launch_times)
        add_numbers(sizes, parts->size, &parts->times_us);
    if (details->has_gpu_state) {
        kb_json_add_number(json, "sm_clock_mhz", details->sm_clock_mhz);
        cJSON_AddBoolToObject(json, "throttled", details->is_throttled);
        cJSON_AddBoolToObject(json, "busy", details->is_busy);
    }
    add_text(json, "suspect", details->why_too_fast);
    add_text(json, "torch", details->torch);
    add_text(json, "triton", details->triton);
    add_text(json, "baseline_error", details->baseline_error);
    if (details->baseline_us > 0)
        kb_json_add_number(json, "baseline_us", details->baseline_us);
}

static void add_triage(cJSON *json, const kb_details *details)
{
    add_text(json, "sanitizer", details->sanitizer);
    add_text(json, "size", details->size);
    if (details->size || details->launches.count > 0) {
        cJSON *launches = cJSON_AddArrayToObject(json, "launches");
        KB_EACH (launch, details->launches)
            add_launch(kb_json_append_object(launches), launch);
    }
    add_text(json, "remark", details->compiler_warning);
    if (details->profile)
        add_profile(cJSON_AddObjectToObject(json, "profile"), details->profile);
    add_text(json, "ptx", details->ptx);
    add_text(json, "sass", details->sass);
    add_text(json, "assembly", details->assembly);
}

cJSON *kb_details_to_json(const kb_details *details)
{
    cJSON *json = cJSON_CreateObject();
    add_timing(json, details);
    add_triage(json, details);
    const cJSON *item;
    cJSON_ArrayForEach (item, details->other)
        cJSON_AddItemToObject(json, item->string, cJSON_Duplicate(item, true));
    return json;
}

/* Reading JSON. */

static int64_t read_count(const cJSON *object, const char *name)
{
    return isnan(kb_json_number(object, name)) ? -1 : kb_json_integer(object, name);
}

static void read_numbers(kb_named_numbers *out, const cJSON *object)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, object) {
        if (item->string)
            kb_named_numbers_add(out, item->string, cJSON_GetNumberValue(item));
    }
}

static void read_extents(uint32_t out[3], const cJSON *array)
{
    for (int i = 0; i < 3; i++) {
        double extent = cJSON_GetNumberValue(cJSON_GetArrayItem(array, i));
        out[i] = extent >= 0 && extent <= UINT32_MAX ? (uint32_t)extent : 0;
    }
}

static kb_launch_details read_launch(const cJSON *object)
{
    kb_launch_details launch = {
        .kernel = kb_strdup(kb_json_string(object, "kernel")),
        .time_us = kb_json_number(object, "time_us"),
        .registers = read_count(object, "registers"),
        .shared_bytes = read_count(object, "shared_bytes"),
        .spill_bytes = read_count(object, "spill_bytes"),
        .scalar_registers = kb_json_integer(object, "scalar_registers"),
        .line = (int)kb_json_integer(object, "line"),
        .count = (int)kb_json_integer(object, "count"),
        .occupancy = kb_json_number(object, "occupancy"),
        .limited_by = kb_json_copy_string(object, "limited_by"),
    };
    read_extents(launch.grid, kb_json_get(object, "grid"));
    read_extents(launch.block, kb_json_get(object, "block"));
    return launch;
}

static kb_profile *read_profile(const cJSON *object)
{
    if (!cJSON_IsObject(object))
        return NULL;
    int bottleneck = kb_enum_find(kb_bottleneck_names, kb_json_string(object, "class"));
    kb_profile *profile = KB_NEW(kb_profile);
    profile->bottleneck = bottleneck < 0 ? KB_BOTTLENECK_UNKNOWN : (kb_bottleneck)bottleneck;
    profile->is_estimated = kb_json_bool(object, "estimated");
    profile->simulated = kb_json_copy_string(object, "simulated");
    profile->findings = kb_findings_from_json(kb_json_get(object, "findings"));
    profile->lines = kb_line_costs_from_json(kb_json_get(object, "lines"));
    read_numbers(&profile->metrics, kb_json_get(object, "metrics"));
    profile->kernel = kb_json_copy_string(object, "kernel");
    profile->why_estimated = kb_json_copy_string(object, "why_estimated");
    return profile;
}

/* Keeps every key of the JSON that writing the typed fields would not bring back. */
static void keep_other_keys(kb_details *details, const cJSON *json)
{
    cJSON *known = kb_details_to_json(details);
    const cJSON *item;
    cJSON_ArrayForEach (item, json) {
        if (kb_json_get(known, item->string))
            continue;
        if (!details->other)
            details->other = cJSON_CreateObject();
        cJSON_AddItemToObject(details->other, item->string, cJSON_Duplicate(item, true));
    }
    cJSON_Delete(known);
}

kb_details kb_details_from_json(const cJSON *json)
{
    if (!cJSON_IsObject(json))
        return (kb_details){0};
    kb_details details = {
        .has_gpu_state = kb_json_get(json, "throttled") != NULL,
        .sm_clock_mhz = kb_json_number(json, "sm_clock_mhz"),
        .is_throttled = kb_json_bool(json, "throttled"),
        .is_busy = kb_json_bool(json, "busy"),
        .why_too_fast = kb_json_copy_string(json, "suspect"),
        .torch = kb_json_copy_string(json, "torch"),
        .triton = kb_json_copy_string(json, "triton"),
        .baseline_error = kb_json_copy_string(json, "baseline_error"),
        .baseline_us = fmax(kb_json_number(json, "baseline_us"), 0),
        .sanitizer = kb_json_copy_string(json, "sanitizer"),
        .size = kb_json_copy_string(json, "size"),
        .compiler_warning = kb_json_copy_string(json, "remark"),
        .profile = read_profile(kb_json_get(json, "profile")),
        .ptx = kb_json_copy_string(json, "ptx"),
        .sass = kb_json_copy_string(json, "sass"),
        .assembly = kb_json_copy_string(json, "assembly"),
    };
    const cJSON *sizes = kb_json_get(json, "parts_us");
    const cJSON *launches = kb_json_get(json, "launches");
    const cJSON *item;
    cJSON_ArrayForEach (item, sizes) {
        if (item->string)
            read_numbers(kb_details_new_launch_times(&details, item->string), item);
    }
    cJSON_ArrayForEach (item, launches)
        KB_PUSH(details.launches, read_launch(item));
    keep_other_keys(&details, json);
    return details;
}
