/* The verdict on one file, as text and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "app/check/check.h"
#include "app/print.h"
#include "app/summary.h"
#include "eval/host/options.h"
#include "spec/kernel/source.h"

typedef struct {
    const char *file;
    const kb_task *task;
    const kb_device_facts *device;
    const kb_result *result;
    const char *source;
    double speedup;
    bool wants_assembly;
    bool wants_profile;
    bool is_compiled_only;
    bool is_checked_only;
} checked_kernel;

static cJSON *json_of(const checked_kernel *found)
{
    const kb_report *report = &found->result->report;
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "file", found->file);
    kb_json_add_string(object, "status", kb_status_names[report->verdict.status]);
    kb_json_add_string(object, "message", report->message ? report->message : "");
    kb_json_add_string(object, "device", found->device->name);
    cJSON_AddBoolToObject(object, "is_cpu", kb_device_is_cpu(found->device));
    cJSON_AddBoolToObject(object, "is_estimate", kb_device_is_sim(found->device));
    cJSON_AddBoolToObject(object, "compile_only", found->is_compiled_only);
    kb_json_add_number(object, "time_us", report->verdict.time_us);
    kb_json_add_number(object, "error_us", report->verdict.error_us);
    kb_json_add_number(object, "speedup", found->speedup);
    kb_json_add_hash(object, "binary", report->verdict.binary);
    kb_json_add_number(object, "limit_us", kb_device_limit_us(found->device, found->task));
    cJSON *measurements = cJSON_AddArrayToObject(object, "measurements");
    KB_EACH (measured, report->measurements) {
        cJSON *item = kb_json_append_object(measurements);
        kb_json_add_string(item, "size", found->task->sizes.items[measured->size].label);
        kb_json_add_string(item, "status", kb_status_names[measured->status]);
        kb_json_add_number(item, "time_us", measured->time_us);
        kb_json_add_number(item, "error_us", measured->error_us);
        kb_json_add_integer(item, "samples", measured->samples);
    }
    cJSON_AddItemToObject(object, "details", kb_details_to_json(&report->details));
    return object;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static kb_label bytes_label(int64_t bytes)
{
    return bytes < 0 ? (kb_label){"-"} : kb_label_bytes((double)bytes);
}

static kb_label registers_label(const kb_launch_details *launch)
{
    if (launch->scalar_registers > 0)
        return kb_label_format("%" PRId64 "+%" PRId64, launch->registers, launch->scalar_registers);
    return launch->registers < 0 ? (kb_label){"-"} : kb_label_format("%" PRId64, launch->registers);
}

static kb_label occupancy_label(const kb_launch_details *launch)
{
    const char *cause = or_empty(launch->limited_by);
    if (launch->count == 0 || isnan(launch->occupancy))
        return (kb_label){"-"};
    return kb_label_format("%.0f%%%s%s", 100 * launch->occupancy, *cause ? ", held by " : "",
                           cause);
}

static void print_row(const char *kernel, const char *time, const char *registers,
                      const char *shared, const char *spills, const char *occupancy)
{
    kb_print(stdout, "  %-20s %9s %9s %9s %7s  %s\n", kernel, time, registers, shared, spills,
             occupancy);
}

static void print_launches(const kb_details *details)
{
    if (details->launches.count == 0)
        return;
    kb_print(stdout, "launches at %s\n", or_empty(details->size));
    bool is_amd = details->launches.items[details->launches.count - 1].scalar_registers > 0;
    print_row("kernel", "time", is_amd ? "VGPR+SGPR" : "regs", is_amd ? "LDS" : "shared", "spills",
              "occupancy");
    KB_EACH (launch, details->launches) {
        const char *kernel = or_empty(launch->kernel);
        kb_label repeated = kb_label_format("%s x%d", kernel, launch->count);
        print_row(launch->count > 1 ? repeated.text : kernel, kb_label_time(launch->time_us).text,
                  registers_label(launch).text, bytes_label(launch->shared_bytes).text,
                  bytes_label(launch->spill_bytes).text, occupancy_label(launch).text);
    }
}

static void print_metrics(const kb_profile *profile)
{
    kb_print(stdout, "bottleneck: %s%s%s\n", kb_bottleneck_names[profile->bottleneck],
             profile->kernel ? ", in " : "", or_empty(profile->kernel));
    KB_EACH (metric, profile->metrics)
        kb_print(stdout, "  %-24s %10.2f\n", metric->name, metric->value);
}

static void print_findings(const kb_profile *profile, const char *source)
{
    kb_buffer text = {0};
    kb_profile_describe(&text, profile, source);
    kb_print(stdout, "%s: %s", kb_profile_has_diagnosis(profile) ? "findings" : "profile",
             text.data);
    kb_buffer_free(&text);
}

static void print_remark(const char *heading, const char *text)
{
    if (text && *text)
        kb_print(stdout, "%s: %s\n", heading, text);
}

static void print_details(const checked_kernel *found)
{
    const kb_details *details = &found->result->report.details;
    double time_us = found->result->report.verdict.time_us;
    print_launches(details);
    if (details->profile && found->wants_profile)
        print_metrics(details->profile);
    if (details->profile)
        print_findings(details->profile, found->source);
    if (details->baseline_us > 0 && time_us > 0)
        kb_print(stdout, "baseline: %s; this kernel runs at %sx its speed\n",
                 kb_label_time(details->baseline_us).text,
                 kb_label_ratio(details->baseline_us / time_us).text);
    print_remark("baseline", details->baseline_error);
    print_remark("sanitizer", details->sanitizer);
    print_remark("warning", details->compiler_warning);
    print_remark("warning", details->why_too_fast);
    print_remark("warning", details->is_busy ? "another process was using the GPU" : NULL);
    print_remark("warning", details->is_throttled ? "the GPU was throttled" : NULL);
}

static void print_listing(const char *heading, const char *text, const char *if_none)
{
    if (text && *text)
        kb_print(stdout, "--- %s ---\n%s\n", heading, text);
    else
        kb_print(stdout, "no %s: %s\n", heading, if_none);
}

static void print_assembly(const kb_details *details, const kb_device_facts *device)
{
    if (kb_device_is_amd(device)) {
        print_listing("assembly", details->assembly, "it takes comgr, from ROCm");
        return;
    }
    if (kb_device_is_cpu(device)) {
        kb_print(stdout, "no PTX or SASS: the %s device compiles for the host\n", device->kind);
        return;
    }
    print_listing("PTX", details->ptx, "the compiler kept none");
    print_listing("SASS", details->sass, "it takes nvdisasm or cuobjdump, from the CUDA toolkit");
}

/* A kernel with a host function has no `//@ launch` lines, and is built by nvcc or hipcc. */
static const char *compiler_of(const checked_kernel *found)
{
    const kb_details *details = &found->result->report.details;
    if (details->compiler_warning) /* Only a launch form that NVRTC has left to nvcc has one. */
        return "nvcc";
    if (details->launches.count == 0 || details->launches.items[0].count > 0 ||
        kb_device_is_cpu(found->device))
        return found->device->compiler;
    return kb_device_is_amd(found->device) ? "hipcc" : "nvcc";
}

