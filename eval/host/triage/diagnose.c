/* Each rule estimates what mending one fault would save. Where a unit of the GPU does needless
 * work, that is how busy the unit is, times the part of its work that is needless. Where warps
 * wait, it is the waiting, but at most the room that the busiest unit leaves. */
#include "eval/host/triage/diagnose.h"

#include <math.h>

#include "eval/host/triage/line_work.h"

/* The best kernels reach about these shares of the profiler's peaks. */
#define REACHABLE 0.85
#define REACHABLE_BY_ONE_ADDRESS 0.33 /* Of the atomic unit of one slice of L2. */

#define ENOUGH_OCCUPANCY 0.6
#define LEAST_WASTE 1.5 /* Less than this is what a misaligned or a ragged access costs. */
#define LEAST_REUSE 8.0
#define BUSY 0.5
#define SHORTEST_LAUNCH_NS 2000.0
#define SECTOR_BYTES 32.0
#define SECTORS_A_WAVEFRONT 4.0
#define WARP_SIZE 32.0

/* A matrix product has at least this share of multiply-adds, and this many flops for each byte. */
#define LEAST_MULTIPLY_ADDS 0.15
#define LEAST_INTENSITY 32.0
#define TIME_LEFT_WITH_TENSOR_CORES 0.15

/* The shares are of the launch's time. */
typedef struct {
    kb_profile *profile;
    const kb_profiled_launch *launch;
    kb_launch_work work;
    double contention;  /* How far contended atomics hold the launch back. */
    double memory_busy; /* With global and local memory. */
    double shared_busy;
    double issue_busy;
    double room;      /* What could be saved before the busiest unit is full. */
    double dram_room; /* The same if only the DRAM counts. */
    double explained; /* The part of the waiting for memory that earlier findings account for. */
} diagnosis;

#define REPORT(self, kind, line, saved, ...)                                                       \
    kb_findings_add(&(self)->profile->findings, kind, line, (self)->launch->share *(saved),        \
                    __VA_ARGS__)

static double metric(const diagnosis *self, kb_metric which)
{
    return fmax(self->launch->metrics[which], 0);
}

static double busy(const diagnosis *self, kb_metric which)
{
    return fmin(metric(self, which) / 100, 1);
}

static double total(const diagnosis *self, kb_work kind)
{
    return self->work.total[kind];
}

static double arithmetic_busy(const diagnosis *self)
{
    return fmax(busy(self, KB_METRIC_ISSUE_PERCENT),
                fmax(busy(self, KB_METRIC_FLOAT64_PERCENT), busy(self, KB_METRIC_SPECIAL_PERCENT)));
}

static double room_below(const diagnosis *self, double busiest)
{
    double fixed = kb_ratio_or_zero(SHORTEST_LAUNCH_NS, metric(self, KB_METRIC_DURATION_NS));
    return fmax(1 - fmax(busiest / REACHABLE, fixed), 0);
}

/* Atomics that are spread over many addresses load all the slices of L2 alike. */
static double measure_contention(const diagnosis *self)
{
    double busiest = busy(self, KB_METRIC_ATOMIC_PERCENT);
    double unevenness = 1 - kb_ratio_or_zero(busy(self, KB_METRIC_MEAN_ATOMIC_PERCENT), busiest);
    double others = fmax(busy(self, KB_METRIC_MEMORY_PERCENT), arithmetic_busy(self));
    return fmax(fmin(busiest / REACHABLE_BY_ONE_ADDRESS, 1) * unevenness - others, 0);
}

/* Shared and global memory share the L1 cache, whose load is divided by their wavefronts. */
static void measure_units(diagnosis *self)
{
    double level_1 = busy(self, KB_METRIC_L1_PERCENT);
    double memory = busy(self, KB_METRIC_MEMORY_PERCENT);
    double shared_part = kb_ratio_or_zero(total(self, KB_WORK_SHARED),
                                          total(self, KB_WORK_SHARED) +
                                              total(self, KB_WORK_MEMORY) / SECTORS_A_WAVEFRONT);
    double beyond_level_1 = memory > level_1 + 0.01 ? memory : busy(self, KB_METRIC_DRAM_PERCENT);
    self->memory_busy = fmax(beyond_level_1, level_1 * (1 - shared_part));
    self->shared_busy = level_1 * shared_part;
    self->issue_busy = busy(self, KB_METRIC_ISSUE_PERCENT);
    double tensor =
        total(self, KB_WORK_TENSOR_INSTRUCTIONS) > 0 ? busy(self, KB_METRIC_SM_PERCENT) : 0;
    self->room = room_below(self, fmax(fmax(memory, tensor), arithmetic_busy(self))) *
                 (1 - self->contention);
    self->dram_room = room_below(self, busy(self, KB_METRIC_DRAM_PERCENT));
}

