/* The Chains view: one row for each chain and, where there is room, one for each of its samples. */
#include <math.h>
#include <string.h>

#include "core/options.h"
#include "tui/ui.h"

enum {
    FULL_LAYOUT_WIDTH = 56,
    TIME_WIDTH = 8,
    LONGEST_SPARKLINE = 64,
};

typedef struct {
    kb_list list;
    int rows_each;
} chains_view;

typedef struct {
    int id;
    int step;
    int doing;
    int samples;
    bool is_roomy;
} widths;

static int samples_each(const kb_state *state)
{
    return (int)kb_setting_integer(&state->settings, &kb_option_samples);
}

static int rows_each(const kb_state *state, int height)
{
    int detailed = 1 + samples_each(state);
    return KB_LAST_ID(state->chains) * detailed < height ? detailed : 1;
}

static int wanted_height(const kb_ui *ui, int most)
{
    const int least = 5;
    return kb_clamp(1 + KB_LAST_ID(ui->state->chains) * rows_each(ui->state, most), least, most);
}

static const kb_step *current_step(const kb_state *state, const kb_chain *chain)
{
    bool is_busy = chain->open_steps.count > 0;
    return kb_state_step(state, is_busy ? chain->open_steps.items[0] : chain->last_step);
}

/* Which of the step's samples is selected, or -1. */
static int chosen_sample(const kb_ui *ui, const kb_step *step)
{
    const kb_candidate *selected = kb_state_candidate(ui->state, ui->selected);
    if (ui->watched_step != KB_NONE)
        return ui->watched_step == step->id ? ui->watched_sample : -1;
    return selected->step == step->id && !ui->follows_best ? selected->sample : -1;
}

static const char *word_for_asking(const kb_state *state, const kb_sample *sample)
{
    if (kb_span_starts(kb_span_of(kb_setting_string(&state->settings, &kb_option_model)), "agent:"))
        return "working";
    return sample->stream ? "writing" : "asking";
}

static kb_badge badge_of_sample(const kb_state *state, const kb_step *step, int index)
{
    const kb_sample *sample = &step->samples[index];
    if (sample->candidate != KB_NONE)
        return kb_badge_of(state, sample->candidate);
    if (sample->answered)
        return (kb_badge){"●", KB_ROLE_DIM, "replied"};
    if (state->phase == KB_PHASE_FINISHED)
        return kb_badge_worded(KB_BADGE_WAITING, "not made");
    if (state->phase == KB_PHASE_SAVED && step->kind != KB_STEP_TUNE)
        return kb_badge_worded(KB_BADGE_WAITING, "no reply yet");
    if (sample->activity == KB_ACTIVITY_ASKING)
        return kb_badge_worded(KB_BADGE_BUSY, word_for_asking(state, sample));
    return kb_badge_worded(KB_BADGE_WAITING,
                           sample->activity == KB_ACTIVITY_WAITING ? "waiting" : "queued");
}

static kb_badge badge_of_chain(const kb_state *state, const kb_chain *chain)
{
    if (chain->mode != KB_MODE_RUNNING)
        return (kb_badge){"", KB_ROLE_WARNING, kb_mode_names[chain->mode]};
    if (state->phase == KB_PHASE_FINISHED)
        return (kb_badge){"", KB_ROLE_DIM, chain->open_steps.count > 0 ? "stopped" : "done"};
    if (chain->open_steps.count == 0)
        return (kb_badge){"", KB_ROLE_DIM, "idle"};
    const kb_step *step = current_step(state, chain);
    kb_badge doing = {"", KB_ROLE_DIM, state->phase == KB_PHASE_SAVED ? "working" : "queued"};
    for (int32_t i = 0; i < step->sample_count; i++) {
        kb_badge badge = badge_of_sample(state, step, i);
        if (badge.role == KB_ROLE_BUSY)
            return badge;
        if (step->samples[i].activity == KB_ACTIVITY_WAITING)
            doing = badge;
    }
    return doing;
}

static kb_label step_label(const kb_state *state, const kb_chain *chain)
{
    int64_t planned = kb_setting_integer(&state->settings, &kb_option_steps);
    int32_t step = chain->steps_closed + (chain->open_steps.count > 0);
    /* The planned number of steps only holds while the budget has not been changed. */
    if (state->budget == planned * samples_each(state) * KB_LAST_ID(state->chains))
        return kb_label_format("%d/%d", step, (int)planned);
    return kb_label_format("%d", step);
}

