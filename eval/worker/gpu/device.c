#include "eval/worker/gpu/device.h"

typedef struct {
    void *handle;
    uint32_t most_shared_bytes; /* What the driver has been told to allow. */
} function;

struct kb_module {
    void *handle;
    KB_ARRAY(void *) later_handles; /* Of the images after the first. */
    function *functions;
    kb_buffer image; /* HIP may read it again for as long as the module is loaded. */

    /* The host form has this instead of a handle. Its runtime uses the device that we made
     * current. */
    kb_shared_object *host;
};

static kb_gpu_vendor gpu;
static void *marks[KB_MAX_MARKS];

int kb_gpu_start(const kb_gpu_vendor *vendor, unsigned event_flags)
{
    gpu = *vendor;
    int result = 0;
    for (size_t i = 0; result == 0 && i < KB_MAX_MARKS; i++)
        result = gpu.calls->create_event(&marks[i], event_flags);
    return result;
}

int kb_gpu_allocate(kb_address *out, size_t bytes, kb_error *err)
{
    return gpu.check(gpu.calls->allocate(out, bytes), "cannot allocate GPU memory", err);
}

void kb_gpu_release(kb_address address)
{
    gpu.calls->release(address);
}

int kb_gpu_synchronize(kb_error *err)
{
    return gpu.check(gpu.calls->synchronize(), "cannot wait for the GPU", err);
}

/* HIP does not wait for a module's kernels before it unloads them. */
void kb_gpu_unload(kb_module *module)
{
    gpu.calls->synchronize();
    if (module->host)
        kb_shared_object_close(module->host);
    if (module->host && gpu.forget_host_code)
        gpu.forget_host_code();
    if (module->handle)
        gpu.calls->unload_module(module->handle);
    KB_EACH (handle, module->later_handles)
        gpu.calls->unload_module(*handle);
    free(module->later_handles.items);
    kb_buffer_free(&module->image);
    free(module->host);
    free(module->functions);
    free(module);
}

/* Returns the driver's result. */
static int find_function(function *out, kb_module *module, const kb_function *wanted)
{
    void *handle = module->handle;
    if (wanted->image_offset > 0 && (size_t)wanted->image_offset < module->image.size) {
        int result = gpu.calls->load_module(&handle, module->image.data + wanted->image_offset);
        if (result != 0)
            return result;
        KB_PUSH(module->later_handles, handle);
    }
    return gpu.calls->find_function(&out->handle, handle, wanted->symbol);
}

static int load_device_code(kb_module *module, const kb_binary *binary, kb_error *err)
{
    module->functions = kb_alloc(binary->functions.count, sizeof(function));
    kb_buffer_add(&module->image, binary->image.data, binary->image.size);
    int result = gpu.calls->load_module(&module->handle, module->image.data);
    for (size_t i = 0; result == 0 && i < binary->functions.count; i++)
        result = find_function(&module->functions[i], module, &binary->functions.items[i]);
    return gpu.check(result, "cannot load the kernel", err);
}

int kb_gpu_load(kb_module **out, const kb_binary *binary, kb_error *err)
{
    kb_module *module = KB_NEW(kb_module);
    module->host = binary->is_host ? KB_NEW(kb_shared_object) : NULL;
    int status = module->host ? gpu.open_host_code(module->host, binary, err)
                              : load_device_code(module, binary, err);
    if (status != KB_OK) {
        kb_gpu_unload(module);
        module = NULL;
    }
    *out = module;
    return status;
}

int kb_gpu_find_variable(kb_address *out, kb_module *module, const char *name, kb_error *err)
{
    if (module->host)
        return kb_shared_object_variable(out, module->host, name, err);
    size_t bytes;
    return gpu.check(gpu.calls->find_variable(out, &bytes, module->handle, name), name, err);
}

int kb_gpu_set(kb_address to, uint8_t byte, size_t bytes, kb_error *err)
{
    return gpu.check(gpu.calls->set(to, byte, bytes, NULL), "cannot set GPU memory", err);
}

