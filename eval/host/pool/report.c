/* Words a rejection twice, for people and for models, and records measurements. */
#include "eval/host/pool/report.h"

#include <math.h>

#include "base/text.h"

enum {
    LONGEST_MESSAGE = 6000
};

static const char *failure_in_general(kb_status status)
{
    switch (status) {
    case KB_STATUS_WRONG:
        return "its results are wrong";
    case KB_STATUS_CRASH:
        return "it crashes";
    case KB_STATUS_TIMEOUT:
        return "it does not finish in time";
    case KB_STATUS_COMPILE:
        return "it does not compile";
    default:
        return "it cannot be launched";
    }
}

int kb_report_reject(kb_report *report, kb_status status, const kb_size *size, const char *message)
{
    kb_span text = kb_span_trim(kb_span_of(message));
    kb_buffer printable = {0};
    kb_text_add_printable(&printable, (kb_span){text.data, KB_MIN(text.size, LONGEST_MESSAGE)});
    if (text.size > LONGEST_MESSAGE)
        kb_buffer_puts(&printable, "\n(and more)");

    free(report->message);
    free(report->feedback);
    report->verdict.status = status;
    report->verdict.time_us = NAN;
    report->verdict.error_us = NAN;
    report->message = kb_buffer_take(&printable);
    report->feedback = NULL;
    if (size && size->kind == KB_SIZE_HIDDEN)
        report->feedback = kb_format("%s at a size that is not shown; it must handle any size, "
                                     "whether tiny, ragged or long",
                                     failure_in_general(status));
    return KB_EREJECTED;
}

void kb_report_add_measurement(kb_report *report, size_t size, const kb_timing *timing)
{
    bool rejected = kb_report_is_rejected(report);
    bool timed = timing && !rejected;
    kb_measurement_event measurement = {
        .size = (int32_t)size,
        .status = rejected ? report->verdict.status : KB_STATUS_OK,
        .time_us = timed ? timing->time_us.mean : NAN,
        .error_us = timed ? timing->time_us.error : NAN,
        .samples = timed ? timing->samples : 0,
    };
    KB_EACH (estimated, report->measurements) {
        if (estimated->size != measurement.size || timing || estimated->samples != KB_SIM_ESTIMATED)
            continue;
        estimated->samples = KB_SIM_ESTIMATED_AND_CHECKED;
        *estimated = rejected ? measurement : *estimated;
        return;
    }
    KB_PUSH(report->measurements, measurement);
}

void kb_report_reset(kb_report *report)
{
    free(report->message);
    free(report->feedback);
    kb_details_free(&report->details);
    report->message = NULL;
    report->feedback = NULL;
    report->measurements.count = 0;
    report->verdict.status = KB_STATUS_PENDING;
}

bool kb_report_is_rejected(const kb_report *report)
{
    return report->verdict.status > KB_STATUS_OK;
}
