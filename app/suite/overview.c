/* Puts the overview of a captured program together from its ranking, its searches and its proof. */
#include <math.h>

#include "app/apply/apply.h"
#include "app/suite/suite.h"
#include "base/file.h"
#include "project/capture/command.h"

kb_overview kb_overview_of_ranking(const kb_kernel_ranking *ranking)
{
    kb_overview overview = kb_overview_empty();
    overview.command = kb_program_describe((const char *const *)ranking->command.items);
    overview.wall_s = ranking->wall_s;
    overview.gpu_s = ranking->gpu_s;
    KB_EACH (ranked, ranking->kernels) {
        kb_overview_kernel kernel = {
            .name = kb_strdup(ranked->name),
            .task = ranked->task ? kb_path_folder(ranked->task) : NULL,
            .stage = ranked->task ? KB_KERNEL_QUEUED : KB_KERNEL_CAPTURING,
            .calls = ranked->calls,
            .time_us = ranked->time_us,
            .share = ranked->share,
            .wall_share = kb_kernel_ranking_wall_share(ranking, ranked),
            .speedup = NAN,
            .limit_share = NAN,
        };
        if (!ranked->task && ranked->why_not) {
            kernel.stage = KB_KERNEL_NO_TASK;
            kernel.note = kb_strdup(ranked->why_not);
        }
        KB_PUSH(overview.kernels, kernel);
    }
    return overview;
}

void kb_overview_take_search(kb_overview *overview, const char *task, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_device_facts *device = kb_state_device(state);
    kb_overview_kernel *kernel = kb_overview_find(overview, task);
    kernel->has_session = true;
    kernel->spent = state->made;
    kernel->speedup = kb_state_speedup(state, state->best);
    kernel->limit_share = kb_saved_limit_share(saved);
    if (device && !overview->device) {
        overview->device = kb_strdup(device->name);
        overview->is_cpu = kb_device_is_cpu(device);
        overview->is_sim = kb_device_is_sim(device);
    }
}

static kb_kernel_stage stage_of(const kb_manifest *manifest, const kb_suite_task *task)
{
    char *path = kb_manifest_session_path(manifest, task, KB_PASS_SEARCH);
    kb_error holder;
    bool is_running = kb_session_probe(path, &holder) == KB_EBUSY;
    free(path);
    kb_pass_status status = task->statuses[KB_PASS_SEARCH];
    if (is_running)
        return KB_KERNEL_SEARCHING;
    if (status == KB_PASS_STATUS_WAITING)
        return KB_KERNEL_WAITING;
    if (status == KB_PASS_STATUS_FAILED)
        return KB_KERNEL_FAILED;
    bool is_over = status == KB_PASS_STATUS_FINISHED && !kb_manifest_has_portions_left(manifest);
    return is_over ? KB_KERNEL_SEARCHED : KB_KERNEL_QUEUED;
}

/* Gives the best of the task's search, or KB_NONE. */
static kb_id add_search(kb_overview *overview, const kb_manifest *manifest,
                        const kb_suite_task *task)
{
    kb_overview_kernel *kernel = kb_overview_find(overview, task->name);
    kernel->stage = stage_of(manifest, task);
    if (kernel->stage == KB_KERNEL_FAILED)
        kernel->note = kb_strdup(task->errors[KB_PASS_SEARCH]);
    kb_saved saved;
    kb_id best = KB_NONE;
    if (kb_suite_read_search(&saved, manifest, task) == KB_OK) {
        kb_overview_take_search(overview, task->name, &saved);
        best = saved.state->best;
    }
    kb_saved_close(&saved);
    return best;
}

static cJSON *read_proof(const char *folder)
{
    char *path = kb_path_join(folder, KB_PROOF_FILE);
    char *text = kb_file_read_or_empty(path);
    cJSON *proof = cJSON_Parse(text);
    free(text);
    free(path);
    return proof;
}

static const cJSON *find_applied(const cJSON *proof, const char *task)
{
    const cJSON *list = kb_json_get(proof, "applied");
    const cJSON *applied;
    cJSON_ArrayForEach (applied, list) {
        if (strcmp(kb_json_string(applied, "name"), task) == 0)
            return applied;
    }
    return NULL;
}

static kb_measured_gain read_gain(const cJSON *object)
{
    return (kb_measured_gain){kb_json_number(object, "speedup"),
                              kb_json_number(object, "speedup_low"),
                              kb_json_number(object, "speedup_high")};
}

/* Gives NULL if the files held the result already. */
static char *describe_files(const cJSON *applied)
{
    kb_buffer text = {0};
    const cJSON *files = kb_json_get(applied, "files");
    const cJSON *file;
    cJSON_ArrayForEach (file, files) {
        if (cJSON_IsString(file))
            kb_buffer_printf(&text, "%s%s", text.size > 0 ? ", " : "its result is in ",
                             file->valuestring);
    }
    return text.data;
}

static void add_proof(kb_overview *overview, const cJSON *proof)
{
    overview->is_proved = !*kb_json_string(proof, "error");
    if (overview->is_proved) {
        overview->wall_gain = read_gain(proof);
        overview->gpu_gain = read_gain(kb_json_get(proof, "gpu"));
    }
    KB_EACH (kernel, overview->kernels) {
        const cJSON *applied = kernel->task ? find_applied(proof, kernel->task) : NULL;
        if (!applied || isnan(kernel->speedup))
            continue;
        kernel->stage = kb_json_bool(applied, "kept") ? KB_KERNEL_KEPT : KB_KERNEL_NOT_KEPT;
        free(kernel->note);
        kernel->note = kernel->stage == KB_KERNEL_KEPT ? describe_files(applied)
                                                       : kb_json_copy_string(applied, "why_not");
    }
}

kb_overview kb_suite_overview(const kb_manifest *manifest)
{
    kb_overview overview = kb_overview_of_ranking(&manifest->ranking);
    cJSON *proof = read_proof(manifest->folder);
    bool is_current = proof != NULL;
    KB_EACH (task, manifest->tasks) {
        kb_id best = add_search(&overview, manifest, task);
        int64_t proved = kb_json_integer(find_applied(proof, task->name), "candidate");
        is_current = is_current && KB_MAX(proved, KB_START) == KB_MAX(best, KB_START);
    }
    if (is_current)
        add_proof(&overview, proof);
    cJSON_Delete(proof);
    return overview;
}
