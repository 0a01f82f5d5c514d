/* The list of findings, their wording, and their conversion to and from JSON. */
#include "core/findings.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* A smaller share is within the error of both the profiler's sampling and the simulation. */
#define LEAST_SHARE 0.05

enum {
    MOST_FINDINGS = 6,
    LONGEST_QUOTE = 160,
};

static const struct {
    const char *name; /* As JSON has it. */
    const char *title;
    const char *advice;
} kinds[] = {
    [KB_FINDING_UNCOALESCED] = {"uncoalesced", "uncoalesced access",
                                "Let neighbouring threads use neighbouring addresses, or pass the "
                                "data through a tile in shared memory."},
    [KB_FINDING_BANK_CONFLICT] = {"bank_conflict", "bank conflicts",
                                  "Pad each row of the shared array by one element, or let "
                                  "neighbouring threads use neighbouring words."},
    [KB_FINDING_DIVERGENCE] = {"divergence", "divergence",
                               "Arrange the work so that the threads of a warp take the same "
                               "branch, and loop equally often."},
    [KB_FINDING_ATOMIC_CONTENTION] = {"atomic_contention", "contended atomics",
                                      "Combine the values within each warp or block first, and "
                                      "make one atomic operation for them all."},
    [KB_FINDING_SPILL] = {"spill", "spills to local memory",
                          "Keep fewer values alive, loosen __launch_bounds__, or unroll the loops "
                          "so that every index into a local array is a constant."},
    [KB_FINDING_OCCUPANCY] =
        {"occupancy", "low occupancy",
         "Use less of what limits it, so that more warps can hide the waiting. "
         "The second argument of __launch_bounds__ lowers the registers."},
    [KB_FINDING_TOO_FEW_BLOCKS] = {"too_few_blocks", "too few blocks",
                                   "Divide the work among more blocks, so that every "
                                   "multiprocessor has several."},
    [KB_FINDING_BARRIER] = {"barrier", "waiting at barriers",
                            "Do more work between barriers, share it evenly among the warps, or "
                            "exchange values within a warp by shuffles."},
    [KB_FINDING_TENSOR_CORES_UNUSED] = {"tensor_cores_unused", "tensor cores unused",
                                        "If this is a matrix product, and the task's precision "
                                        "allows it, multiply tiles with wmma or mma instructions."},
    [KB_FINDING_REPEATED_LOADS] = {"repeated_loads", "repeated loads",
                                   "Use each loaded value more often: keep a tile in shared "
                                   "memory, and compute several outputs in each thread's "
                                   "registers."},
    [KB_FINDING_MEMORY_LATENCY] = {"memory_latency", "waiting for memory",
                                   "Keep more loads in flight: load several elements in each "
                                   "thread before using any, or load vectors such as float4."},
    [KB_FINDING_SLOW_MATH] = {"slow_math", "slow arithmetic",
                              "Avoid double precision where float will do (write 0.5f, not 0.5), "
                              "and move divisions and special functions out of loops."},
    [KB_FINDING_LAUNCH_OVERHEAD] = {"launch_overhead", "many short launches",
                                    "Fuse the launches, so that each one does more work."},
    [KB_FINDING_OTHER] = {"other", "another cause", "This version has no advice for it."},
};

const char *kb_finding_title(kb_finding_kind kind)
{
    return kinds[kind].title;
}

const char *kb_finding_advice(kb_finding_kind kind)
{
    return kinds[kind].advice;
}

static void remove_finding(kb_findings *findings, kb_finding *finding)
{
    free(finding->text);
    findings->count--;
    size_t later = (size_t)(findings->items + findings->count - finding);
    memmove(finding, finding + 1, later * sizeof *finding);
}

static void insert_finding(kb_findings *findings, kb_finding finding)
{
    KB_PUSH(*findings, finding);
    size_t place = findings->count - 1;
    for (; place > 0 && findings->items[place - 1].share < finding.share; place--)
        findings->items[place] = findings->items[place - 1];
    findings->items[place] = finding;
}

void kb_findings_add(kb_findings *findings, kb_finding_kind kind, int line, double share,
                     const char *format, ...)
{
    if (isnan(share) || share < LEAST_SHARE)
        return;
    KB_EACH (earlier, *findings) {
        if (earlier->kind != kind || earlier->line != line)
            continue;
        if (earlier->share >= share)
            return;
        remove_finding(findings, earlier);
        break;
    }
    kb_buffer text = {0};
    va_list values;
    va_start(values, format);
    kb_buffer_vprintf(&text, format, values);
    va_end(values);
    insert_finding(findings, (kb_finding){kind, line, fmin(share, 1), kb_buffer_take(&text)});
    if (findings->count > MOST_FINDINGS)
        remove_finding(findings, &findings->items[MOST_FINDINGS]);
}

void kb_findings_free(kb_findings *findings)
{
    KB_EACH (finding, *findings)
        free(finding->text);
    free(findings->items);
    *findings = (kb_findings){0};
}

kb_label kb_finding_heading(const kb_finding *finding)
{
    kb_label place =
        finding->line > 0 ? kb_label_format("line %d: ", finding->line) : (kb_label){""};
    return kb_label_format("%s%s, %.0f%% of the time", place.text, kinds[finding->kind].title,
                           100 * finding->share);
}

