/* Sees each launch as the program makes it or puts it into a graph, and each module that loads. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "project/capture/inject/inject.h"

#define LEAST_ADDRESS ((uint64_t)1 << 32)
#define MOST_ADDRESS ((uint64_t)1 << 57)

enum {
    FUNCTION_SLOTS = 1 << 12,
    LAUNCH_SLOTS = 1 << 16,
    MOST_FRAMES = 32,
};

/* A launch in the driver's terms. */
typedef struct {
    const char *symbol;
    void *handle; /* A CUkernel or a CUfunction. */
    void *stream;
    void **parameters;
    void **extra;
    kb_launch_fact fact;
} launch_call;

typedef struct {
    uint64_t key;
    void *function;
    int device;
    uint32_t cache_bytes;
    bool has_parameters;
    uint32_t parameter_count;
    kb_parameter_fact parameters[KB_MAX_PARAMETERS];
} known_function;

/* The two tables only save work, so an entry may be overwritten. */
static known_function functions[FUNCTION_SLOTS];
static struct {
    uint64_t key;
    uint32_t number;
} launches[LAUNCH_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kb_watch_pass current_pass;
static uint32_t launch_count;
static kb_seen_launch seen;

/* The first frame outside the driver, the runtime, CUPTI and this library tells whose kernel it
 * is. */
static void log_caller(uint64_t name)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    Dl_info own = {0};
    dladdr(&launch_count, &own);
    for (int i = 0; i < count; i++) {
        Dl_info info;
        if (!dladdr(frames[i], &info) || info.dli_fbase == own.dli_fbase ||
            strstr(info.dli_fname, "libcuda.so") || strstr(info.dli_fname, "libcupti.so") ||
            strstr(info.dli_fname, "libcudart"))
            continue;
        bool is_program = strcmp(info.dli_fname, program_invocation_name) == 0;
        char *path = realpath(is_program ? "/proc/self/exe" : info.dli_fname, NULL);
        if (path)
            kb_log_add(KB_FACT_CALLER, &name, sizeof name, path, strlen(path));
        free(path);
        return;
    }
}

static void *function_of(void *handle)
{
    void *module = NULL;
    void *function = handle;
    if (kb_driver.module_of_function(&module, handle) != 0 &&
        kb_driver.function_of_kernel(&function, handle) != 0)
        return NULL;
    return function;
}

static void read_parameter_list(known_function *known)
{
    known->has_parameters = known->function != NULL;
    known->parameter_count = 0;
    size_t offset;
    size_t size;
    while (known->has_parameters &&
           kb_driver.parameter(known->function, known->parameter_count, &offset, &size) == 0) {
        known->has_parameters =
            known->parameter_count < KB_MAX_PARAMETERS && offset + size <= KB_MAX_PARAMETER_BYTES;
        if (known->has_parameters)
            known->parameters[known->parameter_count++] =
                (kb_parameter_fact){(uint32_t)offset, (uint32_t)size};
    }
}

static const known_function *get_to_know(const launch_call *call)
{
    int device = 0;
    kb_driver.current_device(&device);
    uint64_t key =
        kb_fact_hash(&call->handle, sizeof call->handle, call->fact.name + (unsigned)device);
    known_function *known = &functions[key % FUNCTION_SLOTS];
    if (known->key == key)
        return known;
    int cache_bytes = 0;
    kb_driver.device_attribute(&cache_bytes, KB_DEVICE_L2_BYTES, device);
    known->key = key;
    known->function = function_of(call->handle);
    known->device = device;
    known->cache_bytes = (uint32_t)cache_bytes;
    read_parameter_list(known);
    if (current_pass == KB_PASS_SURVEY)
        log_caller(call->fact.name);
    return known;
}

