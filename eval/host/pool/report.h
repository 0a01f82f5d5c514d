/* Writes a kernel's measurements and its rejection into its report.
 *
 * Throughout the pool, a step that finds a kernel at fault returns KB_EREJECTED, which ends the
 * work on that kernel like any other failure. The job then has a result, and has not failed. */
#ifndef KB_EVAL_HOST_POOL_REPORT_H
#define KB_EVAL_HOST_POOL_REPORT_H

#include "base/stats.h"
#include "core/ports/evaluator.h"

typedef struct {
    kb_estimate time_us;
    int samples;
} kb_timing;

/* Returns KB_EREJECTED. `size` is where the fault showed, or NULL. If that size is hidden, a model
 * is told only what kind of fault it was. */
int kb_report_reject(kb_report *report, kb_status status, const kb_size *size, const char *message);

/* Records how the kernel fared at a size. `timing` is NULL for a size that was only checked. A
 * check that follows the sim device's estimate joins that measurement. */
void kb_report_add_measurement(kb_report *report, size_t size, const kb_timing *timing);

void kb_report_reset(kb_report *report); /* Makes it pending again, with nothing measured. */

/* Tells which of a result's two kernels a rejection was about. */
bool kb_report_is_rejected(const kb_report *report);

#endif
