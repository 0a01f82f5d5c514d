/* The engine is the one thread that decides. It takes messages from its inbox, and turns them into
 * events. Engines share nothing, so a process may run any number of them.
 *
 * Make one, restore a saved session's events into it, start it, and steer it by posting commands to
 * the inbox. It never ends by itself, since a finished search can be extended: whoever reads the
 * feed watches the phase, and calls kb_engine_finish(). */
#ifndef KB_CORE_ENGINE_ENGINE_H
#define KB_CORE_ENGINE_ENGINE_H

#include "core/ports/message.h"
#include "core/session/journal.h"
#include "core/session/texts.h"

typedef struct kb_engine kb_engine;

/* Borrows all four until it is finished. */
kb_engine *kb_engine_new(kb_queue *inbox, kb_store *store, kb_texts *texts, kb_feed *feed);

/* A kb_event_visit whose payload is the engine. */
int kb_engine_restore(const kb_event *event, void *engine, kb_error *err);

typedef struct {
    const kb_task *task;         /* Borrowed until the engine is finished. */
    const kb_settings *settings; /* All that are in force; copied. */
    const kb_settings *saved;    /* Those of them that the session is to record. */
    int32_t budget;              /* For the whole session; see kb_engine_budget(). */
    kb_model *model;             /* Taken. NULL for none. */
    kb_evaluator *evaluator;     /* Taken. If NULL, the engine opens the one in the settings. */
    kb_evaluator_open open_evaluator;
    double seconds_spent; /* On opening the task and the device, which counts towards --time. */
    kb_id forked_at;  /* In a new copy of a session, the candidate that every chain goes on from. */
    bool only_serves; /* It carries out commands, and leaves the search itself as it stands. */
} kb_engine_setup;

/* The budget that the given options ask for, counting what the state has already spent. The state
 * is NULL for a new session. */
int32_t kb_engine_budget(const kb_state *state, const kb_settings *settings,
                         const kb_settings *given);

/* Takes the model and the evaluator even if it fails. */
int kb_engine_start(kb_engine *engine, const kb_engine_setup *setup, kb_error *err);

/* Stops at once, saves, and frees the engine, started or not. Work in flight is done again on
 * resume. Gives the cause if the phase was failed, or if something could not be saved. */
int kb_engine_finish(kb_engine *engine, kb_error *err);

#endif
