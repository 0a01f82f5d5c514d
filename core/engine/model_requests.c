/* The way of a step from its prompt, through requests to the model, to stored replies and their
 * candidates. */
#include <math.h>
#include <string.h>

#include "core/engine/internal.h"
#include "core/options.h"

/* When reply after reply holds no kernel, the search pauses before it has spent its budget on
 * them. */

enum {
    /* The search pauses after this many replies that were cut off, refused, or failed in the same
     * way. Each usable reply so far allows one more, up to the second number. */
    FEWEST_ALIKE = 6,
    MOST_ALIKE = 24,

    /* A model whose mistakes vary may yet learn from later prompts, so it gets more tries. */
    MOST_FAILURES = 32,
};

#define AGENT_GAVE_NOTHING "the agent submitted no kernel, and left none in its file"

static char *name_remedy(const kb_unusable_replies *unusable, const kb_reply *reply,
                         const char *failure)
{
    if (strcmp(failure, AGENT_GAVE_NOTHING) == 0)
        return kb_format("the last %d agents submitted no kernel; their replies in the session say "
                         "why. They may need a higher --agent-cost or --model-timeout",
                         unusable->failures);
    if (reply->refusal)
        return kb_format("the last %d replies held no kernel; %s. Go on with another --model, or "
                         "change what the service objects to in the task",
                         unusable->failures, failure);
    if (reply->truncated)
        return kb_format(
            "the last %d replies held no kernel, being cut off at the limit on their "
            "length. Go on with a higher --max-tokens or a lower --effort; a server of "
            "your own may need a larger context",
            unusable->failures);
    return kb_format("the last %d replies held no kernel; %s. Go on with another --model, or with "
                     "--no-edits if it is the edits that fail",
                     unusable->failures, failure);
}

static void count_alike(kb_unusable_replies *unusable, const char *failure)
{
    bool is_alike = unusable->last_failure && strcmp(unusable->last_failure, failure) == 0;
    unusable->alike = is_alike ? unusable->alike + 1 : 1;
    free(unusable->last_failure);
    unusable->last_failure = kb_strdup(failure);
}

static void forget_failures(kb_unusable_replies *unusable)
{
    free(unusable->remedy);
    free(unusable->last_failure);
    *unusable =
        (kb_unusable_replies){.usable = unusable->usable, .newest_usable = unusable->newest_usable};
}

static void count_reply(kb_unusable_replies *unusable, uint64_t ticket, const kb_reply *reply,
                        const char *failure)
{
    if (!failure) {
        forget_failures(unusable);
        unusable->usable++;
        unusable->newest_usable = KB_MAX(unusable->newest_usable, ticket);
        return;
    }
    /* A failure of a request that was sent before the last usable one does not count. The longest
     * replies of a batch come last, so those that are cut off would look like a run of failures. */
    if (ticket < unusable->newest_usable)
        return;
    unusable->failures++;
    unusable->stopped += reply->refusal || reply->truncated;
    count_alike(unusable, failure);
    int32_t allowed = KB_MIN(FEWEST_ALIKE + unusable->usable, MOST_ALIKE);
    bool is_repeating = unusable->stopped >= allowed || unusable->alike >= allowed;
    if (!unusable->remedy && (is_repeating || unusable->failures >= MOST_FAILURES))
        unusable->remedy = name_remedy(unusable, reply, failure);
}

/* Requests and their replies. */

static void record_activity(kb_engine *engine, const kb_pending_request *asked,
                            kb_activity activity, const char *text)
{
    kb_activity_event event = {KB_NONE, asked->step, asked->sample, activity, text};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_ACTIVITY, .activity = event});
}

static void enqueue(kb_engine *engine, kb_id step, int32_t sample)
{
    kb_pending_request asked = {.step = step, .sample = sample, .most_cost = NAN};
    kb_queue_push(engine->requests.backlog, kb_memdup(&asked, sizeof asked));
    record_activity(engine, &asked, KB_ACTIVITY_QUEUED, NULL);
}

/* An agent gets one parent. That is the first, unless some are pinned, which then take turns. */
static kb_ids choose_parents(const kb_engine *engine, const kb_step_request *wanted)
{
    if (!engine->requests.model->is_agent || wanted->kind == KB_STEP_CONSULT)
        return wanted->parents;
    kb_ids pinned = {0};
    for (int32_t i = 0; i < wanted->parents.count; i++) {
        if (kb_state_candidate(engine->state, wanted->parents.items[i])->pinned)
            kb_ids_add(&pinned, wanted->parents.items[i]);
    }
    if (pinned.count == 0)
        return (kb_ids){1, {wanted->parents.items[0]}};
    return (kb_ids){1, {pinned.items[KB_LAST_ID(engine->state->steps) % pinned.count]}};
}

