#include "app/suite/portions.h"

#include <math.h>

#include "core/options.h"
#include "llm/options.h"

/* The limit is only an estimate, so a kernel that has reached it keeps this much of a claim. */
#define LEAST_ROOM 0.05

/* A search that ends by itself before this share of its time had nothing left to try. */
#define MOST_OF_THE_TIME 0.9

double kb_gain_left_us(double time_us, double speedup, double limit_share)
{
    double room = isnan(limit_share) ? 1 : fmax(1 - limit_share, LEAST_ROOM);
    return time_us / fmax(speedup, 1) * room;
}

/* Unlike fmax(), this keeps the NaN that stands for no limit. */
static double not_negative(double amount)
{
    return amount < 0 ? 0 : amount;
}

void kb_portion_split(kb_claim *claims, size_t count, kb_budgets total, int portions)
{
    double all_gains = 0;
    for (size_t i = 0; i < count; i++) {
        all_gains += claims[i].gain_us;
        total.samples -= claims[i].spent.samples;
        total.seconds -= claims[i].spent.seconds;
        total.dollars -= claims[i].spent.dollars;
    }
    double samples = ceil(not_negative(total.samples) / portions);
    double gains_so_far = 0;
    double samples_so_far = 0;
    for (kb_claim *claim = claims; claim < claims + count; claim++) {
        if (claim->gain_us <= 0)
            continue;
        /* Rounding the running sum keeps the whole numbers from adding up to more or less. */
        gains_so_far += claim->gain_us;
        double own_samples = round(samples * gains_so_far / all_gains) - samples_so_far;
        samples_so_far += own_samples;
        double share = claim->gain_us / all_gains / portions;
        claim->allowed = (kb_budgets){
            claim->spent.samples + own_samples,
            claim->spent.seconds + share * not_negative(total.seconds),
            claim->spent.dollars + share * not_negative(total.dollars),
        };
    }
}

kb_budgets kb_program_budgets(const kb_suite *suite)
{
    const kb_settings *settings = &suite->settings;
    int32_t for_each = kb_engine_budget(NULL, settings, &suite->passed);
    double samples =
        for_each == KB_UNLIMITED ? NAN : (double)for_each * (double)suite->manifest.tasks.count;
    if (kb_settings_find(settings, kb_option_budget.name))
        samples = kb_setting_real(settings, &kb_option_budget);
    double seconds = kb_setting_real(settings, &kb_option_time);
    return (kb_budgets){samples, seconds > 0 ? seconds : NAN,
                        kb_setting_real(settings, &kb_option_max_cost)};
}

/* A tuner can come to the end of its space, whereas a model can always be asked again. */
static bool has_nothing_to_try(const kb_suite *suite, const kb_claim *claim)
{
    bool has_met_a_budget = claim->spent.samples >= claim->allowed.samples ||
                            claim->spent.seconds >= MOST_OF_THE_TIME * claim->allowed.seconds;
    return !has_met_a_budget && !kb_suite_has_model(suite);
}

static kb_claim claim_of(const kb_suite *suite, const kb_suite_task *task)
{
    kb_claim claim = {task->program_us, .allowed = task->allowed};
    kb_saved saved;
    if (kb_suite_read_search(&saved, &suite->manifest, task) == KB_OK) {
        const kb_state *state = saved.state;
        claim.spent = (kb_budgets){state->made, state->elapsed, fmax(state->cost, 0)};
        claim.gain_us = kb_gain_left_us(task->program_us, kb_state_speedup(state, state->best),
                                        kb_saved_limit_share(&saved));
    }
    kb_saved_close(&saved);
    bool is_out = task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FAILED ||
                  has_nothing_to_try(suite, &claim);
    if (is_out && suite->manifest.portions_given > 0)
        claim.gain_us = 0;
    return claim;
}

static bool gets_more(const kb_claim *claim)
{
    bool lacks_something = claim->allowed.samples <= claim->spent.samples ||
                           claim->allowed.seconds <= claim->spent.seconds ||
                           claim->allowed.dollars < claim->spent.dollars;
    return claim->gain_us > 0 && !lacks_something;
}

static bool is_next_due(const kb_suite *suite)
{
    const kb_manifest *manifest = &suite->manifest;
    return kb_manifest_has_portions_left(manifest) &&
           (manifest->portions_given == 0 || kb_suite_is_spent(suite));
}

static void describe_share(kb_buffer *out, const char *name, const kb_claim *claim)
{
    double samples = claim->allowed.samples - claim->spent.samples;
    double seconds = claim->allowed.seconds - claim->spent.seconds;
    kb_buffer_puts(out, out->size > 0 ? ", " : "");
    if (!isnan(samples))
        kb_buffer_printf(out, "%s for ",
                         kb_label_counted((int64_t)samples, "sample", "samples").text);
    else if (!isnan(seconds))
        kb_buffer_printf(out, "%s for ", kb_label_duration(seconds).text);
    kb_buffer_puts(out, name);
}

/* Appends the names of those that got some of it. */
static void hand_out_one(kb_buffer *shares, kb_suite *suite)
{
    kb_manifest *manifest = &suite->manifest;
    size_t count = manifest->tasks.count;
    kb_claim *claims = kb_alloc(count, sizeof *claims);
    for (size_t i = 0; i < count; i++)
        claims[i] = claim_of(suite, &manifest->tasks.items[i]);
    kb_portion_split(claims, count, kb_program_budgets(suite),
                     KB_PORTIONS - manifest->portions_given);
    for (size_t i = 0; i < count; i++) {
        kb_suite_task *task = &manifest->tasks.items[i];
        task->allowed = claims[i].allowed;
        if (!gets_more(&claims[i]))
            continue;
        describe_share(shares, task->name, &claims[i]);
        if (task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FINISHED)
            task->statuses[KB_PASS_SEARCH] = KB_PASS_STATUS_PENDING;
    }
    manifest->portions_given++;
    free(claims);
}

char *kb_portion_hand_out(kb_suite *suite)
{
    kb_buffer shares = {0};
    while (shares.size == 0 && is_next_due(suite))
        hand_out_one(&shares, suite);
    char *line = shares.size > 0 ? kb_format("portion %d of %d: %s", suite->manifest.portions_given,
                                             KB_PORTIONS, shares.data)
                                 : NULL;
    kb_buffer_free(&shares);
    return line;
}
