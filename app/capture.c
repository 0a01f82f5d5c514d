#include "app/capture.h"

#include <math.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "app/trust.h"
#include "app/try_task.h"
#include "base/file.h"
#include "core/options.h"
#include "project/capture/first_pass.h"
#include "project/capture/folder.h"
#include "project/capture/hot.h"
#include "spec/data/stored.h"

#define LEAST_SHARE 0.01
#define RECORDING_FOLDER ".recording"

/* A kernel that is to get a task. It is settled once it has one, or a reason for having none. */
typedef struct {
    kb_ranked_kernel *ranked;
    char *folder;
    kb_hot_kernel hot;
} candidate;

typedef struct {
    const kb_capture_request *request;
    kb_kernel_ranking *ranking;
    kb_program_command command;
    char *folder; /* These two are absolute. */
    char *data_folder;
    kb_program_survey survey;
    kb_boundaries boundaries;
    KB_ARRAY(candidate) candidates;
    int runs;
} capture;

static void report(const capture *self, char *line)
{
    const kb_capture_request *request = self->request;
    if (request->report)
        request->report(line, self->ranking->kernels.count > 0 ? self->ranking : NULL,
                        request->payload);
    free(line);
}

static bool is_open(const candidate *each)
{
    return !each->ranked->task && !each->ranked->why_not;
}

static void give_up(const capture *self, const candidate *each, const char *reason)
{
    kb_captured_task_remove(each->folder);
    each->ranked->why_not = kb_format("%.600s", reason);
    report(self, kb_format("%s gets no task", each->ranked->name));
}

static int check_cancelled(const capture *self, kb_error *err)
{
    const atomic_bool *cancel = self->request->cancel;
    return cancel && atomic_load(cancel) ? kb_fail(err, KB_ECLOSED, "the capture was stopped")
                                         : KB_OK;
}

static int run_program(kb_program_survey *out, capture *self, kb_watch_pass pass,
                       const char *work_folder, kb_error *err)
{
    kb_program_outcome outcome;
    self->runs++;
    int status = kb_watch_program(out, &outcome, &self->command, pass, work_folder, err);
    if (status == KB_OK)
        status = kb_program_check(&outcome, &self->command, err);
    if (status == KB_OK && pass == KB_PASS_SURVEY)
        *self->ranking = kb_rank_kernels(out, &outcome, &self->command);
    kb_buffer_free(&outcome.output);
    return status;
}

static kb_words list_of(const kb_settings *settings, const kb_option *option)
{
    kb_words words = {0};
    const char *text = kb_setting_string(settings, option);
    kb_span rest = kb_span_of(text ? text : "");
    for (kb_span line; kb_span_next_line(&line, &rest);)
        KB_PUSH(words, kb_span_dup(line));
    return words;
}

static bool is_called(const kb_ranked_kernel *kernel, const char *name)
{
    char *plain = kb_plain_kernel_name(kernel->name);
    bool matches = strcmp(name, plain) == 0 || strcmp(name, kernel->name) == 0 ||
                   strcmp(name, kernel->symbol) == 0;
    free(plain);
    return matches;
}

static int check_names(const kb_kernel_ranking *ranking, const kb_words *names, kb_error *err)
{
    KB_EACH (name, *names) {
        kb_speller speller = {.word = kb_span_of(*name)};
        bool is_known = false;
        KB_EACH (kernel, ranking->kernels) {
            is_known |= is_called(kernel, *name);
            kb_speller_offer(&speller, kernel->name);
        }
        if (!is_known)
            return kb_fail(err, KB_EINPUT, "the program ran no kernel called '%s'%s", *name,
                           kb_speller_hint(&speller).text);
    }
    return KB_OK;
}

