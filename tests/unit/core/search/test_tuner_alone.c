/* The strategies that are a tuner and nothing else. */
#include "core/tune/tuner.h"
#include "tests/unit/core/search/lockstep.h"

/* 252 allowed configurations, no two of which take the same time. */
#define WIDE_SPACE                                                                                 \
    "\n//@ tune A = 4000, 1000, 2000, 3000, 5000, 6000, 7000, 8000\n"                              \
    "//@ tune B = 400, 100, 200, 300, 500, 600, 700, 800\n"                                        \
    "//@ tune C = 40, 20, 60, 80\n//@ require A + B != 1100"

static engine_fixture *fixture_of(const char *start)
{
    engine_fixture *fixture = engine_fixture_new(start);
    fixture->has_model = false;
    return fixture;
}

static engine_fixture *wide_fixture(void)
{
    return fixture_of("time=1" WIDE_SPACE);
}

static kb_label options_for(const kb_algorithm *algorithm, const char *more)
{
    return kb_label_format("strategy=%s %s", algorithm->name, more);
}

static int count_of_source(const engine_fixture *fixture, kb_id id)
{
    int count = 0;
    KB_EACH (row, fixture->state->candidates)
        count += row->source == candidate(fixture, id)->source;
    return count;
}

TEST(every_tuner_spends_its_budget_on_distinct_allowed_configurations)
{
    for (const kb_algorithm *const *algorithm = kb_algorithms; *algorithm; algorithm++) {
        engine_fixture *fixture = wide_fixture();
        engine_fixture_run(fixture, options_for(*algorithm, "budget=110 patience=0").text);
        assert_string_equal(fixture->state->phase_reason, "the budget is spent");
        assert_int_equal(KB_LAST_ID(fixture->state->candidates), 111);
        kb_map seen = {0};
        for (kb_id id = 1; id <= 111; id++) {
            assert_null(strstr(kb_state_config(fixture->state, id), "A=1000 B=100 "));
            kb_map_set(&seen, kb_hash_text(kb_state_config(fixture->state, id), 0), 1);
        }
        assert_int_equal(seen.count, 111);
        assert_true(kb_state_speedup(fixture->state, fixture->state->best) > 2);
        kb_map_free(&seen);
        engine_fixture_free(fixture);
    }
}

TEST(every_tuner_ends_the_same_wherever_it_was_stopped)
{
    for (const kb_algorithm *const *algorithm = kb_algorithms; *algorithm; algorithm++)
        resume_everywhere(wide_fixture, options_for(*algorithm, "budget=20 batch=8 chains=2").text);
}

/* Far enough for the populations to breed and the paths to move. */
TEST(every_tuner_ends_the_same_after_a_late_stop)
{
    for (const kb_algorithm *const *algorithm = kb_algorithms; *algorithm; algorithm++)
        resume_at_intervals(wide_fixture, options_for(*algorithm, "budget=150 batch=8").text, 127);
}

TEST(a_sweep_needs_no_budget)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture, "strategy=sweep");
    assert_string_equal(fixture->state->phase_reason, "nothing is left to try");
    assert_int_equal(KB_LAST_ID(fixture->state->candidates), 252);
    assert_string_equal(kb_state_config(fixture->state, fixture->state->best), "A=1000 B=200 C=20");
    engine_fixture_free(fixture);
}

TEST(the_device_is_kept_busy_by_all_chains)
{
    engine_fixture *fixture = start_in_lockstep(wide_fixture(), "strategy=random budget=100");
    engine_fixture_release(fixture);
    assert_int_equal(fixture->state->made, fixture->evaluator.port.capacity);
    for (kb_id chain = 1; chain <= 4; chain++)
        assert_int_equal(kb_state_chain(fixture->state, chain)->open_steps.count, 1);
    for (int answers = 0; answers < 30; answers++) {
        engine_fixture_release(fixture);
        assert_in_range(fixture->state->status_counts[KB_STATUS_PENDING], 13, 16);
    }
    engine_fixture_free(fixture);
}

