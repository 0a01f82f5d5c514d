#include "core/ports/evaluator.h"

#include <math.h>

static const char *const job_kind_names[] = {"evaluate", "confirm", "inspect",
                                             "compile",  "probe",   NULL};

const kb_field kb_job_fields[] = {
    KB_FIELD(kb_job, ticket, HASH),         KB_ENUM_FIELD(kb_job, kind, job_kind_names),
    KB_FIELD(kb_job, urgent, BOOL),         KB_FIELD(kb_job, file, STRING),
    KB_FIELD(kb_job, source, STRING),       KB_FIELD(kb_job, config, STRING),
    KB_FIELD(kb_job, rival_source, STRING), KB_FIELD(kb_job, rival_file, STRING),
    KB_FIELD(kb_job, rival_config, STRING), KB_FIELD(kb_job, rival_us, REAL),
    KB_FIELD(kb_job, best_us, REAL),        KB_FIELD(kb_job, patience, REAL),
    KB_FIELD(kb_job, is_from_agent, BOOL),  {0},
};

kb_result *kb_result_new(void)
{
    kb_result *result = KB_NEW(kb_result);
    result->report.verdict = kb_no_verdict;
    result->rival.verdict = kb_no_verdict;
    result->gain = NAN;
    result->least_gain = NAN;
    return result;
}

static void free_report(kb_report *report)
{
    free(report->measurements.items);
    free(report->message);
    free(report->feedback);
    kb_details_free(&report->details);
}

void kb_result_free(kb_result *result)
{
    if (!result)
        return;
    free_report(&result->report);
    free_report(&result->rival);
    free(result);
}
