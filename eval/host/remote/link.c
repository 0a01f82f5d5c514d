/* Sends a task and its jobs to a far end, and passes the far end's messages on. */
#include "eval/host/remote/link.h"

#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/version.h"
#include "eval/host/eval.h"
#include "eval/host/remote/data.h"

#define HAND_OVER_SECONDS 2.0
#define POLL_SECONDS 0.005

enum {
    JOBS_IN_TRANSIT = 2, /* Beyond the far end's own capacity, to hide the round trip. */
    MOST_CAPACITY = 1024,
};

typedef struct {
    kb_evaluator port; /* First, so that a pointer to it is a pointer to the whole. */
    kb_transport transport;
    const kb_task *task;
    bool is_timed;
    kb_device_facts *facts;
    kb_queue *unsent; /* Of kb_job. */
    pthread_t reader;
    pthread_t writer;
    atomic_bool is_broken;
    atomic_bool wants_reuse;
    atomic_bool is_reusable;           /* The far end has closed the task, and waits for another. */
    const atomic_bool *task_has_ended; /* Still false when an idle or lost link is closed. */
    char *key;
} remote_link;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* Guards kept_links. */
static KB_ARRAY(remote_link *) kept_links;

static void free_link(remote_link *self)
{
    kb_transport_end(&self->transport);
    free(self->facts);
    free(self->key);
    free(self);
}

void kb_links_end_kept(void)
{
    pthread_mutex_lock(&mutex);
    while (kept_links.count > 0)
        free_link(kept_links.items[--kept_links.count]);
    pthread_mutex_unlock(&mutex);
}

