/* Follows a search that has no screen, and prints a progress line for each thing that happens. */
#include <poll.h>

#include "app/options.h"
#include "app/print.h"
#include "app/search.h"
#include "app/stop.h"
#include "app/summary.h"
#include "base/clock.h"

#define STEERING_SECONDS                                                                           \
    1.0 /* A paused search looks this often whether someone still steers it.                       \
         */

static void print_verdict(FILE *stream, const kb_saved *saved, const kb_verdict_event *verdict)
{
    const kb_state *state = saved->state;
    const kb_trial *trial = kb_state_trial(state, verdict->trial);
    const kb_candidate *candidate = kb_state_candidate(state, trial->candidate);
    /* A passed confirmation gets no line, since a new best is reported by its own event. */
    if (verdict->confirmed && verdict->status == KB_STATUS_OK)
        return;
    kb_label chain = kb_label_format("chain %d  ", candidate->chain);
    char *result = verdict->status == KB_STATUS_OK
                       ? kb_format("%s  %s", kb_label_time(verdict->time_us).text, trial->config)
                       : kb_describe_rejection(saved, verdict);
    kb_print(stream, "#%-4d %-5s %s%s%s\n", candidate->id, kb_candidate_maker(candidate),
             candidate->chain != KB_NONE ? chain.text : "", result,
             verdict->copy_of != KB_NONE ? "  (a repeat)" : "");
    free(result);
}

static void print_best(FILE *stream, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    double speedup = state->best == KB_START ? NAN : kb_state_speedup(state, state->best);
    kb_label time = kb_describe_time(kb_state_candidate(state, state->best)->time_us, speedup,
                                     kb_state_device(state), saved->task);
    kb_print(stream, "best: #%d, %s\n", state->best, time.text);
}

static void print_event(FILE *stream, const kb_saved *saved, const kb_event *event)
{
    if (event->kind == KB_EVENT_VERDICT)
        print_verdict(stream, saved, &event->verdict);
    else if (event->kind == KB_EVENT_BEST && saved->state->best != KB_NONE)
        print_best(stream, saved);
    else if (event->kind == KB_EVENT_DEVICE)
        kb_print(stream, "%s on %s%s, saving to %s\n", saved->task->name, event->device.name,
                 kb_device_is_sim(&event->device)   ? " (all times are estimates)"
                 : kb_device_is_cpu(&event->device) ? " (all times are CPU times)"
                                                    : "",
                 kb_session_path(saved->session));
    else if (event->kind == KB_EVENT_LOG && event->log.level != KB_LOG_ERROR)
        kb_print(stream, "%s\n", event->log.message);
    else if (event->kind == KB_EVENT_PHASE && event->phase.phase == KB_PHASE_STALLED)
        kb_print(stream, "stalled, and paused until this is put right: %s\n", event->phase.reason);
}

static void on_event(const kb_event *event, void *payload)
{
    const kb_search *search = payload;
    const kb_search_request *request = search->request;
    if (!request->is_dry_run && !request->only_serves)
        print_event(request->progress, &search->saved, event);
    if (request->on_event)
        request->on_event(event, request->payload);
}

/* Without a screen nobody can lift a pause, so the search goes on until its budget is spent. */
static void lift_pauses(const kb_search *search)
{
    const kb_state *state = search->saved.state;
    KB_EACH (chain, state->chains) {
        kb_mode mode = chain->id == KB_NONE ? state->mode : chain->mode;
        kb_command go = {.kind = KB_COMMAND_SET_MODE, .chain = chain->id, .mode = KB_MODE_RUNNING};
        if (mode == KB_MODE_PAUSED || (chain->id == KB_NONE && mode != KB_MODE_RUNNING))
            kb_post_command(search->inbox, &go);
    }
}

static bool is_steered(const kb_search *search)
{
    return search->request->is_steered && atomic_load(search->request->is_steered);
}

bool kb_search_must_hand_over(const kb_search *search)
{
    struct pollfd leave = {.fd = kb_session_leave_descriptor(search->saved.session),
                           .events = POLLIN};
    return poll(&leave, 1, 0) > 0;
}

static void print_unanswered(FILE *stream, const kb_state *state, const char *path)
{
    kb_print(stream, "%s\n", state->phase_reason);
    KB_EACH (step, state->steps) {
        for (int32_t i = 0; i < step->sample_count; i++) {
            if (step->samples[i].activity != KB_ACTIVITY_WAITING)
                continue;
            char *name = kb_state_request_name(state, step->id, i);
            kb_print(stream, "  no reply yet, or an empty one: %s\n", name);
            free(name);
        }
    }
    kb_print(stream, "Then go on with: kbench-tui resume %s\n", kb_shell_path(path).text);
}

