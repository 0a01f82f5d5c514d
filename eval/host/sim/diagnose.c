#include "eval/host/sim/diagnose.h"

#include <math.h>

#include "eval/host/sim/remedies.h"
#include "spec/occupancy.h"

enum {
    WARP = 32,
    PRODUCTS_PER_BYTE = 8, /* A kernel with more is like a product of matrices. */
};

/* All the launches that one line makes are diagnosed as their mean. */
typedef struct {
    const kb_sim_subject *subject;
    kb_profile *profile;
    kb_launch_counts launch;
    kb_workload load;
    double time_us;
    double weight; /* From the time of one launch to a share of the kernel's. */
} diagnosis;

static double saving(const diagnosis *self, const kb_workload *before, const kb_workload *after)
{
    const kb_sim_gpu *gpu = self->subject->gpu;
    return self->weight *
           (kb_model_launch(gpu, before).time_us - kb_model_launch(gpu, after).time_us);
}

static void report(const diagnosis *self, kb_finding_kind kind, int line, const kb_workload *after,
                   kb_label text)
{
    kb_findings_add(&self->profile->findings, kind, line, saving(self, &self->load, after), "%s",
                    text.text);
}

/* Lines with the same fault hide each other's cost, so they share what mending them all saves. It
 * also applies the remedy to *mended. */
static void try_on_lines(const diagnosis *self, kb_workload *mended, const kb_remedy *remedy)
{
    kb_counts weights = kb_model_launch(self->subject->gpu, &self->load).weights;
    kb_counts removed = {0};
    kb_label text;
    KB_EACH (line, self->launch.lines) {
        kb_counts after = *line;
        remedy->apply(after.of, &text);
        kb_counts_add(&removed, line, 1);
        kb_counts_add(&removed, &after, -1);
    }
    kb_workload without = self->load;
    kb_counts_add(&without.counts, &removed, -1);
    kb_counts_add(&mended->counts, &removed, -1);
    for (size_t i = 0; i < KB_COUNT_KINDS; i++)
        mended->counts.of[i] = fmax(mended->counts.of[i], 0);
    double saved = saving(self, &self->load, &without) / kb_counts_dot(&removed, &weights);
    KB_EACH (line, self->launch.lines) {
        kb_counts after = *line;
        if (remedy->apply(after.of, &text) && isfinite(saved))
            kb_findings_add(
                &self->profile->findings, remedy->kind, (int)(line - self->launch.lines.items),
                saved * (kb_counts_dot(line, &weights) - kb_counts_dot(&after, &weights)), "%s",
                text.text);
    }
}

static int line_with_most(const diagnosis *self, kb_count_kind kind)
{
    const kb_counts_by_line *lines = &self->launch.lines;
    size_t most = 0;
    for (size_t line = 1; line < lines->count; line++)
        most = lines->items[line].of[kind] > lines->items[most].of[kind] ? line : most;
    return (int)most;
}

/* The arms of a branch span many lines, so divergence is one finding for the whole launch. */
static void try_convergence(const diagnosis *self)
{
    if (!self->launch.lines.items)
        return;
    kb_workload after = self->load;
    KB_EACH (line, self->launch.lines) {
        double idle = line->of[KB_COUNT_IDLE] / fmax(line->of[KB_COUNT_STEPS], 1);
        for (size_t i = 0; i <= KB_COUNT_EXPANDED; i++)
            after.counts.of[i] -= idle * line->of[i];
    }
    int line = line_with_most(self, KB_COUNT_IDLE);
    const double *of = self->launch.lines.items[line].of;
    int lanes = KB_MIN(self->launch.threads, WARP);
    double active = lanes * (1 - of[KB_COUNT_IDLE] / fmax(of[KB_COUNT_STEPS], 1));
    if (KB_SIM_EXCESS * active < lanes)
        report(self, KB_FINDING_DIVERGENCE, line, &after,
               kb_label_format("%.0f of a warp's %d lanes run this line together", active, lanes));
}

