// Strips of columns stay in registers; a cluster shares the rows of a tall strip.
//@ tune SHARE = 4, 2, 1, 8
//@ tune STRIP = 32, 16
//@ tune NARROW = 4, 1, 8
//@ tune EACH = 8, 4
//@ tune BLOCK = 128, 256, 512
//@ require 1024 / SHARE * STRIP <= 128 * BLOCK && 1024 / SHARE * STRIP >= EACH * BLOCK && SHARE * STRIP <= BLOCK
//@ launch held<16, 16, 4, 32, 1><<<C / 16, 32>>>(o, x, g, b, eps, C) if N == 16 && C % 16 == 0
//@ launch held<64, 16, 4, 128, 1><<<C / 16, 128>>>(o, x, g, b, eps, C) if N == 64 && C % 16 == 0
//@ launch held<256, 16, 4, 256, 1><<<C / 16, 256>>>(o, x, g, b, eps, C) if N == 256 && C % 16 == 0
//@ launch held<1024, 16, 8, 512, 1><<<C / 16, 512>>>(o, x, g, b, eps, C) if N == 1024 && C % 16 == 0 && (C <= 512 || C % 32 != 0) && NARROW == 1
//@ launch held<1024, 16, 4, 256, NARROW><<<C / 16 * NARROW, 256>>>(o, x, g, b, eps, C) cluster(NARROW, 1, 1) if N == 1024 && C % 16 == 0 && (C <= 512 || C % 32 != 0) && NARROW > 1
//@ launch held<1024, 16, 8, 512, 1><<<C / 16, 512>>>(o, x, g, b, eps, C) if N == 1024 && C % 32 == 0 && C > 512 && SHARE == 1
//@ launch held<1024, STRIP, EACH, BLOCK, SHARE><<<C / STRIP * SHARE, BLOCK>>>(o, x, g, b, eps, C) cluster(SHARE, 1, 1) if N == 1024 && C % 32 == 0 && C > 512 && SHARE > 1
//@ launch held<4096, 32, 8, 256, 8><<<C / 32 * 8, 256>>>(o, x, g, b, eps, C) cluster(8, 1, 1) if N == 4096 && C % 32 == 0
//@ launch general<<<cdiv(C, 32), dim3(32, 16)>>>(o, x, g, b, eps, N, C) if ((N != 16 && N != 64 && N != 256 && N != 1024) || C % 16 != 0) && (N != 4096 || C % 32 != 0)
#include <cuda_bf16.h>
using T = __nv_bfloat16;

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

template <int Count> struct __align__(Count * 4) Words
{
    unsigned w[Count];
};

__device__ __forceinline__ float low(unsigned w)
{
    return __uint_as_float(w << 16);
}
__device__ __forceinline__ float high(unsigned w)
{
    return __uint_as_float(w & 0xffff0000u);
}

// A volatile load, which keeps its place ahead of the reduction.
__device__ __forceinline__ unsigned short early(const T *p)
{
    return *reinterpret_cast<const volatile unsigned short *>(p);
}

// Sums over the lanes that share columns. Each step halves the columns that a lane keeps.
template <int Count, int Mask>
__device__ __forceinline__ void fold(float *s, float *q, unsigned lane, unsigned &column)
{
    if constexpr (Mask < 32) {
        if constexpr (Count > 1) {
            constexpr int keep = Count / 2;
            bool upper = lane & Mask;
            column += upper ? keep : 0;
#pragma unroll
            for (int k = 0; k < keep; k++) {
                float s0 = s[k], s1 = s[k + keep], q0 = q[k], q1 = q[k + keep];
                s[k] = (upper ? s1 : s0) + __shfl_xor_sync(~0u, upper ? s0 : s1, Mask);
                q[k] = (upper ? q1 : q0) + __shfl_xor_sync(~0u, upper ? q0 : q1, Mask);
            }
            fold<keep, Mask * 2>(s, q, lane, column);
        } else {
            s[0] += __shfl_xor_sync(~0u, s[0], Mask);
            q[0] += __shfl_xor_sync(~0u, q[0], Mask);
            fold<1, Mask * 2>(s, q, lane, column);
        }
    }
}

template <int Count, int Width>
__device__ __forceinline__ float2 total(const float2 (*part)[Width], unsigned column)
{
    float2 t = part[0][column];
#pragma unroll
    for (int k = 1; k < Count; k++) {
        float2 p = part[k][column];
        t.x += p.x;
        t.y += p.y;
    }
    return t;
}

