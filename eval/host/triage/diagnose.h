/* Turns the counters of one launch into findings. docs/triage.md describes the rules. */
#ifndef KB_EVAL_HOST_TRIAGE_DIAGNOSE_H
#define KB_EVAL_HOST_TRIAGE_DIAGNOSE_H

#include "core/details.h"
#include "eval/host/triage/counters.h"

typedef struct {
    const double *metrics; /* By kb_metric. */
    const kb_instructions *instructions;
    double share;    /* Of the whole kernel's time. */
    int launch_line; /* 0 if it has no `//@ launch` line. */
    int sm_count;
    int max_threads_per_sm;
    bool may_use_tensor_cores; /* The task's types or its precision allow them. */
    bool needs_float64;
} kb_profiled_launch;

/* Adds to the profile's findings and to its costs by line. */
void kb_diagnose(kb_profile *profile, const kb_profiled_launch *launch);

#endif
