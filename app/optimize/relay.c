#include "app/optimize/relay.h"

#include "app/print.h"

enum {
    MOST_NEWS = 100
};

/* One task's search. It lasts as long as the relay, since an engine may answer a command after
 * the screen that sent it has closed. */
typedef struct {
    kb_commands port;
    kb_commands *table; /* Carries out a command, or leaves it in the relay's outbox. */
    kb_relay *relay;
    char *task;
    kb_queue *inbox; /* The engine's; NULL while the search is not running. */
    kb_phase phase;
    char *phase_reason;
} followed_search;

struct kb_relay {
    pthread_mutex_t mutex;
    char *folder;
    FILE *progress;
    kb_optimize_status status;
    KB_ARRAY(followed_search *) searches;

    /* The search that the screen has open. Only the screen's thread touches `saved`. */
    followed_search *open;
    kb_saved saved;
    int64_t loaded_seq;
    kb_feed *feed;
    kb_queue *outbox;
};

kb_relay *kb_relay_new(const char *folder, bool has_proof_stage, FILE *progress)
{
    kb_relay *self = KB_NEW(kb_relay);
    pthread_mutex_init(&self->mutex, NULL);
    self->folder = kb_strdup(folder);
    self->progress = progress;
    self->status = (kb_optimize_status){kb_overview_empty(), .has_proof_stage = has_proof_stage};
    self->outbox = kb_queue_new();
    return self;
}

void kb_relay_free(kb_relay *relay)
{
    if (!relay)
        return;
    KB_EACH (search, relay->searches) {
        kb_commands_free((*search)->table);
        free((*search)->task);
        free((*search)->phase_reason);
        free(*search);
    }
    free(relay->searches.items);
    kb_queue_free(relay->outbox, kb_message_free);
    kb_optimize_status_free(&relay->status);
    pthread_mutex_destroy(&relay->mutex);
    free(relay->folder);
    free(relay);
}

static void add_news(kb_words *news, const char *text)
{
    if (news->count == MOST_NEWS) {
        free(news->items[0]);
        news->count--;
        memmove(news->items, news->items + 1, news->count * sizeof *news->items);
    }
    KB_PUSH(*news, kb_strdup(text));
}

void kb_relay_say(kb_relay *relay, const char *text)
{
    kb_print(relay->progress, "%.*s\n", KB_SPAN_ARGS(kb_span_trim(kb_span_of(text))));
    pthread_mutex_lock(&relay->mutex);
    add_news(&relay->status.news, text);
    pthread_mutex_unlock(&relay->mutex);
}

void kb_relay_begin(kb_relay *relay, kb_optimize_stage stage)
{
    pthread_mutex_lock(&relay->mutex);
    relay->status.stage = stage;
    pthread_mutex_unlock(&relay->mutex);
}

void kb_relay_end(kb_relay *relay, bool is_complete, const char *failure)
{
    pthread_mutex_lock(&relay->mutex);
    relay->status.is_over = true;
    relay->status.is_complete = is_complete;
    relay->status.has_failed = failure != NULL;
    if (failure)
        add_news(&relay->status.news, failure);
    pthread_mutex_unlock(&relay->mutex);
}

static void show_phase(kb_relay *self, const followed_search *search)
{
    kb_overview_kernel *kernel = kb_overview_find(&self->status.overview, search->task);
    kernel->stage = KB_KERNEL_SEARCHING;
    if (search->phase == KB_PHASE_PAUSED)
        kernel->stage = KB_KERNEL_PAUSED;
    if (search->phase == KB_PHASE_WAITING)
        kernel->stage = KB_KERNEL_WAITING;
    free(kernel->note);
    kernel->note = search->phase == KB_PHASE_STALLED ? kb_strdup(search->phase_reason) : NULL;
}

void kb_relay_set_overview(kb_relay *relay, kb_overview overview)
{
    pthread_mutex_lock(&relay->mutex);
    kb_overview_free(&relay->status.overview);
    relay->status.overview = overview;
    KB_EACH (search, relay->searches) {
        if ((*search)->inbox)
            show_phase(relay, *search);
    }
    pthread_mutex_unlock(&relay->mutex);
}

kb_optimize_status kb_relay_status(kb_relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    kb_optimize_status status = kb_optimize_status_copy(&relay->status);
    pthread_mutex_unlock(&relay->mutex);
    return status;
}

void kb_relay_note_start(kb_relay *relay, const char *task)
{
    pthread_mutex_lock(&relay->mutex);
    kb_overview_kernel *kernel = kb_overview_find(&relay->status.overview, task);
    if (kernel && kernel->stage == KB_KERNEL_QUEUED)
        kernel->stage = KB_KERNEL_SEARCHING;
    pthread_mutex_unlock(&relay->mutex);
}

static void forward(followed_search *self, kb_message *message)
{
    pthread_mutex_lock(&self->relay->mutex);
    bool is_running = self->inbox != NULL;
    if (is_running)
        kb_queue_push(self->inbox, message);
    pthread_mutex_unlock(&self->relay->mutex);
    if (is_running)
        return;
    kb_command_answer(
        &message->command,
        (kb_answer){.has_failed = true,
                    .text = "This kernel's search is not running now, so it cannot be steered."});
    kb_message_free(message);
}

