/* The engine's message loop, its beginning and end, and the phase that says why it is not
 * working. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "base/version.h"
#include "core/engine/internal.h"
#include "core/options.h"

/* What holds the search back. */

void kb_engine_block(kb_engine *engine, const char *cause)
{
    if (engine->block)
        return;
    engine->block = kb_text_printable(cause);
    kb_search_log(engine, KB_LOG_ERROR, "%s", cause);
}

void kb_engine_lift_block(kb_engine *engine)
{
    free(engine->block);
    engine->block = NULL;
    engine->devices.is_down = false;
}

void kb_engine_fail(kb_engine *engine, const kb_error *cause)
{
    if (engine->failure.code != KB_OK)
        return;
    engine->failure = *cause;
    kb_search_log(engine, KB_LOG_ERROR, "%s", cause->message);
}

static bool is_interrupted(const kb_engine *engine)
{
    return engine->failure.code != KB_OK || engine->block || engine->stall ||
           kb_trials_stall(engine) || engine->winding_down || engine->only_serves;
}

/* Timing the start again corrects the result, so it may also run once the time is up. */
static bool may_retime_start(const kb_engine *engine)
{
    return !is_interrupted(engine) && engine->state->mode == KB_MODE_RUNNING;
}

bool kb_engine_may_work(const kb_engine *engine, kb_id step)
{
    bool is_stepped = engine->stepping && (step == KB_NONE || step == engine->stepped_step);
    return !is_interrupted(engine) && !engine->out_of_time &&
           (engine->state->mode == KB_MODE_RUNNING || is_stepped);
}

int32_t kb_search_samples_left(const kb_engine *engine, kb_id chain)
{
    const kb_state *state = engine->state;
    bool chain_runs = kb_state_chain(state, chain)->mode == KB_MODE_RUNNING;
    bool runs = state->mode == KB_MODE_RUNNING && chain_runs;
    bool is_named =
        engine->stepping_chain == chain || (engine->stepping_chain == KB_NONE && chain_runs);
    bool steps = engine->stepping && engine->stepped_step == KB_NONE && is_named;
    if (is_interrupted(engine) || engine->out_of_time || !(runs || steps))
        return 0;
    return KB_MAX(state->budget - state->spent, 0);
}

static bool has_paused_chain(const kb_state *state)
{
    KB_EACH (chain, state->chains) {
        if (chain->mode == KB_MODE_PAUSED)
            return true;
    }
    return false;
}

static kb_phase_event find_phase(const kb_engine *engine)
{
    const kb_state *state = engine->state;
    bool awaits_replies = kb_model_requests_is_busy(engine);
    bool busy = kb_trials_are_busy(engine) || awaits_replies;
    if (engine->failure.code != KB_OK)
        return (kb_phase_event){KB_PHASE_FAILED, engine->failure.message};
    if (engine->stall)
        return (kb_phase_event){KB_PHASE_STALLED, engine->stall};
    if (engine->winding_down && awaits_replies)
        return (kb_phase_event){KB_PHASE_RUNNING, "waiting for the last replies"};
    if (engine->winding_down)
        return (kb_phase_event){KB_PHASE_FINISHED, "another process takes the session over"};
    if (engine->block && !awaits_replies)
        return (kb_phase_event){KB_PHASE_BLOCKED, engine->block};
    const char *job_stall = kb_trials_stall(engine);
    if ((engine->devices.queued || job_stall) && engine->out_of_time)
        return (kb_phase_event){KB_PHASE_FINISHED, "the time is up"};
    if (job_stall)
        return (kb_phase_event){KB_PHASE_STALLED, job_stall};
    if (engine->devices.queued && (busy || !engine->devices.evaluator))
        return (kb_phase_event){KB_PHASE_QUEUED, engine->devices.queued};
    if (!engine->devices.evaluator)
        return (kb_phase_event){KB_PHASE_STARTING, "opening the device"};
    if (engine->out_of_time && !kb_trials_are_busy(engine))
        return (kb_phase_event){KB_PHASE_FINISHED, "the time is up"};
    if (state->mode != KB_MODE_RUNNING && !engine->stepping)
        return (kb_phase_event){KB_PHASE_PAUSED, ""};
    if (engine->devices.opening)
        return (kb_phase_event){KB_PHASE_RUNNING, "the next device is opening"};
    if (busy)
        return (kb_phase_event){KB_PHASE_RUNNING, ""};
    if (engine->requests.sent.count > 0)
        return (kb_phase_event){KB_PHASE_WAITING, engine->requests.parked_location};
    if (state->made >= state->budget)
        return (kb_phase_event){KB_PHASE_FINISHED, "the budget is spent"};
    if (has_paused_chain(state))
        return (kb_phase_event){KB_PHASE_PAUSED, "every chain with work left is paused"};
    if (!engine->requests.model && kb_queue_length(engine->requests.backlog) > 0)
        return (kb_phase_event){KB_PHASE_FINISHED, "the open steps need a model"};
    if (engine->requests.why_too_costly)
        return (kb_phase_event){KB_PHASE_FINISHED, engine->requests.why_too_costly};
    const kb_strategy *strategy = engine->strategy;
    const char *reason = strategy->why_idle ? strategy->why_idle(engine->strategy_data) : NULL;
    return (kb_phase_event){KB_PHASE_FINISHED, reason ? reason : "nothing is left to try"};
}

