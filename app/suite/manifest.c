/* Reads and writes suite.json, and names the other files in a suite's folder. */
#include "app/suite/manifest.h"

#include <string.h>

#include "base/file.h"
#include "base/record.h"
#include "spec/task/task.h"

enum {
    FORMAT = 1
};

const char *const kb_pass_status_names[] = {"pending", "waiting", "finished", "failed", NULL};

static const struct {
    const char *key;
    const char *folder;
} passes[KB_PASS_COUNT] = {
    [KB_PASS_SEARCH] = {"search", "searches"},
    [KB_PASS_TUNING] = {"tuning", "tuned"},
};

static const kb_field budget_fields[] = {
    KB_FIELD(kb_budgets, samples, REAL),
    KB_FIELD(kb_budgets, seconds, REAL),
    KB_FIELD(kb_budgets, dollars, REAL),
    {0},
};

static bool has_manifest(const char *folder)
{
    char *path = kb_path_join(folder, KB_SUITE_MANIFEST);
    bool exists = kb_path_exists(path);
    free(path);
    return exists;
}

bool kb_is_suite(const char *folder)
{
    return has_manifest(folder) || kb_is_captured_folder(folder);
}

/* The name becomes a folder's, so it must not lead out of the suite's folder. */
static bool is_free_name(const kb_manifest *manifest, const char *name)
{
    return strspn(name, ".") < strlen(name) && !strchr(name, '/') &&
           !kb_manifest_find(manifest, name);
}

static void free_tasks(kb_manifest *manifest)
{
    KB_EACH (task, manifest->tasks) {
        free(task->name);
        free(task->source);
        for (kb_pass pass = 0; pass < KB_PASS_COUNT; pass++)
            free(task->errors[pass]);
    }
    free(manifest->tasks.items);
}

static bool add_task(kb_manifest *manifest, const cJSON *item)
{
    const char *name = kb_json_string(item, "name");
    if (!is_free_name(manifest, name))
        return false;
    kb_suite_task task = {.name = kb_strdup(name),
                          .source = kb_strdup(kb_json_string(item, "source"))};
    for (kb_pass pass = 0; pass < KB_PASS_COUNT; pass++) {
        const cJSON *part = kb_json_get(item, passes[pass].key);
        int pass_status = kb_enum_find(kb_pass_status_names, kb_json_string(part, "stage"));
        task.statuses[pass] =
            pass_status < 0 ? KB_PASS_STATUS_PENDING : (kb_pass_status)pass_status;
        if (task.statuses[pass] == KB_PASS_STATUS_FAILED)
            task.errors[pass] = kb_strdup(kb_json_string(part, "error"));
    }
    kb_record_from_json(&task.allowed, kb_json_get(item, "allowed"), budget_fields);
    KB_PUSH(manifest->tasks, task);
    return true;
}

static int read_object(kb_manifest *manifest, const cJSON *object, const char *path, kb_error *err)
{
    if (kb_json_integer(object, "format") > FORMAT)
        return kb_fail(err, KB_EINPUT, "%s is from a newer version; update kbench-tui", path);
    const cJSON *tasks = kb_json_get(object, "tasks");
    const cJSON *options = kb_json_get(object, "options");
    bool is_whole = cJSON_IsArray(tasks) && cJSON_IsObject(options);
    int64_t portions = kb_json_integer(object, "portions_given");
    manifest->portions_given = portions > 0 && portions <= KB_PORTIONS ? (int)portions : 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, tasks)
        is_whole = is_whole && add_task(manifest, item);
    cJSON_ArrayForEach (item, options) {
        is_whole = is_whole && cJSON_IsString(item);
        if (is_whole)
            kb_settings_set(&manifest->options, item->string, item->valuestring);
    }
    if (!is_whole)
        return kb_fail(err, KB_EINPUT,
                       "%s is damaged; remove it and give the suite's tasks and options again, "
                       "which keeps their sessions",
                       path);
    return KB_OK;
}

static int read_file(kb_manifest *out, kb_error *err)
{
    char *path = kb_path_join(out->folder, KB_SUITE_MANIFEST);
    char *text = NULL;
    int status = kb_file_read_text(&text, path, err) == KB_OK ? KB_OK : KB_EINPUT;
    cJSON *object = text ? cJSON_Parse(text) : NULL;
    if (status == KB_OK)
        status = read_object(out, object, path, err);
    cJSON_Delete(object);
    free(text);
    free(path);
    return status;
}

