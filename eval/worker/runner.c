/* The requests that a worker answers as a runner. It holds one device, one task, a program in each
 * slot, and the buffers of each size. */
#include <dlfcn.h>
#include <glob.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "eval/protocol/derived_tasks.h"
#include "eval/worker/check/allowance.h"
#include "eval/worker/check/inspect.h"
#include "eval/worker/check/validate_size.h"
#include "eval/worker/cpu/watch.h"
#include "eval/worker/probe.h"
#include "eval/worker/python/interpreter.h"
#include "eval/worker/requests.h"
#include "eval/worker/run/inputs.h"
#include "eval/worker/run/timed_launches.h"
#include "eval/worker/run/transfer.h"
#include "eval/worker/sim/simulate.h"

/* All that is held for one size. Empty when zeroed. */
typedef struct {
    kb_workspace *workspace;
    kb_right_answers *answers; /* NULL in an isolated runner. */
} size_state;

static struct {
    kb_harness harness;
    kb_task *task;
    kb_verifier_task verifier_task;
    kb_task widened_task;
    kb_program programs[KB_SLOT_COUNT];
    size_state sizes[KB_MAX_SIZES];
    int threads; /* The number of threads that are not a candidate's. */
} runner;

static int out_of_order(kb_error *err)
{
    return kb_fail(err, KB_EVENDOR, "the worker was sent a request that it is not ready for");
}

/* The field, if it is an index below `count`; else -1. */
static int index_field(const kb_frame *request, const char *name, size_t count)
{
    int64_t index = kb_json_integer(request->head, name);
    return index >= 0 && (size_t)index < count ? (int)index : -1;
}

/* Counts the threads that have the main thread's name. A thread that a kernel's host code starts
 * inherits that name, whereas a driver gives its threads names of their own. */
static int count_threads(void)
{
    glob_t paths;
    if (glob("/proc/self/task/*/comm", GLOB_NOSORT, NULL, &paths) != 0)
        return 0;
    char *own = kb_file_read_or_empty("/proc/self/comm");
    int count = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char *name = kb_file_read_or_empty(paths.gl_pathv[i]);
        count += strcmp(name, own) == 0;
        free(name);
    }
    free(own);
    globfree(&paths);
    return count;
}

int kb_runner_hello(kb_frame *reply, const kb_backend *backend, int ordinal, kb_error *err)
{
    int status = backend->open(&runner.harness.facts, ordinal, err);
    if (status != KB_OK)
        return status;
    runner.harness.backend = backend;
    runner.harness.facts.copy_bandwidth = NAN; /* Until it is measured. */
    kb_record_to_json(reply->head, &runner.harness.facts, kb_device_fields);
    return kb_interpreter_is_started() ? kb_scripts_open_device(&runner.harness.facts, ordinal, err)
                                       : KB_OK;
}

static int handle_task(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    if (runner.task)
        return out_of_order(err);
    int status = kb_task_unpack(&runner.task, request, err);
    if (status == KB_OK && runner.task->verify.text)
        status = kb_verifier_task_make(&runner.verifier_task, runner.task, err);
    if (status == KB_OK)
        runner.widened_task = kb_widened_task(runner.task);
    return status;
}

static const kb_task *task_of(const kb_program *program)
{
    if (program == &runner.programs[KB_SLOT_VERIFIER])
        return &runner.verifier_task.task;
    return program == &runner.programs[KB_SLOT_WIDENED] ? &runner.widened_task : runner.task;
}

static kb_program_source source_in(const kb_frame *request, const kb_task *task,
                                   const kb_binary *binary)
{
    return (kb_program_source){
        .task = task,
        .file = kb_json_string(request->head, "file"),
        .source = kb_json_string(request->head, "source"),
        .config = kb_json_string(request->head, "config"),
        .binary = binary,
        .seed = kb_json_bits(request->head, "seed"),
    };
}

