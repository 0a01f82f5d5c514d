/* Loads a task and its kernels into a runner, and runs rounds. */
#include "eval/host/pool/runner.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/stats.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/recheck.h"
#include "eval/host/pool/report.h"
#include "spec/data/data.h"

/* A reference may be slow, so it gets a longer timeout than a candidate. */
#define REFERENCE_TIMEOUT_FACTOR 6.0
#define LEAST_REFERENCE_SECONDS 30.0

void kb_runner_add_needs(kb_worker *worker, const kb_task *task, bool is_isolated)
{
    bool has_python_key = task->reference.is_python || task->verify.is_python;
    worker->needs_python |= task->start.is_python || (has_python_key && !is_isolated);
    worker->needs_numpy = task->inputs != NULL;
    worker->reads_data_of = task->stored.count > 0 ? task : NULL;
}

kb_runner kb_runner_for(const kb_task_context *context)
{
    return (kb_runner){
        .context = context,
        .worker = {.config = &context->pool->worker_config, .client = &context->client},
        .seed = kb_random_secret()};
}

static bool holds_answers(const kb_runner *runner)
{
    return !runner->reference_runner && !runner->is_only_watched;
}

void kb_runner_stop(kb_runner *runner)
{
    kb_worker_stop(&runner->worker);
}

void kb_runner_discard(kb_runner *runner)
{
    kb_pool_discard_runner(runner->context->pool, &runner->worker);
}

void kb_runner_expect(const kb_runner *like, size_t count)
{
    kb_worker worker = {.needs_python = like->worker.needs_python,
                        .needs_streams = like->worker.needs_streams};
    kb_runner_add_needs(&worker, like->context->task, !holds_answers(like));
    if (!like->context->pool->is_exclusive)
        kb_spares_start(like->context->pool, &worker, count);
}

static void forget_sizes(kb_runner *runner)
{
    memset(runner->usable, 0, sizeof runner->usable);
    memset(runner->prepared, 0, sizeof runner->prepared);
}

int kb_runner_start(kb_runner *runner, kb_error *err)
{
    kb_worker *worker = &runner->worker;
    if (kb_worker_is_running(worker))
        return KB_OK;
    kb_pool *pool = runner->context->pool;
    runner->has_task = false;
    runner->has_widened = false;
    runner->transfer_owner = 0;
    forget_sizes(runner);
    kb_runner_add_needs(worker, runner->context->task, !holds_answers(runner));
    if (!worker->tool && kb_spares_take(pool, worker))
        return KB_OK;
    return kb_worker_handshake(NULL, worker, "run", pool->target.backend, pool->target.ordinal,
                               err);
}

static int send_task(kb_runner *runner, kb_error *err)
{
    cJSON *request = kb_request_new("task");
    kb_buffer bytes = kb_task_pack(request, runner->context->task);
    kb_span blob = {bytes.data, bytes.size};
    int status = kb_worker_call(NULL, &runner->worker, request, blob, KB_HOUSEKEEPING_SECONDS, err);
    kb_buffer_free(&bytes);
    return status;
}

/* The build is NULL for the harness. */
void kb_request_add_kernel(cJSON *request, const kb_build *build)
{
    char *config = kb_config_format(build->kernel, &build->config);
    kb_json_add_string(request, "file", build->kernel->file);
    kb_json_add_string(request, "source", build->kernel->source);
    kb_json_add_string(request, "config", config);
    free(config);
}

static int load(kb_runner *runner, kb_slot slot, const kb_build *build, double timeout,
                kb_error *err)
{
    const kb_binary *binary =
        slot == KB_SLOT_HARNESS ? &runner->context->pool->harness : &build->binary;
    cJSON *request = kb_request_new("load");
    kb_json_add_integer(request, "slot", slot);
    kb_binary_to_json(request, binary);
    if (slot != KB_SLOT_HARNESS) {
        kb_request_add_kernel(request, build);
        kb_json_add_bits(request, "seed", runner->context->weights_seed);
    }
    kb_span image = {binary->image.data, binary->image.size};
    return kb_worker_call(NULL, &runner->worker, request, image, timeout, err);
}

