// One wave of blocks issues all its 16-byte loads at once, and ends in one atomic for each block.
//@ tune BLOCK = 256, 512, 1024
//@ tune GRID = 256, 128
//@ tune HINT = 1, 0
//@ tune WARM = 0, 1
//@ launch exact<65536, 64, BLOCK, 8><<<64, 256>>>(o, x, y) if N == 65536
//@ launch exact<131072, 128, BLOCK, 8><<<128, 256>>>(o, x, y) if N == 131072
//@ launch exact<262144, 128, 256, 8><<<128, 256>>>(o, x, y) if N == 262144
//@ launch exact<524288, 128, BLOCK, 8><<<128, BLOCK>>>(o, x, y) if N == 524288
//@ launch exact<1048576, GRID, BLOCK, 8><<<GRID, BLOCK>>>(o, x, y) if N == 1048576
//@ launch general<<<min(2 * SM_COUNT, cdiv(N, 2048)), 512>>>(o, x, y, N) if N != 65536 && N != 131072 && N != 262144 && N != 524288 && N != 1048576

constexpr float unit = 1.0f;

__device__ __forceinline__ float single(float a, float b)
{
    return a * b;
}

__device__ __forceinline__ float term(float4 a, float4 b)
{
    return fmaf(a.x, b.x, a.y * b.y) + fmaf(a.z, b.z, a.w * b.w);
}

__device__ __forceinline__ float4 load(const float4 *p)
{
    return HINT ? __ldcs(p) : __ldg(p);
}

// Adds the block's sum to o.
template <int Threads> __device__ __forceinline__ void publish(float *o, float s)
{
    constexpr int warps = Threads / 32;
    __shared__ __align__(16) float part[warps];
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        s += __shfl_xor_sync(~0u, s, d);
    if (threadIdx.x % 32 == 0)
        part[threadIdx.x / 32] = s;
    __syncthreads();
    if (threadIdx.x == 0) {
        float t[warps];
#pragma unroll
        for (int k = 0; k < warps; k++)
            t[k] = part[k];
#pragma unroll
        for (int d = 1; d < warps; d *= 2)
#pragma unroll
            for (int k = 0; k < warps; k += 2 * d)
                t[k] += t[k + d];
        atomicAdd(o, t[0]);
    }
}

// A length known at compile time: no bounds checks, and up to Depth pairs of loads at once.
template <int Size, int Blocks, int Most, int Depth>
__global__ void __launch_bounds__(Size / 4 / Blocks < Most ? Size / 4 / Blocks : Most, 1)
    exact(float *o, const float *__restrict__ x, const float *__restrict__ y)
{
    constexpr int share = Size / 4 / Blocks, threads = share < Most ? share : Most;
    constexpr int items = share / threads, batch = items < Depth ? items : Depth;
    unsigned first = blockIdx.x * (threads * batch) + threadIdx.x;
    const float4 *p = reinterpret_cast<const float4 *>(x) + first;
    const float4 *q = reinterpret_cast<const float4 *>(y) + first;
    float s = 0;
#pragma unroll 1
    for (int round = 0; round < items / batch; round++) {
        float4 a[batch], b[batch];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            a[k] = load(p + k * threads);
            b[k] = load(q + k * threads);
        }
        // Brings o into L2 ahead of the atomics.
        if (WARM && threadIdx.x == 0 && round == 0) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(o));
        }
#pragma unroll
        for (int k = 0; k < batch; k++)
            s += term(a[k], b[k]);
        p += Blocks * threads * batch;
        q += Blocks * threads * batch;
    }
    publish<threads>(o, s * unit);
}

__global__ void __launch_bounds__(512, 2)
    general(float *o, const float *__restrict__ x, const float *__restrict__ y, int N)
{
    const float4 *p = reinterpret_cast<const float4 *>(x), *q = reinterpret_cast<const float4 *>(y);
    unsigned quads = N / 4, step = gridDim.x * 512, i = blockIdx.x * 512 + threadIdx.x;
    float s = 0;
    for (; i + 3 * step < quads; i += 4 * step) {
        float4 a[4], b[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            a[k] = load(p + i + k * step);
            b[k] = load(q + i + k * step);
        }
#pragma unroll
        for (int k = 0; k < 4; k++)
            s += term(a[k], b[k]);
    }
    for (; i < quads; i += step)
        s += term(load(p + i), load(q + i));
    s *= unit;
    if (blockIdx.x == 0 && threadIdx.x < N % 4)
        s += single(x[quads * 4 + threadIdx.x], y[quads * 4 + threadIdx.x]);
    publish<512>(o, s);
}
