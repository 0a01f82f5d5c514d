/* The Table view: every candidate that passes the filter, sorted by any column. */
#include <string.h>

#include "tui/ui.h"

typedef enum {
    BY_ID,
    BY_STATUS,
    BY_TIME,
    BY_CHAIN,
    BY_PARENT,
    BY_ORIGIN,
    BY_REGISTERS,
    COLUMN_COUNT,
} column;

enum {
    SPEEDUP_WIDTH = 9,
    DIGIT_BITS = 11,
    DIGIT_COUNT = 1 << DIGIT_BITS,
    KEY_SHIFT = 32,
};

static const struct {
    const char *name;
    int width;
} columns[COLUMN_COUNT] = {
    {"#", -8},     {"status", -13}, {"time", 9}, {"chain", 7},
    {"parent", 8}, {"origin", 8},   {"regs", 6},
};

typedef struct {
    KB_ARRAY(uint64_t) rows; /* The sort key in the high half, and the candidate in the low. */
    KB_ARRAY(uint64_t) spare;
    kb_list list;
    int sort_offset; /* The sorted column, counted from BY_TIME so that 0 is the default. */
    bool is_reversed;
    uint64_t version;
    kb_id shown;
} table_view;

static column sorted_by(const table_view *self)
{
    return (column)((BY_TIME + self->sort_offset) % COLUMN_COUNT);
}

static kb_id candidate_at(const table_view *self, int row)
{
    return (kb_id)(uint32_t)self->rows.items[row];
}

/* Returns UINT32_MAX for no value. Positive floats sort in the same order as their bits. */
static uint32_t key_of(const kb_state *state, const kb_candidate *candidate, column by)
{
    union {
        float value;
        uint32_t bits;
    } time = {(float)candidate->time_us};
    if (by == BY_TIME)
        return time.value > 0 ? time.bits : UINT32_MAX;
    if (by == BY_REGISTERS)
        return (uint32_t)kb_verdict_of(state, candidate->id)->registers;
    const int32_t plain[COLUMN_COUNT] = {
        [BY_ID] = candidate->id,
        [BY_STATUS] = (int32_t)candidate->status,
        [BY_CHAIN] = candidate->chain,
        [BY_PARENT] = candidate->parent,
        [BY_ORIGIN] = (int32_t)candidate->origin,
    };
    return (uint32_t)plain[by];
}

/* One pass of a radix sort. With 100,000 rows, qsort() would take longer than a frame may. */
static void sort_by_digit(table_view *self, int shift)
{
    uint32_t starts[DIGIT_COUNT + 1] = {0};
    KB_EACH (row, self->rows)
        starts[(*row >> shift) % DIGIT_COUNT + 1]++;
    for (int digit = 1; digit < DIGIT_COUNT; digit++)
        starts[digit] += starts[digit - 1];
    KB_EACH (row, self->rows)
        self->spare.items[starts[(*row >> shift) % DIGIT_COUNT]++] = *row;
    memcpy(self->rows.items, self->spare.items, self->rows.count * sizeof(uint64_t));
}

/* Candidates without a value come last in either order. */
static void sort(table_view *self, kb_ui *ui)
{
    const kb_state *state = ui->state;
    const bool *passes = kb_ui_passes(ui);
    KB_RESERVE(self->rows, state->candidates.count);
    KB_RESERVE(self->spare, state->candidates.count);
    self->rows.count = 0;
    for (kb_id id = 1; id <= KB_LAST_ID(state->candidates); id++) {
        if (passes && !passes[id])
            continue;
        uint32_t key = key_of(state, kb_state_candidate(state, id), sorted_by(self));
        if (self->is_reversed && key != UINT32_MAX)
            key = UINT32_MAX - 1 - key;
        self->rows.items[self->rows.count++] = (uint64_t)key << KEY_SHIFT | (uint32_t)id;
    }
    for (int shift = KEY_SHIFT; shift < 64; shift += DIGIT_BITS)
        sort_by_digit(self, shift);
}

static void update(table_view *self, kb_ui *ui, int height)
{
    bool is_stale = kb_ui_has_changed(ui, &self->version);
    bool has_changed = is_stale || self->shown != ui->selected;
    if (is_stale)
        sort(self, ui);
    for (int row = 0; has_changed && row < (int)self->rows.count; row++) {
        if (candidate_at(self, row) == ui->selected)
            self->list.cursor = row;
    }
    self->shown = ui->selected;
    kb_list_fit(&self->list, (int)self->rows.count, height);
}

static int width_of(column which)
{
    return abs(columns[which].width) + (which == BY_TIME ? SPEEDUP_WIDTH : 0);
}

