/* Keeps and checks the record of what the user has approved. */
#include "app/trust.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "core/options.h"
#include "llm/llm.h"
#include "project/capture/command.h"

static bool needs_trust(const kb_option *option, const char *value)
{
    bool is_our_default = option->fallback && strcmp(value, option->fallback) == 0;
    return !is_our_default && option->needs_trust && option->needs_trust(value);
}

/* The hash only names the file. The file holds the whole value, since hashes can collide. */
static kb_label record_name(const kb_option *option, const char *value)
{
    return kb_label_format("approved/%s-%016" PRIx64, option->name, kb_hash_text(value, 0));
}

void kb_trust_grant(const kb_option *option, const char *value)
{
    if (needs_trust(option, value))
        kb_home_remember(record_name(option, value).text, value);
}

void kb_trust_grant_setting(const kb_settings *settings, const kb_option *option)
{
    char *approval = kb_model_approval(settings, option);
    kb_trust_grant(option, approval);
    free(approval);
}

int kb_trust_check(const kb_option *option, const char *value, kb_error *err)
{
    if (!needs_trust(option, value) || kb_home_remembers(record_name(option, value).text, value))
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "the session has --%s '%s', which you have not used on this account; give that "
                   "option yourself to approve it, or give it another value",
                   option->name, value);
}

static const kb_option build_options = {.name = "build", .needs_trust = kb_trust_always};

void kb_trust_grant_build(const kb_task *task)
{
    char *options = kb_task_describe_flags(task);
    if (options)
        kb_trust_grant(&build_options, options);
    free(options);
}

int kb_trust_check_build(const kb_task *task, kb_error *err)
{
    char *options = kb_task_describe_flags(task);
    int status = KB_OK;
    if (options && kb_trust_check(&build_options, options, err) != KB_OK)
        status = kb_fail(err, KB_EINPUT,
                         "the session's task compiles with '%s', which you have not used on this "
                         "account; if that is harmless, add --approve-flags",
                         options);
    free(options);
    return status;
}

static const kb_option program = {.name = "program", .needs_trust = kb_trust_always};

/* The caller frees it. */
static char *describe_program(const kb_kernel_ranking *ranking)
{
    char *command = kb_program_describe((const char *const *)ranking->command.items);
    kb_buffer text = {0};
    kb_buffer_puts(&text, "cd ");
    kb_shell_add_word(&text, ranking->folder);
    kb_buffer_printf(&text, " && %s", command);
    free(command);
    return kb_buffer_take(&text);
}

void kb_trust_grant_program(const kb_kernel_ranking *ranking)
{
    char *command = describe_program(ranking);
    kb_trust_grant(&program, command);
    free(command);
}

int kb_trust_check_program(const kb_kernel_ranking *ranking, kb_error *err)
{
    char *command = describe_program(ranking);
    int status = KB_OK;
    if (kb_trust_check(&program, command, err) != KB_OK)
        status = kb_fail(err, KB_EINPUT,
                         "the folder would run a command that you have not captured on this "
                         "account (%s); give the program's command yourself, after --",
                         command);
    free(command);
    return status;
}

static const kb_option task_code = {.name = "code", .needs_trust = kb_trust_always};

static bool is_data_file(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && (strcasecmp(ending, ".npy") == 0 || strcasecmp(ending, ".mtx") == 0);
}

/* Gives all of the task's files but its data as one text. The caller frees it. */
static char *code_of(const kb_task *task)
{
    kb_buffer code = {0};
    KB_EACH (file, task->files) {
        if (!is_data_file(file->name))
            kb_buffer_printf(&code, "%s %zu\n%s\n", kb_path_name(file->name), file->size,
                             file->data);
    }
    return kb_buffer_take(&code);
}

void kb_trust_grant_code(const kb_task *task)
{
    char *code = code_of(task);
    kb_trust_grant(&task_code, code);
    free(code);
}

bool kb_trust_is_own_task(const kb_task *task)
{
    char *code = code_of(task);
    kb_error ignored;
    bool is_own = kb_trust_check(&task_code, code, &ignored) == KB_OK;
    free(code);
    return is_own;
}

const kb_option kb_option_untrusted = {
    .name = "untrusted",
    .type = KB_OPTION_FLAG,
    .help = "treat the task as someone else's code, which runs without a sandbox only under "
            "--no-sandbox",
    .one_off = true,
};

/* The sources themselves are compared, since a session from elsewhere may lie about their origin.
 */
static bool has_only_the_start(const kb_saved *saved)
{
    kb_text_id start_id = kb_text_id_of(kb_span_of(saved->task->start.text));
    for (kb_id id = KB_START; id <= KB_LAST_ID(saved->state->candidates); id++) {
        if (kb_state_candidate(saved->state, id)->source != start_id)
            return false;
    }
    char *stored = kb_texts_get(saved->texts, start_id);
    bool is_same = !*stored || strcmp(stored, saved->task->start.text) == 0;
    free(stored);
    return is_same;
}

bool kb_trust_has_only_own_code(const kb_saved *saved)
{
    return kb_trust_is_own_task(saved->task) && has_only_the_start(saved);
}
