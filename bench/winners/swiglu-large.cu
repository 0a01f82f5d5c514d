// Vector streaming, with a fast sigmoid.
//@ tune BLOCK = 256, 512, 128, 1024
//@ tune ITEMS = 1, 2
//@ tune LOAD = 0, 1, 2
//@ tune STORE = 0, 1
//@ launch swiglu<<<cdiv(N, BLOCK * ITEMS * 4), BLOCK>>>(o, g, v, beta, N)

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

__device__ __forceinline__ float gate(float g, float v, float beta)
{
    return __fdividef(g * v, 1.0f + __expf(-beta * g));
}

__global__ void __launch_bounds__(BLOCK) swiglu(float *__restrict__ o, const float *__restrict__ g,
                                                const float *__restrict__ v, float beta, int N)
{
    constexpr unsigned tile = BLOCK * ITEMS * 4;
    unsigned start = blockIdx.x * tile;
    if (start + tile <= (unsigned)N) {
        const float4 *gs = reinterpret_cast<const float4 *>(g + start) + threadIdx.x;
        const float4 *vs = reinterpret_cast<const float4 *>(v + start) + threadIdx.x;
        float4 *out = reinterpret_cast<float4 *>(o + start) + threadIdx.x;
        float4 a[ITEMS], b[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            a[k] = load4(gs + k * BLOCK);
            b[k] = load4(vs + k * BLOCK);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            store4(out + k * BLOCK,
                   make_float4(gate(a[k].x, b[k].x, beta), gate(a[k].y, b[k].y, beta),
                               gate(a[k].z, b[k].z, beta), gate(a[k].w, b[k].w, beta)));
    } else {
#pragma unroll 1
        for (unsigned i = start + threadIdx.x; i < (unsigned)N; i += BLOCK)
            o[i] = gate(g[i], v[i], beta);
    }
}
