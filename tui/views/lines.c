/* The Lines view: the selection's source with each line's cost in the margin, and its findings. */
#include <math.h>

#include "spec/kernel/config.h"
#include "tui/views/diagnosis.h"
#include "tui/views/errors.h"
#include "tui/views/source.h"

#define LEAST_SHOWN_SHARE 0.01

enum {
    NARROWEST_FOR_COLUMNS = 120,
    WIDEST_PANEL = 72,
    BAR_WIDTH = 6,
    LEAST_HEIGHT_FOR_REASON = 16,
    REASON_ROWS = 3,
    REASON_ROWS_IN_COLUMN = 10,
    LEAST_SOURCE_ROWS = 5,
};

typedef struct {
    kb_pager pager;     /* It holds the source. */
    kb_document reason; /* Empty if the panel has the reason. */
    kb_document panel;
    int finding; /* The index of the one whose line is highlighted. */
    int finding_count;
    bool seeks_highlight; /* The next draw scrolls to that line. */
} lines_view;

static int first_finding_at(const kb_profile *profile, int line)
{
    for (size_t i = 0; i < profile->findings.count; i++) {
        if (profile->findings.items[i].line == line)
            return (int)i;
    }
    return -1;
}

static int costliest_line(const kb_profile *profile)
{
    kb_line_cost costliest = {0};
    KB_EACH (cost, profile->lines)
        costliest = cost->share > costliest.share ? *cost : costliest;
    return costliest.line;
}

static void write_margin(kb_document *out, const kb_profile *profile, int line, bool has_bar)
{
    double share = kb_line_costs_get(&profile->lines, line);
    kb_label percent = kb_label_format("%.0f%%", 100 * share);
    kb_role role = kb_role_of_share(share);
    kb_document_printf(out, role, "%4s ", share >= LEAST_SHOWN_SHARE ? percent.text : "");
    int filled = share >= LEAST_SHOWN_SHARE ? (int)ceil(share * BAR_WIDTH) : 0;
    for (int cell = 0; has_bar && cell < BAR_WIDTH; cell++)
        kb_document_printf(out, role, "%s", cell < filled ? "━" : " ");
    int finding = first_finding_at(profile, line);
    if (finding >= 0)
        kb_document_printf(out, kb_role_of_share(profile->findings.items[finding].share), "%d▸",
                           finding + 1);
    else
        kb_document_printf(out, KB_ROLE_TEXT, "  ");
}

static void write_source(lines_view *self, const kb_ui *ui, const kb_diagnosis *shown, int width,
                         bool has_bars)
{
    kb_details details = kb_parse_details(shown->details);
    const kb_profile *profile = kb_profile_has_diagnosis(details.profile) ? details.profile : NULL;
    self->finding_count = profile ? (int)profile->findings.count : 0;
    self->finding = kb_clamp(self->finding, 0, self->finding_count - 1);
    bool has_failed = kb_has_failed(kb_state_candidate(ui->state, shown->candidate));
    int marked = has_failed ? kb_errors_first_line(shown->message) : 0;
    if (profile)
        marked = self->finding_count > 0 ? profile->findings.items[self->finding].line
                                         : costliest_line(profile);

    char *kernel =
        kb_source_with_config(shown->source, kb_state_config(ui->state, shown->candidate));
    kb_document code = {0};
    kb_source_write(&code, kb_span_of(kernel));
    kb_document *out = &self->pager.document;
    for (int line = 1; line <= (int)code.lines.count; line++) {
        if (profile)
            write_margin(out, profile, line, has_bars);
        kb_document_add_gutter(out, (size_t)line, KB_ROLE_TEXT, ' ');
        kb_document_copy(out, &code, (size_t)line - 1);
        if (line == marked)
            out->open.background = has_failed ? KB_ROLE_REMOVED : KB_ROLE_SELECTION_UNFOCUSED;
        kb_document_end_line(out);
    }
    kb_document_wrap(out, width, true);
    kb_document_free(&code);
    free(kernel);
    kb_details_free(&details);
}

static int panel_width_in(kb_area area)
{
    return area.width >= NARROWEST_FOR_COLUMNS ? KB_MIN(area.width * 2 / 5, WIDEST_PANEL) : 0;
}

static void write_column(lines_view *self, const kb_ui *ui, const kb_diagnosis *parent,
                         const kb_diagnosis *shown, int width)
{
    kb_diagnosis_write_reason(&self->panel, parent, shown, width, REASON_ROWS_IN_COLUMN);
    kb_diagnosis_write_change(&self->panel, parent, shown, width);
    if (self->panel.lines.count > 0)
        kb_document_end_line(&self->panel);
    kb_diagnosis_write_findings(&self->panel, ui, shown, width, KB_EVERY_FINDING);
}

