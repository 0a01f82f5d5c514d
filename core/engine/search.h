/* What a strategy may ask of the engine. Each call records events, which reach the state and the
 * strategy's own `on_event` before it returns; so rows read earlier may have moved. */
#ifndef KB_CORE_ENGINE_SEARCH_H
#define KB_CORE_ENGINE_SEARCH_H

#include "core/engine/engine.h"
#include "core/tune/tuner.h"
#include "spec/kernel/plan.h"

bool kb_search_has_model(const kb_engine *engine);

/* Without a model, this blocks the search, says why, and gives false. */
bool kb_search_require_model(kb_engine *engine);

/* How many samples a new step of this chain may take now: 0 while it or the search is paused or
 * over, and otherwise what the budget has left. */
int32_t kb_search_samples_left(const kb_engine *engine, kb_id chain);

typedef struct {
    kb_id chain;
    kb_step_kind kind; /* KB_STEP_REWRITE or KB_STEP_CONSULT. */
    const char *role;
    kb_ids parents;
    int32_t samples;
    cJSON *facts; /* Taken; optional. They go into the prompt beside the usual facts. */
    kb_id failed; /* Optional: a kernel to show with the evaluator's words, beside the parents. */
} kb_step_request;

/* Opens a step whose samples the model writes. KB_NONE, with the run blocked, if the prompt
 * cannot be made. */
kb_id kb_search_ask(kb_engine *engine, const kb_step_request *wanted);

typedef struct {
    const kb_algorithm *algorithm;
    size_t patience; /* As for kb_tuner_new(). */
} kb_tuning_style;

kb_tuning_style kb_tuning_default_style(void); /* It is our best tuner, and never stops early. */

/* With KB_ASK_READY it has opened a step of up to `samples` candidates: untried configurations of
 * the first parent's source. */
kb_ask_status kb_search_tune(kb_engine *engine, kb_id chain, const kb_ids *parents,
                             kb_tuning_style style, int32_t samples);

/* How many configurations of the candidate's source are left; an estimate in a vast space. */
double kb_search_count_untried(kb_engine *engine, kb_id candidate, kb_tuning_style style);

int32_t kb_search_capacity(const kb_engine *engine); /* How many trials keep the device busy. */

/* Whether every sample has its verdict and is not being tuned, or in a consultation its reply. */
bool kb_search_is_resolved(const kb_engine *engine, kb_id step);

/* Gives the step's winner: its fastest usable candidate, or KB_NONE. A tie goes to the first to
 * finish. */
kb_id kb_search_close(kb_engine *engine, kb_id step);

void kb_search_set_member(kb_engine *engine, kb_id chain, kb_id candidate, kb_member_change change);
void kb_search_restart(kb_engine *engine, kb_id candidate); /* Resets every chain to it. */
void kb_search_note(kb_engine *engine, kb_id candidate, kb_topic topic, const char *value,
                    const char *text);
void kb_search_log(kb_engine *engine, kb_log_level level, const char *format, ...) KB_PRINTF(3);

/* Queues a quick evaluation if a change of device has left the candidate pending. */
void kb_search_measure(kb_engine *engine, kb_id candidate);

/* Whether a faster trial is being confirmed, so that the best may still change. */
bool kb_search_is_confirming(const kb_engine *engine);

/* Asks for the candidate's inspection, once on each device. Gives true once the result is there. */
bool kb_search_inspect(kb_engine *engine, kb_id candidate);

/* The same for the parent of a rewrite, but it is true at once if no profile is worth the wait. */
bool kb_search_is_diagnosed(kb_engine *engine, kb_id candidate);

/* Parses the candidate's //@ lines, or gives NULL if they are wrong. The caller frees it. */
kb_kernel *kb_search_kernel(const kb_engine *engine, kb_id candidate);

#endif
