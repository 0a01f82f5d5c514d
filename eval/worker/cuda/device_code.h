/* Tells whether a unit in the host form needs a compiler for the GPU at all. One that only calls a
 * vendor's library does not, and the host's compiler alone builds it several times as fast. */
#ifndef KB_EVAL_WORKER_CUDA_DEVICE_CODE_H
#define KB_EVAL_WORKER_CUDA_DEVICE_CODE_H

#include "eval/worker/backend.h"

/* It is false only if that is certain: any header that is not known may hold device code. */
bool kb_unit_may_have_device_code(const kb_unit *unit);

#endif
