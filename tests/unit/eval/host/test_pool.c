/* Several tasks on one pool of the cpu device, here and at a far end. */
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "eval/host/eval.h"
#include "eval/host/pool/device_runners.h"
#include "tests/unit/unit.h"

#define PATIENCE_SECONDS 120

#define KERNEL(body)                                                                               \
    "//@ launch scale<<<1, N>>>(x, y)\n"                                                           \
    "__global__ void scale(const float *x, float *y) { int i = threadIdx.x; " body " }\n"

#define TWICE KERNEL("y[i] = 2 * x[i];")
#define THRICE KERNEL("y[i] = 3 * x[i];")
#define CRASHES KERNEL("y[i + (1ll << 40)] = 1;")
#define SPINS KERNEL("for (;;) *(volatile float *)&y[i] = 1;")

#define TASK                                                                                       \
    "[task]\nreference = reference.cu\n"                                                           \
    "[args]\nx = in f32[N]\ny = out f32[N]\nN = i32\n"                                             \
    "[sizes]\ncheck = N=64\n"

typedef struct {
    kb_task *task;
    kb_settings settings;
    kb_evaluator_request request;
    kb_evaluator *evaluator;
    int status;
    kb_error err;
} user;

static void make_user(user *out, const char *reference)
{
    *out = (user){0};
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(TASK));
    kb_files_add(&files, "reference.cu", kb_span_of(reference));
    assert_int_equal(kb_task_from_files(&out->task, "scale", &files, &out->err), KB_OK);
    kb_files_free(&files);
    kb_settings_set(&out->settings, "no-sandbox", "true");
    kb_settings_set(&out->settings, "cache-size", "0");
    kb_settings_set(&out->settings, "compilers", "1");
    kb_settings_set(&out->settings, "timeout", "100");
    out->request = (kb_evaluator_request){
        .spec = "cpu", .task = out->task, .settings = &out->settings, .inbox = kb_queue_new()};
}

static void *open_evaluator(void *payload)
{
    user *self = payload;
    self->status = kb_eval_open(&self->evaluator, &self->request, &self->err);
    return NULL;
}

static void open_user(user *out, const char *reference)
{
    make_user(out, reference);
    open_evaluator(out);
    if (out->status != KB_OK)
        fail_msg("%s", out->err.message);
}

static void close_user(user *self)
{
    if (self->evaluator)
        self->evaluator->close(self->evaluator);
    kb_queue_free(self->request.inbox, kb_message_free);
    kb_settings_free(&self->settings);
    kb_task_free(self->task);
}

static void submit(user *self, kb_job_kind kind, const char *source)
{
    kb_job job = {.kind = kind, .file = "mine.cu", .source = source, .config = "", .best_us = NAN};
    self->evaluator->submit(self->evaluator, &job);
}

static kb_message *next_message(user *self)
{
    kb_message *message = kb_queue_pop(self->request.inbox, kb_clock_now() + PATIENCE_SECONDS);
    assert_non_null(message);
    assert_int_not_equal(message->kind, KB_MESSAGE_DEVICE_FAILED);
    return message;
}

static kb_status next_status(user *self)
{
    kb_status status = KB_STATUS_PENDING;
    while (status == KB_STATUS_PENDING) {
        kb_message *message = next_message(self);
        if (message->result)
            status = message->result->report.verdict.status;
        kb_message_free(message);
    }
    return status;
}

static kb_status status_of(user *self, kb_job_kind kind, const char *source)
{
    submit(self, kind, source);
    return next_status(self);
}

/* The process of the one idle compiler that has had a candidate, or of the one that has not. */
static pid_t idle_compiler(user *self, bool has_had_candidate)
{
    kb_pool *pool;
    assert_int_equal(kb_pool_join(&pool, &self->request, NULL, false, &self->err), KB_OK);
    pid_t found = 0;
    KB_EACH (compiler, pool->idle_compilers) {
        if (compiler->has_had_candidate != has_had_candidate)
            continue;
        assert_int_equal(found, 0);
        found = compiler->process.pid;
    }
    kb_pool_leave(pool);
    assert_int_not_equal(found, 0);
    return found;
}

static bool is_alive(pid_t process)
{
    return kill(process, 0) == 0;
}

