/* A GPU that others use too, or that runs hot. NVML is a double. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/thread.h"
#include "core/ports/message.h"
#include "eval/host/pool/device_access.h"
#include "eval/host/pool/machine_failure.h"
#include "tests/doubles/nvml.h"
#include "tests/unit/unit.h"

#define PATIENCE_SECONDS 120

enum {
    ONE_USER = 61001,
    OTHER_USER = 61002,
};

typedef struct {
    char *folder;
    kb_device_facts facts;
    kb_client client;
    kb_device_access device_access;
} fixture;

static int set_up(void **state)
{
    fixture *self = KB_NEW(fixture);
    *state = self;
    self->facts = (kb_device_facts){.spec = "cuda:0", .uuid = NVML_DOUBLE_UUID};
    self->client.inbox = kb_queue_new();
    nvml_double = (nvml_card){.mhz = NVML_DOUBLE_TOP_MHZ};
    kb_error err;
    return kb_folder_make_temporary(&self->folder, &err);
}

static int tear_down(void **state)
{
    fixture *self = *state;
    kb_device_access_close(&self->device_access);
    kb_queue_free(self->client.inbox, kb_message_free);
    kb_folder_remove(self->folder);
    free(self->folder);
    free(self);
    return 0;
}

static fixture *opened(void **state)
{
    fixture *self = *state;
    kb_device_access_open(&self->device_access, &self->facts, &self->client, self->folder);
    return self;
}

static void take_turn(fixture *self)
{
    kb_error err;
    assert_int_equal(kb_device_access_begin(&self->device_access, &self->client, &err), KB_OK);
    kb_device_access_end(&self->device_access);
}

static void assert_said(fixture *self, const char *part)
{
    kb_message *message = kb_queue_pop(self->client.inbox, 0);
    assert_non_null(message);
    assert_int_equal(message->kind, KB_MESSAGE_NOTICE);
    assert_contains(message->text, part);
    kb_message_free(message);
}

static void assert_silent(fixture *self)
{
    assert_int_equal(kb_queue_length(self->client.inbox), 0);
}

static bool is_described_as(fixture *self, const char *key)
{
    kb_details details = {0};
    kb_device_access_describe(&self->device_access, &details);
    cJSON *json = kb_details_to_json(&details);
    bool value = kb_json_bool(json, key);
    cJSON_Delete(json);
    return value;
}

static void our_own_load_fades_and_raises_no_alarm(void **state)
{
    fixture *self = opened(state);
    self->device_access.settling_seconds = PATIENCE_SECONDS;
    nvml_double.busy_readings = 2;
    take_turn(self);
    assert_int_equal(nvml_double.busy_readings, 0);
    assert_silent(self);
}

static void another_program_is_waited_for(void **state)
{
    fixture *self = opened(state);
    self->device_access.settling_seconds = 0;
    self->device_access.patience_seconds = PATIENCE_SECONDS;
    nvml_double.busy_readings = 4;
    take_turn(self);
    assert_int_equal(nvml_double.busy_readings, 0);
    assert_said(self, "cuda:0: another program is using this GPU");
    assert_silent(self);
    assert_false(is_described_as(self, "busy"));
}

static void a_program_that_stays_marks_the_times_until_it_goes(void **state)
{
    fixture *self = opened(state);
    self->device_access.settling_seconds = 0;
    self->device_access.patience_seconds = 0;
    nvml_double.busy_readings = UINT_MAX;
    take_turn(self);
    assert_said(self, "another program");
    assert_said(self, "still busy; going on");
    assert_true(is_described_as(self, "busy"));

    assert_true(kb_device_access_poll_load(&self->device_access));
    assert_silent(self);
    nvml_double.busy_readings = 0;
    assert_false(kb_device_access_poll_load(&self->device_access));
    assert_said(self, "free again");
    assert_false(is_described_as(self, "busy"));
}

static void throttling_is_told_once_and_marked_each_time(void **state)
{
    static const struct {
        nvml_card card;
        bool is_throttled;
    } cases[] = {
        {{.mhz = 345, .throttle_reasons = NVML_IDLE}, false},
        {{.mhz = 1700, .throttle_reasons = NVML_HEAT}, true},
        {{.mhz = 1800, .throttle_reasons = NVML_POWER_CAP}, false},
        {{.mhz = 1200, .throttle_reasons = NVML_POWER_CAP}, true},
        {{.mhz = 990, .throttle_reasons = NVML_HEAT, .error = 3}, false},
        {{.mhz = 990, .throttle_reasons = NVML_HARDWARE_SLOWDOWN}, true},
    };
    fixture *self = opened(state);
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        nvml_double = cases[i].card;
        assert_int_equal(is_described_as(self, "throttled"), cases[i].is_throttled);
        assert_int_equal(is_described_as(self, "throttled"), cases[i].is_throttled);
        if (cases[i].is_throttled)
            assert_said(self, "holding the GPU's clock down");
        assert_silent(self);
    }
}

static void a_card_that_nvml_does_not_know_is_not_described(void **state)
{
    fixture *self = *state;
    self->facts.uuid = "GPU-other";
    nvml_double.busy_readings = UINT_MAX;
    take_turn(opened(state));
    assert_false(is_described_as(self, "busy"));
    assert_silent(self);
}

static void *wait_for_turn(void *payload)
{
    kb_device_access *access = payload;
    kb_error err;
    return kb_device_access_begin(access, access->client, &err) == KB_OK ? payload : NULL;
}

static bool says_that_it_waits(fixture *self)
{
    kb_message *notice = kb_queue_pop(self->client.inbox, kb_clock_now() + PATIENCE_SECONDS);
    return notice && strstr(notice->text, "another run of kbench-tui is measuring on this GPU") &&
           strstr(notice->text, kb_label_format("process %d of user ", getppid()).text);
}

/* Stops once it has said that it waits. The first run makes "done" before it gives way. */
static bool run_second(fixture *self, uid_t user)
{
    if (chdir(self->folder) != 0 || setuid(user) != 0)
        return false;
    kb_device_access device_access;
    kb_device_access_open(&device_access, &self->facts, &self->client, ".");
    pthread_t thread = kb_thread_start("second", wait_for_turn, &device_access);
    if (!says_that_it_waits(self))
        return false;
    raise(SIGSTOP);
    void *got_turn;
    pthread_join(thread, &got_turn);
    return got_turn && kb_path_exists("done");
}

