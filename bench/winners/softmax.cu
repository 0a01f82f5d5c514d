// Rows stay in registers with one exchange of (max, sum); long rows are shared by a cluster.
//@ tune PAIR = 0, 1
//@ tune SPLIT = 1, 0
//@ tune MID = 256, 512, 1024
//@ tune WIDE = 1024, 512
//@ tune HINT = 1, 0, 2, 3
//@ launch held<256, 32, 1, 1><<<N, 32>>>(o, x) if C == 256
//@ launch held<1024, 256, 1, 1><<<N, 256>>>(o, x) if C == 1024
//@ launch held<4096, MID, 1, 1><<<N, MID>>>(o, x) if C == 4096 && N <= 256
//@ launch held<4096, 256, 1, 1><<<N, 256>>>(o, x) if C == 4096 && N > 256
//@ launch held<16384, WIDE, 8, 1><<<N * 8, WIDE / 8>>>(o, x) cluster(8, 1, 1) if C == 16384 && N <= 16 && SPLIT == 1
//@ launch held<16384, WIDE, 4, 1><<<N * 4, WIDE / 4>>>(o, x) cluster(4, 1, 1) if C == 16384 && N > 16 && N <= 32 && SPLIT == 1
//@ launch held<16384, WIDE, 2, 1><<<N * 2, WIDE / 2>>>(o, x) cluster(2, 1, 1) if C == 16384 && N > 32 && N <= 64 && SPLIT == 1
//@ launch held<16384, WIDE, 2, 2><<<N, WIDE / 2>>>(o, x) cluster(2, 1, 1) if C == 16384 && N > 64 && N % 2 == 0 && PAIR == 1
//@ launch held<16384, WIDE, 1, 1><<<N, WIDE>>>(o, x) if C == 16384 && ((N <= 64 && SPLIT == 0) || (N > 64 && (N % 2 == 1 || PAIR == 0)))
//@ launch general<<<N, min(1024, 32 * cdiv(C, 128))>>>(o, x, C) if C != 256 && C != 1024 && C != 4096 && C != 16384

constexpr float log2e = 1.4426950409f;

__device__ __forceinline__ float power2(float v)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__device__ __forceinline__ unsigned shared_address(const void *p)
{
    return (unsigned)__cvta_generic_to_shared(p);
}

// Sets up a barrier that opens once `bytes` have arrived.
__device__ __forceinline__ void expect(unsigned long long *bar, unsigned bytes)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(bar)) : "memory");
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(bar)),
        "r"(bytes)
        : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
__device__ __forceinline__ void cluster_arrive()
{
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ __forceinline__ void cluster_wait()
{
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

// Writes two floats to a slot of block `rank`, and counts them on its barrier.
__device__ __forceinline__ void send(float2 *slot, unsigned long long *bar, unsigned rank, float a,
                                     float b)
{
    unsigned to, signal;
    asm volatile("mapa.shared::cluster.u32 %0, %1, %2;"
                 : "=r"(to)
                 : "r"(shared_address(slot)), "r"(rank));
    asm volatile("mapa.shared::cluster.u32 %0, %1, %2;"
                 : "=r"(signal)
                 : "r"(shared_address(bar)), "r"(rank));
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];" ::
            "r"(to),
        "f"(a), "f"(b), "r"(signal)
        : "memory");
}
__device__ __forceinline__ void receive(unsigned long long *bar)
{
    unsigned done = 1;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(shared_address(bar))
                     : "memory");
    } while (!done);
}

// The warp's maximum, through integers that sort as the floats do.
__device__ __forceinline__ float warp_max(float v)
{
    int k = __float_as_int(v);
    k = __reduce_max_sync(~0u, k ^ ((k >> 31) & 0x7fffffff));
    return __int_as_float(k ^ ((k >> 31) & 0x7fffffff));
}

template <int Width> __device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = Width / 2; d > 0; d /= 2)
        v += __shfl_xor_sync(~0u, v, d);
    return v;
}

