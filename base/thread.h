/* Threads, and the queue through which they pass work to each other. */
#ifndef KB_BASE_THREAD_H
#define KB_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts a named thread that takes no asynchronous signals, so that they all reach the main
 * thread. Like allocation, it aborts instead of failing. */
pthread_t kb_thread_start(const char *name, void *(*run)(void *payload), void *payload);

int kb_core_count(void); /* The cores that this process may use. */

/* How many parts of a job of `count` small items are worth a thread each. At least 1. */
enum {
    KB_MOST_PARTS = 16
};
size_t kb_parts_for(size_t count);

/* The items from `first` to before `end` are the part with that number. */
typedef struct {
    size_t number;
    size_t first;
    size_t end;
    void *payload;
} kb_part_of_job;

/* Divides the items evenly into `parts`, works on those side by side, and waits for them all. */
void kb_work_in_parts(size_t count, size_t parts, void (*work)(kb_part_of_job part), void *payload);

/* An unbounded first-in, first-out queue of pointers, for any number of threads. */

typedef struct kb_queue kb_queue;

kb_queue *kb_queue_new(void);

/* Passes what is left to `release`, unless that is NULL. Accepts NULL. */
void kb_queue_free(kb_queue *queue, void (*release)(void *item));

void kb_queue_push(kb_queue *queue, void *item);
void kb_queue_push_front(kb_queue *queue, void *item);

/* NULL at the deadline (0 never waits), or when the queue is closed and empty. */
void *kb_queue_pop(kb_queue *queue, double deadline);

void kb_queue_close(kb_queue *queue); /* Wakes every waiter. */
size_t kb_queue_length(kb_queue *queue);

#endif
