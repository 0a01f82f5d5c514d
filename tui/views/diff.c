/* The Diff view: what the selection changed in its tunables and in its source. */
#include "tui/views/diff.h"

#include <git2.h>
#include <math.h>
#include <string.h>

#include "spec/kernel/config.h"
#include "tui/views/diagnosis.h"
#include "tui/views/source.h"

enum {
    LEAST_CONTEXT = 2,
    MOST_MARKED_PERCENT = 60, /* A line that changed by more has no words marked. */
    NARROWEST_SPLIT = 140,
    MOST_SUMMARY_ROWS = 8,
};

enum {
    BEFORE,
    AFTER,
    SIDES,
};

typedef struct {
    size_t start[SIDES]; /* Lines or words are counted from 0. */
    size_t count[SIDES];
} change;

typedef KB_ARRAY(change) changes;
typedef KB_ARRAY(kb_span) words;

typedef struct {
    kb_document code[SIDES];
    kb_document *out[SIDES];
    size_t next[SIDES]; /* The first line not yet dealt with. */
} diff_writer;

static const struct {
    kb_role line;
    kb_role word;
    kb_role sign_role;
    char sign;
} marks[SIDES] = {
    {KB_ROLE_REMOVED, KB_ROLE_REMOVED_WORD, KB_ROLE_BAD, '-'},
    {KB_ROLE_ADDED, KB_ROLE_ADDED_WORD, KB_ROLE_GOOD, '+'},
};

void kb_diff_begin(void)
{
    git_libgit2_init();
}

/* libgit2 counts from 1, and on a side without lines it names the line before the hunk. */
static int keep_hunk(KB_UNUSED const git_diff_delta *delta, const git_diff_hunk *hunk,
                     void *payload)
{
    changes *found = payload;
    change one = {
        .start = {(size_t)(hunk->old_start - (hunk->old_lines > 0)),
                  (size_t)(hunk->new_start - (hunk->new_lines > 0))},
        .count = {(size_t)hunk->old_lines, (size_t)hunk->new_lines},
    };
    KB_PUSH(*found, one);
    return 0;
}

/* Compares two lists of lines or of words, by giving libgit2 each piece as a line. */
static changes find_changes(const words pieces[SIDES])
{
    kb_buffer texts[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        KB_EACH (piece, pieces[side]) {
            kb_buffer_add(&texts[side], piece->data, piece->size);
            kb_buffer_putc(&texts[side], '\n');
        }
    }
    git_diff_options options = {
        .version = GIT_DIFF_OPTIONS_VERSION,
        .flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
    };
    changes found = {0};
    git_diff_buffers(kb_buffer_text(&texts[BEFORE]), texts[BEFORE].size, NULL,
                     kb_buffer_text(&texts[AFTER]), texts[AFTER].size, NULL, &options, NULL, NULL,
                     keep_hunk, NULL, &found);
    kb_buffer_free(&texts[BEFORE]);
    kb_buffer_free(&texts[AFTER]);
    return found;
}

static void split_words(words *out, kb_span line)
{
    while ((line = kb_span_trim(line)).size > 0) {
        kb_span word = {line.data, 0};
        bool is_name = kb_is_name_char(line.data[0]);
        do
            kb_utf8_next(&line);
        while (is_name && line.size > 0 && kb_is_name_char(line.data[0]));
        word.size = (size_t)(line.data - word.data);
        KB_PUSH(*out, word);
    }
}

static void set_background(kb_document *code, const char *start, const char *end,
                           kb_role background)
{
    for (const char *at = start; at < end; at++)
        code->looks.items[at - code->text.data].background = (uint8_t)background;
}

/* Removes the marks from a line's indentation, where they mean nothing, and from the whole line if
 * most of it has changed. */
static void trim_word_marks(kb_document *code, size_t number)
{
    kb_span line = kb_document_line(code, number);
    kb_span content = kb_span_trim(line);
    size_t marked = 0;
    for (size_t i = 0; i < content.size; i++)
        marked += code->looks.items[content.data + i - code->text.data].background != KB_ROLE_TEXT;
    bool is_new = marked * 100 > content.size * MOST_MARKED_PERCENT;
    set_background(code, line.data, is_new ? line.data + line.size : content.data, KB_ROLE_TEXT);
}

