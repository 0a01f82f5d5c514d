// One launch: a cluster of eight blocks does four register stages, with one exchange through each
// other's shared memory.
//@ tune SOLO = 1024, 2048, 4096, 512
//@ tune SHAPE = 1, 0, 2
//@ scratch work = f32[N > 16384 ? 2 * N : 2]
//@ launch direct<<<cdiv(N, 4), 128>>>(re, im, o_re, o_im, N) if N < 1024
//@ launch four_stages<8, 4, 8, 4, 1><<<1, 256>>>(re, im, o_re, o_im) if N == 1024 && N <= SOLO
//@ launch four_stages<8, 8, 8, 4, 1><<<1, 512>>>(re, im, o_re, o_im) if N == 2048 && N <= SOLO
//@ launch four_stages<8, 8, 8, 8, 1><<<1, 512>>>(re, im, o_re, o_im) if N == 4096 && N <= SOLO
//@ launch four_stages<4, 8, 8, 4, 8><<<8, 32>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 1024 && N > SOLO
//@ launch four_stages<4, 8, 8, 8, 8><<<8, 64>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 2048 && N > SOLO
//@ launch four_stages<8, 8, 8, 8, 8><<<8, 64>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 4096 && N > SOLO
//@ launch four_stages<16, 8, 8, 8, 8><<<8, 128>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 8192 && SHAPE != 1
//@ launch four_stages<8, 8, 16, 8, 8><<<8, 128>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 8192 && SHAPE == 1
//@ launch four_stages<16, 8, 16, 8, 8><<<8, 256>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 16384 && SHAPE == 0
//@ launch four_stages<16, 8, 8, 16, 8><<<8, 256>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 16384 && SHAPE == 1
//@ launch four_stages<16, 16, 8, 8, 8><<<8, 256>>>(re, im, o_re, o_im) cluster(8, 1, 1) if N == 16384 && SHAPE == 2
//@ for (span = 1; span < N; span *= 256)
//@ launch wide_pass<<<cdiv(N, 4096), 256>>>(re, im, o_re, o_im, work, N, span) if N > 16384
//@ end

#define INLINE __device__ __forceinline__