static bool is_proving(kb_relay *self)
{
    pthread_mutex_lock(&self->mutex);
    bool is = self->status.stage == KB_STAGE_PROOF && !self->status.is_over;
    pthread_mutex_unlock(&self->mutex);
    return is;
}

static uint64_t send_command(kb_commands *port, const kb_command *command)
{
    followed_search *self = (followed_search *)port;
    if (command->kind == KB_COMMAND_APPLY && is_proving(self->relay)) {
        kb_command refused = {
            .kind = command->kind, .ticket = UINT64_MAX, .answers = port->answers};
        kb_command_answer(&refused, (kb_answer){.has_failed = true,
                                                .text = "The proof is changing your files now."});
        return refused.ticket;
    }
    uint64_t ticket = self->table->send(self->table, command);
    for (kb_message *message; (message = kb_queue_pop(self->relay->outbox, 0));)
        forward(self, message);
    return ticket;
}

static followed_search *find_search(kb_relay *self, const char *task)
{
    KB_EACH (search, self->searches) {
        if (strcmp((*search)->task, task) == 0)
            return *search;
    }
    followed_search *search = KB_NEW(followed_search);
    search->table = kb_commands_new(&self->saved, self->outbox);
    search->port = (kb_commands){.send = send_command, .answers = search->table->answers};
    search->relay = self;
    search->task = kb_strdup(task);
    KB_PUSH(self->searches, search);
    return search;
}

/* The screen has read the session's database, which may have held events that were still on their
 * way here. */
static void pass_to_screen(kb_relay *self, const kb_event *event)
{
    if (kb_event_types[event->kind].stored && event->seq <= self->loaded_seq)
        return;
    kb_event *copy = kb_event_clone(event);
    kb_feed_publish(self->feed, &copy, 1);
}

void kb_relay_follow(kb_relay *relay, const kb_suite_task *task, const kb_search *search,
                     const kb_event *event)
{
    pthread_mutex_lock(&relay->mutex);
    followed_search *followed = find_search(relay, task->name);
    followed->inbox = event ? search->inbox : NULL;
    if (event && event->kind == KB_EVENT_PHASE) {
        followed->phase = event->phase.phase;
        free(followed->phase_reason);
        followed->phase_reason = kb_strdup(event->phase.reason);
    }
    if (event) {
        kb_overview_take_search(&relay->status.overview, task->name, &search->saved);
        show_phase(relay, followed);
    }
    if (event && followed == relay->open)
        pass_to_screen(relay, event);
    pthread_mutex_unlock(&relay->mutex);
}

/* A session does not store its phase. */
static kb_phase_event phase_of(const followed_search *search, kb_kernel_stage stage)
{
    if (search->inbox)
        return (kb_phase_event){search->phase, search->phase_reason};
    if (stage == KB_KERNEL_QUEUED)
        return (kb_phase_event){KB_PHASE_QUEUED, "it waits for its next portion of the budget"};
    if (stage == KB_KERNEL_WAITING)
        return (kb_phase_event){KB_PHASE_WAITING, "it waits for replies"};
    return (kb_phase_event){KB_PHASE_SAVED, ""};
}

static int open_search(kb_relay *self, const char *task, kb_error *err)
{
    char *path = kb_manifest_session_path(&(kb_manifest){.folder = self->folder},
                                          &(kb_suite_task){.name = (char *)task}, KB_PASS_SEARCH);
    int status = kb_saved_read(&self->saved, path, err);
    free(path);
    if (status != KB_OK) {
        kb_saved_close(&self->saved);
        return status;
    }
    self->open = find_search(self, task);
    self->loaded_seq = self->saved.state->seq;
    self->feed = kb_feed_new();
    kb_kernel_stage stage = kb_overview_find(&self->status.overview, task)->stage;
    kb_event phase = {.kind = KB_EVENT_PHASE, .phase = phase_of(self->open, stage)};
    self->open->port.is_live = phase.phase.phase != KB_PHASE_SAVED || self->open->inbox;
    kb_error ignored;
    kb_state_apply(self->saved.state, &phase, &ignored);
    return KB_OK;
}

int kb_relay_open_search(kb_shown_session *out, kb_relay *relay, const char *task, kb_error *err)
{
    /* The lock is held while the session is read, so that no event is missed meanwhile. */
    pthread_mutex_lock(&relay->mutex);
    int status = open_search(relay, task, err);
    if (status == KB_OK)
        *out =
            (kb_shown_session){&relay->saved, .feed = relay->feed, .commands = &relay->open->port};
    pthread_mutex_unlock(&relay->mutex);
    return status;
}

void kb_relay_close_search(kb_relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    relay->open = NULL;
    pthread_mutex_unlock(&relay->mutex);
    kb_feed_free(relay->feed);
    kb_saved_close(&relay->saved);
}
