#include "eval/protocol/counts.h"

#include "base/record.h"

const kb_counts kb_warp_cycles = {{
    [KB_COUNT_INTEGER] = 2,
    [KB_COUNT_FLOAT] = 2.5,
    [KB_COUNT_DOUBLE] = 6,
    [KB_COUNT_SPECIAL] = 9,
    [KB_COUNT_EXPANDED] = 5,
    [KB_COUNT_LOCAL] = 15,
    [KB_COUNT_TENSOR] = 2,
    [KB_COUNT_GLOBAL_PASSES] = 1.6,
    [KB_COUNT_SHARED_PASSES] = 1.4,
    [KB_COUNT_SHARED_RETRIES] = 2,
    [KB_COUNT_SHUFFLES] = 22,
    [KB_COUNT_BARRIERS] = 25,
    [KB_COUNT_BARRIER_CYCLES] = 1,
    [KB_COUNT_NEAR_WAITS] = 20,
    [KB_COUNT_L2_WAITS] = 400,
    [KB_COUNT_DRAM_WAITS] = 680,
}};

void kb_counts_add(kb_counts *sum, const kb_counts *counts, double factor)
{
    for (size_t i = 0; i < KB_COUNT_KINDS; i++)
        sum->of[i] += factor * counts->of[i];
}

double kb_counts_dot(const kb_counts *counts, const kb_counts *weights)
{
    double sum = 0;
    for (size_t i = 0; i < KB_COUNT_KINDS; i++)
        sum += counts->of[i] * weights->of[i];
    return sum;
}

void kb_counts_by_line_add(kb_counts_by_line *sum, const kb_counts_by_line *lines, double factor)
{
    for (size_t line = 0; line < lines->count; line++) {
        KB_EXTEND_TO(*sum, line);
        kb_counts_add(&sum->items[line], &lines->items[line], factor);
    }
}

void kb_launch_count_list_free(kb_launch_count_list *launches)
{
    KB_EACH (launch, *launches)
        free(launch->lines.items);
    free(launches->items);
    *launches = (kb_launch_count_list){0};
}

static const kb_field launch_fields[] = {
    KB_FIELD(kb_launch_counts, line, INT),
    KB_FIELD(kb_launch_counts, repeats, LONG),
    KB_FIELD(kb_launch_counts, blocks, LONG),
    KB_FIELD(kb_launch_counts, threads, INT),
    KB_FIELD(kb_launch_counts, registers, INT),
    KB_FIELD(kb_launch_counts, shared_bytes, INT),
    KB_FIELD(kb_launch_counts, local_bytes, INT),
    KB_FIELD(kb_launch_counts, resident_blocks, INT),
    KB_FIELD(kb_launch_counts, imbalance, REAL),
    KB_FIELD(kb_launch_counts, input_bytes, REAL),
    {0},
};

static bool is_empty(const kb_counts *counts)
{
    return kb_counts_dot(counts, counts) == 0;
}

void kb_launch_counts_to_json(cJSON *array, const kb_launch_count_list *launches)
{
    KB_EACH (launch, *launches) {
        cJSON *object = kb_json_append_object(array);
        kb_record_to_json(object, launch, launch_fields);
        cJSON *rows = cJSON_AddArrayToObject(object, "lines");
        KB_EACH (counts, launch->lines) {
            if (is_empty(counts))
                continue;
            cJSON *row = kb_json_append_object(rows);
            kb_json_add_integer(row, "line", counts - launch->lines.items);
            cJSON_AddItemToObject(row, "counts",
                                  cJSON_CreateDoubleArray(counts->of, KB_COUNT_KINDS));
        }
    }
}

static void read_row(kb_counts_by_line *lines, const cJSON *row, int last_line)
{
    int64_t line = kb_json_integer(row, "line");
    line = line < 0 || line > last_line ? 0 : line;
    KB_EXTEND_TO(*lines, line);
    size_t kind = 0;
    const cJSON *number;
    cJSON_ArrayForEach (number, kb_json_get(row, "counts")) {
        if (kind < KB_COUNT_KINDS && number->valuedouble > 0)
            lines->items[line].of[kind] += number->valuedouble;
        kind++;
    }
}

kb_launch_count_list kb_launch_counts_from_json(const cJSON *array, int last_line)
{
    kb_launch_count_list launches = {0};
    const cJSON *object;
    cJSON_ArrayForEach (object, array) {
        kb_launch_counts launch = {0};
        kb_record_from_json(&launch, object, launch_fields);
        const cJSON *row;
        cJSON_ArrayForEach (row, kb_json_get(object, "lines"))
            read_row(&launch.lines, row, last_line);
        KB_PUSH(launches, launch);
    }
    return launches;
}
