/* A verdict's details as JSON, and the rule that names a bottleneck. */
#include "core/details.h"
#include "tests/unit/unit.h"

static void assert_survives(const char *text)
{
    cJSON *json = cJSON_Parse(text);
    kb_details details = kb_details_from_json(json);
    cJSON *again = kb_details_to_json(&details);
    char *printed = cJSON_PrintUnformatted(again);
    assert_string_equal(printed, text);
    free(printed);
    cJSON_Delete(again);
    kb_details_free(&details);
    cJSON_Delete(json);
}

TEST(every_key_comes_back_as_it_was_and_in_its_place)
{
    assert_survives("{}");
    assert_survives(
        "{\"parts_us\":{\"N=8\":{\"clear\":2.1,\"sum\":40.3}},\"sm_clock_mhz\":null,"
        "\"throttled\":false,\"busy\":true,\"suspect\":\"too fast\",\"torch\":\"2.5\","
        "\"triton\":\"\",\"baseline_error\":\"none\",\"baseline_us\":12.5,\"sanitizer\":\"passed\","
        "\"size\":\"N=8\",\"launches\":[{\"kernel\":\"sum\",\"line\":3,\"count\":2,\"time_us\":1.5,"
        "\"grid\":[4,1,1],\"block\":[64,2,1],\"registers\":30,\"shared_bytes\":0,"
        "\"spill_bytes\":null,\"scalar_registers\":12,\"occupancy\":0.5,\"limited_by\":null},"
        "{\"kernel\":\"host\",\"time_us\":null,\"registers\":null,\"shared_bytes\":8,"
        "\"spill_bytes\":0}],\"remark\":\"late\",\"profile\":{\"class\":\"memory latency\","
        "\"estimated\":true,\"simulated\":\"H100\",\"findings\":[],"
        "\"lines\":[{\"line\":4,\"share\":0.25}],\"metrics\":{\"SM %\":35},\"why_estimated\":\"no "
        "ncu\"},"
        "\"ptx\":\"p\",\"sass\":\"s\",\"assembly\":\"a\"}");
}

TEST(unknown_keys_and_known_keys_of_another_type_are_kept)
{
    assert_survives("{\"sanitizer\":\"passed\",\"watts\":[1,{\"peak\":2}],\"suspect\":true}");
}

TEST(json_that_is_no_object_gives_empty_details)
{
    cJSON *json = cJSON_Parse("[1]");
    assert_null(kb_details_from_json(json).other);
    assert_null(kb_details_from_json(NULL).profile);
    cJSON_Delete(json);
}

static kb_bottleneck estimate(double compute_percent, double memory_percent)
{
    return kb_bottleneck_classify((kb_utilization){compute_percent, memory_percent, true});
}

TEST(an_estimate_names_the_nearer_limit)
{
    assert_int_equal(estimate(35, 90), KB_BOTTLENECK_BANDWIDTH);
    assert_int_equal(estimate(90, 35), KB_BOTTLENECK_COMPUTE);
    assert_int_equal(estimate(20, 10), KB_BOTTLENECK_LATENCY);
    assert_int_equal(estimate(90, NAN), KB_BOTTLENECK_COMPUTE);
    assert_int_equal(estimate(NAN, 90), KB_BOTTLENECK_BANDWIDTH);
    assert_int_equal(estimate(20, NAN), KB_BOTTLENECK_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_comes_back_as_it_was_and_in_its_place),
        cmocka_unit_test(unknown_keys_and_known_keys_of_another_type_are_kept),
        cmocka_unit_test(json_that_is_no_object_gives_empty_details),
        cmocka_unit_test(an_estimate_names_the_nearer_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
