/* A file of the user's as its compiler sees it: one text, with the project's headers in place. */
#ifndef KB_PROJECT_INIT_PROJECT_TEXT_H
#define KB_PROJECT_INIT_PROJECT_TEXT_H

#include "project/init/build.h"
#include "spec/kernel/parts.h"

typedef struct {
    char *path; /* Absolute. It is NULL for the macros of the build's flags. */
    char *text;
} kb_project_text_file;

/* A run of the text that comes from one line of one file. */
typedef struct {
    size_t offset;
    const char *path;
    int line;
} kb_project_text_piece;

typedef struct {
    kb_project_build build;
    KB_ARRAY(kb_project_text_file) files;
    KB_ARRAY(kb_project_text_piece) pieces;
    kb_buffer written;
    kb_buffer compiled;     /* The same, with blanks for the code that is never compiled. */
    kb_map open_conditions; /* Holds 1 + the offset of each #if that only a compiler can decide. */
    kb_words missing;       /* The headers in quotes that were not found. */
    kb_words used_folders;  /* Those of the build's in which a header was found. */
    kb_words library_folders; /* Those of them that hold a library such as CuTe. */
    kb_source_parts parts;    /* Of the compiled text. */
} kb_project_text;

/* Reads the file, or else the file of its project that includes it or launches the kernel. No other
 * file is opened unless the path is absolute. `kernel` may be NULL. The files at the paths in
 * `sources` follow. Release *out even after a failure. */
int kb_project_text_read(kb_project_text *out, const char *path, const char *source,
                         const char *kernel, const kb_words *sources, kb_error *err);
void kb_project_text_free(kb_project_text *program);

/* Adds the path of a file that defines a function of which the marked parts have only a prototype.
 * False if there is none. */
bool kb_project_text_find_source(kb_words *sources, const kb_project_text *program);

/* These take a place in the compiled text, and tell where the user wrote it and how. */
kb_project_text_piece kb_project_text_locate(const kb_project_text *program, const char *place);
kb_span kb_project_text_written(const kb_project_text *program, kb_span compiled);

/* The header that an #include names, from the text after its "#". Empty for other directives. */
kb_span kb_included_header(kb_span directive);

/* Whether the header belongs to a library of device code, which stays an #include. */
bool kb_is_library_header(kb_span header);

#endif
