/* The Roofline view: how near the start, the best and the selection come to what the device allows,
 * at one timed size. Both axes are logarithmic. A task that names no flops has only the roof of
 * the memory, and is drawn as bytes a second over bytes. */
#include <math.h>

#include "tui/ui.h"

/* These are in powers of ten. */
#define ROOM_AT_SIDES 0.7
#define ROOM_ABOVE 0.15
#define ROOM_BELOW 0.3
#define LEAST_SPAN 1.0

enum {
    LABEL_WIDTH = 13,
    AXIS_ROWS = 2,
    POINT_COUNT = 3,
    LEAST_PLOT_ROWS = 4,
    TICK_ROWS = 2,
    TICK_COLUMNS = 8,
};

typedef struct {
    int sizes_skipped; /* How many timed sizes the shown one lies after the weightiest. */
} roofline_view;

typedef struct {
    const char *name;
    const char *glyph;
    kb_role role;
    kb_id candidate;
    double time_us; /* At the shown size; NaN if it has none. */
} point;

typedef struct {
    double low; /* Both are logarithms to the base 10. */
    double high;
} range;

typedef struct {
    bool has_flops;
    double work;      /* In flops, or else in bytes. */
    double place;     /* On the x axis: flops a byte, or else bytes. */
    double bandwidth; /* In bytes a second. */
    double peak;      /* Of work a second. */
    range x;
    range y;
    kb_area area;
} chart;

static double roof_at(const chart *plot, double place)
{
    return plot->has_flops ? fmin(plot->peak, plot->bandwidth * place) : plot->peak;
}

static double rate_of(const chart *plot, const point *shown)
{
    return 1e6 * plot->work / shown->time_us;
}

static kb_label label_of_amount(double amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    for (; amount >= 999.5 && prefix + 1 < KB_COUNT(prefixes); prefix++)
        amount /= 1000;
    return kb_label_format("%.3g%s%s%s", amount, *unit ? " " : "", prefixes[prefix], unit);
}

static kb_label label_of_rate(const chart *plot, double rate)
{
    return label_of_amount(rate, plot->has_flops ? "FLOP/s" : "B/s");
}

static chart chart_of(const kb_ui *ui, const kb_size *size, const point points[POINT_COUNT])
{
    const kb_device_facts *device = kb_state_device(ui->state);
    double bytes = size->bytes > 0 ? size->bytes : (double)size->footprint;
    chart plot = {false, bytes, bytes, device->copy_bandwidth, .peak = device->copy_bandwidth};
    double peak_flops = kb_device_peak_flops(device, ui->session->task);
    if (size->flops > 0 && peak_flops > 0)
        plot = (chart){true, size->flops, size->flops / bytes, plot.bandwidth, .peak = peak_flops};

    double place = log10(plot.place);
    double ridge = plot.has_flops ? log10(plot.peak / plot.bandwidth) : place;
    plot.x = (range){fmin(place, ridge) - ROOM_AT_SIDES, fmax(place, ridge) + ROOM_AT_SIDES};
    plot.y = (range){log10(roof_at(&plot, plot.place)) - LEAST_SPAN, log10(plot.peak) + ROOM_ABOVE};
    for (const point *shown = points; shown < points + POINT_COUNT; shown++) {
        plot.y.low = fmin(plot.y.low, log10(rate_of(&plot, shown)) - ROOM_BELOW);
        plot.y.high = fmax(plot.y.high, log10(rate_of(&plot, shown)) + ROOM_ABOVE);
    }
    return plot;
}

/* The cell may lie outside the range, by one at most. */
static int cell_of(range axis, int cells, double value)
{
    double cell = floor((log10(value) - axis.low) / (axis.high - axis.low) * cells);
    return (int)fmin(fmax(cell, -1), cells);
}

static int row_of(const chart *plot, double rate)
{
    return plot->area.height - 1 - cell_of(plot->y, plot->area.height, rate);
}

static kb_pen pen_at(kb_area area, int column, int row)
{
    kb_pen pen = kb_pen_at(area, row);
    pen.x += column;
    return pen;
}

