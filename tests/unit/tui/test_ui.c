/* The whole screen, without a terminal, in front of an engine with made-up adapters. */
#include <poll.h>

#include "tests/unit/tui/screen_fixture.h"
#include "tui/views/diff.h"

/* #2 and #4 are correct, #3 is wrong and #5 holds no kernel; the last is the best. */
static screen_fixture *set_screen_fixture(bool is_replay)
{
    static const char *const script[] = {"time=80", "wrong", "time=300", "", "time=40", NULL};
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.script = script;
    engine_fixture_run(fixture, "chains=1 samples=1 steps=5");
    return screen_fixture_of(fixture, is_replay);
}

static void assert_comes_to_show(screen_fixture *self, const char *text)
{
    struct pollfd loader = {.fd = kb_loader_descriptor(self->ui.loader), .events = POLLIN};
    for (kb_ui_draw(&self->ui); !screen_shows(text); kb_ui_draw(&self->ui)) {
        if (poll(&loader, 1, 60 * 1000) == 0)
            fail_msg("the screen never showed '%s'", text);
        kb_loader_collect(self->ui.loader);
    }
}

static void assert_filter_passes(screen_fixture *self, const char *words, const char *expected)
{
    kb_buffer ids = {0};
    kb_action_perform(kb_action_find(kb_span_of("filter")), &self->ui, words);
    const bool *passes = kb_ui_passes(&self->ui);
    for (kb_id id = 1; id <= KB_LAST_ID(self->ui.state->candidates); id++) {
        if (passes[id])
            kb_buffer_printf(&ids, "%d", id);
    }
    assert_text(kb_buffer_take(&ids), expected);
}

TEST(a_filter_takes_states_times_and_words_of_a_cause)
{
    screen_fixture *self = set_screen_fixture(false);
    assert_filter_passes(self, "ok", "1246");
    assert_filter_passes(self, "failed", "35");
    assert_filter_passes(self, "ok model >50us <0.2ms", "2");
    assert_filter_passes(self, "HIDDEN", "3");
    assert_filter_passes(self, "#4 chain:1", "4");
    assert_filter_passes(self, "pinned", "");
    assert_comes_to_show(self, "Nothing matches.");
    clear_screen_fixture(self);
}

TEST(the_table_sorts_by_time_with_failures_last_in_both_orders)
{
    screen_fixture *self = set_screen_fixture(false);
    static const kb_id orders[2][6] = {{6, 2, 1, 4, 3, 5}, {4, 1, 2, 6, 3, 5}};
    press(self, "6");
    for (size_t order = 0; order < 2; order++) {
        press(self, "g");
        for (size_t row = 0; row < 6; row++, press(self, "j"))
            assert_int_equal(self->ui.selected, orders[order][row]);
        press(self, "o");
    }
    clear_screen_fixture(self);
}

TEST(the_header_gives_the_best_and_its_speedup)
{
    screen_fixture *self = set_screen_fixture(false);
    assert_comes_to_show(self, "best 40.0 us  2.50×");
    assert_comes_to_show(self, "5/5");
    assert_comes_to_show(self, "550 tokens");
    assert_false(screen_shows("CPU"));
    clear_screen_fixture(self);
}

static screen_fixture *profiled_screen_fixture(void)
{
    static const char *const script[] = {"time=25", NULL};
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.script = script;
    fixture->evaluator.inspection =
        "{\"profile\": {\"lines\": [{\"line\": 1, \"share\": 0.75}], \"findings\": ["
        "{\"kind\": \"spill\", \"line\": 1, \"share\": 0.6, \"text\": \"9 MiB\"},"
        "{\"kind\": \"barrier\", \"line\": 900, \"share\": 0.1, \"text\": \"long waits\"}]}}";
    KB_EACH (size, fixture->task->sizes)
        size->bytes = 8000;
    fixture->evaluator.facts.copy_bandwidth = 4e8;
    fixture->evaluator.port.device = &fixture->evaluator.facts;
    engine_fixture_run(fixture, "chains=1 samples=1 steps=1");
    return screen_fixture_of(fixture, false);
}

TEST(findings_show_by_line_above_the_diff_and_side_by_side)
{
    screen_fixture *self = profiled_screen_fixture();
    assert_comes_to_show(self, "Findings: spills to local memory 60% -> 60%");
    press(self, "V");
    assert_comes_to_show(self, "#1, 100 us");
    assert_comes_to_show(self, "#2, 25.0 us, 4.00× the start");
    press(self, "L");
    assert_comes_to_show(self, "75% ━━━━━ 1▸  1");
    resize_term(24, 80);
    assert_comes_to_show(self, "Measured: 9 MiB.");
    assert_false(screen_shows("long waits"));
    press(self, "l");
    assert_comes_to_show(self, "Measured: long waits.");
    clear_screen_fixture(self);
}

