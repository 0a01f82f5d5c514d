/* `run` begins a search. It also prints the reports of --dry-run and --runs. */
#include <math.h>

#include "app/trust.h"
#include "base/version.h"
#include "cli/screen.h"
#include "core/options.h"

static const kb_option option_runs = {
    .name = "runs",
    .type = KB_OPTION_INTEGER,
    .placeholder = "R",
    .fallback = "1",
    .help = "run the search R times with different seeds and no screen, and report how the results "
            "vary",
    .least = 1,
    .most = 10000,
};

static const kb_option option_dry_run = {
    .name = "dry-run",
    .type = KB_OPTION_FLAG,
    .help = "print the settings, the first prompt, the budget and the likely cost, without asking "
            "the model",
};

static void print_budget(const cJSON *plan)
{
    double candidates = kb_json_number(plan, "budget");
    double consultations = kb_json_number(plan, "consultations");
    if (isnan(candidates)) {
        const char *arithmetic = kb_json_string(plan, "arithmetic");
        bool is_timed = *kb_json_string(kb_json_get(plan, "settings"), kb_option_time.name);
        kb_print(stdout, "budget: %s\n", is_timed ? "whatever --time allows" : arithmetic);
        return;
    }
    kb_print(stdout, "budget: %s = %s\n", kb_json_string(plan, "arithmetic"),
             kb_label_counted((int64_t)candidates, "candidate", "candidates").text);
    if (consultations > 0)
        kb_print(stdout, "        and up to %s for advice\n",
                 kb_label_counted((int64_t)consultations, "request", "requests").text);
}

static void print_cost(const cJSON *plan)
{
    const cJSON *cost = kb_json_get(plan, "cost_estimate");
    double likely = kb_json_number(cost, "likely");
    if (*kb_json_string(cost, "problem"))
        kb_print(stdout, "cost: unknown, and the search would not start: %s\n",
                 kb_json_string(cost, "problem"));
    else if (isnan(kb_json_number(plan, "budget")) && likely != 0)
        kb_print(stdout, "cost: unknown; --max-cost sets a cost budget\n");
    else if (isnan(likely) && isfinite(kb_json_number(cost, "longest_replies")))
        kb_print(stdout, "cost: $%.2f if every agent spends its --agent-cost\n",
                 kb_json_number(cost, "longest_replies"));
    else if (isnan(likely))
        kb_print(stdout, "cost: unknown; --price gives the model's\n");
    else if (likely == 0)
        kb_print(stdout, "cost: nothing that is counted, as no paid service is asked\n");
    else
        kb_print(stdout,
                 "cost: about $%.2f, or $%.2f if every reply fills --max-tokens. Both take each\n"
                 "      prompt to be as long as the first; later ones hold more kernels\n",
                 likely, kb_json_number(cost, "longest_replies"));
}

static void print_plan(const cJSON *plan)
{
    kb_print(stdout, "kbench-tui %s would run %s with:\n", KB_VERSION,
             kb_json_string(plan, "task"));
    const cJSON *settings = kb_json_get(plan, "settings");
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings)
        kb_print(stdout, "  %-18s = %s\n", setting->string, setting->valuestring);
    if (*kb_json_string(plan, "prompt"))
        kb_print(stdout, "\nthe first prompt (%s):\n\n%s\n", kb_json_string(plan, "role"),
                 kb_json_string(plan, "prompt"));
    kb_print(stdout, "\n");
    print_budget(plan);
    print_cost(plan);
}

static kb_label time_in(const cJSON *object, const char *name)
{
    return kb_label_time(kb_json_number(object, name));
}

static kb_label ratio_in(const cJSON *object, const char *name)
{
    return kb_label_ratio(kb_json_number(object, name));
}

static void print_runs(const cJSON *report)
{
    const cJSON *results = kb_json_get(report, "runs");
    const cJSON *result;
    cJSON_ArrayForEach (result, results)
        kb_print(stdout, "seed %-4.0f %10s%s %7sx  %s%s\n", kb_json_number(result, "seed"),
                 time_in(result, "time_us").text,
                 kb_json_bool(result, "is_estimate") ? " (est.)"
                 : kb_json_bool(result, "is_cpu")    ? " (CPU)"
                                                     : "",
                 ratio_in(result, "speedup").text, kb_json_string(result, "session"),
                 kb_json_bool(result, "finished") ? "" : " (not finished, and left out)");
    const cJSON *times = kb_json_get(kb_json_get(report, "summary"), "time_us");
    const cJSON *speedups = kb_json_get(kb_json_get(report, "summary"), "speedup");
    if (kb_json_integer(times, "count") == 0)
        return;
    kb_print(stdout, "best time of %s: median %s, from %s to %s, standard deviation %s\n",
             kb_label_counted(kb_json_integer(times, "count"), "run", "runs").text,
             time_in(times, "median").text, time_in(times, "least").text,
             time_in(times, "most").text, time_in(times, "deviation").text);
    kb_print(stdout, "speed-up: median %sx, from %sx to %sx\n", ratio_in(speedups, "median").text,
             ratio_in(speedups, "least").text, ratio_in(speedups, "most").text);
}

static int run(const kb_invocation *invocation, kb_error *err)
{
    const kb_settings *settings = &invocation->settings;
    kb_search_request request = {
        .task = invocation->operands.items[0],
        .given = &invocation->given,
        .configured = &invocation->configured,
        .progress = stderr,
    };
    int32_t runs = (int32_t)kb_setting_integer(settings, &option_runs);
    bool is_dry_run = kb_setting_flag(settings, &option_dry_run);
    if (!is_dry_run && runs == 1)
        return kb_search_for_user(request, settings, err);

    cJSON *report;
    int status = is_dry_run ? kb_search_plan(&report, &request, runs, err)
                            : kb_search_repeat(&report, &request, runs, err);
    /* The runs that took place before a failure are still reported. */
    bool has_report =
        is_dry_run ? status == KB_OK : cJSON_GetArraySize(kb_json_get(report, "runs")) > 0;
    if (has_report && kb_setting_flag(settings, &kb_option_json))
        kb_print_json(cJSON_Duplicate(report, true));
    else if (has_report && is_dry_run)
        print_plan(report);
    else if (has_report)
        print_runs(report);
    cJSON_Delete(report);
    return status;
}

const kb_subcommand kb_subcommand_run = {
    .name = "run",
    .operands = "TASK",
    .about = "search for a faster kernel; TASK is a bundled task, a folder or an .ini file",
    .example = "run rmsnorm --model openai:NAME --budget 64",
    .groups = KB_GROUPS_OF_A_SEARCH,
    .options = (const kb_option *const[]){&option_runs, &option_dry_run, &kb_option_untrusted,
                                          &kb_option_listen, NULL},
    .main_options = (const kb_option *const[]){&kb_option_model, &kb_option_budget, &kb_option_time,
                                               &kb_option_device, &kb_option_session,
                                               &kb_option_headless, NULL},
    .run = run,
};
