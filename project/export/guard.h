/* The C++ that tests a call before an exported kernel runs. */
#ifndef KB_PROJECT_EXPORT_GUARD_H
#define KB_PROJECT_EXPORT_GUARD_H

#include "project/export/coverage.h"
#include "project/export/routine.h"

/* The names and the heads of the guard's functions. All of them take the wide parameters (see
 * routine.h), and the last one also takes a stream. */
#define KB_FIND_FAULT "kb_find_fault"
#define KB_IS_COVERED "kb_is_covered"
#define KB_FALL_BACK "kb_fall_back"
#define KB_FIND_FAULT_HEAD "static const char *" KB_FIND_FAULT
#define KB_IS_COVERED_HEAD "static bool " KB_IS_COVERED
#define KB_FALL_BACK_HEAD "static cudaError_t " KB_FALL_BACK

#define KB_MISALIGNED " must be aligned to " /* It stands in the text of such a fault. */

/* Appends the function that says which alignment, `assume` or `require` a call breaks, if any. */
void kb_guard_add_faults(kb_buffer *out, kb_parameters *parameters, const kb_kernel *kernel);

/* Appends the function that tells a covered call. */
void kb_guard_add_coverage(kb_buffer *out, kb_parameters *parameters, const kb_kernel *kernel,
                           const kb_coverage *coverage);

/* The statements that open an entry point. `arguments` are the wide ones, and `stream` is NULL if
 * every call is covered. Where the caller gets no status to look at, a fault ends the program. */
typedef struct {
    const char *arguments;
    const char *stream;
    bool has_status;
    int depth;
} kb_guard_call;

void kb_guard_add_statements(kb_buffer *out, const kb_guard_call *call);

/* The source of a host form, with those statements at the top of its own function. The caller frees
 * it. */
char *kb_source_guarded(const char *source, const kb_kernel *kernel, bool falls_back);

#endif
