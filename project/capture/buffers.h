/* The buffers of a kernel whose launches have been recorded. A slot is given by its index. */
#ifndef KB_PROJECT_CAPTURE_BUFFERS_H
#define KB_PROJECT_CAPTURE_BUFFERS_H

#include "project/capture/hot.h"

size_t kb_hot_arg_index(const kb_hot_kernel *hot, const kb_arg *arg);
size_t kb_slot_root(const kb_hot_kernel *hot, size_t slot);
bool kb_slot_is_buffer(const kb_hot_kernel *hot, size_t slot); /* It is its own root. */
bool kb_slot_is_null(const kb_hot_kernel *hot, const kb_chosen_launch *chosen, size_t slot);

/* A number that each size has for a slot. */
typedef enum {
    KB_MEASURE_LENGTH, /* In items. */
    KB_MEASURE_OFFSET, /* Of its pointer within its root's buffer, in elements. */
} kb_measure;

uint64_t kb_slot_measure(const kb_hot_kernel *hot, const kb_chosen_launch *chosen, size_t slot,
                         kb_measure what);

/* Gives the number if all sizes agree on it, and otherwise the name of a dimension. */
kb_label kb_slot_spell(const kb_hot_kernel *hot, size_t slot, kb_measure what, bool *is_dimension);

/* Whether the slot's expression gives its length at every size. */
bool kb_slot_has_fitted_length(const kb_hot_kernel *hot, size_t slot);

/* `arg` is one of those that the slot stands for. */
kb_access kb_hot_access(const kb_hot_kernel *hot, size_t slot, const kb_arg *arg,
                        bool reads_outputs);

/* The source with the launch line that passes these buffers. The caller frees it. */
char *kb_hot_start(const kb_hot_kernel *hot);

#endif
