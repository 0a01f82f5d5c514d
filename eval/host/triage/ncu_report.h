/* Makes a profile from the report that Nsight Compute has written. */
#ifndef KB_EVAL_HOST_TRIAGE_NCU_REPORT_H
#define KB_EVAL_HOST_TRIAGE_NCU_REPORT_H

#include "core/details.h"
#include "spec/device.h"

typedef struct {
    const char *details_page;

    /* Gives the source page of the launch with this id, which the caller frees. */
    char *(*read_source_page)(const char *id, void *payload);
    void *payload;

    const char *file; /* The kernel's own, as it was compiled. */
    const kb_task *task;
    const kb_device_facts *device;
    const kb_details *launches; /* What the evaluator knows of them, and may have timed. */
    double time_us;             /* Of the whole kernel. */
} kb_ncu_report;

/* It fails with ncu's own message if nothing was measured. The caller frees *out. */
int kb_ncu_report_profile(kb_profile **out, const kb_ncu_report *report, kb_error *err);

/* Gives "scan" for "void ns::scan<4>(float *)", which is how ncu picks kernels. */
kb_span kb_plain_function_name(kb_span name);

/* Whether a launch with this share of the time is worth the half second that its profile takes. */
bool kb_launch_is_worth_profiling(double share);

#endif
