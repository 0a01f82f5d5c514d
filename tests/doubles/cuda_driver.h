/* What a test program asks of the double of the CUDA driver. cuda_program.cuh dresses these calls
 * up as CUDA's own. Kernels run on the host, and each is said to take a nanosecond for each thread.
 */
#ifndef KB_TESTS_DOUBLES_CUDA_DRIVER_H
#define KB_TESTS_DOUBLES_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

enum {
    KB_DOUBLE_MOST_PARAMETERS = 16,
    KB_DOUBLE_CACHE_BYTES = 1 << 18,
};

typedef struct kb_double_kernel {
    void *code; /* A function that the program exports, whose symbol becomes the kernel's. */
    size_t parameter_count;
    size_t offsets[KB_DOUBLE_MOST_PARAMETERS];
    size_t sizes[KB_DOUBLE_MOST_PARAMETERS];
    void (*run)(void *code, const uint32_t shape[7], void **parameters);
} kb_double_kernel;

/* The memory lies on this device, or on the host for -1. The program runs on device 0. */
void *kb_double_allocate(size_t bytes, int device);

/* `shape` has the grid, the block and the shared bytes. */
void kb_double_launch(const kb_double_kernel *kernel, const uint32_t shape[7], void **parameters);

/* The launches between the first two become the one graph, which the third runs. */
void kb_double_begin_graph(void);
void kb_double_end_graph(void);
void kb_double_launch_graph(void);

#endif
