#include "eval/worker/python/forking.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "eval/protocol/handover.h"
#include "eval/worker/python/interpreter.h"

enum {
    OWN_DESCRIPTORS = 5 /* The three standard ones, and the two for requests and replies. */
};

/* The listing has a descriptor of its own, which is closed by the time that it is looked up. */
static size_t count_existing(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += access(found.gl_pathv[i], F_OK) == 0;
    globfree(&found);
    return count;
}

/* A forked worker would lack a library's threads. It would share the library's open files with the
 * other workers, and could not use a GPU's driver that had been opened. */
static bool is_forkable(void)
{
    return count_existing("/proc/self/task/*") == 1 &&
           count_existing("/proc/self/fd/*") == OWN_DESCRIPTORS;
}

static void take_streams(const kb_pipes *pipes, const kb_stream *input, const kb_stream *output)
{
    dup3(pipes->of_child[STDIN_FILENO], input->descriptor, O_CLOEXEC);
    dup3(pipes->of_child[STDOUT_FILENO], output->descriptor, O_CLOEXEC);
    dup2(pipes->of_child[STDERR_FILENO], STDERR_FILENO);
}

/* This runs in a child of the server, which forks the worker and ends at once with an errno value.
 * The server's parent then adopts the worker. The function returns only in the worker. */
static void fork_and_hand_over(const kb_pipes *pipes, int socket, const char *folder)
{
    pid_t worker = chdir(folder) == 0 ? fork() : -1;
    if (worker == 0)
        return;
    if (worker < 0)
        _exit(errno);
    setpgid(worker, worker);
    const int *ends = pipes->of_parent;
    int failure = kb_handover_send(socket, &(kb_process){worker, ends[0], ends[1], ends[2]});
    if (failure)
        kill(worker, SIGKILL);
    _exit(failure);
}

static int failure_of(pid_t child)
{
    int wait_status = 0;
    waitpid(child, &wait_status, 0);
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : ECHILD;
}

int kb_fork_worker(bool *is_new, const kb_stream *input, const kb_stream *output,
                   const char *folder, kb_error *err)
{
    *is_new = false;
    if (!is_forkable())
        return kb_fail(err, KB_EVENDOR, "a library has started a thread, or keeps a file open");
    kb_pipes pipes;
    int failure = kb_pipes_open(&pipes, false);
    pid_t child = failure ? -1 : kb_interpreter_fork();
    *is_new = child == 0;
    if (*is_new) {
        fork_and_hand_over(&pipes, input->descriptor, folder);
        take_streams(&pipes, input, output);
        setenv("TMPDIR", folder, true);
        setenv("HOME", folder, true);
        /* The sandbox writes to the worker's files in /proc, which are root's until this call. */
        prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
        kb_interpreter_continue_in_child();
    } else if (!failure) {
        failure = child < 0 ? errno : failure_of(child);
    }
    kb_pipes_close(&pipes);
    return failure ? kb_fail(err, KB_EIO, "cannot fork a worker: %s", strerror(failure)) : KB_OK;
}
