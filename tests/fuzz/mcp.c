/* The messages of an MCP client. */
#include "app/tools/mcp_messages.h"
#include "tests/fuzz/fuzz.h"

static const kb_option parent = {.name = "parent", .type = KB_OPTION_ID, .help = "", .least = 1};
static const kb_option quick = {.name = "quick", .type = KB_OPTION_FLAG, .help = ""};
static const kb_option *const options[] = {&parent, &quick, NULL};
static const kb_tool submit = {.name = "submit", .about = "", .source = "", .options = options};
static const kb_tool history = {.name = "history", .about = "", .options = options};

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)bytes;
    kb_mcp_peer peer = {.tools = (const kb_tool *[]){&submit, &history, NULL}, .instructions = ""};
    kb_mcp_action action = kb_mcp_read(&peer, text);
    kb_fuzz_expect(!(action.response && action.call));
    if (action.call)
        cJSON_Delete(kb_mcp_result(action.call, text, false));
    cJSON_Delete(action.response);
    cJSON_Delete(action.cancelled);
    kb_mcp_call_free(action.call);
}
