/* Which line of the kernel has called the header code at a place in the assembly. GCC puts labels
 * around inlined code, and with -dA its comments on the debugging information name each call. */
#ifndef KB_EVAL_WORKER_SIM_INLINING_H
#define KB_EVAL_WORKER_SIM_INLINING_H

#include "base/hash.h"
#include "base/span.h"

/* Empty when zeroed. */
typedef struct {
    kb_map call_lines;   /* By the label that begins some inlined code, or a list of such labels. */
    KB_ARRAY(int) lines; /* Of the calls that are open, the innermost last. */
} kb_inlining;

/* `file` is the name of the kernel's file, without its folder. */
kb_inlining kb_inlining_read(const char *assembly, kb_span file);
void kb_inlining_free(kb_inlining *inlining);

/* Call this with each label of the assembly in turn. */
void kb_inlining_pass_label(kb_inlining *inlining, kb_span label);

int kb_inlining_line(
    const kb_inlining *inlining); /* 0 if no call from the kernel's file is open. */

#endif
