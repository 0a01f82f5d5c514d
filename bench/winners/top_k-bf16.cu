// The k-th largest of 256 group maxima is a threshold; eight blocks rank the few elements that
// reach it by counting.
//@ tune SOLO = 4096, 16384, 2048
//@ scratch v1 = bf16[cdiv(N, 16384) * k]
//@ scratch i1 = i32[cdiv(N, 16384) * k]
//@ scratch v2 = bf16[cdiv(cdiv(N, 16384) * k, 16384) * k]
//@ scratch i2 = i32[cdiv(cdiv(N, 16384) * k, 16384) * k]
//@ launch count_ranks<<<cdiv(N, 8), 256>>>(o, o_index, x, N, k) if N <= 2048
//@ launch select_best<2, 0, 1, 0><<<dim3(8, 1, 1), 256>>>(o, o_index, x, i1, N, k) if N == 4096 && N <= SOLO
//@ launch select_best<8, 0, 1, 0><<<dim3(8, 1, 1), 256>>>(o, o_index, x, i1, N, k) if N == 16384 && N <= SOLO
//@ launch select_best<8, 0, 0, 0><<<dim3(8, 1, 1), 256>>>(o, o_index, x, i1, N, k) if N > 2048 && N < 16384 && (N != 4096 || N > SOLO)
//@ launch select_best<1, 1, 1, 0><<<8, 256>>>(o, o_index, x, i1, N, k) cluster(8, 1, 1) if N == 16384 && N > SOLO
//@ launch select_best<4, 1, 0, 0><<<8, 256>>>(o, o_index, x, i1, N, k) cluster(8, 1, 1) if N > 16384 && N < 65536
//@ launch select_best<4, 1, 1, 0><<<8, 256>>>(o, o_index, x, i1, N, k) cluster(8, 1, 1) if N == 65536
//@ launch select_tiles<0><<<cdiv(N, 16384), 256>>>(v1, i1, x, i1, N, k) if N > 65536
//@ launch select_tiles<1><<<cdiv(cdiv(N, 16384) * k, 16384), 256>>>(v2, i2, v1, i1, cdiv(N, 16384) * k, k) if N > 65536 && cdiv(N, 16384) * k > 16384
//@ launch select_last<<<1, 256>>>(o, o_index, v1, i1, cdiv(N, 16384) * k, k) if N > 65536 && cdiv(N, 16384) * k <= 16384
//@ launch select_last<<<1, 256>>>(o, o_index, v2, i2, cdiv(cdiv(N, 16384) * k, 16384) * k, k) if N > 65536 && cdiv(N, 16384) * k > 16384
#include <cuda_bf16.h>
using T = __nv_bfloat16;
using u16 = unsigned short;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__
constexpr unsigned ALL = 0xffffffffu;
constexpr unsigned LOWEST = 0xff80; // Minus infinity, which pads the input.
constexpr unsigned ROOM = 124;      // Keys in a list; the next word is their count.

// A number that sorts as the value does, the same for both zeros.
INLINE unsigned order(unsigned bits)
{
    return bits & 0x8000 ? 0x10000 - bits : bits + 0x8000;
}
INLINE unsigned bits_of(unsigned level)
{
    return level >= 0x8000 ? level - 0x8000 : 0x10000 - level;
}

