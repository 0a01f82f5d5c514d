#include "eval/worker/check/validate_size.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "eval/protocol/buffer_fault.h"
#include "eval/worker/check/allowance.h"
#include "eval/worker/check/inspect.h"
#include "eval/worker/run/guarded.h"
#include "eval/worker/run/workspace.h"
#include "spec/data/stored.h"

/* Trivial answers take no work, so the task's check must tell them from the right one. These
 * functions need the workspace to hold the first plain variant. */

static int passes(bool *out, kb_right_answers *answers, kb_harness *harness, kb_error *err)
{
    kb_scan_result scan_results[KB_MAX_ARGS];
    int status = kb_allowance_perturb(answers, harness, KB_FEW_PERTURBED_RUNS, err);
    if (status == KB_OK)
        status = kb_right_answers_compare(scan_results, answers, harness, err);
    *out = status == KB_OK;
    for (size_t i = 0; *out && i < answers->workspace->task->args.count; i++)
        *out = scan_results[i].count == 0;
    return status;
}

/* A copy is no trivial answer if it is the right answer to the last bit, since copying is then the
 * task. */
static int write_copy(bool *applies, const kb_right_answers *answers, kb_harness *harness,
                      size_t output, size_t source, kb_error *err)
{
    const kb_workspace *workspace = answers->workspace;
    kb_array to = workspace->buffers[output];
    kb_array from = workspace->buffers[source];
    *applies = workspace->task->args.items[source].access == KB_ACCESS_IN && from.type == to.type &&
               from.count == to.count;
    if (!*applies)
        return KB_OK;
    kb_scan_result differing;
    int status = harness->backend->copy(to.address, from.address, kb_array_bytes(to), err);
    if (status == KB_OK)
        status = kb_harness_differ(harness, to, 1, kb_right_answers_values(answers, output).address,
                                   0, err);
    status = kb_harness_collect_one(&differing, harness, status, err);
    *applies = differing.count > 0;
    return status;
}

static int write_trivial_answer(bool *applies, const kb_right_answers *answers, kb_harness *harness,
                                size_t output, kb_trivial_answer kind, size_t source, kb_error *err)
{
    const kb_workspace *workspace = answers->workspace;
    kb_array to = workspace->buffers[output];
    kb_access access = workspace->task->args.items[output].access;
    if (kind == KB_TRIVIAL_COPY)
        return write_copy(applies, answers, harness, output, source, err);
    if (kind == KB_TRIVIAL_STALE) {
        *applies = kb_workspace_is_random(workspace);
        return harness->backend->copy(to.address, answers->solutions[1].outputs[output].values,
                                      kb_array_bytes(to), err);
    }
    *applies = kind == KB_TRIVIAL_ZEROS || access != KB_ACCESS_OUT;
    if (kind == KB_TRIVIAL_UNTOUCHED && access == KB_ACCESS_INOUT)
        return kb_workspace_copy_input(workspace, harness, output, to.address, err);
    return harness->backend->set(to.address, 0, kb_array_bytes(to), err);
}

/* `source` is the argument that KB_TRIVIAL_COPY copies. */
static int try_trivial_answer(unsigned *passing, kb_right_answers *answers, kb_harness *harness,
                              kb_trivial_answer kind, size_t source, kb_error *err)
{
    const kb_task *task = answers->workspace->task;
    bool is_accepted = true;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && is_accepted && i < task->args.count; i++) {
        if (kb_arg_is_output(&task->args.items[i]))
            status = write_trivial_answer(&is_accepted, answers, harness, i, kind, source, err);
    }
    if (status == KB_OK && is_accepted)
        status = passes(&is_accepted, answers, harness, err);
    *passing |= (unsigned)is_accepted << kind;
    return status;
}

/* Takes out of the set the trivial answers that the check rejects. */
static int keep_passing_answers(unsigned *trivial_answers, kb_right_answers *answers,
                                kb_harness *harness, kb_error *err)
{
    const kb_task *task = answers->workspace->task;
    unsigned passing = 0;
    int status = KB_OK;
    for (int kind = 0; kind < KB_TRIVIAL_ANSWER_COUNT; kind++) {
        size_t sources = kind == KB_TRIVIAL_COPY ? task->args.count : 1;
        for (size_t source = 0; status == KB_OK && *trivial_answers >> kind & 1 && source < sources;
             source++)
            status = try_trivial_answer(&passing, answers, harness, (kb_trivial_answer)kind, source,
                                        err);
    }
    *trivial_answers = passing;
    return status;
}

