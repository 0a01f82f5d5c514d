/* What a person's commands do to a running search. */
#include "base/clock.h"
#include "tests/unit/core/engine_unit.h"

/* Two chains that have spent their budget of none. */
static engine_fixture *idle_fixture(void)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    assert_int_equal(engine_fixture_run(fixture, "chains=2 samples=2 steps=0"), KB_PHASE_FINISHED);
    return fixture;
}

static void order(engine_fixture *fixture, kb_command_kind kind, kb_id id)
{
    engine_fixture_command(fixture, (kb_command){kind, .candidate = id, .is_set = true});
}

TEST(a_pause_holds_the_search_also_over_a_resume)
{
    engine_fixture *fixture = idle_fixture();
    set_mode(fixture, KB_NONE, KB_MODE_PAUSED);
    assert_int_equal(extend(fixture, 8), KB_PHASE_PAUSED);
    stop(fixture);
    assert_int_equal(engine_fixture_run(fixture, ""), KB_PHASE_PAUSED);
    assert_int_equal(fixture->model.asked, 0);
    assert_int_equal(set_mode(fixture, KB_NONE, KB_MODE_RUNNING), KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->made, 8);
    engine_fixture_free(fixture);
}

TEST(a_single_step_pauses_again)
{
    engine_fixture *fixture = idle_fixture();
    set_mode(fixture, KB_NONE, KB_MODE_PAUSED);
    extend(fixture, 20);
    order(fixture, KB_COMMAND_STEP, KB_NONE);
    assert_int_equal(fixture->state->made, 2);
    assert_int_equal(engine_fixture_command(fixture, (kb_command){KB_COMMAND_STEP, .chain = 2}),
                     KB_PHASE_PAUSED);
    assert_int_equal(fixture->state->spent, 4);
    assert_int_equal(kb_state_chain(fixture->state, 2)->steps_closed, 1);
    engine_fixture_free(fixture);
}

TEST(one_chain_can_be_paused_or_stopped)
{
    engine_fixture *fixture = idle_fixture();
    set_mode(fixture, 2, KB_MODE_PAUSED);
    assert_int_equal(extend(fixture, 8), KB_PHASE_PAUSED);
    assert_int_equal(kb_state_chain(fixture->state, 1)->spent, 4);
    assert_int_equal(set_mode(fixture, 2, KB_MODE_STOPPED), KB_PHASE_FINISHED);
    assert_int_equal(kb_state_chain(fixture->state, 2)->spent, 0);
    set_mode(fixture, 2, KB_MODE_RUNNING);
    assert_int_equal(kb_state_chain(fixture->state, 2)->spent, 4);
    engine_fixture_free(fixture);
}

TEST(an_edit_runs_while_paused_and_joins_if_it_is_right)
{
    engine_fixture *fixture = idle_fixture();
    extend(fixture, 2);
    set_mode(fixture, KB_NONE, KB_MODE_PAUSED);
    assert_int_equal(engine_fixture_submit(fixture, 3, "time=5"), 4);
    engine_fixture_submit(fixture, 3, "wrong");
    engine_fixture_submit(fixture, KB_NONE, "time=7");
    assert_text(members(fixture, 1), "1 2 6");
    assert_text(members(fixture, 2), "1 3 4 6");
    assert_int_equal(candidate(fixture, 4)->origin, KB_ORIGIN_USER);
    assert_int_equal(fixture->state->best, 4);
    assert_int_equal(fixture->state->made, 2);
    engine_fixture_free(fixture);
}

TEST(a_pin_is_offered_at_every_step)
{
    engine_fixture *fixture = idle_fixture();
    kb_id slow = engine_fixture_submit(fixture, KB_NONE, "time=900");
    order(fixture, KB_COMMAND_PIN, slow);
    extend(fixture, 24);
    assert_int_equal(KB_LAST_ID(fixture->state->steps), 12);
    for (kb_id step = 1; step <= 12; step++)
        assert_true(kb_ids_contain(&kb_state_step(fixture->state, step)->parents, slow));
    engine_fixture_free(fixture);
}

TEST(a_ban_covers_descendants_and_can_be_taken_back)
{
    engine_fixture *fixture = idle_fixture();
    kb_id parent = engine_fixture_submit(fixture, KB_NONE, "time=10");
    kb_id child = engine_fixture_submit(fixture, parent, "time=5");
    order(fixture, KB_COMMAND_BAN, parent);
    assert_true(candidate(fixture, child)->banned);
    assert_int_equal(fixture->state->best, KB_START);
    extend(fixture, 1);
    assert_int_equal(kb_state_step(fixture->state, 1)->parents.count, 1);
    assert_int_equal(kb_state_step(fixture->state, 1)->parents.items[0], KB_START);

    engine_fixture_command(fixture,
                           (kb_command){KB_COMMAND_BAN, .candidate = parent, .is_set = false});
    assert_int_equal(fixture->state->best, child);
    engine_fixture_free(fixture);
}

