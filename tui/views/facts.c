/* Badges, labels and one-line summaries of candidates and trials. */
#include "tui/views/facts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/best.h"
#include "core/session/cause.h"
#include "spec/kernel/config.h"

enum {
    NARROWEST_SUMMARY = 6,
    NARROWEST_FOR_FULL_NOTE = 24,
};

const kb_badge kb_badges[KB_BADGE_COUNT] = {
    [KB_BADGE_BEST] = {"★", KB_ROLE_BEST, "best"},
    [KB_BADGE_CORRECT] = {"●", KB_ROLE_GOOD, "correct"},
    [KB_BADGE_FAILED] = {"×", KB_ROLE_BAD, "failed"},
    [KB_BADGE_CHALLENGER] = {"☆", KB_ROLE_WARNING, "challenger"},
    [KB_BADGE_PINNED] = {"◆", KB_ROLE_USER, "pinned"},
    [KB_BADGE_DUPLICATE] = {"●", KB_ROLE_DIM, "duplicate"},
    [KB_BADGE_BUSY] = {"◐", KB_ROLE_BUSY, "busy"},
    [KB_BADGE_WAITING] = {"○", KB_ROLE_DIM, "waiting"},
    [KB_BADGE_BANNED] = {"⊘", KB_ROLE_DIM, "banned"},
};

const kb_verdict_event *kb_verdict_of(const kb_state *state, kb_id candidate)
{
    return kb_state_verdict(state, kb_state_candidate(state, candidate)->trial, state->device);
}

const char *kb_cause(const kb_state *state, kb_id candidate)
{
    const char *cause = kb_verdict_of(state, candidate)->cause;
    return cause ? cause : "no reason was given";
}

static kb_activity activity_of(const kb_state *state, const kb_candidate *row)
{
    kb_activity own = kb_state_trial(state, row->trial)->activity;
    return own != KB_ACTIVITY_IDLE ? own : kb_state_trial(state, row->last_trial)->activity;
}

int32_t kb_failure_count(const kb_state *state)
{
    int32_t count = 0;
    for (size_t status = KB_STATUS_OK + 1; status < KB_STATUS_COUNT; status++)
        count += state->status_counts[status];
    return count;
}

kb_badge kb_badge_worded(kb_badge_kind kind, const char *word)
{
    return (kb_badge){kb_badges[kind].glyph, kb_badges[kind].role, word};
}

static kb_badge badge_of_pending(kb_activity activity)
{
    if (activity == KB_ACTIVITY_IDLE)
        return kb_badge_worded(KB_BADGE_WAITING, "untimed");
    return kb_badge_worded(activity == KB_ACTIVITY_QUEUED ? KB_BADGE_WAITING : KB_BADGE_BUSY,
                           kb_activity_names[activity]);
}

kb_badge kb_badge_of(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    if (row->banned)
        return kb_badges[KB_BADGE_BANNED];
    if (row->status == KB_STATUS_PENDING)
        return badge_of_pending(activity_of(state, row));
    if (kb_has_failed(row))
        return kb_badge_worded(KB_BADGE_FAILED, kb_status_names[row->status]);
    if (candidate == state->best)
        return kb_badges[KB_BADGE_BEST];
    if (row->pinned)
        return kb_badges[KB_BADGE_PINNED];
    if (row->is_tuning && state->phase != KB_PHASE_FINISHED)
        return kb_badge_worded(KB_BADGE_BUSY, "tuning");
    const kb_verdict_event *verdict = kb_verdict_of(state, candidate);
    if (verdict->copy_of != KB_NONE)
        return kb_badges[KB_BADGE_DUPLICATE];
    double best_us = state->best ? kb_state_candidate(state, state->best)->time_us : INFINITY;
    /* A search confirms the fastest first, and ends only when those that are left have no chance.
     */
    bool is_challenger = state->phase != KB_PHASE_FINISHED && !verdict->confirmed &&
                         kb_best_is_challenged_by(row->time_us, best_us);
    return kb_badges[is_challenger ? KB_BADGE_CHALLENGER : KB_BADGE_CORRECT];
}

void kb_draw_result(kb_pen *pen, const kb_state *state, kb_id candidate, int width)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    kb_badge badge = kb_badge_of(state, candidate);
    if (row->status != KB_STATUS_OK)
        kb_pen_column(pen, badge.role, width, badge.word);
    else
        kb_pen_column(pen, badge.role == KB_ROLE_GOOD ? KB_ROLE_TEXT : badge.role, width,
                      kb_label_time(row->time_us).text);
}

kb_badge kb_badge_of_trial(const kb_state *state, kb_id trial)
{
    kb_status status = kb_state_verdict(state, trial, state->device)->status;
    if (status == KB_STATUS_PENDING)
        return badge_of_pending(kb_state_trial(state, trial)->activity);
    if (status != KB_STATUS_OK)
        return kb_badge_worded(KB_BADGE_FAILED, kb_status_names[status]);
    if (trial == kb_state_best_trial(state))
        return kb_badges[KB_BADGE_BEST];
    return (kb_badge){"·", KB_ROLE_TEXT, "correct"};
}

void kb_draw_trial_result(kb_pen *pen, const kb_state *state, kb_id trial, int width)
{
    const kb_verdict_event *verdict = kb_state_verdict(state, trial, state->device);
    kb_badge badge = kb_badge_of_trial(state, trial);
    kb_label time = kb_label_time(verdict->time_us);
    kb_pen_column(pen, badge.role, width, verdict->status == KB_STATUS_OK ? time.text : badge.word);
}

