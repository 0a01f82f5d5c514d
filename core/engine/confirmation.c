/* Who is best. This is the only file that records a new best, and it does so by the rules of
 * core/best.h. One confirmation runs at a time. */
#include <math.h>

#include "base/clock.h"
#include "core/engine/internal.h"

/* A loser whose confirmed time exceeds its quick time by more than this factor was not just lucky
 * in the quick evaluation, so its loss says nothing about other trials. */
#define MOST_QUICK_TIME_NOISE 1.04
#define PROCESS_SHIFT_US 0.3 /* One process on a GPU may add this to all its times. */
/* While a tuner works, the pause between confirmations is at least this long, and at least this
 * many times as long as the last one took. */
#define TUNING_PAUSE_SECONDS 3.0
#define TUNING_PAUSE_FACTOR 5.0
#define NEAR_END_SECONDS 10.0

enum {
    MOST_NEAR_MISSES = 3
};

/* What the events so far say about the best of one device. */
typedef struct kb_best_history {
    kb_id last_verdict_before_best; /* Confirmations up to this verdict had another rival. */

    /* The logarithm of the factor by which the bests' own times have grown since the start was last
     * timed. Speed-ups over the start are too low by that factor. */
    double drift;
} best_history;

static best_history *history_of(const kb_engine *engine, kb_id device)
{
    return &engine->confirmations.histories.items[device];
}

static void follow_drift(kb_engine *engine, const kb_verdict_event *verdict)
{
    const kb_state *state = engine->state;
    best_history *history = history_of(engine, verdict->device);
    if (kb_state_trial(state, verdict->trial)->candidate == KB_START) {
        history->drift = 0;
        return;
    }
    if (verdict->trial != state->devices.items[verdict->device].best_trial)
        return;
    const kb_verdict *earlier = &state->verdicts.items[KB_LAST_ID(state->verdicts)];
    do {
        earlier = &state->verdicts.items[earlier->previous];
    } while (earlier->is.device != KB_NONE && earlier->is.device != verdict->device);
    if (verdict->status == KB_STATUS_OK && earlier->is.time_us > 0)
        history->drift += log(verdict->time_us / earlier->is.time_us);
}

void kb_confirmation_on_event(kb_engine *engine, const kb_event *event)
{
    const kb_state *state = engine->state;
    KB_EXTEND_TO(engine->confirmations.histories, KB_LAST_ID(state->devices));
    if (event->kind == KB_EVENT_DEVICE)
        engine->confirmations.best_quick_us = 0;
    else if (event->kind == KB_EVENT_VERDICT)
        follow_drift(engine, &event->verdict);
    else if (event->kind == KB_EVENT_BEST)
        history_of(engine, event->best.device)->last_verdict_before_best =
            KB_LAST_ID(state->verdicts);
}

static const kb_verdict_event *verdict_of(const kb_state *state, kb_id trial)
{
    return kb_state_verdict(state, trial, state->device);
}

static bool may_be_best(const kb_state *state, kb_id trial)
{
    const kb_candidate *candidate = kb_state_candidate_of(state, trial);
    return verdict_of(state, trial)->status == KB_STATUS_OK && !candidate->banned;
}

static bool was_timed_against_best(const kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    kb_id became_best_after = history_of(engine, state->device)->last_verdict_before_best;
    return verdict_of(state, trial)->confirmed &&
           kb_state_trial(state, trial)->last_verdict > became_best_after;
}

/* Among hundreds of equally good trials, many look faster than the best by chance. Once a few of
 * them have lost, a trial is only confirmed if it looks faster than those did. */
static bool is_behind_near_misses(const kb_confirmations *confirmations, double time_us)
{
    return confirmations->near_misses >= MOST_NEAR_MISSES && time_us >= confirmations->near_miss_us;
}

static bool is_ordinary_luck(double quick_us, double confirmed_us)
{
    return confirmed_us <= MOST_QUICK_TIME_NOISE * quick_us + PROCESS_SHIFT_US;
}

static void count_near_miss(kb_confirmations *confirmations, double quick_us, double confirmed_us)
{
    if (!is_ordinary_luck(quick_us, confirmed_us))
        return;
    if (confirmations->near_misses++ == 0 || quick_us < confirmations->near_miss_us)
        confirmations->near_miss_us = quick_us;
}

/* The process of the quick evaluations may shift all its times down, so that every copy of the best
 * looks faster than the best's confirmed time. A trial has to beat its quick time too. */
static double time_to_challenge(const kb_engine *engine, kb_id best)
{
    double confirmed_us = verdict_of(engine->state, best)->time_us;
    double quick_us = engine->confirmations.best_quick_us;
    return quick_us > 0 ? fmin(quick_us, confirmed_us) : confirmed_us;
}