TEST(a_loser_does_not_become_best_because_its_rival_was_banned_meanwhile)
{
    engine_fixture *fixture = idle_fixture();
    kb_id rival = engine_fixture_submit(fixture, KB_NONE, "time=10");
    fixture->evaluator.outbox = fixture->held;
    kb_id loser = engine_fixture_submit(fixture, KB_NONE, "time=5 truly=20");
    assert_true(engine_fixture_release(fixture)); /* Its quick-evaluation time. */
    order(fixture, KB_COMMAND_BAN, rival);
    assert_true(engine_fixture_release(fixture)); /* The pairs that it lost. */
    assert_int_equal(kb_state_best_trial(fixture->state), KB_NONE);
    release_all(fixture);
    assert_int_equal(kb_state_best_trial(fixture->state), candidate(fixture, loser)->trial);
    engine_fixture_free(fixture);
}

TEST(a_hint_goes_into_later_prompts)
{
    engine_fixture *fixture = idle_fixture();
    fixture->model.keeps_facts = true;
    engine_fixture_command(fixture, (kb_command){KB_COMMAND_HINT, .text = "use float4\x02"});
    extend(fixture, 1);
    assert_contains(kb_buffer_text(&fixture->model.facts), "\"hint\":\"use float4?\"");
    engine_fixture_free(fixture);
}

TEST(a_restart_leaves_every_chain_one_member)
{
    engine_fixture *fixture = idle_fixture();
    extend(fixture, 8);
    order(fixture, KB_COMMAND_RESTART, 5);
    assert_text(members(fixture, 1), "5");
    assert_text(members(fixture, 2), "5");
    extend(fixture, 1);
    assert_int_equal(candidate(fixture, 10)->parent, 5);
    engine_fixture_free(fixture);
}

TEST(retiming_can_make_an_unlucky_kernel_best)
{
    engine_fixture *fixture = idle_fixture();
    kb_id unlucky = engine_fixture_submit(fixture, KB_NONE, "time=120 truly=60");
    assert_int_equal(fixture->state->best, KB_START);
    order(fixture, KB_COMMAND_RETIME, unlucky);
    assert_int_equal(fixture->state->best, unlucky);
    assert_near(candidate(fixture, unlucky)->time_us, 60, 0);
    engine_fixture_free(fixture);
}

TEST(an_inspection_becomes_a_note)
{
    engine_fixture *fixture = idle_fixture();
    order(fixture, KB_COMMAND_INSPECT, KB_START);
    assert_string_equal(kb_state_note(fixture->state, KB_START, KB_TOPIC_INSPECTION)->value, "ok");
    engine_fixture_free(fixture);
}

TEST(tuning_adds_trials_also_while_paused)
{
    engine_fixture *fixture = idle_fixture();
    fixture->model.script = SCRIPT("time=10\n//@ tune A = 30, 20, 10");
    extend(fixture, 1);
    set_mode(fixture, KB_NONE, KB_MODE_PAUSED);
    order(fixture, KB_COMMAND_TUNE, 2);
    assert_string_equal(kb_state_config(fixture->state, 2), "A=10");
    assert_int_equal(KB_LAST_ID(fixture->state->candidates), 2);
    order(fixture, KB_COMMAND_TUNE, 2);
    assert_true(engine_fixture_logged(fixture, "#2 has no untried configuration"));
    engine_fixture_free(fixture);
}

TEST(a_refused_command_says_why)
{
    engine_fixture *fixture = idle_fixture();
    order(fixture, KB_COMMAND_BAN, KB_START);
    order(fixture, KB_COMMAND_RETIME, 99);
    order(fixture, KB_COMMAND_PIN, engine_fixture_submit(fixture, KB_NONE, "wrong"));
    assert_true(engine_fixture_logged(fixture, "#1: the start cannot be banned"));
    assert_true(engine_fixture_logged(fixture, "#99: there is no such candidate"));
    assert_true(engine_fixture_logged(fixture, "#2: only a correct kernel can be pinned"));
    engine_fixture_free(fixture);
}

static void switch_device(engine_fixture *fixture, const char *spec)
{
    engine_fixture_command(fixture, (kb_command){KB_COMMAND_DEVICE, .text = spec});
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    engine_fixture_settle(fixture);
}

TEST(a_switch_of_device_and_back_loses_nothing)
{
    engine_fixture *fixture = idle_fixture();
    extend(fixture, 12);
    char *before = findings(fixture);
    kb_id best = fixture->state->best;
    double time_us = candidate(fixture, best)->time_us;

    switch_device(fixture, "slow");
    assert_string_equal(kb_settings_find(&fixture->state->settings, "device"), "slow");
    assert_int_equal(fixture->state->best, best);
    assert_near(candidate(fixture, best)->time_us, 2 * time_us, 0);
    assert_true(fixture->state->status_counts[KB_STATUS_PENDING] >= 10);

    switch_device(fixture, "fast");
    assert_text(findings(fixture), before);
    free(before);
    engine_fixture_free(fixture);
}

TEST(work_in_flight_moves_to_the_new_device)
{
    engine_fixture *fixture = idle_fixture();
    fixture->evaluator.outbox = fixture->held;
    assert_int_equal(extend(fixture, 8), KB_PHASE_RUNNING);
    switch_device(fixture, "slow");
    assert_int_equal(fixture->state->status_counts[KB_STATUS_OK], 9);
    size_t verdicts = fixture->state->verdicts.count;
    release_all(fixture);
    assert_int_equal(fixture->state->verdicts.count, verdicts);
    engine_fixture_free(fixture);
}

