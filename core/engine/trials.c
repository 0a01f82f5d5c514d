/* The way of a trial from its candidate, through a job for the evaluator, to its stored verdict. */
#include <float.h>
#include <math.h>

#include "base/clock.h"
#include "core/engine/internal.h"
#include "core/options.h"
#include "core/session/cause.h"

/* Recording how a trial fared, and what follows from that at once. */

/* Fails the search if the start was rejected and there has never been a best to build on. */
static void check_start(kb_engine *engine)
{
    const kb_state *state = engine->state;
    const kb_candidate *start = kb_state_candidate(state, KB_START);
    bool had_best = state->milestones.count > 0;
    if (start->status == KB_STATUS_PENDING || start->status == KB_STATUS_OK || had_best)
        return;
    kb_text_id text = kb_state_verdict(state, start->trial, state->device)->message;
    char *message = kb_texts_get(engine->texts, text);
    kb_error cause;
    kb_error_set(&cause, start->status == KB_STATUS_INVALID ? KB_EINPUT : KB_ECRASH,
                 "the start kernel was rejected (%s): %s", kb_status_names[start->status], message);
    kb_engine_fail(engine, &cause);
    free(message);
}

/* A user's kernel joins its parent's chain, or every chain if the parent has none. */
static void add_to_chains(kb_engine *engine, kb_id candidate)
{
    kb_id own = kb_state_candidate(engine->state, candidate)->chain;
    for (kb_id chain = 1; chain <= KB_LAST_ID(engine->state->chains); chain++) {
        if (own == KB_NONE || own == chain)
            kb_search_set_member(engine, chain, candidate, KB_MEMBER_JOIN);
    }
}

static void record_verdict(kb_engine *engine, const kb_verdict_event *verdict)
{
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_VERDICT, .verdict = *verdict});
    const kb_state *state = engine->state;
    const kb_candidate *candidate = kb_state_candidate_of(state, verdict->trial);
    if (candidate->origin == KB_ORIGIN_START)
        check_start(engine);
    else
        kb_tuning_consider(engine, verdict->trial);
    bool is_from_outside = candidate->origin != KB_ORIGIN_START && candidate->step == KB_NONE &&
                           candidate->submitted_in == KB_NONE;
    if (is_from_outside && !candidate->joined && kb_candidate_is_usable(candidate))
        add_to_chains(engine, candidate->id);
}

static void record_measurement(kb_engine *engine, kb_id trial, kb_measurement_event measurement)
{
    measurement.trial = trial;
    measurement.device = engine->state->device;
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_MEASUREMENT, .measurement = measurement});
}

static kb_text_id keep_details(kb_engine *engine, const kb_details *details)
{
    cJSON *json = kb_details_to_json(details);
    char *text = json->child ? cJSON_PrintUnformatted(json) : NULL;
    kb_text_id id = kb_engine_keep_text(engine, text);
    free(text);
    cJSON_Delete(json);
    return id;
}

static void record_explained(kb_engine *engine, kb_verdict_event verdict, const char *message,
                             const char *feedback)
{
    char *cause = verdict.status != KB_STATUS_OK && feedback ? kb_cause_of(feedback) : NULL;
    verdict.message = kb_engine_keep_text(engine, message);
    verdict.feedback =
        feedback == message ? verdict.message : kb_engine_keep_text(engine, feedback);
    verdict.cause = cause;
    record_verdict(engine, &verdict);
    free(cause);
}

void kb_trials_record_report(kb_engine *engine, kb_id trial, const kb_report *report,
                             bool confirmed)
{
    KB_EACH (measurement, report->measurements)
        record_measurement(engine, trial, *measurement);
    kb_verdict_event verdict = report->verdict;
    verdict.trial = trial;
    verdict.device = engine->state->device;
    verdict.confirmed = confirmed;
    verdict.details = keep_details(engine, &report->details);
    record_explained(engine, verdict, report->message,
                     report->feedback ? report->feedback : report->message);
}

