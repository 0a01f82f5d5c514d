/* Opens a task's context as far as that takes no run on the device. */
#include "eval/host/pool/context.h"

#include "base/file.h"
#include "base/random.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/recheck.h"
#include "eval/host/sim/estimate.h"
#include "spec/cpp/tokens.h"

int kb_task_context_build(kb_build *out, const kb_task_context *context, const kb_task *task,
                          const char *role, const kb_task_source *source, kb_error *err)
{
    char *folder = kb_path_folder(context->task->path);
    char *file = kb_path_join(folder, source->name);
    kb_build_request order = {.task = task, .file = file, .source = source->text, .config = ""};
    kb_result *result = kb_result_new();
    int status = kb_build_make(out, &result->report, context, &order, err);
    if (status == KB_EREJECTED)
        status = kb_fail(err, KB_EINPUT, "the task's %s is no good (%s): %s", role,
                         kb_status_names[result->report.verdict.status], result->report.message);
    kb_result_free(result);
    free(file);
    free(folder);
    return status;
}

static int compile_reference_and_verifier(kb_task_context *context, kb_error *err)
{
    const kb_task *task = context->task;
    int status = kb_task_context_build(&context->reference, context, task, "reference",
                                       &task->reference, err);
    if (status != KB_OK || !task->verify.text)
        return status;
    status = kb_verifier_task_make(&context->verifier_task, task, err);
    if (status == KB_OK)
        status = kb_task_context_build(&context->verifier, context, &context->verifier_task.task,
                                       "verifier", &task->verify, err);
    return status;
}

typedef struct {
    const kb_task_context *context;
    int status;
    kb_error err;
} harness_compilation;

static void *compile_harness(void *payload)
{
    harness_compilation *self = payload;
    self->status = kb_compile_harness(&self->context->pool->harness, self->context, &self->err);
    return NULL;
}

/* A failure of the harness is told first, since it shows that the reference is not to blame. */
static int compile_harness_and_task_code(kb_task_context *context, kb_error *err)
{
    harness_compilation compilation = {.context = context};
    pthread_t thread = kb_thread_start("harness", compile_harness, &compilation);
    int status = compile_reference_and_verifier(context, err);
    pthread_join(thread, NULL);
    if (compilation.status == KB_OK)
        return status;
    *err = compilation.err;
    return compilation.status;
}

/* The sim device cannot watch Python, and has nothing to add where nothing is run. */
static bool is_better_on_cpu(const kb_pool *pool, const kb_evaluator_request *request)
{
    bool has_python =
        request->task->start.is_python ||
        (request->only_job && kb_span_ends(kb_span_of(request->only_job->file), ".py"));
    return kb_device_is_sim(pool->facts) && strcmp(request->spec, "auto") == 0 &&
           (has_python || pool->only_compiles);
}

int kb_task_context_open(kb_task_context *context, const kb_evaluator_request *request,
                         kb_error *err)
{
    *context = (kb_task_context){
        .client = {.inbox = request->inbox, .cancel = request->cancel},
        .task = request->task,
        .weights_seed = kb_random_secret(),
        .widening = kb_widening_new(request->task),
        .simulations = kb_simulations_new(),
    };
    kb_worker first_runner = {0};
    kb_runner_add_needs(&first_runner, request->task, false);
    int status = kb_pool_join(&context->pool, request, &context->client, &first_runner, err);
    if (status == KB_OK && is_better_on_cpu(context->pool, request)) {
        kb_evaluator_request on_cpu = *request;
        on_cpu.spec = "cpu";
        kb_pool_leave(context->pool);
        status = kb_pool_join(&context->pool, &on_cpu, &context->client, &first_runner, err);
    }
    if (status == KB_OK)
        context->facts = context->pool->facts;
    return status;
}

int kb_task_context_compile(kb_task_context *context, kb_error *err)
{
    int status = context->pool->is_ready || context->pool->only_compiles
                     ? compile_reference_and_verifier(context, err)
                     : compile_harness_and_task_code(context, err);
    context->is_compiled = status == KB_OK;
    return status;
}

void kb_task_context_release(kb_task_context *context)
{
    kb_widening_free(context->widening);
    kb_simulations_free(context->simulations);
    kb_build_release(&context->reference);
    kb_build_release(&context->verifier);
    kb_verifier_task_release(&context->verifier_task);
    kb_pool_leave(context->pool);
}
