#include <glob.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "eval/host/pool/cache.h"
#include "tests/unit/unit.h"

#define LIMIT_BYTES ((size_t)1 << 20)

static int make_folder(void **state)
{
    kb_error err;
    return kb_folder_make_temporary((char **)state, &err);
}

static int remove_folder(void **state)
{
    kb_folder_remove(*state);
    free(*state);
    return 0;
}

static void keep(kb_cache *cache, const char *key, size_t bytes)
{
    kb_binary binary = {.ptx = kb_strdup("the listing")};
    KB_PUSH(binary.functions, (kb_function){kb_strdup("twice"), 12, 0, -1, 0, 0, 0});
    for (size_t i = 0; i < bytes; i++)
        kb_buffer_putc(&binary.image, (char)i);
    kb_cache_keep(cache, key, &binary);
    kb_binary_free(&binary);
}

static bool holds(const kb_cache *cache, const char *key)
{
    kb_binary binary = {0};
    bool is_found = kb_cache_find(&binary, cache, key);
    kb_binary_free(&binary);
    return is_found;
}

static glob_t entries_in(const char *folder)
{
    glob_t paths;
    char *pattern = kb_format("%s/*/*", folder);
    assert_int_equal(glob(pattern, 0, NULL, &paths), 0);
    free(pattern);
    return paths;
}

static void a_later_run_finds_all_of_a_binary(void **state)
{
    kb_cache *cache = kb_cache_open(*state, LIMIT_BYTES);
    keep(cache, "key", 300);
    kb_cache_close(cache);

    cache = kb_cache_open(*state, LIMIT_BYTES);
    kb_binary binary = {0};
    assert_false(holds(cache, "other key"));
    assert_true(kb_cache_find(&binary, cache, "key"));
    assert_int_equal(binary.image.size, 300);
    assert_int_equal(binary.image.data[257], 1);
    assert_string_equal(binary.ptx, "the listing");
    assert_string_equal(binary.functions.items[0].symbol, "twice");
    assert_int_equal(binary.functions.items[0].registers, 12);
    kb_binary_free(&binary);
    kb_cache_close(cache);
}

static void a_damaged_entry_is_not_used(void **state)
{
    kb_cache *cache = kb_cache_open(*state, LIMIT_BYTES);
    keep(cache, "key", 40);
    glob_t paths = entries_in(*state);
    kb_buffer entry = {0};
    kb_error err;
    assert_int_equal(kb_file_read(&entry, paths.gl_pathv[0], LIMIT_BYTES, &err), KB_OK);
    for (size_t at = 0; at < entry.size; at += 7) {
        kb_file_write(paths.gl_pathv[0], (kb_span){entry.data, at}, &err);
        assert_false(holds(cache, "key"));
        entry.data[at] ^= 1;
        kb_file_write(paths.gl_pathv[0], (kb_span){entry.data, entry.size}, &err);
        assert_false(holds(cache, "key"));
        entry.data[at] ^= 1;
    }
    keep(cache, "key", 40);
    assert_true(holds(cache, "key"));
    kb_buffer_free(&entry);
    globfree(&paths);
    kb_cache_close(cache);
}

static void it_stays_within_its_limit(void **state)
{
    kb_cache *cache = kb_cache_open(*state, LIMIT_BYTES);
    for (int i = 0; i < 400; i++) {
        kb_label key = kb_label_format("key %d", i);
        keep(cache, key.text, 6000);
        assert_true(holds(cache, key.text));
    }
    glob_t paths = entries_in(*state);
    size_t bytes = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct stat info;
        assert_int_equal(stat(paths.gl_pathv[i], &info), 0);
        bytes += (size_t)info.st_size;
    }
    assert_in_range(bytes, LIMIT_BYTES / 2, LIMIT_BYTES);
    globfree(&paths);
    kb_cache_close(cache);
}

static void there_is_none_without_room_or_a_folder(void **state)
{
    assert_null(kb_cache_open(*state, 0));
    assert_null(kb_cache_open("/dev/null/cache", LIMIT_BYTES));
    keep(NULL, "key", 1);
    assert_false(holds(NULL, "key"));
}

static void *claim_and_look(void *cache)
{
    char key[] = "key";
    kb_cache_claim(cache, key, NULL);
    bool is_found = holds(cache, key);
    kb_cache_end_claim(cache, key);
    return is_found ? cache : NULL;
}

static void a_second_claim_waits_for_what_the_first_compiles(void **state)
{
    kb_cache *cache = kb_cache_open(*state, LIMIT_BYTES);
    const char *key = "key";
    kb_cache_claim(cache, key, NULL);
    pthread_t second = kb_thread_start("second", claim_and_look, cache);
    kb_clock_sleep(0.02);
    keep(cache, key, 1);
    kb_cache_end_claim(cache, key);
    void *found;
    pthread_join(second, &found);
    assert_non_null(found);
    kb_cache_close(cache);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(a_later_run_finds_all_of_a_binary),
        IN_A_FOLDER(a_damaged_entry_is_not_used),
        IN_A_FOLDER(a_second_claim_waits_for_what_the_first_compiles),
        IN_A_FOLDER(it_stays_within_its_limit),
        IN_A_FOLDER(there_is_none_without_room_or_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
