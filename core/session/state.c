/* Making a state, and asking it questions. Only fold.c changes it. */
#include "core/session/state.h"

#include <math.h>
#include <string.h>

void kb_id_list_remove(kb_id_list *list, kb_id id)
{
    size_t kept = 0;
    KB_EACH (item, *list) {
        if (*item != id)
            list->items[kept++] = *item;
    }
    list->count = kept;
}

kb_state *kb_state_new(void)
{
    kb_state *state = KB_NEW(kb_state);
    state->task_name = "";
    state->tag = "";
    state->input_tokens = NAN;
    state->output_tokens = NAN;
    state->cost = NAN;
    state->phase_reason = kb_strdup("");

    KB_PUSH(state->candidates, (kb_candidate){.time_us = NAN});
    KB_PUSH(state->trials, (kb_trial){.config = ""});
    KB_PUSH(state->verdicts, (kb_verdict){.is = kb_no_verdict});
    KB_PUSH(state->measurements, (kb_measurement){.is = {.time_us = NAN, .error_us = NAN}});
    KB_PUSH(state->notes, (kb_note){0});
    KB_PUSH(state->steps, (kb_step){0});
    KB_PUSH(state->chains, (kb_chain){0});
    KB_PUSH(state->devices, (kb_device){0});
    return state;
}

void kb_sample_drop_stream(kb_sample *sample)
{
    if (sample->stream)
        kb_buffer_free(sample->stream);
    free(sample->stream);
    sample->stream = NULL;
}

void kb_state_free(kb_state *state)
{
    if (!state)
        return;
    KB_EACH (step, state->steps) {
        for (int32_t i = 0; i < step->sample_count; i++)
            kb_sample_drop_stream(&step->samples[i]);
        free(step->samples);
    }
    KB_EACH (chain, state->chains) {
        free(chain->members.items);
        free(chain->open_steps.items);
    }
    KB_EACH (device, state->devices)
        free(device->facts);
    free(state->files.items);
    free(state->candidates.items);
    free(state->trials.items);
    free(state->verdicts.items);
    free(state->measurements.items);
    free(state->notes.items);
    free(state->steps.items);
    free(state->chains.items);
    free(state->devices.items);
    free(state->milestones.items);
    free(state->log.items);
    free(state->pins.items);
    kb_words_free(&state->strings);
    free(state->phase_reason);
    kb_map_free(&state->string_index);
    kb_settings_free(&state->settings);
    free(state);
}

const kb_device_facts *kb_state_device(const kb_state *state)
{
    return state->devices.items[state->device].facts;
}

kb_id kb_state_find_device(const kb_state *state, const char *name)
{
    for (kb_id id = 1; id <= KB_LAST_ID(state->devices); id++) {
        if (strcmp(state->devices.items[id].facts->name, name) == 0)
            return id;
    }
    return KB_NONE;
}

kb_id kb_state_best_trial(const kb_state *state)
{
    return state->devices.items[state->device].best_trial;
}

int32_t kb_state_reachable_budget(const kb_state *state)
{
    return state->reach > 0 ? KB_MIN(state->budget, KB_MAX(state->reach, state->made))
                            : state->budget;
}

const kb_verdict_event *kb_state_verdict(const kb_state *state, kb_id trial, kb_id device)
{
    /* A verdict with no device, such as that of an unreadable reply, holds on all of them. */
    const kb_verdict *verdict = &state->verdicts.items[kb_state_trial(state, trial)->last_verdict];
    while (verdict->is.device != KB_NONE && verdict->is.device != device)
        verdict = &state->verdicts.items[verdict->previous];
    return &verdict->is;
}

const kb_measurement_event *kb_state_measurement(const kb_state *state, kb_id trial, kb_id device,
                                                 size_t size)
{
    const kb_measurement *rows = state->measurements.items;
    kb_id id = kb_state_trial(state, trial)->last_measurement;
    while (id != KB_NONE && (rows[id].is.device != device || (size_t)rows[id].is.size != size))
        id = rows[id].previous;
    return &rows[id].is;
}