TEST(tasks_that_open_at_once_share_a_pool_and_keep_their_own_answers)
{
    user users[3];
    const char *const references[] = {TWICE, THRICE, CRASHES};
    pthread_t threads[KB_COUNT(users)];
    for (size_t i = 0; i < KB_COUNT(users); i++) {
        make_user(&users[i], references[i]);
        threads[i] = kb_thread_start("open", open_evaluator, &users[i]);
    }
    for (size_t i = 0; i < KB_COUNT(users); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(users[i].status, i < 2 ? KB_OK : KB_EINPUT);
    }
    assert_ptr_equal(users[0].evaluator->device, users[1].evaluator->device);

    for (kb_job_kind kind = KB_JOB_EVALUATE; kind <= KB_JOB_CONFIRM; kind++) {
        submit(&users[0], kind, TWICE);
        submit(&users[1], kind, TWICE);
        assert_int_equal(next_status(&users[0]), KB_STATUS_OK);
        assert_int_equal(next_status(&users[1]), KB_STATUS_WRONG);
    }
    submit(&users[0], KB_JOB_EVALUATE, CRASHES);
    assert_int_equal(status_of(&users[1], KB_JOB_CONFIRM, THRICE), KB_STATUS_OK);
    assert_int_equal(next_status(&users[0]), KB_STATUS_CRASH);
    for (size_t i = 0; i < KB_COUNT(users); i++)
        close_user(&users[i]);
}

TEST(a_kept_pool_gives_the_next_task_the_same_compilers)
{
    kb_eval_keep_devices();
    user first;
    open_user(&first, TWICE);
    assert_int_equal(status_of(&first, KB_JOB_EVALUATE, TWICE), KB_STATUS_OK);
    pid_t for_candidates = idle_compiler(&first, true);
    pid_t for_references = idle_compiler(&first, false);
    close_user(&first);

    user second;
    open_user(&second, THRICE);
    assert_int_equal(status_of(&second, KB_JOB_EVALUATE, THRICE), KB_STATUS_OK);
    assert_int_equal(idle_compiler(&second, true), for_candidates);
    assert_int_equal(idle_compiler(&second, false), for_references);
    close_user(&second);

    assert_true(is_alive(for_candidates));
    kb_eval_release_devices();
    assert_false(is_alive(for_candidates) || is_alive(for_references));
}

TEST(a_tasks_own_code_never_gets_a_compiler_that_had_a_candidate)
{
    user only;
    open_user(&only, TWICE);
    assert_int_equal(status_of(&only, KB_JOB_COMPILE, CRASHES), KB_STATUS_OK);
    pid_t for_candidates = idle_compiler(&only, true);
    kb_pool *pool;
    assert_int_equal(kb_pool_join(&pool, &only.request, NULL, false, &only.err), KB_OK);
    kb_worker compilers[2];
    for (size_t i = 0; i < KB_COUNT(compilers); i++) {
        compilers[i] = kb_pool_borrow_compiler(pool, NULL, false, false);
        assert_int_not_equal(compilers[i].process.pid, for_candidates);
    }
    for (size_t i = 0; i < KB_COUNT(compilers); i++)
        kb_pool_return_compiler(pool, &compilers[i]);
    kb_pool_leave(pool);
    close_user(&only);
}

TEST(only_a_runner_that_has_had_no_task_goes_on_to_the_next)
{
    kb_eval_keep_devices();
    user only;
    make_user(&only, TWICE);
    pid_t spare = 0;
    for (int task = 0; task < 3; task++) {
        kb_task_context context;
        assert_int_equal(kb_task_context_open(&context, &only.request, &only.err), KB_OK);
        kb_device_runners runners;
        kb_device_runners_start(&runners, &context, NULL);
        assert_int_equal(kb_task_context_compile(&context, &only.err), KB_OK);
        assert_int_equal(kb_device_runners_open(&runners, &context, &only.err), KB_OK);
        pid_t reference = runners.reference_runner.worker.process.pid;
        assert_int_equal(reference == spare, task > 0);

        kb_spares_clear(context.pool);
        kb_runner fresh = kb_runner_for(&context);
        assert_int_equal(kb_runner_start(&fresh, &only.err), KB_OK);
        spare = fresh.worker.process.pid;
        kb_spares_give(context.pool, &fresh.worker);
        kb_device_runners_close(&runners);
        kb_task_context_release(&context);
        assert_true(is_alive(spare));
        assert_false(is_alive(reference));
    }
    close_user(&only);
    kb_eval_release_devices();
}

