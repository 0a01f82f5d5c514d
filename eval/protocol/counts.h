/* What the sim device counts of a launch, line by line. The worker counts, and the host turns the
 * counts into a time and findings. docs/sim.md describes both steps. */
#ifndef KB_EVAL_PROTOCOL_COUNTS_H
#define KB_EVAL_PROTOCOL_COUNTS_H

#include "base/json.h"

enum {
    KB_SECTOR_BYTES = 32
};

/* Each is a sum over all the warps of a launch. A request is one access by one warp, and a pass is
 * one cycle of the unit that serves it. */
typedef enum {
    KB_COUNT_INTEGER, /* The first four are instructions of arithmetic. */
    KB_COUNT_FLOAT,
    KB_COUNT_DOUBLE,
    KB_COUNT_SPECIAL,  /* Those of the unit for reciprocals, roots and exponentials. */
    KB_COUNT_EXPANDED, /* The other instructions that a division or a function such as powf takes.
                        */
    KB_COUNT_PRODUCTS, /* Those among KB_COUNT_FLOAT that are multiply-adds. */
    KB_COUNT_LOCAL,    /* Accesses to local memory. */
    KB_COUNT_TENSOR,   /* In units of 256 products of halves. */
    KB_COUNT_STEPS,    /* Instructions of every kind, for comparison with the next. */
    KB_COUNT_IDLE,     /* The same, each weighted by the share of the lanes that sit it out. */

    KB_COUNT_GLOBAL_REQUESTS,
    KB_COUNT_GLOBAL_PASSES,
    KB_COUNT_SECTORS,
    KB_COUNT_IDEAL_SECTORS, /* The fewest that could hold the same bytes. */
    KB_COUNT_L2_READS,      /* These two are in sectors. */
    KB_COUNT_L2_WRITES,
    KB_COUNT_L2_LINES,   /* The cache lines that those sectors lie in. */
    KB_COUNT_DRAM_READS, /* These two are in bytes. */
    KB_COUNT_DRAM_WRITES,

    KB_COUNT_SHARED_REQUESTS,
    KB_COUNT_SHARED_PASSES,
    KB_COUNT_IDEAL_SHARED_PASSES,

    KB_COUNT_ATOMIC_REQUESTS,
    KB_COUNT_ATOMIC_PASSES,  /* In the L2 cache. */
    KB_COUNT_SERIAL_ATOMICS, /* Those of the passes that take turns at the busiest address. */
    KB_COUNT_SHARED_RETRIES, /* Passes of shared atomics that lanes on one address cause. */

    KB_COUNT_SHUFFLES,
    KB_COUNT_BARRIERS,
    KB_COUNT_BARRIER_CYCLES, /* Spent waiting for slower warps. */

    /* A warp waits once for each group of loads that are in flight together. */
    KB_COUNT_NEAR_WAITS, /* For shared memory or the L1 cache. */
    KB_COUNT_L2_WAITS,
    KB_COUNT_DRAM_WAITS,
    KB_COUNT_KINDS,
} kb_count_kind;

typedef struct {
    double of[KB_COUNT_KINDS];
} kb_counts;

void kb_counts_add(kb_counts *sum, const kb_counts *counts, double factor);
double kb_counts_dot(const kb_counts *counts, const kb_counts *weights);

/* The cycles that one of each takes a warp that has the GPU to itself. */
extern const kb_counts kb_warp_cycles;

/* By line of the kernel's file. Line 0 has what belongs to none. */
typedef KB_ARRAY(kb_counts) kb_counts_by_line;

/* Adds the lines one by one, and lengthens *sum as needed. */
void kb_counts_by_line_add(kb_counts_by_line *sum, const kb_counts_by_line *lines, double factor);

typedef struct {
    int32_t line;
    int64_t repeats; /* It stands for this many launches. */
    int64_t blocks;
    int32_t threads;      /* These three are of one block or one thread. */
    int32_t registers;    /* -1 if unknown. */
    int32_t shared_bytes; /* Static and dynamic. */
    int32_t local_bytes;
    int32_t resident_blocks; /* The most that an SM can hold. */
    double imbalance;        /* How many times as long a block lasts as its mean warp. */
    double input_bytes;      /* Of the buffers that it reads, as far as it reads them. */
    kb_counts_by_line lines;
} kb_launch_counts;

typedef KB_ARRAY(kb_launch_counts) kb_launch_count_list;

void kb_launch_count_list_free(kb_launch_count_list *launches); /* Leaves it empty. */
void kb_launch_counts_to_json(cJSON *array, const kb_launch_count_list *launches);

/* A line beyond `last_line` counts as line 0. The caller frees the result. */
kb_launch_count_list kb_launch_counts_from_json(const cJSON *array, int last_line);

#endif
