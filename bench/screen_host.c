/* The real screen, engine and session, on a search that is made up so that it can be large: the
 * model and the evaluator are the tests' doubles. screen.py drives it through a terminal.
 *
 *     screen_host FOLDER CANDIDATES RESULTS_A_SECOND [CHAINS SAMPLES]
 *
 * It grows the session to that size at full speed, then opens the screen and goes on at that rate.
 */
#include <stdio.h>
#include <string.h>

#include "app/commands.h"
#include "base/clock.h"
#include "base/thread.h"
#include "core/engine/engine.h"
#include "tests/support/fake_evaluator.h"
#include "tests/support/fake_model.h"
#include "tests/support/session_writer.h"
#include "tui/tui.h"

enum {
    SOURCE_LINES = 100,
    CHANGED_PERCENT = 6,
    FAILING_PERCENT = 40,
    MORE_CANDIDATES = 1000000,
};

typedef struct {
    kb_queue *inbox;
    kb_queue *held;
    _Atomic double pause; /* After each result. */
    fake_model model;
    fake_evaluator evaluator;
    kb_tui_session screen;
} host;

static uint64_t draw(uint64_t seed, uint64_t what)
{
    return kb_hash(&what, sizeof what, seed);
}

/* Times fall as the search goes on, and spread over a factor of eight above the front. */
static char *make_up_kernel(uint64_t serial)
{
    double spread = (double)(draw(serial, 0) % 1000 + draw(serial, 1) % 1000) / 2000;
    double time_us = (90 + 4000 / (10 + sqrt((double)serial))) * exp2(3 * spread * spread);
    kb_buffer words = {0};
    kb_buffer_printf(&words, "time=%.3f %s", time_us,
                     draw(serial, 2) % 100 < FAILING_PERCENT ? "wrong" : "");
    for (unsigned line = 0; line < SOURCE_LINES; line++) {
        uint64_t seed = draw(serial, line + 3) % 100 < CHANGED_PERCENT ? serial : 0;
        kb_buffer_printf(&words, "\n    float sum%u = tile[threadIdx.x + %u] * w[column + %u];",
                         line, (unsigned)(draw(seed, line) % 64), line);
    }
    char *kernel = fake_kernel(words.data);
    kb_buffer_free(&words);
    return kernel;
}

static void ask(kb_model *port, const kb_request *request)
{
    fake_model *model = (fake_model *)port;
    char *text = make_up_kernel(++model->asked);
    kb_post_text(model->outbox, KB_MESSAGE_STREAM, request->ticket, text);
    kb_reply reply = {
        .text = text,
        .model = "fake",
        .input_tokens = 3000,
        .cached_tokens = NAN,
        .output_tokens = 1500,
        .cost = 0.001,
    };
    kb_post_reply(model->outbox, request->ticket, &reply);
    free(text);
}

static void *release_results(void *payload)
{
    host *self = payload;
    for (kb_message *message; (message = kb_queue_pop(self->held, INFINITY));) {
        bool is_answer = message->kind == KB_MESSAGE_RESULT || message->kind == KB_MESSAGE_REPLY;
        kb_queue_push(self->inbox, message);
        if (is_answer && self->pause > 0)
            kb_clock_sleep(self->pause / 2);
    }
    return NULL;
}

static void wait_until_finished(const kb_tui_session *screen)
{
    while (screen->state->phase != KB_PHASE_FINISHED) {
        if (kb_feed_drain(screen->feed, screen->state, SIZE_MAX, NULL, NULL) == 0)
            kb_clock_sleep(0.01);
    }
}

static kb_task *make_task(void)
{
    static const char ini[] = "[task]\nreference = start.cu\n[args]\nx = in f32[N]\n"
                              "y = out f32[N]\n[sizes]\ncheck = N=8\n";
    char *start = fake_kernel("time=900");
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(ini));
    kb_files_add(&files, "start.cu", kb_span_of(start));
    kb_task *task;
    kb_error err;
    kb_session_writer_check(kb_task_from_files(&task, "made-up", &files, &err), &err);
    kb_files_free(&files);
    free(start);
    return task;
}

static kb_engine *start_engine(host *self, kb_store *store, int32_t budget)
{
    const kb_tui_session *screen = &self->screen;
    self->model = fake_model_make(self->held);
    self->model.port.ask = ask;
    self->evaluator = fake_evaluator_make(screen->task, self->held);
    kb_engine *engine = kb_engine_new(self->inbox, store, screen->texts, screen->feed);
    kb_engine_setup setup = {
        .task = screen->task,
        .settings = screen->settings,
        .saved = screen->settings,
        .budget = budget,
        .model = &self->model.port,
        .evaluator = &self->evaluator.port,
        .open_evaluator = fake_evaluator_open,
    };
    kb_error err;
    kb_session_writer_check(kb_engine_start(engine, &setup, &err), &err);
    return engine;
}

/* The process's end frees what is left. */
int main(int argc, char **argv)
{
    if (argc != 4 && argc != 6) {
        fputs("usage: screen_host FOLDER CANDIDATES RESULTS_A_SECOND [CHAINS SAMPLES]\n", stderr);
        return 2;
    }
    static kb_settings settings;
    kb_settings_set(&settings, "chains", argc == 6 ? argv[4] : "32");
    kb_settings_set(&settings, "samples", argc == 6 ? argv[5] : "16");
    kb_settings_set(&settings, "model", "made-up");
    kb_error err;
    kb_session *session;
    kb_session_writer_check(kb_tui_check(&settings, &err), &err);
    kb_session_writer_check(kb_session_open(&session, argv[1], KB_SESSION_CREATE, &err), &err);

    static host self;
    self.inbox = kb_queue_new();
    self.held = kb_queue_new();
    self.screen = (kb_tui_session){
        .path = argv[1],
        .task = make_task(),
        .settings = &settings,
        .state = kb_state_new(),
        .texts = kb_texts_new(kb_session_store(session)),
        .feed = kb_feed_new(),
        .commands = kb_commands_new(NULL, self.inbox),
        .stop_descriptor = -1,
    };
    kb_thread_start("release", release_results, &self);
    kb_engine *engine =
        start_engine(&self, kb_session_store(session), (int32_t)strtol(argv[2], NULL, 10));
    wait_until_finished(&self.screen);
    kb_session_writer_check(kb_session_sync_mirror(session, &err), &err);

    self.pause = 1 / strtod(argv[3], NULL);
    kb_post_command(self.inbox, &(kb_command){KB_COMMAND_EXTEND, .amount = MORE_CANDIDATES});
    kb_tui_ending ending;
    kb_session_writer_check(kb_tui_run(&ending, &self.screen, &err), &err);
    kb_session_writer_check(kb_engine_finish(engine, &err), &err);
    kb_session_writer_check(kb_session_close(session, &err), &err);
    return 0;
}
