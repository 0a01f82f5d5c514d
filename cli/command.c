/* The table of subcommands, and the reading of a command line and of config.ini. */
#include "cli/command.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/screen.h"

extern const kb_subcommand kb_subcommand_optimize;
extern const kb_subcommand kb_subcommand_run;
extern const kb_subcommand kb_subcommand_resume;
extern const kb_subcommand kb_subcommand_suite;
extern const kb_subcommand kb_subcommand_check;
extern const kb_subcommand kb_subcommand_init;
extern const kb_subcommand kb_subcommand_capture;
extern const kb_subcommand kb_subcommand_show;
extern const kb_subcommand kb_subcommand_replay;
extern const kb_subcommand kb_subcommand_start;
extern const kb_subcommand kb_subcommand_apply;
extern const kb_subcommand kb_subcommand_export;
extern const kb_subcommand kb_subcommand_task;
extern const kb_subcommand kb_subcommand_history;
extern const kb_subcommand kb_subcommand_submit;
extern const kb_subcommand kb_subcommand_profile;
extern const kb_subcommand kb_subcommand_probe;
extern const kb_subcommand kb_subcommand_mcp;
extern const kb_subcommand kb_subcommand_simulate;
extern const kb_subcommand kb_subcommand_tasks;
extern const kb_subcommand kb_subcommand_devices;
extern const kb_subcommand kb_subcommand_manual;
extern const kb_subcommand kb_subcommand_doctor;

/* clang-format off */
const kb_subcommand *const kb_subcommands[] = {
    &kb_subcommand_optimize,
    &kb_subcommand_run,
    &kb_subcommand_resume,
    &kb_subcommand_suite,
    &kb_subcommand_check,
    &kb_subcommand_init,
    &kb_subcommand_capture,
    &kb_subcommand_show,
    &kb_subcommand_replay,
    &kb_subcommand_start,
    &kb_subcommand_apply,
    &kb_subcommand_export,
    &kb_subcommand_task,
    &kb_subcommand_history,
    &kb_subcommand_submit,
    &kb_subcommand_profile,
    &kb_subcommand_probe,
    &kb_subcommand_mcp,
    &kb_subcommand_simulate,
    &kb_subcommand_tasks,
    &kb_subcommand_devices,
    &kb_subcommand_manual,
    &kb_subcommand_doctor,
    NULL,
};
/* clang-format on */

kb_option_list kb_options_of(const kb_subcommand *subcommand)
{
    kb_option_list list = kb_option_list_make(subcommand ? subcommand->options : NULL);
    kb_option_list_add(&list, kb_tui_options, KB_GROUP_SCREEN);
    return list;
}

const kb_option *kb_option_find_short(const kb_option_list *list, const char *word)
{
    KB_EACH (listed, *list) {
        const char short_form[] = {'-', listed->option->letter, '\0'};
        if (listed->option->letter && strcmp(word, short_form) == 0)
            return listed->option;
    }
    return NULL;
}

static int reject_unknown(const kb_option_list *options, const char *name, kb_error *err)
{
    kb_speller speller = {.word = kb_span_of(name)};
    KB_EACH (listed, *options)
        kb_speller_offer(&speller, listed->option->name);
    return kb_fail(err, KB_EINPUT, "unknown option '%s'%s", name,
                   speller.nearest ? kb_speller_hint(&speller).text : "; --help lists them");
}

typedef struct {
    const char *const *next;
    const char *const *end;
} word_list;

static int read_named(kb_invocation *out, const kb_option_list *options, const char *name,
                      const char *value, word_list *words, kb_error *err)
{
    const kb_option *option = kb_option_find(options, name);
    const kb_option *negated =
        strncmp(name, "no-", 3) == 0 ? kb_option_find(options, name + 3) : NULL;
    if (!option && negated && negated->type == KB_OPTION_FLAG && !value)
        return kb_settings_read_value(&out->given, negated, "false", err);
    if (!option)
        return reject_unknown(options, name, err);
    if (!value && option->type == KB_OPTION_FLAG)
        value = "true";
    if (!value && (words->next == words->end || strncmp(*words->next, "--", 2) == 0))
        return kb_fail(err, KB_EINPUT, "--%s needs a value: %s", name, option->help);
    return kb_settings_read_value(&out->given, option, value ? value : *words->next++, err);
}

static int read_short(kb_invocation *out, const kb_option_list *options, const char *word,
                      word_list *words, kb_error *err)
{
    const kb_option *option = kb_option_find_short(options, word);
    if (!option)
        return kb_fail(err, KB_EINPUT, "unknown option '%s'; options start with two dashes", word);
    return read_named(out, options, option->name, NULL, words, err);
}

static int read_option(kb_invocation *out, const kb_option_list *options, const char *word,
                       word_list *words, kb_error *err)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        out->wants_help = true;
        return KB_OK;
    }
    if (word[1] != '-')
        return read_short(out, options, word, words, err);
    const char *equals = strchr(word, '=');
    char *name = equals ? kb_memdup(word + 2, (size_t)(equals - word - 2)) : kb_strdup(word + 2);
    int status = read_named(out, options, name, equals ? equals + 1 : NULL, words, err);
    free(name);
    return status;
}

/* The subcommand's usage text, such as "TASK FILE" or "[WORD]", says how many it takes. */
static int check_operands(const kb_invocation *invocation, const kb_subcommand *subcommand,
                          kb_error *err)
{
    size_t least = 0;
    size_t most = strstr(subcommand->operands, "...") ? SIZE_MAX / 2 : 0;
    kb_span rest = kb_span_of(subcommand->operands);
    for (kb_span operand; kb_span_next_item(&operand, &rest, ' '); most++)
        least += !kb_span_starts(operand, "[");
    if (invocation->operands.count < least)
        return kb_fail(err, KB_EINPUT, "%s needs %s, as in 'kbench-tui %s'", subcommand->name,
                       subcommand->operands, subcommand->example);
    if (invocation->operands.count > most)
        return kb_fail(err, KB_EINPUT, "unexpected '%s'; see 'kbench-tui %s --help'",
                       invocation->operands.items[most], subcommand->name);
    return KB_OK;
}

