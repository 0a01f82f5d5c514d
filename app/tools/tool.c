/* The five tools: the commands that each sends, and what it does with their answers. */
#include "app/tools/tool.h"

#include <math.h>

#include "app/commands.h"
#include "app/tools/answers.h"
#include "llm/providers/provider.h"
#include "llm/replies/reply.h"
#include "spec/kernel/source.h"

enum {
    LONGEST_AUTHOR = 24
};

const kb_option kb_option_parent = {
    .name = "parent",
    .type = KB_OPTION_ID,
    .placeholder = "ID",
    .help = "the candidate that this kernel was made from; by default your last correct one, or "
            "else the best",
    .least = 1,
    .most = INT32_MAX,
    .one_off = true,
};

const kb_option kb_option_candidate = {
    .name = "candidate",
    .type = KB_OPTION_ID,
    .placeholder = "ID",
    .help = "the number of a candidate",
    .least = 1,
    .most = INT32_MAX,
    .one_off = true,
};

const kb_option kb_option_quick = {
    .name = "quick",
    .type = KB_OPTION_FLAG,
    .help = "answer with the first verdict, and wait for no tuning, confirmation or profile",
    .one_off = true,
};

const kb_option kb_option_assembly = {
    .name = "assembly",
    .type = KB_OPTION_FLAG,
    .help = "give the assembly too",
    .one_off = true,
};

const kb_field kb_tool_request_fields[] = {
    KB_FIELD(kb_tool_request, tool, STRING),         KB_FIELD(kb_tool_request, source, STRING),
    KB_FIELD(kb_tool_request, candidate, ID),        KB_FIELD(kb_tool_request, is_quick, BOOL),
    KB_FIELD(kb_tool_request, wants_assembly, BOOL), KB_FIELD(kb_tool_request, author, STRING),
    KB_FIELD(kb_tool_request, sample, STRING),       KB_FIELD(kb_tool_request, submitted, ID),
    KB_FIELD(kb_tool_request, patience, REAL),       {0},
};

static const char *const outcome_names[] = {"progress", "news",       "done", "rejected",
                                            "failed",   "unfinished", NULL};

const kb_field kb_tool_reply_fields[] = {
    KB_ENUM_FIELD(kb_tool_reply, outcome, outcome_names),
    KB_FIELD(kb_tool_reply, text, STRING),
    KB_FIELD(kb_tool_reply, candidate, ID),
    KB_ENUM_FIELD(kb_tool_reply, status, kb_status_names),
    KB_FIELD(kb_tool_reply, time_us, REAL),
    KB_FIELD(kb_tool_reply, speedup, REAL),
    KB_FIELD(kb_tool_reply, is_estimate, BOOL),
    KB_FIELD(kb_tool_reply, is_best, BOOL),
    {0},
};

kb_tool_request kb_tool_request_of(const kb_tool *tool, const kb_settings *arguments)
{
    bool takes_parent = kb_options_include(tool->options, &kb_option_parent);
    const kb_option *named = takes_parent ? &kb_option_parent : &kb_option_candidate;
    return (kb_tool_request){
        .tool = tool->name,
        .candidate = (kb_id)kb_setting_integer(arguments, named),
        .is_quick = kb_setting_flag(arguments, &kb_option_quick),
        .wants_assembly = kb_setting_flag(arguments, &kb_option_assembly),
    };
}

/* Replies. */

kb_tool_reply *kb_tool_call_make_reply(const kb_tool_call *call, kb_tool_outcome outcome,
                                       const char *text)
{
    const kb_state *state = call->saved->state;
    const kb_candidate *candidate = kb_state_candidate(state, call->candidate);
    bool is_correct = candidate->status == KB_STATUS_OK;
    kb_tool_reply reply = {
        .outcome = outcome,
        .text = text,
        .candidate = call->candidate,
        .status = candidate->status,
        .time_us = is_correct ? candidate->time_us : NAN,
        .is_estimate = state->device && kb_device_is_sim(kb_state_device(state)),
        .speedup = is_correct ? kb_state_speedup(state, call->candidate) : NAN,
        .is_best = is_correct && state->best == call->candidate,
    };
    return kb_record_clone(&reply, sizeof reply, kb_tool_reply_fields);
}

/* Takes the text. */
static void reply_with(kb_tool_call *call, kb_tool_outcome outcome, char *text)
{
    if (!call->reply || outcome > KB_TOOL_NEWS || strcmp(call->reply->text, text) != 0) {
        free(call->reply);
        call->reply = kb_tool_call_make_reply(call, outcome, text);
        call->is_reply_new = true;
    }
    free(text);
}

static void fail(kb_tool_call *call, const char *reason)
{
    reply_with(call, KB_TOOL_FAILED, kb_strdup(reason));
}

bool kb_tool_call_is_over(const kb_tool_call *call)
{
    return call->reply && call->reply->outcome > KB_TOOL_NEWS;
}

/* The name is shown on the screen and in tables, so it is kept to one short word. */
static kb_label plain_author(const char *given)
{
    kb_label name = kb_label_format("%.*s", LONGEST_AUTHOR, given && *given ? given : "agent");
    for (char *letter = name.text; *letter; letter++) {
        if (!kb_is_name_char(*letter) && *letter != '.')
            *letter = '-';
    }
    return name;
}

