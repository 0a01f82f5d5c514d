/* The list of all options, and the presets: the settings of the published searches. */
#include "app/options.h"

#include <string.h>

#include "base/secrets.h"
#include "base/text.h"
#include "core/options.h"
#include "core/search/strategy.h"
#include "eval/host/eval.h"
#include "llm/llm.h"
#include "llm/options.h"

const kb_option kb_option_json = {
    .name = "json",
    .type = KB_OPTION_FLAG,
    .help = "print the result as one JSON object",
};

const kb_option kb_option_headless = {
    .name = "headless",
    .type = KB_OPTION_FLAG,
    .help =
        "print progress lines on standard error instead of opening the screen; --json implies this",
};

const kb_option kb_option_session = {
    .name = "session",
    .type = KB_OPTION_STRING,
    .placeholder = "DIR",
    .help = "the folder to save the session in; by default, a new one under kbench-sessions/",
};

const kb_option kb_option_listen = {
    .name = "listen",
    .type = KB_OPTION_FLAG,
    .help = "keep a headless search open after it has finished, for the tools of coding agents",
    .one_off = true,
};

const kb_option kb_option_wait = {
    .name = "wait",
    .type = KB_OPTION_DURATION,
    .placeholder = "T",
    .fallback = "0",
    .help = "how long a headless search waits for a reply from a folder: model before it saves and "
            "exits",
};

const kb_option *kb_option_find(const kb_option_list *list, const char *name)
{
    KB_EACH (listed, *list) {
        if (strcmp(listed->option->name, name) == 0)
            return listed->option;
    }
    return NULL;
}

/* An option that several modules list stays in the group of the first. */
void kb_option_list_add(kb_option_list *list, const kb_option *const *options, unsigned group)
{
    for (; options && *options; options++) {
        if (!kb_option_find(list, (*options)->name))
            KB_PUSH(*list, (kb_listed_option){*options, group});
    }
}

kb_option_list kb_option_list_make(const kb_option *const *own)
{
    kb_option_list list = {0};
    kb_option_list_add(&list, own, 0);
    kb_option_list_add(&list, (const kb_option *[]){&kb_option_json, NULL}, KB_GROUP_OUTPUT);
    kb_option_list_add(&list, (const kb_option *[]){&kb_option_device, NULL}, KB_GROUP_DEVICE);
    kb_option_list_add(&list, kb_eval_options, KB_GROUP_DEVICE);
    kb_option_list_add(&list, (const kb_option *[]){&kb_option_model, &kb_option_wait, NULL},
                       KB_GROUP_MODEL);
    kb_option_list_add(&list, kb_llm_options, KB_GROUP_MODEL);
    kb_option_list_add(&list, (const kb_option *[]){&kb_option_session, &kb_option_headless, NULL},
                       KB_GROUP_SEARCH);
    kb_option_list_add(&list, kb_core_options, KB_GROUP_SEARCH);
    for (const kb_strategy *const *strategy = kb_strategies; *strategy; strategy++)
        kb_option_list_add(&list, (*strategy)->options, KB_GROUP_SEARCH);
    return list;
}

/* Even a command that asks no model must keep the key from workers and far ends. The error does not
 * repeat the value, which may be the key itself. */
static int note_secret(const char *variables, kb_error *err)
{
    for (const char *letter = variables; *letter; letter++) {
        if (!kb_is_name_char(*letter) && *letter != '\n')
            return kb_fail(err, KB_EINPUT, "--key-env takes a variable's name, without a $");
    }
    kb_secrets_add(variables);
    return KB_OK;
}

int kb_settings_read_value(kb_settings *settings, const kb_option *option, const char *value,
                           kb_error *err)
{
    if (kb_option_check(option, value, err) != KB_OK)
        return KB_EINPUT;
    if (option == &kb_option_key_env && note_secret(value, err) != KB_OK)
        return KB_EINPUT;
    const char *before = kb_settings_find(settings, option->name);
    bool appends = before && option->type == KB_OPTION_LIST;
    char *joined = appends ? kb_format("%s\n%s", before, value) : kb_strdup(value);
    kb_settings_set(settings, option->name, joined);
    free(joined);
    return KB_OK;
}

void kb_settings_set_number(kb_settings *settings, const kb_option *option, double number)
{
    kb_settings_set(settings, option->name, kb_label_format("%.17g", number).text);
}

kb_settings kb_settings_combine(const kb_settings *given, const kb_settings *configured)
{
    kb_settings settings = {0};
    kb_settings_merge(&settings, configured);
    kb_settings_merge(&settings, given);
    kb_model_inherit(&settings, given, &(kb_settings){0}, configured);
    return settings;
}

typedef struct {
    const char *name;
    const char *value;
} preset_entry;

/* A preset also spells out values that are defaults, so that config.ini cannot change the published
 * method. Each list ends with a NULL name. */

/* clang-format off */
static const preset_entry simpletes[] = {
    {"strategy", "chains"},
    {"chains", "32"},
    {"samples", "8"},
    {"steps", "200"},
    {"restarts", "1"},
    {"selector", "rpucg"},
    {"inspirations", "3"},
    {"exploration", "1"},
    {"discount", "0.8"},
    {"reflect", "true"},
    {"failure-patterns", "10"},
    {"reset-every", "50"},
    {"backpressure", "0"},
    {"temperature", "1"},
    {"cheap-temperature", "0.7"},
    {"cheap-max-tokens", "2048"},
    {"parallel", "256"},
    {"edits", "false"},
    {"bottleneck", "false"},
    {0},
};

static const preset_entry geak[] = {
    {"strategy", "islands"},
    {"chains", "5"},
    {"samples", "1"},
    {"population", "1000"},
    {"judge", "true"},
    {"bins", "10"},
    {"cells", "1000000"},
    {"migrate-every", "5"},
    {"inspirations", "2"},
    {"exemplars", "5"},
    {"temperature", "0.7"},
    {"edits", "true"},
    {"timeout", "300"},
    {"bottleneck", "false"},
    {0},
};

static const preset_entry cudamaster[] = {
    {"strategy", "agents"},
    {"chains", "1"},
    {"rounds", "3"},
    {"debug-rounds", "3"},
    {"plan-history", "0"},
    {"edits", "false"},
    {"bottleneck", "true"},
    {0},
};

/* Every preset turns these off, since none of the published searches does them. */
static const preset_entry no_additions[] = {
    {"dedup", "false"},
    {"mend", "false"},
    {"tune-trials", "0"},
    {0},
};
/* clang-format on */

static const struct {
    const char *name;
    const preset_entry *entries;
} presets[] = {
    {"simpletes", simpletes},
    {"geak", geak},
    {"cudamaster", cudamaster},
};

static void apply(kb_settings *settings, const preset_entry *entries)
{
    for (; entries->name; entries++)
        kb_settings_set(settings, entries->name, entries->value);
}

kb_settings kb_settings_of_new_search(const kb_settings *given, const kb_settings *configured)
{
    kb_settings settings = kb_settings_combine(given, configured);
    kb_label name = kb_label_format("%s", kb_setting_string(&settings, &kb_option_preset));
    for (size_t i = 0; i < KB_COUNT(presets); i++) {
        if (strcasecmp(presets[i].name, name.text) != 0)
            continue;
        apply(&settings, presets[i].entries);
        apply(&settings, no_additions);
        kb_settings_merge(&settings, given);
    }
    return settings;
}
