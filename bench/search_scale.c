/* What a long search costs, apart from its model and its device. The engine, the prompts, the
 * reading of replies and the session are real; nothing is compiled or run.
 *
 *     search_scale TASK --session FOLDER [the options of run]
 *
 * With no --model, replies are made up in the process. It prints one JSON object, with times in
 * CPU seconds. search_scale.py runs it. */
#include <dirent.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "app/print.h"
#include "app/search.h"
#include "base/clock.h"
#include "base/random.h"
#include "cli/command.h"
#include "llm/llm.h"
#include "llm/prompts.h"
#include "llm/replies/reply.h"
#include "tests/support/fake_evaluator.h"

enum {
    TENTHS = 10,
    IN_FLIGHT = 256,
    FAILING_PERCENT = 25,
    FILLER_LINES = 60,
};

extern const kb_subcommand kb_subcommand_run;

static double engine_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Both stand-ins are called on the engine's thread, and their time counts as the engine's. */
typedef struct {
    kb_model port;
    kb_prompts prompts;
    kb_queue *inbox;
    const char *start;
    kb_random random;
} instant_model;

static int compose(char **out, kb_model *model, const kb_prompt_request *request, kb_error *err)
{
    return kb_prompts_compose(out, &((instant_model *)model)->prompts, request, err);
}

/* Times drift down, so that the best and the ranks keep changing to the end. */
static void write_kernel(kb_buffer *out, instant_model *self, uint64_t ticket)
{
    double time_us = (50 + 50 * kb_random_unit(&self->random)) / (1 + (double)ticket / 20000);
    bool fails = kb_random_below(&self->random, 100) < FAILING_PERCENT;
    kb_buffer_printf(out, "This is faster.\n```cuda\n// time=%.4f %s\n%s", time_us,
                     fails ? "wrong" : "", self->start);
    for (int line = 0; line < FILLER_LINES; line++)
        kb_buffer_printf(out, "__device__ float step_%d(float x) { return x * %zu; }\n", line,
                         kb_random_below(&self->random, 1000));
    kb_buffer_puts(out, "```\n");
}

static void ask(kb_model *model, const kb_request *request)
{
    instant_model *self = (instant_model *)model;
    kb_buffer text = {0};
    if (strcmp(request->role, KB_ROLE_REWRITE) == 0)
        write_kernel(&text, self, request->ticket);
    else
        kb_buffer_printf(&text, "It widened the loads in %s.\n\nThat helped.", request->name);
    kb_reply reply = {
        .text = text.data,
        .model = "instant",
        .input_tokens = 4000,
        .cached_tokens = NAN,
        .output_tokens = 1000,
        .cost = NAN,
    };
    kb_post_reply(self->inbox, request->ticket, &reply);
    kb_buffer_free(&text);
}

static int read_reply(char **out, kb_model *model, const char *reply, bool truncated,
                      const char *base, kb_error *err)
{
    (void)model;
    return kb_reply_read(out, reply, truncated, base, err);
}

static void close_model(kb_model *model)
{
    kb_prompts_free(&((instant_model *)model)->prompts);
    free(model);
}

static int open_model(kb_search *search, kb_error *err)
{
    int status = kb_model_open(&search->model, &search->settings, search->inbox, err);
    if (status != KB_OK || search->model)
        return status;
    instant_model *self = KB_NEW(instant_model);
    self->port = (kb_model){IN_FLIGHT, .compose = compose, .ask = ask, .read = read_reply,
                            .close = close_model};
    self->inbox = search->inbox;
    self->start = search->saved.task->start.text;
    search->model = &self->port;
    return kb_prompts_load(&self->prompts, &search->settings, err);
}

typedef struct {
    fake_evaluator fake;
    void (*answer)(kb_evaluator *evaluator, const kb_job *job);
    size_t budget;
    size_t tenths_done;
    double marks[TENTHS + 1]; /* The engine's CPU time after each tenth. */
} stopwatch;

static void submit(kb_evaluator *evaluator, const kb_job *job)
{
    stopwatch *self = (stopwatch *)evaluator;
    kb_job timed = *job;
    if (!strstr(job->source, "time="))
        timed.source = "time=200";
    if (job->rival_source && !strstr(job->rival_source, "time="))
        timed.rival_source = "time=200";
    timed.config = "";
    timed.rival_config = "";
    self->answer(evaluator, &timed);
    if (self->tenths_done < TENTHS &&
        self->fake.jobs[KB_JOB_EVALUATE] > self->budget * (self->tenths_done + 1) / TENTHS)
        self->marks[++self->tenths_done] = engine_seconds();
}

