#include "eval/worker/run/harness.h"

#include "base/clock.h"
#include "base/stats.h"
#include "eval/protocol/protocol.h"
#include "eval/protocol/unit.h"

#define WARM_UP_SECONDS 0.2
#define LEAST_FLUSH_BYTES ((size_t)128 << 20)
#define COPY_BYTES ((size_t)1 << 30)

enum {
    PAUSE_STEPS = 2000, /* These take about as long as a flush of the cache. */
    BLOCKS_PER_SM = 8,
    COPY_SAMPLES = 9,
};

_Static_assert((int)KB_DRAW_CAUCHY == (int)KB_FILL_CAUCHY, "the harness numbers the fills alike");

size_t kb_array_bytes(kb_array array)
{
    return array.count * kb_dtype_size(array.type);
}

kb_array kb_array_at(kb_array array, kb_address address)
{
    return (kb_array){address, array.count, array.type};
}

uint64_t kb_repeated_byte(uint8_t byte)
{
    return byte * 0x0101010101010101U;
}

int kb_harness_load(kb_harness *harness, const kb_binary *binary, kb_error *err)
{
    const kb_backend *backend = harness->backend;
    int status = backend->load(&harness->module, binary, err);
    if (status == KB_OK)
        status = backend->allocate(&harness->scan_results,
                                   KB_MAX_SCAN_RESULTS * sizeof(kb_scan_result), err);
    if (status != KB_OK || harness->facts.l2_bytes == 0)
        return status;
    harness->flush_bytes = KB_MAX(LEAST_FLUSH_BYTES, 2 * (size_t)harness->facts.l2_bytes);
    status = backend->allocate(&harness->flush_zeros, harness->flush_bytes, err);
    return status == KB_OK ? backend->set(harness->flush_zeros, 0, harness->flush_bytes, err)
                           : status;
}

int kb_harness_reserve(kb_address *address, kb_harness *harness, size_t bytes, kb_error *err)
{
    if (*address)
        return KB_OK;
    int status = harness->backend->allocate(address, KB_MAX(bytes, 1), err);
    if (status != KB_OK)
        *address = 0;
    return status;
}

void kb_harness_release(kb_harness *harness, kb_address *address)
{
    if (*address)
        harness->backend->release(*address);
    *address = 0;
}

static int launch(kb_harness *harness, kb_harness_kernel kernel, uint64_t count, void **args,
                  kb_error *err)
{
    kb_geometry geometry = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    if (!kb_device_is_cpu(&harness->facts)) {
        uint64_t most = (uint64_t)harness->facts.sm_count * BLOCKS_PER_SM;
        geometry.grid[0] = (uint32_t)KB_MIN(count / KB_HARNESS_THREADS + 1, most);
        geometry.block[0] = KB_HARNESS_THREADS;
    }
    return harness->backend->launch(harness->module, kernel, &geometry, args, err);
}

int kb_harness_fill(kb_harness *harness, kb_array array, kb_fill_kind kind,
                    const double parameters[2], uint64_t seed, kb_error *err)
{
    double a = parameters[0];
    double b = parameters[1];
    void *args[] = {&array.address, &array.count, &array.type, &kind, &a, &b, &seed};
    return launch(harness, KB_HARNESS_FILL, array.count, args, err);
}

int kb_harness_inject(kb_harness *harness, kb_array array, uint64_t width, kb_fill_kind kind,
                      const double parameters[2], int wanted, uint64_t seed, kb_error *err)
{
    double a = parameters[0];
    double b = parameters[1];
    void *args[] = {&array.address, &array.count, &width, &array.type, &kind, &a, &b,
                    &wanted,        &seed};
    return launch(harness, KB_HARNESS_INJECT, array.count, args, err);
}

int kb_harness_derive(kb_harness *harness, kb_array target, kb_array source, uint64_t start,
                      kb_change change, kb_error *err)
{
    void *args[] = {&target.address, &target.type,  &source.address, &source.type,
                    &start,          &source.count, &change};
    return launch(harness, KB_HARNESS_DERIVE, source.count, args, err);
}

int kb_harness_copy_pieces(kb_harness *harness, kb_strided to, kb_strided from, uint64_t bytes,
                           uint64_t count, kb_error *err)
{
    void *args[] = {&to, &from, &bytes, &count};
    return launch(harness, KB_HARNESS_COPY_PIECES, count, args, err);
}

/* Each axis is fitted to the other's levels. The rows are fitted again after the columns, so that a
 * few very large lines of one axis do not decide the levels of the other. */
