#include "eval/worker/check/allowance.h"

#include <math.h>

#include "base/hash.h"
#include "eval/worker/run/guarded.h"
#include "eval/worker/run/inputs.h"
#include "eval/worker/run/workspace.h"

/* Extreme and scaled inputs get a wider tolerance. They are meant to show gross errors, and they
 * magnify a correct kernel's rounding. */
#define EDGE_CASE_TOLERANCE_FACTOR 8.0
#define MOST_EDGE_CASE_RTOL 0.1

/* An output is chaotic if this share of its elements move by much of their value. */
#define CHAOTIC_SHARE 0.4

/* A perturbed run changes each input by up to rtol / STEPS_PER_RTOL of its value. That gives a sum
 * an allowance of about rtol times its typical size. */
#define STEPS_PER_RTOL 6.0

/* A float64 run that differs by more than this many allowances may be broken, and is not
 * counted. */
#define MOST_WIDENED_MOVE 4.0

/* Two runs of the reference may differ by this much, as sums of atomics do. */
#define NOISE_RTOLS 16.0
#define LEAST_NOISE 0.01
#define MOST_NOISE 0.5

enum {
    FEWEST_CHAOTIC_ELEMENTS = 32,
    NEGLIGIBLE_RTOLS = 4,
    UNSTABLE_RTOLS = 64,
    WRONG_PER_OUTLIER = 4,
};

static const kb_arg *arg_of(const kb_right_answers *self, size_t arg)
{
    return &self->workspace->task->args.items[arg];
}

static int variant_of(const kb_right_answers *self)
{
    return self->workspace->input_set.variant;
}

static bool is_scaled(int variant)
{
    return variant == KB_VARIANT_SCALED_ROWS || variant == KB_VARIANT_SCALED_COLUMNS;
}

static bool is_lenient(int variant)
{
    return variant == KB_VARIANT_EXTREMES || is_scaled(variant);
}

/* The task's tolerance, with the default rtol filled in. The atol is NaN unless the task sets
 * it. */
static kb_bounds plain_bounds(const kb_right_answers *self, size_t arg)
{
    const kb_workspace *workspace = self->workspace;
    kb_bounds bounds = kb_task_tolerance(workspace->task, arg_of(self, arg), workspace->size);
    if (isnan(bounds.rtol))
        bounds.rtol = kb_dtype_default_rtol(arg_of(self, arg)->shape.type);
    return bounds;
}

static double rtol_of(const kb_right_answers *self, size_t arg)
{
    double rtol = plain_bounds(self, arg).rtol;
    if (!is_lenient(variant_of(self)))
        return rtol;
    return fmax(rtol, fmin(EDGE_CASE_TOLERANCE_FACTOR * rtol, MOST_EDGE_CASE_RTOL));
}

/* The share of rtol that is due to the arithmetic. It is below 1 if the task's precision is finer
 * than the output's type, since only the final conversion may then round coarsely. */
static double share_of_arithmetic(const kb_right_answers *self, size_t arg)
{
    const kb_task *task = self->workspace->task;
    bool is_given = !isnan(kb_task_tolerance(task, arg_of(self, arg), self->workspace->size).rtol);
    return task->precision && !is_given ? task->precision_rtol / plain_bounds(self, arg).rtol : 1;
}

static double mean_root(const kb_scan_result *sizes)
{
    return sizes->sized > 0 ? sizes->roots / (double)sizes->sized : 0;
}

double kb_typical_magnitude(const kb_scan_result *sizes)
{
    return mean_root(sizes) * mean_root(sizes);
}

static double root_mean_square(const kb_right_answers *self, size_t arg, int variant)
{
    double count = (double)KB_MAX(self->workspace->buffers[arg].count, 1);
    return sqrt(self->solutions[variant].outputs[arg].sizes.squares / count);
}

bool kb_allowance_can_grow(const kb_right_answers *answers, size_t arg)
{
    const kb_arg *output = arg_of(answers, arg);
    if (answers->verifier || !kb_arg_is_output(output) || !kb_dtype_is_real(output->shape.type))
        return false;
    kb_bounds bounds = plain_bounds(answers, arg);
    return bounds.rtol > 0 && (isnan(bounds.atol) || variant_of(answers) >= KB_PLAIN_VARIANTS);
}

