/* Opens a fleet's devices, hands jobs out to them, and opens again those that are lost. */
#include "eval/host/remote/fleet.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "eval/host/remote/transport.h"

#define LONGEST_PAUSE_SECONDS 300.0
#define CANCEL_CHECK_SECONDS 0.05

enum {
    MOST_FAILURES = 6
};

typedef enum {
    DEVICE_CLOSED,
    DEVICE_OPENING,
    DEVICE_OPEN,
    DEVICE_CLOSING,
} device_state;

/* A job gets a new ticket each time that it is handed out, so no late answer can count twice. */
typedef struct {
    uint64_t ticket;
    kb_job *job;
} assigned_job;

typedef struct {
    kb_evaluator_open open;
    kb_evaluator_request request; /* Its spec is the one below. */
    char *spec;
    device_state state;
    pthread_t thread;
    kb_evaluator *evaluator; /* These two belong to `thread` while it runs. */
    kb_error failure;

    KB_ARRAY(assigned_job) assignments;
    char *queued; /* What it waits for on a cluster; NULL if it does not. */
    double idle_since;
    int failure_count; /* Losses and failed openings since its last result. */
    double next_try;
} fleet_device;

typedef struct {
    kb_evaluator port; /* First, so that a pointer to it is a pointer to the whole. */
    kb_fleet_policy policy;
    kb_settings settings;
    kb_queue *inbox; /* The owner's, and the ticket that it knows us by. */
    uint64_t ticket;
    pthread_t thread;
    atomic_bool closing;

    kb_queue *messages; /* From the devices. */
    kb_queue *backlog;  /* Both of kb_job. */
    kb_queue *urgent;

    KB_ARRAY(fleet_device) devices;
    uint64_t tickets_made;
    kb_device_facts *facts; /* NULL while it opens. */
    fleet_device *confirming_device;
    char *confirming_uuid; /* The card that the owner knows of. */
    bool is_queued;        /* Whether the owner was last told that we wait in a queue. */
    kb_error last_failure;
} kb_fleet;

/* A ticket's remainder by the number of devices is the index of its device. */
static uint64_t new_ticket(kb_fleet *fleet, const fleet_device *device)
{
    return ++fleet->tickets_made * fleet->devices.count + (uint64_t)(device - fleet->devices.items);
}

static void set_queued(fleet_device *device, const char *text)
{
    free(device->queued);
    device->queued = kb_strdup(text);
}

static void *open_or_close(void *payload)
{
    fleet_device *self = payload;
    if (self->evaluator) {
        self->evaluator->close(self->evaluator);
        self->evaluator = NULL;
    } else if (self->open(&self->evaluator, &self->request, &self->failure) != KB_OK) {
        self->evaluator = NULL;
    }
    kb_post_text(self->request.inbox, KB_MESSAGE_DEVICE_OPENED, self->request.ticket, NULL);
    return NULL;
}

/* Opening and closing can take long, so each runs on a thread of its own. That thread posts
 * DEVICE_OPENED when it is done, and the fleet then calls join_device(). */
static void begin(kb_fleet *fleet, fleet_device *device, device_state state)
{
    device->state = state;
    device->request.spec = device->spec;
    device->request.ticket = new_ticket(fleet, device);
    set_queued(device, NULL);
    device->thread = kb_thread_start("fleet device", open_or_close, device);
}

static void join_device(fleet_device *device)
{
    if (device->state != DEVICE_OPENING && device->state != DEVICE_CLOSING)
        return;
    pthread_join(device->thread, NULL);
    set_queued(device, NULL);
    device->state = device->evaluator ? DEVICE_OPEN : DEVICE_CLOSED;
    device->idle_since = kb_clock_now();
    if (device->evaluator) {
        /* What "auto" led to is kept, so that a replacement never falls back to cpu. */
        free(device->spec);
        device->spec = kb_strdup(device->evaluator->device->spec);
    }
}

