/* `tasks` lists and describes the bundled tasks. */
#include <string.h>

#include "base/file.h"
#include "cli/command.h"
#include "spec/task/bundled.h"

enum {
    LINE_WIDTH = 80,
    GROUP_WIDTH = 12,
};

static const kb_option option_names = {
    .name = "names",
    .type = KB_OPTION_FLAG,
    .fallback = "false",
    .help = "print only the names, one to a line, with every variant",
    .one_off = true,
};

static void print_names(const kb_task_info *listing)
{
    kb_words names = kb_task_info_names(listing);
    KB_EACH (name, names)
        kb_print(stdout, "%s\n", *name);
    kb_words_free(&names);
}

static cJSON *add_json(cJSON *list, const kb_task_info *listing)
{
    cJSON *item = kb_json_append_object(list);
    kb_json_add_string(item, "name", listing->name);
    kb_json_add_string(item, "about", listing->about);
    kb_json_add_string(item, "alias", *listing->alias ? listing->alias : NULL);
    kb_json_add_string(item, "group", *listing->group ? listing->group : NULL);
    kb_json_add_string(item, "benchmark", *listing->benchmark ? listing->benchmark : NULL);
    cJSON_AddBoolToObject(item, "baseline", listing->has_baseline);
    cJSON_AddBoolToObject(item, "large", listing->has_large);
    cJSON *types = cJSON_AddArrayToObject(item, "types");
    KB_EACH (type, listing->types)
        cJSON_AddItemToArray(types, cJSON_CreateString(kb_dtype_name(*type)));
    return item;
}

static const char *kind_of(const kb_size *size)
{
    if (size->kind == KB_SIZE_TIME)
        return size->is_large ? "large" : "time";
    return size->kind == KB_SIZE_HIDDEN ? "hidden" : "check";
}

/* A model that can run this command must not learn the hidden sizes from it. */
static void add_contents(cJSON *item, const kb_task *task)
{
    cJSON *args = cJSON_AddArrayToObject(item, "args");
    KB_EACH (arg, task->args) {
        cJSON *entry = kb_json_append_object(args);
        char *declaration = kb_arg_describe(arg);
        kb_json_add_string(entry, "name", arg->name);
        kb_json_add_string(entry, "declaration", declaration);
        free(declaration);
    }
    cJSON *sizes = cJSON_AddArrayToObject(item, "sizes");
    KB_EACH (size, task->sizes) {
        cJSON *entry = kb_json_append_object(sizes);
        kb_json_add_string(entry, "kind", kind_of(size));
        kb_json_add_string(entry, "size", size->kind == KB_SIZE_HIDDEN ? NULL : size->label);
    }
    kb_json_add_string(item, "start", task->start.text);
}

static void print_sizes(const kb_task *task)
{
    int hidden = 0;
    kb_print(stdout, "\nSizes:\n");
    KB_EACH (size, task->sizes) {
        hidden += size->kind == KB_SIZE_HIDDEN;
        if (size->kind != KB_SIZE_HIDDEN)
            kb_print(stdout, "    %-6s %s\n", kind_of(size), size->label);
    }
    if (hidden > 0)
        kb_print(stdout, "    and %s\n",
                 kb_label_counted(hidden, "hidden size", "hidden sizes").text);
}

static void print_contents(const kb_task *task)
{
    int width = 0;
    KB_EACH (arg, task->args)
        width = KB_MAX(width, (int)strlen(arg->name));
    kb_print(stdout, "\nArguments:\n");
    KB_EACH (arg, task->args) {
        char *declaration = kb_arg_describe(arg);
        kb_print(stdout, "    %-*s = %s\n", width, arg->name, declaration);
        free(declaration);
    }
    print_sizes(task);
    kb_print(stdout, "\nThe start, %s:\n\n%s", task->start.name, task->start.text);
}

static void print_entry(const kb_task_info *listing)
{
    kb_print(stdout, "%s%s%s\n", listing->name, *listing->alias ? ", or " : "", listing->alias);
    kb_print(stdout, "    %s\n", listing->about);
    kb_words names = kb_task_info_names(listing);
    for (size_t i = 1; i < names.count; i++)
        kb_print(stdout, "%s%s", i == 1 ? "    Variants: " : ", ", names.items[i]);
    if (names.count > 1)
        kb_print(stdout, "\n");
    if (listing->has_baseline)
        kb_print(stdout, "    On a GPU it is compared with a library's version.\n");
    kb_words_free(&names);
}

/* Prints a paragraph of names for each group, so that all the tasks fit on one screen. */
static void print_overview(const kb_catalogue *catalogue)
{
    const char *group = NULL;
    size_t column = 0;
    KB_EACH (listing, *catalogue) {
        bool opens_group = !group || strcmp(group, listing->group) != 0;
        if (opens_group || column + 2 + strlen(listing->name) >= LINE_WIDTH) {
            kb_print(stdout, "%s%-*s", group ? "\n" : "", GROUP_WIDTH - 2,
                     opens_group ? kb_task_info_group(listing) : "");
            column = GROUP_WIDTH - 2;
        }
        group = listing->group;
        kb_print(stdout, "  %s", listing->name);
        column += 2 + strlen(listing->name);
    }
    kb_print(stdout,
             "\n\nMost also come as NAME:bf16, and some as NAME:large.\n"
             "'kbench-tui tasks WORD' shows that task, or those with that group or word.\n");
}

