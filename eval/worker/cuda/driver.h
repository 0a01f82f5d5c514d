/* The part of the CUDA driver API that we use. Handles are plain pointers, results plain ints. */
#ifndef KB_EVAL_WORKER_CUDA_DRIVER_H
#define KB_EVAL_WORKER_CUDA_DRIVER_H

#include "eval/worker/gpu/device.h"

enum {
    KB_CUDA_WARP_SIZE = 10,
    KB_CUDA_CLOCK_KHZ = 13,
    KB_CUDA_SM_COUNT = 16,
    KB_CUDA_L2_BYTES = 38,
    KB_CUDA_THREADS_PER_SM = 39,
    KB_CUDA_MAJOR = 75,
    KB_CUDA_MINOR = 76,
    KB_CUDA_REGISTERS_PER_SM = 82,
    KB_CUDA_MOST_SHARED_BYTES = 97,
};

enum {
    KB_CUDA_FUNCTION_MOST_DYNAMIC_SHARED = 8,
    KB_CUDA_LIMIT_PERSISTING_BYTES = 6,
    KB_CUDA_LAZY_PEER_ACCESS = 1,
};

enum {
    KB_CUDA_NOT_SUPPORTED = 801,
};

typedef struct {
    kb_gpu_calls common;

    int (*init)(unsigned flags);
    int (*version)(int *version);
    int (*describe)(int result, const char **text);

    int (*device_count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*device_name)(char *name, int size, int device);
    int (*device_uuid)(unsigned char uuid[16], int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*device_memory)(size_t *bytes, int device);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*reset_cache)(void);
    int (*set_limit)(int limit, size_t value);
    int (*set_function_attribute)(void *function, int attribute, int value);
    int (*share)(kb_memory_handle *handle, kb_address allocation);
    int (*map)(kb_address *address, kb_memory_handle handle, unsigned flags);

    /* NULL with a driver from before CUDA 12. */
    int (*launch_with)(const void *config, void *function, void **args, void **extra);
    int (*encode_map)(void *map, int type, uint32_t rank, kb_address buffer,
                      const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                      const uint32_t *steps, int interleave, int swizzle, int promotion, int fill);
} kb_cuda_driver;

extern kb_cuda_driver kb_cuda; /* Valid once it is loaded. */

/* Loads and initialises it. KB_ENOTFOUND on a machine with no driver or no GPU. */
int kb_cuda_load(kb_error *err);

/* Turns a result into our code, and a message that starts with `doing`. */
int kb_cuda_check(int result, const char *doing, kb_error *err);

#endif
