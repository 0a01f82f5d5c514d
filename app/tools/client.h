/* The caller's side of the tools. A call goes to the process in which the session is live. If there
 * is none, the client opens the session itself, and keeps it open for its own calls and anybody
 * else's until it is freed or another process takes the session over. */
#ifndef KB_APP_TOOLS_CLIENT_H
#define KB_APP_TOOLS_CLIENT_H

#include "app/tools/tool.h"

typedef struct kb_tool_client kb_tool_client;

/* Borrows the settings, which apply only if the client opens the session itself. */
kb_tool_client *kb_tool_client_new(const char *session, const kb_settings *given,
                                   const kb_settings *configured);

/* Waits for the calls that others have made of a session that this client has opened. */
void kb_tool_client_free(kb_tool_client *client);

typedef struct {
    void (*on_progress)(const kb_tool_reply *reply, void *payload);
    void *payload;
    int cancel; /* The call ends with KB_ECLOSED once this descriptor is readable. -1 for none. */
} kb_tool_watcher;

/* Any number of threads may call at once. The caller frees *out, which is NULL on failure. */
int kb_tool_client_call(kb_tool_reply **out, kb_tool_client *client, const kb_tool_request *request,
                        const kb_tool_watcher *watcher, kb_error *err);

#endif
