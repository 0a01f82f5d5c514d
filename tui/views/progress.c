/* The Progress view: the best's time as a line, over a dot for each correct candidate. */
#include <math.h>
#include <string.h>

#include "tui/ui.h"
#include "tui/widgets/scale.h"

enum {
    LABEL_WIDTH = 8,
    AXIS_ROWS = 2,
    TICK_GAP = 12,
};

typedef struct {
    kb_scale scale; /* Its cells are rows, from the bottom. */
    double seconds; /* At the right edge. */
    int columns;
    KB_ARRAY(kb_id) dots; /* A candidate in each cell, or KB_NONE; row after row. */
    uint64_t version;
} progress_view;

static int column_of(const progress_view *self, double elapsed)
{
    return kb_clamp((int)(elapsed / self->seconds * self->columns), 0, self->columns - 1);
}

static int row_of(const progress_view *self, double time_us)
{
    int cell = (int)floor(kb_scale_position(&self->scale, time_us));
    return self->scale.cells - 1 - kb_clamp(cell, 0, self->scale.cells - 1);
}

/* The scale ends just above the start, since much slower candidates would flatten the line. */
static kb_scale find_scale(const kb_state *state, const double *log_times, int rows)
{
    double least = log_times[state->best];
    double start = fmax(log_times[KB_START], least);
    for (kb_id id = 1; id <= KB_LAST_ID(state->candidates); id++)
        least = KB_MIN(log_times[id], least);
    return kb_scale_make(exp2(least), exp2(start + fmax((start - least) / 5, 0.1)), rows);
}

static void update(progress_view *self, kb_ui *ui, kb_area plot)
{
    const kb_state *state = ui->state;
    const double *log_times = kb_ui_log_times(ui);
    self->scale = find_scale(state, log_times, plot.height);
    /* The axis grows in steps of about a fifth, so that most results leave the dots in place. */
    self->seconds = exp2(ceil(4 * log2(fmax(state->elapsed, 1))) / 4);
    self->columns = plot.width;
    size_t cells = (size_t)plot.width * (size_t)plot.height;
    KB_RESERVE(self->dots, cells);
    memset(self->dots.items, 0, cells * sizeof(kb_id));
    KB_EACH (candidate, state->candidates) {
        double place = kb_scale_place(&self->scale, log_times[candidate->id]);
        if (place >= 0 && place < plot.height)
            self->dots.items[(plot.height - 1 - (int)place) * plot.width +
                             column_of(self, candidate->elapsed)] = candidate->id;
    }
}

static void put(kb_area area, int column, int row, kb_role role, const char *glyph)
{
    kb_pen pen = kb_pen_at(area, row);
    pen.x += column;
    kb_pen_try(&pen, role, glyph);
}

static void draw_dots(const progress_view *self, kb_area plot)
{
    for (int cell = 0; cell < plot.width * plot.height; cell++) {
        if (self->dots.items[cell] != KB_NONE)
            put(plot, cell % plot.width, cell / plot.width, KB_ROLE_PLOT, "•");
    }
}

static void draw_drop(kb_area plot, int column, int from, int to)
{
    for (int row = KB_MIN(from, to) + 1; row < KB_MAX(from, to); row++)
        put(plot, column, row, KB_ROLE_BEST, "│");
    put(plot, column, from, KB_ROLE_BEST, from < to ? "╮" : "╯");
    put(plot, column, to, KB_ROLE_BEST, from < to ? "╰" : "╭");
}

static void draw_best_line(const progress_view *self, const kb_state *state, kb_area plot)
{
    size_t next = 0;
    int row = -1;
    for (int column = 0; column <= column_of(self, state->elapsed); column++) {
        int before = row;
        for (; next < state->milestones.count; next++) {
            const kb_milestone *milestone = &state->milestones.items[next];
            if (column_of(self, milestone->elapsed) > column)
                break;
            if (milestone->device == state->device)
                row = row_of(self, milestone->time_us);
            before = before < 0 ? row : before;
        }
        if (row == before)
            put(plot, column, row, KB_ROLE_BEST, "─");
        else
            draw_drop(plot, column, before, row);
    }
    put(plot, column_of(self, state->elapsed), row, KB_ROLE_BEST, "★");
}

static void draw_time_axis(const progress_view *self, kb_area labels)
{
    for (int row = 0; row < labels.height; row++)
        put(labels, LABEL_WIDTH - 1, row, KB_ROLE_BORDER, "│");
    double tick = kb_scale_next_tick(&self->scale, kb_scale_time(&self->scale, 0), 0.01);
    while (kb_scale_cell(&self->scale, tick) >= 0) {
        kb_pen pen = kb_pen_at(labels, row_of(self, tick));
        kb_pen_column(&pen, KB_ROLE_DIM, LABEL_WIDTH - 2, kb_scale_label(tick).text);
        kb_pen_put(&pen, KB_ROLE_BORDER, " ┤");
        tick = kb_scale_next_tick(&self->scale, tick, 2);
    }
}

