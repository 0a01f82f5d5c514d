/* A double of the CUDA driver and of CUPTI, as far as `capture` uses them. It follows what an H100
 * showed: the handle of a launch is a kernel and no function, a captured launch is seen and does
 * not run, a graph's kernels make no callback, and times arrive only with a flush. The program's
 * own executable serves as its module. KB_DOUBLE_PROFILER in the environment makes CUPTI refuse. */
#include "tests/doubles/cuda_driver.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "project/capture/inject/vendor.h"

/* The names and the parameters are NVIDIA's. */
/* NOLINTBEGIN(readability-*,performance-no-int-to-ptr,misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    INVALID = 1,
    MOST_THINGS = 64,
    MOST_CALLBACKS = 1024,
    MOST_PENDING = 1024,
    DEVICE_MEMORY = 2,
    MULTIPLE_SUBSCRIBERS = 39,
};

typedef struct {
    uint64_t start;
    size_t bytes;
    int device;
} allocation;

typedef struct {
    const kb_double_kernel *kernel;
    kb_launch_shape shape;
    void *parameters[KB_DOUBLE_MOST_PARAMETERS];
    _Alignas(16) char bytes[512];
} node;

static struct {
    allocation allocations[MOST_THINGS];
    size_t allocation_count;
    node nodes[MOST_THINGS];
    size_t node_count;
    bool is_capturing;
    bool has_module;
    uint32_t correlation;
    uint64_t clock_ns;

    kb_cupti_callback *callback;
    bool is_enabled[KB_DOMAIN_RESOURCE + 1][MOST_CALLBACKS];
    kb_buffer_request *request;
    kb_buffer_return *give_back;
    bool takes_times;
    kb_kernel_activity pending[MOST_PENDING];
    size_t pending_count;
} state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the pending times. */

static void initialize(void)
{
    static bool has_started;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = has_started || !path ? NULL : dlopen(path, RTLD_NOW);
    has_started = true;
    int (*start)(void) = NULL;
    if (library)
        *(void **)&start = dlsym(library, "InitializeInjection");
    if (start)
        start();
}

/* CUPTI */

int cuptiSubscribe(void **subscriber, kb_cupti_callback *callback, void *payload)
{
    if (getenv("KB_DOUBLE_PROFILER"))
        return MULTIPLE_SUBSCRIBERS;
    state.callback = callback;
    return 0;
}

int cuptiEnableCallback(uint32_t is_on, void *subscriber, int domain, uint32_t id)
{
    state.is_enabled[domain][id] = is_on;
    return 0;
}

int cuptiActivityRegisterCallbacks(kb_buffer_request *request, kb_buffer_return *give_back)
{
    state.request = request;
    state.give_back = give_back;
    return getenv("KB_DOUBLE_PROFILER") ? MULTIPLE_SUBSCRIBERS : 0;
}

int cuptiActivityEnable(int kind)
{
    state.takes_times |= kind == KB_ACTIVITY_KERNEL;
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, const kb_kernel_activity **record)
{
    *record = *record ? *record + 1 : (const kb_kernel_activity *)(void *)buffer;
    return (const uint8_t *)*record < buffer + used ? 0 : INVALID;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);
    if (state.pending_count > 0) {
        uint8_t *buffer;
        size_t size;
        size_t most;
        state.request(&buffer, &size, &most);
        size_t used = state.pending_count * sizeof *state.pending;
        memcpy(buffer, state.pending, used);
        state.give_back(NULL, 0, buffer, size, used);
    }
    state.pending_count = 0;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiGetResultString(int result, const char **text)
{
    *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    return 0;
}

/* The driver. A function's handle is one more than its kernel's. */

static const kb_double_kernel *kernel_of(void *function)
{
    return (uintptr_t)function % 2 ? (const kb_double_kernel *)((uintptr_t)function - 1) : NULL;
}

static const char *symbol_of(const kb_double_kernel *kernel)
{
    Dl_info info;
    return dladdr(kernel->code, &info) && info.dli_sname ? info.dli_sname : "hidden";
}

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

