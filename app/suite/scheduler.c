/* Runs a suite's passes, each on a thread of its own. Only the caller's thread changes the
 * manifest.
 */
#include <math.h>
#include <poll.h>
#include <sys/resource.h>

#include "app/print.h"
#include "app/stop.h"
#include "app/suite/portions.h"
#include "base/clock.h"
#include "base/file.h"
#include "eval/host/eval.h"

#define REPORT_SECONDS 1.0

/* A search holds about this many copies of its task's buffers on a GPU, beside its processes. */
#define BUFFER_COPIES 8.0
#define PROCESS_BYTES 4e9
#define USABLE_MEMORY_SHARE 0.9

enum {
    MOST_SAME_FAILURES = 3, /* After this many in a row, the cause cannot lie in the tasks. */
    DESCRIPTORS_PER_JOB = 64,
    CORES_PER_JOB = 2,
    MOST_DEFAULT_JOBS = 8, /* More would only wait for the GPU. */
};

const kb_option kb_option_jobs = {
    .name = "jobs",
    .type = KB_OPTION_INTEGER,
    .placeholder = "J",
    .help = "how many tasks run at once; by default one, or without a model as many as this "
            "machine's cores and GPU have room for",
    .least = 1,
    .most = 256,
};

const kb_option kb_option_stop_after = {
    .name = "stop-after",
    .type = KB_OPTION_DURATION,
    .placeholder = "T",
    .help = "save and stop after this long, as Ctrl-C does",
    .least = 0,
};

kb_suite_rules kb_suite_rules_of(const kb_settings *settings)
{
    double seconds = kb_setting_real(settings, &kb_option_stop_after);
    return (kb_suite_rules){
        .jobs = (size_t)kb_setting_integer(settings, &kb_option_jobs),
        .deadline = seconds > 0 ? kb_clock_now() + seconds : INFINITY,
    };
}

typedef struct {
    kb_suite_task *task;
    kb_pass pass;
    const kb_suite_rules *rules;
    kb_settings given;
    kb_search_request request;
    kb_search search; /* Only the job's thread touches it. */
    pthread_t thread;
    bool is_running;
    kb_queue *ended; /* The thread pushes its job here when it has set the last three fields. */
    atomic_int newest_candidate;
    double gpu_bytes;           /* What it may need on a GPU; 0 until that is asked. */
    _Atomic double *gpu_memory; /* The scheduler's. */
    kb_error failure;           /* Its code is KB_OK unless the search failed. */
    kb_phase phase;
    double speedup;
} job;

typedef struct {
    kb_suite *suite;
    const kb_suite_rules *rules;
    KB_ARRAY(job)
    jobs; /* In the order in which they begin. It is complete before the first does. */
    size_t begun;
    size_t running;
    size_t done;
    kb_queue *ended;
    double began;
    const char *last_error; /* Borrowed from the manifest. */
    int same_failures;
    _Atomic double gpu_memory; /* 0 until a search has opened one GPU of this machine. */
    kb_error failure;
} scheduler;

/* Searches come before tunings, so that their prompts can be answered while the starts are tuned.
 */
static void list_jobs(scheduler *self, bool has_failed)
{
    for (kb_pass pass = 0; pass < KB_PASS_COUNT; pass++) {
        KB_EACH (task, self->suite->manifest.tasks) {
            if ((task->statuses[pass] == KB_PASS_STATUS_FAILED) == has_failed &&
                kb_suite_is_due(self->suite, task, pass))
                KB_PUSH(self->jobs,
                        (job){task, pass, self->rules, .ended = self->ended, .speedup = NAN});
        }
    }
}

static bool is_stopping(void)
{
    return atomic_load(kb_stop_flag());
}

static kb_label title_of(const job *self)
{
    return kb_label_format("%s%s", self->task->name,
                           self->pass == KB_PASS_TUNING ? " (tuning the start)" : "");
}

/* The start is one candidate more than the budget, and another one stands for the closing work. */
static double share_done(const scheduler *self, const job *running)
{
    double budget = kb_suite_budget(self->suite, running->task, running->pass);
    return fmin(atomic_load(&running->newest_candidate), budget + 1) / (budget + 2);
}

static void report(const scheduler *self, const char *news)
{
    kb_suite_progress progress = {self->done, self->jobs.count,
                                  .seconds = kb_clock_now() - self->began,
                                  .is_stopping = is_stopping(), .news = news};
    KB_EACH (each, self->jobs) {
        if (!each->is_running)
            continue;
        progress.under_way += share_done(self, each);
        KB_PUSH(progress.running, kb_strdup(title_of(each).text));
    }
    self->rules->report(&progress, self->rules->payload);
    kb_words_free(&progress.running);
}

