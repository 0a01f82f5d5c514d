/* Finds the process that serves a session, or becomes it, and follows one call to its end. */
#include "app/tools/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/search.h"
#include "app/stop.h"
#include "app/tools/socket.h"
#include "base/clock.h"
#include "base/process.h"

#define RETRY_SECONDS 0.01
#define HOLDER_PATIENCE_SECONDS 10.0

/* After a session's process has ended, one that asked for the session gets this long to take it. */
#define HANDOVER_SECONDS 0.5

/* The session gets this much longer than the caller's patience to say that it is not finished. */
#define LATE_REPLY_SECONDS 2.0

enum {
    MOST_LOST_CONNECTIONS = 4
};

struct kb_tool_client {
    char *path;
    kb_search_request request;

    pthread_mutex_t mutex; /* It guards the rest. */
    bool is_hosting;
    pthread_t host;
    atomic_bool has_host_ended;
    kb_error host_failure; /* It belongs to the host's thread until that has ended. */
};

kb_tool_client *kb_tool_client_new(const char *session, const kb_settings *given,
                                   const kb_settings *configured)
{
    kb_stop_descriptor();
    kb_tool_client *client = KB_NEW(kb_tool_client);
    client->path = kb_saved_locate(session);
    client->request = (kb_search_request){
        .session = client->path,
        .given = given,
        .configured = configured,
        .progress = stderr,
        .only_serves = true,
        .release_descriptor = eventfd(0, EFD_CLOEXEC),
    };
    pthread_mutex_init(&client->mutex, NULL);
    return client;
}

void kb_tool_client_free(kb_tool_client *client)
{
    eventfd_write(client->request.release_descriptor, 1);
    if (client->is_hosting)
        pthread_join(client->host, NULL);
    pthread_mutex_destroy(&client->mutex);
    close(client->request.release_descriptor);
    free(client->path);
    free(client);
}

static void *run_host(void *payload)
{
    kb_tool_client *client = payload;
    kb_search search;
    client->host_failure.code = kb_search_run(&search, &client->request, &client->host_failure);
    kb_search_release(&search);
    client->has_host_ended = true;
    return NULL;
}

/* Starts to open the session here, unless that is under way. KB_EBUSY if another process holds it,
 * and any other failure is that of the last try. */
static int keep_hosting(kb_tool_client *client, kb_error *err)
{
    int status = KB_OK;
    pthread_mutex_lock(&client->mutex);
    if (client->is_hosting && client->has_host_ended) {
        pthread_join(client->host, NULL);
        client->is_hosting = false;
        *err = client->host_failure;
        status = err->code;
    }
    if (status == KB_OK && !client->is_hosting)
        status = kb_session_probe(client->path, err);
    if (status == KB_OK && !client->is_hosting) {
        client->is_hosting = true;
        client->has_host_ended = false;
        client->host = kb_thread_start("host", run_host, client);
    }
    pthread_mutex_unlock(&client->mutex);
    return status;
}

/* One call, over as many connections as it takes. */
typedef struct {
    kb_tool_client *client;
    kb_tool_request request;
    const kb_tool_watcher *watcher;
    double deadline;
    kb_tool_reply *reply; /* The last one, once it is there. */
} client_call;

static int wait_on(const client_call *call, struct pollfd socket, double deadline, kb_error *err)
{
    struct pollfd watched[] = {
        {.fd = kb_stop_descriptor(), .events = POLLIN},
        {.fd = call->watcher->cancel, .events = POLLIN},
        socket,
    };
    poll(watched, KB_COUNT(watched), kb_poll_timeout(fmin(deadline, call->deadline)));
    if (watched[0].revents || watched[1].revents)
        return kb_fail(err, KB_ECLOSED, "interrupted");
    if (kb_clock_now() >= call->deadline)
        return kb_fail(err, KB_ETIMEOUT,
                       "the session is still opening its device; call %s again in a while",
                       call->request.tool);
    return KB_OK;
}

static int pause_for(const client_call *call, double seconds, kb_error *err)
{
    return wait_on(call, (struct pollfd){.fd = -1}, kb_clock_now() + seconds, err);
}

