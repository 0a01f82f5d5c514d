/* Chains, after SimpleTES: each step draws K samples from a few selected members, and the best of
 * them joins the chain even if it is worse than they are. */
#include <math.h>

#include "core/search/selector.h"
#include "core/search/strategy.h"

/* The ways in which a chain's samples have failed are counted for its prompts. */

typedef struct {
    const char *cause; /* A state keeps each string once, so equal causes have equal addresses. */
    int32_t count;
} counted_cause;

typedef struct {
    KB_ARRAY(counted_cause) causes; /* The commonest first. */
    int32_t samples;
} failure_counts;

static void count_cause(failure_counts *failures, const char *cause)
{
    size_t place = 0;
    while (place < failures->causes.count && failures->causes.items[place].cause != cause)
        place++;
    KB_EXTEND_TO(failures->causes, place);
    counted_cause *causes = failures->causes.items;
    counted_cause counted = {cause, causes[place].count + 1};
    for (; place > 0 && causes[place - 1].count < counted.count; place--)
        causes[place] = causes[place - 1];
    causes[place] = counted;
}

/* Counts the step's candidates. Borrows their causes from the state. */
static void count_failures(failure_counts *failures, const kb_state *state, const kb_step *step)
{
    for (int32_t i = 0; i < step->sample_count; i++) {
        const kb_candidate *candidate = kb_state_candidate(state, step->samples[i].candidate);
        const char *cause = kb_state_verdict(state, candidate->trial, state->device)->cause;
        failures->samples += candidate->id != KB_NONE;
        if (candidate->status > KB_STATUS_OK)
            count_cause(failures, cause ? cause : kb_status_names[candidate->status]);
    }
}

/* If no kernel of the step was correct, gives the first that has a source, and else KB_NONE. */
static kb_id pick_failed(const kb_state *state, const kb_step *step)
{
    for (int32_t i = 0; step->winner == KB_NONE && i < step->sample_count; i++) {
        const kb_candidate *candidate = kb_state_candidate(state, step->samples[i].candidate);
        if (candidate->status > KB_STATUS_OK && candidate->source)
            return candidate->id;
    }
    return KB_NONE;
}

/* Adds `failures`: [{cause, share}], the commonest few, each in whole percent. */
static void describe_failures(cJSON *facts, const failure_counts *failures, int32_t most)
{
    cJSON *list = cJSON_AddArrayToObject(facts, "failures");
    for (size_t i = 0; i < KB_MIN(failures->causes.count, (size_t)most); i++) {
        const counted_cause *failure = &failures->causes.items[i];
        double share = 100.0 * failure->count / (1 + failures->samples);
        char *cause = kb_text_printable(failure->cause);
        cJSON *item = kb_json_append_object(list);
        kb_json_add_string(item, "cause", cause);
        kb_json_add_number(item, "share", fmax(round(share), 1));
        free(cause);
    }
}

/* The strategy. */

#define ROLE_REFLECT "reflect"

enum {
    LONGEST_REFLECTION = 4000
};

/* What a chain has learnt. It is all forgotten when the chain is reset. */
typedef struct {
    int32_t steps;
    int32_t joins;
    kb_map visits;        /* By candidate. */
    kb_map best_inspired; /* By candidate: the best winner of a step that it inspired. */
    failure_counts failures;
    kb_id failed; /* A kernel of its last step, if none of them was correct. */
    kb_id_list unreflected;
    bool exhausted; /* There is no model, and the members have nothing left to tune. */
} chain_memory;

typedef struct {
    kb_chain_group group;
    kb_ranks *ranks;
    KB_ARRAY(chain_memory) memories; /* By chain. */
    int32_t restarts_left;
    int32_t restarts_done;
} chains;

static void init(void *data)
{
    chains *self = data;
    double discount = kb_setting_real(self->group.settings, &kb_option_discount);
    self->ranks = kb_ranks_new(self->group.state, discount);
    self->restarts_left = kb_chain_group_integer(&self->group, &kb_option_restarts);
}

