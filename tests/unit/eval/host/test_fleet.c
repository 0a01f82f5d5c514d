/* A fleet of cards that do nothing by themselves: the test sees each job, and answers it. */
#include "base/clock.h"
#include "eval/host/remote/fleet.h"
#include "eval/host/remote/link.h"
#include "tests/support/engine_fixture.h"
#include "tests/unit/unit.h"

enum {
    PATIENCE_SECONDS = 60,
    CAPACITY = 2,
    FLEET_TICKET = 999,
};

typedef struct {
    kb_evaluator port;
    kb_device_facts facts;
    kb_label spec;
    kb_label uuid;
    kb_queue *inbox;
    uint64_t ticket;
} card;

/* A job as a card got it. */
typedef struct {
    card on;
    uint64_t ticket;
    kb_label source;
} delivery;

static struct {
    kb_evaluator *fleet;
    kb_queue *inbox;
    kb_queue *deliveries;
    atomic_int openings;
    atomic_int open_cards;
    atomic_bool is_unreachable;
    atomic_bool queue_is_full;
} world;

static void take_job(kb_evaluator *evaluator, const kb_job *job)
{
    delivery got = {*(card *)evaluator, job->ticket, kb_label_format("%s", job->source)};
    kb_queue_push(world.deliveries, kb_memdup(&got, sizeof got));
}

static void close_card(kb_evaluator *evaluator)
{
    atomic_fetch_sub(&world.open_cards, 1);
    free(evaluator);
}

/* Each opening finds a new card. */
static int open_card(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err)
{
    int number = atomic_fetch_add(&world.openings, 1);
    if (atomic_load(&world.is_unreachable))
        return kb_fail(err, KB_EVENDOR, "no route to %s", request->spec);
    bool is_queued = strstr(request->spec, "slurm") && atomic_load(&world.queue_is_full);
    if (is_queued)
        kb_post_text(request->inbox, KB_MESSAGE_DEVICE_QUEUED, request->ticket, "job 7 waits");
    while (is_queued && atomic_load(&world.queue_is_full) && !atomic_load(request->cancel))
        kb_clock_sleep(0.001);

    card *self = KB_NEW(card);
    *self = (card){
        .port = {&self->facts, CAPACITY, take_job, close_card},
        .facts = {"Card", self->spec.text, "cuda", .uuid = self->uuid.text},
        .spec = kb_label_format("%s", request->spec),
        .uuid = kb_label_format("GPU-%d", number),
        .inbox = request->inbox,
        .ticket = request->ticket,
    };
    atomic_fetch_add(&world.open_cards, 1);
    *out = &self->port;
    return KB_OK;
}

static void open_fleet(const char *spec, double idle_seconds)
{
    world.inbox = kb_queue_new();
    world.deliveries = kb_queue_new();
    atomic_store(&world.openings, 0);
    kb_evaluator_request request = {spec, NULL, &(kb_settings){0}, world.inbox,
                                    .ticket = FLEET_TICKET};
    kb_fleet_policy policy = {open_card, idle_seconds, .first_pause_seconds = 0};
    kb_error err;
    assert_int_equal(kb_fleet_open(&world.fleet, &request, &policy, &err), KB_OK);
}

static void close_fleet(void)
{
    world.fleet->close(world.fleet);
    assert_int_equal(atomic_load(&world.open_cards), 0);
    kb_queue_free(world.inbox, kb_message_free);
    kb_queue_free(world.deliveries, free);
}

static void submit(uint64_t ticket, kb_job_kind kind)
{
    kb_label source = kb_label_format("job %d", (int)ticket);
    kb_job job = {ticket, kind, .urgent = kind != KB_JOB_EVALUATE, .source = source.text};
    world.fleet->submit(world.fleet, &job);
}

static delivery expect_delivery(const char *source, const char *spec)
{
    delivery *got = kb_queue_pop(world.deliveries, kb_clock_now() + PATIENCE_SECONDS);
    delivery copy = got ? *got : (delivery){0};
    free(got);
    assert_string_equal(copy.source.text, source);
    assert_string_equal(copy.on.spec.text, spec);
    return copy;
}

static void answer(const delivery *job)
{
    kb_post_result(job->on.inbox, job->ticket, kb_result_new());
}

static void lose(const card *on)
{
    kb_post_text(on->inbox, KB_MESSAGE_DEVICE_FAILED, on->ticket, "the cable is cut");
}

/* Passes over notices only. Gives the text, or for a move the card's UUID. */
static kb_label expect(kb_message_kind kind, uint64_t ticket)
{
    for (;;) {
        kb_message *message =
            kb_allocated(kb_queue_pop(world.inbox, kb_clock_now() + PATIENCE_SECONDS));
        kb_message got = *message;
        const char *text = got.device ? got.device->uuid : got.text;
        kb_label label = kb_label_format("%s", text ? text : "");
        kb_message_free(message);
        if (got.kind == KB_MESSAGE_NOTICE && kind != KB_MESSAGE_NOTICE)
            continue;
        assert_int_equal(got.kind, kind);
        assert_int_equal(got.ticket, ticket);
        return label;
    }
}

TEST(jobs_go_to_the_least_busy_card_and_wait_for_room)
{
    open_fleet("a\nb", 0);
    assert_string_equal(world.fleet->device->spec, "a b");
    assert_int_equal(world.fleet->capacity, 2 * CAPACITY);
    for (uint64_t ticket = 1; ticket <= 5; ticket++)
        submit(ticket, KB_JOB_EVALUATE);
    expect_delivery("job 1", "a");
    delivery second = expect_delivery("job 2", "b");
    expect_delivery("job 3", "a");
    expect_delivery("job 4", "b");
    answer(&second);
    expect(KB_MESSAGE_RESULT, 2);
    expect_delivery("job 5", "b");
    close_fleet();
}

