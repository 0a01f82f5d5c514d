/* Reads a client's JSON-RPC messages, and writes the server's. */
#include "app/tools/mcp_messages.h"

#include "base/version.h"

#define STATELESS_VERSION "2026-07-28"
#define META "io.modelcontextprotocol/"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022,
};

/* The versions that open with `initialize`, the newest first. */
static const char *const earlier_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                               "2024-11-05", NULL};

const kb_option kb_mcp_option_file = {
    .name = "file",
    .type = KB_OPTION_STRING,
    .help = "the path of a file in the working folder; give either this or source",
};

const kb_option kb_mcp_option_source = {
    .name = "source",
    .type = KB_OPTION_STRING,
    .help = "the file's whole text; give either this or file",
};

const kb_option kb_mcp_option_page = {
    .name = "page",
    .type = KB_OPTION_INTEGER,
    .fallback = "1",
    .help = "the page of a long answer",
    .least = 1,
    .most = INT32_MAX,
};

typedef KB_ARRAY(const kb_option *) parameter_list;

/* The caller frees the items. */
static parameter_list parameters_of(const kb_tool *tool)
{
    parameter_list list = {0};
    if (tool->source) {
        KB_PUSH(list, &kb_mcp_option_file);
        KB_PUSH(list, &kb_mcp_option_source);
    }
    for (const kb_option *const *option = tool->options; *option; option++)
        KB_PUSH(list, *option);
    if (!tool->source)
        KB_PUSH(list, &kb_mcp_option_page);
    return list;
}

/* Writing. */

static cJSON *new_message(void)
{
    cJSON *message = cJSON_CreateObject();
    kb_json_add_string(message, "jsonrpc", "2.0");
    return message;
}

static cJSON *new_response(const cJSON *id, const char *kind)
{
    cJSON *response = new_message();
    cJSON_AddItemToObject(response, "id", id ? cJSON_Duplicate(id, true) : cJSON_CreateNull());
    cJSON_AddObjectToObject(response, kind);
    return response;
}

static void add_printable(cJSON *object, const char *name, const char *text)
{
    char *printable = kb_text_printable(text);
    kb_json_add_string(object, name, printable);
    free(printable);
}

static cJSON *new_error(const cJSON *id, int code, const char *message)
{
    cJSON *response = new_response(id, "error");
    kb_json_add_integer(kb_json_get(response, "error"), "code", code);
    add_printable(kb_json_get(response, "error"), "message", message);
    return response;
}

cJSON *kb_mcp_unreadable(const char *why)
{
    return new_error(NULL, PARSE_ERROR, why);
}

static void add_identity(cJSON *object, const char *name)
{
    cJSON *identity = cJSON_AddObjectToObject(object, name);
    kb_json_add_string(identity, "name", "kbench-tui");
    kb_json_add_string(identity, "version", KB_VERSION);
}

/* Gives the response, and its result in *result. */
static cJSON *new_result(cJSON **result, const cJSON *id, bool is_stateless)
{
    cJSON *response = new_response(id, "result");
    *result = kb_json_get(response, "result");
    if (is_stateless) {
        kb_json_add_string(*result, "resultType", "complete");
        add_identity(cJSON_AddObjectToObject(*result, "_meta"), META "serverInfo");
    }
    return response;
}

/* A page ends with a line, unless one line is longer than a page. */
static kb_span take_page(kb_span *rest)
{
    kb_span page = {rest->data, KB_MIN(rest->size, KB_MCP_PAGE_BYTES)};
    const char *end = page.size < rest->size ? memrchr(page.data, '\n', page.size) : NULL;
    if (end)
        page.size = (size_t)(end + 1 - page.data);
    *rest = kb_span_from(*rest, page.size);
    return page;
}

static void add_page(kb_buffer *out, const kb_mcp_call *call, kb_span rest)
{
    int wanted = (int)kb_setting_integer(&call->arguments, &kb_mcp_option_page);
    int count = 0;
    do {
        kb_span page = take_page(&rest);
        if (++count == wanted)
            kb_text_add_printable(out, page);
    } while (rest.size > 0);
    if (wanted > count)
        kb_buffer_printf(out, "The answer has only %s.",
                         kb_label_counted(count, "page", "pages").text);
    else if (wanted < count && call->tool->source)
        kb_buffer_puts(out, "\n(The rest is left out.)");
    else if (wanted < count)
        kb_buffer_printf(out, "\n(This is page %d of %d. Call %s again with page %d for the next.)",
                         wanted, count, call->tool->name, wanted + 1);
}

