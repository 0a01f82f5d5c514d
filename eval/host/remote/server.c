/* Serves one task after another on a connection: jobs come in, and the messages go out. */
#include "eval/host/remote/link.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/version.h"
#include "eval/host/eval.h"
#include "eval/host/remote/data.h"

/* A Slurm job that no next task wants must not be held for long. */
#define NEXT_TASK_SECONDS 10.0

typedef struct {
    const kb_stream *input;
    const kb_stream *output;
    kb_queue *outbox;
    _Atomic(kb_evaluator *) evaluator;
    atomic_bool is_abandoned;
    bool is_reusable;
    int open_status; /* These two are set before DEVICE_OPENED is posted. */
    size_t capacity;
} server;

static void *take_jobs(void *payload)
{
    server *self = payload;
    kb_error ignored;
    for (kb_frame frame;
         !self->is_reusable && kb_frame_read(&frame, self->input, &ignored) == KB_OK;) {
        self->is_reusable = kb_wire_is_hand_over(&frame);
        kb_evaluator *evaluator = atomic_load(&self->evaluator);
        kb_job job = {0};
        if (evaluator && !self->is_reusable && kb_record_from_json(&job, frame.head, kb_job_fields))
            evaluator->submit(evaluator, &job);
        kb_frame_free(&frame);
    }
    atomic_store(&self->is_abandoned, true);
    return NULL;
}

static void send_message(const server *self, kb_message *message)
{
    cJSON *head = kb_wire_encode(message);
    if (message->kind == KB_MESSAGE_DEVICE_OPENED) {
        kb_json_add_integer(head, "error", self->open_status);
        kb_json_add_integer(head, "capacity", (int64_t)self->capacity);
    }
    kb_wire_send(self->output, head);
    kb_message_free(message);
}

static void *send_messages(void *payload)
{
    const server *self = payload;
    kb_message *message = kb_queue_pop(self->outbox, INFINITY);
    while (message->kind != KB_MESSAGE_QUIT) {
        send_message(self, message);
        message = kb_queue_pop(self->outbox, INFINITY);
    }
    kb_message_free(message);
    return NULL;
}

static int open_device(server *self, kb_task **task, const kb_frame *opening, kb_error *err)
{
    const char *version = kb_json_string(opening->head, "version");
    if (strcmp(version, KB_VERSION) != 0)
        return kb_fail(err, KB_EVENDOR, "the worker is version " KB_VERSION ", and %s is needed",
                       version);
    if (kb_task_unpack(task, opening, err) != KB_OK)
        return KB_EINPUT;
    kb_data_use_copies(*task);
    free((*task)->path);
    (*task)->path = kb_strdup(kb_json_string(opening->head, "path"));

    kb_settings settings = {0};
    const cJSON *given = kb_json_get(opening->head, "settings");
    const cJSON *setting;
    cJSON_ArrayForEach (setting, given)
        kb_settings_set(&settings, setting->string, kb_json_string(given, setting->string));
    kb_evaluator_request request = {
        .spec = kb_json_string(opening->head, "device"),
        .task = *task,
        .settings = &settings,
        .inbox = self->outbox,
        .cancel = &self->is_abandoned,
    };
    kb_evaluator *evaluator = NULL;
    int status = kb_eval_open(&evaluator, &request, err);
    atomic_store(&self->evaluator, evaluator);
    kb_settings_free(&settings);
    return status;
}

/* Returns whether the link wants the connection kept for another task. */
static bool serve_task(const kb_stream *input, const kb_stream *output)
{
    kb_error err;
    kb_frame opening;
    if (kb_frame_read(&opening, input, &err) != KB_OK)
        return false;
    if (kb_frame_is_offer(&opening)) {
        bool is_connected = kb_data_accept(&opening, input, output);
        kb_frame_free(&opening);
        if (!is_connected || kb_frame_read(&opening, input, &err) != KB_OK)
            return false;
    }
    server self = {.input = input, .output = output, .outbox = kb_queue_new()};
    pthread_t job_reader = kb_thread_start("take", take_jobs, &self);
    pthread_t sender = kb_thread_start("send", send_messages, &self);

    kb_task *task = NULL;
    self.open_status = open_device(&self, &task, &opening, &err);
    kb_frame_free(&opening);
    kb_evaluator *evaluator = atomic_load(&self.evaluator);
    self.capacity = evaluator ? evaluator->capacity : 0;
    kb_message *opened = KB_NEW(kb_message);
    opened->kind = KB_MESSAGE_DEVICE_OPENED;
    opened->device = evaluator ? kb_device_clone(evaluator->device) : NULL;
    opened->text = evaluator ? NULL : kb_strdup(err.message);
    kb_queue_push(self.outbox, opened);

    pthread_join(job_reader, NULL);
    if (evaluator)
        evaluator->close(evaluator);
    kb_post_text(self.outbox, KB_MESSAGE_QUIT, 0, NULL);
    pthread_join(sender, NULL);
    kb_queue_free(self.outbox, kb_message_free);
    kb_task_free(task);
    return self.is_reusable;
}

void kb_server_run(const kb_stream *input, const kb_stream *output)
{
    kb_eval_keep_devices();
    while (serve_task(input, output)) {
        kb_wire_hand_over(output);
        struct pollfd next_task = {.fd = input->descriptor, .events = POLLIN};
        if (poll(&next_task, 1, kb_poll_timeout(kb_clock_now() + NEXT_TASK_SECONDS)) <= 0)
            break;
    }
    kb_eval_release_devices();
}
