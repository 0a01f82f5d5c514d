/* Linux hands each orphan below a "subreaper" to that process. So the supervisor ends everything by
 * killing its own children until it has none. */
#include "base/supervisor.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define TERMINATION_SECONDS 1.0 /* The command gets this long to end by itself. */
#define KILLING_SECONDS 5.0     /* A child that runs as another user cannot be killed. */

enum {
    CANNOT_RUN = 127,
    FIRST_SIGNAL_STATUS = 128,
};

int kb_supervisor_start(kb_process *out, const char *command, const char *folder, kb_error *err)
{
    char *beside = kb_program_folder();
    char *program = kb_path_join(beside, "kbench-tui");
    const char *argv[] = {program, KB_SUPERVISE, folder, command, NULL};
    int status = kb_process_start(out, argv, NULL, NULL, err);
    free(program);
    free(beside);
    return status;
}

int kb_supervisor_end(kb_process *process)
{
    return kb_process_end(process, TERMINATION_SECONDS + KILLING_SECONDS + 1);
}

_Noreturn static void become_command(const char *folder, const char *command)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (chdir(folder) == 0)
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(CANNOT_RUN);
}

static pid_t parent_of(pid_t pid)
{
    char *line = kb_file_read_or_empty(kb_label_format("/proc/%d/stat", pid).text);
    const char *end_of_name = strrchr(line, ')');
    bool is_whole = end_of_name && strlen(end_of_name) > strlen(") S ");
    pid_t parent = is_whole ? (pid_t)strtol(end_of_name + strlen(") S "), NULL, 10) : 0;
    free(line);
    return parent;
}

/* A child keeps its id until it is reaped, so no other process can be hit. */
static void kill_children(void)
{
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(pid) == getpid())
            kill(pid, SIGKILL);
    }
    if (processes)
        closedir(processes);
}

typedef struct {
    pid_t command;
    bool has_ended;
    int wait_status;
} supervision;

/* False once no child is left. */
static bool reap(supervision *self)
{
    int wait_status;
    pid_t ended;
    while ((ended = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        if (ended == self->command)
            *self = (supervision){ended, true, wait_status};
    }
    return ended == 0;
}

/* Gives true if the supervisor was told to stop: by a signal, or by the end of its input. */
static bool wait_for_command(supervision *self, int signals)
{
    struct pollfd watched[] = {{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (reap(self) && !self->has_ended) {
        poll(watched, KB_COUNT(watched), -1);
        struct signalfd_siginfo info = {.ssi_signo = SIGCHLD};
        if (watched[1].revents ||
            (read(signals, &info, sizeof info) > 0 && info.ssi_signo != SIGCHLD))
            return true;
    }
    return false;
}

int kb_supervise(const char *folder, const char *command)
{
    sigset_t watched;
    sigemptyset(&watched);
    const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < KB_COUNT(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    supervision self = {.command = fork()};
    if (self.command == 0)
        become_command(folder, command);
    if (self.command < 0)
        return CANNOT_RUN;

    bool is_stopped = wait_for_command(&self, signalfd(-1, &watched, SFD_NONBLOCK));
    if (is_stopped)
        kill(-self.command, SIGTERM);
    double deadline = kb_clock_now() + TERMINATION_SECONDS;
    while (is_stopped && reap(&self) && kb_clock_now() < deadline)
        kb_clock_sleep(0.005);
    for (deadline = kb_clock_now() + KILLING_SECONDS; reap(&self) && kb_clock_now() < deadline;) {
        kill_children();
        kb_clock_sleep(0.005);
    }
    if (is_stopped)
        kb_folder_remove(folder);
    return WIFSIGNALED(self.wait_status) ? FIRST_SIGNAL_STATUS + WTERMSIG(self.wait_status)
                                         : WEXITSTATUS(self.wait_status);
}
