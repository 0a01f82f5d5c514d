/* Describes each of a kernel's launches: its time, its resources and its occupancy. */
#include "eval/host/triage/steps.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "eval/protocol/unit.h"
#include "spec/occupancy.h"

enum {
    ROUNDS = 5
};

typedef struct {
    const kb_planned_launch *first; /* NULL if the line does not run. */
    int count;
    double times_us[ROUNDS]; /* Of all its launches together. */
} row;

static void note_round(row *rows, const cJSON *parts, int round)
{
    int index = 0;
    for (size_t line = 0; line < KB_MAX_LAUNCHES; line++) {
        if (rows[line].first)
            rows[line].times_us[round] =
                kb_json_number(cJSON_GetArrayItem(parts, index++), "time_us");
    }
}

static bool time_rows(row *rows, const kb_triage_subject *subject)
{
    kb_tool_run tool_run;
    kb_tool_run_init(&tool_run, subject->context, subject->build);
    kb_round round = {.size = subject->size, .samples = 1, .expected_us = subject->time_us};
    kb_error ignored;
    int status = kb_tool_run_load_kernel(&tool_run, &ignored);
    for (int i = 0; status == KB_OK && i < ROUNDS; i++) {
        cJSON *parts = NULL;
        round.parts = &parts;
        status = kb_tool_run_round(&tool_run, &round, &ignored);
        note_round(rows, parts, i);
        cJSON_Delete(parts);
    }
    kb_tool_run_end(NULL, &tool_run);
    return status == KB_OK;
}

/* The row is borrowed until the next one is added. */
static kb_launch_details *add_row(const kb_triage_subject *subject, const char *kernel,
                                  const kb_function *function, double time_us)
{
    kb_launch_details launch = {
        .kernel = kb_strdup(kernel),
        .time_us = time_us,
        .registers = function->registers,
        .shared_bytes = function->shared_bytes,
        .spill_bytes = function->spill_bytes,
        .scalar_registers = function->scalar_registers,
        .occupancy = NAN,
    };
    kb_details *details = &subject->report->details;
    KB_PUSH(details->launches, launch);
    return &details->launches.items[details->launches.count - 1];
}

static void add_geometry(kb_launch_details *launch, const kb_device_facts *device,
                         const kb_geometry *geometry)
{
    memcpy(launch->grid, geometry->grid, sizeof launch->grid);
    memcpy(launch->block, geometry->block, sizeof launch->block);
    if (launch->shared_bytes >= 0)
        launch->shared_bytes += geometry->shared_bytes;
    int64_t threads = (int64_t)geometry->block[0] * geometry->block[1] * geometry->block[2];
    kb_occupancy occupancy =
        kb_occupancy_of(device, threads, launch->registers, launch->shared_bytes);
    launch->occupancy = occupancy.share;
    launch->limited_by = kb_strdup(occupancy.limited_by);
}

static const kb_function *function_of(const kb_triage_subject *subject, size_t line)
{
    static const kb_function unknown = {.registers = -1, .shared_bytes = -1, .spill_bytes = -1};
    const kb_build *build = subject->build;
    kb_plan_summary summary = {0};
    kb_function_numbers numbers;
    kb_error ignored;
    kb_plan_check(&summary, build->kernel, &build->config, subject->context->facts, &ignored);
    kb_number_functions(&numbers, build->kernel, &summary);
    size_t number = (size_t)numbers.of_launch[line];
    const kb_binary *binary = build->watched.image.size > 0 ? &build->watched : &build->binary;
    return number < binary->functions.count ? &binary->functions.items[number] : &unknown;
}

static void add_launch_lines(const kb_triage_subject *subject, const kb_plan *plan)
{
    row rows[KB_MAX_LAUNCHES] = {0};
    KB_EACH (planned, plan->launches) {
        if (rows[planned->launch].count++ == 0)
            rows[planned->launch].first = planned;
    }
    bool is_alone = plan->launches.count == 1;
    bool is_sim = kb_device_is_sim(subject->context->facts);
    bool is_traced = !is_alone && !is_sim && !isnan(subject->time_us) && time_rows(rows, subject);
    const kb_details *details = &subject->report->details;
    const kb_kernel *kernel = subject->build->kernel;
    for (size_t line = 0; line < kernel->launches.count; line++) {
        if (!rows[line].first)
            continue;
        const kb_launch *source = &kernel->launches.items[line];
        double traced_us = is_traced ? kb_median(rows[line].times_us, ROUNDS) : NAN;
        if (is_sim)
            traced_us = kb_named_numbers_get(kb_details_launch_times(details, details->size),
                                             source->function);
        kb_launch_details *launch = add_row(subject, source->function, function_of(subject, line),
                                            is_alone ? subject->time_us : traced_us);
        launch->line = source->line;
        launch->count = rows[line].count;
        add_geometry(launch, subject->context->facts, &rows[line].first->geometry);
    }
}

/* A host function launches out of our sight, so each kernel of its file gets a row with no time. */
static void add_host_function(const kb_triage_subject *subject)
{
    const char *name = subject->build->kernel->launches.items[0].function;
    add_row(subject, name, function_of(subject, 0), subject->time_us);
    KB_EACH (kernel, subject->build->binary.kernels)
        add_row(subject, kernel->symbol, kernel, NAN);
}

static void add_triton_kernels(const kb_triage_subject *subject, const kb_size *size)
{
    const kb_named_numbers *times_us =
        kb_details_launch_times(&subject->report->details, size->label);
    const kb_binary *binary = &subject->build->binary;
    for (size_t i = 1; i < binary->functions.count; i++) {
        const kb_function *function = &binary->functions.items[i];
        add_row(subject, function->symbol, function,
                kb_named_numbers_get(times_us, function->symbol));
    }
}

void kb_triage_launches(const kb_triage_subject *subject)
{
    const kb_build *build = subject->build;
    const kb_size *size = &subject->context->task->sizes.items[subject->size];
    free(subject->report->details.size);
    subject->report->details.size = kb_strdup(size->label);
    kb_plan plan;
    kb_error ignored;
    kb_plan_make(&plan, build->kernel, &build->config, size, subject->context->facts, &ignored);
    if (build->kernel->is_host)
        add_host_function(subject);
    else if (plan.launches.count > 0)
        add_launch_lines(subject, &plan);
    if (build->kernel->is_python)
        add_triton_kernels(subject, size);
    kb_plan_free(&plan);
}
