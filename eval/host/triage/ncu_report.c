/* Picks the launches that matter, and weighs their findings by their share of the time. */
#include "eval/host/triage/ncu_report.h"

#include <math.h>

#include "base/file.h"
#include "eval/host/triage/diagnose.h"

#define LEAST_SHARE 0.15
#define LAUNCH_US 1.7 /* What one more small launch adds on an H100. */

enum {
    FEWEST_FOR_OVERHEAD = 4
};

static const struct {
    kb_metric metric;
    const char *label;
} shown_metrics[] = {
    {KB_METRIC_SM_PERCENT, "SM throughput %"},
    {KB_METRIC_DRAM_PERCENT, "DRAM throughput %"},
    {KB_METRIC_MEMORY_PERCENT, "Memory throughput %"},
    {KB_METRIC_L1_PERCENT, "L1 throughput %"},
    {KB_METRIC_ISSUE_PERCENT, "Issue slots busy %"},
    {KB_METRIC_OCCUPANCY_PERCENT, "Achieved occupancy %"},
};

bool kb_launch_is_worth_profiling(double share)
{
    return share >= LEAST_SHARE;
}

kb_span kb_plain_function_name(kb_span name)
{
    kb_span last = {name.data, 0};
    while ((name = kb_span_trim(name)).size > 0) {
        kb_span word = kb_span_take_name(&name);
        last = word.size > 0 ? word : last;
        if (kb_span_take(&name, "<unnamed>") || kb_span_take(&name, "(anonymous namespace)"))
            continue;
        if (name.size == 0 || kb_span_take(&name, "<") || kb_span_take(&name, "("))
            break;
        name = kb_span_from(name, word.size > 0 ? 0 : 1);
    }
    return last;
}

/* All the launches of one GPU function. The longest of them stands for the rest. */
typedef struct {
    const kb_counted_launch *longest;
    double time_us;
    int launch_line;
} function;

typedef KB_ARRAY(function) functions;

static double duration_us(const kb_counted_launch *launch)
{
    return launch->metrics[KB_METRIC_DURATION_NS] / 1000;
}

static void add_launch(functions *all, const kb_counted_launch *launch)
{
    KB_EACH (known, *all) {
        if (!kb_span_equal(known->longest->kernel, launch->kernel))
            continue;
        known->time_us += duration_us(launch);
        if (duration_us(launch) > duration_us(known->longest))
            known->longest = launch;
        return;
    }
    KB_PUSH(*all, (function){launch, duration_us(launch), 0});
}

static double blocks_of(const kb_launch_details *row)
{
    return (double)row->grid[0] * row->grid[1] * row->grid[2];
}

/* The profiler may have seen only the first launches of a loop, which the evaluator timed whole. */
static void match_launch_lines(function *self, const kb_details *details)
{
    kb_span name = kb_plain_function_name(self->longest->kernel);
    double looped_us = 0;
    KB_EACH (row, details->launches) {
        if (row->count == 0 ||
            !kb_span_equal(kb_plain_function_name(kb_span_of(row->kernel)), name))
            continue;
        if (self->launch_line == 0 || blocks_of(row) == self->longest->metrics[KB_METRIC_BLOCKS])
            self->launch_line = row->line;
        if (row->count > 1)
            looped_us += fmax(row->time_us, 0);
    }
    self->time_us = fmax(self->time_us, looped_us);
}

static bool has_float64(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (arg->shape.type == KB_F64)
            return true;
    }
    return false;
}

static void diagnose_function(kb_profile *profile, const kb_ncu_report *report,
                              const function *self, double share)
{
    char *id = kb_span_dup(self->longest->id);
    char *page = report->read_source_page(id, report->payload);
    kb_instructions instructions = kb_counters_read_instructions(page, kb_path_name(report->file));
    const kb_device_facts *device = report->device;
    kb_profiled_launch launch = {
        .metrics = self->longest->metrics,
        .instructions = &instructions,
        .share = share,
        .launch_line = self->launch_line,
        .sm_count = device->sm_count,
        .max_threads_per_sm = device->max_threads_per_sm,
        .may_use_tensor_cores = kb_device_peak_flops(device, report->task) > device->peak_flops,
        .needs_float64 = has_float64(report->task),
    };
    kb_diagnose(profile, &launch);
    free(instructions.items);
    free(page);
    free(id);
}

static void find_launch_overhead(kb_profile *profile, const kb_ncu_report *report)
{
    const kb_launch_details *commonest = NULL;
    int count = 0;
    KB_EACH (row, report->launches->launches) {
        count += row->count;
        commonest = !commonest || row->count > commonest->count ? row : commonest;
    }
    if (commonest && count >= FEWEST_FOR_OVERHEAD)
        kb_findings_add(&profile->findings, KB_FINDING_LAUNCH_OVERHEAD, commonest->line,
                        (count - 1) * LAUNCH_US / report->time_us, "%d launches of %s on average",
                        count, kb_label_time(report->time_us / count).text);
}

static kb_profile *profile_of_launch(const kb_counted_launch *launch)
{
    const double *metrics = launch->metrics;
    double memory = fmax(metrics[KB_METRIC_DRAM_PERCENT], metrics[KB_METRIC_MEMORY_PERCENT]);
    kb_profile *profile =
        kb_profile_new((kb_utilization){metrics[KB_METRIC_SM_PERCENT], memory, false});
    profile->kernel = kb_span_dup(launch->kernel);
    for (size_t i = 0; i < KB_COUNT(shown_metrics); i++)
        kb_profile_add_metric(profile, shown_metrics[i].label, metrics[shown_metrics[i].metric]);
    return profile;
}

static int costliest_first(const void *first, const void *second)
{
    double difference = ((const function *)second)->time_us - ((const function *)first)->time_us;
    return (difference > 0) - (difference < 0);
}

static kb_profile *profile_of_functions(functions *all, const kb_ncu_report *report)
{
    double total_us = 0;
    KB_EACH (one, *all) {
        match_launch_lines(one, report->launches);
        total_us += one->time_us;
    }
    /* Launches that were not profiled count too. With one launch, the two clocks only disagree. */
    if (report->launches->launches.count > 1)
        total_us = fmax(total_us, report->time_us);
    qsort(all->items, all->count, sizeof *all->items, costliest_first);
    kb_profile *profile = profile_of_launch(all->items[0].longest);
    KB_EACH (one, *all) {
        if (one == all->items || kb_launch_is_worth_profiling(one->time_us / total_us))
            diagnose_function(profile, report, one, one->time_us / total_us);
    }
    find_launch_overhead(profile, report);
    return profile;
}

int kb_ncu_report_profile(kb_profile **out, const kb_ncu_report *report, kb_error *err)
{
    kb_counted_launches launches;
    functions all = {0};
    int status = kb_counters_read_launches(&launches, report->details_page, err);
    KB_EACH (launch, launches)
        add_launch(&all, launch);
    *out = all.count > 0 ? profile_of_functions(&all, report) : NULL;
    free(all.items);
    free(launches.items);
    return status;
}
