/* Finds where host code gives a variable its value. It goes by the shape of the tokens alone. */
#ifndef KB_PROJECT_INIT_ASSIGNMENTS_H
#define KB_PROJECT_INIT_ASSIGNMENTS_H

#include "spec/cpp/tokens.h"

typedef struct {
    const kb_span *target; /* NULL if there is no assignment. */
    char sign;             /* The "*" of "*=", or else 0. */
    kb_slice value;   /* With its brackets for "dim3 name(…)". Empty if it cannot be known. */
    bool is_doubtful; /* It is under a condition, and no other is sure to run. */
} kb_assignment;

/* The last assignment to a variable or a member that surely runs before the end of the code. If
 * none is sure to, the first that may run is taken. */
kb_assignment kb_assignment_find(kb_slice code, kb_slice target);

/* The last word of the type with which the code declares the variable, or NULL. */
const kb_span *kb_declared_type(kb_slice code, kb_span name);

/* A loop that raises a variable until it, or 2 to its power, reaches a bound. */
typedef struct {
    kb_slice bound; /* Empty if the loop is of another kind. */
    bool doubles;   /* It is "while (v < bound) v *= 2", and not "while ((1 << v) < bound) v++". */
    kb_span variable;
} kb_power_loop;

kb_power_loop kb_power_loop_read(kb_slice code, const kb_span *keyword); /* At a "while". */

#endif
