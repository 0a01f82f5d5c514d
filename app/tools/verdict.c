/* What the tools say about one candidate: its verdict, its weakest sizes, and its profile. */
#include <math.h>

#include "app/summary.h"
#include "app/tools/answers.h"
#include "core/analysis/tuning_summary.h"
#include "core/session/cause.h"
#include "eval/protocol/buffer_fault.h"

#define LEAST_SPREAD 1.03  /* A tunable that changes the time by less has no real effect. */
#define LEAST_CHANGE 0.01  /* A smaller change against the parent is not mentioned. */
#define MOST_LAUNCH_US 5.0 /* About what a kernel that does nothing is timed at. */

enum {
    MOST_SIZES = 8
};

static const kb_verdict_event *verdict_of(const kb_state *state, kb_id candidate)
{
    return kb_state_verdict(state, kb_state_candidate(state, candidate)->trial, state->device);
}

static kb_label time_of(const kb_saved *saved, kb_id candidate)
{
    const kb_state *state = saved->state;
    double speedup = candidate == KB_START ? NAN : kb_state_speedup(state, candidate);
    return kb_describe_time(kb_state_candidate(state, candidate)->time_us, speedup,
                            kb_state_device(state), saved->task);
}

char *kb_answer_failure(const kb_saved *saved, kb_id trial)
{
    const kb_state *state = saved->state;
    char *text =
        kb_texts_get(saved->texts, kb_state_verdict(state, trial, state->device)->feedback);
    kb_buffer_fault_hide_answers(text);
    return text;
}

char *kb_answer_progress(const kb_state *state, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(state, candidate);
    if (candidate == KB_NONE)
        return kb_strdup("running");
    if (row->is_tuning)
        return kb_format("#%d: tuning, at trial %d", candidate, row->trial_count);
    kb_activity activity = kb_state_trial(state, row->trial)->activity;
    return kb_format(
        "#%d: %s", candidate,
        kb_activity_names[activity == KB_ACTIVITY_IDLE ? KB_ACTIVITY_QUEUED : activity]);
}

char *kb_answer_first_verdict(const kb_saved *saved, kb_id candidate)
{
    kb_status status = kb_state_candidate(saved->state, candidate)->status;
    if (status != KB_STATUS_OK)
        return kb_format("#%d, first verdict: %s", candidate, kb_status_names[status]);
    return kb_format("#%d, first verdict: correct, %s (before any tuning and confirmation)",
                     candidate, time_of(saved, candidate).text);
}

static void add_standing(kb_buffer *out, const kb_saved *saved, kb_id id)
{
    const kb_state *state = saved->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    const kb_verdict_event *verdict = verdict_of(state, id);
    double ratio = candidate->time_us / kb_state_candidate(state, state->best)->time_us;
    kb_id original = kb_state_trial(state, verdict->copy_of)->candidate;
    if (original != KB_NONE && original != id)
        kb_buffer_printf(out, "It repeats #%d, and has that one's result. ", original);
    if (candidate->banned)
        kb_buffer_puts(out, "The user has banned it or an ancestor, so it cannot be the best.\n");
    else if (id == state->best)
        kb_buffer_puts(out, "It is the best so far, confirmed in a fresh process.\n");
    else if (state->best == KB_NONE)
        kb_buffer_puts(out, "It is not confirmed yet.\n");
    else if (ratio < 1)
        kb_buffer_printf(out,
                         "The best is still #%d, since no confirmation has shown a clear gain.\n",
                         state->best);
    else
        kb_buffer_printf(out, "The best is #%d, at %s. This takes %.1f%% longer.\n", state->best,
                         kb_label_time(candidate->time_us / ratio).text, 100 * (ratio - 1));
}

static void add_effects(kb_buffer *out, const kb_trial_table *table)
{
    kb_importance importance = kb_importance_of(table);
    for (size_t i = 0; i < importance.count; i++) {
        const kb_effect *effect = &importance.effects[i];
        if (effect->spread >= LEAST_SPREAD)
            kb_buffer_printf(out, "  %s changes the time by up to %sx\n",
                             table->factors.items[effect->factor].name,
                             kb_label_ratio(effect->spread).text);
        else
            kb_buffer_printf(out, "  %s hardly changes it\n",
                             table->factors.items[effect->factor].name);
    }
}