static assigned_job *find_assignment(const fleet_device *device, uint64_t ticket)
{
    KB_EACH (assignment, device->assignments) {
        if (assignment->ticket == ticket)
            return assignment;
    }
    return NULL;
}

static void forget_assignment(fleet_device *device, assigned_job *assignment)
{
    free(assignment->job);
    size_t later = --device->assignments.count - (size_t)(assignment - device->assignments.items);
    memmove(assignment, assignment + 1, later * sizeof *assignment);
    device->idle_since = kb_clock_now();
}

static void note_failure(kb_fleet *fleet, fleet_device *device)
{
    double pause = ldexp(fleet->policy.first_pause_seconds, device->failure_count - 1);
    device->next_try =
        device->failure_count == 0 ? 0 : kb_clock_now() + fmin(pause, LONGEST_PAUSE_SECONDS);
    device->failure_count++;
    kb_post_notice(fleet->inbox, kb_strdup(fleet->last_failure.message));
}

static void drop_device(kb_fleet *fleet, fleet_device *device, const char *cause)
{
    size_t count = device->assignments.count;
    while (device->assignments.count > 0) {
        kb_job *job = device->assignments.items[--device->assignments.count].job;
        kb_queue_push_front(job->urgent ? fleet->urgent : fleet->backlog, job);
    }
    kb_label work = kb_label_format(", and queued its work again (%zu)", count);
    kb_error_set(&fleet->last_failure, KB_EVENDOR, "lost %s%s: %s", device->spec,
                 count > 0 ? work.text : "", cause);
    begin(fleet, device, DEVICE_CLOSING);
    note_failure(fleet, device);
}

static int check_same_model(const kb_device_facts *first, const kb_device_facts *other,
                            kb_error *err)
{
    if (strcmp(first->name, other->name) == 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "%s is %s, and not %s. Only cards of one model share a search; to compare "
                   "models, move the session from one to the next with resume --device",
                   other->spec, other->name, first->name);
}

static void finish_opening(kb_fleet *fleet, fleet_device *device)
{
    bool was_opening = device->state == DEVICE_OPENING;
    join_device(device);
    if (!was_opening)
        return;
    if (device->state == DEVICE_CLOSED) {
        fleet->last_failure = device->failure;
        note_failure(fleet, device);
    } else if (check_same_model(fleet->facts, device->evaluator->device, &fleet->last_failure)) {
        begin(fleet, device, DEVICE_CLOSING);
        note_failure(fleet, device);
    } else {
        kb_post_notice(fleet->inbox, kb_format("%s is ready", device->spec));
    }
}

static void report_queue(kb_fleet *fleet)
{
    const char *text = NULL;
    bool has_one_ready = false;
    KB_EACH (device, fleet->devices) {
        has_one_ready |= device->state == DEVICE_OPEN && !device->queued;
        text = text ? text : device->queued;
    }
    bool is_queued = text && !has_one_ready;
    if (is_queued != fleet->is_queued)
        kb_post_text(fleet->inbox, KB_MESSAGE_DEVICE_QUEUED, fleet->ticket,
                     is_queued ? text : NULL);
    fleet->is_queued = is_queued;
}

static bool have_all_devices_failed(const kb_fleet *fleet)
{
    KB_EACH (device, fleet->devices) {
        if (device->state != DEVICE_CLOSED || device->failure_count < MOST_FAILURES)
            return false;
    }
    return true;
}

/* Fails every waiting job; a later one starts the tries afresh. The owner may answer the first
 * failure with a new job, so all the jobs are taken from the queues before any is failed. */
static void give_up(kb_fleet *fleet)
{
    KB_ARRAY(uint64_t) tickets = {0};
    for (kb_job *job;
         (job = kb_queue_pop(fleet->urgent, 0)) || (job = kb_queue_pop(fleet->backlog, 0));
         free(job))
        KB_PUSH(tickets, job->ticket);
    KB_EACH (ticket, tickets)
        kb_post_text(fleet->inbox, KB_MESSAGE_DEVICE_FAILED, *ticket, fleet->last_failure.message);
    free(tickets.items);
    KB_EACH (device, fleet->devices) {
        device->failure_count = 0;
        device->next_try = 0;
    }
}

