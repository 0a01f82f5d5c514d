/* A task's jobs go through its compiling threads, and then to its evaluating or its confirming
 * thread. The threads are the task's own, so that a job that stalls holds up no other task. They
 * take turns with those of other tasks for the pool's compilers and for its device. */
#include "eval/host/pool/pool.h"

#include "base/clock.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/device_runners.h"
#include "eval/host/pool/fork_server.h"
#include "eval/host/pool/fresh_sizes.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/probe.h"
#include "eval/host/triage/triage.h"
#include "spec/kernel/source.h"

#define OPENING_PATIENCE_SECONDS 30.0
#define IDLE_RELEASE_SECONDS 1.0
#define REOPENING_SECONDS 1.0
#define STANDBY_SECONDS 10.0 /* For which processes stand ready after the last evaluation. */

enum {
    IMMEDIATE_OPEN_TRIES = 2, /* Tries that follow each other without a pause or a notice. */
    /* With fewer compilers, compiling ahead would only delay the task's own code. */
    FEWEST_COMPILERS_TO_WORK_AHEAD = 4,
};

typedef struct {
    kb_evaluator port; /* First, so that a pointer to it is a pointer to the whole. */
    kb_task_context context;
    kb_device_runners runners;
    kb_queue *to_compile; /* All three hold kb_compiled_job. */
    kb_queue *to_evaluate;
    kb_queue *to_confirm;
    KB_ARRAY(pthread_t) threads;
    bool is_for_one_job;

    /* The time to beat, with the quick evaluations that the engine has yet to hear of. */
    _Atomic double leader_us;
    _Atomic double evaluated_at;
} local_evaluator;

static kb_compiled_job *new_job(const local_evaluator *self, const kb_job *job)
{
    kb_compiled_job *compiled = KB_NEW(kb_compiled_job);
    compiled->job = kb_record_clone(job, sizeof *job, kb_job_fields);
    compiled->context = &self->context;
    compiled->result = kb_result_new();
    compiled->deadline = job->patience > 0 ? kb_clock_now() + job->patience : INFINITY;
    return compiled;
}

static void free_job(void *item)
{
    kb_compiled_job *compiled = item;
    kb_build_release(&compiled->build);
    kb_build_release(&compiled->rival);
    kb_result_free(compiled->result);
    free((kb_job *)compiled->job);
    free(compiled);
}

static void enqueue(kb_queue *queue, kb_compiled_job *compiled)
{
    if (compiled->job->urgent)
        kb_queue_push_front(queue, compiled);
    else
        kb_queue_push(queue, compiled);
}

static kb_compiled_job *next_job(const local_evaluator *self, kb_queue *queue, double deadline)
{
    return kb_client_has_cancelled(&self->context.client) ? NULL : kb_queue_pop(queue, deadline);
}

/* Tells the job's outcome, and frees it. */
static void finish_job(kb_compiled_job *compiled, int status, const kb_error *err)
{
    kb_queue *inbox = compiled->context->client.inbox;
    if (status == KB_OK || status == KB_EREJECTED) {
        kb_post_result(inbox, compiled->job->ticket, compiled->result);
        compiled->result = NULL;
    } else if (status != KB_ECLOSED) {
        kb_post_text(inbox, KB_MESSAGE_DEVICE_FAILED, compiled->job->ticket, err->message);
    }
    free_job(compiled);
}

static int compile_kernel(kb_build *out, kb_report *report, kb_task_context *context,
                          const kb_build_request *order, kb_error *err)
{
    int status = kb_build_make(out, report, context, order, err);
    if (status == KB_OK && out->kernel->is_python)
        context->has_python_candidate = true;
    if (status == KB_OK && out->kernel->is_host)
        context->has_host_candidate = true;
    return status;
}

/* Such a job is answered with a result that is still pending. */
static bool is_too_late(const kb_compiled_job *compiled)
{
    return compiled->job->kind == KB_JOB_EVALUATE && kb_clock_now() > compiled->deadline;
}

