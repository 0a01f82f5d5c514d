/* --dry-run: the settings, the first prompt, the budget and the cost that a search would have. The
 * JSON fields are a public contract: add to them, and never rename or remove one. */
#include <math.h>

#include "app/options.h"
#include "app/search.h"
#include "app/stop.h"
#include "base/file.h"
#include "base/version.h"
#include "core/options.h"
#include "core/search/strategy.h"
#include "llm/llm.h"
#include "llm/options.h"

static bool is_another_strategys(const kb_strategy *chosen, const kb_option *option)
{
    bool is_listed = false;
    for (const kb_strategy *const *strategy = kb_strategies; *strategy; strategy++)
        is_listed |= kb_options_include((*strategy)->options, option);
    return is_listed && !kb_options_include(chosen->options, option);
}

/* The address of a proxy or a server can hold a password, which must not be printed. */
static void add_setting(cJSON *object, const char *name, const char *value)
{
    const char *scheme_end = strstr(value, "://");
    const char *at = strrchr(value, '@');
    bool has_secret = strcmp(name, "proxy") == 0 ? at != NULL : scheme_end && at > scheme_end;
    if (has_secret && strcmp(name, kb_option_device.name) != 0)
        value = "(not shown: it may hold a password)";
    kb_json_add_string(object, name, value);
}

static void add_settings(cJSON *plan, const kb_strategy *strategy, const kb_settings *settings)
{
    cJSON *object = cJSON_AddObjectToObject(plan, "settings");
    kb_option_list options = kb_option_list_make(NULL);
    KB_EACH (listed, options) {
        const char *value = kb_setting_string(settings, listed->option);
        if (value && !is_another_strategys(strategy, listed->option))
            add_setting(object, listed->option->name, value);
    }
    free(options.items);
}

/* A count that has no bound is NaN. */
static kb_search_size size_of_all_runs(const kb_settings *settings, int32_t runs)
{
    kb_search_size search_size = kb_strategy_search_size(settings);
    int32_t budget = kb_engine_budget(NULL, settings, settings);
    double candidates = budget == KB_UNLIMITED ? NAN : (double)budget;
    if (budget != search_size.candidates)
        search_size.arithmetic = (kb_label){"--budget"};
    if (runs > 1)
        search_size.arithmetic =
            kb_label_format("%s x %d seeds", search_size.arithmetic.text, runs);
    search_size.consultations =
        ceil(search_size.consultations * candidates / fmax(search_size.candidates, 1));
    search_size.consultations *= runs;
    search_size.candidates = candidates * runs;
    return search_size;
}

static kb_cost quote_all(kb_model *model, const kb_search_size *search_size, const char *prompt)
{
    if (!model || !model->quote || !prompt)
        return (kb_cost){0, 0};
    kb_cost each = model->quote(model, &(kb_request){.role = KB_ROLE_REWRITE, .prompt = prompt});
    kb_cost all = {each.likely_cost * search_size->candidates,
                   each.most_cost * search_size->candidates};
    if (search_size->consultations > 0) {
        each = model->quote(model, &(kb_request){.role = search_size->consulted, .prompt = prompt});
        all.likely_cost += each.likely_cost * search_size->consultations;
        all.most_cost += each.most_cost * search_size->consultations;
    }
    return all;
}

/* A model that cannot be opened is no failure, since a plan is useful before the user has a key. */
static void add_cost(cJSON *plan, const kb_settings *settings, const kb_search_size *search_size,
                     const char *prompt)
{
    kb_queue *inbox = kb_queue_new();
    kb_model *model = NULL;
    kb_error problem;
    bool opens = kb_model_open(&model, settings, inbox, &problem) == KB_OK;
    kb_cost quote = opens ? quote_all(model, search_size, prompt) : (kb_cost){NAN, NAN};
    cJSON *cost = cJSON_AddObjectToObject(plan, "cost_estimate");
    kb_json_add_number(cost, "likely", quote.likely_cost);
    kb_json_add_number(cost, "longest_replies", quote.most_cost);
    kb_json_add_string(cost, "problem", opens ? NULL : problem.message);
    if (model)
        model->close(model);
    kb_queue_free(inbox, kb_message_free);
}