static void copy_verdict(kb_engine *engine, kb_id trial, kb_id duplicate)
{
    const kb_state *state = engine->state;
    for (size_t size = 0; size < engine->task->sizes.count; size++) {
        const kb_measurement_event *measured =
            kb_state_measurement(state, duplicate, state->device, size);
        if (measured->status != KB_STATUS_PENDING)
            record_measurement(engine, trial, *measured);
    }
    kb_verdict_event verdict = *kb_state_verdict(state, duplicate, state->device);
    verdict.trial = trial;
    verdict.confirmed = false;
    verdict.copy_of = duplicate;
    record_verdict(engine, &verdict);
    kb_confirmation_enqueue(engine, trial);
}

static void record_inspection(kb_engine *engine, kb_id trial, const kb_report *report)
{
    kb_id candidate = kb_state_trial(engine->state, trial)->candidate;
    const char *status = kb_status_names[report->verdict.status];
    kb_note_event note = {candidate, KB_TOPIC_INSPECTION, status,
                          keep_details(engine, &report->details)};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_NOTE, .note = note});
    if (report->verdict.status != KB_STATUS_OK && report->message)
        kb_search_log(engine, KB_LOG_WARNING, "#%d: %s", candidate, report->message);
}

kb_id kb_trials_most_promising(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    kb_id chosen = row->trial;
    double least_us = INFINITY;
    for (kb_id id = row->last_trial; id != KB_NONE; id = kb_state_trial(state, id)->previous) {
        const kb_verdict_event *last =
            &state->verdicts.items[kb_state_trial(state, id)->last_verdict].is;
        if (last->status == KB_STATUS_OK && last->time_us < least_us) {
            chosen = id;
            least_us = last->time_us;
        }
    }
    return chosen;
}

/* Making trials, and sending their jobs. */

static uint64_t key_of(const kb_state *state, kb_id trial)
{
    const kb_trial *row = kb_state_trial(state, trial);
    return kb_hash_text(row->config, kb_state_candidate(state, row->candidate)->source);
}

void kb_trials_on_event(kb_engine *engine, const kb_event *event)
{
    if (event->kind != KB_EVENT_TRIAL)
        return;
    uint64_t key = key_of(engine->state, event->trial.id);
    if (kb_map_get(&engine->trials.first_trial, key) == KB_NONE)
        kb_map_set(&engine->trials.first_trial, key, event->trial.id);
}

static void record_activity(kb_engine *engine, kb_id trial, kb_activity activity)
{
    kb_activity_event event = {.trial = trial, .activity = activity};
    if (kb_state_trial(engine->state, trial)->activity != activity)
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_ACTIVITY, .activity = event});
}

static void free_job(void *item)
{
    kb_queued_job *job = item;
    free(job->duplicates.items);
    free(job->stall);
    free(job);
}

const kb_queued_job *kb_trials_enqueue(kb_engine *engine, kb_id trial, kb_job_kind kind,
                                       bool urgent)
{
    kb_queued_job *job = KB_NEW(kb_queued_job);
    *job = (kb_queued_job){.kind = kind, .trial = trial, .urgent = urgent};
    kb_queue_push(urgent ? engine->trials.urgent : engine->trials.backlog, job);
    record_activity(engine, trial, KB_ACTIVITY_QUEUED);
    return job;
}

static void evaluate(kb_engine *engine, kb_id trial)
{
    /* A candidate without a step is the start or the user's, so it goes ahead of the search. */
    bool urgent = kb_state_candidate_of(engine->state, trial)->step == KB_NONE;
    kb_trials_enqueue(engine, trial, KB_JOB_EVALUATE, urgent);
}

kb_id kb_engine_record_candidate(kb_engine *engine, kb_candidate_event candidate)
{
    candidate.id = KB_LAST_ID(engine->state->candidates) + 1;
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_CANDIDATE, .candidate = candidate});
    return candidate.id;
}