static void assert_second_run_waits(fixture *self, uid_t user)
{
    kb_error err;
    assert_int_equal(kb_device_access_begin(&self->device_access, &self->client, &err), KB_OK);
    pid_t second = fork();
    if (second == 0)
        _exit(run_second(self, user) ? 0 : 1);
    int ending;
    waitpid(second, &ending, WUNTRACED);
    assert_true(WIFSTOPPED(ending));
    kill(second, SIGCONT);

    char *done = kb_path_join(self->folder, "done");
    assert_int_equal(kb_file_write(done, kb_span_of(""), &err), KB_OK);
    free(done);
    kb_device_access_end(&self->device_access);
    waitpid(second, &ending, 0);
    assert_int_equal(ending, 0);
    assert_silent(self);
}

static void a_second_run_waits_and_says_so(void **state)
{
    assert_second_run_waits(opened(state), geteuid());
}

/* The first turn has a look, which waits for the GPU to fall idle. */
static void only_a_turn_straight_after_another_runs_work_finds_the_gpu_warm(void **state)
{
    static const struct {
        double next_look; /* At 0 no check has been made yet, and at 1 one is due. */
        unsigned busy_readings;
        bool is_warm;
    } turns[] = {{0, 1, true}, {1, 1, false}, {INFINITY, 1, true}, {INFINITY, 0, false}};
    fixture *self = opened(state);
    kb_device_access second;
    kb_device_access_open(&second, &self->facts, &self->client, self->folder);
    second.settling_seconds = PATIENCE_SECONDS;
    for (size_t i = 0; i < KB_COUNT(turns); i++) {
        kb_error err;
        assert_int_equal(kb_device_access_begin(&self->device_access, &self->client, &err), KB_OK);
        nvml_double.busy_readings = turns[i].busy_readings;
        second.next_look = turns[i].next_look;
        second.next_notice = 0;
        pthread_t thread = kb_thread_start("second", wait_for_turn, &second);
        kb_message_free(kb_queue_pop(self->client.inbox, kb_clock_now() + PATIENCE_SECONDS));
        kb_device_access_end(&self->device_access);
        pthread_join(thread, NULL);
        assert_int_equal(second.was_just_busy, turns[i].is_warm);
        kb_device_access_end(&second);
    }
    kb_device_access_close(&second);
}

/* The folder is like /tmp, and the first user shares no file willingly. */
static void so_does_that_of_another_user(void **state)
{
    fixture *self = *state;
    int home = open(".", O_RDONLY | O_CLOEXEC);
    assert_int_equal(chmod(self->folder, 01777), 0);
    assert_int_equal(chdir(self->folder), 0);
    bool can_switch = geteuid() == 0 && seteuid(OTHER_USER) == 0 && seteuid(0) == 0;
    if (can_switch) {
        mode_t mask = umask(077);
        assert_int_equal(seteuid(ONE_USER), 0);
        kb_device_access_open(&self->device_access, &self->facts, &self->client, ".");
        assert_int_equal(seteuid(0), 0);
        umask(mask);
    }
    assert_int_equal(fchdir(home), 0);
    close(home);
    if (!can_switch) {
        puts("only root can act as two users");
        skip();
    }
    assert_second_run_waits(self, OTHER_USER);
}

static void a_lock_that_cannot_be_had_is_told_and_done_without(void **state)
{
    fixture *self = *state;
    kb_device_access_open(&self->device_access, &self->facts, &self->client, "/dev/null");
    assert_said(self, "other runs may disturb the times");
    take_turn(self);
}