static void add_failed_trial(kb_buffer *out, const kb_saved *saved, const kb_candidate *candidate)
{
    const kb_state *state = saved->state;
    for (kb_id id = candidate->last_trial; id; id = kb_state_trial(state, id)->previous) {
        kb_status status = kb_state_verdict(state, id, state->device)->status;
        if (status <= KB_STATUS_OK)
            continue;
        char *failure = kb_answer_failure(saved, id);
        kb_buffer_printf(out, "  It fails with %s (%s): %.*s\n", kb_state_trial(state, id)->config,
                         kb_status_names[status], KB_SPAN_ARGS(kb_main_error_line(failure)));
        free(failure);
        return;
    }
}

static void add_tuning(kb_buffer *out, const kb_saved *saved, kb_id id)
{
    const kb_candidate *candidate = kb_state_candidate(saved->state, id);
    const char *config = kb_state_config(saved->state, id);
    if (!*config)
        return;
    if (candidate->trial_count < 2) {
        kb_buffer_printf(out, "Tunables: %s, with no other values tried%s.\n", config,
                         candidate->is_tuning ? " yet" : "");
        return;
    }
    kb_buffer_printf(out, "Tunables: %s, the fastest of %d configurations%s.\n", config,
                     candidate->trial_count, candidate->is_tuning ? " so far" : "");
    kb_trial_table table = kb_trial_table_of_candidate(saved->state, saved->task, id);
    add_effects(out, &table);
    kb_trial_table_free(&table);
    add_failed_trial(out, saved, candidate);
}

static void add_resources(kb_buffer *out, const kb_verdict_event *verdict)
{
    if (verdict->registers <= 0)
        return;
    kb_buffer_printf(out, "Its launches use up to %d registers a thread", verdict->registers);
    if (verdict->shared_bytes > 0)
        kb_buffer_printf(out, ", %d bytes of shared memory a block", verdict->shared_bytes);
    if (verdict->spill_bytes > 0)
        kb_buffer_printf(out, ", %d bytes spilled", verdict->spill_bytes);
    kb_buffer_puts(out, ".\n");
}

typedef struct {
    const char *label;
    double time_us;
    double share;    /* Of the score. */
    double limit_us; /* NaN if the task does not say how much work the size is. */
    double speedup;
    double over_parent; /* Its time over the parent's. */
    double weakness;
} timed_size;

static int weakest_first(const void *left, const void *right)
{
    const timed_size *a = left;
    const timed_size *b = right;
    return (a->weakness < b->weakness) - (a->weakness > b->weakness);
}

/* A size is weak if the score would gain much from its reaching the limit. No size can shed the
 * cost of a launch, for which the least excess over a limit stands. Without limits, a size is weak
 * if it counts for much and has gained little. */
static void rate_sizes(timed_size *sizes, size_t count)
{
    double launch_us = MOST_LAUNCH_US;
    bool has_limits = true;
    for (size_t i = 0; i < count; i++) {
        has_limits = has_limits && sizes[i].limit_us > 0;
        launch_us = fmin(launch_us, fmax(sizes[i].time_us - sizes[i].limit_us, 0));
    }
    for (timed_size *size = sizes; size < sizes + count; size++) {
        double room = has_limits ? log(size->time_us / (size->limit_us + launch_us))
                                 : 1 / (size->speedup > 0 ? size->speedup : 1);
        size->weakness = size->share * room;
    }
}

static double time_at(const kb_state *state, kb_id candidate, size_t size)
{
    kb_id trial = kb_state_candidate(state, candidate)->trial;
    return kb_state_measurement(state, trial, state->device, size)->time_us;
}