TEST(the_roofline_gives_each_kernel_its_share_of_the_roof)
{
    screen_fixture *self = profiled_screen_fixture();
    press(self, "O");
    assert_comes_to_show(self, "80 MB/s    20% of the roof");
    assert_comes_to_show(self, "320 MB/s    80% of the roof");
    clear_screen_fixture(self);
}

TEST(a_search_that_has_run_out_offers_an_edit_and_no_more_samples)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->has_model = false;
    engine_fixture_run(fixture, "budget=1000");
    screen_fixture *self = screen_fixture_of(fixture, false);
    assert_comes_to_show(self, "e to edit it");
    assert_false(screen_shows("extend") || screen_shows("/1000"));
    clear_screen_fixture(self);
}

TEST(a_finished_search_shows_no_challenger)
{
    static const char *const script[] = {"time=97 truly=100 a", "time=97 truly=100 b",
                                         "time=97 truly=100 c", "time=97 truly=100 d",
                                         "time=97 truly=100 e", NULL};
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.script = script;
    engine_fixture_run(fixture, "chains=1 samples=5 steps=1");
    screen_fixture *self = screen_fixture_of(fixture, false);
    assert_comes_to_show(self, "FINISHED");
    assert_false(screen_shows("☆ #"));
    clear_screen_fixture(self);
}

TEST(a_bar_of_the_histogram_filters_the_lineage)
{
    screen_fixture *self = set_screen_fixture(false);
    press(self, "3l\r");
    assert_int_equal(self->ui.selected, 2);
    assert_filter_passes(self, "", "2");
    press(self, "\033");
    assert_null(kb_ui_passes(&self->ui));
    clear_screen_fixture(self);
}

TEST(a_reply_can_be_watched_as_it_arrives)
{
    screen_fixture *self = set_screen_fixture(false);
    engine_fixture *fixture = self->fixture;
    fixture->model.outbox = fixture->held;
    extend(fixture, 1);
    kb_message *reply = kb_queue_pop(fixture->held, 0);
    kb_post_text(fixture->inbox, KB_MESSAGE_STREAM, reply->ticket, "First, I would\nuse shuffles");
    engine_fixture_settle(fixture);
    assert_comes_to_show(self, "writing  use shuffles");
    press(self, "1\r");
    assert_comes_to_show(self, "First, I would");
    kb_post_text(fixture->inbox, KB_MESSAGE_STREAM, reply->ticket, " and float4");
    engine_fixture_settle(fixture);
    assert_comes_to_show(self, "use shuffles and float4");
    kb_message_free(reply);
    clear_screen_fixture(self);
}

static void await_answers(screen_fixture *self)
{
    struct pollfd answers = {kb_answers_descriptor(self->session.commands->answers), POLLIN, 0};
    assert_int_equal(poll(&answers, 1, 60 * 1000), 1);
    engine_fixture_settle(self->fixture);
    assert_true(kb_ui_take_answers(&self->ui));
    assert_int_equal(self->ui.unanswered.count, 0);
    kb_ui_draw(&self->ui);
}

TEST(a_command_is_reported_by_its_answer_and_not_before)
{
    screen_fixture *self = set_screen_fixture(false);
    press(self, "#3\rp");
    assert_false(screen_shows("#3 is pinned"));
    await_answers(self);
    assert_true(screen_shows("#3: only a correct kernel can be pinned"));
    press(self, "#2\rp");
    await_answers(self);
    assert_true(screen_shows("#2 is pinned"));
    clear_screen_fixture(self);
}

TEST(a_replay_steps_and_seeks_both_ways)
{
    screen_fixture *self = set_screen_fixture(true);
    press(self, "S100\r");
    assert_int_equal(self->ui.state->seq, self->fixture->state->seq);
    press(self, "S#3\r");
    assert_int_equal(KB_LAST_ID(self->ui.state->candidates), 3);
    assert_comes_to_show(self, "y[3] is 0, not 1");
    press(self, "s");
    assert_int_equal(self->ui.selected, 4);
    press(self, ",");
    assert_int_equal(self->ui.selected, 3);
    press(self, "S0\r");
    assert_in_range(KB_LAST_ID(self->ui.state->candidates), 0, 1);
    clear_screen_fixture(self);
}

/* Its first step is open, and the model has not answered. */
static engine_fixture *interrupted_fixture(void)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.outbox = fixture->held;
    engine_fixture_run(fixture, "chains=1 samples=1 steps=4");
    return fixture;
}