static int load_program(kb_program *program, const kb_frame *request, const kb_binary *binary,
                        kb_error *err)
{
    kb_program_source source = source_in(request, task_of(program), binary);
    source.is_answer_key = program < &runner.programs[KB_SLOT_CANDIDATE];
    kb_program_release(program, &runner.harness);
    int status = kb_program_load(program, &runner.harness, &source, err);
    if (status != KB_OK)
        kb_program_release(program, &runner.harness);
    return status;
}

static int handle_load(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    int slot = index_field(request, "slot", KB_SLOT_COUNT);
    if (slot < 0 || !runner.harness.backend || (slot != KB_SLOT_HARNESS && !runner.task))
        return out_of_order(err);
    if (slot >= KB_SLOT_CANDIDATE && runner.threads == 0)
        runner.threads = count_threads();
    kb_binary binary = {0};
    kb_binary_from_json(&binary, request->head);
    kb_buffer_add(&binary.image, request->blob.data, request->blob.size);
    int status = slot == KB_SLOT_HARNESS
                     ? kb_harness_load(&runner.harness, &binary, err)
                     : load_program(&runner.programs[slot], request, &binary, err);
    kb_binary_free(&binary);
    return status;
}

static int handle_measure(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    if (!runner.harness.module)
        return out_of_order(err);
    if (kb_json_bool(request->head, "warm"))
        runner.harness.busy_at = kb_clock_now();
    double bandwidth = NAN;
    int status = kb_harness_measure_copy(&bandwidth, &runner.harness, err);
    kb_json_add_number(reply->head, "copy_bandwidth", bandwidth);
    return status;
}

static void clear_size_state(size_state *self)
{
    kb_right_answers_free(self->answers, &runner.harness);
    kb_workspace_free(self->workspace, &runner.harness);
    *self = (size_state){0};
}

static void clear_sizes_but(const kb_workspace *kept)
{
    for (size_t i = 0; i < KB_MAX_SIZES; i++) {
        if (runner.sizes[i].workspace != kept)
            clear_size_state(&runner.sizes[i]);
    }
}

static int count_left_threads(const kb_program *program)
{
    if (!program->script)
        return count_threads() - runner.threads;
    /* PyTorch's libraries start threads of their own, so Python counts the file's threads. */
    runner.threads = count_threads();
    return kb_script_threads(program->script);
}

static int build_size_state(size_t size, const kb_frame *request, kb_error *err)
{
    size_state *self = &runner.sizes[size];
    kb_program *reference = &runner.programs[KB_SLOT_REFERENCE];
    kb_program *verifier = runner.task->verify.text ? &runner.programs[KB_SLOT_VERIFIER] : NULL;
    bool is_isolated = kb_json_bool(request->head, "isolated");
    if (!is_isolated && (!reference->kernel || (verifier && !verifier->kernel)))
        return out_of_order(err);

    /* PyTorch needs room for temporaries, and a confirmation takes one size after another. */
    if (is_isolated && kb_interpreter_is_started())
        clear_sizes_but(NULL);
    clear_size_state(self);
    int status =
        kb_workspace_new(&self->workspace, &runner.harness, runner.task,
                         &runner.task->sizes.items[size], kb_json_bits(request->head, "seed"), err);
    if (status == KB_OK && !is_isolated)
        self->answers = kb_right_answers_new(self->workspace, reference, verifier);
    if (status != KB_OK)
        clear_size_state(self);
    return status;
}

/* Every size stays ready for the next candidate, for as long as they all fit. */
static int find_size_state(size_state *out, const kb_frame *request, kb_error *err)
{
    int size = runner.task ? index_field(request, "size", runner.task->sizes.count) : -1;
    if (size < 0 || !runner.harness.module)
        return out_of_order(err);
    const kb_workspace *held = runner.sizes[size].workspace;
    int status = KB_OK;
    if (!held || held->seed != kb_json_bits(request->head, "seed"))
        status = build_size_state((size_t)size, request, err);
    if (status == KB_ENOMEM) {
        clear_sizes_but(NULL);
        status = build_size_state((size_t)size, request, err);
    }
    if (status != KB_OK)
        return status;
    *out = runner.sizes[size];
    out->workspace->scale_free = kb_json_bits(request->head, "scale_free");
    return KB_OK;
}