int cuCtxGetDevice(int *device)
{
    *device = 0;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = KB_DOUBLE_CACHE_BYTES;
    return attribute == KB_DEVICE_L2_BYTES ? 0 : INVALID;
}

int cuKernelGetFunction(void **function, void *kernel)
{
    *function = (char *)kernel + 1;
    return kernel_of(kernel) ? INVALID : 0;
}

int cuFuncGetModule(void **module, void *function)
{
    *module = &state;
    return kernel_of(function) ? 0 : INVALID;
}

int cuFuncGetName(const char **name, void *function)
{
    *name = kernel_of(function) ? symbol_of(kernel_of(function)) : NULL;
    return *name ? 0 : INVALID;
}

int cuFuncGetParamInfo(void *function, size_t index, size_t *offset, size_t *size)
{
    const kb_double_kernel *kernel = kernel_of(function);
    if (!kernel || index >= kernel->parameter_count)
        return INVALID;
    *offset = kernel->offsets[index];
    *size = kernel->sizes[index];
    return 0;
}

int cuModuleGetGlobal_v2(uint64_t *address, size_t *size, void *module, const char *name)
{
    void *variable = dlsym(RTLD_DEFAULT, name);
    Dl_info info;
    const Elf64_Sym *symbol = NULL;
    if (!variable || !dladdr1(variable, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return INVALID;
    *address = (uintptr_t)variable;
    *size = symbol->st_size;
    return 0;
}

static const allocation *allocation_at(uint64_t address)
{
    for (size_t i = 0; i < state.allocation_count; i++) {
        if (address - state.allocations[i].start < state.allocations[i].bytes)
            return &state.allocations[i];
    }
    return NULL;
}

int cuMemGetAddressRange_v2(uint64_t *start, size_t *size, uint64_t address)
{
    const allocation *found = allocation_at(address);
    if (!found)
        return INVALID;
    *start = found->start;
    *size = found->bytes;
    return 0;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, uint64_t address)
{
    const allocation *found = allocation_at(address);
    for (unsigned i = 0; found && i < count; i++) {
        if (attributes[i] == KB_POINTER_MEMORY_TYPE)
            *(unsigned *)values[i] = found->device < 0 ? KB_MEMORY_TYPE_HOST : DEVICE_MEMORY;
        if (attributes[i] == KB_POINTER_DEVICE)
            *(int *)values[i] = found->device;
    }
    return 0;
}

int cuStreamIsCapturing(void *stream, int *status)
{
    *status = state.is_capturing;
    return 0;
}

int cuThreadExchangeStreamCaptureMode(const int *mode)
{
    return 0;
}

/* An address outside all allocations is that of a variable. */
int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t size, void *stream)
{
    if (state.is_capturing || allocation_at(from) != allocation_at(from + size - 1))
        return INVALID;
    memcpy(to, (const void *)(uintptr_t)from, size);
    return 0;
}

int cuStreamSynchronize(void *stream)
{
    return state.is_capturing ? INVALID : 0;
}

int cuGraphGetNodes(void *graph, void **nodes, size_t *count)
{
    *count = state.node_count;
    for (size_t i = 0; nodes && i < state.node_count; i++)
        nodes[i] = &state.nodes[i];
    return 0;
}

int cuGraphNodeGetType(void *given, int *type)
{
    *type = KB_NODE_KERNEL;
    return 0;
}

int cuGraphChildGraphNodeGetGraph(void *given, void **graph)
{
    return INVALID;
}

int cuGraphKernelNodeGetParams_v2(node *given, kb_kernel_node *out)
{
    *out =
        (kb_kernel_node){(char *)given->kernel + 1, given->shape, .parameters = given->parameters};
    return 0;
}

int cuGraphKernelNodeGetAttribute(void *given, int attribute, void *value)
{
    return 0;
}

/* The program's side. */

void *kb_double_allocate(size_t bytes, int device)
{
    initialize();
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    state.allocations[state.allocation_count++] = (allocation){(uintptr_t)memory, bytes, device};
    return memory;
}

static void load_module(void)
{
    if (state.has_module || !state.is_enabled[KB_DOMAIN_RESOURCE][KB_RESOURCE_MODULE_LOADED])
        return;
    state.has_module = true;
    int file = open("/proc/self/exe", O_RDONLY);
    struct stat info = {0};
    fstat(file, &info);
    size_t size = (size_t)info.st_size;
    kb_loaded_module module = {1, size, mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0)};
    close(file);
    state.callback(NULL, KB_DOMAIN_RESOURCE, KB_RESOURCE_MODULE_LOADED,
                   &(kb_resource_event){.module = &module});
}

