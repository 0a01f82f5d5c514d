/* The results of a suite, read from its sessions. The JSON fields are a public contract: add to
 * them, and never rename or remove one. */
#include <math.h>

#include "app/suite/suite.h"
#include "app/summary.h"

enum {
    FORMAT = 1,
    START_TRIAL = 1, /* The start, with the first value of each tunable. */
};

kb_words kb_replies_awaited(const kb_state *state)
{
    kb_words names = {0};
    KB_EACH (step, state->steps) {
        for (int32_t i = 0; !step->closed && i < step->sample_count; i++) {
            if (step->kind != KB_STEP_TUNE && !step->samples[i].answered)
                KB_PUSH(names, kb_state_request_name(state, step->id, i));
        }
    }
    return names;
}

static void add_awaited(cJSON *row, const kb_state *state)
{
    kb_words names = kb_replies_awaited(state);
    kb_json_add_integer(row, "unanswered", (int64_t)names.count);
    cJSON *list = cJSON_AddArrayToObject(row, "awaited");
    KB_EACH (name, names)
        cJSON_AddItemToArray(list, cJSON_CreateString(*name));
    kb_words_free(&names);
}

static void add_failures(cJSON *row, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    int32_t count = 0;
    const kb_verdict_event *last = NULL;
    KB_EACH (candidate, state->candidates) {
        bool is_rejected =
            candidate->status != KB_STATUS_OK && candidate->status != KB_STATUS_PENDING;
        if (candidate->origin == KB_ORIGIN_MODEL && is_rejected) {
            count++;
            last = kb_state_verdict(state, candidate->trial, state->device);
        }
    }
    char *failure = last ? kb_describe_rejection(saved, last) : NULL;
    kb_json_add_integer(row, "rejected_replies", count);
    kb_json_add_string(row, "last_rejection", failure);
    free(failure);
}

static double time_at(const kb_state *state, kb_id trial, size_t size)
{
    return kb_state_measurement(state, trial, state->device, size)->time_us;
}

/* Both times are the latest verdicts', so this is exactly 1 when the start is the best. */
static double speedup_of(const kb_state *state)
{
    return kb_state_verdict(state, START_TRIAL, state->device)->time_us /
           kb_state_verdict(state, kb_state_best_trial(state), state->device)->time_us;
}

/* Returns MSKernelBench's score: the weighted arithmetic mean of the speed-ups at each size. */
static double add_sizes(cJSON *list, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_device_facts *device = kb_state_device(state);
    double sum = 0;
    double weights = 0;
    for (size_t i = 0; i < saved->task->sizes.count; i++) {
        const kb_size *size = &saved->task->sizes.items[i];
        if (!kb_device_times_size(device, saved->task, i))
            continue;
        double start_us = time_at(state, START_TRIAL, i);
        double best_us = time_at(state, kb_state_best_trial(state), i);
        cJSON *item = kb_json_append_object(list);
        kb_json_add_string(item, "size", size->label);
        kb_json_add_number(item, "weight", size->weight);
        kb_json_add_number(item, "start_us", start_us);
        kb_json_add_number(item, "time_us", best_us);
        kb_json_add_number(item, "over_start", start_us / best_us);
        kb_json_add_number(item, "limit_share",
                           kb_device_size_limit_us(device, saved->task, i) / best_us);
        sum += size->weight > 0 ? size->weight * (start_us / best_us) : 0;
        weights += size->weight;
    }
    return sum / weights;
}

/* The baseline is timed during the best's confirmation, so the two times are from the same run. */
static void add_baseline(cJSON *row, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_verdict_event *best =
        kb_state_verdict(state, kb_state_best_trial(state), state->device);
    kb_details details = kb_texts_details(saved->texts, best->details);
    double vendor_us = details.baseline_us > 0 ? details.baseline_us : NAN;
    kb_json_add_number(row, "vendor_us", vendor_us);
    kb_json_add_number(row, "over_vendor", vendor_us / best->time_us);
    kb_json_add_string(row, "vendor_error", details.baseline_error);
    kb_details_free(&details);
}

static void add_search(cJSON *row, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_device_facts *device = kb_state_device(state);
    double time_us = kb_state_candidate(state, state->best)->time_us;
    kb_json_add_string(row, "session", kb_session_path(saved->session));
    kb_json_add_string(row, "device", device->name);
    cJSON_AddBoolToObject(row, "is_cpu", kb_device_is_cpu(device));
    cJSON_AddBoolToObject(row, "is_estimate", kb_device_is_sim(device));
    kb_json_add_integer(row, "spent", state->made);
    kb_json_add_integer(row, "replies", state->replies);
    add_awaited(row, state);
    add_failures(row, saved);
    kb_json_add_number(row, "seconds", state->elapsed);
    kb_json_add_number(row, "cost", state->cost);
    kb_json_add_id(row, "best", state->best);
    kb_json_add_number(row, "start_us",
                       kb_state_verdict(state, START_TRIAL, state->device)->time_us);
    kb_json_add_number(row, "time_us", time_us);
    kb_json_add_number(row, "over_start", speedup_of(state));
    kb_json_add_number(row, "limit_share", kb_saved_limit_share(saved));
    add_baseline(row, saved);
    kb_json_add_number(row, "score", add_sizes(cJSON_AddArrayToObject(row, "sizes"), saved));
}