static void try_registers(const diagnosis *self, kb_workload *mended)
{
    kb_workload after = self->load;
    after.counts.of[KB_COUNT_LOCAL] = 0;
    mended->counts.of[KB_COUNT_LOCAL] = 0;
    report(self, KB_FINDING_SPILL, line_with_most(self, KB_COUNT_LOCAL), &after,
           kb_label_format("each thread keeps %s in local memory",
                           kb_label_bytes(self->launch.local_bytes).text));
}

/* The same work is cut into enough blocks of whole warps to fill the GPU. */
static kb_workload with_full_gpu(const diagnosis *self, kb_workload load)
{
    const kb_sim_gpu *gpu = self->subject->gpu;
    double lanes = fmin(self->launch.threads, WARP) / WARP;
    kb_counts before = load.counts;
    kb_counts_add(&load.counts, &before, lanes - 1);
    load.counts.of[KB_COUNT_DRAM_READS] = before.of[KB_COUNT_DRAM_READS];
    load.counts.of[KB_COUNT_DRAM_WRITES] = before.of[KB_COUNT_DRAM_WRITES];
    double warps = load.blocks * load.warps * lanes;
    load.warps = 8;
    load.resident_blocks = gpu->threads_per_sm / (WARP * load.warps);
    load.blocks = fmax(ceil(warps / load.warps), load.resident_blocks * gpu->sm_count);
    return load;
}

static void try_filling_gpu(const diagnosis *self, kb_workload *mended)
{
    const kb_launch_counts *launch = &self->launch;
    const kb_sim_gpu *gpu = self->subject->gpu;
    kb_device_facts facts = kb_sim_gpu_facts(gpu);
    kb_occupancy occupancy = kb_occupancy_of(&facts, launch->threads, KB_MAX(launch->registers, 0),
                                             launch->shared_bytes);
    double room = (double)launch->resident_blocks * gpu->sm_count;
    kb_workload after = with_full_gpu(self, self->load);
    if (2 * (double)launch->blocks <= room || launch->blocks < gpu->sm_count)
        report(self, KB_FINDING_TOO_FEW_BLOCKS, launch->line, &after,
               kb_label_format("%s for %d SMs, which have room for %.0f",
                               kb_label_counted(launch->blocks, "block", "blocks").text,
                               gpu->sm_count, room));
    else if (occupancy.limited_by && occupancy.share <= 0.5)
        report(self, KB_FINDING_OCCUPANCY, launch->line, &after,
               kb_label_format("an SM holds %.0f%% of the threads that it could, limited by %s",
                               100 * occupancy.share * fmin(launch->threads, WARP) / WARP,
                               occupancy.limited_by));
    else
        return;
    *mended = with_full_gpu(self, *mended);
}

static bool has_much_reuse(const diagnosis *self)
{
    return WARP * self->load.counts.of[KB_COUNT_PRODUCTS] >
           PRODUCTS_PER_BYTE * self->launch.input_bytes;
}

/* Tensor cores suit a kernel that multiplies narrow numbers, each of them many times. They also
 * take their factors with far fewer loads. */
static void try_tensor_cores(const diagnosis *self, kb_workload *mended)
{
    const double *of = self->load.counts.of;
    double products = WARP * of[KB_COUNT_PRODUCTS];
    if (!kb_task_suits_tensor_cores(self->subject->kernel->task) || of[KB_COUNT_TENSOR] > 0 ||
        !has_much_reuse(self))
        return;
    kb_workload after = *mended;
    kb_counts_add(&after.counts, &mended->counts, -7.0 / 8);
    after.counts.of[KB_COUNT_DRAM_READS] = mended->counts.of[KB_COUNT_DRAM_READS];
    after.counts.of[KB_COUNT_DRAM_WRITES] = mended->counts.of[KB_COUNT_DRAM_WRITES];
    after.counts.of[KB_COUNT_TENSOR] = products / 256;
    kb_findings_add(&self->profile->findings, KB_FINDING_TENSOR_CORES_UNUSED,
                    line_with_most(self, KB_COUNT_PRODUCTS), saving(self, mended, &after),
                    "%.3g multiply-adds run on the ordinary units", products);
    *mended = after;
}

