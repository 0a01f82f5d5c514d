/* Cuts a Python file into parts, for kb_parts_of(). */
#ifndef KB_SPEC_KERNEL_PYTHON_PARTS_H
#define KB_SPEC_KERNEL_PYTHON_PARTS_H

#include "spec/kernel/parts.h"

/* Each part is a statement that starts in the first column. The names are not indexed yet. */
kb_source_parts kb_python_parts_read(const char *source);

#endif
