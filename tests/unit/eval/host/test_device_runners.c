/* What a device's runners do on a GPU, shown on the cpu device with a double of NVML. */
#include <limits.h>

#include "base/file.h"
#include "base/thread.h"
#include "eval/host/pool/compile.h"
#include "eval/host/pool/device_runners.h"
#include "tests/doubles/nvml.h"
#include "tests/unit/unit.h"

/* It adds a line to a file in each process that runs it, is wrong in the FAULTY-th, and is
 * suspended for a moment in the PAUSED-th. */
#define COUNTING_KERNEL                                                                            \
    "#include <cstdio>\n"                                                                          \
    "#include <cstdlib>\n"                                                                         \
    "//@ tune FAULTY = 0, 1, 3\n"                                                                  \
    "//@ tune PAUSED = 0, 1\n"                                                                     \
    "static long sign_in() {\n"                                                                    \
    "    FILE *file = fopen(\"%s/processes\", \"a\");\n"                                           \
    "    fputc('x', file);\n"                                                                      \
    "    long count = ftell(file);\n"                                                              \
    "    fclose(file);\n"                                                                          \
    "    if (count == PAUSED) system(\"kill -STOP $PPID; sleep 0.01; kill -CONT $PPID\");\n"       \
    "    return count;\n"                                                                          \
    "}\n"                                                                                          \
    "__global__ void twice(const float *x, float *y, float by) { y[threadIdx.x] = by * "           \
    "x[threadIdx.x]; }\n"                                                                          \
    "extern \"C\" void run(const float *x, float *y, int N) {\n"                                   \
    "    static long count = sign_in();\n"                                                         \
    "    twice<<<1, N>>>(x, y, count == FAULTY ? 3 : 2);\n"                                        \
    "}\n"

#define PLAIN_KERNEL                                                                               \
    "//@ tune SPINS = 0, 1\n"                                                                      \
    "//@ launch twice<<<1, N>>>(x, y)\n"                                                           \
    "__global__ void twice(const float *x, float *y) {\n"                                          \
    "    do *(volatile float *)&y[threadIdx.x] = 2 * x[threadIdx.x]; while (SPINS);\n"             \
    "}\n"

#define IDLE_KERNEL "//@ launch idle<<<1, N>>>(y)\n__global__ void idle(float *y) {}\n"

#define TASK                                                                                       \
    "[task]\nreference = reference.cu\n"                                                           \
    "[args]\nx = in f32[N]\ny = out f32[N]\nN = i32\n"                                             \
    "[sizes]\ncheck = N=64\ntime = N=256\n"

static struct {
    char *folder;
    kb_task *task;
    kb_queue *inbox;
    kb_task_context context;
    kb_device_runners runners;
} the;

static int open_runners(void **state)
{
    (void)state;
    kb_error err;
    kb_files files = {0};
    kb_files_add(&files, "task.ini", kb_span_of(TASK));
    kb_files_add(&files, "reference.cu", kb_span_of(PLAIN_KERNEL));
    kb_settings settings = {0};
    kb_settings_set(&settings, "no-sandbox", "true");
    kb_settings_set(&settings, "cache-size", "0");
    the.inbox = kb_queue_new();
    int status = kb_folder_make_temporary(&the.folder, &err);
    if (status == KB_OK)
        status = kb_task_from_files(&the.task, "twice", &files, &err);
    kb_evaluator_request request = {
        .spec = "cpu", .task = the.task, .settings = &settings, .inbox = the.inbox};
    if (status == KB_OK)
        status = kb_task_context_open(&the.context, &request, &err);
    if (status == KB_OK) {
        kb_device_runners_start(&the.runners, &the.context, NULL);
        status = kb_task_context_compile(&the.context, &err);
    }
    if (status == KB_OK)
        status = kb_device_runners_open(&the.runners, &the.context, &err);
    kb_settings_free(&settings);
    kb_files_free(&files);
    if (status != KB_OK)
        fail_msg("%s", err.message);

    kb_device_access_close(&the.context.pool->device_access);
    the.context.pool->facts->uuid = NVML_DOUBLE_UUID;
    kb_device_access_open(&the.context.pool->device_access, the.context.facts, &the.context.client,
                          the.folder);
    the.context.pool->device_access.settling_seconds = 0;
    the.context.pool->device_access.patience_seconds = 0;
    return 0;
}