static double input_magnitude(const kb_right_answers *answers)
{
    double magnitude = 0;
    for (size_t i = 0; i < answers->workspace->task->args.count; i++) {
        const kb_values *values = &answers->workspace->input_copies[i].values;
        if (values->is_real)
            magnitude = fmax(magnitude, values->magnitude);
    }
    return magnitude;
}

bool kb_answer_is_negligible(const kb_right_answers *answers, size_t arg)
{
    double size = root_mean_square(answers, arg, variant_of(answers));
    return kb_allowance_can_grow(answers, arg) && size > 0 &&
           size <= NEGLIGIBLE_RTOLS * plain_bounds(answers, arg).rtol * input_magnitude(answers);
}

/* A task's own atol is meant for plain inputs, so it is scaled up where edge-case inputs make the
 * answer larger. */
static double given_atol(const kb_right_answers *self, size_t arg, double atol)
{
    int variant = variant_of(self);
    if (variant < KB_PLAIN_VARIANTS)
        return atol;
    double plain = root_mean_square(self, arg, 0);
    double growth = plain > 0 ? root_mean_square(self, arg, variant) / plain : 1;
    return atol * fmax(growth, 1) * (is_lenient(variant) ? EDGE_CASE_TOLERANCE_FACTOR : 1);
}

/* Functions such as exp(x) - 1 and 1 + tanh(x) round at a scale of 1 however small their value is,
 * and perturbing x does not show that. The caps keep a mask from raising this allowance. */
static double hidden_rounding(const kb_right_answers *self, size_t arg)
{
    int variant = variant_of(self);
    double scale = fmin(kb_typical_magnitude(&self->solutions[0].outputs[arg].sizes), 1);
    double rounding = plain_bounds(self, arg).rtol * scale;
    if (is_scaled(variant) || variant == KB_VARIANT_PRECISION)
        return rounding / 2;
    return fmin(rounding, self->solutions[variant].outputs[arg].move_sizes.largest) / 8;
}

/* What every element of the output is allowed, whatever its own size. */
static double least_allowance(const kb_right_answers *self, size_t arg)
{
    int variant = variant_of(self);
    const kb_solution *solution = &self->solutions[variant];
    kb_bounds bounds = plain_bounds(self, arg);
    double least = isnan(bounds.atol) ? kb_dtype_smallest(arg_of(self, arg)->shape.type)
                                      : given_atol(self, arg, bounds.atol);
    if (!kb_allowance_can_grow(self, arg))
        return least;
    if (variant >= KB_PLAIN_VARIANTS && solution->outputs[arg].is_chaotic)
        return INFINITY;
    /* An answer of zeros has no scale of its own, and a kernel may reach it by cancelling. */
    if (solution->outputs[arg].sizes.sized == 0)
        least = fmax(least, bounds.rtol * input_magnitude(self));
    if (self->workspace->task->is_compared_in_norm)
        least = fmax(least, rtol_of(self, arg) * root_mean_square(self, arg, variant));

    /* This variant shows a narrower type in the largest elements, so the small ones may be lax. */
    if (variant == KB_VARIANT_PRECISION)
        least = fmax(least, solution->outputs[arg].move_sizes.largest / 2);
    return kb_variation_is_scale_free(self->workspace, variant)
               ? least
               : fmax(least, hidden_rounding(self, arg));
}

/* Scaled values make ties that an integer output may break either way. */
static kb_allowance integer_allowance(const kb_right_answers *self, size_t arg)
{
    kb_bounds bounds = plain_bounds(self, arg);
    double atol = isnan(bounds.atol) ? bounds.rtol * root_mean_square(self, arg, variant_of(self))
                                     : bounds.atol;
    return (kb_allowance){.rtol = bounds.rtol,
                          .atol = is_scaled(variant_of(self)) ? INFINITY : atol};
}

