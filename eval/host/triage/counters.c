/* Reads the pages that Nsight Compute prints as CSV. */
#include "eval/host/triage/counters.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"

#define OF_ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define STALLED "smsp__pcsamp_warps_issue_stalled_"

static const char *const metric_ids[KB_METRIC_COUNT] = {
    [KB_METRIC_DURATION_NS] = "gpu__time_duration.sum",
    [KB_METRIC_SM_PERCENT] = "sm__throughput" OF_ELAPSED,
    [KB_METRIC_MEMORY_PERCENT] = "gpu__compute_memory_throughput" OF_ELAPSED,
    [KB_METRIC_DRAM_PERCENT] = "gpu__dram_throughput" OF_ELAPSED,
    [KB_METRIC_L1_PERCENT] = "l1tex__throughput" OF_ELAPSED,
    [KB_METRIC_ISSUE_PERCENT] = "sm__inst_issued" OF_ELAPSED,
    [KB_METRIC_FLOAT64_PERCENT] = "sm__inst_executed_pipe_fp64" OF_ELAPSED,
    [KB_METRIC_SPECIAL_PERCENT] = "sm__inst_executed_pipe_xu" OF_ELAPSED,
    [KB_METRIC_ATOMIC_PERCENT] =
        "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",
    [KB_METRIC_MEAN_ATOMIC_PERCENT] = "lts__d_atomic_input_cycles_active" OF_ELAPSED,
    [KB_METRIC_OCCUPANCY_PERCENT] = "sm__warps_active.avg.pct_of_peak_sustained_active",
    [KB_METRIC_POSSIBLE_OCCUPANCY_PERCENT] = "sm__maximum_warps_per_active_cycle_pct",
    [KB_METRIC_DRAM_BYTES] = "dram__bytes.sum",
    [KB_METRIC_BLOCKS] = "launch__grid_size",
    [KB_METRIC_THREADS] = "launch__block_size",
    [KB_METRIC_SHARED_BYTES] = "launch__shared_mem_per_block",
    [KB_METRIC_REGISTERS] = "launch__registers_per_thread",
};

static const char *const counter_ids[KB_COUNTER_COUNT] = {
    [KB_COUNTER_WARPS] = "inst_executed",
    [KB_COUNTER_THREADS] = "thread_inst_executed_true",
    [KB_COUNTER_SECTORS] = "memory_l2_theoretical_sectors_global",
    [KB_COUNTER_IDEAL_SECTORS] = "memory_l2_theoretical_sectors_global_ideal",
    [KB_COUNTER_LOCAL_SECTORS] = "memory_l2_theoretical_sectors_local",
    [KB_COUNTER_WAVEFRONTS] = "memory_l1_wavefronts_shared",
    [KB_COUNTER_IDEAL_WAVEFRONTS] = "memory_l1_wavefronts_shared_ideal",
    [KB_COUNTER_SAMPLES] = "smsp__pcsamp_sample_count",
    [KB_COUNTER_AT_BARRIER] = STALLED "barrier",
    [KB_COUNTER_FOR_MEMORY] = STALLED "long_scoreboard",
    [KB_COUNTER_FOR_SHARED] = STALLED "short_scoreboard",
    [KB_COUNTER_FOR_MEMORY_QUEUE] = STALLED "lg_throttle",
    [KB_COUNTER_FOR_SHARED_QUEUE] = STALLED "mio_throttle",
    [KB_COUNTER_FOR_STORES] = STALLED "drain",
};

char *kb_counters_list(void)
{
    kb_buffer list = {0};
    for (size_t i = 0; i < KB_METRIC_COUNT; i++)
        kb_buffer_printf(&list, "%s%s", i > 0 ? "," : "", metric_ids[i]);
    for (size_t i = 0; i < KB_COUNTER_COUNT; i++)
        kb_buffer_printf(&list, ",%s", counter_ids[i]);
    return kb_buffer_take(&list);
}

