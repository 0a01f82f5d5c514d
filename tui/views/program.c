#include "tui/views/program.h"

#include <math.h>

#include "tui/views/facts.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/document.h"

enum {
    BORDER_ROWS = 2,
    HEADING_ROWS = 1,
    LEAST_KERNEL_ROWS = 3,
    TEXT_ROWS = 3,             /* Each of the two lower panes has at least this many. */
    LEAST_WIDTH_FOR_TWO = 120, /* From here on they stand side by side. */
    NARROWEST_NAME = 12,
    WIDEST_BAR = 70, /* With a longer one, the eye loses the row on its way to the figures. */
    SHARE_WIDTH = 7,
    STATE_WIDTH = 11,
    SAMPLES_WIDTH = 8,
    SPEEDUP_WIDTH = 10,
    WORTH_WIDTH = 7,
    LEAST_WIDTH_FOR_SAMPLES = 72,
};

static const char help[] =
    "share: the kernel's part of the time of all kernels in the original program.\n"
    "speed-up: how many times as fast its best result is, when the kernel runs alone.\n"
    "worth: the time that this saves, as a share of a whole run.\n"
    "To pause, steer or export a kernel's search, open it.";

const kb_overview_kernel *kb_program_view_selection(const kb_program_view *view)
{
    const kb_overview *overview = &view->status.overview;
    bool exists = view->list.cursor >= 0 && (size_t)view->list.cursor < overview->kernels.count;
    return exists ? &overview->kernels.items[view->list.cursor] : NULL;
}

static bool has_kernel_at(const kb_overview *overview, kb_kernel_stage stage)
{
    KB_EACH (kernel, overview->kernels) {
        if (kernel->stage == stage)
            return true;
    }
    return false;
}

static void draw_badge(const kb_optimize_status *status, kb_pen *pen)
{
    static const char *const words[KB_STAGE_COUNT] = {" CAPTURING ", " SEARCHING ", " PROVING "};
    const char *word = words[status->stage];
    kb_role role = KB_ROLE_GOOD;
    bool is_idle = !has_kernel_at(&status->overview, KB_KERNEL_SEARCHING);
    if (status->is_over) {
        word = status->has_failed ? " FAILED " : " FINISHED ";
        role = status->has_failed ? KB_ROLE_BAD : KB_ROLE_ACCENT;
    } else if (is_idle && has_kernel_at(&status->overview, KB_KERNEL_PAUSED)) {
        word = " PAUSED ";
        role = KB_ROLE_WARNING;
    } else if (is_idle && has_kernel_at(&status->overview, KB_KERNEL_WAITING)) {
        word = " WAITING ";
        role = KB_ROLE_WARNING;
    }
    kb_pen badge = kb_pen_take_right(pen, (int)strlen(word));
    badge.background = KB_ROLE_BADGE;
    kb_pen_put(&badge, role, word);
    kb_pen_take_right(pen, 1);
}

static void draw_title(const kb_program_view *view, kb_pen pen)
{
    const kb_overview *overview = &view->status.overview;
    kb_pen_background(&pen, KB_ROLE_BAR);
    draw_badge(&view->status, &pen);
    kb_pen_put(&pen, KB_ROLE_DIM, " optimize ");
    kb_pen_fit(&pen, KB_ROLE_ACCENT, overview->command);
    if (overview->device && kb_pen_room(&pen) > NARROWEST_NAME) {
        kb_pen_put(&pen, KB_ROLE_DIM, " on ");
        kb_pen_fit(&pen, KB_ROLE_STRONG, overview->device);
    }
    if (kb_text_width(kb_span_of(view->path)) + 2 < kb_pen_room(&pen))
        kb_pen_put_right(&pen, KB_ROLE_DIM, view->path);
}

