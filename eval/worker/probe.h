/* Runs an agent's scratch program in this runner, which is of no use afterwards. */
#ifndef KB_EVAL_WORKER_PROBE_H
#define KB_EVAL_WORKER_PROBE_H

#include "eval/worker/backend.h"

int kb_probe_answer(const kb_backend *backend, const kb_frame *request, kb_error *err);

#endif