/* A launch gives either a pointer to each parameter, or all of them in one buffer. */
static void read_parameters(const launch_call *call, const known_function *known)
{
    const unsigned char *packed = NULL;
    for (void **extra = call->extra; !call->parameters && extra && *extra; extra += 2)
        packed = (uintptr_t)extra[0] == KB_EXTRA_BUFFER ? extra[1] : packed;
    seen.fact = call->fact;
    seen.fact.cache_bytes = known->cache_bytes;
    seen.fact.has_parameters = known->has_parameters && (call->parameters || packed);
    seen.fact.parameter_count = seen.fact.has_parameters ? known->parameter_count : 0;
    for (uint32_t i = 0; i < seen.fact.parameter_count; i++) {
        kb_parameter_fact parameter = known->parameters[i];
        if (parameter.offset > seen.fact.parameter_bytes)
            memset(seen.bytes + seen.fact.parameter_bytes, 0,
                   parameter.offset - seen.fact.parameter_bytes);
        const void *value = call->parameters ? call->parameters[i] : packed + parameter.offset;
        memcpy(seen.bytes + parameter.offset, value, parameter.size);
        seen.parameters[i] = parameter;
        seen.fact.parameter_bytes = parameter.offset + parameter.size;
    }
}

/* Memory that the program maps itself may be several mappings in a row, in one reserved range. */
static bool describe_pointer(kb_pointer_fact *pointer, int device)
{
    unsigned type = 0;
    unsigned is_managed = 0;
    int owner = device;
    uint64_t range_start = 0;
    size_t range_size = 0;
    int attributes[] = {KB_POINTER_MEMORY_TYPE, KB_POINTER_IS_MANAGED, KB_POINTER_DEVICE,
                        KB_POINTER_RANGE_START, KB_POINTER_RANGE_SIZE};
    void *values[] = {&type, &is_managed, &owner, &range_start, &range_size};
    size_t size = 0;
    if (kb_driver.mapping(&pointer->start, &size, pointer->address) != 0)
        return false;
    pointer->end = pointer->start + size;
    kb_driver.pointer_attributes(sizeof values / sizeof *values, attributes, values,
                                 pointer->address);
    uint64_t next;
    while (pointer->end < range_start + range_size &&
           kb_driver.mapping(&next, &size, pointer->end) == 0 && next + size > pointer->end)
        pointer->end = next + size;
    if (!is_managed && type == KB_MEMORY_TYPE_HOST)
        pointer->memory = KB_MEMORY_HOST;
    else if (!is_managed && owner != device)
        pointer->memory = KB_MEMORY_PEER;
    return true;
}

static void find_pointers(int device)
{
    for (uint32_t offset = 0; offset + 8 <= seen.fact.parameter_bytes; offset += 8) {
        kb_pointer_fact pointer = {.offset = offset};
        memcpy(&pointer.address, seen.bytes + offset, 8);
        if (pointer.address >= LEAST_ADDRESS && pointer.address < MOST_ADDRESS &&
            seen.fact.pointer_count < KB_MAX_POINTERS && describe_pointer(&pointer, device))
            seen.pointers[seen.fact.pointer_count++] = pointer;
    }
}

static uint32_t log_launch(int device)
{
    static char rest[sizeof seen];
    find_pointers(device);
    char *end = mempcpy(rest, seen.parameters, seen.fact.parameter_count * sizeof *seen.parameters);
    end = mempcpy(end, seen.pointers, seen.fact.pointer_count * sizeof *seen.pointers);
    end = mempcpy(end, seen.bytes, seen.fact.parameter_bytes);
    kb_log_add(KB_FACT_LAUNCH, &seen.fact, sizeof seen.fact, rest, (size_t)(end - rest));
    return launch_count++;
}

static void survey(const launch_call *call, uint32_t correlation)
{
    const known_function *known = get_to_know(call);
    read_parameters(call, known);
    uint64_t key = kb_fact_hash(&seen.fact, sizeof seen.fact, known->key);
    key = kb_fact_hash(seen.bytes, seen.fact.parameter_bytes, key);
    size_t slot = key % LAUNCH_SLOTS;
    if (launches[slot].key != key) {
        launches[slot].key = key;
        launches[slot].number = log_launch(known->device);
    }
    kb_call_fact fact = {launches[slot].number, correlation};
    kb_log_add(KB_FACT_CALL, &fact, sizeof fact, NULL, 0);
}

static bool is_captured(void *stream)
{
    int status = 0;
    return kb_driver.is_capturing(stream, &status) != 0 || status != 0;
}