void kb_search_say_how_to_go_on(const kb_search *search)
{
    kb_phase phase = search->saved.state->phase;
    if (phase != KB_PHASE_FINISHED && phase != KB_PHASE_FAILED)
        kb_print(search->request->progress, "stopped; go on with: kbench-tui resume %s\n",
                 kb_shell_path(kb_session_path(search->saved.session)).text);
}

static int report_ending(const kb_search *search, kb_error *err)
{
    FILE *stream = search->request->progress;
    const kb_state *state = search->saved.state;
    const char *path = kb_session_path(search->saved.session);
    if (state->phase == KB_PHASE_BLOCKED)
        return kb_fail(err, KB_EVENDOR, "%s\nNothing is lost; go on with: kbench-tui resume %s",
                       state->phase_reason, kb_shell_path(path).text);
    if (state->phase == KB_PHASE_WAITING)
        print_unanswered(stream, state, path);
    else if (state->phase == KB_PHASE_FINISHED && state->made >= state->budget)
        kb_print(stream, "finished: %s; for more: kbench-tui resume %s --budget N\n",
                 state->phase_reason, kb_shell_path(path).text);
    else if (state->phase == KB_PHASE_FINISHED)
        kb_print(stream, "finished: %s\n", state->phase_reason);
    else
        kb_search_say_how_to_go_on(search);
    return KB_OK;
}

static bool is_over(kb_phase phase)
{
    return phase == KB_PHASE_FINISHED || phase == KB_PHASE_FAILED || phase == KB_PHASE_BLOCKED;
}

/* A search that is over still answers the calls that are under way, and under --listen it waits for
 * more. `is_held` says that the process has calls of its own to make. */
static bool has_ended(const kb_search *search, bool is_held)
{
    kb_phase phase = search->saved.state->phase;
    bool has_work = !is_over(phase) && !search->request->only_serves;
    if (has_work || phase == KB_PHASE_FAILED || kb_search_must_hand_over(search))
        return phase == KB_PHASE_FAILED || !has_work;
    bool listens = phase == KB_PHASE_FINISHED && !search->request->only_serves &&
                   kb_setting_flag(&search->settings, &kb_option_listen);
    return !listens && !is_held && !kb_tool_server_is_busy(search->tools);
}

int kb_search_watch_headless(kb_search *search, kb_error *err)
{
    enum {
        FEED,
        STOP,
        LEAVE,
        RELEASE,
    };
    const kb_search_request *request = search->request;
    struct pollfd watched[] = {
        [FEED] = {.fd = kb_feed_descriptor(search->feed), .events = POLLIN},
        [STOP] = {.fd = kb_stop_descriptor(), .events = POLLIN},
        [LEAVE] = {.fd = kb_session_leave_descriptor(search->saved.session), .events = POLLIN},
        [RELEASE] = {.fd = request->only_serves ? request->release_descriptor : -1,
                     .events = POLLIN},
    };
    kb_state *state = search->saved.state;
    /* A search that has left the screen keeps waiting for replies, unless --wait says otherwise. */
    bool waits_on = (request->show || kb_setting_flag(&search->settings, &kb_option_listen)) &&
                    !kb_settings_find(&search->settings, kb_option_wait.name);
    double patience = waits_on ? INFINITY : kb_setting_real(&search->settings, &kb_option_wait);
    if (!request->only_serves && kb_setting_flag(&search->settings, &kb_option_listen))
        kb_print(request->progress, "listening for the calls of agents, until Ctrl-C\n");
    double deadline = INFINITY;
    while (!has_ended(search, watched[RELEASE].fd >= 0) && !watched[STOP].revents &&
           kb_clock_now() < deadline) {
        /* The descriptor stays readable, so it is no longer watched once it has been heeded. */
        if (watched[LEAVE].revents) {
            kb_post_command(search->inbox, &(kb_command){.kind = KB_COMMAND_WIND_DOWN});
            watched[LEAVE].fd = -1;
        }
        bool is_held = state->phase == KB_PHASE_PAUSED && is_steered(search);
        if (state->phase == KB_PHASE_PAUSED && !is_held && watched[LEAVE].fd >= 0 &&
            !request->only_serves && !kb_search_must_hand_over(search))
            lift_pauses(search);
        if (state->phase == KB_PHASE_WAITING && isinf(deadline))
            deadline = kb_clock_now() + patience;
        poll(watched, KB_COUNT(watched),
             kb_poll_timeout(is_held ? kb_clock_now() + STEERING_SECONDS : deadline));
        kb_feed_drain(search->feed, state, SIZE_MAX, on_event, search);
        if (state->phase != KB_PHASE_WAITING)
            deadline = INFINITY;
        if (watched[RELEASE].revents)
            watched[RELEASE].fd = -1;
    }
    return request->is_dry_run || request->only_serves ? KB_OK : report_ending(search, err);
}