// Blocks blocks hold a strip of Height rows and Width columns; a thread has Own columns.
template <int Height, int Width, int Own, int Threads, int Blocks>
__global__ void __launch_bounds__(Threads, Height > 1024 ? 2 : 1)
    held(T *__restrict__ o, const T *__restrict__ x, const T *g, const T *b, float eps, int C)
{
    constexpr int across = Width / Own, down = Threads / across, items = Height / Blocks / down,
                  warps = Threads / 32;
    using V = Words<Own / 2>;
    __shared__ float2 part[warps][Width], gathered[Blocks][Width];
    __shared__ unsigned long long bar;
    unsigned lane = threadIdx.x % 32, rank = blockIdx.x % Blocks,
             left = blockIdx.x / Blocks * Width;
    unsigned mine = threadIdx.x % across * Own, pitch = (unsigned)C / Own;
    unsigned first =
        (rank * (Height / Blocks) + threadIdx.x / across) * pitch + (left + mine) / Own;

    V v[items];
#pragma unroll
    for (int k = 0; k < items; k++)
        v[k] = reinterpret_cast<const V *>(x)[first + k * down * pitch];
    unsigned served = lane % Width;
    unsigned short gain = early(g + left + served), bias = early(b + left + served);
    if (Blocks > 1) {
        if (threadIdx.x == 0)
            expect(&bar, Blocks * Width * 8);
        __syncwarp();
        cluster_arrive();
    }

    float s[Own], q[Own];
#pragma unroll
    for (int k = 0; k < items; k++) {
#pragma unroll
        for (int j = 0; j < Own; j++) {
            float f = j % 2 ? high(v[k].w[j / 2]) : low(v[k].w[j / 2]);
            s[j] = k ? s[j] + f : f;
            q[j] = k ? fmaf(f, f, q[j]) : f * f;
        }
    }
    unsigned column = mine;
    fold<Own, across>(s, q, lane, column);
    if (lane < Width)
        part[threadIdx.x / 32][column] = make_float2(s[0], q[0]);
    __syncthreads();

    float2 t;
    if (Blocks > 1) {
        cluster_wait();
        if (threadIdx.x < Blocks * Width) {
            t = total<warps, Width>(part, served);
            send(&gathered[rank][served], &bar, threadIdx.x / Width, t.x, t.y);
        }
        __syncwarp();
        receive(&bar);
        t = total<Blocks, Width>(gathered, served);
    } else {
        t = total<warps, Width>(part, served);
    }
    float mean = t.x * (1.0f / Height);
    float scale = low(gain) * rsqrtf(fmaxf(t.y * (1.0f / Height) - mean * mean, 0.0f) + eps);
    float shift = fmaf(-mean, scale, low(bias));
#pragma unroll
    for (int j = 0; j < Own; j++) {
        s[j] = __shfl_sync(~0u, scale, mine + j);
        q[j] = __shfl_sync(~0u, shift, mine + j);
    }
#pragma unroll
    for (int k = 0; k < items; k++) {
        V result;
#pragma unroll
        for (int j = 0; j < Own / 2; j++) {
            __nv_bfloat162 r =
                __floats2bfloat162_rn(fmaf(low(v[k].w[j]), s[2 * j], q[2 * j]),
                                      fmaf(high(v[k].w[j]), s[2 * j + 1], q[2 * j + 1]));
            result.w[j] = *reinterpret_cast<unsigned *>(&r);
        }
        reinterpret_cast<V *>(o)[first + k * down * pitch] = result;
    }
}

__device__ float column_sum(float value)
{
    __shared__ float partial[16][32];
    partial[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
    float sum = 0;
    for (int row = 0; row < 16; row++)
        sum += partial[row][threadIdx.x];
    __syncthreads();
    return sum;
}

__global__ void __launch_bounds__(512) general(T *__restrict__ o, const T *__restrict__ x,
                                               const T *g, const T *b, float eps, int N, int C)
{
    int column = blockIdx.x * 32 + threadIdx.x;
    int rows = column < C ? N : 0;
    float sum = 0;
    for (int row = threadIdx.y; row < rows; row += 16)
        sum += (float)x[(size_t)row * C + column];
    float mean = column_sum(sum) / N;
    float squares = 0;
    for (int row = threadIdx.y; row < rows; row += 16) {
        float d = (float)x[(size_t)row * C + column] - mean;
        squares += d * d;
    }
    float variance = column_sum(squares) / N;
    if (column >= C)
        return;
    float scale = (float)g[column] * rsqrtf(variance + eps), shift = (float)b[column];
    for (int row = threadIdx.y; row < N; row += 16)
        o[(size_t)row * C + column] =
            T(((float)x[(size_t)row * C + column] - mean) * scale + shift);
}
