#include "eval/worker/sim/faults.h"

#include <inttypes.h>
#include <stdio.h>

#include "eval/worker/cpu/observer.h"
#include "eval/worker/sim/requests.h"

enum {
    WORD_BYTES = 4,
    /* A GPU allocates in units of this, so a read within it harms nobody. */
    TOLERATED_BYTES = 256,
};

typedef struct {
    uint32_t phase; /* 0 for no access. */
    int32_t line;
    uint16_t thread;
    uint8_t bytes; /* A bit for each byte of the word. */
    bool is_atomic;
} word_access;

typedef struct {
    word_access write; /* The last one. */
    word_access read;  /* The first one since the last barrier. */
    uint32_t before;   /* What the word held before the first write since that barrier. */
} word_state;

typedef struct {
    const kb_memory_region *region;
    uintptr_t word;
    word_access first;
    word_access second;
    bool first_writes;
    bool second_writes;
} race;

typedef struct {
    uint32_t phase;
    int line;
    int other_line; /* Of a thread that waits at another barrier; else 0. */
    uint32_t arrived;
} barrier;

static struct {
    kb_sim_fault *fault;
    uint32_t threads;
    KB_ARRAY(word_state) words;
    kb_map places; /* From a shared region's start to the index of its first word, plus 1. */
    barrier barrier;
    bool has_fence;

    /* A write is about to happen. It is a race only if it changes the word. */
    race pending;
    uint32_t pending_value;

    race found; /* It is reported when the block ends, once the barrier after it is known. */
    kb_sim_fault_kind found_kind;
    uint32_t found_phase;
    barrier uneven; /* The one that ends the phase of the race, or else the first. */
} watch;

static void report(kb_sim_fault_kind kind, int line, const char *format, ...) KB_PRINTF(3);

static void report(kb_sim_fault_kind kind, int line, const char *format, ...)
{
    if (kind <= watch.fault->kind)
        return;
    watch.fault->kind = kind;
    watch.fault->line = line;
    va_list values;
    va_start(values, format);
    vsnprintf(watch.fault->text, sizeof watch.fault->text, format, values);
    va_end(values);
}

void kb_faults_begin_block(kb_sim_fault *out, uint32_t threads)
{
    watch.fault = out;
    watch.threads = threads;
    watch.barrier = (barrier){0};
    watch.uneven = (barrier){0};
    watch.has_fence = false;
    watch.pending.region = NULL;
    watch.found_kind = KB_SIM_FAULT_NONE;
}

void kb_faults_release(void)
{
    free(watch.words.items);
    kb_map_free(&watch.places);
    memset(&watch, 0, sizeof watch);
}

static uint32_t value_at(uintptr_t word)
{
    uint32_t value;
    memcpy(&value, (const void *)word, sizeof value); // NOLINT(performance-no-int-to-ptr)
    return value;
}

static void note_race(const race *found)
{
    bool is_within_warp =
        found->first.thread / KB_CPU_WARP_SIZE == found->second.thread / KB_CPU_WARP_SIZE;
    kb_sim_fault_kind kind = is_within_warp ? KB_SIM_FAULT_POSSIBLE_RACE : KB_SIM_FAULT_RACE;
    if (kind <= watch.found_kind)
        return;
    watch.found = *found;
    watch.found_kind = kind;
    watch.found_phase = kb_block_position()->barrier_phase;
}

void kb_faults_settle(void)
{
    if (!watch.pending.region)
        return;
    if (value_at(watch.pending.word) != watch.pending_value)
        note_race(&watch.pending);
    watch.pending.region = NULL;
}

/* A shuffle or a __syncwarp orders the lanes of its warp, and begins a new phase. */
static bool conflicts(word_access earlier, word_access later, const kb_position *now)
{
    bool is_within_warp = earlier.thread / KB_CPU_WARP_SIZE == later.thread / KB_CPU_WARP_SIZE;
    return earlier.phase >= (is_within_warp ? now->phase : now->barrier_phase) &&
           earlier.thread != later.thread && (earlier.bytes & later.bytes) &&
           !(earlier.is_atomic && later.is_atomic);
}

static void note_word(word_state *state, race met, const kb_position *now)
{
    bool meets_write = conflicts(state->write, met.second, now);
    met.first = meets_write ? state->write : state->read;
    met.first_writes = meets_write;
    if (!met.second_writes) {
        if (meets_write && value_at(met.word) != state->before)
            note_race(&met);
        if (state->read.phase < now->barrier_phase)
            state->read = met.second;
        return;
    }
    if (meets_write || conflicts(state->read, met.second, now)) {
        watch.pending = met;
        watch.pending_value = value_at(met.word);
    }
    if (state->write.phase < now->barrier_phase)
        state->before = value_at(met.word);
    state->write = met.second;
}

