/* The Histogram view: how the candidates' times are spread, and how many failed in each way. */
#include <math.h>
#include <string.h>

#include "tui/ui.h"
#include "tui/widgets/scale.h"

enum {
    MOST_BARS = 128,
    NARROWEST_FOR_WIDE_BARS = 64,
    AXIS_ROWS = 3, /* The axis, its labels, and the failures. */
    TICK_GAP = 8,
    EIGHTHS = 8,
};

typedef struct {
    kb_scale scale;
    int32_t counts[MOST_BARS];
    kb_id fastest[MOST_BARS];
    int32_t tallest; /* 0 while no candidate has a time. */
    int bar_width;
    uint64_t version;
    double baseline_us;
} histogram_view;

/* A candidate without a time has NaN, which these comparisons skip. */
static void find_scale(histogram_view *self, const double *log_times, kb_id last, int bars)
{
    double least = self->baseline_us > 0 ? log2(self->baseline_us) : INFINITY;
    double most = log2(self->baseline_us);
    for (kb_id id = 1; id <= last; id++) {
        least = KB_MIN(log_times[id], least);
        most = KB_MAX(log_times[id], most);
    }
    self->scale =
        least <= most ? kb_scale_make(exp2(least), exp2(most), bars) : (kb_scale){0, 1, bars};
}

static void count(histogram_view *self, const double *log_times, kb_id last)
{
    const kb_scale scale = self->scale;
    memset(self->counts, 0, sizeof self->counts);
    self->tallest = 0;
    for (kb_id id = 1; id <= last; id++) {
        double place = kb_scale_place(&scale, log_times[id]);
        if (!(place >= 0 && place < scale.cells))
            continue;
        int bar = (int)place;
        if (self->counts[bar]++ == 0 || log_times[id] < log_times[self->fastest[bar]])
            self->fastest[bar] = id;
        self->tallest = KB_MAX(self->tallest, self->counts[bar]);
    }
}

/* Returns 0 if no baseline was timed, or the best's details are not loaded yet. */
static double baseline_of(const kb_ui *ui)
{
    kb_text_id text = kb_verdict_of(ui->state, ui->state->best)->details;
    kb_details details = kb_parse_details(kb_loader_text(ui->loader, text));
    double baseline_us = details.baseline_us;
    kb_details_free(&details);
    return baseline_us;
}

static void update(histogram_view *self, kb_ui *ui, int width)
{
    self->bar_width = width < NARROWEST_FOR_WIDE_BARS ? 1 : 2 + width / (2 * MOST_BARS);
    int bars = kb_clamp(width / self->bar_width, 1, MOST_BARS);
    double baseline_us = baseline_of(ui);
    if (!kb_ui_has_changed(ui, &self->version) && self->scale.cells == bars &&
        self->baseline_us == baseline_us)
        return;
    self->baseline_us = baseline_us;
    find_scale(self, kb_ui_log_times(ui), KB_LAST_ID(ui->state->candidates), bars);
    count(self, kb_ui_log_times(ui), KB_LAST_ID(ui->state->candidates));
}

static int bar_of(const histogram_view *self, const kb_state *state, kb_id candidate)
{
    return kb_scale_cell(&self->scale, kb_state_candidate(state, candidate)->time_us);
}

static void draw_bars(const histogram_view *self, const kb_ui *ui, kb_area area)
{
    int best = bar_of(self, ui->state, ui->state->best);
    int selected = bar_of(self, ui->state, ui->selected);
    for (int row = 0; row < area.height; row++) {
        kb_pen pen = kb_pen_at(area, area.height - 1 - row);
        for (int bar = 0; bar < self->scale.cells; bar++) {
            int height =
                (int)ceil((double)self->counts[bar] / self->tallest * area.height * EIGHTHS);
            kb_role role = bar == selected ? KB_ROLE_STRONG : KB_ROLE_PLOT;
            kb_pen_repeat(&pen, bar == best ? KB_ROLE_BEST : role,
                          kb_glyph_bar(height - row * EIGHTHS), self->bar_width);
        }
    }
}

static void draw_mark(const histogram_view *self, kb_area axis, double time_us, kb_role role,
                      const char *glyph)
{
    if (kb_scale_cell(&self->scale, time_us) < 0)
        return;
    kb_pen pen = kb_pen_at(axis, 0);
    pen.x += (int)(kb_scale_position(&self->scale, time_us) * self->bar_width);
    kb_pen_put(&pen, role, glyph);
}

static void draw_ticks(const histogram_view *self, kb_area axis)
{
    kb_scale columns = {self->scale.low, self->scale.high, self->scale.cells * self->bar_width};
    double tick = kb_scale_next_tick(&columns, kb_scale_time(&columns, 0), 0.01);
    for (int column; (column = kb_scale_cell(&columns, tick)) >= 0;) {
        kb_pen label = kb_pen_at(axis, 1);
        label.x += column;
        if (kb_pen_try(&label, KB_ROLE_DIM, kb_scale_label(tick).text))
            draw_mark(self, axis, tick, KB_ROLE_BORDER, "┬");
        tick = kb_scale_next_tick(&columns, tick, TICK_GAP);
    }
}

