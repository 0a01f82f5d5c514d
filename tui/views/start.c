/* The start screen, on which Enter leads from task to device to model, and its lists of choices. */
#include <string.h>

#include "base/clock.h"
#include "core/options.h"
#include "tui/preferences.h"
#include "tui/views/devices.h"
#include "tui/widgets/dialog.h"

enum {
    TASK,
    DEVICE,
    MODEL,
    LESSON,
    SESSION,
    BOX_COUNT,
};

enum {
    WIDEST = 120,
    LEAST_HEIGHT_FOR_ALL_BOXES = 20,
    BORDER_ROWS = 2,
    REPLAY_KEY = 'r',
};

typedef struct {
    const kb_tui_choices *choices;
    kb_list list;
    kb_field_editor typed; /* What the user has typed to complete the chosen value. */
    kb_area area;
} box;

typedef struct {
    const kb_tui_menu *menu;
    kb_preferences preferences;
    kb_device_lister lister;
    kb_tui_choices tasks; /* The tasks that match the query. */
    kb_field_editor query;
    bool is_finding;
    kb_tui_choices devices;
    bool has_listed_devices;
    box boxes[BOX_COUNT];
    int focus;
    bool is_typing;
    const char *command; /* NULL until the user has decided. */
    bool is_over;
} start_screen;

static const char *const titles[BOX_COUNT] = {"Task", "Device", "Model", "Or take a lesson",
                                              "Or resume a session"};

void kb_tui_choices_add(kb_tui_choices *choices, const char *value, const char *about)
{
    KB_PUSH(*choices, (kb_tui_choice){kb_strdup(value), kb_strdup(about)});
}

typedef enum {
    BEGINS_VALUE,
    IN_VALUE,
    IN_ABOUT,
    EMPTY_VALUE, /* The choice "other" matches any query. */
    NO_MATCH,
} match;

static match match_word(const kb_tui_choice *choice, const char *word)
{
    const char *found = strcasestr(choice->value, word);
    if (found)
        return found == choice->value ? BEGINS_VALUE : IN_VALUE;
    return choice->about && strcasestr(choice->about, word) ? IN_ABOUT : NO_MATCH;
}

static match worst_match(const kb_tui_choice *choice, const char *words)
{
    if (!*choice->value)
        return EMPTY_VALUE;
    match worst = BEGINS_VALUE;
    kb_span rest = kb_span_of(words);
    for (kb_span item; kb_span_next_item(&item, &rest, ' ');) {
        char *word = kb_span_dup(item);
        match one = match_word(choice, word);
        worst = KB_MAX(worst, one);
        free(word);
    }
    return worst;
}

void kb_tui_choices_free(kb_tui_choices *choices)
{
    KB_EACH (choice, *choices) {
        free(choice->value);
        free(choice->about);
    }
    free(choices->items);
    *choices = (kb_tui_choices){0};
}

static const char *chosen_value(const box *from)
{
    return from->choices->count > 0 ? from->choices->items[from->list.cursor].value : "";
}

static bool needs_typing(const char *value)
{
    return !*value || value[strlen(value) - 1] == ':';
}

static void add_value(kb_words *words, const box *from)
{
    const char *value = chosen_value(from);
    const char *typed = needs_typing(value) ? kb_buffer_text(&from->typed.text) : "";
    KB_PUSH(*words, kb_format("%s%s", value, typed));
}

static void compose_command(kb_words *words, const start_screen *self, const char *command)
{
    KB_PUSH(*words, kb_strdup(command));
    add_value(words, &self->boxes[self->focus > MODEL ? self->focus : TASK]);
    if (self->focus > MODEL)
        return;
    KB_PUSH(*words, kb_strdup("--device"));
    add_value(words, &self->boxes[DEVICE]);
    KB_PUSH(*words, kb_strdup("--model"));
    add_value(words, &self->boxes[MODEL]);
}

static const char *usual_command(const start_screen *self)
{
    if (self->focus == LESSON)
        return "replay";
    return self->focus == SESSION ? "resume" : "run";
}

static int widest_value(const kb_tui_choices *choices)
{
    int width = 10;
    KB_EACH (choice, *choices)
        width = KB_MAX(width, kb_text_width(kb_span_of(choice->value)));
    return width;
}