/* Opens no more devices than there are jobs, so that one re-timing does not ask for a whole
 * cluster. Returns when to try again. */
static double open_needed(kb_fleet *fleet)
{
    size_t jobs = kb_queue_length(fleet->urgent) + kb_queue_length(fleet->backlog);
    size_t at_hand = 0;
    KB_EACH (device, fleet->devices) {
        jobs += device->assignments.count;
        at_hand +=
            device->state == DEVICE_OPEN || (device->state == DEVICE_OPENING && !device->queued);
    }
    double next = INFINITY;
    KB_EACH (device, fleet->devices) {
        if (device->state != DEVICE_CLOSED || at_hand >= jobs)
            continue;
        if (kb_clock_now() < device->next_try) {
            next = fmin(next, device->next_try);
        } else {
            begin(fleet, device, DEVICE_OPENING);
            at_hand++;
        }
    }
    return next;
}

static double release_idle(kb_fleet *fleet)
{
    double idle = fleet->policy.idle_seconds;
    double next = INFINITY;
    KB_EACH (device, fleet->devices) {
        if (idle <= 0 || device->state != DEVICE_OPEN || device->assignments.count > 0 ||
            !kb_remote_address_is_slurm(device->spec))
            continue;
        if (kb_clock_now() < device->idle_since + idle) {
            next = fmin(next, device->idle_since + idle);
            continue;
        }
        kb_post_notice(fleet->inbox,
                       kb_format("%s: released after %s without work, until there is more",
                                 device->spec, kb_label_duration(idle).text));
        begin(fleet, device, DEVICE_CLOSING);
    }
    return next;
}

/* Opens and releases devices as the work demands. Returns the time at which to call it again. */
static double adjust_devices(kb_fleet *fleet)
{
    if (have_all_devices_failed(fleet))
        give_up(fleet);
    double next_release = release_idle(fleet);
    double next_try = open_needed(fleet);
    report_queue(fleet);
    return fmin(next_release, next_try);
}

static void announce_card(kb_fleet *self, const kb_device_facts *card)
{
    if (!card->uuid || (self->confirming_uuid && strcmp(self->confirming_uuid, card->uuid) == 0))
        return;
    free(self->confirming_uuid);
    self->confirming_uuid = kb_strdup(card->uuid);
    kb_device_facts facts = *card;
    facts.name = self->facts->name;
    facts.spec = self->facts->spec;
    kb_post_move(self->inbox, self->ticket, &facts);
}

static fleet_device *least_busy(const kb_fleet *self, bool needs_room)
{
    fleet_device *chosen = NULL;
    KB_EACH (device, self->devices) {
        if (device->state != DEVICE_OPEN ||
            (needs_room && device->assignments.count >= device->evaluator->capacity))
            continue;
        if (!chosen || device->assignments.count < chosen->assignments.count)
            chosen = device;
    }
    return chosen;
}

static fleet_device *choose_device(kb_fleet *self, const kb_job *job)
{
    if (job->kind == KB_JOB_EVALUATE)
        return least_busy(self, !job->urgent);
    if (!self->confirming_device || self->confirming_device->state != DEVICE_OPEN) {
        self->confirming_device = least_busy(self, false);
        if (self->confirming_device)
            announce_card(self, self->confirming_device->evaluator->device);
    }
    return self->confirming_device;
}

static void hand_out(kb_fleet *self, kb_queue *jobs)
{
    for (kb_job *job; (job = kb_queue_pop(jobs, 0));) {
        fleet_device *device = choose_device(self, job);
        if (!device) {
            kb_queue_push_front(jobs, job);
            return;
        }
        kb_job posted = *job;
        posted.ticket = new_ticket(self, device);
        KB_PUSH(device->assignments, (assigned_job){posted.ticket, job});
        device->evaluator->submit(device->evaluator, &posted);
    }
}

