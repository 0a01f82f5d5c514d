/* The sizes that are drawn afresh for a task. */
#include "spec/task/drawn_sizes.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 50
};

static kb_task *load(const char *task_lines, const char *sizes)
{
    char *ini = kb_format("[task]\nreference = k.cu\n%s[args]\nx = in f32[A,B]\ny = out f32[A,C]\n"
                          "mode = i32 0\n[sizes]\n%s",
                          task_lines, sizes);
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(ini));
    kb_files_add(&files, "k.cu", kb_span_of("// A kernel.\n"));
    kb_task *task;
    kb_error err;
    if (kb_task_from_files(&task, "drawn", &files, &err) != KB_OK)
        fail_msg("%s", err.message);
    kb_files_free(&files);
    free(ini);
    return task;
}

/* Asserts the condition at every size that is drawn, for many seeds, and that none is listed. */
static void assert_drawn_sizes_meet(const char *task_lines, const char *sizes,
                                    const char *condition)
{
    kb_task *task = load(task_lines, sizes);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        kb_task *copy = kb_task_with_drawn_sizes(task, 1 << 20, seed);
        assert_non_null(copy);
        assert_true(copy->sizes.count >= task->sizes.count + 4);
        for (size_t i = task->sizes.count; i < copy->sizes.count; i++) {
            const kb_size *drawn = &copy->sizes.items[i];
            KB_EACH (listed, task->sizes)
                assert_string_not_equal(drawn->label, listed->label);
            kb_scope scope = kb_size_scope(drawn);
            kb_value holds;
            kb_error err;
            if (kb_expr_evaluate_text(&holds, kb_span_of(condition), &scope, &err) != KB_OK ||
                holds.real == 0)
                fail_msg("'%s' is false at %s", condition, drawn->label);
        }
        kb_task_free(copy);
    }
    kb_task_free(task);
}

static void a_drawn_size_keeps_each_range_divisor_and_power_of_two(void **state)
{
    (void)state;
    assert_drawn_sizes_meet(
        "", "check = A=7 B=24 C=64\nhidden = A=50 B=136 C=2\ntime = A=900 B=800 C=512\n",
        "7 <= A <= 900 && B % 8 == 0 && 24 <= B <= 800 && (C & (C - 1)) == 0 && C <= 512");
}

static void a_drawn_size_keeps_the_relations_between_dimensions(void **state)
{
    (void)state;
    assert_drawn_sizes_meet("",
                            "check = A=3 B=A C=4*A\ncheck = A=20 B=A C=A\ntime = A=99 B=A C=2*A\n",
                            "A == B && C % A == 0");
    assert_drawn_sizes_meet("",
                            "check = A=9 B=7 C=5\ncheck = A=50 B=49 C=5\ntime = A=900 B=2 C=5\n",
                            "B <= A && C == 5");
}

static void a_drawn_size_meets_the_assumptions_and_keeps_modes_and_bounds(void **state)
{
    (void)state;
    assert_drawn_sizes_meet("assume = A % 2 == 1\n",
                            "check = A=3 B=50 C=7 mode=1\ncheck = A=41 B=7 C=30 mode=9 x=const(2)\n"
                            "time = A=9001 B=9000 C=8999 mode=1\n",
                            "A % 2 == 1 && (mode == 1 || mode == 9) && 4 * A * (B + C) <= 1048576");
}

static void a_task_with_no_other_size_gets_none(void **state)
{
    (void)state;
    kb_task *task = load("", "check = A=4 B=4 C=4\ntime = A=8 B=4 C=4\n");
    assert_null(kb_task_with_drawn_sizes(task, 1 << 20, 1));
    kb_task_free(task);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drawn_size_keeps_each_range_divisor_and_power_of_two),
        cmocka_unit_test(a_drawn_size_keeps_the_relations_between_dimensions),
        cmocka_unit_test(a_drawn_size_meets_the_assumptions_and_keeps_modes_and_bounds),
        cmocka_unit_test(a_task_with_no_other_size_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
