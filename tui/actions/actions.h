/* Everything that a key can do. This one table gives the default keys, the bottom bar, the help,
 * the ':' prompt, the names in keys.ini, and the manual page's list. */
#ifndef KB_TUI_ACTIONS_ACTIONS_H
#define KB_TUI_ACTIONS_ACTIONS_H

#include <sys/types.h>

#include "base/record.h"
#include "tui/tui.h"
#include "tui/views/view.h"

/* The argument is what follows the name after ':', or the answer to a question; NULL for none. */
typedef void kb_action_run(kb_ui *ui, const char *argument);

enum {
    KB_NEEDS_SELECTION = 1,
    KB_NEEDS_ENGINE = 2,
    KB_NEEDS_PLAYER = 4,
    KB_NEEDS_ENGINE_OR_PLAYER = 8,
};

typedef struct {
    const char *name;
    const char *keys; /* The default keys, with blanks between. */
    const char *help;
    const char *heading; /* Only the first action of each group has one. */
    unsigned needs;
    int half_pages; /* Adds to the amount of the input below. */

    /* An action calls `run` if it has one, else shows `view`, and else sends `input`. */
    kb_action_run *run;
    const kb_view *view;
    kb_input input; /* It goes to the view that has the focus. */
} kb_action;

extern const kb_action kb_actions[];
extern const size_t kb_action_count;

const kb_action *kb_action_find(kb_span name); /* NULL if there is none. */
int kb_action_choose(const kb_action **out, kb_span name, kb_error *err);
const kb_view *kb_view_named(const char *name); /* By the name of the action that shows it. */
const kb_action *kb_action_of_view(const kb_view *view);

const char *kb_action_why_unavailable(const kb_action *action, const kb_ui *ui); /* NULL if none. */
void kb_action_perform(const kb_action *action, kb_ui *ui, const char *argument);

/* The rest of this file is in steer.c, from kb_editor on in editor.c, and from kb_player on in
 * replay.c. */
kb_action_run kb_do_direct;
kb_action_run kb_do_pause, kb_do_step, kb_do_extend, kb_do_hint, kb_do_restart, kb_do_device;
kb_action_run kb_do_pause_chain, kb_do_stop_chain, kb_do_import;
kb_action_run kb_do_edit, kb_do_pin, kb_do_ban, kb_do_retime, kb_do_profile, kb_do_tune;
kb_action_run kb_do_export;
kb_action_run kb_do_apply;

void kb_submit(kb_ui *ui, const char *source, kb_id parent); /* As a kernel of the user's. */

/* The user's editor and the file that it has open. It is zeroed while no editor runs. */
typedef struct {
    pid_t pid;
    char *folder;
    char *path;
    char *original;
    kb_id parent;
} kb_editor;

/* Opens a copy of the candidate at the line that needs work. What is saved gets this parent. */
void kb_editor_open(kb_ui *ui, kb_id candidate, kb_id parent);
void kb_editor_check(kb_ui *ui); /* Takes the terminal back if the editor has ended. */

/* Ends the editor because the screen must close. What the user has saved is still submitted. */
void kb_editor_interrupt(kb_ui *ui);

typedef struct kb_player kb_player;

/* Borrows the events and starts to play them into *state, which the player owns. */
kb_player *kb_player_new(kb_state **state, const kb_event_list *events);
void kb_player_free(kb_player *player); /* Accepts NULL. */

bool kb_player_is_playing(const kb_player *player);
kb_label kb_player_describe(const kb_player *player);

/* These move ui->player, and bring the ui up to date. */
void kb_player_advance(kb_ui *ui); /* Plays the events that are due by now. */
void kb_player_toggle(kb_ui *ui);
void kb_player_step(kb_ui *ui, int direction); /* Moves by one verdict, and pauses. */

kb_action_run kb_do_step_back, kb_do_faster, kb_do_slower, kb_do_forward, kb_do_rewind, kb_do_seek;

#endif
