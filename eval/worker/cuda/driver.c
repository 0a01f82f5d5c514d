#include "eval/worker/cuda/driver.h"

#include "base/file.h"
#include "base/library.h"

enum {
    RESULT_OUT_OF_MEMORY = 2,
    RESULT_STUB_LIBRARY = 34,
    RESULT_NO_DEVICE = 100,
    RESULT_ILLEGAL_ADDRESS = 700,
    RESULT_WATCHDOG = 702,
    RESULT_ASSERT = 710,
    RESULT_STACK_ERROR = 714,
    RESULT_LAUNCH_FAILED = 719,
    RESULT_TENSOR_MEMORY_LEAK = 721,
};

#define SYMBOL(field, name) KB_SYMBOL(kb_cuda_driver, field, name)

static const kb_symbol symbols[] = {
    SYMBOL(init, "cuInit"),
    SYMBOL(version, "cuDriverGetVersion"),
    SYMBOL(describe, "cuGetErrorString"),
    SYMBOL(device_count, "cuDeviceGetCount"),
    SYMBOL(device, "cuDeviceGet"),
    SYMBOL(device_name, "cuDeviceGetName"),
    SYMBOL(device_uuid, "cuDeviceGetUuid_v2"),
    SYMBOL(device_attribute, "cuDeviceGetAttribute"),
    SYMBOL(device_memory, "cuDeviceTotalMem_v2"),
    SYMBOL(retain_context, "cuDevicePrimaryCtxRetain"),
    SYMBOL(set_context, "cuCtxSetCurrent"),
    SYMBOL(common.synchronize, "cuCtxSynchronize"),
    SYMBOL(reset_cache, "cuCtxResetPersistingL2Cache"),
    SYMBOL(set_limit, "cuCtxSetLimit"),
    SYMBOL(share, "cuIpcGetMemHandle"),
    SYMBOL(map, "cuIpcOpenMemHandle_v2"),
    SYMBOL(common.allocate, "cuMemAlloc_v2"),
    SYMBOL(common.release, "cuMemFree_v2"),
    SYMBOL(common.set, "cuMemsetD8Async"),
    SYMBOL(common.copy, "cuMemcpyDtoDAsync_v2"),
    SYMBOL(common.upload, "cuMemcpyHtoD_v2"),
    SYMBOL(common.download, "cuMemcpyDtoH_v2"),
    SYMBOL(common.load_module, "cuModuleLoadData"),
    SYMBOL(common.unload_module, "cuModuleUnload"),
    SYMBOL(common.find_function, "cuModuleGetFunction"),
    SYMBOL(common.find_variable, "cuModuleGetGlobal_v2"),
    SYMBOL(set_function_attribute, "cuFuncSetAttribute"),
    SYMBOL(common.launch, "cuLaunchKernel"),
    SYMBOL(common.create_event, "cuEventCreate"),
    SYMBOL(common.record_event, "cuEventRecord"),
    SYMBOL(common.await_event, "cuEventSynchronize"),
    SYMBOL(common.event_milliseconds, "cuEventElapsedTime"),
    {0},
};

static const kb_symbol newer_symbols[] = {
    SYMBOL(launch_with, "cuLaunchKernelEx"),
    SYMBOL(encode_map, "cuTensorMapEncodeTiled"),
    {0},
};

kb_cuda_driver kb_cuda;

int kb_cuda_load(kb_error *err)
{
    static const char *const names[] = {"libcuda.so.1", NULL};
    static const char *const folders[] = {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib", NULL};
    kb_error problem = {0};
    void *library = kb_library_open(names, folders, &problem);
    /* A container that runs without its GPU often has an empty file in the driver's place. That
     * counts as having no driver. */
    int if_broken = kb_path_exists("/dev/nvidiactl") ? KB_EVENDOR : KB_ENOTFOUND;
    if (!library && problem.code != KB_OK)
        return kb_fail(err, if_broken, "%s", problem.message);
    if (!library)
        return kb_fail(err, KB_ENOTFOUND, "there is no NVIDIA driver here (libcuda.so.1)");
    if (kb_library_bind(&kb_cuda, library, symbols, err) != KB_OK)
        return KB_EVENDOR;
    kb_error ignored;
    kb_library_bind(&kb_cuda, library, newer_symbols, &ignored);
    int result = kb_cuda.init(0);
    if (result == RESULT_NO_DEVICE || result == RESULT_STUB_LIBRARY)
        return kb_fail(err, KB_ENOTFOUND, "the NVIDIA driver sees no GPU");
    return kb_cuda_check(result, "cannot start CUDA", err);
}

static bool is_fault(int result)
{
    return result == RESULT_ILLEGAL_ADDRESS || result == RESULT_WATCHDOG ||
           result == RESULT_ASSERT || result == RESULT_TENSOR_MEMORY_LEAK ||
           (result >= RESULT_STACK_ERROR && result <= RESULT_LAUNCH_FAILED);
}

int kb_cuda_check(int result, const char *doing, kb_error *err)
{
    if (result == 0)
        return KB_OK;
    const char *text = NULL;
    kb_cuda.describe(result, &text);
    if (!text)
        text = "unknown error";
    /* The message leaves out `doing`, since a kernel's fault is reported by whichever call is
     * next. */
    if (is_fault(result))
        return kb_fail(err, KB_ECRASH, "the kernel faulted: %s", text);
    if (result == KB_CUDA_NOT_SUPPORTED)
        return kb_fail(err, KB_EUNSUPPORTED, "%s: it needs a newer GPU or driver", doing);
    int code = result == RESULT_OUT_OF_MEMORY ? KB_ENOMEM : KB_EVENDOR;
    return kb_fail(err, code, "%s: %s (CUDA error %d)", doing, text, result);
}