static void forget(chain_memory *memory)
{
    kb_map_free(&memory->visits);
    kb_map_free(&memory->best_inspired);
    free(memory->failures.causes.items);
    free(memory->unreflected.items);
    *memory = (chain_memory){0};
}

static void destroy(void *data)
{
    chains *self = data;
    KB_EACH (memory, self->memories)
        forget(memory);
    free(self->memories.items);
    kb_ranks_free(self->ranks);
    free(self);
}

static void on_outcome(chains *self, const kb_step *step)
{
    const kb_state *state = self->group.state;
    chain_memory *memory = &self->memories.items[step->chain];
    if (step->kind == KB_STEP_CONSULT)
        return;
    memory->steps++;
    memory->joins += step->winner != KB_NONE;
    for (int32_t i = 0; i < step->parents.count; i++) {
        uint64_t parent = (uint64_t)step->parents.items[i];
        kb_map_set(&memory->visits, parent, kb_map_get(&memory->visits, parent) + 1);
        if (kb_state_is_faster(state, step->winner,
                               (kb_id)kb_map_get(&memory->best_inspired, parent)))
            kb_map_set(&memory->best_inspired, parent, step->winner);
    }
    count_failures(&memory->failures, state, step);
    memory->failed = pick_failed(state, step);
    if (step->kind == KB_STEP_REWRITE && step->winner != KB_NONE &&
        !kb_state_note(state, step->winner, KB_TOPIC_REFLECTION) &&
        kb_setting_flag(self->group.settings, &kb_option_reflect))
        KB_PUSH(memory->unreflected, step->winner);
}

static void on_member(chains *self, const kb_member_event *member)
{
    KB_EXTEND_TO(self->memories, member->chain);
    chain_memory *memory = &self->memories.items[member->chain];
    memory->exhausted = false;
    if (member->change != KB_MEMBER_RESET)
        return;
    bool awaits_reflection = false;
    KB_EACH (winner, memory->unreflected)
        awaits_reflection |= *winner == member->candidate;
    forget(memory);
    if (awaits_reflection)
        KB_PUSH(memory->unreflected, member->candidate);
}

static void on_event(void *data, const kb_event *event)
{
    chains *self = data;
    kb_ranks_on_event(self->ranks, event);
    if (event->kind == KB_EVENT_OUTCOME) {
        on_outcome(self, kb_state_step(self->group.state, event->outcome.step));
    } else if (event->kind == KB_EVENT_STEP && event->step.kind == KB_STEP_CONSULT) {
        kb_id_list_remove(&self->memories.items[event->step.chain].unreflected,
                          event->step.parents.items[0]);
    } else if (event->kind == KB_EVENT_MEMBER) {
        on_member(self, &event->member);
    } else if (event->kind == KB_EVENT_NOTE && event->note.topic == KB_TOPIC_RUN) {
        self->restarts_left -= self->restarts_left > 0;
        self->restarts_done++;
        kb_ranks_start_over(self->ranks, event->note.candidate);
    } else if (event->kind == KB_EVENT_MARK || event->kind == KB_EVENT_DEVICE) {
        KB_EACH (memory, self->memories)
            memory->exhausted = false;
    }
}

static kb_selectable_member selectable_member_of(const kb_state *state, const chain_memory *memory,
                                                 kb_id id)
{
    kb_id inspired = (kb_id)kb_map_get(&memory->best_inspired, (uint64_t)id);
    return (kb_selectable_member){
        .id = id,
        .visits = (int32_t)kb_map_get(&memory->visits, (uint64_t)id),
        .reward = kb_reward(kb_state_candidate(state, id)),
        .best_inspired = fmax(kb_reward(kb_state_candidate(state, inspired)), 0),
    };
}

static double draw(void *random)
{
    return kb_random_unit(random);
}

