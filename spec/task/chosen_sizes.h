/* A task at sizes that the user chooses, in place of those that it lists. */
#ifndef KB_SPEC_TASK_CHOSEN_SIZES_H
#define KB_SPEC_TASK_CHOSEN_SIZES_H

#include "spec/task/task.h"

/* Makes a copy of the task whose only sizes are the chosen ones, as time sizes. Each line of
 * `choices` picks the listed sizes that have all of its values, or else is a new size. */
int kb_task_at_sizes(kb_task **out, const kb_task *task, const char *choices, kb_error *err);

/* Makes a copy that has a further check size for each line of `sizes`, after all the others. */
int kb_task_with_checks(kb_task **out, const kb_task *task, const char *sizes, kb_error *err);

/* Makes a copy in which each buffer that has the default alignment has `bytes` instead, or the size
 * of its elements if that is more. Arrays of structs stay as they are. */
int kb_task_with_alignment(kb_task **out, const kb_task *task, size_t bytes, kb_error *err);

/* Makes a copy in which one of the task's files has another text. */
int kb_task_with_file(kb_task **out, const kb_task *task, const char *name, const char *text,
                      kb_error *err);

#endif
