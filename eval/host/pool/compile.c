/* Compiles a kernel in any form, or the harness, and tells its faults from the compiler's. */
#include "eval/host/pool/compile.h"

#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "eval/host/pool/cache.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/report.h"
#include "eval/protocol/parameters.h"
#include "eval/protocol/python_description.h"
#include "eval/protocol/unit.h"
#include "spec/kernel/dialect.h"

#define TRIVIAL_SOURCE "extern \"C\" __global__ void kb_control(int *x) { *x = 0; }\n"

int kb_compile_start_worker(kb_worker *compiler, const kb_task_context *context, kb_error *err)
{
    if (kb_worker_is_running(compiler))
        return KB_OK;
    int status =
        kb_worker_handshake(NULL, compiler, "compile", context->pool->target.backend, 0, err);
    return status == KB_OK || status == KB_ECLOSED ? status : KB_EVENDOR;
}

static void add_words(cJSON *list, const kb_words *words)
{
    KB_EACH (word, *words)
        cJSON_AddItemToArray(list, cJSON_CreateString(*word));
}

static void add_files(cJSON *object, const kb_files *files)
{
    KB_EACH (file, *files)
        kb_json_add_string(object, file->name, file->data);
}

static void add_build_options(cJSON *request, const kb_kernel *kernel)
{
    const kb_task *task = kernel->task;
    cJSON_AddBoolToObject(request, "is_host", kernel->is_host);
    add_words(cJSON_AddArrayToObject(request, "flags"), &task->flags);
    cJSON *libs = cJSON_AddArrayToObject(request, "libs");
    add_words(libs, &task->libs);
    if (kb_task_is_baseline(task, kernel->source))
        add_words(libs, &task->baseline_libs);
}

cJSON *kb_compile_request(const kb_device_facts *facts, const kb_unit_text *unit)
{
    cJSON *request = kb_request_new("compile");
    kb_json_add_string(request, "arch", facts->arch);
    cJSON_AddItemToObject(
        request, "functions",
        cJSON_CreateStringArray(unit->functions.items, (int)unit->functions.count));
    add_files(cJSON_AddObjectToObject(request, "headers"), &unit->headers);
    add_files(cJSON_AddObjectToObject(request, "sources"), &unit->sources);
    kb_json_add_string(request, "includes", kb_buffer_text(&unit->includes));
    if (unit->is_watched)
        cJSON_AddTrueToObject(request, "is_watched");
    if (unit->kernel)
        add_build_options(request, unit->kernel);
    return request;
}

/* A request is its own key in the cache, so it must not hold what is measured later. */
static void add_fixed_facts(cJSON *object, const kb_device_facts *facts)
{
    kb_json_add_string(object, "kind", facts->kind);
    kb_json_add_string(object, "name", facts->name);
    kb_json_add_string(object, "arch", facts->arch);
    kb_json_add_integer(object, "sm_count", facts->sm_count);
    kb_json_add_integer(object, "warp_size", facts->warp_size);
    kb_json_add_integer(object, "registers_per_sm", facts->registers_per_sm);
    kb_json_add_integer(object, "max_shared_bytes", facts->max_shared_bytes);
}

static cJSON *request_for_python(const kb_build *build, const kb_task_context *context,
                                 const kb_job *job)
{
    const kb_task *task = build->kernel->task;
    cJSON *file = kb_describe_python_file(build->kernel, &build->config);
    add_fixed_facts(cJSON_AddObjectToObject(file, "facts"), context->facts);
    /* A file that will not be run is compiled as far as it can be without running. */
    cJSON_AddBoolToObject(file, "only_compiles", job && job->kind == KB_JOB_COMPILE);
    cJSON *sizes = cJSON_AddArrayToObject(file, "sizes");
    KB_EACH (size, task->sizes)
        cJSON_AddItemToArray(sizes, kb_describe_python_arguments(task, size, NULL));
    cJSON *request = kb_request_new("compile-python");
    cJSON_AddItemToObject(request, "file", file);
    return request;
}