static void add_thread(cJSON *threads, const char *id)
{
    enum {
        FIELDS_BEFORE_USER_TIME = 11
    };
    char *path = kb_format("/proc/self/task/%s/stat", id);
    FILE *file = fopen(path, "r");
    char line[1024] = "";
    if (file && fgets(line, sizeof line, file) && strrchr(line, ')')) {
        char *rest = strrchr(line, ')');
        *rest++ = '\0';
        for (int i = 0; i < FIELDS_BEFORE_USER_TIME; i++)
            rest += 1 + strcspn(rest + 1, " ");
        double ticks = strtod(rest, &rest);
        ticks += strtod(rest, NULL);
        const char *name = line + strcspn(line, "(") + 1;
        cJSON_DeleteItemFromObject(threads, name);
        kb_json_add_number(threads, name, ticks / (double)sysconf(_SC_CLK_TCK));
    }
    if (file)
        fclose(file);
    free(path);
}

/* Replaces the figure of each thread that is still there. */
static void add_threads(cJSON *threads)
{
    DIR *folder = opendir("/proc/self/task");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            add_thread(threads, entry->d_name);
    }
    if (folder)
        closedir(folder);
}

static int wait_for_finish(kb_search *search, kb_error *err)
{
    kb_state *state = search->saved.state;
    struct pollfd feed = {.fd = kb_feed_descriptor(search->feed), .events = POLLIN};
    while (state->phase <= KB_PHASE_RUNNING) {
        poll(&feed, 1, -1);
        kb_feed_drain(search->feed, state, SIZE_MAX, NULL, NULL);
    }
    if (state->phase != KB_PHASE_FINISHED)
        return kb_fail(err, KB_EVENDOR, "%s", state->phase_reason);
    return KB_OK;
}

static int run_search(cJSON *report, kb_search *search, stopwatch *device, kb_error *err)
{
    kb_engine_setup setup = {
        .task = search->saved.task,
        .settings = &search->settings,
        .saved = &search->settings,
        .budget = (int32_t)device->budget,
        .model = search->model,
        .evaluator = &device->fake.port,
    };
    search->model = NULL;
    cJSON *threads = cJSON_AddObjectToObject(report, "threads");
    int status = kb_engine_start(search->engine, &setup, err);
    if (status == KB_OK)
        status = wait_for_finish(search, err);
    add_threads(threads);
    kb_error ignored;
    kb_engine_finish(search->engine, &ignored);
    search->engine = NULL;
    if (status == KB_OK)
        status = kb_session_sync_mirror(search->saved.session, err);
    add_threads(threads);
    return status;
}

static int measure(cJSON *report, kb_search *search, kb_error *err)
{
    stopwatch device = {fake_evaluator_make(search->saved.task, search->inbox),
                        .budget =
                            (size_t)kb_engine_budget(NULL, &search->settings, &search->settings)};
    device.answer = device.fake.port.submit;
    device.fake.port.submit = submit;
    double began = kb_clock_now();
    int status = run_search(report, search, &device, err);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    kb_json_add_number(report, "wall", kb_clock_now() - began);
    kb_json_add_integer(report, "peak_bytes", usage.ru_maxrss * 1024);
    kb_json_add_integer(report, "candidates", search->saved.state->made);
    kb_json_add_integer(report, "correct", search->saved.state->status_counts[KB_STATUS_OK]);
    kb_json_add_integer(report, "replies", search->saved.state->replies);
    cJSON_AddItemToObject(report, "marks", cJSON_CreateDoubleArray(device.marks, TENTHS + 1));
    return status;
}

static int prepare(kb_search *search, const char *task, kb_error *err)
{
    const char *path = kb_setting_string(&search->settings, &kb_option_session);
    if (!path)
        return kb_fail(err, KB_EINPUT, "usage: search_scale TASK --session FOLDER [OPTIONS]");
    kb_session *session;
    int status = kb_task_open(&search->saved.task, task, err);
    if (status == KB_OK)
        status = open_model(search, err);
    if (status == KB_OK)
        status = kb_session_open(&session, path, KB_SESSION_CREATE, err);
    if (status == KB_OK)
        kb_search_attach(search, session);
    return status;
}

int main(int argc, char **argv)
{
    kb_invocation invocation = {0};
    kb_error err;
    int status = kb_invocation_parse(&invocation, &kb_subcommand_run, argc - 1,
                                     (const char *const *)argv + 1, &err);
    kb_search search = {kb_settings_of_new_search(&invocation.given, &invocation.configured),
                        .inbox = kb_queue_new(), .feed = kb_feed_new()};
    cJSON *report = cJSON_CreateObject();
    if (status == KB_OK)
        status =
            prepare(&search, invocation.operands.count ? invocation.operands.items[0] : "", &err);
    if (status == KB_OK)
        status = measure(report, &search, &err);
    if (status != KB_OK)
        kb_print(stderr, "search_scale: %s\n", err.message);
    kb_print_json(report);
    kb_search_release(&search);
    kb_invocation_free(&invocation);
    return status != KB_OK;
}
