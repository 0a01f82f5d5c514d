/* Gives a kernel its profile: from the GPU's counters, or else from the sim device, or else from
 * the roofline alone. */
#include <math.h>

#include "base/clock.h"
#include "eval/host/eval.h"
#include "eval/host/pool/compile.h"
#include "eval/host/triage/profiler.h"
#include "eval/protocol/sim_gpus.h"
#include "spec/kernel/config.h"

enum {
    MOST_LAUNCHES_TO_PROFILE_ALL = 2
};

static double percent_of(double rate, double peak)
{
    return peak > 0 ? 100 * rate / peak : NAN;
}

kb_profile *kb_bottleneck_from_roofline(const kb_device_facts *device, const kb_size *size,
                                        double time_us)
{
    double bandwidth = 1e6 * size->bytes / time_us;
    double flops = 1e6 * size->flops / time_us;
    double memory_percent = percent_of(bandwidth, device->copy_bandwidth);
    double sm_percent = percent_of(flops, device->peak_flops);
    kb_profile *profile = kb_profile_new((kb_utilization){sm_percent, memory_percent, true});
    if (kb_device_is_cpu(device))
        profile->bottleneck = KB_BOTTLENECK_UNKNOWN;
    kb_profile_add_metric(profile, "Bandwidth, GB/s", bandwidth / 1e9);
    kb_profile_add_metric(profile, "Of copy bandwidth %", memory_percent);
    kb_profile_add_metric(profile, "Arithmetic, GFLOP/s", flops / 1e9);
    kb_profile_add_metric(profile, "Of float32 peak %", sm_percent);
    kb_profile_add_metric(profile, "Flops per byte", size->flops / size->bytes);
    return profile;
}

/* Gives NULL if the simulation has failed, or if its result is no longer wanted. */
static kb_result *await_result(kb_queue *inbox, const kb_client *client)
{
    kb_result *result = NULL;
    for (bool has_failed = false; !result && !has_failed && !kb_client_has_cancelled(client);) {
        kb_message *message = kb_queue_pop(inbox, kb_clock_now() + KB_CANCEL_CHECK_SECONDS);
        if (!message)
            continue;
        has_failed = message->kind == KB_MESSAGE_DEVICE_FAILED;
        result = message->result;
        message->result = NULL;
        kb_message_free(message);
    }
    return result;
}

/* The simulation stands for the same GPU if it knows that one, and otherwise for its default. */
static kb_label sim_like(const kb_device_facts *device)
{
    for (size_t i = 0; i < KB_SIM_GPU_COUNT; i++) {
        if (strstr(device->name, kb_sim_gpus[i].title))
            return kb_label_format("sim:%s", kb_sim_gpus[i].model);
    }
    return (kb_label){"sim"};
}

/* The sim device gets the pool's own settings, so that it confines the kernel in the same way. */
static kb_result *simulate(const kb_triage_subject *subject)
{
    const kb_task_context *context = subject->context;
    const kb_kernel *kernel = subject->build->kernel;
    kb_queue *inbox = kb_queue_new();
    kb_label spec = sim_like(context->facts);
    kb_evaluator_request request = {spec.text, context->task, &context->pool->settings, inbox,
                                    .cancel = &context->client.is_closing};
    kb_evaluator *evaluator;
    kb_result *result = NULL;
    kb_error ignored;
    if (kb_eval_open(&evaluator, &request, &ignored) == KB_OK) {
        char *config = kb_config_format(kernel, &subject->build->config);
        evaluator->submit(evaluator, &(kb_job){.kind = KB_JOB_EVALUATE,
                                               .file = kernel->file,
                                               .source = kernel->source,
                                               .config = config,
                                               .best_us = NAN});
        result = await_result(inbox, &context->client);
        evaluator->close(evaluator);
        free(config);
    }
    kb_queue_free(inbox, kb_message_free);
    return result;
}

/* The class and the rates come from the GPU's own time, and only the findings from the simulation.
 */
static void add_simulated_findings(kb_profile *profile, const kb_triage_subject *subject)
{
    kb_result *result = simulate(subject);
    kb_profile *simulated = result ? result->report.details.profile : NULL;
    if (simulated) {
        profile->simulated = simulated->simulated;
        profile->findings = simulated->findings;
        profile->lines = simulated->lines;
        simulated->simulated = NULL;
        simulated->findings = (kb_findings){0};
        simulated->lines = (kb_line_costs){0};
    }
    kb_result_free(result);
}

static bool has_few_launches(const kb_task_context *context, const kb_build *build)
{
    for (size_t size = 0; size < context->task->sizes.count; size++) {
        if (kb_build_count_launches(build, context, size) > MOST_LAUNCHES_TO_PROFILE_ALL)
            return false;
    }
    return true;
}

/* Among many launches, the profiler has to be told which ones matter, and that is known only later.
 */
kb_profiler *kb_triage_prepare(const kb_task_context *context, const kb_build *build)
{
    kb_profiler *profiler = NULL;
    kb_error ignored;
    if (context->pool->gives_profile && !context->pool->is_exclusive &&
        has_few_launches(context, build))
        kb_profiler_start(&profiler, context, build, NULL, &ignored);
    return profiler;
}

void kb_triage_profile(const kb_triage_subject *subject)
{
    kb_profiler *prepared = subject->profiler;
    const kb_task_context *context = subject->context;
    kb_details *details = &subject->report->details;
    if (details->profile || isnan(subject->time_us))
        return;
    kb_profiler *late = NULL;
    kb_profile *profile = NULL;
    kb_error err;
    if (prepared || kb_profiler_start(&late, context, subject->build, details, &err) == KB_OK)
        kb_profiler_measure(&profile, prepared ? prepared : late, subject, &err);
    kb_profiler_free(late);
    if (!profile) {
        profile = kb_bottleneck_from_roofline(
            context->facts, &context->task->sizes.items[subject->size], subject->time_us);
        profile->why_estimated = kb_strdup(err.message);
    }
    if (profile->is_estimated && !kb_device_is_cpu(context->facts) &&
        !subject->build->kernel->is_python)
        add_simulated_findings(profile, subject);
    details->profile = profile;
}
