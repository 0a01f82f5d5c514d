/* What an instruction of the host, or a call of its math library, stands for on a GPU. */
#ifndef KB_EVAL_WORKER_SIM_OPERATIONS_H
#define KB_EVAL_WORKER_SIM_OPERATIONS_H

#include "eval/worker/sim/sites.h"

/* Those of one line in one basic block. Empty when zeroed. */
typedef struct {
    int32_t of[KB_OPERATION_KINDS];
    int32_t additions[2]; /* Of floats and of doubles. A GPU fuses these two kinds in pairs. */
    int32_t products[2];
    int32_t widenings; /* Conversions from and to the types that are narrower than float. */
    int32_t narrowings;
} kb_operations;

typedef enum {
    KB_MATH_EXACT,
    KB_MATH_FAST,     /* The task has --use_fast_math. */
    KB_MATH_EMULATED, /* Our headers compute in double what a GPU does with one instruction. */
} kb_math_mode;

/* The instruction is one of x86-64 or 64-bit Arm, whichever this program is built for. */
void kb_operations_add_instruction(kb_operations *operations, const char *mnemonic,
                                   kb_span operands, kb_math_mode mode);
void kb_operations_add_call(kb_operations *operations, kb_span function, kb_math_mode mode);

/* Moves all the rest into `of`. */
void kb_operations_fuse(kb_operations *operations);

#endif