/* An agent may have copied a key from its environment into the source. */
static void send_source(kb_tool_call *call, kb_command_kind kind, kb_id candidate,
                        const char *source)
{
    char *masked = kb_strdup(source ? source : "");
    kb_mask_keys(masked);
    kb_command command = {
        .kind = kind,
        .candidate = candidate,
        .text = masked,
        .author = plain_author(call->request->author),
        .step = call->step,
        .sample = call->sample,
    };
    call->ticket = call->commands->send(call->commands, &command);
    free(masked);
}

static void send(kb_tool_call *call, kb_command_kind kind, kb_id candidate)
{
    send_source(call, kind, candidate, NULL);
}

static const kb_candidate *candidate_of(const kb_tool_call *call)
{
    return kb_state_candidate(call->saved->state, call->candidate);
}

/* task and history. */

static void begin_task(kb_tool_call *call)
{
    send(call, KB_COMMAND_TASK, KB_NONE);
}

/* An agent whose `submit` was cut short waits for the rest of it here. */
static void begin_history(kb_tool_call *call)
{
    call->candidate = call->request->candidate;
    bool waits =
        call->commands->is_live && candidate_of(call)->author && candidate_of(call)->source;
    send(call, waits ? KB_COMMAND_AWAIT : KB_COMMAND_HISTORY, call->candidate);
}

static void pass_text_on(kb_tool_call *call, const kb_answer *answer)
{
    if (answer->kind == KB_COMMAND_AWAIT)
        send(call, KB_COMMAND_HISTORY, call->candidate);
    else
        reply_with(call, answer->has_failed ? KB_TOOL_FAILED : KB_TOOL_DONE,
                   kb_strdup(answer->text));
}

/* submit. */

/* An agent is held to the EVOLVE-BLOCK regions like any model. Tuning and the user's edits change
 * the text outside them, so that may be the text of any correct candidate. The caller frees *out.
 */
static int keep_frozen_parts(char **out, const kb_saved *saved, const char *source, kb_error *err)
{
    const kb_state *state = saved->state;
    const char *start = saved->task->start.text;
    *out = NULL;
    if (!kb_has_region_marker(kb_span_of(start))) {
        *out = kb_strdup(source);
        return KB_OK;
    }
    for (kb_id id = KB_LAST_ID(state->candidates); id >= KB_START && !*out; id--) {
        if (!kb_candidate_is_usable(kb_state_candidate(state, id)))
            continue;
        char *base = kb_texts_kernel(saved->texts, state, id);
        kb_reply_splice(out, source, base, err);
        free(base);
    }
    return *out ? KB_OK : kb_reply_splice(out, source, start, err);
}

static void begin_submit(kb_tool_call *call)
{
    call->candidate = call->request->submitted;
    char *source = NULL;
    kb_error err;
    if (call->candidate != KB_NONE)
        send(call, KB_COMMAND_AWAIT, call->candidate);
    else if (keep_frozen_parts(&source, call->saved, call->request->source, &err) == KB_OK)
        send_source(call, KB_COMMAND_SUBMIT, call->request->candidate, source);
    else
        fail(call, err.message);
    free(source);
}

static void reply_with_verdict(kb_tool_call *call)
{
    bool is_correct = candidate_of(call)->status == KB_STATUS_OK;
    reply_with(call, is_correct ? KB_TOOL_DONE : KB_TOOL_REJECTED,
               kb_answer_verdict(call->saved, call->candidate));
}

static void continue_submit(kb_tool_call *call, const kb_answer *answer)
{
    if (answer->has_failed && answer->kind != KB_COMMAND_INSPECT) {
        fail(call, answer->text);
    } else if (answer->kind == KB_COMMAND_SUBMIT) {
        call->candidate = answer->candidate;
        send(call, KB_COMMAND_AWAIT, call->candidate);
    } else if (answer->kind == KB_COMMAND_AWAIT && !call->request->is_quick &&
               kb_answer_lacks_findings(call->saved, call->candidate)) {
        send(call, KB_COMMAND_INSPECT, call->candidate);
    } else {
        reply_with_verdict(call);
    }
}

/* profile. */

static void reply_with_profile(kb_tool_call *call)
{
    reply_with(call, KB_TOOL_DONE,
               kb_answer_profile(call->saved, call->candidate, call->request->wants_assembly));
}

static void begin_profile(kb_tool_call *call)
{
    const kb_state *state = call->saved->state;
    call->candidate = call->request->candidate;
    if (call->candidate == KB_NONE)
        call->candidate = state->best != KB_NONE ? state->best : KB_START;
    call->has_told_verdict = true;
    if (candidate_of(call)->status > KB_STATUS_OK)
        fail(call, "only a correct kernel can be profiled; `history` says why this one failed");
    else if (kb_state_inspection(state, call->candidate))
        reply_with_profile(call);
    else
        send(call, KB_COMMAND_INSPECT, call->candidate);
}

