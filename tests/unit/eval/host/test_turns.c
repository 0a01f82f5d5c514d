/* The order in which threads get their turns. */
#include "base/clock.h"
#include "eval/host/pool/waiting.h"
#include "tests/unit/unit.h"

static kb_turns turns;
static char order[8];

typedef struct {
    char name;
    atomic_int urgency;
    pthread_t thread;
} waiter;

static void note(char name)
{
    order[strlen(order)] = name;
}

static void *take_turn(void *payload)
{
    waiter *self = payload;
    kb_turn_begin_urgently(&turns, &self->urgency);
    note(self->name);
    kb_turn_end(&turns);
    return NULL;
}

static size_t count_waiters(void)
{
    pthread_mutex_lock(&turns.mutex);
    size_t count = turns.waiters.count;
    pthread_mutex_unlock(&turns.mutex);
    return count;
}

TEST(a_waiter_that_becomes_urgent_interrupts_a_turn_that_yields)
{
    waiter waiters[] = {{.name = 'a'}, {.name = 'b'}, {.name = 'c'}};
    kb_turns_init(&turns, 1);
    assert_true(kb_turn_begin(&turns, NULL));
    for (size_t i = 0; i < KB_COUNT(waiters); i++) {
        waiters[i].thread = kb_thread_start("waiter", take_turn, &waiters[i]);
        while (count_waiters() <= i)
            kb_clock_sleep(0.001);
    }
    assert_false(kb_turns_have_urgent_waiters(&turns));
    waiters[1].urgency = 1;
    assert_true(kb_turns_have_urgent_waiters(&turns));
    kb_turn_yield(&turns);
    note('-');
    kb_turn_end(&turns);
    for (size_t i = 0; i < KB_COUNT(waiters); i++)
        pthread_join(waiters[i].thread, NULL);
    assert_string_equal(order, "b-ac");
    kb_turns_release(&turns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_waiter_that_becomes_urgent_interrupts_a_turn_that_yields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