int kb_harness_level(kb_harness *harness, kb_array expected, kb_allowance allowance, kb_error *err)
{
    int status = KB_OK;
    for (int pass = 0; status == KB_OK && pass < 3; pass++) {
        int is_column = pass % 2;
        void *args[] = {&expected.address, &expected.count, &expected.type, &allowance, &is_column};
        status =
            launch(harness, KB_HARNESS_LEVELS,
                   is_column ? allowance.width : KB_HARNESS_THREADS + allowance.rows, args, err);
    }
    return status;
}

/* The first argument is left for the scan result. */
static int launch_pass(kb_harness *harness, kb_harness_kernel kernel, uint64_t count, void **args,
                       kb_error *err)
{
    int status = KB_OK;
    if (harness->scan_result_count == 0)
        status = harness->backend->set(harness->scan_results, 0,
                                       KB_MAX_SCAN_RESULTS * sizeof(kb_scan_result), err);
    kb_address scan_result =
        harness->scan_results + harness->scan_result_count++ * sizeof(kb_scan_result);
    args[0] = &scan_result;
    if (status == KB_OK)
        status = launch(harness, kernel, count, args, err);
    args[0] = NULL;
    return status;
}

int kb_harness_summarize(kb_harness *harness, kb_array array, uint8_t poison, kb_error *err)
{
    uint64_t bits = kb_repeated_byte(poison);
    void *args[] = {NULL, &array.address, &array.count, &array.type, &bits};
    return launch_pass(harness, KB_HARNESS_SUMMARIZE, array.count, args, err);
}

int kb_harness_note_moves(kb_harness *harness, kb_array moved, kb_address expected,
                          kb_allowance allowance, double gain, double most, kb_error *err)
{
    void *args[] = {NULL,        &moved.address, &expected, &moved.count,
                    &moved.type, &allowance,     &gain,     &most};
    return launch_pass(harness, KB_HARNESS_NOTE_MOVES, moved.count, args, err);
}

int kb_harness_ratios(kb_harness *harness, kb_array array, kb_address expected, double slack,
                      kb_error *err)
{
    void *args[] = {NULL, &array.address, &expected, &array.count, &array.type, &slack};
    return launch_pass(harness, KB_HARNESS_RATIOS, array.count, args, err);
}

int kb_harness_allowed(kb_harness *harness, kb_array expected, uint64_t index,
                       kb_allowance allowance, kb_error *err)
{
    void *args[] = {NULL, &expected.address, &index, &expected.type, &allowance};
    return launch_pass(harness, KB_HARNESS_ALLOWED, 1, args, err);
}

int kb_harness_untouched(kb_harness *harness, kb_array shape, uint64_t width,
                         const kb_run_buffers runs[2], kb_error *err)
{
    kb_run_buffers first = runs[0];
    kb_run_buffers second = runs[1];
    int size = (int)kb_dtype_size(shape.type);
    void *args[] = {NULL, &first, &second, &shape.count, &width, &size};
    return launch_pass(harness, KB_HARNESS_UNTOUCHED, shape.count, args, err);
}

int kb_harness_compare(kb_harness *harness, kb_array got, uint64_t width, kb_address expected,
                       kb_allowance allowance, uint8_t poison, kb_error *err)
{
    uint64_t bits = kb_repeated_byte(poison);
    void *args[] = {NULL,   &got.address, &expected,  &got.count,
                    &width, &got.type,    &allowance, &bits};
    return launch_pass(harness, KB_HARNESS_COMPARE, got.count, args, err);
}

static int differ(kb_harness *harness, kb_array array, uint64_t width, kb_address original,
                  uint64_t start, uint64_t pattern, kb_error *err)
{
    int size = (int)kb_dtype_size(array.type);
    void *args[] = {NULL, &array.address, &original, &start, &array.count, &width, &size, &pattern};
    return launch_pass(harness, KB_HARNESS_DIFFER, array.count, args, err);
}

int kb_harness_differ(kb_harness *harness, kb_array array, uint64_t width, kb_address original,
                      uint64_t start, kb_error *err)
{
    return differ(harness, array, width, original, start, 0, err);
}

int kb_harness_differ_from_byte(kb_harness *harness, kb_array array, uint64_t width, uint8_t byte,
                                kb_error *err)
{
    return differ(harness, array, width, 0, 0, kb_repeated_byte(byte), err);
}

