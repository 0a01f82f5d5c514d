/* What the engine needs of something that compiles, checks and times kernels. eval/ provides it.
 * An evaluator serves one task. Any number may be open on one device, which they then share. */
#ifndef KB_CORE_PORTS_EVALUATOR_H
#define KB_CORE_PORTS_EVALUATOR_H

#include <stdatomic.h>

#include "base/settings.h"
#include "base/thread.h"
#include "core/details.h"
#include "core/session/event.h"

typedef enum {
    KB_JOB_EVALUATE, /* The quick evaluation, for every trial. */
    KB_JOB_CONFIRM,  /* A confirmation: a fresh process, fresh inputs, and pairs with any rival. */
    KB_JOB_INSPECT,  /* A confirmation that also gives the assembly and a profile, as details. */
    KB_JOB_COMPILE,  /* Runs nothing. It gives the resources and the assembly, and no time. */
    KB_JOB_PROBE,    /* The source is a whole program. Its output is the report's message. */
} kb_job_kind;

typedef struct {
    uint64_t ticket; /* Comes back with every message about the job. */
    kb_job_kind kind;
    bool urgent;      /* Goes ahead of what is queued. */
    const char *file; /* For messages. */
    const char *source;
    const char *config;
    const char *rival_source; /* NULL for none. */
    const char *rival_file;   /* NULL for KB_KERNEL_FILE. */
    const char *rival_config;
    double rival_us; /* The rival's time so far. NaN or 0 if it has none. */
    double best_us;  /* A clear loser to this needs no fine timing. NaN if there is none. */

    /* A coding agent had a hand in the source. It then runs only in the sandbox, and since the
     * agent may have read the task, a confirmation also checks it at sizes that are drawn afresh.
     */
    bool is_from_agent;

    /* Above 0, a quick evaluation that has not begun after this many seconds is dropped. Its result
     * is then pending. A confirmation waits no longer than this for the time of the baseline. */
    double patience;
} kb_job;

extern const kb_field kb_job_fields[];

/* How one kernel fared. Its ids and texts are left for the engine to fill in. */
typedef struct {
    kb_verdict_event verdict;
    KB_ARRAY(kb_measurement_event) measurements;
    char *message;
    char *feedback; /* NULL if a model may see the message. */
    kb_details details;
} kb_report;

typedef struct {
    kb_report report;
    kb_report rival;   /* Pending unless the two were timed in pairs. */
    double gain;       /* The rival's time over this one's, from the pairs; else NaN. */
    double least_gain; /* The low end of its 95% interval. */
} kb_result;

kb_result *kb_result_new(void);         /* Pending, with every number unknown. */
void kb_result_free(kb_result *result); /* Accepts NULL. */

typedef struct kb_evaluator kb_evaluator;

struct kb_evaluator {
    const kb_device_facts *device;
    size_t capacity; /* How many jobs keep it busy. The engine holds the rest back. */

    /* Copies the job, and returns at once. Any number of ACTIVITY messages follow, and then one
     * RESULT; or DEVICE_FAILED, when the fault is not the kernel's and trying again did not help.
     */
    void (*submit)(kb_evaluator *evaluator, const kb_job *job);

    /* Drops unfinished jobs and frees the evaluator. It posts nothing afterwards. */
    void (*close)(kb_evaluator *evaluator);
};

typedef struct {
    const char *spec;            /* As given to --device; several have white space between. */
    const kb_task *task;         /* Outlives the evaluator. */
    const kb_settings *settings; /* Borrowed during the call only. */
    kb_queue *inbox;             /* Where messages go; NOTICEs may come while it opens. */
    const atomic_bool *cancel;   /* Optional: gives up the opening. */
    uint64_t ticket;             /* Marks the messages that are about the device, and no job. */
    const kb_job *only_job; /* Optional, and borrowed: the job to come, where no search follows. */
} kb_evaluator_request;

/* Returns once the device has run the task's reference; KB_EINPUT if the task is at fault. */
typedef int (*kb_evaluator_open)(kb_evaluator **out, const kb_evaluator_request *request,
                                 kb_error *err);

#endif
