/* The whole screen, without a terminal, in front of a fixture. */
#ifndef KB_TESTS_UNIT_TUI_SCREEN_FIXTURE_H
#define KB_TESTS_UNIT_TUI_SCREEN_FIXTURE_H

#include "app/commands.h"
#include "tests/unit/core/engine_unit.h"
#include "tests/unit/tui/screen_unit.h"
#include "tui/ui.h"

typedef struct {
    engine_fixture *fixture;
    kb_event_list events;
    kb_tui_session session;
    kb_ui ui;
    kb_id forked;
} screen_fixture;

static inline void open_ui(screen_fixture *self)
{
    kb_keys_set_defaults(&self->ui.preferences.keys);
    kb_ui_init(&self->ui, &self->session);
    resize_term(40, 160);
}

/* Takes the fixture, which has run. */
static inline screen_fixture *screen_fixture_of(engine_fixture *fixture, bool is_replay)
{
    screen_fixture *self = KB_NEW(screen_fixture);
    self->fixture = fixture;
    if (is_replay)
        stop(fixture);
    for (size_t i = 0; is_replay && i < fixture->store->events.count; i++) {
        /* Even gaps keep a seek's result independent of the machine's load. */
        fixture->store->events.items[i]->at = 0.01 * (double)i;
        KB_PUSH(self->events, fixture->store->events.items[i]);
    }
    self->session = (kb_tui_session){
        .path = "session",
        .task = fixture->task,
        .settings = &fixture->state->settings,
        .state = fixture->state,
        .texts = fixture->texts,
        .commands = kb_commands_new(NULL, is_replay ? NULL : fixture->inbox),
        .replay = is_replay ? &self->events : NULL,
        .forked = &self->forked,
    };
    open_ui(self);
    return self;
}

static inline void clear_screen_fixture(screen_fixture *self)
{
    kb_ui_free(&self->ui);
    kb_preferences_free(&self->ui.preferences);
    engine_fixture_free(self->fixture);
    kb_commands_free(self->session.commands);
    free(self->events.items);
    free(self);
}

static inline void press(screen_fixture *self, const char *keys)
{
    for (const char *key = keys; *key; key++) {
        kb_ui_draw(&self->ui);
        kb_ui_press(&self->ui, &(kb_press){.key = *key});
    }
    kb_ui_draw(&self->ui);
}

/* None that leaves the screen, or writes a file. */
static inline kb_press random_press(uint64_t bits)
{
    static const char keys[] =
        "1234567890LLOVWWXYZt?zz\t\t\r\r\033qjjkkhhllgG\4\25bunNamvo/#7 s,<>[]SRypxcC";
    if (bits % 4 == 0)
        return (kb_press){.key = KB_KEY_CLICK + (int)(bits / 4 % 3),
                          .x = (int)(bits / 16 % (uint64_t)COLS),
                          .y = (int)(bits / 4096 % (uint64_t)KB_MAX(LINES - 1, 1)) - (LINES == 1)};
    return (kb_press){.key = keys[bits / 4 % (sizeof keys - 1)]};
}

static inline void press_at_random(screen_fixture *self)
{
    static const int sizes[][2] = {{1, 1},   {3, 7},   {5, 200}, {50, 6},
                                   {12, 30}, {18, 64}, {24, 80}, {50, 200}};
    for (uint64_t turn = 0; turn < 4000; turn++) {
        const int *size = sizes[turn / 50 % KB_COUNT(sizes)];
        resize_term(size[0], size[1]);
        kb_loader_collect(self->ui.loader);
        kb_ui_draw(&self->ui);
        kb_press random = random_press(kb_hash(&turn, sizeof turn, 1));
        kb_ui_press(&self->ui, &random);
        kb_feed_drain(self->fixture->feed, self->fixture->state, SIZE_MAX, kb_ui_on_event,
                      &self->ui);
        kb_ui_take_answers(&self->ui);
        assert_in_range(self->ui.selected, 0, KB_LAST_ID(self->ui.state->candidates));
    }
}

#endif