typedef struct {
    kb_settings *settings;
    const kb_option_list *options;
} configuration;

static bool belongs_to_other_subcommand(const char *name)
{
    for (const kb_subcommand *const *other = kb_subcommands; *other; other++) {
        for (const kb_option *const *option = (*other)->options; option && *option; option++) {
            if (strcmp((*option)->name, name) == 0)
                return true;
        }
    }
    return false;
}

/* The sections of config.ini are ignored, so that users can arrange the file as they like. */
static int add_configured(const kb_ini_entry *entry, void *payload, kb_error *err)
{
    const configuration *config = payload;
    char *name = kb_strdup(entry->key + strspn(entry->key, "-"));
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    char *unquoted = kb_span_dup(kb_unquote(kb_span_of(entry->value)));

    const kb_option *option = kb_option_find(config->options, name);
    int status = KB_OK;
    if (option && option->one_off)
        status = kb_fail(err, KB_EINPUT,
                         "%s would hold for every use; give --%s on the command line", name, name);
    else if (option)
        status = kb_settings_read_value(config->settings, option, unquoted, err);
    else if (!belongs_to_other_subcommand(name))
        status = reject_unknown(config->options, name, err);
    free(unquoted);
    free(name);
    return status;
}

static int read_configuration(kb_settings *out, const kb_option_list *options, kb_error *err)
{
    char *path = kb_home_path(KB_HOME_CONFIG, "config.ini");
    char *text = NULL;
    int status = kb_path_exists(path) ? kb_file_read_text(&text, path, err) : KB_OK;
    if (text)
        status = kb_ini_parse(text, path, add_configured, &(configuration){out, options}, err);
    free(text);
    free(path);
    return status == KB_OK ? KB_OK : KB_EINPUT;
}

int kb_invocation_parse(kb_invocation *out, const kb_subcommand *subcommand, int count,
                        const char *const *words, kb_error *err)
{
    kb_option_list options = kb_options_of(subcommand);
    word_list rest = {words, words + count};
    int status = KB_OK;
    for (bool literal = false; status == KB_OK && rest.next < rest.end;) {
        const char *word = *rest.next++;
        if (literal || word[0] != '-' || !word[1])
            KB_PUSH(out->operands, word);
        else if (strcmp(word, "--") == 0)
            literal = true;
        else
            status = read_option(out, &options, word, &rest, err);
        if (!literal)
            out->operands_before_dashes = out->operands.count;
    }
    if (status == KB_OK && !out->wants_help)
        status = check_operands(out, subcommand, err);
    if (status == KB_OK && !out->wants_help)
        status = read_configuration(&out->configured, &options, err);
    out->settings = kb_settings_combine(&out->given, &out->configured);
    free(options.items);
    return status;
}

void kb_invocation_free(kb_invocation *invocation)
{
    free(invocation->operands.items);
    kb_settings_free(&invocation->given);
    kb_settings_free(&invocation->configured);
    kb_settings_free(&invocation->settings);
}

static int find_subcommand(const kb_subcommand **out, const char *name, kb_error *err)
{
    enum {
        COUNT = KB_COUNT(kb_subcommands) - 1
    };
    const char *names[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        names[i] = kb_subcommands[i]->name;
    int index;
    if (kb_name_choose(&index, kb_span_of(name), names, COUNT, "command", err) != KB_OK)
        return KB_EINPUT;
    *out = kb_subcommands[index];
    return KB_OK;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* Parsing stops at the first mistake, which may come before --json, so the words are searched too.
 */
static bool wants_json(const kb_invocation *invocation, int count, const char *const *words)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(words[i], "--json") == 0)
            return true;
    }
    return kb_setting_flag(&invocation->settings, &kb_option_json);
}

static int run_subcommand(const kb_subcommand *subcommand, int count, const char *const *words,
                          kb_error *err)
{
    kb_invocation invocation = {0};
    int status = kb_invocation_parse(&invocation, subcommand, count, words, err);
    if (status == KB_OK && invocation.wants_help)
        kb_help_print(subcommand);
    else if (status == KB_OK)
        status = subcommand->run(&invocation, err);
    if (status != KB_OK && wants_json(&invocation, count, words))
        kb_print_json_failure(err);
    kb_invocation_free(&invocation);
    return status;
}

int kb_cli_dispatch(int count, const char *const *words, kb_error *err)
{
    if (count == 0 && kb_wants_screen(&(kb_settings){0}))
        return run_subcommand(&kb_subcommand_start, 0, words, err);
    if (count == 0 || (count == 1 && asks_for_help(words[0]))) {
        kb_help_print_overview();
        return KB_OK;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("kbench-tui " KB_VERSION);
        return KB_OK;
    }
    if (strcmp(words[0], "__complete") == 0) {
        kb_complete(count - 1, words + 1);
        return KB_OK;
    }
    if (asks_for_help(words[0]))
        return kb_cli_dispatch(2, (const char *[]){words[1], "--help"}, err);
    if (words[0][0] == '-')
        return kb_fail(err, KB_EINPUT,
                       "a command comes before '%s', as in 'kbench-tui run rmsnorm'", words[0]);

    const kb_subcommand *subcommand;
    if (find_subcommand(&subcommand, words[0], err) != KB_OK)
        return KB_EINPUT;
    return run_subcommand(subcommand, count - 1, words + 1, err);
}
