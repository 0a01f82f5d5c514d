/* A session's summary as text, and then as JSON. The JSON fields are a public contract: add to
 * them, and never rename or remove one. */
#include "app/summary.h"

#include <inttypes.h>
#include <math.h>

#include "app/print.h"
#include "core/analysis/tuning_summary.h"
#include "core/options.h"
#include "core/session/cause.h"
#include "spec/kernel/config.h"
#include "spec/kernel/source.h"

#define LEAST_SHARE 0.005 /* A tunable with a smaller share would be shown as 0%. */

enum {
    FORMAT = 1 /* This is the JSON's format. The database has a number of its own. */
};

kb_label kb_describe_time(double time_us, double speedup, const kb_device_facts *device,
                          const kb_task *task)
{
    kb_label label =
        kb_label_format("%s%s", kb_label_time(time_us).text, kb_device_time_suffix(device));
    if (isfinite(speedup))
        label = kb_label_format("%s, %sx the start", label.text, kb_label_ratio(speedup).text);
    double share = kb_device_limit_us(device, task) / time_us;
    if (isfinite(share))
        label = kb_label_format("%s, %.0f%% of the limit", label.text, 100 * share);
    return label;
}

char *kb_describe_rejection(const kb_saved *saved, const kb_verdict_event *verdict)
{
    char *message = kb_texts_get(saved->texts, verdict->message);
    char *text = kb_format("%s: %.*s", kb_status_names[verdict->status],
                           KB_SPAN_ARGS(kb_main_error_line(message)));
    free(message);
    return text;
}

static void print_device(FILE *stream, const kb_device_facts *device, const kb_task *task)
{
    kb_print(stream, "device      %s", device->name);
    if (kb_device_is_sim(device))
        kb_print(stream, "; all times are estimates");
    else if (isfinite(device->copy_bandwidth))
        kb_print(stream, " (%s; copies at %.0f GB/s)", device->spec, device->copy_bandwidth / 1e9);
    kb_print(stream, "\ntimed at    ");
    const char *separator = "";
    for (size_t size = 0; size < task->sizes.count; size++) {
        if (kb_device_times_size(device, task, size)) {
            kb_print(stream, "%s%s", separator, task->sizes.items[size].label);
            separator = "; ";
        }
    }
    kb_print(stream, "%s\n",
             kb_device_has_cpu_times(device) ? " (the cpu device does not time the time sizes)"
                                             : "");
}

static void print_progress(FILE *stream, const kb_state *state)
{
    kb_print(stream, "candidates  %d", state->made);
    if (kb_state_reachable_budget(state) != KB_UNLIMITED)
        kb_print(stream, " of %d", kb_state_reachable_budget(state));
    kb_print(stream, " in %s; with the start:", kb_label_duration(state->elapsed).text);
    const char *separator = " ";
    for (int i = 1; i <= KB_STATUS_COUNT; i++) {
        int status = i % KB_STATUS_COUNT; /* Pending is status 0, and is listed last. */
        if (state->status_counts[status] > 0) {
            kb_print(stream, "%s%d %s", separator, state->status_counts[status],
                     kb_status_names[status]);
            separator = ", ";
        }
    }
    kb_print(stream, "\n");
}

static void print_model(FILE *stream, const kb_state *state)
{
    kb_print(stream, "model       %s", kb_setting_string(&state->settings, &kb_option_model));
    if (state->replies > 0)
        kb_print(stream, ": %s", kb_label_counted(state->replies, "reply", "replies").text);
    if (isfinite(state->input_tokens + state->output_tokens))
        kb_print(stream, ", %.0f tokens in, %.0f out", state->input_tokens, state->output_tokens);
    if (isfinite(state->cost))
        kb_print(stream, ", $%.2f", state->cost);
    kb_print(stream, "\n");
}

static void print_candidate(FILE *stream, const kb_saved *saved, const char *title, kb_id id)
{
    const kb_state *state = saved->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    double speedup = id == KB_START ? NAN : kb_state_speedup(state, id);
    kb_label time =
        kb_describe_time(candidate->time_us, speedup, kb_state_device(state), saved->task);
    const char *config = kb_state_config(state, id);
    kb_print(stream, "%-12s#%d  %s%s%s\n", title, id,
             candidate->status == KB_STATUS_OK ? time.text : kb_status_names[candidate->status],
             *config ? "  " : "", config);
}

/* Summarizes the configurations of the best kernel's source. False if there are fewer than two. */
static bool summarize_best(kb_tuning_summary *out, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    *out = (kb_tuning_summary){0};
    if (state->best != KB_NONE)
        kb_tuning_summary_update(out, state, saved->task,
                                 kb_state_candidate(state, state->best)->source);
    return out->trial_table.rows.count > 1;
}

