/* An order of the points of a kernel, in which both arms of a branch come before the place where
 * they join, and a loop before its exit. A warp that always runs the lanes at the earliest point
 * then brings them together again where a GPU does. The order is learnt from the threads' logs. */
#ifndef KB_EVAL_WORKER_SIM_ORDER_H
#define KB_EVAL_WORKER_SIM_ORDER_H

#include "eval/worker/sim/trace.h"

typedef struct {
    uint32_t *ranks; /* By point, from 1. A point that no log has had yet has 0. */
    KB_ARRAY(uint32_t) points;
} kb_order;

kb_order kb_order_new(size_t point_count);
void kb_order_free(kb_order *order);

void kb_order_learn(kb_order *order, const kb_log *log);

#endif