/* One unit, or else the Python file of `build`, on its way to a binary. */
typedef struct {
    const kb_task_context *context;
    const kb_build_request *order;
    kb_build *build;
    const kb_unit_text *unit;
    kb_binary *binary;
    kb_buffer log;
    kb_worker compiler;
} compilation;

static double seconds_left(const kb_build_request *order)
{
    return order->deadline > 0 ? fmax(order->deadline - kb_clock_now(), 0) : INFINITY;
}

static cJSON *request_of(const compilation *self)
{
    return self->unit ? kb_compile_request(self->context->facts, self->unit)
                      : request_for_python(self->build, self->context, self->order->job);
}

static int compile_once(compilation *self, kb_error *err)
{
    const kb_task_context *context = self->context;
    const kb_unit_text *unit = self->unit;
    int status = kb_compile_start_worker(&self->compiler, context, err);
    if (status != KB_OK)
        return status;
    cJSON *request = request_of(self);
    kb_span text = unit ? (kb_span){unit->text.data, unit->text.size} : KB_NO_BLOB;
    kb_frame reply;
    double timeout = fmin(context->pool->compile_timeout, seconds_left(self->order));
    status = kb_worker_call(&reply, &self->compiler, request, text, timeout, err);
    if (status == KB_OK) {
        kb_binary_from_json(self->binary, reply.head);
        kb_buffer_add(&self->binary->image, reply.blob.data, reply.blob.size);
    }
    kb_buffer_truncate(&self->log, 0);
    kb_buffer_puts(&self->log, kb_json_string(reply.head, "log"));
    kb_frame_free(&reply);
    return status;
}

/* Python is looked for first, since its absence is KB_EUNSUPPORTED and no failure of the worker. */
static int compile_python(compilation *self, kb_error *err)
{
    const cJSON *unused;
    int status = kb_python_locate(&unused, self->compiler.config->python, err);
    return status == KB_OK ? compile_once(self, err) : status;
}

/* Compiles a kernel that nothing is wrong with, in the same form, and without the task's flags. */
static int compile_trivial_kernel(compilation *self, kb_error *err)
{
    int status = kb_compile_start_worker(&self->compiler, self->context, err);
    if (status != KB_OK || !self->unit)
        return status;
    const kb_kernel *kernel = self->unit->kernel;
    cJSON *request = kb_compile_request(self->context->facts, &(kb_unit_text){0});
    cJSON_AddBoolToObject(request, "is_host", kernel && kernel->is_host);
    kb_frame reply;
    status = kb_worker_call(&reply, &self->compiler, request, kb_span_of(TRIVIAL_SOURCE),
                            KB_HOUSEKEEPING_SECONDS, err);
    if (status != KB_OK && status != KB_ECLOSED) {
        kb_error_set(err, status, "the compiler fails even on a trivial kernel: %s\n%s",
                     err->message, kb_json_string(reply.head, "log"));
        kb_worker_stop(&self->compiler);
    }
    kb_frame_free(&reply);
    return status;
}

/* On a GPU the host form has its own compiler, and a search can go on if only that one fails. */
static int give_up_on_compiler(compilation *self)
{
    kb_buffer_truncate(&self->log, 0);
    bool has_own = self->unit->kernel->is_host && !kb_device_is_cpu(self->context->facts);
    return has_own ? KB_EUNSUPPORTED : KB_EVENDOR;
}

/* A compiler may have died of something else, or have lost its files to a cleaner of /tmp. So a
 * crash is blamed on the source only if it happens twice, and an error only if the same compiler
 * still accepts a trivial kernel. */
static int compile_unit(compilation *self, kb_error *err)
{
    int status = compile_once(self, err);
    if (kb_machine_failure_pending() != KB_MACHINE_FAILURE_NONE || !self->unit->kernel)
        return status;
    kb_error problem;
    if (status != KB_ECRASH &&
        (status != KB_ECOMPILE || compile_trivial_kernel(self, &problem) == KB_OK))
        return status;
    if (compile_trivial_kernel(self, err) != KB_OK)
        return kb_client_has_cancelled(&self->context->client) ? KB_ECLOSED
                                                               : give_up_on_compiler(self);
    return compile_once(self, err);
}

