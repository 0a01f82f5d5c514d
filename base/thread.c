#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

pthread_t kb_thread_start(const char *name, void *(*run)(void *payload), void *payload)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGABRT);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);

    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, payload);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        fprintf(stderr, "kbench-tui: cannot start the %s thread: %s\n", name, strerror(failure));
        abort();
    }
    pthread_setname_np(thread, name);
    return thread;
}

int kb_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

typedef struct node {
    struct node *next;
    void *item;
} node;

enum {
    FEWEST_PART_ITEMS = 1 << 15
};

size_t kb_parts_for(size_t count)
{
    size_t most = (size_t)KB_MIN(kb_core_count(), KB_MOST_PARTS);
    return KB_MAX(KB_MIN(count / FEWEST_PART_ITEMS, most), 1);
}

typedef struct {
    void (*work)(kb_part_of_job part);
    kb_part_of_job part;
    pthread_t thread;
} part_thread;

static void *run_part_thread(void *payload)
{
    part_thread *self = payload;
    self->work(self->part);
    return NULL;
}

void kb_work_in_parts(size_t count, size_t parts, void (*work)(kb_part_of_job part), void *payload)
{
    part_thread *threads = kb_alloc(parts, sizeof *threads);
    for (size_t i = 0; i < parts; i++) {
        threads[i].work = work;
        threads[i].part = (kb_part_of_job){i, count * i / parts, count * (i + 1) / parts, payload};
    }
    for (size_t i = 1; i < parts; i++)
        threads[i].thread = kb_thread_start("part", run_part_thread, &threads[i]);
    work(threads[0].part);
    for (size_t i = 1; i < parts; i++)
        pthread_join(threads[i].thread, NULL);
    free(threads);
}

struct kb_queue {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    node *first;
    node *last;
    size_t length;
    bool closed;
};

kb_queue *kb_queue_new(void)
{
    kb_queue *queue = KB_NEW(kb_queue);
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

void kb_queue_free(kb_queue *queue, void (*release)(void *item))
{
    if (!queue)
        return;
    for (void *item; (item = kb_queue_pop(queue, 0));) {
        if (release)
            release(item);
    }
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

static void insert(kb_queue *queue, void *item, bool at_front)
{
    node *added = KB_NEW(node);
    added->item = item;

    pthread_mutex_lock(&queue->mutex);
    if (!queue->first) {
        queue->first = added;
        queue->last = added;
    } else if (at_front) {
        added->next = queue->first;
        queue->first = added;
    } else {
        queue->last->next = added;
        queue->last = added;
    }
    queue->length++;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
}

void kb_queue_push(kb_queue *queue, void *item)
{
    insert(queue, item, false);
}

void kb_queue_push_front(kb_queue *queue, void *item)
{
    insert(queue, item, true);
}

void *kb_queue_pop(kb_queue *queue, double deadline)
{
    pthread_mutex_lock(&queue->mutex);
    bool waiting = deadline > 0;
    while (!queue->first && !queue->closed && waiting)
        waiting = kb_wait_until(&queue->changed, &queue->mutex, deadline);
    node *taken = queue->first;
    if (taken) {
        queue->first = taken->next;
        queue->length--;
    }
    pthread_mutex_unlock(&queue->mutex);

    void *item = taken ? taken->item : NULL;
    free(taken);
    return item;
}

void kb_queue_close(kb_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
}

size_t kb_queue_length(kb_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    size_t length = queue->length;
    pthread_mutex_unlock(&queue->mutex);
    return length;
}
