/* The profiler finds a warp waiting at the instruction that needs a value, which is seldom on the
 * line that caused the wait. So each kind of waiting is pooled, and then shared among the lines by
 * how much they ask of the unit that was waited for. */
#include "eval/host/triage/line_work.h"

#include <math.h>

#include "base/hash.h"
#include "base/text.h"

#define WARP_SIZE 32.0
#define MOST_THREADS_IF_DIVERGENT 24.0
#define SECTORS_A_WAVEFRONT 4.0

enum {
    NEARBY_INSTRUCTIONS = 4,
    FARTHEST_LOOK = 1024, /* Code that never ran may lie between. */
};

double kb_ratio_or_zero(double part, double whole)
{
    return whole > 0 && part > 0 ? part / whole : 0;
}

static bool is_among(const kb_instruction *instruction, const char *const *opcodes)
{
    return kb_matches_any(instruction->opcode, opcodes);
}

#define IS(instruction, ...) is_among(instruction, (const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    kb_launch_work work;
    kb_map places;        /* From a line plus 1 to its place in the list plus 1. */
    kb_map whole_callers; /* The lines plus 1 whose calls begin with the whole warp. */
} summation;

static void add(summation *self, int line, kb_work kind, double amount)
{
    uint64_t key = (uint64_t)line + 1;
    if (kb_map_get(&self->places, key) == 0)
        kb_map_set(&self->places, key, (int64_t)self->work.lines.count + 1);
    size_t place = (size_t)kb_map_get(&self->places, key) - 1;
    KB_EXTEND_TO(self->work.lines, place);
    self->work.lines.items[place].line = line;
    self->work.lines.items[place].of[kind] += amount;
    self->work.total[kind] += amount;
}

static void add_arithmetic(summation *self, const kb_instruction *one)
{
    double warps = one->counts[KB_COUNTER_WARPS];
    add(self, one->line, KB_WORK_INSTRUCTIONS, warps);
    if (IS(one, "FFMA*", "HFMA2*"))
        add(self, one->line, KB_WORK_MULTIPLY_ADDS, warps);
    else if (IS(one, "[HIDBQO]MMA*", "[HIBQ]GMMA*", "UTC*MMA*"))
        add(self, one->line, KB_WORK_TENSOR_INSTRUCTIONS, warps);
    else if (IS(one, "DADD*", "DMUL*", "DFMA*", "F2F.*F64*"))
        add(self, one->line, KB_WORK_FLOAT64_INSTRUCTIONS, warps);
    else if (IS(one, "MUFU*"))
        add(self, one->line, KB_WORK_SPECIAL_INSTRUCTIONS, warps);
}

static void add_memory(summation *self, const kb_instruction *one)
{
    const double *counts = one->counts;
    double sectors = counts[KB_COUNTER_SECTORS];
    add(self, one->line, KB_WORK_MEMORY, sectors + counts[KB_COUNTER_LOCAL_SECTORS]);
    add(self, one->line, KB_WORK_LOCAL_SECTORS, counts[KB_COUNTER_LOCAL_SECTORS]);
    if (sectors == 0)
        return;
    if (IS(one, "RED.*", "REDG*", "ATOM*")) {
        add(self, one->line, KB_WORK_ATOMIC_THREADS, counts[KB_COUNTER_THREADS]);
        return;
    }
    add(self, one->line, KB_WORK_REQUESTS, counts[KB_COUNTER_WARPS]);
    add(self, one->line, KB_WORK_SECTORS, sectors);
    add(self, one->line, KB_WORK_IDEAL_SECTORS, counts[KB_COUNTER_IDEAL_SECTORS]);
    if (IS(one, "LD*"))
        add(self, one->line, KB_WORK_LOADED_SECTORS,
            fmin(sectors, counts[KB_COUNTER_IDEAL_SECTORS]));
}

/* Shared memory adds floats by a loop of a load and a compare-and-swap, in which only one thread of
 * those that meet at an address succeeds in each turn. */
static bool is_retried(const kb_instruction *one)
{
    return IS(one, "ATOMS.CAS*");
}