static void print_text(const checked_kernel *found)
{
    const kb_report *report = &found->result->report;
    kb_print(stdout, "%s %s %s\n", found->file, found->is_compiled_only ? "for" : "on",
             found->device->name);
    KB_EACH (measured, report->measurements) {
        kb_print(stdout, "  %-28s %s", found->task->sizes.items[measured->size].label,
                 kb_status_names[measured->status]);
        if (measured->time_us > 0 && kb_device_is_sim(found->device))
            kb_print(stdout, "  %s, estimated", kb_label_time(measured->time_us).text);
        else if (measured->samples > 0)
            kb_print(stdout, "  %s +/- %.1f%% over %s", kb_label_time(measured->time_us).text,
                     100 * measured->error_us / measured->time_us,
                     kb_label_counted(measured->samples, "run", "runs").text);
        kb_print(stdout, "\n");
    }
    if (report->verdict.status != KB_STATUS_OK) {
        kb_print(stdout, "%s: %s\n", kb_status_names[report->verdict.status], report->message);
        return;
    }
    bool is_plain_cpu = kb_device_is_cpu(found->device) && !kb_device_is_sim(found->device);
    if (is_plain_cpu && report->measurements.count < found->task->sizes.count)
        kb_print(stdout, "  (the cpu device leaves the other time sizes out)\n");
    if (found->wants_assembly)
        print_assembly(&report->details, found->device);
    print_details(found);
    if (found->is_compiled_only) {
        if (kb_source_is_python(found->source))
            kb_print(stdout,
                     "ok: all that a call without data reaches compiles; nothing was run\n");
        else
            kb_print(stdout, "ok: %s compiles it; nothing was run\n", compiler_of(found));
        return;
    }
    if (found->is_checked_only) {
        kb_print(stdout, "ok: the answers are right; nothing was timed\n");
        return;
    }
    kb_label time =
        kb_describe_time(report->verdict.time_us, found->speedup, found->device, found->task);
    kb_print(stdout, "ok: %s\n", time.text);
}

static checked_kernel facts_of(const kb_checked *checked, const kb_checker *checker)
{
    const kb_settings *settings = checker->request->settings;
    return (checked_kernel){
        .file = checked->file,
        .task = checker->task,
        .device = checker->evaluator->device,
        .result = checked->result,
        .speedup = checked->speedup,
        .wants_assembly = kb_setting_flag(settings, &kb_option_asm),
        .wants_profile = kb_setting_flag(settings, &kb_option_profile),
        .is_compiled_only = kb_setting_flag(settings, &kb_option_compile_only),
        .is_checked_only = kb_setting_flag(settings, &kb_option_no_timing),
        .source = checked->source,
    };
}

void kb_checked_print(const kb_checked *checked, const kb_checker *checker)
{
    checked_kernel found = facts_of(checked, checker);
    print_text(&found);
}

cJSON *kb_checked_to_json(const kb_checked *checked, const kb_checker *checker)
{
    checked_kernel found = facts_of(checked, checker);
    return json_of(&found);
}
