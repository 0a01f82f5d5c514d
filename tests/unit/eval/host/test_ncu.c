/* Findings from Nsight Compute's pages. Each ncu/NAME.csv holds what version 2025.3 printed for the
 * model-written ncu/NAME.cu on an H200, without the rows and columns that are not read. */
#include "base/file.h"
#include "eval/host/triage/counters.h"
#include "eval/host/triage/ncu_report.h"
#include "tests/unit/unit.h"

#define HEADER                                                                                     \
    "==PROF== Connected to process 7\n\"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Value\"\n"
#define ROW(id, metric, value) "\"" id "\",\"k" id "(float *, int)\",\"" metric "\",\"" value "\"\n"
#define LAUNCH(id, ns, sm, dram)                                                                   \
    ROW(id, "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", dram)                        \
    ROW(id, "gpu__time_duration.sum", ns)                                                          \
    ROW(id, "l1tex__throughput.avg.pct_of_peak_sustained_elapsed", "n/a")                          \
    ROW(id, "sm__throughput.avg.pct_of_peak_sustained_elapsed", sm)

static const kb_device_facts h200 = {
    .kind = "cuda",
    .arch = "sm_90a",
    .sm_count = 132,
    .max_threads_per_sm = 2048,
    .peak_flops = 60e12,
};

static char *same_page(const char *id, void *page)
{
    (void)id;
    return kb_strdup(page);
}

static int read_profile(kb_profile **out, const char *page, const char *task_name,
                        kb_launch_details row, kb_error *err)
{
    kb_task *task;
    assert_int_equal(kb_task_open_bundled(&task, task_name, err), KB_OK);
    kb_details launches = {.launches = {&row, 1, 1}};
    kb_ncu_report report = {page, same_page, (void *)page, "mine/kernel.cu",
                            task, &h200,     &launches,    100};
    int status = kb_ncu_report_profile(out, &report, err);
    kb_task_free(task);
    return status;
}

static const kb_launch_details one_launch = {.kernel = "k", .line = 1, .count = 1};

static kb_profile *profile_of(const char *page, const char *task, kb_launch_details row)
{
    kb_profile *profile;
    kb_error err;
    assert_int_equal(read_profile(&profile, page, task, row, &err), KB_OK);
    assert_false(profile->is_estimated);
    return profile;
}

static kb_profile *recorded_profile(const char *name, const char *task)
{
    char *page =
        kb_file_read_or_empty(kb_label_format("tests/unit/eval/host/ncu/%s.csv", name).text);
    kb_profile *profile = profile_of(page, task, one_launch);
    free(page);
    return profile;
}

TEST(the_first_finding_names_the_fault_and_its_line)
{
    static const char *const cases[][3] = {
        {"strided_helper", "line 3: uncoalesced", "32 sectors a request where 4 would do"},
        {"unpadded_tile", "line 14: bank conflicts", "32 passes"},
        {"one_lane_loops", "line 8: divergence", "only 1 of"},
        {"few_bins", "line 6: contended atomics", "4194304 atomic"},
        {"shared_float_atomic", "line 8: contended atomics", "shared memory"},
        {"indexed_array", "line 9: spills", "GiB"},
        {"large_shared_array", "line 1: low occupancy", "47.9 KiB"},
        {"eight_blocks", "line 1: too few blocks", "8 blocks of 256 threads for 132"},
        {"many_barriers", "line 11: waiting at barriers", "27%"},
        {"half_product", "line 18: tensor cores unused", "511 flops"},
        {"plain_product", "line 12: repeated loads", "times the bytes"},
        {"double_constants", "line 7: slow arithmetic", "double precision"},
    };
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        kb_profile *profile =
            recorded_profile(cases[i][0], strstr(cases[i][0], "half") ? "matmul_1024" : "matmul");
        assert_true(profile->findings.count > 0);
        assert_contains(kb_finding_heading(profile->findings.items).text, cases[i][1]);
        assert_contains(profile->findings.items[0].text, cases[i][2]);
        double sum = 0;
        KB_EACH (cost, profile->lines)
            sum += cost->share;
        assert_near(sum, 1, 0.02);
        kb_profile_free(profile);
    }
}

TEST(tensor_cores_are_not_advised_where_the_precision_forbids_them)
{
    kb_profile *profile = recorded_profile("half_product", "matmul");
    KB_EACH (finding, profile->findings)
        assert_int_not_equal(finding->kind, KB_FINDING_TENSOR_CORES_UNUSED);
    kb_profile_free(profile);
}

