/* The faults that belong to one line, and what that line's counts would be without them. */
#ifndef KB_EVAL_HOST_SIM_REMEDIES_H
#define KB_EVAL_HOST_SIM_REMEDIES_H

#include "core/findings.h"
#include "eval/protocol/counts.h"

/* A cost under this many times the ideal one is no fault, since it may be no more than an edge. */
#define KB_SIM_EXCESS 1.45

typedef struct {
    kb_finding_kind kind;

    /* Changes the counts of one line to what they would be if it were mended. It returns false if
     * there is nothing to mend, and otherwise says what was counted. */
    bool (*apply)(double *of, kb_label *text);
} kb_remedy;

extern const kb_remedy kb_line_remedies[]; /* It ends with a NULL function. */

#endif
