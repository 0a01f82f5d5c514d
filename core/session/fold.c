/* Whether an event fits the state, and what each event does to it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/session/state.h"

#define EXISTS(rows, id) ((id) > 0 && (id) <= KB_LAST_ID(rows))
#define NONE_OR_EXISTS(rows, id) ((id) >= 0 && (id) <= KB_LAST_ID(rows))
#define IS_NEXT(rows, id) ((id) == KB_LAST_ID(rows) + 1)

static bool sample_exists(const kb_state *state, kb_id step, int32_t sample)
{
    return EXISTS(state->steps, step) && sample >= 0 &&
           sample < kb_state_step(state, step)->sample_count;
}

/* Requests are named after the task and the tag, and may become files. */
static bool run_fits(const kb_run_event *run)
{
    return run->task && run->tag && !strchr(run->task, '/') && !strchr(run->tag, '/');
}

static bool step_fits(const kb_step_event *step, const kb_state *state)
{
    if (step->parents.count < 0 || step->parents.count > KB_MAX_IDS)
        return false;
    for (int32_t i = 0; i < step->parents.count; i++) {
        if (!EXISTS(state->candidates, step->parents.items[i]))
            return false;
    }
    return IS_NEXT(state->steps, step->id) && EXISTS(state->chains, step->chain) &&
           step->samples > 0 && step->samples <= KB_MAX_SAMPLES &&
           state->spent < KB_UNLIMITED - step->samples;
}

static bool sample_is_free(const kb_state *state, kb_id step, int32_t sample)
{
    return sample_exists(state, step, sample) &&
           kb_state_step(state, step)->samples[sample].candidate == KB_NONE;
}

static bool candidate_fits(const kb_candidate_event *candidate, const kb_state *state)
{
    return IS_NEXT(state->candidates, candidate->id) &&
           NONE_OR_EXISTS(state->chains, candidate->chain) &&
           NONE_OR_EXISTS(state->candidates, candidate->parent) &&
           (candidate->step == KB_NONE ||
            sample_is_free(state, candidate->step, candidate->sample));
}

static bool verdict_fits(const kb_verdict_event *verdict, const kb_state *state)
{
    bool has_time = isfinite(verdict->time_us) && verdict->time_us > 0;
    return verdict->status < KB_STATUS_COUNT && EXISTS(state->trials, verdict->trial) &&
           NONE_OR_EXISTS(state->devices, verdict->device) &&
           NONE_OR_EXISTS(state->trials, verdict->copy_of) &&
           (verdict->status != KB_STATUS_OK || has_time);
}

static bool activity_fits(const kb_activity_event *activity, const kb_state *state)
{
    return EXISTS(state->trials, activity->trial) ||
           (activity->trial == KB_NONE && sample_exists(state, activity->step, activity->sample));
}

/* Whether everything that the event refers to exists. Events come from files that anyone may have
 * written, and all code after this check indexes by id without checking again. */
static bool event_fits(const kb_event *event, const kb_state *state)
{
    switch (event->kind) {
    case KB_EVENT_FILE:
        return event->file.name != NULL;
    case KB_EVENT_SETTING:
        return event->setting.name && event->setting.value;
    case KB_EVENT_RUN:
        return run_fits(&event->run);
    case KB_EVENT_BUDGET:
        return event->budget.total >= 0;
    case KB_EVENT_DEVICE:
        return event->device.name && event->device.spec && event->device.kind;
    case KB_EVENT_STEP:
        return step_fits(&event->step, state);
    case KB_EVENT_REPLY:
        return sample_exists(state, event->reply.step, event->reply.sample);
    case KB_EVENT_OUTCOME:
        return EXISTS(state->steps, event->outcome.step) &&
               NONE_OR_EXISTS(state->candidates, event->outcome.winner);
    case KB_EVENT_CANDIDATE:
        return candidate_fits(&event->candidate, state);
    case KB_EVENT_TRIAL:
        return IS_NEXT(state->trials, event->trial.id) &&
               EXISTS(state->candidates, event->trial.candidate) && event->trial.config;
    case KB_EVENT_MEASUREMENT:
        return EXISTS(state->trials, event->measurement.trial) &&
               EXISTS(state->devices, event->measurement.device) && event->measurement.size >= 0 &&
               event->measurement.size < KB_MAX_SIZES;
    case KB_EVENT_VERDICT:
        return verdict_fits(&event->verdict, state);
    case KB_EVENT_BEST:
        return EXISTS(state->devices, event->best.device) &&
               NONE_OR_EXISTS(state->trials, event->best.trial);
    case KB_EVENT_MEMBER:
        return EXISTS(state->candidates, event->member.candidate) &&
               (EXISTS(state->chains, event->member.chain) ||
                IS_NEXT(state->chains, event->member.chain));
    case KB_EVENT_MARK:
        return EXISTS(state->candidates, event->mark.candidate);
    case KB_EVENT_MODE:
        return NONE_OR_EXISTS(state->chains, event->mode.chain);
    case KB_EVENT_NOTE:
        return NONE_OR_EXISTS(state->candidates, event->note.candidate);
    case KB_EVENT_LOG:
        return event->log.message != NULL;
    case KB_EVENT_PHASE:
        return event->phase.reason != NULL;
    case KB_EVENT_ACTIVITY:
        return activity_fits(&event->activity, state);
    default:
        return false;
    }
}

