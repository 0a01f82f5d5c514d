/* Sizes that a task does not list, drawn at random, so that nobody can know them beforehand.
 *
 * A task seldom states all that its kernels may rely on. So a drawn size also keeps what all the
 * listed sizes have in common: the range of each dimension, its common divisor, that it is a power
 * of two, and that it equals, divides or does not exceed another. */
#ifndef KB_SPEC_TASK_DRAWN_SIZES_H
#define KB_SPEC_TASK_DRAWN_SIZES_H

#include "spec/task/task.h"

/* Makes a copy of the task in which a few more check sizes follow its own. Some are about as small
 * as its check sizes, and the others have buffers of up to `most_bytes`. Gives NULL if the task has
 * no other sizes, as when all its inputs come from files. The caller frees the copy. */
kb_task *kb_task_with_drawn_sizes(const kb_task *task, size_t most_bytes, uint64_t seed);

#endif
