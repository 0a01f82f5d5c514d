/* What the evaluator found out about a kernel besides its status and its times. A session stores it
 * as JSON, and `check --json` prints the same JSON; docs/triage.md lists the keys.
 *
 * A zeroed kb_details is empty. It owns all its strings, and a NULL string is one that is
 * absent. */
#ifndef KB_CORE_DETAILS_H
#define KB_CORE_DETAILS_H

#include "base/json.h"
#include "base/record.h"
#include "core/findings.h"

typedef enum {
    KB_BOTTLENECK_UNKNOWN,
    KB_BOTTLENECK_COMPUTE,
    KB_BOTTLENECK_LATENCY,
    KB_BOTTLENECK_BANDWIDTH,
} kb_bottleneck;

extern const char *const kb_bottleneck_names[]; /* As JSON has them. The list ends with NULL. */

/* How busy a kernel keeps a device, as percentages of its peaks. Either is NaN if unknown. */
typedef struct {
    double compute_percent;
    double memory_percent;
    bool is_estimated; /* They come from the task's flops and bytes, and not from counters. */
} kb_utilization;

/* The one rule that names what holds a kernel back. Profiles and prompts both use it. */
kb_bottleneck kb_bottleneck_classify(kb_utilization used);

typedef struct {
    char *name;
    double value;
} kb_named_number;

typedef KB_ARRAY(kb_named_number) kb_named_numbers;

/* Copies the name. If the list has that name already, the value is added to its number. */
void kb_named_numbers_add(kb_named_numbers *list, const char *name, double value);
double kb_named_numbers_get(const kb_named_numbers *list, const char *name); /* NaN if absent. */

/* How the time at one size divides among the GPU functions that a kernel launches. */
typedef struct {
    char *size;
    kb_named_numbers times_us;
} kb_size_launch_times;

/* One `//@ launch` line, or one GPU function of a kernel that makes its own launches. */
typedef struct {
    char *kernel;
    double time_us;    /* NaN if unknown. */
    int64_t registers; /* These three are negative if unknown. */
    int64_t shared_bytes;
    int64_t spill_bytes;
    int64_t scalar_registers; /* 0 except on AMD's GPUs. */

    /* The rest is only known of a `//@ launch` line. In any other row, `count` is 0. */
    int line;
    int count; /* How often the line runs. */
    uint32_t grid[3];
    uint32_t block[3];
    double occupancy; /* From 0 to 1, or NaN. */
    char *limited_by;
} kb_launch_details;

typedef struct {
    kb_bottleneck bottleneck;
    bool is_estimated; /* It does not come from the GPU's counters. */
    char *simulated;   /* The GPU that the sim device imitated, if the findings are from there. */
    kb_findings findings;
    kb_line_costs lines; /* Empty if the time is not known by line. */
    kb_named_numbers metrics;
    char *kernel;        /* The launch whose counters were read. */
    char *why_estimated; /* Why the counters could not be read. */
} kb_profile;

kb_profile *kb_profile_new(kb_utilization used); /* With its bottleneck, and no findings yet. */
void kb_profile_add_metric(kb_profile *profile, const char *label, double value); /* If finite. */
void kb_profile_free(kb_profile *profile); /* Accepts NULL. */

/* Whether findings were looked for. An empty list then means that nothing stands out. */
bool kb_profile_has_diagnosis(const kb_profile *profile); /* Accepts NULL. */

/* Appends a sentence on where the findings come from, without a newline. */
void kb_profile_describe_source(kb_buffer *out, const kb_profile *profile);

/* Appends the lines that say why the kernel is slow: that sentence, and then the findings. They
 * quote the source, unless it is NULL. */
void kb_profile_describe(kb_buffer *out, const kb_profile *profile, const char *source);

typedef struct {
    KB_ARRAY(kb_size_launch_times) launch_times;

    bool has_gpu_state; /* Whether the next three were read just after the timing. */
    double sm_clock_mhz;
    bool is_throttled;
    bool is_busy; /* Another process was using the GPU. */

    char *why_too_fast; /* Why the time seems shorter than the hardware allows. */
    char *torch;        /* The versions that ran a Python kernel. */
    char *triton;
    char *baseline_error;
    double baseline_us; /* 0 if no baseline was timed. */
    char *sanitizer;    /* What compute-sanitizer found, or why it did not run. */

    char *size; /* The size that the launches and the profile describe. */
    KB_ARRAY(kb_launch_details) launches;
    char *compiler_warning; /* A warning from compiling. */
    kb_profile *profile;
    char *ptx;
    char *sass;
    char *assembly; /* For AMD's GPUs. */

    cJSON *other; /* An object of the keys that this version does not know, kept as they were. */
} kb_details;

void kb_details_free(kb_details *details); /* Leaves it empty. */

/* The parts at one size, which are empty if there are none. Borrowed. */
const kb_named_numbers *kb_details_launch_times(const kb_details *details, const char *size);

/* Forgets any earlier parts at that size, and returns the empty list to add to. */
kb_named_numbers *kb_details_new_launch_times(kb_details *details, const char *size);

/* Always an object, with only the keys that apply. The caller deletes it. */
cJSON *kb_details_to_json(const kb_details *details);

/* Anything but an object, NULL included, gives empty details. The caller frees the result. */
kb_details kb_details_from_json(const cJSON *json);

#endif
