/* A view's border with its captions and scrollbar, and the scrolling of a list. */
#include "tui/widgets/frame.h"

enum {
    MARGIN = 2,     /* The border, and a blank. */
    LOOK_AHEAD = 2, /* The rows that a list keeps in sight beyond its cursor. */
};

static kb_pen draw_edge(kb_area box, int row, kb_role role, const char *left, const char *right)
{
    kb_pen pen = kb_pen_at(box, row);
    kb_pen_put(&pen, role, left);
    kb_pen_put_right(&pen, role, right);
    return pen;
}

static kb_pen draw_rule(kb_area box, int row, kb_role role, const char *left, const char *right)
{
    kb_pen pen = draw_edge(box, row, role, left, right);
    kb_pen rule = pen;
    kb_pen_repeat(&rule, role, "─", box.width);
    return pen;
}

kb_view_frame kb_view_frame_draw(kb_area box, const char *key, const char *title, bool has_focus)
{
    kb_role role = has_focus ? KB_ROLE_ACCENT : KB_ROLE_BORDER;
    for (int row = 1; row < box.height - 1; row++)
        draw_edge(box, row, role, "│", "│");
    kb_view_frame frame = {
        .area = {box.x + MARGIN, box.y + 1, KB_MAX(box.width - 2 * MARGIN, 0),
                 KB_MAX(box.height - 2, 0)},
        .footer = draw_rule(box, box.height - 1, role, "╰─", "─╯"),
        .has_focus = has_focus,
    };
    frame.caption = draw_rule(box, 0, role, "╭─", "─╮");
    if (*key)
        kb_pen_printf(&frame.caption, KB_ROLE_DIM, " %s", key);
    kb_pen_printf(&frame.caption, has_focus ? KB_ROLE_ACCENT : KB_ROLE_STRONG, " %s ", title);
    return frame;
}

void kb_view_frame_caption(kb_view_frame *frame, kb_role role, const char *text)
{
    kb_pen_fit(&frame->caption, role, text);
    kb_pen_space(&frame->caption, 1);
}

void kb_view_frame_legend(kb_view_frame *frame, kb_role role, const char *glyph,
                          const char *meaning)
{
    int width = kb_text_width(kb_span_of(glyph)) + kb_text_width(kb_span_of(meaning)) + 3;
    if (width > kb_pen_room(&frame->footer))
        return;
    kb_pen_printf(&frame->footer, role, " %s", glyph);
    kb_pen_printf(&frame->footer, KB_ROLE_DIM, " %s ", meaning);
}

void kb_view_frame_scrollbar(const kb_view_frame *frame, int top, int shown, int count)
{
    kb_area track = {frame->area.x + frame->area.width + 1, frame->area.y, 1, frame->area.height};
    if (count <= shown || shown <= 0 || frame->area.width == 0)
        return;
    int length = KB_MAX(track.height * shown / count, 1);
    int start = (int)((int64_t)top * (track.height - length) / (count - shown));
    for (int row = start; row < start + length; row++) {
        kb_pen pen = kb_pen_at(track, row);
        kb_pen_put(&pen, frame->has_focus ? KB_ROLE_ACCENT : KB_ROLE_DIM, "┃");
    }
}

void kb_view_frame_placeholder(const kb_view_frame *frame, const char *text)
{
    kb_pen pen = kb_pen_at(frame->area, (frame->area.height - 1) / 2);
    kb_pen_space(&pen, (frame->area.width - kb_text_width(kb_span_of(text))) / 2);
    kb_pen_fit(&pen, KB_ROLE_DIM, text);
}

void kb_draw_vertical_rule(kb_area area)
{
    for (int row = 0; row < area.height; row++) {
        kb_pen pen = kb_pen_at(area, row);
        kb_pen_put(&pen, KB_ROLE_BORDER, "│");
    }
}

kb_pen kb_view_frame_row(const kb_view_frame *frame, int row, bool is_chosen)
{
    kb_pen pen = kb_pen_at(frame->area, row);
    if (!is_chosen || kb_pen_room(&pen) == 0)
        return pen;
    kb_pen wide = {.x = pen.x - 1, .y = pen.y, .end = pen.end + 1};
    kb_pen_background(&wide, frame->has_focus ? KB_ROLE_SELECTION : KB_ROLE_SELECTION_UNFOCUSED);
    kb_pen_put(&wide, KB_ROLE_ACCENT, "▸");
    pen.background = wide.background;
    return pen;
}

void kb_list_fit(kb_list *list, int count, int height)
{
    int margin = kb_clamp((height - 1) / 2, 0, LOOK_AHEAD);
    list->count = count;
    list->cursor = kb_clamp(list->cursor, 0, count - 1);
    list->top = kb_clamp(list->top, list->cursor + margin + 1 - height, list->cursor - margin);
    list->top = kb_clamp(list->top, 0, count - KB_MAX(height, 1));
    list->end = KB_MIN(count, list->top + height);
}

bool kb_list_handle(kb_list *list, const kb_input *input, int heading)
{
    int clicked = list->top + input->y - heading;
    if (input->kind == KB_INPUT_MOVE && list->count > 0)
        list->cursor = kb_clamp(list->cursor + input->amount, 0, list->count - 1);
    else if (input->kind == KB_INPUT_CLICK && input->y >= heading && clicked < list->count)
        list->cursor = clicked;
    else
        return false;
    return true;
}
