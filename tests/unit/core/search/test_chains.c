/* What chains do beyond their steps: reflection, failures, resets, restarts and backpressure. */
#include "tests/unit/core/search/search_unit.h"

TEST(a_winner_is_reflected_on_before_the_next_step)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50", "wrong", "time=40"));
    engine_fixture_run(fixture, "chains=1 samples=1 steps=3 reflect=true inspirations=1");
    assert_text(steps_taken(fixture), "rewrite:1 reflect:2 rewrite:2 rewrite:2");
    assert_contains(facts_told(fixture), "\"reflection\":\"reflect: ");
    assert_int_equal(fixture->state->spent, 3);
    engine_fixture_free(fixture);
}

TEST(reflection_changes_no_selection)
{
    char *found[2];
    for (int reflects = 0; reflects < 2; reflects++) {
        engine_fixture *fixture =
            scripted_fixture(SCRIPT("time=50", "time=70", "time=60", "time=55", "time=90"));
        char *options = kb_format("chains=1 samples=1 steps=20 dedup=false reflect=%s",
                                  reflects ? "true" : "false");
        engine_fixture_run(fixture, options);
        found[reflects] = findings(fixture);
        free(options);
        engine_fixture_free(fixture);
    }
    assert_text(found[1], found[0]);
    free(found[0]);
}

TEST(prompts_list_the_commonest_failures_first)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("", "wrong 1", "wrong 2", "time=50"));
    engine_fixture_run(fixture, "chains=1 samples=4 steps=2");
    assert_contains(facts_told(fixture),
                    "\"failures\":[{\"cause\":\"it is wrong at a hidden size\",\"share\":40},"
                    "{\"cause\":\"the reply holds no kernel\",\"share\":20}]");
    assert_null(strstr(facts_told(fixture), "4099"));
    engine_fixture_free(fixture);
}

TEST(a_chain_shrinks_to_its_best_and_forgets_its_failures)
{
    engine_fixture *fixture =
        scripted_fixture(SCRIPT("time=50", "wrong", "time=40", "time=60", "time=70"));
    engine_fixture_run(fixture, "chains=1 samples=1 steps=4 reset-every=3");
    assert_text(members(fixture, 1), "4");
    kb_buffer_truncate(&fixture->model.facts, 0);
    extend(fixture, 1);
    assert_text(members(fixture, 1), "4 6");
    assert_contains(facts_told(fixture), "\"failures\":[]");
    engine_fixture_free(fixture);
}

TEST(a_restart_splits_the_budget_and_begins_from_the_best)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50", "time=30", "time=60", "time=70"));
    assert_int_equal(engine_fixture_run(fixture, "chains=2 samples=1 restarts=1 budget=4"),
                     KB_PHASE_FINISHED);
    assert_text(steps_taken(fixture), "rewrite:1 rewrite:1 rewrite:3 rewrite:3");
    assert_text(members(fixture, 1), "3 4");
    assert_text(members(fixture, 2), "3 5");
    engine_fixture_free(fixture);
}

TEST(a_restart_waits_for_the_last_challenger)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50", "time=70"));
    engine_fixture_start(fixture, "chains=1 samples=1 restarts=1 budget=2");
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    assert_text(steps_taken(fixture), "rewrite:1 rewrite:2");
    engine_fixture_free(fixture);
}

TEST(backpressure_bounds_the_steps_in_flight)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.outbox = fixture->held;
    engine_fixture_run(fixture, "chains=2 samples=3 steps=5 backpressure=1");
    assert_int_equal(fixture->model.asked, 2 * 3 * 2);
    release_all(fixture);
    assert_int_equal(fixture->state->made, 30);
    engine_fixture_free(fixture);
}

TEST(without_a_profile_the_bottleneck_is_a_labelled_estimate)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50"));
    fixture->evaluator.facts.copy_bandwidth = 1e8;
    fixture->evaluator.port.device = &fixture->evaluator.facts;
    KB_EACH (size, fixture->task->sizes)
        size->bytes = 8000;
    engine_fixture_run(fixture, "chains=1 samples=1 steps=1");
    assert_contains(facts_told(fixture),
                    "\"bottleneck\":\"memory bandwidth (a roofline estimate, not a "
                    "profile; the needed bytes move at 80% of the bandwidth)");
    engine_fixture_free(fixture);
}

TEST(the_leading_kernels_are_profiled_for_the_prompts_and_no_others)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50", "time=70", "time=20"));
    fixture->evaluator.inspection =
        "{\"profile\": {\"findings\": [{\"kind\": \"barrier\", \"share\": 0.5}]}}";
    engine_fixture_run(fixture, "chains=1 samples=1 steps=3 reflect=false");
    assert_contains(facts_told(fixture), "waiting at barriers, 50% of the time");
    for (kb_id id = 1; id <= 4; id++)
        assert_int_equal(kb_state_inspection(fixture->state, id) != NULL, id != 3);
    engine_fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_winner_is_reflected_on_before_the_next_step),
        cmocka_unit_test(reflection_changes_no_selection),
        cmocka_unit_test(prompts_list_the_commonest_failures_first),
        cmocka_unit_test(a_chain_shrinks_to_its_best_and_forgets_its_failures),
        cmocka_unit_test(a_restart_splits_the_budget_and_begins_from_the_best),
        cmocka_unit_test(a_restart_waits_for_the_last_challenger),
        cmocka_unit_test(backpressure_bounds_the_steps_in_flight),
        cmocka_unit_test(the_leading_kernels_are_profiled_for_the_prompts_and_no_others),
        cmocka_unit_test(without_a_profile_the_bottleneck_is_a_labelled_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
