/* The feed of saved events, and the thread that saves them. */
#include "core/session/journal.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

struct kb_feed {
    kb_queue *events;
    int signal;
    _Atomic(kb_feed *) branch;
};

kb_feed *kb_feed_new(void)
{
    kb_feed *feed = KB_NEW(kb_feed);
    feed->events = kb_queue_new();
    feed->signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return feed;
}

void kb_feed_free(kb_feed *feed)
{
    if (!feed)
        return;
    kb_feed_free(feed->branch);
    kb_queue_free(feed->events, free);
    close(feed->signal);
    free(feed);
}

void kb_feed_publish(kb_feed *feed, kb_event *const *events, size_t count)
{
    kb_feed *branch = feed->branch;
    for (size_t i = 0; i < count; i++) {
        if (branch)
            kb_queue_push(branch->events, kb_event_clone(events[i]));
        kb_queue_push(feed->events, events[i]);
    }
    if (branch)
        eventfd_write(branch->signal, 1);
    eventfd_write(feed->signal, 1);
}

kb_feed *kb_feed_branch(kb_feed *feed)
{
    feed->branch = kb_feed_new();
    return feed->branch;
}

int kb_feed_descriptor(const kb_feed *feed)
{
    return feed->signal;
}

size_t kb_feed_drain(kb_feed *feed, kb_state *state, size_t limit, kb_feed_listener listener,
                     void *payload)
{
    eventfd_t signals;
    eventfd_read(feed->signal, &signals);

    size_t count = 0;
    for (kb_event *event; count < limit && (event = kb_queue_pop(feed->events, 0)); count++) {
        /* The engine's own state has taken the same events, so they fit this one too. */
        kb_error ignored;
        if (kb_state_apply(state, event, &ignored) == KB_OK && listener)
            listener(event, payload);
        free(event);
    }
    if (count == limit)
        eventfd_write(feed->signal, 1);
    return count;
}

#define RETRY_SECONDS 1.0

struct kb_journal {
    kb_store *store;
    kb_texts *texts;
    kb_feed *feed;
    kb_queue *inbox;
    pthread_t thread;
    kb_batch turn; /* What the engine has added since its last flush. */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    kb_batch flushed;
    bool finishing;

    atomic_int status; /* Of the last write. */
    kb_error failure;  /* It belongs to the store's thread until that is joined. */
};

static void move_batch(kb_batch *to, kb_batch *from)
{
    KB_EACH (text, from->texts)
        KB_PUSH(to->texts, *text);
    KB_EACH (event, from->events)
        KB_PUSH(to->events, *event);
    from->texts.count = 0;
    from->events.count = 0;
}

static void empty_batch(kb_journal *journal, kb_batch *batch)
{
    KB_EACH (text, batch->texts) {
        kb_texts_let_go(journal->texts, text);
        free(text->data);
    }
    KB_EACH (event, batch->events)
        free(*event);
    free(batch->texts.items);
    free(batch->events.items);
    *batch = (kb_batch){0};
}

static bool needs_saving(const kb_batch *batch)
{
    KB_EACH (event, batch->events) {
        if (kb_event_types[(*event)->kind].stored)
            return true;
    }
    return batch->texts.count > 0;
}

/* The stall is published from here, since a phase event of the engine's would wait behind the
 * events that cannot be saved. */
static void report_stall(kb_journal *journal)
{
    const char *cause = journal->failure.message;
    kb_event stalled = {.kind = KB_EVENT_PHASE, .phase = {KB_PHASE_STALLED, cause}};
    kb_event *shown = kb_event_clone(&stalled);
    kb_feed_publish(journal->feed, &shown, 1);
    kb_post_text(journal->inbox, KB_MESSAGE_STORE_FAILED, 0, cause);
}

