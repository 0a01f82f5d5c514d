/* Tuning within a search. The first half keeps a tuner for each source that is being tuned. A tuner
 * is made when it is first asked, and is then told all that the session has learnt of its source,
 * in order, so that a resume needs nothing else.
 *
 * The second half is about tuning runs, which add further trials to one candidate and spend no
 * budget. */
#include <math.h>
#include <string.h>

#include "core/engine/internal.h"
#include "core/options.h"

enum {
    MOST_SEEDS = 4
};

typedef enum {
    TUNER_INPUT_TRIAL,
    TUNER_INPUT_VERDICT,
    TUNER_INPUT_PIN,
    TUNER_INPUT_UNPIN,
} tuner_input_kind;

typedef struct kb_tuner_input {
    tuner_input_kind kind;
    kb_id trial;
    kb_id verdict;
    int32_t previous; /* The position of the same source's input before this one. */
} tuner_input;

typedef struct kb_source_tuner {
    kb_text_id source;
    kb_tuning_style style;
    kb_kernel *kernel;
    kb_device_facts *device;
    kb_space *space;
    kb_tuner *tuner;
    int32_t applied;
    /* Unless it is READY, the tuner is not asked again before its next input. */
    kb_ask_status last_answer;
} source_tuner;

typedef struct {
    kb_id trial;
    double time_us;
} seed;

typedef KB_ARRAY(seed) seed_list;

static int32_t latest_of(const kb_tuning *tuning, kb_text_id source)
{
    return source != 0 ? (int32_t)kb_map_get(&tuning->latest_input, source) : 0;
}

static const tuner_input *input_at(const kb_tuning *tuning, int32_t place)
{
    return &tuning->inputs.items[place - 1];
}

static void add_input(kb_tuning *tuning, const kb_state *state, tuner_input item)
{
    kb_text_id source = kb_state_candidate_of(state, item.trial)->source;
    if (source == 0 || !*kb_state_trial(state, item.trial)->config)
        return;
    item.previous = latest_of(tuning, source);
    KB_PUSH(tuning->inputs, item);
    kb_map_set(&tuning->latest_input, source, (int64_t)tuning->inputs.count);
}

static bool repeats_earlier_time(const kb_state *state, kb_id verdict)
{
    const kb_verdict *now = &state->verdicts.items[verdict];
    const kb_verdict *before = &state->verdicts.items[now->previous];
    return now->is.device == before->is.device && now->is.status == before->is.status &&
           now->is.time_us == before->is.time_us;
}

static void collect_input(kb_tuning *tuning, const kb_state *state, const kb_event *event)
{
    kb_id verdict = KB_LAST_ID(state->verdicts);
    if (event->kind == KB_EVENT_TRIAL) {
        add_input(tuning, state, (tuner_input){TUNER_INPUT_TRIAL, .trial = event->trial.id});
    } else if (event->kind == KB_EVENT_VERDICT && !repeats_earlier_time(state, verdict)) {
        add_input(tuning, state,
                  (tuner_input){TUNER_INPUT_VERDICT, event->verdict.trial, .verdict = verdict});
    } else if (event->kind == KB_EVENT_MARK && event->mark.mark == KB_MARK_PIN) {
        kb_id trial = kb_state_candidate(state, event->mark.candidate)->trial;
        add_input(tuning, state,
                  (tuner_input){event->mark.is_set ? TUNER_INPUT_PIN : TUNER_INPUT_UNPIN,
                                .trial = trial});
    }
}

static kb_config config_of(const source_tuner *self, const kb_state *state, kb_id trial)
{
    kb_config config;
    kb_error ignored;
    kb_config_parse(&config, self->kernel, kb_state_trial(state, trial)->config, &ignored);
    return config;
}

/* A trial that was measured only on other devices is untried on this one. */
static bool counts_on_this_device(const kb_state *state, kb_id trial)
{
    return kb_state_trial(state, trial)->last_verdict == KB_NONE ||
           kb_state_verdict(state, trial, state->device)->status != KB_STATUS_PENDING;
}