static void continue_profile(kb_tool_call *call, const kb_answer *answer)
{
    if (answer->has_failed)
        fail(call, answer->text);
    else
        reply_with_profile(call);
}

/* probe. */

static void begin_probe(kb_tool_call *call)
{
    send_source(call, KB_COMMAND_PROBE, KB_NONE, call->request->source);
}

static void continue_probe(kb_tool_call *call, const kb_answer *answer)
{
    /* The sim device describes itself as a GPU, so an agent could trust a time from it. */
    const kb_device_facts *device = kb_state_device(call->saved->state);
    bool may_mislead = !answer->has_failed && device && kb_device_is_sim(device);
    const char *warning =
        "\n(This ran on an emulator. A time that it measured says nothing of a GPU.)";
    reply_with(call, answer->has_failed ? KB_TOOL_REJECTED : KB_TOOL_DONE,
               kb_format("%s%s", answer->text, may_mislead ? warning : ""));
}

/* All tools. */

static bool find_sample(kb_tool_call *call, const kb_step *step)
{
    for (int32_t i = 0; i < step->sample_count; i++) {
        char *name = kb_state_request_name(call->saved->state, step->id, i);
        if (strcmp(name, call->request->sample) == 0) {
            call->step = step->id;
            call->sample = i;
        }
        free(name);
    }
    return call->step != KB_NONE;
}

static bool find_open_sample(kb_tool_call *call)
{
    const kb_state *state = call->saved->state;
    KB_EACH (chain, state->chains) {
        KB_EACH (step, chain->open_steps) {
            if (find_sample(call, kb_state_step(state, *step)))
                return true;
        }
    }
    return false;
}

static bool names_no_candidate(const kb_tool_call *call, kb_id id)
{
    return id < 0 || id > KB_LAST_ID(call->saved->state->candidates);
}

static bool is_blank(const char *text)
{
    return !text || kb_span_trim(kb_span_of(text)).size == 0;
}

void kb_tool_call_begin(kb_tool_call *out, const kb_tool_request *request, const kb_saved *saved,
                        kb_commands *commands)
{
    *out =
        (kb_tool_call){kb_commands_find_tool(request->tool), request, saved, commands, .step = 0};
    kb_id last = KB_LAST_ID(saved->state->candidates);
    if (!out->tool)
        fail(out, "there is no such tool");
    else if (names_no_candidate(out, request->candidate) ||
             names_no_candidate(out, request->submitted))
        fail(out, kb_label_format("there is no such candidate; the last is #%d", last).text);
    else if (out->tool->source && is_blank(request->source))
        fail(out, "the file is empty");
    else if (request->sample && !find_open_sample(out))
        fail(out, "the step for which this agent was started is over");
    else
        out->tool->begin(out);
}

void kb_tool_call_update(kb_tool_call *call)
{
    if (kb_tool_call_is_over(call))
        return;
    const kb_state *state = call->saved->state;
    bool has_verdict =
        call->candidate != KB_NONE && candidate_of(call)->status != KB_STATUS_PENDING;
    if (has_verdict && call->tool == &kb_tool_submit && call->request->is_quick) {
        reply_with_verdict(call);
    } else if (has_verdict && call->tool == &kb_tool_submit && !call->has_told_verdict) {
        call->has_told_verdict = true;
        reply_with(call, KB_TOOL_NEWS, kb_answer_first_verdict(call->saved, call->candidate));
    } else if (state->phase == KB_PHASE_QUEUED || state->phase == KB_PHASE_STALLED) {
        reply_with(call, KB_TOOL_NEWS, kb_format("waiting: %s", state->phase_reason));
    } else {
        reply_with(call, KB_TOOL_PROGRESS, kb_answer_progress(state, call->candidate));
    }
}

static const kb_option *const no_options[] = {NULL};

const kb_tool kb_tool_task = {
    .name = "task",
    .about = KB_ABOUT_TASK,
    .options = no_options,
    .begin = begin_task,
    .on_answer = pass_text_on,
};

const kb_tool kb_tool_history = {
    .name = "history",
    .about = KB_ABOUT_HISTORY,
    .options = (const kb_option *const[]){&kb_option_candidate, NULL},
    .begin = begin_history,
    .on_answer = pass_text_on,
};

const kb_tool kb_tool_submit = {
    .name = "submit",
    .about = KB_ABOUT_SUBMIT,
    .source = "a whole kernel file, in the form that `task` describes",
    .options = (const kb_option *const[]){&kb_option_parent, &kb_option_quick, NULL},
    .needs_device = true,
    .begin = begin_submit,
    .on_answer = continue_submit,
};

const kb_tool kb_tool_profile = {
    .name = "profile",
    .about = KB_ABOUT_PROFILE,
    .options = (const kb_option *const[]){&kb_option_candidate, &kb_option_assembly, NULL},
    .needs_device = true,
    .begin = begin_profile,
    .on_answer = continue_profile,
};

const kb_tool kb_tool_probe = {
    .name = "probe",
    .about = KB_ABOUT_PROBE,
    .source = "a whole CUDA program with a main function, or a Python script",
    .options = no_options,
    .needs_device = true,
    .begin = begin_probe,
    .on_answer = continue_probe,
};