/* What it saves to do without so many sectors. */
static double cost_of_sectors(const diagnosis *self, double sectors)
{
    double waiting = total(self, KB_WORK_MEMORY_WAIT) * (1 - self->contention);
    /* With little traffic, a warp waits as long for one sector as for many. */
    double held = fmax(self->memory_busy, waiting * fmin(self->memory_busy / BUSY, 1));
    return held * kb_ratio_or_zero(sectors, total(self, KB_WORK_MEMORY));
}

static double cost_of_wavefronts(const diagnosis *self, double wavefronts)
{
    double held = fmax(self->shared_busy, total(self, KB_WORK_SHARED_WAIT));
    return fmin(held * kb_ratio_or_zero(wavefronts, total(self, KB_WORK_SHARED)), self->dram_room);
}

static void find_uncoalesced(diagnosis *self, const kb_line_work *line)
{
    double sectors = line->of[KB_WORK_SECTORS];
    double ideal = line->of[KB_WORK_IDEAL_SECTORS];
    if (!(sectors > LEAST_WASTE * ideal))
        return;
    double saved = cost_of_sectors(self, sectors - ideal);
    self->explained += saved;
    REPORT(self, KB_FINDING_UNCOALESCED, line->line, saved,
           "%.0f sectors a request where %.0f would do",
           kb_ratio_or_zero(sectors, line->of[KB_WORK_REQUESTS]),
           fmax(kb_ratio_or_zero(ideal, line->of[KB_WORK_REQUESTS]), 1));
}

static void find_bank_conflicts(diagnosis *self, const kb_line_work *line)
{
    double wavefronts = line->of[KB_WORK_WAVEFRONTS];
    double ideal = line->of[KB_WORK_IDEAL_WAVEFRONTS];
    if (wavefronts > LEAST_WASTE * ideal)
        REPORT(self, KB_FINDING_BANK_CONFLICT, line->line,
               cost_of_wavefronts(self, wavefronts - ideal),
               "%.3g passes through shared memory where one would do",
               round(10 * kb_ratio_or_zero(wavefronts, ideal)) / 10);
}

static void find_shared_contention(diagnosis *self, const kb_line_work *line)
{
    double all = line->of[KB_WORK_SHARED_ATOMICS];
    double repeated = line->of[KB_WORK_REPEATED_ATOMICS];
    if (all > LEAST_WASTE * (all - repeated))
        REPORT(self, KB_FINDING_ATOMIC_CONTENTION, line->line, cost_of_wavefronts(self, repeated),
               "each atomic on shared memory takes %.0f turns, since threads meet at one address",
               kb_ratio_or_zero(all, all - repeated));
}

static void find_global_contention(diagnosis *self, const kb_line_work *line)
{
    double atomics = line->of[KB_WORK_ATOMIC_THREADS];
    REPORT(self, KB_FINDING_ATOMIC_CONTENTION, line->line,
           self->contention * kb_ratio_or_zero(atomics, total(self, KB_WORK_ATOMIC_THREADS)),
           "%.0f atomic operations queue at a few addresses", atomics);
}

static void find_slow_math(diagnosis *self, const kb_line_work *line)
{
    double float64 = self->launch->needs_float64 ? 0 : line->of[KB_WORK_FLOAT64_INSTRUCTIONS];
    double special = line->of[KB_WORK_SPECIAL_INSTRUCTIONS];
    double part =
        kb_ratio_or_zero(line->of[KB_WORK_INSTRUCTIONS], total(self, KB_WORK_INSTRUCTIONS));
    double saved = fmin(REACHABLE * arithmetic_busy(self) * part, self->dram_room);
    if (float64 + special > 0 && arithmetic_busy(self) >= BUSY)
        REPORT(self, KB_FINDING_SLOW_MATH, line->line, saved, "%.0f%% of all instructions, %s",
               100 * part,
               float64 > 0 ? "in double precision" : "around a division or a special function");
}

