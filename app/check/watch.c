/* `check --watch`. It looks at the files' times and sizes a few times a second, since that also
 * works over NFS, and with editors that save by renaming. */
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "app/check/check.h"
#include "app/options.h"
#include "app/print.h"
#include "app/stop.h"
#include "base/file.h"
#include "base/hash.h"

enum {
    LOOKING_MILLISECONDS = 100
};

typedef struct {
    const kb_check_request *request;
    kb_check_input input; /* Its task is the one that the checker has. */
    kb_checker checker;
    kb_checked *last_correct; /* Both have an item for each file. */
    uint64_t *judged;         /* The hash of the source that was judged last. */
} watcher;

static uint64_t add_stamp(uint64_t hash, const char *path)
{
    struct stat facts = {0};
    stat(path, &facts);
    int64_t numbers[] = {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_size,
                         (int64_t)facts.st_ino};
    return kb_hash(numbers, sizeof numbers, hash);
}

/* It changes with any of the files, of their headers or of the task's own files. */
static uint64_t stamp_of(const watcher *self)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < self->request->file_count; i++)
        hash = add_stamp(hash, self->request->files[i]);
    const kb_task *task = self->input.task;
    hash = add_stamp(hash, task->path);
    KB_EACH (file, task->files) {
        char *path = kb_path_join(task->folder ? task->folder : "/", file->name);
        hash = add_stamp(hash, path);
        free(path);
    }
    return hash;
}

/* It gives false if the program is to end, or if nobody reads its output any more. */
static bool pause_briefly(void)
{
    struct pollfd watched[] = {{.fd = kb_stop_descriptor(), .events = POLLIN},
                               {.fd = STDOUT_FILENO}};
    return poll(watched, KB_COUNT(watched), LOOKING_MILLISECONDS) <= 0;
}

/* An editor may write a file in pieces, so a change counts once it has held for one look. */
static bool await_change(const watcher *self, uint64_t *stamp)
{
    for (uint64_t previous = *stamp; pause_briefly();) {
        uint64_t now = stamp_of(self);
        if (now != *stamp && now == previous) {
            *stamp = now;
            return true;
        }
        previous = now;
    }
    return false;
}

static void print_progress(const kb_checked *now, const kb_checked *last)
{
    const kb_profile *before = last->result->report.details.profile;
    const kb_profile *after = now->result->report.details.profile;
    if (isfinite(now->result->gain))
        kb_print(stdout, "against the last correct version: %sx its speed (it took %s)\n",
                 kb_label_ratio(now->result->gain).text,
                 kb_label_time(now->result->rival.verdict.time_us).text);
    if (!kb_profile_has_diagnosis(before) || !kb_profile_has_diagnosis(after))
        return;
    kb_buffer change = {0};
    kb_findings_describe_change(&change, &before->findings, &after->findings);
    kb_print(stdout, "findings since then: %s\n", change.data);
    kb_buffer_free(&change);
}

static void present(const watcher *self, const kb_checked *now, const kb_checked *last)
{
    if (kb_setting_flag(self->request->settings, &kb_option_json)) {
        cJSON *object = kb_checked_to_json(now, &self->checker);
        kb_json_add_number(object, "speedup_over_last", last ? now->result->gain : NAN);
        kb_print_json(object);
        return;
    }
    char clock[16] = "";
    struct tm parts;
    strftime(clock, sizeof clock, "%H:%M:%S", localtime_r(&(time_t){time(NULL)}, &parts));
    kb_print(stdout, "\n%s  ", clock);
    kb_checked_print(now, &self->checker);
    if (last && kb_checked_is_correct(now))
        print_progress(now, last);
}

static int judge_if_new(watcher *self, size_t index, kb_error *err)
{
    const char *source = self->input.sources.items[index];
    if (self->judged[index] == kb_hash_text(source, 0))
        return KB_OK;
    kb_checked *kept = &self->last_correct[index];
    const kb_checked *last = kept->result ? kept : NULL;
    kb_checked now;
    int status =
        kb_checker_judge(&now, &self->checker, self->request->files[index], source, last, err);
    if (status == KB_OK) {
        self->judged[index] = kb_hash_text(source, 0);
        present(self, &now, last);
        fflush(stdout);
    }
    if (status == KB_OK && kb_checked_is_correct(&now)) {
        kb_checked_free(kept);
        *kept = now;
    } else {
        kb_checked_free(&now);
    }
    return status;
}

static uint64_t hash_of_files(const kb_task *task)
{
    uint64_t hash = 0;
    KB_EACH (file, task->files)
        hash = kb_hash(file->data, file->size, kb_hash_text(file->name, hash));
    return hash;
}

static void forget_versions(watcher *self)
{
    for (size_t i = 0; i < self->request->file_count; i++) {
        kb_checked_free(&self->last_correct[i]);
        self->judged[i] = 0;
    }
}

/* The device stays open unless the task or a header has changed. An earlier version would then be
 * compiled with the new header, so it is no rival any more. */
static int read_again(watcher *self, kb_error *err)
{
    kb_check_input fresh;
    int status = kb_check_input_read(&fresh, self->request, err);
    kb_check_input old = self->input;
    if (status != KB_OK) {
        old = fresh;
    } else if (self->checker.evaluator && hash_of_files(fresh.task) == hash_of_files(old.task)) {
        self->input.sources = fresh.sources;
        old.task = fresh.task;
    } else {
        kb_checker_close(&self->checker);
        forget_versions(self);
        self->input = fresh;
        status = kb_checker_open(&self->checker, self->request, &fresh, err);
    }
    kb_check_input_free(&old);
    return status;
}

static int judge_new_versions(watcher *self, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->request->file_count; i++)
        status = judge_if_new(self, i, err);
    return status;
}

/* A mistake in one save is only reported, since the next may mend it. */
static void follow_changes(watcher *self, uint64_t stamp)
{
    kb_print(stderr, "Watching for changes; press Ctrl-C to stop.\n");
    while (await_change(self, &stamp)) {
        kb_error err;
        int status = read_again(self, &err);
        if (status == KB_OK)
            status = judge_new_versions(self, &err);
        if (status != KB_OK && status != KB_ECLOSED)
            kb_print(stderr, "kbench-tui: %s\n", err.message);
    }
}

int kb_check_watch(const kb_check_request *request, kb_error *err)
{
    watcher self = {
        .request = request,
        .last_correct = kb_alloc(request->file_count, sizeof(kb_checked)),
        .judged = kb_alloc(request->file_count, sizeof(uint64_t)),
    };
    int status = read_again(&self, err);
    if (status == KB_OK)
        status = judge_new_versions(&self, err);
    /* No stamp is 0, so the files are read once more, in case one was saved meanwhile. */
    if (status == KB_OK)
        follow_changes(&self, 0);
    kb_checker_close(&self.checker);
    forget_versions(&self);
    kb_check_input_free(&self.input);
    free(self.last_correct);
    free(self.judged);
    return status;
}
