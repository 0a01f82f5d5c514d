/* The stages of a proof. Each puts the changes in, builds, and runs the program or its test. */
#include "app/apply/proof.h"

#include <unistd.h>

#include "app/stop.h"
#include "base/file.h"
#include "project/capture/command.h"

#define MOST_LOG_BYTES ((size_t)1 << 30)
#define EVERY_EDIT SIZE_MAX

enum {
    SHOWN_OUTPUT_BYTES = 4000 /* Of a command that fails. */
};

typedef enum {
    COMPARE, /* The program runs in a build that compares each change with its original. */
    VERIFY,  /* The user's test runs in the build that is to stay. */
} stage;

bool kb_proof_has(const kb_proof *proof, size_t index)
{
    return !proof->result->applied.items[index].why_not;
}

size_t kb_proof_count(const kb_proof *proof)
{
    size_t count = 0;
    for (size_t i = 0; i < proof->result->applied.count; i++)
        count += kb_proof_has(proof, i);
    return count;
}

void kb_proof_drop(kb_proof *proof, size_t index, const char *reason)
{
    if (kb_proof_has(proof, index))
        proof->result->applied.items[index].why_not = kb_strdup(reason);
}

void kb_proof_drop_all(kb_proof *proof, const char *reason)
{
    for (size_t i = 0; i < proof->result->applied.count; i++)
        kb_proof_drop(proof, i, reason);
}

kb_words kb_proof_environment(const kb_proof *proof, const char *originals, bool logs)
{
    unlink(proof->log_path);
    kb_words variables = {0};
    KB_PUSH(variables, kb_format(KB_ORIGINAL_VARIABLE "=%s", originals));
    KB_PUSH(variables, kb_format(KB_CALL_LOG_VARIABLE "=%s", logs ? proof->log_path : ""));
    KB_PUSH(variables, NULL);
    return variables;
}

kb_buffer kb_proof_read_log(const kb_proof *proof)
{
    kb_buffer log = {0};
    kb_error ignored; /* A program that calls no changed kernel writes no log. */
    kb_file_read(&log, proof->log_path, MOST_LOG_BYTES, &ignored);
    kb_buffer_puts(&log, "");
    return log;
}

static void show_end_of(const kb_proof *self, const kb_buffer *output)
{
    const char *text = kb_buffer_text(output);
    if (output->size > SHOWN_OUTPUT_BYTES) {
        text += output->size - SHOWN_OUTPUT_BYTES;
        text += strcspn(text, "\n");
    }
    if (*text)
        kb_apply_report(self->request, "%.*s", KB_SPAN_ARGS(kb_span_trim(kb_span_of(text))));
}

/* KB_EVENDOR means that the command failed, which may be the fault of a change. */
static int run(kb_proof *self, const char *title, kb_program_command command, kb_error *err)
{
    kb_words variables = kb_proof_environment(self, "", true);
    command.environment = (const char *const *)variables.items;
    command.cancel = kb_stop_flag();
    kb_program_outcome outcome;
    int status = kb_program_run(&outcome, &command, err);
    if (status == KB_ECLOSED) {
        kb_error_set(err, status, "%s was interrupted", title);
    } else if (status == KB_OK && outcome.was_stopped) {
        self->is_endless = true;
    } else if (status == KB_OK && outcome.wait_status != 0) {
        show_end_of(self, &outcome.output);
        status = kb_fail(err, KB_EVENDOR, "%s failed with %s", title,
                         kb_process_describe(outcome.wait_status).text);
    }
    kb_buffer_free(&outcome.output);
    kb_words_free(&variables);
    return status;
}

static int run_shell(kb_proof *self, const char *title, const char *command, kb_error *err)
{
    if (!command)
        return KB_OK;
    kb_apply_report(self->request, "Running %s: %s", title, command);
    const char *argv[] = {"sh", "-c", command, NULL};
    return run(self, title, (kb_program_command){.argv = argv}, err);
}

static int build(kb_proof *self, kb_error *err)
{
    return run_shell(self, "the build command", self->request->build, err);
}

static int verify(kb_proof *self, kb_error *err)
{
    return run_shell(self, "the verify command", self->request->verify, err);
}

