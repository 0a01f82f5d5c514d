#include <math.h>

#include "core/engine/internal.h"
#include "core/engine/verdicts.h"

/* A filter time that is further off was no mere luck, and says nothing about other trials. */
#define MOST_LUCK 1.04
#define PROCESS_SHIFT_US 0.3 /* What one process on a GPU may add to all its times. */

enum {
    MOST_FINALISTS = 3
};

bool kb_contest_is_promising(double time_us, double best_us)
{
    return time_us * KB_LEAST_GAIN < best_us;
}

bool kb_contest_is_won(const kb_result *result)
{
    return result->least_gain > KB_LEAST_GAIN;
}

static const kb_verdict_event *verdict_of(const kb_state *state, kb_id trial)
{
    return kb_state_verdict(state, trial, state->device);
}

static bool may_be_best(const kb_state *state, kb_id trial)
{
    const kb_candidate *candidate =
        kb_state_candidate(state, kb_state_trial(state, trial)->candidate);
    return verdict_of(state, trial)->status == KB_STATUS_OK && !candidate->banned;
}

static bool has_met_best(const kb_state *state, kb_id trial)
{
    kb_id crowned_after = state->devices.items[state->device].last_verdict_before_best;
    return verdict_of(state, trial)->confirmed &&
           kb_state_trial(state, trial)->last_verdict > crowned_after;
}

/* Of hundreds of equally good trials, many look faster than the best. Once a few of them have lost,
 * only one that looks faster than those is worth the pairs. */
static bool is_outranked(const kb_contest *contest, double time_us)
{
    return contest->finalists >= MOST_FINALISTS && time_us >= contest->finalist_us;
}

static void note_loser(kb_contest *contest, double filter_us, double confirmed_us)
{
    if (!(confirmed_us <= MOST_LUCK * filter_us + PROCESS_SHIFT_US))
        return;
    if (contest->finalists++ == 0 || filter_us < contest->finalist_us)
        contest->finalist_us = filter_us;
}

static bool challenges(const kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    const kb_verdict_event *verdict = verdict_of(state, trial);
    kb_id best = kb_state_best_trial(state);
    /* A tuning run sends only its finalists, once it is through. */
    if (kb_state_candidate(state, kb_state_trial(state, trial)->candidate)->is_tuning)
        return false;
    /* A repeat stands in only for an original that is banned, or was found out. */
    if (!may_be_best(state, trial) || may_be_best(state, verdict->copy_of))
        return false;
    if (best == KB_NONE)
        return true;
    return !has_met_best(state, trial) && !is_outranked(&engine->contest, verdict->time_us) &&
           kb_contest_is_promising(verdict->time_us, verdict_of(state, best)->time_us);
}

void kb_contest_enter(kb_engine *engine, kb_id trial)
{
    if (!challenges(engine, trial))
        return;
    kb_contest *contest = &engine->contest;
    double time_us = verdict_of(engine->state, trial)->time_us;
    KB_PUSH(contest->challengers, trial);
    if (contest->leader_us == 0 || time_us < contest->leader_us)
        contest->leader_us = time_us;
}

double kb_contest_time_to_beat(const kb_engine *engine)
{
    const kb_state *state = engine->state;
    double best_us = kb_state_candidate(state, state->best)->time_us;
    return engine->contest.leader_us > 0 ? fmin(engine->contest.leader_us, best_us) : best_us;
}

static void crown(kb_engine *engine, kb_id trial)
{
    engine->contest.finalists = 0;
    kb_best_event best = {engine->state->device, trial};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_BEST, .best = best});
}

void kb_contest_reopen(kb_engine *engine)
{
    const kb_state *state = engine->state;
    kb_id best = kb_state_best_trial(state);
    if (best != KB_NONE && !may_be_best(state, best))
        crown(engine, KB_NONE);
    engine->contest.challengers.count = 0;
    engine->contest.leader_us = 0;
    engine->contest.finalists = 0;
    for (kb_id trial = 1; trial <= KB_LAST_ID(state->trials); trial++)
        kb_contest_enter(engine, trial);
}

void kb_contest_advance(kb_engine *engine)
{
    const kb_state *state = engine->state;
    kb_contest *contest = &engine->contest;
    if (contest->running != KB_NONE)
        return;

    kb_id fastest = KB_NONE;
    size_t kept = 0;
    KB_EACH (trial, contest->challengers) {
        if (!challenges(engine, *trial))
            continue;
        if (!fastest || verdict_of(state, *trial)->time_us < verdict_of(state, fastest)->time_us)
            fastest = *trial;
        contest->challengers.items[kept++] = *trial;
    }
    contest->challengers.count = kept;
    contest->running = fastest;
    contest->leader_us = fastest != KB_NONE ? verdict_of(state, fastest)->time_us : 0;
    if (fastest != KB_NONE)
        kb_trials_enqueue(engine, fastest, KB_JOB_CONFIRM, true);
}

void kb_contest_renew_start(kb_engine *engine)
{
    const kb_state *state = engine->state;
    const kb_candidate *start = kb_state_candidate(state, KB_START);
    bool is_stale = fabs(state->devices.items[state->device].drift) > log(KB_LEAST_GAIN);
    bool is_free = engine->contest.running == KB_NONE && !kb_trials_are_busy(engine);
    if (!is_stale || !is_free || state->best == KB_NONE || start->status != KB_STATUS_OK)
        return;
    engine->contest.running = start->trial;
    kb_trials_enqueue(engine, start->trial, KB_JOB_CONFIRM, true);
    kb_trials_dispatch(engine);
}

void kb_contest_decide(kb_engine *engine, kb_id trial, kb_id rival, const kb_result *result)
{
    const kb_state *state = engine->state;
    if (engine->contest.running == trial)
        engine->contest.running = KB_NONE;
    /* If the best changed or went while the pairs were timed, they decide nothing: a kernel that
     * loses in them is spared the last checks. */
    kb_id best = kb_state_best_trial(state);
    bool met_best = best == rival || best == trial;
    double filter_us = verdict_of(state, trial)->time_us;
    bool looked_faster = filter_us < verdict_of(state, rival)->time_us;
    kb_verdicts_keep(engine, trial, &result->report, met_best);
    if (rival != KB_NONE && result->rival.verdict.status != KB_STATUS_PENDING)
        kb_verdicts_keep(engine, rival, &result->rival, true);

    bool wins = best == rival && (rival == KB_NONE || kb_contest_is_won(result));
    if (wins && may_be_best(state, trial))
        crown(engine, trial);
    else if (best == rival && !wins && looked_faster)
        note_loser(&engine->contest, filter_us, result->report.verdict.time_us);
    if (!may_be_best(state, trial) || (rival != KB_NONE && !may_be_best(state, rival)))
        kb_contest_reopen(engine);
    else
        kb_contest_enter(engine, trial);
}

void kb_contest_free(kb_contest *contest)
{
    free(contest->challengers.items);
}
