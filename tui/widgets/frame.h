/* The bordered box that a view draws in, the input that it receives, and a scrolling list. */
#ifndef KB_TUI_WIDGETS_FRAME_H
#define KB_TUI_WIDGETS_FRAME_H

#include "tui/widgets/canvas.h"

typedef struct {
    kb_area area;   /* Inside the border and its margin. */
    kb_pen caption; /* On the top border, after the title. */
    kb_pen footer;  /* On the bottom border. */
    bool has_focus;
} kb_view_frame;

typedef enum {
    KB_INPUT_NONE,
    KB_INPUT_MOVE,     /* Down by `amount` rows. It may be negative, or pass the end. */
    KB_INPUT_SIDEWAYS, /* Right by `amount`, 1 or -1. */
    KB_INPUT_CLICK,    /* At x and y, counted from the corner of the frame's area. */
    KB_INPUT_OPEN,
    KB_INPUT_REVERSE,
    KB_INPUT_NEXT_CHOICE, /* On the axis `amount`: 0 for x, 1 for y and 2 for z. */
} kb_input_kind;

typedef struct {
    kb_input_kind kind;
    int amount;
    int x;
    int y;
} kb_input;

/* Draws the border and the title, and gives what is left. */
kb_view_frame kb_view_frame_draw(kb_area box, const char *key, const char *title, bool has_focus);
void kb_view_frame_caption(kb_view_frame *frame, kb_role role, const char *text);
void kb_view_frame_legend(kb_view_frame *frame, kb_role role, const char *glyph,
                          const char *meaning);
void kb_view_frame_scrollbar(const kb_view_frame *frame, int top, int shown, int count);
void kb_view_frame_placeholder(const kb_view_frame *frame, const char *text); /* In the middle. */

void kb_draw_vertical_rule(kb_area area); /* In its first column. */

/* A pen for one row of a list, on the selection's background if it is chosen. */
kb_pen kb_view_frame_row(const kb_view_frame *frame, int row, bool is_chosen);

/* Rows that scroll so that the cursor stays in sight. */
typedef struct {
    int cursor;
    int top; /* The rows from here up to `end` are in sight. */
    int end;
    int count;
} kb_list;

void kb_list_fit(kb_list *list, int count, int height);

/* Moves the cursor for a move or a click, and else returns false. `heading` is the number of rows
 * between the top of the frame and the list. */
bool kb_list_handle(kb_list *list, const kb_input *input, int heading);

#endif
