/* The calls of search.h that only read the state or record an event. Those that start work are in
 * model_requests.c, trials.c and tuning.c. */
#include <stdarg.h>
#include <stdio.h>

#include "core/engine/internal.h"
#include "core/options.h"

/* The profiler runs a kernel dozens of times, and some of those runs are far slower. */
#define LONGEST_PROFILED_US 1e5

bool kb_search_has_model(const kb_engine *engine)
{
    return engine->requests.model != NULL;
}

int32_t kb_search_capacity(const kb_engine *engine)
{
    return (int32_t)engine->devices.evaluator->capacity;
}

bool kb_search_require_model(kb_engine *engine)
{
    if (kb_search_has_model(engine))
        return true;
    kb_label cause = kb_label_format("--strategy %s needs a model: name one with --model",
                                     engine->strategy->name);
    kb_engine_block(engine, cause.text);
    return false;
}

bool kb_search_inspect(kb_engine *engine, kb_id candidate)
{
    const kb_state *state = engine->state;
    if (kb_state_inspection(state, candidate))
        return true;
    if (!kb_state_inspection_request(state, candidate)) {
        kb_search_note(engine, candidate, KB_TOPIC_INSPECTING, kb_state_device(state)->name, NULL);
        kb_trials_enqueue(engine, kb_state_candidate(state, candidate)->trial, KB_JOB_INSPECT,
                          true);
    }
    return false;
}

/* The devices that run on the host need no inspection: sim explains every verdict, and cpu cannot.
 */
static bool may_be_profiled(const kb_engine *engine, kb_id candidate)
{
    const kb_state *state = engine->state;
    return kb_setting_flag(&engine->settings, &kb_option_bottleneck) &&
           !kb_device_is_cpu(kb_state_device(state)) &&
           kb_state_candidate(state, candidate)->time_us <= LONGEST_PROFILED_US;
}

/* This goes by the chains' members and not by the best, so that a resumed search decides as it
 * would have, whichever confirmations the stop cut off. */
static bool leads_the_search(const kb_state *state, kb_id candidate)
{
    KB_EACH (chain, state->chains) {
        KB_EACH (member, chain->members) {
            if (kb_state_is_faster(state, *member, candidate))
                return false;
        }
    }
    return true;
}

/* A profile holds the GPU for seconds, so only the few kernels that lead a search get one unasked.
 */
bool kb_search_is_diagnosed(kb_engine *engine, kb_id candidate)
{
    return !may_be_profiled(engine, candidate) || !leads_the_search(engine->state, candidate) ||
           kb_search_inspect(engine, candidate);
}

void kb_engine_diagnose_best(kb_engine *engine)
{
    const kb_candidate *best = kb_state_candidate(engine->state, engine->state->best);
    bool is_new_code = best->origin == KB_ORIGIN_MODEL || best->origin == KB_ORIGIN_USER;
    bool is_free = !kb_trials_are_busy(engine) && !kb_model_requests_is_busy(engine);
    if (!is_new_code || !is_free || !kb_engine_may_work(engine, KB_NONE) ||
        !may_be_profiled(engine, best->id))
        return;
    kb_search_inspect(engine, best->id);
    kb_trials_dispatch(engine);
}

kb_id kb_engine_open_step(kb_engine *engine, kb_step_event step)
{
    step.id = KB_LAST_ID(engine->state->steps) + 1;
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_STEP, .step = step});
    if (engine->stepping && engine->stepped_step == KB_NONE &&
        (engine->stepping_chain == KB_NONE || engine->stepping_chain == step.chain))
        engine->stepped_step = step.id;
    return step.id;
}

bool kb_search_is_resolved(const kb_engine *engine, kb_id step)
{
    const kb_step *row = kb_state_step(engine->state, step);
    for (int32_t i = 0; i < row->sample_count; i++) {
        const kb_sample *sample = &row->samples[i];
        const kb_candidate *candidate = kb_state_candidate(engine->state, sample->candidate);
        bool is_ranked = candidate->status != KB_STATUS_PENDING && !candidate->is_tuning;
        if (row->kind == KB_STEP_CONSULT ? !sample->answered : !is_ranked)
            return false;
    }
    return true;
}

/* Candidates are ordered by their first verdict, since a confirmation does not make one finish
 * later. */
static kb_id verdict_order(const kb_state *state, kb_id candidate)
{
    kb_id id = kb_state_trial(state, kb_state_candidate(state, candidate)->trial)->last_verdict;
    while (state->verdicts.items[id].previous != KB_NONE)
        id = state->verdicts.items[id].previous;
    return id;
}

static kb_id find_winner(const kb_engine *engine, kb_id step)
{
    const kb_state *state = engine->state;
    const kb_step *row = kb_state_step(state, step);
    kb_id winner = KB_NONE;
    for (int32_t i = 0; i < row->sample_count; i++) {
        kb_id id = row->samples[i].candidate;
        bool ties_earlier = kb_candidate_is_usable(kb_state_candidate(state, id)) &&
                            !kb_state_is_faster(state, winner, id) &&
                            verdict_order(state, id) < verdict_order(state, winner);
        if (kb_state_is_faster(state, id, winner) || ties_earlier)
            winner = id;
    }
    return winner;
}

kb_id kb_search_close(kb_engine *engine, kb_id step)
{
    kb_id winner = find_winner(engine, step);
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_OUTCOME, .outcome = {step, winner}});
    return winner;
}

void kb_search_set_member(kb_engine *engine, kb_id chain, kb_id candidate, kb_member_change change)
{
    kb_member_event member = {chain, candidate, change};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_MEMBER, .member = member});
}

void kb_search_restart(kb_engine *engine, kb_id candidate)
{
    kb_search_note(engine, candidate, KB_TOPIC_RESTART, NULL, NULL);
    for (kb_id chain = 1; chain <= KB_LAST_ID(engine->state->chains); chain++)
        kb_search_set_member(engine, chain, candidate, KB_MEMBER_RESET);
    kb_search_log(engine, KB_LOG_INFO, "every chain starts again from #%d", candidate);
}

void kb_search_note(kb_engine *engine, kb_id candidate, kb_topic topic, const char *value,
                    const char *text)
{
    kb_note_event note = {candidate, topic, value, kb_engine_keep_text(engine, text)};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_NOTE, .note = note});
}

void kb_search_log(kb_engine *engine, kb_log_level level, const char *format, ...)
{
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    char *message = kb_text_printable(text);
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_LOG, .log = {level, message}});
    free(message);
}

kb_kernel *kb_search_kernel(const kb_engine *engine, kb_id candidate)
{
    char *source =
        kb_texts_get(engine->texts, kb_state_candidate(engine->state, candidate)->source);
    kb_kernel *kernel;
    kb_error ignored;
    kb_kernel_parse(&kernel, source, KB_KERNEL_FILE, engine->task, &ignored);
    free(source);
    return kernel;
}
