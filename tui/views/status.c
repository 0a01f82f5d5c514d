/* The estimate of the time left, the header, the status line and the bar of keys. */
#include "tui/views/status.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "core/options.h"
#include "tui/ui.h"

enum {
    MOST_RESULTS_IN_PACE = 128,
    RESULTS_ENOUGH_FOR_PACE = 8,
    LEAST_HEIGHT_FOR_FIGURES = 10,
    NARROWEST_SCREEN_FOR_WORDS = 120,
    WIDEST_GAUGE = 40,
    NARROWEST_GAUGE = 4,
    MOST_STATUS_ROWS = 3,
    SCREEN_ROWS_PER_STATUS_ROW = 6,
    FEWEST_FOR_A_WARNING = 16,
    WORRYING_PERCENT = 90,
};

/* The pace does not go by state->made, since a tuner makes a whole batch of candidates at once. */
static int32_t count_evaluated(const kb_state *state)
{
    return KB_LAST_ID(state->candidates) - state->status_counts[KB_STATUS_PENDING];
}

/* Starting up lasts until the start has its result. */
static bool is_searching(const kb_state *state)
{
    bool is_at_work = state->phase == KB_PHASE_RUNNING || state->phase == KB_PHASE_WAITING;
    return is_at_work && count_evaluated(state) > 0;
}

static void add_work(kb_eta *eta, double seconds, double results)
{
    eta->seconds += seconds;
    eta->results += results;
    if (eta->results > MOST_RESULTS_IN_PACE) {
        eta->seconds *= MOST_RESULTS_IN_PACE / eta->results;
        eta->results = MOST_RESULTS_IN_PACE;
    }
}

static void remember(kb_eta *eta, const kb_state *state)
{
    eta->was_searching = is_searching(state);
    eta->elapsed = state->elapsed;
    eta->evaluated = count_evaluated(state);
    eta->rescores = state->rescores;
}

/* A session does not store phases, so starting up is taken to end with the start's confirmation. */
static double seconds_to_start_up(const kb_state *state)
{
    if (state->milestones.count == 0)
        return 0;
    const kb_milestone *first = &state->milestones.items[0];
    return kb_state_trial(state, first->trial)->candidate == KB_START ? first->elapsed : 0;
}

/* Counts the candidates with a verdict on any device, apart from the start. */
static int32_t count_ever_evaluated(const kb_state *state)
{
    int32_t count = 0;
    KB_EACH (candidate, state->candidates) {
        bool is_evaluated = kb_state_trial(state, candidate->trial)->last_verdict != KB_NONE;
        count += is_evaluated && candidate->id != KB_START;
    }
    return count;
}

kb_eta kb_eta_so_far(const kb_state *state)
{
    kb_eta eta = {0};
    int32_t results = count_ever_evaluated(state);
    if (results > 0)
        add_work(&eta, state->elapsed - seconds_to_start_up(state), results);
    remember(&eta, state);
    return eta;
}

void kb_eta_update(kb_eta *eta, const kb_state *state)
{
    /* A move to another device changes the count of evaluated candidates, though no work was
     * done. */
    bool was_rescored = state->rescores != eta->rescores;
    if (eta->was_searching && !was_rescored)
        add_work(eta, state->elapsed - eta->elapsed, count_evaluated(state) - eta->evaluated);
    remember(eta, state);
}

double kb_eta_seconds_left(const kb_eta *eta, const kb_state *state)
{
    /* Chains work side by side, so their very first result has taken the time of several. */
    int32_t enough = KB_MIN(KB_LAST_ID(state->chains), RESULTS_ENOUGH_FOR_PACE);
    int32_t goal = kb_state_reachable_budget(state);
    if (goal == KB_UNLIMITED || eta->results < KB_MAX(enough, 1))
        return NAN;
    return eta->seconds / eta->results * KB_MAX(goal - state->made, 0);
}

static kb_role role_of_phase(kb_phase phase)
{
    if (phase == KB_PHASE_RUNNING)
        return KB_ROLE_GOOD;
    if (phase == KB_PHASE_PAUSED || phase == KB_PHASE_WAITING || phase == KB_PHASE_QUEUED)
        return KB_ROLE_WARNING;
    if (phase == KB_PHASE_BLOCKED || phase == KB_PHASE_STALLED || phase == KB_PHASE_FAILED)
        return KB_ROLE_BAD;
    return KB_ROLE_ACCENT;
}

