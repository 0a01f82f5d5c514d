/* The memory that a simulated kernel sees: its buffers at their real sizes, its variables and its
 * shared memory. A random input gets each page's contents only when that page is first touched. */
#ifndef KB_EVAL_WORKER_SIM_REGIONS_H
#define KB_EVAL_WORKER_SIM_REGIONS_H

#include "base/text.h"
#include "eval/worker/cpu/include/kb_link.h"
#include "eval/worker/run/program.h"
#include "eval/worker/sim/sites.h"

enum {
    KB_MAX_MEMORY_REGIONS = 512
};

typedef struct {
    uintptr_t start;
    size_t bytes;
    kb_label name; /* Such as "x" or "the shared array tile". */
    size_t element_bytes;
    bool is_shared;
    bool is_variable;   /* It is declared in the kernel's file. */
    bool holds_indices; /* Its elements are integers, on which later addresses may depend. */
    kb_array pattern;   /* The contents that repeat throughout it. Empty if it needs no filling. */
    bool *is_touched;   /* By page. NULL if its pages cost nothing to touch. */
} kb_memory_region;

/* Empty when zeroed. */
typedef struct {
    kb_memory_region items[KB_MAX_MEMORY_REGIONS];
    size_t count;
    kb_memory_region *dynamic_shared; /* NULL if the module has none. */
    size_t touched_bytes;
    kb_array buffers[KB_MAX_ARGS];
} kb_region_map;

/* Makes the task's buffers, and binds the program to them. Release *out even after a failure. */
int kb_region_map_open(kb_region_map *out, kb_program *program, kb_harness *harness,
                       const kb_size *size, const kb_cpu_link *link, const kb_site_row *rows,
                       kb_error *err);
void kb_region_map_release(kb_region_map *regions, kb_harness *harness);

static inline bool kb_region_holds(const kb_memory_region *region, uintptr_t address, size_t bytes)
{
    size_t offset = address - region->start;
    return offset < region->bytes && bytes <= region->bytes - offset;
}

/* The region that holds the address, or else the one that it has just missed, or else NULL. What
 * host code has allocated becomes a region here. */
kb_memory_region *kb_region_map_find(kb_region_map *regions, uintptr_t address);

/* Call this before an access that the region holds. */
void kb_region_map_touch(kb_region_map *regions, kb_memory_region *region, uintptr_t address,
                         size_t bytes);

#endif