static void draw_samples(kb_pen *pen, const kb_ui *ui, const kb_step *step, int width)
{
    int shown = step->sample_count <= width ? step->sample_count : width - 1;
    for (int i = 0; i < shown; i++) {
        kb_badge badge = badge_of_sample(ui->state, step, i);
        kb_role background = pen->background;
        pen->background = i == chosen_sample(ui, step) ? KB_ROLE_BADGE : background;
        kb_pen_put(pen, badge.role, badge.glyph);
        pen->background = background;
    }
    kb_pen_column(pen, KB_ROLE_DIM, shown - width - 1, shown < step->sample_count ? "…" : "");
}

/* Draws a bar for each step's winner, on a scale from the start's speed to the best's. */
static void draw_sparkline(kb_pen *pen, const kb_state *state, const kb_chain *chain)
{
    kb_id winners[LONGEST_SPARKLINE];
    int most = KB_MIN(kb_pen_room(pen), LONGEST_SPARKLINE);
    int count = 0;
    for (kb_id id = chain->last_step; id && count < most; id = kb_state_step(state, id)->previous) {
        const kb_step *step = kb_state_step(state, id);
        if (step->closed && step->kind != KB_STEP_CONSULT)
            winners[count++] = step->winner;
    }
    double span = fmax(log(kb_state_speedup(state, state->best)), 0.01);
    while (count-- > 0) {
        double share = log(kb_state_speedup(state, winners[count])) / span;
        if (isnan(share))
            kb_pen_put(pen, KB_ROLE_DIM, "·");
        else
            kb_pen_put(pen, winners[count] == state->best ? KB_ROLE_BEST : KB_ROLE_PLOT,
                       kb_glyph_bar(1 + (int)lround(6 * fmin(fmax(share, 0), 1))));
    }
}

static void draw_chain(kb_pen *pen, const kb_ui *ui, const kb_chain *chain, widths width)
{
    const kb_state *state = ui->state;
    kb_badge doing = badge_of_chain(state, chain);
    kb_id fastest = kb_state_chain_best(state, chain->id);
    kb_pen_column(pen, KB_ROLE_STRONG, -width.id, kb_label_format("%d", chain->id).text);
    kb_pen_column(pen, KB_ROLE_TEXT, -width.step, step_label(state, chain).text);
    kb_pen_column(pen, doing.role, -width.doing, doing.word);
    kb_pen_space(pen, 1);
    draw_samples(pen, ui, current_step(state, chain), width.samples);
    kb_draw_result(pen, state, fastest, TIME_WIDTH - 1);
    if (width.is_roomy)
        kb_pen_column(pen, KB_ROLE_DIM, TIME_WIDTH,
                      kb_label_speedup(kb_state_speedup(state, fastest)).text);
    kb_pen_space(pen, 1 + width.is_roomy);
    draw_sparkline(pen, state, chain);
}

static kb_span last_line(const kb_buffer *stream)
{
    kb_span text = kb_span_trim((kb_span){kb_buffer_text(stream), stream->size});
    const char *end = memrchr(text.data, '\n', text.size);
    return end ? kb_span_trim(kb_span_from(text, (size_t)(end - text.data))) : text;
}

static void draw_sample(kb_pen *pen, const kb_ui *ui, const kb_step *step, int index, int indent)
{
    const kb_sample *sample = &step->samples[index];
    kb_badge badge = badge_of_sample(ui->state, step, index);
    kb_pen_space(pen, indent);
    kb_pen_printf(pen, badge.role, "%s ", badge.glyph);
    if (sample->candidate == KB_NONE) {
        kb_pen_printf(pen, badge.role, "%-*s ", TIME_WIDTH, badge.word);
        if (sample->stream)
            kb_pen_write(pen, KB_ROLE_DIM, last_line(sample->stream));
        return;
    }
    kb_pen_column(pen, sample->candidate == ui->selected ? KB_ROLE_ACCENT : KB_ROLE_DIM,
                  -TIME_WIDTH, kb_label_format("#%d", sample->candidate).text);
    kb_draw_result(pen, ui->state, sample->candidate, -TIME_WIDTH - 4);
    kb_draw_summary(pen, ui->state, ui->loader, sample->candidate);
}