static void print_effects(FILE *stream, const kb_tuning_summary *summary)
{
    const kb_importance *importance = &summary->importance;
    for (size_t i = 0; i < importance->count && importance->effects[i].share >= LEAST_SHARE; i++) {
        const kb_effect *effect = &importance->effects[i];
        kb_print(stream, "%-12s%s: %.0f%%; best at %" PRId64 ", and its values span %.2fx\n",
                 i == 0 ? "matters" : "", summary->trial_table.factors.items[effect->factor].name,
                 100 * effect->share, kb_tuning_summary_leading_value(summary, effect),
                 effect->spread);
    }
}

static void print_cases(FILE *stream, const kb_tuning_summary *summary, const kb_saved *saved)
{
    const kb_trial_table *trial_table = &summary->trial_table;
    const char *title = "fastest";
    for (size_t i = 0; i < trial_table->cases.count; i++) {
        size_t row = summary->fastest.items[i];
        if (row == KB_NO_ROW)
            continue;
        const kb_trial *trial = kb_tuning_summary_trial(summary, saved->state, row);
        kb_print(
            stream, "%-12sat %s: #%d  %s  %s\n", title,
            kb_label_size_on_device(saved->state, saved->task, trial_table->cases.items[i]).text,
            trial->candidate, kb_label_time(kb_tuning_summary_time(summary, row, i)).text,
            trial->config);
        title = "";
    }
    if (summary->least_loss == KB_NO_ROW)
        return;
    const kb_trial *trial = kb_tuning_summary_trial(summary, saved->state, summary->least_loss);
    kb_print(stream, "least loss  #%d  %s\n", trial->candidate, trial->config);
    for (size_t i = 0; i < trial_table->cases.count; i++)
        kb_print(
            stream, "%12s%s at %s\n", "",
            kb_label_loss(kb_tuning_summary_loss(summary, summary->least_loss, i)).text,
            kb_label_size_on_device(saved->state, saved->task, trial_table->cases.items[i]).text);
}

static void print_tuning(FILE *stream, const kb_saved *saved)
{
    kb_tuning_summary summary;
    if (summarize_best(&summary, saved)) {
        kb_print(stream, "tuning      configurations of that source: %zu timed, %zu failed\n",
                 summary.timed, summary.failed);
        print_effects(stream, &summary);
        if (summary.trial_table.cases.count > 1)
            print_cases(stream, &summary, saved);
    }
    kb_tuning_summary_free(&summary);
}

void kb_summary_print(FILE *stream, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const char *path = kb_session_path(saved->session);
    bool is_recording = kb_session_is_recording(saved->session);
    kb_print(stream, "%-12s%s\n", is_recording ? "recording" : "session", path);
    kb_print(stream, "task        %s\n", state->task_name);
    if (kb_state_device(state))
        print_device(stream, kb_state_device(state), saved->task);
    print_model(stream, state);
    print_progress(stream, state);
    if (kb_state_device(state) && KB_LAST_ID(state->candidates) >= KB_START)
        print_candidate(stream, saved, "start", KB_START);
    if (state->best != KB_NONE)
        print_candidate(stream, saved, "best", state->best);
    if (state->best != KB_NONE && !is_recording)
        kb_print(stream, "            %s/best/%s\n", path,
                 kb_kernel_file_name(saved->task && saved->task->start.is_python));
    print_tuning(stream, saved);
}

static void add_effects(cJSON *tuning, const kb_tuning_summary *summary)
{
    cJSON *list = cJSON_AddArrayToObject(tuning, "importance");
    for (size_t i = 0; i < summary->importance.count; i++) {
        const kb_effect *effect = &summary->importance.effects[i];
        cJSON *item = kb_json_append_object(list);
        kb_json_add_string(item, "name", summary->trial_table.factors.items[effect->factor].name);
        kb_json_add_number(item, "share", effect->share);
        kb_json_add_number(item, "spread", effect->spread);
        kb_json_add_integer(item, "best_value", kb_tuning_summary_leading_value(summary, effect));
    }
}

static void add_choice(cJSON *object, const kb_trial *trial)
{
    kb_json_add_id(object, "candidate", trial->candidate);
    kb_json_add_id(object, "trial", trial->id);
    cJSON_AddItemToObject(object, "config", kb_config_to_json(trial->config));
}

static cJSON *add_time(cJSON *list, const kb_tuning_summary *summary, const kb_saved *saved,
                       size_t row, size_t which_case)
{
    kb_size_on_device where = summary->trial_table.cases.items[which_case];
    cJSON *item = kb_json_append_object(list);
    kb_json_add_string(item, "device", saved->state->devices.items[where.device].facts->name);
    kb_json_add_string(item, "size", saved->task->sizes.items[where.size].label);
    kb_json_add_number(item, "time_us", kb_tuning_summary_time(summary, row, which_case));
    return item;
}

