#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

#define MAX_KEPT_BYTES ((size_t)64 << 20)
#define CANCEL_CHECK_SECONDS 0.05

static void close_stream(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* libcurl leaves its sockets inheritable, so a child would get the connections of every search in
 * this process. Each slot of the descriptor table is closed, even an empty one, since another
 * thread may fill it meanwhile. glibc has one call for this only from 2.34 on. */
static void close_other_descriptors(posix_spawn_file_actions_t *actions)
{
    char *status = kb_file_read_or_empty("/proc/self/status");
    const char *line = strstr(status, "FDSize:");
    long slots = line ? strtol(line + strlen("FDSize:"), NULL, 10) : 0;
    for (int descriptor = STDERR_FILENO + 1; descriptor < slots; descriptor++)
        posix_spawn_file_actions_addclose(actions, descriptor);
    free(status);
}

/* A stream of -1 is inherited. `flags` add to those for signals. Returns an errno value. */
static int spawn(pid_t *pid, const char *const *argv, const char *const *environment,
                 const int streams[3], short flags)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; stream++) {
        if (streams[stream] >= 0)
            posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    }
    close_other_descriptors(&actions);

    /* Our threads block signals and we ignore some; a child should inherit neither. */
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             (short)(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    int failure = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv,
                               environment ? (char *const *)environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* posix_spawn() can change the folder only from glibc 2.29 on, so a shell does that and then
 * becomes the program. The shell reads none of the arguments as code. */
static int spawn_in(const char *folder, pid_t *pid, const char *const *argv,
                    const char *const *environment, const int streams[3])
{
    if (strchr(argv[0], '/') && access(argv[0], X_OK) != 0)
        return errno;
    KB_ARRAY(const char *) words = {0};
    KB_PUSH(words, "/bin/sh");
    KB_PUSH(words, "-c");
    KB_PUSH(words, "cd -- \"$0\" && unset OLDPWD && exec \"$@\"");
    KB_PUSH(words, folder);
    for (; *argv; argv++)
        KB_PUSH(words, *argv);
    KB_PUSH(words, NULL);
    int failure = spawn(pid, words.items, environment, streams, POSIX_SPAWN_SETPGROUP);
    free(words.items);
    return failure;
}

int kb_pipes_open(kb_pipes *out, bool input_is_socket)
{
    *out = (kb_pipes){{-1, -1, -1}, {-1, -1, -1}};
    for (int stream = 0; stream < 3; stream++) {
        int ends[2];
        bool is_input = stream == STDIN_FILENO;
        int result = is_input && input_is_socket
                         ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                         : pipe2(ends, O_CLOEXEC);
        if (result != 0)
            return errno;
        out->of_parent[stream] = ends[is_input ? 1 : 0];
        out->of_child[stream] = ends[is_input ? 0 : 1];
        fcntl(out->of_parent[stream], F_SETFL, O_NONBLOCK);
    }
    return 0;
}

static void close_streams(int streams[3])
{
    for (int stream = 0; stream < 3; stream++)
        close_stream(&streams[stream]);
}

void kb_pipes_close(kb_pipes *pipes)
{
    close_streams(pipes->of_parent);
    close_streams(pipes->of_child);
}

static int start(kb_process *out, const char *const *argv, const char *const *environment,
                 const char *folder, bool input_is_socket, kb_error *err)
{
    kb_pipes pipes;
    int failure = kb_pipes_open(&pipes, input_is_socket);
    pid_t pid = 0;
    if (!failure && folder)
        failure = spawn_in(folder, &pid, argv, environment, pipes.of_child);
    else if (!failure)
        failure = spawn(&pid, argv, environment, pipes.of_child, POSIX_SPAWN_SETPGROUP);
    close_streams(pipes.of_child);
    int *ours = pipes.of_parent;
    if (failure)
        close_streams(ours);
    *out = (kb_process){failure ? 0 : pid, ours[0], ours[1], ours[2]};
    if (!failure)
        return KB_OK;
    int code = failure == ENOENT ? KB_ENOTFOUND : KB_EIO;
    return kb_fail(err, code, "cannot run %s: %s", argv[0], strerror(failure));
}

int kb_process_start(kb_process *out, const char *const *argv, const char *const *environment,
                     const char *folder, kb_error *err)
{
    return start(out, argv, environment, folder, false, err);
}

int kb_process_start_on_socket(kb_process *out, const char *const *argv,
                               const char *const *environment, const char *folder, kb_error *err)
{
    return start(out, argv, environment, folder, true, err);
}

int kb_process_start_on_terminal(pid_t *out, const char *const *argv)
{
    const int streams[3] = {-1, isatty(STDOUT_FILENO) ? -1 : STDERR_FILENO, -1};
    return spawn(out, argv, NULL, streams, 0);
}

/* Leaves the child unreaped, so that its id cannot go to another process before we signal it. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static void close_and_kill(kb_process *process, double grace)
{
    close_stream(&process->input);
    close_stream(&process->output);
    close_stream(&process->errors);

    double deadline = kb_clock_now() + grace;
    while (!has_ended(process->pid) && kb_clock_now() < deadline)
        kb_clock_sleep(0.001);
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL); /* In a sandbox it gets no group of its own. */
}

