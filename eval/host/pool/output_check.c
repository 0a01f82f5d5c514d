/* Moves an isolated runner's outputs to the reference runner. */
#include "eval/host/pool/output_check.h"

#include <fcntl.h>
#include <math.h>

#include "base/random.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/recheck.h"
#include "eval/host/pool/timing.h"

#define PART_BYTES ((size_t)256 << 10)

enum {
    SAMPLED_PARTS = 16,
    PARTS_AT_ONCE = 3,
    /* A pipe of this size holds that many parts, so no writer waits within a message. */
    WIDE_PIPE_BYTES = 1 << 20,
};

/* The reference runner solves a round just before it takes the first part of the outputs. The GPU
 * then changes from one process to the other only once. */
typedef struct {
    const kb_round *round;
    bool is_tried;
    int status;
} solving;

typedef struct {
    kb_runner *runner;
    solving *solving;
    size_t buffer;
    size_t bytes;
    bool is_shared;
} output;

typedef struct {
    size_t buffer;
    size_t offset;
    size_t size;
    bool is_shared; /* It goes through the transfer buffer, and `bytes` stays empty. */
    kb_buffer bytes;
} output_part;

typedef struct {
    kb_slot slot;
    const kb_build *build;
    kb_round round;
    KB_ARRAY(output_part) parts;
} postponed_output_check;

struct kb_postponed_output_checks {
    KB_ARRAY(postponed_output_check) list;
};

static cJSON *request_for_part(const kb_runner *runner, const char *op, size_t size,
                               const output_part *part)
{
    cJSON *request = kb_runner_request(runner, op, size);
    kb_json_add_integer(request, "buffer", (int64_t)part->buffer);
    kb_json_add_integer(request, "offset", (int64_t)part->offset);
    kb_json_add_integer(request, "bytes", (int64_t)part->size);
    cJSON_AddBoolToObject(request, "is_shared", part->is_shared);
    return request;
}

static int put_part(kb_runner *reference_runner, size_t size, const output_part *part,
                    kb_error *err)
{
    kb_span bytes = {part->bytes.data, part->bytes.size};
    return kb_worker_call(NULL, &reference_runner->worker,
                          request_for_part(reference_runner, "put", size, part), bytes,
                          KB_HOUSEKEEPING_SECONDS, err);
}

static int solve(kb_runner *reference_runner, const kb_round *round, kb_error *err)
{
    int status = kb_runner_load_task(reference_runner, err);
    if (status != KB_OK)
        return status;
    cJSON *request = kb_runner_request(reference_runner, "solve", round->size);
    kb_request_add_input_set(request, round);
    return kb_runner_run_reference(NULL, reference_runner, request, round->size, err);
}

static int solve_once(solving *self, kb_runner *reference_runner, kb_error *err)
{
    if (!self->is_tried)
        self->status = solve(reference_runner, self->round, err);
    self->is_tried = true;
    return self->status;
}

/* Takes the part's bytes, for the latest output check. */
static void keep_part(struct kb_postponed_output_checks *postponed, output_part *part)
{
    postponed_output_check *check = &postponed->list.items[postponed->list.count - 1];
    KB_PUSH(check->parts, *part);
    part->bytes = (kb_buffer){0};
}

static int transfer_part(const output *which, size_t offset, size_t bytes, kb_error *err)
{
    kb_runner *runner = which->runner;
    size_t size = which->solving->round->size;
    output_part part = {which->buffer, offset, bytes, .is_shared = which->is_shared};
    cJSON *fetch = request_for_part(runner, "fetch", size, &part);
    kb_frame reply;
    int status = kb_worker_call(&reply, &runner->worker, fetch, KB_NO_BLOB,
                                runner->context->pool->run_timeout + 1, err);
    cJSON_Delete(reply.head);
    part.bytes = reply.blob;
    if (status == KB_OK && part.bytes.size != (part.is_shared ? 0 : bytes))
        status = kb_fail(err, KB_ECRASH, "it wrote into the worker's replies");
    if (status == KB_OK && runner->reference_runner->postponed)
        keep_part(runner->reference_runner->postponed, &part);
    else if (status == KB_OK &&
             (status = solve_once(which->solving, runner->reference_runner, err)) == KB_OK)
        status = put_part(runner->reference_runner, size, &part, err);
    kb_buffer_free(&part.bytes);
    return status;
}

/* This may fail, as a user may have only so many wide pipes. The transfer is then just slower. */
static void widen_pipes(const kb_runner *runner)
{
    fcntl(runner->worker.process.output, F_SETPIPE_SZ, WIDE_PIPE_BYTES);
    if (!runner->reference_runner->postponed)
        fcntl(runner->reference_runner->worker.process.input, F_SETPIPE_SZ, WIDE_PIPE_BYTES);
}