INLINE float2 mul(float2 a, float2 b)
{
    return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(-2 pi i turns), for turns of at most a half.
INLINE float2 root(float turns)
{
    float angle = -6.283185307179586f * turns;
    return make_float2(__cosf(angle), __sinf(angle));
}

template <int R> INLINE void powers(float2 (&w)[R], float turns)
{
    w[0] = make_float2(1, 0);
    if constexpr (R > 1)
        w[1] = root(turns);
#pragma unroll
    for (int r = 2; r < R; r++)
        w[r] = mul(w[r / 2], w[r - r / 2]);
}

// a, b = a + w b, a - w b
INLINE void butterfly(float2 &a, float2 &b, float2 w)
{
    float2 s =
        make_float2(fmaf(w.x, b.x, fmaf(-w.y, b.y, a.x)), fmaf(w.x, b.y, fmaf(w.y, b.x, a.y)));
    b = make_float2(fmaf(2.f, a.x, -s.x), fmaf(2.f, a.y, -s.y));
    a = s;
}

INLINE float cos16(int j)
{
    return j == 0   ? 1.f
           : j == 1 ? 0.9238795325f
           : j == 2 ? 0.7071067812f
           : j == 3 ? 0.3826834324f
           : j == 4 ? 0.f
           : j == 5 ? -0.3826834324f
           : j == 6 ? -0.7071067812f
                    : -0.9238795325f;
}

// A transform in registers, in natural order. If `Turn`, each v[r] but the first is multiplied by
// w[r] before it.
template <int R, bool Turn, bool First = true>
INLINE void transform(float2 (&v)[R], const float2 (&w)[R])
{
    if constexpr (R == 2 && Turn) {
        if (!First)
            v[0] = mul(v[0], w[0]);
        butterfly(v[0], v[1], w[1]);
    } else if constexpr (R > 1) {
        float2 e[R / 2], o[R / 2], we[R / 2], wo[R / 2];
#pragma unroll
        for (int r = 0; r < R / 2; r++) {
            e[r] = v[2 * r];
            o[r] = v[2 * r + 1];
            we[r] = w[2 * r];
            wo[r] = w[2 * r + 1];
        }
        transform<R / 2, Turn, First>(e, we);
        transform<R / 2, Turn, false>(o, wo);
#pragma unroll
        for (int r = 0; r < R / 2; r++) {
            const int j = r * (16 / R);
            float2 a = e[r], b = o[r];
            if (j == 0 || j == 4) {
                if (j == 4)
                    b = make_float2(b.y, -b.x);
                v[r] = make_float2(a.x + b.x, a.y + b.y);
                v[r + R / 2] = make_float2(a.x - b.x, a.y - b.y);
            } else {
                butterfly(a, b, make_float2(cos16(j), -cos16(j < 4 ? 4 - j : j - 4)));
                v[r] = a;
                v[r + R / 2] = b;
            }
        }
    }
}

// Keeps the twiddles' arithmetic at this point, where the loads are still in flight.
template <int R> INLINE void pin(float2 (&w)[R])
{
#pragma unroll
    for (int r = 1; r < R; r++)
        asm volatile("" : "+f"(w[r].x), "+f"(w[r].y));
}

__host__ __device__ constexpr int least(int a, int b)
{
    return a < b ? a : b;
}

// N = N1 N2. A block transforms C1 columns of length N1 = A1 B1, and then C2 rows of length N2 = A2
// B2.
template <int A1, int B1, int A2, int B2, int Blocks>
__global__ void __launch_bounds__(A1 *B1 *A2 *B2 / Blocks / least(least(A1, B1), least(A2, B2)), 1)
    four_stages(const float *__restrict__ re, const float *__restrict__ im,
                float *__restrict__ o_re, float *__restrict__ o_im)
{
    constexpr int N1 = A1 * B1, N2 = A2 * B2, N = N1 * N2, C1 = N2 / Blocks, C2 = N1 / Blocks,
                  Points = N / Blocks;
    constexpr int Threads = Points / least(least(A1, B1), least(A2, B2));
    constexpr int S1 = B1 * C1 + 16 / A1, S3 = B2 * C2 + (C2 < 16 ? C2 : 0);
    __shared__ float2 local[Points + 128];
    __shared__ float2 received[Blocks > 1 ? Points : 1];
    const unsigned t = threadIdx.x, rank = Blocks > 1 ? blockIdx.x : 0;
    const bool in1 = Points / A1 == Threads || t < Points / A1,
               in2 = Points / B1 == Threads || t < Points / B1;
    const bool in3 = Points / A2 == Threads || t < Points / A2,
               in4 = Points / B2 == Threads || t < Points / B2;

    float2 v1[A1];
    if (in1) {
        const unsigned p = t / C1 * N2 + rank * C1 + t % C1;
#pragma unroll
        for (int a = 0; a < A1; a++)
            v1[a] = make_float2(__ldg(re + p + a * B1 * N2), __ldg(im + p + a * B1 * N2));
    }

    __shared__ __align__(8) unsigned long long arrived;
    const unsigned bar = (unsigned)__cvta_generic_to_shared(&arrived);
    if constexpr (Blocks > 1) {
        if (t == Threads - 1) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(bar) : "memory");
            asm volatile(
                "mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [%0], %1;" ::"r"(bar),
                "r"(Points * 8)
                : "memory");
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }

    const unsigned k1 = rank * C2 + t % C2, k4 = k1 + N1 * (t / C2);
    float2 w2[B1], w3[A2], w4[B2];
    powers(w2, (t % A1) * (1.f / N1));
    powers(w3, k1 * ((float)B2 / N));
    powers(w4, k4 * (1.f / N));
    pin(w2);
    pin(w3);
    pin(w4);
    if constexpr (Blocks > 1)
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");

    if (in1) {
        transform<A1, false>(v1, v1);
#pragma unroll
        for (int a = 0; a < A1; a++)
            local[a * S1 + t] = v1[a];
    }
    __syncthreads();

    float2 v2[B1];
    if (in2) {
#pragma unroll
        for (int b = 0; b < B1; b++)
            v2[b] = local[t % A1 * S1 + b * C1 + t / A1];
        transform<B1, true>(v2, w2);
    }
    if constexpr (Blocks == 1) {
        __syncthreads();
        if (in2) {
#pragma unroll
            for (int b = 0; b < B1; b++)
                local[t / A1 * C2 + t % A1 + A1 * b] = v2[b];
        }
        __syncthreads();
    } else {
        static_assert(C2 % A1 == 0, "every thread sends to every block");
        const unsigned place = (rank * C1 + t / A1) * C2 + t % A1;
        if (in2) {
            const unsigned to = (unsigned)__cvta_generic_to_shared(received + place);
#pragma unroll
            for (int b = 0; b < B1; b++)
                asm volatile("{ .reg .u32 a, m; mapa.shared::cluster.u32 a, %0, %2; "
                             "mapa.shared::cluster.u32 m, %1, %2;"
                             " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 "
                             "[a], {%3, %4}, [m]; }" ::"r"(to + A1 * b % C2 * 8),
                             "r"(bar), "r"(A1 * b / C2), "f"(v2[b].x), "f"(v2[b].y)
                             : "memory");
        }
        __syncthreads();
        unsigned done;
        do {
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 "
                         "p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(bar)
                         : "memory");
        } while (!done);
    }

    float2 v3[A2];
    if (in3) {
        const float2 *from = Blocks > 1 ? received : local;
#pragma unroll
        for (int a = 0; a < A2; a++)
            v3[a] = from[a * B2 * C2 + t];
        transform<A2, true>(v3, w3);
    }
    if constexpr (Blocks == 1)
        __syncthreads();
    if (in3) {
#pragma unroll
        for (int a = 0; a < A2; a++)
            local[a * S3 + t] = v3[a];
    }
    __syncthreads();

    if (in4) {
        float2 v4[B2];
#pragma unroll
        for (int b = 0; b < B2; b++)
            v4[b] = local[t / C2 * S3 + b * C2 + t % C2];
        transform<B2, true>(v4, w4);
#pragma unroll
        for (int b = 0; b < B2; b++) {
            o_re[k4 + b * N1 * A2] = v4[b].x;
            o_im[k4 + b * N1 * A2] = v4[b].y;
        }
    }
}

