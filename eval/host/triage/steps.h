/* The steps of triage, and what they share. */
#ifndef KB_EVAL_HOST_TRIAGE_STEPS_H
#define KB_EVAL_HOST_TRIAGE_STEPS_H

#include "eval/host/pool/runner.h"
#include "eval/host/triage/triage.h"
#include "spec/occupancy.h"

typedef struct {
    const kb_task_context *context;
    const kb_build *build;
    kb_report *report;     /* The kernel has been accepted, and the steps add to its details. */
    size_t size;           /* The timed size that counts most. */
    double time_us;        /* The time at that size; NaN if nothing is to run. */
    kb_profiler *profiler; /* NULL unless one has been started ahead. */
} kb_triage_subject;

void kb_triage_launches(const kb_triage_subject *subject);
void kb_triage_profile(const kb_triage_subject *subject); /* Outside a turn. */

/* A run that does not count: in a worker of its own, and with a report of its own. */
typedef struct {
    kb_runner runner;
    kb_result *result;
    kb_loaded_kernel loaded;
    char *log_path; /* For a tool to write to; the worker cannot. */
} kb_tool_run;

/* Set runner.worker's `tool` before the first step. */
void kb_tool_run_init(kb_tool_run *tool_run, const kb_task_context *context, const kb_build *build);

/* These fail for the kernel's faults as for any other. */
int kb_tool_run_load_kernel(kb_tool_run *tool_run, kb_error *err);
int kb_tool_run_round(kb_tool_run *tool_run, const kb_round *round, kb_error *err);

/* Releases it, and appends the tool's log unless `log` is NULL. */
void kb_tool_run_end(kb_buffer *log, kb_tool_run *tool_run);

/* The caller frees it. */
kb_profile *kb_bottleneck_from_roofline(const kb_device_facts *device, const kb_size *size,
                                        double time_us);

typedef enum {
    KB_SANITIZER_CLEAN,        /* It ran to its end, and found no error. */
    KB_SANITIZER_FAULT,        /* A bad access or a race, in a kernel. */
    KB_SANITIZER_INCONCLUSIVE, /* Anything else, which says nothing about the kernel. */
} kb_sanitizer_result;

/* Appends the first fault, or the tool's error message if it made one. */
kb_sanitizer_result kb_sanitizer_read_log(kb_buffer *out, const char *log);

#endif