/* The task's place follows from the folder's, so that a captured folder can move. */
static int add_kernel(kb_manifest *manifest, const kb_manifest *before,
                      const kb_ranked_kernel *kernel, kb_error *err)
{
    char *name = kb_path_folder(kernel->task);
    if (!is_free_name(manifest, name)) {
        free(name);
        return kb_fail(err, KB_EINPUT,
                       "%s/" KB_CAPTURE_INDEX ": the task '%s' needs a folder of its own",
                       manifest->folder, kernel->task);
    }
    const kb_suite_task *known = kb_manifest_find(before, name);
    kb_suite_task task = known ? *known : (kb_suite_task){0};
    for (kb_pass pass = 0; pass < KB_PASS_COUNT; pass++)
        task.errors[pass] = kb_strdup(task.errors[pass]);
    char *path = kb_path_join(manifest->folder, kernel->task);
    task.name = name;
    task.source = kb_path_absolute(path);
    task.program_us = kernel->time_us;
    free(path);
    KB_PUSH(manifest->tasks, task);
    if (!known)
        manifest->portions_given = 0;
    return KB_OK;
}

int kb_manifest_read_ranking(kb_manifest *manifest, kb_error *err)
{
    kb_manifest before = {.tasks = manifest->tasks};
    manifest->tasks = (kb_manifest){0}.tasks;
    manifest->is_captured = true;
    kb_kernel_ranking_free(&manifest->ranking);
    int status = kb_kernel_ranking_read(&manifest->ranking, manifest->folder, err);
    KB_EACH (kernel, manifest->ranking.kernels) {
        if (status == KB_OK && kernel->task)
            status = add_kernel(manifest, &before, kernel, err);
    }
    free_tasks(&before);
    return status;
}

int kb_manifest_read(kb_manifest *out, const char *folder, kb_error *err)
{
    *out = (kb_manifest){.folder = kb_strdup(folder)};
    int status = has_manifest(folder) ? read_file(out, err) : KB_OK;
    if (status == KB_OK && kb_is_captured_folder(folder))
        status = kb_manifest_read_ranking(out, err);
    return status;
}

bool kb_manifest_is_waiting(const kb_manifest *manifest)
{
    bool is_waiting = false;
    KB_EACH (task, manifest->tasks)
        is_waiting = is_waiting || task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_WAITING;
    return is_waiting;
}

bool kb_manifest_has_portions_left(const kb_manifest *manifest)
{
    return manifest->is_captured && manifest->portions_given < KB_PORTIONS;
}

static void describe_task(cJSON *item, const kb_suite_task *task)
{
    kb_json_add_string(item, "name", task->name);
    kb_json_add_string(item, "source", task->source);
    for (kb_pass pass = 0; pass < KB_PASS_COUNT; pass++) {
        cJSON *part = cJSON_AddObjectToObject(item, passes[pass].key);
        kb_json_add_string(part, "stage", kb_pass_status_names[task->statuses[pass]]);
        if (task->errors[pass])
            kb_json_add_string(part, "error", task->errors[pass]);
    }
}

int kb_manifest_write(const kb_manifest *manifest, kb_error *err)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_integer(object, "format", FORMAT);
    cJSON *options = cJSON_AddObjectToObject(object, "options");
    KB_EACH (setting, manifest->options)
        kb_json_add_string(options, setting->name, setting->value);
    cJSON *tasks = cJSON_AddArrayToObject(object, "tasks");
    KB_EACH (task, manifest->tasks) {
        cJSON *item = kb_json_append_object(tasks);
        describe_task(item, task);
        if (manifest->is_captured)
            kb_record_to_json(cJSON_AddObjectToObject(item, "allowed"), &task->allowed,
                              budget_fields);
    }
    if (manifest->is_captured)
        kb_json_add_integer(object, "portions_given", manifest->portions_given);

    char *text = cJSON_Print(object);
    char *path = kb_path_join(manifest->folder, KB_SUITE_MANIFEST);
    int status = kb_file_write(path, kb_span_of(text), err);
    free(path);
    free(text);
    cJSON_Delete(object);
    return status;
}

void kb_manifest_free(kb_manifest *manifest)
{
    free_tasks(manifest);
    kb_kernel_ranking_free(&manifest->ranking);
    kb_settings_free(&manifest->options);
    free(manifest->folder);
    *manifest = (kb_manifest){0};
}

kb_suite_task *kb_manifest_find(const kb_manifest *manifest, const char *name)
{
    KB_EACH (task, manifest->tasks) {
        if (strcmp(kb_task_file_name(task->name).text, kb_task_file_name(name).text) == 0)
            return task;
    }
    return NULL;
}

char *kb_manifest_session_path(const kb_manifest *manifest, const kb_suite_task *task, kb_pass pass)
{
    return kb_format("%s/%s/%s", manifest->folder, passes[pass].folder,
                     kb_task_file_name(task->name).text);
}

char *kb_manifest_log_path(const kb_manifest *manifest, const kb_suite_task *task)
{
    return kb_format("%s/logs/%s.log", manifest->folder, kb_task_file_name(task->name).text);
}