static void count_failure(scheduler *self, const char *error)
{
    bool is_alike = error && self->last_error && strcmp(error, self->last_error) == 0;
    self->same_failures = is_alike ? self->same_failures + 1 : 1;
    self->last_error = error;
    if (self->same_failures >= MOST_SAME_FAILURES && self->begun < self->jobs.count) {
        kb_error_set(&self->failure, KB_EVENDOR,
                     "stopped, since %d tasks in a row failed alike: %s", MOST_SAME_FAILURES,
                     error);
        kb_stop_request();
    }
}

/* A search that is interrupted while it opens its device fails, but is not at fault. */
static kb_pass_status status_of(const job *ended)
{
    if (ended->failure.code != KB_OK)
        return is_stopping() ? KB_PASS_STATUS_PENDING : KB_PASS_STATUS_FAILED;
    if (ended->phase == KB_PHASE_FINISHED)
        return KB_PASS_STATUS_FINISHED;
    return ended->phase == KB_PHASE_WAITING ? KB_PASS_STATUS_WAITING : KB_PASS_STATUS_PENDING;
}

static void report_ending(scheduler *self, const job *ended)
{
    kb_pass_status status = ended->task->statuses[ended->pass];
    kb_buffer news = {0};
    if (status != KB_PASS_STATUS_PENDING)
        kb_buffer_printf(&news, "%zu/%zu ", ++self->done, self->jobs.count);
    kb_buffer_printf(&news, "%s: %s", title_of(ended).text,
                     status == KB_PASS_STATUS_PENDING ? "stopped" : kb_pass_status_names[status]);
    if (status == KB_PASS_STATUS_FAILED)
        kb_buffer_printf(&news, ", %s", ended->task->errors[ended->pass]);
    else if (!isnan(ended->speedup))
        kb_buffer_printf(&news, ", %sx the start", kb_label_ratio(ended->speedup).text);
    report(self, news.data);
    kb_buffer_free(&news);
}

static void save_manifest(scheduler *self)
{
    kb_error err;
    if (kb_manifest_write(&self->suite->manifest, &err) != KB_OK) {
        self->failure = err;
        kb_stop_request();
    }
}

/* The manifest keeps the first line of a failure, and the task's log has all of it. */
static void finish_job(scheduler *self, job *ended)
{
    kb_pass_status status = status_of(ended);
    const char *message = ended->failure.message;
    char **error = &ended->task->errors[ended->pass];
    free(*error);
    *error = status == KB_PASS_STATUS_FAILED
                 ? kb_span_dup((kb_span){message, strcspn(message, "\n")})
                 : NULL;
    ended->task->statuses[ended->pass] = status;
    kb_settings_free(&ended->given);
    report_ending(self, ended);
    count_failure(self, *error);
    save_manifest(self);
}

/* Gives NULL if the log cannot be written, which is no failure: the session has all that matters.
 */
static FILE *open_log(const kb_manifest *manifest, const kb_suite_task *task)
{
    char *path = kb_manifest_log_path(manifest, task);
    char *folder = kb_path_folder(path);
    kb_error ignored;
    FILE *log = kb_folder_make(folder, &ignored) == KB_OK ? fopen(path, "ae") : NULL;
    if (log)
        setlinebuf(log);
    free(folder);
    free(path);
    return log;
}

static void pass_on(const job *self, const kb_event *event)
{
    if (self->rules->follow && self->pass == KB_PASS_SEARCH)
        self->rules->follow(self->task, &self->search, event, self->rules->payload);
}

static void note_event(const kb_event *event, void *payload)
{
    job *self = payload;
    pass_on(self, event);
    if (event->kind == KB_EVENT_CANDIDATE)
        atomic_store(&self->newest_candidate, event->candidate.id);
    if (event->kind == KB_EVENT_DEVICE && kb_eval_is_local_gpu(&event->device))
        *self->gpu_memory = (double)event->device.memory_bytes;
}

static void *run_job(void *payload)
{
    job *self = payload;
    FILE *log = self->request.progress;
    self->failure.code = kb_search_run(&self->search, &self->request, &self->failure);
    if (self->search.has_result) {
        const kb_state *state = self->search.saved.state;
        self->phase = state->phase;
        self->speedup = kb_state_speedup(state, state->best);
    }
    pass_on(self, NULL);
    kb_search_release(&self->search);
    if (self->failure.code != KB_OK)
        kb_print(log, "kbench-tui: %s\n", self->failure.message);
    if (log)
        fclose(log);
    kb_queue_push(self->ended, self);
    return NULL;
}