int kb_harness_collect(kb_scan_result out[KB_MAX_SCAN_RESULTS], kb_harness *harness, kb_error *err)
{
    size_t count = harness->scan_result_count;
    harness->scan_result_count = 0;
    return harness->backend->download(out, harness->scan_results,
                                      KB_MAX(count, 1) * sizeof(kb_scan_result), err);
}

int kb_harness_collect_one(kb_scan_result *out, kb_harness *harness, int status, kb_error *err)
{
    *out = (kb_scan_result){0};
    harness->scan_result_count = 0;
    return status == KB_OK
               ? harness->backend->download(out, harness->scan_results, sizeof *out, err)
               : status;
}

void kb_harness_reverse_threads(kb_harness *harness, bool is_reversed)
{
    if (harness->backend->reverse_threads)
        harness->backend->reverse_threads(is_reversed);
}

int kb_harness_flush_cache(kb_harness *harness, kb_error *err)
{
    uint64_t count = harness->flush_bytes / 16;
    void *args[] = {&harness->flush_zeros, &count};
    return count > 0 ? launch(harness, KB_HARNESS_FLUSH, count, args, err) : KB_OK;
}

int kb_harness_pause(kb_harness *harness, kb_error *err)
{
    uint64_t count = PAUSE_STEPS;
    kb_geometry geometry = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    if (harness->flush_bytes == 0)
        return KB_OK;
    return harness->backend->launch(harness->module, KB_HARNESS_PAUSE, &geometry,
                                    (void *[]){&count}, err);
}

/* Each block asks for all of the shared memory, so that it has an SM to itself and every SM is
 * reached. The cpu device needs no such kernel, since it poisons the shared memory of every
 * block. */
int kb_harness_dirty_shared_memory(kb_harness *harness, kb_error *err)
{
    if (kb_device_is_cpu(&harness->facts))
        return KB_OK;
    uint32_t words = (uint32_t)harness->facts.max_shared_bytes / 4;
    kb_geometry geometry = {
        .grid = {2 * (uint32_t)harness->facts.sm_count, 1, 1},
        .block = {KB_HARNESS_THREADS, 1, 1},
        .shared_bytes = 4 * words,
    };
    return harness->backend->launch(harness->module, KB_HARNESS_DIRTY, &geometry,
                                    (void *[]){&words}, err);
}

int kb_harness_warm_up(kb_harness *harness, kb_error *err)
{
    double start = kb_clock_now();
    bool is_cold = harness->flush_bytes > 0 && start - harness->busy_at > KB_IDLE_SECONDS;
    int status = KB_OK;
    while (status == KB_OK && is_cold && kb_clock_now() - start < WARM_UP_SECONDS) {
        for (int i = 0; status == KB_OK && i < 32; i++)
            status = kb_harness_flush_cache(harness, err);
        char byte;
        if (status == KB_OK)
            status = harness->backend->download(&byte, harness->flush_zeros, 1, err);
    }
    harness->busy_at = kb_clock_now();
    return status;
}

static int time_copies(double *out_us, kb_harness *harness, kb_address memory, size_t bytes,
                       kb_error *err)
{
    const kb_backend *backend = harness->backend;
    kb_array source = {memory, bytes / sizeof(float), KB_F32};
    int status = kb_harness_fill(harness, source, KB_FILL_UNIFORM, (double[]){-1, 1}, 1, err);
    for (size_t i = 0; status == KB_OK && i <= COPY_SAMPLES; i++) {
        status = backend->copy(memory + bytes, memory, bytes, err);
        if (status == KB_OK)
            status = backend->mark(i, err);
    }
    double times_us[COPY_SAMPLES];
    for (size_t i = 0; status == KB_OK && i < COPY_SAMPLES; i++)
        status = backend->elapsed(&times_us[i], i, i + 1, err);
    *out_us = status == KB_OK ? kb_median(times_us, COPY_SAMPLES) : NAN;
    return status;
}

int kb_harness_measure_copy(double *out, kb_harness *harness, kb_error *err)
{
    size_t bytes = KB_MIN(COPY_BYTES, (size_t)harness->facts.memory_bytes / 16 / 256 * 256);
    kb_address memory;
    int status = kb_harness_warm_up(harness, err);
    if (status == KB_OK)
        status = harness->backend->allocate(&memory, 2 * bytes, err);
    if (status != KB_OK)
        return status;
    double time_us;
    status = time_copies(&time_us, harness, memory, bytes, err);
    harness->backend->release(memory);
    *out = 2e6 * (double)bytes / time_us;
    return status;
}
