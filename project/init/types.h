/* Breaks a C++ type down into the numbers and pointers that it consists of. */
#ifndef KB_PROJECT_INIT_TYPES_H
#define KB_PROJECT_INIT_TYPES_H

#include "project/init/call.h"
#include "project/init/definitions.h"

/* The place from which a type's name is looked up. */
typedef struct {
    const kb_outline *outline;
    const kb_declaration *function;
    const kb_kernel_call *call; /* It gives the function's template arguments. */
} kb_type_scope;

typedef struct {
    kb_label path;    /* The names of the fields that lead to it, each after a "_". */
    kb_span declared; /* The last of those names. */
    kb_dtype type;
    int64_t count; /* More than 1 for an array or a vector. Behind a pointer, that of one item. */
    int64_t alignment; /* In bytes; 0 for that of its type. */
    bool is_pointer;
    bool is_opaque; /* It points at something that is no array of numbers. */
    bool is_const;  /* Of what a pointer points at. */
    bool is_hidden; /* The compiler cannot list it, since it lies in a union or in a class. */
    bool is_enum;
    int64_t enumerators;
} kb_leaf;

typedef KB_ARRAY(kb_leaf) kb_leaves;

/* Appends the leaves of a type, ignoring any "*" in its words. False if part of it is unknown. */
bool kb_type_flatten(kb_leaves *out, kb_slice type, const kb_type_scope *scope);

/* The same for the variables of a declaration such as "float a, b[4]", which lacks its ";". */
bool kb_variables_flatten(kb_leaves *out, kb_slice declaration, const kb_type_scope *scope);

const kb_leaf *kb_leaves_only(const kb_leaves *leaves); /* NULL unless the type is no struct. */

/* A struct that goes by value gives the task one argument for each of these values. */
int64_t kb_leaf_count_values(const kb_leaf *leaf);
kb_label kb_leaf_name(const char *parameter, const kb_leaf *leaf, int64_t value);

kb_label kb_parameter_label(const kb_parameter *parameter, size_t index); /* "arg3" if nameless. */

/* Whether the leaves are numbers of one type. If so, *out stands for them all. */
bool kb_leaves_merge(kb_leaf *out, const kb_leaf *leaves, size_t count);

#endif
