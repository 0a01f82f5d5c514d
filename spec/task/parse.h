/* The parts of loading a task, one for each section of the file. Private to spec/task. */
#ifndef KB_SPEC_TASK_PARSE_H
#define KB_SPEC_TASK_PARSE_H

#include "base/file.h"
#include "base/ini.h"
#include "base/text.h"
#include "spec/task/task.h"

/* Fills in a task that has its name and path. Files that are not yet among task->files are read
 * from task->folder, unless that is NULL. */
int kb_task_parse(kb_task *task, kb_error *err);

int kb_task_read_source(kb_task_source *out, kb_task *task, const char *name, kb_error *err);

/* The same for a file that is no text. *out is borrowed until the task's next file is read. */
int kb_task_read_binary(const kb_file **out, kb_task *task, const char *name, kb_error *err);

/* A file of a bundled task, which may lie outside its folder. Borrowed; NULL if absent. */
const char *kb_task_bundled_text(const kb_task *task, const char *name);

/* Adds what task->files include, from the one at `first` on. */
int kb_task_read_headers(kb_task *task, size_t first, kb_error *err);

int kb_types_parse(kb_types *out, kb_span list, kb_error *err);

/* Sets task->variant from the name, once task->types are known. */
int kb_task_choose_variant(kb_task *task, kb_error *err);

int kb_task_add_arg(kb_task *task, const kb_ini_entry *entry, kb_error *err);
void kb_arg_free(kb_arg *arg);
kb_span kb_take_arg_name(kb_span *rest); /* NAME or ARRAY.FIELD; empty if there is neither. */

int kb_shape_parse_strides(kb_shape *shape, kb_span *rest, kb_error *err); /* Reads "(1, M)". */

/* `sizes` is NULL in [args]. On a size's line, it has the names given so far. Release *out even
 * after a failure. */
int kb_fill_parse(kb_fill *out, kb_task *task, kb_span *rest, const kb_scope *sizes, kb_error *err);
void kb_fill_free(kb_fill *fill);
bool kb_starts_fill(kb_span text);
int kb_fill_check(const kb_arg *arg, const kb_size *size, const kb_layout *layout, kb_error *err);
const kb_fill *kb_size_find_fill(const kb_size *size, const char *name); /* NULL if none. */

/* A number that cannot be negative. Leaves *out alone if the expression is NULL. */
int kb_amount_resolve(double *out, const kb_expr *expr, const kb_scope *scope, kb_error *err);

/* Reads a value, which may hold blanks. It ends at the first blank or comma for which `ends` is
 * true of the text that follows. */
kb_span kb_take_value(kb_span *rest, bool (*ends)(kb_span ahead));

int kb_task_add_size(kb_task *task, const kb_ini_entry *entry, kb_error *err);
void kb_size_free(kb_size *size);

/* Gives the scalars their values at this size, and checks every argument against it. */
int kb_size_complete(kb_size *size, const kb_task *task, kb_error *err);

#endif