static size_t list_timed_sizes(timed_size out[KB_MAX_SIZES], const kb_saved *saved, kb_id id)
{
    const kb_state *state = saved->state;
    const kb_task *task = saved->task;
    const kb_device_facts *device = kb_state_device(state);
    kb_id parent = kb_state_candidate(state, id)->parent;
    size_t count = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        double time_us = time_at(state, id, i);
        if (!(time_us > 0) || task->sizes.items[i].kind == KB_SIZE_HIDDEN)
            continue;
        out[count++] = (timed_size){
            .label = task->sizes.items[i].label,
            .time_us = time_us,
            .share = kb_device_share(device, task, i),
            .limit_us = kb_device_size_limit_us(device, task, i),
            .speedup = time_at(state, KB_START, i) / time_us,
            .over_parent = parent > KB_START ? time_us / time_at(state, parent, i) : NAN,
        };
    }
    rate_sizes(out, count);
    qsort(out, count, sizeof *out, weakest_first);
    return count;
}

static void add_size(kb_buffer *out, const timed_size *size)
{
    kb_buffer_printf(out, "  %s (%.3g%% of the score): %s", size->label, 100 * size->share,
                     kb_label_time(size->time_us).text);
    if (size->speedup > 0)
        kb_buffer_printf(out, ", %sx the start", kb_label_ratio(size->speedup).text);
    if (fabs(size->over_parent - 1) >= LEAST_CHANGE)
        kb_buffer_printf(out, ", %+.0f%% on its parent's time", 100 * (size->over_parent - 1));
    if (size->limit_us > 0)
        kb_buffer_printf(out, "; the limit is %s and a launch", kb_label_time(size->limit_us).text);
    kb_buffer_putc(out, '\n');
}

static void add_sizes(kb_buffer *out, const kb_saved *saved, kb_id id)
{
    timed_size sizes[KB_MAX_SIZES];
    size_t count = list_timed_sizes(sizes, saved, id);
    if (count == 1)
        kb_buffer_printf(out, "It is timed at %s.\n", sizes[0].label);
    if (count < 2)
        return;
    kb_buffer_puts(out, "The weakest sizes, where the score has the most to gain:\n");
    double other_shares = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_SIZES)
            add_size(out, &sizes[i]);
        else
            other_shares += sizes[i].share;
    }
    if (count > MOST_SIZES)
        kb_buffer_printf(out, "  The other %zu make up %.0f%% of the score.\n", count - MOST_SIZES,
                         100 * other_shares);
}

/* Those of the inspection if there is one, since it says more than a verdict. */
static kb_details details_of(const kb_saved *saved, kb_id id)
{
    const kb_note_event *inspection = kb_state_inspection(saved->state, id);
    bool is_inspected = inspection && inspection->text != 0;
    return kb_texts_details(saved->texts, is_inspected ? inspection->text
                                                       : verdict_of(saved->state, id)->details);
}

bool kb_answer_lacks_findings(const kb_saved *saved, kb_id candidate)
{
    const kb_state *state = saved->state;
    if (kb_state_candidate(state, candidate)->status != KB_STATUS_OK ||
        kb_device_is_cpu(kb_state_device(state)) || kb_state_inspection(state, candidate))
        return false;
    kb_details details = details_of(saved, candidate);
    bool has_profile = details.profile != NULL;
    kb_details_free(&details);
    return !has_profile;
}

static void add_findings(kb_buffer *out, const kb_details *details, const kb_saved *saved,
                         kb_id candidate)
{
    if (details->why_too_fast)
        kb_buffer_printf(out, "The time is suspect: %s.\n", details->why_too_fast);
    if (details->is_busy)
        kb_buffer_puts(out, "Another program was using the GPU, so the time may be too long.\n");
    const kb_profile *profile = details->profile;
    if (!profile)
        return;
    if (details->size)
        kb_buffer_printf(out, "It was profiled at %s alone. ", details->size);
    if (profile->bottleneck != KB_BOTTLENECK_UNKNOWN)
        kb_buffer_printf(out, "Its bottleneck is %s. ", kb_bottleneck_names[profile->bottleneck]);
    else if (!kb_profile_has_diagnosis(profile))
        kb_buffer_puts(out, "There are no findings. ");
    char *source = kb_texts_kernel(saved->texts, saved->state, candidate);
    kb_profile_describe(out, profile, source);
    free(source);
    if (profile->findings.count > 0)
        kb_buffer_puts(out, "A finding's share is what mending it may save. No fault was found in "
                            "the rest of the time.\n");
}