// Team threads in Blocks blocks take Rows rows; one row's stores overlap the next row's loads.
template <int Columns, int Team, int Blocks, int Rows>
__global__ void __launch_bounds__(Team / Blocks)
    held(float *__restrict__ o, const float *__restrict__ x)
{
    constexpr int quads = Columns / 4, items = quads / Team, warps = Team / 32;
    __shared__ float2 part[Rows][warps];
    __shared__ unsigned long long bar[Rows];
    unsigned lane = threadIdx.x % 32;
    unsigned warp = blockIdx.x % Blocks * (warps / Blocks) + threadIdx.x / 32;
    size_t first = (size_t)(blockIdx.x / Blocks) * (Rows * quads) + (warp * (32 * items) + lane);
    const float4 *in = reinterpret_cast<const float4 *>(x) + first;
    float4 *out = reinterpret_cast<float4 *>(o) + first;

    float4 v[Rows][items];
#pragma unroll
    for (int r = 0; r < Rows; r++) {
        if (r > 0)
            __syncthreads();
#pragma unroll
        for (int k = 0; k < items; k++)
            v[r][k] =
                (HINT & 1) ? __ldcs(in + r * quads + k * 32) : __ldcg(in + r * quads + k * 32);
        if (Blocks > 1 && r == 0) {
            if (threadIdx.x == 0) {
#pragma unroll
                for (int j = 0; j < Rows; j++)
                    expect(&bar[j], warps * 8);
            }
            __syncwarp();
            cluster_arrive();
        }
    }
    if (Blocks > 1)
        cluster_wait();

#pragma unroll
    for (int r = 0; r < Rows; r++) {
        float m = v[r][0].x;
#pragma unroll
        for (int k = 0; k < items; k++)
            m = fmaxf(m, fmaxf(fmaxf(v[r][k].x, v[r][k].y), fmaxf(v[r][k].z, v[r][k].w)));
        m = __fmul_rn(warp_max(m), log2e);
        float s = 0;
#pragma unroll
        for (int k = 0; k < items; k++) {
            float4 &e = v[r][k];
            e.x = power2(fmaf(e.x, log2e, -m));
            e.y = power2(fmaf(e.y, log2e, -m));
            e.z = power2(fmaf(e.z, log2e, -m));
            e.w = power2(fmaf(e.w, log2e, -m));
            s += (e.x + e.y) + (e.z + e.w);
        }
        s = warp_sum<32>(s);
        float own = 1;
        if (warps > 1) {
            if (Blocks > 1) {
                if (lane < Blocks)
                    send(&part[r][warp], &bar[r], lane, m, s);
                __syncwarp();
                receive(&bar[r]);
            } else {
                if (lane == 0)
                    part[r][warp] = make_float2(m, s);
                __syncthreads();
            }
            float2 p = part[r][lane % warps];
            float top = warp_max(p.x);
            own = power2(m - top);
            s = warp_sum<warps>(p.y * power2(p.x - top));
        }
        float scale = __fdividef(own, s);
#pragma unroll
        for (int k = 0; k < items; k++) {
            float4 e = v[r][k];
            e = make_float4(e.x * scale, e.y * scale, e.z * scale, e.w * scale);
            if (HINT & 2)
                __stcs(out + r * quads + k * 32, e);
            else
                out[r * quads + k * 32] = e;
        }
    }
}

__global__ void __launch_bounds__(1024)
    general(float *__restrict__ o, const float *__restrict__ x, int C)
{
    __shared__ float tops[32], sums[32];
    const float *in = x + (size_t)blockIdx.x * C;
    float *out = o + (size_t)blockIdx.x * C;
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
    float m = in[0];
    for (unsigned i = threadIdx.x; i < C; i += blockDim.x)
        m = fmaxf(m, in[i]);
    m = warp_max(m);
    if (lane == 0)
        tops[warp] = m;
    __syncthreads();
    m = warp_max(tops[lane < warps ? lane : 0]);
    float s = 0;
    for (unsigned i = threadIdx.x; i < C; i += blockDim.x)
        s += __expf(in[i] - m);
    s = warp_sum<32>(s);
    if (lane == 0)
        sums[warp] = s;
    __syncthreads();
    float scale = 1 / warp_sum<32>(lane < warps ? sums[lane] : 0.0f);
    for (unsigned i = threadIdx.x; i < C; i += blockDim.x)
        out[i] = __expf(in[i] - m) * scale;
}