static kb_label count_tasks(const start_screen *self)
{
    size_t all = self->menu->tasks.count - 1; /* The last choice is "other", and no task. */
    if (self->query.text.size == 0)
        return kb_label_format("%zu", all);
    return kb_label_format("%zu of %zu match '%s'", self->tasks.count - 1, all,
                           kb_buffer_text(&self->query.text));
}

static void draw_box(start_screen *self, int index, kb_area place)
{
    box *shown = &self->boxes[index];
    kb_label number = index > MODEL ? (kb_label){""} : kb_label_format("%d", index + 1);
    kb_view_frame frame =
        kb_view_frame_draw(place, number.text, titles[index], index == self->focus);
    kb_list *list = &shown->list;
    shown->area = frame.area;
    kb_list_fit(list, (int)shown->choices->count, frame.area.height);
    if (index == DEVICE && !self->has_listed_devices)
        kb_view_frame_caption(&frame, KB_ROLE_DIM, "looking for more…");
    if (index == TASK)
        kb_view_frame_caption(&frame, KB_ROLE_DIM, count_tasks(self).text);
    int width = KB_MIN(widest_value(shown->choices) + 2, frame.area.width / 2);
    for (int i = list->top; i < list->end; i++) {
        const kb_tui_choice *choice = &shown->choices->items[i];
        bool is_chosen =
            i == list->cursor && (index == self->focus || KB_MAX(index, self->focus) <= MODEL);
        kb_pen pen = kb_view_frame_row(&frame, i - list->top, is_chosen);
        kb_label value = kb_label_format("%s%s", *choice->value ? choice->value : "other",
                                         needs_typing(choice->value) ? "…" : "");
        kb_pen_column(&pen, KB_ROLE_STRONG, -width, value.text);
        kb_pen_fit(&pen, is_chosen ? KB_ROLE_TEXT : KB_ROLE_DIM, choice->about);
    }
    kb_view_frame_scrollbar(&frame, list->top, frame.area.height, list->count);
}

static void draw_boxes(start_screen *self, kb_area body)
{
    int heights[BOX_COUNT];
    int total = 0;
    for (int i = 0; i < BOX_COUNT; i++) {
        size_t count = i == TASK ? self->menu->tasks.count : self->boxes[i].choices->count;
        heights[i] = count > 0 ? (int)count + BORDER_ROWS : 0;
        total += heights[i];
        self->boxes[i].area = (kb_area){0};
    }
    if (body.height < LEAST_HEIGHT_FOR_ALL_BOXES) {
        draw_box(self, self->focus, body);
        return;
    }
    /* Shorten the tallest box until all of them fit. */
    for (; total > body.height; total--) {
        int tallest = SESSION;
        for (int i = 0; i < BOX_COUNT; i++)
            tallest = heights[i] > heights[tallest] ? i : tallest;
        heights[tallest]--;
    }
    for (int i = 0; i < BOX_COUNT; i++) {
        if (heights[i] > 0)
            draw_box(self, i, kb_area_take_top(&body, heights[i]));
    }
}

/* Shows the command line, so that the next time the user can do without this screen. */
static void draw_command(const start_screen *self, kb_pen *pen)
{
    const box *focus = &self->boxes[self->focus];
    if (self->is_typing) {
        kb_pen_printf(pen, KB_ROLE_ACCENT, " %s: %s", titles[self->focus], chosen_value(focus));
        kb_field_draw(&focus->typed, pen);
        return;
    }
    if (self->is_finding) {
        kb_pen_put(pen, KB_ROLE_ACCENT, " Find a task: ");
        kb_field_draw(&self->query, pen);
        return;
    }
    kb_words words = {0};
    compose_command(&words, self, usual_command(self));
    kb_pen_put(pen, KB_ROLE_DIM, " $ kbench-tui");
    KB_EACH (word, words)
        kb_pen_printf(pen, KB_ROLE_TEXT, " %s", *word);
    kb_words_free(&words);
}

static void draw_bar(const start_screen *self, kb_pen *bar)
{
    static const char *const meanings[BOX_COUNT] = {
        "choose a device", "choose a model", "start the search", "open the lesson", "resume"};
    kb_pen_background(bar, KB_ROLE_BAR);
    kb_draw_key(bar, "Enter", meanings[self->focus]);
    if (self->is_typing) {
        kb_draw_key(bar, "Esc", "cancel");
        return;
    }
    kb_draw_key(bar, "↑↓", "pick");
    if (self->is_finding) {
        kb_draw_key(bar, "Esc", "show all");
        return;
    }
    if (self->focus == SESSION)
        kb_draw_key(bar, "r", "replay");
    const kb_action *filter = kb_action_find(kb_span_of("filter"));
    if (self->focus == TASK)
        kb_draw_key(bar, kb_keys_describe(&self->preferences.keys, filter, 1).text, "find");
    kb_draw_key(bar, "Tab", "next box");
    kb_draw_key(bar, "q", "quit");
}

