#include "eval/worker/cpu/block.h"

#include <string.h>

#include "eval/worker/cpu/fiber.h"
#include "eval/worker/cpu/observer.h"

#define WARP KB_CPU_WARP_SIZE
#define MAX_THREADS KB_CPU_MAX_THREADS
#define ALL_LANES UINT32_MAX

typedef struct {
    kb_fiber fiber; /* Where it resumes, while it waits. */
    uint32_t index[3];
    uint32_t mask; /* `mask` and `value` are the arguments of its sync_warp(). */
    uint64_t value;
    int line; /* The argument of its converge(). */
    const kb_cpu_exchange *result;
} gpu_thread;

/* Sets of lanes. */
typedef struct {
    uint32_t live; /* Those that have not exited, even if they are yet to start. */
    uint32_t at_barrier;
    uint32_t exchanging;
    uint32_t converging;
} gpu_warp;

static gpu_thread threads[MAX_THREADS];
static gpu_warp warps[MAX_THREADS / WARP];
static kb_cpu_exchange exchanges[MAX_THREADS];

static struct {
    kb_cpu_call call;
    uint32_t size;
    uint32_t started;
    uint32_t live;
    uint32_t current;
    kb_cpu_barrier_counts arrived; /* At the barrier now. */
    kb_cpu_barrier_counts passed;  /* The last barrier. */
    kb_fiber caller;
    kb_error *err;
    const kb_observer *observer;
    kb_position position;
    bool is_reversed;
    volatile bool running;
    volatile bool failed;
} block = {.position.is_host = true};

/* Threads whose wait is over, first in first out. The counters only grow. */
static struct {
    uint16_t ranks[MAX_THREADS];
    uint32_t taken;
    uint32_t added;
} ready;

static struct {
    uint16_t freed[MAX_THREADS];
    uint32_t freed_count;
    uint32_t used; /* Stacks from here on have not served in this block. */
    uint32_t newest;
} stacks;

void kb_block_reverse_threads(bool is_reversed)
{
    block.is_reversed = is_reversed;
}

/* The thread or warp that has this place in the order of running. */
static uint32_t in_order(uint32_t place, uint32_t count)
{
    return block.is_reversed ? count - 1 - place : place;
}

/* The lowest or highest lane of a set that is not empty. */
static uint32_t end_lane(uint32_t lanes, bool is_highest)
{
    return is_highest ? WARP - 1 - (uint32_t)__builtin_clz(lanes) : (uint32_t)__builtin_ctz(lanes);
}

/* Removes the lane that runs first from a set that is not empty. */
static uint32_t take_lane(uint32_t *lanes)
{
    uint32_t lane = end_lane(*lanes, block.is_reversed);
    *lanes &= ~(1U << lane);
    return lane;
}

static uint32_t lane_bit(uint32_t rank)
{
    return 1U << rank % WARP;
}

static uint32_t warp_count(void)
{
    return (block.size + WARP - 1) / WARP;
}

static bool any_ready(void)
{
    return ready.taken != ready.added;
}

static void wake(uint32_t warp, uint32_t lanes)
{
    while (lanes)
        ready.ranks[ready.added++ % MAX_THREADS] = (uint16_t)(warp * WARP + take_lane(&lanes));
}

static void make_current(uint32_t rank)
{
    block.current = rank;
    block.position.thread = rank;
    *block.call.link->thread_rank = rank;
    memcpy(block.call.link->thread_index, threads[rank].index, sizeof threads[rank].index);
}

/* Never returns. The message is already in block.err. */
static void abandon(void)
{
    kb_fiber abandoned;
    block.failed = true;
    kb_fiber_switch(&abandoned, block.caller);
}

static void release_barrier_if_full(void)
{
    if (block.arrived.threads != block.live)
        return;
    block.position.barrier_phase = ++block.position.phase;
    block.passed = block.arrived;
    block.arrived = (kb_cpu_barrier_counts){0};
    for (uint32_t place = 0; place < warp_count(); place++) {
        uint32_t warp = in_order(place, warp_count());
        wake(warp, warps[warp].at_barrier);
        warps[warp].at_barrier = 0;
    }
}

/* The result is stored in the slot of the lane that resumes last. Every other lane has therefore
 * read it before that lane can start another exchange and overwrite it. */
static void deliver(uint32_t warp, uint32_t lanes)
{
    kb_cpu_exchange *result = &exchanges[warp * WARP + end_lane(lanes, !block.is_reversed)];
    result->lanes = lanes;
    block.position.phase++;
    for (uint32_t left = lanes; left;) {
        uint32_t lane = take_lane(&left);
        gpu_thread *thread = &threads[warp * WARP + lane];
        result->values[lane] = thread->value;
        thread->result = result;
    }
    wake(warp, lanes);
}

