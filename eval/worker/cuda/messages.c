#include "eval/worker/cuda/messages.h"

#include <string.h>

#include "base/assets.h"
#include "spec/cpp/tokens.h"

#define KERNEL_HEADING "entry function '"

/* The number just before `unit` in the text, or 0. */
static int32_t number_before(kb_span text, const char *unit)
{
    const char *digits = kb_span_find(text, unit);
    if (!digits)
        return 0;
    while (digits > text.data && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return (int32_t)strtol(digits, NULL, 10);
}

/* ptxas reports on each kernel from its "Compiling entry function" line to its "Used" line. */
void kb_cuda_read_resources(kb_function *out, const char *kernel, const char *log)
{
    out->registers = -1;
    out->shared_bytes = -1;
    out->spill_bytes = -1;
    char *heading = kb_format(KERNEL_HEADING "%s'", kernel);
    for (const char *start; (start = strstr(log, heading)) && (log = strstr(start, ": Used "));) {
        kb_span report = {start, (size_t)(log - start) + strcspn(log, "\n")};
        out->registers = KB_MAX(out->registers, number_before(report, " registers"));
        out->shared_bytes = KB_MAX(out->shared_bytes, number_before(report, " bytes smem"));
        out->spill_bytes = KB_MAX(out->spill_bytes, number_before(report, " bytes spill stores"));
        out->local_bytes = KB_MAX(out->local_bytes, number_before(report, " bytes stack frame"));
    }
    free(heading);
}

void kb_cuda_list_kernels(kb_function_list *out, const char *log)
{
    for (const char *rest = log; (rest = strstr(rest, KERNEL_HEADING));) {
        rest += strlen(KERNEL_HEADING);
        kb_function kernel = {.symbol = kb_memdup(rest, strcspn(rest, "'"))};
        kb_cuda_read_resources(&kernel, kernel.symbol, log);
        KB_PUSH(*out, kernel);
    }
}

/* Writes "file(12): error" as "file:12: error", like every other message of ours. */
static void add_message_line(kb_buffer *out, kb_span line)
{
    const char *close = kb_span_find(line, "): ");
    const char *open = close ? memrchr(line.data, '(', (size_t)(close - line.data)) : NULL;
    if (open && line.data[0] != ' ' && open + 1 + strspn(open + 1, "0123456789") == close) {
        kb_buffer_printf(out, "%.*s:%.*s", (int)(open - line.data), line.data,
                         (int)(close - open - 1), open + 1);
        line = kb_span_from(line, (size_t)(close + 1 - line.data));
    }
    kb_buffer_printf(out, "%.*s\n", KB_SPAN_ARGS(line));
}

void kb_cuda_add_messages(kb_buffer *out, const char *log)
{
    kb_span rest = kb_span_of(log);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        /* The rest of the log is about our own list of kernels, and repeats the errors above. */
        if (kb_span_starts(line, "__nv_name_map") && out->size > 0)
            break;
        bool is_report =
            kb_span_starts(line, "ptxas info") || kb_span_find(line, "bytes stack frame");
        if (kb_span_trim(line).size > 0 && !is_report)
            add_message_line(out, line);
    }
}

static kb_span first_error(const char *log)
{
    kb_span rest = kb_span_of(log);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (kb_span_find(line, "error") && line.data[0] != ' ' && !kb_span_find(line, "warning"))
            return line;
    }
    return kb_span_of("");
}

/* Whether the name may be one that the real standard or runtime headers declare. */
static bool is_library_name(kb_span name)
{
    static const char *const prefixes[] = {"cuda",  "CU",       "FLT_", "DBL_", "INT",
                                           "UINT",  "FP_",      "M_",   "mem",  "str",
                                           "RAND_", "PTRDIFF_", NULL};
    return kb_span_starts_with_any(name, prefixes) || kb_span_ends(name, "_t") ||
           kb_word_is_among(name, "FILE uchar stderr");
}

static bool is_in_stand_in(kb_span error)
{
    char *path =
        kb_format("eval/worker/cuda/include/%.*s", (int)strcspn(error.data, ":\n"), error.data);
    bool is_ours = kb_asset_find(path) != NULL;
    free(path);
    return is_ours;
}

bool kb_cuda_nvrtc_lacks_header(const char *log, const char *toolkit_headers)
{
    kb_span error = first_error(log);
    const char *identifier = kb_span_find(error, "identifier \"");
    kb_span rest = kb_span_of(identifier ? strchr(identifier, '"') + 1 : "");
    return kb_span_find(error, "open source file") || kb_span_find(error, "\"std\"") ||
           kb_span_find(error, "\"std::") || is_in_stand_in(error) ||
           (toolkit_headers && kb_span_starts(error, toolkit_headers)) ||
           is_library_name(kb_span_take_name(&rest));
}
