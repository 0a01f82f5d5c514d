/* Finds the file that defines a kernel which a program has run. */
#ifndef KB_PROJECT_CAPTURE_SOURCE_H
#define KB_PROJECT_CAPTURE_SOURCE_H

#include "base/span.h"

typedef struct {
    const char *function;  /* Without its namespaces and its template arguments. */
    kb_span module;        /* The cubin that holds it. */
    const char *caller;    /* The program or library that launched it; may be NULL. */
    const char *folder;    /* Where the program ran. */
    const kb_words *given; /* Folders that the user has named. */
} kb_source_search;

/* Asks, in this order: the cubin's line information, the given folders, each compile_commands.json
 * above the program, and the files around the program. A file counts only if the scanner of C++
 * finds a kernel of that name defined in it. The result is an absolute path, or NULL. The caller
 * frees it. */
char *kb_source_find(const kb_source_search *search);

#endif
