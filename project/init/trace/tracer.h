/* What the parts of the tracer share. Private to project/init/trace. */
#ifndef KB_PROJECT_INIT_TRACE_TRACER_H
#define KB_PROJECT_INIT_TRACE_TRACER_H

#include "project/init/trace.h"
#include "spec/task/task.h"

enum {
    KB_DEEPEST_TRACE = 100
};

static inline bool kb_slice_is_empty(kb_slice slice)
{
    return slice.first >= slice.end;
}

static inline bool kb_slice_is_name(kb_slice slice)
{
    return slice.end - slice.first == 1 && kb_is_name(*slice.first);
}

/* frames.c */

/* These take the strings. Terms with the same text and the same owner are one term. */
size_t kb_tracer_add(kb_tracer *self, kb_term term, const void *owner);
size_t kb_tracer_define(kb_tracer *self, char *definition, bool is_real);
uint64_t kb_tracer_key(const char *text, const void *owner);

kb_activation *kb_tracer_add_frame(kb_tracer *self, kb_activation frame);

/* The frame's code before a token, which is empty for a token outside its body. */
kb_slice kb_code_before(const kb_activation *frame, const kb_span *place);

/* types.c */

/* The C type of numbers or of vectors that the words stand for, or NULL. The caller frees it. */
char *kb_trace_number_type(kb_tracer *self, kb_activation *frame, kb_slice type);

/* Sets *is_real, if the words are a type of numbers. */
bool kb_trace_is_number_type(bool *is_real, kb_tracer *self, kb_activation *frame, kb_slice words);
size_t kb_tracer_convert(kb_tracer *self, size_t term, bool to_real);

/* variables.c */

/* The path is a name with any members and indices, such as "layer.w" or "src->ne[0]". */
size_t kb_trace_variable(kb_tracer *self, kb_activation *frame, kb_slice path, size_t axis);

/* members.c */

size_t kb_trace_helper(kb_tracer *self, kb_activation *frame, const kb_site *call, size_t axis);
size_t kb_trace_static_member(kb_tracer *self, kb_activation *frame, const kb_span *type);

#endif
