/* Finds the source files near one of the user's that belong to the same program. */
#ifndef KB_PROJECT_INIT_NEIGHBOURS_H
#define KB_PROJECT_INIT_NEIGHBOURS_H

#include "project/init/project_text.h"

/* The caller frees the path and the text of each result. Both are NULL if there is no such file. */

/* The file that includes this one, or else one that launches its kernel, which may be NULL. */
kb_project_text_file kb_neighbour_around(bool *is_includer, const kb_project_text_file *own,
                                         const char *kernel);
kb_project_text_file kb_neighbour_defining(const kb_project_text_file *own, const char *function);

char *kb_file_in(const char *folder,
                 kb_span name); /* Its real path or NULL. The caller frees it. */

#endif
