/* The state that the views and the actions share. Only the main thread touches it. */
#ifndef KB_TUI_UI_H
#define KB_TUI_UI_H

#include "tui/actions/actions.h"
#include "tui/loader.h"
#include "tui/preferences.h"
#include "tui/tui.h"
#include "tui/views/facts.h"
#include "tui/views/filter.h"
#include "tui/views/status.h"
#include "tui/views/view.h"
#include "tui/widgets/document.h"

typedef enum {
    KB_AGAINST_PARENT,
    KB_AGAINST_START,
    KB_AGAINST_BEST,
    KB_AGAINST_MARK,
    KB_AGAINST_COUNT,
} kb_against;

extern const char *const kb_against_names[KB_AGAINST_COUNT];

/* A message in the status line. It stays until the next key, or until its time is up. */
typedef struct {
    char *text; /* NULL for none. */
    kb_role role;
    double until;
} kb_notice;

/* A key in the bottom bar, which can also be clicked. */
typedef struct {
    kb_area area;
    const kb_action *action;
} kb_button;

typedef struct {
    uint64_t ticket;
    char *success; /* What to tell the user if the command succeeds. It may be NULL. */
} kb_sent_command;

struct kb_ui {
    const kb_tui_session *session;
    kb_state *state;
    kb_player *player; /* NULL except in a replay. */
    kb_loader *loader;
    kb_preferences preferences;
    double opened_at;
    kb_eta eta;

    uint64_t version; /* Changes with every stored event, and with the filter. Never 0. */

    kb_id selected;
    bool follows_best;
    kb_id chain;        /* The chain that pause-chain and stop-chain act on. */
    kb_id watched_step; /* These two name a selected sample that has no candidate yet. */
    int32_t watched_sample;
    kb_id marked;
    kb_against against;
    bool flips_split; /* Whether the user has switched the diff from its usual layout. */

    kb_filter filter;

    /* Caches by candidate. They grow on demand, and events keep their entries up to date. */
    KB_ARRAY(bool) passes;
    KB_ARRAY(double) log_times;
    kb_id last_best;

    kb_windows windows;
    KB_ARRAY(kb_button) buttons;
    kb_dialog dialog;
    kb_notice notice;
    kb_editor editor;
    KB_ARRAY(kb_sent_command) unanswered;

    bool is_over;
    kb_tui_ending ending;
};

/* The caller has already loaded ui->preferences. */
void kb_ui_init(kb_ui *ui, const kb_tui_session *session);
void kb_ui_free(kb_ui *ui);

void kb_ui_on_event(const kb_event *event, void *payload); /* A kb_feed_listener for the ui. */
bool kb_ui_take_answers(kb_ui *ui); /* Shows the answers to commands; false if there were none. */
void kb_ui_replace_state(kb_ui *ui, kb_state *state);
void kb_ui_draw(kb_ui *ui);
void kb_ui_press(kb_ui *ui, const kb_press *press); /* Only after a draw of the same state. */

/* Whether the state or the filter has changed since *version was set, which this sets again. */
bool kb_ui_has_changed(const kb_ui *ui, uint64_t *version);

void kb_ui_select(kb_ui *ui, kb_id candidate); /* Stops following the best. Ignores KB_NONE. */
void kb_ui_follow_best(kb_ui *ui);
void kb_ui_select_sample(kb_ui *ui, kb_id step, int32_t sample); /* Or its candidate. */

/* The candidate that the selection is compared with; KB_NONE if there is none, or it is the same.
 */
kb_id kb_ui_compared(const kb_ui *ui);

void kb_ui_refilter(kb_ui *ui);      /* After a change to ui->filter. */
const bool *kb_ui_passes(kb_ui *ui); /* By candidate; NULL while there is no filter. */

/* The base-2 logarithm of each candidate's time, or NaN. Plots scan this faster than the state. */
const double *kb_ui_log_times(kb_ui *ui);

bool kb_ui_is_paused(const kb_ui *ui); /* Whether the search or the replay waits for the user. */
void kb_ui_say(kb_ui *ui, kb_role role, const char *format, ...) KB_PRINTF(3);
kb_label kb_ui_key(const kb_ui *ui, const char *action); /* The action's first key. */

/* Reads "17" or "#17". If that is not from 1 to `count`, tells the user and returns KB_NONE. */
kb_id kb_ui_read_id(kb_ui *ui, const char *text, const char *what, kb_id count);

#endif
