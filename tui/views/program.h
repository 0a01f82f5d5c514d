/* The picture of the program view: the whole at the top, and a bar for each kernel. */
#ifndef KB_TUI_VIEWS_PROGRAM_H
#define KB_TUI_VIEWS_PROGRAM_H

#include "core/analysis/optimization.h"
#include "tui/preferences.h"
#include "tui/widgets/frame.h"

typedef struct {
    const char *path;
    kb_preferences preferences;
    kb_optimize_status status;
    kb_list list;
    kb_area rows; /* Where the list was last drawn. */
    char *notice; /* An answer to the last key, or NULL. */
    bool shows_help;
} kb_program_view;

void kb_program_view_draw(kb_program_view *view);
const kb_overview_kernel *kb_program_view_selection(const kb_program_view *view); /* Or NULL. */

#endif
