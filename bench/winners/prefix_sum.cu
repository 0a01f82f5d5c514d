// No zeroing launch: each block clears its own inbox, and earlier blocks send their sums to it.
//@ tune ROWS = 2, 4
//@ tune BLOCK = 512, 256
//@ tune RESEND = 1, 0
//@ tune WARM = 0, 1
//@ scratch slots = f32[max(16384, cdiv(N, 3968) + 32)]
//@ launch scan_small<1><<<cdiv(N, BLOCK * ROWS * 4), BLOCK>>>(o, x, slots, N) if N <= 262144 && N % 4 == 0
//@ launch scan_small<0><<<cdiv(N, BLOCK * ROWS * 4), BLOCK>>>(o, x, slots, N) if N <= 262144 && N % 4 != 0
//@ launch scan_ring<31, 48, 0><<<min(min(SM_COUNT, 160), cdiv(N, 3968)), 448, 14 * 31 * 512 + 128>>>(o, x, slots, N) cooperative if N > 262144

#include <cooperative_groups.h>

constexpr unsigned everyone = 0xffffffffu;

__device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_xor_sync(everyone, v, d);
    return v;
}

__device__ __forceinline__ float warp_scan(float v, int lane)
{
#pragma unroll
    for (int d = 1; d < 32; d *= 2) {
        float other = __shfl_up_sync(everyone, v, d);
        if (lane >= d)
            v += other;
    }
    return v;
}

__device__ __forceinline__ void poke(unsigned *p, unsigned bits)
{
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(p), "r"(bits) : "memory");
}

__device__ __forceinline__ unsigned peek(const unsigned *p)
{
    unsigned bits;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(bits) : "l"(p) : "memory");
    return bits;
}

// A slot of all zero bits is empty, so a sum of zero is published as minus zero.
__device__ __forceinline__ void publish(unsigned *slot, float value)
{
    unsigned bits = __float_as_uint(value);
    poke(slot, bits ? bits : 0x80000000u);
}

__device__ __forceinline__ void warm(const void *p)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(p));
}

__device__ __forceinline__ unsigned shared_address(const void *p)
{
    return (unsigned)__cvta_generic_to_shared(p);
}

__device__ __forceinline__ void barrier_init(unsigned long long *bar)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(bar)) : "memory");
}

__device__ __forceinline__ void barrier_wait(unsigned long long *bar, unsigned parity)
{
    unsigned done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(shared_address(bar)), "r"(parity)
                     : "memory");
    } while (!done);
}

__device__ __forceinline__ void fence_bulk()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ __forceinline__ unsigned long long evict_first()
{
    unsigned long long policy;
    asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}

template <bool Once>
__device__ __forceinline__ void bulk_load(float *to, const float *from, unsigned bytes,
                                          unsigned long long *bar)
{
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(bar)),
        "r"(bytes)
        : "memory");
    if (bytes == 0)
        return;
    if (Once)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_"
                     "hint [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(to)),
                     "l"(from), "r"(bytes), "r"(shared_address(bar)), "l"(evict_first())
                     : "memory");
    else
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
                     "[%1], %2, [%3];" ::"r"(shared_address(to)),
                     "l"(from), "r"(bytes), "r"(shared_address(bar))
                     : "memory");
}