static int wait_for_end(pid_t pid)
{
    int wait_status = 0;
    while (waitpid(pid, &wait_status, 0) < 0 && errno == EINTR)
        continue;
    return wait_status;
}

int kb_process_end(kb_process *process, double grace)
{
    if (process->pid == 0)
        return 0;
    close_and_kill(process, grace);
    int wait_status = wait_for_end(process->pid);
    process->pid = 0;
    return wait_status;
}

static void *run_waiting_thread(void *payload)
{
    pid_t pid = *(pid_t *)payload;
    free(payload);
    wait_for_end(pid);
    return NULL;
}

void kb_process_abandon(kb_process *process)
{
    if (process->pid == 0)
        return;
    close_and_kill(process, 0);
    pid_t *pid = KB_NEW(pid_t);
    *pid = process->pid;
    pthread_detach(kb_thread_start("wait", run_waiting_thread, pid));
    process->pid = 0;
}

kb_label kb_process_describe(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return kb_label_format("exit status %d", WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    return kb_label_format("signal %d (%s)", number, strsignal(number));
}

bool kb_read_available(kb_buffer *out, int descriptor, size_t limit)
{
    char chunk[65536];
    ssize_t got = read(descriptor, chunk, sizeof chunk);
    if (got > 0 && out->size < limit)
        kb_buffer_add(out, chunk, KB_MIN((size_t)got, limit - out->size));
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

void kb_buffer_drop_front(kb_buffer *buffer, size_t size)
{
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    kb_buffer_truncate(buffer, buffer->size - size);
}

char *kb_buffer_take_line(kb_buffer *buffer)
{
    const char *end = memchr(kb_buffer_text(buffer), '\n', buffer->size);
    if (!end)
        return NULL;
    size_t size = (size_t)(end - buffer->data);
    char *line = kb_memdup(buffer->data, size);
    kb_buffer_drop_front(buffer, size + 1);
    return line;
}

static void feed(kb_process *process, kb_span *input)
{
    ssize_t sent = input->size > 0 ? write(process->input, input->data, input->size) : 0;
    if (sent > 0)
        *input = kb_span_from(*input, (size_t)sent);
    if (input->size == 0 || (sent < 0 && errno != EAGAIN && errno != EINTR))
        close_stream(&process->input);
}

/* Moves what is ready in either direction. False if nothing was. */
static bool exchange(kb_run_output *out, kb_process *process, kb_span *input, double deadline)
{
    struct pollfd streams[] = {
        {.fd = process->input, .events = POLLOUT},
        {.fd = process->output, .events = POLLIN},
        {.fd = process->errors, .events = POLLIN},
    };
    if (poll(streams, KB_COUNT(streams), kb_poll_timeout(deadline)) <= 0)
        return false;
    if (streams[0].revents)
        feed(process, input);
    if (streams[1].revents && !kb_read_available(&out->output, process->output, MAX_KEPT_BYTES))
        close_stream(&process->output);
    if (streams[2].revents && !kb_read_available(&out->errors, process->errors, MAX_KEPT_BYTES))
        close_stream(&process->errors);
    return true;
}

int kb_process_run(kb_run_output *out, const kb_run *run, kb_error *err)
{
    *out = (kb_run_output){0};
    kb_process process;
    int status = kb_process_start(&process, run->argv, run->environment, NULL, err);
    kb_countdown limit = kb_countdown_start(run->timeout > 0 ? run->timeout : INFINITY);
    kb_span input = run->input;
    while (status == KB_OK) {
        /* This is asked before reading, so that the last output of a child that has ended is not
         * lost. */
        bool ended = has_ended(process.pid);
        bool streaming = process.output >= 0 || process.errors >= 0;
        double pause = streaming ? CANCEL_CHECK_SECONDS : 0.001;
        if (!exchange(out, &process, &input, ended ? 0 : kb_clock_now() + pause) && ended)
            break;
        if (run->cancel && atomic_load(run->cancel))
            status = kb_fail(err, KB_ECLOSED, "%s was cancelled", run->argv[0]);
        else if (kb_countdown_is_over(&limit))
            status = kb_fail(err, KB_ETIMEOUT, "%s did not finish within %g s", run->argv[0],
                             run->timeout);
    }
    out->wait_status = kb_process_end(&process, 0);
    return status;
}

void kb_run_output_free(kb_run_output *output)
{
    kb_buffer_free(&output->output);
    kb_buffer_free(&output->errors);
}

enum {
    MOST_TREE_MEMBERS = 64
};

/* A file about the process's main thread. The caller frees the text. */
static char *read_proc_file(pid_t pid, const char *name)
{
    return kb_file_read_or_empty(kb_label_format("/proc/%d/task/%d/%s", pid, pid, name).text);
}

bool kb_procfs_is_stopped(pid_t pid)
{
    char *line = read_proc_file(pid, "stat");
    const char *end_of_name = strrchr(line, ')');
    bool is_stopped = end_of_name && kb_span_starts(kb_span_of(end_of_name), ") T");
    free(line);
    return is_stopped;
}

kb_label kb_procfs_user(pid_t pid)
{
    /* The owner of /proc/PID would not do, since that is root for a process that is not
     * dumpable. */
    char *status = read_proc_file(pid, "status");
    const char *line = strstr(status, "\nUid:");
    kb_label name = {""};
    if (line) {
        uid_t uid = (uid_t)strtoul(line + strlen("\nUid:"), NULL, 10);
        struct passwd entry;
        struct passwd *found = NULL;
        char strings[4096];
        getpwuid_r(uid, &entry, strings, sizeof strings, &found);
        name = found ? kb_label_format("%s", found->pw_name) : kb_label_format("%u", uid);
    }
    free(status);
    return name;
}

/* The first number is the time on a core, and the second the wait for one, in nanoseconds. */
static double starved_seconds_of(pid_t pid)
{
    char *line = read_proc_file(pid, "schedstat");
    double seconds = 1e-9 * strtod(line + strcspn(line, " "), NULL);
    free(line);
    return seconds;
}

kb_process_tree kb_procfs_tree(pid_t root)
{
    kb_process_tree tree = {0};
    pid_t members[MOST_TREE_MEMBERS] = {root};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        tree.has_stopped_member |= kb_procfs_is_stopped(members[i]);
        tree.starved_seconds += starved_seconds_of(members[i]);
        char *children = read_proc_file(members[i], "children");
        char *rest = children;
        for (long child; count < MOST_TREE_MEMBERS && (child = strtol(rest, &rest, 10)) > 0;)
            members[count++] = (pid_t)child;
        free(children);
    }
    return tree;
}

/* A line of /proc/locks reads "1: FLOCK  ADVISORY  WRITE PID MAJOR:MINOR:INODE 0 EOF". Btrfs and
 * overlayfs name another device there than in stat(), so a line whose inode alone matches is taken
 * if there is no better one. */
pid_t kb_procfs_flock_holder(int file)
{
    struct stat info;
    if (fstat(file, &info) != 0)
        return 0;
    kb_label device = kb_label_format(" %02x:%02x:", major(info.st_dev), minor(info.st_dev));
    kb_label inode = kb_label_format(":%ju ", (uintmax_t)info.st_ino);
    char *locks = kb_file_read_or_empty("/proc/locks");

    pid_t holder = 0;
    kb_span rest = kb_span_of(locks);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        const char *mode = kb_span_find(line, "WRITE");
        bool is_held = mode && kb_span_find(line, ": FLOCK ") && kb_span_find(line, inode.text);
        if (is_held && (holder == 0 || kb_span_find(line, device.text)))
            holder = (pid_t)strtol(mode + strlen("WRITE"), NULL, 10);
    }
    free(locks);
    return KB_MAX(holder, 0);
}