static void draw_heading(const table_view *self, kb_pen *pen, const kb_state *state)
{
    kb_label noted =
        kb_label_format("%s time", kb_time_note(state) + (*kb_time_note(state) == ' '));
    for (column which = 0; which < COLUMN_COUNT; which++) {
        bool is_sorted = which == sorted_by(self);
        const char *arrow = self->is_reversed ? "▼" : "▲";
        const char *name =
            which == BY_TIME && *kb_time_note(state) ? noted.text : columns[which].name;
        kb_pen_column(pen, is_sorted ? KB_ROLE_ACCENT : KB_ROLE_DIM, columns[which].width,
                      kb_label_format("%s%s", is_sorted ? arrow : "", name).text);
        if (which == BY_TIME)
            kb_pen_column(pen, KB_ROLE_DIM, SPEEDUP_WIDTH, "speed-up");
    }
    kb_pen_put(pen, KB_ROLE_DIM, "  about");
}

static void draw_number(kb_pen *pen, column which, const char *prefix, int32_t number)
{
    kb_pen_column(pen, KB_ROLE_TEXT, columns[which].width,
                  number > 0 ? kb_label_format("%s%d", prefix, number).text : "");
}

static void draw_row(kb_pen *pen, const kb_ui *ui, kb_id id)
{
    const kb_state *state = ui->state;
    const kb_candidate *candidate = kb_state_candidate(state, id);
    kb_badge badge = kb_badge_of(state, id);
    draw_number(pen, BY_ID, "#", id);
    kb_pen_column(pen, badge.role, columns[BY_STATUS].width,
                  kb_label_format("%s %s", badge.glyph, badge.word).text);
    kb_pen_column(pen, id == state->best ? KB_ROLE_BEST : KB_ROLE_TEXT, columns[BY_TIME].width,
                  kb_label_time(candidate->time_us).text);
    kb_pen_column(pen, KB_ROLE_DIM, SPEEDUP_WIDTH,
                  kb_label_speedup(kb_state_speedup(state, id)).text);
    draw_number(pen, BY_CHAIN, "", candidate->chain);
    draw_number(pen, BY_PARENT, "#", candidate->parent);
    kb_pen_column(pen, candidate->origin == KB_ORIGIN_USER ? KB_ROLE_USER : KB_ROLE_TEXT,
                  columns[BY_ORIGIN].width, kb_candidate_maker(candidate));
    draw_number(pen, BY_REGISTERS, "", kb_verdict_of(state, id)->registers);
    kb_pen_space(pen, 2);
    if (candidate->origin == KB_ORIGIN_TUNER && !kb_has_failed(candidate))
        kb_pen_fit(pen, KB_ROLE_TEXT, kb_state_config(state, id));
    else
        kb_draw_summary(pen, state, ui->loader, id);
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    table_view *self = payload;
    const kb_list *list = &self->list;
    int height = frame->area.height - 1;
    update(self, ui, height);
    kb_label count =
        kb_label_format("%d of %d candidates", list->count, KB_LAST_ID(ui->state->candidates));
    kb_view_frame_caption(frame, KB_ROLE_DIM, count.text);
    if (kb_filter_is_set(&ui->filter))
        kb_view_frame_caption(frame, KB_ROLE_WARNING, kb_filter_describe(&ui->filter).text);
    kb_pen heading = kb_pen_at(frame->area, 0);
    draw_heading(self, &heading, ui->state);
    for (int row = 0; list->top + row < list->end; row++) {
        kb_id id = candidate_at(self, list->top + row);
        kb_pen pen = kb_view_frame_row(frame, 1 + row, id == ui->selected);
        draw_row(&pen, ui, id);
    }
    kb_view_frame_scrollbar(frame, list->top, height, list->count);
}

static void set_sort_column(table_view *self, int by)
{
    self->is_reversed = by == (int)sorted_by(self) && !self->is_reversed;
    self->sort_offset = (by - BY_TIME + COLUMN_COUNT) % COLUMN_COUNT;
    self->version = 0;
}

static int column_at(int x)
{
    column which = 0;
    while (which + 1 < COLUMN_COUNT && x >= width_of(which))
        x -= width_of(which++);
    return (int)which;
}

static bool handle(void *payload, kb_ui *ui, const kb_input *input)
{
    table_view *self = payload;
    if (input->kind == KB_INPUT_SIDEWAYS || input->kind == KB_INPUT_REVERSE)
        set_sort_column(self, (int)sorted_by(self) + input->amount);
    else if (input->kind == KB_INPUT_CLICK && input->y == 0)
        set_sort_column(self, column_at(input->x));
    else if (kb_list_handle(&self->list, input, 1))
        kb_ui_select(ui, candidate_at(self, self->list.cursor));
    return false;
}

static void release(void *payload)
{
    table_view *self = payload;
    free(self->rows.items);
    free(self->spare.items);
}

const kb_view kb_table_view = {
    .title = "Table",
    .sideways = "sort",
    .actions = "reverse open filter",
    .size = sizeof(table_view),
    .draw = draw,
    .handle = handle,
    .release = release,
};
