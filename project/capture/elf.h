/* What a 64-bit ELF file, such as a cubin, says about its symbols and its sources. A damaged file
 * simply says less. */
#ifndef KB_PROJECT_CAPTURE_ELF_H
#define KB_PROJECT_CAPTURE_ELF_H

#include "base/span.h"

typedef struct {
    const char *name; /* Borrowed from the image. */
    uint64_t size;
    bool is_function; /* Otherwise it is a variable. */
} kb_elf_symbol;

typedef KB_ARRAY(kb_elf_symbol) kb_elf_symbols;

/* The functions and variables that the file defines. The caller frees the items. */
kb_elf_symbols kb_elf_read_symbols(kb_span image);

/* The files that its line information names, which a cubin has if it was built with -lineinfo. */
kb_words kb_elf_read_sources(kb_span image);

#endif
