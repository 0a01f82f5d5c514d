/* `suite` runs many searches, shows a progress bar meanwhile, and prints a table of the results. */

#include <math.h>
#include <unistd.h>

#include "app/stop.h"
#include "cli/suite.h"
#include "core/options.h"

#define LEAST_SHARE_TO_FORECAST 0.05
#define ERASE_TO_END "\033[K"

enum {
    GAUGE_WIDTH = 20,
    USUAL_COLUMNS = 80,
};

static void print_news(const kb_suite_progress *progress, void *payload)
{
    (void)payload;
    if (progress->news)
        kb_print(stderr, "%s\n", progress->news);
}

/* Adds as many titles as fit, and then the number of the others. */
static void add_titles(kb_buffer *line, const kb_words *titles, const char *first_separator,
                       size_t room)
{
    for (size_t i = 0; i < titles->count; i++) {
        const char *separator = i == 0 ? first_separator : ", ";
        kb_label rest = kb_label_format("%s+%zu", separator, titles->count - i);
        size_t kept_free = i + 1 < titles->count ? strlen(rest.text) : 0;
        if (line->size + strlen(separator) + strlen(titles->items[i]) + kept_free > room) {
            kb_buffer_puts(line, rest.text);
            return;
        }
        kb_buffer_printf(line, "%s%s", separator, titles->items[i]);
    }
}

static void draw_bar(const kb_suite_progress *progress, void *payload)
{
    if (progress->news) {
        fputs("\r" ERASE_TO_END, stderr);
        print_news(progress, payload);
        return;
    }
    double share = ((double)progress->done + progress->under_way) / (double)progress->total;
    kb_buffer line = {0};
    kb_buffer_putc(&line, '[');
    for (int cell = 0; cell < GAUGE_WIDTH; cell++)
        kb_buffer_putc(&line, cell < (int)(share * GAUGE_WIDTH) ? '#' : '.');
    kb_buffer_printf(&line, "] %zu/%zu in %s", progress->done, progress->total,
                     kb_label_duration(progress->seconds).text);
    if (progress->done > 0 || share >= LEAST_SHARE_TO_FORECAST)
        kb_buffer_printf(&line, ", about %s left",
                         kb_label_duration(progress->seconds * (1 - share) / share).text);

    /* The bar has to fit on one line, since a wrapped line could not be drawn over. */
    int width = kb_print_columns(stderr);
    int room = (width > 0 ? width : USUAL_COLUMNS) - 1;
    add_titles(&line, &progress->running, progress->is_stopping ? "  saving " : "  ", (size_t)room);
    fputs("\r", stderr);
    kb_print(stderr, "%.*s", room, line.data);
    fputs(ERASE_TO_END, stderr);
    kb_buffer_free(&line);
}

static bool wants_bar(const kb_settings *settings)
{
    const char *terminal = getenv("TERM");
    bool can_erase = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    return can_erase && !kb_setting_flag(settings, &kb_option_headless);
}

static void say_what_is_left(const kb_suite *suite)
{
    const kb_manifest *manifest = &suite->manifest;
    bool has_more = kb_manifest_has_portions_left(manifest);
    KB_EACH (task, manifest->tasks)
        has_more = has_more || task->statuses[KB_PASS_SEARCH] != KB_PASS_STATUS_FINISHED ||
                   kb_suite_is_due(suite, task, KB_PASS_TUNING);
    char *advice = kb_suite_describe_wait(suite);
    kb_print(stderr, "%s", advice);
    free(advice);
    kb_shell_word folder = kb_shell_path(manifest->folder);
    if (has_more)
        kb_print(stderr, "go on with: kbench-tui suite %s\n", folder.text);
    else if (manifest->is_captured && manifest->tasks.count > 0)
        kb_print(stderr,
                 "to put the results into your program: kbench-tui apply %s --build COMMAND\n",
                 folder.text);
    else
        kb_print(stderr, "to see this again: kbench-tui show %s\n", folder.text);
}

static int run_and_show(kb_suite *suite, const kb_settings *own, kb_error *err)
{
    kb_suite_rules rules = kb_suite_rules_of(own);
    rules.report = wants_bar(own) ? draw_bar : print_news;
    kb_error later;
    int status = kb_suite_run(suite, &rules, err);
    int shown = kb_suite_show(suite->manifest.folder, kb_setting_flag(own, &kb_option_json),
                              status == KB_OK ? err : &later);
    fflush(stdout);
    say_what_is_left(suite);
    if (status == KB_OK)
        status = kb_suite_check_failures(suite, err);
    return status == KB_OK ? shown : status;
}

/* A first operand that is a suite's folder stands for --session. */
static char *find_folder(size_t *first_task, const kb_invocation *invocation)
{
    char *named = kb_saved_locate(invocation->operands.items[0]);
    *first_task = kb_is_suite(named) ? 1 : 0;
    if (*first_task > 0)
        return named;
    free(named);
    return kb_search_new_path(&invocation->given, "suite");
}

static int run_suite(const kb_invocation *invocation, kb_error *err)
{
    kb_stop_descriptor();
    size_t first_task;
    char *folder = find_folder(&first_task, invocation);
    kb_suite suite;
    int status = kb_suite_read(&suite, folder, err);
    for (size_t i = first_task; status == KB_OK && i < invocation->operands.count; i++)
        status = kb_suite_choose(&suite, invocation->operands.items[i], err);
    if (status == KB_OK)
        status = kb_suite_prepare(&suite, &invocation->given, &invocation->configured, err);
    if (status == KB_OK)
        status = run_and_show(&suite, &invocation->settings, err);
    kb_suite_close(&suite);
    free(folder);
    return status;
}

const kb_subcommand kb_subcommand_suite = {
    .name = "suite",
    .operands = "TASK...",
    .about = "run a search for each of many tasks, or for each kernel of a captured folder, or go "
             "on with a suite's folder",
    .example = "suite sparse softmax softmax:bf16 --budget 32 --session results",
    .groups = KB_GROUPS_OF_A_SEARCH & ~KB_GROUP_SCREEN,
    .options = (const kb_option *const[]){&kb_option_jobs, &kb_option_tune_start,
                                          &kb_option_stop_after, NULL},
    .main_options = (const kb_option *const[]){&kb_option_model, &kb_option_budget, &kb_option_time,
                                               &kb_option_device, &kb_option_session,
                                               &kb_option_jobs, &kb_option_stop_after, NULL},
    .run = run_suite,
};