TEST(closing_a_task_whose_kernel_hangs_lets_the_other_go_on)
{
    user hanging;
    user other;
    open_user(&hanging, TWICE);
    open_user(&other, THRICE);
    submit(&hanging, KB_JOB_EVALUATE, SPINS);
    for (bool is_running = false; !is_running;) {
        kb_message *message = next_message(&hanging);
        is_running = message->activity == KB_ACTIVITY_CHECKING;
        kb_message_free(message);
    }
    submit(&other, KB_JOB_EVALUATE, THRICE);
    close_user(&hanging);
    assert_int_equal(next_status(&other), KB_STATUS_OK);
    close_user(&other);
}

TEST(other_options_get_another_pool)
{
    user running;
    user compiling;
    open_user(&running, TWICE);
    make_user(&compiling, TWICE);
    kb_settings_set(&compiling.settings, "compile-only", "true");
    open_evaluator(&compiling);
    assert_int_equal(compiling.status, KB_OK);
    assert_ptr_not_equal(running.evaluator->device, compiling.evaluator->device);
    assert_int_equal(status_of(&compiling, KB_JOB_COMPILE, "no kernel"), KB_STATUS_INVALID);
    close_user(&compiling);
    close_user(&running);
}

/* Each call of the stand-in for ssh adds a line with its process, which leads a group. */
static int count_ssh_calls(pid_t *first, const char *folder)
{
    char *path = kb_path_join(folder, "calls");
    kb_buffer calls = {0};
    kb_error err;
    assert_int_equal(kb_file_read(&calls, path, KB_MAX_TEXT_BYTES, &err), KB_OK);
    *first = (pid_t)strtol(kb_buffer_text(&calls), NULL, 10);
    int count = 0;
    for (size_t i = 0; i < calls.size; i++)
        count += calls.data[i] == '\n';
    kb_buffer_free(&calls);
    free(path);
    return count;
}

static char *install_ssh_stand_in(void)
{
    char *folder;
    kb_error err;
    assert_int_equal(kb_folder_make_temporary(&folder, &err), KB_OK);
    char *ssh = kb_path_join(folder, "ssh");
    char *script = kb_format("#!/bin/sh\necho $$ >> '%s/calls'\nexec sh\n", folder);
    char *path = kb_format("%s:%s", folder, getenv("PATH"));
    assert_int_equal(kb_file_write(ssh, kb_span_of(script), &err), KB_OK);
    assert_int_equal(chmod(ssh, 0755), 0);
    setenv("PATH", path, 1);
    free(path);
    free(script);
    free(ssh);
    return folder;
}

TEST(a_kept_connection_serves_the_next_task_and_a_lost_one_is_replaced)
{
    char *folder = install_ssh_stand_in();
    const char *const references[] = {TWICE, THRICE, TWICE};
    kb_eval_keep_devices();
    for (size_t i = 0; i < KB_COUNT(references); i++) {
        user next;
        make_user(&next, references[i]);
        next.request.spec = "ssh://stand-in/cpu";
        open_evaluator(&next);
        assert_int_equal(next.status, KB_OK);
        assert_int_equal(status_of(&next, KB_JOB_EVALUATE, TWICE),
                         i == 1 ? KB_STATUS_WRONG : KB_STATUS_OK);
        submit(&next, KB_JOB_EVALUATE, SPINS);
        close_user(&next);
        pid_t ssh;
        assert_int_equal(count_ssh_calls(&ssh, folder), i < 2 ? 1 : 2);
        if (i == 1)
            assert_int_equal(kill(-ssh, SIGTERM), 0);
    }
    kb_eval_release_devices();
    kb_folder_remove(folder);
    free(folder);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_that_open_at_once_share_a_pool_and_keep_their_own_answers),
        cmocka_unit_test(a_kept_pool_gives_the_next_task_the_same_compilers),
        cmocka_unit_test(a_tasks_own_code_never_gets_a_compiler_that_had_a_candidate),
        cmocka_unit_test(only_a_runner_that_has_had_no_task_goes_on_to_the_next),
        cmocka_unit_test(closing_a_task_whose_kernel_hangs_lets_the_other_go_on),
        cmocka_unit_test(other_options_get_another_pool),
        cmocka_unit_test(a_kept_connection_serves_the_next_task_and_a_lost_one_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