static void draw_roof(const chart *plot)
{
    for (int column = 0; column < plot->area.width; column++) {
        double place =
            plot->x.low + (column + 0.5) / plot->area.width * (plot->x.high - plot->x.low);
        double roof = roof_at(plot, pow(10, place));
        kb_pen pen = pen_at(plot->area, column, row_of(plot, roof));
        kb_pen_put(&pen, KB_ROLE_PLOT, roof < plot->peak ? "•" : "━");
    }
}

/* Ticks stand at 1, 2 and 5 times a power of ten, or only at the powers if those would crowd. */
static double next_tick(range axis, int cells, int gap, double after)
{
    double cells_a_decade = cells / (axis.high - axis.low);
    double power = pow(10, floor(log10(after) + 1e-6));
    if (cells_a_decade < 3 * gap)
        return power * pow(10, ceil(gap / cells_a_decade));
    if (after < 1.9 * power)
        return 2 * power;
    return after < 4.9 * power ? 5 * power : 10 * power;
}

static void draw_rate_axis(const chart *plot, kb_area labels)
{
    kb_area rule = labels;
    kb_area_take_left(&rule, LABEL_WIDTH - 1);
    kb_draw_vertical_rule(rule);
    double tick = pow(10, floor(plot->y.low));
    while (log10(tick) < plot->y.high) {
        kb_pen pen = kb_pen_at(labels, row_of(plot, tick));
        kb_pen_column(&pen, KB_ROLE_DIM, LABEL_WIDTH - 2, label_of_rate(plot, tick).text);
        kb_pen_put(&pen, KB_ROLE_BORDER, " ┤");
        tick = next_tick(plot->y, labels.height, TICK_ROWS, tick);
    }
}

static void draw_place_axis(const chart *plot, kb_area axis)
{
    kb_pen name = kb_pen_at(kb_area_take_left(&axis, LABEL_WIDTH), 1);
    kb_pen_put(&name, KB_ROLE_DIM, plot->has_flops ? "flops a byte" : "bytes");
    kb_pen line = kb_pen_at(axis, 0);
    kb_pen_repeat(&line, KB_ROLE_BORDER, "─", axis.width);
    double tick = pow(10, floor(plot->x.low));
    while (log10(tick) < plot->x.low)
        tick = next_tick(plot->x, axis.width, TICK_COLUMNS, tick);
    while (log10(tick) < plot->x.high) {
        int column = KB_MAX(cell_of(plot->x, axis.width, tick), 0);
        kb_pen mark = pen_at(axis, column, 0);
        kb_pen_put(&mark, KB_ROLE_BORDER, "┬");
        kb_pen number = pen_at(axis, column, 1);
        kb_pen_try(&number, KB_ROLE_DIM, label_of_amount(tick, "").text);
        tick = next_tick(plot->x, axis.width, TICK_COLUMNS, tick);
    }
}

/* All the points do the same work, so they share a column. Those in one row stand side by side. */
static void draw_points(const chart *plot, const point points[POINT_COUNT])
{
    int column = cell_of(plot->x, plot->area.width, plot->place);
    for (int row = 0; row < plot->area.height; row++) {
        kb_pen pen = pen_at(plot->area, column, row);
        if (row > row_of(plot, roof_at(plot, plot->place))) {
            kb_pen guide = pen;
            kb_pen_put(&guide, KB_ROLE_BORDER, "│");
        }
        for (const point *shown = points; shown < points + POINT_COUNT; shown++) {
            if (shown->time_us > 0 && row_of(plot, rate_of(plot, shown)) == row)
                kb_pen_printf(&pen, shown->role, "%s #%d ", shown->glyph, shown->candidate);
        }
    }
}

static void draw_figures(const chart *plot, const kb_ui *ui, const point *shown, kb_pen pen)
{
    kb_pen_column(&pen, shown->role, -18,
                  kb_label_format("%s %s #%d", shown->glyph, shown->name, shown->candidate).text);
    if (!(shown->time_us > 0)) {
        kb_pen_put(&pen, KB_ROLE_DIM, "has no time at this size");
        return;
    }
    double rate = rate_of(plot, shown);
    kb_pen_column(&pen, KB_ROLE_TEXT, 9, kb_label_time(shown->time_us).text);
    kb_pen_put(&pen, KB_ROLE_DIM, kb_time_note(ui->state));
    kb_pen_column(&pen, KB_ROLE_TEXT, 15, label_of_rate(plot, rate).text);
    kb_pen_printf(&pen, KB_ROLE_STRONG, " %5.3g%%",
                  round(1000 * rate / roof_at(plot, plot->place)) / 10);
    kb_pen_put(&pen, KB_ROLE_DIM, " of the roof");
}