static void add_shared(summation *self, const kb_instruction *one, double entries)
{
    double wavefronts = one->counts[KB_COUNTER_WAVEFRONTS];
    double ideal = one->counts[KB_COUNTER_IDEAL_WAVEFRONTS];
    add(self, one->line, KB_WORK_SHARED, wavefronts);
    if (entries > 0)
        ideal *= fmin(kb_ratio_or_zero(entries, one->counts[KB_COUNTER_WARPS]), 1);
    if (entries > 0 || IS(one, "ATOMS*")) {
        add(self, one->line, KB_WORK_SHARED_ATOMICS, wavefronts);
        add(self, one->line, KB_WORK_REPEATED_ATOMICS, fmax(wavefronts - ideal, 0));
        return;
    }
    add(self, one->line, KB_WORK_WAVEFRONTS, wavefronts);
    add(self, one->line, KB_WORK_IDEAL_WAVEFRONTS, ideal);
    if (IS(one, "LDS*"))
        add(self, one->line, KB_WORK_SHARED_LOADS, ideal);
}

static double threads_of(const kb_instruction *one)
{
    return kb_ratio_or_zero(one->counts[KB_COUNTER_THREADS], one->counts[KB_COUNTER_WARPS]);
}

/* A jump counts only the threads that take it, and an instruction that no thread ever takes part in
 * belongs to a branch that was too short to jump over. Neither shows divergence. */
static bool is_divergent(const kb_instruction *one)
{
    return threads_of(one) > 0 && threads_of(one) <= MOST_THREADS_IF_DIVERGENT &&
           !IS(one, "BRA*", "EXIT*", "BREAK*", "CALL*", "RET*");
}

/* If only a part of the warp enters a function at all, the cause lies with its caller. */
static void add_divergence(summation *self, const kb_instruction *one)
{
    if (!is_divergent(one))
        return;
    int line =
        kb_map_get(&self->whole_callers, (uint64_t)one->caller + 1) ? one->line : one->caller;
    /* With less than one thread on average, most warps skipped the instruction as a whole. */
    double partial = fmin(one->counts[KB_COUNTER_WARPS], one->counts[KB_COUNTER_THREADS]);
    double idle = 1 - fmax(threads_of(one), 1) / WARP_SIZE;
    add(self, line, KB_WORK_PARTIAL_INSTRUCTIONS, partial);
    add(self, line, KB_WORK_IDLE_INSTRUCTIONS, idle * partial);
    add(self, line, KB_WORK_IDLE_WAVEFRONTS,
        idle * fmin(threads_of(one), 1) * one->counts[KB_COUNTER_IDEAL_WAVEFRONTS]);
}

/* The threads of a loop just before may leave it one by one, so the least count nearby is taken. */
static double count_entries(const kb_instruction *items, size_t first)
{
    double least = INFINITY;
    for (size_t seen = 0, i = first;
         i > 0 && seen < NEARBY_INSTRUCTIONS && first - i < FARTHEST_LOOK; i--) {
        double count = items[i - 1].counts[KB_COUNTER_WARPS];
        seen += count > 0;
        least = count > 0 ? fmin(least, count) : least;
    }
    return least;
}

/* A loop of retries is the run of instructions around the compare-and-swap that are executed more
 * often than those before it. It gives how often the loop was entered, for each of those. */
static double *find_retry_loops(const kb_instructions *instructions)
{
    const kb_instruction *items = instructions->items;
    double *entries = kb_alloc(instructions->count + 1, sizeof(double));
    for (size_t i = 0; i < instructions->count; i++) {
        if (entries[i] > 0 || items[i].counts[KB_COUNTER_WARPS] == 0 || !is_retried(&items[i]))
            continue;
        double turns = items[i].counts[KB_COUNTER_WARPS];
        size_t first = i;
        while (first > 0 && entries[first - 1] == 0 &&
               items[first - 1].counts[KB_COUNTER_WARPS] >= turns)
            first--;
        double before = fmin(count_entries(items, first), turns);
        for (; first < instructions->count && items[first].counts[KB_COUNTER_WARPS] >= turns;
             first++)
            entries[first] = fmax(before, 1);
    }
    return entries;
}