static kb_id record_trial(kb_engine *engine, kb_id candidate, const char *config)
{
    kb_trial_event trial = {KB_LAST_ID(engine->state->trials) + 1, candidate, config};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_TRIAL, .trial = trial});
    return trial.id;
}

kb_id kb_trials_add(kb_engine *engine, kb_id candidate, const char *config, bool urgent)
{
    kb_id trial = record_trial(engine, candidate, config);
    kb_trials_enqueue(engine, trial, KB_JOB_EVALUATE, urgent);
    return trial;
}

kb_id kb_trials_add_candidate(kb_engine *engine, kb_candidate_event candidate, const char *source,
                              const char *config)
{
    candidate.source = kb_engine_keep_text(engine, source);
    kb_id id = kb_engine_record_candidate(engine, candidate);

    /* A kernel whose //@ lines do not parse has no defaults. The evaluator will say what is
     * wrong. */
    kb_kernel *kernel = config ? NULL : kb_search_kernel(engine, id);
    char *defaults = kernel ? kb_config_format(kernel, &(kb_config){0}) : kb_strdup("");
    evaluate(engine, record_trial(engine, id, config ? config : defaults));
    free(defaults);
    kb_kernel_free(kernel);
    return id;
}

void kb_trials_add_failure(kb_engine *engine, kb_candidate_event candidate, const char *message)
{
    kb_id trial = record_trial(engine, kb_engine_record_candidate(engine, candidate), "");
    /* The verdict names no device, so it holds on all of them. */
    kb_verdict_event verdict = kb_no_verdict;
    verdict.trial = trial;
    verdict.status = KB_STATUS_INVALID;
    record_explained(engine, verdict, message, message);
}

void kb_search_measure(kb_engine *engine, kb_id candidate)
{
    const kb_state *state = engine->state;
    if (candidate == KB_NONE || kb_state_candidate(state, candidate)->status != KB_STATUS_PENDING)
        return;
    kb_id trial = kb_trials_most_promising(state, candidate);
    if (kb_state_trial(state, trial)->activity == KB_ACTIVITY_IDLE)
        kb_trials_enqueue(engine, trial, KB_JOB_EVALUATE, true);
}

void kb_trials_requeue_unfinished(kb_engine *engine)
{
    for (kb_id id = 1; id <= KB_LAST_ID(engine->state->trials); id++) {
        if (kb_state_trial(engine->state, id)->last_verdict == KB_NONE)
            evaluate(engine, id);
    }
}

static void put_back(kb_engine *engine, kb_queued_job *job)
{
    KB_EACH (duplicate, job->duplicates)
        evaluate(engine, *duplicate);
    job->duplicates.count = 0;
    free(job->stall);
    job->stall = NULL;
    kb_queue_push_front(job->urgent ? engine->trials.urgent : engine->trials.backlog, job);
    record_activity(engine, job->trial, KB_ACTIVITY_QUEUED);
}

void kb_trials_requeue_sent(kb_engine *engine)
{
    while (engine->trials.sent.count > 0)
        put_back(engine, engine->trials.sent.items[--engine->trials.sent.count]);
}

/* If an earlier trial has the same source and configuration, this one takes its verdict, now or
 * when that comes. Gives false if the trial has to be evaluated itself. */
static bool share_result_of_duplicate(kb_engine *engine, kb_id trial)
{
    const kb_state *state = engine->state;
    kb_id duplicate = (kb_id)kb_map_get(&engine->trials.first_trial, key_of(state, trial));
    if (duplicate == trial || !kb_setting_flag(&engine->settings, &kb_option_dedup))
        return false;
    if (kb_state_verdict(state, duplicate, state->device)->status != KB_STATUS_PENDING) {
        copy_verdict(engine, trial, duplicate);
        return true;
    }
    KB_EACH (job, engine->trials.sent) {
        if ((*job)->trial == duplicate && (*job)->kind == KB_JOB_EVALUATE) {
            KB_PUSH((*job)->duplicates, trial);
            return true;
        }
    }
    return false;
}

