/* Puts a search on the screen, and lets it leave the terminal and go on without one. */
#include "cli/screen.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/summary.h"
#include "app/trust.h"
#include "base/file.h"
#include "core/options.h"
#include "eval/host/eval.h"

static pid_t waiting_parent; /* 0 until prepare_to_detach() has forked. */

bool kb_wants_screen(const kb_settings *settings)
{
    const char *terminal = getenv("TERM");
    return !kb_setting_flag(settings, &kb_option_headless) &&
           !kb_setting_flag(settings, &kb_option_json) && isatty(STDIN_FILENO) &&
           isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool kb_is_lesson(const char *path)
{
    return kb_span_starts(kb_span_of(kb_path_name(path)), KB_LESSON_PREFIX);
}

/* Ends this process as the child ended, but with no second core dump. */
_Noreturn static void end_like(int wait_status)
{
    if (WIFEXITED(wait_status))
        _exit(WEXITSTATUS(wait_status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t none;
    sigemptyset(&none);
    signal(WTERMSIG(wait_status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(wait_status));
    _exit(KB_EXIT_FAILED);
}

/* Passes signals on to the child, until it ends or says with SIGUSR1 that it has detached. */
_Noreturn static void wait_on(pid_t child, const sigset_t *watched)
{
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(watched, &info);
        int wait_status;
        if (number == SIGUSR1 && info.si_pid == child)
            _exit(KB_EXIT_DONE);
        /* The terminal's own signals already reach the child, which is in the same group. */
        if (number > 0 && number != SIGCHLD && number != SIGUSR1 && info.si_code == SI_USER &&
            info.si_pid != child)
            kill(child, number);
        if (number != SIGCHLD || waitpid(child, &wait_status, WNOHANG | WUNTRACED) != child)
            continue;
        if (!WIFSTOPPED(wait_status))
            end_like(wait_status);
        raise(SIGSTOP);
    }
}

/* A search that detaches has to give the shell its prompt back, but a process with threads cannot
 * fork. So it forks beforehand, and the shell waits for the parent. This returns in the child. */
static void prepare_to_detach(void)
{
    static const int numbers[] = {SIGCHLD, SIGUSR1, SIGINT,  SIGTERM,
                                  SIGHUP,  SIGQUIT, SIGTSTP, SIGCONT};
    if (waiting_parent != 0)
        return;
    sigset_t watched;
    sigset_t before;
    sigemptyset(&watched);
    for (size_t i = 0; i < KB_COUNT(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, &before);

    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child > 0)
        wait_on(child, &watched);
    if (child == 0) {
        waiting_parent = parent;
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

int kb_screen_prepare(const kb_settings *settings, kb_error *err)
{
    int status = kb_tui_check(settings, err);
    if (status == KB_OK)
        prepare_to_detach();
    return status;
}

void kb_screen_detach(void)
{
    fflush(NULL);
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    close(nothing);
    if (waiting_parent != 0 && getppid() == waiting_parent)
        kill(waiting_parent, SIGUSR1);
}

void kb_screen_list_devices(kb_tui_choices *out)
{
    kb_device_list devices = kb_eval_list_devices();
    KB_EACH (device, devices) {
        if (!device->problem)
            kb_tui_choices_add(out, device->spec, device->facts->name);
    }
    kb_device_list_free(&devices);
}

static bool is_approved(const char *device)
{
    kb_error ignored;
    return kb_trust_check(&kb_option_device, device, &ignored) == KB_OK;
}

kb_tui_session kb_screen_session(const kb_shown_session *shown)
{
    return (kb_tui_session){
        .path = kb_session_path(shown->saved->session),
        .task = shown->saved->task,
        .settings = shown->settings,
        .state = shown->saved->state,
        .texts = shown->saved->texts,
        .feed = shown->feed,
        .commands = shown->commands,
        .stop_descriptor = shown->stop_descriptor,
        .selected = shown->forked_at,
        .list_devices = kb_screen_list_devices,
        .is_approved = is_approved,
    };
}

static bool show(const kb_shown_session *shown)
{
    kb_tui_session session = kb_screen_session(shown);
    kb_tui_ending ending;
    kb_error err;
    bool is_live = shown->commands->is_live;
    if (kb_tui_run(&ending, &session, &err) != KB_OK) {
        if (is_live)
            kb_print(stderr, "kbench-tui: %s; going on without the screen\n", err.message);
        return false;
    }
    if (ending == KB_TUI_QUIT || !is_live)
        return true;
    if (ending == KB_TUI_DETACH)
        kb_print(stdout, "The search goes on. To bring it back: kbench-tui resume %s\n",
                 kb_shell_path(session.path).text);
    kb_screen_detach();
    return false;
}

int kb_search_for_user(kb_search_request request, const kb_settings *settings, kb_error *err)
{
    if (kb_wants_screen(settings)) {
        int checked = kb_screen_prepare(settings, err);
        if (checked != KB_OK)
            return checked;
        request.show = show;
    }
    kb_search search;
    int status = kb_search_run(&search, &request, err);
    if (search.has_result && kb_setting_flag(settings, &kb_option_json)) {
        kb_error later;
        int printed = kb_summary_print_json(stdout, &search.saved, status == KB_OK ? err : &later);
        status = status == KB_OK ? printed : status;
    } else if (search.has_result) {
        kb_summary_print(stdout, &search.saved);
    }
    kb_search_release(&search);
    return status;
}
