/* The way of an event from the engine to the disk and the screen.
 *
 * The journal is the store's thread. It saves the engine's events in batches, and only then
 * publishes them to the feed. While the store fails, it keeps them, tells the engine, and tries
 * again. The feed carries them to one listener, such as the screen or the headless printer. */
#ifndef KB_CORE_SESSION_JOURNAL_H
#define KB_CORE_SESSION_JOURNAL_H

#include "core/ports/message.h"
#include "core/session/texts.h"

typedef struct kb_feed kb_feed;

kb_feed *kb_feed_new(void);
void kb_feed_free(kb_feed *feed); /* Accepts NULL. */

/* Takes the events, which must come from kb_event_clone(), but not the array. */
void kb_feed_publish(kb_feed *feed, kb_event *const *events, size_t count);

int kb_feed_descriptor(const kb_feed *feed); /* Readable, for poll(), while events wait. */

/* From now on the feed also publishes its events to a second feed, which it owns, and gives that.
 * Any one thread may call this, once. */
kb_feed *kb_feed_branch(kb_feed *feed);

typedef void (*kb_feed_listener)(const kb_event *event, void *payload);

/* Applies up to `limit` waiting events to the state, and tells the optional listener after each.
 * Never waits. Returns how many there were. */
size_t kb_feed_drain(kb_feed *feed, kb_state *state, size_t limit, kb_feed_listener listener,
                     void *payload);

typedef struct kb_journal kb_journal;

/* Borrows all four. Use the journal from one thread. */
kb_journal *kb_journal_start(kb_store *store, kb_texts *texts, kb_feed *feed, kb_queue *inbox);

kb_text_id kb_journal_add_text(kb_journal *journal, kb_span text);
void kb_journal_add_event(kb_journal *journal, const kb_event *event);

/* What was added since the last flush is saved in one transaction, or not at all. */
void kb_journal_flush(kb_journal *journal);

/* How many flushed events are not yet saved. */
size_t kb_journal_backlog(kb_journal *journal);
bool kb_journal_is_failing(kb_journal *journal);

/* Saves what is left and frees the journal. Fails if something could not be saved. */
int kb_journal_finish(kb_journal *journal, kb_error *err);

#endif