static void add_instructions(summation *self, const kb_instructions *instructions)
{
    KB_EACH (one, *instructions) {
        if (one->line != one->caller && threads_of(one) > MOST_THREADS_IF_DIVERGENT)
            kb_map_set(&self->whole_callers, (uint64_t)one->caller + 1, 1);
    }
    double *entries = find_retry_loops(instructions);
    KB_EACH (one, *instructions) {
        double entered = entries[one - instructions->items];
        add_arithmetic(self, one);
        add_memory(self, one);
        add_shared(self, one, entered);
        if (entered == 0)
            add_divergence(self, one);
    }
    free(entries);
}

static double count_all(const kb_instructions *instructions, kb_counter counter)
{
    double sum = 0;
    KB_EACH (one, *instructions)
        sum += one->counts[counter];
    return sum;
}

/* A warp that waits at a barrier is found at some instruction after it. */
static void add_barrier_waits(summation *self, const kb_instructions *instructions, double samples)
{
    int barrier = 0;
    KB_EACH (one, *instructions) {
        add(self, barrier ? barrier : one->line, KB_WORK_BARRIER_WAIT,
            kb_ratio_or_zero(one->counts[KB_COUNTER_AT_BARRIER], samples));
        if (IS(one, "BAR.*"))
            barrier = one->line;
    }
}

static double part_of(const kb_launch_work *work, const kb_line_work *line, kb_work kind)
{
    return kb_ratio_or_zero(line->of[kind], work->total[kind]);
}

/* Special functions wait in the same queue as shared memory, and so does the start of any access.
 */
static double shared_queue_load(const double *of)
{
    return of[KB_WORK_SHARED] + of[KB_WORK_SPECIAL_INSTRUCTIONS] +
           of[KB_WORK_MEMORY] / SECTORS_A_WAVEFRONT;
}

static void divide_time(kb_launch_work *work, const kb_instructions *instructions, double samples,
                        double contention)
{
    double *total = work->total;
    total[KB_WORK_MEMORY_WAIT] =
        kb_ratio_or_zero(count_all(instructions, KB_COUNTER_FOR_MEMORY) +
                             count_all(instructions, KB_COUNTER_FOR_MEMORY_QUEUE) +
                             count_all(instructions, KB_COUNTER_FOR_STORES),
                         samples);
    total[KB_WORK_SHARED_WAIT] =
        kb_ratio_or_zero(count_all(instructions, KB_COUNTER_FOR_SHARED) +
                             count_all(instructions, KB_COUNTER_FOR_SHARED_QUEUE),
                         samples);
    double rest = fmax(1 - total[KB_WORK_MEMORY_WAIT] - total[KB_WORK_SHARED_WAIT] -
                           total[KB_WORK_BARRIER_WAIT],
                       0);
    KB_EACH (line, work->lines) {
        double *of = line->of;
        double by_atomics = contention * part_of(work, line, KB_WORK_ATOMIC_THREADS);
        of[KB_WORK_MEMORY_WAIT] =
            total[KB_WORK_MEMORY_WAIT] *
            (by_atomics + (1 - contention) * part_of(work, line, KB_WORK_MEMORY));
        of[KB_WORK_SHARED_WAIT] =
            total[KB_WORK_SHARED_WAIT] *
            (by_atomics +
             (1 - contention) * kb_ratio_or_zero(shared_queue_load(of), shared_queue_load(total)));
        of[KB_WORK_TIME] = of[KB_WORK_MEMORY_WAIT] + of[KB_WORK_SHARED_WAIT] +
                           of[KB_WORK_BARRIER_WAIT] +
                           rest * part_of(work, line, KB_WORK_INSTRUCTIONS);
    }
}

kb_launch_work kb_launch_work_of(const kb_instructions *instructions, double contention)
{
    summation self = {0};
    double samples = count_all(instructions, KB_COUNTER_SAMPLES);
    add_instructions(&self, instructions);
    add_barrier_waits(&self, instructions, samples);
    divide_time(&self.work, instructions, samples, contention);
    kb_map_free(&self.places);
    kb_map_free(&self.whole_callers);
    return self.work;
}

const kb_line_work *kb_launch_work_busiest(const kb_launch_work *work, kb_work kind)
{
    const kb_line_work *busiest = NULL;
    KB_EACH (line, work->lines) {
        if (line->of[kind] > (busiest ? busiest->of[kind] : 0))
            busiest = line;
    }
    return busiest;
}