static void begin(scheduler *self, job *next)
{
    next->failure.code = kb_suite_make_request(&next->request, &next->given, self->suite,
                                               next->task, next->pass, &next->failure);
    if (next->failure.code != KB_OK) {
        finish_job(self, next);
        return;
    }
    next->request.progress = open_log(&self->suite->manifest, next->task);
    next->request.is_steered = self->rules->is_steered;
    next->request.on_event = note_event;
    next->request.payload = next;
    next->gpu_memory = &self->gpu_memory;
    next->is_running = true;
    self->running++;
    next->thread = kb_thread_start("search", run_job, next);
}

static void await_one(scheduler *self)
{
    double next_report = kb_clock_now() + REPORT_SECONDS;
    job *ended = kb_queue_pop(
        self->ended, is_stopping() ? next_report : fmin(self->rules->deadline, next_report));
    if (!ended)
        return;
    pthread_join(ended->thread, NULL);
    ended->is_running = false;
    self->running--;
    finish_job(self, ended);
}

/* Each search keeps files and pipes open, so many at once need more than the usual 1024. */
static void allow_descriptors(size_t jobs)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    limit.rlim_cur = KB_MIN(limit.rlim_cur + jobs * DESCRIPTORS_PER_JOB, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void stop_at_deadline(const scheduler *self)
{
    if (!is_stopping() && kb_clock_now() >= self->rules->deadline)
        kb_stop_request();
}

/* A task that cannot be read needs nothing, since its search fails at once. */
static double gpu_bytes_of(job *self)
{
    if (self->gpu_bytes > 0)
        return self->gpu_bytes;
    self->gpu_bytes = PROCESS_BYTES;
    kb_task *task;
    kb_error ignored;
    if (kb_task_open(&task, self->task->source, &ignored) == KB_OK) {
        KB_EACH (size, task->sizes)
            self->gpu_bytes += BUFFER_COPIES * (double)size->footprint;
    }
    kb_task_free(task);
    return self->gpu_bytes;
}

/* Unless the user says otherwise, tasks run side by side only where that costs nothing but this
 * machine's time: no more requests to a model at once, and no more jobs on a cluster. */
static bool has_room_for_next(scheduler *self)
{
    if (self->rules->jobs > 0)
        return self->running < self->rules->jobs;
    if (self->running == 0)
        return true;
    size_t most = (size_t)KB_MIN(kb_core_count() / CORES_PER_JOB, MOST_DEFAULT_JOBS);
    if (self->gpu_memory == 0 || self->running >= most || kb_suite_has_model(self->suite))
        return false;
    double bytes = gpu_bytes_of(&self->jobs.items[self->begun]);
    KB_EACH (each, self->jobs)
        bytes += each->is_running ? gpu_bytes_of(each) : 0;
    return bytes <= USABLE_MEMORY_SHARE * self->gpu_memory;
}

static void run_jobs(scheduler *self)
{
    for (;;) {
        stop_at_deadline(self);
        while (!is_stopping() && self->begun < self->jobs.count && has_room_for_next(self))
            begin(self, &self->jobs.items[self->begun++]);
        if (self->running == 0)
            return;
        report(self, NULL);
        await_one(self);
    }
}

/* The passes that failed last time are tried once more. They come
 * last, so that they hold nothing up. */
static void list_next_jobs(scheduler *self, bool is_first)
{
    int portions_before = self->suite->manifest.portions_given;
    char *portion = kb_portion_hand_out(self->suite);
    if (self->suite->manifest.portions_given != portions_before)
        save_manifest(self);
    self->jobs.count = 0;
    self->begun = 0;
    self->done = 0;
    self->began = kb_clock_now();
    list_jobs(self, false);
    if (is_first)
        list_jobs(self, true);
    if (portion)
        report(self, portion);
    free(portion);
}

/* Gives false if the suite should not wait. */
static bool wait_for_replies(const scheduler *self)
{
    const atomic_bool *is_steered = self->rules->is_steered;
    if (!is_steered || !atomic_load(is_steered) || !kb_manifest_is_waiting(&self->suite->manifest))
        return false;
    struct pollfd stop = {.fd = kb_stop_descriptor(), .events = POLLIN};
    poll(&stop, 1, kb_poll_timeout(kb_clock_now() + REPORT_SECONDS));
    stop_at_deadline(self);
    return true;
}

int kb_suite_run(kb_suite *suite, const kb_suite_rules *rules, kb_error *err)
{
    scheduler self = {suite, rules, .ended = kb_queue_new()};
    allow_descriptors(rules->jobs > 0 ? rules->jobs : MOST_DEFAULT_JOBS);
    kb_eval_keep_devices();
    bool is_first = true;
    do {
        list_next_jobs(&self, is_first);
        run_jobs(&self);
        is_first = false;
    } while (!is_stopping() && (kb_portion_is_due(suite) || wait_for_replies(&self)));
    kb_eval_release_devices();
    kb_queue_free(self.ended, NULL);
    free(self.jobs.items);
    *err = self.failure;
    return self.failure.code;
}
