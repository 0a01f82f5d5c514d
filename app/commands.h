/* The port through which the screen, and any other sender, commands a session. */
#ifndef KB_APP_COMMANDS_H
#define KB_APP_COMMANDS_H

#include "app/saved.h"
#include "app/tools/tool.h"
#include "base/thread.h"
#include "core/ports/command.h"

/* Borrows both. `inbox` is the engine's, or NULL if no search runs. An export reads the state in
 * `saved`, so send commands from the thread that keeps that state up to date. */
kb_commands *kb_commands_new(const kb_saved *saved, kb_queue *inbox);

/* The engine may answer until it has finished, so free the port only then. Accepts NULL. */
void kb_commands_free(kb_commands *commands);

/* The commands that are offered to coding agents. Each gives NULL if there is no such tool. */
const kb_tool *kb_commands_tool(size_t index);
const kb_tool *kb_commands_find_tool(const char *name);

#endif
