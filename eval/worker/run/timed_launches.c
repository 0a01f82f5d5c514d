#include "eval/worker/run/timed_launches.h"

#include "base/clock.h"
#include "base/hash.h"
#include "eval/worker/run/guarded.h"

enum {
    LAUNCHES_PER_FLUSH = 6,
    MOST_FLUSHES = 32,
    /* The number of flushes that keep the device busy while the host queues a launch. On a busy
     * host, one call can take most of a millisecond. */
    HEAD_START = 64,
    LEAST_HEAD_START = 8,
};

/* A task that is timed on a warm cache needs only the delay of a flush. */
#define FLUSH_SECONDS 40e-6 /* On the fastest GPUs. */
#define HEAD_START_MARGIN 6

static int flush(kb_harness *harness, const kb_task *task, size_t count, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < count; i++)
        status = task->is_timed_warm ? kb_harness_pause(harness, err)
                                     : kb_harness_flush_cache(harness, err);
    return status;
}

/* The flush also keeps the device busy while the host queues the launches, so that the host's delay
 * is not timed. A kernel with many launches therefore gets more flushes. */
static int empty_cache(kb_harness *harness, const kb_program *program, kb_error *err)
{
    size_t count = KB_MIN(1 + program->plan.launches.count / LAUNCHES_PER_FLUSH, MOST_FLUSHES);
    return flush(harness, program->kernel->task, count, err);
}

/* A timed launch allows for several times what the host needed for the last one. */
static size_t count_head_start(const kb_program *program, const kb_timed_launches *options)
{
    if (options->samples == 0 || program->host_seconds == 0)
        return HEAD_START;
    double flushes = HEAD_START_MARGIN * program->host_seconds / FLUSH_SECONDS;
    return (size_t)fmin(fmax(flushes, LEAST_HEAD_START), HEAD_START);
}

/* Lets the host run ahead of the device. The inputs are poisoned meanwhile, so a kernel that starts
 * early on another stream gets a wrong answer. */
static int give_head_start(kb_workspace *workspace, kb_harness *harness, size_t flushes,
                           kb_error *err)
{
    int status = kb_workspace_poison_inputs(workspace, harness, err);
    if (status == KB_OK)
        status = harness->backend->synchronize(err);
    return status == KB_OK ? flush(harness, workspace->task, flushes, err) : status;
}

/* Host code may use streams of its own, and must order them with the caller's. To check that, an
 * untimed launch gets its inputs late and has its outputs read at once, as in a real program. */
static bool checks_streams(const kb_harness *harness, const kb_program *program,
                           const kb_timed_launches *options)
{
    return options->samples == 0 && program->kernel->is_host && !program->script &&
           !kb_device_is_cpu(&harness->facts);
}

static int prepare_launch(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                          const kb_timed_launches *options, int launches_left, kb_error *err)
{
    kb_input_set input_set = options->input_set;
    input_set.distorts = input_set.shuffle != 0 && launches_left > 0;
    if (input_set.distorts)
        input_set.shuffle = kb_hash(&launches_left, sizeof launches_left, input_set.shuffle);
    bool is_timed = options->samples > 0;
    int status = program->script ? kb_script_get_ready(err) : KB_OK;
    if (status == KB_OK && is_timed && options->resets_device && harness->backend->reset_cache)
        harness->backend->reset_cache();
    bool has_head_start = program->script ? is_timed : checks_streams(harness, program, options);
    if (status == KB_OK && has_head_start)
        status = give_head_start(workspace, harness, count_head_start(program, options), err);
    if (status == KB_OK)
        status = kb_workspace_reset(workspace, harness, program, input_set, err);
    /* After this wait, work on another stream cannot race with the reset, so time_launch()
     * reliably sees the device finish later than the timer. A wait would use up a head start. */
    if (status == KB_OK && options->resets_device && !program->script && !has_head_start)
        status = harness->backend->synchronize(err);
    if (status != KB_OK || options->is_watched)
        return status;
    return is_timed ? empty_cache(harness, program, err)
                    : kb_harness_dirty_shared_memory(harness, err);
}

/* Makes reads outside the buffers fault, since a stray read that changes no answer shows in no
 * other way. The first inputs are exempt, because a wrong element tells the author more than a
 * crash does. Python is too, because a fault there names no line. */
static void set_guards_faulting(const kb_workspace *workspace, kb_harness *harness,
                                const kb_program *program, const kb_timed_launches *options,
                                bool is_faulting)
{
    if (options->samples > 0 || options->input_set.variant != 1 || program->script)
        return;
    for (size_t i = 0; i < workspace->task->args.count + program->kernel->scratch.count; i++)
        kb_guards_set_faulting(harness, kb_program_memory(program, workspace->buffers, i),
                               is_faulting);
}

