/* The waits of a pool's threads, which end early when the evaluator that they work for closes. */
#ifndef KB_EVAL_HOST_POOL_WAITING_H
#define KB_EVAL_HOST_POOL_WAITING_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/thread.h"

#define KB_CANCEL_CHECK_SECONDS 0.05

/* Whom a piece of work is for: the owner of one evaluator. Work with a NULL client is never
 * cancelled. */
typedef struct {
    kb_queue *inbox;
    atomic_bool is_closing;
    _Atomic(const atomic_bool *) cancel; /* Optional: another flag that cancels the work. */
} kb_client;

/* KB_ECLOSED if the client no longer wants the work. */
int kb_client_check(const kb_client *client, kb_error *err);
bool kb_client_has_cancelled(const kb_client *client);

/* Waits until another thread sets the flag. False if the client cancels, or the deadline passes. */
bool kb_client_await(const kb_client *client, const atomic_bool *flag, double deadline);

/* Sleeps that long, and then until any suspension that is due is over. It fails as above. */
int kb_client_sleep(const kb_client *client, double seconds, kb_error *err);

/* Lets a limited number of threads use something at once, in the order in which they asked. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    size_t free_places;
    KB_ARRAY(const struct kb_waiter *) waiters;
} kb_turns;

void kb_turns_init(kb_turns *turns, size_t places);
void kb_turns_release(kb_turns *turns);

/* False if the client cancelled first, and then there is no turn to end. */
bool kb_turn_begin(kb_turns *turns, const kb_client *client);

/* Whenever *urgency is above 0, the caller goes before all who are not urgent. It may be NULL. */
void kb_turn_begin_urgently(kb_turns *turns, const atomic_int *urgency);

/* In a turn: lets any urgent waiters have theirs, and then goes on before anybody else. */
bool kb_turns_have_urgent_waiters(kb_turns *turns);
void kb_turn_yield(kb_turns *turns);

void kb_turn_end(kb_turns *turns);
bool kb_turns_have_waiters(kb_turns *turns);

#endif
