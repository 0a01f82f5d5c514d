/* Compiled code, on its way from a compiling worker to a running one. */
#ifndef KB_EVAL_PROTOCOL_BINARY_H
#define KB_EVAL_PROTOCOL_BINARY_H

#include "base/json.h"
#include "base/memory.h"

typedef struct {
    char *symbol;      /* What the device finds it by. */
    int32_t registers; /* These three are -1 if unknown. */
    int32_t shared_bytes;
    int32_t spill_bytes;
    int32_t scalar_registers; /* AMD's SGPRs, beside the VGPRs above; else 0. */

    /* Above 0 if the binary is several images, one after another, and a later one has it. */
    int32_t image_offset;

    int32_t local_bytes; /* Of one thread, with its spills. 0 if unknown. */
} kb_function;

typedef KB_ARRAY(kb_function) kb_function_list;

/* Empty when zeroed. */
typedef struct {
    kb_buffer image;
    kb_function_list functions; /* One for each of the unit's, in order. */
    bool is_host;
    kb_function_list kernels; /* Those of a host form, by their names for people. */
    char *ptx;                /* NULL where there is none. It does not go on to a runner. */
    char *compiler_warning;   /* What may go wrong when it runs. It too stays with the host. */
} kb_binary;

void kb_binary_free(kb_binary *binary); /* Leaves it empty. */

/* The image travels apart, as a frame's blob. */
void kb_binary_to_json(cJSON *object, const kb_binary *binary);
void kb_binary_from_json(kb_binary *binary, const cJSON *object);

#endif