static void update(lines_view *self, kb_ui *ui, kb_area area)
{
    kb_diagnosis shown;
    kb_diagnosis parent;
    bool is_loaded = kb_diagnosis_load(&shown, ui, ui->selected);
    is_loaded &=
        kb_diagnosis_load(&parent, ui, kb_state_candidate(ui->state, ui->selected)->parent);
    if (self->pager.subject != (uint64_t)ui->selected)
        self->finding = 0;
    uint64_t facts[] = {shown.hash, parent.hash, (uint64_t)area.width, (uint64_t)area.height,
                        (uint64_t)self->finding};
    if (!is_loaded ||
        !kb_pager_renew(&self->pager, (uint64_t)ui->selected, kb_hash(facts, sizeof facts, 0)))
        return;
    kb_document_free(&self->reason);
    kb_document_free(&self->panel);
    self->seeks_highlight = true;
    int panel_width = panel_width_in(area);
    write_source(self, ui, &shown, area.width - panel_width, panel_width > 0);
    if (panel_width > 0) {
        write_column(self, ui, &parent, &shown, panel_width - 2);
        return;
    }
    if (area.height >= LEAST_HEIGHT_FOR_REASON)
        kb_diagnosis_write_reason(&self->reason, &parent, &shown, area.width, REASON_ROWS);
    kb_diagnosis_write_findings(&self->panel, ui, &shown, area.width, self->finding);
}

static void draw_panel_beside(const lines_view *self, kb_area *area)
{
    kb_area panel = *area;
    *area = kb_area_take_left(&panel, panel.width - panel_width_in(panel));
    kb_draw_vertical_rule(kb_area_take_left(&panel, 2));
    kb_document_draw(&self->panel, panel, 0, 0);
}

/* Each finding before the opened one takes one row, and scrolls away if the panel is short. */
static void draw_panel_below(const lines_view *self, kb_area *area)
{
    kb_document_draw(&self->reason, kb_area_take_top(area, (int)self->reason.lines.count), 0, 0);
    int wanted = (int)self->panel.lines.count;
    int rows = kb_clamp(KB_MIN(area->height / 2, area->height - LEAST_SOURCE_ROWS), 1, wanted);
    int top = KB_MIN(self->finding, KB_MAX(wanted - rows, 0));
    kb_document_draw(&self->panel, kb_area_take_bottom(area, rows), top, 0);
    kb_pen rule = kb_pen_at(kb_area_take_bottom(area, 1), 0);
    kb_pen_repeat(&rule, KB_ROLE_BORDER, "─", area->width);
}

static void scroll_to_highlight(kb_pager *pager, int height)
{
    KB_EACH (line, pager->document.lines) {
        int row = (int)(line - pager->document.lines.items);
        if (line->background == KB_ROLE_TEXT)
            continue;
        if (row < pager->top || row >= pager->top + height - 1)
            pager->top = row - height / 2;
        return;
    }
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    lines_view *self = payload;
    if (ui->selected == KB_NONE) {
        kb_view_frame_placeholder(frame, "No candidate yet.");
        return;
    }
    update(self, ui, frame->area);
    kb_view_frame_caption(frame, KB_ROLE_STRONG, kb_label_result(ui->state, ui->selected).text);
    if (panel_width_in(frame->area) > 0)
        draw_panel_beside(self, &frame->area);
    else
        draw_panel_below(self, &frame->area);
    if (self->seeks_highlight)
        scroll_to_highlight(&self->pager, frame->area.height);
    self->seeks_highlight = false;
    kb_pager_draw(&self->pager, frame);
}

static bool handle(void *payload, KB_UNUSED kb_ui *ui, const kb_input *input)
{
    lines_view *self = payload;
    if (input->kind != KB_INPUT_SIDEWAYS)
        return kb_pager_handle(&self->pager, input);
    self->finding = kb_clamp(self->finding + input->amount, 0, self->finding_count - 1);
    return true;
}

static void release(void *payload)
{
    lines_view *self = payload;
    kb_document_free(&self->pager.document);
    kb_document_free(&self->reason);
    kb_document_free(&self->panel);
}

const kb_view kb_lines_view = {
    .title = "Lines",
    .sideways = "finding",
    .actions = "edit next profile diff versus roofline",
    .size = sizeof(lines_view),
    .draw = draw,
    .handle = handle,
    .release = release,
};