static void save(kb_journal *journal, kb_batch *batch)
{
    bool was_failing = journal->status != KB_OK;
    if (needs_saving(batch))
        journal->status = journal->store->write(journal->store, batch, &journal->failure);
    if (journal->status != KB_OK) {
        if (!was_failing)
            report_stall(journal);
        return;
    }
    if (was_failing)
        kb_post_text(journal->inbox, KB_MESSAGE_STORE_FAILED, 0, NULL);
    kb_feed_publish(journal->feed, batch->events.items, batch->events.count);
    batch->events.count = 0;
    empty_batch(journal, batch);
}

/* Waits for work, or after a failure for the next try. False if this is the last round. */
static bool collect(kb_journal *journal, kb_batch *batch)
{
    bool retrying = journal->status != KB_OK;
    double deadline = retrying ? kb_clock_now() + RETRY_SECONDS : INFINITY;
    pthread_mutex_lock(&journal->mutex);
    bool waiting = true;
    while (waiting && !journal->finishing && (retrying || journal->flushed.events.count == 0))
        waiting = kb_wait_until(&journal->changed, &journal->mutex, deadline);
    move_batch(batch, &journal->flushed);
    bool goes_on = !journal->finishing;
    pthread_mutex_unlock(&journal->mutex);
    return goes_on;
}

static void *run_store_thread(void *payload)
{
    kb_journal *journal = payload;
    kb_batch batch = {0};
    for (bool goes_on = true; goes_on;) {
        goes_on = collect(journal, &batch);
        save(journal, &batch);
    }
    empty_batch(journal, &batch);
    return NULL;
}

kb_journal *kb_journal_start(kb_store *store, kb_texts *texts, kb_feed *feed, kb_queue *inbox)
{
    kb_journal *journal = KB_NEW(kb_journal);
    journal->store = store;
    journal->texts = texts;
    journal->feed = feed;
    journal->inbox = inbox;
    pthread_mutex_init(&journal->mutex, NULL);
    pthread_cond_init(&journal->changed, NULL);
    journal->thread = kb_thread_start("store", run_store_thread, journal);
    return journal;
}

kb_text_id kb_journal_add_text(kb_journal *journal, kb_span text)
{
    kb_text_id id = kb_text_id_of(text);
    if (id != 0) {
        kb_text copy = {id, kb_span_dup(text), text.size};
        KB_PUSH(journal->turn.texts, copy);
        kb_texts_hold(journal->texts, &copy);
    }
    return id;
}

void kb_journal_add_event(kb_journal *journal, const kb_event *event)
{
    KB_PUSH(journal->turn.events, kb_event_clone(event));
}

void kb_journal_flush(kb_journal *journal)
{
    if (journal->turn.events.count == 0)
        return;
    pthread_mutex_lock(&journal->mutex);
    move_batch(&journal->flushed, &journal->turn);
    pthread_cond_signal(&journal->changed);
    pthread_mutex_unlock(&journal->mutex);
}

size_t kb_journal_backlog(kb_journal *journal)
{
    pthread_mutex_lock(&journal->mutex);
    size_t count = journal->flushed.events.count;
    pthread_mutex_unlock(&journal->mutex);
    return count;
}

bool kb_journal_is_failing(kb_journal *journal)
{
    return journal->status != KB_OK;
}

int kb_journal_finish(kb_journal *journal, kb_error *err)
{
    kb_journal_flush(journal);
    pthread_mutex_lock(&journal->mutex);
    journal->finishing = true;
    pthread_cond_signal(&journal->changed);
    pthread_mutex_unlock(&journal->mutex);
    pthread_join(journal->thread, NULL);

    int status = journal->status;
    if (status != KB_OK)
        kb_error_set(err, status, "the last results are not saved: %s", journal->failure.message);
    empty_batch(journal, &journal->turn);
    empty_batch(journal, &journal->flushed);
    pthread_cond_destroy(&journal->changed);
    pthread_mutex_destroy(&journal->mutex);
    free(journal);
    return status;
}