/* Marks the words that differ within one block of changed lines. */
static void mark_words(diff_writer *self, const change *lines)
{
    words pieces[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < lines->count[side]; i++)
            split_words(&pieces[side], kb_document_line(&self->code[side], lines->start[side] + i));
    }
    changes found = find_changes(pieces);
    for (int side = 0; side < SIDES; side++) {
        KB_EACH (one, found) {
            if (one->count[side] == 0 || !pieces[side].items)
                continue;
            const kb_span *first = &pieces[side].items[one->start[side]];
            const kb_span *last = first + one->count[side] - 1;
            set_background(&self->code[side], first->data, last->data + last->size,
                           marks[side].word);
        }
        for (size_t i = 0; i < lines->count[side]; i++)
            trim_word_marks(&self->code[side], lines->start[side] + i);
        free(pieces[side].items);
    }
    free(found.items);
}

static void write_line(diff_writer *self, int side, bool is_changed)
{
    kb_document *out = self->out[side];
    size_t line = self->next[side]++;
    kb_document_add_gutter(out, line + 1, marks[side].sign_role,
                           (char)(is_changed ? marks[side].sign : ' '));
    out->open.background = is_changed ? marks[side].line : KB_ROLE_TEXT;
    kb_document_copy(out, &self->code[side], line);
    kb_document_end_line(out);
}

static bool is_unified(const diff_writer *self)
{
    return self->out[BEFORE] == self->out[AFTER];
}

static void write_same(diff_writer *self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (is_unified(self))
            self->next[BEFORE]++;
        else
            write_line(self, BEFORE, false);
        write_line(self, AFTER, false);
    }
}

/* Of `count` unchanged lines, keeps `head` at the start and `tail` at the end. */
static void write_gap(diff_writer *self, size_t count, size_t head, size_t tail)
{
    if (count <= head + tail + 1) {
        write_same(self, count);
        return;
    }
    size_t skipped = count - head - tail;
    write_same(self, head);
    for (int side = 0; side < SIDES; side++) {
        self->next[side] += skipped;
        if (side == AFTER || !is_unified(self))
            kb_document_printf(self->out[side], KB_ROLE_DIM, "  ·  %zu unchanged lines\n", skipped);
    }
    write_same(self, tail);
}

static void write_change(diff_writer *self, const change *lines)
{
    size_t tallest = KB_MAX(lines->count[BEFORE], lines->count[AFTER]);
    if (lines->count[BEFORE] > 0 && lines->count[AFTER] > 0)
        mark_words(self, lines);
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < lines->count[side]; i++)
            write_line(self, side, true);
        for (size_t i = lines->count[side]; i < tallest && !is_unified(self); i++)
            kb_document_end_line(self->out[side]);
    }
}

static changes find_changed_lines(const diff_writer *self)
{
    words lines[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < self->code[side].lines.count; i++)
            KB_PUSH(lines[side], kb_document_line(&self->code[side], i));
    }
    changes found = find_changes(lines);
    free(lines[BEFORE].items);
    free(lines[AFTER].items);
    return found;
}

kb_line_counts kb_diff_write(kb_document *left, kb_document *right, const char *before,
                             const char *after, int height)
{
    diff_writer self = {.out = {left, right}};
    kb_source_write(&self.code[BEFORE], kb_span_of(before));
    kb_source_write(&self.code[AFTER], kb_span_of(after));
    changes found = find_changed_lines(&self);

    kb_line_counts counts = {0};
    KB_EACH (one, found) {
        counts.removed += (int)one->count[BEFORE];
        counts.added += (int)one->count[AFTER];
    }
    /* Share the rows that the changes leave free among the unchanged lines around them. */
    int spare = height - counts.removed - counts.added - (int)found.count - 1;
    size_t context = (size_t)KB_MAX(spare / KB_MAX(2 * (int)found.count, 1), LEAST_CONTEXT);
    KB_EACH (one, found) {
        write_gap(&self, one->start[AFTER] - self.next[AFTER], one > found.items ? context : 0,
                  context);
        write_change(&self, one);
    }
    size_t room = (size_t)KB_MAX(height - (int)right->lines.count - 1, 0);
    write_gap(&self, self.code[AFTER].lines.count - self.next[AFTER], KB_MAX(context, room), 0);

    free(found.items);
    kb_document_free(&self.code[BEFORE]);
    kb_document_free(&self.code[AFTER]);
    return counts;
}

