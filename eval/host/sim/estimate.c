#include "eval/host/sim/estimate.h"

#include <math.h>

#include "base/hash.h"
#include "eval/host/pool/report.h"
#include "eval/host/sim/diagnose.h"

/* Making the inputs of a large size from data can take this long. */
#define EXTRA_SECONDS 30.0

/* About what the cpu device takes for one access, basic block or flop. */
#define SECONDS_PER_EVENT 2e-9

enum {
    REMEMBERED = 256
};

struct kb_simulations {
    pthread_mutex_t mutex;
    uint64_t keys[REMEMBERED];
    cJSON *replies[REMEMBERED];
};

kb_simulations *kb_simulations_new(void)
{
    kb_simulations *memory = KB_NEW(kb_simulations);
    pthread_mutex_init(&memory->mutex, NULL);
    return memory;
}

void kb_simulations_free(kb_simulations *memory)
{
    if (!memory)
        return;
    for (size_t i = 0; i < REMEMBERED; i++)
        cJSON_Delete(memory->replies[i]);
    pthread_mutex_destroy(&memory->mutex);
    free(memory);
}

static uint64_t key_of(const kb_build *build, size_t size)
{
    uint64_t key = kb_hash(&build->config, sizeof build->config, size);
    key = kb_hash(build->watched.image.data, build->watched.image.size, key);
    return kb_hash_text(build->kernel->source, key);
}

/* The caller deletes the reply, which is NULL if there is none. */
static cJSON *recall(kb_simulations *memory, uint64_t key)
{
    pthread_mutex_lock(&memory->mutex);
    size_t place = key % REMEMBERED;
    cJSON *reply =
        memory->keys[place] == key ? cJSON_Duplicate(memory->replies[place], true) : NULL;
    pthread_mutex_unlock(&memory->mutex);
    return reply;
}

static void remember(kb_simulations *memory, uint64_t key, const cJSON *reply)
{
    pthread_mutex_lock(&memory->mutex);
    size_t place = key % REMEMBERED;
    cJSON_Delete(memory->replies[place]);
    memory->keys[place] = key;
    memory->replies[place] = cJSON_Duplicate(reply, true);
    pthread_mutex_unlock(&memory->mutex);
}

static int simulate(kb_frame *reply, kb_runner *runner, const kb_build *build, size_t size,
                    kb_error *err)
{
    *reply = (kb_frame){0};
    if (build->kernel->is_python)
        return kb_fail(err, KB_EUNSUPPORTED,
                       "its answers are right, but the sim device cannot estimate the time of a "
                       "Python kernel; use --device cpu");
    kb_simulations *memory = runner->context->simulations;
    uint64_t key = key_of(build, size);
    if ((reply->head = recall(memory, key)))
        return KB_OK;
    int status = kb_runner_load_task(runner, err);
    if (status != KB_OK)
        return status;
    cJSON *request = kb_runner_request(runner, "simulate", size);
    kb_request_add_kernel(request, build);
    kb_binary_to_json(request, &build->watched);
    kb_span image = {build->watched.image.data, build->watched.image.size};
    status = kb_worker_call(reply, &runner->worker, request, image,
                            runner->context->pool->run_timeout + EXTRA_SECONDS, err);
    if (status == KB_OK)
        remember(memory, key, reply->head);
    return status == KB_ENOMEM ? KB_EUNSUPPORTED : status;
}

/* The caller frees it. */
static char *describe_fault(const cJSON *fault, const kb_kernel *kernel)
{
    int line = (int)kb_json_integer(fault, "line");
    const char *text = kb_json_string(fault, "text");
    return line > 0 ? kb_format("%s:%d: %s", kernel->file, line, text) : kb_strdup(text);
}

static int reject_for_fault(const kb_loaded_kernel *loaded, const kb_size *size, const cJSON *fault)
{
    char *cause = describe_fault(fault, loaded->build->kernel);
    char *message = kb_format("at %s: %s", size->label, cause);
    kb_status status = kb_json_bool(fault, "is_stray") ? KB_STATUS_CRASH : KB_STATUS_WRONG;
    kb_report_reject(loaded->report, status, size, message);
    free(message);
    free(cause);
    return KB_EREJECTED;
}

void kb_sim_explain_failure(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size)
{
    kb_report *report = loaded->report;
    if (report->verdict.status != KB_STATUS_WRONG && report->verdict.status != KB_STATUS_CRASH)
        return;
    kb_frame reply;
    kb_error ignored;
    simulate(&reply, runner, loaded->build, size, &ignored);
    const cJSON *fault = kb_json_get(reply.head, "fault");
    if (fault) {
        char *cause = describe_fault(fault, loaded->build->kernel);
        char *message = kb_format("%s\n%s", report->message, cause);
        kb_report_reject(report, report->verdict.status, &runner->context->task->sizes.items[size],
                         message);
        free(message);
        free(cause);
    }
    kb_frame_free(&reply);
}

