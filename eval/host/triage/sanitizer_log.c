/* Reads what compute-sanitizer has written. */
#include "eval/host/triage/steps.h"

#include "base/span.h"

#define PREFIX "========="

enum {
    MOST_FAULT_LINES = 6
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
