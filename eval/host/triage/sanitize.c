/* Runs the small sizes under compute-sanitizer, which sees faults that leave the answer right. */
#include "eval/host/triage/steps.h"

#include <string.h>

#include "base/span.h"
#include "eval/host/pool/report.h"
#include "eval/protocol/programs.h"

#define PREFIX "========="

enum {
    MOST_FAULT_LINES = 6,
    MOST_SIZES = 4,
};

/* Gives the text of the tool's next line. */
static bool next_line(kb_span *text, kb_span *rest)
{
    while (kb_span_next_line(text, rest)) {
        if (kb_span_take(text, PREFIX)) {
            *text = kb_span_trim(*text);
            return true;
        }
    }
    return false;
}

static bool starts_fault(kb_span text)
{
    return kb_span_starts(text, "Invalid __") || kb_span_starts(text, "Error: Race reported") ||
           kb_span_starts(text, "ERROR: Race reported");
}

static bool is_all_clear(kb_span text)
{
    return kb_span_starts(text, "ERROR SUMMARY: 0 errors") ||
           (kb_span_starts(text, "RACECHECK SUMMARY") && kb_span_find(text, "(0 errors"));
}

static void add_fault(kb_buffer *out, kb_span text, kb_span rest)
{
    kb_buffer_add(out, text.data, text.size);
    for (int lines = 1; lines < MOST_FAULT_LINES && next_line(&text, &rest); lines++) {
        if (text.size == 0 || kb_span_starts(text, "Saved host backtrace"))
            break;
        kb_buffer_printf(out, "\n  %.*s", KB_SPAN_ARGS(text));
    }
}

kb_sanitizer_result kb_sanitizer_read_log(kb_buffer *out, const char *log)
{
    kb_span problem = {0};
    bool is_clean = false;
    kb_span rest = kb_span_of(log);
    for (kb_span text; next_line(&text, &rest);) {
        if (starts_fault(text)) {
            add_fault(out, text, rest);
            return KB_SANITIZER_FAULT;
        }
        is_clean |= is_all_clear(text);
        bool is_tool_error = kb_span_take(&text, "Error:") || kb_span_starts(text, "Internal");
        if (is_tool_error && problem.size == 0)
            problem = kb_span_trim(text);
    }
    if (problem.size == 0)
        return is_clean ? KB_SANITIZER_CLEAN : KB_SANITIZER_INCONCLUSIVE;
    kb_buffer_add(out, problem.data, problem.size);
    return KB_SANITIZER_INCONCLUSIVE;
}

typedef struct {
    const char *name;
    size_t most_bytes; /* The largest size that it runs, since it slows a kernel greatly. */
    kb_status verdict;
} sanitizer_tool;

static const sanitizer_tool memcheck = {"memcheck", (size_t)4 << 20, KB_STATUS_CRASH};
static const sanitizer_tool racecheck = {"racecheck", (size_t)1 << 20, KB_STATUS_WRONG};

typedef struct {
    const kb_task_context *context;
    const char *program;
    const sanitizer_tool *tool;
    size_t sizes[MOST_SIZES];
    size_t size_count;
} sanitizer_run;

/* Hidden sizes are left out, since a finding would tell a model about them. */
static void choose_sizes(sanitizer_run *sanitizing)
{
    const kb_task *task = sanitizing->context->task;
    for (size_t i = 0; i < task->sizes.count && sanitizing->size_count < MOST_SIZES; i++) {
        const kb_size *size = &task->sizes.items[i];
        if (size->kind != KB_SIZE_HIDDEN && size->footprint <= sanitizing->tool->most_bytes)
            sanitizing->sizes[sanitizing->size_count++] = i;
    }
}

static int run_each_size(kb_tool_run *tool_run, const sanitizer_run *sanitizing, kb_error *err)
{
    const kb_task_context *context = sanitizing->context;
    int status = kb_device_access_begin(&context->pool->device_access, &context->client, err);
    if (status == KB_OK)
        status = kb_tool_run_load_kernel(tool_run, err);
    for (size_t i = 0; status == KB_OK && i < sanitizing->size_count; i++) {
        kb_round round = {.size = sanitizing->sizes[i], .untimed_launches = 1};
        status = kb_tool_run_round(tool_run, &round, err);
    }
    kb_device_access_end(&context->pool->device_access);
    return status;
}

