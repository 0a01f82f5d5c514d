/* Islands, after OpenEvolve and GEAK: every correct child is placed on its island's map, where it
 * competes only with kernels of its kind, and the fastest spread to neighbouring islands. */
#include <math.h>
#include <string.h>

#include "core/search/grid.h"
#include "core/search/selector.h"
#include "core/search/strategy.h"

/* Which kernels are members of an island, and which of them go into a prompt. */

#define RANDOM_PARENT_CHANCE 0.2
#define RANDOM_OR_ARCHIVE_CHANCE 0.9
#define LEAST_WEIGHT 0.001

enum {
    ARCHIVE_SIZE = 100
};

typedef struct {
    kb_id id;
    double reward;
} island_member;

typedef KB_ARRAY(island_member) member_list;

static int fastest_first(const void *left, const void *right)
{
    const island_member *a = left;
    const island_member *b = right;
    if (a->reward != b->reward)
        return a->reward > b->reward ? -1 : 1;
    return a->id - b->id;
}

/* The usable members of a range of islands, each once, the fastest first. */
static member_list list_members(const kb_state *state, kb_id first, kb_id last)
{
    member_list all = {0};
    kb_map seen = {0};
    for (kb_id island = first; island <= last; island++) {
        KB_EACH (id, kb_state_chain(state, island)->members) {
            const kb_candidate *member = kb_state_candidate(state, *id);
            if (kb_candidate_is_usable(member) && !kb_map_get(&seen, (uint64_t)*id))
                KB_PUSH(all, (island_member){*id, kb_reward(member)});
            kb_map_set(&seen, (uint64_t)*id, true);
        }
    }
    kb_map_free(&seen);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(island_member), fastest_first);
    return all;
}

static size_t most_cells(const kb_chain_group *group)
{
    return (size_t)kb_chain_group_integer(group, &kb_option_cells);
}

/* Chooses the slowest member without a cell, or else the slowest that holds one. */
static kb_id choose_evicted(const kb_state *state, kb_id island, const kb_grid *grid,
                            kb_id newcomer)
{
    kb_id worst[2] = {KB_NONE, KB_NONE}; /* By whether it holds a cell. */
    KB_EACH (id, kb_state_chain(state, island)->members) {
        if (*id == newcomer || *id == state->best || kb_state_candidate(state, *id)->pinned)
            continue;
        kb_id *slowest = &worst[kb_grid_holds(grid, *id)];
        if (*slowest == KB_NONE || kb_state_is_faster(state, *slowest, *id))
            *slowest = *id;
    }
    return worst[false] != KB_NONE ? worst[false] : worst[true];
}

/* The kernel joins the island. A slower holder of its cell leaves, and so do the slowest members if
 * the island is over its share of --population. */
static void admit(kb_chain_group *group, kb_id island, kb_id candidate)
{
    const kb_state *state = group->state;
    kb_grid grid = kb_grid_of(state, island, most_cells(group));
    kb_id displaced = kb_grid_offer(&grid, state, candidate, most_cells(group));
    kb_search_set_member(group->engine, island, candidate, KB_MEMBER_JOIN);
    if (displaced != KB_NONE)
        kb_search_set_member(group->engine, island, displaced, KB_MEMBER_LEAVE);

    int32_t room = kb_chain_group_integer(group, &kb_option_population) / KB_LAST_ID(state->chains);
    while (kb_state_chain(state, island)->members.count > (size_t)room) {
        kb_id evicted = choose_evicted(state, island, &grid, candidate);
        if (evicted == KB_NONE)
            break;
        kb_search_set_member(group->engine, island, evicted, KB_MEMBER_LEAVE);
    }
    free(grid.items);
}

static bool holds_kernel(const kb_state *state, kb_id island, kb_id candidate)
{
    KB_EACH (id, kb_state_chain(state, island)->members) {
        if (kb_state_candidate(state, *id)->source == kb_state_candidate(state, candidate)->source)
            return true;
    }
    return false;
}

