/* Importing PyTorch takes seconds. So one process, the fork server, imports it once, and each
 * worker that needs Python is forked from that process.
 *
 * The server is never given a task or a kernel, and opens no device. A forked worker is therefore
 * as fresh as one that was started. It becomes a child of ours, and enters its sandbox at `hello`
 * like any other. Thread-safe. */
#ifndef KB_EVAL_HOST_POOL_FORK_SERVER_H
#define KB_EVAL_HOST_POOL_FORK_SERVER_H

#include "eval/host/pool/worker.h"

/* Starts nothing. `config` is borrowed. */
kb_fork_server *kb_fork_server_new(const kb_worker_config *config);
void kb_fork_server_free(kb_fork_server *server); /* Accepts NULL. */

/* Has the server start in the background, since a worker with Python will be needed. */
void kb_fork_server_prepare(kb_fork_server *server);

/* Gives a process to a worker that has a folder. If the result is false, the caller starts one in
 * the usual way, which also tells the user of anything that is wrong with their Python. */
bool kb_fork_server_fork(kb_fork_server *server, kb_worker *worker, const char *backend);

#endif
