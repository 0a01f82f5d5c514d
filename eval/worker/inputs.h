/* The contents of a task's input buffers. */
#ifndef KB_EVAL_WORKER_INPUTS_H
#define KB_EVAL_WORKER_INPUTS_H

#include "core/task/data/data.h"
#include "eval/worker/rig.h"

/* One argument at one size. */
typedef struct {
    const kb_task *task;
    const kb_size *size;
    size_t arg;
} kb_input;

/* Draws of equal seeds give equal contents, in any process. */
int kb_input_fill(kb_rig *rig, kb_array target, const kb_input *input, kb_draw *draw,
                  kb_error *err);

typedef struct {
    kb_fill_kind kind;
    double parameters[2];
} kb_distribution;

/* Whether each element is drawn at random on its own, and if so from what. Only such an input may
 * be reordered, or have some of its values replaced. */
bool kb_input_distribution(kb_distribution *out, const kb_input *input);

#endif