static kb_ids select_parents(const chains *self, kb_id chain)
{
    /* These are in the order of the choices of --selector. */
    static kb_ids (*const selectors[])(const kb_selection *) = {
        kb_select_rpucg,
        kb_select_puct,
        kb_select_balance,
    };
    const kb_chain_group *group = &self->group;
    const chain_memory *memory = &self->memories.items[chain];
    const kb_id_list *members = &kb_state_chain(group->state, chain)->members;
    kb_random random = kb_chain_group_random(group);
    kb_selection selection = {
        .state = group->state,
        .ranks = self->ranks,
        .members = kb_alloc(members->count, sizeof(kb_selectable_member)),
        .steps = memory->steps,
        .exploration = kb_setting_real(group->settings, &kb_option_exploration),
        .wanted = kb_chain_group_integer(group, &kb_option_inspirations),
        .draw = draw,
        .payload = &random,
    };
    KB_EACH (id, *members) {
        if (kb_candidate_is_usable(kb_state_candidate(group->state, *id)))
            selection.members[selection.member_count++] =
                selectable_member_of(group->state, memory, *id);
    }
    kb_ids parents = selectors[kb_setting_choice(group->settings, &kb_option_selector)](&selection);
    free(selection.members);
    kb_chain_group_complete_parents(group, &parents);
    return parents;
}

/* How much of the budget is spent when the present run ends. */
static int32_t end_of_run(const chains *self)
{
    int32_t budget = self->group.state->budget;
    int64_t run = self->restarts_done + 1;
    if (self->restarts_left == 0)
        return budget;
    if (budget != KB_UNLIMITED)
        return (int32_t)(budget * run / (run + self->restarts_left));
    double length = kb_search_size_of_steps(self->group.settings).candidates;
    return (int32_t)fmin(length * (double)run, KB_UNLIMITED);
}

static void reflect(chains *self, kb_id chain, kb_id winner)
{
    kb_step_request request = {chain, KB_STEP_CONSULT, ROLE_REFLECT, {1, {winner}}, .samples = 1};
    kb_ids inspirations = kb_state_parents(self->group.state, winner);
    for (int32_t i = 0; i < inspirations.count; i++)
        kb_ids_add(&request.parents, inspirations.items[i]);
    kb_search_ask(self->group.engine, &request);
}

static void rewrite(chains *self, kb_id chain, int32_t samples)
{
    kb_ids parents = select_parents(self, chain);
    if (!kb_search_is_diagnosed(self->group.engine, parents.items[0]))
        return;
    kb_step_request request = {
        .chain = chain,
        .kind = KB_STEP_REWRITE,
        .role = KB_ROLE_REWRITE,
        .parents = parents,
        .samples = samples,
        .facts = cJSON_CreateObject(),
    };
    if (kb_setting_flag(self->group.settings, &kb_option_mend))
        request.failed = self->memories.items[chain].failed;
    describe_failures(request.facts, &self->memories.items[chain].failures,
                      kb_chain_group_integer(&self->group, &kb_option_failure_patterns));
    kb_search_ask(self->group.engine, &request);
}

/* Takes the first of the selected parents whose source has something left to try. */
static void tune(chains *self, kb_id chain, int32_t samples)
{
    kb_ids parents = select_parents(self, chain);
    kb_ask_status answer = KB_ASK_EXHAUSTED;
    bool exhausted = true;
    for (int32_t i = 0; i < parents.count && answer != KB_ASK_READY; i++) {
        kb_ids parent = {1, {parents.items[i]}};
        answer =
            kb_search_tune(self->group.engine, chain, &parent, kb_tuning_default_style(), samples);
        exhausted &= answer == KB_ASK_EXHAUSTED;
    }
    self->memories.items[chain].exhausted = exhausted;
}

/* A reflection is only asked for when there is a next step that can profit from it. */
static void open_step(chains *self, kb_id chain)
{
    const chain_memory *memory = &self->memories.items[chain];
    int32_t samples = kb_chain_group_samples(&self->group, chain, end_of_run(self));
    if (samples == 0 || memory->exhausted || !kb_chain_group_measure_members(&self->group, chain))
        return;
    if (!kb_search_has_model(self->group.engine))
        tune(self, chain, samples);
    else if (memory->unreflected.count > 0)
        reflect(self, chain, memory->unreflected.items[0]);
    else
        rewrite(self, chain, samples);
}