/* The profiler found the warps waiting on line 11, which uses what line 3 loads. */
TEST(waiting_is_charged_to_the_load_that_causes_it)
{
    kb_profile *profile = recorded_profile("strided_helper", "matmul");
    assert_true(kb_line_costs_get(&profile->lines, 3) > 0.5);
    assert_true(kb_line_costs_get(&profile->lines, 11) < 0.05);
    kb_profile_free(profile);
}

static void assert_class(const char *page, const char *expected)
{
    kb_profile *profile = profile_of(page, "matmul", one_launch);
    assert_string_equal(kb_bottleneck_names[profile->bottleneck], expected);
    assert_true(isnan(kb_named_numbers_get(&profile->metrics, "L1 throughput %")));
    kb_profile_free(profile);
}

TEST(the_longest_launch_gives_the_class_by_the_first_rule_that_matches)
{
    assert_class(HEADER LAUNCH("0", "999", "80", "1") LAUNCH("1", "1,002,000", "9", "90"),
                 "memory bandwidth");
    assert_class(HEADER LAUNCH("0", "1", "35", "90"), "compute");
    assert_class(HEADER LAUNCH("0", "1", "30", "29.9"), "memory latency");
    assert_class(HEADER LAUNCH("0", "1", "30", "30"), "memory bandwidth");
}

TEST(many_short_launches_are_a_finding)
{
    kb_launch_details loop = {.kernel = "k0", .line = 3, .count = 40, .time_us = 100};
    kb_profile *profile = profile_of(HEADER LAUNCH("0", "1,500", "1", "1"), "matmul", loop);
    assert_contains(kb_finding_heading(profile->findings.items).text,
                    "line 3: many short launches");
    kb_profile_free(profile);
}

TEST(a_log_without_counters_gives_the_reason)
{
    static const char *const cases[][2] = {
        {"==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n", "closed"},
        {"==ERROR== Failed to initialize the profiler: LibraryNotLoaded\n", "LibraryNotLoaded"},
        {HEADER "\"0\",\"cut sho", "nothing"},
        {"", "nothing"},
    };
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        kb_profile *profile;
        kb_error err;
        assert_int_equal(read_profile(&profile, cases[i][0], "matmul", one_launch, &err),
                         KB_EVENDOR);
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(quotes_in_the_source_and_other_files_do_not_mislead)
{
    kb_instructions read = kb_counters_read_instructions(
        "\"File Path\",\"/usr/include/intrinsics.h\"\n"
        "\"Line No\",\"Source\",\"Address\",\"Source\",\"inst_executed\"\n"
        "\"400\",\"shfl\",\"-\",\"-\",\"5\"\n"
        "\"\",\"\",\"0x20\",\"  SHFL.BFLY PT, R7\",\"5\"\n"
        "\"\",\"\",\"0x30\",\"  FADD R1\",\"5\"\n"
        "\"File Path\",\"/src/kernel.cu\"\n"
        "\"7\",\"printf(\"a\",\"b\");\",\"-\",\"-\",\"1,005\"\n"
        "\"\",\"\",\"0x20\",\"  SHFL.BFLY PT, R7\",\"5\"\n"
        "\"\",\"\",\"0x10\",\"@!P0 BRA 0x40\",\"1,000\"\n",
        "kernel.cu");
    assert_int_equal(read.count, 3);
    assert_string_equal(read.items[0].opcode, "BRA");
    assert_near(read.items[0].counts[KB_COUNTER_WARPS], 1000, 0);
    assert_int_equal(read.items[1].line, 7);
    assert_int_equal(read.items[2].line, 7);
    free(read.items);
}

TEST(a_function_is_known_by_its_plain_name)
{
    static const char *const names[] = {"scan", "void ns::scan<4, a::b>(float *)",
                                        "<unnamed>::scan(int)", "scan <8>"};
    for (size_t i = 0; i < KB_COUNT(names); i++)
        assert_true(kb_span_is(kb_plain_function_name(kb_span_of(names[i])), "scan"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_finding_names_the_fault_and_its_line),
        cmocka_unit_test(tensor_cores_are_not_advised_where_the_precision_forbids_them),
        cmocka_unit_test(waiting_is_charged_to_the_load_that_causes_it),
        cmocka_unit_test(the_longest_launch_gives_the_class_by_the_first_rule_that_matches),
        cmocka_unit_test(many_short_launches_are_a_finding),
        cmocka_unit_test(a_log_without_counters_gives_the_reason),
        cmocka_unit_test(quotes_in_the_source_and_other_files_do_not_mislead),
        cmocka_unit_test(a_function_is_known_by_its_plain_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
