#include "eval/worker/requests.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/version.h"
#include "eval/worker/cuda/toolkit.h"
#include "eval/worker/python/forking.h"
#include "eval/worker/python/input_function.h"
#include "eval/worker/python/interpreter.h"
#include "eval/worker/sandbox/sandbox.h"

/* The main thread gets this long to end by itself once the parent has gone. */
#define EXIT_GRACE_SECONDS 0.5

static const kb_stream *from_parent;
static const kb_stream *to_parent;

/* Kills this worker once its parent has gone. A kernel that never ends would otherwise keep the
 * worker alive, and the device busy. */
static void *watch_parent(void *payload)
{
    struct pollfd broken = {.fd = to_parent->descriptor};
    while (poll(&broken, 1, -1) <= 0)
        continue;
    kb_clock_sleep(EXIT_GRACE_SECONDS);
    kill(getpgrp() == getpid() ? 0 : getpid(), SIGKILL);
    return payload;
}

static int find_backend(const kb_backend **out, const kb_frame *request, kb_error *err)
{
    static const kb_backend *const backends[] = {&kb_backend_cuda, &kb_backend_hip, &kb_backend_cpu,
                                                 &kb_backend_sim};
    const char *name = kb_json_string(request->head, "backend");
    for (size_t i = 0; i < KB_COUNT(backends); i++) {
        if (strcmp(backends[i]->name, name) == 0) {
            *out = backends[i];
            return KB_OK;
        }
    }
    return kb_fail(err, KB_EINPUT, "this worker has no '%s' device", name);
}

static int take_role(kb_frame *reply, const kb_backend *backend, const cJSON *request,
                     kb_error *err)
{
    const cJSON *python = kb_json_get(request, "python");
    const cJSON *numpy = kb_json_get(request, "numpy");
    const char *work_folder = getenv("TMPDIR");
    kb_sandbox sandbox = {
        .backend = backend->name,
        .home = kb_json_string(request, "home"),
        .work_folder = work_folder ? work_folder : ".",
        .readable = kb_json_get(python ? python : numpy, "readable"),
        .data = kb_json_get(request, "data"),
        .runs = strcmp(kb_json_string(request, "role"), "compile") != 0,
        .watched = kb_json_bool(request, "watched"),
        .profiled = kb_json_bool(request, "profiled"),
        .is_off = kb_json_bool(request, "unconfined"),
        .is_needed = kb_json_bool(request, "needs_sandbox"),
    };
    if (kb_sandbox_enter(&sandbox, err) != KB_OK)
        return err->code;
    pthread_detach(kb_thread_start("watch", watch_parent, NULL));
    kb_cuda_toolkit_require(kb_json_string(request, "arch"), kb_json_string(request, "driver"));
    kb_input_function_use(numpy);
    /* A CUDA context with one hardware queue is made in less than half the time. */
    if (sandbox.runs && !kb_json_bool(request, "streams"))
        setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", true);
    int ordinal = (int)kb_json_integer(request, "ordinal");
    const char *kind = backend == &kb_backend_sim ? kb_backend_cpu.name : backend->name;
    int status = python ? kb_interpreter_start(python, kind, sandbox.runs, err) : KB_OK;
    if (status == KB_OK)
        status = sandbox.runs ? kb_runner_hello(reply, backend, ordinal, err)
                              : kb_compiler_hello(reply, backend, err);
    kb_sandbox_restrict_calls(&sandbox);
    return status;
}

static int handle_hello(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    const char *version = kb_json_string(request->head, "version");
    if (strcmp(version, KB_VERSION) != 0)
        return kb_fail(err, KB_EVENDOR,
                       "kbench-worker is version " KB_VERSION ", and kbench-tui is %s; install "
                       "both from one build",
                       version);
    const kb_backend *backend;
    if (find_backend(&backend, request, err) != KB_OK)
        return KB_EINPUT;
    return take_role(reply, backend, request->head, err);
}

static int handle_protections(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)request;
    (void)err;
    kb_sandbox_report(reply->head);
    return KB_OK;
}

static int handle_count(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    const kb_backend *backend;
    int devices = 0;
    int status = find_backend(&backend, request, err);
    if (status == KB_OK)
        status = backend->count(&devices, err);
    kb_json_add_integer(reply->head, "count", devices);
    return status;
}

static int handle_preload(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    (void)reply;
    /* A fork server has no sandbox, so its memory is closed to the workers. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    return kb_interpreter_load(kb_json_get(request->head, "python"), err);
}

static int handle_fork(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    bool is_new_worker = false;
    int status =
        kb_interpreter_call(NULL, "prepare_to_fork", cJSON_Duplicate(request->head, true), err);
    if (status == KB_OK)
        status = kb_fork_worker(&is_new_worker, from_parent, to_parent,
                                kb_json_string(request->head, "folder"), err);
    if (is_new_worker)
        kb_frame_free(reply); /* The request was the server's, and so is the reply. */
    return status;
}

static int answer(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    static const kb_request_handler for_any_role[] = {
        {"hello", handle_hello},     {"count", handle_count}, {"protections", handle_protections},
        {"preload", handle_preload}, {"fork", handle_fork},   {0},
    };
    const kb_request_handler *tables[] = {for_any_role, kb_compiler_requests, kb_runner_requests};
    const char *op = kb_json_string(request->head, "op");
    for (size_t i = 0; i < KB_COUNT(tables); i++) {
        for (const kb_request_handler *handler = tables[i]; handler->op; handler++) {
            if (strcmp(handler->op, op) == 0)
                return handler->handle(reply, request, err);
        }
    }
    return kb_fail(err, KB_EVENDOR, "this worker does not know the request '%s'", op);
}

void kb_requests_serve(const kb_stream *input, const kb_stream *output)
{
    from_parent = input;
    to_parent = output;
    kb_error err;
    kb_frame request;
    for (bool connected = true; connected && kb_frame_read(&request, input, &err) == KB_OK;) {
        kb_frame reply = {.head = cJSON_CreateObject()};
        int status = answer(&reply, &request, &err);
        if (status != KB_OK) {
            kb_json_add_integer(reply.head, "error", status);
            kb_json_add_string(reply.head, "message", err.message);
        }
        kb_span blob = {reply.blob.data, reply.blob.size};
        connected = !reply.head || kb_frame_write(output, reply.head, blob, &err) == KB_OK;
        kb_frame_free(&reply);
        kb_frame_free(&request);
    }
}
