/* The screen. It runs on the main thread, applies the feed's events to its own copy of the state,
 * and sends the user's commands. */
#ifndef KB_TUI_TUI_H
#define KB_TUI_TUI_H

#include "core/ports/command.h"
#include "core/session/journal.h"
#include "core/session/texts.h"

extern const kb_option *const kb_tui_options[]; /* Ended by NULL. */

/* Something to pick from a list. Owns its strings. */
typedef struct {
    char *value; /* "cuda:0". */
    char *about;
} kb_tui_choice;

typedef KB_ARRAY(kb_tui_choice) kb_tui_choices;

void kb_tui_choices_add(kb_tui_choices *choices, const char *value, const char *about);

void kb_tui_choices_free(kb_tui_choices *choices);

/* Adds the devices that could run kernels. It may be slow, and runs on a thread of its own. */
typedef void (*kb_tui_list_devices)(kb_tui_choices *out);

typedef KB_ARRAY(kb_event *) kb_event_list;

/* What the screen shows and steers. It borrows all of this. */
typedef struct {
    const char *path; /* The session's folder. */
    const kb_task *task;
    const kb_settings *settings;
    kb_state *state; /* Holds what was saved before; the screen keeps it up to date. */
    kb_texts *texts;
    kb_feed *feed; /* NULL if nothing more will happen. */
    kb_commands *commands;
    int stop_descriptor; /* Becomes readable when the program is asked to end. */

    /* The rest are optional. */
    const kb_event_list *replay; /* Events to replay, in place of the state and the feed. */
    bool is_lesson;              /* The replay opens with every step in place, at the first. */
    kb_id *forked;               /* A replay needs this, for the candidate that the user forks. */
    kb_id selected;              /* The candidate to show first, in place of the best. */
    kb_tui_list_devices list_devices;
    bool (*is_approved)(const char *device); /* May a device from the session be offered? */
    bool is_nested;                          /* The program view has opened it. */
} kb_tui_session;

typedef enum {
    KB_TUI_QUIT,
    KB_TUI_HANGUP, /* The terminal went away; the search should go on without it. */
    KB_TUI_DETACH, /* The user asked for the same, and expects the shell's prompt. */
    KB_TUI_BACK,   /* The user wants the view within which this one is nested. */
} kb_tui_ending;

/* Reports a bad theme or keys file. It sets the locale, so call it before any thread starts. */
int kb_tui_check(const kb_settings *settings, kb_error *err);

/* Shows the screen until the user leaves, and restores the terminal. Fails if there is none. */
int kb_tui_run(kb_tui_ending *out, const kb_tui_session *session, kb_error *err);

/* What the start screen offers. A task or model whose value is empty or ends in ':' is completed
 * by typing. All borrowed. */
typedef struct {
    const kb_settings *settings;
    kb_tui_choices tasks;
    kb_tui_choices models;
    kb_tui_choices lessons;
    kb_tui_choices sessions;
    kb_tui_list_devices list_devices;
    int stop_descriptor;
} kb_tui_menu;

/* Shows the start screen. *out gets the words of the command line that the user put
 * together: "run", a task, "--device" and so on. There are none if the user quit. */
int kb_tui_start(kb_words *out, const kb_tui_menu *menu, kb_error *err);

#endif
