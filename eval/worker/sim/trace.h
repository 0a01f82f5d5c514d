/* Runs one block, and records what each of its threads does.
 *
 * A thread's log has a limited length. The first warp to fill it goes on as the scout, and the
 * other threads end there. The scout's further events are counted, and only a few at each point are
 * logged. The threads that were ended are taken to do the same. */
#ifndef KB_EVAL_WORKER_SIM_TRACE_H
#define KB_EVAL_WORKER_SIM_TRACE_H

#include "eval/worker/cpu/grid.h"
#include "eval/worker/sim/faults.h"

/* A place in the code that reports events. A call has two, since a copy both reads and writes. */
typedef struct {
    kb_cpu_access kind;
    uint32_t bytes;
    int line;
    kb_memory_region *region; /* Of its last access. */
    uintptr_t address;        /* The same. */

    /* These count the events of the last block. */
    double logged;
    double total;       /* With those of the threads that were ended. */
    double moved_bytes; /* Of its accesses, but for those that repeat the address before. */
    int64_t early;      /* Before the logs were full. */
    int64_t late;
    int64_t moves;
} kb_code_point;

typedef struct {
    uint64_t address : 48;
    uint64_t point : 16;
} kb_log_entry;

typedef struct {
    kb_log_entry *items;
    size_t count;
    size_t capacity;
    size_t early_count; /* The events from here on are only a sample. */
    int64_t late_count; /* With those that were not logged. */
} kb_log;

typedef struct {
    const kb_site_row *rows;
    kb_region_map regions;
    kb_code_point *points; /* The call in row N has the points 2N and 2N + 1. */
    size_t point_count;
    kb_sim_fault fault;
    double host_bytes; /* What host code has copied or set, and in how many calls. */
    int64_t host_copies;

    /* The rest is of the last block. */
    kb_log logs[KB_CPU_MAX_THREADS];
    uint32_t threads;
    int64_t cost;  /* The time that it took to run, in units of one logged event. */
    bool is_whole; /* No thread was ended early. */
    bool is_cut;   /* Even the scout had to be ended. */
    bool may_spin; /* It has a fence or an atomic, and so may wait for another block. */
} kb_block_trace;

/* Only one trace is open at a time, and it observes all that runs. Its regions must be open. */
void kb_trace_open(kb_block_trace *trace, const kb_site_row *rows);
void kb_trace_close(kb_block_trace *trace);

typedef struct {
    int64_t logged_events; /* For all the threads together. */
    int64_t scout_events;  /* 0 for no scout. */
    bool finds_faults;     /* Only if all that the block reads has really been computed. */
} kb_trace_limits;

/* A crash ends the block. It is a fault if the block is whole and its faults are looked for. */
int kb_trace_block(kb_block_trace *trace, const kb_cpu_call *call, const kb_geometry *geometry,
                   uint64_t number, kb_trace_limits limits, kb_error *err);

static inline bool kb_is_access(const kb_code_point *point)
{
    return point->kind <= KB_CPU_REAL_ATOMIC;
}

/* The region of an access, which is nearly always that of the point's last one. */
kb_memory_region *kb_trace_region(kb_block_trace *trace, kb_code_point *point, uintptr_t address);

#endif
