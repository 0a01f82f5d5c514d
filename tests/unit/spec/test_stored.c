/* Stored data, and the keys that a captured task has. */
#include <unistd.h>

#include "base/file.h"
#include "spec/data/stored.h"
#include "tests/unit/unit.h"

#define NAME "0123456789abcdef-00000000000000aa"
#define HEAD "[task]\nreference = k.cu\n"
#define ARGS "[args]\nx = in f32[N] stored\ny = out f32[N]\n[sizes]\n"

static kb_task *load(const char *ini, kb_error *err)
{
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(ini));
    kb_files_add(&files, "k.cu", kb_span_of("//@ launch k<<<1, 1>>>(x, y)\n"));
    kb_files_add(&files, "my k.cubin", (kb_span){"a\0b", 3});
    kb_task *task;
    kb_task_from_files(&task, "t", &files, err);
    kb_files_free(&files);
    return task;
}

TEST(a_task_opens_without_its_data)
{
    kb_error err;
    kb_task *task = load(HEAD "timing = warm\ncompiled = my k.cubin _Z1kv\n" ARGS
                              "time = x=stored(" NAME ") N=4 y_expected=stored(" NAME ")\n",
                         &err);
    assert_non_null(task);
    assert_true(task->is_timed_warm);
    assert_int_equal(task->compiled.size, 3);
    assert_string_equal(task->compiled_function, "_Z1kv");
    assert_string_equal(task->sizes.items[0].label, "N=4");
    assert_int_equal(kb_stored_check(task, &err), KB_EINPUT);
    kb_task_free(task);
}

TEST(each_mistake_is_named)
{
    static const char *const cases[][2] = {
        {HEAD ARGS "time = N=4\n", "the size needs x=stored(NAME)"},
        {HEAD ARGS "time = N=4 x=stored(../../secret)\n", "write this fill as stored(NAME)"},
        {HEAD ARGS "time = N=4 x=stored(" NAME ") x_expected=stored(" NAME ")\n", "'x_expected'"},
        {HEAD "timing = hot\n" ARGS "time = N=4 x=normal\n", "warm"},
        {HEAD "compiled = k.cubin\n" ARGS "time = N=4 x=normal\n", "FILE.cubin SYMBOL"},
        {HEAD "compiled = k.cubin k\n" ARGS "time = N=4 x=normal\n", "'k.cubin' is missing"},
    };
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        kb_error err;
        assert_null(load(cases[i][0], &err));
        assert_contains(err.message, cases[i][1]);
    }
}

static bool is_found_in(const char *folder)
{
    kb_error err;
    kb_task *task = load(HEAD ARGS "time = N=1 x=stored(" NAME ")\n", &err);
    kb_stored_locate(task, folder);
    bool is_found = kb_stored_check(task, &err) == KB_OK;
    kb_task_free(task);
    return is_found;
}

TEST(a_link_cannot_lead_out_of_the_folder)
{
    char *folder;
    kb_error err;
    assert_int_equal(kb_folder_make_temporary(&folder, &err), KB_OK);
    char *private = kb_path_join(folder, "private");
    char *exact = kb_path_join(folder, "0123456789abcdef");
    assert_int_equal(kb_file_write(private, kb_span_of("four"), &err), KB_OK);
    assert_int_equal(symlink(private, exact), 0);
    kb_stored_stand_in(folder, NAME, "private");
    assert_false(is_found_in(folder));

    kb_label name;
    assert_int_equal(kb_stored_add(&name, folder, private, 0xaa, &err), KB_OK);
    assert_true(is_found_in(folder));
    kb_folder_remove(folder);
    free(exact);
    free(private);
    free(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_opens_without_its_data),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(a_link_cannot_lead_out_of_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