static void draw_stages(const kb_optimize_status *status, kb_pen pen)
{
    static const char *const names[KB_STAGE_COUNT] = {"capture", "search", "prove"};
    kb_optimize_stage last = status->has_proof_stage ? KB_STAGE_PROOF : KB_STAGE_SEARCH;
    for (kb_optimize_stage stage = KB_STAGE_CAPTURE; stage <= last; stage++) {
        kb_pen_put(&pen, KB_ROLE_BORDER, stage > KB_STAGE_CAPTURE ? " → " : " ");
        if (stage > status->stage)
            kb_pen_printf(&pen, KB_ROLE_DIM, "○ %s", names[stage]);
        else if (stage == status->stage && status->has_failed)
            kb_pen_printf(&pen, KB_ROLE_BAD, "✗ %s", names[stage]);
        else if (stage == status->stage && !status->is_over)
            kb_pen_printf(&pen, KB_ROLE_BUSY, "◐ %s", names[stage]);
        else
            kb_pen_printf(&pen, KB_ROLE_GOOD, "● %s", names[stage]);
    }
    const kb_overview *overview = &status->overview;
    int32_t spent = kb_overview_spent(overview);
    if (!isnan(overview->budget))
        kb_pen_put_right(&pen, KB_ROLE_TEXT,
                         kb_label_format("%d of %.0f samples ", spent, overview->budget).text);
    else if (spent > 0)
        kb_pen_put_right(
            &pen, KB_ROLE_TEXT,
            kb_label_format("%s ", kb_label_counted(spent, "sample", "samples").text).text);
}

static void add_paragraphs(kb_document *document, kb_role role, const char *text, int width)
{
    kb_span rest = kb_span_of(text);
    for (kb_span line; kb_span_next_line(&line, &rest);)
        kb_document_add_prose(document, role, line, width);
}

static void draw_whole(const kb_overview *overview, kb_area *screen)
{
    char *text = kb_overview_describe(overview);
    kb_document document = {0};
    add_paragraphs(&document, KB_ROLE_STRONG, text, screen->width - 2);
    kb_area area = kb_area_take_top(screen, KB_MIN((int)document.lines.count, screen->height / 3));
    kb_area_take_left(&area, 1);
    kb_document_draw(&document, area, 0, 0);
    kb_document_free(&document);
    free(text);
}

typedef struct {
    int name;
    int bar;
    int samples; /* 0 if that column is left out. */
} column_widths;

static column_widths lay_out(const kb_overview *overview, int width)
{
    column_widths columns = {NARROWEST_NAME,
                             .samples = width >= LEAST_WIDTH_FOR_SAMPLES ? SAMPLES_WIDTH : 0};
    int room = width - SHARE_WIDTH - STATE_WIDTH - columns.samples - SPEEDUP_WIDTH - WORTH_WIDTH;
    KB_EACH (kernel, overview->kernels)
        columns.name = KB_MAX(columns.name, kb_text_width(kb_span_of(kernel->name)));
    columns.name = KB_MAX(KB_MIN(columns.name, room * 3 / 5), NARROWEST_NAME);
    columns.bar = kb_clamp(room - columns.name - 1, 0, WIDEST_BAR);
    return columns;
}

static void draw_heading(kb_pen pen, const column_widths *columns)
{
    kb_pen_column(&pen, KB_ROLE_DIM, -(columns->name + 1 + columns->bar), "kernel");
    kb_pen_column(&pen, KB_ROLE_DIM, SHARE_WIDTH, "share");
    kb_pen_column(&pen, KB_ROLE_DIM, -STATE_WIDTH, "  state");
    if (columns->samples > 0)
        kb_pen_column(&pen, KB_ROLE_DIM, columns->samples, "samples");
    kb_pen_column(&pen, KB_ROLE_DIM, SPEEDUP_WIDTH, "speed-up");
    kb_pen_column(&pen, KB_ROLE_DIM, WORTH_WIDTH, "worth");
}

