/* The pieces of KB_TRY_FAST, the function that runs the winner in place of the original. */
#ifndef KB_PROJECT_APPLY_ATTEMPT_H
#define KB_PROJECT_APPLY_ATTEMPT_H

#include "project/apply/fast_path.h"

/* The start of a call of the helper that decides and logs. Then follow the objection or null, and
 * the call's values as for printf(). */
#define KB_CHOOSE "kb_choose(kb_name, kb_key, "

/* The function's body so far, and the variables that it has. */
typedef struct {
    kb_routine code;
    const kb_kernel *original;
    const kb_launch *launch; /* The original's. */
    const kb_task *task;
    kb_names known;          /* The names that have been given a variable. */
    const char *unknown;     /* A name that was needed and that no call shows. */
    KB_ARRAY(char *) places; /* The expression for each number and pointer that a call passes... */
    KB_ARRAY(const kb_launch_arg *) passed; /* ...and what the task's launch has in its place. */
} kb_call_variables;

/* Gives a variable to each name that the call passes. Its entry in `passed` becomes NULL. */
void kb_variables_read_arguments(kb_call_variables *self);

/* These give a variable to names that the call does not pass. One for a tunable opens a loop. */
void kb_variables_declare(kb_call_variables *self, const char *name);
void kb_variables_declare_names(kb_call_variables *self, const kb_expr *expr); /* Accepts NULL. */

/* Whether each name has a variable, or is sure to get one when it is declared. */
bool kb_variables_know(const kb_call_variables *self, const kb_expr *expr);
void kb_variables_free(kb_call_variables *self);

/* Appends kb_find_objection(), which takes the guard's parameters. */
void kb_attempt_add_objections(kb_buffer *out, kb_parameters *parameters, const kb_kernel *winner,
                               const kb_device_facts *device);

/* Gives the statements that tell kb_comparison of the call's outputs. The caller frees them. */
char *kb_attempt_list_outputs(kb_call_variables *self);

/* Appends KB_TRY_FAST, which needs the guard's functions and the launcher. Fails if a parameter of
 * those cannot be learnt from a call. */
int kb_attempt_add(kb_buffer *out, kb_parameters *parameters, const kb_fast_path *path,
                   const kb_kernel *winner, kb_error *err);

/* Appends ", NAME" for each of the task's symbols. */
void kb_attempt_add_symbols(kb_buffer *out, const kb_task *task);

#endif
