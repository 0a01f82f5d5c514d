/* How many of a kernel's warps a multiprocessor can hold at once. */
#ifndef KB_SPEC_OCCUPANCY_H
#define KB_SPEC_OCCUPANCY_H

#include "spec/device.h"

typedef struct {
    double share;           /* Of the warps that an SM can hold; NaN if unknown. */
    const char *limited_by; /* NULL when it is full, or unknown. */
} kb_occupancy;

/* The most that a block's demands allow on NVIDIA's GPUs and on AMD's CDNA, whatever the grid. */
kb_occupancy kb_occupancy_of(const kb_device_facts *device, int64_t threads, int64_t registers,
                             int64_t shared_bytes);

#endif