static void draw_chart(chart *plot, const kb_ui *ui, const point points[POINT_COUNT],
                       kb_view_frame *frame)
{
    plot->area = frame->area;
    kb_area figures = kb_area_take_bottom(&plot->area, POINT_COUNT);
    for (int i = 0; i < POINT_COUNT && points[i].candidate; i++)
        draw_figures(plot, ui, &points[i], kb_pen_at(figures, i));
    kb_area axis = kb_area_take_bottom(&plot->area, AXIS_ROWS);
    kb_area labels = kb_area_take_left(&plot->area, LABEL_WIDTH);
    kb_label memory = kb_label_format("memory, %s", label_of_amount(plot->bandwidth, "B/s").text);
    kb_label arithmetic = kb_label_format("arithmetic, %s", label_of_rate(plot, plot->peak).text);
    kb_view_frame_legend(frame, KB_ROLE_PLOT, plot->has_flops ? "•" : "━", memory.text);
    if (plot->has_flops)
        kb_view_frame_legend(frame, KB_ROLE_PLOT, "━", arithmetic.text);
    if (plot->area.height < LEAST_PLOT_ROWS || plot->area.width < TICK_COLUMNS)
        return;
    draw_rate_axis(plot, labels);
    draw_place_axis(plot, axis);
    draw_roof(plot);
    draw_points(plot, points);
}

static size_t choose_size(const roofline_view *self, const kb_ui *ui)
{
    const kb_task *task = ui->session->task;
    size_t timed[KB_MAX_SIZES] = {0};
    int count = 0;
    int weightiest = 0;
    for (size_t i = 0; i < task->sizes.count; i++) {
        if (!kb_device_times_size(kb_state_device(ui->state), task, i))
            continue;
        timed[count] = i;
        if (task->sizes.items[i].weight >= task->sizes.items[timed[weightiest]].weight)
            weightiest = count;
        count++;
    }
    count = KB_MAX(count, 1);
    return timed[(weightiest + self->sizes_skipped % count + count) % count];
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    const kb_state *state = ui->state;
    const kb_device_facts *device = kb_state_device(state);
    if (ui->selected == KB_NONE || !device) {
        kb_view_frame_placeholder(frame, "Nothing has been timed yet.");
        return;
    }
    size_t index = choose_size(payload, ui);
    const kb_size *size = &ui->session->task->sizes.items[index];
    point points[POINT_COUNT] = {
        {"start", "●", KB_ROLE_TEXT, .candidate = KB_START},
        {"selection", "▲", KB_ROLE_ACCENT, .candidate = ui->selected},
        {"best", "★", KB_ROLE_BEST, .candidate = state->best},
    };
    for (point *shown = points; shown < points + POINT_COUNT; shown++) {
        kb_id trial = kb_state_candidate(state, shown->candidate)->trial;
        shown->time_us = kb_state_measurement(state, trial, state->device, index)->time_us;
    }
    chart plot = chart_of(ui, size, points);
    if (!(plot.bandwidth > 0) || !isfinite(plot.x.high - plot.x.low + plot.y.high - plot.y.low)) {
        kb_view_frame_placeholder(frame,
                                  "A roofline needs the rates of a GPU, or of the sim device.");
        return;
    }
    kb_view_frame_caption(frame, KB_ROLE_DIM,
                          kb_label_format("at %s; higher is faster", size->label).text);
    draw_chart(&plot, ui, points, frame);
}

static bool handle(void *payload, KB_UNUSED kb_ui *ui, const kb_input *input)
{
    roofline_view *self = payload;
    if (input->kind == KB_INPUT_SIDEWAYS)
        self->sizes_skipped += input->amount;
    return input->kind == KB_INPUT_SIDEWAYS;
}

const kb_view kb_roofline_view = {
    .title = "Roofline",
    .sideways = "size",
    .actions = "next lines versus",
    .size = sizeof(roofline_view),
    .draw = draw,
    .handle = handle,
};