typedef struct {
    double time_us;
    double lag_us;
} launch_time;

static int time_launch(launch_time *out, kb_harness *harness, kb_program *program,
                       const kb_timed_launches *options, kb_error *err)
{
    const kb_backend *backend = harness->backend;
    double began = kb_clock_now();
    int status = backend->mark(0, err);
    if (status == KB_OK && !options->is_dry)
        status = kb_program_launch_traced(options->parts, program, harness, err);
    /* A dry round shows what a real one costs, so it needs a real one's head start. */
    if (!options->is_dry)
        program->host_seconds = kb_clock_now() - began;
    if (status == KB_OK)
        status = backend->mark(1, err);
    if (status == KB_OK)
        status = backend->elapsed(&out->time_us, 0, 1, err);
    double marked_at = kb_clock_now();
    if (status == KB_OK)
        status = backend->synchronize(err);
    out->lag_us = 1e6 * (kb_clock_now() - marked_at);
    if (status == KB_OK && program->script)
        status = kb_script_collect(program->script, harness, err);
    return status == KB_OK ? kb_program_collect(program, harness, err) : status;
}

static int copy_outputs(const kb_address *copies, bool is_back, const kb_workspace *workspace,
                        kb_harness *harness, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        kb_array output = workspace->buffers[i];
        if (copies[i])
            status = harness->backend->copy(is_back ? output.address : copies[i],
                                            is_back ? copies[i] : output.address,
                                            kb_array_bytes(output), err);
    }
    return status == KB_OK ? harness->backend->synchronize(err) : status;
}

/* Leaves the outputs as they were when our own stream reached the end of the launch, and so undoes
 * later writes from other streams. An output that there is no room to copy keeps those writes. */
static int launch_and_snapshot(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                               const kb_timed_launches *options, kb_error *err)
{
    kb_address copies[KB_MAX_ARGS] = {0};
    kb_error ignored;
    for (size_t i = 0; i < workspace->task->args.count; i++) {
        if (kb_arg_is_output(&workspace->task->args.items[i]))
            kb_harness_reserve(&copies[i], harness, kb_array_bytes(workspace->buffers[i]),
                               &ignored);
    }
    int status = prepare_launch(workspace, harness, program, options, 0, err);
    if (status == KB_OK)
        status = kb_program_launch(program, harness, err);
    if (status == KB_OK)
        status = copy_outputs(copies, false, workspace, harness, err);
    if (status == KB_OK)
        status = copy_outputs(copies, true, workspace, harness, err);
    for (size_t i = 0; i < workspace->task->args.count; i++)
        kb_harness_release(harness, &copies[i]);
    return status;
}

int kb_time_launches(cJSON *reply, kb_workspace *workspace, kb_harness *harness,
                     kb_program *program, const kb_timed_launches *options, kb_error *err)
{
    cJSON *times_us = cJSON_AddArrayToObject(reply, "times_us");
    cJSON *lags_us = cJSON_AddArrayToObject(reply, "lags_us");
    int status = options->samples > 0 ? kb_harness_warm_up(harness, err) : KB_OK;
    if (status == KB_OK)
        status = kb_workspace_enter(workspace, harness, program, options->input_set, err);
    if (status == KB_OK && checks_streams(harness, program, options))
        return launch_and_snapshot(workspace, harness, program, options, err);
    kb_harness_reverse_threads(harness,
                               options->samples == 0 && options->input_set.variant % 2 == 1);
    for (int i = -options->untimed_launches; status == KB_OK && i < options->samples; i++) {
        launch_time taken = {NAN, NAN};
        status =
            prepare_launch(workspace, harness, program, options, options->samples - 1 - i, err);
        set_guards_faulting(workspace, harness, program, options, true);
        if (status == KB_OK)
            status = time_launch(&taken, harness, program, options, err);
        set_guards_faulting(workspace, harness, program, options, false);
        if (i == -1)
            kb_json_add_number(reply, "untimed_us", taken.time_us);
        if (i < 0)
            continue;
        cJSON_AddItemToArray(times_us, cJSON_CreateNumber(taken.time_us));
        cJSON_AddItemToArray(lags_us, cJSON_CreateNumber(taken.lag_us));
        harness->busy_at = kb_clock_now();
    }
    kb_harness_reverse_threads(harness, false);
    return status;
}
