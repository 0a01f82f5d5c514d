/* A table in a watched module that gives the source line of each call in its code, and the
 * arithmetic of each basic block. It is made by reading the host compiler's assembly. */
#ifndef KB_EVAL_WORKER_SIM_SITES_H
#define KB_EVAL_WORKER_SIM_SITES_H

#include "base/span.h"
#include "eval/protocol/counts.h"

#define KB_SITE_TABLE "kb_sites"

enum {
    KB_OPERATION_KINDS = KB_COUNT_LOCAL + 1, /* These kinds of count are known from the code. */
    KB_MAX_SITES = 1 << 15,
};

typedef enum {
    KB_ROW_END,
    KB_ROW_CALL,       /* `address` follows the call. The calls come first in the table. */
    KB_ROW_OPERATIONS, /* What one line does in the basic block that the call `number` begins. */
    KB_ROW_SHARED,     /* A variable at `address`, of `number` bytes. The next is the same. */
    KB_ROW_GLOBAL,
} kb_row_kind;

typedef struct {
    uint64_t address;
    int32_t kind;
    int32_t line; /* 0 if the function has no line of the kernel's file before this place. */
    int32_t number;
    int32_t operations[KB_OPERATION_KINDS];
} kb_site_row;

typedef struct {
    kb_span file;    /* The kernel's name in its #line directives. */
    const char *ptx; /* With lines. It shows which use local memory, and may be NULL. */
    bool has_fast_math;
} kb_site_options;

/* Appends the assembly with labels and the table. False if it has over KB_MAX_SITES calls. */
bool kb_sites_add_table(kb_buffer *out, const char *assembly, const kb_site_options *options);

#endif
