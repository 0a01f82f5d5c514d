#include "cli/suite/ledger.h"

#include <string.h>

#include "core/task/task.h"
#include "core/util/file.h"
#include "core/util/record.h"

enum {
    FORMAT = 1
};

const char *const kb_stage_names[] = {"pending", "waiting", "finished", "failed", NULL};

static const struct {
    const char *key;
    const char *folder;
} legs[KB_LEG_COUNT] = {
    [KB_LEG_SEARCH] = {"search", "searches"},
    [KB_LEG_TUNING] = {"tuning", "tuned"},
};

bool kb_is_suite(const char *folder)
{
    char *path = kb_path_join(folder, KB_SUITE_LEDGER);
    bool exists = kb_path_exists(path);
    free(path);
    return exists;
}

static bool add_task(kb_ledger *ledger, const cJSON *item)
{
    const char *name = kb_json_string(item, "name");
    /* It becomes a folder's name. */
    if (strspn(name, ".") == strlen(name) || strchr(name, '/') || kb_ledger_find(ledger, name))
        return false;
    kb_suite_task task = {.name = kb_strdup(name),
                          .source = kb_strdup(kb_json_string(item, "source"))};
    for (kb_leg leg = 0; leg < KB_LEG_COUNT; leg++) {
        const cJSON *part = kb_json_get(item, legs[leg].key);
        int stage = kb_enum_find(kb_stage_names, kb_json_string(part, "stage"));
        task.stages[leg] = stage < 0 ? KB_STAGE_PENDING : (kb_stage)stage;
        if (task.stages[leg] == KB_STAGE_FAILED)
            task.errors[leg] = kb_strdup(kb_json_string(part, "error"));
    }
    KB_PUSH(ledger->tasks, task);
    return true;
}

static int read_object(kb_ledger *ledger, const cJSON *object, const char *path, kb_error *err)
{
    if (kb_json_integer(object, "format") > FORMAT)
        return kb_fail(err, KB_EINPUT, "%s is from a newer version; update kbench-tui", path);
    const cJSON *tasks = kb_json_get(object, "tasks");
    const cJSON *options = kb_json_get(object, "options");
    bool is_whole = cJSON_IsArray(tasks) && cJSON_IsObject(options);
    const cJSON *item;
    cJSON_ArrayForEach (item, tasks)
        is_whole = is_whole && add_task(ledger, item);
    cJSON_ArrayForEach (item, options) {
        is_whole = is_whole && cJSON_IsString(item);
        if (is_whole)
            kb_settings_set(&ledger->options, item->string, item->valuestring);
    }
    if (!is_whole)
        return kb_fail(err, KB_EINPUT,
                       "%s is damaged; remove it and give the suite's tasks and options again, "
                       "which keeps their sessions",
                       path);
    return KB_OK;
}

int kb_ledger_read(kb_ledger *out, const char *folder, kb_error *err)
{
    *out = (kb_ledger){.folder = kb_strdup(folder)};
    if (!kb_is_suite(folder))
        return KB_OK;
    char *path = kb_path_join(folder, KB_SUITE_LEDGER);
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

static void describe_task(cJSON *item, const kb_suite_task *task)
{
    kb_json_add_string(item, "name", task->name);
    kb_json_add_string(item, "source", task->source);
    for (kb_leg leg = 0; leg < KB_LEG_COUNT; leg++) {
        cJSON *part = cJSON_AddObjectToObject(item, legs[leg].key);
        kb_json_add_string(part, "stage", kb_stage_names[task->stages[leg]]);
        if (task->errors[leg])
            kb_json_add_string(part, "error", task->errors[leg]);
    }
}

int kb_ledger_write(const kb_ledger *ledger, kb_error *err)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_integer(object, "format", FORMAT);
    cJSON *options = cJSON_AddObjectToObject(object, "options");
    KB_EACH (setting, ledger->options)
        kb_json_add_string(options, setting->name, setting->value);
    cJSON *tasks = cJSON_AddArrayToObject(object, "tasks");
    KB_EACH (task, ledger->tasks)
        describe_task(kb_json_append_object(tasks), task);

    char *text = cJSON_Print(object);
    char *path = kb_path_join(ledger->folder, KB_SUITE_LEDGER);
    int status = kb_file_write(path, kb_span_of(text), err);
    free(path);
    free(text);
    cJSON_Delete(object);
    return status;
}

void kb_ledger_free(kb_ledger *ledger)
{
    KB_EACH (task, ledger->tasks) {
        free(task->name);
        free(task->source);
        for (kb_leg leg = 0; leg < KB_LEG_COUNT; leg++)
            free(task->errors[leg]);
    }
    free(ledger->tasks.items);
    kb_settings_free(&ledger->options);
    free(ledger->folder);
    *ledger = (kb_ledger){0};
}

kb_suite_task *kb_ledger_find(const kb_ledger *ledger, const char *name)
{
    KB_EACH (task, ledger->tasks) {
        if (strcmp(kb_task_file_name(task->name).text, kb_task_file_name(name).text) == 0)
            return task;
    }
    return NULL;
}

char *kb_ledger_session_path(const kb_ledger *ledger, const kb_suite_task *task, kb_leg leg)
{
    return kb_format("%s/%s/%s", ledger->folder, legs[leg].folder,
                     kb_task_file_name(task->name).text);
}

char *kb_ledger_log_path(const kb_ledger *ledger, const kb_suite_task *task)
{
    return kb_format("%s/logs/%s.log", ledger->folder, kb_task_file_name(task->name).text);
}