static bool is_challenger(const kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    const kb_verdict_event *verdict = verdict_of(state, trial);
    kb_id best = kb_state_best_trial(state);
    /* A candidate that is being tuned waits, so that only its fastest trials are confirmed. */
    if (kb_state_candidate_of(state, trial)->is_tuning)
        return false;
    /* A duplicate is only confirmed if its original is banned or has failed since. */
    if (!may_be_best(state, trial) || may_be_best(state, verdict->copy_of))
        return false;
    if (best == KB_NONE)
        return true;
    return !was_timed_against_best(engine, trial) &&
           !is_behind_near_misses(&engine->confirmations, verdict->time_us) &&
           kb_best_is_challenged_by(verdict->time_us, time_to_challenge(engine, best));
}

void kb_confirmation_enqueue(kb_engine *engine, kb_id trial)
{
    if (!is_challenger(engine, trial))
        return;
    kb_confirmations *confirmations = &engine->confirmations;
    double time_us = verdict_of(engine->state, trial)->time_us;
    KB_PUSH(confirmations->challengers, trial);
    if (confirmations->leader_us == 0 || time_us < confirmations->leader_us)
        confirmations->leader_us = time_us;
}

bool kb_search_is_confirming(const kb_engine *engine)
{
    KB_EACH (trial, engine->confirmations.challengers) {
        if (is_challenger(engine, *trial))
            return true;
    }
    return engine->confirmations.running != KB_NONE;
}

double kb_confirmation_time_to_beat(const kb_engine *engine)
{
    const kb_state *state = engine->state;
    double best_us = kb_state_candidate(state, state->best)->time_us;
    return engine->confirmations.leader_us > 0 ? fmin(engine->confirmations.leader_us, best_us)
                                               : best_us;
}

static void set_best(kb_engine *engine, kb_id trial, double quick_us)
{
    bool is_credible = is_ordinary_luck(quick_us, verdict_of(engine->state, trial)->time_us);
    engine->confirmations.best_quick_us = is_credible ? quick_us : 0;
    engine->confirmations.near_misses = 0;
    kb_best_event best = {engine->state->device, trial};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_BEST, .best = best});
}

void kb_confirmation_rescan(kb_engine *engine)
{
    const kb_state *state = engine->state;
    kb_id best = kb_state_best_trial(state);
    if (best != KB_NONE && !may_be_best(state, best))
        set_best(engine, KB_NONE, 0);
    engine->confirmations.challengers.count = 0;
    engine->confirmations.leader_us = 0;
    engine->confirmations.near_misses = 0;
    for (kb_id trial = 1; trial <= KB_LAST_ID(state->trials); trial++)
        kb_confirmation_enqueue(engine, trial);
}

static kb_id start_trial(const kb_state *state)
{
    return kb_state_candidate(state, KB_START)->trial;
}

/* A search with a tuner alone need not confirm its start if the first challenger beats that. */
static bool is_start_standing_in(const kb_engine *engine)
{
    const kb_state *state = engine->state;
    return !engine->requests.model && state->milestones.count == 0 &&
           kb_state_best_trial(state) == KB_NONE && may_be_best(state, start_trial(state));
}

kb_id kb_confirmation_rival(const kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    kb_id rival = is_start_standing_in(engine) ? start_trial(state) : kb_state_best_trial(state);
    return rival != trial ? rival : KB_NONE;
}

static bool must_confirm_start(const kb_engine *engine, kb_id fastest)
{
    const kb_state *state = engine->state;
    if (!is_start_standing_in(engine))
        return false;
    return engine->confirmations.has_decided ||
           !kb_best_is_challenged_by(verdict_of(state, fastest)->time_us,
                                     verdict_of(state, start_trial(state))->time_us);
}

/* A tuner finds a faster configuration many times a second at first, and only the last of them
 * matters. So while it works, its challengers are confirmed only now and then. */
static bool may_be_overtaken(kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    double now = kb_clock_now();
    if (engine->confirmations.paused_until == 0)
        engine->confirmations.paused_until = now + TUNING_PAUSE_SECONDS;
    bool is_tuned = kb_state_candidate_of(state, trial)->origin == KB_ORIGIN_TUNER;
    bool may_wait = is_start_standing_in(engine) ? (is_tuned || trial == start_trial(state)) &&
                                                       !engine->confirmations.has_decided
                                                 : is_tuned && state->best != KB_NONE;
    bool is_early =
        now < engine->confirmations.paused_until || engine->deadline < now + NEAR_END_SECONDS;
    return may_wait && is_early && kb_trials_are_coming(engine);
}

