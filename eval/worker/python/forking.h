/* The worker's side of the fork server (eval/host/pool/fork_server.h). */
#ifndef KB_EVAL_WORKER_PYTHON_FORKING_H
#define KB_EVAL_WORKER_PYTHON_FORKING_H

#include "eval/protocol/protocol.h"

/* Forks a worker, and hands it over through `input`, which is a socket. Like fork(), this returns
 * in both processes. In the new one *is_new is true, the two streams are its own, and `folder` is
 * its working folder, TMPDIR and HOME. KB_EVENDOR if this process must never be forked. */
int kb_fork_worker(bool *is_new, const kb_stream *input, const kb_stream *output,
                   const char *folder, kb_error *err);

#endif