static void try_reuse(const diagnosis *self, kb_workload *mended)
{
    double *of = mended->counts.of;
    double stored = of[KB_COUNT_L2_WRITES];
    double times =
        KB_SECTOR_BYTES * (of[KB_COUNT_IDEAL_SECTORS] - stored) / self->launch.input_bytes;
    if (!(times > 2 * KB_SIM_EXCESS) || !isfinite(times))
        return;
    static const kb_count_kind kinds[] = {KB_COUNT_GLOBAL_REQUESTS, KB_COUNT_GLOBAL_PASSES,
                                          KB_COUNT_L2_READS, KB_COUNT_L2_LINES, KB_COUNT_L2_WAITS};
    kb_workload before = *mended;
    for (size_t i = 0; i < KB_COUNT(kinds); i++)
        of[kinds[i]] /= fmin(times, 4);
    of[KB_COUNT_DRAM_READS] = fmin(of[KB_COUNT_DRAM_READS], self->launch.input_bytes);
    kb_findings_add(&self->profile->findings, KB_FINDING_REPEATED_LOADS,
                    line_with_most(self, KB_COUNT_IDEAL_SECTORS), saving(self, &before, mended),
                    "each byte of the inputs is loaded %.0f times", times);
}

/* A thread that computes a tile of outputs needs far fewer loads from shared memory for each. */
static void try_register_tiles(const diagnosis *self, kb_workload *mended)
{
    double *of = mended->counts.of;
    double loads = of[KB_COUNT_SHARED_REQUESTS] / of[KB_COUNT_PRODUCTS];
    if (!(loads > 0.4) || loads > 4 || !has_much_reuse(self))
        return;
    kb_workload before = *mended;
    of[KB_COUNT_SHARED_REQUESTS] /= 4;
    of[KB_COUNT_SHARED_PASSES] /= 4;
    of[KB_COUNT_NEAR_WAITS] /= 4;
    kb_findings_add(&self->profile->findings, KB_FINDING_REPEATED_LOADS,
                    line_with_most(self, KB_COUNT_SHARED_REQUESTS), saving(self, &before, mended),
                    "%.1f loads from shared memory for each multiply-add", loads);
}

static void try_more_in_flight(const diagnosis *self, const kb_workload *mended)
{
    const double *of = mended->counts.of;
    double waits = of[KB_COUNT_DRAM_WAITS] + of[KB_COUNT_L2_WAITS];
    double bytes = KB_SECTOR_BYTES * of[KB_COUNT_L2_READS] / waits;
    if (!(bytes < 16 * WARP))
        return;
    kb_workload after = *mended;
    after.counts.of[KB_COUNT_DRAM_WAITS] /= 4;
    after.counts.of[KB_COUNT_L2_WAITS] /= 4;
    bool is_dram = 2 * of[KB_COUNT_DRAM_WAITS] > of[KB_COUNT_L2_WAITS];
    kb_findings_add(&self->profile->findings, KB_FINDING_MEMORY_LATENCY,
                    line_with_most(self, is_dram ? KB_COUNT_DRAM_WAITS : KB_COUNT_L2_WAITS),
                    saving(self, mended, &after),
                    "a warp has only %.0f bytes of loads in flight when it waits", bytes);
}