/* The result is NULL for a kernel that is to be captured. The caller frees it. */
static char *reason_to_skip(const capture *self, const kb_ranked_kernel *kernel,
                            const kb_words *names)
{
    KB_EACH (name, *names) {
        if (is_called(kernel, *name))
            return NULL;
    }
    int64_t top = kb_setting_integer(self->request->settings, &kb_option_top);
    if (kernel->library)
        return kb_format("it belongs to %s", kernel->library);
    if (names->count > 0)
        return kb_strdup("--kernel does not name it");
    if ((int64_t)self->candidates.count >= top)
        return kb_format("it is not among the top %d", (int)top);
    if (kernel->share < LEAST_SHARE && self->candidates.count > 0)
        return kb_strdup("it takes under 1% of the time");
    return NULL;
}

static void add_candidate(capture *self, kb_ranked_kernel *kernel, kb_words *taken)
{
    char *plain = kb_plain_kernel_name(kernel->name);
    candidate added = {kernel, kb_capture_name_task(self->folder, plain, taken), {0}};
    free(plain);
    added.hot.survey = &self->survey;
    added.hot.boundaries = &self->boundaries;
    added.hot.kernel =
        kb_survey_find(&self->survey, kb_fact_hash(kernel->symbol, strlen(kernel->symbol), 0));
    added.hot.name = kernel->name;
    added.hot.folder = added.folder;
    KB_PUSH(self->candidates, added);
}

static int choose_candidates(capture *self, kb_error *err)
{
    kb_words names = list_of(self->request->settings, &kb_option_kernel);
    kb_words taken = {0};
    int status = check_names(self->ranking, &names, err);
    if (status == KB_OK)
        status = kb_capture_clear_folder(self->folder, err);
    for (size_t i = 0; status == KB_OK && i < self->ranking->kernels.count; i++) {
        kb_ranked_kernel *kernel = &self->ranking->kernels.items[i];
        kernel->why_not = reason_to_skip(self, kernel, &names);
        if (!kernel->why_not)
            add_candidate(self, kernel, &taken);
    }
    kb_words_free(&taken);
    kb_words_free(&names);
    return status;
}

static void read_sources(capture *self, const char *work_folder)
{
    kb_words folders = list_of(self->request->settings, &kb_option_source);
    self->boundaries = kb_boundaries_of(&self->survey);
    KB_EACH (each, self->candidates) {
        report(self, kb_format("reading the source of %s", each->ranked->name));
        kb_error reason;
        if (kb_hot_read(&each->hot, work_folder, self->ranking->folder, &folders, &reason) == KB_OK)
            kb_hot_fit(&each->hot);
        else
            give_up(self, each, reason.message);
    }
    kb_words_free(&folders);
}

static int rank(capture *self, kb_error *err)
{
    char *work_folder;
    int status = kb_folder_make_temporary(&work_folder, err);
    if (status != KB_OK)
        return status;
    report(self, kb_format("run 1 of at most %d: timing the kernels", KB_CAPTURE_MOST_RUNS));
    status = run_program(&self->survey, self, KB_PASS_SURVEY, work_folder, err);
    if (status == KB_OK && self->ranking->kernels.count == 0)
        status = kb_explain_no_kernels(&self->survey, &self->command, err);
    if (status == KB_OK)
        status = choose_candidates(self, err);
    if (status == KB_OK)
        read_sources(self, work_folder);
    kb_folder_remove(work_folder);
    free(work_folder);
    return status;
}

static double free_bytes(const char *folder)
{
    struct statvfs info;
    return statvfs(folder, &info) == 0 ? (double)info.f_bavail * (double)info.f_frsize : INFINITY;
}

/* Gives the bytes that the orders will write. */
static double plan(kb_record_orders *orders, capture *self)
{
    double room = 0.95 * free_bytes(self->folder);
    double bytes = 0;
    KB_EACH (each, self->candidates) {
        kb_error reason;
        if (!is_open(each))
            continue;
        int status = kb_hot_choose(&each->hot, self->ranking->was_stopped, &reason);
        double needed = status == KB_OK ? (double)kb_hot_recording_bytes(&each->hot) : 0;
        if (bytes + needed > room)
            status = kb_fail(&reason, KB_EINPUT, "recording it takes %s, and its disk has %s left",
                             kb_label_bytes(needed).text, kb_label_bytes(room - bytes).text);
        if (status != KB_OK) {
            give_up(self, each, reason.message);
            continue;
        }
        bytes += needed;
        kb_hot_order(orders, &each->hot);
    }
    return bytes;
}