static void add_emigrants(kb_id_list *emigrants, const kb_state *state, kb_id island)
{
    member_list members = list_members(state, island, island);
    size_t top = KB_MIN(KB_MAX(1, members.count / 10), members.count);
    for (size_t i = 0; i < top; i++) {
        if (kb_state_candidate(state, members.items[i].id)->chain == island)
            KB_PUSH(*emigrants, members.items[i].id);
    }
    free(members.items);
}

/* Each island's fastest tenth of its own children also joins both neighbours on a ring. */
static void migrate(kb_chain_group *group)
{
    const kb_state *state = group->state;
    kb_id count = KB_LAST_ID(state->chains);
    kb_id_list emigrants = {0};
    for (kb_id island = 1; island <= count; island++)
        add_emigrants(&emigrants, state, island);
    KB_EACH (id, emigrants) {
        kb_id home = kb_state_candidate(state, *id)->chain;
        kb_id neighbours[] = {home % count + 1, home == 1 ? count : home - 1};
        for (size_t i = 0; i < KB_COUNT(neighbours); i++) {
            if (!holds_kernel(state, neighbours[i], *id))
                admit(group, neighbours[i], *id);
        }
    }
    free(emigrants.items);
}

/* Draws one of the island's members that are in the archive, which is the fastest kernels of all
 * islands. If the island has none there, it draws from the whole archive. */
static kb_id draw_from_archive(const kb_state *state, const member_list *members, kb_random *random)
{
    member_list archive = list_members(state, 1, KB_LAST_ID(state->chains));
    size_t size = KB_MIN(archive.count, ARCHIVE_SIZE);
    size_t local = 0;
    while (size > 0 && local < members->count &&
           fastest_first(&members->items[local], &archive.items[size - 1]) <= 0)
        local++;
    kb_id drawn = KB_START;
    if (local > 0)
        drawn = members->items[kb_random_below(random, local)].id;
    else if (size > 0)
        drawn = archive.items[kb_random_below(random, size)].id;
    free(archive.items);
    return drawn;
}

static kb_id draw_by_reward(const member_list *members, kb_random *random)
{
    double total = 0;
    KB_EACH (one, *members)
        total += fmax(one->reward, LEAST_WEIGHT);
    double left = total * kb_random_unit(random);
    KB_EACH (one, *members) {
        left -= fmax(one->reward, LEAST_WEIGHT);
        if (left < 0)
            return one->id;
    }
    return members->items[0].id;
}

static kb_id draw_parent(const kb_state *state, const member_list *members, kb_random *random)
{
    double chance = kb_random_unit(random);
    if (chance < RANDOM_PARENT_CHANCE)
        return members->items[kb_random_below(random, members->count)].id;
    if (chance < RANDOM_OR_ARCHIVE_CHANCE)
        return draw_from_archive(state, members, random);
    return draw_by_reward(members, random);
}

/* Each of the next three functions adds kernels until there are `count`, or it has no more. */

static void add_in_turn(kb_ids *chosen, int32_t count, const member_list *members, size_t first)
{
    for (size_t i = 0; i < members->count && chosen->count < count; i++)
        kb_ids_add(chosen, members->items[(first + i) % members->count].id);
}

static void add_at_random(kb_ids *chosen, int32_t count, const member_list *members,
                          kb_random *random)
{
    for (int32_t next = chosen->count + 1; next <= count; next++)
        add_in_turn(chosen, next, members, kb_random_below(random, members->count));
}

static void add_neighbours(kb_ids *chosen, int32_t count, const kb_chain_group *group, kb_id island)
{
    const char *cell = kb_cell_of(group->state, chosen->items[0]);
    kb_grid grid = kb_grid_of(group->state, island, most_cells(group));
    while (cell && chosen->count < count) {
        const kb_elite *nearest = kb_grid_nearest(&grid, group->state, cell, chosen);
        if (!nearest)
            break;
        kb_ids_add(chosen, nearest->holder);
    }
    free(grid.items);
}

