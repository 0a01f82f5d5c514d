/* An agent that has a shell can read a task's hidden sizes, and write a kernel for just those. So
 * its kernel becomes the best only if it is also right at sizes that are drawn at that moment. */
#ifndef KB_EVAL_HOST_POOL_FRESH_SIZES_H
#define KB_EVAL_HOST_POOL_FRESH_SIZES_H

#include "eval/host/pool/check_and_time.h"

/* Whether the job's result would make an agent's kernel the best. */
bool kb_needs_fresh_sizes(const kb_compiled_job *compiled);

/* A rejection is in the job's result. It starts a runner of its own. */
int kb_check_fresh_sizes(kb_compiled_job *compiled, kb_error *err);

#endif