// A Stockham pass of radix A B on a tile of 4096 points.
template <int A, int B>
INLINE void pass_tile(float2 *tile, const float *__restrict__ from_re,
                      const float *__restrict__ from_im, float *__restrict__ to_re,
                      float *__restrict__ to_im, unsigned N, unsigned span)
{
    constexpr int R = A * B, Columns = 4096 / R, Stride = B * Columns + 1;
    const float unit = 1.f / ((float)span * R);
    for (unsigned i = threadIdx.x; i < Columns * B; i += 256) {
        const unsigned j = blockIdx.x * Columns + i % Columns, b = i / Columns;
        float2 v[A], w[A];
#pragma unroll
        for (int a = 0; a < A; a++) {
            unsigned p = j + (a * B + b) * (N / R);
            v[a] = make_float2(from_re[p], from_im[p]);
        }
        powers(w, (j & (span - 1)) * unit * B);
        transform<A, true>(v, w);
#pragma unroll
        for (int a = 0; a < A; a++)
            tile[a * Stride + i] = v[a];
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < Columns * A; i += 256) {
        const unsigned c = span == 1 ? i / A : i % Columns, a = span == 1 ? i % A : i / Columns;
        const unsigned j = blockIdx.x * Columns + c, low = j & (span - 1), k = low + a * span;
        float2 v[B], w[B];
#pragma unroll
        for (int b = 0; b < B; b++)
            v[b] = tile[a * Stride + b * Columns + c];
        powers(w, k * unit);
        transform<B, true>(v, w);
#pragma unroll
        for (int b = 0; b < B; b++) {
            unsigned p = (j - low) * R + k + b * A * span;
            to_re[p] = v[b].x;
            to_im[p] = v[b].y;
        }
    }
}

// Passes alternate between `work` and the output, and end in the output.
__global__ void __launch_bounds__(256, 3) wide_pass(const float *re, const float *im, float *o_re,
                                                    float *o_im, float *work, int N, int span)
{
    __shared__ float2 tile[4096 + 16];
    const int bits = __clz(span) - __clz(N);
    const bool to_out = ((bits + 7) / 8) & 1;
    const float *from_re = span == 1 ? re : to_out ? work : o_re;
    const float *from_im = span == 1 ? im : to_out ? work + N : o_im;
    float *to_re = to_out ? o_re : work, *to_im = to_out ? o_im : work + N;
    switch (bits) {
    case 1:
        pass_tile<2, 1>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 2:
        pass_tile<2, 2>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 3:
        pass_tile<4, 2>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 4:
        pass_tile<4, 4>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 5:
        pass_tile<8, 4>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 6:
        pass_tile<8, 8>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    case 7:
        pass_tile<16, 8>(tile, from_re, from_im, to_re, to_im, N, span);
        break;
    default:
        pass_tile<16, 16>(tile, from_re, from_im, to_re, to_im, N, span);
    }
}

// A warp for each output, for small sizes.
__global__ void direct(const float *re, const float *im, float *o_re, float *o_im, int N)
{
    const int k = blockIdx.x * 4 + (threadIdx.x >> 5), lane = threadIdx.x & 31;
    float2 sum = make_float2(0, 0);
    for (int n = lane; n < N; n += 32) {
        float2 w;
        sincospif(-2.f * ((k * n) & (N - 1)) / N, &w.y, &w.x);
        w = mul(w, make_float2(re[n], im[n]));
        sum.x += w.x;
        sum.y += w.y;
    }
    for (int d = 16; d > 0; d /= 2) {
        sum.x += __shfl_xor_sync(0xffffffffu, sum.x, d);
        sum.y += __shfl_xor_sync(0xffffffffu, sum.y, d);
    }
    if (lane == 0 && k < N) {
        o_re[k] = sum.x;
        o_im[k] = sum.y;
    }
}