/* Keeps in the set, which has the bit 1 << arg, those outputs for which zeros pass while the other
 * outputs are right. An output that is rightly zero but for rounding, such as a sum of centred
 * values, is taken out too. */
static int try_zero_outputs(uint64_t *outputs, kb_right_answers *answers, kb_harness *harness,
                            kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < answers->workspace->task->args.count; i++) {
        kb_array output = answers->workspace->buffers[i];
        if (!(*outputs >> i & 1))
            continue;
        bool is_accepted = false;
        status = kb_right_answers_solve(answers, harness, (kb_input_set){0}, err);
        if (status == KB_OK)
            status = harness->backend->set(output.address, 0, kb_array_bytes(output), err);
        if (status == KB_OK)
            status = passes(&is_accepted, answers, harness, err);
        if (status == KB_OK && (!is_accepted || kb_answer_is_negligible(answers, i)))
            *outputs &= ~((uint64_t)1 << i);
    }
    return status;
}

/* The other tests of the reference. */

/* An `inout` buffer may stay untouched up to this share. That admits a stencil's boundary, but not
 * half of a matrix. */
#define MOST_UNTOUCHED_SHARE 0.4

/* A `zeroed` buffer is allowed more, since many of its sums may rightly get no terms. */
#define MOST_LEFT_ZERO_SHARE 0.75

/* If two inputs differ in more than this share of the elements that they change, then the values
 * decide what is changed, and a kernel cannot know what to skip. */
#define MOST_DIFFERING_WRITES_SHARE 0.05

/* Because of rounding, up to this share of a scale-free answer may fail to scale. */
#define MOST_UNSCALED 0.1

/* A narrow integer equals its poison now and then by chance, so this share may look unwritten. */
#define POISON_MATCH_SHARE 0.01

typedef struct {
    cJSON *reply;
    kb_right_answers *answers;
    const kb_task *task;
    kb_workspace *workspace;
    kb_harness *harness;
} validation;

/* Frees the text. Only the first problem under a name is kept. */
static void report_problem(const validation *self, const char *name, int line, char *text)
{
    if (!kb_json_get(self->reply, name)) {
        cJSON *problem = cJSON_AddObjectToObject(self->reply, name);
        kb_json_add_integer(problem, "line", line);
        kb_json_add_string(problem, "text", text);
    }
    free(text);
}

static int check_inputs_and_guards(const validation *self, kb_error *err)
{
    const kb_program *reference = self->answers->reference;
    cJSON *faults = cJSON_CreateArray();
    int status = kb_inspect_read_only(faults, self->workspace, self->harness, reference, err);
    if (status == KB_OK && faults->child) {
        kb_buffer_fault fault;
        kb_record_from_json(&fault, faults->child, kb_buffer_fault_fields);
        kb_buffer text = {0};
        kb_buffer_fault_explain(&text, &fault, reference->kernel, self->workspace->size);
        kb_buffer_puts(&text, fault.kind == KB_BUFFER_FAULT_CHANGED
                                  ? ". If that is meant, make the buffer `inout`"
                                  : ". Mend the buffer's shape, or the reference");
        bool is_arg = (size_t)fault.buffer < self->task->args.count;
        int line = is_arg ? self->task->args.items[fault.buffer].line : self->workspace->size->line;
        report_problem(self, "problem", line, kb_buffer_take(&text));
    }
    cJSON_Delete(faults);
    return status;
}

/* Compares the reference's second run with its first, by a fixed bound. The usual allowance would
 * not do, since perturbed runs mistake a random answer for a sensitive one. */
static int count_beyond_noise(kb_scan_result *wrong, const validation *self, size_t arg,
                              kb_error *err)
{
    return kb_count_beyond_noise(wrong, self->answers, self->harness, arg,
                                 self->workspace->buffers[arg], err);
}

static const char *advice_on_repeating(const validation *self)
{
    if (self->answers->verifier)
        return "mend the reference, or the verifier that refuses its answer";
    if (self->answers->reference->script)
        return "make its random numbers an input, or give the task a `verify` file that accepts "
               "every right answer";
    if (kb_device_is_cpu(&self->harness->facts))
        return "the cpu device ran its threads in two orders, so look for a race, or for a warp "
               "that has to move in step and needs __syncwarp(). If several answers are right, "
               "give the task a `verify` file";
    return "look for a race. If several answers are right, give the task a `verify` file";
}

