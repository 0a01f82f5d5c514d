// One pass over a ring of tiles: the loader runs past the start barrier, and the last loads give
// their L2 room to the output.
//@ tune TAIL_MB = 12, 24, 0, 40, 64
//@ tune FIRST = 6, 4, 7
//@ tune ROWS = 8, 6, 7
//@ tune STAGES = 7, 6, 8, 9
//@ tune FLIGHT = 2, 3
//@ tune STORE_HINT = 0, 1
//@ tune BULK_STORE = 0, 1
//@ require ROWS * STAGES <= 56 && FLIGHT < FIRST && FIRST <= STAGES
//@ scratch state = f32[cdiv(N, ROWS * 1024) + 64]
//@ launch scan<<<min(SM_COUNT, cdiv(N, ROWS * 1024)), 576, STAGES * ROWS * 4096>>>(o, x, state, N) cooperative
#include <cooperative_groups.h>

constexpr int WARPS = 8;
constexpr int SEG = ROWS * 128;
constexpr int TILE = SEG * WARPS;
constexpr unsigned UNSET = 0xffffffffu; // no float addition gives this pattern
constexpr unsigned ALL = 0xffffffffu;

__device__ __forceinline__ unsigned sa(const void *p)
{
    return (unsigned)__cvta_generic_to_shared(p);
}
__device__ __forceinline__ void bar_init(unsigned long long *b, int n)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ __forceinline__ void bar_arrive(unsigned long long *b)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(sa(b)) : "memory");
}
__device__ __forceinline__ void bar_wait(unsigned long long *b, int parity)
{
    unsigned ok;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(ok)
                     : "r"(sa(b)), "r"(parity)
                     : "memory");
    } while (!ok);
}
__device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = 16; d; d >>= 1)
        v += __shfl_xor_sync(ALL, v, d);
    return v;
}

__global__ void __launch_bounds__(576, 1)
    scan(float *__restrict__ o, const float *__restrict__ x, float *state, int N)
{
    extern __shared__ __align__(128) float ring[];
    __shared__ unsigned long long full[STAGES], ready[STAGES], empty[STAGES], go;
    __shared__ int tile_of[STAGES];
    __shared__ float prefix[STAGES], part[STAGES][WARPS];

    unsigned *counter = (unsigned *)state;
    unsigned *sums = counter + 64;
    const int tid = threadIdx.x, lane = tid & 31, warp = __shfl_sync(ALL, tid >> 5, 0);
    const int G = gridDim.x, whole = N / TILE, tiles = whole + (N % TILE != 0);

    const int tail = tiles - TAIL_MB * 262144 / TILE;

    auto issue = [&](int s, int t) {
        tile_of[s] = t;
        if (t < whole) {
            asm volatile(
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sa(full + s)),
                "r"(TILE * 4)
                : "memory");
            if (t >= tail) {
                unsigned long long policy;
                asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
                asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2:"
                             ":cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(sa(ring + s * TILE)),
                             "l"(x + (size_t)t * TILE), "r"(TILE * 4), "r"(sa(full + s)),
                             "l"(policy)
                             : "memory");
            } else {
                asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                             "[%0], [%1], %2, [%3];" ::"r"(sa(ring + s * TILE)),
                             "l"(x + (size_t)t * TILE), "r"(TILE * 4), "r"(sa(full + s))
                             : "memory");
            }
        } else {
            bar_arrive(full + s);
        }
    };

    if (tid == 512) {
        for (int s = 0; s < STAGES; s++) {
            bar_init(full + s, 1);
            bar_init(ready + s, 2);
            bar_init(empty + s, WARPS);
        }
        bar_init(&go, 1);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        for (int s = 0; s < FLIGHT; s++)
            issue(s, blockIdx.x + s * G);
    }
    if (warp == 17) {
        for (int i = blockIdx.x * 32 + lane; i < tiles; i += G * 32)
            sums[i] = UNSET;
        if (lane == 0 && blockIdx.x == 0)
            *counter = FIRST * G;
    }
    __syncthreads();

    if (warp == 16) {
        // Loader. Its first tiles are fixed, so they need not wait for the grid.
        if (lane == 0) {
            int t = blockIdx.x + (FLIGHT - 1) * G;
            for (int i = FLIGHT; t < tiles; i++) {
                int s = i % STAGES, j = i - FLIGHT;
                if (i == FIRST)
                    bar_wait(&go, 0);
                if (i >= STAGES)
                    bar_wait(empty + s, (i / STAGES - 1) & 1);
                t = i >= FIRST ? (int)atomicAdd(counter, 1u) : t + G;
                if (i > FLIGHT)
                    bar_wait(full + j % STAGES, (j / STAGES) & 1);
                issue(s, t);
            }
        }
        return;
    }

    if (warp == 17) {
        // The cooperative grid barrier, run by one thread so that it does not hold up the block.
        if (lane == 0) {
            unsigned *word =
                (unsigned *)&cooperative_groups::details::get_grid_workspace()->barrier;
            unsigned add = blockIdx.x == 0 ? 0x80000000u - (G - 1) : 1u, old, now;
            asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                         : "=r"(old)
                         : "l"(word), "r"(add)
                         : "memory");
            do {
                asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(word) : "memory");
            } while (((old ^ now) & 0x80000000u) == 0);
            bar_arrive(&go);
        }
        __syncwarp();
    }
    if (warp == 8)
        bar_wait(&go, 0); // this warp publishes the sums

    float carry = 0;
    int from = 0;
    for (int s = 0, phase = 0;; phase ^= (s == STAGES - 1), s = s == STAGES - 1 ? 0 : s + 1) {
        bar_wait(full + s, phase);
        const int t = tile_of[s];
        if (t >= tiles)
            return;

        if (warp == 17) {
            // Add the sums of all tiles since this block's last one.
            float acc = 0;
            for (; from < t; from += 256) {
                unsigned v[8];
#pragma unroll
                for (int k = 0; k < 8; k++)
                    v[k] = from + k * 32 + lane < t ? UNSET : 0;
                bool missing;
                do {
#pragma unroll
                    for (int k = 0; k < 8; k++)
                        asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0xffffffff; @p "
                                     "ld.relaxed.gpu.global.u32 %0, [%1]; }"
                                     : "+r"(v[k])
                                     : "l"(sums + from + k * 32 + lane)
                                     : "memory");
                    missing = false;
#pragma unroll
                    for (int k = 0; k < 8; k++)
                        missing |= v[k] == UNSET;
                } while (__any_sync(ALL, missing));
#pragma unroll
                for (int k = 0; k < 8; k++)
                    acc += __uint_as_float(v[k]);
            }
            from = t;
            carry += warp_sum(acc);
            if (lane == 0) {
                prefix[s] = carry;
                bar_arrive(ready + s);
            }
            __syncwarp();
            continue;
        }

        const int w = warp & 7;
        float4 *mine = (float4 *)(ring + s * TILE + w * SEG) + lane;
        const size_t first = (size_t)t * TILE + w * SEG + lane * 4;

        if (warp >= 8) {
            // Sum the tile as soon as it lands, and publish the sum.
            if (t >= whole) {
#pragma unroll 1
                for (int r = 0; r < ROWS; r++) {
                    size_t i = first + r * 128, n = N;
                    mine[r * 32] =
                        make_float4(i < n ? x[i] : 0.f, i + 1 < n ? x[i + 1] : 0.f,
                                    i + 2 < n ? x[i + 2] : 0.f, i + 3 < n ? x[i + 3] : 0.f);
                }
            }
            float acc = 0;
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                float4 v = mine[r * 32];
                acc += (v.x + v.y) + (v.z + v.w);
            }
            acc = warp_sum(acc);
            if (lane == 0)
                part[s][w] = acc;
            asm volatile("bar.sync 1, 256;" ::: "memory");
            if (tid == 256) {
                float total = part[s][0];
#pragma unroll
                for (int k = 1; k < WARPS; k++)
                    total += part[s][k];
                bar_arrive(ready + s);
                asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(sums + t),
                             "r"(__float_as_uint(total))
                             : "memory");
                if ((t & 7) == 0 && t + 768 < tiles)
                    asm volatile("prefetch.global.L2 [%0];" ::"l"(sums + t + 768));
            }
            __syncwarp();
            continue;
        }

        // Scan and store.
        if (t >= whole)
            bar_wait(ready + s, phase);
        float4 v[ROWS];
        float run = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            v[r] = mine[r * 32];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            v[r].y += v[r].x;
            v[r].z += v[r].y;
            v[r].w += v[r].z;
            float inc = v[r].w;