/* Gives KB_ENOTFOUND if there is nothing to read yet. Close *out even after a failure. */
static int read_pass(kb_saved *out, const kb_manifest *manifest, const kb_suite_task *task,
                     kb_pass pass, kb_error *err)
{
    char *path = kb_manifest_session_path(manifest, task, pass);
    bool exists = !kb_session_is_vacant(path);
    int status = exists ? kb_saved_read(out, path, err) : KB_OK;
    free(path);
    if (status != KB_OK)
        return KB_EINPUT;
    bool has_start =
        exists && kb_state_device(out->state) && KB_LAST_ID(out->state->trials) >= START_TRIAL;
    return has_start ? KB_OK : KB_ENOTFOUND;
}

/* Each session is measured against its own start, since the two may have run on different cards
 * of one model. */
static double tuning_speedup(const kb_manifest *manifest, const kb_suite_task *task,
                             const kb_state *search)
{
    kb_saved tuning = {0};
    kb_error ignored;
    bool is_known = task->statuses[KB_PASS_TUNING] == KB_PASS_STATUS_FINISHED &&
                    read_pass(&tuning, manifest, task, KB_PASS_TUNING, &ignored) == KB_OK &&
                    strcmp(kb_state_device(tuning.state)->name, kb_state_device(search)->name) == 0;
    double speedup = is_known ? speedup_of(tuning.state) : NAN;
    kb_saved_close(&tuning);
    return speedup;
}

static void add_task(cJSON *row, const kb_manifest *manifest, const kb_suite_task *task)
{
    kb_saved search = {0};
    kb_error damage;
    int status = read_pass(&search, manifest, task, KB_PASS_SEARCH, &damage);
    const char *error = status == KB_EINPUT ? damage.message : task->errors[KB_PASS_SEARCH];
    kb_json_add_string(row, "task", task->name);
    kb_json_add_string(row, "stage", kb_pass_status_names[task->statuses[KB_PASS_SEARCH]]);
    kb_json_add_string(row, "error", error ? error : task->errors[KB_PASS_TUNING]);
    if (status == KB_OK) {
        add_search(row, &search);
        double tuned = tuning_speedup(manifest, task, search.state);
        kb_json_add_number(row, "tuned_over_start", tuned);
        kb_json_add_number(row, "over_tuned", speedup_of(search.state) / tuned);
    }
    kb_saved_close(&search);
}

/* With `counts_all`, a task that lacks the figure counts as a loss. That suits a comparison with
 * the start, which every task has. */
static void add_shares(cJSON *summary, const cJSON *rows, const char *figure, bool counts_all)
{
    int known = 0;
    int above_one = 0;
    int above_two = 0;
    double logarithms = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        double value = kb_json_number(row, figure);
        known += !isnan(value);
        above_one += value > 1;
        above_two += value > 2;
        logarithms += isnan(value) ? 0 : log(value);
    }
    int count = counts_all ? cJSON_GetArraySize(rows) : known;
    cJSON *shares = cJSON_AddObjectToObject(summary, figure);
    kb_json_add_integer(shares, "tasks", count);
    kb_json_add_integer(shares, "measured", known);
    kb_json_add_number(shares, "above_1x", count > 0 ? (double)above_one / count : NAN);
    kb_json_add_number(shares, "above_2x", count > 0 ? (double)above_two / count : NAN);
    kb_json_add_number(shares, "geometric_mean", known > 0 ? exp(logarithms / known) : NAN);
}

cJSON *kb_suite_results(const kb_manifest *manifest)
{
    cJSON *results = cJSON_CreateObject();
    kb_json_add_integer(results, "format", FORMAT);
    kb_json_add_string(results, "suite", manifest->folder);
    cJSON *rows = cJSON_AddArrayToObject(results, "tasks");
    KB_EACH (task, manifest->tasks)
        add_task(kb_json_append_object(rows), manifest, task);
    cJSON *summary = cJSON_AddObjectToObject(results, "summary");
    add_shares(summary, rows, "over_start", true);
    add_shares(summary, rows, "score", true);
    add_shares(summary, rows, "over_tuned", false);
    add_shares(summary, rows, "over_vendor", false);
    if (manifest->is_captured) {
        kb_overview overview = kb_suite_overview(manifest);
        cJSON_AddItemToObject(results, "program", kb_overview_to_json(&overview));
        kb_overview_free(&overview);
    }
    return results;
}
