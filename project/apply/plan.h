/* Works out how the user's files have to change in order to use a candidate. */
#ifndef KB_PROJECT_APPLY_PLAN_H
#define KB_PROJECT_APPLY_PLAN_H

#include "project/apply/fast_path.h"

typedef struct {
    kb_changed_file *file; /* The one that defines the kernel. It belongs to the change. */
    const char *folder;    /* The task's, from which its origin names the other files. */
    bool is_alone;         /* The file is the session's copy, so no other file is read. */

    /* A file that holds a kernel in the task's own form may then hold any version of it. */
    bool may_differ;
    kb_proof_needs needs;
} kb_apply_target;

/* Sets the texts of the change's files, and writes nothing. KB_EBUSY means that the files have a
 * candidate already. */
int kb_change_plan(kb_project_change *change, const kb_apply_target *target, const kb_export *what,
                   kb_error *err);

/* kb_change_plan() calls one of these two. The first is for a Python file and for a file with
 * //@ launch lines, where the candidate takes the kernel's place. The second is for a program,
 * which keeps its kernel and gains the candidate. */
int kb_plan_replacement(const kb_apply_target *target, const kb_export *what,
                        const kb_kernel *start, kb_error *err);
int kb_plan_addition(const kb_project *project, const kb_export *what, const kb_kernel *original,
                     const kb_proof_needs *needs, kb_error *err);

/* Redirects the file's launches of a kernel to a host function that takes the grid, the block, the
 * shared bytes and the stream first. Gives their number. */
size_t kb_launches_redirect(kb_file_edits *edits, const kb_project_file *source, kb_span kernel,
                            const char *function);

#endif
