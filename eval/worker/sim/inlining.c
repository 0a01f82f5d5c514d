#include "eval/worker/sim/inlining.h"

#include "spec/cpp/tokens.h"

enum {
    MOST_LINES = 1 << 20
};

static uint64_t key_of(kb_span label)
{
    return kb_hash(label.data, label.size, 0);
}

/* The name of the first local label in the text, without its ".L". Empty if there is none. */
static kb_span first_label(kb_span text)
{
    const char *start = kb_span_find(text, ".L");
    kb_span rest = start ? kb_span_between(start + strlen(".L"), kb_span_end(text)) : (kb_span){0};
    return kb_span_take_name(&rest);
}

/* The number stands before the comment, or in it if the abbreviation table holds it. */
static int call_line_in(kb_span line)
{
    const char *digits = kb_span_find(line, "0x");
    long number = digits ? strtol(digits, NULL, 16) : 0;
    return number > 0 && number < MOST_LINES ? (int)number : 0;
}

static bool names_file(kb_span line, kb_span file)
{
    if (line.size < file.size + 2)
        return false;
    const char *name = kb_span_end(line) - 1 - file.size;
    return strchr("(/ ", name[-1]) && kb_span_equal((kb_span){name, file.size}, file);
}

/* The lists of ranges follow the calls that refer to them. */
kb_inlining kb_inlining_read(const char *assembly, kb_span file)
{
    kb_inlining self = {0};
    kb_span place = {0};
    bool is_from_kernel = false;
    const char *start = strstr(assembly, ".debug_info");
    kb_span rest = kb_span_of(start ? start : "");
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        const char *range = kb_span_find(line, "Range begin address");
        if (kb_span_find(line, "DW_AT_low_pc") || kb_span_find(line, "DW_AT_ranges")) {
            place = first_label(line);
        } else if (kb_span_find(line, "DW_AT_call_file")) {
            is_from_kernel = names_file(line, file);
        } else if (kb_span_find(line, "DW_AT_call_line") && is_from_kernel && place.size > 0) {
            kb_map_set(&self.call_lines, key_of(place), call_line_in(line));
        } else if (kb_span_find(line, "(DIE ")) {
            place.size = 0;
        } else if (range) {
            kb_span list = first_label(kb_span_between(range, kb_span_end(line)));
            int64_t call_line = kb_map_get(&self.call_lines, key_of(list));
            if (call_line > 0)
                kb_map_set(&self.call_lines, key_of(first_label(line)), call_line);
        }
    }
    return self;
}

void kb_inlining_free(kb_inlining *inlining)
{
    kb_map_free(&inlining->call_lines);
    free(inlining->lines.items);
}

void kb_inlining_pass_label(kb_inlining *inlining, kb_span label)
{
    if (kb_span_starts(label, ".LBB")) {
        int line = (int)kb_map_get(&inlining->call_lines, key_of(first_label(label)));
        line = line > 0 ? line : kb_inlining_line(inlining);
        KB_PUSH(inlining->lines, line);
    } else if (kb_span_starts(label, ".LBE") && inlining->lines.count > 0) {
        inlining->lines.count--;
    }
}

int kb_inlining_line(const kb_inlining *inlining)
{
    return inlining->lines.count > 0 ? inlining->lines.items[inlining->lines.count - 1] : 0;
}