/* The workspace holds what a second run of the reference left. */
static int check_repetition(const validation *self, kb_error *err)
{
    kb_scan_result scan_results[KB_MAX_ARGS];
    int status = kb_right_answers_compare(scan_results, self->answers, self->harness, err);
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        const kb_arg *arg = &self->task->args.items[i];
        if (scan_results[i].count > 0 && kb_allowance_can_grow(self->answers, i))
            status = count_beyond_noise(&scan_results[i], self, i, err);
        if (status != KB_OK || scan_results[i].count == 0)
            continue;
        report_problem(
            self, "problem", arg->line,
            kb_format("it does not repeat itself: a second run on the same inputs is wrong in "
                      "%llu of the %" PRIu64 " elements of %s; %s",
                      scan_results[i].count, self->workspace->buffers[i].count, arg->name,
                      advice_on_repeating(self)));
    }
    return status;
}

static int check_second_run(const validation *self, kb_error *err)
{
    kb_scan_result scan_results[KB_MAX_ARGS];
    int status = kb_right_answers_solve(self->answers, self->harness, (kb_input_set){0}, err);
    if (status == KB_OK && self->answers->verifier)
        status = kb_right_answers_compare(scan_results, self->answers, self->harness, err);
    for (size_t i = 0; status == KB_OK && self->answers->verifier && i < self->task->args.count;
         i++) {
        if (scan_results[i].count > 0)
            return kb_fail(err, KB_EINPUT, "%s refuses the reference's own answer",
                           self->task->verify.name);
    }
    kb_harness_reverse_threads(self->harness, true);
    if (status == KB_OK)
        status =
            kb_right_answers_run_reference(self->answers, self->harness, (kb_input_set){0}, err);
    kb_harness_reverse_threads(self->harness, false);
    if (status == KB_OK)
        status = check_inputs_and_guards(self, err);
    if (status == KB_OK)
        status = check_repetition(self, err);
    self->workspace->input_set.variant = -1;
    return status;
}

/* Where the reference leaves the poison of a `partial` output, the program's buffer held anything,
 * so the poison stays, unless the program is known to have written there. */
static int upload_expected(const validation *self, size_t index, kb_span expected, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    kb_array buffer = self->workspace->buffers[index];
    const kb_backend *backend = self->harness->backend;
    if (arg->access != KB_ACCESS_OUT || !arg->is_partial)
        return backend->upload(buffer.address, expected.data, expected.size, err);
    const kb_fill *earlier = kb_stored_recording(arg, self->workspace->size, KB_BEFORE_SUFFIX);
    kb_span before = {0};
    if (earlier && kb_stored_map(&before, earlier->stored, expected.size, err) != KB_OK)
        return KB_EINPUT;
    char *elements = kb_alloc(expected.size, 1);
    int status = backend->download(elements, buffer.address, expected.size, err);
    size_t size = kb_dtype_size(buffer.type);
    uint64_t poison = kb_repeated_byte(kb_poison_byte(buffer.type, 0));
    for (size_t at = 0; status == KB_OK && at < expected.size; at += size) {
        if (memcmp(elements + at, &poison, size) != 0 ||
            (before.data && memcmp(before.data + at, expected.data + at, size) != 0))
            memcpy(elements + at, expected.data + at, size);
    }
    if (status == KB_OK)
        status = backend->upload(buffer.address, elements, expected.size, err);
    free(elements);
    kb_file_unmap(before);
    return status;
}

/* Puts what the size expects in the place of the reference's answer, and judges it as it would a
 * kernel's. */
static int check_expected(const validation *self, size_t index, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    const kb_fill *fill = kb_stored_recording(arg, self->workspace->size, KB_EXPECTED_SUFFIX);
    kb_array buffer = self->workspace->buffers[index];
    if (!fill || buffer.count == 0)
        return KB_OK;
    kb_span expected;
    int status = kb_stored_map(&expected, fill->stored, kb_array_bytes(buffer), err);
    if (status == KB_OK)
        status = kb_right_answers_solve(self->answers, self->harness, (kb_input_set){0}, err);
    if (status == KB_OK)
        status = upload_expected(self, index, expected, err);
    kb_file_unmap(expected);
    kb_scan_result wrong[KB_MAX_ARGS];
    if (status == KB_OK)
        status = kb_right_answers_compare(wrong, self->answers, self->harness, err);
    if (status == KB_OK && wrong[index].count > 0 && kb_allowance_can_grow(self->answers, index))
        status = count_beyond_noise(&wrong[index], self, index, err);
    if (status == KB_OK && wrong[index].count > 0)
        report_problem(self, "problem", arg->line,
                       kb_format("it does not give what the program gave, in %llu of the %" PRIu64
                                 " elements of %s",
                                 wrong[index].count, buffer.count, arg->name));
    return status;
}

