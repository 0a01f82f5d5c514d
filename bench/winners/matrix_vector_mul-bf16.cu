// Each block streams a few rows with many 16-byte loads in flight, sharing each load of x between
// them.
//@ tune BLOCK = 256, 512, 128, 1024
//@ tune ROWS = 1, 2, 4
//@ tune UNROLL = 4, 2, 8
//@ tune HINT = 1, 2, 0
//@ require ROWS * UNROLL <= 16 && (ROWS + 1) * UNROLL * BLOCK <= 12288
//@ launch gemv<BLOCK, ROWS, UNROLL, 1><<<cdiv(M, ROWS), BLOCK>>>(A, x, o, M, N / 8) if N % 8 == 0 && N > 4096 && N % (8 * BLOCK * UNROLL) == 0
//@ launch gemv<256, 2, 4, 0><<<cdiv(M, 2), 256>>>(A, x, o, M, N / 8) if N % 8 == 0 && N > 4096 && N % (8 * BLOCK * UNROLL) != 0
//@ launch gemv<256, 4, 2, 1><<<cdiv(M, 4), 256>>>(A, x, o, M, N / 8) if N == 4096
//@ launch gemv<128, 4, 1, 0><<<cdiv(M, 4), 128>>>(A, x, o, M, N / 8) if N % 8 == 0 && N < 4096
//@ launch gemv_any<<<M, 128>>>(A, x, o, N) if N % 8 != 0
#include <cuda_bf16.h>
using T = __nv_bfloat16;

__device__ __forceinline__ uint4 load_once(const uint4 *p)
{
    uint4 r;
#if HINT == 1
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "l"(p), "l"(policy));
#elif HINT == 2
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "l"(p));
#else
    r = __ldcs(p);
#endif
    return r;
}

__device__ __forceinline__ float dot2(unsigned a, unsigned b, float sum)
{
    sum = fmaf(__uint_as_float(a << 16), __uint_as_float(b << 16), sum);
    return fmaf(__uint_as_float(a & 0xffff0000u), __uint_as_float(b & 0xffff0000u), sum);
}

__device__ __forceinline__ float warp_sum(float s)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        s += __shfl_xor_sync(0xffffffffu, s, d);
    return s;
}

// `Whole` says that the row's `quads` vectors are a multiple of Threads * Depth.
template <int Threads, int Rows, int Depth, int Whole>
__global__ void __launch_bounds__(Threads, ((Rows + 1) * Depth <= 12 ? 1024 / Threads : 1))
    gemv(const T *__restrict__ A, const T *__restrict__ x, T *__restrict__ o, int M, int quads)
{
    __shared__ float partial[Rows][Threads / 32];
    const int t = threadIdx.x, first = blockIdx.x * Rows;
    const uint4 *xq = reinterpret_cast<const uint4 *>(x);
    const uint4 *row[Rows];
    float sum[Rows];
#pragma unroll
    for (int r = 0; r < Rows; r++) {
        row[r] = reinterpret_cast<const uint4 *>(A) + (size_t)min(first + r, M - 1) * quads;
        sum[r] = 0;
    }
#pragma unroll 1
    for (int i = t; i < quads; i += Threads * Depth) {
        uint4 a[Depth][Rows], b[Depth];
#pragma unroll
        for (int u = 0; u < Depth; u++) {
            bool inside = Whole || u == 0 || i + u * Threads < quads;
#pragma unroll
            for (int r = 0; r < Rows; r++)
                a[u][r] = inside ? load_once(row[r] + i + u * Threads) : make_uint4(0, 0, 0, 0);
            b[u] = inside ? __ldg(xq + i + u * Threads) : make_uint4(0, 0, 0, 0);
        }
#pragma unroll
        for (int u = 0; u < Depth; u++) {
#pragma unroll
            for (int r = 0; r < Rows; r++) {
                sum[r] = dot2(a[u][r].x, b[u].x, sum[r]);
                sum[r] = dot2(a[u][r].y, b[u].y, sum[r]);
                sum[r] = dot2(a[u][r].z, b[u].z, sum[r]);
                sum[r] = dot2(a[u][r].w, b[u].w, sum[r]);
            }
        }
    }
#pragma unroll
    for (int r = 0; r < Rows; r++)
        sum[r] = warp_sum(sum[r]);
    if ((t & 31) == 0) {
#pragma unroll
        for (int r = 0; r < Rows; r++)
            partial[r][t >> 5] = sum[r];
    }
    __syncthreads();
    if (t < Rows && first + t < M) {
        float total = 0;
#pragma unroll
        for (int w = 0; w < Threads / 32; w++)
            total += partial[t][w];
        o[first + t] = __float2bfloat16(total);
    }
}

__global__ void gemv_any(const T *__restrict__ A, const T *__restrict__ x, T *__restrict__ o, int N)
{
    __shared__ float partial[4];
    const T *row = A + (size_t)blockIdx.x * N;
    float sum = 0;
    for (int i = threadIdx.x; i < N; i += 128)
        sum += (float)row[i] * (float)x[i];
    sum = warp_sum(sum);
    if ((threadIdx.x & 31) == 0)
        partial[threadIdx.x >> 5] = sum;
    __syncthreads();
    if (threadIdx.x == 0)
        o[blockIdx.x] = __float2bfloat16(partial[0] + partial[1] + partial[2] + partial[3]);
}
