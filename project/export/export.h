/* A session's results in the forms that leave the tool. Each function appends to *out, and none
 * compiles or runs anything. */
#ifndef KB_PROJECT_EXPORT_EXPORT_H
#define KB_PROJECT_EXPORT_EXPORT_H

#include "core/analysis/overview.h"
#include "core/analysis/trial_table.h"
#include "core/ports/store.h"
#include "core/session/texts.h"
#include "spec/kernel/kernel.h"

typedef struct {
    const kb_state *state;
    kb_texts *texts;
    const kb_task *task;
    kb_id candidate; /* The one to export. It is correct on the session's device. */
    bool is_hip;
    kb_buffer *notice; /* If set, it gets the messages for the user. */
} kb_export;

/* The candidate's source with its configuration as the defaults. The caller frees *out. */
int kb_export_kernel(char **out, const kb_export *what, kb_id candidate, kb_error *err);
int kb_export_parse(kb_kernel **out, const kb_export *what,
                    kb_error *err); /* The same, but parsed. */

/* One file for plain nvcc or hipcc, with the tunables fixed and a host function. */
int kb_export_source(kb_buffer *out, const kb_export *what, kb_error *err);

/* A Python module that holds that file, and builds it as a PyTorch extension on first use. */
int kb_export_torch(kb_buffer *out, const kb_export *what, kb_error *err);

/* For a candidate in the Python form, this replaces the two above. It gives the module, with its
 * tunables fixed and a guard around its function. kb_python_guarded() gives the same without the
 * opening comments, and the caller frees that. */
int kb_export_python(kb_buffer *out, const kb_export *what, kb_error *err);
char *kb_python_guarded(kb_kernel *kernel, const kb_export *what);

/* A row for each candidate. */
void kb_export_csv(kb_buffer *out, const kb_export *what, const kb_commits *commits);
bool kb_export_is_csv(kb_span text); /* Whether it begins as that table does. */

/* Every configuration of the candidate's source that has a result on the session's device: as a
 * table with a column for each tunable, and as T4 results. */
int kb_export_trials(kb_buffer *out, const kb_export *what, kb_error *err);
int kb_export_t4(kb_buffer *out, const kb_export *what, kb_error *err);

/* One HTML page that loads nothing and runs nothing. */
int kb_export_report(kb_buffer *out, const kb_export *what, kb_error *err);

/* The same for a captured program. There is one search for each kernel of the overview, whose state
 * is NULL if it has no best. The page names the program, but not its arguments, which may be
 * secret. */
int kb_export_program_report(kb_buffer *out, const char *program, const kb_overview *overview,
                             const kb_export *searches, kb_error *err);

#endif
