/* The transfer buffer, through which outputs pass from an isolated runner to the reference runner
 * without leaving the device. The reference runner owns it, and keeps nothing else in it. */
#ifndef KB_EVAL_WORKER_RUN_TRANSFER_H
#define KB_EVAL_WORKER_RUN_TRANSFER_H

#include "eval/worker/run/harness.h"

/* The first makes the buffer and adds its handle to the reply. The second maps the one whose handle
 * is in the request. Both fail on a device whose processes cannot share memory. */
int kb_transfer_share(cJSON *reply, kb_harness *harness, kb_error *err);
int kb_transfer_map(const cJSON *request, kb_harness *harness, kb_error *err);

/* Both wait until the copy is done. */
int kb_transfer_write(kb_harness *harness, kb_address from, size_t bytes, kb_error *err);
int kb_transfer_read(kb_harness *harness, kb_address to, size_t bytes, kb_error *err);

#endif