INLINE unsigned max2(unsigned a, unsigned b)
{
    unsigned r;
    asm("max.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    return r;
}

// All ones in each half where a >= b.
INLINE unsigned reach2(unsigned a, unsigned b)
{
    unsigned r;
    asm("set.ge.u32.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
    return r;
}

template <int Full> INLINE uint4 load8(const u16 *x, int p, int n)
{
    if (Full || p + 8 <= n)
        return __ldg(reinterpret_cast<const uint4 *>(x + p));
    unsigned h[8];
#pragma unroll
    for (int j = 0; j < 8; j++)
        h[j] = p + j < n ? x[p + j] : LOWEST;
    return make_uint4(h[0] | h[1] << 16, h[2] | h[3] << 16, h[4] | h[5] << 16, h[6] | h[7] << 16);
}

template <int Mapped>
INLINE void emit(u16 *o, int *o_index, const u16 *x, const int *map, int start, int n, int rank,
                 unsigned level, int p)
{
    unsigned bits = bits_of(level);
    if (level == 0x8000)
        bits = x[p];
    o[rank] = (u16)bits;
    o_index[rank] = Mapped ? map[start + min(p, n - 1)] : start + p;
}

// One block's exact selection, for any data. The k-th largest level lies between `low` and `high`.
template <int Mapped>
__device__ __noinline__ void select_exact(u16 *o, int *o_index, const u16 *x, const int *map,
                                          int start, int n, int k, unsigned low, unsigned high)
{
    __shared__ int totals[8], taken;
    __shared__ u64 keys[128];
    const int t = threadIdx.x, lane = t & 31, warp = t >> 5;
    const int share = (n + 2047) / 2048 * 8, begin = t * share;
    int above = 0;
    while (low < high) {
        const unsigned middle = (low + high + 1) / 2, bound = bits_of(middle) * 0x10001u;
        int count = 0;
#pragma unroll 1
        for (int p = begin; p < begin + share; p += 8) {
            uint4 q = load8<0>(x, p, n);
            count += __popc(reach2(q.x, bound)) + __popc(reach2(q.y, bound)) +
                     __popc(reach2(q.z, bound)) + __popc(reach2(q.w, bound));
        }
        count = __reduce_add_sync(ALL, count / 16);
        if (lane == 0)
            totals[warp] = count;
        __syncthreads();
        count = __reduce_add_sync(ALL, lane < 8 ? totals[lane] : 0);
        __syncthreads();
        if (count >= k) {
            low = middle;
        } else {
            high = middle - 1;
            above = count;
        }
    }
    const unsigned bound = bits_of(low) * 0x10001u;
    int equal = 0;
#pragma unroll 1
    for (int p = begin; p < begin + share; p += 8) {
        uint4 q = load8<0>(x, p, n);
        const unsigned w[4] = {q.x, q.y, q.z, q.w};
#pragma unroll
        for (int j = 0; j < 4; j++)
            equal += __popc(reach2(w[j], bound) & reach2(bound, w[j])) / 16;
    }
    int place = equal;
    for (int d = 1; d < 32; d *= 2) {
        int other = __shfl_up_sync(ALL, place, d);
        place += lane >= d ? other : 0;
    }
    if (lane == 31)
        totals[warp] = place;
    if (t == 0)
        taken = 0;
    __syncthreads();
    place += above - equal + __reduce_add_sync(ALL, lane < warp ? totals[lane] : 0);
#pragma unroll 1
    for (int p = begin; p < begin + share; p += 8) {
        uint4 q = load8<0>(x, p, n);
        const unsigned w[4] = {q.x, q.y, q.z, q.w};
        if (!reach2(max2(max2(q.x, q.y), max2(q.z, q.w)), bound))
            continue;
#pragma unroll
        for (int j = 0; j < 8; j++) {
            const unsigned level = order((w[j / 2] >> (j % 2 * 16)) & 0xffff);
            const u64 key = (u64)level << 32 | ~(unsigned)(p + j);
            if (level > low)
                keys[atomicAdd(&taken, 1)] = key;
            else if (level == low && place < k)
                keys[place++] = key;
        }
    }
    __syncthreads();
    if (t < k) {
        const u64 key = keys[t];
        int rank = 0;
        for (int j = 0; j < k; j++)
            rank += keys[j] > key;
        emit<Mapped>(o, o_index, x, map, start, n, rank, (unsigned)(key >> 32),
                     (int)~(unsigned)key);
    }
}

INLINE unsigned shared_address(const void *p)
{
    return (unsigned)__cvta_generic_to_shared(p);
}

INLINE unsigned in_block(const void *p, unsigned block)
{
    unsigned r;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(r) : "r"(shared_address(p)), "r"(block));
    return r;
}

INLINE void open_barriers(u64 *bars)
{
    if (threadIdx.x == 0) {
        const unsigned bar = shared_address(bars);
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(bar) : "memory");
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(bar + 8) : "memory");
        asm volatile(
            "mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [%0], 1024;" ::"r"(bar)
            : "memory");
        asm volatile(
            "mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [%0], 4096;" ::"r"(bar + 8)
            : "memory");
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncthreads();
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

INLINE void send(unsigned *to, unsigned block, u64 *bar, unsigned v)
{
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
            in_block(to, block)),
        "r"(v), "r"(in_block(bar, block))
        : "memory");
}

