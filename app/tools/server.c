/* The loop that reads calls from a session's socket, carries them out, and writes their replies. */
#include "app/tools/server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/commands.h"
#include "app/tools/socket.h"
#include "app/tools/tool.h"
#include "base/clock.h"
#include "base/process.h"

enum {
    MOST_UNFETCHED = 64 /* Finished calls that wait for their caller to call again. */
};

/* A call, with the connection of its caller. */
typedef struct {
    int socket; /* -1 while the caller is away. */
    kb_buffer received;
    kb_buffer unsent;
    bool is_closing; /* The last reply for this connection is among the unsent bytes. */
    bool is_parked;  /* The caller's patience ran out, and the call goes on without it. */
    double deadline;

    kb_tool_request *request; /* NULL until it has arrived. */
    uint64_t key;             /* It is the same for a request that is repeated. */
    kb_tool_call call;
} caller;

struct kb_tool_server {
    char *path;
    int listener;
    int stop;
    bool is_started;
    pthread_t thread;
    atomic_bool is_busy;

    kb_feed *feed;
    kb_feed *branch; /* NULL until the first call, so that a search with none pays nothing. */
    kb_saved view;   /* It owns only its state. */
    kb_commands *commands;
    KB_ARRAY(caller *) callers;
    kb_map told; /* By sample: the direction that its agent was last given. */
};

static void free_caller(caller *self)
{
    if (self->socket >= 0)
        close(self->socket);
    kb_buffer_free(&self->received);
    kb_buffer_free(&self->unsent);
    free(self->call.reply);
    free(self->request);
    free(self);
}

static int fold_event(const kb_event *event, void *state, kb_error *err)
{
    return kb_state_apply(state, event, err);
}

/* An event is saved before it is published, so each one is in the database or in the branch. The
 * state refuses the second copy of one that is in both. */
static void catch_up(kb_tool_server *server)
{
    kb_error ignored;
    if (!server->branch) {
        server->branch = kb_feed_branch(server->feed);
        kb_session_replay(server->view.session, 0, fold_event, server->view.state, &ignored);
    }
    kb_feed_drain(server->branch, server->view.state, SIZE_MAX, NULL, NULL);
}

/* An agent that is at work hears of the user's direction for its chain with its next answer. */
static char *add_direction(kb_tool_server *server, const kb_tool_call *call)
{
    const kb_state *state = server->view.state;
    kb_text_id id = kb_state_chain(state, kb_state_step(state, call->step)->chain)->direction;
    uint64_t sample = (uint64_t)call->step * KB_MAX_SAMPLES + (uint64_t)call->sample;
    if (id == 0 || (kb_text_id)kb_map_get(&server->told, sample) == id)
        return kb_strdup(call->reply->text);
    kb_map_set(&server->told, sample, (int64_t)id);
    char *direction = kb_texts_get(server->view.texts, id);
    char *text =
        kb_format("The user, who is watching, says: %s\n\n%s", direction, call->reply->text);
    free(direction);
    return text;
}

static void send_news(kb_tool_server *server, caller *self)
{
    kb_tool_call *call = &self->call;
    if (!call->is_reply_new || self->is_parked || self->is_closing)
        return;
    call->is_reply_new = false;
    self->is_closing = kb_tool_call_is_over(call);
    kb_tool_reply reply = *call->reply;
    char *text = self->is_closing ? add_direction(server, call) : kb_strdup(reply.text);
    reply.text = text;
    kb_line_add_record(&self->unsent, &reply, kb_tool_reply_fields);
    free(text);
}

static void park(caller *self)
{
    const kb_tool_call *call = &self->call;
    kb_buffer text = {0};
    kb_buffer_printf(&text, "It is not finished yet (%s), and the work goes on. ",
                     call->reply->text);
    if (call->tool == &kb_tool_submit && call->candidate != KB_NONE)
        kb_buffer_printf(&text, "To wait for the verdict, call history with candidate %d.",
                         call->candidate);
    else
        kb_buffer_printf(&text, "To wait for it, call %s again with the same arguments.",
                         call->tool->name);
    kb_tool_reply *reply = kb_tool_call_make_reply(call, KB_TOOL_UNFINISHED, text.data);
    kb_line_add_record(&self->unsent, reply, kb_tool_reply_fields);
    self->is_closing = true;
    self->is_parked = true;
    free(reply);
    kb_buffer_free(&text);
}

/* Moves a parked call over to the caller who has repeated it. False if there is none. */
static bool take_parked(kb_tool_server *server, caller *self)
{
    KB_EACH (other, server->callers) {
        caller *parked = *other;
        if (!parked->is_parked || parked->key != self->key)
            continue;
        self->call = parked->call;
        self->call.request = self->request;
        self->call.is_reply_new = true;
        parked->call = (kb_tool_call){0};
        parked->is_parked = false;
        return true;
    }
    return false;
}

static void begin_call(kb_tool_server *server, caller *self, const char *line)
{
    self->request = kb_line_parse_record(line, sizeof *self->request, kb_tool_request_fields);
    if (!self->request)
        self->request = KB_NEW(kb_tool_request);
    self->key = kb_hash_text(line, 0);
    self->deadline =
        self->request->patience > 0 ? kb_clock_now() + self->request->patience : INFINITY;
    catch_up(server);
    if (!take_parked(server, self))
        kb_tool_call_begin(&self->call, self->request, &server->view, server->commands);
}

static void hang_up(caller *self)
{
    close(self->socket);
    self->socket = -1;
}

static void receive(kb_tool_server *server, caller *self)
{
    if (!kb_read_available(&self->received, self->socket, KB_MOST_LINE_BYTES) ||
        self->received.size == KB_MOST_LINE_BYTES) {
        hang_up(self);
        return;
    }
    char *line = self->request ? NULL : kb_buffer_take_line(&self->received);
    if (line)
        begin_call(server, self, line);
    free(line);
}