/* Whether the message was passed on, and is no longer ours. */
static bool on_job_message(kb_fleet *self, fleet_device *device, kb_message *message)
{
    assigned_job *assignment = find_assignment(device, message->ticket);
    if (!assignment)
        return false;
    if (message->kind == KB_MESSAGE_DEVICE_FAILED) {
        drop_device(self, device, message->text);
        return false;
    }
    message->ticket = assignment->job->ticket;
    if (message->kind == KB_MESSAGE_RESULT) {
        device->failure_count = 0;
        forget_assignment(device, assignment);
    }
    kb_queue_push(self->inbox, message);
    return true;
}

static void on_device_message(kb_fleet *self, fleet_device *device, const kb_message *message)
{
    bool is_open = device->state == DEVICE_OPEN;
    if (message->kind == KB_MESSAGE_DEVICE_QUEUED) {
        set_queued(device, message->text);
        if (message->text)
            kb_post_text(self->inbox, KB_MESSAGE_NOTICE, 0, message->text);
    } else if (!self->facts) {
        /* A loss this early shows when the device gets its first job. */
        if (message->kind == KB_MESSAGE_DEVICE_OPENED)
            join_device(device);
    } else if (message->kind == KB_MESSAGE_DEVICE_OPENED) {
        /* It may come back with another card, which is announced before it confirms again. */
        if (device == self->confirming_device)
            self->confirming_device = NULL;
        finish_opening(self, device);
    } else if (message->kind == KB_MESSAGE_DEVICE_FAILED && is_open) {
        drop_device(self, device, message->text);
    } else if (message->kind == KB_MESSAGE_DEVICE_MOVED && device == self->confirming_device) {
        announce_card(self, message->device);
    }
}

static void handle_next_message(kb_fleet *self, double deadline)
{
    kb_message *message = kb_queue_pop(self->messages, deadline);
    if (!message)
        return;
    fleet_device *device = &self->devices.items[message->ticket % self->devices.count];
    if (message->kind == KB_MESSAGE_NOTICE)
        kb_post_text(self->inbox, KB_MESSAGE_NOTICE, 0, message->text);
    else if (message->ticket == device->request.ticket)
        on_device_message(self, device, message);
    else if (on_job_message(self, device, message))
        return;
    kb_message_free(message);
}

static void *run_fleet(void *payload)
{
    kb_fleet *self = payload;
    while (!atomic_load(&self->closing)) {
        hand_out(self, self->urgent);
        hand_out(self, self->backlog);
        handle_next_message(self, adjust_devices(self));
    }
    return NULL;
}

static void wake(const kb_fleet *self)
{
    kb_post_text(self->messages, KB_MESSAGE_COMMAND, 0, NULL);
}

static void submit(kb_evaluator *evaluator, const kb_job *job)
{
    kb_fleet *self = (kb_fleet *)evaluator;
    kb_queue_push(job->urgent ? self->urgent : self->backlog,
                  kb_record_clone(job, sizeof *job, kb_job_fields));
    wake(self);
}

/* All the devices begin to close before any is waited for. */
static void free_fleet(kb_fleet *self)
{
    atomic_store(&self->closing, true);
    KB_EACH (device, self->devices) {
        join_device(device);
        if (device->state == DEVICE_OPEN)
            begin(self, device, DEVICE_CLOSING);
    }
    KB_EACH (device, self->devices) {
        join_device(device);
        KB_EACH (assignment, device->assignments)
            free(assignment->job);
        free(device->assignments.items);
        free(device->queued);
        free(device->spec);
    }
    free(self->devices.items);
    kb_queue_free(self->messages, kb_message_free);
    kb_queue_free(self->backlog, free);
    kb_queue_free(self->urgent, free);
    kb_settings_free(&self->settings);
    free(self->confirming_uuid);
    free(self->facts);
    free(self);
}

