/* The code that apply adds to a C++ file: the winning kernel in a namespace of its own, with a
 * function that runs it if a call allows that. */
#ifndef KB_PROJECT_APPLY_FAST_PATH_H
#define KB_PROJECT_APPLY_FAST_PATH_H

#include "project/apply/call.h"
#include "project/apply/call_log.h"
#include "project/apply/sources.h"
#include "project/export/guard.h"

/* The function returns whether it has done the call's work. It takes a stream; for a kernel, the
 * launch's grid, block and shared bytes; the original's arguments; and the task's symbols. */
#define KB_TRY_FAST "kb_try"

#define KB_FAST_SCOPE_PREFIX "kb_fast_" /* The kernel's name completes that of the namespace. */

/* What a proof by running the program asks of the added code. Empty when zeroed. */
typedef struct {
    bool compares; /* Some calls then run both the winner and the original. */

    /* The winner has been checked for these calls, although their launch is not the task's. */
    kb_unchecked_calls launches;
} kb_proof_needs;

typedef struct {
    const kb_export *what;
    const kb_proof_needs *needs;
    const kb_project *project;
    const kb_kernel *original; /* The task's copy of what the project has. */
    const char *scope;         /* The name of the namespace. */
    bool is_hip;
} kb_fast_path;

/* Appends the namespace, which has to stand outside all others. */
int kb_fast_path_add(kb_buffer *out, const kb_fast_path *path, kb_error *err);

typedef struct {
    char *name; /* One is made up for a parameter that has none. */
    kb_slice default_value;
    bool is_type;
    bool is_stream;
} kb_named_parameter;

typedef KB_ARRAY(kb_named_parameter) kb_named_parameters;

/* The conditions under which the project is compiled as the task was: with the same template
 * arguments, constants and types. Each ends in `separator`. */
void kb_build_add_template_tests(kb_buffer *out, const kb_kernel *original,
                                 const kb_named_parameters *parameters, const char *separator);
void kb_build_add_constant_tests(kb_buffer *out, const kb_fast_path *path, const char *separator);

#endif