static const char *file_of(const kb_engine *engine, kb_id trial)
{
    bool is_start = kb_state_candidate_of(engine->state, trial)->id == KB_START;
    return is_start ? engine->task->start.name : KB_KERNEL_FILE;
}

/* The search's own trials are not worth beginning once its time is up. A confirmation does not hold
 * up the next one for the baseline, which can take seconds to compile. */
static double patience_for(const kb_engine *engine, const kb_queued_job *job)
{
    bool confirms = job->kind == KB_JOB_CONFIRM;
    if (confirms && (engine->out_of_time || kb_trials_are_coming(engine)))
        return DBL_MIN;
    if ((job->urgent && !confirms) || isinf(engine->deadline))
        return 0;
    return fmax(engine->deadline - kb_clock_now(), DBL_MIN);
}

/* Somebody waits for a candidate's first verdict, but not for each trial of its tuning. */
static bool goes_first(const kb_state *state, const kb_queued_job *job)
{
    const kb_trial *trial = kb_state_trial(state, job->trial);
    bool is_tuning = job->kind == KB_JOB_EVALUATE && trial->previous != KB_NONE &&
                     kb_state_candidate(state, trial->candidate)->is_tuning;
    return job->urgent && !is_tuning;
}

static void send(kb_engine *engine, kb_queued_job *job)
{
    const kb_state *state = engine->state;
    job->ticket = ++engine->last_ticket;
    job->rival = job->kind == KB_JOB_CONFIRM ? kb_confirmation_rival(engine, job->trial) : KB_NONE;

    const kb_candidate *candidate = kb_state_candidate_of(state, job->trial);
    kb_buffer source = {0};
    kb_buffer rival_source = {0};
    kb_error err;
    int status = kb_texts_read(&source, engine->texts, candidate->source, &err);
    if (status == KB_OK)
        status = kb_texts_read(&rival_source, engine->texts,
                               kb_state_candidate_of(state, job->rival)->source, &err);
    kb_job request = {
        .ticket = job->ticket,
        .kind = job->kind,
        .urgent = goes_first(state, job),
        .file = file_of(engine, job->trial),
        .source = kb_buffer_text(&source),
        .config = kb_state_trial(state, job->trial)->config,
        .rival_source = rival_source.data,
        .rival_file = file_of(engine, job->rival),
        .rival_config = kb_state_trial(state, job->rival)->config,
        .rival_us = kb_state_verdict(state, job->rival, state->device)->time_us,
        .best_us = job->urgent ? NAN : kb_confirmation_time_to_beat(engine),
        .is_from_agent = candidate->descends_from_agent,
        .patience = patience_for(engine, job),
    };
    job->may_lack_baseline = request.patience > 0;
    KB_PUSH(engine->trials.sent, job);
    /* A source that cannot be read is not the kernel's fault, so it blocks the search and gets no
     * verdict. */
    if (status == KB_OK)
        engine->devices.evaluator->submit(engine->devices.evaluator, &request);
    else
        kb_post_text(engine->inbox, KB_MESSAGE_DEVICE_FAILED, request.ticket, err.message);
    kb_buffer_free(&rival_source);
    kb_buffer_free(&source);
}

static void send_unless_duplicate(kb_engine *engine, kb_queued_job *job)
{
    if (job->kind == KB_JOB_EVALUATE && share_result_of_duplicate(engine, job->trial))
        free_job(job);
    else
        send(engine, job);
}

