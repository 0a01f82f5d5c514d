/* The messages of the Model Context Protocol, in both of its forms: the one that opens with
 * `initialize`, and the one from 2026-07-28 on, in which each request names its version. */
#ifndef KB_APP_TOOLS_MCP_MESSAGES_H
#define KB_APP_TOOLS_MCP_MESSAGES_H

#include "app/tools/tool.h"

/* A client shows its model only so much of a result. */
#define KB_MCP_PAGE_BYTES ((size_t)8600)

typedef struct {
    const kb_tool *const *tools; /* Ended by NULL. */
    const char *instructions;
    kb_label client; /* The client's name, once a message has given it. */
} kb_mcp_peer;

/* A request to call a tool. It owns all but the tool. */
typedef struct {
    cJSON *id;
    cJSON *progress_token; /* NULL if the client wants no progress. */
    bool is_stateless;     /* The request has the form of 2026-07-28. */
    const kb_tool *tool;
    kb_settings arguments; /* The tool's options, with `file` or `source`, or else `page`. */
} kb_mcp_call;

extern const kb_option kb_mcp_option_file;
extern const kb_option kb_mcp_option_source;
extern const kb_option kb_mcp_option_page;

/* What a line asks for. At most one of the three is set, and the caller frees it. */
typedef struct {
    cJSON *response;
    kb_mcp_call *call;
    cJSON *cancelled; /* The id of a request. */
} kb_mcp_action;

kb_mcp_action kb_mcp_read(kb_mcp_peer *peer, const char *line);
void kb_mcp_call_free(kb_mcp_call *call); /* Accepts NULL. */

/* The caller deletes each message. A text that is too long is divided into pages if the tool can
 * be called again for the next one, and is else cut short. */
cJSON *kb_mcp_result(const kb_mcp_call *call, const char *text, bool is_error);
cJSON *kb_mcp_progress(const kb_mcp_call *call, int count, const char *text);
cJSON *kb_mcp_unreadable(const char *why);

#endif