static int count_lines(const char *text)
{
    int count = 1;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static kb_label name_of_launch(const kb_kernel *kernel, int line)
{
    KB_EACH (launch, kernel->launches) {
        if (!kernel->is_host && launch->line == line)
            return kb_label_format("%s", launch->function);
    }
    return line > 0 ? kb_label_format("line %d", line) : (kb_label){"copies"};
}

static void add_launch_times(kb_report *report, const kb_size *size, const kb_sim_subject *subject)
{
    if (subject->launches->count < 2)
        return;
    kb_named_numbers *times_us = kb_details_new_launch_times(&report->details, size->label);
    KB_EACH (launch, *subject->launches)
        kb_named_numbers_add(times_us, name_of_launch(subject->kernel, launch->line).text,
                             round(10 * kb_model_repeats_us(subject->gpu, launch)) / 10);
}

static int check_blocks_fit(const kb_sim_subject *subject, kb_error *err)
{
    KB_EACH (launch, *subject->launches) {
        if (launch->resident_blocks == 0)
            return kb_fail(err, KB_EINPUT,
                           "%s:%d: a block of %d threads with %d registers each and %s of shared "
                           "memory does not fit an SM of the %s",
                           subject->kernel->file, launch->line, launch->threads,
                           KB_MAX(launch->registers, 0), kb_label_bytes(launch->shared_bytes).text,
                           subject->gpu->title);
    }
    return KB_OK;
}

static int read_counts(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                       bool wants_profile, const cJSON *reply, kb_error *err)
{
    const kb_kernel *kernel = loaded->build->kernel;
    kb_report *report = loaded->report;
    kb_launch_count_list launches =
        kb_launch_counts_from_json(kb_json_get(reply, "launches"), count_lines(kernel->source));
    kb_sim_subject subject = {&kb_sim_gpus[runner->context->pool->target.ordinal], kernel,
                              &launches};
    int status = check_blocks_fit(&subject, err);
    if (status == KB_OK) {
        bool is_checked = kb_device_runs_size(runner->context->facts, kernel->task, size);
        kb_timing timing = {{kb_model_kernel_us(subject.gpu, &launches), 0},
                            is_checked ? KB_SIM_ESTIMATED_AND_CHECKED : KB_SIM_ESTIMATED};
        kb_report_add_measurement(report, size, &timing);
        add_launch_times(report, &kernel->task->sizes.items[size], &subject);
    }
    if (status == KB_OK && wants_profile) {
        kb_profile_free(report->details.profile);
        report->details.profile = kb_sim_diagnose(&subject);
        free(report->details.size);
        report->details.size = kb_strdup(kernel->task->sizes.items[size].label);
    }
    kb_launch_count_list_free(&launches);
    return status;
}

static int estimate_size(kb_runner *runner, const kb_loaded_kernel *loaded, size_t size,
                         bool wants_profile, kb_error *err)
{
    kb_frame reply;
    int status = simulate(&reply, runner, loaded->build, size, err);
    const cJSON *fault = kb_json_get(reply.head, "fault");
    if (status == KB_OK && kb_json_bool(fault, "is_certain"))
        status = reject_for_fault(loaded, &runner->context->task->sizes.items[size], fault);
    if (status == KB_OK)
        status = read_counts(runner, loaded, size, wants_profile, reply.head, err);
    double events = fmax(kb_json_number(reply.head, "thread_events"),
                         runner->context->task->sizes.items[size].flops);
    double before = loaded->slot == KB_SLOT_RIVAL ? runner->host_seconds[size] : 0;
    runner->host_seconds[size] = fmax(SECONDS_PER_EVENT * events, before);
    kb_frame_free(&reply);
    status =
        kb_runner_reject_if_at_fault(runner, loaded, &(kb_round){.size = size}, status, NULL, err);
    if (status == KB_EREJECTED)
        kb_report_add_measurement(loaded->report, size, NULL);
    return status;
}

int kb_sim_estimate(kb_runner *runner, const kb_loaded_kernel *loaded, const size_t *sizes,
                    size_t count, kb_error *err)
{
    const kb_size *all = runner->context->task->sizes.items;
    size_t main = 0;
    for (size_t i = 1; i < count; i++)
        main = kb_size_matters_more(&all[sizes[i]], &all[sizes[main]]) ? i : main;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < count; i++)
        status = estimate_size(runner, loaded, sizes[i], i == main, err);
    return status;
}