static void find_barrier(diagnosis *self, const kb_line_work *line)
{
    double wait = line->of[KB_WORK_BARRIER_WAIT];
    REPORT(self, KB_FINDING_BARRIER, line->line, wait * self->room,
           "warps spend %.0f%% of their time here, waiting for the rest of their block",
           100 * wait);
}

/* The next faults spread over several lines, and are each reported once, at the costliest. */

static void find_spills(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_LOCAL_SECTORS);
    if (!line)
        return;
    double sectors = total(self, KB_WORK_LOCAL_SECTORS);
    double saved = cost_of_sectors(self, sectors);
    self->explained += saved;
    REPORT(self, KB_FINDING_SPILL, line->line, saved,
           "%s moved to and from local memory, which is %.0f%% of the traffic",
           kb_label_bytes(SECTOR_BYTES * sectors).text,
           100 * sectors / total(self, KB_WORK_MEMORY));
}

static void find_divergence(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_IDLE_INSTRUCTIONS);
    if (!line)
        return;
    double by_issue = arithmetic_busy(self) * total(self, KB_WORK_IDLE_INSTRUCTIONS) /
                      total(self, KB_WORK_INSTRUCTIONS);
    double by_shared = self->shared_busy * kb_ratio_or_zero(total(self, KB_WORK_IDLE_WAVEFRONTS),
                                                            total(self, KB_WORK_SHARED));
    double idle = line->of[KB_WORK_IDLE_INSTRUCTIONS] / line->of[KB_WORK_PARTIAL_INSTRUCTIONS];
    REPORT(
        self, KB_FINDING_DIVERGENCE, line->line, fmin(fmax(by_issue, by_shared), self->dram_room),
        "on average only %.0f of a warp's 32 threads take part", fmax(WARP_SIZE * (1 - idle), 1));
}

static void find_repeated_loads(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_LOADED_SECTORS);
    double sectors = total(self, KB_WORK_LOADED_SECTORS);
    double reuse = kb_ratio_or_zero(SECTOR_BYTES * sectors, metric(self, KB_METRIC_DRAM_BYTES));
    if (!line || reuse < LEAST_REUSE)
        return;
    double saved = REACHABLE * cost_of_sectors(self, sectors * (1 - 1 / reuse));
    self->explained += saved;
    REPORT(self, KB_FINDING_REPEATED_LOADS, line->line, saved,
           "the loads ask for %.0f times the bytes that come from the GPU's memory", reuse);
}

static bool is_mostly_multiply_adds(const diagnosis *self)
{
    return total(self, KB_WORK_MULTIPLY_ADDS) >
           LEAST_MULTIPLY_ADDS * total(self, KB_WORK_INSTRUCTIONS);
}

/* Fewer loads from shared memory would leave the multiply-adds, and no more than those. */
static void find_repeated_shared_loads(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_SHARED_LOADS);
    if (!line || self->shared_busy < BUSY || !is_mostly_multiply_adds(self))
        return;
    double loads =
        fmax(total(self, KB_WORK_SHARED_LOADS) - total(self, KB_WORK_IDLE_WAVEFRONTS), 0);
    double needed =
        self->issue_busy * total(self, KB_WORK_MULTIPLY_ADDS) / total(self, KB_WORK_INSTRUCTIONS);
    REPORT(self, KB_FINDING_REPEATED_LOADS, line->line, cost_of_wavefronts(self, loads) - needed,
           "%.2g loads from shared memory for each multiply-add",
           loads / total(self, KB_WORK_MULTIPLY_ADDS));
}

