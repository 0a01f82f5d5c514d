#include "eval/worker/sim/simulate.h"

#include "eval/worker/cpu/cpu.h"
#include "eval/worker/sim/device.h"
#include "eval/worker/sim/sample.h"

enum {
    /* These are in the units of a trace's cost, of which a second holds about twenty million. */
    LAUNCH_BUDGET = 1500000,
    LEAST_LAUNCH_BUDGET = 100000,
    WHOLE_BUDGET = 4500000, /* The timed sizes share this. */

    COPY_THREADS = 256,
};

/* A line that is read from both halves of the L2 cache is kept in both. */
#define L2_SHARE 0.6

typedef struct {
    void (*entry)(void **args);
    int line;
} launch_identity;

static struct {
    kb_sampler *sampler;
    const kb_program *program;
    const kb_binary *binary;
    kb_launch_count_list launches;
    KB_ARRAY(launch_identity) identities; /* One for each of those. */
    size_t launch_count;
    int64_t budget;
} state;

static kb_sampled_launch describe_launch(launch_identity *identity, const kb_cpu_call *call,
                                         const kb_geometry *geometry)
{
    const kb_program *program = state.program;
    kb_sampled_launch launch = {call, geometry, state.binary->functions.items[0], 0};
    *identity = (launch_identity){call->entry, (int)call->line};
    if (!program->kernel->is_host) {
        size_t index = program->plan.launches.items[state.launch_count].launch;
        identity->line = program->kernel->launches.items[index].line;
        launch.resources = state.binary->functions.items[program->functions.of_launch[index]];
    }
    int64_t left = state.budget - state.sampler->spent;
    launch.budget = KB_MAX(KB_MIN(left / 2, LAUNCH_BUDGET), LEAST_LAUNCH_BUDGET);
    return launch;
}

