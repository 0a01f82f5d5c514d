// Contiguous tiles, many vector loads in flight, and one atomic add for each block.
//@ tune BLOCKS = 8192, 2048, 528, 264
//@ tune LOAD = 1, 0, 2
//@ tune BLOCK = 512, 256, 1024
//@ tune ITEMS = 4, 2
//@ launch dot<<<min(BLOCKS, cdiv(N, BLOCK * ITEMS * 4)), BLOCK>>>(o, x, y, N)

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

__device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    dot(float *o, const float *__restrict__ x, const float *__restrict__ y, int N)
{
    constexpr unsigned tile = BLOCK * ITEMS * 4;
    __shared__ float part[BLOCK / 32];
    float4 s = make_float4(0, 0, 0, 0);
    unsigned start = blockIdx.x * tile;
#pragma unroll 1
    for (; start + tile <= (unsigned)N; start += gridDim.x * tile) {
        const float4 *xs = reinterpret_cast<const float4 *>(x + start) + threadIdx.x;
        const float4 *ys = reinterpret_cast<const float4 *>(y + start) + threadIdx.x;
        float4 a[ITEMS], b[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            a[k] = load4(xs + k * BLOCK);
            b[k] = load4(ys + k * BLOCK);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            s.x = fmaf(a[k].x, b[k].x, s.x);
            s.y = fmaf(a[k].y, b[k].y, s.y);
            s.z = fmaf(a[k].z, b[k].z, s.z);
            s.w = fmaf(a[k].w, b[k].w, s.w);
        }
    }
    // Only the block that reaches the ragged tile has anything left.
#pragma unroll 1
    for (unsigned i = start + threadIdx.x; i < (unsigned)N; i += BLOCK)
        s.x = fmaf(x[i], y[i], s.x);

    float sum = warp_sum((s.x + s.y) + (s.z + s.w));
    if (threadIdx.x % 32 == 0)
        part[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < BLOCK / 32 ? part[threadIdx.x] : 0.0f);
        if (threadIdx.x == 0)
            atomicAdd(o, sum);
    }
}
