/* What each command does, and when it is answered. */
#include <string.h>

#include "core/engine/internal.h"

/* A command that has been taken on, and has no answer yet. */
typedef struct kb_pending_command {
    kb_command command;
    kb_id candidate;          /* The one that the command made, or else the one that it named. */
    const kb_queued_job *job; /* The job that it waits for; NULL once that is back. */
} pending_command;

static void record_mode(kb_engine *engine, kb_id chain, kb_mode mode)
{
    const kb_state *state = engine->state;
    if (mode != (chain == KB_NONE ? state->mode : kb_state_chain(state, chain)->mode))
        kb_engine_record(engine, (kb_event){.kind = KB_EVENT_MODE, .mode = {chain, mode}});
}

static void set_mode(kb_engine *engine, const kb_command *command)
{
    record_mode(engine, command->chain, command->mode);
    if (command->chain != KB_NONE)
        return;
    engine->stepping = false;
    if (command->mode == KB_MODE_RUNNING)
        kb_engine_lift_block(engine);
}

/* If a step is open already, the single step finishes the oldest such step and opens no new one. */
static void take_one_step(kb_engine *engine, kb_id wanted_chain)
{
    record_mode(engine, KB_NONE, KB_MODE_PAUSED);
    kb_engine_lift_block(engine);
    engine->stepping = true;
    engine->stepping_chain = wanted_chain;
    engine->stepped_step = KB_NONE;
    KB_EACH (chain, engine->state->chains) {
        if (chain->open_steps.count == 0 || (wanted_chain != KB_NONE && chain->id != wanted_chain))
            continue;
        kb_id oldest = chain->open_steps.items[0];
        if (engine->stepped_step == KB_NONE || oldest < engine->stepped_step)
            engine->stepped_step = oldest;
    }
}

static void extend(kb_engine *engine, int32_t amount)
{
    const kb_state *state = engine->state;
    bool was_timed = engine->out_of_time && state->budget == KB_UNLIMITED;
    int64_t total = (int64_t)(was_timed ? state->spent : state->budget) + KB_MAX(amount, 0);
    engine->out_of_time = false;
    kb_budget_event budget = {(int32_t)KB_MIN(total, KB_UNLIMITED)};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_BUDGET, .budget = budget});
}

static kb_id submit(kb_engine *engine, const kb_command *command)
{
    if (*command->author.text)
        return kb_submissions_add(engine, command);
    kb_candidate_event candidate = {
        .origin = KB_ORIGIN_USER,
        .chain = kb_state_candidate(engine->state, command->candidate)->chain,
        .parent = command->candidate != KB_NONE ? command->candidate : KB_START,
    };
    return kb_trials_add_candidate(engine, candidate, command->text, NULL);
}

static void hint(kb_engine *engine, const kb_command *command)
{
    if (command->chain == KB_NONE)
        kb_search_note(engine, KB_NONE, KB_TOPIC_HINT, NULL, command->text);
    else
        kb_search_note(engine, KB_NONE, KB_TOPIC_DIRECTION,
                       kb_label_format("%d", command->chain).text, command->text);
}

static void mark(kb_engine *engine, const kb_command *command, kb_mark which)
{
    kb_mark_event event = {command->candidate, which, command->is_set};
    kb_engine_record(engine, (kb_event){.kind = KB_EVENT_MARK, .mark = event});
    if (which == KB_MARK_BAN)
        kb_confirmation_rescan(engine);
    else if (command->is_set)
        kb_search_measure(engine, command->candidate);
}

/* Says why the command cannot be carried out, or gives NULL if it can. */
static const char *why_refused(const kb_engine *engine, const kb_command *command)
{
    const kb_state *state = engine->state;
    if (command->candidate < 0 || command->candidate > KB_LAST_ID(state->candidates))
        return "there is no such candidate";
    if (command->chain < 0 || command->chain > KB_LAST_ID(state->chains))
        return "there is no such chain";

    const kb_candidate *candidate = kb_state_candidate(state, command->candidate);
    switch (command->kind) {
    case KB_COMMAND_SUBMIT:
        return kb_submissions_why_refused(engine, command);
    case KB_COMMAND_PIN:
        if (!command->is_set)
            return candidate->pinned ? NULL : "it is not pinned";
        if (state->pins.count >= KB_MAX_IDS / 2)
            return "too many candidates are pinned already";
        return kb_candidate_is_usable(candidate) ? NULL : "only a correct kernel can be pinned";
    case KB_COMMAND_BAN:
        return command->candidate > KB_START ? NULL : "the start cannot be banned";
    case KB_COMMAND_RESTART:
    case KB_COMMAND_TUNE:
        if (!kb_candidate_is_usable(candidate))
            return "it is not correct, or it is banned";
        if (command->kind == KB_COMMAND_TUNE && !*kb_state_config(state, candidate->id))
            return "it has no //@ tune line";
        return NULL;
    case KB_COMMAND_RETIME:
    case KB_COMMAND_INSPECT:
    case KB_COMMAND_AWAIT:
        return candidate->source != 0 ? NULL : "it has no source";
    default:
        return NULL;
    }
}

