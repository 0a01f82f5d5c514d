/* How a pool turns times into a result. The kernels really run on the cpu device, but mk/test.mk
 * links this file between the timing and the runner, where it replaces the times that they give. */
#include "base/clock.h"
#include "core/ports/message.h"
#include "eval/host/pool/pool.h"
#include "eval/host/pool/timing.h"
#include "tests/unit/unit.h"

#define PATIENCE_SECONDS 120

#define KERNEL                                                                                     \
    "//@ launch twice<<<1, N>>>(x, y)\n"                                                           \
    "__global__ void twice(const float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }\n"

#define TASK                                                                                       \
    "[task]\nreference = reference.cu\n"                                                           \
    "[args]\nx = in f32[N]\ny = out f32[N]\nN = i32\n"                                             \
    "[sizes]\ncheck = N=8\n"

/* The times are far longer than any real round, so that the outside clock has nothing to say. */
#define CANDIDATE_US 1e3

enum {
    MOST_CONFIRMATIONS = 8
};

static struct {
    kb_task *task;
    kb_queue *inbox;
    kb_evaluator *pool;
    int rival_samples;
    KB_ARRAY(kb_slot) turns; /* Whose each timed round was. */
} the;

/* The rival takes one to three times as long as the candidate. */
static double next_time_us(kb_slot slot)
{
    if (slot != KB_SLOT_RIVAL)
        return CANDIDATE_US;
    return CANDIDATE_US * (1 + 0.5 * (the.rival_samples++ % 5));
}

int real_run_round(kb_launch_times *times_us, kb_runner *runner,
                   const kb_loaded_kernel *loaded_kernel, const kb_round *round,
                   kb_error *err) __asm__("__real_kb_runner_run_round");
int scripted_run_round(kb_launch_times *times_us, kb_runner *runner,
                       const kb_loaded_kernel *loaded_kernel, const kb_round *round,
                       kb_error *err) __asm__("__wrap_kb_runner_run_round");

int scripted_run_round(kb_launch_times *times_us, kb_runner *runner,
                       const kb_loaded_kernel *loaded_kernel, const kb_round *round, kb_error *err)
{
    size_t earlier = times_us ? times_us->count : 0;
    int status = real_run_round(times_us, runner, loaded_kernel, round, err);
    if (!times_us || times_us->count == earlier)
        return status;
    KB_PUSH(the.turns, loaded_kernel->slot);
    for (size_t i = earlier; i < times_us->count; i++)
        times_us->items[i] = next_time_us(loaded_kernel->slot);
    return status;
}

static int open_pool(void **state)
{
    (void)state;
    kb_error err;
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(TASK));
    kb_files_add(&files, "reference.cu", kb_span_of(KERNEL));
    kb_settings settings = {0};
    kb_settings_set(&settings, "no-sandbox", "true");
    kb_settings_set(&settings, "cache-size", "0");
    the.inbox = kb_queue_new();
    int status = kb_task_from_files(&the.task, "twice", &files, &err);
    kb_evaluator_request request = {
        .spec = "cpu", .task = the.task, .settings = &settings, .inbox = the.inbox};
    if (status == KB_OK)
        status = kb_local_evaluator_open(&the.pool, &request, &err);
    kb_settings_free(&settings);
    kb_files_free(&files);
    if (status != KB_OK)
        fail_msg("%s", err.message);
    return 0;
}

static int close_pool(void **state)
{
    (void)state;
    the.pool->close(the.pool);
    kb_queue_free(the.inbox, kb_message_free);
    kb_task_free(the.task);
    free(the.turns.items);
    return 0;
}

/* The caller frees the message. */
static kb_message *result_of(kb_job job)
{
    job.file = "mine.cu";
    job.source = KERNEL;
    job.config = "";
    the.turns.count = 0;
    the.pool->submit(the.pool, &job);
    for (;;) {
        kb_message *message = kb_queue_pop(the.inbox, kb_clock_now() + PATIENCE_SECONDS);
        assert_non_null(message);
        assert_int_not_equal(message->kind, KB_MESSAGE_DEVICE_FAILED);
        if (message->kind == KB_MESSAGE_RESULT) {
            bool is_dropped = job.kind == KB_JOB_EVALUATE && job.patience > 0;
            assert_int_equal(message->result->report.verdict.status,
                             is_dropped ? KB_STATUS_PENDING : KB_STATUS_OK);
            return message;
        }
        kb_message_free(message);
    }
}

static kb_message *confirm(void)
{
    return result_of((kb_job){
        .kind = KB_JOB_CONFIRM, .rival_source = KERNEL, .rival_config = "", .best_us = NAN});
}

static int samples_against(double best_us)
{
    kb_message *message = result_of((kb_job){.kind = KB_JOB_EVALUATE, .best_us = best_us});
    int samples = 0;
    KB_EACH (measured, message->result->report.measurements)
        samples += measured->samples;
    kb_message_free(message);
    return samples;
}

TEST(only_a_quick_evaluation_is_dropped_for_being_late)
{
    kb_message_free(result_of((kb_job){.kind = KB_JOB_EVALUATE, .patience = 1e-9}));
    kb_message_free(result_of((kb_job){.kind = KB_JOB_CONFIRM, .patience = 1e-9}));
}

TEST(only_a_hopeless_kernel_is_spared_the_fine_timing)
{
    int rough = samples_against(CANDIDATE_US / 10);
    assert_true(samples_against(CANDIDATE_US * 1.1) > rough);
    assert_true(samples_against(CANDIDATE_US / 1.1) > rough);
}

TEST(the_least_gain_lies_below_the_measured_one)
{
    kb_message *message = confirm();
    const kb_result *result = message->result;
    assert_true(result->gain > 1 && result->gain < 3);
    assert_true(result->least_gain < result->gain);
    kb_message_free(message);
}

/* There are at least 8 pairs in each confirmation, so chance fails this once in 2^63 runs. */
TEST(neither_kernel_always_runs_first_in_its_pair)
{
    bool has_led[KB_SLOT_COUNT] = {0};
    for (int i = 0; i < MOST_CONFIRMATIONS; i++) {
        kb_message_free(confirm());
        for (size_t turn = 0; turn < the.turns.count; turn += 2)
            has_led[the.turns.items[turn]] = true;
        if (has_led[KB_SLOT_CANDIDATE] && has_led[KB_SLOT_RIVAL])
            return;
    }
    fail_msg("one of the two ran first in every pair");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_quick_evaluation_is_dropped_for_being_late),
        cmocka_unit_test(only_a_hopeless_kernel_is_spared_the_fine_timing),
        cmocka_unit_test(the_least_gain_lies_below_the_measured_one),
        cmocka_unit_test(neither_kernel_always_runs_first_in_its_pair),
    };
    return cmocka_run_group_tests(tests, open_pool, close_pool);
}
