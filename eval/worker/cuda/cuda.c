/* The cuda device: NVRTC or nvcc, and the driver API on the default stream. */
#include <stdio.h>
#include <string.h>

#include "eval/worker/backend.h"
#include "eval/worker/compile/compilers.h"
#include "eval/worker/cuda/driver.h"
#include "eval/worker/gpu/device.h"

/* Tensor maps, clusters and cooperative launches, which need the driver of CUDA 12 or later. */

enum {
    ATTRIBUTE_COOPERATIVE = 2,
    ATTRIBUTE_CLUSTER = 4,
    FUNCTION_ALLOWS_LARGE_CLUSTERS = 14,
    PORTABLE_CLUSTER_BLOCKS = 8,
    PROMOTE_128_BYTES = 2,
};

/* The driver's CUlaunchAttribute and CUlaunchConfig. */
typedef struct {
    int id;
    _Alignas(8) uint32_t value[16];
} launch_attribute;

typedef struct {
    kb_geometry geometry;
    void *stream;
    launch_attribute *attributes;
    unsigned attribute_count;
} launch_config;

_Static_assert(sizeof(kb_geometry) == 7 * sizeof(uint32_t), "CUlaunchConfig starts with these");

/* The driver's CUtensorMapDataType. The types left out are copied as bytes, which is 0. */
static const int map_types[KB_DTYPE_COUNT] = {
    [KB_I16] = 1, [KB_U16] = 1, [KB_U32] = 2, [KB_I32] = 3, [KB_U64] = 4,
    [KB_I64] = 5, [KB_F16] = 6, [KB_F32] = 7, [KB_F64] = 8, [KB_BF16] = 9,
};

static int encode_map(void *out, const kb_map_layout *layout, kb_address buffer, kb_error *err)
{
    static const uint32_t steps[KB_MAX_MAP_RANK] = {1, 1, 1, 1, 1};
    uint64_t strides[KB_MAX_MAP_RANK] = {0};
    uint64_t bytes = kb_dtype_size(layout->type);
    for (size_t i = 0; i < layout->rank; i++) {
        bytes *= layout->extents[i];
        strides[i] = bytes;
    }
    int swizzle = layout->swizzle_bytes == 128 ? 3 : (int)layout->swizzle_bytes / 32;

    _Alignas(128) char map[KB_TENSOR_MAP_BYTES] = {0};
    int result = KB_CUDA_NOT_SUPPORTED;
    if (kb_cuda.encode_map)
        result =
            kb_cuda.encode_map(map, map_types[layout->type], layout->rank, buffer, layout->extents,
                               strides, layout->box, steps, 0, swizzle, PROMOTE_128_BYTES, 0);
    memcpy(out, map, sizeof map);
    int status = kb_cuda_check(result, "the GPU refuses the tensor map", err);
    return status == KB_EVENDOR ? kb_fail(err, KB_EINPUT, "%s", err->message) : status;
}

/* Returns the driver's result. */
static int launch_grouped(void *function, const kb_geometry *geometry, const kb_grouping *grouping,
                          void **args)
{
    if (!kb_cuda.launch_with)
        return KB_CUDA_NOT_SUPPORTED;
    const uint32_t *cluster = grouping->cluster;
    launch_attribute attributes[2] = {0};
    launch_config config = {.geometry = *geometry, .attributes = attributes};
    if (grouping->cooperative)
        attributes[config.attribute_count++] = (launch_attribute){ATTRIBUTE_COOPERATIVE, {1}};
    if (cluster[0] > 0)
        attributes[config.attribute_count++] =
            (launch_attribute){ATTRIBUTE_CLUSTER, {cluster[0], cluster[1], cluster[2]}};

    int result = 0;
    if (cluster[0] * cluster[1] * cluster[2] > PORTABLE_CLUSTER_BLOCKS)
        result = kb_cuda.set_function_attribute(function, FUNCTION_ALLOWS_LARGE_CLUSTERS, 1);
    return result == 0 ? kb_cuda.launch_with(&config, function, args, NULL) : result;
}

/* Opening a GPU, and reading its facts. */

static int device;

static int count(int *out, kb_error *err)
{
    int status = kb_cuda_load(err);
    if (status != KB_OK)
        return status;
    return kb_cuda_check(kb_cuda.device_count(out), "cannot count the GPUs", err);
}

static int attribute(int which)
{
    int value = 0;
    kb_cuda.device_attribute(&value, which, device);
    return value;
}

static const char *read_uuid(void)
{
    static char text[48] = "GPU";
    unsigned char bytes[16] = {0};
    kb_cuda.device_uuid(bytes, device);
    char *end = text + 3;
    for (size_t i = 0; i < sizeof bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, 4, starts_group ? "-%02x" : "%02x", bytes[i]);
    }
    return text;
}

