#include "core/analysis/digest.h"

#include <math.h>

enum {
    ALWAYS_REFITTED = 2000, /* Up to this many times; beyond, only when they have grown a little. */
    GROWTH_DIVISOR = 20,
};

static void count_results(kb_digest *digest)
{
    digest->timed = 0;
    digest->failed = 0;
    KB_EACH (row, digest->study.rows) {
        digest->timed += row->time_us > 0;
        digest->failed += row->status > KB_STATUS_OK;
    }
}

static void refit_if_due(kb_digest *digest)
{
    size_t before = digest->timed_when_fitted;
    if (digest->timed > ALWAYS_REFITTED && digest->timed >= before &&
        digest->timed - before < before / GROWTH_DIVISOR)
        return;
    digest->importance = kb_importance_of(&digest->study);
    digest->timed_when_fitted = digest->timed;
}

static size_t find_leader(const kb_study *study, const kb_state *state)
{
    size_t fastest = KB_NO_ROW;
    double least_us = INFINITY;
    for (size_t i = 0; i < study->rows.count; i++) {
        const kb_study_row *row = &study->rows.items[i];
        if (row->trial == kb_state_best_trial(state))
            return i;
        if (row->time_us < least_us) {
            least_us = row->time_us;
            fastest = i;
        }
    }
    return fastest;
}

void kb_digest_update(kb_digest *digest, const kb_state *state, const kb_task *task,
                      kb_text_id source)
{
    if (digest->study.source != source)
        kb_digest_free(digest);
    kb_study_update(&digest->study, state, task, source);
    count_results(digest);
    refit_if_due(digest);
    digest->leader = find_leader(&digest->study, state);

    kb_time_table table = kb_study_table(&digest->study);
    digest->fastest.count = 0;
    for (size_t column = 0; column < table.columns; column++)
        KB_PUSH(digest->fastest, kb_table_fastest(&table, column));
    free(digest->worst_losses);
    digest->worst_losses = kb_table_worst_losses(&table);
    digest->least_loss = kb_table_least_loss(&table);
}

void kb_digest_free(kb_digest *digest)
{
    kb_study_free(&digest->study);
    free(digest->fastest.items);
    free(digest->worst_losses);
    *digest = (kb_digest){0};
}

double kb_digest_time(const kb_digest *digest, size_t row, size_t which_case)
{
    const kb_study *study = &digest->study;
    return row == KB_NO_ROW ? NAN : study->times.items[row * study->cases.count + which_case];
}

double kb_digest_loss(const kb_digest *digest, size_t row, size_t which_case)
{
    double least = kb_digest_time(digest, digest->fastest.items[which_case], which_case);
    return kb_digest_time(digest, row, which_case) / least - 1;
}

int64_t kb_digest_leading_value(const kb_digest *digest, const kb_effect *effect)
{
    return kb_study_value(&digest->study, digest->leader, effect->factor);
}

const kb_trial *kb_digest_trial(const kb_digest *digest, const kb_state *state, size_t row)
{
    return kb_state_trial(state, row == KB_NO_ROW ? KB_NONE : digest->study.rows.items[row].trial);
}

kb_label kb_label_case(const kb_state *state, const kb_task *task, kb_case where)
{
    const char *size = task->sizes.items[where.size].label;
    const kb_device_facts *device = state->devices.items[where.device].facts;
    if (KB_LAST_ID(state->devices) == 1)
        return kb_label_format("%s", size);
    return kb_label_format("%s, %s", kb_device_is_cpu(device) ? "CPU" : device->name, size);
}