static remote_link *take_kept_link(const char *key)
{
    remote_link *found = NULL;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; !found && i < kept_links.count; i++) {
        if (strcmp(kept_links.items[i]->key, key) == 0) {
            found = kept_links.items[i];
            kept_links.items[i] = kept_links.items[--kept_links.count];
        }
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

/* Only the evaluator's settings go: the model's are none of the far end's business. */
static int send_opening(remote_link *self, const char *device, const kb_settings *settings,
                        kb_error *err)
{
    cJSON *head = cJSON_CreateObject();
    kb_json_add_string(head, "version", KB_VERSION);
    kb_json_add_string(head, "device", device);
    kb_json_add_string(head, "path", self->task->path);
    cJSON_AddItemToObject(head, "settings", kb_eval_settings_to_json(settings));
    kb_buffer bytes = kb_task_pack(head, self->task);

    kb_stream writer = kb_transport_writer(&self->transport);
    int status = kb_frame_write(&writer, head, (kb_span){bytes.data, bytes.size}, err);
    kb_buffer_free(&bytes);
    cJSON_Delete(head);
    return status;
}

/* Takes the message. */
static void pass_on(const remote_link *self, kb_message *message)
{
    const kb_transport *transport = &self->transport;
    if (message->kind == KB_MESSAGE_DEVICE_OPENED) {
        kb_message_free(message);
        return;
    }
    if (message->kind == KB_MESSAGE_DEVICE_QUEUED || message->kind == KB_MESSAGE_DEVICE_MOVED)
        message->ticket = transport->ticket;
    if (message->text && message->kind != KB_MESSAGE_DEVICE_FAILED) {
        char *text = kb_format("%s: %s", transport->origin, message->text);
        free(message->text);
        message->text = text;
    }
    kb_queue_push(transport->inbox, message);
}

static int learn_device(remote_link *self, const kb_message *opened, const cJSON *head,
                        kb_error *err)
{
    if (!opened->device) {
        int status = kb_json_integer(head, "error") == KB_EINPUT ? KB_EINPUT : KB_EVENDOR;
        return kb_fail(err, status, "%s", opened->text);
    }
    kb_device_facts facts = *opened->device;
    char *spec = kb_format("%s/%s", self->transport.origin, facts.spec);
    facts.spec = spec;
    self->facts = kb_device_clone(&facts);
    free(spec);
    int64_t capacity = KB_MIN(kb_json_integer(head, "capacity"), MOST_CAPACITY);
    self->port.capacity = (size_t)KB_MAX(capacity, 1) + JOBS_IN_TRANSIT;
    return KB_OK;
}

static int receive(remote_link *self, kb_error *err)
{
    kb_stream reader = kb_transport_reader(&self->transport);
    kb_frame frame;
    kb_message *message = NULL;
    int status = kb_frame_read(&frame, &reader, err);
    if (status == KB_OK && kb_wire_is_hand_over(&frame) && self->wants_reuse)
        self->is_reusable = true;
    else if (status == KB_OK)
        status = kb_wire_decode(&message, frame.head, self->task, self->is_timed, err);
    if (message && message->kind == KB_MESSAGE_DEVICE_OPENED && !self->facts)
        status = learn_device(self, message, frame.head, err);
    if (message)
        pass_on(self, message);
    kb_frame_free(&frame);
    return status;
}

static void *run_reader(void *payload)
{
    remote_link *self = payload;
    kb_transport *transport = &self->transport;
    kb_error err;
    int status;
    do {
        status = receive(self, &err);
    } while (status == KB_OK && !self->is_reusable);
    if (status == KB_OK || atomic_load(&transport->closing))
        return NULL;
    if (status == KB_ECLOSED)
        kb_transport_explain(transport, &err);
    atomic_store(&self->is_broken, true);
    kb_post_text(transport->inbox, KB_MESSAGE_DEVICE_FAILED, transport->ticket, err.message);
    return NULL;
}

static void *run_writer(void *payload)
{
    remote_link *self = payload;
    kb_stream writer = kb_transport_writer(&self->transport);
    for (kb_job *job; (job = kb_queue_pop(self->unsent, INFINITY)); free(job)) {
        cJSON *head = cJSON_CreateObject();
        kb_record_to_json(head, job, kb_job_fields);
        kb_wire_send(&writer, head);
    }
    if (self->wants_reuse)
        kb_wire_hand_over(&writer);
    return NULL;
}

static void submit(kb_evaluator *evaluator, const kb_job *job)
{
    remote_link *self = (remote_link *)evaluator;
    if (atomic_load(&self->is_broken))
        kb_post_text(self->transport.inbox, KB_MESSAGE_DEVICE_FAILED, job->ticket,
                     "the connection is closed");
    else
        kb_queue_push(self->unsent, kb_record_clone(job, sizeof *job, kb_job_fields));
}

static void close_link(kb_evaluator *evaluator)
{
    remote_link *self = (remote_link *)evaluator;
    self->wants_reuse =
        kb_eval_is_keeping_devices() && self->task_has_ended && *self->task_has_ended;
    kb_queue_close(self->unsent);
    double deadline = self->wants_reuse ? kb_clock_now() + HAND_OVER_SECONDS : 0;
    while (!self->is_reusable && !self->is_broken && kb_clock_now() < deadline)
        kb_clock_sleep(POLL_SECONDS);
    atomic_store(&self->transport.closing, true);
    pthread_join(self->writer, NULL);
    pthread_join(self->reader, NULL);
    kb_queue_free(self->unsent, free);

    pthread_mutex_lock(&mutex);
    bool is_kept = self->is_reusable && kb_eval_is_keeping_devices();
    if (is_kept)
        KB_PUSH(kept_links, self);
    pthread_mutex_unlock(&mutex);
    if (!is_kept)
        free_link(self);
}

static int open_task(remote_link *self, const char *device, const kb_evaluator_request *request,
                     kb_error *err)
{
    self->task = request->task;
    self->is_timed = !kb_setting_flag(request->settings, &kb_option_no_timing);
    int status = kb_data_offer(&self->transport, self->task, err);
    if (status == KB_OK)
        status = send_opening(self, device, request->settings, err);
    while (status == KB_OK && !self->facts)
        status = receive(self, err);
    return status;
}

/* KB_ECLOSED if there is none, or if its far end has stopped waiting. */
static int reuse_link(remote_link **out, const char *key, const char *device,
                      const kb_evaluator_request *request, kb_error *err)
{
    remote_link *self = take_kept_link(key);
    if (!self)
        return KB_ECLOSED;
    free(self->facts);
    self->facts = NULL;
    self->wants_reuse = false;
    self->is_reusable = false;
    kb_transport_assign(&self->transport, request);
    int status = open_task(self, device, request, err);
    if (status == KB_ECLOSED)
        free_link(self);
    else
        *out = self;
    return status;
}

static int connect_to(remote_link *self, const kb_remote_address *address,
                      const kb_evaluator_request *request, kb_error *err)
{
    int status = kb_transport_start(&self->transport, address, request, err);
    if (status == KB_OK)
        status = kb_bootstrap(&self->transport, request->settings, err);
    if (status == KB_OK)
        status = open_task(self, address->device, request, err);
    if (status == KB_ECLOSED && !(request->cancel && atomic_load(request->cancel)))
        status = kb_transport_explain(&self->transport, err);
    return status;
}

int kb_link_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    kb_remote_address address;
    if (kb_remote_address_parse(&address, request->spec, err) != KB_OK)
        return KB_EINPUT;
    char *key = kb_eval_sharing_key(request->spec, request->settings);
    remote_link *self = NULL;
    int status = reuse_link(&self, key, address.device, request, err);
    if (!self) {
        self = KB_NEW(remote_link);
        self->key = kb_strdup(key);
        status = connect_to(self, &address, request, err);
    }
    free(key);
    if (status != KB_OK) {
        free_link(self);
        return kb_fail(err, status, "%.*s: %s", KB_SPAN_ARGS(address.origin), err->message);
    }
    self->transport.cancel = NULL;
    self->task_has_ended = request->cancel;
    self->unsent = kb_queue_new();
    self->port.device = self->facts;
    self->port.submit = submit;
    self->port.close = close_link;
    self->reader = kb_thread_start("link-read", run_reader, self);
    self->writer = kb_thread_start("link-write", run_writer, self);
    *out = &self->port;
    return KB_OK;
}