static void tell_tuner(source_tuner *self, const kb_state *state, const tuner_input *item)
{
    kb_config config = config_of(self, state, item->trial);
    const kb_verdict_event *verdict = &state->verdicts.items[item->verdict].is;
    bool is_here = verdict->device == state->device || verdict->device == KB_NONE;
    bool works =
        verdict->status == KB_STATUS_OK && !kb_state_candidate_of(state, item->trial)->banned;
    if (item->kind == TUNER_INPUT_TRIAL && counts_on_this_device(state, item->trial)) {
        kb_tuner_expect(self->tuner, &config);
    } else if (item->kind == TUNER_INPUT_VERDICT && is_here) {
        kb_tuner_expect(self->tuner, &config);
        kb_tuner_tell(self->tuner, &config, works ? verdict->time_us : INFINITY);
    } else if (item->kind == TUNER_INPUT_PIN || item->kind == TUNER_INPUT_UNPIN) {
        kb_tuner_pin(self->tuner, &config, item->kind == TUNER_INPUT_PIN);
    }
}

static void catch_up(source_tuner *self, const kb_tuning *tuning, const kb_state *state)
{
    int32_t latest = latest_of(tuning, self->source);
    if (latest == self->applied)
        return;
    KB_ARRAY(int32_t) unapplied = {0};
    for (int32_t place = latest; place > self->applied; place = input_at(tuning, place)->previous)
        KB_PUSH(unapplied, place);
    while (unapplied.count > 0)
        tell_tuner(self, state, input_at(tuning, unapplied.items[--unapplied.count]));
    free(unapplied.items);
    self->applied = latest;
    self->last_answer = KB_ASK_READY;
}

static source_tuner *make_tuner(const kb_engine *engine, kb_id candidate, kb_tuning_style style)
{
    kb_kernel *kernel = kb_search_kernel(engine, candidate);
    if (!kernel)
        return NULL;
    source_tuner *self = KB_NEW(source_tuner);
    self->source = kb_state_candidate(engine->state, candidate)->source;
    self->style = style;
    self->kernel = kernel;
    self->device = kb_device_clone(kb_state_device(engine->state));
    self->space = kb_space_of_kernel(kernel, self->device);
    uint64_t random_seed = (uint64_t)kb_setting_integer(&engine->settings, &kb_option_seed);
    self->tuner = kb_tuner_new(style.algorithm, self->space, random_seed, style.patience);
    return self;
}

static void free_tuner(source_tuner *self)
{
    kb_tuner_free(self->tuner);
    kb_space_free(self->space);
    kb_kernel_free(self->kernel);
    free(self->device);
    free(self);
}

static void release_all(kb_tuning *tuning)
{
    while (tuning->live.count > 0)
        free_tuner(tuning->live.items[--tuning->live.count]);
}

static source_tuner **find_live(const kb_tuning *tuning, kb_text_id source, kb_tuning_style style)
{
    KB_EACH (live, tuning->live) {
        if ((*live)->source == source && (*live)->style.algorithm == style.algorithm &&
            (*live)->style.patience == style.patience)
            return live;
    }
    return NULL;
}

static int fastest_first(const void *left, const void *right)
{
    const seed *a = left;
    const seed *b = right;
    if (a->time_us != b->time_us)
        return a->time_us < b->time_us ? -1 : 1;
    return a->trial - b->trial;
}

/* Finds the source's fastest trials, on the current device if `from_here`, and else on the
 * others. */
static seed_list find_seeds(const kb_engine *engine, kb_text_id source, bool from_here)
{
    const kb_state *state = engine->state;
    const kb_tuning *tuning = &engine->tuning;
    seed_list seeds = {0};
    for (int32_t place = latest_of(tuning, source); place > 0;) {
        const tuner_input *item = input_at(tuning, place);
        const kb_verdict_event *verdict = &state->verdicts.items[item->verdict].is;
        if (verdict->status == KB_STATUS_OK && !verdict->confirmed &&
            (verdict->device == state->device) == from_here)
            KB_PUSH(seeds, (seed){item->trial, verdict->time_us});
        place = item->previous;
    }
    if (seeds.count > 0)
        qsort(seeds.items, seeds.count, sizeof(seed), fastest_first);
    seeds.count = KB_MIN(seeds.count, (size_t)MOST_SEEDS);
    return seeds;
}

static kb_text_id parent_source(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    kb_text_id own = row->source;
    while (row->source == own)
        row = kb_state_candidate(state, row->parent);
    return row->source;
}

/* A tuner starts from what worked on other devices, or else from what worked for the parent's
 * source. */