static void update_phase(kb_engine *engine)
{
    bool found_no_step = engine->stepped_step == KB_NONE && !kb_trials_are_busy(engine);
    if (found_no_step || kb_state_step(engine->state, engine->stepped_step)->closed)
        engine->stepping = false;

    kb_phase_event phase = find_phase(engine);
    /* A headless run exits in this phase, and an unread message may be the reply that it waits
     * for. */
    if (phase.phase == KB_PHASE_WAITING && kb_queue_length(engine->inbox) > 0)
        return;
    if (phase.phase != engine->state->phase ||
        strcmp(phase.reason, engine->state->phase_reason) != 0)
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_PHASE, .phase = phase});
}

/* A resume sends unfinished work out again in the order in which it was first made, so that
 * adapters which answer in turn answer as they would have without the stop. */

typedef enum {
    WORK_REQUEST,
    WORK_TRIAL,
    WORK_INSPECTION,
    WORK_KINDS,
} work_kind;

typedef struct {
    work_kind kind;
    kb_id id;     /* Of the step, the trial or the inspected candidate. */
    void *queued; /* The item that was taken from its backlog. */
    int64_t made_at;
    size_t place; /* This keeps the samples of one step in order. */
} work;

typedef KB_ARRAY(work) work_list;

static uint64_t work_key(work_kind kind, kb_id id)
{
    return (uint64_t)id * WORK_KINDS + kind + 1;
}

static void track_inspection(kb_resume_order *order, const kb_note_event *note, int64_t seq)
{
    uint64_t key = work_key(WORK_INSPECTION, note->candidate);
    if (note->topic == KB_TOPIC_INSPECTING) {
        kb_map_set(&order->made_at, key, seq);
        KB_PUSH(order->inspected, note->candidate);
    } else if (note->topic == KB_TOPIC_INSPECTION) {
        kb_map_set(&order->made_at, key, 0);
    }
}

static void track_resume_order(kb_resume_order *order, const kb_event *event)
{
    if (order->is_reissued)
        return;
    if (event->kind == KB_EVENT_STEP)
        kb_map_set(&order->made_at, work_key(WORK_REQUEST, event->step.id), event->seq);
    else if (event->kind == KB_EVENT_TRIAL)
        kb_map_set(&order->made_at, work_key(WORK_TRIAL, event->trial.id), event->seq);
    else if (event->kind == KB_EVENT_NOTE)
        track_inspection(order, &event->note, event->seq);
}

static void add_work(work_list *list, const kb_resume_order *order, work item)
{
    item.made_at = kb_map_get(&order->made_at, work_key(item.kind, item.id));
    item.place = list->count;
    KB_PUSH(*list, item);
}