static void find_unused_tensor_cores(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_MULTIPLY_ADDS);
    double flops = 2 * WARP_SIZE * total(self, KB_WORK_MULTIPLY_ADDS);
    double intensity = kb_ratio_or_zero(flops, metric(self, KB_METRIC_DRAM_BYTES));
    if (!line || !self->launch->may_use_tensor_cores ||
        total(self, KB_WORK_TENSOR_INSTRUCTIONS) > 0 || !is_mostly_multiply_adds(self) ||
        intensity < LEAST_INTENSITY)
        return;
    REPORT(self, KB_FINDING_TENSOR_CORES_UNUSED, line->line,
           fmin(1 - TIME_LEFT_WITH_TENSOR_CORES, self->dram_room),
           "%.0f flops for each byte of traffic, and none of them on tensor cores", intensity);
}

/* Too few warps are at work, because the grid is small or because few of its blocks fit at once. */
static void find_few_warps(diagnosis *self)
{
    const kb_profiled_launch *launch = self->launch;
    double blocks = metric(self, KB_METRIC_BLOCKS);
    double threads = metric(self, KB_METRIC_THREADS);
    double used = fmin(kb_ratio_or_zero(blocks, launch->sm_count), 1);
    double occupancy = busy(self, KB_METRIC_OCCUPANCY_PERCENT);
    double possible = busy(self, KB_METRIC_POSSIBLE_OCCUPANCY_PERCENT);
    double offered = kb_ratio_or_zero(blocks * WARP_SIZE * ceil(threads / WARP_SIZE),
                                      (double)launch->sm_count * launch->max_threads_per_sm);
    double waiting = total(self, KB_WORK_MEMORY_WAIT) + total(self, KB_WORK_SHARED_WAIT) +
                     total(self, KB_WORK_BARRIER_WAIT);
    double hidden = waiting * fmax(1 - occupancy / ENOUGH_OCCUPANCY, 0);
    double saved = fmin(1 - used * (1 - hidden), self->room);
    if (offered < fmin(possible, ENOUGH_OCCUPANCY))
        REPORT(self, KB_FINDING_TOO_FEW_BLOCKS, launch->launch_line, saved,
               "%s of %.0f threads for %d multiprocessors",
               kb_label_counted((int64_t)fmin(blocks, INT32_MAX), "block", "blocks").text, threads,
               launch->sm_count);
    else if (possible < ENOUGH_OCCUPANCY || threads <= 2 * WARP_SIZE)
        REPORT(self, KB_FINDING_OCCUPANCY, launch->launch_line, saved,
               "%.0f%% of the possible warps are resident, with blocks of %.0f threads, %.0f "
               "registers a thread and %s of shared memory",
               100 * occupancy, threads, metric(self, KB_METRIC_REGISTERS),
               kb_label_bytes(metric(self, KB_METRIC_SHARED_BYTES)).text);
    else
        return;
    self->explained += saved;
    self->room -= saved;
}

static void find_memory_latency(diagnosis *self)
{
    const kb_line_work *line = kb_launch_work_busiest(&self->work, KB_WORK_LOADED_SECTORS);
    double wait = total(self, KB_WORK_MEMORY_WAIT);
    if (line)
        REPORT(self, KB_FINDING_MEMORY_LATENCY, line->line,
               fmin(wait * self->room, wait - self->explained),
               "warps wait for memory %.0f%% of their time, though it is only %.0f%% busy",
               100 * wait, 100 * self->memory_busy);
}

void kb_diagnose(kb_profile *profile, const kb_profiled_launch *launch)
{
    diagnosis self = {.profile = profile, .launch = launch};
    self.contention = measure_contention(&self);
    self.work = kb_launch_work_of(launch->instructions, self.contention);
    measure_units(&self);
    find_few_warps(&self);
    KB_EACH (line, self.work.lines) {
        kb_line_costs_add(&profile->lines, line->line, launch->share * line->of[KB_WORK_TIME]);
        find_uncoalesced(&self, line);
        find_bank_conflicts(&self, line);
        find_shared_contention(&self, line);
        find_global_contention(&self, line);
        find_slow_math(&self, line);
        find_barrier(&self, line);
    }
    find_spills(&self);
    find_divergence(&self);
    find_repeated_loads(&self);
    find_repeated_shared_loads(&self);
    find_unused_tensor_cores(&self);
    find_memory_latency(&self);
    free(self.work.lines.items);
}
