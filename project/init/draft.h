/* Drafts a task for a function in a user's project. Whatever neither the text nor a run settles is
 * a guess, and marked as one. */
#ifndef KB_PROJECT_INIT_DRAFT_H
#define KB_PROJECT_INIT_DRAFT_H

#include "base/error.h"
#include "spec/task/usage.h"

typedef struct {
    const char *source;
    const char *file;   /* The name by which the task refers to the source. */
    const char *copy;   /* The name for the kernel's copy with //@ lines, should it need one. */
    const char *entry;  /* The function to take; NULL to choose. */
    const char *path;   /* The source's real path. If it is NULL, no other file is read. */
    const char *origin; /* The name for the record of where the copy came from. */
    const kb_watcher *watcher; /* NULL to go by the text alone. */

    /* These two are for `capture`, and may be NULL. */
    const char *task_path; /* The task's absolute path, if it does not lie beside the source. */
    const kb_words *template_arguments; /* They replace those of the launch in the text. */

    /* The buffers will be filled from a running program, so a struct that a task cannot describe
     * may pass as plain bytes. */
    bool has_real_data;

    /* The task gets only sizes that a search has found, and at which every block was watched. They
     * are smaller and odder than the usual ones, so this is for when those have failed. */
    bool lists_sizes;
} kb_draft_request;

typedef struct {
    char *function;
    char *task;
    char *copy; /* These two are NULL unless the function is a bare kernel. */
    char *origin;
    char *missing_header; /* One that the source includes and that was not found; or NULL. */
    bool was_watched;     /* The function could be compiled for the watcher. */
} kb_draft;

/* Release *out even after a failure. */
int kb_draft_make(kb_draft *out, const kb_draft_request *request, kb_error *err);
void kb_draft_free(kb_draft *draft);

#endif