/* Gives the order that the launch fulfils, or -1. A launch on a stream that is being captured does
 * not run, and counts once its graph is instantiated. */
static int see(launch_call *call, uint32_t correlation)
{
    int order = -1;
    pthread_mutex_lock(&lock);
    call->fact.name = kb_log_name(call->symbol);
    bool is_wanted = current_pass == KB_PASS_SURVEY || kb_orders_name(call->fact.name);
    if (is_wanted && !call->fact.is_in_graph && is_captured(call->stream)) {
        get_to_know(call);
    } else if (current_pass == KB_PASS_SURVEY) {
        survey(call, correlation);
    } else if (is_wanted) {
        const known_function *known = get_to_know(call);
        read_parameters(call, known);
        order = kb_orders_claim(&seen);
        if (order >= 0) {
            /* The function that we know may be of a context that the program has since reset. */
            seen.function = function_of(call->handle);
            kb_record_begin(order, &seen, log_launch(known->device));
        }
    }
    pthread_mutex_unlock(&lock);
    return order;
}

static void read_attribute(kb_launch_fact *fact, const kb_launch_attribute *attribute)
{
    if (attribute->id == KB_LAUNCH_COOPERATIVE)
        fact->is_cooperative = attribute->value[0] != 0;
    if (attribute->id == KB_LAUNCH_CLUSTER)
        memcpy(fact->cluster, attribute->value, sizeof fact->cluster);
}

static void *stream_of(void *given, uint32_t id)
{
    bool is_own = id == KB_CALL_LAUNCH_PTSZ || id == KB_CALL_COOPERATIVE_PTSZ ||
                  id == KB_CALL_LAUNCH_EX_PTSZ || id == KB_CALL_GRAPH_LAUNCH_PTSZ;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver defines the handle as this number. */
    return is_own && !given ? (void *)KB_THREAD_STREAM : given;
}

static launch_call read_call(uint32_t id, const kb_driver_call *data)
{
    if (id == KB_CALL_LAUNCH_EX || id == KB_CALL_LAUNCH_EX_PTSZ) {
        const kb_launch_ex_arguments *given = data->arguments;
        const kb_launch_config *config = given->config;
        if (!config)
            return (launch_call){0};
        launch_call call = {data->symbol,      given->function, stream_of(config->stream, id),
                            given->parameters, given->extra,    {.shape = config->shape}};
        for (unsigned i = 0; config->attributes && i < config->attribute_count; i++)
            read_attribute(&call.fact, &config->attributes[i]);
        return call;
    }
    const kb_launch_arguments *given = data->arguments;
    bool is_cooperative = id == KB_CALL_COOPERATIVE || id == KB_CALL_COOPERATIVE_PTSZ;
    return (launch_call){data->symbol,
                         given->function,
                         stream_of(given->stream, id),
                         given->parameters,
                         is_cooperative ? NULL : given->extra,
                         {.shape = given->shape, .is_cooperative = is_cooperative}};
}

static void on_launch(uint32_t id, const kb_driver_call *data)
{
    launch_call call = read_call(id, data);
    if (data->site == KB_SITE_ENTER) {
        int order = call.symbol && call.handle ? see(&call, data->correlation) : -1;
        *data->kept = order < 0 ? 0 : (uint64_t)order + 1;
        if (order >= 0)
            kb_record_save(order, call.stream, false);
    } else if (*data->kept > 0) {
        int order = (int)*data->kept - 1;
        if (*data->result == 0)
            kb_record_save(order, call.stream, true);
        kb_record_end(order, *data->result == 0 ? NULL : "the driver refused the launch");
    }
}

static void see_kernel_node(void *node, void *runnable)
{
    kb_kernel_node kernel = {0};
    if (kb_driver.node_kernel(node, &kernel) != 0)
        return;
    launch_call call = {
        .handle = kernel.function ? kernel.function : kernel.kernel,
        .parameters = kernel.parameters,
        .extra = kernel.extra,
        .fact = {.shape = kernel.shape, .is_in_graph = true},
    };
    static const int wanted[] = {KB_LAUNCH_COOPERATIVE, KB_LAUNCH_CLUSTER};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        kb_launch_attribute attribute = {.id = wanted[i]};
        if (kb_driver.node_attribute(node, wanted[i], attribute.value) == 0)
            read_attribute(&call.fact, &attribute);
    }
    void *function = function_of(call.handle);
    if (!function || kb_driver.function_name(&call.symbol, function) != 0)
        return;
    int order = see(&call, 0);
    if (order >= 0)
        kb_record_defer(order, runnable);
}