static int attempt(void *payload, kb_error *err)
{
    compilation *self = payload;
    int status = self->unit ? compile_unit(self, err) : compile_python(self, err);
    /* A worker's errors are searched for signs of a machine failure as they arrive. The search for
     * Python runs outside any worker, so its error is searched here. */
    if (status == KB_EUNSUPPORTED)
        kb_machine_failure_read(err->message, kb_span_of(self->order->source));
    /* A binary that was made is sound whatever failed meanwhile, so it is not compiled again. */
    if (status == KB_OK)
        kb_machine_failure_take();
    else if (kb_machine_failure_pending() != KB_MACHINE_FAILURE_NONE)
        kb_worker_stop(&self->compiler);
    return status;
}

static void try_known_good(void *payload)
{
    compilation *self = payload;
    kb_error ignored;
    /* For a Python file, all that can be tried is whether a new worker starts. */
    if (!self->unit)
        kb_worker_stop(&self->compiler);
    compile_trivial_kernel(self, &ignored);
}

static int compile_despite_machine_failures(compilation *self, kb_error *err)
{
    const kb_task_context *context = self->context;
    const kb_job *job = self->order->job;
    kb_retry retry = {
        .attempt = attempt,
        .try_known_good = try_known_good,
        .payload = self,
        .client = &context->client,
        .folder = context->pool->worker_config.folder,
        .job = job,
    };
    self->compiler =
        kb_pool_borrow_compiler(context->pool, &context->client, job != NULL, !self->unit);
    int status = kb_retry_run(&retry, err);
    kb_pool_return_compiler(context->pool, &self->compiler);
    return status;
}

static int find_or_compile(compilation *self, kb_error *err)
{
    const kb_pool *pool = self->context->pool;
    if (!pool->cache)
        return compile_despite_machine_failures(self, err);
    cJSON *request = request_of(self);
    char *key = kb_cache_key_of_unit(pool->toolchain, &pool->worker_config, self->unit, request);
    cJSON_Delete(request);
    int status = KB_OK;
    kb_cache_claim(pool->cache, key, &self->context->client);
    if (!kb_cache_find(self->binary, pool->cache, key)) {
        status = compile_despite_machine_failures(self, err);
        if (status == KB_OK)
            kb_cache_keep(pool->cache, key, self->binary);
    }
    kb_cache_end_claim(pool->cache, key);
    free(key);
    return status;
}

typedef struct {
    compilation work;
    int status;
    kb_error err;
} side_compilation;

static void *compile_aside(void *payload)
{
    side_compilation *self = payload;
    self->status = find_or_compile(&self->work, &self->err);
    return NULL;
}

/* The sim device needs a second binary, which is compiled at the same time. */
static int compile_with_watched(compilation *self, kb_error *err)
{
    kb_unit_text unit = *self->unit;
    unit.is_watched = true;
    side_compilation side = {
        .work = {self->context, self->order, self->build, &unit, .binary = &self->build->watched}};
    pthread_t thread = kb_thread_start("watched", compile_aside, &side);
    int status = find_or_compile(self, err);
    pthread_join(thread, NULL);
    if (status == KB_OK && side.status != KB_OK) {
        kb_buffer_puts(&self->log, kb_buffer_text(&side.work.log));
        status = side.status;
        *err = side.err;
    }
    kb_buffer_free(&side.work.log);
    return status;
}

static void note_resources(kb_verdict_event *verdict, const kb_binary *binary)
{
    KB_EACH (function, binary->functions) {
        verdict->registers = KB_MAX(verdict->registers, function->registers);
        verdict->shared_bytes = KB_MAX(verdict->shared_bytes, function->shared_bytes);
        verdict->spill_bytes = KB_MAX(verdict->spill_bytes, function->spill_bytes);
    }
    verdict->binary = kb_hash(binary->image.data, binary->image.size, 0);
}

