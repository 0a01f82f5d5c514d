/* The Versus view: the findings of the selection beside those of the candidate that the diff is
 * against. */
#include "spec/kernel/source.h"
#include "tui/views/diagnosis.h"

typedef struct {
    kb_pager pager; /* It holds the left side. */
    kb_document right;
    kb_document change;
} versus_view;

static void release(void *payload)
{
    versus_view *self = payload;
    kb_document_free(&self->pager.document);
    kb_document_free(&self->right);
    kb_document_free(&self->change);
}

static void write_side(kb_document *out, const kb_ui *ui, const kb_diagnosis *side, int width)
{
    kb_document_printf(out, KB_ROLE_ACCENT, "%s\n",
                       kb_label_result(ui->state, side->candidate).text);
    kb_document_add_prose(out, KB_ROLE_COMMENT, kb_source_opening_comment(side->source), width);
    kb_document_end_line(out);
    kb_diagnosis_write_findings(out, ui, side, width, KB_EVERY_FINDING);
}

static int side_width(kb_area area)
{
    return (area.width - 3) / 2;
}

static void update(versus_view *self, kb_ui *ui, kb_area area)
{
    kb_diagnosis before;
    kb_diagnosis after;
    bool is_loaded = kb_diagnosis_load(&before, ui, kb_ui_compared(ui));
    is_loaded &= kb_diagnosis_load(&after, ui, ui->selected);
    uint64_t facts[] = {before.hash, after.hash, (uint64_t)area.width};
    if (!is_loaded ||
        !kb_pager_renew(&self->pager, (uint64_t)ui->selected, kb_hash(facts, sizeof facts, 0)))
        return;
    release(self);
    kb_diagnosis_write_change(&self->change, &before, &after, area.width);
    if (self->change.lines.count > 0)
        kb_document_end_line(&self->change);
    write_side(&self->pager.document, ui, &before, side_width(area));
    write_side(&self->right, ui, &after, side_width(area));
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    versus_view *self = payload;
    if (kb_ui_compared(ui) == KB_NONE) {
        kb_label advice =
            kb_label_format("Select another candidate, or press %s or %s to pick a rival.",
                            kb_ui_key(ui, "against").text, kb_ui_key(ui, "mark").text);
        kb_view_frame_placeholder(frame, advice.text);
        return;
    }
    update(self, ui, frame->area);
    kb_label caption = kb_label_format("#%d against %s #%d", ui->selected,
                                       kb_against_names[ui->against], kb_ui_compared(ui));
    kb_view_frame_caption(frame, KB_ROLE_DIM, caption.text);
    kb_document_draw(&self->change, kb_area_take_top(&frame->area, (int)self->change.lines.count),
                     0, 0);
    kb_area right = frame->area;
    kb_area left = kb_area_take_left(&right, side_width(right) + 1);
    kb_draw_vertical_rule(kb_area_take_left(&right, 2));
    int count = (int)KB_MAX(self->pager.document.lines.count, self->right.lines.count);
    self->pager.top = kb_clamp(self->pager.top, 0, count - left.height);
    kb_document_draw(&self->pager.document, left, self->pager.top, 0);
    kb_document_draw(&self->right, right, self->pager.top, 0);
    kb_view_frame_scrollbar(frame, self->pager.top, left.height, count);
}

static bool handle(void *payload, KB_UNUSED kb_ui *ui, const kb_input *input)
{
    versus_view *self = payload;
    if (input->kind == KB_INPUT_MOVE)
        self->pager.top += input->amount;
    return input->kind == KB_INPUT_MOVE;
}

const kb_view kb_versus_view = {
    .title = "Versus",
    .actions = "against mark next lines profile",
    .size = sizeof(versus_view),
    .draw = draw,
    .handle = handle,
    .release = release,
};