static void add_fastest(cJSON *tuning, const kb_tuning_summary *summary, const kb_saved *saved)
{
    cJSON *list = cJSON_AddArrayToObject(tuning, "fastest");
    for (size_t i = 0; i < summary->trial_table.cases.count; i++) {
        size_t row = summary->fastest.items[i];
        if (row != KB_NO_ROW)
            add_choice(add_time(list, summary, saved, row, i),
                       kb_tuning_summary_trial(summary, saved->state, row));
    }
}

static cJSON *describe_least_loss(const kb_tuning_summary *summary, const kb_saved *saved)
{
    size_t row = summary->least_loss;
    if (row == KB_NO_ROW)
        return cJSON_CreateNull();
    cJSON *object = cJSON_CreateObject();
    add_choice(object, kb_tuning_summary_trial(summary, saved->state, row));
    kb_json_add_number(object, "loss", summary->worst_losses[row]);
    cJSON *list = cJSON_AddArrayToObject(object, "losses");
    for (size_t i = 0; i < summary->trial_table.cases.count; i++)
        kb_json_add_number(add_time(list, summary, saved, row, i), "loss",
                           kb_tuning_summary_loss(summary, row, i));
    return object;
}

static cJSON *describe_tuning(const kb_saved *saved)
{
    kb_tuning_summary summary;
    bool is_tuned = summarize_best(&summary, saved);
    cJSON *tuning = is_tuned ? cJSON_CreateObject() : cJSON_CreateNull();
    if (is_tuned) {
        kb_json_add_integer(tuning, "timed", (int64_t)summary.timed);
        kb_json_add_integer(tuning, "failed", (int64_t)summary.failed);
        add_effects(tuning, &summary);
        add_fastest(tuning, &summary, saved);
        cJSON_AddItemToObject(tuning, "least_loss", describe_least_loss(&summary, saved));
    }
    kb_tuning_summary_free(&summary);
    return tuning;
}

static const char *device_name(const kb_state *state, kb_id device)
{
    const kb_device_facts *facts = state->devices.items[device].facts;
    return facts ? facts->name : NULL;
}

/* Measurements are linked from the newest to the oldest, and are listed in the opposite order. */
static cJSON *list_measurements(const kb_saved *saved, kb_id trial)
{
    const kb_state *state = saved->state;
    kb_id_list ids = {0};
    for (kb_id id = kb_state_trial(state, trial)->last_measurement; id != KB_NONE;
         id = state->measurements.items[id].previous)
        KB_PUSH(ids, id);

    cJSON *list = cJSON_CreateArray();
    while (ids.count > 0) {
        const kb_measurement_event *measured =
            &state->measurements.items[ids.items[--ids.count]].is;
        bool has_size = (size_t)measured->size < saved->task->sizes.count;
        cJSON *item = kb_json_append_object(list);
        kb_json_add_string(item, "device", device_name(state, measured->device));
        kb_json_add_string(item, "size",
                           has_size ? saved->task->sizes.items[measured->size].label : NULL);
        kb_json_add_string(item, "status", kb_status_names[measured->status]);
        kb_json_add_number(item, "time_us", measured->time_us);
        kb_json_add_number(item, "error_us", measured->error_us);
    }
    free(ids.items);
    return list;
}

static cJSON *list_trials(const kb_state *state, kb_id candidate)
{
    cJSON *list = cJSON_CreateArray();
    kb_id_list trials = kb_state_trials_of(state, candidate);
    KB_EACH (trial, trials) {
        const kb_verdict_event *verdict = kb_state_verdict(state, *trial, state->device);
        cJSON *item = kb_json_append_object(list);
        kb_json_add_id(item, "id", *trial);
        cJSON_AddItemToObject(item, "config",
                              kb_config_to_json(kb_state_trial(state, *trial)->config));
        kb_json_add_string(item, "status", kb_status_names[verdict->status]);
        kb_json_add_number(item, "time_us",
                           verdict->status == KB_STATUS_OK ? verdict->time_us : NAN);
        kb_json_add_hash(item, "binary", verdict->binary);
    }
    free(trials.items);
    return list;
}

