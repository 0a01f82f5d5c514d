/* The work of `check`: it judges kernel files without a search, and prints what it finds. */
#ifndef KB_APP_CHECK_CHECK_H
#define KB_APP_CHECK_CHECK_H

#include "core/ports/evaluator.h"

/* All of it is borrowed. */
typedef struct {
    const char *task;
    const char *const *files;
    size_t file_count;
    const char *config;
    const char *sizes;    /* As --size has them; NULL for the task's own. */
    double least_speedup; /* NaN for none. */
    const kb_settings *settings;
} kb_check_request;

/* Judges each file once. It fails if any was rejected or was too slow, and then has no message for
 * what a verdict has explained already. */
int kb_check_files(const kb_check_request *request, kb_error *err);

/* Judges each file now and after every change, until the program is asked to end. */
int kb_check_watch(const kb_check_request *request, kb_error *err);

/* The rest is shared by the files of this folder. */

/* The task with the files' headers in it, and the files' sources. Empty when zeroed. */
typedef struct {
    kb_task *task;
    kb_words sources;
} kb_check_input;

int kb_check_input_read(kb_check_input *out, const kb_check_request *request, kb_error *err);
void kb_check_input_free(kb_check_input *input);

typedef struct {
    const kb_check_request *request;
    const kb_task *task;
    kb_queue *inbox;
    kb_evaluator *evaluator;
} kb_checker;

/* Close it even after a failure. It may then be opened again. */
int kb_checker_open(kb_checker *out, const kb_check_request *request, const kb_check_input *input,
                    kb_error *err);
void kb_checker_close(kb_checker *checker);

/* One version of one file. Empty when zeroed. */
typedef struct {
    const char *file; /* Borrowed. */
    char *source;
    kb_result *result;
    double speedup; /* Over the task's start; NaN if unknown. */
} kb_checked;

/* Times it in alternation with the rival, or with the task's start if that is NULL. Free *out in
 * any case. */
int kb_checker_judge(kb_checked *out, const kb_checker *checker, const char *file,
                     const char *source, const kb_checked *rival, kb_error *err);
void kb_checked_free(kb_checked *checked);
bool kb_checked_is_correct(const kb_checked *checked);

void kb_checked_print(const kb_checked *checked, const kb_checker *checker);
cJSON *kb_checked_to_json(const kb_checked *checked, const kb_checker *checker);

#endif
