/* The symbols, words and numbers that describe a candidate, so that all views agree on them. */
#ifndef KB_TUI_VIEWS_FACTS_H
#define KB_TUI_VIEWS_FACTS_H

#include "core/details.h"
#include "core/session/state.h"
#include "tui/loader.h"
#include "tui/views/view.h"

typedef struct {
    const char *glyph;
    kb_role role;
    const char *word;
} kb_badge;

typedef enum {
    KB_BADGE_BEST,
    KB_BADGE_CORRECT,
    KB_BADGE_FAILED,
    KB_BADGE_CHALLENGER,
    KB_BADGE_PINNED,
    KB_BADGE_DUPLICATE,
    KB_BADGE_BUSY,
    KB_BADGE_WAITING,
    KB_BADGE_BANNED,
    KB_BADGE_COUNT,
} kb_badge_kind;

extern const kb_badge kb_badges[KB_BADGE_COUNT];
extern const kb_role kb_log_roles[]; /* By kb_log_level. */

static inline bool kb_has_failed(const kb_candidate *candidate)
{
    return candidate->status > KB_STATUS_OK;
}

const kb_verdict_event *kb_verdict_of(const kb_state *state, kb_id candidate);
const char *kb_cause(const kb_state *state, kb_id candidate) KB_NEVER_NULL;
int32_t kb_failure_count(const kb_state *state);

kb_badge kb_badge_worded(kb_badge_kind kind, const char *word); /* With a more exact word. */
kb_badge kb_badge_of(const kb_state *state, kb_id candidate);

/* Draws the candidate's time, or else why it has none. */
void kb_draw_result(kb_pen *pen, const kb_state *state, kb_id candidate, int width);

/* These do the same for one trial. */
kb_badge kb_badge_of_trial(const kb_state *state, kb_id trial);
void kb_draw_trial_result(kb_pen *pen, const kb_state *state, kb_id trial, int width);

/* "#17" for a candidate's only configuration; else "trial 40", as exports and JSON number it. */
kb_label kb_label_trial(const kb_state *state, const kb_trial *trial);

kb_label kb_label_result(const kb_state *state,
                         kb_id candidate); /* "#3, 41 us, 2.10× the start". */

kb_label kb_label_speedup(double speedup); /* "4.10×"; "" for NaN. */
kb_label kb_label_count(double count);     /* "812", "12.4k", "1.2M". */

/* " CPU" on the cpu device and " est." on the sim device, to follow a time; else "". */
const char *kb_time_note(const kb_state *state);
const char *kb_time_kind(const kb_device_facts *device); /* The same, to stand before "time". */
void kb_draw_time_note(kb_view_frame *frame, const kb_state *state); /* In the view's caption. */

kb_details kb_parse_details(const char *json); /* Accepts NULL. The caller frees the result. */

typedef struct {
    kb_span name;
    kb_label before; /* Either is "" where there is no such tunable. */
    kb_label after;
} kb_tunable_change;

typedef KB_ARRAY(kb_tunable_change) kb_tunable_changes;

/* The names point into the two configurations. The caller frees the items. */
kb_tunable_changes kb_tunables_compare(const char *before, const char *after);

/* Draws how the candidate differs from its parent, or why it failed, in a few words. */
void kb_draw_summary(kb_pen *pen, const kb_state *state, kb_loader *loader, kb_id candidate);

#endif
