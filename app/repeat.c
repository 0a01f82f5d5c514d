/* --runs: one search with each of several seeds, and the spread of what they find. The JSON fields
 * are a public contract: add to them, and never rename or remove one. */
#include <math.h>

#include "app/options.h"
#include "app/print.h"
#include "app/search.h"
#include "app/stop.h"
#include "app/summary.h"
#include "base/stats.h"
#include "core/options.h"
#include "eval/host/eval.h"

typedef struct {
    const kb_search_request *request;
    kb_settings settings; /* In force for the runs together. */
    int32_t runs;
    char *folder;   /* Holds the sessions. */
    cJSON *results; /* An array, with an object for each run. */
} repetition;

static kb_settings given_for_run(const repetition *self, int32_t index)
{
    kb_settings given = {0};
    kb_settings_merge(&given, self->request->given);
    char *path = kb_format("%s/run-%d", self->folder, index + 1);
    kb_settings_set(&given, kb_option_session.name, path);
    free(path);
    kb_settings_set_number(&given, &kb_option_seed,
                           kb_setting_real(&self->settings, &kb_option_seed) + index);
    double dollars = kb_setting_real(&self->settings, &kb_option_max_cost);
    if (!isnan(dollars))
        kb_settings_set_number(&given, &kb_option_max_cost, dollars / self->runs);
    return given;
}

static void add_result(repetition *self, const kb_search *search)
{
    const kb_state *state = search->saved.state;
    cJSON *result = kb_json_append_object(self->results);
    kb_json_add_integer(result, "seed", kb_setting_integer(&search->settings, &kb_option_seed));
    kb_json_add_string(result, "session", kb_session_path(search->saved.session));
    kb_json_add_string(result, "device", state->device ? kb_state_device(state)->name : NULL);
    cJSON_AddBoolToObject(result, "finished", state->phase == KB_PHASE_FINISHED);
    kb_json_add_integer(result, "spent", state->made);
    kb_json_add_id(result, "best", state->best);
    kb_json_add_number(result, "time_us", kb_state_candidate(state, state->best)->time_us);
    kb_json_add_number(result, "speedup", kb_state_speedup(state, state->best));
    kb_json_add_number(result, "cost", state->cost);
    cJSON_AddBoolToObject(result, "is_cpu",
                          state->device && kb_device_is_cpu(kb_state_device(state)));
    cJSON_AddBoolToObject(result, "is_estimate",
                          state->device && kb_device_is_sim(kb_state_device(state)));
}

static int run_once(repetition *self, int32_t index, kb_error *err)
{
    kb_settings given = given_for_run(self, index);
    kb_search_request request = *self->request;
    request.given = &given;
    kb_print(request.progress, "run %d of %d\n", index + 1, self->runs);
    kb_search search;
    int status = kb_search_run(&search, &request, err);
    if (search.has_result) {
        kb_summary_print(request.progress, &search.saved);
        add_result(self, &search);
    }
    kb_search_release(&search);
    kb_settings_free(&given);
    return status;
}

static double deviation_of(const double *values, size_t count, double mean)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
}

/* The spread covers only the runs that finished. */
static void add_spread(cJSON *summary, const repetition *self, const char *name)
{
    double *values = kb_alloc((size_t)self->runs, sizeof(double));
    size_t count = 0;
    const cJSON *result;
    cJSON_ArrayForEach (result, self->results) {
        double value = kb_json_number(result, name);
        if (kb_json_bool(result, "finished") && !isnan(value))
            values[count++] = value;
    }
    double mean = kb_mean(values, count).mean;
    cJSON *spread = cJSON_AddObjectToObject(summary, name);
    kb_json_add_integer(spread, "count", (int64_t)count);
    /* kb_median() sorts the values, which the next two lines rely on. */
    kb_json_add_number(spread, "median", kb_median(values, count));
    kb_json_add_number(spread, "least", count > 0 ? values[0] : NAN);
    kb_json_add_number(spread, "most", count > 0 ? values[count - 1] : NAN);
    kb_json_add_number(spread, "mean", mean);
    kb_json_add_number(spread, "deviation", deviation_of(values, count, mean));
    free(values);
}

int kb_search_repeat(cJSON **out, const kb_search_request *request, int32_t runs, kb_error *err)
{
    *out = cJSON_CreateObject();
    kb_task *task;
    int status = kb_task_open(&task, request->task, err);
    if (status != KB_OK)
        return status;
    repetition self = {request, kb_settings_of_new_search(request->given, request->configured),
                       runs, .results = cJSON_AddArrayToObject(*out, "runs")};
    self.folder = kb_search_new_path(&self.settings, task->name);
    kb_task_free(task);

    kb_eval_keep_devices();
    for (int32_t i = 0; i < runs && status == KB_OK && !atomic_load(kb_stop_flag()); i++)
        status = run_once(&self, i, err);
    kb_eval_release_devices();

    cJSON *summary = cJSON_AddObjectToObject(*out, "summary");
    add_spread(summary, &self, "time_us");
    add_spread(summary, &self, "speedup");
    kb_settings_free(&self.settings);
    free(self.folder);
    return status;
}