static void release_exchange_if_full(uint32_t warp, uint32_t mask)
{
    uint32_t lanes = mask & warps[warp].live;
    if (!lanes || (warps[warp].exchanging & lanes) != lanes)
        return;
    for (uint32_t left = lanes; left;) {
        uint32_t lane = take_lane(&left);
        if ((threads[warp * WARP + lane].mask & warps[warp].live) != lanes)
            return;
    }
    warps[warp].exchanging &= ~lanes;
    deliver(warp, lanes);
}

/* The earliest line goes first, so that its lanes can catch up with those further on. */
static void release_converging(uint32_t warp)
{
    int earliest = INT32_MAX;
    uint32_t lanes = 0;
    for (uint32_t left = warps[warp].converging; left;) {
        uint32_t lane = take_lane(&left);
        int line = threads[warp * WARP + lane].line;
        if (line < earliest) {
            earliest = line;
            lanes = 0;
        }
        if (line == earliest)
            lanes |= lane_bit(lane);
    }
    warps[warp].converging &= ~lanes;
    if (lanes)
        deliver(warp, lanes);
}

static void release_all_converging(void)
{
    for (uint32_t warp = 0; warp < warp_count(); warp++)
        release_converging(warp);
}

/* Threads at a barrier can only be kept waiting by one that is stuck in an exchange, so the search
 * for such a thread always ends. */
static void report_deadlock(void)
{
    uint32_t warp = 0;
    while (!warps[warp].exchanging)
        warp++;
    make_current(warp * WARP + take_lane(&warps[warp].exchanging));
    uint32_t mask = threads[block.current].mask;
    uint32_t at_barrier = mask & warps[warp].at_barrier;
    kb_error_set(block.err, KB_ECRASH,
                 "deadlock: a shuffle, vote or __syncwarp waits for the lanes 0x%08x, but %s", mask,
                 at_barrier ? "some of them wait at __syncthreads"
                            : "some of them wait with another mask");
    abandon();
}

static void run_threads(void);

static kb_fiber new_fiber(void)
{
    stacks.newest = stacks.freed_count ? stacks.freed[--stacks.freed_count] : stacks.used++;
    return kb_fiber_make(stacks.newest, run_threads);
}

/* Started threads go before new ones, which keeps few stacks in use. */
static void switch_away(kb_fiber *from)
{
    if (!any_ready() && block.started < block.size) {
        kb_fiber_switch(from, new_fiber());
        return;
    }
    if (!any_ready())
        release_all_converging();
    if (!any_ready())
        report_deadlock();

    make_current(ready.ranks[ready.taken++ % MAX_THREADS]);
    kb_fiber *to = &threads[block.current].fiber;
    if (to != from)
        kb_fiber_switch(from, *to);
}

/* A thread that has exited counts as having arrived wherever the others wait. */
static void finish_thread(uint32_t rank)
{
    uint32_t warp = rank / WARP;
    warps[warp].live &= ~lane_bit(rank);
    block.live--;
    for (uint32_t left = warps[warp].exchanging; left;)
        release_exchange_if_full(warp, threads[warp * WARP + take_lane(&left)].mask);
    if (block.arrived.threads)
        release_barrier_if_full();
}

/* Its stack is not used again in this block, since a new fiber would be made on it while we still
 * stand there. There is a stack for every thread. */
void kb_block_end_thread(void)
{
    kb_fiber finished;
    finish_thread(block.current);
    if (block.live == 0)
        kb_fiber_switch(&finished, block.caller);
    switch_away(&finished);
}

/* The body of every fiber. */
static void run_threads(void)
{
    uint32_t stack = stacks.newest;
    do {
        uint32_t rank = in_order(block.started++, block.size);
        make_current(rank);
        block.call.entry(block.call.args);
        finish_thread(rank);
    } while (block.started < block.size && !any_ready());

    kb_fiber finished;
    stacks.freed[stacks.freed_count++] = (uint16_t)stack;
    if (block.live == 0)
        kb_fiber_switch(&finished, block.caller);
    switch_away(&finished);
}

static kb_cpu_barrier_counts sync_block(int predicate)
{
    warps[block.current / WARP].at_barrier |= lane_bit(block.current);
    block.arrived.threads++;
    block.arrived.votes += predicate != 0;
    release_barrier_if_full();
    switch_away(&threads[block.current].fiber);
    return block.passed;
}

