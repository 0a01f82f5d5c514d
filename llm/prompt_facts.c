/* Turns a search's state into the facts that the templates of a prompt are filled from. */
#include "llm/prompt_facts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/analysis/tuning_summary.h"
#include "llm/reached_code.h"

/* A tunable that explains less of the variance in time than this is not mentioned. */
#define LEAST_SHARE 0.05

static void add_printable(cJSON *object, const char *name, const char *text)
{
    char *printable = kb_text_printable(text ? text : "");
    if (*printable)
        kb_json_add_string(object, name, printable);
    free(printable);
}

static void add_stored(cJSON *object, const char *name, const kb_prompt_request *request,
                       kb_text_id id)
{
    char *text = kb_texts_get(request->texts, id);
    add_printable(object, name, text);
    free(text);
}

static void add_note(cJSON *object, const kb_prompt_request *request, kb_id candidate,
                     kb_topic topic)
{
    const kb_note_event *note = kb_state_note(request->state, candidate, topic);
    if (note)
        add_stored(object, kb_topic_names[topic], request, note->text);
}

static void add_source(cJSON *object, const char *name, kb_text_id source, const char *config)
{
    char *reference = kb_text_reference(source, config);
    kb_json_add_string(object, name, reference);
    free(reference);
}

/* False if the source has nothing to leave out. */
static bool add_reached_source(cJSON *object, const char *name, const kb_task *task,
                               const char *source)
{
    char *reached = kb_without_unreached(task, source);
    char *trimmed = reached ? kb_span_dup(kb_span_trim(kb_span_of(reached))) : NULL;
    add_printable(object, name, trimmed);
    bool is_added = reached != NULL;
    free(trimmed);
    free(reached);
    return is_added;
}

static void add_time(cJSON *object, const char *name, double time_us)
{
    if (isfinite(time_us))
        kb_json_add_string(object, name, kb_label_time(time_us).text);
}

static void add_if_known(cJSON *object, const char *name, double number)
{
    if (number >= 0)
        kb_json_add_number(object, name, number);
}

static void add_arg(cJSON *args, const kb_arg *arg)
{
    cJSON *item = kb_json_append_object(args);
    char *declaration = kb_arg_describe(arg);
    kb_label c_type = kb_label_format("%s%s%s", arg->access == KB_ACCESS_IN ? "const " : "",
                                      kb_dtype_c_name(arg->shape.type),
                                      arg->access == KB_ACCESS_SCALAR ? "" : " *");
    if (arg->array)
        c_type = kb_label_format("%s", kb_dtype_c_name(arg->shape.type));
    kb_json_add_string(item, "name", arg->name);
    add_printable(item, "declaration", declaration);
    kb_json_add_string(item, "c_type", c_type.text);
    free(declaration);
}

static void add_assumptions(cJSON *object, const kb_task *task)
{
    cJSON *assumptions = cJSON_AddArrayToObject(object, "assumptions");
    KB_EACH (assumption, task->assumptions)
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(kb_expr_text(assumption->condition)));
    cJSON_AddBoolToObject(object, "is_judged_in_norm", task->is_compared_in_norm);
    cJSON_AddBoolToObject(object, "is_timed_warm", task->is_timed_warm);
    cJSON_AddBoolToObject(object, "has_stored_data", task->stored.count > 0);
    if (task->precision)
        add_printable(object, "precision", task->precision);
}

/* A tolerance can depend on the size, so it is given for a size that the model may see. */
static void add_tolerance(cJSON *list, const kb_task *task, const kb_arg *output,
                          const kb_size *size)
{
    kb_bounds bounds = kb_task_tolerance(task, output, size);
    double rtol = isnan(bounds.rtol) ? kb_dtype_default_rtol(output->shape.type) : bounds.rtol;
    const char *scale = task->is_compared_in_norm ? "rms(expected)" : "(its sensitivity)";
    kb_label absolute = isnan(bounds.atol) ? kb_label_format("%g * %s", rtol, scale)
                                           : kb_label_format("%g", bounds.atol);
    kb_label bound = kb_label_format("%s + %g * |expected|", absolute.text, rtol);
    bool is_exact = rtol == 0 && !(bounds.atol > 0);
    cJSON *item = kb_json_append_object(list);
    kb_json_add_string(item, "name", output->name);
    kb_json_add_string(item, "bound", is_exact ? NULL : bound.text);
}

