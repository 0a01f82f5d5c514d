/* A unit is the text that a compiler is given, for a kernel or for the harness. */
#ifndef KB_EVAL_PROTOCOL_UNIT_H
#define KB_EVAL_PROTOCOL_UNIT_H

#include "base/memory.h"
#include "spec/kernel/plan.h"

/* The variables that signatures.cuh fills. A launch line's has the line's index as its number. */
#define KB_SIGNATURE_NAME "kb_signature_%zu"

enum {
    KB_SETUP_SIGNATURE = KB_MAX_LAUNCHES,
    KB_TEARDOWN_SIGNATURE,
    KB_FIRST_SYMBOL_SIGNATURE, /* The argument's index is added to this. */
};

/* Empty when zeroed. */
typedef struct {
    kb_buffer text;
    KB_ARRAY(const char *) functions; /* Borrowed. */
    kb_files headers;
    kb_files sources;
    kb_buffer includes;      /* See kb_unit. */
    bool is_watched;         /* The same. */
    const kb_kernel *kernel; /* NULL for the harness. */
} kb_unit_text;

/* A launch that runs at no size gets no function, so that its template need not be valid. */
typedef struct {
    int of_launch[KB_MAX_LAUNCHES]; /* -1 for none. */
    int setup;
    int teardown;
    size_t count;
} kb_function_numbers;

void kb_number_functions(kb_function_numbers *out, const kb_kernel *kernel,
                         const kb_plan_summary *summary);

void kb_unit_of_kernel(kb_unit_text *out, const kb_kernel *kernel, const kb_config *config,
                       const kb_plan_summary *summary);

/* `kernel` is a kb_harness_kernel, or this. */
#define KB_WHOLE_HARNESS (-1)
void kb_unit_of_harness(kb_unit_text *out, int kernel);

void kb_unit_text_free(kb_unit_text *unit);

#endif