const kb_note_event *kb_state_note(const kb_state *state, kb_id candidate, kb_topic topic)
{
    const kb_note *rows = state->notes.items;
    for (kb_id id = kb_state_candidate(state, candidate)->last_note; id; id = rows[id].previous) {
        if (rows[id].is.topic == topic)
            return &rows[id].is;
    }
    return NULL;
}

const kb_note_event *kb_state_inspection_request(const kb_state *state, kb_id candidate)
{
    const kb_note_event *asked = kb_state_note(state, candidate, KB_TOPIC_INSPECTING);
    bool is_here = asked && asked->value && strcmp(asked->value, kb_state_device(state)->name) == 0;
    return is_here ? asked : NULL;
}

/* An inspection's note does not name its device, so it counts only if it came after a request for
 * this device. Notes lie in one array, so a later note has a higher address. */
const kb_note_event *kb_state_inspection(const kb_state *state, kb_id candidate)
{
    const kb_note_event *done = kb_state_note(state, candidate, KB_TOPIC_INSPECTION);
    if (!done || KB_LAST_ID(state->devices) == 1)
        return done;
    const kb_note_event *asked = kb_state_inspection_request(state, candidate);
    return asked && asked < done ? done : NULL;
}

kb_text_id kb_state_profile_details(const kb_state *state, kb_id candidate)
{
    const kb_note_event *inspection = candidate ? kb_state_inspection(state, candidate) : NULL;
    kb_id trial = kb_state_candidate(state, candidate)->trial;
    return inspection ? inspection->text : kb_state_verdict(state, trial, state->device)->details;
}

const char *kb_state_config(const kb_state *state, kb_id candidate)
{
    return kb_state_trial(state, kb_state_candidate(state, candidate)->trial)->config;
}

char *kb_state_request_name(const kb_state *state, kb_id step, int32_t sample)
{
    return kb_format("%s-%s-%04d-%d", kb_task_file_name(state->task_name).text, state->tag, step,
                     sample + 1);
}

kb_id_list kb_state_trials_of(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    kb_id_list trials = {.count = (size_t)row->trial_count};
    KB_RESERVE(trials, trials.count);
    size_t place = trials.count;
    for (kb_id id = row->last_trial; id != KB_NONE; id = kb_state_trial(state, id)->previous)
        trials.items[--place] = id;
    return trials;
}

kb_ids kb_state_parents(const kb_state *state, kb_id candidate)
{
    const kb_candidate *child = kb_state_candidate(state, candidate);
    kb_ids parents = {0};
    if (child->parent != KB_NONE)
        kb_ids_add(&parents, child->parent);
    const kb_ids *offered = &kb_state_step(state, child->step)->parents;
    for (int32_t i = 0; i < offered->count; i++)
        kb_ids_add(&parents, offered->items[i]);
    return parents;
}

double kb_state_speedup(const kb_state *state, kb_id candidate)
{
    if (KB_LAST_ID(state->candidates) < KB_START)
        return NAN;
    return kb_state_candidate(state, KB_START)->time_us /
           kb_state_candidate(state, candidate)->time_us;
}

const char *kb_candidate_maker(const kb_candidate *candidate)
{
    return candidate->author ? candidate->author : kb_origin_names[candidate->origin];
}

bool kb_candidate_is_usable(const kb_candidate *candidate)
{
    return candidate->status == KB_STATUS_OK && !candidate->banned;
}

bool kb_state_is_faster(const kb_state *state, kb_id a, kb_id b)
{
    const kb_candidate *first = kb_state_candidate(state, a);
    const kb_candidate *second = kb_state_candidate(state, b);
    return kb_candidate_is_usable(first) &&
           (!kb_candidate_is_usable(second) || first->time_us < second->time_us);
}

kb_id kb_state_chain_best(const kb_state *state, kb_id chain)
{
    kb_id best = KB_NONE;
    KB_EACH (member, kb_state_chain(state, chain)->members) {
        if (kb_state_is_faster(state, *member, best))
            best = *member;
    }
    return best;
}
