#include "eval/worker/cpu/grid.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "eval/worker/cpu/fiber.h"
#include "eval/worker/cpu/heap.h"

#define POISON 0xff /* NaN in every floating type, and -1 in the integers. */
#define NULL_PAGE_BYTES 65536

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction previous_actions[NSIG];
static kb_grid_runner diversion;

static volatile struct {
    int signal; /* 0 for none. */
    uintptr_t address;
} fault;

/* Dynamic shared memory: what the launch asked for, slack up to a page's end, then a guard. */
typedef struct {
    unsigned char *data; /* NULL if the module uses none. */
    size_t bytes;
    size_t guard_offset;
    size_t guard_bytes;
} shared_memory;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    fault.signal = signal;
    fault.address = (uintptr_t)info->si_addr;
    bool was_sent = info->si_code <= 0;
    if (!was_sent && kb_block_interrupt(context))
        return;
    sigaction(signal, &previous_actions[signal], NULL);
    if (was_sent || signal == SIGTRAP)
        raise(signal); /* Any other fault recurs when the instruction is tried again. */
}

/* The handler needs a stack of its own, since the fault may be a fiber's stack overflow. */
static int provide_signal_stack(void)
{
    static char memory[256 << 10];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE))
        return 0;
    return sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
}

int kb_grid_catch_faults(kb_error *err)
{
    if (provide_signal_stack() != 0)
        return kb_fail(err, KB_EIO, "cannot set a signal stack: %s", strerror(errno));
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < KB_COUNT(fault_signals); i++) {
        struct sigaction previous;
        sigaction(fault_signals[i], &ours, &previous);
        if (previous.sa_sigaction != on_fault)
            previous_actions[fault_signals[i]] = previous;
    }
    return KB_OK;
}

static bool fits(const uint32_t size[3], uint32_t x, uint32_t y, uint32_t z)
{
    return size[0] && size[1] && size[2] && size[0] <= x && size[1] <= y && size[2] <= z;
}

static int check_geometry(const kb_geometry *geometry, kb_error *err)
{
    const uint32_t *grid = geometry->grid;
    const uint32_t *block = geometry->block;
    if (!fits(grid, INT32_MAX, UINT16_MAX, UINT16_MAX))
        return kb_fail(err, KB_EINPUT,
                       "a grid of (%u, %u, %u) is outside (1, 1, 1) to (%d, %d, %d)", grid[0],
                       grid[1], grid[2], INT32_MAX, UINT16_MAX, UINT16_MAX);
    if (!fits(block, KB_CPU_MAX_THREADS, KB_CPU_MAX_THREADS, 64) ||
        block[0] * block[1] * block[2] > KB_CPU_MAX_THREADS)
        return kb_fail(err, KB_EINPUT,
                       "a block of (%u, %u, %u) must have 1 to %d threads, and at most 64 along z",
                       block[0], block[1], block[2], KB_CPU_MAX_THREADS);
    if (geometry->shared_bytes > KB_CPU_MAX_SHARED_BYTES)
        return kb_fail(err, KB_EINPUT, "%u bytes of shared memory are over the limit of %d",
                       geometry->shared_bytes, KB_CPU_MAX_SHARED_BYTES);
    return KB_OK;
}

static shared_memory open_shared(unsigned char *data, size_t bytes)
{
    if (!data)
        return (shared_memory){0};
    uintptr_t start = (uintptr_t)data;
    size_t offset = kb_page_round_up(start + bytes) - start;
    size_t end = kb_page_round_up(start + KB_CPU_SHARED_ROOM) - kb_page_round_up(1) - start;
    memset(data + bytes, POISON, offset - bytes);
    mprotect(data + offset, end - offset, PROT_NONE);
    return (shared_memory){data, bytes, offset, end - offset};
}

static void close_shared(const shared_memory *shared)
{
    if (shared->data)
        mprotect(shared->data + shared->guard_offset, shared->guard_bytes, PROT_READ | PROT_WRITE);
}

static int check_shared_slack(const shared_memory *shared, kb_error *err)
{
    for (size_t i = shared->bytes; i < shared->guard_offset; i++) {
        if (shared->data[i] != POISON)
            return kb_fail(err, KB_ECRASH,
                           "write to byte %zu of dynamic shared memory, of which the launch asks "
                           "for %zu bytes",
                           i, shared->bytes);
    }
    return KB_OK;
}

static void poison_shared_arrays(const kb_cpu_link *link)
{
    for (const kb_cpu_shared_array *array = link->shared_arrays; array; array = array->next)
        memset(array->first_band, POISON, array->bytes + (size_t)2 * KB_CPU_SHARED_BAND);
}

static bool is_intact(const unsigned char *band)
{
    return band[0] == POISON && memcmp(band, band + 1, KB_CPU_SHARED_BAND - 1) == 0;
}