/* The first prompt comes from a real search, since it quotes the start's time. That search's model
 * is a folder that nobody answers. The options that describe the user's model are left out, and so
 * are the budgets, which could keep the prompt from being written. */
static kb_settings settings_of_dry_run(const kb_settings *settings, const char *folder)
{
    static const char *const left_out[] = {"cheap-model", "base-url", "key-env", "weight",
                                           "price",       "max-cost", "time",    "wait"};
    kb_settings dry = {0};
    KB_EACH (setting, *settings) {
        if (kb_name_index(kb_span_of(setting->name), left_out, KB_COUNT(left_out)) < 0)
            kb_settings_set(&dry, setting->name, setting->value);
    }
    char *model = kb_format("folder:%s/prompts", folder);
    char *session = kb_path_join(folder, "session");
    kb_settings_set(&dry, kb_option_model.name, model);
    kb_settings_set(&dry, kb_option_session.name, session);
    kb_settings_set(&dry, kb_option_budget.name, "1");
    kb_settings_set(&dry, kb_option_restarts.name, "0");
    if (kb_model_is_agent(settings))
        kb_settings_set(&dry, kb_option_prompts_agent.name, "true");
    free(session);
    free(model);
    return dry;
}

/* The judge is asked before the islands are, but its prompt says little about the search. */
static const kb_step *first_step_with_prompt(const kb_state *state)
{
    KB_EACH (step, state->steps) {
        if (step->prompt && strcmp(step->role, "judge") != 0)
            return step;
    }
    return NULL;
}

static cJSON *make_plan(const kb_saved *dry_run, const kb_strategy *strategy,
                        const kb_settings *settings, int32_t runs)
{
    const kb_step *step = first_step_with_prompt(dry_run->state);
    char *prompt = step ? kb_texts_expand(dry_run->texts, step->prompt) : NULL;
    kb_search_size search_size = size_of_all_runs(settings, runs);
    cJSON *plan = cJSON_CreateObject();
    kb_json_add_string(plan, "version", KB_VERSION);
    kb_json_add_string(plan, "task", dry_run->task->name);
    add_settings(plan, strategy, settings);
    kb_json_add_string(plan, "arithmetic", search_size.arithmetic.text);
    kb_json_add_number(plan, "budget", search_size.candidates);
    kb_json_add_number(plan, "consultations", search_size.consultations);
    kb_json_add_string(plan, "role", step ? step->role : NULL);
    kb_json_add_string(plan, "prompt", prompt);
    add_cost(plan, settings, &search_size, prompt);
    free(prompt);
    return plan;
}

static int run_dry(kb_search *out, const kb_search_request *request, kb_error *err)
{
    int status = kb_search_run(out, request, err);
    if (atomic_load(kb_stop_flag()))
        return kb_fail(err, KB_ECLOSED, "interrupted");
    if (status == KB_OK && out->saved.state->phase == KB_PHASE_BLOCKED)
        return kb_fail(err, KB_EVENDOR, "%s", out->saved.state->phase_reason);
    return status;
}

int kb_search_plan(cJSON **out, const kb_search_request *request, int32_t runs, kb_error *err)
{
    *out = NULL;
    char *folder;
    kb_stop_descriptor(); /* From here on, Ctrl-C lets us remove the folder. */
    int status = kb_folder_make_temporary(&folder, err);
    if (status != KB_OK)
        return status;
    kb_settings settings = kb_settings_of_new_search(request->given, request->configured);
    kb_settings dry = settings_of_dry_run(&settings, folder);
    kb_search_request dry_request = {request->task, .given = &dry, .configured = &(kb_settings){0},
                                     .is_dry_run = true, .progress = request->progress};
    kb_search search;
    const kb_strategy *strategy;
    status = run_dry(&search, &dry_request, err);
    if (status == KB_OK)
        status =
            kb_strategy_find(&strategy, kb_setting_string(&settings, &kb_option_strategy), err);
    if (status == KB_OK)
        *out = make_plan(&search.saved, strategy, &settings, runs);
    kb_search_release(&search);
    kb_folder_remove(folder);
    kb_settings_free(&dry);
    kb_settings_free(&settings);
    free(folder);
    return status;
}
