#include "project/capture/command.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define KEPT_BYTES ((size_t)1 << 20)
#define GRACE_SECONDS 2.0
#define POLL_SECONDS 0.05
#define EXIT_POLL_SECONDS 0.0002

enum {
    QUOTED_BYTES = 1200
};

typedef KB_ARRAY(const char *) word_list;

static bool is_replaced(const char *variable, const char *const *added)
{
    size_t length = strcspn(variable, "=") + 1;
    for (; added && *added; added++) {
        if (strncmp(variable, *added, length) == 0)
            return true;
    }
    return false;
}

static word_list environment_with(const char *const *added)
{
    word_list all = {0};
    for (char **variable = environ; *variable; variable++) {
        if (!is_replaced(*variable, added))
            KB_PUSH(all, *variable);
    }
    for (; added && *added; added++)
        KB_PUSH(all, *added);
    KB_PUSH(all, NULL);
    return all;
}

static int start(kb_process *out, const kb_program_command *command, kb_error *err)
{
    word_list environment = environment_with(command->environment);
    word_list argv = {0};
    for (const char *const *word = command->argv; *word; word++)
        KB_PUSH(argv, *word);
    KB_PUSH(argv, NULL);
    /* kb_process_start() would look for a relative path in our folder, not in the program's. */
    char *program = NULL;
    if (command->folder && argv.items[0] && strchr(argv.items[0], '/')) {
        char *joined = kb_path_join(command->folder, argv.items[0]);
        program = kb_path_absolute(joined);
        argv.items[0] = program;
        free(joined);
    }
    int status = argv.items[0]
                     ? kb_process_start(out, argv.items, environment.items, command->folder, err)
                     : kb_fail(err, KB_EINPUT, "the command is empty");
    free(program);
    free(argv.items);
    free(environment.items);
    return status == KB_OK ? KB_OK : kb_fail(err, KB_EINPUT, "%s", err->message);
}

static void keep_end(kb_buffer *output)
{
    if (output->size < 2 * KEPT_BYTES)
        return;
    memmove(output->data, output->data + output->size - KEPT_BYTES, KEPT_BYTES);
    kb_buffer_truncate(output, KEPT_BYTES);
}

/* Reads what is ready within that time. False if nothing was. */
static bool read_output(kb_buffer *output, kb_process *process, double seconds)
{
    int *ends[] = {&process->output, &process->errors};
    struct pollfd streams[] = {{.fd = *ends[0], .events = POLLIN},
                               {.fd = *ends[1], .events = POLLIN}};
    if (*ends[0] < 0 && *ends[1] < 0) {
        kb_clock_sleep(fmin(seconds, EXIT_POLL_SECONDS));
        return false;
    }
    if (poll(streams, KB_COUNT(streams), (int)(1e3 * seconds)) <= 0)
        return false;
    for (size_t i = 0; i < KB_COUNT(streams); i++) {
        if (streams[i].revents && !kb_read_available(output, *ends[i], SIZE_MAX)) {
            close(*ends[i]);
            *ends[i] = -1;
        }
    }
    keep_end(output);
    return true;
}

/* The child stays unreaped, so that its id cannot go to another process before we signal it. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* KB_ETIMEOUT if it still runs at the deadline. */
static int wait_until(double deadline, kb_buffer *output, kb_process *process,
                      const atomic_bool *cancel)
{
    while (!has_ended(process->pid)) {
        if (cancel && atomic_load(cancel))
            return KB_ECLOSED;
        double left = deadline - kb_clock_now();
        if (left <= 0)
            return KB_ETIMEOUT;
        read_output(output, process, fmin(left, POLL_SECONDS));
    }
    return KB_OK;
}

int kb_program_run(kb_program_outcome *out, const kb_program_command *command, kb_error *err)
{
    *out = (kb_program_outcome){0};
    kb_process process;
    double began = kb_clock_now();
    if (start(&process, command, err) != KB_OK)
        return KB_EINPUT;
    close(process.input);
    process.input = -1;

    double deadline = command->limit_s > 0 ? began + command->limit_s : INFINITY;
    int status = wait_until(deadline, &out->output, &process, command->cancel);
    out->wall_s = kb_clock_now() - began;
    out->was_stopped = status == KB_ETIMEOUT;
    if (status != KB_OK) {
        kill(-process.pid, SIGTERM);
        wait_until(kb_clock_now() + GRACE_SECONDS, &out->output, &process, NULL);
    }
    /* A child that it has left behind could write for ever. */
    kill(-process.pid, SIGKILL);
    double read_by = kb_clock_now() + GRACE_SECONDS;
    while (read_output(&out->output, &process, 0) && kb_clock_now() < read_by)
        continue;
    out->wait_status = kb_process_end(&process, 0);
    return status == KB_ECLOSED ? kb_fail(err, status, "%s was cancelled", command->argv[0])
                                : KB_OK;
}

int kb_program_check(const kb_program_outcome *outcome, const kb_program_command *command,
                     kb_error *err)
{
    if (outcome->was_stopped || outcome->wait_status == 0)
        return KB_OK;
    kb_span all = {kb_buffer_text(&outcome->output), outcome->output.size};
    kb_buffer end = {0};
    kb_text_add_printable(
        &end, kb_span_trim(kb_span_from(all, all.size - KB_MIN(all.size, QUOTED_BYTES))));
    kb_error_set(err, KB_EINPUT, "%s ended with %s%s%s", command->argv[0],
                 kb_process_describe(outcome->wait_status).text, end.size > 0 ? ":\n" : "",
                 kb_buffer_text(&end));
    kb_buffer_free(&end);
    return KB_EINPUT;
}

char *kb_program_describe(const char *const *argv)
{
    kb_buffer text = {0};
    for (; *argv; argv++) {
        kb_buffer_puts(&text, text.size > 0 ? " " : "");
        kb_shell_add_word(&text, *argv);
    }
    return kb_buffer_take(&text);
}