/* Starts the command's work, and returns what its answer has to wait for. */
static pending_command carry_out(kb_engine *engine, const kb_command *command)
{
    pending_command pending = {.command = *command, .candidate = command->candidate};
    pending.command.text = NULL; /* The text belongs to the message, which is freed next. */
    kb_id trial = kb_state_candidate(engine->state, command->candidate)->trial;
    switch (command->kind) {
    case KB_COMMAND_SET_MODE:
        set_mode(engine, command);
        break;
    case KB_COMMAND_STEP:
        take_one_step(engine, command->chain);
        break;
    case KB_COMMAND_EXTEND:
        extend(engine, command->amount);
        break;
    case KB_COMMAND_SUBMIT:
        pending.candidate = submit(engine, command);
        break;
    case KB_COMMAND_PIN:
        mark(engine, command, KB_MARK_PIN);
        break;
    case KB_COMMAND_BAN:
        mark(engine, command, KB_MARK_BAN);
        break;
    case KB_COMMAND_HINT:
        hint(engine, command);
        break;
    case KB_COMMAND_RESTART:
        kb_search_restart(engine, command->candidate);
        break;
    case KB_COMMAND_DEVICE:
        kb_commands_fail_opening(engine, "another device was chosen before it was open");
        kb_devices_switch(engine, command->text);
        break;
    case KB_COMMAND_RETIME:
        pending.job = kb_trials_enqueue(engine, trial, KB_JOB_CONFIRM, true);
        break;
    case KB_COMMAND_INSPECT:
        if (kb_state_device(engine->state))
            kb_search_note(engine, command->candidate, KB_TOPIC_INSPECTING,
                           kb_state_device(engine->state)->name, NULL);
        pending.job = kb_trials_enqueue(engine, trial, KB_JOB_INSPECT, true);
        break;
    case KB_COMMAND_TUNE:
        pending.candidate = kb_tuning_request(engine, command->candidate);
        break;
    case KB_COMMAND_WIND_DOWN:
        engine->winding_down = true;
        break;
    case KB_COMMAND_AWAIT:
        kb_search_measure(engine, command->candidate);
        break;
    case KB_COMMAND_PROBE:  /* probes.c answers this one. */
    case KB_COMMAND_EXPORT: /* app/commands.c does the rest itself. */
    case KB_COMMAND_APPLY:
    case KB_COMMAND_TASK:
    case KB_COMMAND_HISTORY:
        break;
    }
    return pending;
}

void kb_commands_refuse(const kb_command *command, const char *reason)
{
    kb_answer answer = {
        .has_failed = true, .candidate = command->candidate, .text = (char *)reason};
    kb_command_answer(command, answer);
}

void kb_commands_run(kb_engine *engine, const kb_command *command)
{
    const char *reason = why_refused(engine, command);
    /* No person may be there to go on after the device has failed, so an agent's call tries it
     * again. */
    if (*command->author.text && engine->devices.is_down)
        kb_engine_lift_block(engine);
    if (!reason && command->kind == KB_COMMAND_PROBE) {
        kb_probes_add(engine, command);
    } else if (!reason) {
        pending_command pending = carry_out(engine, command);
        KB_PUSH(engine->pending_commands, pending);
    } else {
        if (!*command->author.text)
            kb_search_log(engine, KB_LOG_WARNING, "#%d: %s", command->candidate, reason);
        kb_commands_refuse(command, reason);
    }
}

void kb_commands_end_job(kb_engine *engine, const kb_queued_job *job)
{
    KB_EACH (pending, engine->pending_commands) {
        if (pending->job == job)
            pending->job = NULL;
    }
}

static bool is_done(const kb_engine *engine, const pending_command *pending)
{
    const kb_candidate *candidate = kb_state_candidate(engine->state, pending->candidate);
    switch (pending->command.kind) {
    case KB_COMMAND_SUBMIT:
        return candidate->status != KB_STATUS_PENDING || candidate->author;
    case KB_COMMAND_AWAIT:
        return kb_submissions_is_settled(engine, candidate->id);
    case KB_COMMAND_TUNE:
        return !candidate->is_tuning;
    case KB_COMMAND_DEVICE:
        return !engine->devices.opening;
    default:
        return pending->job == NULL;
    }
}

/* Answers one pending command and takes it off the list. `failure` is NULL for success. */
static void answer(kb_engine *engine, size_t index, const char *failure)
{
    kb_pending_commands *list = &engine->pending_commands;
    pending_command *pending = &list->items[index];
    kb_command_answer(&pending->command, (kb_answer){.has_failed = failure != NULL,
                                                     .candidate = pending->candidate,
                                                     .seq = engine->state->seq,
                                                     .text = (char *)failure});
    list->count--;
    memmove(pending, pending + 1, (list->count - index) * sizeof *pending);
}

void kb_commands_fail_opening(kb_engine *engine, const char *failure)
{
    for (size_t i = 0; i < engine->pending_commands.count;) {
        if (engine->pending_commands.items[i].command.kind == KB_COMMAND_DEVICE)
            answer(engine, i, failure);
        else
            i++;
    }
}

void kb_commands_answer(kb_engine *engine, const char *why_unfinished)
{
    for (size_t i = 0; i < engine->pending_commands.count;) {
        const pending_command *pending = &engine->pending_commands.items[i];
        if (is_done(engine, pending))
            answer(engine, i, NULL);
        else if (why_unfinished)
            answer(engine, i, why_unfinished);
        else if (*pending->command.author.text && engine->devices.is_down)
            answer(engine, i, engine->block);
        else
            i++;
    }
}