static int close_runners(void **state)
{
    (void)state;
    kb_device_runners_close(&the.runners);
    kb_task_context_release(&the.context);
    kb_queue_free(the.inbox, kb_message_free);
    kb_task_free(the.task);
    kb_folder_remove(the.folder);
    free(the.folder);
    return 0;
}

typedef struct {
    kb_job job;
    kb_compiled_job compiled_job;
    int status;
    kb_error err;
} trial;

static void prepare(trial *out, kb_job_kind kind, const char *source, const char *config)
{
    *out = (trial){.job = {.kind = kind, .best_us = NAN}};
    out->compiled_job =
        (kb_compiled_job){.job = &out->job, .context = &the.context, .result = kb_result_new()};
    kb_build_request order = {the.task, "mine.cu", source, config, &out->job, 0};
    kb_report *report = &out->compiled_job.result->report;
    kb_build_make(&out->compiled_job.build, report, &the.context, &order, &out->err);
    if (report->message)
        fail_msg("%s", report->message);
}

static const kb_report *run_job(trial *self)
{
    self->status = kb_device_runners_run_job(&the.runners, &self->compiled_job, &self->err);
    return &self->compiled_job.result->report;
}

static void release(trial *self)
{
    kb_build_release(&self->compiled_job.build);
    kb_result_free(self->compiled_job.result);
}

static void prepare_counting(trial *out, const char *config)
{
    char *source = kb_format(COUNTING_KERNEL, the.folder);
    prepare(out, KB_JOB_CONFIRM, source, config);
    free(source);
}

static size_t run_and_count_processes(trial *self)
{
    char *path = kb_path_join(the.folder, "processes");
    kb_file_write(path, kb_span_of(""), &self->err);
    run_job(self);
    assert_int_equal(self->status, KB_OK);

    kb_buffer marks = {0};
    kb_file_read(&marks, path, KB_MAX_TEXT_BYTES, &self->err);
    size_t count = marks.size;
    kb_buffer_free(&marks);
    free(path);
    return count;
}

static size_t confirm_and_count_processes(trial *out, const char *config, double short_kernel_us)
{
    prepare_counting(out, config);
    the.runners.short_kernel_us = short_kernel_us;
    size_t count = run_and_count_processes(out);
    the.runners.short_kernel_us = 0;
    return count;
}

TEST(only_a_short_kernel_is_confirmed_in_five_processes)
{
    const double bounds_us[] = {0, INFINITY};
    for (size_t i = 0; i < KB_COUNT(bounds_us); i++) {
        trial confirmed;
        assert_int_equal(confirm_and_count_processes(&confirmed, "", bounds_us[i]), i ? 5 : 1);
        const kb_verdict_event *verdict = &confirmed.compiled_job.result->report.verdict;
        assert_int_equal(verdict->status, KB_STATUS_OK);
        assert_true(verdict->time_us > 0 && verdict->error_us >= 0);
        release(&confirmed);
    }
}

TEST(a_later_fresh_process_run_is_judged_like_the_first)
{
    trial confirmed;
    assert_int_equal(confirm_and_count_processes(&confirmed, "FAULTY=3", INFINITY), 3);
    assert_int_equal(confirmed.compiled_job.result->report.verdict.status, KB_STATUS_WRONG);
    assert_contains(confirmed.compiled_job.result->report.message, "y is wrong");
    release(&confirmed);
}

TEST(a_suspension_has_the_time_taken_again_but_excuses_no_wrong_answer)
{
    const char *const configs[] = {"PAUSED=1", "FAULTY=1 PAUSED=1"};
    for (size_t i = 0; i < KB_COUNT(configs); i++) {
        trial confirmed;
        assert_int_equal(confirm_and_count_processes(&confirmed, configs[i], 0), i ? 1 : 2);
        assert_int_equal(confirmed.compiled_job.result->report.verdict.status,
                         i ? KB_STATUS_WRONG : KB_STATUS_OK);
        release(&confirmed);
    }
}