static kb_ids choose_among(const kb_chain_group *group, kb_id island, const member_list *members)
{
    kb_random random = kb_chain_group_random(group);
    int32_t inspired = 1 + kb_chain_group_integer(group, &kb_option_inspirations);
    int32_t exemplars = kb_chain_group_integer(group, &kb_option_exemplars);
    kb_ids chosen = {1, {draw_parent(group->state, members, &random)}};
    add_in_turn(&chosen, 2, members, 0);
    add_neighbours(&chosen, inspired, group, island);
    add_at_random(&chosen, inspired, members, &random);

    size_t fastest = (size_t)(3 * exemplars + 4) / 5;
    for (size_t i = 0; i < KB_MIN(fastest, members->count); i++)
        kb_ids_add(&chosen, members->items[i].id);
    add_at_random(&chosen, chosen.count + exemplars - (int32_t)fastest, members, &random);
    return chosen;
}

/* Chooses the parent, and after it the inspirations, the exemplars and the pins. */
static kb_ids choose_parents(const kb_chain_group *group, kb_id island)
{
    member_list members = list_members(group->state, island, island);
    kb_ids chosen = members.count > 0 ? choose_among(group, island, &members) : (kb_ids){0};
    free(members.items);
    kb_chain_group_complete_parents(group, &chosen);
    return chosen;
}

/* The strategy. */

#define ROLE_MUTATE "mutate"
#define ROLE_JUDGE "judge"

enum {
    LONGEST_JUDGEMENT = 20000
};

typedef struct {
    int32_t children;
    kb_id_list arrivals; /* Correct children that have not joined yet. */
} island_memory;

typedef struct {
    kb_chain_group group;
    KB_ARRAY(island_memory) memories; /* By chain. */
    kb_map placed;                    /* By source: a candidate that has its cell. */
    kb_map judged_in;                 /* By source: the latest step that asked for it. */
    int32_t most_children;
    int32_t migrated_at; /* The value of most_children at the last migration. */
} islands;

static void destroy(void *data)
{
    islands *self = data;
    KB_EACH (memory, self->memories)
        free(memory->arrivals.items);
    free(self->memories.items);
    kb_map_free(&self->placed);
    kb_map_free(&self->judged_in);
    free(self);
}

/* The source as a key for a kb_map, which cannot take 0. */
static uint64_t source_of(const islands *self, kb_id candidate)
{
    return KB_MAX(kb_state_candidate(self->group.state, candidate)->source, 1);
}

static void on_outcome(islands *self, const kb_step *step)
{
    island_memory *memory = &self->memories.items[step->chain];
    for (int32_t i = 0; i < step->sample_count; i++) {
        const kb_candidate *child =
            kb_state_candidate(self->group.state, step->samples[i].candidate);
        memory->children += child->id != KB_NONE;
        if (kb_candidate_is_usable(child))
            KB_PUSH(memory->arrivals, child->id);
    }
    self->most_children = KB_MAX(self->most_children, memory->children);
}

static void on_member(islands *self, const kb_member_event *member)
{
    KB_EXTEND_TO(self->memories, member->chain);
    kb_id_list *arrivals = &self->memories.items[member->chain].arrivals;
    kb_id_list_remove(arrivals, member->candidate);
    if (member->change == KB_MEMBER_RESET)
        arrivals->count = 0;
}

static void on_note(islands *self, const kb_note_event *note)
{
    if (note->topic == KB_TOPIC_CELL)
        kb_map_set(&self->placed, source_of(self, note->candidate), note->candidate);
    else if (note->topic == KB_TOPIC_MIGRATION)
        self->migrated_at = self->most_children;
}

