/* Offers the tools over the Model Context Protocol, on standard input and output. */
#ifndef KB_APP_TOOLS_MCP_H
#define KB_APP_TOOLS_MCP_H

#include "app/tools/client.h"

/* Returns once the input has ended and its calls are answered, or the program is asked to end.
 * Every call gets the author and the sample of `caller`; without an author, the client's name. */
void kb_mcp_serve(kb_tool_client *client, const kb_tool_request *caller);

#endif