static int run_program(kb_proof *self, kb_error *err)
{
    const kb_apply_request *request = self->request;
    kb_apply_report(request, "Running the program, to compare the new outputs with the old");
    self->result->runs++;
    kb_program_command command = {request->command, request->command_folder,
                                  .limit_s = request->run_limit_s};
    return run(self, "the program", command, err);
}

static bool is_chosen(const kb_proof *self, size_t index, size_t only)
{
    return kb_proof_has(self, index) && (only == EVERY_EDIT || index == only);
}

/* The last edit comes out first, since two edits may lie next to each other in one file. */
static int take_all_out(kb_proof *self, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = self->result->applied.count; i-- > 0;) {
        kb_error conflict;
        if (kb_edit_take_out(&self->edits[i], &conflict) != KB_OK)
            status = kb_fail(err, KB_EIO, "%s", conflict.message);
    }
    return status;
}

static int set_files(kb_proof *self, size_t only, stage kind, kb_error *err)
{
    int status = take_all_out(self, err);
    for (size_t i = 0; status == KB_OK && i < self->result->applied.count; i++) {
        if (!is_chosen(self, i, only))
            continue;
        kb_edit *edit = &self->edits[i];
        /* Where several answers are right, the original's says nothing of the candidate's. */
        edit->needs.compares = kind == COMPARE && !edit->saved->task->verify.text;
        status = kb_edit_put_in(edit, err);
        self->has_written |= status == KB_OK;
    }
    return status;
}

static void read_calls(kb_proof *self, size_t only)
{
    kb_buffer log = kb_proof_read_log(self);
    for (size_t i = 0; i < self->result->applied.count; i++) {
        kb_applied *applied = &self->result->applied.items[i];
        if (!is_chosen(self, i, only) || !kb_edit_logs_calls(&self->edits[i]))
            continue;
        kb_call_counts_free(&applied->calls);
        applied->calls = kb_call_log_count((kb_span){log.data, log.size}, self->edits[i].key.text);
        applied->has_calls = true;
        if (applied->calls.difference)
            applied->why_not = kb_format("in the program, %s", applied->calls.difference);
    }
    kb_buffer_free(&log);
}

static int attempt(kb_proof *self, size_t only, stage kind, kb_error *err)
{
    const kb_apply_request *request = self->request;
    int status = set_files(self, only, kind, err);
    if (status == KB_OK)
        status = build(self, err);
    if (status != KB_OK)
        return status;
    status = kind == COMPARE ? run_program(self, err) : verify(self, err);
    if (kind == COMPARE || (request->verify && !request->command))
        read_calls(self, only);
    return status;
}

static int try_each_alone(kb_proof *self, stage kind, kb_error *err)
{
    for (size_t i = 0; i < self->result->applied.count; i++) {
        if (!kb_proof_has(self, i))
            continue;
        kb_apply_report(self->request, "Trying %s alone", self->edits[i].kernel);
        int status = attempt(self, i, kind, err);
        if (status == KB_EVENDOR)
            kb_proof_drop(self, i, err->message);
        else if (status != KB_OK)
            return status;
    }
    return KB_OK;
}

/* Drops the changes with which the stage fails. */
static int pass(kb_proof *self, stage kind, kb_error *err)
{
    size_t count = kb_proof_count(self);
    int status = count > 0 ? attempt(self, EVERY_EDIT, kind, err) : KB_OK;
    if (status == KB_EVENDOR && count > 1) {
        status = try_each_alone(self, kind, err);
        if (status == KB_OK && kb_proof_count(self) > 0)
            status = attempt(self, EVERY_EDIT, kind, err);
    }
    if (status != KB_EVENDOR)
        return status;
    kb_proof_drop_all(self, err->message);
    return KB_OK;
}

/* The stage is repeated if a change may now take calls that it had to leave to the original. */
static int pass_and_widen(kb_proof *self, stage kind, kb_error *err)
{
    int status = pass(self, kind, err);
    bool is_any_wider = false;
    for (size_t i = 0; status == KB_OK && i < self->result->applied.count; i++) {
        bool is_wider = false;
        if (kb_proof_has(self, i))
            status = kb_edit_check_further(&is_wider, &self->edits[i],
                                           &self->result->applied.items[i].calls, err);
        is_any_wider |= is_wider;
    }
    return status == KB_OK && is_any_wider ? pass(self, kind, err) : status;
}