/* A lesson can be played like any replay, and is then shown as one. */
static bool is_lesson_open(const kb_ui *ui)
{
    return ui->session->is_lesson && ui->state->phase == KB_PHASE_FINISHED;
}

/* More samples would not help a search that has no model, and no values of tunables left to try. */
static bool has_run_out(const kb_ui *ui)
{
    const kb_state *state = ui->state;
    const char *model = kb_setting_string(ui->session->settings, &kb_option_model);
    if (state->phase != KB_PHASE_FINISHED || ui->player || strcmp(model, "none") != 0)
        return false;
    bool has_tunables = *kb_state_config(state, state->best) || *kb_state_config(state, KB_START);
    return !has_tunables || (state->reach > 0 && state->made >= state->reach) ||
           kb_span_starts(kb_span_of(state->phase_reason), "nothing is left");
}

static void draw_phase(const kb_ui *ui, kb_pen *pen)
{
    kb_label word = kb_label_format(" %s ", kb_phase_names[ui->state->phase]);
    for (char *letter = word.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (ui->player)
        word = kb_label_format(" %s ", kb_player_describe(ui->player).text);
    if (is_lesson_open(ui))
        word = (kb_label){" LESSON "};
    kb_pen badge = kb_pen_take_right(pen, kb_text_width(kb_span_of(word.text)));
    badge.background = KB_ROLE_BADGE;
    kb_pen_put(&badge, role_of_phase(ui->state->phase), word.text);
    kb_pen_take_right(pen, 1);
}

static void draw_title(const kb_ui *ui, kb_pen *pen, bool is_wide)
{
    const kb_state *state = ui->state;
    const kb_device_facts *device = kb_state_device(state);
    const kb_settings *settings = ui->player ? &state->settings : ui->session->settings;
    const char *model = kb_setting_string(settings, &kb_option_model);
    /* A recording omits the command or folder of such a model, and its bare kind says little. */
    if (strcmp(model, "folder") == 0 || strcmp(model, "exec") == 0)
        model = "a model";
    kb_pen_background(pen, KB_ROLE_BAR);
    draw_phase(ui, pen);
    if (is_wide)
        kb_pen_put(pen, KB_ROLE_DIM, " kbench-tui ");
    kb_pen_printf(pen, KB_ROLE_ACCENT, " %s", ui->session->task->name);

    int model_width = KB_MIN((int)strlen(model) + 10, kb_pen_room(pen) / 3);
    pen->end -= model_width;
    if (device) {
        kb_pen_put(pen, KB_ROLE_DIM, ui->player ? " recorded on " : " on ");
        kb_pen_fit(pen, KB_ROLE_STRONG, device->name);
    }
    pen->end += model_width;
    kb_pen_put(pen, KB_ROLE_DIM, strcmp(model, "none") == 0 ? " · " : " with ");
    kb_pen_fit(pen, KB_ROLE_TEXT, strcmp(model, "none") == 0 ? "no model" : model);
    if (is_wide && kb_text_width(kb_span_of(ui->session->path)) + 2 < kb_pen_room(pen))
        kb_pen_put_right(pen, KB_ROLE_DIM, ui->session->path);
}

static void draw_best(const kb_ui *ui, kb_pen *pen, bool is_wide)
{
    const kb_state *state = ui->state;
    if (state->best == KB_NONE) {
        kb_pen_put(pen, KB_ROLE_DIM, " no confirmed kernel yet");
        return;
    }
    double time_us = kb_state_candidate(state, state->best)->time_us;
    double share = kb_device_limit_us(kb_state_device(state), ui->session->task) / time_us;
    kb_pen_put(pen, KB_ROLE_DIM, " best ");
    kb_pen_printf(pen, KB_ROLE_BEST, "%s%s", kb_label_time(time_us).text, kb_time_note(state));
    kb_pen_printf(pen, KB_ROLE_STRONG, "  %s",
                  kb_label_speedup(kb_state_speedup(state, state->best)).text);
    kb_pen_put(pen, KB_ROLE_DIM, is_wide ? " the start's speed" : "");
    if (!isfinite(share))
        return;
    kb_pen_printf(pen, KB_ROLE_STRONG, "  %.0f%%", 100 * share);
    kb_pen_put(pen, KB_ROLE_DIM, is_wide ? " of the hardware's limit" : " of limit");
}

static void draw_spending(const kb_state *state, kb_pen *pen, bool is_wide)
{
    kb_label tokens = kb_label_count(state->input_tokens + state->output_tokens);
    if (isfinite(state->cost))
        kb_pen_put_right(pen, KB_ROLE_TEXT, kb_label_format(" $%.2f", state->cost).text);
    if (isfinite(state->input_tokens + state->output_tokens))
        kb_pen_put_right(pen, KB_ROLE_DIM,
                         kb_label_format("  %s %s", tokens.text, is_wide ? "tokens" : "tok").text);
}

/* Returns NaN if there is no time budget, or it has run out. */
static double time_budget_left(const kb_ui *ui)
{
    double time_budget = kb_setting_real(ui->session->settings, &kb_option_time);
    double left = ui->opened_at + time_budget - kb_clock_now();
    return time_budget > 0 && left > 0 ? left : NAN;
}

static double share_done(const kb_ui *ui)
{
    const kb_state *state = ui->state;
    int32_t goal = kb_state_reachable_budget(state);
    if (state->phase == KB_PHASE_FINISHED && !ui->player)
        return 1;
    if (goal != KB_UNLIMITED)
        return goal > 0 ? (double)state->made / goal : 1;
    return 1 - time_budget_left(ui) / kb_setting_real(ui->session->settings, &kb_option_time);
}

static void draw_gauge(kb_pen *pen, double share)
{
    int width = KB_MIN(kb_pen_room(pen) - 2, WIDEST_GAUGE);
    if (width < NARROWEST_GAUGE || !isfinite(share))
        return;
    kb_pen gauge = kb_pen_take_right(pen, width);
    kb_pen_gauge(&gauge, KB_ROLE_ACCENT, (int)(fmin(share, 1) * width), width);
}

static void draw_count(const kb_ui *ui, kb_pen *pen)
{
    const kb_state *state = ui->state;
    int32_t goal = has_run_out(ui) ? state->made : kb_state_reachable_budget(state);
    kb_label count = goal == KB_UNLIMITED || goal == 0
                         ? kb_label_format(" %d", state->made)
                         : kb_label_format(" %d/%d", state->made, goal);
    kb_label worded = kb_label_format("%s tried", count.text);
    bool has_room = (int)strlen(worded.text) < kb_pen_room(pen);
    kb_pen_put_right(pen, KB_ROLE_TEXT, has_room ? worded.text : count.text);
}

static void draw_progress(const kb_ui *ui, kb_pen *pen)
{
    const kb_state *state = ui->state;
    double left = fmin(kb_eta_seconds_left(&ui->eta, state), time_budget_left(ui));
    bool looks_ahead = state->phase == KB_PHASE_RUNNING && left > 0;
    kb_label time = looks_ahead ? kb_label_format("  %s left", kb_label_duration(left).text)
                                : kb_label_format(" in %s", kb_label_duration(state->elapsed).text);
    kb_pen_put_right(pen, KB_ROLE_DIM, time.text);
    draw_count(ui, pen);
    draw_gauge(pen, share_done(ui));
}

void kb_header_draw(kb_ui *ui, kb_area *screen)
{
    bool is_wide = screen->width >= NARROWEST_SCREEN_FOR_WORDS;
    kb_area rows = kb_area_take_top(screen, screen->height >= LEAST_HEIGHT_FOR_FIGURES ? 2 : 1);
    kb_pen title = kb_pen_at(rows, 0);
    draw_title(ui, &title, is_wide);

    kb_pen figures = kb_pen_at(rows, 1);
    kb_pen_take_right(&figures, 1);
    draw_best(ui, &figures, is_wide);
    draw_spending(ui->state, &figures, is_wide);
    if (ui->state->seq > 0)
        draw_progress(ui, &figures);
}

static const char usual_actions[] =
    "faster slower seek fork next-pane edit lines pin restart device zoom "
    "filter hint step ban progress table failures log detach";

static void add_counts(kb_document *out, const kb_ui *ui)
{
    const kb_state *state = ui->state;
    int32_t correct = state->status_counts[KB_STATUS_OK];
    int32_t failed = kb_failure_count(state);
    bool is_worrying = correct + failed >= FEWEST_FOR_A_WARNING &&
                       failed * 100LL >= (int64_t)(correct + failed) * WORRYING_PERCENT;
    if (correct + failed == 0)
        return;
    kb_document_printf(out, KB_ROLE_GOOD, "%d correct", correct);
    if (failed > 0 && is_worrying)
        kb_document_printf(out, KB_ROLE_WARNING,
                           ", %d failed, which is unusually many. Press %s to see why.", failed,
                           kb_ui_key(ui, "failures").text);
    else if (failed > 0)
        kb_document_printf(out, KB_ROLE_DIM, ", %d failed. Failures are normal.", failed);
    kb_document_end_line(out);
}

static bool has_open_step(const kb_state *state)
{
    KB_EACH (chain, state->chains) {
        if (chain->open_steps.count > 0)
            return true;
    }
    return false;
}

static char *explain_finish(const kb_ui *ui)
{
    if (is_lesson_open(ui))
        return kb_format(
            "Step %d of %d. Press %s for the next, or %s to fork this one and edit it.",
            ui->selected, KB_LAST_ID(ui->state->candidates), kb_ui_key(ui, "next").text,
            kb_ui_key(ui, "fork").text);
    if (has_run_out(ui))
        return kb_format(
            "Finished: nothing is left to try. Press %s to see what is slow, %s to edit "
            "it, or %s to export it. To have it rewritten, resume with --model.",
            kb_ui_key(ui, "lines").text, kb_ui_key(ui, "edit").text, kb_ui_key(ui, "export").text);
    if (!ui->player)
        return kb_format("Finished: %s. Press %s to search more, or %s to export.",
                         ui->state->phase_reason, kb_ui_key(ui, "extend").text,
                         kb_ui_key(ui, "export").text);
    const char *ending = has_open_step(ui->state) ? "The search was stopped here, during a step"
                                                  : "The replay ends here";
    return kb_format("%s. Press %s to start over.", ending, kb_ui_key(ui, "pause").text);
}

/* Returns NULL if the phase needs no explanation. The caller frees the text. */
static char *explain_phase(const kb_ui *ui)
{
    const char *reason = ui->state->phase_reason;
    kb_label pause = kb_ui_key(ui, "pause");
    switch (ui->state->phase) {
    case KB_PHASE_STARTING:
        return kb_format("Starting: %s.", reason);
    case KB_PHASE_QUEUED:
        return kb_format("%s. Press %s to move to another device.", reason,
                         kb_ui_key(ui, "device").text);
    case KB_PHASE_RUNNING:
        return *reason ? kb_format("Running: %s.", reason) : NULL;
    case KB_PHASE_PAUSED:
        return *reason ? kb_format("Paused: %s.", reason)
                       : kb_format("Paused. Press %s to continue, or %s to take one step.",
                                   pause.text, kb_ui_key(ui, "step").text);
    case KB_PHASE_WAITING:
        return kb_format("Waiting for replies: %s", reason);
    case KB_PHASE_BLOCKED:
        return kb_format("Blocked until you press %s to try again: %s", pause.text, reason);
    case KB_PHASE_STALLED:
        return kb_format("Stalled, and trying again by itself: %s", reason);
    case KB_PHASE_FINISHED:
        return explain_finish(ui);
    case KB_PHASE_FAILED:
        return kb_format("Failed: %s", reason);
    default:
        return NULL;
    }
}

static kb_document compose_status(const kb_ui *ui, int width)
{
    kb_document status = {0};
    bool is_in_trouble = role_of_phase(ui->state->phase) == KB_ROLE_BAD;
    char *explanation = explain_phase(ui);
    if (ui->notice.text)
        kb_document_add_prose(&status, ui->notice.role, kb_span_of(ui->notice.text), width);
    else if (explanation)
        kb_document_add_prose(&status, is_in_trouble ? KB_ROLE_BAD : KB_ROLE_TEXT,
                              kb_span_of(explanation), width);
    else
        add_counts(&status, ui);
    free(explanation);
    return status;
}

static void draw_status(const kb_ui *ui, kb_area *screen)
{
    kb_document status = compose_status(ui, screen->width - 2);
    int most = KB_MIN(screen->height / SCREEN_ROWS_PER_STATUS_ROW, MOST_STATUS_ROWS);
    kb_area rows = kb_area_take_bottom(screen, KB_MIN(KB_MAX((int)status.lines.count, 1), most));
    kb_area_take_left(&rows, 1);
    kb_document_draw(&status, rows, 0, 0);
    kb_document_free(&status);
}

static const char *label_of_pause(const kb_ui *ui)
{
    if (ui->player && ui->state->phase == KB_PHASE_FINISHED)
        return "start over";
    return kb_ui_is_paused(ui) ? "continue" : "pause";
}

static const char *label_of(const kb_ui *ui, const kb_action *action)
{
    const kb_state *state = ui->state;
    if (strcmp(action->name, "pause") == 0)
        return label_of_pause(ui);
    if (strcmp(action->name, "pin") == 0 && kb_state_candidate(state, ui->selected)->pinned)
        return "unpin";
    if (strcmp(action->name, "back") == 0 && ui->windows.stack.count == 0 &&
        !ui->session->is_nested)
        return "quit";
    if (strcmp(action->name, "open") == 0 && kb_windows_focus(&ui->windows)->opens)
        return kb_windows_focus(&ui->windows)->opens;
    if (strcmp(action->name, "cancel") == 0)
        return "clear filter";
    return strcmp(action->name, "next-pane") == 0 ? "pane" : action->name;
}

static bool is_offered(const kb_ui *ui, const kb_action *action)
{
    KB_EACH (button, ui->buttons) {
        if (button->action == action)
            return true;
    }
    return false;
}

/* Adds the named actions that are available to the bar. Returns false once the bar is full. */
static bool offer(kb_ui *ui, kb_pen *bar, const char *names)
{
    kb_span rest = kb_span_of(names);
    for (kb_span name; kb_span_next_item(&name, &rest, ' ');) {
        const kb_action *action = kb_action_find(name);
        if (!action || is_offered(ui, action) || kb_action_why_unavailable(action, ui))
            continue;
        int start = bar->x;
        kb_label key = kb_keys_describe(&ui->preferences.keys, action, 1);
        if (!kb_draw_key(bar, key.text, label_of(ui, action)))
            return false;
        KB_PUSH(ui->buttons, (kb_button){{start, bar->y, bar->x - start, 1}, action});
    }
    return true;
}

static const char *leading_actions(const kb_ui *ui)
{
    if (is_lesson_open(ui))
        return "next fork";
    if (has_run_out(ui))
        return "edit lines export";
    return ui->state->phase == KB_PHASE_FINISHED && !ui->player ? "extend" : "pause";
}

static void draw_bar(kb_ui *ui, kb_pen *bar)
{
    const kb_view *view = kb_windows_focus(&ui->windows);
    size_t keys = strlen(kb_ui_key(ui, "help").text) + strlen(kb_ui_key(ui, "back").text);
    /* Reserve the right end for help and quit, so that they show on any screen. */
    kb_pen last = kb_pen_take_right(bar, (int)(keys + 2 * strlen("  help ")));
    offer(ui, &last, "help back");
    offer(ui, bar, leading_actions(ui));
    if (kb_filter_is_set(&ui->filter) && ui->windows.stack.count == 0)
        offer(ui, bar, "cancel");
    if (view->sideways)
        kb_draw_key(bar, "←→", view->sideways);
    if (offer(ui, bar, view->actions))
        offer(ui, bar, usual_actions);
}

void kb_footer_draw(kb_ui *ui, kb_area *screen)
{
    kb_pen bar = kb_pen_at(kb_area_take_bottom(screen, 1), 0);
    kb_pen_background(&bar, KB_ROLE_BAR);
    ui->buttons.count = 0;
    if (kb_dialog_is_open(&ui->dialog)) {
        kb_pen line = kb_pen_at(kb_area_take_bottom(screen, 1), 0);
        kb_dialog_draw(&ui->dialog, &line, &bar);
        return;
    }
    draw_bar(ui, &bar);
    draw_status(ui, screen);
}