// Returns when the shared buffer may be used again.
template <bool Once>
__device__ __forceinline__ void bulk_store(float *to, const float *from, unsigned bytes)
{
    if (bytes == 0)
        return;
    if (Once)
        asm volatile(
            "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, %3;" ::"l"(
                to),
            "r"(shared_address(from)), "r"(bytes), "l"(evict_first())
            : "memory");
    else
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to),
                     "r"(shared_address(from)), "r"(bytes)
                     : "memory");
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// In round r a block takes tile r * blocks + block; its warps take the rounds in turn, each with
// its own buffer. A tile's offset is that of the round before plus the last `blocks` tile sums.
// Rows is odd, so lanes read their own stretches without bank conflicts. At most 160 blocks.
template <int Rows, int Flight, int Hint>
__global__ void __launch_bounds__(448 / (Rows + 1) * 32, 1)
    scan_ring(float *__restrict__ o, const float *__restrict__ x, float *scratch, int N)
{
    constexpr int warps = 448 / (Rows + 1);
    constexpr int depth = Flight * 2 / (Rows + 1);
    constexpr unsigned size = Rows * 128;
    static_assert(depth >= 1 && depth <= warps, "loads in flight must fit the ring");
    extern __shared__ float4 ring[];
    __shared__ unsigned long long bars[warps];
    __shared__ volatile unsigned long long carry[warps];
    __shared__ volatile int landed[warps];

    unsigned *slots = reinterpret_cast<unsigned *>(scratch);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, blocks = gridDim.x;
    const unsigned n = N;
    const int tiles = (n + size - 1) / size;
    float *held = reinterpret_cast<float *>(ring) + (128 - shared_address(ring) % 128) % 128 / 4 +
                  warp * size;
    float4 *mine = reinterpret_cast<float4 *>(held) + lane * Rows;
    int tile = warp * blocks + blockIdx.x;

    if (lane == 0) {
        barrier_init(bars + warp);
        carry[warp] = 0;
        landed[warp] = -1;
        fence_bulk();
        if (warp < depth && tile < tiles)
            bulk_load<(Hint & 1) != 0>(held, x + tile * size,
                                       (min(size, n - tile * size) & ~3u) * 4, bars + warp);
    }
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < tiles; i += blocks * blockDim.x)
        slots[i] = 0;
    cooperative_groups::this_grid().sync();

    unsigned parity = 0;
    for (int round = warp; tile < tiles; round += warps, tile += warps * blocks, parity ^= 1) {
        const unsigned first = tile * size, count = min(size, n - first), whole = count & ~3u;
        if (lane == 0 && round >= depth) {
            if (tile % 8 == 0)
                warm(slots + tile);
            while (landed[(warp + warps - depth) % warps] < round - depth)
                __nanosleep(40);
            bulk_load<(Hint & 1) != 0>(held, x + first, whole * 4, bars + warp);
        }
        // In the last tile, whatever lies past the end affects nothing that is stored.
        if (whole + lane < count)
            held[whole + lane] = x[first + whole + lane];
        __syncwarp();
        barrier_wait(bars + warp, parity);
        if (lane == 0)
            landed[warp] = round;

        float4 sum = make_float4(0, 0, 0, 0);
#pragma unroll
        for (int k = 0; k < Rows; k++) {
            float4 v = mine[k];
            sum.x += v.x;
            sum.y += v.y;
            sum.z += v.z;
            sum.w += v.w;
        }
        float upto = warp_scan((sum.x + sum.y) + (sum.z + sum.w), lane);
        if (lane == 31)
            publish(slots + tile, upto);
        float run = __shfl_up_sync(everyone, upto, 1);
        if (lane == 0)
            run = 0;

        unsigned seen[5];
        const int reach = min(blocks, tile);
#pragma unroll
        for (int k = 0; k < 5; k++)
            seen[k] = k * 32 + lane < reach ? 0u : 0x80000000u;
        while (true) {
#pragma unroll
            for (int k = 0; k < 5; k++)
                if (seen[k] == 0)
                    seen[k] = peek(slots + (tile - reach + k * 32 + lane));
            if (__all_sync(everyone, seen[0] && seen[1] && seen[2] && seen[3] && seen[4]))
                break;
            __nanosleep(200);
        }
        float before = 0;
#pragma unroll
        for (int k = 0; k < 5; k++)
            before += __uint_as_float(seen[k]);
        before = warp_sum(before);
        if (lane == 0) {
            if (round > 0) {
                unsigned long long word;
                while ((int)((word = carry[(warp + warps - 1) % warps]) >> 32) != round)
                    __nanosleep(40);
                before += __uint_as_float((unsigned)word);
            }
            carry[warp] = (unsigned long long)(round + 1) << 32 | __float_as_uint(before);
        }
        run += __shfl_sync(everyone, before, 0);

        float local = 0;
#pragma unroll
        for (int k = 0; k < Rows; k++) {
            float4 v = mine[k];
            v.y += v.x;
            v.z += v.y;
            v.w += v.z;
            float base = run + local;
            local += v.w;
            mine[k] = make_float4(v.x + base, v.y + base, v.z + base, v.w + base);
        }
        fence_bulk();
        __syncwarp();
        if (whole + lane < count)
            o[first + whole + lane] = held[whole + lane];
        if (lane == 0)
            bulk_store<(Hint & 2) != 0>(o + first, held, whole * 4);
        __syncwarp();
    }
}

__device__ __forceinline__ void clear4(unsigned *p)
{
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %1, %1, %1};" ::"l"(p), "r"(0u)
                 : "memory");
}

