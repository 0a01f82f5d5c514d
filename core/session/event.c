/* The names and the field tables of events, from which SQL and JSON are both made. */
#include "core/session/event.h"

#include <math.h>

const char *const kb_status_names[] = {"pending", "ok",    "invalid", "compile", "unsupported",
                                       "wrong",   "crash", "timeout", NULL};
const char *const kb_origin_names[] = {"start", "model", "tuner", "user", NULL};
const char *const kb_mode_names[] = {"running", "paused", "stopped", NULL};
const char *const kb_log_level_names[] = {"info", "warning", "error", NULL};
const char *const kb_phase_names[] = {"saved",    "starting", "queued",  "running",
                                      "paused",   "waiting",  "blocked", "stalled",
                                      "finished", "failed",   NULL};
const char *const kb_activity_names[] = {"idle",     "queued", "asking",     "waiting", "compiling",
                                         "checking", "timing", "confirming", NULL};
const char *const kb_topic_names[] = {
    "hint",   "reflection", "inspecting", "inspection", "restart",   "run",
    "tuning", "tuned",      "reach",      "converged",  "cell",      "migration",
    "lost",   "author",     "submitted",  "chosen",     "direction", NULL};
static const char *const step_kind_names[] = {"rewrite", "tune", "consult", NULL};
static const char *const change_names[] = {"join", "leave", "reset", NULL};
static const char *const mark_names[] = {"pin", "ban", NULL};

const kb_verdict_event kb_no_verdict = {
    .time_us = NAN,
    .error_us = NAN,
    .registers = -1,
    .shared_bytes = -1,
    .spill_bytes = -1,
};

static const kb_field file_fields[] = {
    KB_FIELD(kb_file_event, name, STRING),
    KB_FIELD(kb_file_event, content, TEXT),
    {0},
};

static const kb_field setting_fields[] = {
    KB_FIELD(kb_setting_event, name, STRING),
    KB_FIELD(kb_setting_event, value, STRING),
    {0},
};

static const kb_field run_fields[] = {
    KB_FIELD(kb_run_event, task, STRING),
    KB_FIELD(kb_run_event, tag, STRING),
    KB_FIELD(kb_run_event, version, STRING),
    {0},
};

static const kb_field budget_fields[] = {
    KB_FIELD(kb_budget_event, total, INT),
    {0},
};

static const kb_field step_fields[] = {
    KB_FIELD(kb_step_event, id, ID),
    KB_FIELD(kb_step_event, chain, ID),
    KB_ENUM_FIELD(kb_step_event, kind, step_kind_names),
    KB_FIELD(kb_step_event, role, STRING),
    KB_FIELD(kb_step_event, samples, INT),
    KB_FIELD(kb_step_event, parents, IDS),
    KB_FIELD(kb_step_event, prompt, TEXT),
    {0},
};

static const kb_field reply_fields[] = {
    KB_FIELD(kb_reply_event, step, ID),
    KB_FIELD(kb_reply_event, sample, INT),
    KB_FIELD(kb_reply_event, text, TEXT),
    KB_FIELD(kb_reply_event, reasoning, TEXT),
    KB_FIELD(kb_reply_event, model, STRING),
    KB_FIELD(kb_reply_event, truncated, BOOL),
    KB_FIELD(kb_reply_event, input_tokens, REAL),
    KB_FIELD(kb_reply_event, cached_tokens, REAL),
    KB_FIELD(kb_reply_event, output_tokens, REAL),
    KB_FIELD(kb_reply_event, cost, REAL),
    {0},
};

static const kb_field outcome_fields[] = {
    KB_FIELD(kb_outcome_event, step, ID),
    KB_FIELD(kb_outcome_event, winner, ID),
    {0},
};

static const kb_field candidate_fields[] = {
    KB_FIELD(kb_candidate_event, id, ID),
    KB_ENUM_FIELD(kb_candidate_event, origin, kb_origin_names),
    KB_FIELD(kb_candidate_event, chain, ID),
    KB_FIELD(kb_candidate_event, step, ID),
    KB_FIELD(kb_candidate_event, sample, INT),
    KB_FIELD(kb_candidate_event, parent, ID),
    KB_FIELD(kb_candidate_event, source, TEXT),
    {0},
};

static const kb_field trial_fields[] = {
    KB_FIELD(kb_trial_event, id, ID),
    KB_FIELD(kb_trial_event, candidate, ID),
    KB_FIELD(kb_trial_event, config, STRING),
    {0},
};

static const kb_field measurement_fields[] = {
    KB_FIELD(kb_measurement_event, trial, ID),
    KB_FIELD(kb_measurement_event, device, ID),
    KB_FIELD(kb_measurement_event, size, INT),
    KB_ENUM_FIELD(kb_measurement_event, status, kb_status_names),
    KB_FIELD(kb_measurement_event, time_us, REAL),
    KB_FIELD(kb_measurement_event, error_us, REAL),
    KB_FIELD(kb_measurement_event, samples, INT),
    {0},
};