/* A holder that does not listen is most likely about to, or about to end. */
static int connect_or_host(int *out, const client_call *call, kb_error *err)
{
    double deadline = kb_clock_now() + HOLDER_PATIENCE_SECONDS;
    while ((*out = kb_socket_connect(call->client->path)) < 0) {
        if (errno == EACCES || errno == EPERM)
            return kb_fail(
                err, KB_EIO,
                "the socket of %s may not be opened. Only the session's owner can call it, "
                "and an agent whose sandbox refuses sockets has to use MCP",
                call->client->path);
        if (call->request.sample)
            return kb_fail(err, KB_EVENDOR, "the search that started this agent has ended");
        int status = keep_hosting(call->client, err);
        if (status == KB_EBUSY && kb_clock_now() > deadline)
            return kb_fail(err, status,
                           "%s, and takes no calls from here; run the tool on that machine",
                           err->message);
        if (status == KB_OK || status == KB_EBUSY)
            status = pause_for(call, RETRY_SECONDS, err);
        if (status != KB_OK)
            return status;
    }
    return KB_OK;
}

static void take_replies(client_call *call, kb_buffer *received)
{
    for (char *line; !call->reply && (line = kb_buffer_take_line(received)); free(line)) {
        kb_tool_reply *reply = kb_line_parse_record(line, sizeof *reply, kb_tool_reply_fields);
        if (reply && reply->text && reply->outcome > KB_TOOL_NEWS) {
            call->reply = reply;
            continue;
        }
        if (reply && reply->text) {
            call->request.submitted = reply->candidate;
            call->watcher->on_progress(reply, call->watcher->payload);
        }
        free(reply);
    }
}

/* Succeeds without a reply if the session's process has ended meanwhile. */
static int converse(client_call *call, int socket, kb_error *err)
{
    kb_buffer unsent = {0};
    kb_buffer received = {0};
    kb_line_add_record(&unsent, &call->request, kb_tool_request_fields);
    int status = KB_OK;
    for (bool is_open = true; status == KB_OK && is_open && !call->reply;) {
        is_open = kb_socket_send(socket, &unsent);
        struct pollfd watched = {socket, unsent.size > 0 ? POLLIN | POLLOUT : POLLIN, 0};
        status = wait_on(call, watched, INFINITY, err);
        is_open &= kb_read_available(&received, socket, SIZE_MAX);
        take_replies(call, &received);
    }
    kb_buffer_free(&received);
    kb_buffer_free(&unsent);
    close(socket);
    return status;
}

/* A tool that only reads needs neither the lock nor a device. */
static int call_on_saved(client_call *call, kb_error *err)
{
    kb_saved saved;
    int status = kb_saved_read(&saved, call->client->path, err);
    if (status == KB_OK) {
        kb_commands *commands = kb_commands_new(&saved, NULL);
        kb_tool_call here;
        call->request.sample = NULL;
        kb_tool_call_begin(&here, &call->request, &saved, commands);
        for (kb_answer *answer; (answer = kb_answers_take(commands->answers, saved.state->seq));) {
            here.tool->on_answer(&here, answer);
            kb_answer_free(answer);
        }
        call->reply = here.reply;
        kb_commands_free(commands);
    }
    kb_saved_close(&saved);
    return status;
}

static int try_call(client_call *call, kb_error *err)
{
    int socket = kb_socket_connect(call->client->path);
    if (socket < 0 && !kb_commands_find_tool(call->request.tool)->needs_device)
        return call_on_saved(call, err);
    int status = socket < 0 ? connect_or_host(&socket, call, err) : KB_OK;
    return status == KB_OK ? converse(call, socket, err) : status;
}

int kb_tool_client_call(kb_tool_reply **out, kb_tool_client *client, const kb_tool_request *request,
                        const kb_tool_watcher *watcher, kb_error *err)
{
    double patience = request->patience > 0 ? request->patience + LATE_REPLY_SECONDS : INFINITY;
    client_call call = {client, *request, watcher, .deadline = kb_clock_now() + patience};
    int status = try_call(&call, err);
    for (int lost = 1; status == KB_OK && !call.reply; lost++) {
        status = lost < MOST_LOST_CONNECTIONS
                     ? pause_for(&call, HANDOVER_SECONDS, err)
                     : kb_fail(err, KB_EVENDOR, "the session's process ended before it answered");
        if (status == KB_OK)
            status = try_call(&call, err);
    }
    if (status != KB_OK) {
        free(call.reply);
        call.reply = NULL;
    }
    *out = call.reply;
    return status;
}