static int load_reference_and_verifier(kb_runner *runner, kb_error *err)
{
    const kb_task_context *context = runner->context;
    int status = load(runner, KB_SLOT_REFERENCE, &context->reference, KB_HOUSEKEEPING_SECONDS, err);
    if (status == KB_OK && context->verifier.kernel)
        status = load(runner, KB_SLOT_VERIFIER, &context->verifier, KB_HOUSEKEEPING_SECONDS, err);
    return status;
}

int kb_runner_load_widened(kb_runner *runner, const kb_build *build, kb_error *err)
{
    if (runner->has_widened)
        return KB_OK;
    int status = load(runner, KB_SLOT_WIDENED, build, KB_HOUSEKEEPING_SECONDS, err);
    runner->has_widened = status == KB_OK;
    return status;
}

int kb_runner_load_task(kb_runner *runner, kb_error *err)
{
    if (runner->postponed)
        return KB_OK;
    int status = kb_runner_start(runner, err);
    if (status != KB_OK || runner->has_task)
        return status;
    status = send_task(runner, err);
    if (status == KB_OK)
        status = load(runner, KB_SLOT_HARNESS, NULL, KB_HOUSEKEEPING_SECONDS, err);
    if (status == KB_OK && holds_answers(runner))
        status = load_reference_and_verifier(runner, err);
    runner->has_task = status == KB_OK;
    if (status != KB_OK)
        kb_runner_stop(runner);
    return status;
}

void kb_runner_reseed(kb_runner *runner)
{
    kb_error err;
    runner->seed = kb_random_secret();
    forget_sizes(runner);
    if (kb_worker_is_running(&runner->worker))
        kb_worker_call(NULL, &runner->worker, kb_request_new("forget"), KB_NO_BLOB,
                       KB_HOUSEKEEPING_SECONDS, &err);
}

cJSON *kb_runner_request(const kb_runner *runner, const char *op, size_t size)
{
    cJSON *request = kb_request_new(op);
    kb_json_add_integer(request, "size", (int64_t)size);
    kb_json_add_bits(request, "seed",
                     runner->reference_runner ? runner->reference_runner->seed : runner->seed);
    cJSON_AddBoolToObject(request, "isolated", !holds_answers(runner));
    kb_json_add_bits(request, "scale_free", runner->context->scale_free);
    return request;
}

void kb_request_add_input_set(cJSON *request, const kb_round *round)
{
    kb_json_add_integer(request, "variant", round->variant);
    kb_json_add_bits(request, "shuffle", round->shuffle);
}

/* A Python file may compile and tune its kernels when it is imported, and on its first call. */
static double time_to_compile(const kb_runner *runner, const kb_build *build)
{
    return build->kernel->is_python ? runner->context->pool->compile_timeout : 0;
}

static bool is_about_inputs(const kb_task *task, const char *message)
{
    kb_span rest = kb_span_of(message);
    return task->inputs && kb_span_take(&rest, kb_data_file(task->inputs)) &&
           kb_span_starts(rest, ":");
}

