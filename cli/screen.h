/* Connects the screen in tui/ to the searches and sessions of app/. */
#ifndef KB_CLI_SCREEN_H
#define KB_CLI_SCREEN_H

#include "app/search.h"
#include "cli/command.h"
#include "tui/tui.h"

/* Whether these settings and the standard streams call for the screen. */
bool kb_wants_screen(const kb_settings *settings);

/* Runs the search, on the screen if that is called for, and then prints its summary. Call it before
 * any thread is started. */
int kb_search_for_user(kb_search_request request, const kb_settings *settings, kb_error *err);

/* Checks the screen's settings, and makes it possible to detach. Call it before any thread starts.
 */
int kb_screen_prepare(const kb_settings *settings, kb_error *err);

/* Leaves the terminal for good. The standard streams go to /dev/null. */
void kb_screen_detach(void);

kb_tui_session kb_screen_session(const kb_shown_session *shown);
void kb_screen_list_devices(kb_tui_choices *out);

/* A lesson is a recording or a session whose name begins with this. */
#define KB_LESSON_PREFIX "lesson-"

bool kb_is_lesson(const char *path);

#endif
