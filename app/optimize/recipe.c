#include "app/optimize/recipe.h"

#include <dirent.h>

#include "app/apply/apply.h"
#include "app/options.h"
#include "app/trust.h"
#include "base/file.h"
#include "core/options.h"
#include "project/capture/command.h"
#include "project/capture/options.h"

static const kb_option *const saved_options[] = {
    &kb_option_build, &kb_option_verify, &kb_option_timed_runs, &kb_option_run_limit,
    &kb_option_top,   &kb_option_kernel, &kb_option_precision,  &kb_option_source,
};

/* These name a command or a place, so they are taken from a folder only with approval. */
static const kb_option *const risky_options[] = {&kb_option_build, &kb_option_verify,
                                                 &kb_option_source, NULL};

/* These would have no effect once the program has been captured. */
static const kb_option *const capture_options[] = {&kb_option_top, &kb_option_kernel,
                                                   &kb_option_precision, &kb_option_source, NULL};

static kb_option as_risky(const kb_option *option)
{
    return (kb_option){.name = option->name, .needs_trust = kb_trust_always};
}

const char *const *kb_recipe_command(const kb_recipe *recipe)
{
    return (const char *const *)recipe->program.command.items;
}

static int read_saved(kb_recipe *out, const char *path, kb_error *err)
{
    char *text;
    if (kb_file_read_text(&text, path, err) != KB_OK)
        return KB_EINPUT;
    int status = kb_kernel_ranking_parse(&out->program, kb_span_of(text), err);
    cJSON *object = cJSON_Parse(text);
    for (size_t i = 0; status == KB_OK && i < KB_COUNT(saved_options); i++) {
        const char *value = kb_json_string(kb_json_get(object, "options"), saved_options[i]->name);
        if (*value)
            kb_settings_set(&out->options, saved_options[i]->name, value);
    }
    cJSON_Delete(object);
    free(text);
    return status == KB_OK ? KB_OK : kb_fail_at(err, KB_EINPUT, path, 0);
}

/* A folder that `capture` wrote has no recipe, but its index has the command and the limit. */
static int read_captured(kb_recipe *out, const char *folder, kb_error *err)
{
    kb_kernel_ranking ranking;
    int status = kb_kernel_ranking_read(&ranking, folder, err);
    if (status == KB_OK) {
        kb_kernel_ranking_set_command(&out->program, (const char *const *)ranking.command.items);
        out->program.folder = kb_strdup(ranking.folder);
    }
    if (status == KB_OK && ranking.limit_s > 0)
        kb_settings_set_number(&out->options, &kb_option_run_limit, ranking.limit_s);
    kb_kernel_ranking_free(&ranking);
    return status;
}

static bool holds_something(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return kb_path_exists(path);
    int entries = 0;
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries > 2; /* Every folder lists itself and its parent. */
}

static int read_folder(kb_recipe *out, const char *folder, kb_error *err)
{
    char *path = kb_path_join(folder, KB_RECIPE_FILE);
    int status = KB_OK;
    if (kb_path_exists(path))
        status = read_saved(out, path, err);
    else if (kb_is_captured_folder(folder))
        status = read_captured(out, folder, err);
    else if (holds_something(folder))
        status = kb_fail(err, KB_EINPUT,
                         "%s is not from optimize or capture; give optimize a folder of its own, "
                         "and your program's command after --",
                         folder);
    free(path);
    return status;
}

/* The tasks have the data of the captured command, so they would say little about another one. */
static int take_command(kb_recipe *self, const char *folder, const char *const *command,
                        kb_error *err)
{
    char *given = kb_program_describe(command);
    char *captured =
        kb_is_captured_folder(folder) ? kb_program_describe(kb_recipe_command(self)) : NULL;
    int status = KB_OK;
    if (captured && strcmp(captured, given) != 0)
        status = kb_fail(
            err, KB_EINPUT,
            "%s was captured from the command %s; give that one or none, or choose another folder",
            folder, captured);
    free(captured);
    free(given);
    char *here = kb_path_absolute(".");
    self->is_changed = !self->program.folder || strcmp(self->program.folder, here) != 0;
    free(self->program.folder);
    self->program.folder = here;
    kb_kernel_ranking_set_command(&self->program, command);
    return status;
}

static int take_option(kb_recipe *self, const char *folder, const kb_option *option,
                       const kb_settings *given, kb_error *err)
{
    const char *saved = kb_settings_find(&self->options, option->name);
    const char *value = kb_settings_find(given, option->name);
    bool differs = value && (!saved || strcmp(saved, value) != 0);
    if (differs && kb_options_include(capture_options, option) && kb_is_captured_folder(folder))
        return kb_fail(
            err, KB_EINPUT,
            "%s is captured already, so --%s cannot change; leave it out, or choose another folder",
            folder, option->name);
    if (value) {
        self->is_changed = self->is_changed || differs;
        kb_settings_set(&self->options, option->name, value);
        return KB_OK;
    }
    kb_option risky = as_risky(option);
    return saved && kb_options_include(risky_options, option) ? kb_trust_check(&risky, saved, err)
                                                              : KB_OK;
}

int kb_recipe_make(kb_recipe *out, const char *folder, const char *const *command,
                   const kb_settings *given, kb_error *err)
{
    *out = (kb_recipe){0};
    int status = read_folder(out, folder, err);
    if (status == KB_OK && command)
        status = take_command(out, folder, command, err);
    else if (status == KB_OK && out->program.command.count == 0)
        status = kb_fail(err, KB_EINPUT,
                         "%s is no folder of optimize or capture; to start with a program, put its "
                         "command after --",
                         folder);
    else if (status == KB_OK)
        status = kb_trust_check_program(&out->program, err);
    for (size_t i = 0; status == KB_OK && i < KB_COUNT(saved_options); i++)
        status = take_option(out, folder, saved_options[i], given, err);
    return status;
}

int kb_recipe_write(const kb_recipe *recipe, const char *folder, kb_error *err)
{
    kb_trust_grant_program(&recipe->program);
    for (const kb_option *const *option = risky_options; *option; option++) {
        const char *value = kb_settings_find(&recipe->options, (*option)->name);
        kb_option risky = as_risky(*option);
        if (value)
            kb_trust_grant(&risky, value);
    }
    cJSON *object = kb_kernel_ranking_to_json(&recipe->program, NULL);
    cJSON *options = cJSON_AddObjectToObject(object, "options");
    KB_EACH (setting, recipe->options)
        kb_json_add_string(options, setting->name, setting->value);
    char *text = kb_allocated(cJSON_Print(object));
    char *path = kb_path_join(folder, KB_RECIPE_FILE);
    int status = kb_file_write(path, kb_span_of(text), err);
    free(path);
    cJSON_free(text);
    cJSON_Delete(object);
    return status;
}

void kb_recipe_free(kb_recipe *recipe)
{
    kb_kernel_ranking_free(&recipe->program);
    kb_settings_free(&recipe->options);
}
