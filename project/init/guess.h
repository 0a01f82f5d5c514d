/* A task's arguments and sizes, as init works them out: first from the text of a function, and then
 * by watching it run. Private to project/init. */
#ifndef KB_PROJECT_INIT_GUESS_H
#define KB_PROJECT_INIT_GUESS_H

#include "project/init/call.h"
#include "spec/cpp/outline.h"
#include "spec/task/usage.h"

/* Gives the bound on the variable that a kernel computes from blockIdx.AXIS, or NULL. The caller
 * frees it. */
char *kb_axis_bound(bool *counts_threads, const kb_declaration *kernel, const char *axis,
                    const kb_words *sizes);
bool kb_uses_member(const kb_declaration *kernel, const char *variable, const char *axis);

typedef struct {
    kb_fill_kind kind;
    kb_label low; /* Both are expressions. A constant has only the first. */
    kb_label high;
} kb_guessed_fill;

typedef struct {
    char *name;
    kb_span declared; /* The name by which the source knows it. */
    kb_dtype type;
    kb_access access;
    char *value;        /* A scalar's, unless it is a size. */
    int64_t choices;    /* The number of values of a bool or an enum whose own is made up, or 0. */
    const char *remark; /* For the end of its line; may be NULL. */

    /* The rest is for a buffer. */
    char *shape;
    int64_t lanes; /* The numbers in each vector or struct. They are an axis after the shape's. */
    int64_t alignment; /* Of a field, in bytes; 0 for that of its type. */
    kb_guessed_fill fill;
    bool is_const;
    bool is_symbol;
    bool is_field; /* Of an array of structs with fields of several types. It is ARRAY.FIELD. */
    bool is_null;  /* The project passes a null pointer for it. */
    bool is_partial;
} kb_guessed_arg;

typedef struct {
    const kb_outline *outline;
    const kb_declaration *function;
    const kb_kernel_call *call;
    KB_ARRAY(kb_guessed_arg) args;
    kb_buffer launch_arguments;
    kb_words sizes; /* The dimensions' names; never empty. Rows come before columns. */
    bool has_no_length;
    size_t rank; /* Of the largest shape. */

    /* These are empty until kb_guess_learn() has seen the function run. */
    kb_words assumptions;
    kb_buffer size_lines;
    char *not_learnt; /* Why it could not run; else NULL. */
} kb_guess;

/* It borrows all three. Release *out even after a failure. */
int kb_guess_make(kb_guess *out, const kb_outline *outline, const kb_declaration *function,
                  const kb_kernel_call *call, kb_error *err);
void kb_guess_free(kb_guess *guess);

typedef struct {
    const char *task_head; /* The text up to the end of the [task] section. */
    const char *reference_name;
    const char *reference;
    const kb_watcher *watcher;
    bool lists_sizes; /* As in kb_draft_request. */
} kb_learn_request;

/* Replaces the guesses by what runs on the cpu device show. If the function cannot run there, they
 * stay. KB_EINPUT says why no sound task can be made. */
int kb_guess_learn(kb_guess *guess, const kb_learn_request *request, kb_error *err);

/* Appends the last lines of [task], and then [args] and [sizes]. */
void kb_guess_write(kb_buffer *out, const kb_guess *guess);
void kb_guess_write_arg(kb_buffer *out, const kb_guessed_arg *arg); /* What follows "NAME = ". */

/* Pads the line that is being written, and ends it with a comment, which may be NULL. */
void kb_end_line(kb_buffer *out, const char *comment);

/* Fills in the arguments' names and types, the launch's arguments and the dimensions. */
int kb_guess_read_parameters(kb_guess *guess, kb_error *err);

/* The length that the project allocates for a buffer, or NULL. The caller frees it. */
char *kb_guess_allocated_shape(const kb_guess *guess, const kb_guessed_arg *arg);

kb_guessed_fill kb_fill_between(kb_fill_kind kind, const char *low, const char *high);
const kb_dimension *kb_guess_find_dimension(const kb_guess *guess, const char *name); /* Or NULL. */

bool kb_name_mentions(kb_span name, const char *part); /* In any letter case. */

#endif