typedef KB_ARRAY(kb_span) cells;

/* ncu quotes every cell, since kernels' names and its numbers hold commas. It does not escape a
 * quote in a line of source, so only a quote before a comma and another quote ends a cell. */
static void split_row(cells *out, kb_span line)
{
    out->count = 0;
    if (line.size < 2 || line.data[0] != '"' || line.data[line.size - 1] != '"')
        return;
    kb_span rest = {line.data + 1, line.size - 2};
    for (const char *end; (end = kb_span_find(rest, "\",\""));) {
        KB_PUSH(*out, (kb_span){rest.data, (size_t)(end - rest.data)});
        rest = kb_span_from(rest, (size_t)(end - rest.data) + strlen("\",\""));
    }
    KB_PUSH(*out, rest);
}

/* It counts from the right, since a line of source on the left may have split into more cells. */
static kb_span cell_under(const cells *header, const cells *row, const char *name)
{
    for (size_t back = 1; back <= header->count && back <= row->count; back++) {
        if (kb_span_is(header->items[header->count - back], name))
            return row->items[row->count - back];
    }
    return kb_span_of("");
}

static double read_number(kb_span cell)
{
    char digits[64] = "";
    size_t count = 0;
    for (size_t i = 0; i < cell.size && count + 1 < sizeof digits; i++) {
        if (cell.data[i] != ',')
            digits[count++] = cell.data[i];
    }
    char *end;
    double number = strtod(digits, &end);
    return end == digits || *end || !isfinite(number) || number < 0 ? NAN : number;
}

static void note_metric(kb_counted_launches *launches, const cells *header, const cells *row)
{
    kb_span id = cell_under(header, row, "ID");
    if (launches->count == 0 || !kb_span_equal(launches->items[launches->count - 1].id, id)) {
        kb_counted_launch launch = {.id = id, .kernel = cell_under(header, row, "Kernel Name")};
        for (size_t i = 0; i < KB_METRIC_COUNT; i++)
            launch.metrics[i] = NAN;
        KB_PUSH(*launches, launch);
    }
    kb_span name = cell_under(header, row, "Metric Name");
    for (size_t i = 0; i < KB_METRIC_COUNT; i++) {
        if (kb_span_is(name, metric_ids[i]))
            launches->items[launches->count - 1].metrics[i] =
                read_number(cell_under(header, row, "Metric Value"));
    }
}

static int explain_failure(const char *page, kb_error *err)
{
    if (strstr(page, "ERR_NVGPUCTRPERM"))
        return kb_fail(err, KB_EVENDOR, "the GPU's counters are closed to this user");
    const char *problem = strstr(page, "==ERROR== ");
    if (!problem)
        return kb_fail(err, KB_EVENDOR, "ncu measured nothing");
    problem += strlen("==ERROR== ");
    return kb_fail(err, KB_EVENDOR, "ncu says: %.*s", (int)strcspn(problem, "\r\n"), problem);
}

static void drop_unmeasured(kb_counted_launches *launches)
{
    size_t kept = 0;
    KB_EACH (launch, *launches) {
        if (launch->metrics[KB_METRIC_DURATION_NS] > 0 &&
            !isnan(launch->metrics[KB_METRIC_SM_PERCENT]))
            launches->items[kept++] = *launch;
    }
    launches->count = kept;
}

int kb_counters_read_launches(kb_counted_launches *out, const char *page, kb_error *err)
{
    *out = (kb_counted_launches){0};
    cells header = {0};
    cells row = {0};
    kb_span rest = kb_span_of(page);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        bool is_header = kb_span_starts(line, "\"ID\"");
        split_row(is_header ? &header : &row, line);
        if (!is_header && row.count > 0 && row.count == header.count)
            note_metric(out, &header, &row);
    }
    free(header.items);
    free(row.items);
    drop_unmeasured(out);
    return out->count > 0 ? KB_OK : explain_failure(page, err);
}