static bool is_at_work(const caller *self)
{
    bool is_wanted = self->socket >= 0 || self->is_parked;
    return self->call.tool && is_wanted && !kb_tool_call_is_over(&self->call);
}

static void take_answers(kb_tool_server *server)
{
    kb_answers *answers = server->commands->answers;
    for (kb_answer *answer; (answer = kb_answers_take(answers, server->view.state->seq));) {
        KB_EACH (each, server->callers) {
            kb_tool_call *call = &(*each)->call;
            if (is_at_work(*each) && call->ticket == answer->ticket)
                call->tool->on_answer(call, answer);
        }
        kb_answer_free(answer);
    }
}

static void serve_caller(kb_tool_server *server, caller *self)
{
    if (is_at_work(self))
        kb_tool_call_update(&self->call);
    if (self->socket < 0)
        return;
    send_news(server, self);
    if (is_at_work(self) && !self->is_closing && kb_clock_now() >= self->deadline)
        park(self);
    if (!kb_socket_send(self->socket, &self->unsent) || (self->is_closing && !self->unsent.size))
        hang_up(self);
}

/* The callers stay in the order of their arrival, so the oldest unfetched calls are dropped. */
static void drop_gone_callers(kb_tool_server *server)
{
    size_t kept = 0;
    size_t unfetched = 0;
    bool is_busy = false;
    KB_EACH (each, server->callers)
        unfetched += (*each)->is_parked && !is_at_work(*each);
    KB_EACH (each, server->callers) {
        caller *self = *each;
        bool is_surplus = self->is_parked && !is_at_work(self) && unfetched-- > MOST_UNFETCHED;
        is_busy |= is_at_work(self) || (self->socket >= 0 && self->unsent.size > 0);
        if (self->socket < 0 && (!self->is_parked || is_surplus))
            free_caller(self);
        else
            server->callers.items[kept++] = self;
    }
    server->callers.count = kept;
    if (atomic_exchange(&server->is_busy, is_busy) && !is_busy)
        kb_feed_publish(server->feed, NULL, 0);
}

enum {
    STOP,
    LISTENER,
    EVENTS,
    ANSWERS,
    FIRST_CALLER,
};

/* Waits until there is something to do, and reads from the callers. False when it has to stop. */
static bool wait_for_work(kb_tool_server *server)
{
    size_t count = FIRST_CALLER + server->callers.count;
    struct pollfd *watched = kb_alloc(count, sizeof *watched);
    watched[STOP].fd = server->stop;
    watched[LISTENER].fd = server->listener;
    watched[EVENTS].fd = server->branch ? kb_feed_descriptor(server->branch) : -1;
    watched[ANSWERS].fd = kb_answers_descriptor(server->commands->answers);
    double deadline = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const caller *self = i >= FIRST_CALLER ? server->callers.items[i - FIRST_CALLER] : NULL;
        watched[i].events = self && self->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
        if (self)
            watched[i].fd = self->socket;
        if (self && is_at_work(self) && !self->is_closing)
            deadline = fmin(deadline, self->deadline);
    }
    poll(watched, count, kb_poll_timeout(deadline));
    for (size_t i = FIRST_CALLER; i < count; i++) {
        if (watched[i].revents & ~POLLOUT)
            receive(server, server->callers.items[i - FIRST_CALLER]);
    }
    int accepted = watched[LISTENER].revents ? kb_socket_accept(server->listener) : -1;
    if (accepted >= 0)
        KB_PUSH(server->callers, kb_memdup(&(caller){.socket = accepted}, sizeof(caller)));
    bool goes_on = !watched[STOP].revents;
    free(watched);
    return goes_on;
}

static void *serve(void *payload)
{
    kb_tool_server *server = payload;
    while (wait_for_work(server)) {
        if (server->branch)
            catch_up(server);
        take_answers(server);
        KB_EACH (each, server->callers)
            serve_caller(server, *each);
        drop_gone_callers(server);
    }
    return NULL;
}

int kb_tool_server_open(kb_tool_server **out, const char *session, kb_error *err)
{
    *out = NULL;
    int listener;
    if (kb_socket_listen(&listener, session, err) != KB_OK)
        return KB_EIO;
    *out = KB_NEW(kb_tool_server);
    (*out)->path = kb_strdup(session);
    (*out)->listener = listener;
    (*out)->stop = eventfd(0, EFD_CLOEXEC);
    return KB_OK;
}

void kb_tool_server_start(kb_tool_server *server, const kb_saved *saved, kb_feed *feed,
                          kb_queue *inbox)
{
    if (!server)
        return;
    server->view = *saved;
    server->view.state = kb_state_new();
    server->feed = feed;
    server->commands = kb_commands_new(&server->view, inbox);
    server->thread = kb_thread_start("tools", serve, server);
    server->is_started = true;
}

bool kb_tool_server_is_busy(const kb_tool_server *server)
{
    return server && server->is_busy;
}

void kb_tool_server_stop(kb_tool_server *server)
{
    if (!server || server->listener < 0)
        return;
    eventfd_write(server->stop, 1);
    if (server->is_started)
        pthread_join(server->thread, NULL);
    kb_socket_stop_listening(server->listener, server->path);
    server->listener = -1;
    while (server->callers.count > 0)
        free_caller(server->callers.items[--server->callers.count]);
}

void kb_tool_server_free(kb_tool_server *server)
{
    if (!server)
        return;
    kb_tool_server_stop(server);
    kb_commands_free(server->commands);
    kb_state_free(server->view.state);
    kb_map_free(&server->told);
    close(server->stop);
    free(server->callers.items);
    free(server->path);
    free(server);
}
