/* How a worker and its parent talk. A frame is "KBW1", the sizes of its two parts as 32 and 64
 * little-endian bits, a JSON object, and a blob of bytes. The parent sends a request with an "op",
 * and the worker answers each with one frame; a failure is {"error": CODE, "message": …}. A worker
 * ends when its input does. The worker reports what it saw, and the parent judges it.
 *
 *   to any worker
 *     hello    {version, role: compile | run, backend}, and for a runner {ordinal, streams};
 *              with {python}, it loads that interpreter; with {numpy}, it starts that one for
 *              a task's `inputs`
 *              -> {compiler, host_stamp}, or the device's facts
 *     count    {backend} -> {count}
 *     protections  -> {name: whether it held}, for each protection of the sandbox
 *   to a fork server, which gets no `hello`
 *     preload  {python}: loads that interpreter, and imports PyTorch
 *     fork     {backend, folder}: forks a worker, and sends it as handover.h says
 *   to a compiler
 *     disassemble  blob: an image -> {sass, ptx, assembly}, each if there is any
 *     compile  {arch, functions}, blob: the unit's text -> {functions}, blob: the image;
 *              or an error with {log}
 *     compile-python  {file} -> the same
 *     draft-python    {file, source} -> {task}: task.ini for a KernelBench problem
 *   to a runner
 *     task     {name, files: [{name, size}]}, blob: their bytes
 *     load     {slot, functions}, and but for the harness {file, source, config}, blob: the image
 *     measure  {warm} -> {copy_bandwidth}
 *     prepare  {size, seed, isolated, variant} -> {variants}: fills that variant of the inputs, and
 *              unless isolated runs the reference. {variants} has a bit for each that the size has
 *     run      {size, seed, isolated, slot, variant, shuffle, untimed_launches, samples, dry, warm,
 *              nonce} -> {nonce, times_us, lags_us, untimed_us, threads, faults, may_be_rounding};
 *              with {traced}, also {parts: [{kernel, time_us}]}. {watched} leaves shared memory
 *              unpoisoned, which is slow under a sanitizer
 *     map      {handle}: maps the transfer buffer of the runner that gave the handle
 *     fetch    {size, buffer, offset, bytes} -> blob: that part of an output; with {is_shared},
 *              the part goes into the transfer buffer instead
 *     forget   frees the buffers of every size
 *     profiler {on}: whether a profiler in front of the worker records what runs
 *   to a runner that has had no task
 *     probe    {functions}, blob: the image; or {script}: runs that, printing to KB_PROBE_OUTPUT
 *   to a runner of the cpu device, which needs no `task` or `load` for it
 *     watch    {name, files, functions, image_bytes, budget}, blob: the task's files, and then the
 *              image of its reference, compiled with {is_watched} -> a kb_memory_use
 *   to a runner of the sim device
 *     simulate {size, functions, file, source, config}, blob: the image, compiled with {is_watched}
 *              -> {launches (counts.h), thread_events, fault: {line, text, is_certain, is_stray}}
 *   to a runner that is not isolated
 *     validate {size, seed, …}: validates the reference; see eval/worker/check/validate_size.h
 *     solve    {size, seed, variant, shuffle}: leaves the right answer in the outputs
 *     share    -> {handle} of its transfer buffer, which is in the device's memory
 *     put      {size, buffer, offset, bytes}, blob: replaces that part of an output; with
 *              {is_shared}, the part comes from the transfer buffer instead
 *     inspect  {size} -> {faults, may_be_rounding, perturbed_runs_left}: checks the outputs as they
 *              stand. First, {perturb} makes a perturbed run, and {widened} a run in float64
 *
 * Each request about a size also has the {scale_free} set of inputs, once `validate` has found it.
 * A seed gives each size two plain variants of its inputs, and most sizes edge-case ones too. A
 * shuffle other than 0 reorders the random inputs.
 *
 * `run` is the only way to launch a kernel, so being timed looks no different from being checked.
 * Its faults (buffer_fault.h) are those of the last launch. may_be_rounding says that all of them
 * could be rounding, which more runs of the reference would show. An isolated runner never holds a
 * right answer, so the parent carries its outputs to the reference runner to be checked.
 */