TEST(the_time_after_a_finish_is_not_counted)
{
    engine_fixture *fixture = idle_fixture();
    double before = fixture->state->elapsed;
    kb_clock_sleep(1.1);
    engine_fixture_submit(fixture, KB_NONE, "time=50");
    assert_true(fixture->state->elapsed < before + 1);
    engine_fixture_free(fixture);
}

TEST(a_device_that_will_not_open_leaves_the_old_one)
{
    engine_fixture *fixture = idle_fixture();
    switch_device(fixture, "gone");
    assert_true(engine_fixture_logged(fixture, "staying on fast: there is no device 'gone'"));
    extend(fixture, 4);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_OK], 5);
    engine_fixture_free(fixture);
}

TEST(a_first_device_that_will_not_open_fails_the_run)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    engine_fixture_start(fixture, "device=gone");
    engine_fixture_wait(fixture, KB_PHASE_FAILED);
    assert_string_equal(fixture->state->phase_reason, "there is no device 'gone'");
    engine_fixture_free(fixture);
}

TEST(a_device_in_a_queue_shows_as_queued_until_it_has_its_turn)
{
    engine_fixture *fixture = idle_fixture();
    fixture->evaluator.outbox = fixture->held;
    extend(fixture, 4);
    kb_post_text(fixture->inbox, KB_MESSAGE_DEVICE_QUEUED, 0, "job 7 is waiting");
    assert_int_equal(engine_fixture_settle(fixture), KB_PHASE_QUEUED);
    assert_string_equal(fixture->state->phase_reason, "job 7 is waiting");
    kb_post_text(fixture->inbox, KB_MESSAGE_DEVICE_QUEUED, 0, NULL);
    assert_int_equal(engine_fixture_settle(fixture), KB_PHASE_RUNNING);
    engine_fixture_free(fixture);
}

TEST(a_device_that_is_still_opening_can_be_given_up)
{
    engine_fixture *fixture = idle_fixture();
    engine_fixture_command(fixture, (kb_command){KB_COMMAND_DEVICE, .text = "never"});
    switch_device(fixture, "fast");
    assert_true(engine_fixture_logged(fixture, "staying on fast"));
    engine_fixture_command(fixture, (kb_command){KB_COMMAND_DEVICE, .text = "never"});
    switch_device(fixture, "slow");
    assert_string_equal(kb_state_device(fixture->state)->name, "Slow GPU");
    engine_fixture_free(fixture);
}

TEST(on_another_card_the_start_and_the_best_are_timed_again)
{
    engine_fixture *fixture = idle_fixture();
    extend(fixture, 12);
    double start_us = candidate(fixture, KB_START)->time_us;
    double best_us = candidate(fixture, fixture->state->best)->time_us;
    kb_device_facts other = fixture->evaluator.facts;
    other.uuid = "GPU-2";
    fixture->evaluator.slowness = 0.5;
    kb_post_move(fixture->inbox, 0, &other);
    engine_fixture_settle(fixture);
    assert_string_equal(kb_state_device(fixture->state)->uuid, "GPU-2");
    assert_near(candidate(fixture, KB_START)->time_us, start_us / 2, 0);
    assert_near(candidate(fixture, fixture->state->best)->time_us, best_us / 2, 0);
    engine_fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_holds_the_search_also_over_a_resume),
        cmocka_unit_test(a_single_step_pauses_again),
        cmocka_unit_test(one_chain_can_be_paused_or_stopped),
        cmocka_unit_test(an_edit_runs_while_paused_and_joins_if_it_is_right),
        cmocka_unit_test(a_pin_is_offered_at_every_step),
        cmocka_unit_test(a_ban_covers_descendants_and_can_be_taken_back),
        cmocka_unit_test(a_loser_does_not_become_best_because_its_rival_was_banned_meanwhile),
        cmocka_unit_test(a_hint_goes_into_later_prompts),
        cmocka_unit_test(a_restart_leaves_every_chain_one_member),
        cmocka_unit_test(retiming_can_make_an_unlucky_kernel_best),
        cmocka_unit_test(an_inspection_becomes_a_note),
        cmocka_unit_test(tuning_adds_trials_also_while_paused),
        cmocka_unit_test(a_refused_command_says_why),
        cmocka_unit_test(a_switch_of_device_and_back_loses_nothing),
        cmocka_unit_test(work_in_flight_moves_to_the_new_device),
        cmocka_unit_test(the_time_after_a_finish_is_not_counted),
        cmocka_unit_test(a_device_that_will_not_open_leaves_the_old_one),
        cmocka_unit_test(a_first_device_that_will_not_open_fails_the_run),
        cmocka_unit_test(a_device_in_a_queue_shows_as_queued_until_it_has_its_turn),
        cmocka_unit_test(a_device_that_is_still_opening_can_be_given_up),
        cmocka_unit_test(on_another_card_the_start_and_the_best_are_timed_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