/* What each event does. */

static const char *intern(kb_state *state, const char *text)
{
    if (!text)
        return NULL;
    uint64_t hash = kb_hash_text(text, 0);
    int64_t position = kb_map_get(&state->string_index, hash);
    if (position == 0) {
        KB_PUSH(state->strings, kb_strdup(text));
        position = (int64_t)state->strings.count;
        kb_map_set(&state->string_index, hash, position);
    }
    return state->strings.items[position - 1];
}

static void add_known(double *sum, double amount)
{
    if (!isnan(amount))
        *sum = isnan(*sum) ? amount : *sum + amount;
}

static void rescore(kb_state *state, kb_candidate *candidate)
{
    kb_id representative = KB_NONE;
    const kb_verdict_event *verdict = kb_state_verdict(state, KB_NONE, state->device);
    for (kb_id id = candidate->last_trial; id; id = kb_state_trial(state, id)->previous) {
        const kb_verdict_event *other = kb_state_verdict(state, id, state->device);
        bool is_best = id == kb_state_best_trial(state);
        bool is_as_fast = other->status == KB_STATUS_OK && other->time_us <= verdict->time_us;
        if (is_best || is_as_fast || verdict->status != KB_STATUS_OK) {
            representative = id;
            verdict = other;
        }
        if (is_best)
            break;
    }
    state->status_counts[candidate->status]--;
    state->status_counts[verdict->status]++;
    candidate->trial = representative;
    candidate->status = verdict->status;
    candidate->time_us = verdict->status == KB_STATUS_OK ? verdict->time_us : NAN;
}

static void rescore_trial(kb_state *state, kb_id trial)
{
    if (trial != KB_NONE)
        rescore(state, &state->candidates.items[kb_state_trial(state, trial)->candidate]);
}

static void fold_device(kb_state *state, const kb_device_event *event)
{
    kb_id id = kb_state_find_device(state, event->name);
    if (id == KB_NONE) {
        KB_PUSH(state->devices, (kb_device){0});
        id = KB_LAST_ID(state->devices);
    }
    free(state->devices.items[id].facts);
    state->devices.items[id].facts = kb_device_clone(event);
    if (id == state->device)
        return;

    state->device = id;
    state->best = kb_state_trial(state, kb_state_best_trial(state))->candidate;
    for (kb_id candidate = 1; candidate <= KB_LAST_ID(state->candidates); candidate++)
        rescore(state, &state->candidates.items[candidate]);
    state->rescores++;
}

static void fold_step(kb_state *state, const kb_step_event *event)
{
    kb_chain *chain = &state->chains.items[event->chain];
    kb_step step = {
        .id = event->id,
        .chain = event->chain,
        .previous = chain->last_step,
        .kind = event->kind,
        .role = intern(state, event->role),
        .prompt = event->prompt,
        .direction = chain->direction,
        .parents = event->parents,
        .sample_count = event->samples,
        .samples = kb_alloc((size_t)event->samples, sizeof(kb_sample)),
    };
    KB_PUSH(state->steps, step);
    KB_PUSH(chain->open_steps, step.id);
    chain->last_step = step.id;
    if (step.kind == KB_STEP_REWRITE)
        chain->direction = 0;
    if (step.kind != KB_STEP_CONSULT) {
        chain->spent += step.sample_count;
        state->spent += step.sample_count;
    }
}