kb_allowance kb_allowance_of(const kb_right_answers *answers, size_t arg)
{
    if (!kb_dtype_is_real(arg_of(answers, arg)->shape.type))
        return integer_allowance(answers, arg);
    const kb_solution *solution = &answers->solutions[variant_of(answers)];
    const kb_expected *expected = &solution->outputs[arg];
    uint64_t count = answers->workspace->buffers[arg].count;
    uint64_t width = kb_line_width(answers->workspace, arg);
    double rtol = rtol_of(answers, arg);

    /* One perturbed run may have too fine a step to move anything, but two have tried both
     * steps. */
    bool never_moves = solution->perturbed_runs >= 2 && expected->move_sizes.nans == count;
    bool follows_values = never_moves || expected->is_chaotic;
    bool is_narrowed = is_scaled(variant_of(answers)) && rtol > 0;
    return (kb_allowance){
        .rtol = rtol,
        .atol = least_allowance(answers, arg),
        .moves = expected->is_chaotic ? 0 : expected->moves,
        .levels = expected->levels,
        .rows = (count + width - 1) / width,
        .width = width,
        .level_share = is_narrowed ? plain_bounds(answers, arg).rtol / rtol : 1,
        .mean_root = follows_values ? sqrt(rtol) * mean_root(&expected->sizes)
                                    : mean_root(&expected->move_sizes),
        .levels_follow_values = follows_values,
        .unstable_share =
            variant_of(answers) < KB_PLAIN_VARIANTS ? 0 : fmin(UNSTABLE_RTOLS * rtol, 1),
        .wide = expected->wide,
    };
}

static uint64_t count_inexact(const kb_scan_result *wrong)
{
    return wrong->count - KB_MIN(wrong->count, wrong->unwritten + wrong->nans + wrong->others);
}

uint64_t kb_allowance_count_may_pass(const kb_right_answers *answers, size_t arg,
                                     const kb_scan_result *wrong)
{
    if (!kb_allowance_can_grow(answers, arg))
        return 0;
    return variant_of(answers) < KB_PLAIN_VARIANTS ? count_inexact(wrong)
                                                   : wrong->count - wrong->unwritten;
}

/* The later perturbed runs behave like a correct kernel. If they fall outside the allowance that
 * the earlier runs gave, the reference is unstable, and a correct kernel may be outside it about as
 * often. */
bool kb_allowance_excuses(const kb_right_answers *answers, size_t arg, const kb_scan_result *wrong)
{
    int variant = variant_of(answers);
    const kb_expected *expected = &answers->solutions[variant].outputs[arg];
    if (variant < KB_PLAIN_VARIANTS || wrong->unwritten > 0)
        return false;
    return expected->has_broken || (count_inexact(wrong) == wrong->count &&
                                    wrong->count <= WRONG_PER_OUTLIER * expected->late_outliers);
}

void kb_allowance_reset(kb_solution *solution, kb_harness *harness)
{
    for (size_t i = 0; i < KB_MAX_ARGS; i++) {
        kb_expected *expected = &solution->outputs[i];
        kb_harness_release(harness, &expected->moves);
        kb_harness_release(harness, &expected->levels);
        kb_harness_release(harness, &expected->wide);
        *expected = (kb_expected){.values = expected->values, .sizes = expected->sizes};
    }
    solution->perturbed_runs = 0;
}

/* By how much a perturbed run changes the inputs. The runs alternate between the coarsest step that
 * any output calls for, which the narrowest input type must be able to represent, and the
 * finest. */
static double perturbation_size(const kb_right_answers *self, int perturbed_run)
{
    double finest = INFINITY;
    double coarsest = 0;
    for (size_t i = 0; i < self->workspace->task->args.count; i++) {
        kb_dtype type = arg_of(self, i)->shape.type;
        double spacing = kb_dtype_default_rtol(type) / (kb_dtype_size(type) == 1 ? 1 : 4);
        if (self->workspace->input_copies[i].values.is_real)
            coarsest = fmax(coarsest, spacing);
        if (!kb_allowance_can_grow(self, i))
            continue;
        finest = fmin(finest, rtol_of(self, i) / STEPS_PER_RTOL);
        coarsest = fmax(coarsest, rtol_of(self, i) / STEPS_PER_RTOL);
    }
    return perturbed_run % 2 == 0 ? coarsest : finest;
}

