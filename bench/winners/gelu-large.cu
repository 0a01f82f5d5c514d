// Vector streaming, with a short branch-free erfc.
//@ tune BLOCK = 128, 256, 512
//@ tune ITEMS = 1, 2, 4
//@ tune LOAD = 0, 1, 2
//@ tune STORE = 0, 1
//@ launch gelu<<<cdiv(N, BLOCK * ITEMS * 4), BLOCK>>>(o, x, N)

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

// max(x, 0) - |x| erfc(|x| / sqrt(2)) / 2, with erfc by Abramowitz and Stegun 7.1.26.
__device__ __forceinline__ float activate(float x)
{
    float a = fabsf(x), d = fmaf(a, 0.3275911f * 0.70710678f, 1.0f), q = x * x * -0.72134752f, t, e;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(t) : "f"(d));
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(e) : "f"(q));
    float p = fmaf(t, 0.5f * 1.061405429f, 0.5f * -1.453152027f);
    p = fmaf(p, t, 0.5f * 1.421413741f);
    p = fmaf(p, t, 0.5f * -0.284496736f);
    p = fmaf(p, t, 0.5f * 0.254829592f);
    return fmaf(-a * t, p * e, fmaxf(x, 0.0f));
}

__global__ void __launch_bounds__(BLOCK)
    gelu(float *__restrict__ o, const float *__restrict__ x, int N)
{
    constexpr unsigned tile = BLOCK * ITEMS * 4;
    unsigned start = blockIdx.x * tile;
    if (start + tile <= (unsigned)N) {
        const float4 *in = reinterpret_cast<const float4 *>(x + start) + threadIdx.x;
        float4 *out = reinterpret_cast<float4 *>(o + start) + threadIdx.x;
        float4 v[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            v[k] = load4(in + k * BLOCK);
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            store4(out + k * BLOCK, make_float4(activate(v[k].x), activate(v[k].y),
                                                activate(v[k].z), activate(v[k].w)));
    } else {
#pragma unroll 1
        for (unsigned i = start + threadIdx.x; i < (unsigned)N; i += BLOCK)
            o[i] = activate(x[i]);
    }
}
