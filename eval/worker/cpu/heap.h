/* The cpu device's memory: every allocation lies between ranges that fault when touched. */
#ifndef KB_EVAL_WORKER_CPU_HEAP_H
#define KB_EVAL_WORKER_CPU_HEAP_H

#include "base/span.h"

/* Aligned to 256 bytes, and ending as near to the guard as that allows. */
int kb_heap_allocate(void **out, size_t bytes, kb_error *err);
void kb_heap_release(void *memory); /* Ignores what it did not allocate. */

/* Makes every page of an allocation fault that does not hold this part of it, or undoes that. */
void kb_heap_confine(char *part, size_t bytes, bool is_confined);

/* The bytes of the allocation that holds the address, if only in a guard. Empty if there is none.
 */
kb_span kb_heap_find(uintptr_t address);

/* Writes where the address lies, if that is in a guard: "8 bytes past the end of…". */
bool kb_heap_describe(kb_buffer *out, uintptr_t address);

size_t kb_page_round_up(size_t bytes);
int64_t kb_heap_capacity(void); /* In bytes. */

#endif
