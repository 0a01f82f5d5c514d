/* The rounds of the planner, the coder, the compiler and the debugger. */
#include "tests/unit/core/search/search_unit.h"

TEST(only_a_faster_kernel_is_planned_from)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50", "time=70", "time=40"));
    assert_int_equal(engine_fixture_run(fixture, "strategy=agents chains=1 budget=12"),
                     KB_PHASE_FINISHED);
    assert_text(steps_taken(fixture), "plan:1 code:1 compile:1 plan:2 code:2 compile:2 "
                                      "plan:2 code:2 compile:2");
    assert_text(members(fixture, 1), "1 2 4");
    assert_int_equal(fixture->evaluator.jobs[KB_JOB_INSPECT], 3);
    assert_contains(facts_told(fixture), "\"before\":\"50.0 us\",\"after\":\"70.0 us\"");
    engine_fixture_free(fixture);
}

TEST(the_debugger_has_its_rounds_and_no_more)
{
    engine_fixture *fixture =
        scripted_fixture(SCRIPT("wrong 1", "", "wrong 2", "wrong 3", "time=50"));
    engine_fixture_run(fixture, "strategy=agents chains=1 rounds=2 debug-rounds=2 budget=6");
    assert_text(steps_taken(fixture), "plan:1 code:1 compile:1 debug:2 debug:2 "
                                      "plan:1 code:1 compile:1 debug:5");
    assert_contains(facts_told(fixture), "\"unreadable\":\"the reply holds no kernel\"");
    assert_null(strstr(facts_told(fixture), "4099"));
    assert_int_equal(fixture->state->best, 6);
    engine_fixture_free(fixture);
}

TEST(a_budget_takes_the_place_of_the_rounds)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    engine_fixture_run(fixture, "strategy=agents chains=1 rounds=1 budget=4");
    assert_int_equal(fixture->state->made, 1);
    extend(fixture, 1);
    assert_int_equal(fixture->state->made, 5);
    engine_fixture_free(fixture);
}

TEST(the_planner_reads_the_profile)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("time=50"));
    fixture->evaluator.inspection =
        "{\"profile\": {\"class\": \"compute\", \"metrics\": {\"SM %\": 35}, \"findings\":"
        "[{\"kind\": \"spill\", \"line\": 1, \"share\": 0.5, \"text\": \"much\"}]}}";
    engine_fixture_run(fixture, "strategy=agents chains=1 budget=1");
    assert_contains(facts_told(fixture), "\"bottleneck\":\"compute (from the profiler)\"");
    assert_contains(facts_told(fixture), "line 1: spills to local memory, 50% of the time");
    assert_null(strstr(facts_told(fixture), "SM %"));
    engine_fixture_free(fixture);
}

TEST(another_device_needs_another_profile)
{
    engine_fixture *fixture = scripted_fixture(SCRIPT("wrong"));
    fixture->evaluator.inspection = "{\"profile\": {\"class\": \"compute\"}}";
    engine_fixture_run(fixture, "strategy=agents chains=1 debug-rounds=0 budget=1");
    stop(fixture);
    engine_fixture_start(fixture, "device=slow budget=1");
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    engine_fixture_settle(fixture);
    assert_int_equal(fixture->state->made, 2);
    assert_null(strstr(facts_told(fixture), "compute"));
    engine_fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_faster_kernel_is_planned_from),
        cmocka_unit_test(the_debugger_has_its_rounds_and_no_more),
        cmocka_unit_test(a_budget_takes_the_place_of_the_rounds),
        cmocka_unit_test(the_planner_reads_the_profile),
        cmocka_unit_test(another_device_needs_another_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