/* Picks one of each `stride` parts. Faults gather at a buffer's ends, so both are always taken. */
static size_t choose_part(kb_random *random, size_t first, size_t stride, size_t parts)
{
    if (first + stride >= parts)
        return parts - 1 - first;
    return first == 0 ? 0 : kb_random_below(random, stride);
}

/* A part that is not transferred keeps the right answer in the reference runner, and so passes. */
static int transfer_through_pipes(const output *which, bool wholly, kb_error *err)
{
    size_t parts = (which->bytes + PART_BYTES - 1) / PART_BYTES;
    if (parts > 1)
        widen_pipes(which->runner);
    bool is_sampled = !wholly && parts > SAMPLED_PARTS;
    size_t stride = is_sampled ? (parts + SAMPLED_PARTS - 1) / SAMPLED_PARTS : PARTS_AT_ONCE;
    kb_random random = {kb_random_secret()};
    int status = KB_OK;
    for (size_t first = 0; status == KB_OK && first < parts; first += stride) {
        size_t skipped = is_sampled ? choose_part(&random, first, stride, parts) : 0;
        size_t offset = (first + skipped) * PART_BYTES;
        size_t bytes = is_sampled ? PART_BYTES : stride * PART_BYTES;
        status = transfer_part(which, offset, KB_MIN(bytes, which->bytes - offset), err);
    }
    return status;
}

static int transfer_on_device(const output *which, kb_error *err)
{
    int status = KB_OK;
    for (size_t offset = 0; status == KB_OK && offset < which->bytes;
         offset += KB_TRANSFER_BUFFER_BYTES) {
        size_t bytes = KB_MIN(KB_TRANSFER_BUFFER_BYTES, which->bytes - offset);
        status = transfer_part(which, offset, bytes, err);
    }
    return status;
}

/* Has the isolated runner map the transfer buffer of the reference runner's present process. A
 * device may lack the memory or the means, so only a failure that ends a process counts. */
static int offer_transfer_buffer(kb_runner *runner, kb_error *err)
{
    kb_worker *owner = &runner->reference_runner->worker;
    if (runner->transfer_owner == owner->process.pid)
        return KB_OK;
    runner->transfer_owner = owner->process.pid;
    kb_machine_failure earlier = kb_machine_failure_take();
    kb_frame shared;
    int status = kb_worker_call(&shared, owner, kb_request_new("share"), KB_NO_BLOB,
                                KB_HOUSEKEEPING_SECONDS, err);
    if (status == KB_OK) {
        cJSON *request = kb_request_new("map");
        cJSON_AddItemToObject(request, "handle", cJSON_DetachItemFromObject(shared.head, "handle"));
        status = kb_worker_call(NULL, &runner->worker, request, KB_NO_BLOB,
                                runner->context->pool->run_timeout + 1, err);
    }
    kb_frame_free(&shared);
    runner->has_transfer_buffer = status == KB_OK;
    bool are_running = kb_worker_is_running(owner) && kb_worker_is_running(&runner->worker);
    if (are_running)
        kb_machine_failure_take();
    kb_machine_failure_note(earlier.kind, "%s", earlier.cause);
    return are_running ? KB_OK : status;
}

static int transfer_output(output which, bool wholly, kb_error *err)
{
    kb_runner *runner = which.runner;
    const kb_task *task = runner->context->task;
    kb_scope scope = kb_size_scope(&task->sizes.items[which.solving->round->size]);
    kb_layout layout;
    int status = kb_shape_resolve(&layout, &task->args.items[which.buffer].shape, &scope, err);
    if (status != KB_OK)
        return status;
    which.bytes = layout.bytes;
    /* A small output is faster in a pipe, since the GPU then need not change processes. */
    bool may_share = which.bytes > PART_BYTES && !runner->reference_runner->postponed;
    if (may_share && (status = offer_transfer_buffer(runner, err)) != KB_OK)
        return status;
    which.is_shared = may_share && runner->has_transfer_buffer;
    return which.is_shared ? transfer_on_device(&which, err)
                           : transfer_through_pipes(&which, wholly, err);
}

static int transfer_outputs(kb_runner *runner, solving *round, bool wholly, kb_error *err)
{
    const kb_task *task = runner->context->task;
    /* A mixture of two right answers may be wrong, so a verifier always gets the whole outputs. */
    wholly |= task->verify.text != NULL;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < task->args.count; i++) {
        if (kb_arg_is_output(&task->args.items[i]))
            status = transfer_output((output){runner, round, .buffer = i}, wholly, err);
    }
    return status;
}

/* `status` is that of bringing the outputs to the reference runner. */
static int inspect(kb_runner *runner, const kb_loaded_kernel *loaded, const kb_round *round,
                   int status, kb_error *err)
{
    kb_runner *reference_runner = runner->reference_runner;
    kb_frame findings = {0};
    if (status == KB_OK)
        status = kb_worker_call(&findings, &reference_runner->worker,
                                kb_runner_request(reference_runner, "inspect", round->size),
                                KB_NO_BLOB, KB_HOUSEKEEPING_SECONDS, err);
    if (status != KB_OK ||
        (status = kb_recheck(&findings, reference_runner, round->size, err)) == KB_OK)
        status = kb_runner_reject_if_at_fault(runner, loaded, round, status, findings.head, err);
    kb_frame_free(&findings);
    return status;
}