static int count_untouched(kb_scan_result *out, const validation *self, size_t arg, kb_error *err)
{
    kb_array buffer = self->workspace->buffers[arg];
    const kb_input_copy *input_copy = &self->workspace->input_copies[arg];
    int status =
        kb_right_answers_prepare(self->answers, self->harness, (kb_input_set){.variant = 1}, err);
    bool is_zeroed = self->task->args.items[arg].access == KB_ACCESS_ZEROED;
    kb_run_buffers runs[KB_PLAIN_VARIANTS];
    for (int variant = 0; variant < KB_PLAIN_VARIANTS; variant++) {
        runs[variant] = (kb_run_buffers){
            .before = input_copy->pristine[variant],
            .after = self->answers->solutions[variant].outputs[arg].values,
            .poison = is_zeroed ? 0 : kb_repeated_byte(kb_poison_byte(buffer.type, variant)),
        };
    }
    if (status == KB_OK)
        status = kb_harness_untouched(self->harness, buffer, input_copy->width, runs, err);
    return kb_harness_collect_one(out, self->harness, status, err);
}

/* An unwritten real is NaN, which answers.c refuses. An unwritten integer is a valid number, so it
 * is recognised by holding the poison of both plain variants. */
static int check_integer_output(const validation *self, size_t index, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    uint64_t count = self->workspace->buffers[index].count;
    kb_scan_result untouched;
    int status = count_untouched(&untouched, self, index, err);
    if (status == KB_OK && (double)untouched.count > POISON_MATCH_SHARE * (double)count)
        report_problem(self, "problem", arg->line,
                       kb_format("it leaves %llu of the %" PRIu64
                                 " elements of %s unwritten; mend its "
                                 "launch, or if that is meant, add `partial` to this line",
                                 untouched.count, count, arg->name));
    return status;
}

/* Reports a buffer of which the reference always leaves the same large part untouched. An operation
 * such as a clamp also leaves most elements alone, but other ones for each input. */
static int check_updated(const validation *self, size_t index, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    uint64_t count = self->workspace->buffers[index].count;
    kb_scan_result untouched;
    int status = count_untouched(&untouched, self, index, err);
    bool is_zeroed = arg->access == KB_ACCESS_ZEROED;
    double share = (double)untouched.count / (double)KB_MAX(count, 1);
    if (status != KB_OK || share <= (is_zeroed ? MOST_LEFT_ZERO_SHARE : MOST_UNTOUCHED_SHARE) ||
        (is_zeroed && untouched.count == count) ||
        (double)untouched.others > MOST_DIFFERING_WRITES_SHARE * (double)(count - untouched.count))
        return status;
    const char *advice = untouched.count == count
                             ? "if it only reads this buffer, make it `in`; else mend its launch"
                             : "mend its launch, or if that is meant, add `partial` to this line";
    report_problem(self, "untouched", arg->line,
                   kb_format("it leaves %llu of the %" PRIu64
                             " elements of %s untouched, so a kernel "
                             "could skip them; %s",
                             untouched.count, count, arg->name, advice));
    kb_json_add_number(self->reply, "untouched_share", share);
    return KB_OK;
}

static int check_coverage(const validation *self, bool is_largest, kb_error *err)
{
    bool is_wanted = is_largest || self->workspace->size->kind != KB_SIZE_TIME;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        const kb_arg *arg = &self->task->args.items[i];
        bool is_integer = !kb_dtype_is_real(arg->shape.type);
        if (arg->is_partial)
            continue;
        if (arg->access == KB_ACCESS_OUT && is_integer && is_wanted)
            status = check_integer_output(self, i, err);
        bool is_updated =
            arg->access == KB_ACCESS_INOUT || (arg->access == KB_ACCESS_ZEROED && !is_integer);
        if (is_updated && is_wanted && kb_workspace_is_random(self->workspace) &&
            !kb_json_get(self->reply, "untouched"))
            status = check_updated(self, i, err);
    }
    return status;
}