char *kb_answer_verdict(const kb_saved *saved, kb_id candidate)
{
    const kb_candidate *row = kb_state_candidate(saved->state, candidate);
    if (row->status == KB_STATUS_PENDING)
        return kb_format("#%d has no verdict on this device yet.\n", candidate);
    if (row->status != KB_STATUS_OK) {
        char *failure = kb_answer_failure(saved, row->trial);
        char *text = kb_format("#%d is rejected (%s): %s\n", candidate,
                               kb_status_names[row->status], failure);
        free(failure);
        return text;
    }
    kb_buffer out = {0};
    kb_buffer_printf(&out, "#%d is correct: %s.\n", candidate, time_of(saved, candidate).text);
    add_standing(&out, saved, candidate);
    add_tuning(&out, saved, candidate);
    add_sizes(&out, saved, candidate);
    add_resources(&out, verdict_of(saved->state, candidate));
    kb_details details = details_of(saved, candidate);
    add_findings(&out, &details, saved, candidate);
    kb_details_free(&details);
    return kb_buffer_take(&out);
}

static void add_launches(kb_buffer *out, const kb_details *details)
{
    if (details->size && details->launches.count > 0)
        kb_buffer_printf(out, "Its launches at %s:\n", details->size);
    KB_EACH (launch, details->launches) {
        kb_buffer_printf(out, "  %s", launch->kernel ? launch->kernel : "?");
        if (launch->time_us > 0)
            kb_buffer_printf(out, ", %s", kb_label_time(launch->time_us).text);
        if (launch->count > 0)
            kb_buffer_printf(out, ", grid %ux%ux%u, block %ux%ux%u", launch->grid[0],
                             launch->grid[1], launch->grid[2], launch->block[0], launch->block[1],
                             launch->block[2]);
        if (launch->count > 0 && launch->occupancy > 0)
            kb_buffer_printf(out, ", occupancy %.0f%%", 100 * launch->occupancy);
        if (launch->count > 0 && launch->limited_by)
            kb_buffer_printf(out, " (limited by %s)", launch->limited_by);
        kb_buffer_putc(out, '\n');
    }
}

static void add_assembly(kb_buffer *out, const kb_details *details, bool is_wanted)
{
    const char *assembly = details->sass ? details->sass : details->assembly;
    assembly = assembly ? assembly : details->ptx;
    if (is_wanted && assembly)
        kb_buffer_printf(out, "The assembly:\n%s\n", assembly);
    else if (is_wanted)
        kb_buffer_puts(out, "This device gives no assembly.\n");
    else if (assembly)
        kb_buffer_puts(out, "The option `assembly` adds the assembly.\n");
}

char *kb_answer_profile(const kb_saved *saved, kb_id candidate, bool with_assembly)
{
    const char *config = kb_state_config(saved->state, candidate);
    kb_buffer out = {0};
    kb_buffer_printf(&out, "#%d%s%s: %s.\n", candidate, *config ? " with " : "", config,
                     time_of(saved, candidate).text);
    const kb_note_event *inspection = kb_state_inspection(saved->state, candidate);
    if (inspection && inspection->value && strcmp(inspection->value, "ok") != 0)
        kb_buffer_printf(&out, "It failed while it was profiled (%s).\n", inspection->value);
    add_resources(&out, verdict_of(saved->state, candidate));
    kb_details details = details_of(saved, candidate);
    add_launches(&out, &details);
    add_findings(&out, &details, saved, candidate);
    if (!details.profile)
        kb_buffer_puts(&out, "This device gives no findings.\n");
    add_assembly(&out, &details, with_assembly);
    kb_details_free(&details);
    return kb_buffer_take(&out);
}
