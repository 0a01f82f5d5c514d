/* What a long search costs to store, mirror and open. The search is made up, the session is real.
 *
 *     session_scale write FOLDER CANDIDATES
 *     session_scale tune FOLDER CONFIGURATIONS
 *     session_scale open FOLDER
 *
 * session_scale.py and commands.py run it at two sizes. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "base/clock.h"
#include "core/session/texts.h"
#include "tests/support/session_writer.h"

enum {
    CHAINS = 32,
    SAMPLES = 16,
    SOURCE_LINES = 114, /* 6 KB. */
    CHANGED_LINES = 12,
    PROMPT_LINES = 50,
    SIZES = 4,
    FIRST_SIZE = 2, /* The last four sizes of the task include the one that is timed. */
    FAILING_PERCENT = 25,
    TUNABLES = 6,
    STRIDE = 618033, /* Its multiples visit each of the million configurations once. */
};

typedef struct {
    kb_id id;
    double time_us;
    uint64_t lines[SOURCE_LINES]; /* The seed of each. */
} variant;

static uint64_t next_number(uint64_t *seed)
{
    *seed = kb_hash(seed, sizeof *seed, 0);
    return *seed >> 8;
}

/* Compresses to about a third, as kernels do. */
static void add_line(kb_buffer *out, uint64_t seed)
{
    static const char *const words[] = {
        "tile", "row",   "column", "lane",  "warp",   "sum",    "partial", "stride",
        "load", "store", "shared", "scale", "offset", "vector", "index",   "count",
    };
    kb_buffer_puts(out, "    float");
    for (int i = 0; i < 4; i++) {
        uint64_t number = next_number(&seed);
        kb_buffer_printf(out, " %s_%02d %c", words[number % KB_COUNT(words)],
                         (int)(number / 16 % 100), "=*+;"[i]);
    }
    kb_buffer_putc(out, '\n');
}

static kb_text_id add_prose(kb_session_writer *writer, uint64_t *seed, int lines,
                            const char *ending)
{
    kb_buffer text = {0};
    for (int i = 0; i < lines; i++)
        add_line(&text, next_number(seed));
    kb_buffer_puts(&text, ending);
    kb_text_id id = kb_session_writer_text(writer, text.data);
    kb_buffer_free(&text);
    return id;
}

static void add_results(kb_session_writer *writer, uint64_t *seed, const variant *child,
                        const char *config)
{
    bool is_correct = !isnan(child->time_us);
    kb_trial_event trial = {KB_LAST_ID(writer->state->trials) + 1, child->id, config};
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_TRIAL, .trial = trial});
    kb_verdict_event verdict = kb_no_verdict;
    verdict.trial = trial.id;
    verdict.device = 1;
    verdict.status = is_correct ? KB_STATUS_OK : KB_STATUS_WRONG;
    verdict.time_us = child->time_us;
    verdict.details = add_prose(writer, seed, 3, "");
    verdict.message = is_correct ? 0 : add_prose(writer, seed, 2, "");
    for (int32_t size = 0; size < (is_correct ? SIZES : 1); size++) {
        kb_measurement_event result = {
            trial.id, 1, FIRST_SIZE + size, verdict.status, child->time_us, 0.1, 20};
        kb_session_writer_event(writer,
                                (kb_event){.kind = KB_EVENT_MEASUREMENT, .measurement = result});
    }
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_VERDICT, .verdict = verdict});
}

static variant add_sample(kb_session_writer *writer, uint64_t *seed, const kb_step_event *step,
                          int32_t sample, const variant *parent)
{
    variant child = *parent;
    child.id = KB_LAST_ID(writer->state->candidates) + 1;
    child.time_us *= 0.99 + (double)(next_number(seed) % 1000) / 1e4;
    if (next_number(seed) % 100 < FAILING_PERCENT)
        child.time_us = NAN;
    for (int i = 0; i < CHANGED_LINES; i++) {
        uint64_t line = next_number(seed);
        child.lines[line % SOURCE_LINES] = line;
    }
    kb_buffer source = {0};
    for (size_t i = 0; i < SOURCE_LINES; i++)
        add_line(&source, child.lines[i]);

    kb_reply_event reply = {step->id, sample, add_prose(writer, seed, 8, source.data),
                            .model = "made-up"};
    kb_candidate_event candidate = {child.id, KB_ORIGIN_MODEL, step->chain,
                                    step->id, sample,          .parent = parent->id};
    candidate.source = kb_session_writer_text(writer, source.data);
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_REPLY, .reply = reply});
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_CANDIDATE, .candidate = candidate});
    add_results(writer, seed, &child, "BLOCK=256 VEC=4");
    kb_buffer_free(&source);
    return child;
}

static void join(kb_session_writer *writer, kb_id chain, kb_id candidate)
{
    kb_member_event member = {chain, candidate, KB_MEMBER_JOIN};
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_MEMBER, .member = member});
}