__device__ __forceinline__ uint4 peek4(const unsigned *p)
{
    uint4 v;
    asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(p)
                 : "memory");
    return v;
}

// The sum of the first `quads` groups of four, by one warp.
__device__ __noinline__ float sum_directly(const float *x, unsigned quads)
{
    float sum = 0;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < quads; i += 256) {
        float some = 0;
#pragma unroll
        for (int k = 0; k < 8; k++) {
            float4 v = __ldg(reinterpret_cast<const float4 *>(x) + i + k * 32);
            some += (v.x + v.y) + (v.z + v.w);
        }
        sum += some;
    }
    return sum;
}

// At most 128 blocks. What a block reads after clearing its inbox was sent in this run.
// If a sum came before the clearing and was lost, the block adds up the input itself.
template <int Vector>
__global__ void __launch_bounds__(BLOCK)
    scan_small(float *__restrict__ o, const float *__restrict__ x, float *scratch, int N)
{
    constexpr unsigned size = BLOCK * ROWS * 4;
    constexpr int warps = BLOCK / 32;
    __shared__ __align__(16) float part[warps];
    __shared__ float earlier;
    unsigned *slots = reinterpret_cast<unsigned *>(scratch);
    const unsigned tile = blockIdx.x, n = N;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned first = tile * size + warp * ROWS * 128 + lane * 4;
    unsigned *inbox = slots + tile * 128 + lane * 4;

    if (warp == 0)
        clear4(inbox);
    float4 v[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        unsigned i = first + k * 128;
        if (Vector)
            v[k] = i < n ? __ldg(reinterpret_cast<const float4 *>(x + i)) : make_float4(0, 0, 0, 0);
        else
            v[k] = make_float4(i < n ? x[i] : 0.0f, i + 1 < n ? x[i + 1] : 0.0f,
                               i + 2 < n ? x[i + 2] : 0.0f, i + 3 < n ? x[i + 3] : 0.0f);
    }
    if (WARM && threadIdx.x == 32)
        warm(o + tile * size);

    float base[ROWS], run = 0;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        v[k].y += v[k].x;
        v[k].z += v[k].y;
        v[k].w += v[k].z;
        float s = warp_scan(v[k].w, lane);
        base[k] = run + (s - v[k].w);
        run += __shfl_sync(everyone, s, 31);
    }
    if (lane == 0)
        part[warp] = run;
    __syncthreads();
    float total = 0, before = 0;
#pragma unroll
    for (int w = 0; w < warps; w++) {
        if (w == warp)
            before = total;
        total += part[w];
    }
    const unsigned reader = BLOCK - 1 - threadIdx.x;
    const bool sends = reader > tile && reader < gridDim.x;
    if (sends)
        publish(slots + reader * 128 + tile, total);

    if (warp == 0) {
        float sum = 0;
        if (gridDim.x > 1) {
            const unsigned j = lane * 4;
            bool complete;
            int tries = 64;
#pragma unroll 1
            do {
                uint4 s = peek4(inbox);
                sum = (__uint_as_float(s.x) + __uint_as_float(s.y)) +
                      (__uint_as_float(s.z) + __uint_as_float(s.w));
                complete = __all_sync(
                    everyone, ((s.x != 0) | (j >= tile)) & ((s.y != 0) | (j + 1 >= tile)) &
                                  ((s.z != 0) | (j + 2 >= tile)) & ((s.w != 0) | (j + 3 >= tile)));
            } while (!complete && --tries);
            if (__builtin_expect(!complete, 0))
                sum = sum_directly(x, tile * (size / 4));
            sum = warp_sum(sum);
        }
        if (lane == 0)
            earlier = sum;
    }
    __syncthreads();
    before += earlier;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        unsigned i = first + k * 128;
        float b = before + base[k];
        float4 r = make_float4(v[k].x + b, v[k].y + b, v[k].z + b, v[k].w + b);
        if (Vector) {
            if (i < n)
                *reinterpret_cast<float4 *>(o + i) = r;
        } else {
            if (i < n)
                o[i] = r.x;
            if (i + 1 < n)
                o[i + 1] = r.y;
            if (i + 2 < n)
                o[i + 2] = r.z;
            if (i + 3 < n)
                o[i + 3] = r.w;
        }
    }
    if (RESEND && sends)
        publish(slots + reader * 128 + tile, total);
}