static kb_instruction read_instruction(const cells *header, const cells *row, int line)
{
    char *address = kb_span_dup(cell_under(header, row, "Address"));
    kb_instruction instruction = {
        .address = strtoull(address, NULL, 16), .line = line, .caller = line};
    free(address);
    kb_span text = kb_span_trim(cell_under(header, row, "Source"));
    if (kb_span_take(&text, "@")) {
        kb_span_take(&text, "!");
        kb_span_take_name(&text);
    }
    text = kb_span_trim(text);
    snprintf(instruction.opcode, sizeof instruction.opcode, "%.*s", KB_SPAN_ARGS(text));
    instruction.opcode[strcspn(instruction.opcode, " ")] = '\0';
    for (size_t i = 0; i < KB_COUNTER_COUNT; i++)
        instruction.counts[i] = fmax(read_number(cell_under(header, row, counter_ids[i])), 0);
    return instruction;
}

static int compare_instructions(const void *first, const void *second)
{
    const kb_instruction *a = first;
    const kb_instruction *b = second;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->line == 0) != (b->line == 0) ? (a->line == 0 ? 1 : -1) : a->line - b->line;
}

/* An inlined instruction is listed under each line that leads to it. A function stands before its
 * callers, so the earliest of those in the kernel's own file is the instruction's own. */
static void sort_instructions(kb_instructions *instructions)
{
    if (instructions->count == 0)
        return;
    qsort(instructions->items, instructions->count, sizeof *instructions->items,
          compare_instructions);
    size_t kept = 1;
    KB_EACH (instruction, *instructions) {
        kb_instruction *last = &instructions->items[kept - 1];
        if (instruction->address != last->address) {
            instructions->items[kept++] = *instruction;
            continue;
        }
        last->caller = KB_MAX(last->caller, instruction->line);
        last->is_in_header |= instruction->line == 0;
    }
    instructions->count = kept;
}

/* ncu names the caller only for the first few instructions of an inlined function. The rest are
 * given to the call that was last seen: of the same line, or for code in a header, of any header.
 */
static void complete_callers(kb_instructions *instructions)
{
    kb_map callers = {0};
    int last_line = 0;
    int last_header_call = 0;
    KB_EACH (one, *instructions) {
        uint64_t key = (uint64_t)one->line;
        if (one->line == 0) {
            one->line = last_header_call > 0 ? last_header_call : last_line;
            one->caller = one->line;
            continue;
        }
        if (one->caller != one->line)
            kb_map_set(&callers, key, one->caller);
        one->caller = KB_MAX(one->caller, (int)kb_map_get(&callers, key));
        last_header_call = one->is_in_header ? one->line : last_header_call;
        last_line = one->line;
    }
    kb_map_free(&callers);
}

static bool is_file(kb_span path, const char *file)
{
    char *text = kb_span_dup(path);
    bool is_same = strcmp(kb_path_name(text), file) == 0;
    free(text);
    return is_same;
}

kb_instructions kb_counters_read_instructions(const char *page, const char *file)
{
    kb_instructions instructions = {0};
    cells header = {0};
    cells row = {0};
    bool is_own_file = false;
    int source_line = 0;
    kb_span rest = kb_span_of(page);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        bool is_header = kb_span_starts(line, "\"Line No\"") || kb_span_starts(line, "\"Address\"");
        split_row(is_header ? &header : &row, line);
        if (is_header || row.count < 2)
            continue;
        double number = read_number(row.items[0]);
        if (kb_span_starts(row.items[0], "File "))
            is_own_file = is_file(row.items[1], file);
        else if (kb_span_starts(cell_under(&header, &row, "Address"), "0x"))
            KB_PUSH(instructions, read_instruction(&header, &row, is_own_file ? source_line : 0));
        else if (number <= INT_MAX)
            source_line = (int)number;
    }
    free(header.items);
    free(row.items);
    sort_instructions(&instructions);
    complete_callers(&instructions);
    return instructions;
}
