/* What one access of a warp costs in shared memory, in the L1 cache and in the L2 cache. */
#ifndef KB_EVAL_WORKER_SIM_REQUESTS_H
#define KB_EVAL_WORKER_SIM_REQUESTS_H

#include "base/hash.h"
#include "eval/protocol/counts.h"
#include "eval/worker/cpu/include/kb_link.h"

enum {
    KB_DRAM_UNIT_BYTES = 64,
    KB_LINE_BYTES = 128,
    KB_ATOMIC_UNIT_BYTES = 512, /* The atomics on this much memory take turns. */
};

/* It holds the addresses of the lanes that take part. */
typedef struct {
    uint64_t addresses[KB_CPU_WARP_SIZE];
    int count;
    uint32_t bytes; /* Of each: 1, 2, 4, 8 or 16. */
} kb_warp_request;

typedef struct {
    int passes;
    int ideal_passes;
    int most_on_one_address; /* In lanes. */
} kb_bank_cost;

kb_bank_cost kb_bank_cost_of(const kb_warp_request *request);
int kb_distinct_addresses(const kb_warp_request *request);

typedef struct {
    uint64_t line;
    uint32_t block;  /* The one that used it last. */
    uint8_t cached;  /* These two have a bit for each sector. */
    uint8_t seen;    /* That block has had it from the L2 cache before. */
    double lines_at; /* The readings of the two clocks at its last use. */
    double bytes_at;
} kb_cache_line;

/* The caches as one block after another sees them. Each block has its share of them, and a line
 * stays until the block has brought in that much else. Set the first three fields, and zero the
 * rest. */
typedef struct {
    double l1_lines; /* The share of one block. */
    double l2_bytes;
    double common_lines; /* How much the L1 cache keeps from one block for the next. */

    kb_map places;
    KB_ARRAY(kb_cache_line) lines;
    uint32_t block;
    double lines_clock; /* What has come into the L1 cache. */
    double bytes_clock; /* What has come from the memory. */
    double lines_at_start;
    double bytes_at_start;
} kb_caches;

void kb_caches_free(kb_caches *caches);
void kb_caches_begin_block(kb_caches *caches);

/* Lets as much pass through the caches again as this many times what the block has used so far. */
void kb_caches_skip(kb_caches *caches, double times);

typedef struct {
    int passes;
    int sectors;
    int ideal_sectors;
    int l2_sectors; /* These two reach the L2 cache. */
    int l2_lines;
    int first_bytes;     /* The block touches these for the first time. Another may have. */
    int refetched_bytes; /* It has touched these too long ago. */
} kb_global_cost;

/* A write or an atomic goes through to the L2 cache. */
kb_global_cost kb_caches_access(kb_caches *caches, const kb_warp_request *request, bool is_read);

/* Makes a key of a kb_map from an address that has been divided by a unit. */
static inline uint64_t kb_address_key(uint64_t number)
{
    uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 32;
}

#endif