/* If only the rival is rejected, the job goes on without it. */
static int compile_job(kb_compiled_job *compiled, kb_task_context *context, kb_error *err)
{
    const kb_job *job = compiled->job;
    kb_result *result = compiled->result;
    kb_post_activity(context->client.inbox, job->ticket, KB_ACTIVITY_COMPILING);
    int status = job->is_from_agent ? kb_require_sandbox(compiled, err) : KB_OK;
    if (status == KB_OK && job->kind == KB_JOB_PROBE)
        return kb_probe_compile(compiled, err);
    kb_build_request order = {context->task, job->file,
                              job->source,   job->config,
                              job,           job->kind == KB_JOB_EVALUATE ? compiled->deadline : 0};
    if (status == KB_OK)
        status = compile_kernel(&compiled->build, &result->report, context, &order, err);
    if (status == KB_ETIMEOUT && is_too_late(compiled))
        return KB_OK;
    if (status != KB_OK)
        return status;
    if (job->kind == KB_JOB_COMPILE) {
        result->report.verdict.status = KB_STATUS_OK;
        kb_triage_describe(&result->report, context, &compiled->build);
    } else if (job->rival_source) {
        kb_build_request rival = {context->task,
                                  job->rival_file ? job->rival_file : KB_KERNEL_FILE,
                                  job->rival_source,
                                  job->rival_config,
                                  job,
                                  0};
        status = compile_kernel(&compiled->rival, &result->rival, context, &rival, err);
    }
    return status == KB_EREJECTED ? KB_OK : status;
}

static bool is_awaited(const kb_job *job)
{
    return job->urgent && job->kind == KB_JOB_EVALUATE;
}

static void pass_on(local_evaluator *self, kb_compiled_job *compiled)
{
    bool is_quick = compiled->job->kind == KB_JOB_EVALUATE;
    self->runners.awaited_count += is_awaited(compiled->job);
    enqueue(is_quick || self->context.pool->is_exclusive ? self->to_evaluate : self->to_confirm,
            compiled);
}

static void *run_compiling_thread(void *payload)
{
    local_evaluator *self = payload;
    kb_pool *pool = self->context.pool;
    for (kb_compiled_job *next; (next = next_job(self, self->to_compile, INFINITY));) {
        kb_error err;
        int status = KB_ECLOSED;
        if (kb_turn_begin(&pool->compiling, &self->context.client)) {
            status = is_too_late(next) ? KB_OK : compile_job(next, &self->context, &err);
            kb_turn_end(&pool->compiling);
        }
        if (status != KB_OK || next->job->kind == KB_JOB_COMPILE || is_too_late(next))
            finish_job(next, status, &err);
        else
            pass_on(self, next);
    }
    return NULL;
}

static int evaluate(local_evaluator *self, kb_compiled_job *compiled, kb_error *err)
{
    kb_job *job = (kb_job *)compiled->job;
    if (self->leader_us < job->best_us)
        job->best_us = self->leader_us;
    int status = kb_device_runners_run_job(&self->runners, compiled, err);
    const kb_verdict_event *verdict = &compiled->result->report.verdict;
    if (status != KB_OK || verdict->status != KB_STATUS_OK)
        return status;
    self->leader_us = fmin(self->leader_us, verdict->time_us);
    self->evaluated_at = kb_clock_now();
    if (!self->is_for_one_job && !(verdict->time_us >= job->best_us))
        kb_confirm_expect(&self->runners, job->source, verdict->time_us);
    return KB_OK;
}

static void run_job(local_evaluator *self, kb_compiled_job *compiled)
{
    kb_error err;
    if (compiled->job->kind == KB_JOB_PROBE) {
        if (self->context.pool->is_exclusive)
            kb_device_runners_release_device(&self->runners);
        finish_job(compiled, kb_probe_run(compiled, &err), &err);
        return;
    }
    int status = KB_OK;
    if (compiled->job->kind != KB_JOB_EVALUATE)
        status = kb_device_runners_run_job(&self->runners, compiled, &err);
    else if (!is_too_late(compiled))
        status = evaluate(self, compiled, &err);
    self->runners.awaited_count -= is_awaited(compiled->job);
    if (status == KB_OK && kb_needs_fresh_sizes(compiled)) {
        if (self->context.pool->is_exclusive)
            kb_device_runners_release_device(&self->runners);
        status = kb_check_fresh_sizes(compiled, &err);
    }
    finish_job(compiled, status, &err);
}

