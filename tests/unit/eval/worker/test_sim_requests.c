#include "eval/worker/sim/order.h"
#include "eval/worker/sim/requests.h"
#include "tests/unit/unit.h"

static kb_warp_request strided(uint64_t first, uint64_t stride, uint32_t bytes)
{
    kb_warp_request request = {.count = KB_CPU_WARP_SIZE, .bytes = bytes};
    for (int lane = 0; lane < request.count; lane++)
        request.addresses[lane] = first + (uint64_t)lane * stride;
    return request;
}

static void assert_passes(uint64_t stride, uint32_t bytes, int passes, int ideal_passes)
{
    kb_warp_request request = strided(4096, stride, bytes);
    assert_int_equal(kb_bank_cost_of(&request).passes, passes);
    assert_int_equal(kb_bank_cost_of(&request).ideal_passes, ideal_passes);
}

static void only_different_words_of_one_bank_conflict(void **state)
{
    (void)state;
    assert_passes(4, 4, 1, 1);
    assert_passes(0, 4, 1, 1);
    assert_passes(2, 2, 1, 1);
    assert_passes(8, 4, 2, 1);
    assert_passes(128, 4, 32, 1);
    assert_passes(132, 4, 1, 1);
    assert_passes(16, 16, 4, 4);
    assert_passes(32, 16, 8, 4);
}

static kb_global_cost read_from(kb_caches *caches, uint64_t first, uint64_t stride)
{
    kb_warp_request request = strided(first, stride, 4);
    return kb_caches_access(caches, &request, true);
}

static void a_request_costs_the_sectors_that_it_touches(void **state)
{
    (void)state;
    kb_caches caches = {.l1_lines = 1000, .l2_bytes = 1e6};
    kb_caches_begin_block(&caches);
    assert_int_equal(read_from(&caches, 1 << 20, 4).sectors, 4);
    assert_int_equal(read_from(&caches, (2 << 20) + 4, 4).sectors, 5);
    assert_int_equal(read_from(&caches, 3 << 20, 0).sectors, 1);
    kb_global_cost scattered = read_from(&caches, 4 << 20, 4096);
    assert_int_equal(scattered.sectors, 32);
    assert_int_equal(scattered.ideal_sectors, 4);
    assert_int_equal(scattered.first_bytes, 32 * KB_DRAM_UNIT_BYTES);
    kb_caches_free(&caches);
}

static void a_line_stays_until_enough_else_has_come(void **state)
{
    (void)state;
    kb_caches caches = {.l1_lines = 16, .l2_bytes = 8192};
    kb_caches_begin_block(&caches);
    assert_int_equal(read_from(&caches, 1 << 20, 4).l2_sectors, 4);
    assert_int_equal(read_from(&caches, 1 << 20, 4).l2_sectors, 0);

    read_from(&caches, 2 << 20, 128);
    kb_global_cost from_l2 = read_from(&caches, 1 << 20, 4);
    assert_int_equal(from_l2.l2_sectors, 4);
    assert_int_equal(from_l2.first_bytes + from_l2.refetched_bytes, 0);

    kb_caches_skip(&caches, 10);
    assert_int_equal(read_from(&caches, 1 << 20, 4).refetched_bytes, 128);
    kb_caches_free(&caches);
}

/* Each letter is a point. */
static void learn(kb_order *order, const char *path)
{
    kb_log log = {0};
    for (; *path; path++)
        KB_PUSH(log, (kb_log_entry){0, (unsigned char)*path});
    kb_order_learn(order, &log);
    free(log.items);
}

static void arms_come_before_their_join_and_loops_before_their_exit(void **state)
{
    (void)state;
    kb_order order = kb_order_new(128);
    learn(&order, "abebefg");
    learn(&order, "abcdebefg");
    for (size_t point = 'a'; point < 'g'; point++)
        assert_true(order.ranks[point] < order.ranks[point + 1]);
    kb_order_free(&order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_different_words_of_one_bank_conflict),
        cmocka_unit_test(a_request_costs_the_sectors_that_it_touches),
        cmocka_unit_test(a_line_stays_until_enough_else_has_come),
        cmocka_unit_test(arms_come_before_their_join_and_loops_before_their_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
