/* Cancellation, sleeping, and taking turns. */
#include "eval/host/pool/waiting.h"

#include "base/clock.h"
#include "base/process.h"

#define FLAG_CHECK_SECONDS 0.002

bool kb_client_has_cancelled(const kb_client *client)
{
    if (!client)
        return false;
    const atomic_bool *cancel = client->cancel;
    return client->is_closing || (cancel && *cancel);
}

bool kb_client_await(const kb_client *client, const atomic_bool *flag, double deadline)
{
    while (!*flag && kb_clock_now() < deadline && !kb_client_has_cancelled(client))
        kb_clock_sleep(FLAG_CHECK_SECONDS);
    return *flag;
}

int kb_client_check(const kb_client *client, kb_error *err)
{
    if (kb_client_has_cancelled(client))
        return kb_fail(err, KB_ECLOSED, "the evaluation was cancelled");
    return KB_OK;
}

int kb_client_sleep(const kb_client *client, double seconds, kb_error *err)
{
    double until = kb_clock_now() + seconds;
    while (!kb_client_has_cancelled(client) && (kb_clock_now() < until || kb_suspension_is_due()))
        kb_clock_sleep(KB_CANCEL_CHECK_SECONDS);
    return kb_client_check(client, err);
}

void kb_turns_init(kb_turns *turns, size_t places)
{
    *turns = (kb_turns){.free_places = places};
    pthread_mutex_init(&turns->mutex, NULL);
    pthread_cond_init(&turns->changed, NULL);
}

void kb_turns_release(kb_turns *turns)
{
    free(turns->waiters.items);
    pthread_cond_destroy(&turns->changed);
    pthread_mutex_destroy(&turns->mutex);
}

struct kb_waiter {
    const atomic_int *urgency;
};

static const struct kb_waiter *first_urgent_waiter(const kb_turns *turns)
{
    KB_EACH (waiter, turns->waiters) {
        if ((*waiter)->urgency && *(*waiter)->urgency > 0)
            return *waiter;
    }
    return NULL;
}

static const struct kb_waiter *next_waiter(const kb_turns *turns)
{
    const struct kb_waiter *urgent = first_urgent_waiter(turns);
    return urgent ? urgent : turns->waiters.items[0];
}

static void remove_waiter(kb_turns *turns, const struct kb_waiter *waiter)
{
    size_t kept = 0;
    KB_EACH (other, turns->waiters) {
        if (*other != waiter)
            turns->waiters.items[kept++] = *other;
    }
    turns->waiters.count = kept;
}

/* Joins the waiters at that place. The caller holds the mutex. */
static bool wait_at(kb_turns *turns, size_t place, const kb_client *client,
                    const atomic_int *urgency)
{
    bool has_turn = false;
    const struct kb_waiter *waiter = &(struct kb_waiter){urgency};
    KB_PUSH(turns->waiters, waiter);
    for (size_t i = turns->waiters.count - 1; i > place; i--)
        turns->waiters.items[i] = turns->waiters.items[i - 1];
    turns->waiters.items[place] = waiter;
    while (!has_turn && !kb_client_has_cancelled(client)) {
        has_turn = turns->free_places > 0 && next_waiter(turns) == waiter;
        if (has_turn)
            turns->free_places--;
        else
            kb_wait_until(&turns->changed, &turns->mutex, kb_clock_now() + KB_CANCEL_CHECK_SECONDS);
    }
    remove_waiter(turns, waiter);
    pthread_cond_broadcast(&turns->changed);
    return has_turn;
}

bool kb_turn_begin(kb_turns *turns, const kb_client *client)
{
    pthread_mutex_lock(&turns->mutex);
    bool has_turn = wait_at(turns, turns->waiters.count, client, NULL);
    pthread_mutex_unlock(&turns->mutex);
    return has_turn;
}

void kb_turn_begin_urgently(kb_turns *turns, const atomic_int *urgency)
{
    pthread_mutex_lock(&turns->mutex);
    wait_at(turns, turns->waiters.count, NULL, urgency);
    pthread_mutex_unlock(&turns->mutex);
}

bool kb_turns_have_urgent_waiters(kb_turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    bool has_waiters = first_urgent_waiter(turns) != NULL;
    pthread_mutex_unlock(&turns->mutex);
    return has_waiters;
}

void kb_turn_yield(kb_turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    turns->free_places++;
    pthread_cond_broadcast(&turns->changed);
    wait_at(turns, 0, NULL, NULL);
    pthread_mutex_unlock(&turns->mutex);
}

void kb_turn_end(kb_turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    turns->free_places++;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->mutex);
}

bool kb_turns_have_waiters(kb_turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    bool has_waiters = turns->waiters.count > 0;
    pthread_mutex_unlock(&turns->mutex);
    return has_waiters;
}
