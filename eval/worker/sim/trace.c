#include "eval/worker/sim/trace.h"

#include <stdio.h>

#include "eval/worker/cpu/observer.h"

#define WARP KB_CPU_WARP_SIZE
#define NO_SCOUT UINT32_MAX
#define MOST_TOUCHED_BYTES ((size_t)768 << 20)

enum {
    WIDEST_ACCESS = 16,
    LONGEST_LOG = 1 << 14,
    LATE_SAMPLES = 32,   /* For each point and each lane of the scout. */
    LATE_PER_LOGGED = 6, /* This many events that are only counted cost as much as a logged one. */
    PAGE_COST = 64,
};

static struct {
    kb_block_trace *trace;
    const kb_position *now;
    uintptr_t first_code;
    KB_ARRAY(uint16_t) calls; /* By distance from first_code: the row of the call, plus 1. */
    uint8_t *late_samples;    /* By lane and point. */
    size_t log_length;
    int64_t late_length;
    uint32_t scout;
    uint32_t scout_threads;
    uint32_t ended_threads;
    bool finds_faults;
    int last_line;
    const kb_code_point *last_access;
} recorder;

/* A call in one of the task's `sources` has no row, and all those share the last two points. */
static size_t point_at(uintptr_t code, bool is_write)
{
    size_t distance = code - recorder.first_code;
    size_t row = distance < recorder.calls.count ? recorder.calls.items[distance] : 0;
    return (row > 0 ? 2 * (row - 1) : recorder.trace->point_count - 2) + is_write;
}

static void end_thread(void)
{
    recorder.trace->is_whole = false;
    recorder.finds_faults = false;
    kb_block_end_thread();
}

/* Whether to log an event of a thread whose log is full. It may end the thread instead. */
static bool count_late(kb_log *log, uint32_t thread, size_t point)
{
    kb_block_trace *trace = recorder.trace;
    if (recorder.scout == NO_SCOUT && recorder.late_length > 0)
        recorder.scout = thread / WARP;
    if (thread / WARP != recorder.scout) {
        recorder.ended_threads++;
        end_thread();
    }
    recorder.scout_threads += log->late_count++ == 0;
    if (log->late_count > recorder.late_length ||
        trace->regions.touched_bytes > MOST_TOUCHED_BYTES) {
        trace->is_cut = true;
        end_thread();
    }
    trace->points[point].late++;
    uint8_t *samples = &recorder.late_samples[point * WARP + thread % WARP];
    if (*samples == LATE_SAMPLES)
        return false;
    ++*samples;
    return true;
}

static void record(uint32_t thread, size_t point, uintptr_t address)
{
    kb_block_trace *trace = recorder.trace;
    kb_log *log = &trace->logs[thread];
    if (log->early_count < recorder.log_length) {
        log->early_count++;
        trace->points[point].early++;
    } else if (!count_late(log, thread, point)) {
        return;
    }
    trace->points[point].logged++;
    if (log->count == log->capacity)
        KB_RESERVE(*log, log->count + 1);
    log->items[log->count++] = (kb_log_entry){address & 0xffffffffffff, point & 0xffff};
}

kb_memory_region *kb_trace_region(kb_block_trace *trace, kb_code_point *point, uintptr_t address)
{
    if (point->region && kb_region_holds(point->region, address, 1))
        return point->region;
    kb_memory_region *region = kb_region_map_find(&trace->regions, address);
    point->region = region ? region : point->region;
    return region;
}

/* A GPU copies a struct in pieces as wide as its size and its address allow. */
static void record_access(uint32_t thread, size_t index, uintptr_t address, uint64_t bytes)
{
    kb_code_point *point = &recorder.trace->points[index];
    uint64_t alignments = address | bytes | WIDEST_ACCESS;
    point->bytes = (uint32_t)(alignments & -alignments);
    point->moves += address != point->address;
    point->address = address;
    for (uint64_t done = 0; done < bytes; done += point->bytes)
        record(thread, index, address + done);
}

static void on_access(const kb_position *now, size_t index, uintptr_t address, uint64_t bytes)
{
    kb_block_trace *trace = recorder.trace;
    kb_code_point *point = &trace->points[index];
    kb_memory_region *region = bytes > 0 ? kb_trace_region(trace, point, address) : NULL;
    recorder.last_access = point;
    if (!region)
        return;
    kb_access_note note = {region, address, bytes, point->kind, point->line};
    if (!kb_region_holds(region, address, bytes)) {
        if (recorder.finds_faults && !now->is_host)
            kb_faults_note_stray(&note);
        return;
    }
    kb_region_map_touch(&trace->regions, region, address, bytes);
    if (now->is_host) {
        trace->host_bytes += (double)bytes;
        trace->host_copies += point->kind == KB_CPU_WRITE;
        return;
    }
    if (recorder.finds_faults && region->is_shared)
        kb_faults_note_shared(&note);
    record_access(now->thread, index, address, bytes);
}

static void observe(uintptr_t address, uint64_t bytes, kb_cpu_access kind, uintptr_t code)
{
    const kb_position *now = recorder.now;
    size_t index = point_at(code, kind == KB_CPU_WRITE || kind == KB_CPU_FENCE);
    kb_code_point *point = &recorder.trace->points[index];
    point->kind = kind;
    if (point->line == 0)
        point->line = recorder.last_line;
    recorder.last_line = point->line;
    if (recorder.finds_faults)
        kb_faults_settle();
    recorder.trace->may_spin |= kind >= KB_CPU_ATOMIC && kind <= KB_CPU_REAL_ATOMIC;
    if (kb_is_access(point)) {
        on_access(now, index, address, bytes);
    } else if (kind == KB_CPU_FENCE) {
        recorder.trace->may_spin = true;
        kb_faults_note_fence();
    } else if (!now->is_host) {
        record(now->thread, index, address);
        if (kind == KB_CPU_BARRIER && recorder.finds_faults)
            kb_faults_note_barrier(point->line);
    }
}

