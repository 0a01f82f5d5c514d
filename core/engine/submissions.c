/* The kernels that coding agents submit. Each is a candidate of its own, and spends no budget. An
 * agent that the search has started stands for one sample, whose result is the best of that agent's
 * submissions. */
#include <string.h>

#include "core/engine/internal.h"
#include "core/options.h"

enum {
    LONGEST_CLOSING_WORDS = 1500
};

const char *kb_submissions_why_refused(const kb_engine *engine, const kb_command *command)
{
    if (command->step == KB_NONE)
        return NULL;
    const kb_pending_request *asked =
        kb_model_requests_find(engine, command->step, command->sample);
    if (!asked || kb_state_step(engine->state, asked->step)->kind == KB_STEP_CONSULT)
        return "the search expects no kernel from this agent";
    if (engine->out_of_time)
        return "the search's time is up; say what you have learnt, and end";
    if (asked->submissions >= kb_setting_integer(&engine->settings, &kb_option_agent_submissions))
        return "you have used all your submissions; say what you have learnt, and end";
    return NULL;
}

static kb_id parent_within_step(const kb_state *state, const kb_command *command)
{
    const kb_step *step = kb_state_step(state, command->step);
    kb_id id = step->samples[command->sample].last_submission;
    while (id != KB_NONE && !kb_candidate_is_usable(kb_state_candidate(state, id)))
        id = kb_state_candidate(state, id)->previous_submission;
    return id != KB_NONE ? id : step->parents.items[0];
}

/* An agent that names no parent has most likely edited its own last correct kernel. Before it has
 * one, it has most likely edited the best, which is the one that `task` shows. */
static kb_id likeliest_parent(const kb_state *state, const kb_command *command)
{
    if (command->step != KB_NONE)
        return parent_within_step(state, command);
    for (kb_id id = KB_LAST_ID(state->candidates); id > KB_START; id--) {
        const kb_candidate *candidate = kb_state_candidate(state, id);
        if (candidate->author && strcmp(candidate->author, command->author.text) == 0 &&
            candidate->submitted_in == KB_NONE && kb_candidate_is_usable(candidate))
            return id;
    }
    return state->best != KB_NONE ? state->best : KB_START;
}

static void note_sample(kb_engine *engine, kb_id candidate, kb_topic topic,
                        const kb_pending_request *asked)
{
    kb_label value = kb_label_format("%d %d", asked->step, asked->sample);
    kb_search_note(engine, candidate, topic, value.text, NULL);
}

kb_id kb_submissions_add(kb_engine *engine, const kb_command *command)
{
    const kb_state *state = engine->state;
    kb_pending_request *asked = kb_model_requests_find(engine, command->step, command->sample);
    kb_candidate_event candidate = {
        .origin = KB_ORIGIN_MODEL,
        .parent = command->candidate ? command->candidate : likeliest_parent(state, command),
    };
    candidate.chain = asked ? kb_state_step(state, asked->step)->chain
                            : kb_state_candidate(state, candidate.parent)->chain;
    kb_id id = kb_trials_add_candidate(engine, candidate, command->text, NULL);
    kb_search_note(engine, id, KB_TOPIC_AUTHOR, command->author.text, NULL);
    if (asked) {
        asked->submissions++;
        note_sample(engine, id, KB_TOPIC_SUBMITTED, asked);
    }
    return id;
}

static bool is_ranked(const kb_candidate *candidate)
{
    return candidate->status != KB_STATUS_PENDING && !candidate->is_tuning;
}

bool kb_submissions_is_settled(const kb_engine *engine, kb_id candidate)
{
    const kb_state *state = engine->state;
    KB_EACH (trial, engine->confirmations.challengers) {
        if (kb_state_trial(state, *trial)->candidate == candidate)
            return false;
    }
    return is_ranked(kb_state_candidate(state, candidate)) &&
           kb_state_trial(state, engine->confirmations.running)->candidate != candidate;
}

/* Gives the fastest, or the last if none is correct, or KB_NONE while any may still change. */
static kb_id find_result(kb_engine *engine, kb_id last)
{
    const kb_state *state = engine->state;
    kb_id result = last;
    bool is_final = true;
    for (kb_id id = last; id != KB_NONE; id = kb_state_candidate(state, id)->previous_submission) {
        kb_search_measure(engine, id);
        is_final = is_final && kb_submissions_is_settled(engine, id);
        if (kb_state_is_faster(state, id, result))
            result = id;
    }
    return is_final ? result : KB_NONE;
}

/* What the agent said last is kept as the lesson of its result, for later agents to read. */
static void keep_closing_words(kb_engine *engine, kb_id candidate, kb_text_id reply)
{
    char *text = kb_texts_get(engine->texts, reply);
    const char *code = strstr(text, "```");
    kb_span words = kb_span_trim(code ? (kb_span){text, (size_t)(code - text)} : kb_span_of(text));
    kb_buffer lesson = {0};
    kb_text_add_printable(&lesson,
                          (kb_span){words.data, KB_MIN(words.size, LONGEST_CLOSING_WORDS)});
    if (lesson.size > 0)
        kb_search_note(engine, candidate, KB_TOPIC_REFLECTION, NULL, lesson.data);
    kb_buffer_free(&lesson);
    free(text);
}

static bool choose(kb_engine *engine, const kb_pending_request *ended)
{
    const kb_step *step = kb_state_step(engine->state, ended->step);
    const kb_sample *sample = &step->samples[ended->sample];
    kb_id result = find_result(engine, sample->last_submission);
    if (result == KB_NONE)
        return false;
    note_sample(engine, result, KB_TOPIC_CHOSEN, ended);
    keep_closing_words(engine, result, sample->reply);
    if (kb_candidate_is_usable(kb_state_candidate(engine->state, result)))
        kb_search_set_member(engine, step->chain, result, KB_MEMBER_JOIN);
    return true;
}

void kb_submissions_choose(kb_engine *engine)
{
    kb_ended_agents *list = &engine->ended_agents;
    for (size_t i = 0; i < list->count && engine->devices.evaluator;) {
        if (choose(engine, &list->items[i]))
            list->items[i] = list->items[--list->count];
        else
            i++;
    }
}