static void add_line_costs(const diagnosis *self)
{
    kb_counts weights = kb_model_launch(self->subject->gpu, &self->load).weights;
    double rest_us = self->time_us + KB_SIM_LAUNCH_US;
    KB_EACH (line, self->launch.lines) {
        double time_us = kb_counts_dot(line, &weights);
        rest_us -= time_us;
        if (time_us > 0)
            kb_line_costs_add(&self->profile->lines, (int)(line - self->launch.lines.items),
                              self->weight * time_us);
    }
    kb_line_costs_add(&self->profile->lines, self->launch.line, self->weight * rest_us);
}

/* The last four are for what remains once the plain faults are mended, so that they never take the
 * credit for one of those. */
static void diagnose_launch(const diagnosis *self)
{
    kb_workload mended = self->load;
    add_line_costs(self);
    for (const kb_remedy *remedy = kb_line_remedies; remedy->apply; remedy++)
        try_on_lines(self, &mended, remedy);
    try_convergence(self);
    try_registers(self, &mended);
    try_filling_gpu(self, &mended);
    try_tensor_cores(self, &mended);
    try_reuse(self, &mended);
    try_register_tiles(self, &mended);
    try_more_in_flight(self, &mended);
}

/* Takes the shape of the launch that lasts longest. The caller frees the lines. */
static kb_launch_counts mean_launch(double *time_us, const kb_sim_subject *subject, int line)
{
    kb_launch_counts mean = {0};
    kb_counts_by_line lines = {0};
    double longest_us = 0;
    *time_us = 0;
    int64_t repeats = 0;
    KB_EACH (launch, *subject->launches) {
        double launch_us = launch->line == line ? kb_model_repeats_us(subject->gpu, launch) : 0;
        mean = launch_us > longest_us ? *launch : mean;
        longest_us = fmax(longest_us, launch_us);
        repeats += launch->line == line ? launch->repeats : 0;
        *time_us += launch_us;
    }
    KB_EXTEND_TO(lines, 0);
    KB_EACH (launch, *subject->launches) {
        if (launch->line == line)
            kb_counts_by_line_add(&lines, &launch->lines,
                                  (double)launch->repeats / (double)repeats);
    }
    mean.lines = lines;
    mean.repeats = repeats;
    return mean;
}

static bool is_first_of_its_line(const kb_sim_subject *subject, const kb_launch_counts *launch)
{
    const kb_launch_counts *first = subject->launches->items;
    while (first->line != launch->line)
        first++;
    return first == launch;
}

kb_profile *kb_sim_diagnose(const kb_sim_subject *subject)
{
    kb_profile *profile = KB_NEW(kb_profile);
    profile->is_estimated = true;
    profile->simulated = kb_strdup(subject->gpu->title);
    double whole_us = kb_model_kernel_us(subject->gpu, subject->launches);
    kb_utilization used = {.is_estimated = true};
    KB_EACH (launch, *subject->launches) {
        if (!is_first_of_its_line(subject, launch))
            continue;
        double all_us;
        diagnosis self = {subject, profile, mean_launch(&all_us, subject, launch->line),
                          .weight = 0};
        self.load = kb_workload_of(&self.launch);
        kb_launch_time time = kb_model_launch(subject->gpu, &self.load);
        self.time_us = time.time_us;
        self.weight = all_us / (self.time_us + KB_SIM_LAUNCH_US) / whole_us;
        diagnose_launch(&self);
        used.compute_percent += 100 * self.weight * time.time_us * time.compute_share;
        used.memory_percent += 100 * self.weight * time.time_us * time.memory_share;
        if (self.launch.repeats > 1)
            kb_findings_add(&profile->findings, KB_FINDING_LAUNCH_OVERHEAD, launch->line,
                            (double)(self.launch.repeats - 1) * KB_SIM_LAUNCH_US / whole_us,
                            "%s of %s each",
                            kb_label_counted(self.launch.repeats, "launch", "launches").text,
                            kb_label_time(all_us / (double)self.launch.repeats).text);
        free(self.launch.lines.items);
    }
    profile->bottleneck = kb_bottleneck_classify(used);
    return profile;
}
