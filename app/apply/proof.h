/* Builds, runs and times the user's program with its changes, and takes out those that fail. */
#ifndef KB_APP_APPLY_PROOF_H
#define KB_APP_APPLY_PROOF_H

#include "app/apply/edit.h"

typedef struct {
    const kb_apply_request *request;
    kb_apply_result *result;
    kb_edit *edits;   /* One for each entry of the result. Those with a why_not take no part. */
    char *log_path;   /* In a temporary folder. */
    bool is_endless;  /* The program has reached the limit. */
    bool has_written; /* The user's files have been changed at some time. */
} kb_proof;

/* Puts the edits in, and leaves only those that pass. If none does, it fails with a message that
 * is meant to follow the edits' own reasons. */
int kb_proof_run(kb_proof *proof, kb_error *err);

/* The rest is for its own two files. */

bool kb_proof_has(const kb_proof *proof, size_t index); /* Whether the edit still takes part. */
size_t kb_proof_count(const kb_proof *proof);
void kb_proof_drop(kb_proof *proof, size_t index, const char *reason); /* The first reason stays. */
void kb_proof_drop_all(kb_proof *proof, const char *reason);

/* The variables for one run, which begins a new log. Free the strings with kb_words_free(). */
kb_words kb_proof_environment(const kb_proof *proof, const char *originals, bool logs);
kb_buffer kb_proof_read_log(const kb_proof *proof);

/* Times the program, and drops the changes that do not make it faster. With `each` it judges every
 * change by itself, and else only all of them together. */
int kb_proof_time(kb_proof *proof, bool each, kb_error *err);

#endif