static void add_tolerances(cJSON *object, const kb_task *task, const kb_size *size)
{
    cJSON *list = cJSON_AddArrayToObject(object, "tolerances");
    KB_EACH (arg, task->args) {
        if (kb_arg_is_output(arg))
            add_tolerance(list, task, arg, size);
    }
}

/* Says how much the size counts in the score, unless every timed size counts alike. */
static void add_share(cJSON *item, const kb_task *task, const kb_device_facts *device,
                      const kb_size *size)
{
    bool all_alike = true;
    for (size_t i = 0; i < task->sizes.count; i++) {
        if (kb_device_times_size(device, task, i))
            all_alike = all_alike && task->sizes.items[i].weight == size->weight;
    }
    if (all_alike)
        return;
    double share = kb_device_share(device, task, (size_t)(size - task->sizes.items));
    kb_label percent = kb_label_format("%.3g%% of the score", 100 * share);
    kb_json_add_string(item, "share", share > 0 ? percent.text : "reported apart from the score");
}

/* Adds dimensions such as "A.nnz=20972", which come from the data and are not in the size's
 * label. */
static void add_data_sizes(cJSON *item, const kb_size *size)
{
    kb_buffer text = {0};
    KB_EACH (binding, size->bindings) {
        if (strchr(binding->name, '.'))
            kb_buffer_printf(&text, "%s%s=%.0f", text.size > 0 ? " " : "", binding->name,
                             binding->value.real);
    }
    add_printable(item, "data_sizes", kb_buffer_text(&text));
    kb_buffer_free(&text);
}

static void add_kinds_of_argument(cJSON *object, const kb_task *task)
{
    bool has_fields = false;
    bool has_null = false;
    bool writes_symbol = false;
    KB_EACH (arg, task->args) {
        has_fields |= arg->array != NULL;
        has_null |= arg->shape.owner && kb_task_may_be_null(task, arg->shape.owner);
        writes_symbol |= arg->is_symbol && kb_arg_is_output(arg);
    }
    cJSON_AddBoolToObject(object, "has_fields", has_fields);
    cJSON_AddBoolToObject(object, "has_null", has_null);
    cJSON_AddBoolToObject(object, "writes_symbol", writes_symbol);
}

static bool has_matrix(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (arg->fill.matrix)
            return true;
    }
    return false;
}

/* A search stays in the language of its start. */
static void add_form(cJSON *object, const kb_task *task)
{
    bool is_python = task->start.is_python;
    cJSON_AddBoolToObject(object, "is_python", is_python);
    cJSON_AddBoolToObject(object, "is_model", task->reference.is_kernelbench);
    cJSON_AddBoolToObject(object, "is_in_eval_mode", task->is_in_eval_mode);
    kb_json_add_string(object, "entry", task->entry ? task->entry : KB_PYTHON_ENTRY);
    kb_json_add_string(object, "mark", is_python ? "#@" : "//@");
    kb_json_add_string(object, "language", is_python ? "python" : "cuda");
    kb_json_add_string(object, "reference_language", task->reference.is_python ? "python" : "cuda");
}

static bool starts_from_reference(const kb_task *task)
{
    return strcmp(task->start.text, task->reference.text) == 0;
}

static void add_task(cJSON *facts, const kb_task *task, const kb_device_facts *device)
{
    cJSON *object = cJSON_AddObjectToObject(facts, "task");
    add_printable(object, "name", task->name);
    add_printable(object, "about", task->about);
    if (task->reference.is_python ||
        !add_reached_source(object, "reference", task, task->reference.text))
        add_source(object, "reference", kb_text_id_of(kb_span_of(task->reference.text)), "");
    cJSON_AddBoolToObject(object, "starts_from_reference", starts_from_reference(task));
    char *reached = kb_reached_code(task);
    add_printable(object, "reached_code", reached);
    free(reached);
    cJSON *args = cJSON_AddArrayToObject(object, "args");
    KB_EACH (arg, task->args)
        add_arg(args, arg);
    add_assumptions(object, task);
    cJSON_AddBoolToObject(object, "has_matrix", has_matrix(task));
    add_kinds_of_argument(object, task);
    add_form(object, task);

    cJSON *checked = cJSON_AddArrayToObject(object, "checked");
    cJSON *timed = cJSON_AddArrayToObject(object, "timed");
    const kb_size *last_shown = NULL;
    for (size_t i = 0; i < task->sizes.count; i++) {
        const kb_size *size = &task->sizes.items[i];
        if (size->kind == KB_SIZE_HIDDEN)
            continue;
        bool is_timed = kb_device_times_size(device, task, i);
        cJSON *item = kb_json_append_object(is_timed ? timed : checked);
        kb_json_add_string(item, "label", size->label);
        if (is_timed) {
            add_share(item, task, device, size);
            add_data_sizes(item, size);
        }
        last_shown = size;
    }
    if (last_shown && !task->verify.text)
        add_tolerances(object, task, last_shown);
}

