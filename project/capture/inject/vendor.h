/* The parts of the CUDA driver and of CUPTI that the injected library uses. The structs give the
 * leading members of the vendor's own, which have not moved since CUDA 11. */
#ifndef KB_PROJECT_CAPTURE_INJECT_VENDOR_H
#define KB_PROJECT_CAPTURE_INJECT_VENDOR_H

#include <stddef.h>

#include "project/capture/facts.h"

enum {
    KB_DOMAIN_DRIVER = 1,
    KB_DOMAIN_RESOURCE = 3,
    KB_RESOURCE_MODULE_LOADED = 6,
    KB_ACTIVITY_KERNEL = 10,
    KB_FLUSH_FORCED = 1,
    KB_SITE_ENTER = 0,
};

/* CUPTI's numbers for the driver's functions. A PTSZ twin uses the calling thread's own stream in
 * place of the default one. */
enum {
    KB_CALL_LAUNCH = 307,
    KB_CALL_LAUNCH_PTSZ = 442,
    KB_CALL_COOPERATIVE = 477,
    KB_CALL_COOPERATIVE_PTSZ = 478,
    KB_CALL_GRAPH_LAUNCH = 514,
    KB_CALL_GRAPH_LAUNCH_PTSZ = 515,
    KB_CALL_INSTANTIATE = 578,
    KB_CALL_INSTANTIATE_WITH_FLAGS = 643,
    KB_CALL_LAUNCH_EX = 652,
    KB_CALL_LAUNCH_EX_PTSZ = 653,
    KB_CALL_INSTANTIATE_WITH_PARAMS = 656,
    KB_CALL_INSTANTIATE_WITH_PARAMS_PTSZ = 657,
};

enum {
    KB_POINTER_MEMORY_TYPE = 2,
    KB_POINTER_IS_MANAGED = 8,
    KB_POINTER_DEVICE = 9,
    KB_POINTER_RANGE_START = 11,
    KB_POINTER_RANGE_SIZE = 12,
    KB_MEMORY_TYPE_HOST = 1,
    KB_DEVICE_L2_BYTES = 38,
    KB_LAUNCH_COOPERATIVE = 2,
    KB_LAUNCH_CLUSTER = 4,
    KB_EXTRA_BUFFER = 1,
    KB_NODE_KERNEL = 0,
    KB_NODE_GRAPH = 4,
    KB_CAPTURE_RELAXED = 2,
    KB_THREAD_STREAM = 2,
};

typedef struct {
    int site;
    const char *function;
    const void *arguments;
    const int *result;
    const char *symbol;
    void *context;
    uint32_t context_id;
    uint64_t *kept; /* One word that passes from the entry to the exit. */
    uint32_t correlation;
} kb_driver_call;

typedef struct {
    uint32_t id;
    size_t size;
    const char *image;
} kb_loaded_module;

typedef struct {
    void *context;
    void *stream;
    const kb_loaded_module *module;
} kb_resource_event;

typedef struct {
    uint32_t kind;
    uint32_t before_start[3];
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t before_grid[5];
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t static_shared_bytes;
    uint32_t shared_bytes;
    uint32_t local_bytes[2];
    uint32_t correlation;
    int64_t grid_id;
    const char *name;
} kb_kernel_activity;

/* The arguments of cuLaunchKernel(). Those of a cooperative launch lack the last. */
typedef struct {
    void *function;
    kb_launch_shape shape;
    void *stream;
    void **parameters;
    void **extra;
} kb_launch_arguments;

typedef struct {
    int id;
    _Alignas(8) uint32_t value[16];
} kb_launch_attribute;

typedef struct {
    kb_launch_shape shape;
    void *stream;
    const kb_launch_attribute *attributes;
    unsigned attribute_count;
} kb_launch_config;

typedef struct {
    const kb_launch_config *config;
    void *function;
    void **parameters;
    void **extra;
} kb_launch_ex_arguments;

typedef struct {
    void **runnable;
    void *graph;
} kb_instantiate_arguments;

typedef struct {
    void *runnable;
    void *stream;
} kb_graph_launch_arguments;

typedef struct {
    void *function;
    kb_launch_shape shape;
    void **parameters;
    void **extra;
    void *kernel;
    void *context;
} kb_kernel_node;

typedef void kb_cupti_callback(void *payload, int domain, uint32_t id, const void *data);
typedef void kb_buffer_request(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void kb_buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                              size_t used);

/* Each gives 0 for success. */
typedef struct {
    int (*subscribe)(void **subscriber, kb_cupti_callback *callback, void *payload);
    int (*enable_callback)(uint32_t is_on, void *subscriber, int domain, uint32_t id);
    int (*register_buffers)(kb_buffer_request *request, kb_buffer_return *give_back);
    int (*enable_activity)(int kind);
    int (*next_record)(uint8_t *buffer, size_t used, const kb_kernel_activity **record);
    int (*flush)(uint32_t flags);
    int (*describe)(int result, const char **text);
} kb_cupti_calls;

typedef struct {
    int (*version)(int *version);
    int (*current_device)(int *device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*function_of_kernel)(void **function, void *kernel);
    int (*module_of_function)(void **module, void *function);
    int (*function_name)(const char **name, void *function);
    int (*parameter)(void *function, size_t index, size_t *offset, size_t *size);
    int (*variable)(uint64_t *address, size_t *size, void *module, const char *name);
    int (*mapping)(uint64_t *start, size_t *size, uint64_t address);
    int (*pointer_attributes)(unsigned count, int *attributes, void **values, uint64_t address);
    int (*is_capturing)(void *stream, int *status);
    int (*exchange_capture_mode)(int *mode);
    int (*download)(void *to, uint64_t from, size_t size, void *stream);
    int (*synchronize)(void *stream);
    int (*graph_nodes)(void *graph, void **nodes, size_t *count);
    int (*node_type)(void *node, int *type);
    int (*node_graph)(void *node, void **graph);
    int (*node_kernel)(void *node, kb_kernel_node *kernel);
    int (*node_attribute)(void *node, int attribute, void *value);
} kb_driver_calls;

#endif