typedef int (*size_work)(cJSON *reply, const kb_frame *request, size_state found, kb_error *err);

/* Runs work that allocates memory or calls the reference. If the device runs out of memory, the
 * other sizes are freed and the work is tried once more. */
static int work_on_size(size_work work, kb_frame *reply, const kb_frame *request, kb_error *err)
{
    size_state found;
    int status = find_size_state(&found, request, err);
    if (status != KB_OK)
        return status;
    status = work(reply->head, request, found, err);
    if (status == KB_ENOMEM) {
        clear_sizes_but(found.workspace);
        cJSON_Delete(reply->head);
        reply->head = cJSON_CreateObject();
        runner.harness.scan_result_count = 0;
        status = work(reply->head, request, found, err);
    }
    /* A candidate must not be blamed for the threads that a Python reference has started. */
    if (runner.programs[KB_SLOT_REFERENCE].script)
        runner.threads = count_threads();
    return status;
}

static int read_input_set(kb_input_set *out, const kb_frame *request, kb_error *err)
{
    out->variant = index_field(request, "variant", KB_VARIANTS);
    out->shuffle = kb_json_bits(request->head, "shuffle");
    out->distorts = false;
    return out->variant >= 0 ? KB_OK : out_of_order(err);
}

static int prepare(cJSON *reply, const kb_frame *request, size_state found, kb_error *err)
{
    kb_json_add_integer(reply, "variants",
                        kb_useful_input_variants(found.workspace, &runner.harness.facts));
    kb_input_set input_set;
    int status = read_input_set(&input_set, request, err);
    if (status == KB_OK && found.answers)
        status = kb_right_answers_prepare(found.answers, &runner.harness, input_set, err);
    return status == KB_OK
               ? kb_workspace_fill(found.workspace, &runner.harness, input_set.variant, err)
               : status;
}

static int handle_prepare(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    return work_on_size(prepare, reply, request, err);
}

static int handle_forget(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    (void)request;
    (void)err;
    clear_sizes_but(NULL);
    return KB_OK;
}

/* If the kernel has written to its inputs or to a guard band, the workspace is marked as holding
 * nothing, so that the next launch lays it out again. */
static int inspect_launch(cJSON *reply, size_state found, const kb_program *program, kb_error *err)
{
    cJSON *faults = cJSON_AddArrayToObject(reply, "faults");
    int status = kb_inspect_read_only(faults, found.workspace, &runner.harness, program, err);
    bool is_tainted = cJSON_GetArraySize(faults) > 0;
    if (status == KB_OK && found.answers)
        status = kb_inspect_outputs(reply, found.answers, &runner.harness, err);
    if (is_tainted)
        found.workspace->input_set.variant = -1;
    return status;
}

