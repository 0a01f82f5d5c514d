/* What Nsight Compute (ncu) has counted, for whole launches and for single instructions. */
#ifndef KB_EVAL_HOST_TRIAGE_COUNTERS_H
#define KB_EVAL_HOST_TRIAGE_COUNTERS_H

#include "base/span.h"

/* A name that ends in PERCENT is a percentage of the hardware's peak. */
typedef enum {
    KB_METRIC_DURATION_NS,
    KB_METRIC_SM_PERCENT,
    KB_METRIC_MEMORY_PERCENT, /* Of the busiest among DRAM, L2 and L1. */
    KB_METRIC_DRAM_PERCENT,
    KB_METRIC_L1_PERCENT,
    KB_METRIC_ISSUE_PERCENT,
    KB_METRIC_FLOAT64_PERCENT,
    KB_METRIC_SPECIAL_PERCENT,
    KB_METRIC_ATOMIC_PERCENT, /* Of the busiest slice of L2. */
    KB_METRIC_MEAN_ATOMIC_PERCENT,
    KB_METRIC_OCCUPANCY_PERCENT,
    KB_METRIC_POSSIBLE_OCCUPANCY_PERCENT,
    KB_METRIC_DRAM_BYTES,
    KB_METRIC_BLOCKS,
    KB_METRIC_THREADS, /* These three are of one block, or of one thread. */
    KB_METRIC_SHARED_BYTES,
    KB_METRIC_REGISTERS,
    KB_METRIC_COUNT,
} kb_metric;

typedef enum {
    KB_COUNTER_WARPS,   /* How often a warp executed the instruction. */
    KB_COUNTER_THREADS, /* How many threads took part in all that. */
    KB_COUNTER_SECTORS,
    KB_COUNTER_IDEAL_SECTORS,
    KB_COUNTER_LOCAL_SECTORS,
    KB_COUNTER_WAVEFRONTS, /* Passes through shared memory. */
    KB_COUNTER_IDEAL_WAVEFRONTS,

    /* The profiler looks at the warps at intervals. The first counter is how often it found one at
     * the instruction, and the others divide that by what the warp was waiting for. */
    KB_COUNTER_SAMPLES,
    KB_COUNTER_AT_BARRIER,
    KB_COUNTER_FOR_MEMORY,
    KB_COUNTER_FOR_SHARED,
    KB_COUNTER_FOR_MEMORY_QUEUE,
    KB_COUNTER_FOR_SHARED_QUEUE,
    KB_COUNTER_FOR_STORES,
    KB_COUNTER_COUNT,
} kb_counter;

typedef struct {
    uint64_t address;
    int line; /* In the kernel's own file, which for a header's code is the call; 0 if unknown. */
    bool is_in_header;
    int caller;      /* The line into which that one was inlined, or else the same line. */
    char opcode[48]; /* With its modifiers, as in "LDG.E.128". */
    double counts[KB_COUNTER_COUNT];
} kb_instruction;

typedef KB_ARRAY(kb_instruction) kb_instructions;

typedef struct {
    kb_span id; /* Both are borrowed from the page. */
    kb_span kernel;
    double metrics[KB_METRIC_COUNT]; /* NaN if absent. */
} kb_counted_launch;

typedef KB_ARRAY(kb_counted_launch) kb_counted_launches;

char *kb_counters_list(void); /* The value for --metrics, which the caller frees. */

/* Reads the details page of `ncu --csv --print-units base`. It fails with ncu's own message if no
 * launch was measured. The caller frees the items in any case. */
int kb_counters_read_launches(kb_counted_launches *out, const char *page, kb_error *err);

/* Reads `--page source --print-source cuda,sass`, or `sass`, for one launch, and gives the
 * instructions in the order of their addresses. `file` is the last part of the path of the kernel's
 * own file. */
kb_instructions kb_counters_read_instructions(const char *page, const char *file);

#endif