/* KB_EINPUT if the task fails, and KB_EUNSUPPORTED if no other recording could mend that. */
static int try_task(const capture *self, const candidate *each, const kb_task_manner *manner,
                    kb_error *err)
{
    int status = kb_hot_write(&each->hot, manner, err);
    if (status != KB_OK)
        return status == KB_EINPUT ? KB_EUNSUPPORTED : status;
    kb_task_trial trial;
    status = kb_try_task(&trial, each->folder, self->request->settings, err);
    /* A message may begin with a line of the task, which will be gone when the user reads it. */
    const char *after_place =
        status == KB_EINPUT && kb_span_starts(kb_span_of(err->message), each->folder)
            ? strstr(err->message + strlen(each->folder), ": ")
            : NULL;
    if (after_place)
        kb_error_set(err, status, "%s", after_place + 2);
    if (status == KB_OK && !trial.device)
        status = kb_fail(err, KB_EUNSUPPORTED, "it cannot be checked here: %s", trial.why_not_run);
    else if (status == KB_EINPUT &&
             (strstr(err->message, "(compile)") || strstr(err->message, "(invalid)")))
        status = kb_fail(err, KB_EUNSUPPORTED, "its source does not build alone: %s", err->message);
    else if (status == KB_EINPUT && strstr(err->message, "do not fit the memory"))
        status = kb_fail(err, KB_EUNSUPPORTED, "%s", err->message);
    else if (status == KB_EINPUT)
        kb_error_set(err, status, "its task fails the checks: %s", err->message);
    kb_task_trial_free(&trial);
    return status;
}

static int try_until_settled(const capture *self, candidate *each, kb_task_manner *manner,
                             kb_error *err)
{
    int status = try_task(self, each, manner, err);
    while (status == KB_EINPUT && check_cancelled(self, &(kb_error){0}) == KB_OK) {
        if (!kb_hot_heed(&each->hot, err->message)) {
            if (manner->reads_outputs || !kb_hot_can_read_outputs(&each->hot))
                break;
            manner->reads_outputs = true;
        }
        status = try_task(self, each, manner, err);
    }
    return status;
}

/* The program's outputs have served their purpose, so the final task does not name them. */
static int accept_task(const capture *self, const candidate *each, kb_task_manner manner,
                       kb_error *err)
{
    manner.expects_outputs = false;
    kb_task *task = NULL;
    int status = kb_hot_write(&each->hot, &manner, err);
    if (status == KB_OK)
        status = kb_task_open(&task, each->folder, err);
    if (status == KB_OK) {
        kb_trust_grant_build(task);
        kb_trust_grant_code(task);
        each->ranked->task = kb_path_join(kb_path_name(each->folder), KB_TASK_FILE);
        report(self, kb_format("%s has a task", each->ranked->name));
    }
    kb_task_free(task);
    return status;
}

/* A kernel that fails on a narrow recording stays open, for a wide one. */
static int settle(const capture *self, candidate *each, const kb_program_survey *recording,
                  const char *work_folder, kb_error *err)
{
    report(self, kb_format("checking %s against the program's outputs", each->ranked->name));
    kb_task_manner manner = {
        .precision = kb_setting_string(self->request->settings, &kb_option_precision),
        .expects_outputs = true,
    };
    int status = kb_hot_collect(&each->hot, recording, work_folder, self->data_folder, err);
    status = status == KB_EINPUT ? KB_EUNSUPPORTED : status;
    if (status == KB_OK)
        status = try_until_settled(self, each, &manner, err);
    if (status == KB_OK)
        return accept_task(self, each, manner, err);
    if (check_cancelled(self, err) != KB_OK)
        return KB_ECLOSED;
    if (status == KB_EINPUT && !each->hot.is_wide && kb_hot_widen(&each->hot))
        report(self, kb_format("%s may reach more memory than was recorded: %.400s",
                               each->ranked->name, err->message));
    else if (status == KB_EINPUT || status == KB_EUNSUPPORTED)
        give_up(self, each, err->message);
    else
        return status;
    return KB_OK;
}