/* Runs the reference with these inputs halved. Adds to the finding how many elements were thereby
 * scaled by a power of two, and whether too many were not. */
static int compare_with_halved(cJSON *finding, const validation *self, uint64_t inputs,
                               kb_error *err)
{
    kb_change changes[KB_MAX_ARGS] = {0};
    bool has_any = false;
    for (size_t i = 0; i < self->task->args.count; i++) {
        bool is_halved = inputs >> i & 1 && self->workspace->input_copies[i].values.can_shrink;
        changes[i].kind = is_halved ? KB_CHANGE_HALVE : KB_CHANGE_NONE;
        has_any |= is_halved;
    }
    if (!has_any)
        return KB_OK;
    kb_rerun rerun;
    int status = kb_rerun_make(&rerun, self->workspace, self->harness, self->answers->reference,
                               changes, err);
    uint64_t scaled = 0;
    bool fails = false;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        kb_array output = rerun.buffers[i];
        if (!kb_arg_is_output(&self->task->args.items[i]) || !kb_dtype_is_real(output.type))
            continue;
        kb_scan_result ratios;
        status = kb_harness_ratios(self->harness, output,
                                   kb_right_answers_values(self->answers, i).address,
                                   kb_dtype_default_rtol(output.type) / 4, err);
        status = kb_harness_collect_one(&ratios, self->harness, status, err);
        scaled += ratios.sized - ratios.count;
        /* An output that does not depend on one input says nothing of its own scale. */
        uint64_t unscaled = ratios.count + (inputs == KB_ALL_INPUTS ? 0 : ratios.others);
        fails |= (double)unscaled > MOST_UNSCALED * (double)ratios.sized;
    }
    kb_rerun_release(&rerun, self->harness);
    kb_json_add_integer(finding, "scaled", (int64_t)scaled);
    cJSON_AddBoolToObject(finding, "fails", fails);
    return status;
}

static int try_halving(const validation *self, const cJSON *sets, kb_error *err)
{
    cJSON *findings = cJSON_Duplicate(sets, true);
    cJSON_AddItemToObject(self->reply, "halved", findings);
    int status = kb_right_answers_solve(self->answers, self->harness, (kb_input_set){0}, err);
    cJSON *finding;
    cJSON_ArrayForEach (finding, findings) {
        if (status == KB_OK)
            status = compare_with_halved(finding, self, kb_json_bits(finding, "inputs"), err);
    }
    return status;
}

static int try_trivial_answers(const validation *self, const cJSON *request, kb_error *err)
{
    unsigned trivial_answers = (unsigned)kb_json_integer(request, "trivial_answers");
    uint64_t zeroable = kb_json_bits(request, "zeroable");
    int status = KB_OK;
    if (trivial_answers >> KB_TRIVIAL_STALE & 1)
        status = kb_right_answers_prepare(self->answers, self->harness,
                                          (kb_input_set){.variant = 1}, err);
    if (status == KB_OK && trivial_answers)
        status = kb_right_answers_solve(self->answers, self->harness, (kb_input_set){0}, err);
    if (status == KB_OK)
        status = keep_passing_answers(&trivial_answers, self->answers, self->harness, err);
    if (status == KB_OK)
        status = try_zero_outputs(&zeroable, self->answers, self->harness, err);
    kb_json_add_integer(self->reply, "trivial_answers", trivial_answers);
    kb_json_add_bits(self->reply, "zeroable", zeroable);
    return status;
}

int kb_validate_size(cJSON *reply, const cJSON *request, kb_right_answers *answers,
                     kb_harness *harness, kb_error *err)
{
    validation self = {reply, answers, answers->workspace->task, answers->workspace, harness};
    int status = check_second_run(&self, err);
    for (size_t i = 0; status == KB_OK && i < self.task->args.count; i++)
        status = check_expected(&self, i, err);
    if (status == KB_OK)
        status = check_coverage(&self, kb_json_bool(request, "largest"), err);
    if (status == KB_OK)
        status = try_halving(&self, kb_json_get(request, "halve"), err);
    if (status != KB_OK || kb_json_get(reply, "problem"))
        return status;
    return try_trivial_answers(&self, request, err);
}