static void fold_reply(kb_state *state, const kb_reply_event *event)
{
    kb_sample *sample = &state->steps.items[event->step].samples[event->sample];
    kb_sample_drop_stream(sample);
    sample->activity = KB_ACTIVITY_IDLE;
    sample->answered = true;
    sample->truncated = event->truncated;
    sample->reply = event->text;
    sample->reasoning = event->reasoning;
    state->replies++;
    add_known(&state->input_tokens, event->input_tokens);
    add_known(&state->output_tokens, event->output_tokens);
    add_known(&state->cost, event->cost);
}

static void fold_outcome(kb_state *state, const kb_outcome_event *event)
{
    kb_step *step = &state->steps.items[event->step];
    kb_chain *chain = &state->chains.items[step->chain];
    /* A step that is given up returns the samples that it never drew. */
    for (int32_t i = 0; i < step->sample_count && !step->closed; i++) {
        bool unspent = step->kind != KB_STEP_CONSULT && step->samples[i].candidate == KB_NONE;
        chain->spent -= unspent;
        state->spent -= unspent;
    }
    chain->steps_closed += !step->closed && step->kind != KB_STEP_CONSULT;
    step->closed = true;
    step->winner = event->winner;
    kb_id_list_remove(&chain->open_steps, step->id);
}

static void link_to_parent(kb_state *state, kb_candidate *child)
{
    kb_candidate *parent = &state->candidates.items[child->parent];
    if (parent->last_child != KB_NONE)
        state->candidates.items[parent->last_child].next_sibling = child->id;
    else
        parent->first_child = child->id;
    parent->last_child = child->id;
    child->depth = parent->depth + 1;
    child->banned = parent->banned;
    child->descends_from_agent = parent->descends_from_agent;
}

static void fold_candidate(kb_state *state, const kb_candidate_event *event)
{
    kb_candidate candidate = {
        .id = event->id,
        .origin = event->origin,
        .chain = event->chain,
        .step = event->step,
        .sample = event->sample,
        .source = event->source,
        .elapsed = state->elapsed,
        .parent = event->parent,
        .time_us = NAN,
    };
    if (candidate.parent != KB_NONE)
        link_to_parent(state, &candidate);
    if (candidate.step != KB_NONE) {
        state->steps.items[candidate.step].samples[candidate.sample].candidate = candidate.id;
        state->made++;
    }
    KB_PUSH(state->candidates, candidate);
    state->status_counts[KB_STATUS_PENDING]++;
}

static void fold_trial(kb_state *state, const kb_trial_event *event)
{
    kb_candidate *candidate = &state->candidates.items[event->candidate];
    kb_trial trial = {
        .id = event->id,
        .candidate = event->candidate,
        .previous = candidate->last_trial,
        .config = intern(state, event->config),
    };
    KB_PUSH(state->trials, trial);
    candidate->last_trial = trial.id;
    candidate->trial_count++;
    if (candidate->trial == KB_NONE)
        candidate->trial = trial.id;
}

static void fold_measurement(kb_state *state, const kb_measurement_event *event)
{
    kb_trial *trial = &state->trials.items[event->trial];
    KB_PUSH(state->measurements, (kb_measurement){*event, trial->last_measurement});
    trial->last_measurement = KB_LAST_ID(state->measurements);
}

static void fold_verdict(kb_state *state, const kb_verdict_event *event)
{
    kb_trial *trial = &state->trials.items[event->trial];
    kb_verdict verdict = {*event, trial->last_verdict};
    verdict.is.cause = intern(state, event->cause);
    KB_PUSH(state->verdicts, verdict);
    trial->last_verdict = KB_LAST_ID(state->verdicts);
    trial->activity = KB_ACTIVITY_IDLE;
    rescore_trial(state, trial->id);
}