/* The result has no structuredContent, since some clients then hide the text from their model. */
cJSON *kb_mcp_result(const kb_mcp_call *call, const char *text, bool is_error)
{
    kb_buffer page = {0};
    if (is_error)
        kb_text_add_printable(&page, take_page(&(kb_span){text, strlen(text)}));
    else
        add_page(&page, call, kb_span_of(text));
    cJSON *result;
    cJSON *response = new_result(&result, call->id, call->is_stateless);
    cJSON *content = kb_json_append_object(cJSON_AddArrayToObject(result, "content"));
    kb_json_add_string(content, "type", "text");
    kb_json_add_string(content, "text", kb_buffer_text(&page));
    cJSON_AddBoolToObject(result, "isError", is_error);
    kb_buffer_free(&page);
    return response;
}

cJSON *kb_mcp_progress(const kb_mcp_call *call, int count, const char *text)
{
    cJSON *message = new_message();
    kb_json_add_string(message, "method", "notifications/progress");
    cJSON *params = cJSON_AddObjectToObject(message, "params");
    cJSON_AddItemToObject(params, "progressToken", cJSON_Duplicate(call->progress_token, true));
    kb_json_add_integer(params, "progress", count);
    add_printable(params, "message", text);
    return message;
}

static const char *json_type_of(const kb_option *option)
{
    if (option->type == KB_OPTION_FLAG)
        return "boolean";
    return option->type == KB_OPTION_STRING ? "string" : "integer";
}

