#include "eval/worker/sim/warps.h"

#include <math.h>

#define WARP KB_CPU_WARP_SIZE

enum {
    USUAL_UNROLLING = 8, /* A GPU's compiler unrolls a loop this far unless it is told otherwise. */
    MOST_IN_FLIGHT = 24,
    REMEMBERED = 64, /* How many requests back the compiler still holds a value in a register. */
    WIDEST_ACCESS = 16,
    LOOP_INSTRUCTIONS = 2,
};

/* The loads that a warp has in flight together. It waits once, for the slowest. */
typedef struct {
    int count;
    uint32_t first_point;
    int rounds;   /* How often the first point has come. */
    int branches; /* Since it last came. */
    uint32_t slowest_point;
    kb_count_kind wait;
    bool has_shared;
    const kb_memory_region *indices; /* The region of integers that it has read, if any. */
} load_group;

typedef struct {
    uint64_t key;
    int64_t when;
    int spare_passes; /* Those that a wider load of the same 16 bytes would need anyway. */
} remembered;

typedef struct {
    const kb_log *logs;
    int width;
    size_t next[WARP];
    bool is_waiting;
    bool is_done;
    uint32_t barrier_point;
    double cycles; /* Since the last barrier. */
    load_group loads;
    int unrolling;
    bool has_pragma;
    uint32_t last_branch;
    int64_t requests;
    int64_t last_store[2]; /* The number of the last request that wrote global or shared memory. */
    remembered recent[4 * REMEMBERED];
} warp;

/* What the lanes at one point do together. */
typedef struct {
    kb_replay *replay;
    warp *warp;
    uint32_t point;
    uint32_t lanes;
    kb_warp_request request;
} step;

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

static void count_at(const step *self, uint32_t point, kb_count_kind kind, double amount)
{
    self->replay->tallies[point].counts.of[kind] += amount;
    self->warp->cycles += amount * kb_warp_cycles.of[kind];
}

static void count(const step *self, kb_count_kind kind, double amount)
{
    count_at(self, self->point, kind, amount);
}

static double idle_share(const step *self)
{
    return 1 - (double)self->request.count / self->warp->width;
}

static void count_instruction(const step *self, kb_count_kind kind)
{
    count(self, kind, 1);
    count(self, KB_COUNT_STEPS, 1);
    count(self, KB_COUNT_IDLE, idle_share(self));
}

/* The rounds that are left over from a loop under "#pragma unroll COUNT" run one by one. */
static void wait_for_loads(const step *self)
{
    load_group *loads = &self->warp->loads;
    bool is_remainder = self->warp->has_pragma && loads->rounds < self->warp->unrolling;
    if (loads->count > 0)
        count_at(self, loads->slowest_point, loads->wait, is_remainder ? loads->rounds : 1);
    *loads = (load_group){0};
}

/* We see no data flow, so a load is taken to depend on any integers that were loaded before it.
 * The rounds of a loop overlap only if it has no branch inside. */
static void add_load(const step *self, const kb_memory_region *region, kb_count_kind wait)
{
    load_group *loads = &self->warp->loads;
    bool is_new_round = self->point == loads->first_point;
    bool can_overlap = loads->rounds < self->warp->unrolling && loads->branches <= 1;
    if (loads->count == MOST_IN_FLIGHT)
        loads->rounds = self->warp->unrolling;
    if (loads->count == MOST_IN_FLIGHT || (is_new_round && !can_overlap) ||
        (loads->indices && loads->indices != region))
        wait_for_loads(self);
    if (loads->count++ == 0)
        loads->first_point = self->point;
    if (self->point == loads->first_point) {
        loads->rounds++;
        loads->branches = 0;
    }
    if (wait > loads->wait) {
        loads->wait = wait;
        loads->slowest_point = self->point;
    }
    loads->has_shared |= region->is_shared;
    loads->indices = region->holds_indices ? region : loads->indices;
}

/* The compiler keeps a value that was just loaded, and joins neighbours in shared memory into one
 * load. Gives the entry for this request, whose `when` is 0 unless it is such a repeat. */
static remembered *remember(const step *self, bool is_shared)
{
    uint64_t key = self->lanes;
    for (int i = 0; i < self->request.count; i++)
        key = 31 * key + (self->request.addresses[i] >> (is_shared ? 4 : 0));
    warp *owner = self->warp;
    remembered *entry = &owner->recent[kb_address_key(key) % KB_COUNT(owner->recent)];
    if (entry->key != key || entry->when <= owner->last_store[is_shared] ||
        entry->when < owner->requests - REMEMBERED)
        *entry = (remembered){key, 0, 0};
    return entry;
}

static void read_shared(const step *self, const kb_memory_region *region)
{
    remembered *entry = remember(self, true);
    if (entry->when > 0) {
        self->warp->loads.branches = 0;
        count(self, KB_COUNT_IDEAL_SHARED_PASSES, entry->spare_passes-- > 0);
        return;
    }
    kb_bank_cost cost = kb_bank_cost_of(&self->request);
    entry->when = ++self->warp->requests;
    entry->spare_passes = KB_MIN(cost.passes - cost.ideal_passes, 3);
    count_instruction(self, KB_COUNT_SHARED_REQUESTS);
    count(self, KB_COUNT_SHARED_PASSES, cost.passes);
    count(self, KB_COUNT_IDEAL_SHARED_PASSES, cost.ideal_passes);
    add_load(self, region, KB_COUNT_NEAR_WAITS);
}