static word_state *words_of(const kb_memory_region *region)
{
    uint64_t key = kb_address_key(region->start + (region->bytes << 44));
    int64_t place = kb_map_get(&watch.places, key);
    if (place == 0) {
        place = (int64_t)watch.words.count + 1;
        kb_map_set(&watch.places, key, place);
        KB_EXTEND_TO(watch.words, watch.words.count + region->bytes / WORD_BYTES + 1);
    }
    return &watch.words.items[place - 1];
}

void kb_faults_note_shared(const kb_access_note *access)
{
    const kb_position *now = kb_block_position();
    word_state *words = words_of(access->region);
    uintptr_t end = access->address + access->bytes;
    uintptr_t first_word = access->region->start / WORD_BYTES;
    race met = {.region = access->region, .second_writes = access->kind != KB_CPU_READ};
    for (uintptr_t at = access->address; at < end; at = met.word + WORD_BYTES) {
        met.word = at / WORD_BYTES * WORD_BYTES;
        unsigned bytes = (1U << KB_MIN(end - met.word, WORD_BYTES)) - (1U << (at - met.word));
        met.second = (word_access){now->phase, access->line, (uint16_t)now->thread, (uint8_t)bytes,
                                   access->kind >= KB_CPU_ATOMIC};
        note_word(&words[at / WORD_BYTES - first_word], met, now);
    }
}

void kb_faults_note_stray(const kb_access_note *access)
{
    const kb_memory_region *region = access->region;
    int64_t offset = (int64_t)(access->address - region->start);
    int64_t unit = (int64_t)region->element_bytes;
    int64_t bytes = (int64_t)region->bytes;
    bool is_read = access->kind == KB_CPU_READ;
    bool is_near = region->is_shared || (offset >= 0 && offset < bytes + TOLERATED_BYTES);
    int64_t index = offset < 0 ? (offset - unit + 1) / unit : KB_MAX(offset, bytes) / unit;
    const char *noun = unit > 1 ? "element" : "byte";
    report(is_read && is_near ? KB_SIM_FAULT_NEAR_READ : KB_SIM_FAULT_STRAY, access->line,
           "thread %u %s %s %" PRId64 " of %s, which has %" PRId64 " %ss",
           kb_block_position()->thread, is_read ? "reads" : "writes", noun, index,
           region->name.text, bytes / unit, noun);
}

static void close_barrier(void)
{
    const barrier *last = &watch.barrier;
    bool is_uneven = last->arrived > 0 && (last->arrived < watch.threads || last->other_line);
    bool follows_race = watch.found_kind && watch.found_phase == last->phase;
    if (is_uneven && (follows_race || watch.uneven.arrived == 0))
        watch.uneven = *last;
}

void kb_faults_note_barrier(int line)
{
    uint32_t phase = kb_block_position()->barrier_phase;
    if (phase != watch.barrier.phase) {
        close_barrier();
        watch.barrier = (barrier){.phase = phase, .line = line};
    }
    watch.barrier.arrived++;
    if (line != watch.barrier.line)
        watch.barrier.other_line = line;
}

void kb_faults_note_fence(void)
{
    watch.has_fence = true;
}

static kb_label describe_barrier(const barrier *uneven)
{
    if (uneven->other_line)
        return kb_label_format(
            "some threads wait at this barrier, and others at the one on line %d",
            uneven->other_line);
    return kb_label_format("only %u of the block's %u threads reach this barrier", uneven->arrived,
                           watch.threads);
}

static void report_race(void)
{
    const race *found = &watch.found;
    kb_sim_fault_kind kind = watch.has_fence ? KB_SIM_FAULT_POSSIBLE_RACE : watch.found_kind;
    char *text = kb_format(
        "a race on %s: thread %u %s it on line %d, and thread %u %s the same place on line %d, "
        "with no barrier between them",
        found->region->name.text, found->first.thread, found->first_writes ? "writes" : "reads",
        found->first.line, found->second.thread, found->second_writes ? "writes" : "reads",
        found->second.line);
    if (watch.uneven.arrived > 0 && watch.uneven.phase == watch.found_phase)
        report(kind, watch.uneven.line, "%s, and there is %s", describe_barrier(&watch.uneven).text,
               text);
    else
        report(kind, found->second.line, "%s", text);
    free(text);
}

void kb_faults_end_block(bool is_whole)
{
    if (is_whole) {
        kb_faults_settle();
        close_barrier();
    }
    if (watch.found_kind != KB_SIM_FAULT_NONE)
        report_race();
    else if (watch.uneven.arrived > 0)
        report(KB_SIM_FAULT_UNEVEN_BARRIER, watch.uneven.line, "%s",
               describe_barrier(&watch.uneven).text);
}