static void call_back(uint32_t id, bool is_exit, const void *arguments, const char *symbol)
{
    static uint64_t kept;
    static const int success = 0;
    state.correlation += !is_exit;
    kb_driver_call call = {is_exit,
                           "",
                           arguments,
                           is_exit ? &success : NULL,
                           symbol,
                           .kept = &kept,
                           .correlation = state.correlation};
    if (state.is_enabled[KB_DOMAIN_DRIVER][id])
        state.callback(NULL, KB_DOMAIN_DRIVER, id, &call);
}

static void run(const kb_double_kernel *kernel, kb_launch_shape shape, void **parameters)
{
    uint32_t axes[7];
    memcpy(axes, &shape, sizeof axes);
    kernel->run(kernel->code, axes, parameters);
    if (!state.takes_times)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (state.clock_ns == 0)
        state.clock_ns = 1000000000 * (uint64_t)now.tv_sec + (uint64_t)now.tv_nsec;
    kb_kernel_activity record = {.kind = KB_ACTIVITY_KERNEL,
                                 .start_ns = state.clock_ns,
                                 .correlation = state.correlation,
                                 .name = symbol_of(kernel)};
    state.clock_ns += (uint64_t)axes[0] * axes[1] * axes[2] * axes[3] * axes[4] * axes[5];
    record.end_ns = state.clock_ns;
    memcpy(record.grid, shape.grid, sizeof record.grid);
    memcpy(record.block, shape.block, sizeof record.block);
    pthread_mutex_lock(&lock);
    state.pending[state.pending_count++] = record;
    bool is_full = state.pending_count == MOST_PENDING;
    pthread_mutex_unlock(&lock);
    if (is_full)
        cuptiActivityFlushAll(0);
}

static void add_node(const kb_double_kernel *kernel, kb_launch_shape shape, void **parameters)
{
    node *added = &state.nodes[state.node_count++];
    added->kernel = kernel;
    added->shape = shape;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        added->parameters[i] =
            memcpy(added->bytes + kernel->offsets[i], parameters[i], kernel->sizes[i]);
}

void kb_double_launch(const kb_double_kernel *kernel, const uint32_t shape[7], void **parameters)
{
    initialize();
    load_module();
    kb_launch_arguments arguments = {.function = (void *)kernel, .parameters = parameters};
    memcpy(&arguments.shape, shape, sizeof arguments.shape);
    call_back(KB_CALL_LAUNCH, false, &arguments, symbol_of(kernel));
    if (state.is_capturing)
        add_node(kernel, arguments.shape, parameters);
    else
        run(kernel, arguments.shape, parameters);
    call_back(KB_CALL_LAUNCH, true, &arguments, symbol_of(kernel));
}

void kb_double_begin_graph(void)
{
    state.is_capturing = true;
    state.node_count = 0;
}

void kb_double_end_graph(void)
{
    state.is_capturing = false;
    void *runnable = state.nodes;
    kb_instantiate_arguments arguments = {&runnable, state.nodes};
    call_back(KB_CALL_INSTANTIATE_WITH_FLAGS, false, &arguments, NULL);
    call_back(KB_CALL_INSTANTIATE_WITH_FLAGS, true, &arguments, NULL);
}

void kb_double_launch_graph(void)
{
    kb_graph_launch_arguments arguments = {state.nodes, NULL};
    call_back(KB_CALL_GRAPH_LAUNCH, false, &arguments, NULL);
    for (size_t i = 0; i < state.node_count; i++)
        run(state.nodes[i].kernel, state.nodes[i].shape, state.nodes[i].parameters);
    call_back(KB_CALL_GRAPH_LAUNCH, true, &arguments, NULL);
}

/* NOLINTEND(readability-*,performance-no-int-to-ptr,misc-unused-parameters) */