static void fold_best(kb_state *state, const kb_best_event *event)
{
    kb_device *device = &state->devices.items[event->device];
    kb_id former = device->best_trial;
    device->best_trial = event->trial;
    state->best = kb_state_trial(state, kb_state_best_trial(state))->candidate;
    rescore_trial(state, former);
    rescore_trial(state, event->trial);
    if (event->trial == KB_NONE)
        return;
    double time_us = kb_state_verdict(state, event->trial, event->device)->time_us;
    KB_PUSH(state->milestones,
            (kb_milestone){event->device, event->trial, time_us, state->elapsed, state->made});
}

static void fold_member(kb_state *state, const kb_member_event *event)
{
    if (event->chain > KB_LAST_ID(state->chains))
        KB_PUSH(state->chains, (kb_chain){.id = event->chain});
    kb_id_list *members = &state->chains.items[event->chain].members;
    kb_candidate *candidate = &state->candidates.items[event->candidate];
    if (event->change == KB_MEMBER_RESET)
        members->count = 0;
    if (candidate->joined)
        kb_id_list_remove(members, candidate->id);
    if (event->change != KB_MEMBER_LEAVE) {
        KB_PUSH(*members, candidate->id);
        candidate->joined = true;
    }
}

static void fold_mark(kb_state *state, const kb_mark_event *event)
{
    kb_candidate *rows = state->candidates.items;
    if (event->mark == KB_MARK_PIN) {
        rows[event->candidate].pinned = event->is_set;
        kb_id_list_remove(&state->pins, event->candidate);
        if (event->is_set)
            KB_PUSH(state->pins, event->candidate);
        return;
    }
    rows[event->candidate].ban_mark = event->is_set;
    for (kb_id id = event->candidate; id <= KB_LAST_ID(state->candidates); id++)
        rows[id].banned = rows[id].ban_mark || rows[rows[id].parent].banned;
    state->rescores++;
}

static void fold_failed_try(kb_state *state, const char *amounts)
{
    double *const sums[] = {&state->cost, &state->input_tokens, &state->output_tokens};
    for (size_t i = 0; i < KB_COUNT(sums); i++) {
        char *end;
        add_known(sums[i], strtod(amounts, &end));
        amounts = end;
    }
}

/* A note's value may be damaged, and is then ignored. */
static void fold_submission(kb_state *state, kb_candidate *candidate, const kb_note_event *note)
{
    char *rest;
    kb_id step = (kb_id)strtol(note->value, &rest, 10);
    int32_t index = (int32_t)strtol(rest, NULL, 10);
    if (candidate->id == KB_NONE || candidate->step != KB_NONE ||
        !sample_is_free(state, step, index))
        return;
    kb_sample *sample = &state->steps.items[step].samples[index];
    if (note->topic == KB_TOPIC_CHOSEN) {
        sample->candidate = candidate->id;
        candidate->step = step;
        candidate->sample = index;
        state->made++;
    } else if (candidate->id > sample->last_submission) {
        candidate->submitted_in = step;
        candidate->previous_submission = sample->last_submission;
        sample->last_submission = candidate->id;
    }
}

static void fold_note_about_agent(kb_state *state, const kb_note_event *note)
{
    kb_candidate *candidate = &state->candidates.items[note->candidate];
    if (note->topic == KB_TOPIC_AUTHOR && candidate->id != KB_NONE) {
        candidate->author = note->value;
        candidate->descends_from_agent = true;
    } else if (note->topic == KB_TOPIC_SUBMITTED || note->topic == KB_TOPIC_CHOSEN) {
        fold_submission(state, candidate, note);
    } else if (note->topic == KB_TOPIC_DIRECTION) {
        long chain = strtol(note->value, NULL, 10);
        if (EXISTS(state->chains, chain))
            state->chains.items[chain].direction = note->text;
    }
}

static void fold_note(kb_state *state, const kb_note_event *event)
{
    kb_candidate *candidate = &state->candidates.items[event->candidate];
    kb_note note = {*event, candidate->last_note};
    note.is.value = intern(state, event->value);
    KB_PUSH(state->notes, note);
    candidate->last_note = KB_LAST_ID(state->notes);
    if (event->topic == KB_TOPIC_TUNING)
        candidate->is_tuning = true;
    else if (event->topic == KB_TOPIC_TUNED)
        candidate->is_tuning = false;
    else if (event->topic == KB_TOPIC_LOST && event->value)
        fold_failed_try(state, event->value);
    else if (event->topic == KB_TOPIC_REACH && event->value)
        state->reach =
            (int32_t)KB_MIN(strtoul(event->value, NULL, 10), (unsigned long)KB_UNLIMITED);
    else if (event->value)
        fold_note_about_agent(state, &note.is);
}

