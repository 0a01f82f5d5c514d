/* The C++ files of a project that concern one kernel: the file that defines it, those that may
 * launch it, and the headers that these include. */
#ifndef KB_PROJECT_APPLY_SOURCES_H
#define KB_PROJECT_APPLY_SOURCES_H

#include "project/apply/change.h"
#include "spec/kernel/parts.h"

/* These begin the first and the last line of what apply adds to a file for one kernel. */
#define KB_FAST_PATH_START "// Start of the faster "
#define KB_FAST_PATH_END "// End of the faster "

/* Replaces those additions with spaces, since their copies of the project's macros and helpers
 * would be taken for the project's own. Everything else keeps its place and its line. */
void kb_blank_fast_paths(char *text);

typedef struct {
    kb_changed_file *file; /* Borrowed from the change. */
    char *code;  /* Its original text, with blanks for what apply added for other kernels. */
    char *words; /* See kb_code_words(). */
    kb_source_parts parts; /* Of the code. */
    KB_ARRAY(size_t) includes;
    KB_ARRAY(size_t) sure_includes; /* Those that no #if governs. */
} kb_project_file;

/* The first file is the kernel's. */
typedef KB_ARRAY(kb_project_file) kb_project;

/* The path of the kernel's file, for a task that lies in `folder`. The caller frees it. */
char *kb_project_find_kernel(const kb_task *task, const char *folder);

/* `original` is the task's copy of the kernel, and `folder` is the task's. Without a folder, no
 * other file is read. Files that cannot be read are left out. */
kb_project kb_project_read(kb_project_change *change, kb_changed_file *kernel_file,
                           const char *folder, const kb_kernel *original);
void kb_project_free(kb_project *project);

/* Marks each file that includes a marked one, directly or not. There is a mark for each file. */
void kb_project_mark_includers(bool *marks, const kb_project *project);

/* Marks each file that a marked one includes, directly or not. */
void kb_project_mark_included(bool *marks, const kb_project *project);

/* Whether an #if other than the file's include guard governs a place in its code. */
bool kb_project_file_has_condition(const kb_project_file *source, const char *place);

/* Sets the file's text, and frees the edits, whose places are in its code. */
void kb_project_file_edit(const kb_project_file *source, kb_file_edits *edits);

bool kb_project_has_code(const kb_project *project, kb_span code);
const kb_project_file *kb_project_find_declarer(const kb_project *project,
                                                kb_span name); /* Or NULL. */
bool kb_project_defines_macro(const kb_project *project, kb_span name);

/* Fails if the project's version of the kernel, or of anything that it uses, is not the task's. */
int kb_project_check_unchanged(const kb_project *project, const kb_kernel *original, kb_error *err);

/* The code's tokens with a space around each, so that comments and layout make no difference to a
 * search in it. The caller frees it. */
char *kb_code_words(kb_span code);

/* The function that a kernel file runs first, without namespaces and template arguments. */
kb_span kb_launched_name(const kb_kernel *kernel);

#endif
