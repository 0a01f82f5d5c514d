/* The screen's shared state and its loop. A key is painted at once. Events are gathered into a few
 * frames a second, which spares a slow connection. While nothing happens, the loop sleeps. */
#include "tui/tui.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "tui/ui.h"
#include "tui/views/diff.h"

#define FRAME_SECONDS 0.2
#define ANSWER_SECONDS 0.03 /* The next frame comes this soon after an answer. */
#define CLOCK_SECONDS 1.0
#define NOTICE_SECONDS 6.0
#define WARNING_SECONDS 30.0
#define EVENTS_AT_ONCE 2048 /* So few that a key never waits long for them. */

const char *const kb_against_names[KB_AGAINST_COUNT] = {"parent", "start", "best", "mark"};

static void set_selection(kb_ui *ui, kb_id candidate)
{
    kb_id chain = kb_state_candidate(ui->state, candidate)->chain;
    ui->selected = candidate;
    ui->watched_step = KB_NONE;
    ui->chain = chain != KB_NONE ? chain : ui->chain;
}

void kb_ui_select(kb_ui *ui, kb_id candidate)
{
    if (candidate == KB_NONE)
        return;
    ui->follows_best = false;
    set_selection(ui, candidate);
}

void kb_ui_follow_best(kb_ui *ui)
{
    const kb_state *state = ui->state;
    ui->follows_best = true;
    set_selection(ui, state->best ? state->best : KB_MIN(KB_START, KB_LAST_ID(state->candidates)));
}

void kb_ui_select_sample(kb_ui *ui, kb_id step, int32_t sample)
{
    ui->follows_best = false;
    ui->watched_step = step;
    ui->watched_sample = sample;
    kb_ui_select(ui, kb_state_step(ui->state, step)->samples[sample].candidate);
}

kb_id kb_ui_compared(const kb_ui *ui)
{
    const kb_id choices[KB_AGAINST_COUNT] = {
        kb_state_candidate(ui->state, ui->selected)->parent,
        KB_START,
        ui->state->best,
        ui->marked,
    };
    return choices[ui->against] == ui->selected ? KB_NONE : choices[ui->against];
}

static void clear_caches(kb_ui *ui)
{
    ui->log_times.count = 0;
    ui->last_best = ui->state->best;
    kb_ui_refilter(ui);
}

/* The engine's first event arrives only once it is saved, which may be after the first frame. */
static void assume_starting(kb_state *state)
{
    kb_event event = {.kind = KB_EVENT_PHASE, .phase = {KB_PHASE_STARTING, "opening the session"}};
    kb_error ignored;
    if (state->phase == KB_PHASE_SAVED)
        kb_state_apply(state, &event, &ignored);
}

void kb_ui_init(kb_ui *ui, const kb_tui_session *session)
{
    ui->session = session;
    ui->state = session->state;
    ui->player = session->replay ? kb_player_new(&ui->state, session->replay) : NULL;
    ui->loader = kb_loader_new(session->texts);
    ui->opened_at = kb_clock_now();
    if (session->commands->is_live)
        assume_starting(ui->state);
    ui->eta = kb_eta_so_far(ui->state);
    clear_caches(ui);
    ui->chain = 1;
    kb_windows_init(&ui->windows);
    kb_ui_follow_best(ui);
    if (session->is_lesson)
        kb_do_seek(ui, "100%");
    kb_id first = session->is_lesson ? KB_START : session->selected;
    if (first != KB_NONE && first <= KB_LAST_ID(ui->state->candidates)) {
        kb_ui_select(ui, first);
        kb_windows_push(&ui->windows, kb_view_named("lines"));
    }
}

void kb_ui_free(kb_ui *ui)
{
    kb_windows_free(&ui->windows);
    kb_loader_free(ui->loader);
    kb_player_free(ui->player);
    kb_dialog_close(&ui->dialog);
    kb_filter_clear(&ui->filter);
    free(ui->passes.items);
    free(ui->log_times.items);
    free(ui->buttons.items);
    free(ui->notice.text);
    KB_EACH (sent, ui->unanswered)
        free(sent->success);
    free(ui->unanswered.items);
}

void kb_ui_replace_state(kb_ui *ui, kb_state *state)
{
    ui->state = state;
    ui->watched_step = KB_NONE;
    clear_caches(ui);
    if (ui->marked > KB_LAST_ID(state->candidates))
        ui->marked = KB_NONE;
    if (ui->follows_best || ui->selected > KB_LAST_ID(state->candidates))
        kb_ui_follow_best(ui);
}

bool kb_ui_has_changed(const kb_ui *ui, uint64_t *version)
{
    bool has_changed = *version != ui->version;
    *version = ui->version;
    return has_changed;
}

void kb_ui_refilter(kb_ui *ui)
{
    ui->passes.count = 0;
    ui->version++;
}

