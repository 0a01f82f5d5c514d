/* One session's change to the user's files, which can be put in and taken out any number of times.
 * Each time the files are read afresh, so the user's own edits are never overwritten. */
#ifndef KB_APP_APPLY_EDIT_H
#define KB_APP_APPLY_EDIT_H

#include "app/apply/apply.h"
#include "project/apply/plan.h"

typedef struct {
    const kb_saved *saved;
    const kb_apply_request *request;
    bool is_own;  /* This user has run the task, so the paths in it are their own. */
    char *folder; /* The task's. */
    kb_export what;
    char *kernel; /* Its name. */
    kb_label key; /* See kb_change_key(). */

    kb_proof_needs needs;
    kb_buffer further_sizes; /* One on each line. The candidate has passed a check at each. */
    kb_task *aligned_task;   /* The task with less alignment, which it has passed too; or NULL. */
    kb_task *wider_task;     /* The task with both; NULL while there are no further sizes. */

    /* The rest is from the last plan. */
    kb_project_change change;
    kb_changed_file *file; /* The kernel's. */
    char *record_path;
    cJSON *earlier; /* The record of the last apply to this kernel, or NULL. */
    kb_buffer notices;
    bool is_written;
} kb_edit;

/* Makes a first plan, which may be to undo. `home` is the task's folder if that is certain, or
 * NULL. Release *out even after a failure. */
int kb_edit_open(kb_edit *out, const kb_saved *saved, const kb_apply_request *request,
                 const char *home, kb_error *err);
void kb_edit_free(kb_edit *edit);

bool kb_edit_changes_the_original(const kb_edit *edit);
bool kb_edit_logs_calls(const kb_edit *edit); /* It can then be turned off for a run, too. */

/* Plans again and writes. The edit must not be in the files. */
int kb_edit_put_in(kb_edit *edit, kb_error *err);
int kb_edit_take_out(kb_edit *edit, kb_error *err); /* Does nothing unless it is in. */

/* Checks the candidate for calls that the program made and the search did not cover, so that the
 * next plan accepts them. *is_wider tells whether any passed. It fails only if it is stopped. */
int kb_edit_check_further(bool *is_wider, kb_edit *edit, kb_call_counts *calls, kb_error *err);

void kb_apply_report(const kb_apply_request *request, const char *format, ...) KB_PRINTF(2);

#endif