static void draw_clock_axis(const progress_view *self, kb_area axis)
{
    static const int steps[] = {1, 2, 5, 10, 30, 60, 120, 300, 600, 1800};
    double least = self->seconds / self->columns * TICK_GAP;
    double step = ceil(least / 3600) * 3600;
    for (size_t i = KB_COUNT(steps); i-- > 0 && steps[i] >= least;)
        step = steps[i];
    kb_pen line = kb_pen_at(axis, 0);
    kb_pen_repeat(&line, KB_ROLE_BORDER, "─", axis.width);
    for (int tick = 0; tick * step < self->seconds; tick++) {
        put(axis, column_of(self, tick * step), 0, KB_ROLE_BORDER, "┬");
        put(axis, column_of(self, tick * step), 1, KB_ROLE_DIM,
            kb_label_duration(tick * step).text);
    }
}

static void draw_selection(const progress_view *self, const kb_ui *ui, kb_view_frame *frame,
                           kb_area plot)
{
    const kb_candidate *selected = kb_state_candidate(ui->state, ui->selected);
    if (!(selected->time_us > 0))
        return;
    if (kb_scale_cell(&self->scale, selected->time_us) >= 0)
        put(plot, column_of(self, selected->elapsed), row_of(self, selected->time_us),
            KB_ROLE_ACCENT, "▲");
    kb_label facts = kb_label_format("#%d, %s%s, made after %s", selected->id,
                                     kb_label_time(selected->time_us).text, kb_time_note(ui->state),
                                     kb_label_duration(selected->elapsed).text);
    kb_view_frame_legend(frame, KB_ROLE_ACCENT, "▲", facts.text);
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    progress_view *self = payload;
    kb_area plot = frame->area;
    kb_area axis = kb_area_take_bottom(&plot, AXIS_ROWS);
    kb_area labels = kb_area_take_left(&plot, LABEL_WIDTH);
    kb_area_take_left(&axis, LABEL_WIDTH);
    if (ui->state->best == KB_NONE || plot.width == 0 || plot.height == 0) {
        kb_view_frame_placeholder(frame, "Nothing is confirmed yet.");
        *self = (progress_view){.dots = self->dots};
        return;
    }
    if (kb_ui_has_changed(ui, &self->version) || self->columns != plot.width ||
        self->scale.cells != plot.height)
        update(self, ui, plot);
    kb_view_frame_caption(frame, KB_ROLE_DIM,
                          kb_label_format("%stime, log scale; lower is faster",
                                          kb_time_kind(kb_state_device(ui->state)))
                              .text);
    kb_view_frame_legend(frame, KB_ROLE_BEST, "─", "best so far");
    kb_view_frame_legend(frame, KB_ROLE_PLOT, "•", "correct");
    draw_time_axis(self, labels);
    draw_clock_axis(self, axis);
    draw_dots(self, plot);
    draw_best_line(self, ui->state, plot);
    draw_selection(self, ui, frame, plot);
}

/* Selects the nearest candidate in that direction that was once the best. */
static void select_next_best(kb_ui *ui, int direction)
{
    const kb_state *state = ui->state;
    kb_id nearest = KB_NONE;
    KB_EACH (milestone, state->milestones) {
        kb_id id = kb_state_trial(state, milestone->trial)->candidate;
        bool is_nearer = nearest == KB_NONE || (nearest - id) * direction > 0;
        if (milestone->device == state->device && (id - ui->selected) * direction > 0 && is_nearer)
            nearest = id;
    }
    kb_ui_select(ui, nearest);
}

static bool handle(void *payload, kb_ui *ui, const kb_input *input)
{
    const progress_view *self = payload;
    kb_area plot = {LABEL_WIDTH, 0, self->columns, self->scale.cells};
    if (input->kind == KB_INPUT_SIDEWAYS || input->kind == KB_INPUT_MOVE)
        select_next_best(ui, input->amount < 0 ? -1 : 1);
    else if (input->kind == KB_INPUT_CLICK && kb_area_holds(plot, input->x, input->y))
        kb_ui_select(ui, self->dots.items[input->y * plot.width + input->x - plot.x]);
    return false;
}

static void release(void *payload)
{
    progress_view *self = payload;
    free(self->dots.items);
}

const kb_view kb_progress_view = {
    .title = "Progress",
    .sideways = "former bests",
    .actions = "open",
    .size = sizeof(progress_view),
    .draw = draw,
    .handle = handle,
    .release = release,
};