TEST(it_stops_early_and_goes_on_with_a_larger_budget)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture, "strategy=random budget=200 patience=10 batch=1");
    assert_contains(fixture->state->phase_reason, "the tuner finds no more gain");
    int32_t made = fixture->state->made;
    assert_in_range(made, 10, 199);
    stop(fixture);
    engine_fixture_run(fixture, "");
    assert_int_equal(fixture->state->made, made);
    extend(fixture, 5);
    assert_int_equal(fixture->state->made, 205);
    engine_fixture_free(fixture);
}

TEST(an_edit_is_tuned_too_and_starts_from_what_worked)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture, "strategy=random budget=40");
    const char *winner = kb_state_config(fixture->state, fixture->state->best);
    kb_id edit = engine_fixture_submit(fixture, fixture->state->best, "time=5" WIDE_SPACE);
    extend(fixture, 16);
    assert_int_equal(count_of_source(fixture, edit), 9);
    assert_string_equal(kb_state_config(fixture->state, candidate(fixture, edit)->first_child),
                        winner);

    mark(fixture, KB_COMMAND_RESTART, edit);
    extend(fixture, 16);
    assert_int_equal(count_of_source(fixture, edit), 25);
    engine_fixture_free(fixture);
}

TEST(a_pin_is_a_parent_and_a_ban_is_not)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture, "strategy=random budget=40");
    kb_id best = fixture->state->best;
    mark(fixture, KB_COMMAND_PIN, 2);
    mark(fixture, KB_COMMAND_BAN, best);
    extend(fixture, 8);
    assert_true(kb_ids_contain(&last_step(fixture)->parents, 2));
    for (kb_id id = 42; id <= 49; id++)
        assert_false(candidate(fixture, id)->banned);
    engine_fixture_free(fixture);
}

/* What is tried after the slowest candidate was pinned, or was not. */
static char *tried_next(const char *strategy, bool pins)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture,
                       kb_label_format("strategy=%s budget=104 patience=0", strategy).text);
    kb_id slowest = KB_START;
    for (kb_id id = 1; id <= 105; id++)
        slowest = kb_state_is_faster(fixture->state, slowest, id) ? id : slowest;
    if (pins)
        mark(fixture, KB_COMMAND_PIN, slowest);
    extend(fixture, 60);
    kb_buffer configs = {0};
    for (kb_id id = 106; id <= 165; id++)
        kb_buffer_puts(&configs, kb_state_config(fixture->state, id));
    engine_fixture_free(fixture);
    return kb_buffer_take(&configs);
}

TEST(a_pin_reaches_the_tuners_that_learn)
{
    static const char *const learners[] = {"tune", "de", "de-surrogate", "pattern"};
    for (size_t i = 0; i < KB_COUNT(learners); i++) {
        char *unpinned = tried_next(learners[i], false);
        char *pinned = tried_next(learners[i], true);
        assert_string_not_equal(pinned, unpinned);
        assert_text(tried_next(learners[i], false), unpinned);
        free(pinned);
        free(unpinned);
    }
}

TEST(on_another_device_the_leaders_are_tried_first_and_then_all)
{
    engine_fixture *fixture = fixture_of(TUNABLE_START);
    engine_fixture_run(fixture, "strategy=sweep");
    stop(fixture);
    engine_fixture_start(fixture, "device=slow");
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_OK], 8);
    assert_near(candidate(fixture, fixture->state->best)->time_us, 2 * 114, 0);
    engine_fixture_free(fixture);
}

TEST(a_kernel_without_tunables_is_told_so)
{
    engine_fixture *fixture = fixture_of("time=100");
    engine_fixture_run(fixture, "strategy=random");
    assert_contains(fixture->state->phase_reason, "the kernel has no //@ tune line");
    engine_fixture_free(fixture);
}