#pragma unroll
            for (int d = 1; d < 32; d *= 2) {
                float other = __shfl_up_sync(ALL, inc, d);
                if (lane >= d)
                    inc += other;
            }
            float before = run + (inc - v[r].w);
            run += __shfl_sync(ALL, inc, 31);
            v[r].x += before;
            v[r].y += before;
            v[r].z += before;
            v[r].w += before;
        }
        bar_wait(ready + s, phase);
        float base = 0;
#pragma unroll
        for (int k = 0; k < WARPS - 1; k++)
            base += k < w ? part[s][k] : 0.f;
        base += prefix[s];
#if BULK_STORE
        if (t < whole) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                mine[r * 32] =
                    make_float4(v[r].x + base, v[r].y + base, v[r].z + base, v[r].w + base);
            asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
            __syncwarp();
            if (lane == 0) {
                if (STORE_HINT && t < tail) {
                    unsigned long long policy;
                    asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;"
                                 : "=l"(policy));
                    asm volatile("cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], "
                                 "[%1], %2, %3;" ::"l"(o + first),
                                 "r"(sa(mine)), "r"(SEG * 4), "l"(policy)
                                 : "memory");
                } else {
                    asm volatile(
                        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(o +
                                                                                            first),
                        "r"(sa(mine)), "r"(SEG * 4)
                        : "memory");
                }
                asm volatile("cp.async.bulk.commit_group;" ::: "memory");
                asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
                bar_arrive(empty + s);
            }
            __syncwarp();
            continue;
        }
#endif
        __syncwarp();
        if (lane == 0)
            bar_arrive(empty + s);
        if (t < whole) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                float4 out =
                    make_float4(v[r].x + base, v[r].y + base, v[r].z + base, v[r].w + base);
                if (STORE_HINT && t < tail)
                    __stcs((float4 *)(o + first) + r * 32, out);
                else
                    ((float4 *)(o + first))[r * 32] = out;
            }
        } else {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                size_t i = first + r * 128, n = N;
                if (i < n)
                    o[i] = v[r].x + base;
                if (i + 1 < n)
                    o[i + 1] = v[r].y + base;
                if (i + 2 < n)
                    o[i + 2] = v[r].z + base;
                if (i + 3 < n)
                    o[i + 3] = v[r].w + base;
            }
        }
    }
}