static void add_step(kb_session_writer *writer, uint64_t *seed, kb_id chain, variant *leader)
{
    const kb_state *state = writer->state;
    variant parent = *leader;
    char *reference = kb_text_reference(kb_state_candidate(state, parent.id)->source, "");
    kb_step_event step = {KB_LAST_ID(state->steps) + 1, chain, KB_STEP_REWRITE, "rewrite", SAMPLES,
                          .parents = {1, {parent.id}}};
    step.prompt = add_prose(writer, seed, PROMPT_LINES, reference);
    free(reference);
    kb_session_writer_event(writer, (kb_event){.kind = KB_EVENT_STEP, .step = step});
    for (int32_t sample = 0; sample < SAMPLES; sample++) {
        variant child = add_sample(writer, seed, &step, sample, &parent);
        if (child.time_us < leader->time_us)
            *leader = child;
    }
    join(writer, chain, leader->id);
    kb_session_writer_event(writer,
                            (kb_event){.kind = KB_EVENT_OUTCOME, .outcome = {step.id, leader->id}});
    if (kb_state_is_faster(state, leader->id, state->best))
        kb_session_writer_set_best(writer, leader->id);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double other_threads_seconds(void)
{
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void write_session(const char *path, long candidates)
{
    static variant leaders[CHAINS];
    uint64_t seed = 1;
    kb_session_writer *writer = kb_session_writer_new(path);
    for (kb_id chain = 1; chain <= CHAINS; chain++) {
        leaders[chain - 1] = (variant){.id = KB_START, .time_us = 100};
        for (size_t i = 0; i < SOURCE_LINES; i++)
            leaders[chain - 1].lines[i] = next_number(&seed);
        join(writer, chain, KB_START);
    }
    double store_seconds = 0;
    for (long step = 0; step < candidates / SAMPLES; step++) {
        add_step(writer, &seed, (kb_id)(step % CHAINS) + 1, &leaders[step % CHAINS]);
        double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        kb_session_writer_save(writer);
        store_seconds += seconds_on(CLOCK_THREAD_CPUTIME_ID) - before;
    }
    kb_session_writer_free(writer);
    double each = 1e6 / (double)candidates;
    printf("store, CPU time       %.1f s (%.0f us a candidate)\n", store_seconds,
           store_seconds * each);
    printf("git mirror, CPU time  %.1f s (%.0f us a candidate)\n", other_threads_seconds(),
           other_threads_seconds() * each);
}

/* A tuner's search, in which every candidate is another configuration of one source. */
static void write_tuning(const char *path, long count)
{
    kb_buffer source = {0};
    for (int i = 0; i < TUNABLES; i++)
        kb_buffer_printf(&source, "//@ tune T%d = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n", i);
    kb_buffer_puts(&source, "//@ launch f<<<M, 32>>>(y)\n__global__ void f(float *y) {}\n");
    uint64_t seed = 1;
    kb_session_writer *writer = kb_session_writer_new(path);
    for (long made = 0; made < count; made++) {
        kb_buffer config = {0};
        for (long i = 0, digits = made * STRIDE; i < TUNABLES; i++, digits /= 10)
            kb_buffer_printf(&config, "%sT%ld=%ld", i > 0 ? " " : "", i, digits % 10);
        kb_id id = KB_LAST_ID(writer->state->candidates) + 1;
        kb_candidate_event candidate = {id, KB_ORIGIN_TUNER, .parent = KB_START,
                                        .source = kb_session_writer_text(writer, source.data)};
        kb_session_writer_event(writer,
                                (kb_event){.kind = KB_EVENT_CANDIDATE, .candidate = candidate});
        variant result = {.id = id, .time_us = 50 + (double)(next_number(&seed) % 10000) / 100};
        add_results(writer, &seed, &result, config.data);
        if (kb_state_is_faster(writer->state, id, writer->state->best))
            kb_session_writer_set_best(writer, id);
        if (made % SAMPLES == 0)
            kb_session_writer_save(writer);
        kb_buffer_free(&config);
    }
    kb_session_writer_sync(writer);
    kb_session_writer_free(writer);
    kb_buffer_free(&source);
}

/* Twice, as resume does: for the engine and for the screen. */
static int fold(const kb_event *event, void *payload, kb_error *err)
{
    kb_state **states = payload;
    int status = kb_state_apply(states[0], event, err);
    return status == KB_OK ? kb_state_apply(states[1], event, err) : status;
}

static void open_session(const char *path)
{
    kb_error err;
    kb_session *session;
    kb_state *states[] = {kb_state_new(), kb_state_new()};
    double began = kb_clock_now();
    kb_session_writer_check(kb_session_open(&session, path, KB_SESSION_WRITE, &err), &err);
    kb_session_writer_check(kb_session_replay(session, 0, fold, states, &err), &err);
    printf("open and fold         %.2f s (%.2f s of CPU), %.0f MB, %ld events\n",
           kb_clock_now() - began, seconds_on(CLOCK_PROCESS_CPUTIME_ID), peak_megabytes(),
           (long)states[0]->seq);
    double before = other_threads_seconds();
    kb_session_writer_check(kb_session_close(session, &err), &err);
    printf("mirror checked        %.2f s of CPU, %.0f MB in all\n",
           other_threads_seconds() - before, peak_megabytes());
    kb_state_free(states[0]);
    kb_state_free(states[1]);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "write") == 0) {
        write_session(argv[2], strtol(argv[3], NULL, 10));
    } else if (argc == 4 && strcmp(argv[1], "tune") == 0) {
        write_tuning(argv[2], strtol(argv[3], NULL, 10));
    } else if (argc == 3 && strcmp(argv[1], "open") == 0) {
        open_session(argv[2]);
    } else {
        fputs("usage: session_scale write|tune FOLDER COUNT | open FOLDER\n", stderr);
        return 2;
    }
    return 0;
}
