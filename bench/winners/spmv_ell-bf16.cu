// A warp for each row issues all its vector loads at once, while x is copied to shared memory.
//@ tune COPY = 2, 1, 0
//@ tune WARPS = 16, 8
//@ tune CHUNK = 16384, 4096, 2048
//@ launch ell_fast<1><<<min(cdiv(R, WARPS), 3 * SM_COUNT), WARPS * 32, C * 2>>>(R, W, C * 2, v, col, x, o) if C % 8 == 0 && C <= 65536 && R * W % 4 == 0 && R * W < 1000000000 && W <= 125
//@ launch ell_fast<2><<<min(cdiv(R, WARPS), 3 * SM_COUNT), WARPS * 32, C * 2>>>(R, W, C * 2, v, col, x, o) if C % 8 == 0 && C <= 65536 && R * W % 4 == 0 && R * W < 1000000000 && W > 125 && W <= 253
//@ launch ell_fast<4><<<min(cdiv(R, WARPS), 2 * SM_COUNT), WARPS * 32, C * 2>>>(R, W, C * 2, v, col, x, o) if C % 8 == 0 && C <= 65536 && R * W % 4 == 0 && R * W < 1000000000 && W > 253 && W <= 509
//@ launch ell_any<<<cdiv(R, 8), 256>>>(R, W, v, col, x, o) if C % 8 != 0 || C > 65536 || R * W % 4 != 0 || R * W >= 1000000000 || W > 509
#include <cuda_bf16.h>
using T = __nv_bfloat16;

__device__ __forceinline__ float warp_sum(float s)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        s += __shfl_xor_sync(0xffffffffu, s, d);
    return s;
}

// Loads the aligned groups of four slots that cover a row.
template <int K>
__device__ __forceinline__ void load_row(int4 (&c)[K], uint2 (&a)[K], const T *__restrict__ v,
                                         const int *__restrict__ col, int start, int end, int lane)
{
#pragma unroll
    for (int j = 0; j < K; j++) {
        int p = (start & ~3) + 4 * lane + 128 * j;
        c[j] = make_int4(-1, -1, -1, -1);
        a[j] = make_uint2(0, 0);
        if (p < end) {
            c[j] = __ldcs(reinterpret_cast<const int4 *>(col + p));
            a[j] = __ldcs(reinterpret_cast<const uint2 *>(v + p));
        }
    }
}

__device__ __forceinline__ float pick(const unsigned short *xs, int c, bool inside)
{
    unsigned bits = 0;
    if (inside && c >= 0)
        bits = xs[c];
    return __uint_as_float(bits << 16);
}

template <int K>
__global__ void __launch_bounds__(WARPS * 32)
    ell_fast(int R, int W, int bytes, const T *__restrict__ v, const int *__restrict__ col,
             const T *__restrict__ x, T *__restrict__ o)
{
    extern __shared__ __align__(128) uint4 staged[];
    const int t = threadIdx.x, lane = t & 31;
    int r = blockIdx.x * WARPS + (t >> 5);
    int4 c[K];
    uint2 a[K];

#if COPY == 1
    __shared__ __align__(8) unsigned long long arrived;
    const unsigned bar = (unsigned)__cvta_generic_to_shared(&arrived);
    const unsigned to = (unsigned)__cvta_generic_to_shared(staged);
    if (t == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(bar) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(bar), "r"(bytes)
                     : "memory");
    }
    __syncthreads();
#endif

    load_row<K>(c, a, v, col, r * W, r < R ? r * W + W : 0, lane);

    // Blocks start at different parts of x, to spread the requests.
#if COPY == 1
    if (lane == 0) {
#pragma unroll 1
        for (int p = ((t >> 5) + blockIdx.x) % WARPS * CHUNK; p < bytes; p += WARPS * CHUNK)
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
                         "[%1], %2, [%3];" ::"r"(to + p),
                         "l"(reinterpret_cast<const char *>(x) + p), "r"(min(CHUNK, bytes - p)),
                         "r"(bar)
                         : "memory");
    }
    unsigned done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(bar)
                     : "memory");
    } while (!done);
#else
    const int quads = bytes >> 4;
#pragma unroll
    for (int j = 0; j < 256 / WARPS; j++) {
        int i = (t + j * WARPS * 32 + blockIdx.x * 256) & 4095;
        i += j >= 128 / WARPS ? 4096 : 0;
        if (j == 128 / WARPS && quads <= 4096)
            break;
        if (i < quads) {
#if COPY == 2
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                             (unsigned)__cvta_generic_to_shared(staged + i)),
                         "l"(reinterpret_cast<const uint4 *>(x) + i)
                         : "memory");
#else
            staged[i] = reinterpret_cast<const uint4 *>(x)[i];
#endif
        }
    }
#if COPY == 2
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
#endif

    const unsigned short *xs = reinterpret_cast<const unsigned short *>(staged);
    if (r >= R)
        return;
    while (true) {
        float even = 0, odd = 0;
        const unsigned width = W;
#pragma unroll
        for (int j = 0; j < K; j++) {
            unsigned d = 4 * lane + 128 * j - ((r * W) & 3);
            even += __uint_as_float(a[j].x << 16) * pick(xs, c[j].x, d < width);
            odd += __uint_as_float(a[j].x & 0xffff0000u) * pick(xs, c[j].y, d + 1 < width);
            even += __uint_as_float(a[j].y << 16) * pick(xs, c[j].z, d + 2 < width);
            odd += __uint_as_float(a[j].y & 0xffff0000u) * pick(xs, c[j].w, d + 3 < width);
        }
        float sum = warp_sum(even + odd);
        if (lane == 0)
            o[r] = __float2bfloat16(sum);
        r += gridDim.x * WARPS;
        if (r >= R)
            break;
        load_row<K>(c, a, v, col, r * W, r * W + W, lane);
    }
}

__global__ void ell_any(int R, int W, const T *__restrict__ v, const int *__restrict__ col,
                        const T *__restrict__ x, T *__restrict__ o)
{
    int r = blockIdx.x * 8 + (threadIdx.x >> 5), lane = threadIdx.x & 31;
    if (r >= R)
        return;
    float sum = 0;
    for (int i = lane; i < W; i += 32) {
        size_t p = (size_t)r * W + i;
        int c = col[p];
        if (c >= 0)
            sum += (float)v[p] * (float)x[c];
    }
    sum = warp_sum(sum);
    if (lane == 0)
        o[r] = __float2bfloat16(sum);
}