static const kb_cpu_exchange *sync_warp(uint32_t mask, uint64_t value)
{
    uint32_t rank = block.current;
    if (!(mask & lane_bit(rank))) {
        kb_error_set(block.err, KB_ECRASH,
                     "lane %u calls a shuffle, vote or __syncwarp with the mask 0x%08x, which "
                     "leaves it out",
                     rank % WARP, mask);
        abandon();
    }
    gpu_thread *thread = &threads[rank];
    thread->mask = mask;
    thread->value = value;
    warps[rank / WARP].exchanging |= lane_bit(rank);
    release_exchange_if_full(rank / WARP, mask);
    switch_away(&thread->fiber);
    return thread->result;
}

static uint32_t converge(int line)
{
    gpu_thread *thread = &threads[block.current];
    thread->line = line;
    warps[block.current / WARP].converging |= lane_bit(block.current);
    switch_away(&thread->fiber);
    return thread->result->lanes;
}

/* The caller may be spinning on any other thread of the block, so all must get their turn. */
static void yield(void)
{
    kb_fiber *own = &threads[block.current].fiber;
    bool all_started = block.started == block.size;
    if (all_started)
        release_all_converging();
    wake(block.current / WARP, lane_bit(block.current));
    if (all_started)
        switch_away(own);
    else
        kb_fiber_switch(own, new_fiber());
}

static void fail(const char *file, uint32_t line, const char *what, const char *detail)
{
    kb_error_set(block.err, KB_ECRASH, "%s:%u: %s%s", file, line, what, detail);
    abandon();
}

static void misaligned(const char *file, uint32_t line, uintptr_t address, uint32_t alignment)
{
    /* A GPU keeps local arrays in registers, where alignment means nothing. */
    if (kb_fiber_is_stack(address))
        return;
    kb_error_set(block.err, KB_ECRASH,
                 "%s:%u: misaligned address: the access needs a multiple of %u bytes, and is %u "
                 "past one",
                 file, line, alignment, (uint32_t)(address % alignment));
    abandon();
}

/* Only a read outside a local array is a fault. Correct kernels often read one step ahead in shared
 * memory, and never use the last value. */
static void read_outside(const char *file, uint32_t line, uintptr_t address)
{
    if (kb_fiber_is_stack(address))
        fail(file, line, "read outside a local array", "");
}

void kb_block_observe(const kb_observer *observer)
{
    block.observer = observer;
}

const kb_position *kb_block_position(void)
{
    return &block.position;
}

void kb_block_stop(const char *reason)
{
    if (!block.running)
        return;
    kb_error_set(block.err, KB_ECRASH, "%s", reason);
    abandon();
}

bool kb_block_is_wanted(const uint32_t index[3], const uint32_t grid[3])
{
    return !block.observer || !block.observer->runs_block ||
           block.observer->runs_block(index, grid);
}

static void report_access(uintptr_t address, uint64_t bytes, kb_cpu_access kind, uintptr_t code)
{
    if (block.observer)
        block.observer->access(address, bytes, kind, code);
}

const kb_cpu_services kb_block_services = {
    .sync_block = sync_block,
    .sync_warp = sync_warp,
    .converge = converge,
    .yield = yield,
    .fail = fail,
    .misaligned = misaligned,
    .read_outside = read_outside,
    .access = report_access,
};

int kb_block_prepare(const kb_cpu_call *call, kb_error *err)
{
    const uint32_t *size = call->link->block_size;
    block.call = *call;
    block.position.launch_phase = block.position.phase + 1;
    block.size = size[0] * size[1] * size[2];
    for (uint32_t rank = 0; rank < block.size; rank++) {
        threads[rank].index[0] = rank % size[0];
        threads[rank].index[1] = rank / size[0] % size[1];
        threads[rank].index[2] = rank / size[0] / size[1];
    }
    return kb_fiber_reserve(block.size, err);
}

static void reset_block(void)
{
    for (uint32_t warp = 0; warp < warp_count(); warp++) {
        uint32_t lanes = KB_MIN(block.size - warp * WARP, WARP);
        warps[warp] = (gpu_warp){.live = ALL_LANES >> (WARP - lanes)};
    }
    block.position.block_phase = ++block.position.phase;
    block.position.barrier_phase = block.position.phase;
    block.started = 0;
    block.live = block.size;
    block.arrived = (kb_cpu_barrier_counts){0};
    block.failed = false;
    ready.taken = ready.added;
    stacks.freed_count = 0;
    stacks.used = 0;
}

int kb_block_run(kb_error *err)
{
    reset_block();
    block.err = err;
    block.running = true;
    block.position.is_host = false;
    kb_fiber_switch(&block.caller, new_fiber());
    block.running = false;
    block.position.is_host = true;
    return block.failed ? KB_ECRASH : KB_OK;
}

bool kb_block_interrupt(void *context)
{
    if (!block.running)
        return false;
    block.failed = true;
    block.err->message[0] = '\0';
    kb_fiber_redirect(context, block.caller);
    return true;
}
