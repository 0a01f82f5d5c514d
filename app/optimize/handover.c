#include "app/optimize/handover.h"

#include <unistd.h>

#include "app/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

#define REQUEST_FILE "hand-over"
#define LOOK_SECONDS 0.5
#define PATIENCE_SECONDS 3.0

struct kb_handover {
    char *request;
    double deadline;
    kb_queue *ending; /* Any item in it ends the thread. */
    pthread_t thread;
};

static void *watch(void *payload)
{
    kb_handover *self = payload;
    while (!kb_queue_pop(self->ending, kb_clock_now() + LOOK_SECONDS)) {
        if (unlink(self->request) == 0 || kb_clock_now() >= self->deadline)
            kb_stop_request();
    }
    return NULL;
}

kb_handover *kb_handover_offer(const char *folder, double deadline)
{
    kb_handover *self = KB_NEW(kb_handover);
    self->request = kb_path_join(folder, REQUEST_FILE);
    self->deadline = deadline;
    self->ending = kb_queue_new();
    unlink(self->request); /* One that is there already was meant for an earlier holder. */
    self->thread = kb_thread_start("handover", watch, self);
    return self;
}

void kb_handover_free(kb_handover *handover)
{
    if (!handover)
        return;
    kb_queue_push(handover->ending, handover);
    pthread_join(handover->thread, NULL);
    kb_queue_free(handover->ending, NULL);
    free(handover->request);
    free(handover);
}

bool kb_handover_ask(const char *folder)
{
    char *request = kb_path_join(folder, REQUEST_FILE);
    kb_error ignored;
    bool is_made = kb_file_write(request, kb_span_of(""), &ignored) == KB_OK;
    double deadline = kb_clock_now() + PATIENCE_SECONDS;
    while (kb_path_exists(request) && kb_clock_now() < deadline)
        kb_clock_sleep(LOOK_SECONDS / 5);
    bool is_taken = is_made && unlink(request) != 0;
    free(request);
    return is_taken;
}