#define LONGEST_DEFERRAL_SECONDS 5.0
#define POLL_SECONDS 0.001
#define LONGEST_GAP_SECONDS 0.25

static atomic_int deferrals;
static atomic_bool is_due;

/* Stops by the signal's default action, so that the shell can tell why the job has stopped. */
static void stop_until_continued(int number)
{
    struct sigaction ours;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    sigset_t only_this;
    sigemptyset(&only_this);
    sigaddset(&only_this, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only_this, NULL);
    sigaction(number, &ours, NULL);
}

static void suspend(int number)
{
    int saved = errno;
    atomic_store(&is_due, true);
    double deadline = kb_clock_now() + LONGEST_DEFERRAL_SECONDS;
    while (atomic_load(&deferrals) > 0 && kb_clock_now() < deadline)
        kb_clock_sleep(POLL_SECONDS);
    stop_until_continued(number);
    atomic_store(&is_due, false);
    errno = saved;
}

static void catch_unless_ignored(int number)
{
    struct sigaction before;
    sigaction(number, NULL, &before);
    if (before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART}, NULL);
}

void kb_suspension_catch(void)
{
    catch_unless_ignored(SIGTSTP);
    catch_unless_ignored(SIGTTIN);
    catch_unless_ignored(SIGTTOU);
}

void kb_suspension_defer(void)
{
    atomic_fetch_add(&deferrals, 1);
}

void kb_suspension_allow(void)
{
    atomic_fetch_sub(&deferrals, 1);
}

bool kb_suspension_is_due(void)
{
    return atomic_load(&is_due);
}

kb_countdown kb_countdown_start(double seconds)
{
    return (kb_countdown){.seconds_left = seconds, .read_at = kb_clock_now()};
}

bool kb_countdown_is_over(kb_countdown *countdown)
{
    double now = kb_clock_now();
    double gap = now - countdown->read_at;
    countdown->read_at = now;
    countdown->seconds_left -= fmin(gap, LONGEST_GAP_SECONDS);
    countdown->was_suspended |= gap > LONGEST_GAP_SECONDS;
    return countdown->seconds_left <= 0;
}
