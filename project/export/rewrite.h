/* Changes to C++ source that leave its meaning alone. The caller frees each result. */
#ifndef KB_PROJECT_EXPORT_REWRITE_H
#define KB_PROJECT_EXPORT_REWRITE_H

#include "spec/cpp/tokens.h"
#include "spec/kernel/kernel.h"
#include "spec/kernel/source.h"

void kb_replace_text(char **text, char *changed); /* Frees the earlier one. */

bool kb_source_defines(const char *source, const char *name); /* As a macro. */

/* Renames one name. Comments, literals, paths, members and qualified names stay as they are. */
char *kb_source_renamed(const char *source, const char *name, const char *new_name);

/* The kernel's source without its //@ lines, and with a macro for the default of each
 * tunable. */
char *kb_source_with_fixed_tunables(const kb_kernel *kernel);

/* The source with the task's own headers in the place of their #includes, unless they are
 * huge. */
char *kb_source_with_headers(const char *source, const kb_task *task);

/* The source with C++ linkage for all that it defines, so that a namespace hides those names. */
char *kb_source_without_c_linkage(const char *source);

/* Appends code between two lines, such as "namespace a {" and "}". Its #includes stay outside. */
void kb_add_enclosed(kb_buffer *out, const char *code, const char *opening, const char *closing);

#endif