static work_list gather_work(kb_resume_order *order, kb_engine *engine)
{
    work_list list = {0};
    for (kb_pending_request *asked; (asked = kb_queue_pop(engine->requests.backlog, 0));)
        add_work(&list, order, (work){WORK_REQUEST, asked->step, .queued = asked});
    for (kb_queued_job *job; (job = kb_queue_pop(engine->trials.backlog, 0));)
        add_work(&list, order, (work){WORK_TRIAL, job->trial, .queued = job});
    KB_EACH (candidate, order->inspected) {
        uint64_t key = work_key(WORK_INSPECTION, *candidate);
        if (kb_map_get(&order->made_at, key) != 0)
            add_work(&list, order, (work){WORK_INSPECTION, .id = *candidate});
        kb_map_set(&order->made_at, key, 0);
    }
    return list;
}

static int oldest_first(const void *left, const void *right)
{
    const work *a = left;
    const work *b = right;
    if (a->made_at != b->made_at)
        return a->made_at < b->made_at ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static void send_work(kb_engine *engine, const work *item)
{
    if (item->kind == WORK_REQUEST) {
        kb_queue_push(engine->requests.backlog, item->queued);
        kb_model_requests_dispatch(engine);
        return;
    }
    if (item->kind == WORK_TRIAL)
        kb_queue_push(engine->trials.backlog, item->queued);
    else
        kb_trials_enqueue(engine, kb_state_candidate(engine->state, item->id)->trial,
                          KB_JOB_INSPECT, true);
    kb_trials_dispatch(engine);
}

/* Runs once the device is open, and before any new work is made. Later calls do nothing. */
static void reissue_unfinished(kb_engine *engine)
{
    kb_resume_order *order = &engine->resume_order;
    if (order->is_reissued)
        return;
    order->is_reissued = true;
    work_list list = gather_work(order, engine);
    if (list.count > 0)
        qsort(list.items, list.count, sizeof(work), oldest_first);
    KB_EACH (item, list)
        send_work(engine, item);
    free(list.items);
    kb_map_free(&order->made_at);
}

/* Events and messages. */

/* If the store is slower than the search, the search waits, so that it does not fill the memory. */
#define MAX_UNSAVED_EVENTS 20000

#define LEAST_IDLE_SECONDS 1.0
#define ENDED_FIRST "the search ended first"

kb_engine *kb_engine_new(kb_queue *inbox, kb_store *store, kb_texts *texts, kb_feed *feed)
{
    kb_engine *engine = KB_NEW(kb_engine);
    engine->inbox = inbox;
    engine->store = store;
    engine->texts = texts;
    engine->feed = feed;
    engine->state = kb_state_new();
    engine->deadline = INFINITY;
    engine->trials.backlog = kb_queue_new();
    engine->trials.urgent = kb_queue_new();
    engine->requests.backlog = kb_queue_new();
    return engine;
}

static int apply_event(kb_engine *engine, const kb_event *event, kb_error *err)
{
    if (kb_state_apply(engine->state, event, err) != KB_OK)
        return KB_EINPUT;
    if (event->kind == KB_EVENT_SETTING)
        kb_settings_set(&engine->settings, event->setting.name, event->setting.value);
    if (event->kind == KB_EVENT_RUN && !engine->strategy) {
        const char *name = kb_setting_string(&engine->settings, &kb_option_strategy);
        if (kb_strategy_find(&engine->strategy, name, err) != KB_OK)
            return KB_EINPUT;
        kb_chain_group *group = kb_alloc(1, engine->strategy->data_bytes);
        *group = (kb_chain_group){engine, engine->state, &engine->settings, engine->texts};
        engine->strategy_data = group;
        if (engine->strategy->init)
            engine->strategy->init(group);
    }
    kb_trials_on_event(engine, event);
    kb_tuning_on_event(engine, event);
    kb_confirmation_on_event(engine, event);
    track_resume_order(&engine->resume_order, event);
    if (engine->strategy && kb_event_types[event->kind].stored)
        engine->strategy->on_event(engine->strategy_data, event);
    return KB_OK;
}

int kb_engine_restore(const kb_event *event, void *engine, kb_error *err)
{
    /* The strategy is made at the first run, and must see all that follows. */
    if (event->kind > KB_EVENT_RUN && !((kb_engine *)engine)->strategy)
        return kb_fail(err, KB_EINPUT, "the session is damaged: it does not open with a run");
    return apply_event(engine, event, err);
}

void kb_engine_record(kb_engine *engine, kb_event event)
{
    event.at = kb_clock_wall();
    event.seq = kb_event_types[event.kind].stored ? engine->state->seq + 1 : 0;
    kb_error err;
    if (apply_event(engine, &event, &err) == KB_OK)
        kb_journal_add_event(engine->journal, &event);
    else if (engine->failure.code == KB_OK)
        engine->failure = err;
}

void kb_engine_record_setting(kb_engine *engine, const char *name, const char *value)
{
    const char *saved = kb_settings_find(&engine->state->settings, name);
    if (!saved || strcmp(saved, value) != 0)
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_SETTING, .setting = {name, value}});
}

