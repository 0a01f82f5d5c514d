/* One connection to a device on another machine: the link at this end, `kbench-worker --serve` at
 * the far end, and the frames (eval/protocol/protocol.h) that carry the evaluator port between
 * them.
 *
 *   to the server  first {version, device, settings, path, and the task}, then one frame a job
 *   to the link    {kind, ticket, …}: the evaluator's messages. "opened" has the device's facts
 *                  and capacity, or an error and its text.
 *
 * A task with stored data is preceded by the frames of data.h.
 *
 * To keep the connection for another task, the link sends {hand_over: true}. The server closes its
 * evaluator, answers with the same frame, and waits a while for the next first frame. */
#ifndef KB_EVAL_HOST_REMOTE_LINK_H
#define KB_EVAL_HOST_REMOTE_LINK_H

#include "core/ports/message.h"
#include "eval/protocol/protocol.h"

/* A link does not reconnect. When it breaks, it posts DEVICE_FAILED under the request's ticket, and
 * the fleet hands its jobs out again. */
int kb_link_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

/* Ends the connections that kb_eval_keep_devices() has kept for a next task. */
void kb_links_end_kept(void);

/* Runs a whole evaluator, so that kernels compile beside their device, until the input ends. */
void kb_server_run(const kb_stream *input, const kb_stream *output);

/* Takes the head. A failed write is ignored, since the thread that reads notices the broken
 * connection and learns why. */
void kb_wire_send(const kb_stream *stream, cJSON *head);
void kb_wire_hand_over(const kb_stream *stream);
bool kb_wire_is_hand_over(const kb_frame *frame);

cJSON *kb_wire_encode(const kb_message *message);

/* Fails on what an evaluator of this task could not have said. `is_timed` is false under
 * --no-timing, where a kernel passes without a time. The caller frees *out. */
int kb_wire_decode(kb_message **out, const cJSON *json, const kb_task *task, bool is_timed,
                   kb_error *err);

#endif