/* Takes the strategy's facts, and gives them back with the engine's own. */
static cJSON *complete_facts(const kb_engine *engine, const kb_step_request *wanted)
{
    cJSON *facts = wanted->facts ? wanted->facts : cJSON_CreateObject();
    char *direction =
        kb_texts_get(engine->texts, kb_state_chain(engine->state, wanted->chain)->direction);
    kb_json_add_string(facts, "direction", direction);
    free(direction);
    cJSON_AddBoolToObject(facts, "wants_kernel", wanted->kind != KB_STEP_CONSULT);
    kb_json_add_integer(facts, "most_submissions",
                        kb_setting_integer(&engine->settings, &kb_option_agent_submissions));
    return facts;
}

kb_id kb_search_ask(kb_engine *engine, const kb_step_request *wanted)
{
    kb_model *model = engine->requests.model;
    cJSON *facts = complete_facts(engine, wanted);
    kb_prompt_request request = {
        .role = wanted->role,
        .parents = choose_parents(engine, wanted),
        .failed = wanted->failed,
        .facts = facts,
        .state = engine->state,
        .task = engine->task,
        .texts = engine->texts,
        .tells_bottleneck = kb_setting_flag(&engine->settings, &kb_option_bottleneck),
        .rewrites_are_tuned = kb_tuning_is_on(&engine->settings),
        .tuning_trials = kb_tuning_trials(engine),
    };
    char *prompt = NULL;
    kb_error err;
    int status = model->compose(&prompt, model, &request, &err);
    cJSON_Delete(facts);
    if (status != KB_OK) {
        kb_engine_block(engine, err.message);
        return KB_NONE;
    }

    kb_step_event step = {
        .chain = wanted->chain,
        .kind = wanted->kind,
        .role = wanted->role,
        .samples = wanted->samples,
        .parents = request.parents,
        .prompt = kb_engine_keep_text(engine, prompt),
    };
    free(prompt);
    kb_id id = kb_engine_open_step(engine, step);
    for (int32_t sample = 0; sample < step.samples; sample++)
        enqueue(engine, id, sample);
    return id;
}

static bool awaits_kernel(const kb_engine *engine, kb_id step)
{
    return kb_state_step(engine->state, step)->kind != KB_STEP_CONSULT;
}

/* Turns a stored reply into a candidate. If the reply holds no kernel, the candidate is rejected at
 * once, and the function fails with the reason. */
static int read_reply(kb_engine *engine, kb_id step_id, int32_t sample, const char *refusal,
                      kb_error *err)
{
    const kb_step *step = kb_state_step(engine->state, step_id);
    kb_model *model = engine->requests.model;
    kb_candidate_event candidate = {
        .origin = KB_ORIGIN_MODEL,
        .chain = step->chain,
        .step = step_id,
        .sample = sample,
        .parent = step->parents.items[0],
    };
    char *reply = kb_texts_get(engine->texts, step->samples[sample].reply);
    char *base = kb_texts_kernel(engine->texts, engine->state, candidate.parent);
    char *source = NULL;
    int status = model->read(&source, model, reply, step->samples[sample].truncated, base, err);
    if (status != KB_OK && model->is_agent)
        kb_error_set(err, status, AGENT_GAVE_NOTHING);
    else if (status != KB_OK && refusal)
        kb_error_set(err, status, "the request was refused (%.*s)",
                     KB_SPAN_ARGS(kb_span_trim(kb_span_of(refusal))));
    if (status == KB_OK)
        kb_trials_add_candidate(engine, candidate, source, NULL);
    else
        kb_trials_add_failure(engine, candidate, err->message);
    free(source);
    free(base);
    free(reply);
    return status;
}

void kb_model_requests_requeue_unfinished(kb_engine *engine)
{
    for (kb_id id = 1; id <= KB_LAST_ID(engine->state->steps); id++) {
        const kb_step *step = kb_state_step(engine->state, id);
        if (step->closed || step->kind == KB_STEP_TUNE)
            continue;
        bool may_read = engine->requests.model && awaits_kernel(engine, id);
        for (int32_t i = 0; i < step->sample_count; i++) {
            kb_error recorded;
            if (!step->samples[i].answered)
                enqueue(engine, id, i);
            else if (step->samples[i].candidate == KB_NONE && step->samples[i].last_submission)
                KB_PUSH(engine->ended_agents, (kb_pending_request){.step = id, .sample = i});
            else if (may_read && step->samples[i].candidate == KB_NONE)
                read_reply(engine, id, i, NULL, &recorded);
        }
    }
}

