/* Something that a runner found wrong with one buffer after a run. */
#ifndef KB_EVAL_PROTOCOL_BUFFER_FAULT_H
#define KB_EVAL_PROTOCOL_BUFFER_FAULT_H

#include "base/memory.h"
#include "base/record.h"
#include "spec/kernel/kernel.h"

typedef enum {
    KB_BUFFER_FAULT_WRONG,   /* An output differs from the reference's. */
    KB_BUFFER_FAULT_CHANGED, /* An input was written to. */
    KB_BUFFER_FAULT_BEFORE,  /* The guard band before a buffer was written to. */
    KB_BUFFER_FAULT_AFTER,
} kb_buffer_fault_kind;

typedef struct {
    kb_buffer_fault_kind kind;
    int32_t buffer;
    int64_t count; /* All in elements. Outside the buffer, they count from the guard's start. */
    int64_t unwritten;
    int64_t nans;
    int64_t first;
    int64_t last;
    int64_t first_column; /* Along the last axis. */
    int64_t last_column;
    const char *got; /* At the first wrong element. As text, since JSON has no NaN. */
    const char *expected;
    double tolerance; /* NaN where the task's verifier decides. */
} kb_buffer_fault;

enum {
    KB_GUARD_BYTES = 4096
};

extern const kb_field kb_buffer_fault_fields[];

/* Appends one sentence, with any pattern in where the elements lie. */
void kb_buffer_fault_explain(kb_buffer *out, const kb_buffer_fault *fault, const kb_kernel *kernel,
                             const kb_size *size);

/* Takes the right answers out of a text that holds such explanations. */
void kb_buffer_fault_hide_answers(char *text);

#endif
