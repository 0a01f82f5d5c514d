/* Compiles a probe as a kernel in the host form that takes no arguments, and runs it. */
#include "eval/host/pool/probe.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/report.h"
#include "spec/kernel/source.h"

#define ENTRY "kb_probe"

/* C++ forbids a call of main(), so the entry reaches it under a second name. */
#define ENTRY_SOURCE                                                                               \
    "static int kb_main(int, char **) __attribute__((alias(\"main\")));\n"                         \
    "extern \"C\" int " ENTRY "()\n"                                                               \
    "{\n"                                                                                          \
    "    char kb_name[] = \"probe\";\n"                                                            \
    "    char *kb_words[] = {kb_name, nullptr};\n"                                                 \
    "    return kb_main(1, kb_words);\n"                                                           \
    "}\n"

/* A script may import and compile before it measures anything. */
#define PYTHON_TIMEOUT_FACTOR 4.0

enum {
    MOST_OUTPUT_BYTES = 8000
};

static bool is_python(const char *source)
{
    kb_span text = kb_span_of(source);
    bool looks_like_cuda = kb_span_find(text, "int main") || kb_span_find(text, "#include") ||
                           kb_span_find(text, "__global__");
    return kb_source_is_python(source) || !looks_like_cuda;
}

/* A kernel that was pasted into the probe keeps its tunables, at their first values. Its other //@
 * lines become empty, since main() makes the launches. */
static char *as_host_form(const char *source)
{
    kb_buffer text = {0};
    kb_span rest = kb_span_of(source);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span arguments;
        bool is_dropped = kb_directive_split(&word, &arguments, line) && !kb_span_is(word, "tune");
        kb_buffer_printf(&text, "%.*s\n", is_dropped ? 0 : (int)line.size, line.data);
    }
    kb_buffer_puts(&text, ENTRY_SOURCE);
    return kb_buffer_take(&text);
}

int kb_probe_compile(kb_compiled_job *compiled, kb_error *err)
{
    const kb_job *job = compiled->job;
    kb_report *report = &compiled->result->report;
    if (is_python(job->source))
        return KB_OK;
    if (!strstr(job->source, "main"))
        return kb_report_reject(report, KB_STATUS_INVALID, NULL,
                                "a probe is a whole program, and needs a main function");
    /* The probe may use the task's headers, flags and libraries. */
    kb_task task = *compiled->context->task;
    task.entry = (char *)ENTRY;
    task.args.count = 0;
    task.sources.count = 0;
    char *source = as_host_form(job->source);
    kb_build_request order = {&task, "probe.cu", source, "", job, 0};
    int status = kb_build_make(&compiled->build, report, compiled->context, &order, err);
    kb_kernel_free(compiled->build.kernel); /* It refers to the copy of the task. */
    compiled->build.kernel = NULL;
    free(source);
    return status;
}

static int call_worker(kb_worker *worker, const kb_compiled_job *compiled, kb_error *err)
{
    const kb_binary *binary = &compiled->build.binary;
    double timeout = compiled->context->pool->run_timeout;
    cJSON *request = kb_request_new("probe");
    kb_binary_to_json(request, binary);
    if (worker->has_python) {
        kb_json_add_string(request, "script", compiled->job->source);
        timeout *= PYTHON_TIMEOUT_FACTOR;
    }
    kb_span image = {binary->image.data, binary->image.size};
    int status = kb_worker_call(NULL, worker, request, image, timeout, err);
    if (status == KB_ETIMEOUT)
        return kb_fail(err, status, "it ran for more than %g s", timeout);
    /* A program may end by calling exit(0), which ends the worker too. */
    bool has_exited =
        kb_span_starts(kb_span_of(err->message), "the worker ended with exit status 0");
    return status == KB_ECRASH && has_exited ? KB_OK : status;
}

