/* The loop and the keys of the program view. views/program.c draws it. */
#include "tui/program.h"

#include <math.h>

#include "base/clock.h"
#include "tui/views/program.h"

#define FRAME_SECONDS 0.25

typedef struct {
    const kb_tui_program *program;
    kb_program_view view;
    char *chosen_task; /* The one whose search the user wants to see; or NULL. */
    bool is_over;
    kb_tui_ending ending;
} program_screen;

static void say(program_screen *self, const char *text)
{
    free(self->view.notice);
    self->view.notice = kb_strdup(text);
}

static void end(program_screen *self, kb_tui_ending ending)
{
    self->is_over = true;
    self->ending = ending;
}

static void open_selection(program_screen *self)
{
    const kb_overview_kernel *kernel = kb_program_view_selection(&self->view);
    if (!kernel)
        say(self, "There is no kernel yet.");
    else if (kernel->has_session)
        self->chosen_task = kb_strdup(kernel->task);
    else if (kernel->stage == KB_KERNEL_NO_TASK)
        say(self, "This kernel has no task, and so no search.");
    else
        say(self, "This kernel's search has not begun.");
}

static void next_theme(kb_preferences *preferences)
{
    char *name = kb_theme_after(preferences->theme_name.text);
    kb_error ignored; /* A bundled theme always loads. */
    kb_preferences_set_theme(preferences, name, &ignored);
    free(name);
}

static void perform(program_screen *self, const kb_action *action)
{
    kb_program_view *view = &self->view;
    kb_span name = kb_span_of(action ? action->name : "");
    kb_input input = action ? action->input : (kb_input){0};
    input.amount += action ? action->half_pages * view->rows.height / 2 : 0;
    if (input.kind == KB_INPUT_OPEN)
        open_selection(self);
    else if (input.kind == KB_INPUT_MOVE)
        kb_list_handle(&view->list, &input, 0);
    else if (kb_span_is(name, "back") || kb_span_is(name, "quit"))
        end(self, KB_TUI_QUIT);
    else if (kb_span_is(name, "detach") && !view->status.is_over)
        end(self, KB_TUI_DETACH);
    else if (kb_span_is(name, "help") || kb_span_is(name, "cancel"))
        view->shows_help = kb_span_is(name, "help") && !view->shows_help;
    else if (kb_span_is(name, "theme"))
        next_theme(&view->preferences);
    else if (kb_span_is(name, "suspend"))
        kb_terminal_suspend();
    else if (kb_span_is(name, "redraw"))
        kb_terminal_repaint();
    else
        say(self, "That key does nothing here. Open a kernel's search to steer it.");
}

static void handle_mouse(kb_program_view *view, const kb_press *press)
{
    kb_input input = {press->key == KB_KEY_CLICK ? KB_INPUT_CLICK : KB_INPUT_MOVE,
                      press->key == KB_KEY_WHEEL_UP ? -1 : 1, 0, press->y - view->rows.y};
    if (kb_area_holds(view->rows, press->x, press->y))
        kb_list_handle(&view->list, &input, 0);
}

static void press_key(program_screen *self, const kb_press *press)
{
    say(self, NULL);
    if (press->key >= KB_KEY_CLICK)
        handle_mouse(&self->view, press);
    else if (!press->is_pasted)
        perform(self, kb_keys_action(&self->view.preferences.keys, press->key));
}

static bool stays_open(const program_screen *self)
{
    return !self->is_over && !self->chosen_task;
}

static void run_once(program_screen *self)
{
    kb_program_view *view = &self->view;
    kb_optimize_status_free(&view->status);
    view->status = self->program->get_status(self->program->payload);
    kb_program_view_draw(view);
    kb_canvas_show();

    struct pollfd stop = {.fd = self->program->stop_descriptor, .events = POLLIN};
    double deadline = view->status.is_over ? INFINITY : kb_clock_now() + FRAME_SECONDS;
    kb_terminal_status status = kb_terminal_wait(&stop, 1, deadline);
    if (stop.revents || status == KB_TERMINAL_GONE)
        end(self, stop.revents ? KB_TUI_QUIT : KB_TUI_HANGUP);
    for (kb_press press; stays_open(self) && kb_terminal_read(&press);)
        press_key(self, &press);
}

static void show_search(program_screen *self)
{
    const kb_tui_program *program = self->program;
    kb_tui_ending ending;
    kb_error err;
    if (program->show_search(&ending, self->chosen_task, program->payload, &err) != KB_OK)
        say(self, err.message);
    else if (ending != KB_TUI_BACK)
        end(self, ending);
    free(self->chosen_task);
    self->chosen_task = NULL;
}

int kb_tui_run_program(kb_tui_ending *out, const kb_tui_program *program, kb_error *err)
{
    program_screen self = {program, .view.path = program->path};
    int status = KB_OK;
    while (status == KB_OK && !self.is_over) {
        self.view.preferences = (kb_preferences){0};
        status = kb_preferences_open(&self.view.preferences, program->settings, err);
        while (status == KB_OK && stays_open(&self))
            run_once(&self);
        if (status == KB_OK)
            kb_terminal_close();
        kb_preferences_free(&self.view.preferences);
        if (self.chosen_task)
            show_search(&self);
    }
    kb_optimize_status_free(&self.view.status);
    free(self.view.notice);
    *out = self.ending;
    return status;
}
