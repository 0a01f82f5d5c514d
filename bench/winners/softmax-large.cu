// One row for each block, held in registers; warps merge their maxima and sums across one barrier.
//@ tune BLOCK = 256, 512, 128
//@ tune LOAD = 0, 1, 2
//@ tune STORE = 0, 1
//@ launch softmax_row<<<N, BLOCK>>>(o, x, C / 4) if C % 4 == 0 && C <= 4096
//@ launch softmax_any<<<N, BLOCK>>>(o, x, C) if C % 4 != 0 || C > 4096

constexpr float lowest = -3.402823466e38f;

__device__ __forceinline__ float4 load4(const float4 *p)
{
#if LOAD == 0
    return __ldg(p);
#elif LOAD == 1
    return __ldcs(p);
#else
    float4 v;
    asm volatile("ld.global.nc.L1::no_allocate.L2::256B.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(p));
    return v;
#endif
}

__device__ __forceinline__ void store4(float4 *p, float4 v)
{
#if STORE == 0
    *p = v;
#else
    __stcs(p, v);
#endif
}

__device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

__device__ __forceinline__ float warp_max(float v)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        v = fmaxf(v, __shfl_xor_sync(0xffffffffu, v, d));
    return v;
}

// Takes the warp's maximum and sum, and returns the factor for that warp's exponentials.
__device__ __forceinline__ float merge(float top, float sum)
{
    constexpr int warps = BLOCK / 32;
    __shared__ float2 part[warps];
    if (threadIdx.x % 32 == 0)
        part[threadIdx.x / 32] = make_float2(top, sum);
    __syncthreads();
    float2 p = part[threadIdx.x % warps];
    float all = p.x;
#pragma unroll
    for (int d = warps / 2; d > 0; d /= 2)
        all = fmaxf(all, __shfl_xor_sync(0xffffffffu, all, d));
    float total = p.y * __expf(p.x - all);
#pragma unroll
    for (int d = warps / 2; d > 0; d /= 2)
        total += __shfl_xor_sync(0xffffffffu, total, d);
    return __fdividef(__expf(top - all), total);
}

__global__ void __launch_bounds__(BLOCK, BLOCK == 512   ? 4
                                         : BLOCK == 256 ? 6
                                                        : 8)
    softmax_row(float *__restrict__ o, const float *__restrict__ x, int quads)
{
    constexpr int count = 1024 / BLOCK;
    const float4 *in = reinterpret_cast<const float4 *>(x) + (size_t)blockIdx.x * quads;
    float4 *out = reinterpret_cast<float4 *>(o) + (size_t)blockIdx.x * quads;
    float4 v[count];
#pragma unroll
    for (int k = 0; k < count; k++) {
        int i = k * BLOCK + threadIdx.x;
        v[k] = i < quads ? load4(in + i) : make_float4(lowest, lowest, lowest, lowest);
    }
    float top = lowest;
#pragma unroll
    for (int k = 0; k < count; k++)
        top = fmaxf(top, fmaxf(fmaxf(v[k].x, v[k].y), fmaxf(v[k].z, v[k].w)));
    top = warp_max(top);
    float sum = 0;
#pragma unroll
    for (int k = 0; k < count; k++) {
        v[k] = make_float4(__expf(v[k].x - top), __expf(v[k].y - top), __expf(v[k].z - top),
                           __expf(v[k].w - top));
        sum += (v[k].x + v[k].y) + (v[k].z + v[k].w);
    }
    float s = merge(top, warp_sum(sum));
#pragma unroll
    for (int k = 0; k < count; k++) {
        int i = k * BLOCK + threadIdx.x;
        if (i < quads)
            store4(out + i, make_float4(v[k].x * s, v[k].y * s, v[k].z * s, v[k].w * s));
    }
}

__global__ void __launch_bounds__(BLOCK)
    softmax_any(float *__restrict__ o, const float *__restrict__ x, int C)
{
    size_t base = (size_t)blockIdx.x * C;
    float top = lowest;
    for (size_t i = threadIdx.x; i < C; i += BLOCK)
        top = fmaxf(top, x[base + i]);
    top = warp_max(top);
    float sum = 0;
    for (size_t i = threadIdx.x; i < C; i += BLOCK)
        sum += expf(x[base + i] - top);
    float s = merge(top, warp_sum(sum));
    for (size_t i = threadIdx.x; i < C; i += BLOCK)
        o[base + i] = expf(x[base + i] - top) * s;
}