static kb_sanitizer_result run_sanitizer(kb_buffer *text, const sanitizer_run *sanitizing,
                                         const kb_build *build)
{
    kb_tool_run tool_run;
    kb_tool_run_init(&tool_run, sanitizing->context, build);
    /* clang-format off */
    const char *const command[] = {
        sanitizing->program,
        "--tool", sanitizing->tool->name,
        "--log-file", tool_run.log_path,
        "--report-api-errors", "no",
        "--show-backtrace", "no",
        "--print-limit", "4",
        NULL,
    };
    /* clang-format on */
    tool_run.runner.worker.tool = command;
    kb_error err;
    /* Most of the tool's time goes into starting and ending, so those happen outside a turn. */
    int status = kb_runner_load_task(&tool_run.runner, &err);
    if (status == KB_OK)
        status = run_each_size(&tool_run, sanitizing, &err);
    kb_buffer log = {0};
    kb_tool_run_end(&log, &tool_run);
    kb_sanitizer_result finding = kb_sanitizer_read_log(text, kb_buffer_text(&log));
    kb_buffer_free(&log);
    if (finding == KB_SANITIZER_FAULT || (finding == KB_SANITIZER_CLEAN && status == KB_OK))
        return finding;
    if (text->size == 0)
        kb_buffer_puts(text, status == KB_OK ? "it gave no summary" : err.message);
    return KB_SANITIZER_INCONCLUSIVE;
}

/* The reference runs in the same process, so a fault is the candidate's only if the reference has
 * none alone. That also shows that the tool works here. */
static bool is_reference_clean(const sanitizer_run *sanitizing)
{
    kb_buffer unused = {0};
    kb_sanitizer_result finding =
        run_sanitizer(&unused, sanitizing, &sanitizing->context->reference);
    kb_buffer_free(&unused);
    return finding == KB_SANITIZER_CLEAN;
}

/* Appends the outcome. True if the kernel is clean. */
static bool apply(kb_buffer *outcome, const kb_triage_subject *subject, const char *program,
                  const sanitizer_tool *tool)
{
    sanitizer_run sanitizing = {.context = subject->context, .program = program, .tool = tool};
    choose_sizes(&sanitizing);
    kb_buffer_printf(outcome, "%s%s ", outcome->size > 0 ? ", " : "", tool->name);
    if (sanitizing.size_count == 0) {
        kb_buffer_puts(outcome, "not run: no size is small enough");
        return false;
    }
    kb_buffer text = {0};
    kb_sanitizer_result finding = run_sanitizer(&text, &sanitizing, subject->build);
    if (finding == KB_SANITIZER_CLEAN) {
        kb_buffer_puts(outcome, "passed");
    } else if (finding == KB_SANITIZER_INCONCLUSIVE) {
        kb_buffer_printf(outcome, "did not work: %s", kb_buffer_text(&text));
    } else if (!is_reference_clean(&sanitizing)) {
        kb_buffer_puts(outcome, "proved nothing: the task's reference fails it too");
    } else {
        kb_buffer_puts(outcome, "failed");
        char *message = kb_format("compute-sanitizer's %s found: %s", tool->name, text.data);
        kb_report_reject(subject->report, tool->verdict, NULL, message);
        free(message);
    }
    kb_buffer_free(&text);
    return finding == KB_SANITIZER_CLEAN;
}

/* racecheck looks only at shared memory, and cannot follow all hand-made synchronisation. */
static bool suits_racecheck(const char *source)
{
    static const char *const beyond_it[] = {"mbarrier",      "cp.async", "memcpy_async", "wgmma",
                                            "cuda::barrier", "cluster",  "volatile"};
    for (size_t i = 0; i < KB_COUNT(beyond_it); i++) {
        if (strstr(source, beyond_it[i]))
            return false;
    }
    return strstr(source, "__shared__") != NULL;
}

void kb_triage_sanitize(const kb_triage_subject *subject)
{
    char *program = kb_program_find("compute-sanitizer");
    kb_buffer outcome = {0};
    if (!subject->context->pool->sanitizes)
        kb_buffer_puts(&outcome, "not run: turned off");
    else if (strcmp(subject->context->facts->kind, "cuda") != 0)
        kb_buffer_puts(&outcome, "not run: it needs an NVIDIA GPU");
    else if (subject->build->kernel->is_python)
        kb_buffer_puts(&outcome, "not run: PyTorch's allocator hides stray accesses from it");
    else if (!program)
        kb_buffer_puts(&outcome, "not run: compute-sanitizer is not installed");
    else if (apply(&outcome, subject, program, &memcheck) &&
             suits_racecheck(subject->build->kernel->source))
        apply(&outcome, subject, program, &racecheck);
    subject->report->details.sanitizer = kb_buffer_take(&outcome);
    free(program);
}