static kb_role role_of(kb_kernel_stage stage)
{
    static const kb_role roles[] = {
        [KB_KERNEL_CAPTURING] = KB_ROLE_BUSY, [KB_KERNEL_NO_TASK] = KB_ROLE_DIM,
        [KB_KERNEL_QUEUED] = KB_ROLE_TEXT,    [KB_KERNEL_SEARCHING] = KB_ROLE_BUSY,
        [KB_KERNEL_PAUSED] = KB_ROLE_WARNING, [KB_KERNEL_WAITING] = KB_ROLE_WARNING,
        [KB_KERNEL_FAILED] = KB_ROLE_BAD,     [KB_KERNEL_SEARCHED] = KB_ROLE_TEXT,
        [KB_KERNEL_KEPT] = KB_ROLE_GOOD,      [KB_KERNEL_NOT_KEPT] = KB_ROLE_WARNING,
    };
    return roles[stage];
}

/* `length` is the share of the width that the kernel's original time takes. */
static void draw_bar(kb_pen *pen, const kb_overview_kernel *kernel, double length, int width)
{
    int whole =
        kb_clamp((int)lround(fmin(length, 1) * width), kernel->task ? KB_MIN(1, width) : 0, width);
    int saved = KB_MIN((int)lround(whole * kb_overview_saving(kernel)), KB_MAX(whole - 1, 0));
    kb_pen_repeat(pen, kernel->stage == KB_KERNEL_NO_TASK ? KB_ROLE_BORDER : KB_ROLE_PLOT, "▆",
                  whole - saved);
    kb_pen_repeat(pen, KB_ROLE_GOOD, "░", saved);
    kb_pen_space(pen, width - whole);
}

static void draw_kernel(kb_pen pen, const kb_overview *overview, int index,
                        const column_widths *columns)
{
    const kb_overview_kernel *kernel = &overview->kernels.items[index];
    kb_role gain = kb_overview_saving(kernel) > 0 ? KB_ROLE_BEST : KB_ROLE_DIM;
    kb_pen_column(&pen, kernel->stage == KB_KERNEL_NO_TASK ? KB_ROLE_DIM : KB_ROLE_STRONG,
                  -columns->name, kernel->name);
    kb_pen_space(&pen, 1);
    draw_bar(&pen, kernel, kernel->share / overview->kernels.items[0].share, columns->bar);
    kb_pen_column(&pen, KB_ROLE_TEXT, SHARE_WIDTH,
                  kb_label_format("%.1f%%", 100 * kernel->share).text);
    kb_pen_column(&pen, role_of(kernel->stage), -STATE_WIDTH,
                  kb_label_format("  %s", kb_kernel_stage_names[kernel->stage]).text);
    if (!kernel->has_session)
        return;
    if (columns->samples > 0)
        kb_pen_column(&pen, KB_ROLE_TEXT, columns->samples,
                      kb_label_format("%d", kernel->spent).text);
    kb_pen_column(&pen, gain, SPEEDUP_WIDTH, kb_label_speedup(kernel->speedup).text);
    kb_pen_column(&pen, gain, WORTH_WIDTH,
                  isnan(kernel->speedup) ? "" : kb_overview_worth(kernel).text);
}

static void draw_kernels(kb_program_view *view, kb_area box)
{
    const kb_overview *overview = &view->status.overview;
    kb_view_frame frame = kb_view_frame_draw(box, "", "Kernels", true);
    if (overview->kernels.count == 0) {
        bool is_known = view->status.is_over;
        kb_view_frame_placeholder(&frame, is_known
                                              ? "No kernel was found."
                                              : "The program is running, to find its kernels.");
        return;
    }
    kb_view_frame_legend(&frame, KB_ROLE_PLOT, "▆", "time that remains");
    kb_view_frame_legend(&frame, KB_ROLE_GOOD, "░", "time saved");
    column_widths columns = lay_out(overview, frame.area.width);
    draw_heading(kb_pen_at(kb_area_take_top(&frame.area, HEADING_ROWS), 0), &columns);
    kb_list *list = &view->list;
    view->rows = frame.area;
    kb_list_fit(list, (int)overview->kernels.count, frame.area.height);
    for (int i = list->top; i < list->end; i++)
        draw_kernel(kb_view_frame_row(&frame, i - list->top, i == list->cursor), overview, i,
                    &columns);
    kb_view_frame_scrollbar(&frame, list->top, frame.area.height, list->count);
}

