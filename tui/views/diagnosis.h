/* The words on why a candidate is slow and why it was made, which several views share. */
#ifndef KB_TUI_VIEWS_DIAGNOSIS_H
#define KB_TUI_VIEWS_DIAGNOSIS_H

#include "tui/ui.h"

/* The texts about one candidate, which are borrowed from the loader. Each may be "". */
typedef struct {
    kb_id candidate;
    const char *source;
    const char *reply;
    const char *message;
    const char *details; /* Those that would hold its profile. */
    uint64_t hash;       /* It changes whenever any of this, or the candidate's time, does. */
} kb_diagnosis;

/* Accepts KB_NONE. It returns false until all the texts have arrived. */
bool kb_diagnosis_load(kb_diagnosis *out, kb_ui *ui, kb_id candidate);

/* What the model said of its change, or else a new opening comment. At most `rows` are written. */
void kb_diagnosis_write_reason(kb_document *out, const kb_diagnosis *parent,
                               const kb_diagnosis *child, int width, int rows);

/* What became of the findings. It writes nothing unless both have a profile. */
void kb_diagnosis_write_change(kb_document *out, const kb_diagnosis *before,
                               const kb_diagnosis *after, int width);

#define KB_EVERY_FINDING (-1)

/* Lists the findings by number, or says why there are none. Only the finding with the index
 * `opened` gets more than its heading, unless that is KB_EVERY_FINDING. */
void kb_diagnosis_write_findings(kb_document *out, const kb_ui *ui, const kb_diagnosis *diagnosis,
                                 int width, int opened);

kb_role kb_role_of_share(double share);

/* The line of the first error, or else of the first finding; 0 if there is neither. It reads the
 * texts itself, and may wait for the disk. */
int kb_diagnosis_first_line(const kb_ui *ui, kb_id candidate);

#endif
