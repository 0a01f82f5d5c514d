/* Writes the comments that open an exported file. */
#include "project/export/preface.h"
#include "spec/task/fields.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "spec/kernel/dialect.h"
#include "spec/kernel/source.h"

/* Frees the text. Newlines and backslashes become spaces, so that the text can neither end the
 * comment nor join the next line to it. */
static void add_comment(kb_buffer *out, const char *marker, char *text)
{
    char *line = kb_text_printable(text);
    for (char *byte = line; (byte = strpbrk(byte, "\n\\"));)
        *byte = ' ';
    kb_buffer_printf(out, "%s %s\n", marker, line);
    free(line);
    free(text);
}

void kb_preface_add_origin(kb_buffer *out, const kb_export *what, const char *marker)
{
    const kb_state *state = what->state;
    const kb_candidate *candidate = kb_state_candidate(state, what->candidate);
    const kb_device_facts *device = kb_state_device(state);
    double speedup = kb_state_speedup(state, candidate->id);
    add_comment(
        out, marker,
        kb_format("Candidate %d of a kbench-tui search on %s.", candidate->id, what->task->name));
    bool is_estimate = kb_device_is_sim(device);
    kb_label time = kb_label_time(candidate->time_us);
    if (is_estimate)
        add_comment(
            out, marker,
            kb_format("Estimated at %s by %s, and never timed on a GPU.", time.text, device->name));
    else
        add_comment(out, marker,
                    kb_format("Took %s on %s%s.", time.text,
                              kb_device_is_cpu(device) ? "the CPU, not a GPU: " : "",
                              device->name));
    if (!isnan(speedup))
        add_comment(out, marker,
                    kb_format("That is %s%sx as fast as the start.",
                              is_estimate ? "an estimated " : "", kb_label_ratio(speedup).text));

    kb_coverage coverage = kb_coverage_of(what);
    char *sizes = kb_sizes_describe(&coverage.checked);
    add_comment(out, marker, kb_format("Checked at %s.", sizes));
    free(sizes);
    kb_coverage_free(&coverage);
}

static void add_notice(kb_buffer *out, const kb_export *what, const char *marker, char *text)
{
    if (what->notice)
        kb_buffer_printf(what->notice, "%s\n", text);
    add_comment(out, marker, text);
}

void kb_preface_add_fallback(kb_buffer *out, const kb_export *what, const kb_coverage *coverage,
                             const kb_kernel *fallback, const char *marker)
{
    char *sizes = kb_sizes_describe(&coverage->unchecked);
    if (*sizes)
        add_notice(out, what, marker,
                   kb_format("Not checked at %s. Resume the session on a GPU to do that.", sizes));
    free(sizes);
    const char *outcome = "fails";
    if (fallback)
        outcome = kb_kernel_is_reference(fallback) ? "runs the task's reference instead"
                                                   : "runs the task's start instead";
    add_notice(out, what, marker,
               kb_format("A call beyond the checked sizes or scalars %s.", outcome));
    add_notice(out, what, marker,
               kb_strdup("To widen the range, list your largest size in the task, and run it with "
                         "this kernel as its start."));
}

static void add_word(kb_buffer *line, const char *word)
{
    kb_buffer_putc(line, ' ');
    kb_shell_add_word(line, word);
}

static void add_words(kb_buffer *line, kb_hip_words words)
{
    KB_EACH (word, words)
        add_word(line, *word);
    free(words.items);
}

static void add_hipcc(kb_buffer *line, const kb_kernel *kernel, const char *target)
{
    kb_buffer_printf(line, "hipcc --offload-arch=%s -O3 -std=c++17 -c FILE", target);
    add_words(line, kb_flags_for_hip(&kernel->task->flags, kernel->is_hip));
    add_words(line, kb_libraries_for_hip(&kernel->task->libs));
}

static void add_nvcc(kb_buffer *line, const kb_task *task, const char *target)
{
    if (kb_span_starts(kb_span_of(target), "sm_")) /* -arch=sm_90a also builds for plain 90. */
        kb_buffer_printf(line, "nvcc -gencode arch=compute_%s,code=%s", target + strlen("sm_"),
                         target);
    else
        kb_buffer_printf(line, "nvcc -arch=%s", target);
    kb_buffer_puts(line, " -std=c++17 -c FILE");
    KB_EACH (flag, task->flags)
        add_word(line, *flag);
    KB_EACH (library, task->libs)
        add_word(line, *library);
}

static bool links_device_code(const kb_task *task)
{
    KB_EACH (name, task->sources) {
        if (kb_has_device_code(*name))
            return true;
    }
    return false;
}

static void add_command(kb_buffer *out, const kb_export *what, const kb_kernel *kernel)
{
    const kb_device_facts *device = kb_state_device(what->state);
    bool has_target = device->arch && strcmp(device->kind, what->is_hip ? "hip" : "cuda") == 0;
    const char *target = has_target ? device->arch : "native";
    kb_buffer line = {0};
    kb_buffer_puts(&line, "    ");
    if (what->is_hip)
        add_hipcc(&line, kernel, target);
    else
        add_nvcc(&line, what->task, target);
    if (links_device_code(what->task))
        add_word(&line, what->is_hip ? "-fgpu-rdc" : "-rdc=true");
    add_comment(out, "//", kb_buffer_take(&line));
    KB_EACH (name, what->task->sources)
        add_comment(out, "//", kb_format("Link it with %s.", *name));
}

static void add_buffer(kb_buffer *out, const kb_arg *arg, const char *entry)
{
    kb_buffer line = {0};
    char *description = kb_arg_describe(arg);
    kb_buffer_printf(&line, "    %s = %s", arg->name, description);
    const char *name = kb_arg_passed_name(arg);
    if (arg->is_symbol && kb_arg_is_output(arg))
        kb_buffer_printf(&line, "; see %s_set_%s() and %s_get_%s()", entry, name, entry, name);
    else if (arg->is_symbol)
        kb_buffer_printf(&line, "; pass it to %s_set_%s() first", entry, name);
    else if (arg->array)
        kb_buffer_printf(&line, "; a field of %s, which is aligned to %zu bytes", name,
                         arg->alignment);
    else
        kb_buffer_printf(&line, "; aligned to %zu bytes", arg->alignment);
    if (arg->access == KB_ACCESS_ZEROED)
        kb_buffer_puts(&line, ", and zeroed by the caller");
    add_comment(out, "//", kb_buffer_take(&line));
    free(description);
}

void kb_preface_add_assumption(kb_buffer *out, const kb_assumption *assumption, const char *marker)
{
    add_comment(out, marker, kb_format("It relies on %s.", kb_expr_text(assumption->condition)));
}

void kb_preface_add_usage(kb_buffer *out, const kb_export *what, const kb_kernel *kernel,
                          const char *entry)
{
    kb_buffer_puts(out, "//\n");
    add_command(out, what, kernel);
    kb_buffer_printf(out, "//\n// %s() queues the work on a stream. It takes device pointers:\n",
                     entry);
    KB_EACH (arg, what->task->args) {
        if (arg->access != KB_ACCESS_SCALAR)
            add_buffer(out, arg, entry);
    }
    KB_EACH (assumption, what->task->assumptions)
        kb_preface_add_assumption(out, assumption, "//");
}
