/* Looks up what the names of types and of constants stand for. */
#ifndef KB_PROJECT_INIT_DEFINITIONS_H
#define KB_PROJECT_INIT_DEFINITIONS_H

#include "spec/cpp/outline.h"

#define KB_QUALIFIERS                                                                              \
    "const volatile restrict __restrict __restrict__ std cuda struct class enum typename static "  \
    "public extern mutable __constant__ __device__ __managed__ __grid_constant__ : * &"

/* What a typedef, a using or a constant outside all functions stands for. Empty if unknown. */
kb_slice kb_definition_of(const kb_outline *outline, kb_span name);

/* A struct or an enum, as "Name" or "Name<arguments>" uses it. All is empty if it is unknown. */
typedef struct {
    kb_slice head; /* From after any template parameters to the brace. */
    kb_slice members;
    kb_slice parameters;
    kb_slice arguments;
} kb_struct_use;

kb_struct_use kb_struct_use_of(const kb_outline *outline, kb_slice type);
kb_struct_use kb_struct_use_for(const kb_outline *outline, kb_slice type,
                                const char *argument); /* Its specialization for one word. */
kb_struct_use kb_struct_use_read(kb_slice tokens);     /* They have the braces of its definition. */

kb_slice kb_member_type_of(kb_struct_use use,
                           kb_span name); /* By a typedef or a using; or empty. */

const kb_span *kb_type_name_in(kb_slice type); /* "Row" in "const a::Row<float> *"; or NULL. */

#endif