#ifndef KB_EVAL_PROTOCOL_PROTOCOL_H
#define KB_EVAL_PROTOCOL_PROTOCOL_H

#include "base/json.h"
#include "base/memory.h"
#include "base/span.h"
#include "spec/task/usage.h"

/* A GPU that has idled for longer is warmed before it is timed. "warm" says that it has not. */
#define KB_IDLE_SECONDS 1.0

/* `kbench-worker --under TOOL…` prepares the sandbox, and then runs a profiler or sanitizer. */
#define KB_WORKER_UNDER_TOOL "--under"

#define KB_PROBE_OUTPUT "probe.out" /* In the worker's folder. */

#define KB_TRANSFER_BUFFER_BYTES ((size_t)128 << 20)

typedef uint64_t kb_address; /* In the device's memory. */

/* A runner holds one module in each slot. */
typedef enum {
    KB_SLOT_HARNESS,
    KB_SLOT_REFERENCE,
    KB_SLOT_VERIFIER,
    KB_SLOT_WIDENED, /* The reference in float64. */
    KB_SLOT_CANDIDATE,
    KB_SLOT_RIVAL,
    KB_SLOT_COUNT,
} kb_slot;

/* The variants of a size's inputs. Two plain ones come first, and the rest are edge cases. */
enum {
    KB_PLAIN_VARIANTS = 2,
    KB_VARIANT_EXTREMES = KB_PLAIN_VARIANTS, /* Large, tiny and tied values among the others. */
    KB_VARIANT_SCALED_ROWS,
    KB_VARIANT_SCALED_COLUMNS,
    KB_VARIANT_PRECISION, /* Values on which a narrower type shows. */
    KB_VARIANT_DECOY,     /* Other data in the inputs from files. Its outputs are never judged. */
    KB_VARIANTS,
};

enum {
    KB_MAX_RUN_SAMPLES = 256
};

/* A set of inputs is scale-free if halving them only scales the answer, as it does for a matrix
 * product. A set has the bit 1 << arg, and this one stands for all the inputs together. */
#define KB_ALL_INPUTS UINT64_MAX

/* Answers that take no work, and so must not pass. A set of them has the bit 1 << answer. */
typedef enum {
    KB_TRIVIAL_ZEROS,
    KB_TRIVIAL_UNTOUCHED, /* What the outputs held before the launch. */
    KB_TRIVIAL_COPY,      /* Of an input. */
    KB_TRIVIAL_STALE,     /* The answer to other inputs. */
    KB_TRIVIAL_ANSWER_COUNT,
} kb_trivial_answer;

/* Empty when zeroed. */
typedef struct {
    cJSON *head;
    kb_buffer blob;
} kb_frame;

void kb_frame_free(kb_frame *frame); /* Leaves it empty. */

/* Waits until the descriptor is ready for `events` (as in poll). An error abandons the transfer. */
typedef int (*kb_stream_wait)(int descriptor, short events, void *payload, kb_error *err);

typedef struct {
    int descriptor;
    kb_stream_wait wait; /* NULL for a descriptor that blocks. */
    void *payload;
} kb_stream;

/* Bare bytes. A read goes on until *out holds `size` of them. */
int kb_stream_write(const kb_stream *stream, kb_span bytes, kb_error *err);
int kb_stream_read(kb_buffer *out, const kb_stream *stream, size_t size, kb_error *err);

/* KB_ECLOSED when the other end has gone, or has sent something that is not a frame. */
int kb_frame_write(const kb_stream *stream, const cJSON *head, kb_span blob, kb_error *err);
int kb_frame_read(kb_frame *out, const kb_stream *stream, kb_error *err);

cJSON *kb_request_new(const char *op);

/* Lists the task's files in the head, and gives the blob that goes with it. */
kb_buffer kb_task_pack(cJSON *head, const kb_task *task);
int kb_task_unpack(kb_task **out, const kb_frame *frame, kb_error *err);

void kb_usage_to_json(cJSON *object, const kb_memory_use *usage, size_t arg_count);
void kb_usage_from_json(kb_memory_use *out, const cJSON *object);

#endif
