#include "tests/support/fake_evaluator.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "spec/kernel/config.h"

static double time_of(const char *source, const char *config, bool confirming, double weight)
{
    const char *word = confirming ? strstr(source, "truly=") : NULL;
    if (!word)
        word = strstr(source, "time=");
    double time_us = word ? strtod(strchr(word, '=') + 1, NULL) : NAN;
    kb_span rest = kb_span_of(config);
    kb_span name;
    for (int64_t value; kb_config_next(&name, &value, &rest);)
        time_us += weight * (double)value;
    return time_us;
}

static void evaluate(kb_report *report, const fake_evaluator *self, const char *source,
                     const char *config, bool confirming)
{
    double weight = self->slowness > 1 && strstr(source, "contrary") ? -1 : 1;
    double time_us = self->slowness * time_of(source, config, confirming, weight);
    if (isnan(time_us) || strstr(source, "wrong") || (confirming && strstr(source, "cheat"))) {
        report->verdict.status = KB_STATUS_WRONG;
        report->message = kb_strdup("at N=4099: y[3] is 0, not 1");
        report->feedback = kb_strdup("it is wrong at a hidden size");
        return;
    }
    report->verdict.status = KB_STATUS_OK;
    report->verdict.time_us = time_us;
    for (size_t size = 0; size < self->task->sizes.count; size++) {
        kb_measurement_event measured = {.size = (int32_t)size, .status = KB_STATUS_OK};
        measured.time_us = time_us;
        KB_PUSH(report->measurements, measured);
    }
}

static void submit(kb_evaluator *evaluator, const kb_job *job)
{
    fake_evaluator *self = (fake_evaluator *)evaluator;
    self->jobs[job->kind]++;
    self->rival_us = job->rival_us;
    if (self->failure) {
        kb_post_text(self->outbox, KB_MESSAGE_DEVICE_FAILED, job->ticket, self->failure);
        return;
    }
    kb_result *result = kb_result_new();
    evaluate(&result->report, self, job->source, job->config, job->kind != KB_JOB_EVALUATE);
    if (job->kind == KB_JOB_INSPECT && self->inspection) {
        cJSON *json = cJSON_Parse(self->inspection);
        result->report.details = kb_details_from_json(json);
        cJSON_Delete(json);
    }
    /* Its baseline is slow to compile, so only a job that waits for it learns its time. */
    if (job->kind == KB_JOB_CONFIRM && self->task->baseline.text && job->patience == 0) {
        result->report.details.baseline_us = 1;
        result->rival.details.baseline_us = 1;
    }
    if (job->rival_source && result->report.verdict.status == KB_STATUS_OK) {
        evaluate(&result->rival, self, job->rival_source, job->rival_config, true);
        result->gain = result->rival.verdict.time_us / result->report.verdict.time_us;
        result->least_gain = result->gain;
    }
    kb_post_result(self->outbox, job->ticket, result);
}

static void close_nothing(kb_evaluator *evaluator)
{
    (void)evaluator;
}

static void release(kb_evaluator *evaluator)
{
    free(evaluator);
}

static const kb_device_facts fast_device = {
    .name = "Fast GPU",
    .spec = "fast",
    .kind = "cuda",
    .sm_count = 4,
    .warp_size = 32,
};

fake_evaluator fake_evaluator_make(const kb_task *task, kb_queue *outbox)
{
    return (fake_evaluator){
        .port = {.device = &fast_device, .capacity = 16, .submit = submit, .close = close_nothing},
        .facts = fast_device,
        .task = task,
        .outbox = outbox,
        .slowness = 1,
    };
}

int fake_evaluator_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    while (strcmp(request->spec, "never") == 0 && !atomic_load(request->cancel))
        kb_clock_sleep(0.001);
    bool is_slow = strcmp(request->spec, "slow") == 0;
    if (!is_slow && strcmp(request->spec, "fast") != 0)
        return kb_fail(err, KB_ENOTFOUND, "there is no device '%s'", request->spec);

    fake_evaluator *self = KB_NEW(fake_evaluator);
    *self = fake_evaluator_make(request->task, request->inbox);
    self->port.device = &self->facts;
    self->port.close = release;
    if (is_slow) {
        self->facts.name = "Slow GPU";
        self->facts.spec = "slow";
        self->slowness = 2;
    }
    *out = &self->port;
    return KB_OK;
}