static int reserve_zeroed(kb_address *address, kb_harness *harness, size_t bytes, kb_error *err)
{
    if (*address)
        return KB_OK;
    int status = kb_harness_reserve(address, harness, bytes, err);
    return status == KB_OK ? harness->backend->set(*address, 0, bytes, err) : status;
}

static int reserve_moves(kb_right_answers *self, kb_harness *harness, size_t arg, kb_error *err)
{
    kb_expected *expected = &self->solutions[variant_of(self)].outputs[arg];
    kb_allowance allowance = kb_allowance_of(self, arg);
    size_t levels = 1 + allowance.rows + allowance.width;
    size_t count = self->workspace->buffers[arg].count;
    int status = reserve_zeroed(&expected->moves, harness, count * sizeof(uint16_t), err);
    return status == KB_OK
               ? reserve_zeroed(&expected->levels, harness, levels * sizeof(double), err)
               : status;
}

static void assess_stability(kb_right_answers *self, size_t arg)
{
    kb_solution *solution = &self->solutions[variant_of(self)];
    kb_expected *expected = &solution->outputs[arg];
    const kb_scan_result *moves = &expected->move_sizes;
    uint64_t nonzero = expected->sizes.sized;
    if (solution->perturbed_runs == 1 && nonzero >= FEWEST_CHAOTIC_ELEMENTS)
        expected->is_chaotic = (double)moves->count > CHAOTIC_SHARE * (double)nonzero &&
                               !kb_answer_is_negligible(self, arg);
    expected->has_broken |= moves->unwritten > 0;
    if (solution->perturbed_runs > KB_MOST_PERTURBED_RUNS / 2)
        expected->late_outliers += moves->others;
}

static int note_moves(kb_right_answers *self, kb_harness *harness, size_t arg, kb_array moved,
                      double gain, double most, kb_error *err)
{
    kb_expected *expected = &self->solutions[variant_of(self)].outputs[arg];
    kb_allowance so_far = kb_allowance_of(self, arg);
    so_far.moves = expected->moves;
    so_far.levels_follow_values = false;
    int status = kb_harness_note_moves(harness, moved, expected->values, so_far, gain, most, err);
    return kb_harness_collect_one(&expected->move_sizes, harness, status, err);
}

static int update_levels(const kb_right_answers *self, kb_harness *harness, size_t arg,
                         kb_error *err)
{
    return kb_harness_level(harness, kb_right_answers_values(self, arg), kb_allowance_of(self, arg),
                            err);
}

/* If the step was coarser than this output calls for, its moves are scaled down in proportion. */
static int note_perturbed_run(kb_right_answers *self, kb_harness *harness, size_t arg,
                              kb_array moved, double step, kb_error *err)
{
    double wanted_step = rtol_of(self, arg) * share_of_arithmetic(self, arg) / STEPS_PER_RTOL;
    double gain = KB_MOVE_GAIN * fmin(wanted_step / step, 1);
    int status = note_moves(self, harness, arg, moved, gain, INFINITY, err);
    if (status != KB_OK)
        return status;
    assess_stability(self, arg);
    return update_levels(self, harness, arg, err);
}

static int perturb_once(kb_right_answers *self, kb_harness *harness, kb_error *err)
{
    const kb_workspace *workspace = self->workspace;
    kb_solution *solution = &self->solutions[variant_of(self)];
    double step = perturbation_size(self, solution->perturbed_runs);
    kb_change changes[KB_MAX_ARGS] = {0};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        const kb_values *values = &workspace->input_copies[i].values;
        int identity[] = {variant_of(self), solution->perturbed_runs, (int)i};
        uint64_t seed = kb_hash(identity, sizeof identity, workspace->seed);
        if (values->is_real)
            changes[i] = kb_change_within(values, KB_CHANGE_PERTURB, step, seed);
        if (kb_allowance_can_grow(self, i))
            status = reserve_moves(self, harness, i, err);
    }
    kb_rerun rerun = {0};
    if (status == KB_OK)
        status = kb_rerun_make(&rerun, workspace, harness, self->reference, changes, err);
    solution->perturbed_runs += status == KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        if (kb_allowance_can_grow(self, i))
            status = note_perturbed_run(self, harness, i, rerun.buffers[i], step, err);
    }
    kb_rerun_release(&rerun, harness);
    return status;
}

