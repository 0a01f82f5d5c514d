/* What a call of the original, in the user's program, shows of the task's arguments and sizes. */
#ifndef KB_PROJECT_APPLY_CALL_H
#define KB_PROJECT_APPLY_CALL_H

#include "project/apply/call_log.h"
#include "project/export/formula.h"

enum {
    KB_LAUNCH_EXTENTS = 6 /* Three of the grid, and three of the block. */
};

/* After the extents come the shared bytes. The names are those of the added code. */
extern const char *const kb_extent_names[KB_LAUNCH_NUMBERS];
const kb_expr *kb_launch_extent(const kb_launch *launch, size_t index);

size_t kb_call_count_parameters(const kb_kernel *original);
const char *kb_call_buffer_name(const kb_kernel *original, const kb_launch_arg *arg);

/* The task's name for what a launch passes; NULL for a constant or a longer expression. */
const char *kb_call_name_passed_as(const kb_kernel *original, const kb_launch_arg *arg);

bool kb_call_passes(const kb_kernel *original, const char *name);
bool kb_call_gives(const kb_kernel *original, const char *name); /* It is passed, or fixed. */

/* Whether the argument is a whole number that is passed, and has a formula in the task. */
bool kb_call_passes_count(const kb_kernel *original, const kb_arg *arg);

/* Gives a passed argument in whose formula the size is the only unknown, such as `n` for `rows` in
 * "n = i32 rows * columns" if `columns` is passed too. */
const kb_arg *kb_call_find_formula(const kb_kernel *original, const char *name);

/* Gives the first extent of the launch that shows a size, or KB_LAUNCH_NUMBERS. The caller frees
 * *divisor. */
size_t kb_call_find_extent(char **divisor, const kb_launch *launch, const char *name);

/* Where a grid spells out the formula of an argument of the original, this puts the argument in its
 * place, since a call may not show the formula's sizes. */
void kb_call_shorten_grids(kb_kernel *kernel, const kb_kernel *original);

/* The sizes that a call of the original does not pass, but that its grid or its arguments show. */
kb_names kb_call_find_shown_sizes(const kb_kernel *original);

#endif