static cJSON *describe_candidate(const kb_saved *saved, kb_id id, const kb_commits *commits)
{
    const kb_state *state = saved->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    const kb_verdict_event *verdict = kb_state_verdict(state, candidate->trial, state->device);
    kb_ids parents = kb_state_parents(state, id);
    bool has_commit = (size_t)id < commits->count && *commits->items[id].hex;
    char *message = kb_texts_get(saved->texts, verdict->message);

    cJSON *object = cJSON_CreateObject();
    kb_json_add_id(object, "id", id);
    kb_json_add_id(object, "parent", candidate->parent);
    cJSON_AddItemToObject(object, "parents", cJSON_CreateIntArray(parents.items, parents.count));
    kb_json_add_id(object, "chain", candidate->chain);
    kb_json_add_id(object, "step", candidate->step);
    kb_json_add_string(object, "origin", kb_origin_names[candidate->origin]);
    kb_json_add_string(object, "author", candidate->author);
    cJSON_AddBoolToObject(object, "pinned", candidate->pinned);
    cJSON_AddBoolToObject(object, "banned", candidate->banned);
    cJSON_AddItemToObject(object, "config", kb_config_to_json(kb_state_config(state, id)));
    kb_json_add_string(object, "commit", has_commit ? commits->items[id].hex : NULL);
    kb_json_add_string(object, "status", kb_status_names[candidate->status]);
    kb_json_add_string(object, "message", message);
    kb_json_add_number(object, "time_us", candidate->time_us);
    cJSON_AddBoolToObject(object, "confirmed", verdict->confirmed);
    cJSON_AddBoolToObject(object, "is_estimate",
                          state->device && kb_device_is_sim(kb_state_device(state)));
    kb_json_add_hash(object, "binary", verdict->binary);
    cJSON_AddItemToObject(object, "measurements", list_measurements(saved, candidate->trial));
    cJSON_AddItemToObject(object, "trials", list_trials(state, id));
    free(message);
    return object;
}

static cJSON *describe_session(const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_device_facts *device = kb_state_device(state);
    cJSON *object = cJSON_CreateObject();
    kb_json_add_integer(object, "format", FORMAT);
    kb_json_add_string(object, "session", kb_session_path(saved->session));
    kb_json_add_string(object, "task", state->task_name);
    kb_json_add_string(object, "phase", kb_phase_names[state->phase]);
    kb_json_add_string(object, "reason", *state->phase_reason ? state->phase_reason : NULL);
    kb_json_add_string(object, "device", device_name(state, state->device));
    cJSON_AddBoolToObject(object, "is_cpu", device && kb_device_is_cpu(device));
    cJSON_AddBoolToObject(object, "is_estimate", device && kb_device_is_sim(device));
    if (device)
        kb_record_to_json(cJSON_AddObjectToObject(object, "device_facts"), device,
                          kb_device_fields);
    else
        cJSON_AddNullToObject(object, "device_facts");
    kb_json_add_number(object, "limit_us", device ? kb_device_limit_us(device, saved->task) : NAN);
    kb_json_add_id(object, "best", state->best);
    kb_json_add_number(object, "speedup", kb_state_speedup(state, state->best));
    kb_json_add_number(object, "budget",
                       state->budget == KB_UNLIMITED ? NAN : (double)state->budget);
    kb_json_add_integer(object, "spent", state->made);
    kb_json_add_number(object, "seconds", state->elapsed);
    kb_json_add_integer(object, "replies", state->replies);
    kb_json_add_number(object, "input_tokens", state->input_tokens);
    kb_json_add_number(object, "output_tokens", state->output_tokens);
    kb_json_add_number(object, "cost", state->cost);
    cJSON_AddItemToObject(object, "tuning", describe_tuning(saved));
    cJSON *settings = cJSON_AddObjectToObject(object, "settings");
    KB_EACH (setting, state->settings)
        kb_json_add_string(settings, setting->name, setting->value);
    return object;
}

/* Candidates are printed one by one, since one JSON tree of them all could take gigabytes. */
int kb_summary_print_json(FILE *stream, const kb_saved *saved, kb_error *err)
{
    kb_commits commits = {0};
    int status = kb_session_commits(&commits, saved->session, err);
    if (status != KB_OK)
        return status;

    cJSON *session = describe_session(saved);
    const cJSON *field;
    fputc('{', stream);
    cJSON_ArrayForEach (field, session) {
        fprintf(stream, "\"%s\":", field->string);
        kb_print_json_part(stream, field);
        fputc(',', stream);
    }
    cJSON_Delete(session);
    fputs("\"candidates\":[", stream);
    for (kb_id id = 1; id <= KB_LAST_ID(saved->state->candidates); id++) {
        cJSON *candidate = describe_candidate(saved, id, &commits);
        fputs(id > 1 ? "," : "", stream);
        kb_print_json_part(stream, candidate);
        cJSON_Delete(candidate);
    }
    fputs("]}\n", stream);
    free(commits.items);
    return KB_OK;
}
