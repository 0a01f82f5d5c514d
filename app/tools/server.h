/* Answers the calls of tools that reach a live session through its socket, on a thread of its own.
 * Every function accepts NULL for a session that does not listen. */
#ifndef KB_APP_TOOLS_SERVER_H
#define KB_APP_TOOLS_SERVER_H

#include "app/saved.h"
#include "core/session/journal.h"

typedef struct kb_tool_server kb_tool_server;

/* Callers can connect from now on, and wait until the server is started. */
int kb_tool_server_open(kb_tool_server **out, const char *session, kb_error *err);

/* Borrows all three. The server never reads the state in `saved`, since it keeps its own. */
void kb_tool_server_start(kb_tool_server *server, const kb_saved *saved, kb_feed *feed,
                          kb_queue *inbox);

/* Whether a call is under way. When that ends, the feed's descriptor becomes readable. */
bool kb_tool_server_is_busy(const kb_tool_server *server);

/* Closes the socket and every connection. It may be called again. */
void kb_tool_server_stop(kb_tool_server *server);

/* The engine may answer until it has finished, so free the server only then. */
void kb_tool_server_free(kb_tool_server *server);

#endif