TEST(one_card_confirms_until_it_is_lost)
{
    open_fleet("a b", 0);
    submit(1, KB_JOB_CONFIRM);
    submit(2, KB_JOB_CONFIRM);
    delivery first = expect_delivery("job 1", "a");
    expect_delivery("job 2", "a");
    lose(&first.on);
    delivery again = expect_delivery("job 1", "b");
    expect_delivery("job 2", "b");
    assert_string_equal(expect(KB_MESSAGE_DEVICE_MOVED, FLEET_TICKET).text, again.on.uuid.text);
    close_fleet();
}

TEST(a_lost_job_is_done_again_and_a_late_answer_does_not_count)
{
    open_fleet("a", 0);
    submit(1, KB_JOB_EVALUATE);
    delivery first = expect_delivery("job 1", "a");
    lose(&first.on);
    delivery again = expect_delivery("job 1", "a");
    answer(&first);
    answer(&again);
    expect(KB_MESSAGE_RESULT, 1);

    submit(2, KB_JOB_EVALUATE);
    delivery second = expect_delivery("job 2", "a");
    answer(&second);
    expect(KB_MESSAGE_RESULT, 2);
    close_fleet();
}

TEST(the_device_fails_once_every_try_has_and_the_next_job_tries_again)
{
    open_fleet("a", 0);
    submit(1, KB_JOB_EVALUATE);
    delivery first = expect_delivery("job 1", "a");
    atomic_store(&world.is_unreachable, true);
    lose(&first.on);
    assert_string_equal(expect(KB_MESSAGE_DEVICE_FAILED, 1).text, "no route to a");
    assert_int_equal(atomic_load(&world.openings), 6);

    atomic_store(&world.is_unreachable, false);
    submit(2, KB_JOB_EVALUATE);
    expect_delivery("job 2", "a");
    close_fleet();
}

TEST(an_idle_job_is_released_and_its_successor_may_wait_in_the_queue)
{
    open_fleet("slurm://gpu/cuda", 0.001);
    assert_contains(expect(KB_MESSAGE_NOTICE, 0).text, "released");
    atomic_store(&world.queue_is_full, true);
    submit(1, KB_JOB_EVALUATE);
    assert_string_equal(expect(KB_MESSAGE_DEVICE_QUEUED, FLEET_TICKET).text, "job 7 waits");
    atomic_store(&world.queue_is_full, false);
    assert_string_equal(expect(KB_MESSAGE_DEVICE_QUEUED, FLEET_TICKET).text, "");
    expect_delivery("job 1", "slurm://gpu/cuda");
    close_fleet();
}

TEST(a_card_in_a_queue_does_not_hold_the_others_up)
{
    atomic_store(&world.queue_is_full, true);
    open_fleet("slurm://gpu/cuda a", 0);
    for (uint64_t ticket = 1; ticket <= 3; ticket++)
        submit(ticket, KB_JOB_EVALUATE);
    expect_delivery("job 1", "a");
    expect_delivery("job 2", "a");
    atomic_store(&world.queue_is_full, false);
    expect_delivery("job 3", "slurm://gpu/cuda");
    close_fleet();
}

static int send_across(kb_message **out, const kb_message *message)
{
    kb_task *task = fake_task_new("time=1");
    cJSON *json = kb_wire_encode(message);
    kb_error err;
    int status = kb_wire_decode(out, json, task, true, &err);
    cJSON_Delete(json);
    kb_task_free(task);
    return status;
}

TEST(a_result_crosses_the_wire_unless_it_could_damage_the_session)
{
    kb_message sent = {KB_MESSAGE_RESULT, UINT64_MAX, .result = kb_result_new()};
    kb_report *report = &sent.result->report;
    report->verdict.status = KB_STATUS_OK;
    report->verdict.time_us = 12.5;
    KB_PUSH(report->measurements, (kb_measurement_event){.size = 2, .time_us = NAN});
    kb_message *got;
    assert_int_equal(send_across(&got, &sent), KB_OK);
    assert_true(got->ticket == UINT64_MAX);
    assert_near(got->result->report.verdict.time_us, 12.5, 0);
    assert_true(isnan(got->result->report.measurements.items[0].time_us));
    kb_message_free(got);

    report->measurements.items[0].size = 3;
    assert_int_equal(send_across(&got, &sent), KB_EVENDOR);
    report->measurements.count = 0;
    report->verdict.time_us = -1;
    assert_int_equal(send_across(&got, &sent), KB_EVENDOR);
    kb_result_free(sent.result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_go_to_the_least_busy_card_and_wait_for_room),
        cmocka_unit_test(one_card_confirms_until_it_is_lost),
        cmocka_unit_test(a_lost_job_is_done_again_and_a_late_answer_does_not_count),
        cmocka_unit_test(the_device_fails_once_every_try_has_and_the_next_job_tries_again),
        cmocka_unit_test(an_idle_job_is_released_and_its_successor_may_wait_in_the_queue),
        cmocka_unit_test(a_card_in_a_queue_does_not_hold_the_others_up),
        cmocka_unit_test(a_result_crosses_the_wire_unless_it_could_damage_the_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