kb_text_id kb_engine_keep_text(kb_engine *engine, const char *text)
{
    return text ? kb_journal_add_text(engine->journal, kb_span_of(text)) : 0;
}

/* A session's clock leaves out the gap before a setting, since a run begins with its settings. So
 * repeating one keeps the time in which the search only waited for the user off the clock. */
static void skip_idle_time(kb_engine *engine)
{
    const kb_state *state = engine->state;
    bool is_idle = state->phase == KB_PHASE_FINISHED || state->phase == KB_PHASE_BLOCKED;
    if (!is_idle || kb_clock_wall() - state->last_at < LEAST_IDLE_SECONDS)
        return;
    kb_setting_event same = {kb_option_strategy.name, engine->strategy->name};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_SETTING, .setting = same});
}

static void handle(kb_engine *engine, const kb_message *message)
{
    switch (message->kind) {
    case KB_MESSAGE_COMMAND:
        skip_idle_time(engine);
        kb_commands_run(engine, &message->command);
        break;
    case KB_MESSAGE_NOTICE:
        kb_search_log(engine, KB_LOG_INFO, "%s", message->text);
        break;
    case KB_MESSAGE_STREAM:
    case KB_MESSAGE_PARKED:
    case KB_MESSAGE_REPLY:
    case KB_MESSAGE_MODEL_FAILED:
        kb_model_requests_handle(engine, message);
        break;
    case KB_MESSAGE_ACTIVITY:
    case KB_MESSAGE_RESULT:
    case KB_MESSAGE_DEVICE_FAILED:
        if (!kb_probes_handle(engine, message))
            kb_trials_handle(engine, message);
        break;
    case KB_MESSAGE_DEVICE_QUEUED:
    case KB_MESSAGE_DEVICE_MOVED:
    case KB_MESSAGE_DEVICE_OPENED:
        kb_devices_handle(engine, message);
        break;
    case KB_MESSAGE_STORE_FAILED:
        free(engine->stall);
        engine->stall = kb_strdup(message->text);
        if (engine->stall)
            kb_search_log(engine, KB_LOG_WARNING, "the session could not be saved: %s",
                          engine->stall);
        break;
    case KB_MESSAGE_QUIT:
        break;
    }
}

static bool start_is_known(const kb_engine *engine)
{
    const kb_candidate *start = kb_state_candidate(engine->state, KB_START);
    if (!engine->devices.evaluator || start->status == KB_STATUS_PENDING)
        return false;
    return start->status == KB_STATUS_OK ||
           kb_state_trial(engine->state, start->trial)->activity == KB_ACTIVITY_IDLE;
}