static widths measure(const kb_state *state, int room)
{
    int longest_step = 0;
    KB_EACH (chain, state->chains)
        longest_step = KB_MAX(longest_step, (int)strlen(step_label(state, chain).text));
    int id = (int)strlen(kb_label_format("%d", KB_LAST_ID(state->chains)).text);
    longest_step = KB_MAX(longest_step, 4);
    if (room < FULL_LAYOUT_WIDTH)
        return (widths){id + 1, longest_step + 1, 9, 4, false};
    return (widths){id + 2, longest_step + 2, 11, kb_clamp(samples_each(state), 8, room / 4), true};
}

static void draw_heading(kb_pen *pen, widths width)
{
    kb_pen_space(pen, width.id);
    kb_pen_column(pen, KB_ROLE_DIM, -width.step, "step");
    kb_pen_column(pen, KB_ROLE_DIM, -width.doing - 1, "doing");
    kb_pen_put(pen, KB_ROLE_DIM, "samples");
    kb_pen_column(pen, KB_ROLE_DIM, width.samples + 1, width.is_roomy ? "fastest" : "time");
    kb_pen_space(pen, width.is_roomy ? TIME_WIDTH + 2 : 1);
    kb_pen_try(pen, KB_ROLE_DIM, width.is_roomy ? "speed, step by step" : "trend");
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    chains_view *self = payload;
    const kb_state *state = ui->state;
    self->rows_each = rows_each(state, frame->area.height);
    self->list.cursor = ui->chain - 1;
    int shown = (frame->area.height - 1) / self->rows_each;
    kb_list_fit(&self->list, KB_LAST_ID(state->chains), shown);
    if (self->list.count == 0) {
        kb_view_frame_placeholder(frame, "Waiting for the start's verdict.");
        return;
    }
    kb_draw_time_note(frame, state);
    widths width = measure(state, frame->area.width);
    kb_pen heading = kb_pen_at(frame->area, 0);
    draw_heading(&heading, width);
    for (int i = 0; self->list.top + i < self->list.end; i++) {
        const kb_chain *chain = kb_state_chain(state, self->list.top + i + 1);
        const kb_step *step = current_step(state, chain);
        int row = 1 + i * self->rows_each;
        kb_pen pen = kb_view_frame_row(frame, row, frame->has_focus && chain->id == ui->chain);
        draw_chain(&pen, ui, chain, width);
        for (int k = 0; k < KB_MIN(self->rows_each - 1, step->sample_count); k++) {
            pen = kb_pen_at(frame->area, row + 1 + k);
            draw_sample(&pen, ui, step, k, width.id);
        }
    }
    kb_view_frame_scrollbar(frame, self->list.top, shown, self->list.count);
}

static void select_sample(kb_ui *ui, const kb_step *step, int sample)
{
    if (sample >= 0 && sample < step->sample_count)
        kb_ui_select_sample(ui, step->id, sample);
}

static const kb_step *selected_step(const kb_ui *ui)
{
    return current_step(ui->state, kb_state_chain(ui->state, ui->chain));
}

/* If no sample is selected, selects the first whose reply is still awaited. */
static void select_awaited_sample(kb_ui *ui)
{
    const kb_step *step = selected_step(ui);
    for (int i = 0; i < step->sample_count && chosen_sample(ui, step) < 0; i++) {
        if (step->samples[i].candidate == KB_NONE)
            select_sample(ui, step, i);
    }
}

static void move(chains_view *self, kb_ui *ui, const kb_input *input)
{
    kb_input by_chain = *input;
    by_chain.y = input->y > 0 ? 1 + (input->y - 1) / self->rows_each : 0;
    if (!kb_list_handle(&self->list, &by_chain, 1))
        return;
    kb_ui_select(ui, kb_state_chain_best(ui->state, self->list.cursor + 1));
    ui->chain = self->list.cursor + 1;
    if (input->kind == KB_INPUT_CLICK)
        select_sample(ui, selected_step(ui), (input->y - 1) % self->rows_each - 1);
}

static bool handle(void *payload, kb_ui *ui, const kb_input *input)
{
    chains_view *self = payload;
    if (self->list.count == 0)
        return false;
    const kb_step *step = selected_step(ui);
    if (input->kind == KB_INPUT_SIDEWAYS)
        select_sample(ui, step, KB_MAX(chosen_sample(ui, step) + input->amount, 0));
    else if (input->kind == KB_INPUT_OPEN)
        select_awaited_sample(ui);
    else
        move(self, ui, input);
    return false;
}

const kb_view kb_chains_view = {
    .title = "Chains",
    .sideways = "sample",
    .actions = "pause-chain stop-chain",
    .size = sizeof(chains_view),
    .draw = draw,
    .handle = handle,
    .wanted_height = wanted_height,
};