int kb_runner_run_reference(kb_frame *out, kb_runner *runner, cJSON *request, size_t size,
                            kb_error *err)
{
    const kb_task *task = runner->context->task;
    double timeout = fmax(REFERENCE_TIMEOUT_FACTOR * runner->context->pool->run_timeout,
                          LEAST_REFERENCE_SECONDS);
    timeout += time_to_compile(runner, &runner->context->reference);
    timeout += task->inputs ? KB_PLAIN_VARIANTS * runner->context->pool->compile_timeout : 0;
    bool has_short_timeout = runner->short_timeout > 0;
    timeout = has_short_timeout ? runner->short_timeout : timeout;
    int status = kb_worker_call(out, &runner->worker, request, KB_NO_BLOB, timeout, err);
    if (status == KB_OK || status == KB_ECLOSED || status == KB_EVENDOR ||
        (status == KB_ETIMEOUT && has_short_timeout))
        return status;

    const kb_size *failed = &task->sizes.items[size];
    if (status == KB_ENOMEM)
        return kb_fail(err, KB_EINPUT, "%s:%d: the buffers of %s do not fit the memory of %s",
                       task->path, failed->line, failed->label, runner->context->facts->name);
    if (is_about_inputs(task, err->message))
        return kb_fail(err, KB_EINPUT, "%s:%d: cannot make the inputs of %s: %s", task->path,
                       failed->line, failed->label, err->message);
    if (status == KB_ETIMEOUT)
        kb_error_set(err, status, "it did not finish within %g s; raise --timeout", timeout);
    return kb_fail(err, KB_EINPUT, "%s:%d: the reference %s fails at %s: %s", task->path,
                   failed->line, task->reference.name, failed->label, err->message);
}

static int prepare_variant(kb_runner *runner, size_t size, int variant, kb_error *err)
{
    bool needs_no_answer = variant == KB_VARIANT_DECOY && !runner->reference_runner;
    if (runner->postponed || needs_no_answer || runner->prepared[size] >> variant & 1)
        return KB_OK;
    cJSON *request = kb_runner_request(runner, "prepare", size);
    kb_json_add_integer(request, "variant", variant);
    kb_frame reply;
    int status = kb_runner_run_reference(&reply, runner, request, size, err);
    if (status == KB_OK && runner->usable[size] == 0)
        runner->usable[size] = (unsigned)kb_json_integer(reply.head, "variants");
    if (status == KB_OK)
        runner->prepared[size] |= 1U << variant;
    kb_frame_free(&reply);
    return status;
}

int kb_runner_ensure_variant(kb_runner *runner, size_t size, int variant, kb_error *err)
{
    kb_runner *reference_runner = runner->reference_runner;
    int status = reference_runner ? kb_runner_load_task(reference_runner, err) : KB_OK;
    if (status == KB_OK && reference_runner)
        status = prepare_variant(reference_runner, size, variant, err);
    return status == KB_OK ? prepare_variant(runner, size, variant, err) : status;
}

/* A kernel could forge an isolated runner's replies, so only the reference runner is asked. */
int kb_runner_has_variant(bool *out, kb_runner *runner, size_t size, int variant, kb_error *err)
{
    kb_runner *with_answers = runner->reference_runner ? runner->reference_runner : runner;
    int status = kb_runner_load_task(with_answers, err);
    if (status == KB_OK)
        status = kb_runner_ensure_variant(with_answers, size, 0, err);
    *out = status == KB_OK && (with_answers->usable[size] & ~with_answers->fatal) >> variant & 1;
    return status;
}

void kb_runner_drop_variant(kb_runner *runner, size_t size, int variant)
{
    kb_runner *with_answers = runner->reference_runner ? runner->reference_runner : runner;
    with_answers->usable[size] &= ~(1U << variant);
    if (!kb_worker_is_running(&with_answers->worker) && !kb_machine_failure_has_occurred())
        with_answers->fatal |= 1U << variant;
}

void kb_runner_need(kb_runner *runner, const kb_build *candidate)
{
    const kb_kernel *kernel = candidate ? candidate->kernel : NULL;
    const kb_task_context *context = runner->context;
    kb_worker_need_python(&runner->worker,
                          context->has_python_candidate || (kernel && kernel->is_python));
    kb_worker_need_streams(&runner->worker,
                           context->has_host_candidate || (kernel && kernel->is_host));
}

int kb_runner_load_task_for(kb_runner *runner, const kb_build *candidate, kb_error *err)
{
    kb_runner_need(runner, candidate);
    return kb_runner_load_task(runner, err);
}