static int reject_if_at_fault(kb_report *report, int status, const kb_task_context *context,
                              const char *log, kb_error *err)
{
    if (status == KB_ECOMPILE || status == KB_EUNSUPPORTED) {
        kb_status verdict = status == KB_ECOMPILE ? KB_STATUS_COMPILE : KB_STATUS_UNSUPPORTED;
        return kb_report_reject(report, verdict, NULL, *log ? log : err->message);
    }
    if (status == KB_ETIMEOUT) {
        kb_error_set(err, status, "compiling took more than %g s (--compile-timeout)",
                     context->pool->compile_timeout);
        return kb_report_reject(report, KB_STATUS_TIMEOUT, NULL, err->message);
    }
    if (status == KB_ECRASH) {
        kb_error_set(err, status, "the compiler crashed: %s", err->message);
        return kb_report_reject(report, KB_STATUS_COMPILE, NULL, err->message);
    }
    return status;
}

static int check_parameters(kb_report *report, const kb_build *build,
                            const kb_plan_summary *summary, const kb_task_context *context,
                            kb_error *err)
{
    kb_compiled_kernel compiled = {build->kernel,  &build->config, summary,
                                   context->facts, NULL,           NULL};
    kb_span image = {build->binary.image.data, build->binary.image.size};
    if (kb_launch_calls_check_image(compiled, image, err) == KB_OK)
        return KB_OK;
    return kb_report_reject(report, KB_STATUS_INVALID, NULL, err->message);
}

int kb_build_make(kb_build *out, kb_report *report, const kb_task_context *context,
                  const kb_build_request *order, kb_error *err)
{
    kb_plan_summary summary = {0};
    if (kb_kernel_parse(&out->kernel, order->source, order->file, order->task, err) != KB_OK ||
        kb_config_parse(&out->config, out->kernel, order->config, err) != KB_OK ||
        kb_plan_check(&summary, out->kernel, &out->config, context->facts, err) != KB_OK)
        return kb_report_reject(report, KB_STATUS_INVALID, summary.failed_at, err->message);
    if (kb_kernel_check_portable(out->kernel, &summary, context->facts, err) != KB_OK)
        return kb_report_reject(report, KB_STATUS_UNSUPPORTED, NULL, err->message);

    kb_unit_text unit = {0};
    compilation self = {context, order, out, .binary = &out->binary};
    if (!out->kernel->is_python) {
        kb_unit_of_kernel(&unit, out->kernel, &out->config, &summary);
        self.unit = &unit;
    }
    bool is_estimated = self.unit && kb_device_is_sim(context->facts) &&
                        (order->job || kb_task_is_baseline(order->task, order->source));
    int status = is_estimated ? compile_with_watched(&self, err) : find_or_compile(&self, err);
    if (status == KB_OK)
        note_resources(&report->verdict, is_estimated ? &out->watched : &out->binary);
    else if (status != KB_ETIMEOUT || seconds_left(order) > 0)
        status = reject_if_at_fault(report, status, context, kb_buffer_text(&self.log), err);
    if (status == KB_OK && self.unit)
        status = check_parameters(report, out, &summary, context, err);
    kb_buffer_free(&self.log);
    kb_unit_text_free(&unit);
    return status;
}

void kb_build_release(kb_build *build)
{
    kb_kernel_free(build->kernel);
    build->kernel = NULL;
    kb_binary_free(&build->binary);
    kb_binary_free(&build->watched);
}

int kb_compile_harness_part(kb_binary *out, const kb_task_context *context, int kernel,
                            kb_error *err)
{
    kb_unit_text unit = {0};
    kb_unit_of_harness(&unit, kernel);
    compilation self = {context, &(kb_build_request){.source = ""}, .unit = &unit, .binary = out};
    int status = find_or_compile(&self, err);
    if (status != KB_OK)
        status = kb_fail(err, KB_EVENDOR, "cannot compile for %s: %s", context->facts->name,
                         self.log.size > 0 ? self.log.data : err->message);
    kb_buffer_free(&self.log);
    kb_unit_text_free(&unit);
    return status;
}

int32_t kb_build_count_launches(const kb_build *build, const kb_task_context *context, size_t size)
{
    kb_plan plan;
    kb_error ignored;
    kb_plan_make(&plan, build->kernel, &build->config, &context->task->sizes.items[size],
                 context->facts, &ignored);
    int32_t count = (int32_t)plan.launches.count;
    kb_plan_free(&plan);
    return count;
}