static int carry_out(capture *self, const kb_record_orders *orders, const char *work_folder,
                     kb_error *err)
{
    char *path = kb_path_join(work_folder, KB_ORDERS_FILE);
    kb_span content = {(const char *)orders->items, orders->count * sizeof *orders->items};
    int status = kb_folder_make(work_folder, err);
    if (status == KB_OK)
        status = kb_folder_make(self->data_folder, err);
    if (status == KB_OK)
        status = kb_file_write(path, content, err);
    free(path);
    kb_program_survey recording = {0};
    if (status == KB_OK)
        status = run_program(&recording, self, KB_PASS_RECORD, work_folder, err);
    KB_EACH (each, self->candidates) {
        if (status == KB_OK && is_open(each))
            status = settle(self, each, &recording, work_folder, err);
    }
    kb_survey_free(&recording);
    return status;
}

static int record(capture *self, kb_error *err)
{
    kb_record_orders orders = {0};
    double bytes = plan(&orders, self);
    int status = check_cancelled(self, err);
    if (status == KB_OK && orders.count > 0) {
        report(self, kb_format("run %d of at most %d: recording %s, which takes up to %s in %s",
                               self->runs + 1, KB_CAPTURE_MOST_RUNS,
                               kb_label_counted((int64_t)orders.count, "launch", "launches").text,
                               kb_label_bytes(bytes).text, self->request->folder));
        char *work_folder = kb_path_join(self->folder, RECORDING_FOLDER);
        kb_folder_remove(work_folder);
        status = carry_out(self, &orders, work_folder, err);
        kb_folder_remove(work_folder);
        free(work_folder);
    }
    free(orders.items);
    return status;
}

static int finish(const capture *self, kb_error *err)
{
    kb_trust_grant_program(self->ranking);
    if (kb_path_exists(self->data_folder))
        kb_stored_remember_folder(self->data_folder);
    return kb_kernel_ranking_write(self->ranking, self->folder, err);
}

int kb_capture(kb_kernel_ranking *out, const kb_capture_request *request, kb_error *err)
{
    *out = (kb_kernel_ranking){0};
    bool is_new = !kb_path_exists(request->folder);
    if (kb_folder_make(request->folder, err) != KB_OK)
        return KB_EINPUT;
    double limit_s = kb_setting_real(request->settings, &kb_option_run_limit);
    capture self = {
        .request = request,
        .ranking = out,
        .command = {request->argv, .limit_s = limit_s > 0 ? limit_s : 0, .cancel = request->cancel},
        .folder = kb_path_absolute(request->folder),
    };
    self.data_folder = kb_path_join(self.folder, KB_DATA_FOLDER);
    int status = rank(&self, err);
    bool has_cleared = status == KB_OK;
    for (int run = 1; status == KB_OK && run < KB_CAPTURE_MOST_RUNS; run++)
        status = record(&self, err);
    KB_EACH (each, self.candidates) {
        if (is_open(each))
            kb_captured_task_remove(each->folder);
        kb_hot_free(&each->hot);
        free(each->folder);
    }
    if (has_cleared)
        kb_capture_prune_data(self.folder, out);
    if (status == KB_OK)
        status = finish(&self, err);
    if (status != KB_OK && is_new)
        rmdir(self.folder);
    free(self.candidates.items);
    free(self.boundaries.items);
    kb_survey_free(&self.survey);
    free(self.data_folder);
    free(self.folder);
    return status;
}