static void begin(kb_engine *engine, kb_id trial)
{
    engine->confirmations.running = trial;
    engine->confirmations.began_at = kb_clock_now();
    kb_trials_enqueue(engine, trial, KB_JOB_CONFIRM, true);
    kb_trials_dispatch(engine);
}

static void end(kb_confirmations *confirmations)
{
    double now = kb_clock_now();
    double seconds = TUNING_PAUSE_FACTOR * (now - confirmations->began_at);
    confirmations->paused_until = now + fmax(seconds, TUNING_PAUSE_SECONDS);
    confirmations->running = KB_NONE;
}

void kb_confirmation_advance(kb_engine *engine)
{
    const kb_state *state = engine->state;
    kb_confirmations *confirmations = &engine->confirmations;
    if (confirmations->running != KB_NONE)
        return;

    kb_id fastest = KB_NONE;
    size_t kept = 0;
    KB_EACH (trial, confirmations->challengers) {
        if (!is_challenger(engine, *trial))
            continue;
        if (!fastest || verdict_of(state, *trial)->time_us < verdict_of(state, fastest)->time_us)
            fastest = *trial;
        confirmations->challengers.items[kept++] = *trial;
    }
    confirmations->challengers.count = kept;
    confirmations->leader_us = fastest != KB_NONE ? verdict_of(state, fastest)->time_us : 0;
    if (fastest != KB_NONE && !may_be_overtaken(engine, fastest))
        begin(engine, must_confirm_start(engine, fastest) ? start_trial(state) : fastest);
}

void kb_confirmation_retime_start(kb_engine *engine)
{
    const kb_state *state = engine->state;
    const kb_candidate *start = kb_state_candidate(state, KB_START);
    bool is_stale = fabs(history_of(engine, state->device)->drift) > log(KB_LEAST_CONFIRMED_GAIN);
    is_stale |= engine->confirmations.lacks_baseline && !engine->out_of_time;
    bool is_free = engine->confirmations.running == KB_NONE && !kb_trials_are_busy(engine);
    if (is_stale && is_free && state->best != KB_NONE && start->status == KB_STATUS_OK)
        begin(engine, start->trial);
}

static void note_baseline(kb_engine *engine, const kb_queued_job *job, const kb_result *result)
{
    bool is_best = kb_state_best_trial(engine->state) == job->trial;
    const kb_report *of_best = is_best ? &result->report : &result->rival;
    bool is_missing = engine->task->baseline.text && !(of_best->details.baseline_us > 0) &&
                      !of_best->details.baseline_error;
    if (of_best->verdict.status == KB_STATUS_OK)
        engine->confirmations.lacks_baseline = job->may_lack_baseline && is_missing;
}

void kb_confirmation_decide(kb_engine *engine, const kb_queued_job *job, const kb_result *result)
{
    const kb_state *state = engine->state;
    kb_id trial = job->trial;
    kb_id rival = job->rival;
    if (engine->confirmations.running == trial)
        end(&engine->confirmations);
    engine->confirmations.has_decided = true;
    /* If the best changed or was banned while the pairs were timed, they decide nothing, because
     * the evaluator skips the last checks of a kernel that loses to its rival. */
    kb_id best = kb_state_best_trial(state);
    bool met_rival = best != trial && rival == kb_confirmation_rival(engine, trial);
    double quick_us = verdict_of(state, trial)->time_us;
    bool was_quick = !verdict_of(state, trial)->confirmed;
    bool looked_faster = quick_us < verdict_of(state, rival)->time_us;
    /* The rival's verdict is recorded first. When the trial is the start, its own verdict then
     * clears the drift, including any that the rival's new time has just added. */
    if (rival != KB_NONE && result->rival.verdict.status != KB_STATUS_PENDING)
        kb_trials_record_report(engine, rival, &result->rival, true);
    kb_trials_record_report(engine, trial, &result->report, met_rival || best == trial);

    bool wins = met_rival && (rival == KB_NONE || kb_challenger_has_won(result));
    if (wins && may_be_best(state, trial))
        set_best(engine, trial, was_quick ? quick_us : 0);
    else if (best == rival && !wins && looked_faster)
        count_near_miss(&engine->confirmations, quick_us, result->report.verdict.time_us);
    note_baseline(engine, job, result);
    if (!may_be_best(state, trial) || (rival != KB_NONE && !may_be_best(state, rival)))
        kb_confirmation_rescan(engine);
    else
        kb_confirmation_enqueue(engine, trial);
}