TEST(on_an_exclusive_device_the_kernel_that_is_wrong_is_rejected)
{
    the.context.pool->is_exclusive = true;
    kb_spares_clear(the.context.pool);
    for (int is_rival = 0; is_rival < 2; is_rival++) {
        trial faulty;
        trial sound;
        prepare_counting(&faulty, "FAULTY=3");
        prepare(&sound, KB_JOB_INSPECT, PLAIN_KERNEL, "");
        faulty.job.kind = KB_JOB_INSPECT;
        trial *finished = is_rival ? &sound : &faulty;
        finished->compiled_job.rival = (is_rival ? &faulty : &sound)->compiled_job.build;
        the.runners.short_kernel_us = INFINITY;
        assert_int_equal(run_and_count_processes(finished), 3);
        the.runners.short_kernel_us = 0;
        const kb_result *result = finished->compiled_job.result;
        assert_int_equal(result->report.verdict.status, is_rival ? KB_STATUS_OK : KB_STATUS_WRONG);
        assert_int_equal(result->rival.verdict.status, is_rival ? KB_STATUS_WRONG : KB_STATUS_OK);
        assert_true(isnan(result->gain));
        release(&faulty);
        release(&sound);
    }
    the.context.pool->is_exclusive = false;
}

TEST(a_rival_takes_part_in_every_fresh_process_run)
{
    trial inspected;
    trial rival;
    prepare(&inspected, KB_JOB_INSPECT, PLAIN_KERNEL, "");
    prepare(&rival, KB_JOB_INSPECT, PLAIN_KERNEL, "");
    inspected.compiled_job.rival = rival.compiled_job.build;
    the.runners.short_kernel_us = INFINITY;
    const kb_report *report = run_job(&inspected);
    the.runners.short_kernel_us = 0;
    const kb_result *result = inspected.compiled_job.result;
    assert_int_equal(report->verdict.status, KB_STATUS_OK);
    assert_int_equal(result->rival.verdict.status, KB_STATUS_OK);
    assert_true(result->rival.measurements.items[0].samples >= 8 + 4 * 3);
    assert_true(result->least_gain > 0 && result->least_gain <= result->gain);
    release(&inspected);
    release(&rival);
}

TEST(a_rival_that_is_far_slower_than_before_is_met_in_one_more_process)
{
    const struct {
        const char *config;
        double rival_us;
        size_t processes;
        kb_status status;
    } cases[] = {
        {"", 1e9, 1, KB_STATUS_OK},
        {"", 1e-9, 2, KB_STATUS_OK},
        {"FAULTY=1", 1e-9, 1, KB_STATUS_WRONG},
    };
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        trial challenger;
        trial rival;
        prepare_counting(&challenger, cases[i].config);
        prepare(&rival, KB_JOB_CONFIRM, PLAIN_KERNEL, "");
        challenger.compiled_job.rival = rival.compiled_job.build;
        challenger.job.rival_us = cases[i].rival_us;
        assert_int_equal(run_and_count_processes(&challenger), cases[i].processes);
        assert_int_equal(challenger.compiled_job.result->report.verdict.status, cases[i].status);
        release(&challenger);
        release(&rival);
    }
}

TEST(a_hopeless_kernel_gets_only_four_samples)
{
    trial evaluated;
    prepare(&evaluated, KB_JOB_EVALUATE, PLAIN_KERNEL, "");
    evaluated.job.best_us = 1e-9;
    const kb_report *report = run_job(&evaluated);
    assert_int_equal(report->verdict.status, KB_STATUS_OK);
    assert_int_equal(report->measurements.items[0].samples, 4);
    release(&evaluated);
}