static bool has_variant(const kb_task_info *listing, const char *word)
{
    kb_words names = kb_task_info_names(listing);
    bool has = false;
    KB_EACH (name, names)
        has = has || strcasestr(*name, word);
    kb_words_free(&names);
    return has;
}

static bool mentions(const kb_task_info *listing, const char *word)
{
    const char *const texts[] = {listing->alias, kb_task_info_group(listing), listing->benchmark,
                                 listing->about};
    for (size_t i = 0; i < KB_COUNT(texts); i++) {
        if (strcasestr(texts[i], word))
            return true;
    }
    return has_variant(listing, word);
}

static int reject_word(const char *word, const kb_catalogue *catalogue, kb_error *err)
{
    kb_speller speller = {.word = kb_span_of(word)};
    KB_EACH (listing, *catalogue) {
        kb_speller_offer(&speller, listing->name);
        kb_speller_offer(&speller, kb_task_info_group(listing));
    }
    return kb_fail(err, KB_EINPUT,
                   "no bundled task mentions '%s' ('kbench-tui tasks' lists them all)%s", word,
                   kb_speller_hint(&speller).text);
}

static void print_others(const kb_catalogue *catalogue, const kb_task_info *own, const char *word)
{
    const char *separator = "\nThese tasks mention it too: ";
    KB_EACH (listing, *catalogue) {
        if (listing != own && mentions(listing, word)) {
            kb_print(stdout, "%s%s", separator, listing->name);
            separator = ", ";
        }
    }
    kb_print(stdout, "%s", *separator == ',' ? "\n" : "");
}

static cJSON *json_of_task(const kb_task *task, const kb_catalogue *catalogue,
                           const kb_task_info *own, const char *word)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "tasks");
    kb_task_info unlisted = {task->name,
                             "",
                             task->about,
                             task->group,
                             "",
                             task->types,
                             .has_baseline = task->baseline.text != NULL};
    add_contents(add_json(list, own ? own : &unlisted), task);
    KB_EACH (listing, *catalogue) {
        if (own && listing != own && mentions(listing, word))
            add_json(list, listing);
    }
    return object;
}

/* `own` is NULL for a task of the user's. */
static int describe_task(const char *word, const kb_catalogue *catalogue, const kb_task_info *own,
                         bool as_json, kb_error *err)
{
    kb_task *task;
    int status = own ? kb_task_open_bundled(&task, word, err) : kb_task_open(&task, word, err);
    if (status != KB_OK)
        return status;
    if (as_json) {
        kb_print_json(json_of_task(task, catalogue, own, word));
    } else if (own) {
        print_entry(own);
        print_others(catalogue, own, word);
        print_contents(task);
    } else {
        kb_print(stdout, "%s\n    %s\n", task->name, task->about ? task->about : "");
        print_contents(task);
    }
    kb_task_free(task);
    return KB_OK;
}

static bool is_task_file(const char *word)
{
    char *inside = kb_path_join(word, KB_TASK_FILE);
    bool is_file = kb_path_exists(kb_path_is_folder(word) ? inside : word) &&
                   (kb_path_is_folder(word) || strstr(word, ".ini"));
    free(inside);
    return is_file;
}

static int list_tasks(const kb_invocation *invocation, const kb_catalogue *catalogue,
                      const char *word, kb_error *err)
{
    bool as_json = kb_setting_flag(&invocation->settings, &kb_option_json);
    bool as_names = kb_setting_flag(&invocation->given, &option_names);
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "tasks");
    KB_EACH (listing, *catalogue) {
        if (word && !mentions(listing, word))
            continue;
        add_json(list, listing);
        if (!as_json && as_names)
            print_names(listing);
        else if (!as_json && word)
            print_entry(listing);
    }
    if (!as_json && !as_names && !word)
        print_overview(catalogue);
    bool is_unknown = word && cJSON_GetArraySize(list) == 0;
    int status = is_unknown ? reject_word(word, catalogue, err) : KB_OK;

    if (as_json && status == KB_OK)
        kb_print_json(object);
    else
        cJSON_Delete(object);
    return status;
}

static int tasks(const kb_invocation *invocation, kb_error *err)
{
    const char *word = invocation->operands.count > 0 ? invocation->operands.items[0] : NULL;
    bool as_json = kb_setting_flag(&invocation->settings, &kb_option_json);
    bool may_describe = word && !kb_setting_flag(&invocation->given, &option_names);
    kb_catalogue catalogue = kb_catalogue_read();
    const kb_task_info *own =
        may_describe ? kb_catalogue_find(&catalogue, (kb_span){word, strcspn(word, ":")}) : NULL;
    int status;
    if (may_describe && is_task_file(word))
        status = describe_task(word, &catalogue, NULL, as_json, err);
    else if (own)
        status = describe_task(word, &catalogue, own, as_json, err);
    else
        status = list_tasks(invocation, &catalogue, word, err);
    kb_catalogue_free(&catalogue);
    return status;
}

const kb_subcommand kb_subcommand_tasks = {
    .name = "tasks",
    .operands = "[WORD]",
    .about = "list the bundled tasks, show one task's arguments, sizes and start, or find tasks by "
             "a word",
    .example = "tasks sparse",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_names, NULL},
    .run = tasks,
};