int kb_gpu_copy(kb_address to, kb_address from, size_t bytes, kb_error *err)
{
    return gpu.check(gpu.calls->copy(to, from, bytes, NULL), "cannot copy GPU memory", err);
}

static int allow_shared(function *kernel, uint32_t bytes)
{
    if (!gpu.allow_shared || bytes <= kernel->most_shared_bytes)
        return 0;
    int result = gpu.allow_shared(kernel->handle, bytes);
    kernel->most_shared_bytes = result == 0 ? bytes : 0;
    return result;
}

/* HIP gives the same result for a refused launch and for a kernel's fault. They are told apart by
 * synchronizing, since only a fault makes later calls fail too. */
static int check_launch(int result, const kb_geometry *geometry, kb_error *err)
{
    int status = gpu.check(result, "the GPU refuses the launch", err);
    if (status == KB_ECRASH && gpu.calls->synchronize() == 0)
        status = kb_fail(err, KB_EINPUT, "the GPU refuses the launch");
    if (status == KB_OK || status == KB_ECRASH || status == KB_EUNSUPPORTED)
        return status;
    if (result == KB_GPU_TOO_MANY_TO_COOPERATE)
        return kb_fail(err, KB_EINPUT,
                       "%s; all must fit the GPU at once, so size the grid by SM_COUNT",
                       err->message);
    return kb_fail(err, KB_EINPUT,
                   "%s; check the block's %u threads against the kernel's registers and "
                   "__launch_bounds__, and its shared memory against the limit",
                   err->message, geometry->block[0] * geometry->block[1] * geometry->block[2]);
}

/* If host code reports an error, the device is asked whether a kernel has faulted, since that is
 * the real cause and makes the process unusable. */
static int call_host(const kb_shared_object *host, size_t index, void **args, kb_error *err)
{
    kb_outcome outcome = kb_shared_object_call(host, index, args);
    int status = outcome.code == 0 ? KB_OK : kb_gpu_synchronize(err);
    return status == KB_OK ? kb_outcome_check(outcome, err) : status;
}

int kb_gpu_launch(kb_module *module, size_t index, const kb_geometry *geometry, void **args,
                  kb_error *err)
{
    if (module->host)
        return call_host(module->host, index, args, err);
    function *kernel = &module->functions[index];
    const uint32_t *grid = geometry->grid;
    const uint32_t *block = geometry->block;
    int result = allow_shared(kernel, geometry->shared_bytes);
    if (result == 0)
        result = gpu.calls->launch(kernel->handle, grid[0], grid[1], grid[2], block[0], block[1],
                                   block[2], geometry->shared_bytes, NULL, args, NULL);
    return check_launch(result, geometry, err);
}

int kb_gpu_launch_grouped(kb_module *module, size_t index, const kb_geometry *geometry,
                          const kb_grouping *grouping, void **args, kb_error *err)
{
    function *kernel = &module->functions[index];
    int result = allow_shared(kernel, geometry->shared_bytes);
    if (result == 0)
        result = gpu.launch_grouped(kernel->handle, geometry, grouping, args);
    return check_launch(result, geometry, err);
}

int kb_gpu_mark(size_t index, kb_error *err)
{
    return gpu.check(gpu.calls->record_event(marks[index], NULL), "cannot record an event", err);
}

int kb_gpu_upload(kb_address to, const void *from, size_t bytes, kb_error *err)
{
    return gpu.check(gpu.calls->upload(to, from, bytes), "cannot copy to the GPU", err);
}

int kb_gpu_download(void *to, kb_address from, size_t bytes, kb_error *err)
{
    return gpu.check(gpu.calls->download(to, from, bytes), "cannot copy from the GPU", err);
}

int kb_gpu_elapsed(double *out_us, size_t from_mark, size_t to_mark, kb_error *err)
{
    float milliseconds = 0;
    int result = gpu.calls->await_event(marks[to_mark]);
    if (result == 0)
        result = gpu.calls->event_milliseconds(&milliseconds, marks[from_mark], marks[to_mark]);
    *out_us = 1e3 * milliseconds;
    return gpu.check(result, "cannot read an event", err);
}
