/* Spare runners have had no task. They start in the background, so that nobody waits for a new
 * process and its context on the GPU. Any thread may call these. */
#ifndef KB_EVAL_HOST_POOL_SPARES_H
#define KB_EVAL_HOST_POOL_SPARES_H

#include "eval/host/pool/worker.h"

typedef struct kb_pool kb_pool;

typedef struct {
    pthread_mutex_t mutex;
    kb_client client; /* It cancels the starts when the pool ends. */
    KB_ARRAY(struct kb_spare *) list;
} kb_spares;

void kb_spares_init(kb_spares *spares);
void kb_spares_release(kb_pool *pool);

/* Starts as many as it takes to have `count` that meet the needs of this worker. */
void kb_spares_start(kb_pool *pool, const kb_worker *like, size_t count);

/* Gives a stopped worker the process of a spare that meets its needs, and waits for that to start.
 * False if there is none, or if the worker's client cancels. */
bool kb_spares_take(kb_pool *pool, kb_worker *runner);

/* Leaves the caller's worker stopped. */
void kb_spares_give(kb_pool *pool, kb_worker *runner);

/* Ends them all, and waits until their memory on the device is free. */
void kb_spares_clear(kb_pool *pool);

#endif