/* Once the budget is spent, a launch counts as another of those like it that were watched. */
static bool repeats_earlier(launch_identity identity, const kb_geometry *geometry)
{
    int64_t blocks = (int64_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
    kb_launch_counts *nearest = NULL;
    for (size_t i = 0; state.sampler->spent > state.budget && i < state.launches.count; i++) {
        kb_launch_counts *earlier = &state.launches.items[i];
        launch_identity other = state.identities.items[i];
        bool is_alike = other.entry == identity.entry && other.line == identity.line &&
                        llabs(earlier->blocks - blocks) <= blocks / 4;
        if (is_alike && (!nearest || earlier->repeats <= nearest->repeats))
            nearest = earlier;
    }
    if (nearest) {
        nearest->repeats++;
        state.sampler->has_real_data = false;
    }
    return nearest != NULL;
}

static int simulate_launch(const kb_cpu_call *call, const kb_geometry *geometry, kb_error *err)
{
    if (state.launch_count == KB_MAX_PLANNED_LAUNCHES)
        return kb_fail(err, KB_EUNSUPPORTED,
                       "the sim device cannot estimate over %d launches, nor a loop on the host "
                       "that waits for a kernel's result",
                       KB_MAX_PLANNED_LAUNCHES);
    launch_identity identity;
    kb_sampled_launch launch = describe_launch(&identity, call, geometry);
    state.launch_count++;
    if (repeats_earlier(identity, geometry))
        return KB_OK;
    kb_launch_counts counts;
    int status = kb_sample_launch(&counts, state.sampler, &launch, err);
    counts.line = identity.line;
    counts.repeats = 1;
    KB_PUSH(state.launches, counts);
    KB_PUSH(state.identities, identity);
    return status;
}

/* A copy or a memset counts as a launch that only moves memory. */
static void add_copies(int line, int64_t count, double bytes)
{
    if (count == 0)
        return;
    const kb_sim_gpu *gpu = state.sampler->gpu;
    kb_launch_counts copy = {
        .line = line,
        .repeats = count,
        .blocks = (int64_t)gpu->sm_count * gpu->threads_per_sm / COPY_THREADS,
        .threads = COPY_THREADS,
        .registers = -1,
        .resident_blocks = gpu->threads_per_sm / COPY_THREADS,
        .imbalance = 1,
    };
    KB_EXTEND_TO(copy.lines, line);
    copy.lines.items[line].of[KB_COUNT_DRAM_WRITES] = bytes / (double)count;
    KB_PUSH(state.launches, copy);
}

static int run_launches(const kb_program *program, kb_harness *harness, kb_error *err)
{
    kb_grid_divert(simulate_launch);
    int status = kb_program_launch_traced(NULL, program, harness, err);
    kb_grid_divert(NULL);
    const kb_block_trace *trace = &state.sampler->trace;
    add_copies(0, trace->host_copies, trace->host_bytes);
    for (size_t i = 0; i < program->kernel->scratch.count; i++) {
        const kb_scratch *scratch = &program->kernel->scratch.items[i];
        add_copies(scratch->line, scratch->zeroed, (double)kb_array_bytes(program->scratch[i]));
    }
    return status;
}

static void write_reply(cJSON *reply, const kb_sampler *sampler)
{
    kb_launch_counts_to_json(cJSON_AddArrayToObject(reply, "launches"), &state.launches);
    kb_json_add_number(reply, "thread_events", sampler->thread_events);
    const kb_sim_fault *fault = &sampler->trace.fault;
    if (fault->kind == KB_SIM_FAULT_NONE)
        return;
    cJSON *object = cJSON_AddObjectToObject(reply, "fault");
    kb_json_add_integer(object, "line", fault->line);
    kb_json_add_string(object, "text", fault->text);
    cJSON_AddBoolToObject(object, "is_certain", fault->kind >= KB_SIM_FAULT_RACE);
    cJSON_AddBoolToObject(object, "is_stray", fault->kind == KB_SIM_FAULT_STRAY);
}

static int watch_program(cJSON *reply, kb_sampler *sampler, kb_program *program,
                         kb_harness *harness, const kb_size *size, kb_error *err)
{
    kb_address table;
    int status = harness->backend->find_variable(&table, program->module, KB_SITE_TABLE, err);
    const kb_site_row *rows = (const kb_site_row *)table; // NOLINT(performance-no-int-to-ptr)
    if (status == KB_OK)
        status = kb_region_map_open(&sampler->trace.regions, program, harness, size,
                                    kb_cpu_link_of(program->module), rows, err);
    if (status != KB_OK)
        return status;
    kb_trace_open(&sampler->trace, rows);
    status = run_launches(program, harness, err);
    kb_trace_close(&sampler->trace);
    write_reply(reply, sampler);
    return status;
}

static int64_t budget_of_size(const kb_task *task)
{
    int64_t count = 0;
    KB_EACH (size, task->sizes)
        count += size->kind == KB_SIZE_TIME;
    return WHOLE_BUDGET / KB_MAX(count, 1);
}

int kb_sim_count(cJSON *reply, kb_harness *harness, const kb_program_source *source,
                 const kb_size *size, kb_error *err)
{
    kb_program program = {0};
    kb_sampler *sampler = KB_NEW(kb_sampler);
    sampler->gpu = kb_sim_open_gpu();
    sampler->l2.bytes = L2_SHARE * (double)kb_sim_gpu_facts(sampler->gpu).l2_bytes;
    sampler->l2.is_warm = source->task->is_timed_warm;
    sampler->has_restrict = strstr(source->source, "__restrict") || strstr(source->source, "__ldg");
    sampler->flops = size->flops;
    sampler->has_real_data = true;
    state.sampler = sampler;
    state.budget = budget_of_size(source->task);
    state.program = &program;
    state.binary = source->binary;
    int status = kb_program_load(&program, harness, source, err);
    if (status == KB_OK)
        status = watch_program(reply, sampler, &program, harness, size, err);
    kb_program_release(&program, harness);
    kb_region_map_release(&sampler->trace.regions, harness);
    kb_launch_count_list_free(&state.launches);
    free(state.identities.items);
    memset(&state, 0, sizeof state);
    free(sampler);
    return status;
}
