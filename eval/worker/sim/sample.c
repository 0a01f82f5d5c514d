#include "eval/worker/sim/sample.h"

#include <math.h>

#include "base/random.h"
#include "spec/occupancy.h"

enum {
    MOST_SAMPLES = 24,
    LONGEST_RUN = 2048,
    SCOUT_EVENTS = 24000000,
    ASSUMED_REGISTERS = 32,
    SWITCH_EVENTS = 12,
    PRODUCT_EVENTS = 300,
};

typedef struct {
    kb_sampler *sampler;
    const kb_sampled_launch *launch;
    kb_launch_counts *out;
    kb_block_trace *trace;
    kb_replay replay;
    kb_neighbours run;
    int64_t spent;
    bool is_all_whole;

    /* The first block stands for itself alone, since it often has other work than the rest. */
    kb_tally *first;
    kb_tally *others;
    int other_count;
    double first_events;
    double other_events;
    bool has_first_ended;
} sampling;

static int run_block(sampling *self, int64_t number, bool is_counted, kb_error *err)
{
    const kb_sampled_launch *launch = self->launch;
    kb_trace_limits limits = {
        .logged_events = launch->budget / (is_counted ? 3 : 8),
        .scout_events = is_counted ? SCOUT_EVENTS : 0,
        .finds_faults = self->sampler->has_real_data,
    };
    int status =
        kb_trace_block(self->trace, launch->call, launch->geometry, (uint64_t)number, limits, err);
    self->spent += self->trace->cost;
    self->is_all_whole &= self->trace->is_whole;
    return status;
}

/* Without a GPU's compiler, the static shared memory is that of the arrays that a block uses. */
static int32_t used_shared_bytes(const kb_block_trace *trace)
{
    bool is_used[KB_MAX_MEMORY_REGIONS] = {0};
    size_t bytes = 0;
    for (const kb_code_point *point = trace->points; point < trace->points + trace->point_count;
         point++) {
        const kb_memory_region *region = point->region;
        if (point->logged == 0 || !region || !region->is_shared ||
            region == trace->regions.dynamic_shared || is_used[region - trace->regions.items])
            continue;
        is_used[region - trace->regions.items] = true;
        bytes += region->bytes;
    }
    return (int32_t)KB_MIN(bytes, INT32_MAX / 2);
}

/* The blocks on an SM share what its shared memory leaves of the L1 cache. */
static void place_blocks(sampling *self)
{
    const kb_sim_gpu *gpu = self->sampler->gpu;
    kb_function resources = self->launch->resources;
    kb_launch_counts *out = self->out;
    out->threads = (int32_t)self->trace->threads;
    out->registers = resources.registers;
    out->local_bytes = KB_MAX(resources.local_bytes, 0);
    out->shared_bytes =
        (int32_t)self->launch->geometry->shared_bytes +
        (resources.shared_bytes >= 0 ? resources.shared_bytes : used_shared_bytes(self->trace));
    kb_device_facts facts = kb_sim_gpu_facts(gpu);
    int64_t registers = out->registers > 0 ? out->registers : ASSUMED_REGISTERS;
    double share = kb_occupancy_of(&facts, out->threads, registers, out->shared_bytes).share;
    int places = KB_ROUND_UP(out->threads, KB_CPU_WARP_SIZE);
    out->resident_blocks = (int32_t)lround(share * gpu->threads_per_sm / places);

    double on_sm = fmax(fmin(out->resident_blocks, ceil((double)out->blocks / gpu->sm_count)), 1);
    double l1_bytes = 1024.0 * gpu->l1_kib - on_sm * (out->shared_bytes + 1024);
    kb_caches *caches = &self->replay.caches;
    caches->l1_lines = l1_bytes / KB_LINE_BYTES / on_sm;
    caches->l2_bytes = self->sampler->l2.bytes / fmin((double)out->blocks, on_sm * gpu->sm_count);
    caches->common_lines = out->blocks > 2 * (int64_t)gpu->sm_count ? l1_bytes / KB_LINE_BYTES : 0;
}

static double real_operations(const sampling *self)
{
    double operations = 0;
    for (size_t i = 0; i < self->trace->point_count; i++) {
        const double *of = self->replay.operations[i].of;
        operations += self->trace->points[i].total *
                      (of[KB_COUNT_FLOAT] + of[KB_COUNT_PRODUCTS] + 2 * of[KB_COUNT_DOUBLE]);
    }
    return operations;
}

/* A block that is too long even for its scout is scaled by how far it has come: through its share
 * of the buffers that it writes, or else of those that it reads, or through the task's arithmetic.
 */