static void drop_those_that_never_ran(kb_proof *self)
{
    KB_EACH (applied, self->result->applied) {
        if (applied->why_not || applied->calls.faster > 0)
            continue;
        if (applied->calls.objection)
            applied->why_not = kb_format("the program ran the original in every call, because %s",
                                         applied->calls.objection);
        else
            applied->why_not =
                kb_format("the program never reached the faster kernel%s",
                          self->request->build ? ", perhaps because --build does not rebuild it"
                                               : ", perhaps because it needs a --build command");
    }
}

/* What remains of several changes has not yet been built, tested or timed by itself. */
static int keep_the_faster(kb_proof *self, kb_error *err)
{
    size_t count = kb_proof_count(self);
    int status = count > 0 ? kb_proof_time(self, true, err) : KB_OK;
    if (status != KB_OK || kb_proof_count(self) == count)
        return status;
    status = pass(self, VERIFY, err);
    return status == KB_OK && kb_proof_count(self) > 0 ? kb_proof_time(self, false, err) : status;
}

static int run_stages(kb_proof *self, kb_error *err)
{
    if (!self->request->command)
        return pass_and_widen(self, VERIFY, err);
    int status = pass_and_widen(self, COMPARE, err);
    if (status != KB_OK)
        return status;
    drop_those_that_never_ran(self);
    status = pass(self, VERIFY, err);
    return status == KB_OK && self->request->rounds > 0 ? keep_the_faster(self, err) : status;
}

/* Without another build, the program would still hold the kernels that failed. */
static int give_up(kb_proof *self, int status, kb_error *err)
{
    if (status != KB_OK)
        kb_proof_drop_all(self, err->message);
    if (take_all_out(self, err) != KB_OK)
        return kb_fail(err, KB_EIO, ", and the change is still in your files: %s", err->message);
    if (!self->has_written)
        return kb_fail(err, status, "%s", "");
    int rebuilt = status == KB_ECLOSED ? KB_ECLOSED : build(self, err);
    const char *advice = rebuilt == KB_EVENDOR ? "; the build fails without the change too"
                                               : "; build your program again";
    return kb_fail(err, status == KB_OK ? KB_EVENDOR : status, "; your files are as they were%s",
                   rebuilt == KB_OK || !self->request->build ? "" : advice);
}

static void announce(const kb_proof *self)
{
    const kb_apply_request *request = self->request;
    char *command = kb_program_describe(request->command);
    size_t count = kb_proof_count(self);
    kb_apply_report(
        request, "The program will run %s if all goes well, and at most %zu times: %s",
        kb_label_counted((int64_t)kb_apply_usual_runs(request, count), "time", "times").text,
        kb_apply_most_runs(request, count), command);
    if (request->run_limit_s > 0)
        kb_apply_report(request, "Each run is stopped after %g s.", request->run_limit_s);
    else
        kb_apply_report(request, "To stop each run after some time, add --run-limit.");
    free(command);
}

static int undo(kb_proof *self, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = self->result->applied.count; status == KB_OK && i-- > 0;)
        status = kb_proof_has(self, i) ? kb_edit_put_in(&self->edits[i], err) : KB_OK;
    if (status == KB_OK)
        status = build(self, err);
    return status == KB_OK ? verify(self, err) : status;
}

int kb_proof_run(kb_proof *proof, kb_error *err)
{
    const kb_apply_request *request = proof->request;
    if (request->is_undo)
        return undo(proof, err);
    if (request->command)
        announce(proof);
    int status = run_stages(proof, err);
    return status == KB_OK && kb_proof_count(proof) > 0 ? KB_OK : give_up(proof, status, err);
}

/* With several changes, a round also has a version without each of them. */
size_t kb_apply_usual_runs(const kb_apply_request *request, size_t changes)
{
    return 1 + request->rounds * (changes > 1 ? changes + 2 : 2);
}

size_t kb_apply_most_runs(const kb_apply_request *request, size_t changes)
{
    size_t to_compare = changes > 1 ? changes + 2 : 1;
    size_t to_time_again = changes > 1 ? 2 * request->rounds : 0;
    return kb_apply_usual_runs(request, changes) - 1 + 2 * to_compare + to_time_again;
}