/* On an exclusive device an idle runner shuts everybody else out. So the task keeps its runners
 * only while its jobs follow each other closely and no other task waits. */
static void run_jobs_exclusively(local_evaluator *self, kb_compiled_job *next)
{
    kb_turns *turns = &self->context.pool->exclusive_use;
    if (!kb_turn_begin(turns, &self->context.client)) {
        free_job(next);
        return;
    }
    while (next) {
        run_job(self, next);
        double deadline = kb_clock_now() + IDLE_RELEASE_SECONDS;
        next = kb_turns_have_waiters(turns) ? NULL : next_job(self, self->to_evaluate, deadline);
    }
    kb_device_runners_release_device(&self->runners);
    kb_turn_end(turns);
}

static void *run_evaluating_thread(void *payload)
{
    local_evaluator *self = payload;
    for (kb_compiled_job *next; (next = next_job(self, self->to_evaluate, INFINITY));) {
        if (self->context.pool->is_exclusive)
            run_jobs_exclusively(self, next);
        else
            run_job(self, next);
    }
    return NULL;
}

static void *run_confirming_thread(void *payload)
{
    local_evaluator *self = payload;
    while (!kb_client_has_cancelled(&self->context.client)) {
        kb_compiled_job *next = next_job(self, self->to_confirm, kb_clock_now() + STANDBY_SECONDS);
        bool is_idle = kb_clock_now() > self->evaluated_at + STANDBY_SECONDS;
        if (next)
            run_job(self, next);
        else if (is_idle && !kb_client_has_cancelled(&self->context.client))
            kb_confirm_expect_none(&self->runners);
    }
    return NULL;
}

static void submit(kb_evaluator *evaluator, const kb_job *job)
{
    local_evaluator *self = (local_evaluator *)evaluator;
    if (self->context.pool->only_compiles && job->kind != KB_JOB_COMPILE) {
        kb_post_text(self->context.client.inbox, KB_MESSAGE_DEVICE_FAILED, job->ticket,
                     "nothing can be run under --compile-only");
        return;
    }
    if (job->best_us > 0)
        self->leader_us = job->best_us;
    enqueue(self->to_compile, new_job(self, job));
}

static void close_task(local_evaluator *self)
{
    self->context.client.is_closing = true;
    KB_EACH (thread, self->threads)
        pthread_join(*thread, NULL);
    self->threads.count = 0;
    kb_device_runners_close(&self->runners);
    kb_task_context_release(&self->context);
    self->context.client.is_closing = false;
}

static void close_evaluator(kb_evaluator *evaluator)
{
    local_evaluator *self = (local_evaluator *)evaluator;
    kb_queue *queues[] = {self->to_compile, self->to_evaluate, self->to_confirm};
    self->context.client.is_closing = true;
    for (size_t i = 0; i < KB_COUNT(queues); i++)
        kb_queue_close(queues[i]);
    close_task(self);
    for (size_t i = 0; i < KB_COUNT(queues); i++)
        kb_queue_free(queues[i], free_job);
    free(self->threads.items);
    free(self);
}

/* The binary is left in the cache, where the real job finds it. A failure is for that job to tell.
 */
static void *compile_ahead(void *payload)
{
    kb_compiled_job *compiled = payload;
    const kb_job *job = compiled->job;
    kb_build_request order = {compiled->context->task, job->file, job->source, job->config, job, 0};
    kb_error ignored;
    kb_build_make(&compiled->build, &compiled->result->report, compiled->context, &order, &ignored);
    free_job(compiled);
    return NULL;
}

static void start_compiling_ahead(local_evaluator *self, const char *file, const char *source,
                                  const char *config)
{
    kb_job job = {.file = file, .source = source, .config = config};
    KB_PUSH(self->threads, kb_thread_start("ahead", compile_ahead, new_job(self, &job)));
}