static void seed_tuner(source_tuner *self, const kb_engine *engine, kb_id candidate)
{
    seed_list seeds = find_seeds(engine, self->source, false);
    if (seeds.count == 0)
        seeds = find_seeds(engine, parent_source(engine->state, candidate), true);
    KB_EACH (one, seeds) {
        kb_config config = config_of(self, engine->state, one->trial);
        kb_tuner_suggest(self->tuner, &config);
    }
    free(seeds.items);
}

/* Gives the candidate's tuner, told of all inputs so far, or NULL if there is nothing to tune. */
static source_tuner *updated_tuner(kb_engine *engine, kb_id candidate, kb_tuning_style style)
{
    kb_tuning *tuning = &engine->tuning;
    if (!*kb_state_config(engine->state, candidate))
        return NULL;
    /* A ban or a change of device changes what the earlier inputs mean, so the tuners start
     * again. */
    if (tuning->rescores != engine->state->rescores)
        release_all(tuning);
    tuning->rescores = engine->state->rescores;

    kb_text_id source = kb_state_candidate(engine->state, candidate)->source;
    source_tuner **live = find_live(tuning, source, style);
    source_tuner *self = live ? *live : make_tuner(engine, candidate, style);
    if (!self)
        return NULL;
    if (!live) {
        seed_tuner(self, engine, candidate);
        KB_PUSH(tuning->live, self);
    }
    catch_up(self, tuning, engine->state);
    return self;
}

/* Adds up to `wanted` untried configurations of the candidate's source, each of which must become a
 * trial. The answer is KB_ASK_READY if it added any. */
static kb_ask_status ask_tuner(kb_words *out, kb_engine *engine, kb_id candidate,
                               kb_tuning_style style, int32_t wanted)
{
    source_tuner *self = updated_tuner(engine, candidate, style);
    if (!self)
        return KB_ASK_EXHAUSTED;
    while (self->last_answer == KB_ASK_READY && out->count < (size_t)wanted) {
        kb_config config;
        self->last_answer = kb_tuner_ask(self->tuner, &config);
        if (self->last_answer == KB_ASK_READY)
            KB_PUSH(*out, kb_config_format(self->kernel, &config));
    }
    return out->count > 0 ? KB_ASK_READY : self->last_answer;
}

double kb_search_count_untried(kb_engine *engine, kb_id candidate, kb_tuning_style style)
{
    source_tuner *self = updated_tuner(engine, candidate, style);
    return self ? kb_tuner_untried(self->tuner) : 0;
}

static void release_tuner(kb_tuning *tuning, kb_text_id source, kb_tuning_style style)
{
    source_tuner **live = find_live(tuning, source, style);
    if (!live)
        return;
    free_tuner(*live);
    *live = tuning->live.items[--tuning->live.count];
}

void kb_tuning_free(kb_tuning *tuning)
{
    release_all(tuning);
    free(tuning->runs.items);
    free(tuning->live.items);
    free(tuning->inputs.items);
    kb_map_free(&tuning->latest_input);
}

static void open_tuning_step(kb_engine *engine, kb_id chain, const kb_ids *parents,
                             const kb_words *configs)
{
    int32_t count = (int32_t)configs->count;
    kb_step_event step = {.chain = chain, .kind = KB_STEP_TUNE, .samples = count};
    step.parents = *parents;
    kb_candidate_event candidate = {
        .origin = KB_ORIGIN_TUNER,
        .chain = chain,
        .step = kb_engine_open_step(engine, step),
        .parent = parents->items[0],
        .source = kb_state_candidate(engine->state, parents->items[0])->source,
    };
    for (; candidate.sample < count; candidate.sample++) {
        kb_id id = kb_engine_record_candidate(engine, candidate);
        kb_trials_add(engine, id, configs->items[candidate.sample], false);
    }
}

kb_ask_status kb_search_tune(kb_engine *engine, kb_id chain, const kb_ids *parents,
                             kb_tuning_style style, int32_t samples)
{
    kb_words configs = {0};
    kb_ask_status answer = ask_tuner(&configs, engine, parents->items[0], style, samples);
    if (answer == KB_ASK_READY)
        open_tuning_step(engine, chain, parents, &configs);
    kb_words_free(&configs);
    return answer;
}

/* Tuning runs. */

