/* `show` prints a session's summary, its times on each device, or a suite's table. */
#include <math.h>

#include "app/summary.h"
#include "cli/suite.h"
#include "core/analysis/comparison.h"
#include "spec/kernel/config.h"

enum {
    MOST_ROWS = 20
};

static const kb_option option_compare = {
    .name = "compare",
    .type = KB_OPTION_FLAG,
    .help = "put the times on each device side by side, and name the kernel that loses least",
};

static void print_heading(const kb_state *state)
{
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++) {
        const kb_device_facts *facts = state->devices.items[device].facts;
        kb_print(stdout, "device %d: %s%s\n", device, facts->name,
                 kb_device_is_sim(facts)   ? " (estimates)"
                 : kb_device_is_cpu(facts) ? " (CPU times, without the time sizes)"
                                           : "");
    }
    kb_print(stdout, "\n%-8s", "");
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++)
        kb_print(stdout, "device %-11d", device);
    kb_print(stdout, "worst\n");
}

static void print_row(const kb_comparison *comparison, const kb_state *state,
                      const kb_comparison_row *row)
{
    const kb_trial *trial = kb_state_trial(state, row->trial);
    kb_print(stdout, "#%-7d", trial->candidate);
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++)
        kb_print(stdout, "%-17s ", kb_comparison_cell(comparison, state, row->trial, device).text);
    kb_print(stdout, "%-7s %s\n", kb_label_loss(row->worst_loss).text, trial->config);
}

static void print_comparison(const kb_state *state)
{
    kb_comparison comparison = kb_comparison_make(state);
    size_t count = comparison.rows.count;
    print_heading(state);
    for (size_t i = 0; i < KB_MIN(count, MOST_ROWS); i++)
        print_row(&comparison, state, &comparison.rows.items[i]);
    if (count > MOST_ROWS)
        kb_print(stdout, "and %zu more, which --json lists\n", count - MOST_ROWS);
    char *advice = kb_comparison_advice(&comparison, state);
    kb_print(stdout, "\n%s\n", advice);
    free(advice);
    kb_comparison_free(&comparison);
}

static cJSON *describe_row(const kb_comparison *comparison, const kb_state *state,
                           const kb_comparison_row *row)
{
    const kb_trial *trial = kb_state_trial(state, row->trial);
    cJSON *object = cJSON_CreateObject();
    kb_json_add_id(object, "id", trial->candidate);
    cJSON_AddItemToObject(object, "config", kb_config_to_json(trial->config));
    kb_json_add_number(object, "worst_loss", row->worst_loss);
    cJSON *results = cJSON_AddArrayToObject(object, "results");
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++) {
        const kb_verdict_event *verdict = kb_state_verdict(state, row->trial, device);
        double time_us = verdict->status == KB_STATUS_OK ? verdict->time_us : NAN;
        cJSON *result = kb_json_append_object(results);
        kb_json_add_string(result, "device", state->devices.items[device].facts->name);
        kb_json_add_string(result, "status", kb_status_names[verdict->status]);
        kb_json_add_number(result, "time_us", time_us);
        kb_json_add_number(result, "loss", time_us / comparison->fastest_us.items[device] - 1);
    }
    return object;
}

/* The fields are a public contract, like those of show --json. */
static void print_comparison_json(const kb_state *state)
{
    kb_comparison comparison = kb_comparison_make(state);
    cJSON *object = cJSON_CreateObject();
    cJSON *devices = cJSON_AddArrayToObject(object, "devices");
    for (kb_id device = 1; device <= KB_LAST_ID(state->devices); device++)
        cJSON_AddItemToArray(devices, cJSON_CreateString(state->devices.items[device].facts->name));
    kb_json_add_id(object, "least_loss", kb_state_trial(state, comparison.choice)->candidate);
    cJSON *rows = cJSON_AddArrayToObject(object, "candidates");
    KB_EACH (row, comparison.rows)
        cJSON_AddItemToArray(rows, describe_row(&comparison, state, row));
    kb_print_json(object);
    kb_comparison_free(&comparison);
}

static int print_summary(kb_saved *saved, bool as_json, kb_error *err)
{
    kb_error holder;
    bool is_live = kb_session_probe(kb_session_path(saved->session), &holder) == KB_EBUSY;
    /* The saved events cannot tell a search that is running from one that was stopped. */
    if (is_live)
        saved->state->phase = KB_PHASE_RUNNING;
    if (as_json)
        return kb_summary_print_json(stdout, saved, err);
    kb_summary_print(stdout, saved);
    if (is_live)
        kb_print(stdout, "running     %s\n", holder.message);
    return KB_OK;
}

static int show_session(const char *path, bool compares, bool as_json, kb_error *err)
{
    kb_saved saved;
    int status = kb_saved_read(&saved, path, err);
    if (status == KB_OK && !compares)
        status = print_summary(&saved, as_json, err);
    else if (status == KB_OK && as_json)
        print_comparison_json(saved.state);
    else if (status == KB_OK)
        print_comparison(saved.state);
    kb_saved_close(&saved);
    return status;
}

static int show(const kb_invocation *invocation, kb_error *err)
{
    char *place = kb_saved_locate(invocation->operands.items[0]);
    bool as_json = kb_setting_flag(&invocation->settings, &kb_option_json);
    bool compares = kb_setting_flag(&invocation->settings, &option_compare);
    int status = kb_is_suite(place) && !compares ? kb_suite_show(place, as_json, err)
                                                 : show_session(place, compares, as_json, err);
    free(place);
    return status;
}

const kb_subcommand kb_subcommand_show = {
    .name = "show",
    .operands = "SESSION",
    .about = "print a session's summary or a suite's table, even while it runs",
    .example = "show kbench-sessions/rmsnorm-20260101-120000 --json",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_compare, NULL},
    .run = show,
};