static void see_graph(void *graph, void *runnable)
{
    size_t count = 0;
    kb_driver.graph_nodes(graph, NULL, &count);
    void **nodes = calloc(count + 1, sizeof *nodes);
    if (!nodes || kb_driver.graph_nodes(graph, nodes, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        int type = -1;
        void *child;
        kb_driver.node_type(nodes[i], &type);
        if (type == KB_NODE_KERNEL)
            see_kernel_node(nodes[i], runnable);
        else if (type == KB_NODE_GRAPH && kb_driver.node_graph(nodes[i], &child) == 0)
            see_graph(child, runnable);
    }
    free(nodes);
}

/* The name comes from the size and the two ends, since hashing a large module would take long. */
static void save_module(const kb_loaded_module *module)
{
    size_t part = module->size < 65536 ? module->size : 65536;
    uint64_t hash = kb_fact_hash(module->image, part, module->size);
    hash = kb_fact_hash(module->image + module->size - part, part, hash);
    char name[64];
    snprintf(name, sizeof name, KB_MODULE_PREFIX "%016" PRIx64, hash);
    int file = kb_log_create(name);
    if (file < 0)
        return;
    kb_log_write_all(file, module->image, module->size);
    close(file);
}

static void on_driver_call(uint32_t id, const kb_driver_call *call)
{
    bool has_succeeded = call->site != KB_SITE_ENTER && *call->result == 0;
    const kb_instantiate_arguments *made = call->arguments;
    const kb_graph_launch_arguments *launched = call->arguments;
    switch (id) {
    case KB_CALL_INSTANTIATE:
    case KB_CALL_INSTANTIATE_WITH_FLAGS:
    case KB_CALL_INSTANTIATE_WITH_PARAMS:
    case KB_CALL_INSTANTIATE_WITH_PARAMS_PTSZ:
        if (has_succeeded)
            see_graph(made->graph, *made->runnable);
        break;
    case KB_CALL_GRAPH_LAUNCH:
    case KB_CALL_GRAPH_LAUNCH_PTSZ:
        if (has_succeeded && current_pass == KB_PASS_RECORD &&
            !is_captured(stream_of(launched->stream, id)))
            kb_record_deferred(launched->runnable, stream_of(launched->stream, id));
        break;
    default:
        on_launch(id, call);
    }
}

void kb_launches_callback(void *payload, int domain, uint32_t id, const void *data)
{
    (void)payload;
    int program_errno = errno;
    if (domain == KB_DOMAIN_RESOURCE)
        save_module(((const kb_resource_event *)data)->module);
    else
        on_driver_call(id, data);
    errno = program_errno;
}

void kb_launches_start(kb_watch_pass pass, void *subscriber)
{
    static const uint32_t calls[] = {
        KB_CALL_LAUNCH,
        KB_CALL_LAUNCH_PTSZ,
        KB_CALL_COOPERATIVE,
        KB_CALL_COOPERATIVE_PTSZ,
        KB_CALL_LAUNCH_EX,
        KB_CALL_LAUNCH_EX_PTSZ,
        KB_CALL_GRAPH_LAUNCH,
        KB_CALL_GRAPH_LAUNCH_PTSZ,
        KB_CALL_INSTANTIATE,
        KB_CALL_INSTANTIATE_WITH_FLAGS,
        KB_CALL_INSTANTIATE_WITH_PARAMS,
        KB_CALL_INSTANTIATE_WITH_PARAMS_PTSZ,
    };
    current_pass = pass;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        kb_cupti.enable_callback(1, subscriber, KB_DOMAIN_DRIVER, calls[i]);
    if (pass == KB_PASS_SURVEY)
        kb_cupti.enable_callback(1, subscriber, KB_DOMAIN_RESOURCE, KB_RESOURCE_MODULE_LOADED);
}