static void draw_text(kb_area box, const char *title, const char *text)
{
    kb_view_frame frame = kb_view_frame_draw(box, "", title, false);
    kb_document document = {0};
    add_paragraphs(&document, KB_ROLE_TEXT, text, frame.area.width);
    kb_document_draw(&document, frame.area, 0, 0);
    kb_document_free(&document);
}

static void draw_selection(const kb_program_view *view, kb_area box)
{
    const kb_overview_kernel *kernel = kb_program_view_selection(view);
    char *text = kernel ? kb_overview_describe_kernel(kernel) : NULL;
    draw_text(box, kernel ? kernel->name : "Kernel", text ? text : "");
    free(text);
}

static void draw_news(const kb_optimize_status *status, kb_area box)
{
    kb_view_frame frame = kb_view_frame_draw(box, "", "Log", false);
    kb_document document = {0};
    size_t first = status->news.count - KB_MIN(status->news.count, (size_t)frame.area.height);
    for (size_t i = first; i < status->news.count; i++)
        add_paragraphs(&document, KB_ROLE_TEXT, status->news.items[i], frame.area.width);
    kb_document_draw(&document, frame.area,
                     KB_MAX((int)document.lines.count - frame.area.height, 0), 0);
    kb_document_free(&document);
}

/* The list takes the rows that it needs, and the two panes below it share the rest. */
static void draw_panes(kb_program_view *view, kb_area body)
{
    int pane_height = TEXT_ROWS + BORDER_ROWS;
    bool has_two_columns = body.width >= LEAST_WIDTH_FOR_TWO;
    int list_margin = BORDER_ROWS + HEADING_ROWS;
    int wanted = list_margin + KB_MAX((int)view->status.overview.kernels.count, LEAST_KERNEL_ROWS);
    int most =
        body.height - KB_MAX(has_two_columns ? pane_height : 2 * pane_height, body.height / 3);
    int height = KB_MAX(KB_MIN(wanted, most), list_margin + LEAST_KERNEL_ROWS);
    draw_kernels(
        view, kb_area_take_top(&body, body.height - height > BORDER_ROWS ? height : body.height));
    if (body.height == 0)
        return;
    if (view->shows_help) {
        draw_text(body, "Help", help);
        return;
    }
    if (has_two_columns)
        draw_selection(view, kb_area_take_left(&body, body.width * 2 / 5));
    else if (body.height > pane_height + BORDER_ROWS && view->status.overview.kernels.count > 0)
        draw_selection(view, kb_area_take_top(&body, pane_height));
    draw_news(&view->status, body);
}

static void offer(const kb_program_view *view, kb_pen *bar, const char *name, const char *meaning)
{
    const kb_action *action = kb_action_find(kb_span_of(name));
    kb_draw_key(bar, kb_keys_describe(&view->preferences.keys, action, 1).text, meaning);
}

static void draw_keys(const kb_program_view *view, kb_pen bar)
{
    kb_pen_background(&bar, KB_ROLE_BAR);
    if (view->notice) {
        kb_pen_space(&bar, 1);
        kb_pen_fit(&bar, KB_ROLE_WARNING, view->notice);
        return;
    }
    offer(view, &bar, "back", view->status.is_over ? "quit" : "save and quit");
    offer(view, &bar, "open", "open its search");
    kb_draw_key(&bar, "↑↓", "select");
    if (!view->status.is_over)
        offer(view, &bar, "detach", "detach");
    offer(view, &bar, "help", "help");
}

void kb_program_view_draw(kb_program_view *view)
{
    kb_area screen = kb_canvas_begin();
    draw_title(view, kb_pen_at(kb_area_take_top(&screen, 1), 0));
    draw_keys(view, kb_pen_at(kb_area_take_bottom(&screen, 1), 0));
    draw_stages(&view->status, kb_pen_at(kb_area_take_top(&screen, 1), 0));
    draw_whole(&view->status.overview, &screen);
    draw_panes(view, screen);
}
