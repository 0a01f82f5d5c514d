/* An overview of a program that is being made faster: where its time goes, how far each kernel has
 * come, and what that is worth to the whole. The screen, `show` and the report all display it. */
#ifndef KB_CORE_ANALYSIS_OVERVIEW_H
#define KB_CORE_ANALYSIS_OVERVIEW_H

#include "base/json.h"
#include "base/text.h"

typedef enum {
    KB_KERNEL_CAPTURING,
    KB_KERNEL_NO_TASK,
    KB_KERNEL_QUEUED, /* Its search has not begun, or will get more of the budget. */
    KB_KERNEL_SEARCHING,
    KB_KERNEL_PAUSED,
    KB_KERNEL_WAITING, /* Its search needs replies from a folder: model. */
    KB_KERNEL_FAILED,
    KB_KERNEL_SEARCHED,
    KB_KERNEL_KEPT, /* The proof has left its result in the user's files. */
    KB_KERNEL_NOT_KEPT,
} kb_kernel_stage;

extern const char *const kb_kernel_stage_names[];

/* It owns its strings. */
typedef struct {
    char *name;
    char *task; /* The name of its task, or NULL. */
    char *note; /* Why it has no task, failed or was not kept, or where it was kept; or NULL. */
    kb_kernel_stage stage;
    int64_t calls;
    double time_us;    /* Of all its calls in one run of the original program. */
    double share;      /* Of the time of all kernels, from 0 to 1. */
    double wall_share; /* Of the time of the whole run. */

    bool has_session;
    int32_t spent;
    double speedup;     /* NaN until its search has a best. */
    double limit_share; /* May be NaN. */
} kb_overview_kernel;

/* The speed-up of the whole program as the proof measured it, with its 95% interval. */
typedef struct {
    double speedup; /* NaN if it was not measured. */
    double low;
    double high;
} kb_measured_gain;

typedef struct {
    char *command; /* As a shell would take it. */
    char *device;  /* The one on which the searches ran, or NULL. */
    bool is_cpu;
    bool is_sim;
    double wall_s; /* Of the original program. Both are 0 until it has run. */
    double gpu_s;
    KB_ARRAY(kb_overview_kernel) kernels; /* The costliest first. */
    double budget;                        /* Samples for all searches together; may be NaN. */

    bool is_proved; /* A proof of the searches' present results has succeeded. */
    kb_measured_gain wall_gain;
    kb_measured_gain gpu_gain;
} kb_overview;

kb_overview kb_overview_empty(void);
kb_overview kb_overview_copy(const kb_overview *overview);
void kb_overview_free(kb_overview *overview); /* Leaves it empty. */

kb_overview_kernel *kb_overview_find(const kb_overview *overview, const char *task); /* Or NULL. */

/* Whether a table that cannot scroll shows the kernel. It leaves out the small ones with no task.
 */
bool kb_overview_is_listed(const kb_overview *overview, const kb_overview_kernel *kernel);

bool kb_overview_has_gain(const kb_overview *overview); /* Some search has found a faster kernel. */
int32_t kb_overview_spent(const kb_overview *overview);

/* The share of a kernel's own time that its result saves. It is 0 if that was not kept. */
double kb_overview_saving(const kb_overview_kernel *kernel);

/* The share of the whole run's time that it saves, as "12.5%"; or "-" before there is a result. */
kb_label kb_overview_worth(const kb_overview_kernel *kernel);

/* Sentences about the whole program, one to a line. The caller frees them. */
char *kb_overview_describe(const kb_overview *overview);
char *kb_overview_describe_kernel(const kb_overview_kernel *kernel);

cJSON *kb_overview_to_json(const kb_overview *overview);

#endif