int kb_runner_load_kernel(kb_runner *runner, const kb_loaded_kernel *loaded, kb_error *err)
{
    int status = loaded->slot == KB_SLOT_CANDIDATE
                     ? kb_runner_load_task_for(runner, loaded->build, err)
                     : kb_runner_load_task(runner, err);
    if (status != KB_OK)
        return status;
    memset(runner->has_called[loaded->slot], 0, sizeof runner->has_called[loaded->slot]);
    double timeout =
        runner->context->pool->run_timeout + 1 + time_to_compile(runner, loaded->build);
    status = load(runner, loaded->slot, loaded->build, timeout, err);
    /* The harness and the reference did load, so this failure lies in the kernel's own code. */
    if (status == KB_EVENDOR || status == KB_ENOMEM || status == KB_ENOTFOUND)
        status = KB_EINPUT;
    return kb_runner_reject_for_error(runner, loaded->report, status, NULL, err);
}

static double median_of(const cJSON *numbers)
{
    kb_launch_times values = {0};
    const cJSON *number;
    cJSON_ArrayForEach (number, numbers)
        KB_PUSH(values, number->valuedouble);
    double median = kb_median(values.items, values.count);
    free(values.items);
    return median;
}

static int read_times(kb_launch_times *times_us, const cJSON *reply, kb_error *err)
{
    const cJSON *time;
    cJSON_ArrayForEach (time, kb_json_get(reply, "times_us")) {
        if (!(time->valuedouble > 0) || !isfinite(time->valuedouble))
            return kb_fail(err, KB_ECRASH, "it left the timer reading %g us", time->valuedouble);
        KB_PUSH(*times_us, time->valuedouble);
    }
    return KB_OK;
}

/* Stops the worker if the kernel forged a reply or left a thread running, since it could spoil the
 * next result. */
static int check_reply(kb_runner *runner, const cJSON *reply, uint64_t nonce, int samples,
                       kb_error *err)
{
    int status = KB_OK;
    if (kb_json_bits(reply, "nonce") != nonce ||
        cJSON_GetArraySize(kb_json_get(reply, "times_us")) != samples)
        status = kb_fail(err, KB_ECRASH, "it wrote into the worker's replies");
    else if (kb_json_integer(reply, "threads") > 0 && !runner->worker.tool)
        status = kb_fail(err, KB_EINPUT,
                         "it left a thread running; all work must be queued before it returns");
    if (status != KB_OK)
        kb_runner_stop(runner);
    return status;
}

/* Gives microseconds. Kernels on the cpu device are timed by their processor time, so there this
 * clock is the processor time of the whole worker. */
static double read_own_clock(const kb_runner *runner)
{
    if (!kb_device_is_cpu(runner->context->facts))
        return 1e6 * kb_clock_now();
    clockid_t clock;
    struct timespec spent;
    if (clock_getcpuclockid(runner->worker.process.pid, &clock) != 0 ||
        clock_gettime(clock, &spent) != 0)
        return NAN;
    return 1e6 * (double)spent.tv_sec + (double)spent.tv_nsec / 1e3;
}

bool kb_runner_is_warm(const kb_runner *runner)
{
    return runner->timed_at && kb_clock_now() < *runner->timed_at + KB_IDLE_SECONDS;
}

static cJSON *request_for_round(const kb_runner *runner, kb_slot slot, const kb_round *round,
                                uint64_t nonce)
{
    cJSON *request = kb_runner_request(runner, "run", round->size);
    kb_json_add_integer(request, "slot", slot);
    kb_request_add_input_set(request, round);
    kb_json_add_integer(request, "warm_up", round->untimed_launches);
    kb_json_add_integer(request, "samples", round->samples);
    cJSON_AddBoolToObject(request, "dry", round->is_dry);
    if (runner->is_only_watched)
        cJSON_AddTrueToObject(request, "watched");
    if (round->parts)
        cJSON_AddTrueToObject(request, "traced");
    cJSON_AddBoolToObject(request, "warm", kb_runner_is_warm(runner));
    kb_json_add_bits(request, "nonce", nonce);
    return request;
}

