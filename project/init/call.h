/* How the project calls a kernel, as expressions over the task's dimensions. */
#ifndef KB_PROJECT_INIT_CALL_H
#define KB_PROJECT_INIT_CALL_H

#include "spec/cpp/outline.h"
#include "spec/task/task.h"

typedef struct {
    char *name;    /* If a parameter is exactly this dimension, the two have the same name. */
    int64_t value; /* The one that the project uses; 0 if its text does not say. */
    bool is_limit; /* The kernel has that value built in, so no size may go beyond it. */
    char *rule;    /* The expression that the host code requires it to equal, or NULL. */
    int64_t step;  /* The host code requires a multiple of this; 0 if it does not. */
} kb_dimension;

/* What the launch passes for one parameter, or for one field of a struct that goes by value. All
 * but the name is NULL or false where its text does not say. */
typedef struct {
    char *name;  /* That of the task's argument. */
    char *value; /* A scalar's, as "w * h" or "0.5". It is NULL for a dimension itself. */
    char *bytes; /* A buffer's, as the project allocates them. */
    bool is_pointer;
    bool is_null; /* The project passes a null pointer. */
} kb_passed;

typedef struct {
    char *name;
    char *value; /* As "float" or "128". */
} kb_template_argument;

typedef struct {
    char *geometry; /* What stands between <<< and >>>. It is NULL if no launch was found. */
    KB_ARRAY(kb_dimension) dimensions;
    KB_ARRAY(kb_passed) args;
    KB_ARRAY(kb_template_argument) template_arguments; /* One for each template parameter. */
    const kb_span *launch; /* The kernel's name at the launch, in the outline. */
    bool is_guess;         /* Some of the geometry or of the template arguments is. */

    bool has_real_data; /* As in kb_draft_request. */

    /* These are set if the grid is cdiv(thread_count, block), and the kernel suits any block. */
    char *thread_count;
    int64_t block;
} kb_kernel_call;

/* Reads the first launch of the kernel that can be followed. */
kb_kernel_call kb_call_find(const kb_outline *outline, const kb_declaration *kernel);
void kb_found_call_free(kb_kernel_call *call);

const char *kb_call_template_argument(const kb_kernel_call *call, kb_span name); /* Or NULL. */
const kb_passed *kb_call_passed(const kb_kernel_call *call, const char *name);   /* Never NULL. */

bool kb_name_is_of_a_block(kb_span name); /* As BLOCK_SIZE or threads is. */

#endif
