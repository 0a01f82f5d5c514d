/* Opens a device, and runs single jobs on it, with no engine. */
#include "app/device.h"

#include <math.h>

#include "app/print.h"
#include "app/stop.h"
#include "app/trust.h"
#include "base/clock.h"
#include "core/options.h"
#include "eval/host/eval.h"

#define STOP_CHECK_SECONDS 0.05

int kb_open_device(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    int status = kb_eval_open(out, request, err);
    if (status == KB_OK)
        kb_trust_grant(&kb_option_device, (*out)->device->spec);
    return status;
}

typedef struct {
    kb_evaluator_request request;
    kb_evaluator *evaluator;
    int status;
    kb_error *err;
} opening;

static void *run_opener(void *payload)
{
    opening *self = payload;
    self->status = kb_open_device(&self->evaluator, &self->request, self->err);
    kb_post_text(self->request.inbox, KB_MESSAGE_DEVICE_OPENED, 0, NULL);
    return NULL;
}

static void print_notices(FILE *stream, kb_queue *inbox)
{
    for (bool opened = false; !opened;) {
        kb_message *message = kb_queue_pop(inbox, INFINITY);
        opened = message->kind == KB_MESSAGE_DEVICE_OPENED;
        if (message->kind == KB_MESSAGE_NOTICE)
            kb_print(stream, "%s\n", message->text);
        kb_message_free(message);
    }
}

/* Another thread opens the device. On Ctrl-Z the main thread waits until the GPU's lock is given
 * up, so it must not be the thread that holds that lock. */
static int open_with_notices(kb_evaluator **out, kb_evaluator_request request, FILE *notices,
                             kb_error *err)
{
    request.spec = kb_setting_string(request.settings, &kb_option_device);
    request.cancel = kb_stop_flag();
    opening self = {.request = request, .err = err};
    pthread_t opener = kb_thread_start("opener", run_opener, &self);
    print_notices(notices, request.inbox);
    pthread_join(opener, NULL);
    *out = self.evaluator;
    if (self.status != KB_OK && atomic_load(self.request.cancel))
        return kb_fail(err, KB_ECLOSED, "interrupted");
    return self.status;
}

int kb_open_device_with_notices(kb_evaluator **out, const kb_task *task,
                                const kb_settings *settings, kb_queue *inbox, FILE *notices,
                                kb_error *err)
{
    kb_evaluator_request request = {.task = task, .settings = settings, .inbox = inbox};
    return open_with_notices(out, request, notices, err);
}

int kb_open_device_for_job(kb_evaluator **out, const kb_job *job, const kb_task *task,
                           const kb_settings *settings, kb_queue *inbox, FILE *notices,
                           kb_error *err)
{
    kb_evaluator_request request = {
        .task = task, .settings = settings, .inbox = inbox, .only_job = job};
    return open_with_notices(out, request, notices, err);
}

int kb_run_job(kb_result **out, kb_evaluator *evaluator, const kb_job *job, kb_queue *inbox,
               kb_error *err)
{
    evaluator->submit(evaluator, job);
    int status = KB_OK;
    for (*out = NULL; status == KB_OK && !*out;) {
        kb_message *message = kb_queue_pop(inbox, kb_clock_now() + STOP_CHECK_SECONDS);
        if (atomic_load(kb_stop_flag()))
            status = kb_fail(err, KB_ECLOSED, "interrupted");
        if (!message)
            continue;
        if (message->kind == KB_MESSAGE_NOTICE)
            kb_print(stderr, "%s\n", message->text);
        if (message->kind == KB_MESSAGE_ACTIVITY && message->text)
            kb_print(stderr, "stalled, and paused until this is put right: %s\n", message->text);
        if (message->kind == KB_MESSAGE_DEVICE_FAILED)
            status = kb_fail(err, KB_EVENDOR, "%s", message->text);
        *out = message->result;
        message->result = NULL;
        kb_message_free(message);
    }
    return status;
}