static kb_span line_of(const char *source, int wanted)
{
    kb_span rest = kb_span_of(source ? source : "");
    kb_span line;
    for (int number = 1; number <= wanted && kb_span_next_line(&line, &rest); number++) {
        if (number == wanted)
            return kb_span_trim(line);
    }
    return kb_span_of("");
}

void kb_findings_describe(kb_buffer *out, const kb_findings *findings, const char *source)
{
    KB_EACH (finding, *findings) {
        kb_span code = line_of(source, finding->line);
        kb_buffer_printf(out, "  - %s\n", kb_finding_heading(finding).text);
        if (code.size > 0)
            kb_buffer_printf(out, "    | %.*s\n", (int)KB_MIN(code.size, LONGEST_QUOTE), code.data);
        kb_buffer_printf(out, "    Measured: %s.\n", finding->text);
        kb_buffer_printf(out, "    %s\n", kinds[finding->kind].advice);
    }
}

static kb_label share_of_kind(const kb_findings *findings, kb_finding_kind kind)
{
    double share = 0;
    KB_EACH (finding, *findings) {
        if (finding->kind == kind)
            share += finding->share;
    }
    return share > 0 ? kb_label_format("%.0f%%", 100 * fmin(share, 1)) : (kb_label){"none"};
}

void kb_findings_describe_change(kb_buffer *out, const kb_findings *before,
                                 const kb_findings *after)
{
    bool is_described[KB_COUNT(kinds)] = {false};
    const char *separator = "";
    for (size_t i = 0; i < before->count + after->count; i++) {
        kb_finding_kind kind =
            i < before->count ? before->items[i].kind : after->items[i - before->count].kind;
        if (is_described[kind])
            continue;
        is_described[kind] = true;
        kb_buffer_printf(out, "%s%s %s -> %s", separator, kinds[kind].title,
                         share_of_kind(before, kind).text, share_of_kind(after, kind).text);
        separator = "; ";
    }
    if (!*separator)
        kb_buffer_puts(out, "none before, and none after");
}

/* Three digits are all that sampling supports, and they keep a session small. */
static void add_share(cJSON *object, double share)
{
    kb_json_add_number(object, "share", round(1000 * share) / 1000);
}

static int read_line(const cJSON *object)
{
    double line = kb_json_number(object, "line");
    return line >= 1 && line <= INT_MAX ? (int)line : 0;
}

cJSON *kb_findings_to_json(const kb_findings *findings)
{
    cJSON *array = cJSON_CreateArray();
    KB_EACH (finding, *findings) {
        cJSON *object = kb_json_append_object(array);
        kb_json_add_string(object, "kind", kinds[finding->kind].name);
        kb_json_add_id(object, "line", finding->line);
        add_share(object, finding->share);
        kb_json_add_string(object, "text", finding->text);
        kb_json_add_string(object, "advice", kinds[finding->kind].advice);
    }
    return array;
}

static kb_finding_kind kind_named(const char *name)
{
    for (size_t i = 0; i < KB_COUNT(kinds); i++) {
        if (strcmp(name, kinds[i].name) == 0)
            return (kb_finding_kind)i;
    }
    return KB_FINDING_OTHER;
}

kb_findings kb_findings_from_json(const cJSON *array)
{
    kb_findings findings = {0};
    const cJSON *object;
    cJSON_ArrayForEach (object, array)
        kb_findings_add(&findings, kind_named(kb_json_string(object, "kind")), read_line(object),
                        kb_json_number(object, "share"), "%s", kb_json_string(object, "text"));
    return findings;
}

/* The index of the line's cost, or of the place where it would stand. */
static size_t place_of_line(const kb_line_costs *costs, int line)
{
    size_t low = 0;
    size_t high = costs->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (costs->items[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void kb_line_costs_add(kb_line_costs *costs, int line, double share)
{
    if (line <= 0 || !isfinite(share) || share <= 0)
        return;
    size_t place = place_of_line(costs, line);
    if (place == costs->count || costs->items[place].line != line) {
        size_t later = costs->count - place;
        KB_EXTEND_TO(*costs, place + later);
        memmove(&costs->items[place + 1], &costs->items[place], later * sizeof *costs->items);
        costs->items[place] = (kb_line_cost){line, 0};
    }
    costs->items[place].share = fmin(costs->items[place].share + share, 1);
}

double kb_line_costs_get(const kb_line_costs *costs, int line)
{
    size_t place = place_of_line(costs, line);
    return place < costs->count && costs->items[place].line == line ? costs->items[place].share : 0;
}

cJSON *kb_line_costs_to_json(const kb_line_costs *costs)
{
    cJSON *array = cJSON_CreateArray();
    KB_EACH (cost, *costs) {
        if (round(1000 * cost->share) == 0)
            continue;
        cJSON *object = kb_json_append_object(array);
        kb_json_add_integer(object, "line", cost->line);
        add_share(object, cost->share);
    }
    return array;
}

kb_line_costs kb_line_costs_from_json(const cJSON *array)
{
    kb_line_costs costs = {0};
    const cJSON *object;
    cJSON_ArrayForEach (object, array)
        kb_line_costs_add(&costs, read_line(object), kb_json_number(object, "share"));
    return costs;
}
