/* What the steps of kb_call_find() share. Private to project/init/call. */
#ifndef KB_PROJECT_INIT_CALL_READER_H
#define KB_PROJECT_INIT_CALL_READER_H

#include "project/init/guess.h"
#include "project/init/trace.h"

enum {
    KB_GRID_AXES = 3
};

typedef KB_ARRAY(size_t) kb_term_list;

typedef struct {
    kb_kernel_call *call;
    const kb_declaration *kernel;
    kb_tracer tracer;
    kb_activation *frame; /* The kernel's. */
    size_t grid[KB_GRID_AXES];
    size_t block[KB_GRID_AXES];
    size_t shared;
    kb_term_list passed;   /* For each of call->args, the term of its value or of its bytes. */
    kb_term_list integers; /* The same for the integers that matter, and 0 for the rest. */
    kb_term_list equal;    /* Pairs of terms that the host code requires to be equal. */
    kb_words names;        /* For each term, the name of its dimension or NULL. */
} kb_call_reader;

/* terms.c */

const kb_term *kb_term_at(const kb_call_reader *self, size_t term);
const char *kb_term_dimension(const kb_call_reader *self, size_t term); /* Its name, or NULL. */
bool kb_term_is_unknown(const kb_call_reader *self, size_t term);       /* And no dimension. */
bool kb_term_is_constant(int64_t *out, const kb_call_reader *self, size_t term);
bool kb_term_is_built_in(const kb_call_reader *self, size_t term); /* The kernel uses its macro. */
void kb_term_make_constant(kb_call_reader *self, size_t term, int64_t value);

/* Marks the terms that the roots are made of. It looks into no dimension, and not into `closed`.
 * The caller frees the marks. */
bool *kb_term_parts(const kb_call_reader *self, const size_t *roots, size_t count, size_t closed);
bool kb_term_is_part(const kb_call_reader *self, size_t term, const size_t *roots, size_t count);

/* The text of a term over the dimensions is NULL if something else in it is unknown. The caller
 * frees the results. */
kb_words kb_terms_write(const kb_call_reader *self);
char *kb_term_text(const kb_call_reader *self, size_t term);

bool kb_evaluate_whole(int64_t *out, const char *text, const kb_scope *scope); /* Accepts NULL. */

/* The steps, in their order. */
void kb_call_read_templates(kb_call_reader *self);
void kb_call_trace_fields(kb_call_reader *self);
void kb_call_trace_geometry(kb_call_reader *self);
void kb_call_trace_arguments(kb_call_reader *self);
void kb_call_trace_conditions(kb_call_reader *self);
void kb_call_settle_machine_values(kb_call_reader *self);
void kb_call_choose_dimensions(kb_call_reader *self);
void kb_call_write_geometry(kb_call_reader *self, const kb_words *texts);
void kb_call_write_arguments(kb_call_reader *self, const kb_words *texts);
void kb_call_write_conditions(kb_call_reader *self, const kb_words *texts);

#endif
