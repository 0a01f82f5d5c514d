#include "eval/host/watcher.h"

#include "base/hash.h"
#include "eval/host/options.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/machine_failure.h"

/* The budget ends a run long before this, unless the kernel is stuck in a library's function. */
#define RUN_SECONDS 30.0

typedef struct {
    int status;
    char *message;
    kb_memory_use usage;
} outcome;

typedef struct {
    const kb_settings *settings;
    kb_worker_config config;
    kb_worker runner;
    kb_device_facts *facts; /* NULL until a runner has started. */
    kb_binary binary;       /* Empty until the first task is compiled. */
    KB_ARRAY(outcome) outcomes;
    kb_map outcome_by_task; /* Holds 1 + the index. */
} watcher;

static int start_runner(watcher *self, kb_error *err)
{
    if (kb_worker_is_running(&self->runner))
        return KB_OK;
    if (!self->config.program && kb_worker_config_init(&self->config, self->settings, err) != KB_OK)
        return KB_EUNSUPPORTED;
    kb_frame reply;
    int status = kb_worker_handshake(&reply, &self->runner, "run", "cpu", 0, err);
    if (status == KB_OK && !self->facts) {
        kb_device_facts facts;
        kb_record_from_json(&facts, reply.head, kb_device_fields);
        self->facts = kb_device_clone(&facts);
    }
    kb_frame_free(&reply);
    return status == KB_OK ? KB_OK : KB_EUNSUPPORTED;
}

static int compile_unit(watcher *self, const kb_unit_text *unit, kb_error *err)
{
    kb_worker compiler = {.config = &self->config};
    kb_frame reply = {0};
    int status = kb_worker_handshake(NULL, &compiler, "compile", "cpu", 0, err);
    if (status == KB_OK) {
        cJSON *request = kb_compile_request(self->facts, unit);
        cJSON_AddBoolToObject(request, "is_watched", true);
        status = kb_worker_call(&reply, &compiler, request, kb_span_of(unit->text.data),
                                kb_setting_real(self->settings, &kb_option_compile_timeout), err);
    }
    if (status == KB_OK) {
        kb_binary_from_json(&self->binary, reply.head);
        kb_buffer_add(&self->binary.image, reply.blob.data, reply.blob.size);
    } else if (*kb_json_string(reply.head, "log")) {
        kb_error_set(err, status, "%s", kb_json_string(reply.head, "log"));
    }
    kb_frame_free(&reply);
    kb_worker_stop(&compiler);
    return status == KB_OK ? KB_OK : KB_EUNSUPPORTED;
}

static int compile(watcher *self, const kb_task *task, kb_error *err)
{
    kb_kernel *kernel;
    if (kb_kernel_parse(&kernel, task->reference.text, task->reference.name, task, err) != KB_OK)
        return KB_EUNSUPPORTED;
    kb_config defaults = {0};
    kb_plan_summary summary;
    int status = kb_plan_check(&summary, kernel, &defaults, self->facts, err);
    if (status == KB_OK && summary.is_ever_empty[0])
        status = kb_fail(err, KB_EINPUT, "the launch has no threads");
    kb_unit_text unit = {0};
    if (status == KB_OK) {
        kb_unit_of_kernel(&unit, kernel, &defaults, &summary);
        status = compile_unit(self, &unit, err);
    }
    kb_unit_text_free(&unit);
    kb_kernel_free(kernel);
    return status;
}

static int run(kb_memory_use *out, watcher *self, const kb_task *task, int64_t budget,
               kb_error *err)
{
    cJSON *request = kb_request_new("watch");
    kb_json_add_integer(request, "budget", budget);
    kb_binary_to_json(request, &self->binary);
    kb_json_add_integer(request, "image_bytes", (int64_t)self->binary.image.size);
    kb_buffer blob = kb_task_pack(request, task);
    kb_buffer_add(&blob, self->binary.image.data, self->binary.image.size);
    kb_frame reply;
    int status = kb_worker_call(&reply, &self->runner, request, (kb_span){blob.data, blob.size},
                                RUN_SECONDS, err);
    if (status == KB_OK)
        kb_usage_from_json(out, reply.head);
    kb_frame_free(&reply);
    kb_buffer_free(&blob);
    return status;
}

static int watch_anew(kb_memory_use *out, watcher *self, const kb_task *task, int64_t budget,
                      kb_error *err)
{
    int status = start_runner(self, err);
    if (status == KB_OK && self->binary.image.size == 0)
        status = compile(self, task, err);
    if (status == KB_OK)
        status = run(out, self, task, budget, err);
    /* Nothing is repeated here, and a note left behind would mislead this thread's next job. */
    kb_machine_failure_take();
    return status;
}

/* A watched run gives the same result each time, so none is made twice. */
static int watch(kb_memory_use *out, const kb_task *task, int64_t budget, void *payload,
                 kb_error *err)
{
    watcher *self = payload;
    uint64_t key = kb_hash(&budget, sizeof budget, kb_hash_text(task->name, 0));
    key = kb_hash_text(kb_files_find(&task->files, KB_TASK_FILE)->data, key);
    if (kb_map_get(&self->outcome_by_task, key) == 0) {
        outcome made = {0};
        made.status = watch_anew(&made.usage, self, task, budget, err);
        made.message = made.status == KB_OK ? NULL : kb_strdup(err->message);
        KB_PUSH(self->outcomes, made);
        kb_map_set(&self->outcome_by_task, key, (int64_t)self->outcomes.count);
    }
    const outcome *known = &self->outcomes.items[kb_map_get(&self->outcome_by_task, key) - 1];
    *out = known->usage;
    return known->status == KB_OK ? KB_OK : kb_fail(err, known->status, "%s", known->message);
}

kb_watcher kb_watcher_open(const kb_settings *settings)
{
    watcher *self = KB_NEW(watcher);
    self->settings = settings;
    self->runner.config = &self->config;
    return (kb_watcher){watch, self};
}

void kb_watcher_close(kb_watcher *port)
{
    watcher *self = port->payload;
    kb_worker_stop(&self->runner);
    kb_worker_config_release(&self->config);
    kb_binary_free(&self->binary);
    KB_EACH (each, self->outcomes)
        free(each->message);
    free(self->outcomes.items);
    kb_map_free(&self->outcome_by_task);
    free(self->facts);
    free(self);
    *port = (kb_watcher){0};
}
