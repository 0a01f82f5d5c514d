/* The cpu device: CUDA source, built by the host's compiler and run on the calling thread. */
#include "eval/worker/cpu/cpu.h"

#include <setjmp.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "eval/worker/backend.h"
#include "eval/worker/compile/compilers.h"
#include "eval/worker/cpu/grid.h"
#include "eval/worker/cpu/heap.h"
#include "eval/worker/cpu/translate.h"
#include "eval/worker/run/shared_object.h"
#include "eval/worker/sim/device.h"

struct kb_module {
    kb_shared_object object;
    kb_cpu_link *link;
    bool is_host;
    KB_ARRAY(void *) allocations; /* Those that its host code has not freed. */
};

/* Running a host function, and serving its launches and allocations. */

#define POISON 0xff /* Fills new memory, to expose code that expects it to be zero. */

/* The call of a host function that is in progress. Outside a call, as in a static constructor,
 * there is no module and every service fails. */
static struct {
    kb_module *module;
    kb_error *err;
    int status;
    bool is_in_kernel;
    jmp_buf escape;
} call;

/* A failed launch jumps out of the host function. If it returned an error code instead, host code
 * would often call exit(), and the cause would be lost. */
static void launch_for_host(const kb_cpu_launch *request)
{
    if (!call.module)
        return;
    if (call.is_in_kernel)
        kb_block_services.fail(request->file, request->line, "a kernel cannot launch another", "");
    kb_geometry geometry = {.shared_bytes = (uint32_t)KB_MIN(request->shared_bytes, UINT32_MAX)};
    memcpy(geometry.grid, request->grid, sizeof geometry.grid);
    memcpy(geometry.block, request->block, sizeof geometry.block);
    call.is_in_kernel = true;
    call.status =
        kb_grid_run(&(kb_cpu_call){call.module->link, request->entry, request->args, request->line},
                    &geometry, call.err);
    call.is_in_kernel = false;
    if (call.status == KB_OK)
        return;
    kb_error_set(call.err, call.status, "the launch on line %u: %s", request->line,
                 call.err->message);
    longjmp(call.escape, 1);
}

static void *allocate_for_host(uint64_t bytes)
{
    void *memory;
    kb_error ignored;
    if (!call.module || kb_heap_allocate(&memory, bytes, &ignored) != KB_OK)
        return NULL;
    KB_PUSH(call.module->allocations, memory);
    return memset(memory, POISON, bytes);
}

static int release_for_host(void *memory)
{
    kb_module *module = call.module;
    for (size_t i = 0; module && i < module->allocations.count; i++) {
        if (module->allocations.items[i] == memory) {
            module->allocations.items[i] = module->allocations.items[--module->allocations.count];
            kb_heap_release(memory);
            return 1;
        }
    }
    return 0;
}

/* A launch that is refused, or that faults, ends the call at once. */
static int call_host_function(kb_module *module, size_t function, void **args, kb_error *err)
{
    call.module = module;
    call.err = err;
    if (setjmp(call.escape) == 0)
        call.status = kb_outcome_check(kb_shared_object_call(&module->object, function, args), err);
    call.module = NULL;
    return call.status;
}

/* The members of kb_backend. */

static struct {
    double thread_us;
    double wall_us;
} marks[KB_MAX_MARKS];