TEST(only_the_last_of_a_tuners_leaders_is_confirmed)
{
    engine_fixture *fixture = wide_fixture();
    engine_fixture_run(fixture, "strategy=sweep budget=300");
    assert_string_equal(kb_state_config(fixture->state, fixture->state->best), "A=1000 B=200 C=20");
    assert_int_equal(fixture->evaluator.jobs[KB_JOB_CONFIRM], 1);
    assert_near(fixture->evaluator.rival_us, 4441, 0);
    engine_fixture_free(fixture);
}

TEST(the_start_is_confirmed_if_no_configuration_beats_it)
{
    const char *const starts[] = {"time=100\n//@ tune A = 1, 2, 3",
                                  "time=100 truly=100000\n//@ tune A = 9, 1, 2, 3"};
    for (size_t i = 0; i < KB_COUNT(starts); i++) {
        engine_fixture *fixture = fixture_of(starts[i]);
        engine_fixture_run(fixture, "strategy=sweep");
        assert_int_equal(fixture->state->best, KB_START);
        assert_true(kb_state_verdict(fixture->state, 1, fixture->state->device)->confirmed);
        engine_fixture_free(fixture);
    }
}

TEST(a_best_that_was_confirmed_before_the_baseline_gets_its_time_in_the_end)
{
    engine_fixture *fixture = engine_fixture_new("time=100\n//@ tune A = 1, 2, 3");
    fixture->task->baseline.text = "";
    engine_fixture_run(fixture, "strategy=sweep");
    const kb_state *state = fixture->state;
    assert_int_equal(state->best, KB_START);
    assert_int_equal(fixture->evaluator.jobs[KB_JOB_CONFIRM], 2);
    kb_details details =
        kb_texts_details(fixture->texts, kb_state_verdict(state, 1, state->device)->details);
    assert_near(details.baseline_us, 1, 0);
    kb_details_free(&details);
    fixture->task->baseline.text = NULL;
    engine_fixture_free(fixture);
}

TEST(trials_that_are_still_out_do_not_hold_up_a_search_whose_time_is_up)
{
    engine_fixture *fixture = wide_fixture();
    fixture->evaluator.outbox = fixture->held;
    engine_fixture_start(fixture, "strategy=sweep time=0.5");
    engine_fixture_settle(fixture);
    assert_true(engine_fixture_release(fixture));
    size_t sent = fixture->evaluator.jobs[KB_JOB_EVALUATE];
    fixture->evaluator.outbox = fixture->inbox;
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    assert_int_equal(fixture->evaluator.jobs[KB_JOB_EVALUATE], sent);
    assert_string_equal(fixture->state->phase_reason, "the time is up");
    assert_int_equal(fixture->state->best, KB_START);
    engine_fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tuner_spends_its_budget_on_distinct_allowed_configurations),
        cmocka_unit_test(every_tuner_ends_the_same_wherever_it_was_stopped),
        cmocka_unit_test(every_tuner_ends_the_same_after_a_late_stop),
        cmocka_unit_test(a_sweep_needs_no_budget),
        cmocka_unit_test(the_device_is_kept_busy_by_all_chains),
        cmocka_unit_test(it_stops_early_and_goes_on_with_a_larger_budget),
        cmocka_unit_test(an_edit_is_tuned_too_and_starts_from_what_worked),
        cmocka_unit_test(a_pin_is_a_parent_and_a_ban_is_not),
        cmocka_unit_test(a_pin_reaches_the_tuners_that_learn),
        cmocka_unit_test(on_another_device_the_leaders_are_tried_first_and_then_all),
        cmocka_unit_test(a_kernel_without_tunables_is_told_so),
        cmocka_unit_test(only_the_last_of_a_tuners_leaders_is_confirmed),
        cmocka_unit_test(the_start_is_confirmed_if_no_configuration_beats_it),
        cmocka_unit_test(a_best_that_was_confirmed_before_the_baseline_gets_its_time_in_the_end),
        cmocka_unit_test(trials_that_are_still_out_do_not_hold_up_a_search_whose_time_is_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
