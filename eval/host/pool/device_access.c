/* Turns on a device, the wait for the GPU's lock, and the notices about other programs. */
#include "eval/host/pool/device_access.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "core/ports/message.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/timeline.h"

#define POLL_SECONDS 0.002
#define HOLDER_CHECK_SECONDS 0.25 /* Between checks of whether the lock holder is stopped. */
#define READING_SECONDS 0.05
#define LOAD_CHECK_SECONDS 60.0 /* Between checks for other programs; each idles the GPU. */
#define FIRST_LOAD_CHECK_SECONDS 10.0
#define NOTICE_SECONDS 60.0 /* Between notices that we wait for our turn. */
#define SETTLING_SECONDS 2.0
#define PATIENCE_SECONDS 10.0

static void say(const kb_device_access *access, const char *text)
{
    kb_post_notice(access->client->inbox, kb_format("%s: %s", access->facts->spec, text));
}

void kb_device_access_open(kb_device_access *out, const kb_device_facts *facts,
                           const kb_client *client, const char *lock_folder)
{
    *out = (kb_device_access){
        .facts = facts,
        .client = client,
        .settling_seconds = SETTLING_SECONDS,
        .patience_seconds = PATIENCE_SECONDS,
        .lock = KB_NO_GPU_LOCK,
    };
    kb_turns_init(&out->turns, 1);
    const char *uuid = facts->uuid;
    if (!uuid)
        return;
    out->monitor = kb_monitor_open(uuid);
    kb_error err;
    if (kb_gpu_lock_open(&out->lock, lock_folder, uuid, &err) != KB_OK) {
        kb_error_set(&err, KB_EIO, "%s, so other runs may disturb the times", err.message);
        say(out, err.message);
    }
}

void kb_device_access_close(kb_device_access *access)
{
    if (!access->facts)
        return;
    kb_gpu_lock_close(&access->lock);
    kb_monitor_close(access->monitor);
    kb_turns_release(&access->turns);
}

static bool becomes_idle(const kb_device_access *access, double seconds)
{
    double deadline = kb_clock_now() + seconds;
    while (kb_monitor_read(access->monitor).is_busy && !kb_client_has_cancelled(access->client) &&
           !kb_suspension_is_due()) {
        if (kb_clock_now() > deadline)
            return false;
        kb_clock_sleep(READING_SECONDS);
    }
    return true;
}

bool kb_device_access_poll_load(kb_device_access *access)
{
    bool was_busy = access->is_busy;
    bool is_disturbed = !becomes_idle(access, access->settling_seconds);
    access->is_busy = is_disturbed;
    if (is_disturbed && !was_busy) {
        say(access, "another program is using this GPU; waiting for it");
        access->is_busy = !becomes_idle(access, access->patience_seconds);
    }
    if (access->is_busy != was_busy)
        say(access, was_busy ? "the GPU is free again"
                             : "the GPU is still busy; going on, with times that may be too long");
    access->next_look = kb_clock_now() + LOAD_CHECK_SECONDS;
    return is_disturbed;
}

static void release_lock(kb_device_access *access)
{
    kb_gpu_lock_release(&access->lock);
    if (access->defers_suspension)
        kb_suspension_allow();
    access->defers_suspension = false;
}

/* A suspension also gives up our place in the lock's queue, since that keeps others waiting. */
static bool try_lock(kb_device_access *access, double *next_holder_look)
{
    if (!access->defers_suspension)
        kb_suspension_defer();
    access->defers_suspension = true;
    if (kb_suspension_is_due()) {
        release_lock(access);
        return false;
    }
    if (kb_gpu_lock_try(&access->lock))
        return true;
    if (kb_clock_now() < *next_holder_look)
        return false;
    *next_holder_look = kb_clock_now() + HOLDER_CHECK_SECONDS;
    if (!kb_gpu_lock_try_past_stopped(&access->lock))
        return false;
    pid_t holder = kb_gpu_lock_holder(&access->lock);
    access->stopped_holder = holder != getpid() ? holder : 0;
    return true;
}

static void tell_of_holder(kb_device_access *access, const char *situation)
{
    if (kb_clock_now() < access->next_notice || kb_suspension_is_due())
        return;
    access->next_notice = kb_clock_now() + NOTICE_SECONDS;
    pid_t holder = kb_gpu_lock_holder(&access->lock);
    kb_label who = {"a process that cannot be seen from here"};
    if (holder != 0)
        who = kb_label_format("process %d of user %s", holder, kb_procfs_user(holder).text);
    char *text = kb_format("%s; %s holds the lock", situation, who.text);
    say(access, text);
    free(text);
}

static int take_lock(kb_device_access *access, const kb_client *client, kb_error *err)
{
    access->began = kb_clock_now();
    access->client = client;
    access->was_just_busy = false;
    bool has_waited = false;
    double next_holder_look = 0;
    while (!try_lock(access, &next_holder_look)) {
        has_waited = true;
        if (kb_client_check(client, err) != KB_OK)
            return KB_ECLOSED;
        tell_of_holder(access,
                       "another run of kbench-tui is measuring on this GPU; waiting for our turn");
        kb_clock_sleep(POLL_SECONDS);
    }
    if (access->stopped_holder != 0)
        tell_of_holder(access, "another run of kbench-tui is suspended; going on without it");
    /* A check idles the GPU for up to a second. A run that arrives while others queue for the lock
     * leaves it to them at first, or each of many short commands would pay for one. */
    if (has_waited && access->next_look == 0)
        access->next_look = kb_clock_now() + FIRST_LOAD_CHECK_SECONDS;
    if (kb_clock_now() >= access->next_look)
        kb_device_access_poll_load(access);
    access->was_just_busy = has_waited && kb_monitor_read(access->monitor).is_busy;
    return KB_OK;
}

/* Even a client that has cancelled gets its turn, since it may have runners to stop in it. */
int kb_device_access_begin_urgently(kb_device_access *access, const kb_client *client,
                                    const atomic_int *urgency, kb_error *err)
{
    kb_turn_begin_urgently(&access->turns, urgency);
    return take_lock(access, client, err);
}

int kb_device_access_begin(kb_device_access *access, const kb_client *client, kb_error *err)
{
    return kb_device_access_begin_urgently(access, client, NULL, err);
}

static void give_up_lock(kb_device_access *access)
{
    if (access->stopped_holder != 0 && !kb_procfs_is_stopped(access->stopped_holder))
        kb_machine_failure_note(KB_MACHINE_FAILURE_PAUSE,
                                "a suspended run went on during our measurement");
    access->stopped_holder = 0;
    release_lock(access);
    kb_timeline_add("turn", 0, access->began);
}

void kb_device_access_end(kb_device_access *access)
{
    give_up_lock(access);
    kb_turn_end(&access->turns);
}

int kb_device_access_yield(kb_device_access *access, kb_error *err)
{
    if (!kb_turns_have_urgent_waiters(&access->turns))
        return KB_OK;
    const kb_client *client = access->client;
    give_up_lock(access);
    kb_turn_yield(&access->turns);
    return take_lock(access, client, err);
}

void kb_device_access_describe(kb_device_access *access, kb_details *details)
{
    if (!access->monitor)
        return;
    kb_gpu_reading reading = kb_monitor_read(access->monitor);
    if (reading.is_throttled && !access->is_throttled)
        say(access,
            "heat or power is holding the GPU's clock down, so times are longer than usual");
    access->is_throttled = reading.is_throttled;
    details->has_gpu_state = true;
    details->sm_clock_mhz = reading.clock_mhz;
    details->is_throttled = reading.is_throttled;
    details->is_busy = access->is_busy;
}
