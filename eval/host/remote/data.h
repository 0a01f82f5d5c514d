/* Brings a task's stored data to a far end, which keeps it in its cache folder by hash. So each
 * file crosses the connection once, however many tasks and sessions use it. These frames come
 * before a task's first one:
 *
 *   to the server  {offer: [{hash, path}]}, with a path only if the two ends may share their files
 *   to the link    {wanted: [hash]}
 *   to the server  {hash, is_last}, blob: the next piece; for each wanted file in turn
 *   to the link    {}, or {error} */
#ifndef KB_EVAL_HOST_REMOTE_DATA_H
#define KB_EVAL_HOST_REMOTE_DATA_H

#include "eval/host/remote/transport.h"

/* Does nothing for a task without stored data. */
int kb_data_offer(kb_transport *transport, const kb_task *task, kb_error *err);

bool kb_frame_is_offer(const kb_frame *frame);

/* False if the connection has ended. Any other failure is told to the link. */
bool kb_data_accept(const kb_frame *offer, const kb_stream *input, const kb_stream *output);

/* Points a task that has come over a connection at this machine's copies. */
void kb_data_use_copies(kb_task *task);

#endif