TEST(a_turn_that_times_nothing_does_not_count_as_warming_the_device)
{
    const char *const sources[] = {IDLE_KERNEL, PLAIN_KERNEL};
    for (size_t i = 0; i < KB_COUNT(sources); i++) {
        trial evaluated;
        prepare(&evaluated, KB_JOB_EVALUATE, sources[i], "");
        the.context.pool->timed_at = 0;
        assert_int_equal(run_job(&evaluated)->verdict.status, i ? KB_STATUS_OK : KB_STATUS_WRONG);
        assert_int_equal(the.context.pool->timed_at > 0, i);
        release(&evaluated);
    }
}

static void *run_in_thread(void *payload)
{
    run_job(payload);
    return NULL;
}

TEST(the_quick_evaluation_and_a_confirmation_share_the_device)
{
    trial evaluated;
    trial confirmed;
    prepare(&evaluated, KB_JOB_EVALUATE, PLAIN_KERNEL, "");
    prepare(&confirmed, KB_JOB_CONFIRM, PLAIN_KERNEL, "");
    nvml_double = (nvml_card){.mhz = 1100, .throttle_reasons = NVML_HEAT};
    pthread_t thread = kb_thread_start("evaluate", run_in_thread, &evaluated);
    const kb_report *report = run_job(&confirmed);
    pthread_join(thread, NULL);
    assert_int_equal(evaluated.compiled_job.result->report.verdict.status, KB_STATUS_OK);
    assert_int_equal(report->verdict.status, KB_STATUS_OK);
    assert_true(report->details.is_throttled);
    assert_near(report->details.sm_clock_mhz, 1100, 0);
    release(&evaluated);
    release(&confirmed);
}

TEST(a_timeout_is_the_kernels_fault_only_on_a_quiet_gpu)
{
    the.context.pool->run_timeout = 0.2;
    for (unsigned is_busy = 0; is_busy < 2; is_busy++) {
        trial evaluated;
        prepare(&evaluated, KB_JOB_EVALUATE, PLAIN_KERNEL, "SPINS=1");
        nvml_double.busy_readings = is_busy ? UINT_MAX : 0;
        assert_int_equal(run_job(&evaluated)->verdict.status, KB_STATUS_TIMEOUT);
        assert_int_equal(evaluated.status, is_busy ? KB_EBUSY : KB_OK);
        if (is_busy)
            assert_contains(evaluated.err.message, "while another program was using cpu");
        release(&evaluated);
    }
}

TEST(the_kernel_after_a_stray_write_gets_a_new_runner)
{
    trial stray;
    prepare(&stray, KB_JOB_EVALUATE,
            "//@ launch twice<<<1, N>>>(x, y)\n"
            "__global__ void twice(const float *x, float *y) { ((float *)x)[threadIdx.x] = 1; }\n",
            "");
    assert_int_equal(run_job(&stray)->verdict.status, KB_STATUS_WRONG);
    assert_false(kb_worker_is_running(&the.runners.quick_runner.worker));
    release(&stray);

    trial honest;
    prepare(&honest, KB_JOB_EVALUATE, PLAIN_KERNEL, "");
    assert_int_equal(run_job(&honest)->verdict.status, KB_STATUS_OK);
    release(&honest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_short_kernel_is_confirmed_in_five_processes),
        cmocka_unit_test(the_kernel_after_a_stray_write_gets_a_new_runner),
        cmocka_unit_test(a_later_fresh_process_run_is_judged_like_the_first),
        cmocka_unit_test(a_suspension_has_the_time_taken_again_but_excuses_no_wrong_answer),
        cmocka_unit_test(on_an_exclusive_device_the_kernel_that_is_wrong_is_rejected),
        cmocka_unit_test(a_rival_takes_part_in_every_fresh_process_run),
        cmocka_unit_test(a_rival_that_is_far_slower_than_before_is_met_in_one_more_process),
        cmocka_unit_test(a_hopeless_kernel_gets_only_four_samples),
        cmocka_unit_test(a_turn_that_times_nothing_does_not_count_as_warming_the_device),
        cmocka_unit_test(the_quick_evaluation_and_a_confirmation_share_the_device),
        cmocka_unit_test(a_timeout_is_the_kernels_fault_only_on_a_quiet_gpu),
    };
    return cmocka_run_group_tests(tests, open_runners, close_runners);
}
