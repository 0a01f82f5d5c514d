// One row for each block, held in registers, with one barrier.
//@ tune BLOCK = 256, 512, 1024
//@ tune LOAD = 0, 1, 2
//@ tune STORE = 0, 1
//@ launch rms_row<<<M, BLOCK>>>(x, w, y, N / 4, 1.0 / N, eps) if N % 4 == 0 && N <= 4096
//@ launch rms_any<<<M, BLOCK>>>(x, w, y, N, eps) if N % 4 != 0 || N > 4096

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

__device__ __forceinline__ float block_sum(float v)
{
    __shared__ __align__(16) float part[BLOCK / 32];
    v = warp_sum(v);
    if (threadIdx.x % 32 == 0)
        part[threadIdx.x / 32] = v;
    __syncthreads();
    v = part[threadIdx.x % (BLOCK / 32)];
#pragma unroll
    for (int d = BLOCK / 64; d > 0; d /= 2)
        v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

__global__ void __launch_bounds__(BLOCK, BLOCK >= 512 ? 2048 / BLOCK : 5)
    rms_row(const float *__restrict__ x, const float *__restrict__ w, float *__restrict__ y,
            int quads, float inverse, float eps)
{
    constexpr int count = 1024 / BLOCK;
    const float4 *in = reinterpret_cast<const float4 *>(x) + (size_t)blockIdx.x * quads;
    float4 *out = reinterpret_cast<float4 *>(y) + (size_t)blockIdx.x * quads;
    float4 v[count];
#pragma unroll
    for (int k = 0; k < count; k++) {
        int i = k * BLOCK + threadIdx.x;
        v[k] = i < quads ? load4(in + i) : make_float4(0, 0, 0, 0);
    }
    float sum = 0;
#pragma unroll
    for (int k = 0; k < count; k++) {
        int i = k * BLOCK + threadIdx.x;
        float4 g = __ldg(reinterpret_cast<const float4 *>(w) + min(i, quads - 1));
        sum += v[k].x * v[k].x + v[k].y * v[k].y + v[k].z * v[k].z + v[k].w * v[k].w;
        v[k] = make_float4(v[k].x * g.x, v[k].y * g.y, v[k].z * g.z, v[k].w * g.w);
    }
    float s = rsqrtf(block_sum(sum) * inverse + eps);
#pragma unroll
    for (int k = 0; k < count; k++) {
        int i = k * BLOCK + threadIdx.x;
        if (i < quads)
            store4(out + i, make_float4(v[k].x * s, v[k].y * s, v[k].z * s, v[k].w * s));
    }
}

__global__ void __launch_bounds__(BLOCK)
    rms_any(const float *__restrict__ x, const float *__restrict__ w, float *__restrict__ y, int N,
            float eps)
{
    size_t base = (size_t)blockIdx.x * N;
    float sum = 0;
    for (size_t i = threadIdx.x; i < N; i += BLOCK)
        sum += x[base + i] * x[base + i];
    float s = rsqrtf(block_sum(sum) / N + eps);
    for (size_t i = threadIdx.x; i < N; i += BLOCK)
        y[base + i] = x[base + i] * s * w[i];
}
