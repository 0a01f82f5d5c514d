#include "project/apply/timing.h"
#include "tests/unit/unit.h"

typedef struct {
    double wall_s[2];
    double device_s[2];
    double drift; /* Each run takes this much longer than the one before. */
    int count;
} fake_program;

static int run_fake(kb_timed_run *out, size_t version, void *payload, kb_error *err)
{
    (void)err;
    fake_program *program = payload;
    *out = (kb_timed_run){program->wall_s[version] + program->drift * program->count++,
                          .device_s = program->device_s[version]};
    return KB_OK;
}

static kb_gains gains_of(kb_run_version run, fake_program program)
{
    kb_program_timing timing;
    kb_error err;
    assert_int_equal(kb_program_timing_measure(&timing, 2, 4, run, &program, &err), KB_OK);
    kb_gains gains = kb_program_timing_compare(&timing, 0, 1);
    kb_program_timing_free(&timing);
    return gains;
}

static bool is_kept(fake_program program)
{
    kb_gains gains = gains_of(run_fake, program);
    return kb_gains_are_real(&gains);
}

TEST(a_drift_is_no_gain)
{
    assert_false(is_kept((fake_program){{10, 10}, {NAN, NAN}, .drift = -0.5}));
    assert_true(is_kept((fake_program){{20, 10}, {NAN, NAN}, .drift = -0.5}));
}

TEST(the_device_decides_only_where_the_wall_time_is_unclear)
{
    assert_true(is_kept((fake_program){{10, 10}, {2, 1}, .drift = 0.1}));
    assert_false(is_kept((fake_program){{10, 10}, {1, 1}, .drift = 0.1}));
    assert_false(is_kept((fake_program){{10, 12}, {2, 1}, .drift = 0.1}));
    assert_true(is_kept((fake_program){{12, 10}, {1, 2}, .drift = 0.1}));
}

/* The second version makes twice as many calls in its second. */
static int run_endless(kb_timed_run *out, size_t version, void *payload, kb_error *err)
{
    (void)payload;
    (void)err;
    *out = (kb_timed_run){1, 1, .was_stopped = true};
    int64_t calls = version == 0 ? 10 : 20;
    for (int64_t call = 1; call <= calls; call++)
        KB_PUSH(out->steps, (kb_program_step){call, (double)call / (double)calls});
    return KB_OK;
}

TEST(stopped_runs_are_timed_up_to_the_same_call)
{
    kb_gains gains = gains_of(run_endless, (fake_program){0});
    assert_near(gains.wall.speedup, 2, 1e-9);
    assert_near(gains.wall.after_s, 0.5, 1e-9);
    assert_true(isnan(gains.device.speedup));
}

#define LOG                                                                                        \
    "k\t1\t5\tfaster\t n=1\n"                                                                      \
    "k\t0\t5\tdiffers\ty[1] was 2\n"                                                               \
    "other\t1\t5\tfaster\t n=1\n"                                                                  \
    "k\t2\t6\t" KB_UNCHECKED_VALUES "\t n=8 a=9.9e+09\n"                                           \
    "k\t2\t6\t" KB_UNCHECKED_VALUES "\t n=8 a=9.9e+09\n"                                           \
    "k\t1\t7\t" KB_UNCHECKED_VALUES "\t n=90 a=1.0e+00\n"                                          \
    "k\t1\t7\t" KB_UNCHECKED_VALUES "\t n=9 a=1.0e+00\n"                                           \
    "k\t7\t8\tfaster"

TEST(the_largest_call_and_then_the_commonest_are_checked)
{
    kb_call_counts counts = kb_call_log_count(kb_span_of(LOG), "k");
    assert_int_equal(counts.faster, 1);
    assert_int_equal(counts.original, 6);
    assert_string_equal(counts.difference, "y[1] was 2");
    const kb_unchecked_call *call = kb_call_counts_choose(&counts, true);
    assert_string_equal(call->values, " n=90 a=1.0e+00");
    kb_call_counts_settle(&counts, call, true);
    call = kb_call_counts_choose(&counts, false);
    assert_string_equal(call->values, " n=8 a=9.9e+09");
    kb_call_counts_settle(&counts, call, false);
    assert_null(kb_call_counts_choose(&counts, false));
    kb_call_counts_free(&counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drift_is_no_gain),
        cmocka_unit_test(the_device_decides_only_where_the_wall_time_is_unclear),
        cmocka_unit_test(stopped_runs_are_timed_up_to_the_same_call),
        cmocka_unit_test(the_largest_call_and_then_the_commonest_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