typedef struct {
    kb_pager pager;    /* It holds the unified diff, or the left side. */
    kb_document right; /* Empty unless the two are side by side. */
    kb_document summary;
    kb_line_counts counts;
} diff_view;

typedef struct {
    kb_id before;
    kb_id after;
    int width;
    int height;
} subject;

/* Only a few lines of the message are shown, so skip what the compiler says before the error. */
static kb_span from_first_error(const char *message)
{
    const char *error = strstr(message, "error: ");
    const char *line_end = error ? memrchr(message, '\n', (size_t)(error - message)) : NULL;
    return kb_span_trim(kb_span_of(line_end ? line_end : message));
}

static void write_failure(kb_document *out, const kb_candidate *after, const char *message,
                          int width)
{
    if (!kb_has_failed(after))
        return;
    kb_document_printf(out, KB_ROLE_BAD, "× %s: ", kb_status_names[after->status]);
    kb_document_add_prose(out, KB_ROLE_TEXT, from_first_error(message), width);
}

static void write_tunables(kb_document *out, const kb_state *state, const subject *shown)
{
    if (shown->before == KB_NONE || kb_state_candidate(state, shown->after)->source == 0)
        return;
    kb_tunable_changes changed = kb_tunables_compare(kb_state_config(state, shown->before),
                                                     kb_state_config(state, shown->after));
    KB_EACH (tunable, changed) {
        const char *before = *tunable->before.text ? tunable->before.text : "none";
        const char *after = *tunable->after.text ? tunable->after.text : "none";
        size_t size = tunable->name.size + strlen(before) + strlen(after) + strlen("  → ");
        if (out->open.size > 0 && (int)(out->open.size + size) > shown->width)
            kb_document_end_line(out);
        kb_document_printf(out, KB_ROLE_STRONG, "%.*s ", KB_SPAN_ARGS(tunable->name));
        kb_document_printf(out, KB_ROLE_BAD, "%s", before);
        kb_document_printf(out, KB_ROLE_DIM, " → ");
        kb_document_printf(out, KB_ROLE_GOOD, "%s   ", after);
    }
    if (changed.count > 0)
        kb_document_end_line(out);
    free(changed.items);
}

static void write_sources(diff_view *self, const kb_state *state, const subject *shown,
                          const char *const sources[2], bool is_split)
{
    kb_document *left = &self->pager.document;
    if (shown->before != KB_NONE && *sources[1] && strcmp(sources[0], sources[1]) != 0) {
        self->counts = kb_diff_write(left, is_split ? &self->right : left, sources[0], sources[1],
                                     shown->height);
        if (!is_split)
            kb_document_wrap(left, shown->width, false);
        return;
    }
    char *kernel = kb_source_with_config(sources[1], kb_state_config(state, shown->after));
    kb_source_write_numbered(left, kb_span_of(kernel));
    free(kernel);
}

static void release(void *payload)
{
    diff_view *self = payload;
    kb_document_free(&self->pager.document);
    kb_document_free(&self->right);
    kb_document_free(&self->summary);
}

static int most_summary_rows(int height)
{
    return KB_MIN(height / 2, MOST_SUMMARY_ROWS);
}

/* The reason stands first, and gets the rows that the results leave, but at least one. */
static void write_summary(kb_document *out, const kb_state *state, const subject *shown,
                          const kb_diagnosis *before, const kb_diagnosis *after)
{
    kb_document results = {0};
    const kb_candidate *row = kb_state_candidate(state, shown->after);
    write_failure(&results, row, after->message, shown->width);
    write_tunables(&results, state, shown);
    kb_diagnosis_write_change(&results, before, after, shown->width);
    int rows = KB_MAX(most_summary_rows(shown->height) - (int)results.lines.count, 1);
    if (shown->before == row->parent)
        kb_diagnosis_write_reason(out, before, after, shown->width, rows);
    for (size_t line = 0; line < results.lines.count; line++) {
        kb_document_copy(out, &results, line);
        kb_document_end_line(out);
    }
    kb_document_free(&results);
}

