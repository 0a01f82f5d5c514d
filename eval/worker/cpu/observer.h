/* Lets a part of the worker see each access of a module that was compiled with `is_watched`. */
#ifndef KB_EVAL_WORKER_CPU_OBSERVER_H
#define KB_EVAL_WORKER_CPU_OBSERVER_H

#include "base/memory.h"
#include "eval/worker/cpu/include/kb_link.h"

/* Who runs now. Phases are numbered from 1 through the life of the process. A new one begins with
 * each block, and whenever threads have waited for each other. */
typedef struct {
    uint32_t launch_phase;  /* The first phase of this launch. */
    uint32_t block_phase;   /* The first phase of this block. */
    uint32_t barrier_phase; /* The first phase since the block began or passed a barrier. */
    uint32_t phase;
    uint32_t thread; /* Its rank in the block. */
    bool is_host;    /* Host code runs, and the rest means nothing. */
} kb_position;

typedef struct {
    /* Called just before the access, for memory of every kind. `code` is the address that follows
     * the call in the module, whose line table gives the source line. To end the launch, call
     * kb_block_stop(). A call with no bytes says only that the kernel is still running. */
    void (*access)(uintptr_t address, uint64_t bytes, kb_cpu_access kind, uintptr_t code);

    /* NULL runs every block. */
    bool (*runs_block)(const uint32_t index[3], const uint32_t grid[3]);
} kb_observer;

/* For the launches from now on. NULL ends it. */
void kb_block_observe(const kb_observer *observer);

const kb_position *kb_block_position(void); /* It stays up to date. */

/* Makes the launch fail with KB_ECRASH. It returns only if host code is running. */
void kb_block_stop(const char *reason);

/* Ends the running thread as if it had returned from the kernel. It does not return. */
void kb_block_end_thread(void);

#endif
