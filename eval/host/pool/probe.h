/* A probe is a whole program of an agent's, which runs once in a runner of its own. That runner has
 * the sandbox of any other, and holds nothing of the task. */
#ifndef KB_EVAL_HOST_POOL_PROBE_H
#define KB_EVAL_HOST_POOL_PROBE_H

#include "eval/host/pool/check_and_time.h"

/* Either may reject the probe. What it prints becomes the message of its report. */
int kb_probe_compile(kb_compiled_job *compiled, kb_error *err);
int kb_probe_run(kb_compiled_job *compiled, kb_error *err);

/* Rejects an agent's job if the workers have no sandbox, and the user has not waived that. */
int kb_require_sandbox(kb_compiled_job *compiled, kb_error *err);

#endif