static void *pointer_to(kb_address address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static int count_devices(int *out, kb_error *err)
{
    (void)err;
    *out = 1;
    return KB_OK;
}

/* Arm processors give no model name. */
static kb_label device_name(const char *machine)
{
    char *info = kb_file_read_or_empty("/proc/cpuinfo");
    kb_span model = kb_span_of(machine);
    kb_span rest = kb_span_of(info);
    kb_span line;
    while (kb_span_next_line(&line, &rest)) {
        if (kb_span_take(&line, "model name") && kb_span_take(&line, ":")) {
            model = kb_span_trim(line);
            break;
        }
    }
    kb_label name = kb_label_format("cpu (%.*s)", KB_SPAN_ARGS(model));
    free(info);
    return name;
}

static int open_device(kb_device_facts *out, int ordinal, kb_error *err)
{
    static struct utsname host;
    static kb_label name;
    if (ordinal != 0)
        return kb_fail(err, KB_ENOTFOUND, "there is no cpu:%d; use --device cpu", ordinal);
    uname(&host);
    name = device_name(host.machine);
    *out = (kb_device_facts){
        .name = name.text,
        .kind = "cpu",
        .arch = host.machine,
        .sm_count = KB_CPU_SM_COUNT,
        .warp_size = KB_CPU_WARP_SIZE,
        .max_threads_per_sm = 2 * KB_CPU_MAX_THREADS,
        .max_shared_bytes = KB_CPU_MAX_SHARED_BYTES,
        .memory_bytes = kb_heap_capacity(),
    };
    return kb_grid_catch_faults(err);
}

static int allocate(kb_address *out, size_t bytes, kb_error *err)
{
    void *memory = NULL;
    int status = kb_heap_allocate(&memory, bytes, err);
    *out = (uintptr_t)memory;
    return status;
}

static void release(kb_address address)
{
    kb_heap_release(pointer_to(address));
}

static void set_guards_faulting(kb_address buffer, size_t bytes, bool is_faulting)
{
    kb_heap_confine(pointer_to(buffer), bytes, is_faulting);
}

static void unload(kb_module *module)
{
    if (!module)
        return;
    kb_shared_object_close(&module->object);
    KB_EACH (memory, module->allocations)
        kb_heap_release(*memory);
    free(module->allocations.items);
    free(module);
}

static int load(kb_module **out, const kb_binary *binary, kb_error *err)
{
    *out = NULL;
    kb_module *module = KB_NEW(kb_module);
    void *link = NULL;
    int status = kb_shared_object_open(&module->object, binary, err);
    if (status == KB_OK)
        status = kb_shared_object_find(&link, &module->object, "kb_link", err);
    if (status != KB_OK) {
        unload(module);
        return status;
    }
    module->is_host = binary->is_host;
    module->link = link;
    module->link->services = kb_block_services;
    module->link->host =
        (kb_cpu_host_services){launch_for_host, allocate_for_host, release_for_host};
    *out = module;
    return KB_OK;
}

static int find_variable(kb_address *out, kb_module *module, const char *name, kb_error *err)
{
    return kb_shared_object_variable(out, &module->object, name, err);
}

static int encode_map(void *out, const kb_map_layout *layout, kb_address buffer, kb_error *err)
{
    (void)out;
    (void)layout;
    (void)buffer;
    return kb_fail(err, KB_EUNSUPPORTED, "a TMA tensor map " KB_NEEDS_A_GPU);
}

static int set(kb_address to, uint8_t byte, size_t bytes, kb_error *err)
{
    (void)err;
    memset(pointer_to(to), byte, bytes);
    return KB_OK;
}

static int upload(kb_address to, const void *from, size_t bytes, kb_error *err)
{
    (void)err;
    if (bytes > 0)
        memmove(pointer_to(to), from, bytes);
    return KB_OK;
}

static int download(void *to, kb_address from, size_t bytes, kb_error *err)
{
    return upload((uintptr_t)to, pointer_to(from), bytes, err);
}

static int copy(kb_address to, kb_address from, size_t bytes, kb_error *err)
{
    return upload(to, pointer_to(from), bytes, err);
}

static int launch(kb_module *module, size_t function, const kb_geometry *geometry, void **args,
                  kb_error *err)
{
    if (module->is_host)
        return call_host_function(module, function, args, err);
    void (*entry)(void **) = (void (*)(void **))module->object.functions.items[function];
    return kb_grid_run(&(kb_cpu_call){module->link, entry, args, 0}, geometry, err);
}

static int launch_grouped(kb_module *module, size_t function, const kb_geometry *geometry,
                          const kb_grouping *grouping, void **args, kb_error *err)
{
    (void)module;
    (void)function;
    (void)geometry;
    (void)args;
    return kb_fail(err, KB_EUNSUPPORTED, "%s " KB_NEEDS_A_GPU,
                   grouping->cooperative ? "a cooperative launch" : "a thread block cluster");
}

static int do_nothing(kb_error *err)
{
    (void)err;
    return KB_OK;
}

/* Times are this thread's CPU time, which other programs disturb less than the wall clock. */
static int mark(size_t index, kb_error *err)
{
    (void)err;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    marks[index].thread_us = (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
    marks[index].wall_us = kb_clock_now() * 1e6;
    return KB_OK;
}

static int elapsed(double *out_us, size_t from_mark, size_t to_mark, kb_error *err)
{
    (void)err;
    *out_us = marks[to_mark].thread_us - marks[from_mark].thread_us;
    /* A virtual machine now and then holds a thread's clock still, which is no kernel's fault. */
    if (*out_us == 0)
        *out_us = marks[to_mark].wall_us - marks[from_mark].wall_us;
    return KB_OK;
}

const kb_cpu_link *kb_cpu_link_of(const kb_module *module)
{
    return module->link;
}

/* The sim device runs kernels just as the cpu device does. */
#define RUNNING_MEMBERS                                                                            \
    .count = count_devices, .allocate = allocate, .release = release, .load = load,                \
    .unload = unload, .find_variable = find_variable, .encode_map = encode_map, .set = set,        \
    .copy = copy, .launch = launch, .launch_grouped = launch_grouped, .mark = mark,                \
    .upload = upload, .download = download, .elapsed = elapsed, .synchronize = do_nothing,         \
    .reverse_threads = kb_block_reverse_threads, .set_guards_faulting = set_guards_faulting

const kb_backend kb_backend_cpu = {
    .name = "cpu",
    .find_compiler = kb_cpu_find_compiler,
    .compile = kb_cpu_compile,
    .open = open_device,
    RUNNING_MEMBERS,
};

const kb_backend kb_backend_sim = {
    .name = "sim",
    .find_compiler = kb_sim_find_compiler,
    .compile = kb_sim_compile,
    .open = kb_sim_open,
    RUNNING_MEMBERS,
};