static const kb_field verdict_fields[] = {
    KB_FIELD(kb_verdict_event, trial, ID),
    KB_FIELD(kb_verdict_event, device, ID),
    KB_ENUM_FIELD(kb_verdict_event, status, kb_status_names),
    KB_FIELD(kb_verdict_event, confirmed, BOOL),
    KB_FIELD(kb_verdict_event, copy_of, ID),
    KB_FIELD(kb_verdict_event, time_us, REAL),
    KB_FIELD(kb_verdict_event, error_us, REAL),
    KB_FIELD(kb_verdict_event, message, TEXT),
    KB_FIELD(kb_verdict_event, feedback, TEXT),
    KB_FIELD(kb_verdict_event, cause, STRING),
    KB_FIELD(kb_verdict_event, registers, INT),
    KB_FIELD(kb_verdict_event, shared_bytes, INT),
    KB_FIELD(kb_verdict_event, spill_bytes, INT),
    KB_FIELD(kb_verdict_event, launches, INT),
    KB_FIELD(kb_verdict_event, binary, HASH),
    KB_FIELD(kb_verdict_event, details, TEXT),
    {0},
};

static const kb_field best_fields[] = {
    KB_FIELD(kb_best_event, device, ID),
    KB_FIELD(kb_best_event, trial, ID),
    {0},
};

static const kb_field member_fields[] = {
    KB_FIELD(kb_member_event, chain, ID),
    KB_FIELD(kb_member_event, candidate, ID),
    KB_ENUM_FIELD(kb_member_event, change, change_names),
    {0},
};

static const kb_field mark_fields[] = {
    KB_FIELD(kb_mark_event, candidate, ID),
    KB_ENUM_FIELD(kb_mark_event, mark, mark_names),
    KB_FIELD(kb_mark_event, is_set, BOOL),
    {0},
};

static const kb_field mode_fields[] = {
    KB_FIELD(kb_mode_event, chain, ID),
    KB_ENUM_FIELD(kb_mode_event, mode, kb_mode_names),
    {0},
};

static const kb_field note_fields[] = {
    KB_FIELD(kb_note_event, candidate, ID),
    KB_ENUM_FIELD(kb_note_event, topic, kb_topic_names),
    KB_FIELD(kb_note_event, value, STRING),
    KB_FIELD(kb_note_event, text, TEXT),
    {0},
};

static const kb_field log_fields[] = {
    KB_ENUM_FIELD(kb_log_event, level, kb_log_level_names),
    KB_FIELD(kb_log_event, message, STRING),
    {0},
};

static const kb_field phase_fields[] = {
    KB_ENUM_FIELD(kb_phase_event, phase, kb_phase_names),
    KB_FIELD(kb_phase_event, reason, STRING),
    {0},
};

static const kb_field activity_fields[] = {
    KB_FIELD(kb_activity_event, trial, ID),
    KB_FIELD(kb_activity_event, step, ID),
    KB_FIELD(kb_activity_event, sample, INT),
    KB_ENUM_FIELD(kb_activity_event, activity, kb_activity_names),
    KB_FIELD(kb_activity_event, text, STRING),
    {0},
};

const kb_event_type kb_event_types[KB_EVENT_COUNT] = {
    [KB_EVENT_FILE] = {"file", file_fields, true},
    [KB_EVENT_SETTING] = {"setting", setting_fields, true},
    [KB_EVENT_RUN] = {"run", run_fields, true},
    [KB_EVENT_BUDGET] = {"budget", budget_fields, true},
    [KB_EVENT_DEVICE] = {"device", kb_device_fields, true},
    [KB_EVENT_STEP] = {"step", step_fields, true},
    [KB_EVENT_REPLY] = {"reply", reply_fields, true},
    [KB_EVENT_OUTCOME] = {"outcome", outcome_fields, true},
    [KB_EVENT_CANDIDATE] = {"candidate", candidate_fields, true},
    [KB_EVENT_TRIAL] = {"trial", trial_fields, true},
    [KB_EVENT_MEASUREMENT] = {"measurement", measurement_fields, true},
    [KB_EVENT_VERDICT] = {"verdict", verdict_fields, true},
    [KB_EVENT_BEST] = {"best", best_fields, true},
    [KB_EVENT_MEMBER] = {"member", member_fields, true},
    [KB_EVENT_MARK] = {"mark", mark_fields, true},
    [KB_EVENT_MODE] = {"mode", mode_fields, true},
    [KB_EVENT_NOTE] = {"note", note_fields, true},
    [KB_EVENT_LOG] = {"log", log_fields, true},
    [KB_EVENT_PHASE] = {"phase", phase_fields, false},
    [KB_EVENT_ACTIVITY] = {"activity", activity_fields, false},
};

kb_event *kb_event_clone(const kb_event *event)
{
    return kb_record_clone(event, sizeof *event, kb_event_types[event->kind].fields);
}