static int check_shared_arrays(const kb_cpu_link *link, kb_error *err)
{
    for (const kb_cpu_shared_array *array = link->shared_arrays; array; array = array->next) {
        if (!is_intact(array->first_band))
            return kb_fail(err, KB_ECRASH, "write before the start of the shared array %s",
                           array->name);
        if (!is_intact(array->first_band + KB_CPU_SHARED_BAND + array->bytes))
            return kb_fail(err, KB_ECRASH, "write past the end of the shared array %s",
                           array->name);
    }
    return KB_OK;
}

static void describe_access(kb_buffer *out, uintptr_t address, const shared_memory *shared)
{
    if (kb_fiber_is_guard(address)) {
        kb_buffer_puts(out, "stack overflow, or an access far outside a local array");
        return;
    }
    kb_buffer_puts(out, "illegal memory access ");
    size_t shared_offset = address - (uintptr_t)shared->data;
    if (shared->data && shared_offset < KB_CPU_SHARED_ROOM)
        kb_buffer_printf(out,
                         "at byte %zu of dynamic shared memory, of which the launch asks for %zu "
                         "bytes",
                         shared_offset, shared->bytes);
    else if (address < NULL_PAGE_BYTES)
        kb_buffer_puts(out, "through a null or invalid pointer");
    else if (!kb_heap_describe(out, address))
        kb_buffer_puts(out, "far outside every buffer");
}

static int report_crash(const kb_cpu_link *link, const shared_memory *shared, kb_error *err)
{
    kb_buffer what = {0};
    if (fault.signal == 0)
        kb_buffer_puts(&what, err->message);
    else if (fault.signal == SIGFPE)
        kb_buffer_puts(&what, "integer division by zero");
    else if (fault.signal == SIGILL || fault.signal == SIGTRAP)
        kb_buffer_puts(&what, "trap or illegal instruction");
    else
        describe_access(&what, fault.address, shared);

    const uint32_t *block = link->block_index;
    const uint32_t *thread = link->thread_index;
    kb_error_set(err, KB_ECRASH, "%s, in block (%u, %u, %u), thread (%u, %u, %u)",
                 kb_buffer_text(&what), block[0], block[1], block[2], thread[0], thread[1],
                 thread[2]);
    kb_buffer_free(&what);
    return KB_ECRASH;
}

/* False after the last index. */
static bool advance(uint32_t index[3], const uint32_t size[3])
{
    for (int axis = 0; axis < 3; axis++) {
        if (++index[axis] < size[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

/* Runs the block `only`, or all of them if that is NULL. */
static int run_blocks(const kb_cpu_link *link, const uint32_t grid[3], const uint32_t *only,
                      const shared_memory *shared, kb_error *err)
{
    uint32_t index[3] = {0};
    if (only)
        memcpy(index, only, sizeof index);
    fault.signal = 0;
    poison_shared_arrays(link);
    do {
        if (!kb_block_is_wanted(index, grid))
            continue;
        memcpy(link->block_index, index, sizeof index);
        if (shared->data)
            memset(shared->data, POISON, shared->bytes);
        if (kb_block_run(err) != KB_OK)
            return report_crash(link, shared, err);
    } while (!only && advance(index, grid));
    int status = check_shared_arrays(link, err);
    return status == KB_OK ? check_shared_slack(shared, err) : status;
}

static int run_launch(const kb_cpu_call *call, const kb_geometry *geometry, const uint32_t *only,
                      kb_error *err)
{
    int status = check_geometry(geometry, err);
    if (status != KB_OK)
        return status;
    memcpy(call->link->grid_size, geometry->grid, sizeof geometry->grid);
    memcpy(call->link->block_size, geometry->block, sizeof geometry->block);
    status = kb_block_prepare(call, err);
    if (status != KB_OK)
        return status;

    shared_memory shared = open_shared(call->link->dynamic_shared, geometry->shared_bytes);
    status = run_blocks(call->link, geometry->grid, only, &shared, err);
    close_shared(&shared);
    fflush(stdout); /* Writes out what the kernel has printed. */
    return status;
}

void kb_grid_divert(kb_grid_runner runner)
{
    diversion = runner;
}

int kb_grid_run(const kb_cpu_call *call, const kb_geometry *geometry, kb_error *err)
{
    if (!diversion)
        return run_launch(call, geometry, NULL, err);
    int status = check_geometry(geometry, err);
    return status == KB_OK ? diversion(call, geometry, err) : status;
}

int kb_grid_run_block(const kb_cpu_call *call, const kb_geometry *geometry, uint64_t number,
                      kb_error *err)
{
    const uint32_t *grid = geometry->grid;
    uint32_t index[] = {(uint32_t)(number % grid[0]), (uint32_t)(number / grid[0] % grid[1]),
                        (uint32_t)(number / grid[0] / grid[1])};
    return run_launch(call, geometry, index, err);
}