/* A search begins with the start, which is also the rival of a lone job. */
static void work_ahead(local_evaluator *self, const kb_job *only_job)
{
    const kb_pool *pool = self->context.pool;
    const kb_task_source *start = &self->context.task->start;
    if (only_job && kb_source_is_python(only_job->source)) {
        kb_fork_server_prepare(pool->worker_config.fork_server);
        self->context.has_python_candidate = true;
    }
    kb_device_runners_start(&self->runners, &self->context, only_job);
    if (!pool->cache || pool->compiler_count < FEWEST_COMPILERS_TO_WORK_AHEAD)
        return;
    if (only_job)
        start_compiling_ahead(self, only_job->file, only_job->source, only_job->config);
    if (!only_job || only_job->rival_source)
        start_compiling_ahead(self, start->name, start->text, "");
}

/* Gives the machine failure, if any, that is a reason to try again. A lack of memory is none, since
 * this early it is most likely the task's and is better told at once. */
static int try_to_open(kb_machine_failure *failure, local_evaluator *self,
                       const kb_evaluator_request *request, kb_error *err)
{
    kb_machine_failure_take();
    int status = kb_task_context_open(&self->context, request, err);
    bool runs = status == KB_OK && !self->context.pool->only_compiles;
    if (runs)
        work_ahead(self, request->only_job);
    if (status == KB_OK)
        status = kb_task_context_compile(&self->context, err);
    if (status == KB_OK && runs)
        status = kb_device_runners_open(&self->runners, &self->context, err);
    /* The harness compiles on another thread, so only the message shows its machine failure. */
    if (status != KB_OK && status != KB_EINPUT)
        kb_machine_failure_read(err->message, KB_NO_BLOB);
    *failure = kb_machine_failure_take();
    if (failure->kind == KB_MACHINE_FAILURE_MEMORY ||
        (status == KB_OK && failure->kind != KB_MACHINE_FAILURE_PAUSE))
        failure->kind = KB_MACHINE_FAILURE_NONE;
    return status;
}

/* Unlike a job, an opening gives up on a machine that does not recover, since no work is lost. */
static int open_task(local_evaluator *self, const kb_evaluator_request *request, kb_error *err)
{
    double deadline = INFINITY;
    for (int tries = 1;; tries++) {
        kb_machine_failure failure;
        int status = try_to_open(&failure, self, request, err);
        bool is_final = failure.kind == KB_MACHINE_FAILURE_NONE;
        if (status == KB_OK && (is_final || tries > IMMEDIATE_OPEN_TRIES))
            return KB_OK;
        close_task(self);
        if (is_final)
            return status;
        if (kb_clock_now() > deadline && failure.kind != KB_MACHINE_FAILURE_CTRL_Z)
            return kb_fail(err, KB_EVENDOR, "cannot open the device: %s", failure.cause);
        if (tries == IMMEDIATE_OPEN_TRIES + 1) {
            char *notice = kb_format("the device cannot open yet: %s; trying again for %g s",
                                     failure.cause, OPENING_PATIENCE_SECONDS);
            kb_post_notice(request->inbox, notice);
            deadline = kb_clock_now() + OPENING_PATIENCE_SECONDS;
        }
        double pause = tries > IMMEDIATE_OPEN_TRIES ? REOPENING_SECONDS : 0;
        if (kb_client_sleep(&self->context.client, pause, err) != KB_OK)
            return KB_ECLOSED;
    }
}

int kb_local_evaluator_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    local_evaluator *self = KB_NEW(local_evaluator);
    self->is_for_one_job = request->only_job != NULL;
    self->leader_us = NAN;
    int status = open_task(self, request, err);
    if (status != KB_OK) {
        free(self->threads.items);
        free(self);
        return status;
    }
    kb_pool *pool = self->context.pool;
    pool->is_ready = true;
    self->context.client.cancel = NULL;
    self->port = (kb_evaluator){pool->facts, 2 * pool->compiler_count + 2, submit, close_evaluator};
    self->to_compile = kb_queue_new();
    self->to_evaluate = kb_queue_new();
    self->to_confirm = kb_queue_new();
    for (size_t i = 0; i < pool->compiler_count; i++)
        KB_PUSH(self->threads, kb_thread_start("compile", run_compiling_thread, self));
    if (!pool->only_compiles) {
        KB_PUSH(self->threads, kb_thread_start("evaluate", run_evaluating_thread, self));
        KB_PUSH(self->threads, kb_thread_start("confirm", run_confirming_thread, self));
    }
    *out = &self->port;
    return KB_OK;
}