void kb_trace_open(kb_block_trace *trace, const kb_site_row *rows)
{
    static const kb_observer observer = {.access = observe};
    memset(&recorder, 0, sizeof recorder);
    recorder.trace = trace;
    recorder.now = kb_block_position();
    recorder.first_code = UINTPTR_MAX;
    size_t calls = 0;
    for (; rows[calls].kind == KB_ROW_CALL; calls++)
        recorder.first_code = KB_MIN(recorder.first_code, rows[calls].address);
    trace->rows = rows;
    trace->point_count = 2 * (calls + 1);
    trace->points = kb_alloc(trace->point_count, sizeof *trace->points);
    recorder.late_samples = kb_alloc(trace->point_count, WARP);
    for (size_t row = 0; row < calls; row++) {
        size_t distance = rows[row].address - recorder.first_code;
        KB_EXTEND_TO(recorder.calls, distance);
        recorder.calls.items[distance] = (uint16_t)(row + 1);
        trace->points[2 * row].line = rows[row].line;
        trace->points[2 * row + 1].line = rows[row].line;
    }
    kb_block_observe(&observer);
}

void kb_trace_close(kb_block_trace *trace)
{
    kb_block_observe(NULL);
    kb_faults_release();
    for (size_t i = 0; i < KB_CPU_MAX_THREADS; i++)
        free(trace->logs[i].items);
    free(trace->points);
    free(recorder.calls.items);
    free(recorder.late_samples);
    memset(&recorder, 0, sizeof recorder);
}

static void begin_block(kb_block_trace *trace, const kb_geometry *geometry, kb_trace_limits limits)
{
    trace->threads = KB_MAX(geometry->block[0] * geometry->block[1] * geometry->block[2], 1);
    trace->is_whole = true;
    trace->is_cut = false;
    trace->may_spin = false;
    if (trace->regions.dynamic_shared)
        trace->regions.dynamic_shared->bytes = geometry->shared_bytes;
    for (kb_log *log = trace->logs; log < trace->logs + trace->threads; log++)
        *log = (kb_log){log->items, .capacity = log->capacity};
    for (kb_code_point *point = trace->points; point < trace->points + trace->point_count; point++)
        *point =
            (kb_code_point){point->kind, point->bytes, point->line, point->region, .address = 0};
    if (recorder.scout != NO_SCOUT)
        memset(recorder.late_samples, 0, trace->point_count * WARP);
    recorder.log_length = (size_t)KB_MIN(limits.logged_events / trace->threads, LONGEST_LOG);
    recorder.late_length = limits.scout_events / KB_MIN(trace->threads, WARP);
    recorder.scout = NO_SCOUT;
    recorder.scout_threads = 0;
    recorder.ended_threads = 0;
    recorder.finds_faults = limits.finds_faults;
    recorder.last_access = NULL;
    kb_faults_begin_block(&trace->fault, trace->threads);
}

static void sum_up(kb_block_trace *trace, size_t touched_bytes)
{
    double late_weight = 1 + (double)recorder.ended_threads / KB_MAX(recorder.scout_threads, 1);
    trace->cost = trace->threads + (int64_t)(touched_bytes / 4096 * PAGE_COST);
    for (kb_code_point *point = trace->points; point < trace->points + trace->point_count;
         point++) {
        point->total = (double)point->early + late_weight * (double)point->late;
        double seen = (double)KB_MAX(point->early + point->late, 1);
        point->moved_bytes = (double)point->moves * point->bytes * point->total / seen;
        trace->cost += (int64_t)point->logged + point->late / LATE_PER_LOGGED;
    }
}

/* An access that is far from every buffer has no region, so the fault gets the last access's. */
static void note_crash(kb_sim_fault *fault, const char *message)
{
    if (fault->kind == KB_SIM_FAULT_STRAY)
        return;
    const kb_code_point *access = recorder.last_access;
    bool names_region = access && access->region && strstr(message, "illegal memory access");
    bool has_line = strstr(message, kb_label_format(":%d: ", recorder.last_line).text) != NULL;
    *fault = (kb_sim_fault){.kind = KB_SIM_FAULT_STRAY, .line = has_line ? 0 : recorder.last_line};
    snprintf(fault->text, sizeof fault->text, "%s%s%s", message,
             names_region ? "; until then this line accessed " : "",
             names_region ? access->region->name.text : "");
}

int kb_trace_block(kb_block_trace *trace, const kb_cpu_call *call, const kb_geometry *geometry,
                   uint64_t number, kb_trace_limits limits, kb_error *err)
{
    size_t touched_bytes = trace->regions.touched_bytes;
    begin_block(trace, geometry, limits);
    int status = kb_grid_run_block(call, geometry, number, err);
    if (status == KB_ECRASH && recorder.finds_faults)
        note_crash(&trace->fault, err->message);
    else if (limits.finds_faults)
        kb_faults_end_block(trace->is_whole);
    trace->is_whole &= status == KB_OK;
    recorder.finds_faults = false;
    sum_up(trace, trace->regions.touched_bytes - touched_bytes);
    return status == KB_ECRASH ? KB_OK : status;
}
