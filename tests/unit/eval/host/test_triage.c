/* Reading the vendor's tools, and the arithmetic of occupancy and of the roofline. */
#include "eval/host/triage/steps.h"
#include "tests/unit/unit.h"

static const kb_device_facts h100 = {
    .kind = "cuda",
    .arch = "sm_90a",
    .warp_size = 32,
    .max_threads_per_sm = 2048,
    .registers_per_sm = 65536,
    .max_shared_bytes = 232448,
    .copy_bandwidth = 3e12,
    .peak_flops = 60e12,
};

static void assert_class(kb_profile *profile, const char *expected)
{
    assert_string_equal(kb_bottleneck_names[profile->bottleneck], expected);
    kb_profile_free(profile);
}

TEST(the_roofline_classes_by_the_share_of_each_limit)
{
    kb_size streaming = {.bytes = 3e8, .flops = 1e6};
    kb_size dense = {.bytes = 1e6, .flops = 6e9};
    kb_size silent = {.bytes = NAN, .flops = NAN};
    assert_class(kb_bottleneck_from_roofline(&h100, &streaming, 125), "memory bandwidth");
    assert_class(kb_bottleneck_from_roofline(&h100, &streaming, 1000), "memory latency");
    assert_class(kb_bottleneck_from_roofline(&h100, &dense, 200), "compute");
    assert_class(kb_bottleneck_from_roofline(&h100, &silent, 200), "unknown");
}

static void assert_finding(const char *log, kb_sanitizer_result expected, const char *expected_text)
{
    kb_buffer text = {0};
    assert_int_equal(kb_sanitizer_read_log(&text, log), expected);
    assert_text(kb_buffer_take(&text), expected_text);
}

TEST(the_first_fault_is_quoted)
{
    assert_finding("========= ERROR: Race reported between Write access at k\n", KB_SANITIZER_FAULT,
                   "ERROR: Race reported between Write access at k");
    assert_finding("========= COMPUTE-SANITIZER\n"
                   "========= Invalid __global__ read of size 4 bytes\n"
                   "=========     at twice+0x90\n"
                   "========= \n"
                   "========= Invalid __global__ write of size 4 bytes\n"
                   "========= ERROR SUMMARY: 2 errors\n",
                   KB_SANITIZER_FAULT, "Invalid __global__ read of size 4 bytes\n  at twice+0x90");
    assert_finding("========= Error: Race reported between Write access at k\n", KB_SANITIZER_FAULT,
                   "Error: Race reported between Write access at k");
}

TEST(a_run_is_clean_only_with_a_summary_of_no_errors)
{
    assert_finding("========= ERROR SUMMARY: 0 errors\n", KB_SANITIZER_CLEAN, "");
    assert_finding("========= Warning: Race reported between Read access at k\n"
                   "========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)\n",
                   KB_SANITIZER_CLEAN, "");
    assert_finding("========= COMPUTE-SANITIZER\n", KB_SANITIZER_INCONCLUSIVE, "");
}

TEST(the_tools_own_errors_are_not_the_kernels)
{
    assert_finding("========= Error: Device not supported\n========= ERROR SUMMARY: 1 error\n",
                   KB_SANITIZER_INCONCLUSIVE, "Device not supported");
}

static void assert_occupancy(kb_occupancy occupancy, double share, const char *limited_by)
{
    assert_near(occupancy.share, share, 1e-9);
    assert_string_equal(occupancy.limited_by ? occupancy.limited_by : "", limited_by);
}

TEST(occupancy_names_its_tightest_limit)
{
    assert_occupancy(kb_occupancy_of(&h100, 256, 32, 0), 1, "");
    assert_occupancy(kb_occupancy_of(&h100, 256, 33, 0), 0.75, "registers");
    assert_occupancy(kb_occupancy_of(&h100, 32, 16, 0), 0.5, "block size");
    assert_occupancy(kb_occupancy_of(&h100, 64, 16, 40960), 10.0 / 64, "shared memory");
    assert_true(isnan(kb_occupancy_of(&h100, 256, -1, -1).share));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_roofline_classes_by_the_share_of_each_limit),
        cmocka_unit_test(the_first_fault_is_quoted),
        cmocka_unit_test(a_run_is_clean_only_with_a_summary_of_no_errors),
        cmocka_unit_test(the_tools_own_errors_are_not_the_kernels),
        cmocka_unit_test(occupancy_names_its_tightest_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
