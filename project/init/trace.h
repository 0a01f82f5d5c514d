/* Follows an expression of host code back through variables, helpers and callers. */
#ifndef KB_PROJECT_INIT_TRACE_H
#define KB_PROJECT_INIT_TRACE_H

#include "project/init/assignments.h"
#include "project/init/sites.h"

/* A value in the host code. Equal expressions over the same terms are one term. */
typedef struct {
    /* In the language of tasks, with "$N" for the term of that number. It is NULL for a term that
     * the text does not explain, such as a number from the command line. */
    char *definition;
    char *ceiling;       /* For a quotient of reals, the definition of its ceil(). */
    char *name;          /* That of a variable which holds it, or NULL. */
    const char *literal; /* Where the number is written, if it is one. */
    bool is_real;
} kb_term;

/* A function, and the call that gives its parameters their values. */
typedef struct kb_activation {
    const kb_declaration *function;
    struct kb_activation *caller; /* NULL if there is none, or if none has been looked for yet. */
    kb_site call;
    bool has_sought_caller;
    bool is_helper; /* It was entered from an expression, which it serves only if all is known. */
    const kb_span *exit; /* The launch, in the function that makes it; else NULL. */
} kb_activation;

typedef struct {
    const kb_outline *outline;
    KB_ARRAY(kb_term) terms; /* The first is unused, so that 0 can stand for an unknown value. */
    kb_map term_by_key;
    KB_ARRAY(kb_activation *) frames;
    KB_ARRAY(kb_declaration *) structs; /* Each stands as the function of a frame. */
    int depth;
    int64_t work_left;
} kb_tracer;

kb_tracer kb_tracer_of(const kb_outline *outline);
void kb_tracer_free(kb_tracer *self);

/* The frame of the function that a call enters. The tracer owns it. */
kb_activation *kb_trace_enter(kb_tracer *self, const kb_declaration *function, const kb_site *call);

kb_activation *kb_trace_caller(kb_tracer *self, kb_activation *frame); /* The first, or NULL. */

/* The number of an expression's term, or 0. A dim3 has the axes 0 to 2, and any that it leaves out
 * may be 0 too. */
size_t kb_trace(kb_tracer *self, kb_activation *frame, kb_slice expression, size_t axis);
size_t kb_trace_unknown(kb_tracer *self, const char *name); /* A new term with no definition. */

/* The term of one field of a struct or a vector, or 0. `place` is its position among the fields. */
size_t kb_trace_field(kb_tracer *self, kb_activation *frame, kb_slice whole, kb_span field,
                      size_t place);

/* The bytes that are allocated for a pointer, as a term or 0. */
size_t kb_trace_bytes(kb_tracer *self, kb_activation *frame, kb_slice pointer);

/* The type that a type parameter of the frame's function stands for. Empty if it is unknown. */
kb_slice kb_trace_type(kb_tracer *self, kb_activation *frame, kb_span name);

#endif