/* Volta, Turing, the A100 and the P100 have 64 float32 lanes in an SM; the others 128. */
static double peak_flops(int major, int minor)
{
    bool is_narrow = major == 7 || ((major == 6 || major == 8) && minor == 0);
    double lanes = (is_narrow ? 64.0 : 128.0) * attribute(KB_CUDA_SM_COUNT);
    return 2 * lanes * 1e3 * attribute(KB_CUDA_CLOCK_KHZ);
}

static kb_device_facts read_facts(void)
{
    static char name[256];
    static char arch[32];
    static char driver[32];
    int major = attribute(KB_CUDA_MAJOR);
    int minor = attribute(KB_CUDA_MINOR);
    int version = 0;
    size_t memory = 0;
    kb_cuda.device_name(name, sizeof name, device);
    kb_cuda.device_memory(&memory, device);
    kb_cuda.version(&version);
    /* From Hopper on, the "a" target adds the instructions of that very generation. */
    snprintf(arch, sizeof arch, "sm_%d%d%s", major, minor, major >= 9 ? "a" : "");
    snprintf(driver, sizeof driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    return (kb_device_facts){
        .name = name,
        .kind = "cuda",
        .arch = arch,
        .uuid = read_uuid(),
        .driver = driver,
        .sm_count = attribute(KB_CUDA_SM_COUNT),
        .warp_size = attribute(KB_CUDA_WARP_SIZE),
        .max_threads_per_sm = attribute(KB_CUDA_THREADS_PER_SM),
        .registers_per_sm = attribute(KB_CUDA_REGISTERS_PER_SM),
        .max_shared_bytes = attribute(KB_CUDA_MOST_SHARED_BYTES),
        .l2_bytes = attribute(KB_CUDA_L2_BYTES),
        .memory_bytes = (int64_t)memory,
        .peak_flops = peak_flops(major, minor),
    };
}

static int allow_shared(void *function, uint32_t bytes)
{
    return kb_cuda.set_function_attribute(function, KB_CUDA_FUNCTION_MOST_DYNAMIC_SHARED,
                                          (int)bytes);
}

static void forget_host_code(void)
{
    kb_cuda.set_limit(KB_CUDA_LIMIT_PERSISTING_BYTES, 0);
}

static const kb_gpu_vendor vendor = {
    .calls = &kb_cuda.common,
    .check = kb_cuda_check,
    .launch_grouped = launch_grouped,
    .open_host_code = kb_shared_object_open,
    .allow_shared = allow_shared,
    .forget_host_code = forget_host_code,
};

static int open_device(kb_device_facts *out, int ordinal, kb_error *err)
{
    int devices = 0;
    int status = count(&devices, err);
    if (status != KB_OK)
        return status;
    if (ordinal >= devices)
        return kb_fail(err, KB_ENOTFOUND, "there is no cuda:%d; the driver sees %d GPU%s", ordinal,
                       devices, devices == 1 ? "" : "s");

    void *context = NULL;
    int result = kb_cuda.device(&device, ordinal);
    if (result == 0)
        result = kb_cuda.retain_context(&context, device);
    if (result == 0)
        result = kb_cuda.set_context(context);
    if (result == 0)
        result = kb_gpu_start(&vendor, 0);
    if (result == 0)
        *out = read_facts();
    return kb_cuda_check(result, "cannot open the GPU", err);
}

/* The result is ignored: the call fails on a GPU that cannot pin cache lines, and a kernel's fault
 * is reported by the next call anyway. */
static void reset_cache(void)
{
    kb_cuda.reset_cache();
}

static int share(kb_memory_handle *out, kb_address allocation, kb_error *err)
{
    return kb_cuda_check(kb_cuda.share(out, allocation), "cannot share GPU memory", err);
}

static int map(kb_address *out, kb_memory_handle handle, kb_error *err)
{
    int result = kb_cuda.map(out, handle, KB_CUDA_LAZY_PEER_ACCESS);
    return kb_cuda_check(result, "cannot map another process's GPU memory", err);
}

const kb_backend kb_backend_cuda = {
    .name = "cuda",
    .find_compiler = kb_cuda_find_compiler,
    .stamp_host_compiler = kb_cuda_stamp_host_compiler,
    .compile = kb_cuda_compile,
    .count = count,
    .open = open_device,
    .encode_map = encode_map,
    .share = share,
    .map = map,
    .reset_cache = reset_cache,
    KB_GPU_OPERATIONS,
};
