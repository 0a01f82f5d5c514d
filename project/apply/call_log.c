/* Reads the lines that a changed program has logged. */
#include "project/apply/call_log.h"

#include <inttypes.h>
#include <math.h>

#include "project/export/guard.h"

typedef struct {
    kb_span key;
    int64_t calls;
    double time;
    kb_span outcome;
    kb_span values;
    kb_span launch;
} entry;

kb_label kb_change_key(const char *task, kb_span kernel)
{
    return kb_label_format("%016" PRIx64, kb_hash(kernel.data, kernel.size, kb_hash_text(task, 0)));
}

static kb_span take_field(kb_span *rest, char separator)
{
    const char *end = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    kb_span field = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = kb_span_from(*rest, field.size + (end != NULL));
    return field;
}

/* Gives 0 for anything but a number from 0 to `most`. */
static double to_number(kb_span text, double most)
{
    double number = strtod(kb_label_format("%.*s", KB_SPAN_ARGS(text)).text, NULL);
    return number >= 0 && number <= most ? number : 0;
}

/* The last line counts only if it is whole. */
static bool next_entry(entry *out, kb_span *log)
{
    kb_span line = take_field(log, '\n');
    if (line.data + line.size == log->data)
        return false;
    out->key = take_field(&line, '\t');
    out->calls = (int64_t)to_number(take_field(&line, '\t'), UINT32_MAX);
    out->time = 1e-6 * to_number(take_field(&line, '\t'), INFINITY);
    out->outcome = take_field(&line, '\t');
    out->values = take_field(&line, '\t');
    out->launch = line;
    return true;
}

static void add_unchecked(kb_unchecked_calls *calls, kb_map *places, const entry *line)
{
    bool has_other_launch = kb_span_is(line->outcome, KB_UNCHECKED_LAUNCH);
    kb_span launch = has_other_launch ? line->launch : kb_span_of("");
    uint64_t hash =
        kb_hash(line->values.data, line->values.size, kb_hash(launch.data, launch.size, 0));
    size_t place = (size_t)kb_map_get(places, hash);
    if (place > 0 && calls->items) {
        calls->items[place - 1].count += line->calls;
        return;
    }
    kb_unchecked_call call = {kb_span_dup(line->values), has_other_launch, .count = line->calls};
    for (size_t i = 0; i < KB_LAUNCH_NUMBERS; i++)
        call.launch[i] = (uint32_t)to_number(take_field(&launch, ' '), UINT32_MAX);
    KB_PUSH(*calls, call);
    kb_map_set(places, hash, (int64_t)calls->count);
}

static void count_entry(kb_call_counts *counts, kb_map *places, const entry *line)
{
    bool differs = kb_span_is(line->outcome, "differs");
    if (differs || kb_span_is(line->outcome, "same")) {
        counts->compared++;
        if (differs && !counts->difference)
            counts->difference = kb_span_dup(line->values);
    } else if (kb_span_is(line->outcome, "faster")) {
        counts->faster += line->calls;
    } else {
        counts->original += line->calls;
        if (!counts->objection && !kb_span_is(line->outcome, "original"))
            counts->objection = kb_span_dup(line->outcome);
        bool is_misaligned = kb_span_find(line->outcome, KB_MISALIGNED);
        counts->is_misaligned |= is_misaligned;
        if (is_misaligned || kb_span_is(line->outcome, KB_UNCHECKED_VALUES) ||
            (kb_span_is(line->outcome, KB_UNCHECKED_LAUNCH) && line->launch.size > 0))
            add_unchecked(&counts->unchecked, places, line);
    }
}

kb_call_counts kb_call_log_count(kb_span log, const char *key)
{
    kb_call_counts counts = {0};
    kb_map places = {0};
    for (entry line; next_entry(&line, &log);) {
        if (kb_span_is(line.key, key))
            count_entry(&counts, &places, &line);
    }
    kb_map_free(&places);
    return counts;
}

void kb_unchecked_calls_free(kb_unchecked_calls *calls)
{
    KB_EACH (call, *calls)
        free(call->values);
    free(calls->items);
    *calls = (kb_unchecked_calls){0};
}

void kb_call_counts_free(kb_call_counts *counts)
{
    free(counts->objection);
    free(counts->difference);
    kb_unchecked_calls_free(&counts->unchecked);
    *counts = (kb_call_counts){0};
}

/* A check at one size covers the smaller ones, so a call's worth grows with each of its numbers. */
static double size_of(const kb_unchecked_call *call)
{
    double size = 0;
    for (const char *sign = call->values; (sign = strchr(sign, '=')); sign++) {
        char *end;
        double number = (double)strtoll(sign + 1, &end, 10);
        size += strchr(" ", *end) ? log1p(fabs(number)) : 0;
    }
    return size;
}

/* A check of another launch serves only that very launch, so the program has to depend on it. */
static bool is_worth_a_check(const kb_unchecked_call *call, const kb_call_counts *counts)
{
    return !call->has_other_launch || counts->original > counts->faster;
}

static bool is_better(const kb_unchecked_call *call, const kb_unchecked_call *other, bool by_size)
{
    if (!by_size && call->count != other->count)
        return call->count > other->count;
    return size_of(call) > size_of(other);
}

const kb_unchecked_call *kb_call_counts_choose(const kb_call_counts *counts, bool by_size)
{
    const kb_unchecked_call *best = NULL;
    KB_EACH (call, counts->unchecked) {
        if (!call->is_settled && is_worth_a_check(call, counts) &&
            (!best || is_better(call, best, by_size)))
            best = call;
    }
    return best;
}

/* Gives -1 unless the item has the form "name=123". */
static int64_t whole_value(kb_span item)
{
    take_field(&item, '=');
    char *end;
    kb_label text = kb_label_format("%.*s", KB_SPAN_ARGS(item));
    int64_t value = strtoll(text.text, &end, 10);
    return *end ? -1 : value;
}

static bool covers(const kb_unchecked_call *call, const kb_unchecked_call *other)
{
    kb_span own = kb_span_of(call->values);
    kb_span others = kb_span_of(other->values);
    bool is_covered = !other->has_other_launch;
    while (is_covered && (own.size > 0 || others.size > 0)) {
        kb_span larger = take_field(&own, ' ');
        kb_span smaller = take_field(&others, ' ');
        is_covered = kb_span_equal(larger, smaller) ||
                     (whole_value(smaller) >= 0 && whole_value(smaller) <= whole_value(larger));
    }
    return is_covered;
}

void kb_call_counts_settle(kb_call_counts *counts, const kb_unchecked_call *call, bool has_passed)
{
    KB_EACH (other, counts->unchecked)
        other->is_settled |= other == call || (has_passed && covers(call, other));
}

kb_program_steps kb_call_log_steps(kb_span log)
{
    kb_program_steps steps = {0};
    int64_t calls = 0;
    for (entry line; next_entry(&line, &log);) {
        calls += line.calls;
        if (line.calls > 0)
            KB_PUSH(steps, (kb_program_step){calls, line.time});
    }
    return steps;
}
