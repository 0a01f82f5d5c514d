/* Stopping, resuming, and adapters that fail or keep the engine waiting. */
#include "tests/unit/core/engine_unit.h"

/* One answer at a time, so that each turn of the engine can be told from the next. */
static engine_fixture *run_in_lockstep(const char *options, bool has_model)
{
    engine_fixture *fixture = engine_fixture_new(TUNABLE_START);
    fixture->has_model = has_model;
    fixture->model.outbox = fixture->held;
    fixture->evaluator.outbox = fixture->held;
    engine_fixture_run(fixture, options);
    release_all(fixture);
    stop(fixture);
    return fixture;
}

/* A turn is saved whole, but for its reply, which goes first. The fixture's echoes part the turns.
 */
static bool may_end_after(const fake_store *store, size_t count)
{
    kb_event_kind last = store->events.items[count - 1]->kind;
    bool ends_turn = last != KB_EVENT_LOG && store->events.items[count]->kind == KB_EVENT_LOG;
    return ends_turn || last == KB_EVENT_REPLY;
}

static engine_fixture *resume_after(const engine_fixture *whole, size_t count)
{
    engine_fixture *fixture = engine_fixture_new(TUNABLE_START);
    fixture->has_model = whole->has_model;
    fake_store_copy(fixture->store, whole->store, count);
    engine_fixture_start(fixture, "");
    int32_t replies_kept = fixture->state->replies;
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    stop(fixture);
    assert_int_equal(fixture->model.asked, whole->state->replies - replies_kept);
    assert_int_equal(fixture->state->made, whole->state->made);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_PENDING], 0);
    return fixture;
}

static void resume_everywhere(const char *options, bool has_model, bool ends_the_same)
{
    engine_fixture *whole = run_in_lockstep(options, has_model);
    char *expected = findings(whole);
    int32_t stops = 0;
    for (size_t count = 1; count < whole->store->events.count; count++) {
        if (!may_end_after(whole->store, count))
            continue;
        engine_fixture *resumed = resume_after(whole, count);
        if (ends_the_same)
            assert_text(findings(resumed), expected);
        engine_fixture_free(resumed);
        stops++;
    }
    assert_true(stops > whole->state->made);
    free(expected);
    engine_fixture_free(whole);
}

TEST(a_chain_ends_the_same_wherever_it_was_stopped)
{
    resume_everywhere("chains=1 samples=3 steps=5", true, true);
}

TEST(tuning_ends_the_same_wherever_it_was_stopped)
{
    resume_everywhere("chains=1 samples=2 steps=3", false, true);
}

/* They share their ranks, so what they find depends on the order in which answers arrive. */
TEST(several_chains_lose_nothing_wherever_they_were_stopped)
{
    resume_everywhere("chains=3 samples=2 steps=2", true, false);
}

TEST(a_budget_on_resume_counts_from_what_is_made)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.outbox = fixture->held;
    engine_fixture_run(fixture, "chains=2 samples=4 steps=9");
    engine_fixture_release(fixture);
    stop(fixture);

    fixture->model.outbox = fixture->inbox;
    assert_int_equal(engine_fixture_run(fixture, "budget=2"), KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->made, 3);
    stop(fixture);
    assert_int_equal(engine_fixture_run(fixture, "budget=10"), KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->made, 13);
    engine_fixture_free(fixture);
}

TEST(parked_prompts_give_the_waiting_phase)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.parks = fixture->inbox;
    fixture->model.outbox = fixture->held;
    assert_int_equal(engine_fixture_run(fixture, "chains=1 samples=2 steps=1"), KB_PHASE_WAITING);
    assert_string_equal(fixture->state->phase_reason, "see the folder");
    engine_fixture_release(fixture);
    assert_int_equal(fixture->state->phase, KB_PHASE_WAITING);
    engine_fixture_release(fixture);
    assert_int_equal(fixture->state->phase, KB_PHASE_FINISHED);
    engine_fixture_free(fixture);
}

TEST(it_never_waits_while_a_reply_is_still_to_be_read)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.parks = fixture->inbox;
    assert_int_equal(engine_fixture_run(fixture, "chains=1 samples=1 steps=4"), KB_PHASE_FINISHED);
    assert_false(fixture->phases_seen & (1U << KB_PHASE_WAITING));
    engine_fixture_free(fixture);
}

TEST(a_failing_model_blocks_and_spends_nothing)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->model.failure = "the quota is spent";
    assert_int_equal(engine_fixture_run(fixture, "chains=2 samples=2 steps=2"), KB_PHASE_BLOCKED);
    assert_string_equal(fixture->state->phase_reason, "the quota is spent");
    assert_int_equal(fixture->state->made, 0);
    fixture->model.failure = NULL;
    assert_int_equal(set_mode(fixture, KB_NONE, KB_MODE_RUNNING), KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_OK], 9);
    engine_fixture_free(fixture);
}

TEST(a_failing_device_blocks_and_blames_no_kernel)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    engine_fixture_run(fixture, "chains=2 samples=2 steps=0 bottleneck=false");
    fixture->evaluator.failure = "the card fell off the bus";
    assert_int_equal(extend(fixture, 8), KB_PHASE_BLOCKED);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_PENDING], 4);
    fixture->evaluator.failure = NULL;
    assert_int_equal(set_mode(fixture, KB_NONE, KB_MODE_RUNNING), KB_PHASE_FINISHED);
    assert_int_equal(fixture->state->status_counts[KB_STATUS_OK], 9);
    engine_fixture_free(fixture);
}