static void draw(start_screen *self)
{
    kb_area screen = kb_canvas_begin();
    kb_pen title = kb_pen_at(kb_area_take_top(&screen, 1), 0);
    kb_pen_background(&title, KB_ROLE_BAR);
    kb_pen_put(&title, KB_ROLE_ACCENT, " kbench-tui ");
    kb_pen_fit(&title, KB_ROLE_TEXT, "makes a GPU kernel faster, while you watch and steer.");
    kb_pen bar = kb_pen_at(kb_area_take_bottom(&screen, 1), 0);
    draw_bar(self, &bar);
    kb_area_take_left(&screen, (screen.width - WIDEST) / 2);
    screen.width = KB_MIN(screen.width, WIDEST);
    kb_pen command = kb_pen_at(kb_area_take_bottom(&screen, 1), 0);
    draw_boxes(self, screen);
    draw_command(self, &command);
    kb_canvas_show();
}

static void decide(start_screen *self, const char *command)
{
    self->command = command;
    self->is_over = true;
}

static void accept_choice(start_screen *self)
{
    box *focus = &self->boxes[self->focus];
    self->is_finding = false;
    if (needs_typing(chosen_value(focus)) && (!self->is_typing || focus->typed.text.size == 0)) {
        self->is_typing = true;
        return;
    }
    self->is_typing = false;
    const box *task = &self->boxes[TASK];
    if (self->focus < MODEL)
        self->focus++;
    else if (self->focus == MODEL && !*chosen_value(task) && task->typed.text.size == 0)
        self->focus = TASK;
    else
        decide(self, usual_command(self));
}

static void handle_mouse(start_screen *self, const kb_press *press)
{
    for (int i = 0; i < BOX_COUNT; i++) {
        box *under = &self->boxes[i];
        kb_input input = {press->key == KB_KEY_CLICK ? KB_INPUT_CLICK : KB_INPUT_MOVE,
                          press->key == KB_KEY_WHEEL_UP ? -1 : 1, 0, press->y - under->area.y};
        if (kb_area_holds(under->area, press->x, press->y) &&
            kb_list_handle(&under->list, &input, 0))
            self->focus = i;
    }
}

/* Lists the tasks that contain every word of the query, with the closest matches first. */
static void find_tasks(start_screen *self)
{
    kb_tui_choices_free(&self->tasks);
    for (match wanted = BEGINS_VALUE; wanted < NO_MATCH; wanted++) {
        KB_EACH (task, self->menu->tasks) {
            if (worst_match(task, kb_buffer_text(&self->query.text)) == wanted)
                kb_tui_choices_add(&self->tasks, task->value, task->about);
        }
    }
    self->boxes[TASK].list = (kb_list){.count = (int)self->tasks.count};
}

static void show_all_tasks(start_screen *self)
{
    self->is_finding = false;
    kb_field_set(&self->query, "");
    find_tasks(self);
}

static void begin_finding(start_screen *self)
{
    self->focus = TASK;
    self->is_finding = true;
}

/* Passes over the boxes that have nothing in them. */
static void move_focus(start_screen *self, int direction)
{
    do
        self->focus = (self->focus + direction + BOX_COUNT) % BOX_COUNT;
    while (self->boxes[self->focus].choices->count == 0);
}

static void perform(start_screen *self, const kb_action *action)
{
    box *focus = &self->boxes[self->focus];
    kb_span name = kb_span_of(action->name);
    kb_input input = action->input;
    input.amount += action->half_pages * focus->area.height / 2;
    if (input.kind == KB_INPUT_OPEN)
        accept_choice(self);
    else if (kb_span_is(name, "next-pane"))
        move_focus(self, 1);
    else if (kb_span_is(name, "previous-pane"))
        move_focus(self, -1);
    else if (kb_span_is(name, "filter"))
        begin_finding(self);
    else if (kb_span_is(name, "cancel") && self->focus == TASK && self->query.text.size > 0)
        show_all_tasks(self);
    else if (kb_span_is(name, "cancel"))
        move_focus(self, self->focus > TASK ? -1 : 0);
    else if (kb_span_is(name, "back") || kb_span_is(name, "quit"))
        decide(self, NULL);
    else if (kb_span_is(name, "suspend"))
        kb_terminal_suspend();
    else if (kb_span_is(name, "redraw"))
        kb_terminal_repaint();
    else
        kb_list_handle(&focus->list, &input, 0);
}