static int handle_run(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    int slot = index_field(request, "slot", KB_SLOT_COUNT);
    kb_timed_launches options = {
        .untimed_launches = index_field(request, "warm_up", KB_MAX_RUN_SAMPLES + 1),
        .samples = index_field(request, "samples", KB_MAX_RUN_SAMPLES + 1),
        .is_dry = kb_json_bool(request->head, "dry"),
        .is_watched = kb_json_bool(request->head, "watched"),
    };
    if (slot < 0 || options.untimed_launches < 0 || options.samples < 0 ||
        !runner.programs[slot].kernel)
        return out_of_order(err);

    /* The parent has had this variant prepared, but it may since have been freed to make room for
     * another size. */
    size_state found;
    int status = work_on_size(prepare, reply, request, err);
    if (status == KB_OK)
        status = find_size_state(&found, request, err);
    if (status != KB_OK || (status = read_input_set(&options.input_set, request, err)) != KB_OK)
        return status;

    kb_program *program = &runner.programs[slot];
    bool runs_on_host = program->kernel->is_host || kb_device_is_cpu(&runner.harness.facts);
    if (options.samples > 0 && kb_json_bool(request->head, "warm"))
        runner.harness.busy_at = kb_clock_now();
    options.resets_device = runs_on_host || !found.answers;
    if (kb_json_bool(request->head, "traced"))
        options.parts = cJSON_AddArrayToObject(reply->head, "parts");
    kb_json_add_bits(reply->head, "nonce", kb_json_bits(request->head, "nonce"));
    status =
        kb_time_launches(reply->head, found.workspace, &runner.harness, program, &options, err);
    if (runs_on_host)
        kb_json_add_integer(reply->head, "threads", count_left_threads(program));
    if (status == KB_OK)
        status = inspect_launch(reply->head, found, program, err);
    if (status != KB_OK)
        found.workspace->input_set.variant = -1;
    return status;
}

/* The part of an output that a request names. */
static int find_part(kb_address *out, const kb_frame *request, uint64_t bytes, kb_error *err)
{
    size_state found;
    int status = find_size_state(&found, request, err);
    if (status != KB_OK)
        return status;
    int buffer = index_field(request, "buffer", runner.task->args.count);
    uint64_t offset = (uint64_t)kb_json_integer(request->head, "offset");
    if (buffer < 0)
        return out_of_order(err);
    kb_array whole = found.workspace->buffers[buffer];
    *out = whole.address + offset;
    bool fits = offset <= kb_array_bytes(whole) && bytes <= kb_array_bytes(whole) - offset;
    return fits ? KB_OK : out_of_order(err);
}

static int handle_fetch(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    size_t bytes = (size_t)kb_json_integer(request->head, "bytes");
    kb_address part;
    int status = find_part(&part, request, bytes, err);
    if (status != KB_OK)
        return status;
    if (kb_json_bool(request->head, "is_shared"))
        return kb_transfer_write(&runner.harness, part, bytes, err);
    reply->blob = (kb_buffer){kb_alloc(bytes + 1, 1), bytes, bytes + 1};
    return runner.harness.backend->download(reply->blob.data, part, bytes, err);
}

static int handle_put(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    bool is_shared = kb_json_bool(request->head, "is_shared");
    size_t bytes = is_shared ? (size_t)kb_json_integer(request->head, "bytes") : request->blob.size;
    kb_address part;
    int status = find_part(&part, request, bytes, err);
    if (status != KB_OK)
        return status;
    return is_shared ? kb_transfer_read(&runner.harness, part, bytes, err)
                     : runner.harness.backend->upload(part, request->blob.data, bytes, err);
}

static int handle_share(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)request;
    return runner.harness.module ? kb_transfer_share(reply->head, &runner.harness, err)
                                 : out_of_order(err);
}

static int handle_map(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    return runner.harness.module ? kb_transfer_map(request->head, &runner.harness, err)
                                 : out_of_order(err);
}

static int validate_size(cJSON *reply, const kb_frame *request, size_state found, kb_error *err)
{
    return found.answers
               ? kb_validate_size(reply, request->head, found.answers, &runner.harness, err)
               : out_of_order(err);
}

static int handle_validate(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    return work_on_size(validate_size, reply, request, err);
}

static int solve(cJSON *reply, const kb_frame *request, size_state found, kb_error *err)
{
    (void)reply;
    kb_input_set input_set;
    int status = found.answers ? read_input_set(&input_set, request, err) : out_of_order(err);
    return status == KB_OK ? kb_right_answers_solve(found.answers, &runner.harness, input_set, err)
                           : status;
}

static int handle_solve(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    return work_on_size(solve, reply, request, err);
}

