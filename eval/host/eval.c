/* Chooses the kind of evaluator for a --device, and drafts a task from a Python file. */
#include "eval/host/eval.h"

#include <string.h>

#include "eval/host/pool/pool.h"
#include "eval/host/remote/fleet.h"
#include "eval/host/remote/link.h"
#include "eval/host/remote/transport.h"
#include "spec/data/stored.h"
#include "spec/kernel/source.h"

#define FIRST_PAUSE_SECONDS 2.0

static atomic_int keepers;

static int open_one(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    return kb_remote_address_is_remote(request->spec) ? kb_link_open(out, request, err)
                                                      : kb_local_evaluator_open(out, request, err);
}

static bool is_fleet(const char *spec)
{
    return kb_remote_address_is_remote(spec) || strpbrk(spec, KB_FLEET_SEPARATORS);
}

int kb_eval_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    *out = NULL;
    if (!kb_setting_flag(request->settings, &kb_option_compile_only) &&
        kb_stored_check(request->task, err) != KB_OK)
        return KB_EINPUT;
    if (!is_fleet(request->spec) || kb_setting_flag(request->settings, &kb_option_compile_only))
        return kb_local_evaluator_open(out, request, err);
    kb_fleet_policy policy = {
        .open = open_one,
        .idle_seconds = kb_setting_real(request->settings, &kb_option_idle),
        .first_pause_seconds = FIRST_PAUSE_SECONDS,
    };
    return kb_fleet_open(out, request, &policy, err);
}

bool kb_eval_is_local_gpu(const kb_device_facts *device)
{
    return !kb_device_is_cpu(device) && !is_fleet(device->spec);
}

void kb_eval_keep_devices(void)
{
    keepers++;
}

void kb_eval_release_devices(void)
{
    if (--keepers > 0)
        return;
    kb_pools_end_unused();
    kb_links_end_kept();
}

bool kb_eval_is_keeping_devices(void)
{
    return keepers > 0;
}

static int ask_for_draft(char **out, kb_worker *worker, const char *file, const char *source,
                         double timeout, kb_error *err)
{
    int status = kb_worker_handshake(NULL, worker, "compile", "cpu", 0, err);
    if (status != KB_OK)
        return status;
    cJSON *question = kb_request_new("draft-python");
    kb_json_add_string(question, "file", file);
    kb_json_add_string(question, "source", source);
    kb_frame reply;
    status = kb_worker_call(&reply, worker, question, KB_NO_BLOB, timeout, err);
    *out = kb_strdup(kb_json_string(reply.head, "task"));
    kb_frame_free(&reply);
    return status == KB_OK || status == KB_EVENDOR ? status : KB_EINPUT;
}

int kb_eval_draft_task(char **out, const char *file, const char *source,
                       const kb_settings *settings, kb_error *err)
{
    *out = NULL;
    if (!kb_source_is_kernelbench(source))
        return kb_fail(err, KB_EINPUT,
                       "%s is not a KernelBench problem, with Model, get_inputs and "
                       "get_init_inputs; a function does not say its shapes, so write its task by "
                       "hand ('man kbench-task')",
                       file);
    kb_worker_config worker_config = {0};
    kb_worker worker = {.config = &worker_config, .needs_python = true};
    int status = kb_worker_config_init(&worker_config, settings, err);
    if (status == KB_OK)
        status = ask_for_draft(out, &worker, file, source,
                               kb_setting_real(settings, &kb_option_compile_timeout), err);
    kb_worker_stop(&worker);
    kb_worker_config_release(&worker_config);
    return status;
}