static void write_report(kb_report *report, int output, int status, const kb_error *err)
{
    char bytes[MOST_OUTPUT_BYTES + 1];
    ssize_t size = KB_MAX(pread(output, bytes, sizeof bytes, 0), 0);
    kb_buffer text = {0};
    kb_text_add_printable(&text, (kb_span){bytes, (size_t)KB_MIN(size, MOST_OUTPUT_BYTES)});
    if (size > MOST_OUTPUT_BYTES)
        kb_buffer_printf(&text, "\n(Only the first %d bytes are shown.)\n", MOST_OUTPUT_BYTES);
    if (status != KB_OK)
        kb_buffer_printf(&text, "%sThe probe failed: %s\n", size > 0 ? "\n" : "", err->message);
    else if (size == 0)
        kb_buffer_puts(&text, "The probe ran, and printed nothing.\n");
    report->message = kb_buffer_take(&text);
    report->verdict.status = status == KB_OK ? KB_STATUS_OK : KB_STATUS_CRASH;
}

/* The file is opened here beforehand, since the worker's folder goes when the worker dies. */
static int run_in(kb_worker *worker, kb_compiled_job *compiled, kb_error *err)
{
    char *path = kb_path_join(worker->folder, KB_PROBE_OUTPUT);
    int output = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    free(path);
    if (output < 0)
        return kb_fail(err, KB_EIO, "cannot make a file for the probe's output in %s",
                       worker->folder);
    double began = kb_clock_now();
    int status = call_worker(worker, compiled, err);
    kb_report *report = &compiled->result->report;
    report->verdict.time_us = 1e6 * (kb_clock_now() - began);
    if (status != KB_ECLOSED)
        write_report(report, output, status, err);
    close(output);
    return status == KB_ECLOSED ? status : KB_OK;
}

/* It takes a turn on the device, so that it and the timings do not disturb each other. */
int kb_probe_run(kb_compiled_job *compiled, kb_error *err)
{
    const kb_task_context *context = compiled->context;
    kb_pool *pool = context->pool;
    kb_worker worker = {
        .config = &pool->worker_config,
        .client = &context->client,
        .needs_python = is_python(compiled->job->source),
        .needs_streams = true,
    };
    int status =
        kb_worker_handshake(NULL, &worker, "run", pool->target.backend, pool->target.ordinal, err);
    if (status == KB_OK) {
        status = kb_device_access_begin(&pool->device_access, &context->client, err);
        if (status == KB_OK)
            status = run_in(&worker, compiled, err);
        kb_pool_discard_runner(pool, &worker);
        kb_device_access_end(&pool->device_access);
    }
    /* A probe is never repeated, so what looked like the machine's fault is not kept. */
    kb_machine_failure_take();
    return status;
}

static int ask_whether_files_are_closed(bool *out, const kb_task_context *context, kb_error *err)
{
    kb_worker compiler = kb_pool_borrow_compiler(context->pool, &context->client, false, false);
    kb_frame reply = {0};
    int status = kb_compile_start_worker(&compiler, context, err);
    if (status == KB_OK)
        status = kb_worker_call(&reply, &compiler, kb_request_new("protections"), KB_NO_BLOB,
                                KB_HOUSEKEEPING_SECONDS, err);
    *out = kb_json_bool(reply.head, "files");
    kb_frame_free(&reply);
    kb_pool_return_compiler(context->pool, &compiler);
    return status;
}

/* A search of the user's own code starts on a machine that has no sandbox, and an agent may call it
 * later. All the workers of this process run on one machine, so one answer holds for them all. */
int kb_require_sandbox(kb_compiled_job *compiled, kb_error *err)
{
    static atomic_bool is_there;
    const kb_worker_config *config = &compiled->context->pool->worker_config;
    if (is_there || config->needs_sandbox || config->unconfined)
        return KB_OK;
    bool are_closed;
    int status = ask_whether_files_are_closed(&are_closed, compiled->context, err);
    is_there = are_closed;
    if (status != KB_OK || are_closed)
        return status;
    return kb_report_reject(&compiled->result->report, KB_STATUS_UNSUPPORTED, NULL,
                            "an agent's code could read and change the user's files here, since "
                            "this machine has neither Landlock nor user namespaces; the user can "
                            "accept that risk by starting the search with --no-sandbox");
}