static double unfinished_factor(const sampling *self)
{
    const kb_block_trace *trace = self->trace;
    double moved[KB_MAX_MEMORY_REGIONS][2] = {{0}};
    for (const kb_code_point *point = trace->points; point < trace->points + trace->point_count;
         point++) {
        if (kb_is_access(point) && point->region && !point->region->is_shared)
            moved[point->region - trace->regions.items][point->kind != KB_CPU_READ] +=
                point->moved_bytes;
    }
    double blocks = (double)self->out->blocks;
    double factors[2] = {0};
    for (size_t i = 0; i < trace->regions.count; i++) {
        for (int is_write = 0; is_write < 2; is_write++) {
            if (moved[i][is_write] > 0)
                factors[is_write] = fmax(factors[is_write], (double)trace->regions.items[i].bytes /
                                                                (blocks * moved[i][is_write]));
        }
    }
    double operations = blocks * real_operations(self);
    double by_arithmetic = operations > 0 ? self->sampler->flops / operations : NAN;
    return fmax(fmax(factors[1] > 1 ? factors[1] : factors[0], by_arithmetic), 1);
}

/* In events. The cpu device switches threads at a barrier or a shuffle, and works out the products
 * that a watched module leaves out. */
static double host_cost_of(const kb_code_point *point)
{
    if (point->kind == KB_CPU_TENSOR)
        return PRODUCT_EVENTS * point->total;
    bool switches = point->kind == KB_CPU_BARRIER || point->kind == KB_CPU_SHUFFLE;
    return (switches ? SWITCH_EVENTS : 1) * point->total;
}

/* A block that does not end although the first did is waiting for one that has not been run. */
static void count_block(sampling *self, bool is_first)
{
    const kb_block_trace *trace = self->trace;
    if (is_first)
        self->has_first_ended = !trace->is_cut;
    else if (trace->is_cut && trace->may_spin && self->has_first_ended)
        return;
    kb_replay_block(&self->replay);
    double factor = trace->is_cut ? unfinished_factor(self) : 1;
    for (size_t i = 0; i < trace->point_count; i++) {
        kb_tally_add(is_first ? &self->first[i] : &self->others[i], &self->replay.tallies[i],
                     factor);
        *(is_first ? &self->first_events : &self->other_events) +=
            factor * host_cost_of(&trace->points[i]);
    }
    self->other_count += !is_first;
    double *imbalance = &self->out->imbalance;
    *imbalance += (self->replay.imbalance - *imbalance) / KB_MAX(self->other_count, 1);
}

/* A small grid is run in full and in order, so that the next launch gets real data. */
static int run_all(sampling *self, kb_error *err)
{
    int64_t blocks = self->out->blocks;
    int64_t stride = (blocks + MOST_SAMPLES - 1) / MOST_SAMPLES | 1;
    int status = KB_OK;
    kb_neighbours_add(&self->run, self->trace, true);
    for (int64_t number = 1; status == KB_OK && number < blocks; number++) {
        if (self->spent > 3 * self->launch->budget && self->other_count > 0) {
            self->is_all_whole = false;
            break;
        }
        bool is_counted = number % stride == 0;
        status = run_block(self, number, is_counted || blocks < LONGEST_RUN, err);
        kb_neighbours_add(&self->run, self->trace, true);
        if (is_counted)
            count_block(self, false);
    }
    return status;
}

/* Takes one block at random from each of several equal parts of the grid. */
static int run_spread(sampling *self, int64_t affordable, kb_error *err)
{
    int64_t others = self->out->blocks - 1;
    int64_t count = KB_MIN(KB_MAX(affordable / 2, 1), KB_MIN(others, MOST_SAMPLES));
    kb_random random = {0};
    int status = KB_OK;
    for (int64_t i = 0; status == KB_OK && i < count; i++) {
        if (i > 0 && self->spent > 2 * self->launch->budget)
            break;
        /* The parts are taken from the middle outwards, in case the budget ends first. */
        int64_t part = (count - 1) / 2 + (i % 2 ? (i + 1) / 2 : -i / 2);
        double within = count > 2 ? kb_random_unit(&random) : 0.5;
        double place = ((double)part + within) / (double)count;
        status = run_block(self, 1 + (int64_t)(place * (double)others), true, err);
        count_block(self, false);
    }
    return status;
}

/* The run ends with the grid's last block, which is the likeliest to stray. */
static int run_consecutive(sampling *self, int64_t affordable, kb_error *err)
{
    int64_t blocks = self->out->blocks;
    int64_t count = KB_MIN(KB_MAX(affordable / 2, 2), KB_MIN(blocks, LONGEST_RUN));
    int64_t first = (blocks - count) / 2 / count * count;
    int64_t limit = self->spent + self->launch->budget;
    int status = KB_OK;
    self->sampler->has_real_data &= affordable > 0;
    for (int64_t i = 0; status == KB_OK && i < count && self->spent < limit; i++) {
        status = run_block(self, first + i, false, err);
        kb_neighbours_add(&self->run, self->trace, 2 * i >= count);
    }
    return status == KB_OK && self->sampler->has_real_data ? run_block(self, blocks - 1, false, err)
                                                           : status;
}

static int run_sample(sampling *self, kb_error *err)
{
    int status = run_block(self, 0, true, err);
    if (status != KB_OK)
        return status;
    place_blocks(self);
    count_block(self, true);
    int64_t affordable = self->launch->budget / self->trace->cost;
    if (self->out->blocks <= KB_MAX(affordable, 1))
        return run_all(self, err);
    self->is_all_whole = false;
    status = run_spread(self, affordable, err);
    return status == KB_OK ? run_consecutive(self, affordable, err) : status;
}

