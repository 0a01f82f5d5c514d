#include "eval/worker/sim/steps.h"

#include <math.h>

enum {
    MOST_IN_FLIGHT = 24,
    WIDEST_ACCESS = 16,
    LOOP_INSTRUCTIONS = 2,
};

static void count_at(const kb_warp_step *self, uint32_t point, kb_count_kind kind, double amount)
{
    self->replay->tallies[point].counts.of[kind] += amount;
    self->warp->cycles += amount * kb_warp_cycles.of[kind];
}

static void count(const kb_warp_step *self, kb_count_kind kind, double amount)
{
    count_at(self, self->point, kind, amount);
}

static double idle_share(const kb_warp_step *self)
{
    return 1 - (double)self->request.count / self->warp->width;
}

static void count_instruction(const kb_warp_step *self, kb_count_kind kind)
{
    count(self, kind, 1);
    count(self, KB_COUNT_STEPS, 1);
    count(self, KB_COUNT_IDLE, idle_share(self));
}

/* The rounds that are left over from a loop under "#pragma unroll COUNT" run one by one. */
void kb_step_wait_for_loads(const kb_warp_step *self)
{
    kb_load_group *loads = &self->warp->loads;
    bool is_remainder = self->warp->has_pragma && loads->rounds < self->warp->unrolling;
    if (loads->count > 0)
        count_at(self, loads->slowest_point, loads->wait, is_remainder ? loads->rounds : 1);
    *loads = (kb_load_group){0};
}

/* We see no data flow, so a load is taken to depend on any integers that were loaded before it.
 * The rounds of a loop overlap only if it has no branch inside. */
static void add_load(const kb_warp_step *self, const kb_memory_region *region, kb_count_kind wait)
{
    kb_load_group *loads = &self->warp->loads;
    bool is_new_round = self->point == loads->first_point;
    bool can_overlap = loads->rounds < self->warp->unrolling && loads->branches <= 1;
    if (loads->count == MOST_IN_FLIGHT)
        loads->rounds = self->warp->unrolling;
    if (loads->count == MOST_IN_FLIGHT || (is_new_round && !can_overlap) ||
        (loads->indices && loads->indices != region))
        kb_step_wait_for_loads(self);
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
static kb_recent_load *remember(const kb_warp_step *self, bool is_shared)
{
    uint64_t key = self->lanes;
    for (int i = 0; i < self->request.count; i++)
        key = 31 * key + (self->request.addresses[i] >> (is_shared ? 4 : 0));
    kb_warp *owner = self->warp;
    kb_recent_load *entry = &owner->recent[kb_address_key(key) % KB_COUNT(owner->recent)];
    if (entry->key != key || entry->when <= owner->last_store[is_shared] ||
        entry->when < owner->requests - KB_REMEMBERED_REQUESTS)
        *entry = (kb_recent_load){key, 0, 0};
    return entry;
}

static void read_shared(const kb_warp_step *self, const kb_memory_region *region)
{
    kb_recent_load *entry = remember(self, true);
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

static void write_shared(const kb_warp_step *self, kb_cpu_access kind)
{
    kb_bank_cost cost = kb_bank_cost_of(&self->request);
    if (self->warp->loads.has_shared || kind != KB_CPU_WRITE)
        kb_step_wait_for_loads(self);
    self->warp->last_store[true] = ++self->warp->requests;
    count_instruction(self, KB_COUNT_SHARED_REQUESTS);
    count(self, KB_COUNT_SHARED_PASSES, cost.passes);
    count(self, KB_COUNT_IDEAL_SHARED_PASSES, cost.ideal_passes);
    if (kind == KB_CPU_ATOMIC)
        count(self, KB_COUNT_SHARED_RETRIES, cost.most_on_one_address - 1);
    if (kind == KB_CPU_REAL_ATOMIC)
        count(self, KB_COUNT_SHARED_RETRIES, PASSES_OF_RETRY * cost.most_on_one_address);
}

static kb_global_cost access_global(const kb_warp_step *self, bool is_read)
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
static void read_global(const kb_warp_step *self, const kb_memory_region *region)
{
    kb_recent_load *entry = remember(self, false);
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
static void count_atomic(const kb_warp_step *self, kb_cpu_access kind, int sectors)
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

static void write_global(const kb_warp_step *self, kb_cpu_access kind)
{
    if (!self->replay->has_restrict || kind != KB_CPU_WRITE)
        kb_step_wait_for_loads(self);
    self->warp->last_store[false] = ++self->warp->requests;
    kb_global_cost cost = access_global(self, false);
    if (kind != KB_CPU_WRITE)
        count_atomic(self, kind, cost.sectors);
}

static uint32_t width_for(uint32_t bytes)
{
    uint32_t width = 1;
    while (width < bytes)
        width *= 2;
    return width;
}

/* Whether every lane of the step goes on to the bytes that follow, on the same line. */
static bool is_continued(const kb_warp_step *self, uint32_t offset)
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
            point->line != first->line || address % width_for(offset + first->bytes) != 0)
            return false;
    }
    return true;
}

/* The host's compiler splits a float4 into its fields, which a GPU moves with one instruction. */
static void join_fields(kb_warp_step *self)
{
    uint32_t field_bytes = self->request.bytes;
    uint32_t bytes = field_bytes;
    for (; bytes < WIDEST_ACCESS && is_continued(self, bytes); bytes += field_bytes) {
        for (uint32_t left = self->lanes; left; left &= left - 1)
            self->warp->next[__builtin_ctz(left)]++;
    }
    self->request.bytes = width_for(bytes);
}

static void run_access(kb_warp_step *self, kb_code_point *point)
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

static void run_branch(const kb_warp_step *self)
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

void kb_step_run(kb_warp_step *self)
{
    kb_code_point *point = &self->replay->trace->points[self->point];
    kb_warp *owner = self->warp;
    switch (point->kind) {
    case KB_CPU_BRANCH:
        run_branch(self);
        break;
    case KB_CPU_BARRIER:
        kb_step_wait_for_loads(self);
        count(self, KB_COUNT_BARRIERS, 1);
        owner->last_store[false] = owner->last_store[true] = ++owner->requests;
        owner->is_waiting = true;
        owner->barrier_point = self->point;
        owner->unrolling = KB_USUAL_UNROLLING;
        owner->has_pragma = false;
        break;
    case KB_CPU_SHUFFLE:
        kb_step_wait_for_loads(self);
        count_instruction(self, KB_COUNT_SHUFFLES);
        break;
    case KB_CPU_UNROLL:
        kb_step_wait_for_loads(self);
        owner->unrolling = (int)KB_MAX(KB_MIN(self->request.addresses[0], MOST_IN_FLIGHT), 1);
        owner->has_pragma = true;
        break;
    case KB_CPU_ROUND:
        kb_step_wait_for_loads(self);
        break;
    case KB_CPU_TENSOR:
        count(self, KB_COUNT_TENSOR, (double)self->request.addresses[0]);
        break;
    default:
        run_access(self, point);
    }
}
