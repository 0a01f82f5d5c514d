#include "eval/pool/sharing.h"

#include "core/ports/message.h"
#include "core/util/clock.h"

#define POLL_SECONDS 0.002
#define READING_SECONDS 0.05
#define LOOK_SECONDS 60.0   /* Between looks, each of which idles the GPU for a moment. */
#define NOTICE_SECONDS 60.0 /* Between notices that we wait for our turn. */
#define SETTLING_SECONDS 2.0
#define PATIENCE_SECONDS 10.0

static void say(const kb_sharing *self, const char *text)
{
    char *notice = kb_format("%s: %s", self->site->facts->spec, text);
    kb_post_text(self->inbox, KB_MESSAGE_NOTICE, 0, notice);
    free(notice);
}

void kb_sharing_open(kb_sharing *out, const kb_site *site, kb_queue *inbox, const char *lock_folder)
{
    *out = (kb_sharing){
        .site = site,
        .inbox = inbox,
        .settling_seconds = SETTLING_SECONDS,
        .patience_seconds = PATIENCE_SECONDS,
        .lock = KB_NO_GPU_LOCK,
    };
    pthread_mutex_init(&out->mutex, NULL);
    pthread_cond_init(&out->turn_ended, NULL);
    const char *uuid = site->facts->uuid;
    if (!uuid)
        return;
    out->monitor = kb_monitor_open(uuid);
    kb_error err;
    if (kb_gpu_lock_open(&out->lock, lock_folder, uuid, &err) != KB_OK) {
        kb_error_set(&err, KB_EIO, "%s, so other runs may disturb the times", err.message);
        say(out, err.message);
    }
}

void kb_sharing_close(kb_sharing *sharing)
{
    if (!sharing->site)
        return;
    kb_gpu_lock_close(&sharing->lock);
    kb_monitor_close(sharing->monitor);
    pthread_cond_destroy(&sharing->turn_ended);
    pthread_mutex_destroy(&sharing->mutex);
}

static bool is_called_off(const kb_sharing *self)
{
    const kb_crew *crew = &self->site->crew;
    return atomic_load(&crew->closing) || (crew->cancel && atomic_load(crew->cancel));
}

static bool falls_quiet(const kb_sharing *self, double seconds)
{
    double deadline = kb_clock_now() + seconds;
    while (kb_monitor_read(self->monitor).is_busy && !is_called_off(self)) {
        if (kb_clock_now() > deadline)
            return false;
        kb_clock_sleep(READING_SECONDS);
    }
    return true;
}

bool kb_sharing_look(kb_sharing *sharing)
{
    bool was_busy = sharing->is_busy;
    bool is_disturbed = !falls_quiet(sharing, sharing->settling_seconds);
    sharing->is_busy = is_disturbed;
    if (is_disturbed && !was_busy) {
        say(sharing, "another program is using this GPU; waiting for it");
        sharing->is_busy = !falls_quiet(sharing, sharing->patience_seconds);
    }
    if (sharing->is_busy != was_busy)
        say(sharing, was_busy ? "the GPU is free again"
                              : "the GPU is still busy; going on, with times that may be too long");
    sharing->next_look = kb_clock_now() + LOOK_SECONDS;
    return is_disturbed;
}

static void await_other_threads(kb_sharing *self)
{
    pthread_mutex_lock(&self->mutex);
    uint64_t ticket = self->next_ticket++;
    while (self->served_ticket != ticket)
        pthread_cond_wait(&self->turn_ended, &self->mutex);
    pthread_mutex_unlock(&self->mutex);
}

int kb_sharing_begin(kb_sharing *sharing, kb_error *err)
{
    await_other_threads(sharing);
    sharing->follows_work = false;
    bool has_waited = false;
    while (!kb_gpu_lock_try(&sharing->lock)) {
        has_waited = true;
        if (is_called_off(sharing))
            return kb_fail(err, KB_ECLOSED, "the evaluation was cancelled");
        if (kb_clock_now() >= sharing->next_notice) {
            say(sharing,
                "another run of kbench-tui is measuring on this GPU; waiting for our turn");
            sharing->next_notice = kb_clock_now() + NOTICE_SECONDS;
        }
        kb_clock_sleep(POLL_SECONDS);
    }
    if (kb_clock_now() >= sharing->next_look)
        kb_sharing_look(sharing);
    sharing->follows_work = has_waited && kb_monitor_read(sharing->monitor).is_busy;
    return KB_OK;
}

void kb_sharing_end(kb_sharing *sharing)
{
    kb_gpu_lock_release(&sharing->lock);
    pthread_mutex_lock(&sharing->mutex);
    sharing->served_ticket++;
    pthread_cond_broadcast(&sharing->turn_ended);
    pthread_mutex_unlock(&sharing->mutex);
}

void kb_sharing_describe(kb_sharing *sharing, cJSON *details)
{
    if (!sharing->monitor)
        return;
    kb_gpu_reading reading = kb_monitor_read(sharing->monitor);
    if (reading.is_throttled && !sharing->is_throttled)
        say(sharing,
            "heat or power is holding the GPU's clock down, so times are longer than usual");
    sharing->is_throttled = reading.is_throttled;
    kb_json_add_number(details, "sm_clock_mhz", reading.clock_mhz);
    cJSON_AddBoolToObject(details, "throttled", reading.is_throttled);
    cJSON_AddBoolToObject(details, "busy", sharing->is_busy);
}
