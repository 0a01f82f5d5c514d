#include "app/suite/portions.h"

#include <math.h>

#include "core/options.h"
#include "llm/options.h"

/* The limit is only an estimate, so a kernel that has reached it keeps this much of a claim. */
#define LEAST_ROOM 0.05

/* A search that ends by itself before this share of its time had nothing left to try. */
#define MOST_OF_THE_TIME 0.9

/* A search abandons its requests when its time is up, and sends none that its money could not pay
 * for at the worst. Smaller shares than these would therefore buy nothing. */
#define LEAST_SECONDS_FOR_A_MODEL 300
#define LEAST_SECONDS_FOR_A_TUNER 2
#define LEAST_REQUESTS 2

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

static double sum_of_gains(const kb_claim *claims, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += claims[i].gain_us;
    return sum;
}

/* Takes the gain from the smallest claims, until each of the others gets this share of the portion.
 */
static void drop_small_claims(kb_claim *claims, size_t count, double least_share)
{
    for (;;) {
        kb_claim *smallest = NULL;
        for (kb_claim *claim = claims; claim < claims + count; claim++) {
            if (claim->gain_us > 0 && (!smallest || claim->gain_us <= smallest->gain_us))
                smallest = claim;
        }
        if (!smallest || smallest->gain_us >= fmin(least_share, 1) * sum_of_gains(claims, count))
            return;
        *smallest = (kb_claim){0, smallest->spent, smallest->spent};
    }
}

int kb_portion_split(kb_claim *claims, size_t count, kb_budgets total, kb_budgets least,
                     int portions)
{
    for (size_t i = 0; i < count; i++) {
        total.samples -= claims[i].spent.samples;
        total.seconds -= claims[i].spent.seconds;
        total.dollars -= claims[i].spent.dollars;
    }
    double least_share = fmax(fmax(least.seconds / not_negative(total.seconds),
                                   least.dollars / not_negative(total.dollars)),
                              0);
    /* A portion should be enough for two kernels at least. */
    while (portions > 1 && 2 * least_share * portions > 1)
        portions--;
    drop_small_claims(claims, count, least_share * portions);

    double all_gains = sum_of_gains(claims, count);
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
    return portions - 1;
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
    if (suite->manifest.portions_given == 0)
        return claim;
    bool has_failed = task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FAILED;
    if (has_failed || has_nothing_to_try(suite, &claim))
        claim.gain_us = 0;
    /* The others get what it has left, so it must not spend that too when it is tried again. */
    if (has_failed)
        claim.allowed = claim.spent;
    return claim;
}

static bool gets_more(const kb_claim *claim)
{
    bool lacks_something = claim->allowed.samples <= claim->spent.samples ||
                           claim->allowed.seconds <= claim->spent.seconds ||
                           claim->allowed.dollars < claim->spent.dollars;
    return claim->gain_us > 0 && !lacks_something;
}

/* The cause is then likely the model or the device, so the budget is kept for when that is mended.
 */
static bool have_all_spenders_failed(const kb_manifest *manifest)
{
    bool has_failure = false;
    KB_EACH (task, manifest->tasks) {
        bool has_failed = task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FAILED;
        if (!has_failed && task->allowed.samples != 0)
            return false;
        has_failure = has_failure || has_failed;
    }
    return has_failure;
}

bool kb_portion_is_due(const kb_suite *suite)
{
    const kb_manifest *manifest = &suite->manifest;
    if (!kb_manifest_has_portions_left(manifest))
        return false;
    return manifest->portions_given == 0 ||
           (kb_suite_is_spent(suite) && !have_all_spenders_failed(manifest));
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
    kb_budgets least = {
        .seconds =
            kb_suite_has_model(suite) ? LEAST_SECONDS_FOR_A_MODEL : LEAST_SECONDS_FOR_A_TUNER,
        .dollars = LEAST_REQUESTS * suite->request_dollars,
    };
    int left = kb_portion_split(claims, count, kb_program_budgets(suite), least,
                                KB_PORTIONS - manifest->portions_given);
    manifest->portions_given = KB_PORTIONS - left;
    for (size_t i = 0; i < count; i++) {
        kb_suite_task *task = &manifest->tasks.items[i];
        task->allowed = claims[i].allowed;
        if (!gets_more(&claims[i]))
            continue;
        describe_share(shares, task->name, &claims[i]);
        if (task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FINISHED)
            task->statuses[KB_PASS_SEARCH] = KB_PASS_STATUS_PENDING;
    }
    free(claims);
}

char *kb_portion_hand_out(kb_suite *suite)
{
    kb_buffer shares = {0};
    while (shares.size == 0 && kb_portion_is_due(suite))
        hand_out_one(&shares, suite);
    const char *which = kb_manifest_has_portions_left(&suite->manifest) ? "a portion" : "the rest";
    char *line = shares.size > 0 ? kb_format("%s of the budget: %s", which, shares.data) : NULL;
    kb_buffer_free(&shares);
    return line;
}
