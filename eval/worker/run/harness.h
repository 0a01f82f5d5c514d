/* An open device with the harness kernels loaded: fills, comparisons and the cache flush. */
#ifndef KB_EVAL_WORKER_RUN_HARNESS_H
#define KB_EVAL_WORKER_RUN_HARNESS_H

#include "eval/protocol/harness/passes.h"
#include "eval/protocol/harness/shared.h"
#include "eval/worker/backend.h"

enum {
    KB_MAX_SCAN_RESULTS = 3 * (KB_MAX_ARGS + KB_MAX_SCRATCH)
};

typedef struct {
    const kb_backend *backend;
    kb_device_facts facts;
    kb_module *module;
    kb_address scan_results;
    size_t scan_result_count;
    kb_address flush_zeros;
    size_t flush_bytes; /* 0 where there is no cache to flush. */
    double busy_at;     /* When the device last timed something. */
} kb_harness;

/* Elements in the device's memory. */
typedef struct {
    kb_address address;
    uint64_t count;
    kb_dtype type;
} kb_array;

size_t kb_array_bytes(kb_array array);
kb_array kb_array_at(kb_array array, kb_address address); /* One like it, elsewhere. */

uint64_t kb_repeated_byte(uint8_t byte);

int kb_harness_load(kb_harness *harness, const kb_binary *binary, kb_error *err);

/* Allocates device memory, unless *address is set already. */
int kb_harness_reserve(kb_address *address, kb_harness *harness, size_t bytes, kb_error *err);
void kb_harness_release(kb_harness *harness, kb_address *address); /* Accepts 0, and leaves 0. */

int kb_harness_fill(kb_harness *harness, kb_array array, kb_fill_kind kind,
                    const double parameters[2], uint64_t seed, kb_error *err);

/* Replaces a few of the values that such a fill gave. `wanted` holds KB_INJECT_ flags. */
int kb_harness_inject(kb_harness *harness, kb_array array, uint64_t width, kb_fill_kind kind,
                      const double parameters[2], int wanted, uint64_t seed, kb_error *err);

/* Writes the source's elements, changed and converted, and rotated so that `start` comes first. */
int kb_harness_derive(kb_harness *harness, kb_array target, kb_array source, uint64_t start,
                      kb_change change, kb_error *err);

int kb_harness_copy_pieces(kb_harness *harness, kb_strided to, kb_strided from, uint64_t bytes,
                           uint64_t count, kb_error *err);

/* Works out the typical move of each row and column; see harness/checks.cuh. */
int kb_harness_level(kb_harness *harness, kb_array expected, kb_allowance allowance, kb_error *err);

/* Each of the next eight queues a pass that makes the next scan result.
 * eval/protocol/harness/checks.cuh says what it counts. */
int kb_harness_summarize(kb_harness *harness, kb_array array, uint8_t poison, kb_error *err);
int kb_harness_note_moves(kb_harness *harness, kb_array moved, kb_address expected,
                          kb_allowance allowance, double gain, double most, kb_error *err);
int kb_harness_ratios(kb_harness *harness, kb_array array, kb_address expected, double slack,
                      kb_error *err);
int kb_harness_compare(kb_harness *harness, kb_array got, uint64_t width, kb_address expected,
                       kb_allowance allowance, uint8_t poison, kb_error *err);
int kb_harness_allowed(kb_harness *harness, kb_array expected, uint64_t index,
                       kb_allowance allowance, kb_error *err);
int kb_harness_untouched(kb_harness *harness, kb_array shape, uint64_t width,
                         const kb_run_buffers runs[2], kb_error *err);
/* The original is read from the element `start` on, wrapping round at its end. */
int kb_harness_differ(kb_harness *harness, kb_array array, uint64_t width, kb_address original,
                      uint64_t start, kb_error *err);
int kb_harness_differ_from_byte(kb_harness *harness, kb_array array, uint64_t width, uint8_t byte,
                                kb_error *err);

/* Waits for the queued passes, and gives their scan results in order. */
int kb_harness_collect(kb_scan_result out[KB_MAX_SCAN_RESULTS], kb_harness *harness, kb_error *err);

/* The same where just one pass is queued, and `status` is the result of queuing it. */
int kb_harness_collect_one(kb_scan_result *out, kb_harness *harness, int status, kb_error *err);

/* Does nothing on a GPU. */
void kb_harness_reverse_threads(kb_harness *harness, bool is_reversed);

int kb_harness_flush_cache(kb_harness *harness, kb_error *err);
int kb_harness_pause(kb_harness *harness, kb_error *err); /* As long, but the cache stays. */
int kb_harness_dirty_shared_memory(kb_harness *harness, kb_error *err);

/* A GPU that has idled runs slowly at first; this keeps it busy until its clocks are up. */
int kb_harness_warm_up(kb_harness *harness, kb_error *err);

/* Measures the bandwidth of a copy, in bytes read plus bytes written per second. */
int kb_harness_measure_copy(double *out, kb_harness *harness, kb_error *err);

#endif
