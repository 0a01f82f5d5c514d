/* Runs one block's threads in turn on the calling thread. A thread keeps a fiber to itself only
 * from the moment it waits, so threads that never wait follow each other on one stack. */
#ifndef KB_EVAL_WORKER_CPU_BLOCK_H
#define KB_EVAL_WORKER_CPU_BLOCK_H

#include "base/error.h"
#include "base/memory.h"
#include "eval/worker/cpu/include/kb_link.h"

typedef struct {
    const kb_cpu_link *link;
    void (*entry)(void **args);
    void **args;
    uint32_t line; /* Of a launch in host code; else 0. */
} kb_cpu_call;

extern const kb_cpu_services kb_block_services;

/* Makes the threads of each block run from the last to the first from now on. That shows most of
 * the missing barriers that the usual order hides. */
void kb_block_reverse_threads(bool is_reversed);

/* Prepares to run blocks of link->block_size. */
int kb_block_prepare(const kb_cpu_call *call, kb_error *err);

/* False for a block that the observer (observer.h) leaves out. */
bool kb_block_is_wanted(const uint32_t index[3], const uint32_t grid[3]);

/* Runs the block at link->block_index. KB_ECRASH leaves the thread at fault in the link. */
int kb_block_run(kb_error *err);

/* For a signal handler: makes kb_block_run() fail, with an empty message, once the handler has
 * returned. False if no block is running. */
bool kb_block_interrupt(void *context);

#endif