#define REQUESTED "ordered" /* The value of the note that begins a run for the user. */

enum {
    FEWEST_TRIALS = 8,
    MOST_TRIALS = 64,
    /* A run has at least this many batches, so that later trials can profit from earlier ones. */
    ROUNDS = 4,
};

typedef struct kb_tuning_run {
    kb_id candidate;
    bool is_requested; /* The user asked for it, so it goes first, even during a pause. */
    int32_t made;
    int32_t pending;
} tuning_run;

kb_tuning_style kb_tuning_default_style(void)
{
    return (kb_tuning_style){kb_algorithms[0], 0};
}

static tuning_run *run_of(const kb_engine *engine, kb_id candidate)
{
    KB_EACH (run, engine->tuning.runs) {
        if (run->candidate == candidate)
            return run;
    }
    return NULL;
}

static bool has_one_verdict(const kb_state *state, kb_id trial)
{
    return state->verdicts.items[kb_state_trial(state, trial)->last_verdict].previous == KB_NONE;
}

static void on_note(kb_engine *engine, const kb_note_event *note)
{
    kb_tuning *tuning = &engine->tuning;
    bool ends = note->topic == KB_TOPIC_TUNED;
    if (!ends && note->topic != KB_TOPIC_TUNING)
        return;
    tuning_run *run = run_of(engine, note->candidate);
    bool is_requested = note->value && strcmp(note->value, REQUESTED) == 0;
    if (ends && run)
        *run = tuning->runs.items[--tuning->runs.count];
    else if (!ends && run)
        *run = (tuning_run){note->candidate, is_requested, .pending = run->pending};
    else if (!ends)
        KB_PUSH(tuning->runs, (tuning_run){note->candidate, .is_requested = is_requested});
}

void kb_tuning_on_event(kb_engine *engine, const kb_event *event)
{
    collect_input(&engine->tuning, engine->state, event);
    if (event->kind == KB_EVENT_NOTE) {
        on_note(engine, &event->note);
    } else if (event->kind == KB_EVENT_TRIAL) {
        tuning_run *run = run_of(engine, event->trial.candidate);
        if (run) {
            run->made++;
            run->pending++;
        }
    } else if (event->kind == KB_EVENT_VERDICT) {
        tuning_run *run =
            run_of(engine, kb_state_candidate_of(engine->state, event->verdict.trial)->id);
        if (run && run->pending > 0 && has_one_verdict(engine->state, event->verdict.trial))
            run->pending--;
    }
}

bool kb_tuning_is_on(const kb_settings *settings)
{
    /* The setting is NaN if it is not given. */
    return kb_setting_real(settings, &kb_option_tune_trials) != 0;
}

/* A rewrite is compared with its parent. The repair of a failed parent is compared with the
 * best. */
static bool is_promising(const kb_engine *engine, const kb_candidate *rewrite)
{
    const kb_state *state = engine->state;
    const kb_candidate *rival = kb_state_candidate(state, rewrite->parent);
    if (rival->status != KB_STATUS_OK)
        rival = kb_state_candidate(state, state->best);
    double within = kb_setting_real(&engine->settings, &kb_option_tune_within);
    return rival->status != KB_STATUS_OK || rewrite->time_us <= within * rival->time_us;
}

void kb_tuning_consider(kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    const kb_trial *row = kb_state_trial(state, trial);
    const kb_candidate *candidate = kb_state_candidate(state, row->candidate);
    bool is_fresh_rewrite = candidate->origin == KB_ORIGIN_MODEL && row->previous == KB_NONE &&
                            has_one_verdict(state, trial) &&
                            !kb_state_step(state, candidate->step)->closed;
    if (!is_fresh_rewrite || !*row->config || !kb_candidate_is_usable(candidate) ||
        kb_state_verdict(state, trial, state->device)->copy_of != KB_NONE)
        return;
    /* An agent waits for the tuning of what it has submitted. */
    const char *kind = candidate->step == KB_NONE ? REQUESTED : NULL;
    if (kb_tuning_is_on(&engine->settings) && is_promising(engine, candidate))
        kb_search_note(engine, candidate->id, KB_TOPIC_TUNING, kind, NULL);
}