TEST(a_failing_store_stalls_shows_nothing_unsaved_and_recovers)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->store->failing = true;
    engine_fixture_start(fixture, "chains=2 samples=2 steps=2");
    engine_fixture_wait(fixture, KB_PHASE_STALLED);
    assert_string_equal(fixture->state->phase_reason, "the disk is full");
    assert_int_equal(fixture->state->seq, 0);
    fixture->store->failing = false;
    engine_fixture_wait(fixture, KB_PHASE_FINISHED);
    stop(fixture);
    assert_int_equal(fixture->state->made, 8);
    assert_int_equal(fixture->state->seq, fixture->store->events.count);
    engine_fixture_free(fixture);
}

TEST(stopping_while_stalled_says_what_is_lost)
{
    engine_fixture *fixture = engine_fixture_new("time=100");
    fixture->store->failing = true;
    engine_fixture_start(fixture, "");
    kb_error err;
    assert_int_equal(engine_fixture_stop(fixture, &err), KB_EIO);
    assert_string_equal(err.message, "the last results are not saved: the disk is full");
    engine_fixture_free(fixture);
}

TEST(damaged_events_are_refused_and_change_nothing)
{
    static const kb_event damaged[] = {
        {.kind = KB_EVENT_RUN, .run = {"../elsewhere", "tag", "1"}},
        {.kind = KB_EVENT_BUDGET, .budget = {-1}},
        {.kind = KB_EVENT_STEP, .step = {.id = 2, .chain = 2, .samples = 1}},
        {.kind = KB_EVENT_STEP, .step = {.id = 2, .chain = 1, .samples = 1, .parents = {1, {9}}}},
        {.kind = KB_EVENT_STEP, .step = {.id = 2, .chain = 1, .samples = 1, .parents = {-1}}},
        {.kind = KB_EVENT_REPLY, .reply = {.step = 1, .sample = 1}},
        {.kind = KB_EVENT_CANDIDATE, .candidate = {.id = 4}},
        {.kind = KB_EVENT_CANDIDATE, .candidate = {.id = 3, .parent = 3}},
        {.kind = KB_EVENT_CANDIDATE, .candidate = {.id = 3, .step = 1}},
        {.kind = KB_EVENT_TRIAL, .trial = {3, 1, NULL}},
        {.kind = KB_EVENT_MEASUREMENT, .measurement = {.trial = 1, .device = 1, .size = 9999}},
        {.kind = KB_EVENT_VERDICT, .verdict = {.trial = 1, .status = KB_STATUS_OK}},
        {.kind = KB_EVENT_VERDICT, .verdict = {.trial = 1, .status = KB_STATUS_COUNT}},
        {.kind = KB_EVENT_BEST, .best = {2, 1}},
        {.kind = KB_EVENT_MEMBER, .member = {3, 1, KB_MEMBER_JOIN}},
    };
    engine_fixture *fixture = engine_fixture_new("time=100");
    engine_fixture_run(fixture, "chains=1 samples=1 steps=1");
    stop(fixture);
    int64_t seq = fixture->state->seq;
    kb_error err;
    for (size_t i = 0; i < KB_COUNT(damaged); i++) {
        kb_event event = damaged[i];
        event.seq = seq + 1;
        assert_int_equal(kb_state_apply(fixture->state, &event, &err), KB_EINPUT);
        assert_contains(err.message, kb_event_types[event.kind].name);
    }
    kb_event after_gap = {.kind = KB_EVENT_BUDGET, .seq = seq + 2};
    assert_int_equal(kb_state_apply(fixture->state, &after_gap, &err), KB_EINPUT);
    assert_int_equal(fixture->state->seq, seq);
    engine_fixture_free(fixture);
}

TEST(a_session_must_open_with_a_run)
{
    kb_engine *engine = kb_engine_new(NULL, NULL, NULL, NULL);
    kb_event event = {.kind = KB_EVENT_CANDIDATE, .candidate = {.id = 1}, .seq = 1};
    kb_error err;
    assert_int_equal(kb_engine_restore(&event, engine, &err), KB_EINPUT);
    assert_contains(err.message, "damaged");
    assert_int_equal(kb_engine_finish(engine, &err), KB_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_ends_the_same_wherever_it_was_stopped),
        cmocka_unit_test(tuning_ends_the_same_wherever_it_was_stopped),
        cmocka_unit_test(several_chains_lose_nothing_wherever_they_were_stopped),
        cmocka_unit_test(a_budget_on_resume_counts_from_what_is_made),
        cmocka_unit_test(parked_prompts_give_the_waiting_phase),
        cmocka_unit_test(it_never_waits_while_a_reply_is_still_to_be_read),
        cmocka_unit_test(a_failing_model_blocks_and_spends_nothing),
        cmocka_unit_test(a_failing_device_blocks_and_blames_no_kernel),
        cmocka_unit_test(a_failing_store_stalls_shows_nothing_unsaved_and_recovers),
        cmocka_unit_test(stopping_while_stalled_says_what_is_lost),
        cmocka_unit_test(damaged_events_are_refused_and_change_nothing),
        cmocka_unit_test(a_session_must_open_with_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