enum {
    PASSES_OF_RETRY = 8, /* A GPU adds real numbers in shared memory in a loop of swaps. */
};

static void write_shared(const step *self, kb_cpu_access kind)
{
    kb_bank_cost cost = kb_bank_cost_of(&self->request);
    if (self->warp->loads.has_shared || kind != KB_CPU_WRITE)
        wait_for_loads(self);
    self->warp->last_store[true] = ++self->warp->requests;
    count_instruction(self, KB_COUNT_SHARED_REQUESTS);
    count(self, KB_COUNT_SHARED_PASSES, cost.passes);
    count(self, KB_COUNT_IDEAL_SHARED_PASSES, cost.ideal_passes);
    if (kind == KB_CPU_ATOMIC)
        count(self, KB_COUNT_SHARED_RETRIES, cost.most_on_one_address - 1);
    if (kind == KB_CPU_REAL_ATOMIC)
        count(self, KB_COUNT_SHARED_RETRIES, PASSES_OF_RETRY * cost.most_on_one_address);
}

static kb_global_cost access_global(const step *self, bool is_read)
{
    kb_global_cost cost = kb_caches_access(&self->replay->caches, &self->request, is_read);
    count_instruction(self, KB_COUNT_GLOBAL_REQUESTS);
    count(self, KB_COUNT_GLOBAL_PASSES, cost.passes);
    count(self, KB_COUNT_SECTORS, cost.sectors);
    count(self, KB_COUNT_IDEAL_SECTORS, cost.ideal_sectors);
    count(self, KB_COUNT_L2_LINES, cost.l2_lines);
    count(self, is_read ? KB_COUNT_L2_READS : KB_COUNT_L2_WRITES, cost.l2_sectors);
    count(self, is_read ? KB_COUNT_DRAM_READS : KB_COUNT_DRAM_WRITES, cost.first_bytes);
    self->replay->tallies[self->point].refetched_bytes += cost.refetched_bytes;
    return cost;
}

static bool is_uniform(const kb_warp_request *request)
{
    return memcmp(request->addresses, request->addresses + 1,
                  (size_t)(request->count - 1) * sizeof *request->addresses) == 0;
}

/* A variable that all lanes read alike is most likely __constant__, and then costs nothing. */
static void read_global(const step *self, const kb_memory_region *region)
{
    remembered *entry = remember(self, false);
    if (entry->when > 0 || (region->is_variable && is_uniform(&self->request)))
        return;
    entry->when = ++self->warp->requests;
    kb_global_cost cost = access_global(self, true);
    kb_count_kind wait = cost.l2_sectors > 0 ? KB_COUNT_L2_WAITS : KB_COUNT_NEAR_WAITS;
    add_load(self, region, cost.first_bytes + cost.refetched_bytes ? KB_COUNT_DRAM_WAITS : wait);
}

static void add_atomic_passes(kb_replay *replay, uint64_t address, double passes)
{
    uint64_t key = kb_address_key(address / KB_ATOMIC_UNIT_BYTES);
    if (kb_map_get(&replay->target_places, key) == 0) {
        KB_PUSH(replay->targets, (kb_atomic_target){0});
        kb_map_set(&replay->target_places, key, (int64_t)replay->targets.count);
    }
    kb_atomic_target *target = &replay->targets.items[kb_map_get(&replay->target_places, key) - 1];
    target->blocks += target->last_block != replay->caches.block;
    target->last_block = replay->caches.block;
    target->passes += passes;
}

/* The compiler lets one lane add the integers of a warp whose lanes all have one address. */
static void count_atomic(const step *self, kb_cpu_access kind, int sectors)
{
    const kb_warp_request *request = &self->request;
    bool is_combined = kind == KB_CPU_ATOMIC && is_uniform(request);
    int distinct = kb_distinct_addresses(request);
    double passes = is_combined ? 1 : (double)sectors * request->count / distinct;
    count(self, KB_COUNT_ATOMIC_REQUESTS, 1);
    count(self, KB_COUNT_ATOMIC_PASSES, passes);
    for (int i = 0; i < request->count; i++)
        add_atomic_passes(self->replay, request->addresses[i], passes / request->count);
}

static void write_global(const step *self, kb_cpu_access kind)
{
    if (!self->replay->has_restrict || kind != KB_CPU_WRITE)
        wait_for_loads(self);
    self->warp->last_store[false] = ++self->warp->requests;
    kb_global_cost cost = access_global(self, false);
    if (kind != KB_CPU_WRITE)
        count_atomic(self, kind, cost.sectors);
}