/* What limits a kernel, and what tuning it has shown. */

static void describe_profile(cJSON *facts, const kb_profile *profile, const char *source)
{
    const char *origin =
        profile->is_estimated ? "an estimate, not from counters" : "from the profiler";
    kb_label line = kb_label_format("%s (%s)", kb_bottleneck_names[profile->bottleneck], origin);
    if (profile->bottleneck != KB_BOTTLENECK_UNKNOWN)
        kb_json_add_string(facts, "bottleneck", line.text);
    cJSON_AddBoolToObject(facts, "is_simulated", profile->simulated != NULL);
    kb_buffer text = {0};
    kb_findings_describe(&text, &profile->findings, source);
    kb_buffer_truncate(&text, text.size - (text.size > 0));
    add_printable(facts, "findings", kb_buffer_text(&text));
    kb_buffer_free(&text);
}

/* Percentages of the device's peaks. Each is NaN if the task does not say how much work it is. */
typedef struct {
    double memory;
    double compute; /* This is of the float32 peak, which tensor cores can exceed. */
    double tensor;
} load;

static load estimate_load(const kb_state *state, const kb_task *task, kb_id candidate)
{
    const kb_device_facts *device = kb_state_device(state);
    double memory_us[KB_MAX_SIZES];
    double compute_us[KB_MAX_SIZES];
    for (size_t i = 0; i < task->sizes.count; i++) {
        memory_us[i] = 1e6 * task->sizes.items[i].bytes / device->copy_bandwidth;
        compute_us[i] = 1e6 * task->sizes.items[i].flops / device->peak_flops;
    }
    double time_us = kb_state_candidate(state, candidate)->time_us;
    double memory = 100 * kb_device_score(device, task, memory_us) / time_us;
    double compute = 100 * kb_device_score(device, task, compute_us) / time_us;
    double gain = kb_device_peak_flops(device, task) / device->peak_flops;
    return (load){
        .memory = isfinite(memory) ? memory : NAN,
        .compute = isfinite(compute) ? compute : NAN,
        .tensor = gain > 1 && isfinite(compute) ? compute / gain : NAN,
    };
}

static void describe_roofline(cJSON *facts, load used)
{
    if (isnan(used.memory) && isnan(used.compute))
        return;
    kb_bottleneck kind = kb_bottleneck_classify((kb_utilization){used.compute, used.memory, true});
    bool is_busy = kind == KB_BOTTLENECK_COMPUTE || kind == KB_BOTTLENECK_BANDWIDTH;
    kb_buffer line = {0};
    kb_buffer_printf(&line, "%s (a roofline estimate, not a profile",
                     is_busy ? kb_bottleneck_names[kind] : "latency, or needless work");
    if (!isnan(used.memory))
        kb_buffer_printf(&line, "; the needed bytes move at %.0f%% of the bandwidth", used.memory);
    if (!isnan(used.compute))
        kb_buffer_printf(&line, "; the needed arithmetic runs at %.0f%% of the float32 peak",
                         used.compute);
    if (!isnan(used.tensor))
        kb_buffer_printf(&line, ", and %.0f%% of the tensor cores'", used.tensor);
    kb_buffer_putc(&line, ')');
    kb_json_add_string(facts, "bottleneck", line.data);
    kb_buffer_free(&line);
}

/* A profile is preferred. Without one, the time and the task give an estimate. */
static void add_bottleneck(cJSON *facts, const kb_prompt_request *request, kb_id candidate)
{
    const kb_state *state = request->state;
    kb_details details =
        kb_texts_details(request->texts, kb_state_profile_details(state, candidate));
    if (details.profile) {
        char *source = kb_texts_kernel(request->texts, state, candidate);
        describe_profile(facts, details.profile, source);
        free(source);
    }
    if (!kb_json_get(facts, "bottleneck") && !kb_device_is_cpu(kb_state_device(state)))
        describe_roofline(facts, estimate_load(state, request->task, candidate));
    kb_details_free(&details);
}

