// One trip to memory: x, g and b are loaded together, and both moments share one reduction.
//@ tune SPREAD = 0, 1
//@ tune WARM = 0, 1
//@ tune ITEMS = 1, 2
//@ tune PINNED = 0, 1
//@ scratch parts = f32[1024, 2]
//@ launch by_warp<64><<<1, 32>>>(o, x, g, b, eps) if N == 64
//@ launch by_warp<128><<<1, 32>>>(o, x, g, b, eps) if N == 128
//@ launch by_warp<256><<<2, 32>>>(o, x, g, b, eps) if N == 256
//@ launch by_warp<512><<<4, 32>>>(o, x, g, b, eps) if N == 512 && SPREAD == 1
//@ launch by_warp<1024><<<8, 32>>>(o, x, g, b, eps) if N == 1024 && SPREAD == 1
//@ launch by_block<512><<<1, 128 / ITEMS>>>(o, x, g, b, eps) if N == 512 && SPREAD == 0
//@ launch by_block<1024><<<1, 256 / ITEMS>>>(o, x, g, b, eps) if N == 1024 && SPREAD == 0
//@ launch alone<<<1, 512>>>(o, x, g, b, eps, N) if N <= 16384 && N != 64 && N != 128 && N != 256 && N != 512 && N != 1024
//@ launch sum_parts<<<min(min(1024, 4 * SM_COUNT), cdiv(N, 2048)), 512>>>(parts, x, N) if N > 16384
//@ launch finish<<<cdiv(N, 8192), 512>>>(o, x, g, b, parts, min(min(1024, 4 * SM_COUNT), cdiv(N, 2048)), eps, N) if N > 16384

template <int Width> __device__ __forceinline__ void warp_sums(float &s, float &q)
{
#pragma unroll
    for (int d = Width / 2; d > 0; d /= 2) {
        s += __shfl_xor_sync(~0u, s, d);
        q += __shfl_xor_sync(~0u, q, d);
    }
}

template <int Warps> __device__ __forceinline__ void block_sums(float &s, float &q)
{
    __shared__ float4 part[Warps / 2];
    warp_sums<32>(s, q);
    if (threadIdx.x % 32 == 0)
        reinterpret_cast<float2 *>(part)[threadIdx.x / 32] = make_float2(s, q);
    __syncthreads();
    float4 p = part[0];
    s = p.x + p.z;
    q = p.y + p.w;
#pragma unroll
    for (int k = 1; k < Warps / 2; k++) {
        p = part[k];
        s += p.x + p.z;
        q += p.y + p.w;
    }
}

__device__ __forceinline__ void add(float &s, float &q, float4 v)
{
    s += (v.x + v.y) + (v.z + v.w);
    q += fmaf(v.x, v.x, v.y * v.y) + fmaf(v.z, v.z, v.w * v.w);
}

__device__ __forceinline__ float inverse_deviation(float mean, float square, float eps)
{
    float v = fmaxf(fmaf(-mean, mean, square), 0.0f) + eps;
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__device__ __forceinline__ float4 apply(float4 v, float4 g, float4 b, float mean, float scale)
{
    return make_float4(fmaf((v.x - mean) * g.x, scale, b.x), fmaf((v.y - mean) * g.y, scale, b.y),
                       fmaf((v.z - mean) * g.z, scale, b.z), fmaf((v.w - mean) * g.w, scale, b.w));
}

// If PINNED, a volatile load, which keeps its place ahead of the reduction.
__device__ __forceinline__ float4 early(const float *p, unsigned quad)
{
    if (!PINNED)
        return reinterpret_cast<const float4 *>(p)[quad];
    float4 v;
    asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(reinterpret_cast<const float4 *>(p) + quad)
                 : "memory");
    return v;
}

// Translates the output's address while the loads are in flight.
__device__ __forceinline__ void warm(const float *p)
{
    if (WARM) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(p));
    }
}