static void fold_activity(kb_state *state, const kb_activity_event *event)
{
    if (event->trial != KB_NONE) {
        state->trials.items[event->trial].activity = event->activity;
        return;
    }
    kb_sample *sample = &state->steps.items[event->step].samples[event->sample];
    sample->activity = event->activity;
    if (!event->text) {
        kb_sample_drop_stream(sample);
        return;
    }
    if (!sample->stream)
        sample->stream = KB_NEW(kb_buffer);
    kb_buffer_puts(sample->stream, event->text);
}

static void fold(kb_state *state, const kb_event *event)
{
    switch (event->kind) {
    case KB_EVENT_FILE:
        KB_PUSH(state->files,
                (kb_file_event){intern(state, event->file.name), event->file.content});
        break;
    case KB_EVENT_SETTING:
        kb_settings_set(&state->settings, event->setting.name, event->setting.value);
        break;
    case KB_EVENT_RUN:
        state->task_name = intern(state, event->run.task);
        state->tag = intern(state, event->run.tag);
        break;
    case KB_EVENT_BUDGET:
        state->budget = event->budget.total;
        break;
    case KB_EVENT_DEVICE:
        fold_device(state, &event->device);
        break;
    case KB_EVENT_STEP:
        fold_step(state, &event->step);
        break;
    case KB_EVENT_REPLY:
        fold_reply(state, &event->reply);
        break;
    case KB_EVENT_OUTCOME:
        fold_outcome(state, &event->outcome);
        break;
    case KB_EVENT_CANDIDATE:
        fold_candidate(state, &event->candidate);
        break;
    case KB_EVENT_TRIAL:
        fold_trial(state, &event->trial);
        break;
    case KB_EVENT_MEASUREMENT:
        fold_measurement(state, &event->measurement);
        break;
    case KB_EVENT_VERDICT:
        fold_verdict(state, &event->verdict);
        break;
    case KB_EVENT_BEST:
        fold_best(state, &event->best);
        break;
    case KB_EVENT_MEMBER:
        fold_member(state, &event->member);
        break;
    case KB_EVENT_MARK:
        fold_mark(state, &event->mark);
        break;
    case KB_EVENT_MODE:
        if (event->mode.chain == KB_NONE)
            state->mode = event->mode.mode;
        else
            state->chains.items[event->mode.chain].mode = event->mode.mode;
        break;
    case KB_EVENT_NOTE:
        fold_note(state, &event->note);
        break;
    case KB_EVENT_LOG:
        KB_PUSH(state->log,
                (kb_log_line){{event->log.level, intern(state, event->log.message)}, event->at});
        break;
    case KB_EVENT_PHASE:
        state->phase = event->phase.phase;
        free(state->phase_reason);
        state->phase_reason = kb_strdup(event->phase.reason);
        break;
    case KB_EVENT_ACTIVITY:
        fold_activity(state, &event->activity);
        break;
    case KB_EVENT_COUNT:
        break;
    }
}

static void advance_clock(kb_state *state, const kb_event *event)
{
    /* A run begins with its settings. The gap before those is time in which no process was
     * running. */
    bool opens_run = event->kind <= KB_EVENT_RUN || state->seq == 0;
    if (!opens_run && state->mode == KB_MODE_RUNNING)
        state->elapsed += fmax(event->at - state->last_at, 0);
    state->last_at = event->at;
    state->seq = event->seq;
}

int kb_state_apply(kb_state *state, const kb_event *event, kb_error *err)
{
    const kb_event_type *type = &kb_event_types[event->kind];
    if (!event_fits(event, state) || (type->stored && event->seq != state->seq + 1))
        return kb_fail(err, KB_EINPUT,
                       "the session is damaged: event %" PRId64 " (%s) does not follow from the "
                       "ones before it",
                       event->seq, type->name);
    if (type->stored)
        advance_clock(state, event);
    fold(state, event);
    return KB_OK;
}
