// Vector loads and a short branch-free erfc: GELU is max(x, 0) - |x| * erfc(|x| / sqrt(2)) / 2.
//@ tune WORDS = 4, 2, 1
//@ tune BLOCK = 512, 256, 128
//@ tune SMALL = 4, 2, 1
//@ launch exact<SMALL, 128, 1><<<N / (256 * SMALL), 128>>>(o, x) if N % 1024 == 0 && N <= 65536
//@ launch exact<WORDS, BLOCK, 1><<<N / (2 * WORDS * BLOCK), BLOCK>>>(o, x) if N % 4096 == 0 && N > 65536 && N <= 2097152
//@ launch exact<4, 256, 2><<<N / 4096, 256>>>(o, x) if N % 4096 == 0 && N > 2097152
//@ launch general<<<cdiv(N, 2048), 256>>>(o, x, N) if N % 1024 != 0 || (N > 65536 && N % 4096 != 0)
#include <cuda_bf16.h>
using T = __nv_bfloat16;

__device__ __forceinline__ float power2(float v)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

// The polynomial is a fit of log2(erfc(a / sqrt(2)) / 2), and falls without bound as a grows.
__device__ __forceinline__ float gelu(float v)
{
    float a = fabsf(v);
    float p = fmaf(a, -0.00042917f, 0.0068533f);
    p = fmaf(p, a, -0.051571f);
    p = fmaf(p, a, -0.459783f);
    p = fmaf(p, a, -1.1511f);
    p = fmaf(p, a, -1.0f);
    return fmaf(-a, power2(p), fmaxf(v, 0.0f));
}

__device__ __forceinline__ unsigned both(unsigned w)
{
    __nv_bfloat162 r = __floats2bfloat162_rn(gelu(__uint_as_float(w << 16)),
                                             gelu(__uint_as_float(w & 0xffff0000u)));
    return *reinterpret_cast<unsigned *>(&r);
}
__device__ __forceinline__ uint2 both(uint2 w)
{
    return make_uint2(both(w.x), both(w.y));
}
__device__ __forceinline__ uint4 both(uint4 w)
{
    return make_uint4(both(w.x), both(w.y), both(w.z), both(w.w));
}

template <int Count> struct Pack {
    using type = unsigned;
};
template <> struct Pack<2> {
    using type = uint2;
};
template <> struct Pack<4> {
    using type = uint4;
};

template <int Count, int Threads, int Items>
__global__ void __launch_bounds__(Threads) exact(T *__restrict__ o, const T *__restrict__ x)
{
    using V = typename Pack<Count>::type;
    unsigned i = blockIdx.x * (Threads * Items) + threadIdx.x;
    V v[Items];
#pragma unroll
    for (int k = 0; k < Items; k++)
        v[k] = (reinterpret_cast<const V *>(x) + i)[k * Threads];
#pragma unroll
    for (int k = 0; k < Items; k++)
        (reinterpret_cast<V *>(o) + i)[k * Threads] = both(v[k]);
}

__global__ void __launch_bounds__(256) general(T *__restrict__ o, const T *__restrict__ x, int N)
{
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i < N / 8)
        reinterpret_cast<uint4 *>(o)[i] = both(reinterpret_cast<const uint4 *>(x)[i]);
    if (i < N % 8)
        o[N - 1 - i] = T(gelu((float)x[N - 1 - i]));
}