kb_label kb_label_trial(const kb_state *state, const kb_trial *trial)
{
    if (kb_state_candidate(state, trial->candidate)->trial_count > 1)
        return kb_label_format("trial %d", trial->id);
    return kb_label_format("#%d", trial->candidate);
}

kb_label kb_label_result(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    if (row->status != KB_STATUS_OK)
        return kb_label_format("#%d, %s", candidate, kb_badge_of(state, candidate).word);
    kb_label time = kb_label_format("#%d, %s%s", candidate, kb_label_time(row->time_us).text,
                                    kb_time_note(state));
    double speedup = kb_state_speedup(state, candidate);
    if (candidate == KB_START || !isfinite(speedup))
        return time;
    return kb_label_format("%s, %s the start", time.text, kb_label_speedup(speedup).text);
}

kb_label kb_label_speedup(double speedup)
{
    if (!isfinite(speedup))
        return (kb_label){""};
    return kb_label_format("%.*f×", (speedup < 99.95) + (speedup < 9.995), speedup);
}

kb_label kb_label_count(double count)
{
    if (count < 9999.5)
        return kb_label_format("%.0f", count);
    if (count < 999500)
        return kb_label_format("%.3gk", count / 1e3);
    return kb_label_format("%.3gM", count / 1e6);
}

static const char *choose_for_device(const kb_device_facts *device, const char *on_sim,
                                     const char *on_cpu)
{
    if (!device || !kb_device_is_cpu(device))
        return "";
    return kb_device_is_sim(device) ? on_sim : on_cpu;
}

const char *kb_time_note(const kb_state *state)
{
    return choose_for_device(kb_state_device(state), " est.", " CPU");
}

const char *kb_time_kind(const kb_device_facts *device)
{
    return choose_for_device(device, "estimated ", "CPU ");
}

void kb_draw_time_note(kb_view_frame *frame, const kb_state *state)
{
    kb_label note = kb_label_format("%s ", kb_time_note(state));
    if (kb_pen_room(&frame->caption) > NARROWEST_FOR_FULL_NOTE)
        note = kb_label_format(" %stimes ", kb_time_kind(kb_state_device(state)));
    if (*kb_time_note(state))
        kb_pen_put_right(&frame->caption, KB_ROLE_DIM, note.text);
}

kb_details kb_parse_details(const char *json)
{
    cJSON *parsed = cJSON_Parse(json);
    kb_details details = kb_details_from_json(parsed);
    cJSON_Delete(parsed);
    return details;
}

static kb_label value_in(const char *config, kb_span wanted)
{
    kb_span rest = kb_span_of(config);
    kb_span name;
    for (int64_t value; kb_config_next(&name, &value, &rest);) {
        if (name.size == wanted.size && memcmp(name.data, wanted.data, name.size) == 0)
            return kb_label_format("%" PRId64, value);
    }
    return (kb_label){""};
}

kb_tunable_changes kb_tunables_compare(const char *before, const char *after)
{
    kb_tunable_changes changes = {0};
    kb_span name;
    int64_t value;
    for (kb_span rest = kb_span_of(after); kb_config_next(&name, &value, &rest);) {
        kb_tunable_change change = {name, value_in(before, name), value_in(after, name)};
        if (strcmp(change.before.text, change.after.text) != 0)
            KB_PUSH(changes, change);
    }
    for (kb_span rest = kb_span_of(before); kb_config_next(&name, &value, &rest);) {
        kb_tunable_change change = {name, value_in(before, name), value_in(after, name)};
        if (!*change.after.text)
            KB_PUSH(changes, change);
    }
    return changes;
}

static void add_new_values(kb_buffer *out, const kb_state *state, const kb_candidate *child)
{
    kb_tunable_changes changes = kb_tunables_compare(kb_state_config(state, child->parent),
                                                     kb_state_config(state, child->id));
    KB_EACH (change, changes) {
        if (*change->after.text)
            kb_buffer_printf(out, "%s%.*s=%s", out->size > 0 ? " " : "", KB_SPAN_ARGS(change->name),
                             change->after.text);
    }
    free(changes.items);
}

void kb_draw_summary(kb_pen *pen, const kb_state *state, kb_loader *loader, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    if (row->origin == KB_ORIGIN_START)
        kb_pen_try(pen, KB_ROLE_TEXT, "start ");
    if (row->origin == KB_ORIGIN_USER)
        kb_pen_try(pen, KB_ROLE_USER, "yours ");
    if (row->author)
        kb_pen_try(pen, KB_ROLE_USER, kb_label_format("%s ", row->author).text);
    if (kb_pen_room(pen) < NARROWEST_SUMMARY)
        return;
    kb_buffer text = {0};
    if (kb_has_failed(row)) {
        const char *message = kb_loader_text(loader, kb_verdict_of(state, candidate)->message);
        kb_buffer_printf(&text, "%.*s", KB_SPAN_ARGS(kb_main_error_line(message ? message : "")));
    } else if (row->origin == KB_ORIGIN_MODEL) {
        kb_span comment = kb_source_opening_comment(kb_loader_text(loader, row->source));
        kb_buffer_printf(&text, "%.*s", KB_SPAN_ARGS(comment));
    }
    if (text.size == 0 && row->parent != KB_NONE)
        add_new_values(&text, state, row);
    kb_pen_fit(pen, kb_has_failed(row) ? KB_ROLE_DIM : KB_ROLE_TEXT, kb_buffer_text(&text));
    kb_buffer_free(&text);
}