/* Takes one turn after another, and ends each when a suspension is due, as a job does. */
static void *measure_for_ever(void *payload)
{
    kb_device_access *access = payload;
    for (kb_error err; kb_device_access_begin(access, access->client, &err) == KB_OK;) {
        kb_file_write("measuring", kb_span_of(""), &err);
        while (!kb_suspension_is_due())
            kb_clock_sleep(0.001);
        kb_device_access_end(payload);
    }
    return NULL;
}

/* It has a process group of its own, since the system ignores Ctrl-Z for an orphaned one. */
static pid_t start_other_run(fixture *self, bool has_to_wait)
{
    pid_t other = fork();
    if (other == 0) {
        kb_device_access device_access;
        if (setpgid(0, 0) != 0 || chdir(self->folder) != 0)
            _exit(1);
        signal(SIGTSTP, SIG_DFL);
        kb_suspension_catch();
        kb_device_access_open(&device_access, &self->facts, &self->client, ".");
        pthread_t thread = kb_thread_start("other", measure_for_ever, &device_access);
        kb_error err;
        if (has_to_wait && says_that_it_waits(self))
            kb_file_write("waiting", kb_span_of(""), &err);
        pthread_join(thread, NULL);
        _exit(1);
    }
    char *sign = kb_path_join(self->folder, has_to_wait ? "waiting" : "measuring");
    while (!kb_path_exists(sign) && waitpid(other, NULL, WNOHANG) == 0)
        kb_clock_sleep(0.001);
    unlink(sign);
    free(sign);
    return other;
}

static void stop_with(pid_t other, int number)
{
    int ending;
    kill(other, number);
    waitpid(other, &ending, WUNTRACED);
    assert_true(WIFSTOPPED(ending));
}

static void end_other_run(pid_t other)
{
    kill(other, SIGKILL);
    waitpid(other, NULL, 0);
}

static void ctrl_z_frees_the_lock_and_the_place_in_the_queue(void **state)
{
    fixture *self = opened(state);
    for (int has_to_wait = 0; has_to_wait < 2; has_to_wait++) {
        assert_true(!has_to_wait || kb_gpu_lock_try(&self->device_access.lock));
        pid_t other = start_other_run(self, has_to_wait);
        stop_with(other, SIGTSTP);
        kb_gpu_lock_release(&self->device_access.lock);
        bool was_free = kb_gpu_lock_try(&self->device_access.lock);
        kb_gpu_lock_release(&self->device_access.lock);
        end_other_run(other);
        assert_true(was_free);
    }
}

static void a_holder_that_was_stopped_outright_is_passed_and_named(void **state)
{
    fixture *self = opened(state);
    pid_t other = start_other_run(self, false);
    stop_with(other, SIGSTOP);
    kb_error err;
    kb_device_access_begin(&self->device_access, &self->client, &err);

    kb_gpu_lock third;
    kb_gpu_lock_open(&third, self->folder, NVML_DOUBLE_UUID, &err);
    bool has_third_passed = kb_gpu_lock_try_past_stopped(&third);
    kb_gpu_lock_close(&third);
    kill(other, SIGCONT);
    waitpid(other, NULL, WCONTINUED);
    kb_device_access_end(&self->device_access);
    end_other_run(other);

    assert_false(has_third_passed);
    assert_said(self, kb_label_format("suspended; going on without it; process %d ", other).text);
    assert_int_equal(kb_machine_failure_take().kind, KB_MACHINE_FAILURE_PAUSE);
}

static void so_is_one_that_was_stopped_in_the_queue(void **state)
{
    fixture *self = opened(state);
    assert_true(kb_gpu_lock_try(&self->device_access.lock));
    pid_t other = start_other_run(self, true);
    stop_with(other, SIGSTOP);
    kb_gpu_lock_release(&self->device_access.lock);
    bool has_passed = kb_gpu_lock_try_past_stopped(&self->device_access.lock);
    end_other_run(other);
    assert_true(has_passed);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(our_own_load_fades_and_raises_no_alarm),
        WITH_FIXTURE(another_program_is_waited_for),
        WITH_FIXTURE(a_program_that_stays_marks_the_times_until_it_goes),
        WITH_FIXTURE(throttling_is_told_once_and_marked_each_time),
        WITH_FIXTURE(a_card_that_nvml_does_not_know_is_not_described),
        WITH_FIXTURE(a_second_run_waits_and_says_so),
        WITH_FIXTURE(only_a_turn_straight_after_another_runs_work_finds_the_gpu_warm),
        WITH_FIXTURE(so_does_that_of_another_user),
        WITH_FIXTURE(a_lock_that_cannot_be_had_is_told_and_done_without),
        WITH_FIXTURE(ctrl_z_frees_the_lock_and_the_place_in_the_queue),
        WITH_FIXTURE(a_holder_that_was_stopped_outright_is_passed_and_named),
        WITH_FIXTURE(so_is_one_that_was_stopped_in_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