bool kb_runner_awaits_first_call(const kb_runner *runner, const kb_loaded_kernel *loaded,
                                 size_t size)
{
    return loaded->build->kernel->is_python && !runner->has_called[loaded->slot][size];
}

/* One launch may take the whole timeout, and each of the others a few times its usual time. */
static double timeout_of(const kb_runner *runner, const kb_loaded_kernel *loaded,
                         const kb_round *round)
{
    if (runner->short_timeout > 0)
        return runner->short_timeout;
    double others_seconds = 4e-6 * round->expected_us * (round->untimed_launches + round->samples);
    double compiling = round->is_first_call ? time_to_compile(runner, loaded->build) : 0;
    return runner->context->pool->run_timeout + others_seconds + compiling +
           (round->samples > 0 ? 1 : 0);
}

static int reject_slow_first_call(const kb_loaded_kernel *loaded, const kb_size *size,
                                  double timeout, kb_error *err)
{
    kb_error_set(
        err, KB_ETIMEOUT,
        "at %s: its first call did not finish within %g s (--timeout and --compile-timeout)",
        size->label, timeout);
    return kb_report_reject(loaded->report, KB_STATUS_TIMEOUT, size, err->message);
}

int kb_runner_run_round(kb_launch_times *times_us, kb_runner *runner,
                        const kb_loaded_kernel *loaded, const kb_round *round, kb_error *err)
{
    kb_device_access *access = &runner->context->pool->device_access;
    if (runner->yields && kb_device_access_yield(access, err) != KB_OK)
        return KB_ECLOSED;
    /* The answer to shuffled inputs is worked out only if the round is checked. */
    int status = round->shuffle != 0
                     ? prepare_variant(runner, round->size, round->variant, err)
                     : kb_runner_ensure_variant(runner, round->size, round->variant, err);
    if (status != KB_OK)
        return status;
    runner->has_called[loaded->slot][round->size] = true;
    uint64_t nonce = kb_random_secret();
    cJSON *request = request_for_round(runner, loaded->slot, round, nonce);

    double timeout = timeout_of(runner, loaded, round);
    double deadline = kb_clock_now() + timeout;
    kb_frame reply;
    double start_us = read_own_clock(runner);
    status = kb_worker_call(&reply, &runner->worker, request, KB_NO_BLOB, timeout, err);
    runner->observed_us = read_own_clock(runner) - start_us;
    runner->lag_us = median_of(kb_json_get(reply.head, "lags_us"));
    if (round->variant < KB_PLAIN_VARIANTS)
        runner->untimed_us[round->size][round->variant] = kb_json_number(reply.head, "untimed_us");
    if (status == KB_OK && round->samples > 0 && runner->timed_at)
        *runner->timed_at = kb_clock_now();
    if (status == KB_OK)
        status = check_reply(runner, reply.head, nonce, round->samples, err);
    if (status == KB_OK && times_us)
        status = read_times(times_us, reply.head, err);
    if (round->parts)
        *round->parts = cJSON_DetachItemFromObject(reply.head, "parts");

    runner->may_be_damaged |= kb_reply_tells_of_stray_write(reply.head);

    /* A timeout before the deadline comes from the watchdog, and means that a launch hung. */
    if (status == KB_ETIMEOUT && round->is_first_call && kb_clock_now() >= deadline) {
        const kb_size *size = &runner->context->task->sizes.items[round->size];
        status = reject_slow_first_call(loaded, size, timeout, err);
    } else if (status != KB_OK || !holds_answers(runner) ||
               (status = kb_recheck(&reply, runner, round->size, err)) == KB_OK) {
        status = kb_runner_reject_if_at_fault(runner, loaded, round, status, reply.head, err);
    }
    kb_frame_free(&reply);
    return status;
}