static kb_request make_request(const kb_engine *engine, const kb_pending_request *asked)
{
    const kb_state *state = engine->state;
    const kb_step *step = kb_state_step(state, asked->step);
    const kb_model *model = engine->requests.model;
    int32_t samples = (int32_t)kb_setting_integer(&engine->settings, &kb_option_samples);
    bool has_parent = model->is_agent && awaits_kernel(engine, asked->step);
    return (kb_request){
        .ticket = asked->ticket,
        .name = kb_state_request_name(state, asked->step, asked->sample),
        .role = step->role,
        .prompt = kb_texts_expand(engine->texts, step->prompt),
        .parent = has_parent ? kb_texts_kernel(engine->texts, state, step->parents.items[0]) : NULL,
        .is_python = engine->task->start.is_python,
        .number = (asked->step - 1) % KB_MAX_SAMPLES * KB_MAX(samples, step->sample_count) +
                  asked->sample,
        .has_direction = step->direction != 0,
        .session = model->session,
    };
}

static void free_request(kb_request *request)
{
    free((char *)request->name);
    free((char *)request->prompt);
    free((char *)request->parent);
}

static void send_request(kb_engine *engine, kb_pending_request asked)
{
    asked.ticket = ++engine->last_ticket;
    asked.submissions = 0;
    KB_PUSH(engine->requests.sent, asked);
    kb_request request = make_request(engine, &asked);
    engine->requests.model->ask(engine->requests.model, &request);
    record_activity(engine, &asked, KB_ACTIVITY_ASKING, NULL);
    free_request(&request);
}

/* The dollars that --max-cost leaves if every request that is out costs the most that it can. NaN
 * if there is no cost budget. */
static double dollars_free(const kb_engine *engine)
{
    double dollars =
        kb_setting_real(&engine->settings, &kb_option_max_cost) - engine->requests.spent;
    KB_EACH (asked, engine->requests.sent)
        dollars -= fmax(asked->most_cost, 0);
    return dollars;
}

static double estimate_most_cost(const kb_engine *engine, const kb_pending_request *asked)
{
    kb_model *model = engine->requests.model;
    if (!model->quote)
        return 0;
    kb_request request = make_request(engine, asked);
    double most = model->quote(model, &request).most_cost;
    free_request(&request);
    return isnan(most) ? INFINITY : most;
}

static bool reserve_cost(kb_engine *engine, kb_pending_request *asked, double *dollars)
{
    if (isnan(*dollars))
        return true;
    if (isnan(asked->most_cost))
        asked->most_cost = estimate_most_cost(engine, asked);
    if (asked->most_cost <= *dollars) {
        *dollars -= asked->most_cost;
        return true;
    }
    const char *limit = engine->requests.model->is_agent ? "--agent-cost" : "--max-tokens";
    if (!engine->requests.why_too_costly)
        engine->requests.why_too_costly =
            kb_format("--max-cost leaves $%.4f, and a request can cost $%.4f at this %s",
                      fmax(*dollars, 0), asked->most_cost, limit);
    return false;
}

void kb_model_requests_dispatch(kb_engine *engine)
{
    kb_model_requests *requests = &engine->requests;
    if (!requests->model || !kb_engine_may_work(engine, KB_NONE))
        return;
    size_t waiting = kb_queue_length(requests->backlog);
    if (waiting == 0 || requests->sent.count >= requests->model->capacity)
        return;
    if (requests->unusable.remedy && engine->state->made < engine->state->budget) {
        /* A request that is still out may yet bring a kernel, so the pause waits for them all. */
        if (!kb_model_requests_is_busy(engine)) {
            kb_engine_block(engine, requests->unusable.remedy);
            forget_failures(&requests->unusable);
        }
        return;
    }

    free(requests->why_too_costly);
    requests->why_too_costly = NULL;

    /* Open steps may have claimed more samples than the budget allows, if it was lowered since. */
    int32_t room = engine->state->budget - engine->state->made;
    KB_EACH (asked, requests->sent)
        room -= awaits_kernel(engine, asked->step);
    double dollars = dollars_free(engine);
    for (; waiting > 0 && requests->sent.count < requests->model->capacity; waiting--) {
        kb_pending_request *next = kb_queue_pop(requests->backlog, 0);
        bool spends = awaits_kernel(engine, next->step);
        if (!kb_engine_may_work(engine, next->step) || (spends && room <= 0) ||
            !reserve_cost(engine, next, &dollars)) {
            kb_queue_push(requests->backlog, next);
            continue;
        }
        room -= spends;
        send_request(engine, *next);
        free(next);
    }
}

