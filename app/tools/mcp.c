/* One thread reads the client's messages, and each call of a tool runs on a thread of its own, so
 * that the client can cancel it or make another meanwhile. */
#include "app/tools/mcp.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/commands.h"
#include "app/stop.h"
#include "app/tools/answers.h"
#include "app/tools/mcp_messages.h"
#include "app/tools/socket.h"
#include "base/file.h"
#include "base/process.h"

/* Clients give up on a call after about a minute. */
#define PATIENCE_SECONDS 45.0

enum {
    MOST_CALLS = 64
};

typedef struct {
    kb_mcp_call *asked;
    kb_tool_client *client;
    kb_label author;
    const char *sample;
    int cancel; /* An eventfd. */
    int progress_count;
    pthread_t thread;
    atomic_bool has_ended;
} running_call;

typedef struct {
    kb_mcp_peer peer;
    kb_tool_client *client;
    const kb_tool_request *caller;
    KB_ARRAY(running_call *) calls;
} mcp_server;

/* Deletes the message. Any thread may call this, since stdio writes each line as a whole. */
static void send_message(cJSON *message)
{
    char *line = kb_allocated(cJSON_PrintUnformatted(message));
    printf("%s\n", line);
    fflush(stdout);
    free(line);
    cJSON_Delete(message);
}

static void send_progress(const kb_tool_reply *reply, void *payload)
{
    running_call *call = payload;
    if (call->asked->progress_token)
        send_message(kb_mcp_progress(call->asked, ++call->progress_count, reply->text));
}

/* This process reads a file without the agent's permission system, and `history` would show its
 * text. So it reads only what lies in the folder that the agent works in. */
static int read_own_file(char **out, const char *path, kb_error *err)
{
    char *file = realpath(path, NULL);
    char *here = realpath(".", NULL);
    char *folder = kb_format("%s/", here ? here : "");
    int status;
    if (!file)
        status = kb_fail(err, KB_EINPUT, "there is no file %s in %s", path, folder);
    else if (!here || !kb_span_starts(kb_span_of(file), folder))
        status = kb_fail(err, KB_EINPUT, "%s is outside %s; give its text as source instead", path,
                         folder);
    else
        status = kb_file_read_text(out, file, err);
    free(folder);
    free(here);
    free(file);
    return status;
}

static int read_source(char **out, const kb_settings *arguments, kb_error *err)
{
    const char *file = kb_settings_find(arguments, kb_mcp_option_file.name);
    if (file)
        return read_own_file(out, file, err);
    kb_span source = kb_span_of(kb_settings_find(arguments, kb_mcp_option_source.name));
    if (source.size > KB_MAX_TEXT_BYTES)
        return kb_fail(err, KB_EINPUT, "a source may have at most %s",
                       kb_label_bytes((double)KB_MAX_TEXT_BYTES).text);
    return kb_text_decode(out, source, err);
}

static void *run_call(void *payload)
{
    running_call *call = payload;
    const kb_mcp_call *asked = call->asked;
    char *source = NULL;
    kb_error err;
    int status = asked->tool->source ? read_source(&source, &asked->arguments, &err) : KB_OK;
    kb_tool_request request = kb_tool_request_of(asked->tool, &asked->arguments);
    request.source = source;
    request.author = call->author.text;
    request.sample = call->sample;
    request.patience = PATIENCE_SECONDS;
    kb_tool_watcher watcher = {send_progress, call, call->cancel};
    kb_tool_reply *reply = NULL;
    if (status == KB_OK)
        status = kb_tool_client_call(&reply, call->client, &request, &watcher, &err);
    /* A rejected kernel is a result like any other, and a cancelled call gets none. */
    if (reply)
        send_message(kb_mcp_result(asked, reply->text, reply->outcome == KB_TOOL_FAILED));
    else if (status != KB_ECLOSED)
        send_message(kb_mcp_result(asked, err.message, true));
    free(reply);
    free(source);
    call->has_ended = true;
    return NULL;
}

static void join_calls(mcp_server *server, bool waits)
{
    for (size_t i = 0; i < server->calls.count;) {
        running_call *call = server->calls.items[i];
        if (!waits && !call->has_ended) {
            i++;
            continue;
        }
        pthread_join(call->thread, NULL);
        close(call->cancel);
        kb_mcp_call_free(call->asked);
        free(call);
        server->calls.items[i] = server->calls.items[--server->calls.count];
    }
}

static void start_call(mcp_server *server, kb_mcp_call *asked)
{
    join_calls(server, false);
    if (server->calls.count >= MOST_CALLS) {
        send_message(kb_mcp_result(asked, "too many calls are under way; wait for those", true));
        kb_mcp_call_free(asked);
        return;
    }
    const char *author = server->caller->author;
    running_call *call = KB_NEW(running_call);
    call->asked = asked;
    call->client = server->client;
    call->author = author ? kb_label_format("%s", author) : server->peer.client;
    call->sample = server->caller->sample;
    call->cancel = eventfd(0, EFD_CLOEXEC);
    call->thread = kb_thread_start("call", run_call, call);
    KB_PUSH(server->calls, call);
}

static void handle_line(mcp_server *server, const char *line)
{
    kb_mcp_action action = kb_mcp_read(&server->peer, line);
    if (action.response)
        send_message(action.response);
    if (action.call)
        start_call(server, action.call);
    KB_EACH (call, server->calls) {
        if (cJSON_Compare((*call)->asked->id, action.cancelled, true))
            eventfd_write((*call)->cancel, 1);
    }
    cJSON_Delete(action.cancelled);
}

static void read_messages(mcp_server *server)
{
    struct pollfd watched[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = kb_stop_descriptor(), .events = POLLIN},
    };
    kb_buffer input = {0};
    bool is_skipping = false; /* The rest of a line that is too long. */
    for (bool is_open = true; is_open;) {
        if (poll(watched, KB_COUNT(watched), -1) <= 0)
            continue;
        is_open = !watched[1].revents && kb_read_available(&input, STDIN_FILENO, SIZE_MAX);
        if (!is_open)
            kb_buffer_putc(&input, '\n'); /* The last line may lack its end. */
        for (char *line; (line = kb_buffer_take_line(&input)); free(line)) {
            if (!is_skipping)
                handle_line(server, line);
            is_skipping = false;
        }
        if (input.size < KB_MOST_LINE_BYTES)
            continue;
        if (!is_skipping)
            send_message(kb_mcp_unreadable("the line is too long"));
        is_skipping = true;
        kb_buffer_truncate(&input, 0);
    }
    kb_buffer_free(&input);
}

void kb_mcp_serve(kb_tool_client *client, const kb_tool_request *caller)
{
    KB_ARRAY(const kb_tool *) tools = {0};
    for (const kb_tool *tool = kb_commands_tool(0); tool; tool = kb_commands_tool(tools.count))
        KB_PUSH(tools, tool);
    KB_PUSH(tools, NULL);
    mcp_server server = {
        .peer = {.tools = tools.items, .instructions = kb_answer_instructions()},
        .client = client,
        .caller = caller,
    };
    read_messages(&server);
    join_calls(&server, true);
    free(server.calls.items);
    free(tools.items);
}