const bool *kb_ui_passes(kb_ui *ui)
{
    if (!kb_filter_is_set(&ui->filter))
        return NULL;
    kb_id first = (kb_id)ui->passes.count;
    kb_id last = KB_LAST_ID(ui->state->candidates);
    KB_EXTEND_TO(ui->passes, last);
    kb_filter_apply(ui->passes.items, &ui->filter, ui->state, first, last);
    return ui->passes.items;
}

const double *kb_ui_log_times(kb_ui *ui)
{
    for (size_t id = ui->log_times.count; id < ui->state->candidates.count; id++)
        KB_PUSH(ui->log_times, log2(ui->state->candidates.items[id].time_us));
    return ui->log_times.items;
}

static void update_caches(kb_ui *ui, kb_id candidate)
{
    if ((size_t)candidate < ui->passes.count)
        kb_filter_apply(ui->passes.items, &ui->filter, ui->state, candidate, candidate);
    if ((size_t)candidate < ui->log_times.count)
        ui->log_times.items[candidate] = log2(kb_state_candidate(ui->state, candidate)->time_us);
}

static void on_candidate(kb_ui *ui, const kb_candidate_event *candidate)
{
    if (ui->watched_step != KB_NONE)
        kb_ui_select_sample(ui, ui->watched_step, ui->watched_sample);
    /* When the user tunes the start, the engine tunes a copy of it, so select that copy. */
    if (candidate->origin == KB_ORIGIN_TUNER && candidate->step == KB_NONE && !ui->player)
        kb_ui_select(ui, candidate->id);
}

/* A candidate shows the time of the best trial if it has that, and else of its fastest. So the
 * times of both the old best and the new one may have changed. */
static void on_best(kb_ui *ui)
{
    update_caches(ui, ui->last_best);
    update_caches(ui, ui->state->best);
    ui->last_best = ui->state->best;
}

void kb_ui_on_event(const kb_event *event, void *payload)
{
    kb_ui *ui = payload;
    ui->version += kb_event_types[event->kind].stored;
    kb_eta_update(&ui->eta, ui->state);
    if (event->kind == KB_EVENT_VERDICT)
        update_caches(ui, kb_state_trial(ui->state, event->verdict.trial)->candidate);
    else if (event->kind == KB_EVENT_CANDIDATE)
        on_candidate(ui, &event->candidate);
    else if (event->kind == KB_EVENT_LOG)
        kb_ui_say(ui, kb_log_roles[event->log.level], "%s", event->log.message);
    else if (event->kind == KB_EVENT_MARK)
        kb_ui_refilter(ui);
    else if (event->kind == KB_EVENT_DEVICE)
        clear_caches(ui);
    else if (event->kind == KB_EVENT_BEST)
        on_best(ui);
    if (ui->follows_best)
        kb_ui_follow_best(ui);
}

void kb_ui_draw(kb_ui *ui)
{
    if (ui->notice.text && kb_clock_now() >= ui->notice.until) {
        free(ui->notice.text);
        ui->notice.text = NULL;
    }
    kb_area screen = kb_canvas_begin();
    kb_header_draw(ui, &screen);
    kb_footer_draw(ui, &screen);
    kb_windows_draw(ui, screen);
}

static const kb_action *action_of(const kb_ui *ui, const kb_press *press)
{
    KB_EACH (button, ui->buttons) {
        if (press->key == KB_KEY_CLICK && kb_area_holds(button->area, press->x, press->y))
            return button->action;
    }
    return kb_keys_action(&ui->preferences.keys, press->key);
}

void kb_ui_press(kb_ui *ui, const kb_press *press)
{
    const kb_action *action = action_of(ui, press);
    ui->notice.until = 0;
    if (press->is_pasted && !kb_dialog_takes_text(&ui->dialog))
        kb_ui_say(ui, KB_ROLE_DIM, "Pasted text goes only into a field. Press %s to paste a hint.",
                  kb_ui_key(ui, "hint").text);
    else if (kb_dialog_is_open(&ui->dialog))
        kb_dialog_press(&ui->dialog, ui, press->key);
    else if (action)
        kb_action_perform(action, ui, NULL);
    else if (press->key >= KB_KEY_CLICK)
        kb_windows_handle_mouse(ui, press);
    else
        kb_ui_say(ui, KB_ROLE_DIM, "That key does nothing. Press %s for a list of keys.",
                  kb_ui_key(ui, "help").text);
}

void kb_ui_say(kb_ui *ui, kb_role role, const char *format, ...)
{
    bool is_warning = role == KB_ROLE_BAD || role == KB_ROLE_WARNING;
    free(ui->notice.text);
    ui->notice.role = role;
    ui->notice.until = kb_clock_now() + (is_warning ? WARNING_SECONDS : NOTICE_SECONDS);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&ui->notice.text, format, arguments) < 0)
        ui->notice.text = NULL;
    va_end(arguments);
}

kb_label kb_ui_key(const kb_ui *ui, const char *action)
{
    return kb_keys_describe(&ui->preferences.keys, kb_action_find(kb_span_of(action)), 1);
}

