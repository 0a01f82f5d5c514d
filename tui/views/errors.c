/* Reads the places in a compiler's messages, and in the evaluator's own. */
#include "tui/views/errors.h"

#include <ctype.h>
#include <limits.h>

/* Reads a compiler's "kernel.cu:12:5: …" or "kernel.cu(12): …". The line is 0 for anything else,
 * and for a warning, a note or a place in a header. */
static kb_located_error locate(kb_span line)
{
    kb_span file = {line.data, strcspn(line.data, ":( \n")};
    bool is_ours = !kb_span_find(file, ".h") && !kb_span_find(file, ".cuh");
    bool is_remark = kb_span_find(line, " note") || kb_span_find(line, " warning");
    const char *text = kb_span_find(line, ": ");
    if (!text || !is_ours || is_remark || file.size == 0 || line.data[file.size] == ' ' ||
        !isdigit((unsigned char)line.data[file.size + 1]))
        return (kb_located_error){0};
    return (kb_located_error){strtoul(line.data + file.size + 1, NULL, 10),
                              kb_span_from(line, (size_t)(text - line.data) + 2)};
}

size_t kb_errors_find(kb_located_error errors[KB_MOST_ERRORS], const char *message)
{
    size_t count = 0;
    kb_span rest = kb_span_of(message);
    for (kb_span line; count < KB_MOST_ERRORS && kb_span_next_line(&line, &rest);) {
        errors[count] = locate(line);
        count += errors[count].line > 0;
    }
    return count;
}

/* The evaluator says "at line 12" or "on line 12". */
static size_t line_in_prose(const char *message)
{
    for (const char *word = message; (word = strstr(word, " line ")); word++) {
        const char *number = word + strlen(" line ");
        if (isdigit((unsigned char)*number))
            return strtoul(number, NULL, 10);
    }
    return 0;
}

int kb_errors_first_line(const char *message)
{
    kb_located_error errors[KB_MOST_ERRORS];
    size_t line = kb_errors_find(errors, message) > 0 ? errors[0].line : line_in_prose(message);
    return line <= INT_MAX ? (int)line : 0;
}