static void describe_tool(cJSON *item, const kb_tool *tool)
{
    char *about = tool->source ? kb_format("%s. It takes %s.", tool->about, tool->source)
                               : kb_format("%s.", tool->about);
    kb_json_add_string(item, "name", tool->name);
    kb_json_add_string(item, "description", about);
    free(about);
    cJSON *schema = cJSON_AddObjectToObject(item, "inputSchema");
    kb_json_add_string(schema, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    parameter_list parameters = parameters_of(tool);
    KB_EACH (option, parameters) {
        cJSON *property = cJSON_AddObjectToObject(properties, (*option)->name);
        kb_json_add_string(property, "type", json_type_of(*option));
        kb_json_add_string(property, "description", (*option)->help);
    }
    free(parameters.items);
    cJSON *hints = cJSON_AddObjectToObject(item, "annotations");
    cJSON_AddBoolToObject(hints, "readOnlyHint", !tool->needs_device);
    cJSON_AddFalseToObject(hints, "destructiveHint");
    cJSON_AddFalseToObject(hints, "openWorldHint");
}

static void add_cache_hints(cJSON *result)
{
    kb_json_add_integer(result, "ttlMs", 0);
    kb_json_add_string(result, "cacheScope", "private");
}

static void add_versions(cJSON *object, const char *name)
{
    cJSON *versions = cJSON_AddArrayToObject(object, name);
    cJSON_AddItemToArray(versions, cJSON_CreateString(STATELESS_VERSION));
    for (const char *const *version = earlier_versions; *version; version++)
        cJSON_AddItemToArray(versions, cJSON_CreateString(*version));
}

/* Reading. */

typedef struct {
    kb_mcp_peer *peer;
    const cJSON *id;
    const cJSON *params;
    bool is_stateless;
} request;

static kb_mcp_action refuse(const cJSON *id, int code, const char *message)
{
    return (kb_mcp_action){.response = new_error(id, code, message)};
}

static void add_capabilities(cJSON *result, const kb_mcp_peer *peer)
{
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    kb_json_add_string(result, "instructions", peer->instructions);
}

static kb_mcp_action initialize(const request *asked)
{
    int known = kb_enum_find(earlier_versions, kb_json_string(asked->params, "protocolVersion"));
    cJSON *result;
    cJSON *response = new_result(&result, asked->id, false);
    kb_json_add_string(result, "protocolVersion", earlier_versions[KB_MAX(known, 0)]);
    add_identity(result, "serverInfo");
    add_capabilities(result, asked->peer);
    return (kb_mcp_action){.response = response};
}

static kb_mcp_action discover(const request *asked)
{
    cJSON *result;
    cJSON *response = new_result(&result, asked->id, true);
    add_versions(result, "supportedVersions");
    add_capabilities(result, asked->peer);
    add_cache_hints(result);
    return (kb_mcp_action){.response = response};
}

static kb_mcp_action ping(const request *asked)
{
    cJSON *result;
    return (kb_mcp_action){.response = new_result(&result, asked->id, asked->is_stateless)};
}

static kb_mcp_action list_tools(const request *asked)
{
    cJSON *result;
    cJSON *response = new_result(&result, asked->id, asked->is_stateless);
    cJSON *list = cJSON_AddArrayToObject(result, "tools");
    for (const kb_tool *const *tool = asked->peer->tools; *tool; tool++)
        describe_tool(kb_json_append_object(list), *tool);
    if (asked->is_stateless)
        add_cache_hints(result);
    return (kb_mcp_action){.response = response};
}

/* Models often write a number as a string, or give null or "" for what they leave out. */
static int read_argument(kb_settings *out, const kb_option *option, const cJSON *value,
                         kb_error *err)
{
    bool is_text = cJSON_IsString(value);
    if (cJSON_IsNull(value) || (is_text && !*value->valuestring))
        return KB_OK;
    char *text = is_text ? kb_strdup(value->valuestring) : cJSON_PrintUnformatted(value);
    bool fits =
        option->type == KB_OPTION_STRING ? is_text : kb_option_check(option, text, err) == KB_OK;
    if (fits)
        kb_settings_set(out, option->name, text);
    free(text);
    if (fits)
        return KB_OK;
    return kb_fail(err, KB_EINPUT, "%s has to be a valid %s: %s", option->name,
                   json_type_of(option), option->help);
}

static int refuse_argument(const char *name, const parameter_list *parameters, kb_error *err)
{
    kb_error_set(err, KB_EINPUT, "there is no argument '%.60s'; this tool takes:", name);
    KB_EACH (option, *parameters)
        kb_error_set(err, KB_EINPUT, "%s %s", err->message, (*option)->name);
    return KB_EINPUT;
}

static int read_arguments(kb_mcp_call *call, const cJSON *given, kb_error *err)
{
    parameter_list parameters = parameters_of(call->tool);
    int status = KB_OK;
    for (const cJSON *value = given ? given->child : NULL; value && status == KB_OK;
         value = value->next) {
        size_t i = 0;
        while (i < parameters.count && strcmp(parameters.items[i]->name, value->string) != 0)
            i++;
        status = i < parameters.count
                     ? read_argument(&call->arguments, parameters.items[i], value, err)
                     : refuse_argument(value->string, &parameters, err);
    }
    free(parameters.items);
    bool has_file = kb_settings_find(&call->arguments, kb_mcp_option_file.name);
    bool has_source = kb_settings_find(&call->arguments, kb_mcp_option_source.name);
    if (status == KB_OK && call->tool->source && has_file == has_source)
        return kb_fail(err, KB_EINPUT, "%s takes either file or source", call->tool->name);
    return status;
}

static bool is_id(const cJSON *value)
{
    return cJSON_IsString(value) || cJSON_IsNumber(value);
}

/* A mistake in the arguments is a result, so that the model sees it and can mend it. */
static kb_mcp_action call_tool(const request *asked)
{
    const char *name = kb_json_string(asked->params, "name");
    const kb_tool *const *tool = asked->peer->tools;
    while (*tool && strcmp((*tool)->name, name) != 0)
        tool++;
    const cJSON *arguments = kb_json_get(asked->params, "arguments");
    if (!*tool)
        return refuse(asked->id, INVALID_PARAMS,
                      kb_label_format("there is no tool '%s'", name).text);
    if (arguments && !cJSON_IsNull(arguments) && !cJSON_IsObject(arguments))
        return refuse(asked->id, INVALID_PARAMS, "the arguments have to be an object");

    const cJSON *token = kb_json_get(kb_json_get(asked->params, "_meta"), "progressToken");
    kb_mcp_call *call = KB_NEW(kb_mcp_call);
    call->id = cJSON_Duplicate(asked->id, true);
    call->progress_token = is_id(token) ? cJSON_Duplicate(token, true) : NULL;
    call->is_stateless = asked->is_stateless;
    call->tool = *tool;
    kb_error err;
    if (read_arguments(call, arguments, &err) == KB_OK)
        return (kb_mcp_action){.call = call};
    cJSON *response = kb_mcp_result(call, err.message, true);
    kb_mcp_call_free(call);
    return (kb_mcp_action){.response = response};
}

void kb_mcp_call_free(kb_mcp_call *call)
{
    if (!call)
        return;
    cJSON_Delete(call->id);
    cJSON_Delete(call->progress_token);
    kb_settings_free(&call->arguments);
    free(call);
}

static void learn_client(kb_mcp_peer *peer, const cJSON *params)
{
    const cJSON *client = kb_json_get(params, "clientInfo");
    client = client ? client : kb_json_get(kb_json_get(params, "_meta"), META "clientInfo");
    const char *name = kb_json_string(client, "name");
    const char *suffix = strstr(name, "-mcp");
    if (*name)
        peer->client = kb_label_format("%.*s", (int)(suffix ? suffix - name : 60), name);
}

static cJSON *refuse_version(const cJSON *id, const char *version)
{
    cJSON *response = new_error(id, UNSUPPORTED_VERSION, "this version of MCP is not supported");
    cJSON *data = cJSON_AddObjectToObject(kb_json_get(response, "error"), "data");
    add_versions(data, "supported");
    add_printable(data, "requested", version);
    return response;
}

static kb_mcp_action answer_request(kb_mcp_peer *peer, const cJSON *id, const char *method,
                                    const cJSON *params)
{
    static const struct {
        const char *name;
        kb_mcp_action (*answer)(const request *asked);
    } methods[] = {
        {"initialize", initialize}, {"server/discover", discover}, {"ping", ping},
        {"tools/list", list_tools}, {"tools/call", call_tool},
    };
    const char *version = kb_json_string(kb_json_get(params, "_meta"), META "protocolVersion");
    request asked = {peer, id, params, strcmp(version, STATELESS_VERSION) == 0};
    if (*version && !asked.is_stateless && kb_enum_find(earlier_versions, version) < 0)
        return (kb_mcp_action){.response = refuse_version(id, version)};
    learn_client(peer, params);
    for (size_t i = 0; i < KB_COUNT(methods); i++) {
        if (strcmp(methods[i].name, method) == 0)
            return methods[i].answer(&asked);
    }
    return refuse(id, METHOD_NOT_FOUND, kb_label_format("there is no method '%s'", method).text);
}

static kb_mcp_action read_message(kb_mcp_peer *peer, const cJSON *message)
{
    const cJSON *id = kb_json_get(message, "id");
    const cJSON *params = kb_json_get(message, "params");
    const char *method = kb_json_string(message, "method");
    /* The server asks nothing, and answering a response could go on for ever. */
    if (!*method && (kb_json_get(message, "result") || kb_json_get(message, "error")))
        return (kb_mcp_action){0};
    if (!*method || strcmp(kb_json_string(message, "jsonrpc"), "2.0") != 0 || (id && !is_id(id)) ||
        (params && !cJSON_IsObject(params) && !cJSON_IsNull(params)))
        return refuse(is_id(id) ? id : NULL, INVALID_REQUEST,
                      "a message is one object with \"jsonrpc\": \"2.0\", a method, an "
                      "id that is a string or a number, and params that are an object");
    if (id)
        return answer_request(peer, id, method, params);
    if (strcmp(method, "notifications/cancelled") == 0)
        return (kb_mcp_action){.cancelled =
                                   cJSON_Duplicate(kb_json_get(params, "requestId"), true)};
    return (kb_mcp_action){0};
}

kb_mcp_action kb_mcp_read(kb_mcp_peer *peer, const char *line)
{
    if (kb_span_trim(kb_span_of(line)).size == 0)
        return (kb_mcp_action){0};
    cJSON *message = cJSON_ParseWithOpts(line, NULL, true);
    if (!message)
        return (kb_mcp_action){.response = kb_mcp_unreadable("the line is not JSON")};
    kb_mcp_action action = read_message(peer, message);
    cJSON_Delete(message);
    return action;
}
