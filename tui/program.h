/* The program view, which shows a whole program while `optimize` works on it. */
#ifndef KB_TUI_PROGRAM_H
#define KB_TUI_PROGRAM_H

#include "core/analysis/optimization.h"
#include "tui/tui.h"

/* All of it is borrowed. */
typedef struct {
    const char *path; /* The program's folder of results. */
    const kb_settings *settings;
    int stop_descriptor; /* Becomes readable when the program is asked to end. */

    kb_optimize_status (*get_status)(void *payload); /* The view frees what this gives. */

    /* Shows a task's search in the usual panes until the user leaves them. The view has closed the
     * terminal by then. It opens again after KB_TUI_BACK, or to show the failure of this call. */
    int (*show_search)(kb_tui_ending *out, const char *task, void *payload, kb_error *err);
    void *payload;
} kb_tui_program;

/* Shows the view until the user leaves, and restores the terminal. Fails if there is none. */
int kb_tui_run_program(kb_tui_ending *out, const kb_tui_program *program, kb_error *err);

#endif
