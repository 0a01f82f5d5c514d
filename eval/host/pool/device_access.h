/* Keeps our timings apart from other work on a device. Our threads, of whatever task, take turns.
 * On a GPU, other runs of kbench-tui take turns with us too. Other programs can only be noticed. */
#ifndef KB_EVAL_HOST_POOL_DEVICE_ACCESS_H
#define KB_EVAL_HOST_POOL_DEVICE_ACCESS_H

#include "core/ports/evaluator.h"
#include "eval/host/pool/device_access.h"
#include "eval/host/pool/gpu_lock.h"
#include "eval/host/pool/waiting.h"

/* Reads a GPU's load and clocks through NVML, which needs no context on it. Changes nothing. */
typedef struct kb_monitor kb_monitor;

typedef struct {
    bool is_busy; /* In the last fraction of a second, with anyone's work. */
    bool is_throttled;
    bool is_at_top_clock;
    double clock_mhz; /* NaN if unknown. */
} kb_gpu_reading;

kb_monitor *kb_monitor_open(const char *uuid); /* NULL if NVML does not know the card. */
void kb_monitor_close(kb_monitor *monitor);    /* These two accept NULL. */
kb_gpu_reading kb_monitor_read(const kb_monitor *monitor);

typedef struct {
    const kb_device_facts *facts; /* NULL until it is open. */
    double settling_seconds;      /* For our own work to leave the GPU's reading of its load. */
    double patience_seconds;      /* How long another program is waited for. */

    kb_turns turns;

    /* The rest belongs to the thread whose turn it is. */
    const kb_client *client; /* It gets the notices. */
    double began;
    kb_gpu_lock lock;
    bool defers_suspension;
    pid_t stopped_holder; /* The stopped process that has the lock during our turn, or 0. */
    kb_monitor *monitor;
    bool was_just_busy; /* This turn came straight after one in which another run used the GPU. */
    bool is_busy;       /* Another program was using the GPU at the last look. */
    bool is_throttled;  /* The GPU was throttled at the last confirmation. */
    double next_look;
    double next_notice;
} kb_device_access;

void kb_device_access_open(kb_device_access *out, const kb_device_facts *facts,
                           const kb_client *client, const char *lock_folder);
void kb_device_access_close(kb_device_access *access); /* Accepts a zeroed one. */

/* Waits for the caller's turn, and now and then looks for other programs. It fails only with
 * KB_ECLOSED, and the turn has to be ended even then. A Ctrl-Z waits for the end of the turn. */
int kb_device_access_begin(kb_device_access *access, const kb_client *client, kb_error *err);
void kb_device_access_end(kb_device_access *access);

/* An urgent turn comes next, and may interrupt a turn that yields to it. Both fail as above. */
int kb_device_access_begin_urgently(kb_device_access *access, const kb_client *client,
                                    const atomic_int *urgency, kb_error *err);
int kb_device_access_yield(kb_device_access *access, kb_error *err);

/* During our turn: whether another program is using the GPU. If so, it has been given some seconds
 * to finish, and is_busy says whether it is still there. */
bool kb_device_access_poll_load(kb_device_access *access);

/* Just after a timing: adds the GPU's state to a verdict's details. */
void kb_device_access_describe(kb_device_access *access, kb_details *details);

#endif
