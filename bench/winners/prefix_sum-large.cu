// One pass: tiles wait in shared memory while three levels of published sums give their offsets.
//@ tune AHEAD = 256, 0, 128
//@ tune ROWS = 12, 8, 4, 16
//@ tune BLOCK = 128, 256, 512
//@ tune STORE = 1, 0
//@ tune PAUSE = 400, 100
//@ require BLOCK * ROWS >= 1024 && BLOCK * ROWS <= 4096
//@ scratch slots = zeroed f32[cdiv(N, BLOCK * ROWS * 4096) * 1057]
//@ launch scan_large<BLOCK, ROWS, AHEAD, PAUSE, STORE><<<cdiv(N, BLOCK * ROWS * 4), BLOCK, BLOCK * ROWS * 16>>>(o, x, slots, N)

__device__ __forceinline__ float warp_sum(float v)
{
#pragma unroll
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

// A slot of all zero bits is empty, so a sum of zero is published as minus zero.
__device__ __forceinline__ void publish(float *slot, float value)
{
    unsigned bits = __float_as_uint(value);
    bits = bits ? bits : 0x80000000u;
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(slot), "r"(bits) : "memory");
}

template <int Pause> __device__ __forceinline__ float await(const float *slot)
{
    unsigned bits;
    while (true) {
        asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(bits) : "l"(slot) : "memory");
        if (bits)
            return __uint_as_float(bits);
        if (Pause > 0)
            __nanosleep(Pause);
    }
}

__device__ __forceinline__ void warm(const float *p)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(p));
}

__device__ __forceinline__ float4 load_edge(const float *x, unsigned i, unsigned n)
{
    return make_float4(i < n ? x[i] : 0.0f, i + 1 < n ? x[i + 1] : 0.0f,
                       i + 2 < n ? x[i + 2] : 0.0f, i + 3 < n ? x[i + 3] : 0.0f);
}

__device__ __forceinline__ void store_edge(float *o, unsigned i, unsigned n, float4 v)
{
    if (i < n)
        o[i] = v.x;
    if (i + 1 < n)
        o[i + 1] = v.y;
    if (i + 2 < n)
        o[i + 2] = v.z;
    if (i + 3 < n)
        o[i + 3] = v.w;
}

// Scans a warp's 128 values on top of `run`, and adds their sum to `run`.
__device__ __forceinline__ float4 scan_row(float4 v, float &run, int lane)
{
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    float s = v.w;
#pragma unroll
    for (int d = 1; d < 32; d *= 2) {
        float other = __shfl_up_sync(0xffffffffu, s, d);
        if (lane >= d)
            s += other;
    }
    float base = run + (s - v.w);
    run += __shfl_sync(0xffffffffu, s, 31);
    return make_float4(v.x + base, v.y + base, v.z + base, v.w + base);
}

// Tiles wait in shared memory. Sums are published for each tile, for each 32 tiles, and
// (as a running total) for each 1024 tiles; three warps read the three levels at once.
template <int Threads, int Rows, int Ahead, int Pause, int Stream>
__global__ void __launch_bounds__(Threads, 1536 / Threads)
    scan_large(float *__restrict__ o, const float *__restrict__ x, float *slots, int N)
{
    constexpr unsigned size = Threads * Rows * 4;
    constexpr int warps = Threads / 32;
    extern __shared__ float4 held[];
    __shared__ float part[warps];
    __shared__ float level[3];
    unsigned tile = blockIdx.x, n = N;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned first = tile * size + warp * Rows * 128 + lane * 4;
    float4 *mine = held + warp * Rows * 32 + lane;
    bool full = (tile + 1) * size <= n;
    unsigned spans = (gridDim.x + 1023) / 1024;
    float *groups = slots + spans * 1024, *totals = groups + spans * 32;

    if (full) {
#pragma unroll
        for (int k = 0; k < Rows; k++)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                             (unsigned)__cvta_generic_to_shared(mine + k * 32)),
                         "l"(x + first + k * 128)
                         : "memory");
    } else {
#pragma unroll 1
        for (int k = 0; k < Rows; k++)
            mine[k * 32] = load_edge(x, first + k * 128, n);
    }
    if (threadIdx.x == 0 && tile % 8 == 0) {
        warm(slots + tile);
        if (tile % 256 == 0) {
            warm(groups + tile / 32);
            warm(totals + tile / 1024);
        }
    }
    if (Ahead > 0 && threadIdx.x == 32 && (tile + Ahead + 1) * size <= n)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(x + (tile + Ahead) * size),
                     "r"(size * 4)
                     : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");

    float sum = 0;
#pragma unroll
    for (int k = 0; k < Rows; k++) {
        float4 v = mine[k * 32];
        sum += (v.x + v.y) + (v.z + v.w);
    }
    sum = warp_sum(sum);
    if (lane == 0)
        part[warp] = sum;
    __syncthreads();
    float total = 0, run = 0;
#pragma unroll
    for (int w = 0; w < warps; w++) {
        if (w == warp)
            run = total;
        total += part[w];
    }

    if (warp < 3) {
        if (threadIdx.x == 0)
            publish(slots + tile, total);
        __syncwarp();
        const float *from = warp == 0   ? slots + tile / 32 * 32
                            : warp == 1 ? groups + tile / 1024 * 32
                                        : totals + tile / 1024 - 1;
        int count = warp == 0 ? tile % 32 : warp == 1 ? tile / 32 % 32 : tile >= 1024 ? 1 : 0;
        float seen = lane < count ? await<Pause>(from + lane) : 0.0f;
        seen = warp_sum(seen);
        if (lane == 0) {
            if (warp == 0 && tile % 32 == 31)
                publish(groups + tile / 32, seen + total);
            level[warp] = seen;
        }
    }
    __syncthreads();
    float before = level[0] + level[1] + level[2];
    if (threadIdx.x == 0 && tile % 1024 == 1023)
        publish(totals + tile / 1024, before + total);
    run += before;

    if (full) {
#pragma unroll
        for (int k = 0; k < Rows; k++) {
            float4 v = scan_row(mine[k * 32], run, lane);
            float4 *to = reinterpret_cast<float4 *>(o + first + k * 128);
            if (Stream)
                __stcs(to, v);
            else
                *to = v;
        }
    } else {
#pragma unroll 1
        for (int k = 0; k < Rows; k++)
            store_edge(o, first + k * 128, n, scan_row(mine[k * 32], run, lane));
    }
}