static void record_reply(kb_engine *engine, const kb_pending_request *asked, const kb_reply *reply)
{
    kb_reply_event event = {
        .step = asked->step,
        .sample = asked->sample,
        .text = kb_engine_keep_text(engine, reply->text),
        .reasoning = kb_engine_keep_text(engine, reply->reasoning),
        .model = reply->model,
        .truncated = reply->truncated,
        .input_tokens = reply->input_tokens,
        .cached_tokens = reply->cached_tokens,
        .output_tokens = reply->output_tokens,
        .cost = reply->cost,
    };
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_REPLY, .reply = event});
    kb_journal_flush(engine->journal);
}

static void record_failed_try(kb_engine *engine, const kb_reply *loss)
{
    engine->requests.spent += loss->most_cost;
    kb_label amounts =
        kb_label_format("%.9g %.0f %.0f", loss->cost, loss->input_tokens, loss->output_tokens);
    kb_search_note(engine, KB_NONE, KB_TOPIC_LOST, amounts.text, NULL);
}

/* Such an agent is most likely not installed or not logged in, which no further one would mend. */
static void take_back_from_failed_agent(kb_engine *engine, const kb_pending_request *asked,
                                        kb_reply reply)
{
    reply.most_cost = reply.cost;
    if (reply.cost > 0)
        record_failed_try(engine, &reply);
    kb_engine_block(engine, reply.failure);
    enqueue(engine, asked->step, asked->sample);
}

static void take_kernel(kb_engine *engine, const kb_pending_request *asked, const kb_reply *reply)
{
    kb_unusable_replies *unusable = &engine->requests.unusable;
    kb_error err;
    int status = KB_OK;
    if (kb_state_step(engine->state, asked->step)->samples[asked->sample].last_submission) {
        KB_PUSH(engine->ended_agents, *asked);
    } else {
        status = read_reply(engine, asked->step, asked->sample, reply->refusal, &err);
        if (engine->requests.model->is_agent)
            kb_search_note(engine, KB_LAST_ID(engine->state->candidates), KB_TOPIC_AUTHOR,
                           reply->model, NULL);
    }
    count_reply(unusable, asked->ticket, reply, status == KB_OK ? NULL : err.message);
    /* With the budget spent there is nothing to pause, but the user still needs the remedy. */
    if (unusable->remedy && engine->state->made >= engine->state->budget)
        kb_search_log(engine, KB_LOG_WARNING, "%s", unusable->remedy);
}

static kb_pending_request *find_sent(kb_model_requests *requests, uint64_t ticket)
{
    KB_EACH (asked, requests->sent) {
        if (asked->ticket == ticket)
            return asked;
    }
    return NULL;
}

void kb_model_requests_handle(kb_engine *engine, const kb_message *message)
{
    kb_model_requests *requests = &engine->requests;
    kb_pending_request *sent = find_sent(requests, message->ticket);
    if (!sent)
        return;
    if (message->kind == KB_MESSAGE_STREAM) {
        record_activity(engine, sent, KB_ACTIVITY_ASKING, message->text);
        return;
    }
    if (message->kind == KB_MESSAGE_PARKED) {
        sent->parked = true;
        free(requests->parked_location);
        requests->parked_location = kb_text_printable(message->text);
        record_activity(engine, sent, KB_ACTIVITY_WAITING, NULL);
        return;
    }
    if (message->kind == KB_MESSAGE_REPLY && message->reply->is_lost) {
        record_failed_try(engine, message->reply);
        return;
    }

    kb_pending_request asked = *sent;
    *sent = requests->sent.items[--requests->sent.count];
    if (message->kind == KB_MESSAGE_REPLY && message->reply->failure && asked.submissions == 0) {
        take_back_from_failed_agent(engine, &asked, *message->reply);
    } else if (message->kind == KB_MESSAGE_REPLY) {
        double cost = message->reply->cost;
        requests->spent += isnan(cost) ? fmax(asked.most_cost, 0) : cost;
        record_reply(engine, &asked, message->reply);
        if (requests->model && awaits_kernel(engine, asked.step))
            take_kernel(engine, &asked, message->reply);
    } else {
        if (message->text)
            kb_engine_block(engine, message->text);
        enqueue(engine, asked.step, asked.sample);
    }
}

kb_pending_request *kb_model_requests_find(const kb_engine *engine, kb_id step, int32_t sample)
{
    KB_EACH (asked, engine->requests.sent) {
        if (asked->step == step && asked->sample == sample)
            return asked;
    }
    return NULL;
}

bool kb_model_requests_is_busy(const kb_engine *engine)
{
    KB_EACH (asked, engine->requests.sent) {
        if (!asked->parked)
            return true;
    }
    return false;
}

void kb_model_requests_free(kb_model_requests *requests)
{
    kb_queue_free(requests->backlog, free);
    free(requests->sent.items);
    forget_failures(&requests->unusable);
    free(requests->parked_location);
    free(requests->why_too_costly);
}
