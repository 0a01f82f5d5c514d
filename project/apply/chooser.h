/* A candidate on its way into a program, and the code that chooses between it and the original. */
#ifndef KB_PROJECT_APPLY_CHOOSER_H
#define KB_PROJECT_APPLY_CHOOSER_H

#include "project/apply/fast_path.h"

typedef struct {
    kb_fast_path path;
    kb_span name;              /* Of the kernel or the host function. */
    char *chooser;             /* The name of the function that the launches call. */
    char *original_words;      /* Of the task's copy. */
    const kb_outline *outline; /* Of the file that is being edited... */
    kb_file_edits edits;       /* ...and its edits. */
} kb_addition;

/* Adds an edit. The code is CUDA, and is translated for a HIP file. */
void kb_addition_insert(kb_addition *self, const char *place, const char *code);

/* Where a token of the outline stands in the file, which for that of a macro is the macro's use. */
kb_span kb_addition_written(const kb_addition *self, const kb_span *token);

/* The place after a declaration. A comment at the end of its line stays on that line. */
const char *kb_place_after(kb_span text);

/* The first is true of the original's prototypes and overloads too. */
bool kb_addition_is_named(const kb_addition *self, const kb_declaration *function);
bool kb_addition_is_original(const kb_addition *self, const kb_declaration *function);

void kb_addition_add_chooser(kb_addition *self, const kb_declaration *kernel);
void kb_addition_add_first_statement(kb_addition *self, const kb_declaration *function);

#endif