static kb_counts *counts_of_line(kb_launch_counts *launch, int line)
{
    KB_EXTEND_TO(launch->lines, line);
    return &launch->lines.items[line];
}

static void add_operations(sampling *self, const kb_site_row *row)
{
    size_t point = 2 * (size_t)row->number;
    const kb_tally *tally = &self->first[point];
    if (tally->runs == 0)
        return;
    kb_counts once = {0};
    for (size_t i = 0; i < KB_OPERATION_KINDS; i++)
        once.of[i] = row->operations[i];
    double integers = tally->runs * self->replay.operations[point].of[KB_COUNT_INTEGER];
    once.of[KB_COUNT_INTEGER] *= 1 - tally->saved_integers / fmax(integers, 1);
    for (size_t i = 0; i < KB_OPERATION_KINDS; i++)
        once.of[KB_COUNT_STEPS] += i == KB_COUNT_PRODUCTS ? 0 : once.of[i];
    once.of[KB_COUNT_IDLE] = once.of[KB_COUNT_STEPS] * tally->idle_runs / tally->runs;
    int line = row->line > 0 ? row->line : self->trace->points[point].line;
    kb_counts_add(counts_of_line(self->out, line), &once, tally->runs);
}

/* The compiler says how many registers it has spilled but not where, so all lines share them. */
static void add_spills(sampling *self)
{
    double instructions = 1;
    for (size_t i = 0; i < self->trace->point_count; i++) {
        const double *of = self->replay.operations[i].of;
        if (self->first[i].runs > 0)
            instructions += of[KB_COUNT_INTEGER] + of[KB_COUNT_FLOAT] + of[KB_COUNT_DOUBLE];
    }
    double accesses = 2.0 * KB_MAX(self->launch->resources.spill_bytes, 0) / sizeof(float);
    KB_EACH (counts, self->out->lines)
        counts->of[KB_COUNT_LOCAL] += fmin(accesses / instructions, 1) * counts->of[KB_COUNT_STEPS];
}

/* Leaves the whole grid's tallies in `first`. */
static void sum_up(sampling *self)
{
    kb_sampler *sampler = self->sampler;
    kb_launch_counts *out = self->out;
    const kb_block_trace *trace = self->trace;
    bool has_others = self->other_count > 0;
    double weight = (double)(out->blocks - 1) / KB_MAX(self->other_count, 1);
    for (size_t i = 0; i < trace->point_count; i++)
        kb_tally_add(&self->first[i], has_others ? &self->others[i] : &self->first[i], weight);
    sampler->thread_events +=
        self->first_events + weight * (has_others ? self->other_events : self->first_events);

    double at_once = (double)KB_MAX(out->resident_blocks, 1) * sampler->gpu->sm_count;
    kb_grid_extent grid = {(double)out->blocks, (double)out->blocks / at_once};
    out->input_bytes = kb_traffic_settle(self->first, trace, &self->run, grid, &sampler->l2);
    double hottest_share = kb_replay_hottest_share(&self->replay);
    for (size_t i = 0; i < trace->point_count; i++) {
        double *of = self->first[i].counts.of;
        if (of[KB_COUNT_ATOMIC_PASSES] > 0) {
            double span = kb_neighbours_span(&self->run, trace, &trace->points[i], at_once);
            double share = fmax(hottest_share, 1 / (1 + span / KB_ATOMIC_UNIT_BYTES));
            of[KB_COUNT_SERIAL_ATOMICS] = share * of[KB_COUNT_ATOMIC_PASSES];
        }
        kb_counts_add(counts_of_line(out, trace->points[i].line), &self->first[i].counts, 1);
    }
    for (const kb_site_row *row = trace->rows; row->kind != KB_ROW_END; row++) {
        if (row->kind == KB_ROW_OPERATIONS)
            add_operations(self, row);
    }
    add_spills(self);
}

int kb_sample_launch(kb_launch_counts *out, kb_sampler *sampler, const kb_sampled_launch *launch,
                     kb_error *err)
{
    const uint32_t *grid = launch->geometry->grid;
    *out = (kb_launch_counts){.blocks = (int64_t)grid[0] * grid[1] * grid[2]};
    sampling *self = KB_NEW(sampling);
    self->sampler = sampler;
    self->launch = launch;
    self->out = out;
    self->trace = &sampler->trace;
    self->replay = kb_replay_new(self->trace, sampler->has_restrict);
    self->is_all_whole = true;
    self->first = kb_alloc(self->trace->point_count, sizeof *self->first);
    self->others = kb_alloc(self->trace->point_count, sizeof *self->others);
    int status = run_sample(self, err);
    if (status == KB_OK)
        sum_up(self);
    sampler->has_real_data &= self->is_all_whole;
    sampler->spent += self->spent;
    kb_replay_free(&self->replay);
    kb_neighbours_free(&self->run);
    free(self->first);
    free(self->others);
    free(self);
    return status;
}