int kb_allowance_perturb(kb_right_answers *answers, kb_harness *harness, int count, kb_error *err)
{
    bool can_grow = false;
    for (size_t i = 0; i < answers->workspace->task->args.count; i++)
        can_grow |= kb_allowance_can_grow(answers, i);
    int status = KB_OK;
    while (status == KB_OK && can_grow &&
           answers->solutions[variant_of(answers)].perturbed_runs < count)
        status = perturb_once(answers, harness, err);
    return status;
}

/* The reference's distance from its float64 run also counts as a move. That covers the rounding
 * inside the reference, which perturbing the inputs does not show. */
int kb_count_beyond_noise(kb_scan_result *out, const kb_right_answers *answers, kb_harness *harness,
                          size_t arg, kb_array got, kb_error *err)
{
    int variant = variant_of(answers);
    double rtol = kb_allowance_of(answers, arg).rtol;
    double noise = fmin(fmax(NOISE_RTOLS * rtol, LEAST_NOISE), MOST_NOISE);
    double atol = noise * kb_typical_magnitude(&answers->solutions[variant].outputs[arg].sizes);
    if (kb_answer_is_negligible(answers, arg))
        atol /= LEAST_NOISE * LEAST_NOISE;
    kb_allowance allowance = {.rtol = noise, .atol = atol};
    int status = kb_harness_compare(harness, got, 1, kb_right_answers_values(answers, arg).address,
                                    allowance, kb_poison_byte(got.type, variant), err);
    return kb_harness_collect_one(out, harness, status, err);
}

static int keep_widened(kb_right_answers *self, kb_harness *harness, size_t arg, kb_array widened,
                        kb_error *err)
{
    kb_expected *expected = &self->solutions[variant_of(self)].outputs[arg];
    kb_array output = self->workspace->buffers[arg];
    int status = reserve_moves(self, harness, arg, err);
    if (status == KB_OK)
        status = kb_harness_reserve(&expected->wide, harness, kb_array_bytes(output), err);
    kb_array rounded = kb_array_at(output, expected->wide);
    if (status == KB_OK)
        status = kb_harness_derive(harness, rounded, widened, 0, (kb_change){0}, err);
    /* The float64 run comes from the source. Where a compiled kernel defines the right answer, that
     * source may be another one, and would then vouch for its own mistakes. */
    kb_scan_result differing = {0};
    if (status == KB_OK && self->workspace->task->compiled.size > 0)
        status = kb_count_beyond_noise(&differing, self, harness, arg, rounded, err);
    if (differing.count > differing.unwritten + differing.nans) {
        kb_harness_release(harness, &expected->wide);
        return status;
    }
    if (status == KB_OK)
        status = note_moves(self, harness, arg, rounded,
                            KB_MOVE_GAIN * share_of_arithmetic(self, arg), MOST_WIDENED_MOVE, err);
    return status == KB_OK ? update_levels(self, harness, arg, err) : status;
}

int kb_allowance_add_widened(kb_right_answers *answers, kb_harness *harness, kb_program *widened,
                             kb_error *err)
{
    static const kb_change none[KB_MAX_ARGS];
    const kb_workspace *workspace = answers->workspace;
    kb_expected *outputs = answers->solutions[variant_of(answers)].outputs;
    bool is_missing = false;
    for (size_t i = 0; i < workspace->task->args.count; i++)
        is_missing |= kb_allowance_can_grow(answers, i) && !outputs[i].wide;
    if (!is_missing)
        return KB_OK;

    kb_rerun rerun;
    int status = kb_rerun_make(&rerun, workspace, harness, widened, none, err);
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        if (kb_allowance_can_grow(answers, i))
            status = keep_widened(answers, harness, i, rerun.buffers[i], err);
    }
    kb_rerun_release(&rerun, harness);
    return status;
}
