#include "eval/worker/sim/warps.h"

#include <math.h>

#include "eval/worker/sim/steps.h"

#define WARP KB_CPU_WARP_SIZE

void kb_tally_add(kb_tally *sum, const kb_tally *tally, double factor)
{
    kb_counts_add(&sum->counts, &tally->counts, factor);
    sum->refetched_bytes += factor * tally->refetched_bytes;
    sum->runs += factor * tally->runs;
    sum->idle_runs += factor * tally->idle_runs;
    sum->saved_integers += factor * tally->saved_integers;
}

kb_replay kb_replay_new(kb_block_trace *trace, bool has_restrict)
{
    kb_replay replay = {
        .trace = trace,
        .has_restrict = has_restrict,
        .order = kb_order_new(trace->point_count),
        .operations = kb_alloc(trace->point_count, sizeof(kb_counts)),
        .tallies = kb_alloc(trace->point_count, sizeof(kb_tally)),
    };
    for (const kb_site_row *row = trace->rows; row->kind != KB_ROW_END; row++) {
        for (size_t i = 0; row->kind == KB_ROW_OPERATIONS && i < KB_OPERATION_KINDS; i++)
            replay.operations[2 * (size_t)row->number].of[i] += row->operations[i];
    }
    return replay;
}

void kb_replay_free(kb_replay *replay)
{
    kb_caches_free(&replay->caches);
    kb_order_free(&replay->order);
    kb_map_free(&replay->target_places);
    free(replay->targets.items);
    free(replay->operations);
    free(replay->tallies);
}

/* Takes the lanes at the earliest point. A barrier comes last, once all the others have caught up.
 * False if the warp has ended. */
static bool take_step(kb_warp_step *self)
{
    kb_warp *owner = self->warp;
    const kb_code_point *points = self->replay->trace->points;
    uint32_t earliest = UINT32_MAX;
    self->lanes = 0;
    for (int lane = 0; lane < owner->width; lane++) {
        if (owner->next[lane] == owner->logs[lane].count)
            continue;
        kb_log_entry event = owner->logs[lane].items[owner->next[lane]];
        bool is_barrier = points[event.point].kind == KB_CPU_BARRIER;
        uint32_t rank = is_barrier ? UINT32_MAX - 1 : self->replay->order.ranks[event.point];
        if (rank < earliest) {
            earliest = rank;
            self->point = event.point;
            self->lanes = 0;
            self->request.count = 0;
        }
        if (rank == earliest) {
            self->lanes |= 1U << lane;
            self->request.addresses[self->request.count++] = event.address;
        }
    }
    for (uint32_t left = self->lanes; left; left &= left - 1)
        owner->next[__builtin_ctz(left)]++;
    return self->lanes != 0;
}

/* A turn ends when the warp has waited for loads, so that the warps share the caches fairly. */
static void take_turn(kb_replay *replay, kb_warp *owner)
{
    kb_warp_step self = {.replay = replay, .warp = owner};
    for (int before = 0; !owner->is_waiting && owner->loads.count >= before;) {
        before = owner->loads.count;
        if (!take_step(&self)) {
            kb_step_wait_for_loads(&self);
            owner->is_done = true;
            return;
        }
        kb_step_run(&self);
    }
}

/* The warps of a block, and how long they have taken while all of them were logged in full. */
typedef struct {
    kb_warp *warps;
    size_t count;
    double slowest_cycles;
    double mean_cycles;
    bool has_skipped;
} block;

static bool is_past_early(const kb_warp *owner)
{
    for (int lane = 0; lane < owner->width; lane++) {
        if (owner->next[lane] > owner->logs[lane].early_count)
            return true;
    }
    return false;
}

/* A warp that has ended counts as waiting, since its place stays taken until its block ends. */
static void end_phase(block *self, kb_replay *replay)
{
    double slowest = 0;
    for (kb_warp *each = self->warps; each < self->warps + self->count; each++)
        slowest = fmax(slowest, each->cycles);
    self->slowest_cycles += self->has_skipped ? 0 : slowest;
    for (kb_warp *each = self->warps; each < self->warps + self->count; each++) {
        if (each->is_waiting)
            replay->tallies[each->barrier_point].counts.of[KB_COUNT_BARRIER_CYCLES] +=
                slowest - each->cycles;
        if (!self->has_skipped)
            self->mean_cycles += (each->is_waiting ? slowest : each->cycles) / (double)self->count;
        each->is_waiting = false;
        each->cycles = 0;
    }
}

/* Half of what the logs leave out is taken to lie between two uses of a cache line. */
static void skip_unlogged(block *self, kb_replay *replay)
{
    double early = 0;
    double total = 0;
    for (size_t i = 0; i < replay->trace->point_count; i++) {
        early += (double)replay->trace->points[i].early;
        total += replay->trace->points[i].total;
    }
    kb_caches_skip(&replay->caches, fmax(total / early / 2 - 1, 0));
    double slowest = 0;
    for (kb_warp *each = self->warps; each < self->warps + self->count; each++) {
        slowest = fmax(slowest, each->cycles);
        self->mean_cycles += each->cycles / (double)self->count;
    }
    self->slowest_cycles += slowest;
    self->has_skipped = true;
}

/* False once every warp has ended. */
static bool run_round(block *self, kb_replay *replay)
{
    bool is_any_running = false;
    bool is_any_waiting = false;
    for (kb_warp *each = self->warps; each < self->warps + self->count; each++) {
        if (!each->is_done && !each->is_waiting)
            take_turn(replay, each);
        if (!self->has_skipped && is_past_early(each))
            skip_unlogged(self, replay);
        is_any_running |= !each->is_done && !each->is_waiting;
        is_any_waiting |= each->is_waiting;
    }
    if (!is_any_running)
        end_phase(self, replay);
    return is_any_running || is_any_waiting;
}

static void scale_tallies(kb_replay *replay)
{
    for (size_t i = 0; i < replay->trace->point_count; i++) {
        const kb_code_point *point = &replay->trace->points[i];
        if (point->total > point->logged && point->logged > 0)
            kb_tally_add(&replay->tallies[i], &replay->tallies[i],
                         point->total / point->logged - 1);
    }
}

void kb_replay_block(kb_replay *replay)
{
    const kb_block_trace *trace = replay->trace;
    block self = {.count = (trace->threads + WARP - 1) / WARP};
    self.warps = kb_alloc(self.count, sizeof *self.warps);
    for (size_t i = 0; i < self.count; i++) {
        self.warps[i].logs = &trace->logs[i * WARP];
        self.warps[i].width = (int)KB_MIN(trace->threads - i * WARP, WARP);
        self.warps[i].unrolling = KB_USUAL_UNROLLING;
    }
    for (size_t i = 0; i < trace->threads; i++)
        kb_order_learn(&replay->order, &trace->logs[i]);
    memset(replay->tallies, 0, trace->point_count * sizeof *replay->tallies);
    kb_caches_begin_block(&replay->caches);
    while (run_round(&self, replay))
        continue;
    scale_tallies(replay);
    replay->imbalance = self.mean_cycles > 0 ? self.slowest_cycles / self.mean_cycles : 1;
    free(self.warps);
}

/* A target that only a few of the sampled blocks use is no busier in the whole grid. */
double kb_replay_hottest_share(const kb_replay *replay)
{
    double all = 0;
    double hottest = 0;
    KB_EACH (target, replay->targets) {
        all += target->passes;
        if (2 * target->blocks > replay->caches.block)
            hottest = fmax(hottest, target->passes);
    }
    return all > 0 ? hottest / all : 0;
}