static void close_fleet(kb_evaluator *evaluator)
{
    kb_fleet *self = (kb_fleet *)evaluator;
    atomic_store(&self->closing, true);
    wake(self);
    pthread_join(self->thread, NULL);
    free_fleet(self);
}

static void add_devices(kb_fleet *self, const kb_evaluator_request *request)
{
    fleet_device device = {.open = self->policy.open, .request = *request};
    device.request.only_job = NULL; /* A device may be opened again when that is gone. */
    device.request.settings = &self->settings;
    device.request.inbox = self->messages;
    device.request.cancel = &self->closing;
    const char *rest = request->spec;
    while (*(rest += strspn(rest, KB_FLEET_SEPARATORS))) {
        size_t size = strcspn(rest, KB_FLEET_SEPARATORS);
        device.spec = kb_memdup(rest, size);
        KB_PUSH(self->devices, device);
        rest += size;
    }
}

/* KB_EBUSY while it is too early to say. The first that is open becomes the confirming device. */
static int check_devices(kb_fleet *self, kb_error *err)
{
    bool is_early = false;
    self->confirming_device = NULL;
    KB_EACH (device, self->devices) {
        is_early |= device->state == DEVICE_OPENING && !device->queued;
        if (device->state == DEVICE_CLOSED) {
            int status = device->failure.code == KB_EINPUT ? KB_EINPUT : KB_EVENDOR;
            return kb_fail(err, status, "%s", device->failure.message);
        }
        if (device->state != DEVICE_OPEN)
            continue;
        self->confirming_device = self->confirming_device ? self->confirming_device : device;
        if (check_same_model(self->confirming_device->evaluator->device, device->evaluator->device,
                             err))
            return KB_EINPUT;
    }
    return is_early || !self->confirming_device ? KB_EBUSY : KB_OK;
}

static int await_devices(kb_fleet *self, const atomic_bool *cancel, kb_error *err)
{
    if (self->devices.count == 0)
        return kb_fail(err, KB_EINPUT, "name a device, such as cuda:0 or cpu");
    KB_EACH (device, self->devices)
        begin(self, device, DEVICE_OPENING);
    int status = KB_EBUSY;
    while (status == KB_EBUSY) {
        if (cancel && atomic_load(cancel))
            return kb_fail(err, KB_ECLOSED, "the opening was cancelled");
        handle_next_message(self, kb_clock_now() + CANCEL_CHECK_SECONDS);
        report_queue(self);
        status = check_devices(self, err);
    }
    return status;
}

/* A device that is still in a queue is taken to be like the confirming device. */
static void describe(kb_fleet *self)
{
    kb_buffer spec = {0};
    KB_EACH (device, self->devices) {
        const fleet_device *known = device->state == DEVICE_OPEN ? device : self->confirming_device;
        self->port.capacity += known->evaluator->capacity;
        kb_buffer_printf(&spec, "%s%s", spec.size > 0 ? " " : "", device->spec);
    }
    kb_device_facts facts = *self->confirming_device->evaluator->device;
    facts.spec = spec.data;
    self->facts = kb_device_clone(&facts);
    self->confirming_uuid = kb_strdup(facts.uuid);
    self->port.device = self->facts;
    kb_buffer_free(&spec);
}

int kb_fleet_open(kb_evaluator **out, const kb_evaluator_request *request,
                  const kb_fleet_policy *policy, kb_error *err)
{
    kb_fleet *self = KB_NEW(kb_fleet);
    self->port = (kb_evaluator){.submit = submit, .close = close_fleet};
    self->policy = *policy;
    self->inbox = request->inbox;
    self->ticket = request->ticket;
    self->messages = kb_queue_new();
    self->backlog = kb_queue_new();
    self->urgent = kb_queue_new();
    kb_settings_merge(&self->settings, request->settings);
    add_devices(self, request);

    int status = await_devices(self, request->cancel, err);
    if (status != KB_OK) {
        free_fleet(self);
        return status;
    }
    describe(self);
    self->thread = kb_thread_start("fleet", run_fleet, self);
    *out = &self->port;
    return KB_OK;
}
