#include "eval/triage/triage.h"

#include <math.h>

#include "eval/pool/compile.h"
#include "eval/triage/subject.h"

static bool matters_more(const kb_size *size, const kb_size *other)
{
    return size->weight != other->weight ? size->weight > other->weight
                                         : size->footprint > other->footprint;
}

static void choose_size(kb_subject *subject)
{
    const kb_size *sizes = subject->site->task->sizes.items;
    KB_EACH (measured, subject->report->measurements) {
        bool is_chosen =
            isnan(subject->time_us) || matters_more(&sizes[measured->size], &sizes[subject->size]);
        if (measured->samples > 0 && is_chosen) {
            subject->size = (size_t)measured->size;
            subject->time_us = measured->time_us;
        }
    }
}

static void add_text(cJSON *details, const char *name, const char *text)
{
    if (text && *text)
        kb_json_add_string(details, name, text);
}

/* In a worker, because the tools read what a candidate made. */
static void add_assembly(const kb_subject *subject)
{
    const kb_site *site = subject->site;
    const kb_binary *binary = &subject->build->binary;
    kb_worker compiler = {.crew = &site->crew};
    kb_frame reply = {0};
    kb_error ignored;
    kb_span image = {binary->image.data, binary->image.size};
    if (kb_compile_start_worker(&compiler, site, &ignored) == KB_OK)
        kb_worker_call(&reply, &compiler, kb_request_new("disassemble"), image,
                       site->compile_timeout, &ignored);
    cJSON *details = subject->report->details;
    add_text(details, "ptx", binary->ptx ? binary->ptx : kb_json_string(reply.head, "ptx"));
    add_text(details, "sass", kb_json_string(reply.head, "sass"));
    add_text(details, "assembly", kb_json_string(reply.head, "assembly"));
    kb_frame_free(&reply);
    kb_worker_stop(&compiler);
}

static void inspect(const kb_subject *subject, kb_sharing *sharing)
{
    const kb_site *site = subject->site;
    kb_error ignored;
    if (kb_sharing_begin(sharing, &ignored) == KB_OK) {
        kb_triage_launches(subject);
        if (site->triage.profile)
            kb_triage_profile(subject);
    }
    kb_sharing_end(sharing);
    if (site->triage.assembly && !kb_device_is_cpu(site->facts))
        add_assembly(subject);
}

void kb_triage_describe(kb_report *report, const kb_site *site, const kb_build *build)
{
    kb_subject subject = {.site = site, .build = build, .report = report, .time_us = NAN};
    const kb_size *sizes = site->task->sizes.items;
    bool has_size = false;
    for (size_t i = 0; i < site->task->sizes.count; i++) {
        bool is_chosen = !has_size || matters_more(&sizes[i], &sizes[subject.size]);
        if (kb_device_times(site->facts, site->task, i) && is_chosen) {
            subject.size = i;
            has_size = true;
        }
    }
    if (!report->details)
        report->details = cJSON_CreateObject();
    kb_triage_launches(&subject);
    add_text(report->details, "remark", build->binary.remark);
    if (site->triage.assembly && !kb_device_is_cpu(site->facts))
        add_assembly(&subject);
}

int kb_triage_run(kb_result *result, kb_sharing *sharing, const kb_build *build, kb_job_kind kind,
                  kb_error *err)
{
    kb_report *report = &result->report;
    const kb_site *site = sharing->site;
    if (report->verdict.status != KB_STATUS_OK)
        return KB_OK;
    if (!report->details)
        report->details = cJSON_CreateObject();

    kb_subject subject = {.site = site, .build = build, .report = report, .time_us = NAN};
    choose_size(&subject);
    kb_triage_sanitize(&subject, sharing);
    if (report->verdict.status != KB_STATUS_OK)
        result->gain = result->least_gain = NAN;
    else if (kind == KB_JOB_INSPECT)
        inspect(&subject, sharing);
    if (atomic_load(&site->crew.closing))
        return kb_fail(err, KB_ECLOSED, "the evaluation was cancelled");
    return KB_OK;
}
