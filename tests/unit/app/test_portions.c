/* A portion of a program's budget is split by the time that each kernel can still give. */
#include <math.h>

#include "app/suite/portions.h"
#include "tests/unit/unit.h"

static const kb_budgets any = {0};

TEST(a_kernel_can_give_what_lies_between_its_time_and_its_limit)
{
    assert_float_equal(kb_gain_left_us(1000, NAN, NAN), 1000, 1e-6);
    assert_float_equal(kb_gain_left_us(1000, 4, NAN), 250, 1e-6);
    assert_float_equal(kb_gain_left_us(1000, 4, 0.8), 50, 1e-6);
    assert_true(kb_gain_left_us(1000, 4, 1.3) > 0);
}

TEST(the_samples_add_up_to_the_budget_whatever_the_shares)
{
    for (int budget = 0; budget < 40; budget++) {
        kb_claim claims[] = {{.gain_us = 7}, {.gain_us = 0}, {.gain_us = 3.3}, {.gain_us = 0.1}};
        double spent = 0;
        for (int portions = KB_PORTIONS; portions > 0; portions--) {
            kb_portion_split(claims, KB_COUNT(claims), (kb_budgets){budget, NAN, NAN}, any,
                             portions);
            spent = 0;
            for (size_t i = 0; i < KB_COUNT(claims); i++) {
                assert_true(claims[i].allowed.samples >= claims[i].spent.samples);
                claims[i].spent.samples = claims[i].allowed.samples;
                spent += claims[i].spent.samples;
            }
        }
        assert_int_equal(spent, budget);
        assert_int_equal(claims[1].spent.samples, 0);
    }
}

TEST(time_and_money_are_split_too_and_no_limit_stays_none)
{
    kb_claim claims[] = {{3, .spent = {5, 10, 1}}, {1, .spent = {5, 10, 1}}};
    kb_portion_split(claims, KB_COUNT(claims), (kb_budgets){NAN, 100, 1.5}, any, 2);
    assert_true(isnan(claims[0].allowed.samples));
    assert_float_equal(claims[0].allowed.seconds, 40, 1e-6);
    assert_float_equal(claims[1].allowed.seconds, 20, 1e-6);
    assert_float_equal(claims[0].allowed.dollars, 1, 1e-6);
}

TEST(no_kernel_gets_less_time_or_money_than_a_reply_needs)
{
    const kb_budgets least = {0, 300, 4};
    kb_claim claims[] = {{.gain_us = 6}, {.gain_us = 3}, {.gain_us = 1}};
    assert_int_equal(kb_portion_split(claims, 3, (kb_budgets){NAN, 1000, NAN}, least, 3), 0);
    assert_float_equal(claims[0].allowed.seconds, 666.67, 0.01);
    assert_float_equal(claims[1].allowed.seconds, 333.33, 0.01);
    assert_float_equal(claims[2].allowed.seconds, 0, 0);

    assert_int_equal(kb_portion_split(claims, 3, (kb_budgets){90, NAN, 3}, least, 3), 0);
    assert_float_equal(claims[0].allowed.dollars, 3, 1e-6);
    assert_int_equal(claims[0].allowed.samples, 90);
    assert_int_equal(claims[1].allowed.samples, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_can_give_what_lies_between_its_time_and_its_limit),
        cmocka_unit_test(the_samples_add_up_to_the_budget_whatever_the_shares),
        cmocka_unit_test(time_and_money_are_split_too_and_no_limit_stays_none),
        cmocka_unit_test(no_kernel_gets_less_time_or_money_than_a_reply_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
