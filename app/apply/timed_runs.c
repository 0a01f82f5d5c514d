/* Times the built program. A variable turns changes off, so all its versions are one build. */
#include <math.h>

#include "app/apply/proof.h"
#include "app/stop.h"
#include "base/clock.h"
#include "project/capture/first_pass.h"

/* Each further version lacks one change. */
enum {
    WITH_NONE,
    WITH_ALL,
    WITHOUT_ONE
};

typedef struct {
    kb_proof *proof;
    KB_ARRAY(size_t) changes; /* Their indices in the proof. */
    double *replaced_s;       /* For each: the time of the original's calls that it takes over. */
    kb_buffer all_keys;       /* Changes that were applied earlier stay on in every version. */
    size_t runs_done;
    size_t runs;
} timer;

/* The candidate may have a kernel of the original's name, within a namespace of its own. */
static bool is_original(const kb_ranked_kernel *kernel, const char *name)
{
    kb_span plain = {kernel->name, strcspn(kernel->name, "<")};
    char *qualified = kb_format("::%s", name);
    bool has_name = kb_span_is(plain, name) || kb_span_ends(plain, qualified);
    free(qualified);
    return has_name && !strstr(kernel->symbol, KB_FAST_SCOPE_PREFIX);
}

static void add_replaced_times(timer *self, const kb_kernel_ranking *ranking, size_t version)
{
    double weight = (version == WITH_NONE ? 1e-6 : -1e-6) / (double)self->proof->request->rounds;
    for (size_t i = 0; version < WITHOUT_ONE && i < self->changes.count; i++) {
        KB_EACH (kernel, ranking->kernels) {
            if (is_original(kernel, self->proof->edits[self->changes.items[i]].kernel))
                self->replaced_s[i] += weight * kernel->time_us;
        }
    }
}

static const char *originals_of(const timer *self, size_t version)
{
    if (version >= WITHOUT_ONE)
        return self->proof->edits[self->changes.items[version - WITHOUT_ONE]].key.text;
    return version == WITH_NONE ? self->all_keys.data : "";
}

static kb_program_steps read_steps(const kb_proof *proof, double start)
{
    kb_buffer log = kb_proof_read_log(proof);
    kb_program_steps steps = kb_call_log_steps((kb_span){log.data, log.size});
    KB_EACH (step, steps)
        step->time -= start;
    kb_buffer_free(&log);
    return steps;
}

static int run_version(kb_timed_run *out, size_t version, void *payload, kb_error *err)
{
    timer *self = payload;
    const kb_apply_request *request = self->proof->request;
    kb_apply_report(request, "Timing the program: run %zu of %zu", ++self->runs_done, self->runs);
    self->proof->result->runs++;
    /* Logging takes time, so it is only for a program whose progress has to be measured. */
    kb_words variables =
        kb_proof_environment(self->proof, originals_of(self, version), self->proof->is_endless);
    kb_program_command command = {request->command, request->command_folder,
                                  (const char *const *)variables.items, request->run_limit_s,
                                  kb_stop_flag()};
    kb_kernel_ranking ranking = {0};
    kb_program_outcome outcome = {0};
    double start = kb_clock_wall();
    int status = kb_time_kernels(&ranking, &outcome, &command, err);
    if (status == KB_OK && kb_program_check(&outcome, &command, err) != KB_OK)
        status = KB_EVENDOR;
    *out = (kb_timed_run){outcome.wall_s, ranking.gpu_s > 0 ? ranking.gpu_s : NAN,
                          outcome.was_stopped, read_steps(self->proof, start)};
    add_replaced_times(self, &ranking, version);
    kb_kernel_ranking_free(&ranking);
    kb_buffer_free(&outcome.output);
    kb_words_free(&variables);
    return status;
}

static char *describe_loss(const kb_gains *gains)
{
    if (isnan(gains->wall.speedup))
        return kb_strdup("the program reached its limit too early to be timed");
    kb_buffer text = {0};
    kb_buffer_printf(&text, "the program was %s with it: wall time %s",
                     gains->wall.high < 1 ? "slower" : "not measurably faster",
                     kb_gain_describe(&gains->wall).text);
    if (!isnan(gains->device.speedup))
        kb_buffer_printf(&text, "; GPU time %s", kb_gain_describe(&gains->device).text);
    return kb_buffer_take(&text);
}

static void drop_the_useless(timer *self, const kb_program_timing *timing)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        size_t without = timing->versions > WITHOUT_ONE ? WITHOUT_ONE + i : WITH_NONE;
        kb_gains gains = kb_program_timing_compare(timing, without, WITH_ALL);
        char *loss = describe_loss(&gains);
        if (!kb_gains_are_real(&gains))
            kb_proof_drop(self->proof, self->changes.items[i], loss);
        free(loss);
    }
}

/* A search on the cpu device says nothing of the time on a GPU. */
static double predict_saving(const timer *self)
{
    double saved_s = 0;
    for (size_t i = 0; i < self->changes.count; i++) {
        const kb_export *what = &self->proof->edits[self->changes.items[i]].what;
        double speedup = kb_state_speedup(what->state, what->candidate);
        bool is_known =
            self->replaced_s[i] > 0 && !kb_device_has_cpu_times(kb_state_device(what->state));
        saved_s += is_known ? self->replaced_s[i] * (1 - 1 / speedup) : NAN;
    }
    return saved_s;
}

static void judge(timer *self, const kb_program_timing *timing)
{
    kb_apply_result *result = self->proof->result;
    drop_the_useless(self, timing);
    if (kb_proof_count(self->proof) < self->changes.count)
        return;
    result->gains = kb_program_timing_compare(timing, WITH_NONE, WITH_ALL);
    result->saved_s = isnan(result->gains.device.speedup) ? NAN : predict_saving(self);
}

int kb_proof_time(kb_proof *proof, bool each, kb_error *err)
{
    timer self = {.proof = proof};
    for (size_t i = 0; i < proof->result->applied.count; i++) {
        if (!kb_proof_has(proof, i))
            continue;
        KB_PUSH(self.changes, i);
        kb_buffer_printf(&self.all_keys, "%s,", proof->edits[i].key.text);
    }
    self.replaced_s = kb_alloc(self.changes.count, sizeof *self.replaced_s);
    size_t versions = WITHOUT_ONE + (each && self.changes.count > 1 ? self.changes.count : 0);
    self.runs = versions * proof->request->rounds;
    kb_program_timing timing;
    int status = kb_program_timing_measure(&timing, versions, proof->request->rounds, run_version,
                                           &self, err);
    if (status == KB_OK)
        judge(&self, &timing);
    kb_program_timing_free(&timing);
    free(self.replaced_s);
    kb_buffer_free(&self.all_keys);
    free(self.changes.items);
    return status;
}
