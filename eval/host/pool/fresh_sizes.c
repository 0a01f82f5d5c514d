/* Checks a kernel in a copy of its task that has more sizes. */
#include "eval/host/pool/fresh_sizes.h"

#include <math.h>

#include "base/random.h"
#include "core/best.h"
#include "eval/host/pool/checks.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/recheck.h"
#include "eval/host/pool/report.h"
#include "spec/task/drawn_sizes.h"

#define MOST_BYTES_ON_A_GPU ((size_t)128 << 20)

typedef struct {
    kb_compiled_job *compiled;
    kb_task_context context; /* It borrows the pool of the job's own. */
    kb_runner runner;
} fresh_check;

bool kb_needs_fresh_sizes(const kb_compiled_job *compiled)
{
    const kb_result *result = compiled->result;
    return compiled->job->is_from_agent && compiled->job->kind == KB_JOB_CONFIRM &&
           result->report.verdict.status == KB_STATUS_OK &&
           (isnan(result->gain) || kb_challenger_has_won(result));
}

static int open_context(fresh_check *self, const kb_task *task, kb_error *err)
{
    const kb_task_context *own = self->compiled->context;
    kb_task_context *context = &self->context;
    *context = (kb_task_context){
        .pool = own->pool,
        .facts = own->facts,
        .client = {.inbox = own->client.inbox, .cancel = &own->client.is_closing},
        .task = task,
        .weights_seed = own->weights_seed,
        .scale_free = own->scale_free,
        .widening = kb_widening_new(task),
    };
    self->runner = kb_runner_for(context);
    return kb_task_context_compile(context, err);
}

static int check_at(fresh_check *self, const kb_loaded_kernel *loaded, size_t size, kb_error *err)
{
    kb_device_access *access = &self->context.pool->device_access;
    int status = kb_device_access_begin(access, &self->context.client, err);
    if (status == KB_OK)
        status = kb_runner_load_kernel(&self->runner, loaded, err);
    if (status == KB_OK)
        status = kb_check_once(&self->runner, loaded, size, err);
    kb_device_access_end(access);
    return status;
}

/* A size at which the start fails too breaks a rule that the task does not state. */
static bool is_fair(fresh_check *self, size_t size)
{
    const kb_task *task = self->context.task;
    kb_build start = {0};
    kb_result *scratch = kb_result_new();
    kb_error ignored;
    kb_runner_discard(&self->runner); /* The rejected kernel may have spoilt it. */
    kb_loaded_kernel loaded = {KB_SLOT_CANDIDATE, &start, &scratch->report};
    bool passes = kb_task_context_build(&start, &self->context, task, "start", &task->start,
                                        &ignored) == KB_OK &&
                  check_at(self, &loaded, size, &ignored) == KB_OK;
    kb_result_free(scratch);
    kb_build_release(&start);
    return passes;
}

/* KB_EINPUT says that the reference does not work at the size, which is then passed over. */
static int check_size(fresh_check *self, const kb_loaded_kernel *loaded, size_t size, kb_error *err)
{
    int status = check_at(self, loaded, size, err);
    if (status != KB_EINPUT && (status != KB_EREJECTED || is_fair(self, size)))
        return status;
    kb_report_reset(loaded->report);
    return KB_OK;
}

/* The kernel is built again, since a launch that runs at no listed size has not been compiled. */
static int check_sizes(fresh_check *self, kb_report *report, kb_error *err)
{
    const kb_job *job = self->compiled->job;
    const kb_task *task = self->context.task;
    kb_build build = {0};
    kb_build_request order = {task, job->file, job->source, job->config, job, 0};
    int status = kb_build_make(&build, report, &self->context, &order, err);
    if (status == KB_OK)
        status = kb_runner_load_task_for(&self->runner, &build, err);
    kb_loaded_kernel loaded = {KB_SLOT_CANDIDATE, &build, report};
    size_t first = self->compiled->context->task->sizes.count;
    for (size_t size = first; status == KB_OK && size < task->sizes.count; size++)
        status = check_size(self, &loaded, size, err);
    kb_runner_discard(&self->runner);
    kb_build_release(&build);
    return status;
}

static void pass_rejection_on(kb_report *to, const kb_report *from)
{
    char *message = kb_format("at a size that was drawn afresh: %s", from->message);
    kb_size hidden = {.kind = KB_SIZE_HIDDEN};
    kb_report_reject(to, from->verdict.status, &hidden, message);
    free(message);
}

typedef struct {
    fresh_check *check;
    kb_result *result;
} retried_check;

static int attempt(void *payload, kb_error *err)
{
    retried_check *self = payload;
    kb_report_reset(&self->result->report);
    int status = check_sizes(self->check, &self->result->report, err);
    /* No machine failure makes an answer wrong. */
    if (status == KB_EREJECTED && self->result->report.verdict.status == KB_STATUS_WRONG)
        kb_machine_failure_take();
    return status;
}

static void try_known_good(void *payload)
{
    kb_runner *runner = &((retried_check *)payload)->check->runner;
    kb_error ignored;
    kb_runner_load_task(runner, &ignored);
    kb_runner_stop(runner);
}

static int check_despite_machine_failures(fresh_check *self, kb_error *err)
{
    retried_check check = {self, kb_result_new()};
    kb_retry retry = {
        .attempt = attempt,
        .try_known_good = try_known_good,
        .payload = &check,
        .client = &self->context.client,
        .folder = self->context.pool->worker_config.folder,
        .job = self->compiled->job,
    };
    int status = kb_retry_run(&retry, err);
    if (status == KB_EREJECTED)
        pass_rejection_on(&self->compiled->result->report, &check.result->report);
    kb_result_free(check.result);
    return status == KB_EREJECTED ? KB_OK : status;
}

int kb_check_fresh_sizes(kb_compiled_job *compiled, kb_error *err)
{
    const kb_device_facts *facts = compiled->context->facts;
    size_t most_bytes =
        kb_device_is_cpu(facts) || kb_device_is_sim(facts) ? 0 : MOST_BYTES_ON_A_GPU;
    kb_task *task =
        kb_task_with_drawn_sizes(compiled->context->task, most_bytes, kb_random_secret());
    if (!task)
        return KB_OK;
    fresh_check self = {.compiled = compiled};
    int status = open_context(&self, task, err);
    if (status == KB_OK)
        status = check_despite_machine_failures(&self, err);
    self.context.pool = NULL;
    kb_task_context_release(&self.context);
    kb_task_free(task);
    /* The task's own files may refuse a drawn size, which says nothing against the kernel. */
    return status == KB_EINPUT ? KB_OK : status;
}
