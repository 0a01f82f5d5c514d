/* `capture` runs a program, ranks its kernels, and writes a task for each hot one. */
#include "app/capture.h"

#include "app/stop.h"
#include "base/file.h"
#include "cli/command.h"
#include "core/options.h"
#include "project/capture/command.h"

enum {
    MOST_ROWS = 12, /* Beyond these, only the kernels that have a task are listed. */
    NAME_COLUMNS = 44,
};

static const kb_option option_output = {
    .name = "output",
    .letter = 'o',
    .type = KB_OPTION_STRING,
    .placeholder = "DIR",
    .fallback = "captured",
    .help = "the folder for the tasks and their data",
    .one_off = true,
};

static void print_progress(const char *line, const kb_kernel_ranking *ranking, void *payload)
{
    (void)ranking;
    (void)payload;
    kb_print(stderr, "%s\n", line);
}

static void print_row(const kb_ranked_kernel *kernel, const char *folder)
{
    bool is_long = strlen(kernel->name) > NAME_COLUMNS;
    kb_print(stdout, "%5.1f%% %10s %8lld  %-*.*s%s  ", 100 * kernel->share,
             kb_label_time(kernel->time_us).text, (long long)kernel->calls,
             is_long ? 0 : NAME_COLUMNS, NAME_COLUMNS - (is_long ? 3 : 0), kernel->name,
             is_long ? "..." : "");
    if (kernel->task)
        kb_print(stdout, "%s/%s\n", folder, kernel->task);
    else
        kb_print(stdout, "none: %s\n", kernel->why_not);
}

static void print_table(const kb_kernel_ranking *ranking, const char *folder)
{
    kb_print(stdout, "%6s %10s %8s  %-*s  %s\n", "share", "time", "calls", NAME_COLUMNS, "kernel",
             "task");
    int64_t left_out = 0;
    double their_share = 0;
    KB_EACH (kernel, ranking->kernels) {
        if (kernel - ranking->kernels.items < MOST_ROWS || kernel->task) {
            print_row(kernel, folder);
        } else {
            left_out++;
            their_share += kernel->share;
        }
    }
    if (left_out > 0)
        kb_print(stdout, "%5.1f%% %21s%s, which --json lists\n", 100 * their_share, "",
                 kb_label_counted(left_out, "more kernel", "more kernels").text);
}

static void print_outlook(const kb_kernel_ranking *ranking, const char *folder)
{
    double share = 0;
    double wall_share = 0;
    KB_EACH (kernel, ranking->kernels) {
        share += kernel->task ? kernel->share : 0;
        wall_share += kernel->task ? kb_kernel_ranking_wall_share(ranking, kernel) : 0;
    }
    kb_print(stdout, "\nThe program ran for %s%s, and kernels ran for %s of that (%.1f%%).\n",
             kb_label_time(1e6 * ranking->wall_s).text,
             ranking->was_stopped ? " until its limit" : "",
             kb_label_time(1e6 * ranking->gpu_s).text, 100 * ranking->gpu_s / ranking->wall_s);
    if (share == 0)
        return;
    kb_print(stdout,
             "The tasks cover %.1f%% of the kernels' time, so at most %.1f%% of the program's time "
             "can be gained.\nNext: kbench-tui suite %s\n",
             100 * share, 100 * wall_share, kb_shell_path(folder).text);
}

static bool has_task(const kb_kernel_ranking *ranking)
{
    KB_EACH (kernel, ranking->kernels) {
        if (kernel->task)
            return true;
    }
    return false;
}

static int capture(const kb_invocation *invocation, kb_error *err)
{
    const kb_settings *settings = &invocation->settings;
    const char **argv = kb_alloc(invocation->operands.count + 1, sizeof *argv);
    memcpy(argv, invocation->operands.items, invocation->operands.count * sizeof *argv);
    kb_stop_descriptor();
    kb_capture_request request = {
        .folder = kb_setting_string(settings, &option_output),
        .argv = argv,
        .settings = settings,
        .cancel = kb_stop_flag(),
        .report = print_progress,
    };
    if (!kb_setting_string(settings, &kb_option_run_limit))
        kb_print(stderr, "If the program does not end by itself, give --run-limit.\n");
    kb_kernel_ranking ranking;
    int status = kb_capture(&ranking, &request, err);
    if (status == KB_OK && kb_setting_flag(settings, &kb_option_json)) {
        kb_print_json(kb_kernel_ranking_to_json(&ranking, request.folder));
    } else if (status == KB_OK) {
        print_table(&ranking, request.folder);
        print_outlook(&ranking, request.folder);
    }
    bool wants_tasks = kb_setting_integer(settings, &kb_option_top) > 0;
    if (status == KB_OK && wants_tasks && !has_task(&ranking))
        status = kb_fail(err, KB_ENOTFOUND, "no kernel got a task");
    kb_kernel_ranking_free(&ranking);
    free(argv);
    return status;
}

const kb_subcommand kb_subcommand_capture = {
    .name = "capture",
    .operands = "COMMAND...",
    .about = "run a program, rank its kernels, and write a task for each hot one",
    .example = "capture -o hot -- ./train --steps 20",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_output, &kb_option_top, &kb_option_kernel,
                                          &kb_option_run_limit, &kb_option_precision,
                                          &kb_option_source, &kb_option_device, NULL},
    .run = capture,
};
