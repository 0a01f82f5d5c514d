/* Runs the command line, and turns its result into a message and an exit status. */
#include <locale.h>
#include <signal.h>

#include "base/supervisor.h"
#include "cli/command.h"

int main(int argc, char **argv)
{
    /* Only the character set follows the locale, so that a number always has a decimal point. */
    setlocale(LC_CTYPE, "");
    /* With these ignored, a closed pipe or a file size limit makes a write fail like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    if (argc == 4 && strcmp(argv[1], KB_SUPERVISE) == 0)
        return kb_supervise(argv[2], argv[3]);

    kb_error err = {0};
    int status = kb_cli_dispatch(argc - 1, (const char *const *)argv + 1, &err);
    if (status == KB_OK)
        status = kb_print_flush(stdout, &err);
    if (status == KB_OK)
        return KB_EXIT_DONE;
    fflush(stdout); /* The message has to come after any output. */
    if (*err.message)
        kb_print(stderr, "kbench-tui: %s\n", err.message);
    return status == KB_EINPUT ? KB_EXIT_USAGE : KB_EXIT_FAILED;
}