static void type_value(start_screen *self, int key)
{
    if (key == KB_KEY_ENTER)
        accept_choice(self);
    else if (key == KB_KEY_ESCAPE || key == KB_CONTROL('c'))
        self->is_typing = false;
    else
        kb_field_press(&self->boxes[self->focus].typed, key);
}

static void type_query(start_screen *self, int key, const kb_action *action)
{
    if (key == KB_KEY_ENTER) {
        accept_choice(self);
    } else if (key == KB_KEY_ESCAPE || key == KB_CONTROL('c')) {
        show_all_tasks(self);
    } else if (key >= KB_KEY(0) && action && action->input.kind == KB_INPUT_MOVE) {
        perform(self, action);
    } else if (key < KB_KEY_CLICK) {
        kb_field_press(&self->query, key);
        find_tasks(self);
    }
}

static void press_key(start_screen *self, const kb_press *press)
{
    if (press->is_pasted && !self->is_typing && !self->is_finding)
        return;
    const kb_action *action = kb_keys_action(&self->preferences.keys, press->key);
    if (self->is_typing)
        type_value(self, press->key);
    else if (self->is_finding)
        type_query(self, press->key, action);
    else if (press->key >= KB_KEY_CLICK)
        handle_mouse(self, press);
    else if (press->key >= '1' && press->key <= '1' + MODEL)
        self->focus = press->key - '1';
    else if (press->key == REPLAY_KEY && self->focus == SESSION)
        decide(self, "replay");
    else if (action)
        perform(self, action);
}

static void take_devices(start_screen *self)
{
    const kb_tui_choices *found = kb_device_lister_get(&self->lister, self->menu->list_devices);
    if (!found || self->has_listed_devices)
        return;
    self->has_listed_devices = true;
    KB_EACH (device, *found)
        kb_tui_choices_add(&self->devices, device->value, device->about);
}

static void handle_keys(start_screen *self)
{
    while (!self->is_over) {
        take_devices(self);
        draw(self);
        struct pollfd stop = {.fd = self->menu->stop_descriptor, .events = POLLIN};
        if (kb_terminal_wait(&stop, 1, INFINITY) == KB_TERMINAL_GONE || stop.revents)
            return;
        for (kb_press press; !self->is_over && kb_terminal_read(&press);)
            press_key(self, &press);
    }
}

static void fill_boxes(start_screen *self)
{
    const kb_tui_menu *menu = self->menu;
    const kb_tui_choices *lists[BOX_COUNT] = {&self->tasks, &self->devices, &menu->models,
                                              &menu->lessons, &menu->sessions};
    const char *device = kb_setting_string(menu->settings, &kb_option_device);
    bool is_auto = strcmp(device, "auto") == 0;
    kb_tui_choices_add(&self->devices, device,
                       is_auto ? "A GPU if there is one, else a simulated one."
                               : "From your settings.");
    for (int i = 0; i < BOX_COUNT; i++)
        self->boxes[i] = (box){.choices = lists[i], .list.count = (int)lists[i]->count};
    find_tasks(self);
}

int kb_tui_start(kb_words *out, const kb_tui_menu *menu, kb_error *err)
{
    start_screen self = {.menu = menu};
    fill_boxes(&self);
    int status = kb_preferences_open(&self.preferences, menu->settings, err);
    if (status == KB_OK) {
        handle_keys(&self);
        kb_device_lister_free(&self.lister);
        kb_terminal_close();
    }
    if (self.command)
        compose_command(out, &self, self.command);
    for (int i = 0; i < BOX_COUNT; i++)
        kb_buffer_free(&self.boxes[i].typed.text);
    kb_buffer_free(&self.query.text);
    kb_tui_choices_free(&self.tasks);
    kb_tui_choices_free(&self.devices);
    kb_preferences_free(&self.preferences);
    return status;
}
