#include "eval/host/pool/spares.h"

#include <math.h>
#include <string.h>

#include "eval/host/pool/pool.h"

typedef struct kb_spare {
    kb_pool *pool;
    kb_worker needs; /* It is never started, so other threads may read it. */
    kb_worker worker;
    atomic_bool is_settled; /* The worker has started, or has failed to. */
    bool has_thread;
    pthread_t thread;
} spare;

void kb_spares_init(kb_spares *spares)
{
    pthread_mutex_init(&spares->mutex, NULL);
}

static kb_worker needs_of(kb_pool *pool, const kb_worker *worker)
{
    bool is_cuda = strcmp(pool->target.backend, "cuda") == 0;
    return (kb_worker){
        .config = &pool->worker_config,
        .client = &pool->spares.client,
        .needs_python = worker->needs_python,
        .needs_numpy = worker->needs_numpy,
        .reads_data_of = worker->reads_data_of,
        .needs_streams = is_cuda && worker->needs_streams && !worker->needs_python,
    };
}

static bool suits(const spare *self, const kb_worker *worker)
{
    kb_worker wanted = needs_of(self->pool, worker);
    return self->needs.needs_python == wanted.needs_python &&
           self->needs.needs_numpy == wanted.needs_numpy &&
           self->needs.reads_data_of == wanted.reads_data_of &&
           self->needs.needs_streams == wanted.needs_streams;
}

static spare *new_spare(kb_pool *pool, const kb_worker *like)
{
    spare *self = KB_NEW(spare);
    self->pool = pool;
    self->needs = needs_of(pool, like);
    self->worker = self->needs;
    return self;
}

/* A failure is ignored, since whoever needs the runner then starts one and reports it. */
static void *start_spare(void *payload)
{
    spare *self = payload;
    kb_target target = self->pool->target;
    kb_error ignored;
    kb_worker_handshake(NULL, &self->worker, "run", target.backend, target.ordinal, &ignored);
    self->is_settled = true;
    return NULL;
}

static kb_worker finish_spare(spare *self)
{
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    kb_worker worker = self->worker;
    free(self);
    return worker;
}

void kb_spares_start(kb_pool *pool, const kb_worker *like, size_t count)
{
    kb_spares *spares = &pool->spares;
    pthread_mutex_lock(&spares->mutex);
    size_t present = 0;
    KB_EACH (each, spares->list)
        present += suits(*each, like);
    for (; present < count; present++) {
        spare *added = new_spare(pool, like);
        added->has_thread = true;
        added->thread = kb_thread_start("spare", start_spare, added);
        KB_PUSH(spares->list, added);
    }
    pthread_mutex_unlock(&spares->mutex);
}

static void add_spare(kb_spares *spares, spare *added)
{
    pthread_mutex_lock(&spares->mutex);
    KB_PUSH(spares->list, added);
    pthread_mutex_unlock(&spares->mutex);
}

/* Prefers one that is ready, and otherwise the oldest. A NULL worker is suited by any. */
static spare *remove_spare(kb_spares *spares, const kb_worker *worker)
{
    pthread_mutex_lock(&spares->mutex);
    spare **chosen = NULL;
    KB_EACH (each, spares->list) {
        bool is_better = !chosen || ((*each)->is_settled && !(*chosen)->is_settled);
        if (is_better && (!worker || suits(*each, worker)))
            chosen = each;
    }
    spare *removed = chosen ? *chosen : NULL;
    if (chosen) {
        size_t later = --spares->list.count - (size_t)(chosen - spares->list.items);
        memmove((void *)chosen, (void *)(chosen + 1), later * sizeof(spare *));
    }
    pthread_mutex_unlock(&spares->mutex);
    return removed;
}

bool kb_spares_take(kb_pool *pool, kb_worker *runner)
{
    for (spare *taken; (taken = remove_spare(&pool->spares, runner));) {
        if (!kb_client_await(runner->client, &taken->is_settled, INFINITY)) {
            add_spare(&pool->spares, taken);
            return false;
        }
        kb_worker started = finish_spare(taken);
        if (kb_worker_is_running(&started)) {
            started.client = runner->client;
            *runner = started;
            return true;
        }
    }
    return false;
}

void kb_spares_give(kb_pool *pool, kb_worker *runner)
{
    if (!kb_worker_is_running(runner))
        return;
    spare *given = new_spare(pool, runner);
    given->worker = *runner;
    given->worker.client = NULL;
    given->is_settled = true;
    const kb_client *client = runner->client;
    *runner = given->needs;
    runner->client = client;
    add_spare(&pool->spares, given);
}

void kb_spares_clear(kb_pool *pool)
{
    for (spare *removed; (removed = remove_spare(&pool->spares, NULL));) {
        kb_worker worker = finish_spare(removed);
        kb_worker_stop(&worker);
    }
}

void kb_spares_release(kb_pool *pool)
{
    kb_spares *spares = &pool->spares;
    spares->client.is_closing = true;
    KB_EACH (each, spares->list) {
        kb_worker worker = finish_spare(*each);
        kb_pool_discard_runner(pool, &worker);
    }
    free((void *)spares->list.items);
    pthread_mutex_destroy(&spares->mutex);
}