INLINE void send(unsigned *to, unsigned block, u64 *bar, uint4 v)
{
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, "
                 "%3, %4}, [%5];" ::"r"(in_block(to, block)),
                 "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "r"(in_block(bar, block))
                 : "memory");
}

INLINE void await(u64 *bar)
{
    unsigned done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, "
                     "[%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(shared_address(bar))
                     : "memory");
    } while (!done);
    __syncwarp();
}

// Each thread holds V vectors. In a cluster a block reads an eighth of x and makes one list of
// candidates; otherwise it reads all of x and each warp makes a list. It ranks lists `first` to
// `last`.
template <int V, int Cluster, int Full, int Mapped>
INLINE void select_lists(u16 *o, int *o_index, const u16 *x, const int *map, int start, int n,
                         int k, int first, int last)
{
    __shared__ uint4 kept[V * 256];
    __shared__ __align__(16) unsigned maxima[256], lists[8][132], own[128];
    __shared__ __align__(8) u64 bars[2];
    const int t = threadIdx.x, lane = t & 31, warp = t >> 5;
    constexpr int Step = Cluster ? 16384 : 2048;
    const int origin = (Cluster ? first * 2048 : 0) + t * 8;

    uint4 q[V];
#pragma unroll
    for (int v = 0; v < V; v++)
        q[v] = load8<Full>(x, origin + v * Step, n);

    unsigned *list = Cluster ? own : lists[warp];
    if (!Cluster || warp == 0)
        reinterpret_cast<uint4 *>(list)[lane] = make_uint4(0, 0, 0, 0);
    if constexpr (Cluster)
        open_barriers(bars);

    unsigned top = 0;
#pragma unroll
    for (int v = 0; v < V; v++) {
        unsigned m = max2(max2(q[v].x, q[v].y), max2(q[v].z, q[v].w));
        top = v == 0 ? m : max2(top, m);
        if (!Cluster)
            kept[v * 256 + t] = q[v];
    }
    top = order(max2(top, top >> 16) & 0xffff);
    if constexpr (Cluster) {
#pragma unroll
        for (int d = 1; d < 8; d *= 2)
            top = max(top, __shfl_xor_sync(ALL, top, d));
        send(maxima + first * 32 + (t >> 3), t & 7, bars, top);
#pragma unroll
        for (int v = 0; v < V; v++)
            kept[v * 256 + t] = q[v];
        await(bars);
    } else {
        maxima[t] = top;
        __syncthreads();
    }

    // Every warp finds the threshold by bisection.
    const uint4 a = reinterpret_cast<const uint4 *>(maxima)[lane],
                b = reinterpret_cast<const uint4 *>(maxima)[lane + 32];
    const unsigned m[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
    const unsigned highest = __reduce_max_sync(
        ALL, max(max(max(a.x, a.y), max(a.z, a.w)), max(max(b.x, b.y), max(b.z, b.w))));
    // Each lane has four maxima that reach its `fourth`, so 128 reach the least of those.
    const unsigned fourth =
        min(min(max(a.x, a.y), max(a.z, a.w)), min(max(b.x, b.y), max(b.z, b.w)));
    unsigned low = __reduce_min_sync(ALL, fourth), high = highest;
    while (low < high) {
        const unsigned middle = (low + high + 1) / 2;
        int count = 8;
#pragma unroll
        for (int j = 0; j < 8; j++)
            count += (int)(m[j] - middle) >> 31;
        if (__reduce_add_sync(ALL, count) >= k)
            low = middle;
        else
            high = middle - 1;
    }

    const unsigned bound = bits_of(low) * 0x10001u;
    unsigned hits[2] = {0, 0};
#pragma unroll
    for (int v = 0; v < V; v++) {
        const unsigned bit = 0x10001u << (v % 4 * 4);
        hits[v / 4] |= (reach2(q[v].x, bound) & bit) | (reach2(q[v].y, bound) & bit << 1) |
                       (reach2(q[v].z, bound) & bit << 2) | (reach2(q[v].w, bound) & bit << 3);
    }
    if (hits[0] | hits[1]) {
        unsigned place = atomicAdd(list + ROOM, (unsigned)(__popc(hits[0]) + __popc(hits[1])));
        do {
            const bool second = V > 4 && hits[0] == 0;
            const int bit = 31 - __clz(second ? hits[1] : hits[0]);
            if (second)
                hits[1] ^= 1u << bit;
            else
                hits[0] ^= 1u << bit;
            const int v = (bit >> 2 & 3) + (second ? 4 : 0), j = (bit & 3) * 2 + (bit >> 4);
            const unsigned level =
                order(reinterpret_cast<const u16 *>(kept)[(v * 256 + t) * 8 + j]);
            if (place < ROOM)
                list[place] = level << 16 | (65535 - (origin + v * Step + j));
            place++;
        } while (hits[0] | hits[1]);
    }
    __syncthreads();
    if constexpr (Cluster) {
        send(lists[first] + lane * 4, warp, bars + 1, reinterpret_cast<const uint4 *>(own)[lane]);
        await(bars + 1);
    }

    const unsigned longest = __reduce_max_sync(ALL, lists[t & 7][ROOM]);
    if (__builtin_expect(longest > ROOM, 0)) {
        if (first == 0)
            select_exact<Mapped>(o, o_index, x, map, start, n, k, low, highest);
        return;
    }

    // Eight lanes rank a key, each against one list. Empty places and counts are below every key.
    const uint4 *others = reinterpret_cast<const uint4 *>(lists[t & 7]);
#pragma unroll 1
    for (int l = first; l <= last; l++) {
        const int count = lists[l][ROOM];
#pragma unroll 1
        for (int i = warp * 4; i < count; i += 32) {
            const unsigned key = lists[l][i + (lane >> 3)];
            int rank = 0;
#pragma unroll 1
            for (unsigned j = 0; j * 4 < longest; j += 4) {
#pragma unroll
                for (int u = 0; u < 4; u++) {
                    const uint4 c = others[j + u];
                    rank += (c.x > key) + (c.y > key) + (c.z > key) + (c.w > key);
                }
            }
#pragma unroll
            for (int d = 1; d < 8; d *= 2)
                rank += __shfl_xor_sync(ALL, rank, d);
            if ((t & 7) == 0 && key != 0 && rank < k)
                emit<Mapped>(o, o_index, x, map, start, n, rank, key >> 16, 65535 - (key & 0xffff));
        }
    }
}

template <int V, int Cluster, int Full, int Mapped>
__global__ void __launch_bounds__(256, 1)
    select_best(T *o, int *o_index, const T *x, const int *map, int N, int k)
{
    select_lists<V, Cluster, Full, Mapped>((u16 *)o, o_index, (const u16 *)x, map, 0, N, k,
                                           blockIdx.x, blockIdx.x);
}

// Each block writes its tile's k best. Among equal values, the lists keep the order of the indices.
template <int Mapped>
__global__ void __launch_bounds__(256, 2)
    select_tiles(T *o, int *o_index, const T *x, const int *map, int N, int k)
{
    const int start = blockIdx.x * 16384;
    select_lists<8, 0, 0, Mapped>((u16 *)o + blockIdx.x * k, o_index + blockIdx.x * k,
                                  (const u16 *)x + start, map, start, min(N - start, 16384), k, 0,
                                  7);
}

__global__ void __launch_bounds__(256)
    select_last(T *o, int *o_index, const T *x, const int *map, int n, int k)
{
    select_exact<1>((u16 *)o, o_index, (const u16 *)x, map, 0, n, k, order(LOWEST), order(0x7f80));
}

// A warp for each element counts those that come before it.
__global__ void __launch_bounds__(256, 2)
    count_ranks(T *o, int *o_index, const T *values, int N, int k)
{
    const u16 *x = (const u16 *)values;
    const int i = blockIdx.x * 8 + (threadIdx.x >> 5), lane = threadIdx.x & 31;
    if (i >= N)
        return;
    const unsigned bits = x[i];
    int rank = 0;
#pragma unroll 1
    for (int base = lane; base < N; base += 1024) {
        unsigned h[32];
#pragma unroll
        for (int j = 0; j < 32; j++)
            h[j] = base + j * 32 < N ? x[base + j * 32] : LOWEST;
        const float mine = __uint_as_float(bits << 16);
#pragma unroll
        for (int j = 0; j < 32; j++) {
            const float other = __uint_as_float(h[j] << 16);
            rank += (other > mine) | ((other == mine) & (base + j * 32 < i));
        }
    }
    rank = __reduce_add_sync(ALL, rank);
    if (lane == 0 && rank < k) {
        ((u16 *)o)[rank] = (u16)bits;
        o_index[rank] = i;
    }
}