/* Does whatever the last message made possible, and ends the transaction. */
static void advance(kb_engine *engine)
{
    if (kb_clock_now() >= engine->deadline) {
        engine->out_of_time = true;
        engine->deadline = INFINITY;
    }
    /* The loop repeats while events are recorded, since those can make more work possible: a step
     * whose kernels are all duplicates is resolved as soon as it opens. */
    for (int64_t seen = -1; seen != engine->state->seq && engine->failure.code == KB_OK;) {
        seen = engine->state->seq;
        if (start_is_known(engine) && !engine->only_serves) {
            reissue_unfinished(engine);
            engine->strategy->advance(engine->strategy_data);
        }
        if (start_is_known(engine))
            kb_tuning_advance(engine);
        kb_model_requests_dispatch(engine);
        kb_trials_dispatch(engine);
        kb_confirmation_advance(engine);
        kb_submissions_choose(engine);
    }
    if (start_is_known(engine))
        kb_engine_diagnose_best(engine);
    if (start_is_known(engine) && may_retime_start(engine))
        kb_confirmation_retime_start(engine);
    kb_probes_dispatch(engine);
    update_phase(engine);
    kb_journal_flush(engine->journal);
    kb_commands_answer(engine, engine->failure.code != KB_OK ? engine->failure.message : NULL);
    while (kb_journal_backlog(engine->journal) > MAX_UNSAVED_EVENTS &&
           !kb_journal_is_failing(engine->journal))
        kb_clock_sleep(0.002);
}

static void close_adapters(kb_engine *engine)
{
    if (engine->requests.model)
        engine->requests.model->close(engine->requests.model);
    engine->requests.model = NULL;
    kb_devices_close(engine);
}

/* Replies and results that came in while the adapters closed were paid for, and are kept. */
static void keep_late_arrivals(kb_engine *engine)
{
    for (kb_message *message; (message = kb_queue_pop(engine->inbox, 0));) {
        if (message->kind == KB_MESSAGE_REPLY || message->kind == KB_MESSAGE_RESULT)
            handle(engine, message);
        else if (message->kind == KB_MESSAGE_COMMAND)
            kb_commands_refuse(&message->command, ENDED_FIRST);
        kb_message_free(message);
    }
}

static void *run_engine_thread(void *payload)
{
    kb_engine *engine = payload;
    for (bool quit = false; !quit;) {
        advance(engine);
        kb_message *message = kb_queue_pop(engine->inbox, engine->deadline);
        if (!message)
            continue;
        quit = message->kind == KB_MESSAGE_QUIT;
        handle(engine, message);
        kb_message_free(message);
    }
    kb_commands_fail_opening(engine, ENDED_FIRST);
    close_adapters(engine);
    keep_late_arrivals(engine);
    kb_commands_answer(engine, ENDED_FIRST);
    kb_probes_fail(engine, ENDED_FIRST);
    return NULL;
}

int32_t kb_engine_budget(const kb_state *state, const kb_settings *settings,
                         const kb_settings *given)
{
    bool has_steps = kb_settings_find(given, kb_option_steps.name) != NULL;
    double total =
        state && !has_steps ? state->budget : kb_strategy_search_size(settings).candidates;
    if (kb_settings_find(given, kb_option_budget.name))
        total = (state ? state->made : 0) + kb_setting_real(given, &kb_option_budget);
    else if (kb_settings_find(given, kb_option_time.name) && !has_steps)
        total = KB_UNLIMITED;
    return (int32_t)fmin(total, KB_UNLIMITED);
}

static void record_run_start(kb_engine *engine, const kb_engine_setup *setup)
{
    const kb_state *state = engine->state;
    bool is_new = state->seq == 0;
    for (size_t i = 0; is_new && i < setup->task->files.count; i++) {
        const kb_file *file = &setup->task->files.items[i];
        kb_text_id id = kb_journal_add_text(engine->journal, (kb_span){file->data, file->size});
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_FILE, .file = {file->name, id}});
    }
    KB_EACH (setting, *setup->saved)
        kb_engine_record_setting(engine, setting->name, setting->value);

    kb_label new_tag = kb_label_format("%06" PRIx64, kb_random_secret() >> 40);
    kb_run_event run = {setup->task->name, is_new ? new_tag.text : state->tag, KB_VERSION};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_RUN, .run = run});
    if (is_new || setup->budget != state->budget)
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_BUDGET, .budget = {setup->budget}});
    if (KB_LAST_ID(state->candidates) < KB_START) {
        kb_candidate_event start = {.origin = KB_ORIGIN_START};
        kb_trials_add_candidate(engine, start, setup->task->start.text, NULL);
    }
}