static void draw_axis(const histogram_view *self, const kb_ui *ui, kb_area axis)
{
    const kb_candidate *rows = ui->state->candidates.items;
    kb_pen line = kb_pen_at(axis, 0);
    kb_pen_repeat(&line, KB_ROLE_BORDER, "─", self->scale.cells * self->bar_width);
    draw_ticks(self, axis);
    draw_mark(self, axis, self->baseline_us, KB_ROLE_USER, "B");
    draw_mark(self, axis, rows[KB_START].time_us, KB_ROLE_STRONG, "S");
    draw_mark(self, axis, rows[ui->state->best].time_us, KB_ROLE_BEST, "★");
    if (ui->selected != ui->state->best)
        draw_mark(self, axis, rows[ui->selected].time_us, KB_ROLE_ACCENT, "▲");
}

static void draw_failures(const kb_state *state, kb_pen *pen)
{
    if (kb_failure_count(state) == 0) {
        kb_pen_put(pen, KB_ROLE_DIM, "no failures");
        return;
    }
    kb_buffer text = {0};
    for (size_t status = KB_STATUS_OK + 1; status < KB_STATUS_COUNT; status++) {
        if (state->status_counts[status] > 0)
            kb_buffer_printf(&text, "%s%s %s", text.size > 0 ? "  " : "",
                             kb_label_count(state->status_counts[status]).text,
                             kb_status_names[status]);
    }
    kb_pen_put(pen, KB_ROLE_BAD, "× ");
    kb_pen_fit(pen, KB_ROLE_DIM, kb_buffer_text(&text));
    kb_buffer_free(&text);
}

static void draw_borders(const histogram_view *self, const kb_ui *ui, kb_view_frame *frame)
{
    int bar = bar_of(self, ui->state, ui->selected);
    if (frame->has_focus && bar >= 0)
        kb_view_frame_caption(
            frame, KB_ROLE_DIM,
            kb_label_format("%d near %s%s", self->counts[bar],
                            kb_label_time(kb_scale_time(&self->scale, bar + 0.5)).text,
                            kb_time_note(ui->state))
                .text);
    else
        kb_view_frame_caption(
            frame, KB_ROLE_DIM,
            kb_label_format("%stime, log scale", kb_time_kind(kb_state_device(ui->state))).text);
    kb_view_frame_legend(frame, KB_ROLE_BEST, "★", "best");
    kb_view_frame_legend(frame, KB_ROLE_STRONG, "S", "start");
    if (self->baseline_us > 0)
        kb_view_frame_legend(frame, KB_ROLE_USER, "B", "baseline");
    kb_view_frame_legend(frame, KB_ROLE_ACCENT, "▲", "selected");
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    histogram_view *self = payload;
    update(self, ui, frame->area.width);
    draw_borders(self, ui, frame);
    kb_area bars = frame->area;
    kb_area axis = kb_area_take_bottom(&bars, AXIS_ROWS);
    kb_pen failures = kb_pen_at(axis, AXIS_ROWS - 1);
    if (self->tallest == 0) {
        kb_view_frame_placeholder(frame, "Nothing has been timed yet.");
        return;
    }
    draw_bars(self, ui, bars);
    draw_axis(self, ui, axis);
    if (self->bar_width > 1)
        kb_pen_put_right(&frame->caption, KB_ROLE_DIM,
                         kb_label_format(" the tallest bar counts %d ", self->tallest).text);
    draw_failures(ui->state, &failures);
}

/* Filters by a bar, or clears the filter if that bar is the filter already. */
static void choose(const histogram_view *self, kb_ui *ui, int bar)
{
    if (bar < 0 || bar >= self->scale.cells || self->counts[bar] == 0)
        return;
    double most_us = kb_scale_time(&self->scale, bar + 1);
    bool was_chosen = ui->filter.most_us == most_us;
    kb_filter_clear(&ui->filter);
    if (!was_chosen)
        ui->filter = (kb_filter){.least_us = kb_scale_time(&self->scale, bar), .most_us = most_us};
    kb_ui_refilter(ui);
    kb_ui_select(ui, self->fastest[bar]);
}

static void select_next_bar(const histogram_view *self, kb_ui *ui, int direction)
{
    int bar = bar_of(self, ui->state, ui->selected) + direction;
    while (bar >= 0 && bar < self->scale.cells && self->counts[bar] == 0)
        bar += direction;
    if (bar < 0 || bar >= self->scale.cells)
        return;
    if (ui->filter.most_us > 0)
        choose(self, ui, bar);
    kb_ui_select(ui, self->fastest[bar]);
}

static bool handle(void *payload, kb_ui *ui, const kb_input *input)
{
    const histogram_view *self = payload;
    if (input->kind == KB_INPUT_SIDEWAYS || input->kind == KB_INPUT_MOVE)
        select_next_bar(self, ui, input->amount < 0 ? -1 : 1);
    else if (input->kind == KB_INPUT_CLICK)
        choose(self, ui, input->x / self->bar_width);
    else if (input->kind == KB_INPUT_OPEN)
        choose(self, ui, bar_of(self, ui->state, ui->selected));
    return true;
}

const kb_view kb_histogram_view = {
    .title = "Histogram",
    .sideways = "bar",
    .opens = "filter by it",
    .actions = "open failures",
    .size = sizeof(histogram_view),
    .draw = draw,
    .handle = handle,
};