/* Speed-ups are against the start as it was given, so a copy is tuned in its place. */
static kb_id copy_start(kb_engine *engine)
{
    const kb_candidate *start = kb_state_candidate(engine->state, KB_START);
    for (kb_id id = start->first_child; id != KB_NONE;) {
        const kb_candidate *child = kb_state_candidate(engine->state, id);
        if (child->origin == KB_ORIGIN_TUNER && child->step == KB_NONE && !child->banned)
            return id;
        id = child->next_sibling;
    }
    kb_candidate_event copy = {.origin = KB_ORIGIN_TUNER, .parent = KB_START};
    return kb_trials_add_candidate(engine, copy, engine->task->start.text,
                                   kb_state_config(engine->state, KB_START));
}

kb_id kb_tuning_request(kb_engine *engine, kb_id candidate)
{
    kb_id tuned = candidate == KB_START ? copy_start(engine) : candidate;
    kb_search_note(engine, tuned, KB_TOPIC_TUNING, REQUESTED, NULL);
    return tuned;
}

/* By default the number grows with the compilers, so that a run takes about as long on any
 * machine. */
int32_t kb_tuning_trials(const kb_engine *engine)
{
    int64_t given = kb_setting_integer(&engine->settings, &kb_option_tune_trials);
    int32_t automatic = KB_MAX(2 * kb_search_capacity(engine), FEWEST_TRIALS);
    return given > 0 ? (int32_t)given : KB_MIN(automatic, MOST_TRIALS);
}

/* Gives false if no trial could be added. */
static bool add_trials(kb_engine *engine, tuning_run run, int32_t limit)
{
    int32_t at_once = KB_MIN((limit + ROUNDS - 1) / ROUNDS, kb_search_capacity(engine));
    int32_t wanted = KB_MIN(at_once - run.pending, limit - run.made);
    if (wanted <= 0 || kb_state_candidate(engine->state, run.candidate)->banned)
        return false;
    kb_words configs = {0};
    kb_ask_status answer =
        ask_tuner(&configs, engine, run.candidate, kb_tuning_default_style(), wanted);
    KB_EACH (config, configs)
        kb_trials_add(engine, run.candidate, *config, run.is_requested);
    kb_words_free(&configs);
    return answer == KB_ASK_READY;
}

static void log_result(kb_engine *engine, tuning_run run)
{
    const kb_state *state = engine->state;
    kb_id fastest = kb_trials_most_promising(state, run.candidate);
    if (run.made == 0)
        kb_search_log(engine, KB_LOG_INFO, "#%d has no untried configuration", run.candidate);
    else
        kb_search_log(engine, KB_LOG_INFO, "#%d is tuned: %s with %s", run.candidate,
                      kb_label_time(kb_state_verdict(state, fastest, state->device)->time_us).text,
                      kb_state_trial(state, fastest)->config);
}

static void end_run(kb_engine *engine, tuning_run run)
{
    const kb_state *state = engine->state;
    release_tuner(&engine->tuning, kb_state_candidate(state, run.candidate)->source,
                  kb_tuning_default_style());
    kb_search_note(engine, run.candidate, KB_TOPIC_TUNED, NULL, NULL);
    kb_id_list trials = kb_state_trials_of(state, run.candidate);
    KB_EACH (trial, trials)
        kb_confirmation_enqueue(engine, *trial);
    free(trials.items);
    if (run.is_requested)
        log_result(engine, run);
}

static bool may_go_on(const kb_engine *engine, const tuning_run *run)
{
    /* A handover waits for the agents that are at work, and they wait for their tuning. */
    if (run->is_requested)
        return !engine->winding_down || kb_model_requests_is_busy(engine);
    return kb_engine_may_work(engine, kb_state_candidate(engine->state, run->candidate)->step);
}

void kb_tuning_advance(kb_engine *engine)
{
    int32_t limit = engine->tuning.runs.count > 0 ? kb_tuning_trials(engine) : 0;
    for (size_t i = 0; i < engine->tuning.runs.count;) {
        tuning_run run = engine->tuning.runs.items[i];
        /* A run ends when the time is up, so that the trials it has can still become the best. */
        bool is_cut_short = engine->out_of_time && !run.is_requested;
        bool is_over = is_cut_short || (may_go_on(engine, &run) &&
                                        !add_trials(engine, run, limit) && run.pending == 0);
        if (is_over)
            end_run(engine, run);
        i += !is_over || engine->failure.code != KB_OK;
    }
}