static void on_event(void *data, const kb_event *event)
{
    islands *self = data;
    if (event->kind == KB_EVENT_OUTCOME)
        on_outcome(self, kb_state_step(self->group.state, event->outcome.step));
    else if (event->kind == KB_EVENT_STEP && event->step.kind == KB_STEP_CONSULT)
        kb_map_set(&self->judged_in, source_of(self, event->step.parents.items[0]), event->step.id);
    else if (event->kind == KB_EVENT_MEMBER)
        on_member(self, &event->member);
    else if (event->kind == KB_EVENT_NOTE)
        on_note(self, &event->note);
}

static void record_cell(islands *self, kb_id candidate, const char *cell)
{
    kb_search_note(self->group.engine, candidate, KB_TOPIC_CELL, cell, NULL);
}

static void record_measured_cell(islands *self, kb_id id)
{
    const kb_state *state = self->group.state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    char *source = kb_texts_get(self->group.texts, candidate->source);
    const kb_verdict_event *verdict = kb_state_verdict(state, candidate->trial, state->device);
    record_cell(self, id, kb_cell_measured(verdict, strlen(source)).digits);
    free(source);
}

static cJSON *add_axis(cJSON *list, const kb_cell_axis *axis)
{
    cJSON *item = kb_json_append_object(list);
    kb_json_add_string(item, "key", axis->key);
    kb_json_add_string(item, "name", axis->name);
    kb_json_add_string(item, "highest", axis->highest);
    return item;
}

static void ask_judge(islands *self, kb_id island, kb_id candidate)
{
    kb_id asked = (kb_id)kb_map_get(&self->judged_in, source_of(self, candidate));
    if ((asked != KB_NONE && !kb_state_step(self->group.state, asked)->closed) ||
        !kb_search_require_model(self->group.engine))
        return;
    kb_step_request request = {
        island, KB_STEP_CONSULT, ROLE_JUDGE, {1, {candidate}}, 1, .facts = cJSON_CreateObject()};
    cJSON *axes = cJSON_AddArrayToObject(request.facts, "axes");
    for (size_t i = 0; i < KB_JUDGED_AXES; i++)
        add_axis(axes, &kb_judged_axes[i]);
    kb_search_ask(self->group.engine, &request);
}

/* Gives a kernel without a cell its cell, or asks the judge for one. True if it has one now. */
static bool assign_cell(islands *self, kb_id island, kb_id candidate)
{
    const kb_state *state = self->group.state;
    if (kb_cell_of(state, candidate))
        return true;
    kb_id duplicate = (kb_id)kb_map_get(&self->placed, source_of(self, candidate));
    if (duplicate != KB_NONE && kb_cell_of(state, duplicate))
        record_cell(self, candidate, kb_cell_of(state, duplicate));
    else if (kb_setting_flag(self->group.settings, &kb_option_judge))
        ask_judge(self, island, candidate);
    else
        record_measured_cell(self, candidate);
    return kb_cell_of(state, candidate) != NULL;
}

/* The start, the user's kernels and the candidate of a restart become members without a cell. */
static void assign_cells_to_members(islands *self, kb_id island)
{
    const kb_state *state = self->group.state;
    KB_EACH (member, kb_state_chain(state, island)->members) {
        if (kb_candidate_is_usable(kb_state_candidate(state, *member)))
            assign_cell(self, island, *member);
    }
}

/* Admits the children that have their cell, and counts those that wait for the judge. */
static size_t admit_arrivals(islands *self, kb_id island)
{
    const kb_id_list *arrivals = &self->memories.items[island].arrivals;
    size_t waiting = 0;
    for (size_t i = 0; i < arrivals->count;) {
        kb_id child = arrivals->items[i];
        kb_search_measure(self->group.engine, child);
        bool is_usable = kb_candidate_is_usable(kb_state_candidate(self->group.state, child));
        size_t before = arrivals->count;
        if (is_usable && assign_cell(self, island, child))
            admit(&self->group, island, child);
        else
            waiting += is_usable;
        i += arrivals->count == before;
    }
    return waiting;
}

