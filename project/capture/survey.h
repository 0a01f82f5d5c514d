/* What the injected library saw in one run of a program, gathered from the logs of its processes.
 */
#ifndef KB_PROJECT_CAPTURE_SURVEY_H
#define KB_PROJECT_CAPTURE_SURVEY_H

#include "base/hash.h"
#include "base/span.h"
#include "project/capture/facts.h"

typedef struct {
    uint64_t name; /* The hash of its symbol. */
    char *symbol;
    char *caller; /* The program or the shared library that launches it; NULL if unknown. */
    int64_t runs;
    double time_us;
} kb_surveyed_kernel;

/* A launch with its arguments. The program may make the very same one many times. */
typedef struct {
    kb_launch_fact fact;
    kb_parameter_fact *parameters;
    kb_pointer_fact *pointers;
    unsigned char *bytes;
    uint32_t process;
    int64_t calls;
    double time_us; /* Of all of them. */
} kb_surveyed_launch;

typedef struct {
    uint32_t launch;  /* An index into the survey's launches. */
    uint32_t earlier; /* How many calls of the same kernel its process made before. */
    float time_us;    /* 0 in a graph. */
} kb_surveyed_call;

typedef struct {
    uint64_t start_ns;
    uint64_t end_ns;
} kb_busy_time;

/* Empty when zeroed. */
typedef struct {
    KB_ARRAY(kb_surveyed_kernel) kernels;
    KB_ARRAY(kb_surveyed_launch) launches;
    KB_ARRAY(kb_surveyed_call) calls;    /* Each process's are together, and in their order. */
    KB_ARRAY(kb_recorded_fact) recorded; /* Here too, `launch` is an index into the launches. */
    KB_ARRAY(kb_busy_time) busy;
    kb_map kernel_of_name; /* Holds 1 + the index. */
    uint32_t process_count;
    char *problem; /* Why some process could not be watched, or not fully; else NULL. */
} kb_program_survey;

/* Adds one process. A log may be cut short, so the reading ends at the first fact that is not
 * whole or not sound. */
void kb_survey_add_log(kb_program_survey *survey, kb_span log);
void kb_survey_free(kb_program_survey *survey); /* Leaves it empty. */

const kb_surveyed_kernel *kb_survey_find(const kb_program_survey *survey,
                                         uint64_t name); /* Or NULL. */

/* The pointer at this offset among the parameters, or NULL if those bytes are no known address. */
const kb_pointer_fact *kb_launch_pointer(const kb_surveyed_launch *launch, uint32_t offset);

double
kb_survey_busy_seconds(kb_program_survey *survey); /* The time during which any kernel ran. */

#endif