static void close_reflection(chains *self, kb_id step)
{
    kb_id winner = kb_state_step(self->group.state, step)->parents.items[0];
    char *lesson = kb_chain_group_advice(&self->group, step, LONGEST_REFLECTION);
    kb_search_note(self->group.engine, winner, KB_TOPIC_REFLECTION, NULL, lesson);
    kb_search_close(self->group.engine, step);
    free(lesson);
}

static void close_samples(chains *self, kb_id chain, kb_id step)
{
    kb_engine *engine = self->group.engine;
    kb_id winner = kb_search_close(engine, step);
    if (winner == KB_NONE)
        return;
    kb_search_set_member(engine, chain, winner, KB_MEMBER_JOIN);
    int32_t every = kb_chain_group_integer(&self->group, &kb_option_reset_every);
    if (every > 0 && self->memories.items[chain].joins >= every)
        kb_search_set_member(engine, chain, kb_state_chain_best(self->group.state, chain),
                             KB_MEMBER_RESET);
}

static bool run_is_over(const chains *self)
{
    const kb_state *state = self->group.state;
    for (kb_id id = 1; id <= KB_LAST_ID(state->chains); id++) {
        const kb_chain *chain = kb_state_chain(state, id);
        bool may_go_on = chain->mode != KB_MODE_STOPPED && !self->memories.items[id].exhausted;
        if (chain->open_steps.count > 0 ||
            (may_go_on && kb_chain_group_share_left(&self->group, id, end_of_run(self)) > 0))
            return false;
    }
    return true;
}

static void restart_if_due(chains *self)
{
    kb_engine *engine = self->group.engine;
    kb_id best = self->group.state->best;
    if (self->restarts_left == 0 || best == KB_NONE || !run_is_over(self) ||
        kb_search_is_confirming(engine) || kb_search_samples_left(engine, KB_NONE) == 0)
        return;
    kb_search_note(engine, best, KB_TOPIC_RUN, NULL, NULL);
    kb_search_restart(engine, best);
}

static void advance(void *data)
{
    chains *self = data;
    const kb_state *state = self->group.state;
    kb_chain_group_begin(&self->group);
    size_t backpressure = (size_t)kb_chain_group_integer(&self->group, &kb_option_backpressure);
    for (kb_id chain = 1; chain <= KB_LAST_ID(state->chains); chain++) {
        for (kb_id step; (step = kb_chain_group_resolved_step(&self->group, chain)) != KB_NONE;) {
            if (kb_state_step(state, step)->kind == KB_STEP_CONSULT)
                close_reflection(self, step);
            else
                close_samples(self, chain, step);
        }
        /* Each chain opens at most one step here, since the engine calls again after any change. */
        if (kb_state_chain(state, chain)->open_steps.count <= backpressure)
            open_step(self, chain);
    }
    restart_if_due(self);
}

static kb_search_size search_size(const kb_settings *settings)
{
    kb_search_size run = kb_search_size_of_steps(settings);
    double runs = 1 + kb_setting_real(settings, &kb_option_restarts);
    kb_search_size whole = {run.candidates * runs, run.arithmetic, .consulted = ROLE_REFLECT};
    if (runs > 1)
        whole.arithmetic = kb_label_format("%s x %.0f runs", run.arithmetic.text, runs);
    if (kb_setting_flag(settings, &kb_option_reflect))
        whole.consultations = whole.candidates / kb_setting_real(settings, &kb_option_samples);
    return whole;
}

static const kb_option *const options[] = {
    &kb_option_selector,
    &kb_option_inspirations,
    &kb_option_exploration,
    &kb_option_discount,
    &kb_option_reflect,
    &kb_option_failure_patterns,
    &kb_option_mend,
    &kb_option_reset_every,
    &kb_option_restarts,
    &kb_option_backpressure,
    NULL,
};

const kb_strategy kb_strategy_chains = {
    .name = "chains",
    .options = options,
    .search_size = search_size,
    .data_bytes = sizeof(chains),
    .init = init,
    .destroy = destroy,
    .on_event = on_event,
    .advance = advance,
};
