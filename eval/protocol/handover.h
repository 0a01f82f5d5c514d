/* How a fork server gives a new worker to its own parent: as one message on a Unix socket, which
 * holds the worker's process id and the parent's ends of its three streams. */
#ifndef KB_EVAL_PROTOCOL_HANDOVER_H
#define KB_EVAL_PROTOCOL_HANDOVER_H

#include "base/process.h"

/* Gives an errno value. The sender keeps its own copies of the descriptors. */
int kb_handover_send(int socket, const kb_process *worker);

/* Does not wait. If the message came without all its descriptors, *out still has its process id. */
int kb_handover_receive(kb_process *out, int socket, kb_error *err);

#endif