static void close_step(islands *self, kb_id id)
{
    const kb_step *step = kb_state_step(self->group.state, id);
    if (step->kind == KB_STEP_CONSULT) {
        char *reply = kb_chain_group_advice(&self->group, id, LONGEST_JUDGEMENT);
        int32_t bins = kb_chain_group_integer(&self->group, &kb_option_bins);
        record_cell(self, step->parents.items[0], kb_cell_judged(reply, bins).digits);
        free(reply);
    }
    kb_search_close(self->group.engine, id);
}

static cJSON *describe_cell(const islands *self, const char *cell)
{
    cJSON *facts = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(facts, "cell");
    bool is_judged = kb_setting_flag(self->group.settings, &kb_option_judge);
    int32_t bins =
        is_judged ? kb_chain_group_integer(&self->group, &kb_option_bins) : KB_MEASURED_BINS;
    kb_json_add_integer(facts, "levels", bins);
    for (size_t i = 0; cell && cell[i]; i++)
        kb_json_add_integer(add_axis(list, &kb_cell_axes(cell)[i]), "level", cell[i] - '0' + 1);
    return facts;
}

static void open_step(islands *self, kb_id island)
{
    kb_chain_group *group = &self->group;
    int32_t samples = kb_chain_group_samples(group, island, group->state->budget);
    if (samples == 0 || !kb_search_require_model(group->engine) ||
        !kb_chain_group_measure_members(group, island))
        return;
    assign_cells_to_members(self, island);
    kb_ids parents = choose_parents(group, island);
    if (!kb_search_is_diagnosed(group->engine, parents.items[0]))
        return;
    cJSON *facts = describe_cell(self, kb_cell_of(group->state, parents.items[0]));
    kb_search_ask(group->engine, &(kb_step_request){island, KB_STEP_REWRITE, ROLE_MUTATE, parents,
                                                    samples, .facts = facts});
}

static void migrate_if_due(islands *self)
{
    int32_t every = kb_chain_group_integer(&self->group, &kb_option_migrate_every);
    if (every == 0 || self->most_children - self->migrated_at < every)
        return;
    kb_search_note(self->group.engine, KB_NONE, KB_TOPIC_MIGRATION, NULL, NULL);
    migrate(&self->group);
}

static void advance(void *data)
{
    islands *self = data;
    const kb_state *state = self->group.state;
    kb_chain_group_begin(&self->group);
    size_t backpressure = (size_t)kb_chain_group_integer(&self->group, &kb_option_backpressure);
    for (kb_id island = 1; island <= KB_LAST_ID(state->chains); island++) {
        for (kb_id step; (step = kb_chain_group_resolved_step(&self->group, island)) != KB_NONE;)
            close_step(self, step);
        size_t waiting = admit_arrivals(self, island);
        migrate_if_due(self);
        if (KB_MAX(waiting, kb_state_chain(state, island)->open_steps.count) <= backpressure)
            open_step(self, island);
    }
}

static kb_search_size search_size(const kb_settings *settings)
{
    kb_search_size whole = kb_search_size_of_steps(settings);
    whole.consulted = ROLE_JUDGE;
    if (kb_setting_flag(settings, &kb_option_judge))
        whole.consultations = whole.candidates + 1;
    return whole;
}

static const kb_option *const options[] = {
    &kb_option_judge,      &kb_option_bins,          &kb_option_cells,
    &kb_option_population, &kb_option_migrate_every, &kb_option_inspirations,
    &kb_option_exemplars,  &kb_option_backpressure,  NULL,
};

const kb_strategy kb_strategy_islands = {
    .name = "islands",
    .options = options,
    .needs_model = true,
    .search_size = search_size,
    .data_bytes = sizeof(islands),
    .destroy = destroy,
    .on_event = on_event,
    .advance = advance,
};