kb_id kb_ui_read_id(kb_ui *ui, const char *text, const char *what, kb_id count)
{
    char *end;
    long id = strtol(text + (text[0] == '#'), &end, 10);
    if (id >= 1 && id <= count && *end == '\0')
        return (kb_id)id;
    kb_ui_say(ui, KB_ROLE_WARNING, "There is no %s '%s'. The last is number %d.", what, text,
              count);
    return KB_NONE;
}

enum {
    WATCH_STOP,
    WATCH_LOADER,
    WATCH_FEED,
    WATCH_ANSWERS,
    WATCH_COUNT,
};

typedef struct {
    kb_ui ui;
    double next_frame; /* Events are left waiting until then. */
    bool is_behind;    /* The feed had more events than could be taken at once. */
    bool is_drawn;     /* The canvas shows the present state. */
} loop;

static double next_deadline(const loop *self)
{
    const kb_ui *ui = &self->ui;
    double now = kb_clock_now();
    if (now < self->next_frame)
        return self->next_frame;
    if (ui->editor.pid)
        return INFINITY;
    if (!self->is_drawn || (ui->player && kb_player_is_playing(ui->player)))
        return now;
    double tick = ui->state->phase == KB_PHASE_RUNNING ? now + CLOCK_SECONDS : INFINITY;
    return fmin(tick, ui->notice.text ? ui->notice.until : INFINITY);
}

static void take_keys(loop *self)
{
    kb_ui *ui = &self->ui;
    for (kb_press press; !ui->is_over && kb_terminal_read(&press);) {
        /* A view handles a key by what it last drew, so that has to be up to date. */
        if (!self->is_drawn && !press.is_pasted && !kb_dialog_is_open(&ui->dialog))
            kb_ui_draw(ui);
        kb_ui_press(ui, &press);
        self->is_drawn = false;
    }
}

static void take_events(loop *self)
{
    kb_ui *ui = &self->ui;
    size_t count = kb_feed_drain(ui->session->feed, ui->state, EVENTS_AT_ONCE, kb_ui_on_event, ui);
    self->is_behind = count == EVENTS_AT_ONCE;
    self->is_drawn = false;
}

static void paint(loop *self)
{
    kb_ui *ui = &self->ui;
    if (ui->editor.pid || ui->is_over)
        return;
    kb_ui_draw(ui);
    kb_canvas_show();
    self->is_drawn = true;
}

static void paint_frame(loop *self)
{
    if (self->ui.player)
        kb_player_advance(&self->ui);
    paint(self);
    self->next_frame = kb_clock_now() + FRAME_SECONDS;
}

static void run_once(loop *self)
{
    kb_ui *ui = &self->ui;
    kb_feed *feed = ui->session->feed;
    const kb_answers *answers = ui->session->commands->answers;
    bool wants_events = feed && (self->is_behind || kb_clock_now() >= self->next_frame);
    struct pollfd watched[WATCH_COUNT] = {
        [WATCH_STOP] = {.fd = ui->session->stop_descriptor, .events = POLLIN},
        [WATCH_LOADER] = {.fd = kb_loader_descriptor(ui->loader), .events = POLLIN},
        [WATCH_FEED] = {.fd = wants_events ? kb_feed_descriptor(feed) : -1, .events = POLLIN},
        [WATCH_ANSWERS] = {.fd = kb_answers_descriptor(answers), .events = POLLIN},
    };
    bool was_between_frames = kb_clock_now() < self->next_frame;
    kb_terminal_status status = kb_terminal_wait(watched, WATCH_COUNT, next_deadline(self));
    if (status == KB_TERMINAL_GONE || watched[WATCH_STOP].revents) {
        ui->ending = watched[WATCH_STOP].revents ? KB_TUI_QUIT : KB_TUI_HANGUP;
        ui->is_over = true;
        return;
    }
    if (status == KB_TERMINAL_WOKEN || watched[WATCH_LOADER].revents) {
        kb_loader_collect(ui->loader);
        kb_editor_check(ui);
        take_keys(self);
        paint(self);
        return;
    }
    if (watched[WATCH_FEED].revents)
        take_events(self);
    if (kb_ui_take_answers(ui))
        self->is_drawn = false;
    /* The events of an answer may still be on their way to the disk, so give them a moment. */
    if (watched[WATCH_ANSWERS].revents)
        self->next_frame = kb_clock_now() + ANSWER_SECONDS;
    else if (!was_between_frames)
        paint_frame(self);
}

int kb_tui_run(kb_tui_ending *out, const kb_tui_session *session, kb_error *err)
{
    loop self = {0};
    kb_ui *ui = &self.ui;
    int status = kb_preferences_open(&ui->preferences, session->settings, err);
    if (status == KB_OK) {
        kb_diff_begin();
        kb_ui_init(ui, session);
        while (!ui->is_over)
            run_once(&self);
        kb_editor_interrupt(ui);
        kb_ui_free(ui);
        kb_terminal_close();
    }
    kb_preferences_free(&ui->preferences);
    *out = ui->ending;
    return status;
}
