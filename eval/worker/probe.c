/* The `probe` request. */
#include "eval/worker/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "eval/worker/python/interpreter.h"

/* Nothing is buffered, so that what was printed before a crash is there. */
static int redirect_output(kb_error *err)
{
    int output = open(KB_PROBE_OUTPUT, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (output < 0)
        return kb_fail(err, KB_EIO, "cannot open the file for the probe's output");
    setvbuf(stdout, NULL, _IONBF, 0);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    close(output);
    return KB_OK;
}

static int run_program(const kb_backend *backend, const kb_frame *request, kb_error *err)
{
    kb_binary binary = {0};
    kb_binary_from_json(&binary, request->head);
    kb_buffer_add(&binary.image, request->blob.data, request->blob.size);
    kb_module *module;
    int status = backend->load(&module, &binary, err);
    if (status == KB_OK)
        status = backend->launch(module, 0, &(kb_geometry){0}, NULL, err);
    if (status == KB_OK)
        status = backend->synchronize(err);
    kb_binary_free(&binary);
    return status;
}

int kb_probe_answer(const kb_backend *backend, const kb_frame *request, kb_error *err)
{
    if (!backend)
        return kb_fail(err, KB_EVENDOR, "this worker is not a runner");
    if (redirect_output(err) != KB_OK)
        return KB_EIO;
    if (kb_interpreter_is_started())
        return kb_interpreter_call(NULL, "probe", cJSON_Duplicate(request->head, true), err);
    return run_program(backend, request, err);
}