/* The previous diff stays until every text has arrived, since a blank pane would flicker. */
static void update(diff_view *self, kb_ui *ui, kb_area area)
{
    subject shown = {kb_ui_compared(ui), ui->selected, area.width, area.height};
    kb_diagnosis before;
    kb_diagnosis after;
    bool is_loaded = kb_diagnosis_load(&before, ui, shown.before);
    is_loaded &= kb_diagnosis_load(&after, ui, shown.after);
    bool is_split = (area.width >= NARROWEST_SPLIT) != ui->flips_split;
    uint64_t facts[] = {before.hash, after.hash, is_split, kb_hash(&shown, sizeof shown, 0)};
    if (!is_loaded || !kb_pager_renew(&self->pager, kb_hash(&shown, 2 * sizeof(kb_id), 0),
                                      kb_hash(facts, sizeof facts, 0)))
        return;
    release(self);
    self->counts = (kb_line_counts){0};
    write_summary(&self->summary, ui->state, &shown, &before, &after);
    shown.height -= KB_MIN((int)self->summary.lines.count, most_summary_rows(area.height));
    write_sources(self, ui->state, &shown, (const char *const[]){before.source, after.source},
                  is_split);
}

static void draw_borders(const diff_view *self, const kb_ui *ui, kb_view_frame *frame)
{
    const kb_state *state = ui->state;
    kb_id before = kb_ui_compared(ui);
    kb_view_frame_caption(frame, KB_ROLE_STRONG, kb_label_format("#%d", ui->selected).text);
    if (before == KB_NONE) {
        kb_view_frame_caption(frame, KB_ROLE_DIM,
                              ui->selected == KB_START ? "the start" : "in full");
        return;
    }
    kb_label against = kb_label_format("against %s #%d", kb_against_names[ui->against], before);
    kb_view_frame_caption(frame, KB_ROLE_DIM, against.text);

    double before_us = kb_state_candidate(state, before)->time_us;
    double after_us = kb_state_candidate(state, ui->selected)->time_us;
    kb_label times = kb_label_format("%s → %s%s", kb_label_time(before_us).text,
                                     kb_label_time(after_us).text, kb_time_note(state));
    if (isfinite(before_us / after_us))
        kb_view_frame_legend(frame, after_us <= before_us ? KB_ROLE_GOOD : KB_ROLE_BAD,
                             kb_label_format("%+.1f%%", 100 * (after_us / before_us - 1)).text,
                             times.text);
    if (self->counts.added + self->counts.removed > 0)
        kb_view_frame_legend(
            frame, KB_ROLE_TEXT,
            kb_label_format("+%d -%d", self->counts.added, self->counts.removed).text, "lines");
    else if (kb_state_candidate(state, ui->selected)->source != 0)
        kb_view_frame_legend(frame, KB_ROLE_DIM, "same", "source");
}

static void draw_sides(diff_view *self, kb_view_frame *frame)
{
    kb_area right = frame->area;
    int count = (int)self->right.lines.count;
    kb_area left = kb_area_take_left(&right, (right.width - 1) / 2);
    kb_area divider = kb_area_take_left(&right, 1);
    self->pager.top = kb_clamp(self->pager.top, 0, count - left.height);
    kb_document_draw(&self->pager.document, left, self->pager.top, self->pager.left);
    kb_document_draw(&self->right, right, self->pager.top, self->pager.left);
    kb_draw_vertical_rule(divider);
    kb_view_frame_scrollbar(frame, self->pager.top, left.height, count);
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    diff_view *self = payload;
    if (ui->selected == KB_NONE) {
        kb_view_frame_placeholder(frame, "No candidate yet.");
        return;
    }
    update(self, ui, frame->area);
    draw_borders(self, ui, frame);
    int most = self->pager.document.lines.count > 0 ? most_summary_rows(frame->area.height)
                                                    : frame->area.height;
    kb_area top = kb_area_take_top(&frame->area, KB_MIN((int)self->summary.lines.count, most));
    kb_document_draw(&self->summary, top, 0, 0);
    if (self->right.lines.count > 0)
        draw_sides(self, frame);
    else
        kb_pager_draw(&self->pager, frame);
}

static bool handle(void *payload, KB_UNUSED kb_ui *ui, const kb_input *input)
{
    diff_view *self = payload;
    return kb_pager_handle(&self->pager, input);
}

const kb_view kb_diff_view = {
    .title = "Diff",
    .actions = "against split mark zoom lines versus",
    .size = sizeof(diff_view),
    .draw = draw,
    .handle = handle,
    .release = release,
};