/* A winning value at the end of its list suggests that the list should be longer. */
static const char *edge_of(const kb_factor *factor, int64_t value)
{
    size_t below = 0;
    KB_EACH (other, factor->values)
        below += *other < value;
    if (factor->values.count < 3)
        return NULL;
    if (below == 0)
        return "least";
    return below == factor->values.count - 1 ? "largest" : NULL;
}

static void add_effects(cJSON *tuning, const kb_trial_table *table, size_t winner)
{
    cJSON *list = cJSON_AddArrayToObject(tuning, "effects");
    kb_importance importance = kb_importance_of(table);
    for (size_t i = 0; i < importance.count && importance.effects[i].share >= LEAST_SHARE; i++) {
        const kb_effect *effect = &importance.effects[i];
        const kb_factor *factor = &table->factors.items[effect->factor];
        int64_t value = kb_trial_table_value(table, winner, effect->factor);
        cJSON *item = kb_json_append_object(list);
        kb_json_add_string(item, "name", factor->name);
        kb_json_add_string(item, "value", kb_label_format("%" PRId64, value).text);
        kb_json_add_number(item, "spread", round(100 * effect->spread) / 100);
        if (edge_of(factor, value))
            kb_json_add_string(item, "edge", edge_of(factor, value));
    }
}

static void add_tuning(cJSON *facts, const kb_prompt_request *request, kb_id candidate)
{
    const kb_state *state = request->state;
    if (kb_state_candidate(state, candidate)->trial_count < 2)
        return;
    kb_trial_table table = kb_trial_table_of_candidate(state, request->task, candidate);
    int32_t tried = 0;
    int32_t failed = 0;
    KB_EACH (row, table.rows) {
        tried += row->status != KB_STATUS_PENDING;
        failed += row->status > KB_STATUS_OK;
    }
    if (tried > 1) {
        cJSON *tuning = cJSON_AddObjectToObject(facts, "tuning");
        kb_json_add_integer(tuning, "tried", tried);
        if (failed > 0)
            kb_json_add_integer(tuning, "failed", failed);
        add_time(tuning, "untuned", table.rows.items[0].time_us);
        add_effects(tuning, &table, kb_trial_table_find(&table, kb_state_config(state, candidate)));
    }
    kb_trial_table_free(&table);
}

/* The kernels that a prompt shows. */

static kb_details details_of(const kb_prompt_request *request, kb_id trial)
{
    const kb_state *state = request->state;
    return kb_texts_details(request->texts, kb_state_verdict(state, trial, state->device)->details);
}

/* The parts are worded as "clear 2.1 us; sum 40.3 us". */
static void add_parts(cJSON *item, const kb_named_numbers *times_us)
{
    kb_buffer text = {0};
    KB_EACH (part, *times_us) {
        if (!isnan(part->value))
            kb_buffer_printf(&text, "%s%s %s", text.size > 0 ? "; " : "", part->name,
                             kb_label_time(part->value).text);
    }
    add_printable(item, "parts", kb_buffer_text(&text));
    kb_buffer_free(&text);
}

static void add_times(cJSON *parent, const kb_prompt_request *request, kb_id trial)
{
    const kb_state *state = request->state;
    const kb_task *task = request->task;
    cJSON *times = cJSON_AddArrayToObject(parent, "times");
    kb_details details = details_of(request, request->tells_bottleneck ? trial : KB_NONE);
    for (size_t i = 0; i < task->sizes.count; i++) {
        double time_us = kb_state_measurement(state, trial, state->device, i)->time_us;
        if (isnan(time_us) || task->sizes.items[i].kind == KB_SIZE_HIDDEN)
            continue;
        cJSON *item = kb_json_append_object(times);
        kb_json_add_string(item, "label", task->sizes.items[i].label);
        add_time(item, "time", time_us);
        add_parts(item, kb_details_launch_times(&details, task->sizes.items[i].label));
    }
    kb_details_free(&details);
}