/* A fork was cut off in the middle of some steps. Those belong to the original, so they are
 * closed. */
static void start_fork(kb_engine *engine, kb_id candidate)
{
    const kb_state *state = engine->state;
    for (kb_id step = 1; step <= KB_LAST_ID(state->steps); step++) {
        if (!kb_state_step(state, step)->closed)
            kb_engine_record(engine,
                             (kb_event){.kind = KB_EVENT_OUTCOME, .outcome = {step, KB_NONE}});
    }
    /* A kernel that failed is there to be mended by hand. It gets this device's verdict, and the
     * search goes on from above it. */
    const kb_candidate *forked = kb_state_candidate(state, candidate);
    if (!kb_candidate_is_usable(forked))
        kb_trials_enqueue(engine, forked->trial, KB_JOB_EVALUATE, true);
    while (candidate > KB_START && !kb_candidate_is_usable(kb_state_candidate(state, candidate)))
        candidate = KB_MAX(kb_state_candidate(state, candidate)->parent, KB_START);
    kb_search_restart(engine, candidate);
}

int kb_engine_start(kb_engine *engine, const kb_engine_setup *setup, kb_error *err)
{
    engine->task = setup->task;
    engine->only_serves = setup->only_serves;
    engine->requests.model = setup->model;
    engine->devices.open = setup->open_evaluator;
    engine->devices.opened = setup->evaluator;
    kb_settings_free(&engine->settings);
    kb_settings_merge(&engine->settings, setup->settings);
    const kb_strategy *strategy;
    if (kb_strategy_find(&strategy, kb_setting_string(setup->settings, &kb_option_strategy), err))
        return KB_EINPUT;

    double time_limit = kb_setting_real(setup->settings, &kb_option_time);
    double now = kb_clock_now();
    engine->deadline = time_limit > 0 ? now - setup->seconds_spent + time_limit : INFINITY;
    engine->journal = kb_journal_start(engine->store, engine->texts, engine->feed, engine->inbox);
    kb_trials_requeue_unfinished(engine);
    record_run_start(engine, setup);
    if (setup->forked_at != KB_NONE)
        start_fork(engine, setup->forked_at);
    kb_model_requests_requeue_unfinished(engine);
    kb_devices_start(engine);
    engine->thread = kb_thread_start("engine", run_engine_thread, engine);
    return KB_OK;
}

int kb_engine_finish(kb_engine *engine, kb_error *err)
{
    int status = KB_OK;
    if (engine->journal) {
        kb_post_text(engine->inbox, KB_MESSAGE_QUIT, 0, NULL);
        pthread_join(engine->thread, NULL);
        status = kb_journal_finish(engine->journal, err);
    }
    if (status == KB_OK && engine->failure.code != KB_OK) {
        *err = engine->failure;
        status = err->code;
    }
    close_adapters(engine);
    if (engine->strategy)
        engine->strategy->destroy(engine->strategy_data);
    kb_model_requests_free(&engine->requests);
    kb_trials_free(&engine->trials);
    kb_tuning_free(&engine->tuning);
    free(engine->confirmations.challengers.items);
    free(engine->confirmations.histories.items);
    kb_map_free(&engine->resume_order.made_at);
    free(engine->resume_order.inspected.items);
    kb_settings_free(&engine->settings);
    kb_state_free(engine->state);
    free(engine->pending_commands.items);
    free(engine->ended_agents.items);
    free(engine->probes.items);
    free(engine->block);
    free(engine->stall);
    free(engine);
    return status;
}
