/* The names of C++ symbols, as people write them. */
#ifndef KB_BASE_DEMANGLE_H
#define KB_BASE_DEMANGLE_H

#include "base/memory.h"

/* Gives "wide<4>" for the symbol of "void wide<4>(float *)", and "a::x" for that of a variable. A
 * symbol that is not mangled stays as it is, and so does any if the machine has no C++ library.
 * The caller frees the name. */
char *kb_demangled_name(const char *symbol) KB_NEVER_NULL;

#endif