void kb_trials_dispatch(kb_engine *engine)
{
    kb_trials *trials = &engine->trials;
    const kb_evaluator *evaluator = engine->devices.evaluator;
    if (!evaluator || engine->devices.is_down)
        return;
    for (kb_queued_job *job; (job = kb_queue_pop(trials->urgent, 0));)
        send_unless_duplicate(engine, job);
    if (!kb_engine_may_work(engine, KB_NONE))
        return;

    size_t waiting = kb_queue_length(trials->backlog);
    for (; waiting > 0 && trials->sent.count < evaluator->capacity; waiting--) {
        kb_queued_job *job = kb_queue_pop(trials->backlog, 0);
        if (kb_engine_may_work(engine, kb_state_candidate_of(engine->state, job->trial)->step))
            send_unless_duplicate(engine, job);
        else
            kb_queue_push(trials->backlog, job);
    }
}

static void finish_job(kb_engine *engine, kb_queued_job *job, const kb_result *result)
{
    if (job->kind == KB_JOB_INSPECT) {
        record_inspection(engine, job->trial, &result->report);
        record_activity(engine, job->trial, KB_ACTIVITY_IDLE);
        /* If the search has moved meanwhile, this job kept it from being measured on the new
         * device. */
        kb_search_measure(engine, kb_state_trial(engine->state, job->trial)->candidate);
    } else if (job->kind == KB_JOB_CONFIRM) {
        kb_confirmation_decide(engine, job, result);
    } else {
        kb_trials_record_report(engine, job->trial, &result->report, false);
        kb_confirmation_enqueue(engine, job->trial);
    }
    KB_EACH (duplicate, job->duplicates)
        copy_verdict(engine, *duplicate, job->trial);
    kb_commands_end_job(engine, job);
    free_job(job);
}

static void set_stall(kb_engine *engine, kb_queued_job *job, const char *cause)
{
    bool was_stalled = kb_trials_stall(engine) != NULL;
    free(job->stall);
    job->stall = cause ? kb_text_printable(cause) : NULL;
    if (cause && !was_stalled)
        kb_search_log(engine, KB_LOG_ERROR, "the search stalls: %s", cause);
    else if (was_stalled && !kb_trials_stall(engine))
        kb_search_log(engine, KB_LOG_INFO, "the machine works again, and the search goes on");
}

void kb_trials_handle(kb_engine *engine, const kb_message *message)
{
    kb_trials *trials = &engine->trials;
    size_t index = 0;
    while (index < trials->sent.count && trials->sent.items[index]->ticket != message->ticket)
        index++;
    if (index == trials->sent.count)
        return; /* The message is from a device that has been left. */

    kb_queued_job *job = trials->sent.items[index];
    if (message->kind == KB_MESSAGE_ACTIVITY) {
        if (message->activity == KB_ACTIVITY_QUEUED)
            set_stall(engine, job, message->text);
        record_activity(engine, job->trial, message->activity);
        return;
    }
    trials->sent.items[index] = trials->sent.items[--trials->sent.count];
    if (message->kind != KB_MESSAGE_RESULT) {
        engine->devices.is_down = true;
        kb_engine_block(engine, message->text);
    }
    if (message->result && message->result->report.verdict.status != KB_STATUS_PENDING)
        finish_job(engine, job, message->result);
    else
        put_back(engine, job);
}

static bool has_sent(const kb_engine *engine, bool urgent)
{
    KB_EACH (job, engine->trials.sent) {
        if ((*job)->urgent == urgent)
            return true;
    }
    return false;
}

bool kb_trials_are_busy(const kb_engine *engine)
{
    return has_sent(engine, true) || (!engine->out_of_time && has_sent(engine, false));
}

bool kb_trials_are_coming(const kb_engine *engine)
{
    return kb_engine_may_work(engine, KB_NONE) && has_sent(engine, false);
}

const char *kb_trials_stall(const kb_engine *engine)
{
    KB_EACH (job, engine->trials.sent) {
        if ((*job)->stall)
            return (*job)->stall;
    }
    return NULL;
}

void kb_trials_free(kb_trials *trials)
{
    kb_queue_free(trials->backlog, free_job);
    kb_queue_free(trials->urgent, free_job);
    KB_EACH (job, trials->sent)
        free_job(*job);
    free(trials->sent.items);
    kb_map_free(&trials->first_trial);
}