static void add_parent(cJSON *parents, const kb_prompt_request *request, kb_id id, bool is_base)
{
    const kb_state *state = request->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    const kb_verdict_event *verdict = kb_state_verdict(state, candidate->trial, state->device);
    double limit_us = kb_device_limit_us(kb_state_device(state), request->task);

    cJSON *parent = kb_json_append_object(parents);
    kb_json_add_integer(parent, "id", id);
    cJSON_AddBoolToObject(parent, "is_base", is_base);
    add_time(parent, "time", candidate->time_us);
    add_if_known(parent, "speedup", round(100 * kb_state_speedup(state, id)) / 100);
    add_if_known(parent, "share_of_limit", round(100 * limit_us / candidate->time_us));
    add_printable(parent, "config", kb_state_config(state, id));
    add_tuning(parent, request, id);
    add_if_known(parent, "registers", verdict->registers);
    add_if_known(parent, "shared_bytes", verdict->shared_bytes);
    add_if_known(parent, "spill_bytes", verdict->spill_bytes);
    add_times(parent, request, candidate->trial);
    if (request->tells_bottleneck)
        add_bottleneck(parent, request, id);
    add_stored(parent, "feedback", request, verdict->feedback);
    add_note(parent, request, id, KB_TOPIC_REFLECTION);
    char *source = request->task->entry ? kb_texts_kernel(request->texts, state, id) : NULL;
    if (!source || !add_reached_source(parent, "source", request->task, source))
        add_source(parent, "source", candidate->source, kb_state_config(state, id));
    free(source);
}

static kb_ids fastest_first(const kb_state *state, kb_ids ids)
{
    for (int32_t i = 1; i < ids.count; i++) {
        kb_id moved = ids.items[i];
        int32_t place = i;
        for (; place > 0 && kb_state_is_faster(state, moved, ids.items[place - 1]); place--)
            ids.items[place] = ids.items[place - 1];
        ids.items[place] = moved;
    }
    return ids;
}

/* Adds what the evaluator found when it confirmed the best. */
static void add_context_of_best(cJSON *facts, const kb_prompt_request *request)
{
    const kb_task *task = request->task;
    if (!task->baseline.text && !task->start.is_python)
        return;
    kb_details details = details_of(request, kb_state_best_trial(request->state));
    if (details.baseline_us > 0)
        add_time(facts, "baseline_time", details.baseline_us);
    add_printable(facts, "torch", details.torch);
    add_printable(facts, "triton", details.triton);
    kb_details_free(&details);
}

static void add_failed(cJSON *facts, const kb_prompt_request *request, kb_id id)
{
    const kb_state *state = request->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    cJSON *failed = cJSON_AddObjectToObject(facts, "failed_kernel");
    kb_json_add_integer(failed, "id", id);
    kb_json_add_string(failed, "status", kb_status_names[candidate->status]);
    add_stored(failed, "feedback", request,
               kb_state_verdict(state, candidate->trial, state->device)->feedback);
    add_source(failed, "source", candidate->source, kb_state_config(state, id));
}

static bool has_start_as_parent(const kb_prompt_request *request)
{
    for (int32_t i = 0; i < request->parents.count; i++) {
        if (request->parents.items[i] == KB_START)
            return true;
    }
    return false;
}

cJSON *kb_prompt_facts(const kb_prompt_request *request)
{
    const kb_state *state = request->state;
    const kb_task *task = request->task;
    const kb_device_facts *device = kb_state_device(state);
    cJSON *facts = request->facts ? cJSON_Duplicate(request->facts, true) : cJSON_CreateObject();
    add_task(facts, task, device);

    cJSON *device_facts = cJSON_AddObjectToObject(facts, "device");
    kb_record_to_json(device_facts, device, kb_device_fields);
    cJSON_AddBoolToObject(device_facts, "is_cpu",
                          kb_device_is_cpu(device) && !kb_device_is_sim(device));
    cJSON_AddBoolToObject(device_facts, "is_sim", kb_device_is_sim(device));
    add_time(device_facts, "limit", kb_device_limit_us(device, task));
    add_time(cJSON_AddObjectToObject(facts, "start"), "time",
             kb_state_candidate(state, KB_START)->time_us);

    cJSON *parents = cJSON_AddArrayToObject(facts, "parents");
    kb_ids sorted = fastest_first(state, request->parents);
    for (int32_t i = 0; i < sorted.count; i++)
        add_parent(parents, request, sorted.items[i], sorted.items[i] == request->parents.items[0]);
    cJSON_AddBoolToObject(facts, "lacks_reference",
                          starts_from_reference(task) && !has_start_as_parent(request));
    if (request->failed != KB_NONE)
        add_failed(facts, request, request->failed);
    add_context_of_best(facts, request);
    cJSON_AddBoolToObject(facts, "rewrites_are_tuned", request->rewrites_are_tuned);
    kb_json_add_integer(facts, "tuning_trials", request->tuning_trials);
    add_note(facts, request, KB_NONE, KB_TOPIC_HINT);
    return facts;
}