static int inspect(cJSON *reply, const kb_frame *request, size_state found, kb_error *err)
{
    kb_program *widened = &runner.programs[KB_SLOT_WIDENED];
    bool widens = kb_json_bool(request->head, "widened");
    int variant = found.workspace->input_set.variant;
    if (!found.answers || variant < 0 || (widens && !widened->kernel))
        return out_of_order(err);
    int perturbed_runs = found.answers->solutions[variant].perturbed_runs;
    int status = KB_OK;
    if (kb_json_bool(request->head, "perturb"))
        status = kb_allowance_perturb(found.answers, &runner.harness, perturbed_runs + 1, err);
    if (status == KB_OK && widens)
        status = kb_allowance_add_widened(found.answers, &runner.harness, widened, err);
    cJSON_AddArrayToObject(reply, "faults");
    return status == KB_OK ? kb_inspect_outputs(reply, found.answers, &runner.harness, err)
                           : status;
}

static int handle_inspect(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    return work_on_size(inspect, reply, request, err);
}

static int watch_reference(kb_frame *reply, const kb_task *task, const kb_binary *binary,
                           int64_t budget, kb_error *err)
{
    kb_program_source source = {
        .task = task,
        .file = task->reference.name,
        .source = task->reference.text,
        .config = "",
        .binary = binary,
    };
    kb_program program = {0};
    kb_memory_use usage;
    int status = kb_program_load(&program, &runner.harness, &source, err);
    if (status == KB_OK)
        status = kb_watch_run(&usage, &program, &runner.harness, budget, err);
    if (status == KB_OK)
        kb_usage_to_json(reply->head, &usage, task->args.count);
    kb_program_release(&program, &runner.harness);
    return status;
}

static int handle_watch(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    size_t image_bytes = (size_t)kb_json_integer(request->head, "image_bytes");
    if (runner.harness.backend != &kb_backend_cpu || image_bytes > request->blob.size)
        return out_of_order(err);
    kb_binary binary = {0};
    kb_binary_from_json(&binary, request->head);
    kb_buffer_add(&binary.image, request->blob.data + request->blob.size - image_bytes,
                  image_bytes);
    kb_task *task = NULL;
    int status = kb_task_unpack(&task, request, err);
    if (status == KB_OK)
        status =
            watch_reference(reply, task, &binary, kb_json_integer(request->head, "budget"), err);
    kb_task_free(task);
    kb_binary_free(&binary);
    return status;
}

static int handle_simulate(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    int size = runner.task ? index_field(request, "size", runner.task->sizes.count) : -1;
    if (size < 0 || runner.harness.backend != &kb_backend_sim || !runner.harness.module)
        return out_of_order(err);
    kb_binary binary = {0};
    kb_binary_from_json(&binary, request->head);
    kb_buffer_add(&binary.image, request->blob.data, request->blob.size);
    kb_program_source source = source_in(request, runner.task, &binary);
    int status =
        kb_sim_count(reply->head, &runner.harness, &source, &runner.task->sizes.items[size], err);
    kb_binary_free(&binary);
    return status;
}

static int handle_profiler(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    const char *name = kb_json_bool(request->head, "on") ? "cuProfilerStart" : "cuProfilerStop";
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*call)(void) = NULL;
    if (driver)
        *(void **)&call = dlsym(driver, name);
    return call && call() == 0 ? KB_OK : kb_fail(err, KB_EVENDOR, "%s failed", name);
}

static int handle_probe(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    return kb_probe_answer(runner.harness.backend, request, err);
}

const kb_request_handler kb_runner_requests[] = {
    {"task", handle_task},       {"load", handle_load},         {"measure", handle_measure},
    {"prepare", handle_prepare}, {"run", handle_run},           {"fetch", handle_fetch},
    {"forget", handle_forget},   {"validate", handle_validate}, {"solve", handle_solve},
    {"put", handle_put},         {"inspect", handle_inspect},   {"watch", handle_watch},
    {"share", handle_share},     {"map", handle_map},           {"profiler", handle_profiler},
    {"probe", handle_probe},     {"simulate", handle_simulate}, {0},
};
