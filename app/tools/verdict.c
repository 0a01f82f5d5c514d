/* What the tools say about one candidate: its verdict, its weakest sizes, and its profile. */
#include <math.h>

#include "app/summary.h"
#include "app/tools/answers.h"
#include "core/analysis/tuning_summary.h"
#include "core/session/cause.h"
#include "eval/protocol/buffer_fault.h"

#define LEAST_SPREAD 1.03 /* A tunable that changes the time by less is not mentioned. */

enum {
    MOST_SIZES = 6,
    MOST_EFFECTS = 4,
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
    return kb_format("#%d, first verdict: correct, %s", candidate, time_of(saved, candidate).text);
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
        kb_buffer_printf(out, "The best is #%d, and this takes %sx as long.\n", state->best,
                         kb_label_ratio(ratio).text);
}

static void add_effects(kb_buffer *out, const kb_trial_table *table)
{
    kb_importance importance = kb_importance_of(table);
    for (size_t i = 0; i < KB_MIN(importance.count, (size_t)MOST_EFFECTS); i++) {
        const kb_effect *effect = &importance.effects[i];
        if (effect->spread >= LEAST_SPREAD)
            kb_buffer_printf(out, "  %s changes the time by up to %sx\n",
                             table->factors.items[effect->factor].name,
                             kb_label_ratio(effect->spread).text);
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
    kb_buffer_printf(out, "%d registers a thread", verdict->registers);
    if (verdict->shared_bytes > 0)
        kb_buffer_printf(out, ", %d bytes of shared memory a block", verdict->shared_bytes);
    if (verdict->spill_bytes > 0)
        kb_buffer_printf(out, ", %d bytes spilled", verdict->spill_bytes);
    kb_buffer_puts(out, ".\n");
}

typedef struct {
    const char *label;
    double time_us;
    double speedup;
    double share_of_limit; /* NaN if the task does not say how much work the size is. */
} timed_size;

static int weakest_first(const void *left, const void *right)
{
    const timed_size *a = left;
    const timed_size *b = right;
    bool has_limits = a->share_of_limit > 0 && b->share_of_limit > 0;
    double difference =
        has_limits ? a->share_of_limit - b->share_of_limit : a->speedup - b->speedup;
    return (difference > 0) - (difference < 0);
}

static size_t list_timed_sizes(timed_size out[KB_MAX_SIZES], const kb_saved *saved, kb_id id)
{
    const kb_state *state = saved->state;
    const kb_task *task = saved->task;
    kb_id trial = kb_state_candidate(state, id)->trial;
    kb_id start = kb_state_candidate(state, KB_START)->trial;
    size_t count = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        double time_us = kb_state_measurement(state, trial, state->device, i)->time_us;
        if (!(time_us > 0) || task->sizes.items[i].kind == KB_SIZE_HIDDEN)
            continue;
        out[count++] = (timed_size){
            task->sizes.items[i].label,
            time_us,
            kb_state_measurement(state, start, state->device, i)->time_us / time_us,
            kb_device_size_limit_us(kb_state_device(state), task, i) / time_us,
        };
    }
    qsort(out, count, sizeof *out, weakest_first);
    return count;
}

static void add_sizes(kb_buffer *out, const kb_saved *saved, kb_id id)
{
    timed_size sizes[KB_MAX_SIZES];
    size_t count = list_timed_sizes(sizes, saved, id);
    if (count == 1)
        kb_buffer_printf(out, "It is timed at %s.\n", sizes[0].label);
    if (count < 2)
        return;
    kb_buffer_puts(out, "The timed sizes, the weakest first:\n");
    for (size_t i = 0; i < KB_MIN(count, (size_t)MOST_SIZES); i++) {
        kb_buffer_printf(out, "  %s: %s", sizes[i].label, kb_label_time(sizes[i].time_us).text);
        if (sizes[i].speedup > 0)
            kb_buffer_printf(out, ", %sx the start", kb_label_ratio(sizes[i].speedup).text);
        if (sizes[i].share_of_limit > 0)
            kb_buffer_printf(out, ", %.0f%% of the limit", 100 * sizes[i].share_of_limit);
        kb_buffer_putc(out, '\n');
    }
    if (count > MOST_SIZES)
        kb_buffer_printf(out, "  and %zu more\n", count - MOST_SIZES);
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
    if (profile->bottleneck != KB_BOTTLENECK_UNKNOWN)
        kb_buffer_printf(out, "Its bottleneck is %s. ", kb_bottleneck_names[profile->bottleneck]);
    else if (!kb_profile_has_diagnosis(profile))
        kb_buffer_puts(out, "There are no findings. ");
    char *source = kb_texts_kernel(saved->texts, saved->state, candidate);
    kb_profile_describe(out, profile, source);
    free(source);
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
