/* When a timing may stop, and what several fresh-process runs add up to. */
#include "eval/host/pool/report.h"
#include "eval/host/pool/timing.h"
#include "tests/unit/unit.h"

static kb_timer timer_of(double share, double time_us, double error_us, int samples)
{
    return (kb_timer){.share = share, .timing = {{time_us, error_us}, samples}};
}

static bool is_settled(double time_us, double error_us, int samples, double best_us)
{
    kb_timer timer = timer_of(1, time_us, error_us, samples);
    return kb_timers_choose(&timer, 1, time_us, best_us) == NULL;
}

TEST(only_a_kernel_that_may_win_is_timed_to_one_percent)
{
    assert_true(is_settled(105, 3, 20, 100));
    assert_false(is_settled(102, 3, 20, 100));
    assert_false(is_settled(105, 3, 20, NAN));
    assert_false(is_settled(90, 3, 20, 100));
    assert_true(is_settled(90, 0.8, 20, 100));
    assert_false(is_settled(90, 0, 4, 100));
    assert_true(is_settled(90, 3, 1000, 100));
}

TEST(the_sizes_share_the_pairs_by_their_weights)
{
    assert_int_equal(kb_pairs_for_share(1, false), 32);
    assert_int_equal(kb_pairs_for_share(0.75, false), 24);
    assert_int_equal(kb_pairs_for_share(1.0 / 27, false), 8);
    assert_int_equal(kb_pairs_for_share(0, false), 8);
    assert_int_equal(kb_pairs_for_share(1, true), 12);
    assert_int_equal(kb_pairs_for_share(0, true), 3);
}

TEST(four_equal_sizes_need_only_two_percent_each)
{
    kb_timer timers[4];
    for (size_t i = 0; i < KB_COUNT(timers); i++)
        timers[i] = timer_of(0.25, 100, 1.9, 20);
    assert_null(kb_timers_choose(timers, 4, 100, NAN));
    timers[2].timing.time_us.error = 2.5;
    assert_ptr_equal(kb_timers_choose(timers, 4, 100, NAN), &timers[2]);
}

TEST(a_long_kernel_or_a_size_that_counts_for_little_needs_only_four_launches)
{
    assert_true(is_settled(5000, 1, 4, NAN));
    assert_false(is_settled(5000, NAN, 2, NAN));
    kb_timer timers[] = {timer_of(0.01, 5, 1, 4), timer_of(0.99, 100, 0.5, 12)};
    assert_null(kb_timers_choose(timers, 2, 97, NAN));
    timers[1].timing.samples = 8;
    assert_ptr_equal(kb_timers_choose(timers, 2, 97, NAN), &timers[1]);
}

static void give_time(kb_report *report, double time_us)
{
    report->verdict.status = KB_STATUS_OK;
    report->verdict.time_us = time_us;
    report->verdict.error_us = time_us / 1000;
    kb_measurement_event measured = {
        .size = 2,
        .status = KB_STATUS_OK,
        .time_us = time_us,
        .error_us = time_us / 1000,
        .samples = 100,
    };
    KB_PUSH(report->measurements, measured);
}

static kb_result *fresh_process_run(double time_us, double rival_us)
{
    kb_result *result = kb_result_new();
    give_time(&result->report, time_us);
    if (isnan(rival_us))
        return result;
    give_time(&result->rival, rival_us);
    result->gain = rival_us / time_us;
    result->least_gain = result->gain / 1.001;
    return result;
}

/* The caller frees the result. */
static kb_result *merged(kb_result *first, kb_result *second, kb_result *third)
{
    kb_fresh_process_runs_merge((kb_result *[]){first, second, third}, third ? 3 : 2);
    kb_result_free(second);
    kb_result_free(third);
    return first;
}

TEST(an_offset_widens_the_time_and_leaves_the_gain_sure)
{
    kb_result *all = merged(fresh_process_run(6.9, 7.245), fresh_process_run(7, 7.35),
                            fresh_process_run(7.1, 7.455));
    assert_near(all->report.verdict.time_us, 7, 0.001);
    assert_near(all->report.verdict.error_us, 4.30 * 0.1 / sqrt(3), 0.003);
    assert_near(all->report.measurements.items[0].time_us, 7, 0.001);
    assert_int_equal(all->report.measurements.items[0].samples, 300);
    assert_near(all->rival.verdict.time_us, 7.35, 0.001);
    assert_near(all->gain, 1.05, 1e-9);
    assert_near(all->gain / all->least_gain, 1 + 0.001 / sqrt(3), 1e-5);
    kb_result_free(all);
}

TEST(a_size_that_only_the_first_fresh_process_run_has_keeps_its_time)
{
    kb_result *first = fresh_process_run(7, 8);
    kb_measurement_event large = {.size = 3, .status = KB_STATUS_OK, .time_us = 150, .samples = 9};
    KB_PUSH(first->report.measurements, large);
    kb_result *all = merged(first, fresh_process_run(7, 8), NULL);
    assert_near(all->report.measurements.items[1].time_us, 150, 0);
    assert_int_equal(all->report.measurements.items[1].samples, 9);
    kb_result_free(all);
}

TEST(a_gain_in_one_process_alone_is_no_gain)
{
    kb_result *all =
        merged(fresh_process_run(7, 7.3), fresh_process_run(7, 7), fresh_process_run(7, 7));
    assert_true(all->gain > 1.01 && all->least_gain < 1);
    kb_result_free(all);
}

TEST(a_kernel_that_fails_later_is_rejected)
{
    kb_result *failed = kb_result_new();
    kb_report_reject(&failed->report, KB_STATUS_CRASH, NULL, "it faults");
    kb_result *first = fresh_process_run(7, 8);
    assert_false(kb_fresh_process_run_is_complete(failed, first));
    kb_result *all = merged(first, failed, NULL);
    assert_int_equal(all->report.verdict.status, KB_STATUS_CRASH);
    assert_string_equal(all->report.message, "it faults");
    assert_near(all->rival.verdict.time_us, 8, 1e-9);
    assert_true(isnan(all->gain) && isnan(all->least_gain));
    kb_result_free(all);
}

TEST(so_is_a_rival)
{
    kb_result *alone = fresh_process_run(7, NAN);
    kb_report_reject(&alone->rival, KB_STATUS_WRONG, NULL, "y is wrong");
    kb_result *first = fresh_process_run(7, 8);
    assert_false(kb_fresh_process_run_is_complete(alone, first));
    kb_result *all = merged(first, fresh_process_run(7, 8), alone);
    assert_near(all->report.verdict.time_us, 7, 1e-9);
    assert_int_equal(all->rival.verdict.status, KB_STATUS_WRONG);
    assert_true(isnan(all->gain));
    kb_result_free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_kernel_that_may_win_is_timed_to_one_percent),
        cmocka_unit_test(the_sizes_share_the_pairs_by_their_weights),
        cmocka_unit_test(four_equal_sizes_need_only_two_percent_each),
        cmocka_unit_test(a_long_kernel_or_a_size_that_counts_for_little_needs_only_four_launches),
        cmocka_unit_test(an_offset_widens_the_time_and_leaves_the_gain_sure),
        cmocka_unit_test(a_size_that_only_the_first_fresh_process_run_has_keeps_its_time),
        cmocka_unit_test(a_gain_in_one_process_alone_is_no_gain),
        cmocka_unit_test(a_kernel_that_fails_later_is_rejected),
        cmocka_unit_test(so_is_a_rival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