// Each warp sums the whole vector, and writes its own 128 results.
template <int Size>
__global__ void __launch_bounds__(32)
    by_warp(float *o, const float *x, const float *g, const float *b, float eps)
{
    constexpr int width = Size < 128 ? Size / 4 : 32, items = Size / 4 / width;
    unsigned i = items > 1 ? blockIdx.x * 32 + threadIdx.x : threadIdx.x % width;
    float4 v[items];
    v[0] = early(x, i);
    float4 gain = early(g, i), bias = early(b, i);
#pragma unroll
    for (int k = 1; k < items; k++)
        v[k] = early(x, i ^ (k * 32));
    warm(o + 4 * i);
    float s = 0, q = 0;
#pragma unroll
    for (int k = 0; k < items; k++)
        add(s, q, v[k]);
    warp_sums<width>(s, q);
    float mean = s * (1.0f / Size);
    float4 result = apply(v[0], gain, bias, mean, inverse_deviation(mean, q * (1.0f / Size), eps));
    if (width == 32 || threadIdx.x < width)
        reinterpret_cast<float4 *>(o)[i] = result;
}

template <int Size>
__global__ void __launch_bounds__(Size / 4 / ITEMS)
    by_block(float *o, const float *x, const float *g, const float *b, float eps)
{
    constexpr int threads = Size / 4 / ITEMS;
    float4 v[ITEMS], gain[ITEMS], bias[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        v[k] = early(x + 4 * k * threads, threadIdx.x);
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        gain[k] = early(g + 4 * k * threads, threadIdx.x);
        bias[k] = early(b + 4 * k * threads, threadIdx.x);
    }
    warm(o);
    float s = 0, q = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        add(s, q, v[k]);
    block_sums<threads / 32>(s, q);
    float mean = s * (1.0f / Size), scale = inverse_deviation(mean, q * (1.0f / Size), eps);
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        reinterpret_cast<float4 *>(o)[threadIdx.x + k * threads] =
            apply(v[k], gain[k], bias[k], mean, scale);
}

// Any short length. Sums are taken about x[0], against cancellation.
__global__ void __launch_bounds__(512)
    alone(float *o, const float *x, const float *g, const float *b, float eps, int N)
{
    float origin = x[0], s = 0, q = 0;
    for (int i = threadIdx.x; i < N; i += 512) {
        float d = x[i] - origin;
        s += d;
        q += d * d;
    }
    block_sums<16>(s, q);
    float mean = s / N, scale = inverse_deviation(mean, q / N, eps);
    for (int i = threadIdx.x; i < N; i += 512)
        o[i] = (x[i] - origin - mean) * scale * g[i] + b[i];
}

__global__ void __launch_bounds__(512, 4)
    sum_parts(float *__restrict__ parts, const float *__restrict__ x, int N)
{
    float s = 0, q = 0;
    unsigned quads = N / 4;
#pragma unroll 4
    for (unsigned i = blockIdx.x * 512 + threadIdx.x; i < quads; i += gridDim.x * 512)
        add(s, q, reinterpret_cast<const float4 *>(x)[i]);
    if (blockIdx.x == 0 && threadIdx.x < N % 4)
        add(s, q, make_float4(x[quads * 4 + threadIdx.x], 0, 0, 0));
    block_sums<16>(s, q);
    if (threadIdx.x == 0)
        reinterpret_cast<float2 *>(parts)[blockIdx.x] = make_float2(s, q);
}

// Runs backwards, so that it starts with the part of x that is still in L2.
__global__ void __launch_bounds__(512)
    finish(float *__restrict__ o, const float *__restrict__ x, const float *__restrict__ g,
           const float *__restrict__ b, const float *__restrict__ parts, int count, float eps,
           int N)
{
    float s = 0, q = 0;
    for (int k = threadIdx.x; k < count; k += 512) {
        float2 p = reinterpret_cast<const float2 *>(parts)[k];
        s += p.x;
        q += p.y;
    }
    block_sums<16>(s, q);
    float mean = s / N, scale = inverse_deviation(mean, q / N, eps);
    unsigned quads = N / 4;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        unsigned i = (gridDim.x - 1 - blockIdx.x) * 2048 + k * 512 + threadIdx.x;
        if (i < quads)
            __stcs(reinterpret_cast<float4 *>(o) + i,
                   apply(__ldcs(reinterpret_cast<const float4 *>(x) + i),
                         __ldcs(reinterpret_cast<const float4 *>(g) + i),
                         __ldcs(reinterpret_cast<const float4 *>(b) + i), mean, scale));
    }
    if (blockIdx.x == 0 && threadIdx.x < N % 4) {
        unsigned i = quads * 4 + threadIdx.x;
        o[i] = (x[i] - mean) * scale * g[i] + b[i];
    }
}