TEST(a_replay_that_ends_within_a_step_says_that_it_was_stopped)
{
    screen_fixture *self = screen_fixture_of(interrupted_fixture(), true);
    resize_term(24, 80);
    press(self, "S100\r");
    assert_true(screen_shows("REPLAY ENDED"));
    assert_true(screen_shows("1/4  stopped"));
    assert_false(screen_shows("queued"));
    assert_true(screen_shows("The search was stopped here"));
    assert_true(screen_shows("─ 0/4 tried"));
    assert_false(screen_shows("━"));
    assert_true(screen_shows("Space start over"));
    press(self, " ");
    assert_true(screen_shows("REPLAY 0%"));
    assert_true(screen_shows("Space pause"));
    assert_false(screen_shows("stopped"));
    clear_screen_fixture(self);
}

TEST(a_replay_says_when_the_search_waits_for_its_model)
{
    screen_fixture *self = set_screen_fixture(true);
    bool has_waited = false;
    for (int percent = 0; percent < 100; percent++) {
        press(self, kb_label_format("S%d\r", percent).text);
        has_waited |= screen_shows("no reply yet");
        assert_false(screen_shows("queued"));
    }
    assert_true(has_waited);
    clear_screen_fixture(self);
}

TEST(a_replay_of_a_whole_search_ends_as_done)
{
    screen_fixture *self = set_screen_fixture(true);
    press(self, "S100\r");
    assert_true(screen_shows(" done "));
    assert_true(screen_shows("The replay ends here. Press Space to start over."));
    clear_screen_fixture(self);
}

TEST(the_help_of_a_replay_opens_with_its_own_keys)
{
    screen_fixture *self = set_screen_fixture(true);
    resize_term(24, 80);
    press(self, "?");
    assert_true(screen_shows("Go to a percentage"));
    assert_true(screen_shows("Play faster"));
    assert_false(screen_shows("Steer the search"));
    clear_screen_fixture(self);
}

TEST(the_screen_says_that_it_starts_before_the_engine_has_spoken)
{
    screen_fixture *self = KB_NEW(screen_fixture);
    self->fixture = interrupted_fixture();
    kb_state *empty = kb_state_new();
    self->session = (kb_tui_session){
        .path = "session",
        .task = self->fixture->task,
        .settings = &self->fixture->state->settings,
        .state = empty,
        .texts = self->fixture->texts,
        .commands = kb_commands_new(NULL, self->fixture->inbox),
    };
    open_ui(self);
    kb_ui_draw(&self->ui);
    assert_true(screen_shows("STARTING"));
    assert_true(screen_shows("Starting: opening the session."));
    assert_false(screen_shows("0/0"));
    clear_screen_fixture(self);
    kb_state_free(empty);
}

TEST(any_keys_at_any_size_keep_the_selection_valid)
{
    for (int is_replay = 0; is_replay < 2; is_replay++) {
        screen_fixture *self = set_screen_fixture(is_replay);
        press_at_random(self);
        clear_screen_fixture(self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_takes_states_times_and_words_of_a_cause),
        cmocka_unit_test(the_table_sorts_by_time_with_failures_last_in_both_orders),
        cmocka_unit_test(the_header_gives_the_best_and_its_speedup),
        cmocka_unit_test(findings_show_by_line_above_the_diff_and_side_by_side),
        cmocka_unit_test(the_roofline_gives_each_kernel_its_share_of_the_roof),
        cmocka_unit_test(a_search_that_has_run_out_offers_an_edit_and_no_more_samples),
        cmocka_unit_test(a_finished_search_shows_no_challenger),
        cmocka_unit_test(a_bar_of_the_histogram_filters_the_lineage),
        cmocka_unit_test(a_reply_can_be_watched_as_it_arrives),
        cmocka_unit_test(a_command_is_reported_by_its_answer_and_not_before),
        cmocka_unit_test(a_replay_steps_and_seeks_both_ways),
        cmocka_unit_test(a_replay_that_ends_within_a_step_says_that_it_was_stopped),
        cmocka_unit_test(a_replay_says_when_the_search_waits_for_its_model),
        cmocka_unit_test(a_replay_of_a_whole_search_ends_as_done),
        cmocka_unit_test(the_help_of_a_replay_opens_with_its_own_keys),
        cmocka_unit_test(the_screen_says_that_it_starts_before_the_engine_has_spoken),
        cmocka_unit_test(any_keys_at_any_size_keep_the_selection_valid),
    };
    kb_diff_begin();
    return cmocka_run_group_tests(tests, open_offscreen_terminal, close_offscreen_terminal);
}