int kb_check_outputs(kb_runner *runner, const kb_loaded_kernel *loaded, const kb_round *round,
                     bool wholly, kb_error *err)
{
    solving answer = {.round = round};
    kb_runner *reference_runner = runner->reference_runner;
    if (reference_runner->postponed) {
        KB_PUSH(reference_runner->postponed->list,
                (postponed_output_check){loaded->slot, loaded->build, .round = *round});
        int status = transfer_outputs(runner, &answer, wholly, err);
        return kb_runner_reject_if_at_fault(runner, loaded, round, status, NULL, err);
    }
    int status = kb_runner_load_task(reference_runner, err);
    if (status != KB_OK)
        return status;
    status = transfer_outputs(runner, &answer, wholly, err);
    if (status == KB_OK)
        solve_once(&answer, reference_runner, err);
    return answer.status == KB_OK ? inspect(runner, loaded, round, status, err) : answer.status;
}

/* Gives the set of variants at this size that the reference copes with. */
static int try_variants(unsigned *usable, kb_runner *reference_runner, size_t size, kb_error *err)
{
    int status = KB_OK;
    for (int variant = 0; status == KB_OK && variant < KB_VARIANTS; variant++) {
        bool has_it;
        status = kb_runner_has_variant(&has_it, reference_runner, size, variant, err);
        if (!has_it)
            continue;
        status = kb_runner_ensure_variant(reference_runner, size, variant, err);
        if (status == KB_OK) {
            *usable |= 1U << variant;
        } else if (status == KB_EINPUT && variant >= KB_PLAIN_VARIANTS) {
            kb_runner_drop_variant(reference_runner, size, variant);
            status = KB_OK;
        }
    }
    return status;
}

/* The sets of variants are gathered in a copy, since the reference runner forgets its own when a
 * variant ends its process. */
int kb_output_checks_postpone(kb_runner *runner, kb_error *err)
{
    const kb_task_context *context = runner->context;
    kb_runner *reference_runner = runner->reference_runner;
    unsigned usable[KB_MAX_SIZES] = {0};
    int status = KB_OK;
    for (size_t size = 0; status == KB_OK && size < context->task->sizes.count; size++) {
        if (kb_device_runs_size(context->facts, context->task, size))
            status = try_variants(&usable[size], reference_runner, size, err);
    }
    kb_runner_stop(reference_runner);
    memcpy(reference_runner->usable, usable, sizeof usable);
    reference_runner->postponed = KB_NEW(struct kb_postponed_output_checks);
    return status;
}

/* The times that were taken after a wrong answer count for nothing. */
static void withdraw_times(kb_result *result, kb_report *rejected, size_t size)
{
    rejected->measurements.count = 0;
    kb_report_add_measurement(rejected, size, NULL);
    if (!kb_report_is_rejected(&result->rival))
        kb_report_reset(&result->rival);
    result->gain = NAN;
    result->least_gain = NAN;
}

static int run_postponed_check(kb_result *result, kb_runner *runner,
                               const postponed_output_check *check, kb_error *err)
{
    const kb_round *round = &check->round;
    kb_report *report = check->slot == KB_SLOT_RIVAL ? &result->rival : &result->report;
    if (kb_report_is_rejected(report))
        return KB_OK;
    int status = solve(runner->reference_runner, round, err);
    if (status == KB_OK) {
        for (size_t i = 0; status == KB_OK && i < check->parts.count; i++)
            status = put_part(runner->reference_runner, round->size, &check->parts.items[i], err);
        status = inspect(runner, &(kb_loaded_kernel){check->slot, check->build, report}, round,
                         status, err);
    }
    if (status == KB_EREJECTED) {
        withdraw_times(result, report, round->size);
        return report == &result->rival ? KB_OK : status;
    }
    /* Edge-case inputs on which the reference fails prove nothing. */
    return status == KB_EINPUT && round->variant >= KB_PLAIN_VARIANTS ? KB_OK : status;
}

int kb_output_checks_catch_up(kb_result *result, kb_runner *runner, int status, kb_error *err)
{
    struct kb_postponed_output_checks *postponed = runner->reference_runner->postponed;
    if (!postponed)
        return status;
    runner->reference_runner->postponed = NULL;
    kb_runner_stop(runner);
    KB_EACH (check, postponed->list) {
        if (status == KB_OK)
            status = run_postponed_check(result, runner, check, err);
        KB_EACH (part, check->parts)
            kb_buffer_free(&part->bytes);
        free(check->parts.items);
    }
    free(postponed->list.items);
    free(postponed);
    kb_runner_stop(runner->reference_runner);
    return status;
}
