/* exec:COMMAND. The user's command reads a prompt and writes a reply, once for each request. */
#include "base/file.h"
#include "base/process.h"
#include "llm/options.h"
#include "llm/providers/provider.h"

typedef struct {
    kb_threaded_provider threaded;
    char *command;
    double timeout;
} exec_provider;

static int run_command(kb_run_output *out, exec_provider *exec, const kb_request *request,
                       kb_error *err)
{
    char *role = kb_format("KBENCH_ROLE=%s", request->role);
    char *name = kb_format("KBENCH_REQUEST=%s", request->name);
    const char *argv[] = {"/usr/bin/env", role, name, "/bin/sh", "-c", exec->command, NULL};
    kb_run run = {
        .argv = argv,
        .input = kb_span_of(request->prompt),
        .timeout = exec->timeout,
        .cancel = &exec->threaded.is_closing,
    };
    int status = kb_process_run(out, &run, err);
    free(name);
    free(role);
    if (status == KB_ETIMEOUT)
        return kb_fail(err, status, "it ran for longer than --model-timeout, %g s", exec->timeout);
    return status;
}

static int read_output(char **out, const kb_run_output *output, kb_error *err)
{
    if (output->wait_status != 0)
        return kb_provider_explain_exit(output, err);
    if (output->output.size > KB_MAX_TEXT_BYTES)
        return kb_fail(err, KB_EINPUT, "it wrote more than %s",
                       kb_label_bytes((double)KB_MAX_TEXT_BYTES).text);
    return kb_text_decode(out, (kb_span){kb_buffer_text(&output->output), output->output.size},
                          err);
}

static void answer(kb_threaded_provider *threaded, const kb_request *request)
{
    exec_provider *exec = (exec_provider *)threaded;
    kb_run_output output;
    kb_error err;
    char *text = NULL;
    int status = run_command(&output, exec, request, &err);
    if (status == KB_OK)
        status = read_output(&text, &output, &err);

    if (status == KB_OK) {
        kb_provider_reply(threaded->inbox, request->ticket, kb_reply_without_usage("exec", text));
    } else if (!threaded->is_closing) {
        kb_error_set(&err, status, "the model's command failed: %s", err.message);
        kb_provider_post(threaded->inbox, KB_MESSAGE_MODEL_FAILED, request->ticket, err.message);
    }
    free(text);
    kb_run_output_free(&output);
}

static void close_exec(kb_provider *provider)
{
    exec_provider *exec = (exec_provider *)provider;
    kb_threaded_provider_release(&exec->threaded);
    free(exec->command);
    free(exec);
}

int kb_exec_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err)
{
    (void)err;
    exec_provider *exec = KB_NEW(exec_provider);
    kb_threaded_provider_init(&exec->threaded, setup, answer);
    exec->threaded.provider.close = close_exec;
    exec->command = kb_strdup(setup->name);
    exec->timeout = kb_setting_real(setup->settings, &kb_option_model_timeout);
    *out = &exec->threaded.provider;
    return KB_OK;
}