/* Whether every lane of the step goes on to the bytes that follow, on the same line. */
static bool is_continued(const step *self, uint32_t offset)
{
    const kb_code_point *points = self->replay->trace->points;
    const kb_code_point *first = &points[self->point];
    int place = 0;
    for (uint32_t left = self->lanes; left; left &= left - 1) {
        int lane = __builtin_ctz(left);
        const kb_log *log = &self->warp->logs[lane];
        if (self->warp->next[lane] == log->count)
            return false;
        kb_log_entry event = log->items[self->warp->next[lane]];
        const kb_code_point *point = &points[event.point];
        uint64_t address = self->request.addresses[place++];
        if (event.address != address + offset || point == first || point->kind != first->kind ||
            point->line != first->line || address % (offset < 8 ? 8 : WIDEST_ACCESS) != 0)
            return false;
    }
    return true;
}

/* The host's compiler splits a float4 into its fields, which a GPU moves with one instruction. */
static void join_fields(step *self)
{
    uint32_t field_bytes = self->request.bytes;
    uint32_t bytes = field_bytes;
    for (; bytes < WIDEST_ACCESS && is_continued(self, bytes); bytes += field_bytes) {
        for (uint32_t left = self->lanes; left; left &= left - 1)
            self->warp->next[__builtin_ctz(left)]++;
    }
    while (self->request.bytes < bytes)
        self->request.bytes *= 2;
}

static void run_access(step *self, kb_code_point *point)
{
    const kb_memory_region *region =
        kb_trace_region(self->replay->trace, point, self->request.addresses[0]);
    self->request.bytes = point->bytes;
    if (point->kind <= KB_CPU_WRITE)
        join_fields(self);
    if (point->kind == KB_CPU_READ && region->is_shared)
        read_shared(self, region);
    else if (point->kind == KB_CPU_READ)
        read_global(self, region);
    else if (region->is_shared)
        write_shared(self, point->kind);
    else
        write_global(self, point->kind);
}

static void run_branch(const step *self)
{
    kb_tally *tally = &self->replay->tallies[self->point];
    self->warp->loads.branches++;
    tally->runs++;
    tally->idle_runs += idle_share(self);
    const kb_counts *operations = &self->replay->operations[self->point];
    double unrolled = self->warp->last_branch == self->point ? 1 - 1.0 / self->warp->unrolling : 0;
    double saved = unrolled * fmin(operations->of[KB_COUNT_INTEGER], LOOP_INSTRUCTIONS);
    tally->saved_integers += saved;
    self->warp->last_branch = self->point;
    self->warp->cycles +=
        kb_counts_dot(operations, &kb_warp_cycles) - saved * kb_warp_cycles.of[KB_COUNT_INTEGER];
}

static void run_step(step *self)
{
    kb_code_point *point = &self->replay->trace->points[self->point];
    warp *owner = self->warp;
    switch (point->kind) {
    case KB_CPU_BRANCH:
        run_branch(self);
        break;
    case KB_CPU_BARRIER:
        wait_for_loads(self);
        count(self, KB_COUNT_BARRIERS, 1);
        owner->last_store[false] = owner->last_store[true] = ++owner->requests;
        owner->is_waiting = true;
        owner->barrier_point = self->point;
        owner->unrolling = USUAL_UNROLLING;
        owner->has_pragma = false;
        break;
    case KB_CPU_SHUFFLE:
        wait_for_loads(self);
        count_instruction(self, KB_COUNT_SHUFFLES);
        break;
    case KB_CPU_UNROLL:
        wait_for_loads(self);
        owner->unrolling = (int)KB_MAX(KB_MIN(self->request.addresses[0], MOST_IN_FLIGHT), 1);
        owner->has_pragma = true;
        break;
    case KB_CPU_ROUND:
        wait_for_loads(self);
        break;
    case KB_CPU_TENSOR:
        count(self, KB_COUNT_TENSOR, (double)self->request.addresses[0]);
        break;
    default:
        run_access(self, point);
    }
}

/* Takes the lanes at the earliest point. A barrier comes last, once all the others have caught up.
 * False if the warp has ended. */
static bool take_step(step *self)
{
    warp *owner = self->warp;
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
static void take_turn(kb_replay *replay, warp *owner)
{
    step self = {.replay = replay, .warp = owner};
    for (int before = 0; !owner->is_waiting && owner->loads.count >= before;) {
        before = owner->loads.count;
        if (!take_step(&self)) {
            wait_for_loads(&self);
            owner->is_done = true;
            return;
        }
        run_step(&self);
    }
}

/* The warps of a block, and how long they have taken while all of them were logged in full. */
typedef struct {
    warp *warps;
    size_t count;
    double slowest_cycles;
    double mean_cycles;
    bool has_skipped;
} block;

static bool is_past_early(const warp *owner)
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
    for (warp *each = self->warps; each < self->warps + self->count; each++)
        slowest = fmax(slowest, each->cycles);
    self->slowest_cycles += self->has_skipped ? 0 : slowest;
    for (warp *each = self->warps; each < self->warps + self->count; each++) {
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
    for (warp *each = self->warps; each < self->warps + self->count; each++) {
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
    for (warp *each = self->warps; each < self->warps + self->count; each++) {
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
        self.warps[i].unrolling = USUAL_UNROLLING;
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
