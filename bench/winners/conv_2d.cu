// Overlap-save on 128 x 128 tiles with negacyclic FFTs, 64 complex points in each thread's
// registers.
//@ tune PASSES = 4, 1
//@ tune ALIGN = 8, 1
//@ tune AHEAD = 9, 0, 5
//@ tune FFT8 = 1, 0
//@ tune RESIDENT = 3, 2
//@ scratch spectrum = f32[64 * 69 * 4]
//@ launch direct<8, 4, 32, 4><<<dim3(cdiv(W - S + 1, 32), cdiv(H - R + 1, 16)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 8 && H * W <= 262144
//@ launch direct<16, 4, 32, 4><<<dim3(cdiv(W - S + 1, 32), cdiv(H - R + 1, 16)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 16 && H * W <= 262144
//@ launch direct<32, 4, 32, 4><<<dim3(cdiv(W - S + 1, 32), cdiv(H - R + 1, 16)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 32 && H * W <= 262144
//@ launch direct<8, 16, 64, 2><<<dim3(cdiv(W - S + 1, 64), cdiv(H - R + 1, 32)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 8 && H * W > 262144 && H * W <= 2097152
//@ launch direct<16, 16, 64, 2><<<dim3(cdiv(W - S + 1, 64), cdiv(H - R + 1, 32)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 16 && H * W > 262144 && H * W <= 2097152
//@ launch direct<8, 32, 128, 1><<<dim3(cdiv(W - S + 1, 128), cdiv(H - R + 1, 32)), 128>>>(x, f, o, H, W) if R == S && W % 4 == 0 && R == 8 && H * W > 2097152 && !FFT8
//@ launch plain<<<cdiv((H - R + 1) * (W - S + 1), 128), 128>>>(x, f, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && !(H >= 128 && W >= 128)
//@ launch filter_spectrum<<<64, 128>>>(f, spectrum, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128)
//@ launch tiles<4096, 32><<<dim3(cdiv(W - S + 1, ((129 - S) / ALIGN * ALIGN)), cdiv(H - R + 1, 129 - R)), 128, 70656>>>(x, spectrum, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128) && W == 4096 && R == 32 && S == 32
//@ launch tiles<4096, 16><<<dim3(cdiv(W - S + 1, ((129 - S) / ALIGN * ALIGN)), cdiv(H - R + 1, 129 - R)), 128, 70656>>>(x, spectrum, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128) && W == 4096 && R == 16 && S == 16
//@ launch tiles<4096, 8><<<dim3(cdiv(W - S + 1, ((129 - S) / ALIGN * ALIGN)), cdiv(H - R + 1, 129 - R)), 128, 70656>>>(x, spectrum, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128) && W == 4096 && R == 8 && S == 8
//@ launch tiles<1024, 32><<<dim3(cdiv(W - S + 1, ((129 - S) / ALIGN * ALIGN)), cdiv(H - R + 1, 129 - R)), 128, 70656>>>(x, spectrum, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128) && W == 1024 && R == 32 && S == 32
//@ launch tiles<0, 0><<<dim3(cdiv(W - S + 1, ((129 - S) / ALIGN * ALIGN)), cdiv(H - R + 1, 129 - R)), 128, 70656>>>(x, spectrum, o, H, W, R, S) if !(R == S && W % 4 == 0 && ((R == 8 && (!FFT8 || H * W <= 2097152)) || (R == 16 && H * W <= 2097152) || (R == 32 && H * W <= 262144))) && (H >= 128 && W >= 128) && !(R == S && ((W == 4096 && R == 32) || (W == 4096 && R == 16) || (W == 4096 && R == 8) || (W == 1024 && R == 32)))

// cos(pi * i / 128)
__device__ const float cosines[65] = {
    1.000000000f, 0.999698819f, 0.998795456f, 0.997290457f, 0.995184727f, 0.992479535f,
    0.989176510f, 0.985277642f, 0.980785280f, 0.975702130f, 0.970031253f, 0.963776066f,
    0.956940336f, 0.949528181f, 0.941544065f, 0.932992799f, 0.923879533f, 0.914209756f,
    0.903989293f, 0.893224301f, 0.881921264f, 0.870086991f, 0.857728610f, 0.844853565f,
    0.831469612f, 0.817584813f, 0.803207531f, 0.788346428f, 0.773010453f, 0.757208847f,
    0.740951125f, 0.724247083f, 0.707106781f, 0.689540545f, 0.671558955f, 0.653172843f,
    0.634393284f, 0.615231591f, 0.595699304f, 0.575808191f, 0.555570233f, 0.534997620f,
    0.514102744f, 0.492898192f, 0.471396737f, 0.449611330f, 0.427555093f, 0.405241314f,
    0.382683432f, 0.359895037f, 0.336889853f, 0.313681740f, 0.290284677f, 0.266712757f,
    0.242980180f, 0.219101240f, 0.195090322f, 0.170961889f, 0.146730474f, 0.122410675f,
    0.098017140f, 0.073564564f, 0.049067674f, 0.024541229f, 0.000000000f};

constexpr int pitch = 69;  // float4s in a shared row
constexpr int second = 36; // where the row's second half starts

__device__ __forceinline__ constexpr int reversed(int i)
{
    return (i & 1) << 5 | (i & 2) << 3 | (i & 4) << 1 | (i & 8) >> 1 | (i & 16) >> 3 |
           (i & 32) >> 5;
}

// (re + i im) * exp(i pi n / 128)
__device__ __forceinline__ float2 twist(float re, float im, int n)
{
    if (n == 0)
        return make_float2(re, im);
    float c = cosines[n], s = cosines[64 - n];
    return make_float2(re * c - im * s, re * s + im * c);
}

template <int Half> __device__ __forceinline__ void stage(float2 (&v)[64])
{
#pragma unroll
    for (int n = 0; n < 32; n++) {
        int j = n % Half, i = n / Half * 2 * Half + j, angle = j * 128 / Half;
        float2 a = v[i], b = v[i + Half];
        if (angle == 0) {
            v[i] = make_float2(a.x + b.x, a.y + b.y);
            v[i + Half] = make_float2(a.x - b.x, a.y - b.y);
        } else if (angle == 64) {
            v[i] = make_float2(a.x + b.y, a.y - b.x);
            v[i + Half] = make_float2(a.x - b.y, a.y + b.x);
        } else {
            float c = angle < 64 ? cosines[angle] : -cosines[128 - angle];
            float s = cosines[angle < 64 ? 64 - angle : angle - 64];
            float re = fmaf(s, b.y, fmaf(c, b.x, a.x)), im = fmaf(-s, b.x, fmaf(c, b.y, a.y));
            v[i] = make_float2(re, im);
            v[i + Half] = make_float2(fmaf(2.f, a.x, -re), fmaf(2.f, a.y, -im));
        }
    }
}

// The filter's scaled transform, laid out as the tiles' shared memory is.
__global__ void __launch_bounds__(128)
    filter_spectrum(const float *__restrict__ f, float *__restrict__ spectrum, int R, int S)
{
    __shared__ float2 roots[256], partial[4][32], column[32];
    int t = threadIdx.x, k = blockIdx.x, s = t & 31, group = t >> 5;
    float taps[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        taps[i] = group * 8 + i < R && s < S ? f[(group * 8 + i) * S + s] : 0.f;
    float sine, cosine;
    sincospif(t / 128.f, &sine, &cosine);
    roots[t] = make_float2(cosine, sine);
    roots[t + 128] = make_float2(-cosine, -sine);
    __syncthreads();
    float re = 0, im = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        float2 w = roots[((1 - 4 * k) * (group * 8 + i)) & 255];
        re += taps[i] * w.x;
        im += taps[i] * w.y;
    }
    partial[group][s] = make_float2(re, im);
    __syncthreads();
    if (t < 32)
        column[t] =
            make_float2(partial[0][t].x + partial[1][t].x + partial[2][t].x + partial[3][t].x,
                        partial[0][t].y + partial[1][t].y + partial[2][t].y + partial[3][t].y);
    __syncthreads();
    // Neighbouring lanes share a root, which halves the bank conflicts.
    int q = t >> 1, h = t & 1;
    re = im = 0;
#pragma unroll 8
    for (int n = 0; n < 32; n++) {
        float2 w = roots[((1 - 4 * q) * n) & 255], z = column[n];
        z.y = h ? -z.y : z.y;
        re += z.x * w.x - z.y * w.y;
        im += z.x * w.y + z.y * w.x;
    }
    float2 *row = reinterpret_cast<float2 *>(spectrum) + k * pitch * 2;
    row[h * second * 2 + q] = make_float2(re / 8192, im / 8192);
    if (t < 10)
        row[t < 8 ? 64 + t : 128 + t] = make_float2(0.f, 0.f);
}

// Rows m and m + 64 form one complex column. Each row of its transform splits, modulo t^64 - i and
// t^64 + i, between two threads; the second works on conjugates, so all passes use the same FFT.
template <int FixedW, int FixedR>
__global__ void __launch_bounds__(128, RESIDENT)
    tiles(const float *__restrict__ x, const float *__restrict__ spectrum, float *__restrict__ o,
          int H, int anyW, int anyR, int anyS)
{
    extern __shared__ float4 tile[];
    constexpr int passes = PASSES;
    const int W = FixedW ? FixedW : anyW, R = FixedR ? FixedR : anyR, S = FixedR ? FixedR : anyS;
    const int down = 129 - R, across = (129 - S) / ALIGN * ALIGN, OW = W - S + 1;
    const int t = threadIdx.x;
    float2 *flat = reinterpret_cast<float2 *>(tile);
    float2 v[64];
    {
        int top = min((int)blockIdx.y * down, H - 128);
        const float *in = x + (size_t)top * W + min((int)blockIdx.x * across + t, W - 1);
#pragma unroll
        for (int m = 0; m < 64; m++)
            v[reversed(m)] =
                make_float2(__ldg(in + (size_t)m * W), __ldg(in + (size_t)(m + 64) * W));
#pragma unroll
        for (int m = 0; m < 64; m++)
            v[reversed(m)] = twist(v[reversed(m)].x, v[reversed(m)].y, m);
    }

#pragma unroll passes
    for (int pass = 0; pass < 4; pass++) {
        stage<1>(v);
        stage<2>(v);
        stage<4>(v);
        stage<8>(v);
        stage<16>(v);
        stage<32>(v);
        if (pass == 3)
            break;
        float4 *row = tile + (t >> 1) * pitch;
        if (pass == 0) {
            float2 *to = flat + (t & 63) + (t >> 6) * second * 2;
#pragma unroll
            for (int k = 0; k < 64; k++)
                to[k * pitch * 2] = v[k];
            __syncthreads();
            float sign = t & 1 ? -1.f : 1.f;
#pragma unroll
            for (int n = 0; n < 64; n += 2) {
                float4 a = row[n / 2], b = row[second + n / 2];
                v[reversed(n)] = twist(fmaf(-sign, b.y, a.x), fmaf(sign, a.y, b.x), n);
                v[reversed(n + 1)] = twist(fmaf(-sign, b.w, a.z), fmaf(sign, a.w, b.z), n + 1);
            }
            __syncwarp();
            // The warp's 16 rows are free now, and receive the filter during the next FFT.
            int at = (t >> 5) * 16 * pitch + (t & 31);
            const float4 *from = reinterpret_cast<const float4 *>(spectrum) + at;
#pragma unroll
            for (int i = 0; i < 16 * pitch; i += 32) {
                if (i + 32 <= 16 * pitch || i + (t & 31) < 16 * pitch) {
#ifdef __CUDACC_RTC__
                    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                                     (unsigned)__cvta_generic_to_shared(tile + at) + i * 16),
                                 "l"(from + i)
                                 : "memory");
#else
                    tile[at + i] = from[i];
#endif
                }
            }
        } else if (pass == 1) {
#ifdef __CUDACC_RTC__
            asm volatile("cp.async.wait_all;" ::: "memory");
            int ahead = (blockIdx.y + AHEAD) * down + t;
            if (AHEAD && ahead < H) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    asm volatile("prefetch.global.L2 [%0];" ::"l"(
                        x + (size_t)ahead * W + min((int)blockIdx.x * across + i * 32, W - 1)));
            }
#endif
            __syncwarp();
            // conj(v) * filter, so that the forward FFT serves as the inverse.
            float2 p[64];
#pragma unroll
            for (int q = 0; q < 64; q += 2) {
                float4 g = row[(t & 1) * second + q / 2];
                p[q] = make_float2(v[q].x * g.x + v[q].y * g.y, v[q].x * g.y - v[q].y * g.x);
                p[q + 1] = make_float2(v[q + 1].x * g.z + v[q + 1].y * g.w,
                                       v[q + 1].x * g.w - v[q + 1].y * g.z);
            }
#pragma unroll
            for (int q = 0; q < 64; q++)
                v[reversed(q)] = p[q];
        } else {
#pragma unroll
            for (int n = 0; n < 64; n += 2) {
                float2 a = twist(v[n].x, v[n].y, n), b = twist(v[n + 1].x, v[n + 1].y, n + 1);
                row[(t & 1) * second + n / 2] = make_float4(a.x, a.y, b.x, b.y);
            }
            __syncthreads();
            const float2 *from = flat + (t & 63);
            if (t < 64) {
#pragma unroll
                for (int k = 0; k < 64; k++) {
                    float2 a = from[k * pitch * 2], b = from[(k * pitch + second) * 2];
                    v[reversed(k)] = make_float2(a.x + b.x, a.y - b.y);
                }
            } else {
#pragma unroll
                for (int k = 0; k < 64; k++) {
                    float2 a = from[k * pitch * 2], b = from[(k * pitch + second) * 2];
                    v[reversed(k)] = make_float2(-a.y - b.y, a.x - b.x);
                }
            }
        }
    }

    // The last row of tiles is moved up to fit, and skips the rows that belong to the one before.
    int top = min((int)blockIdx.y * down, H - 128), skip = blockIdx.y * down - top;
    int column = blockIdx.x * across + t;
    if (t >= across || column >= OW)
        return;
    float *out = o + (size_t)top * OW + column;
#pragma unroll
    for (int m = 0; m < 64; m++) {
        float2 z = twist(v[m].x, v[m].y, m);
        if (m >= skip)
            out[(size_t)m * OW] = z.x;
        if (m + 64 < down && m + 64 >= skip)
            out[(size_t)(m + 64) * OW] = -z.y;
    }
}

// An N x N filter applied directly; a thread sums Tall outputs of one column.
template <int N, int Tall, int Wide, int Groups>
__global__ void __launch_bounds__(Wide *Groups)
    direct(const float *__restrict__ x, const float *__restrict__ f, float *__restrict__ o, int H,
           int W)
{
    constexpr int threads = Wide * Groups, quads = (Wide + N) / 4,
                  total = (Tall * Groups + N - 1) * quads;
    constexpr int turns = (total + threads - 1) / threads,
                  tap_turns = (N * N + threads - 1) / threads;
    __shared__ float4 patch[total], taps[N * (N / 4 + 1)];
    int t = threadIdx.x, left = blockIdx.x * Wide, top = blockIdx.y * Tall * Groups;
    float4 loaded[turns];
    float tap[tap_turns];
#pragma unroll
    for (int i = 0; i < turns; i++) {
        int at = min(i * threads + t, total - 1);
        loaded[i] = __ldg(reinterpret_cast<const float4 *>(
            x + (size_t)min(top + at / quads, H - 1) * W + min(left + at % quads * 4, W - 4)));
    }
#pragma unroll
    for (int i = 0; i < tap_turns; i++)
        tap[i] = f[min(i * threads + t, N * N - 1)];
#pragma unroll
    for (int i = 0; i < turns; i++) {
        if (i * threads + t < total)
            patch[i * threads + t] = loaded[i];
    }
#pragma unroll
    for (int i = 0; i < tap_turns; i++) {
        int at = i * threads + t;
        if (at < N * N)
            reinterpret_cast<float *>(taps)[at % N * (N + 4) + at / N] = tap[i];
    }
    __syncthreads();

    const float *window =
        reinterpret_cast<const float *>(patch) + t / Wide * Tall * quads * 4 + t % Wide;
    float sums[Tall] = {};
#pragma unroll 2
    for (int s = 0; s < N; s++) {
        float w[N];
#pragma unroll
        for (int r = 0; r < N; r += 4) {
            float4 g = taps[s * (N / 4 + 1) + r / 4];
            w[r] = g.x, w[r + 1] = g.y, w[r + 2] = g.z, w[r + 3] = g.w;
        }
#pragma unroll
        for (int i = 0; i < Tall + N - 1; i++) {
            float value = window[i * quads * 4 + s];
#pragma unroll
            for (int r = 0; r < N; r++) {
                if (i - r >= 0 && i - r < Tall)
                    sums[i - r] += value * w[r];
            }
        }
    }
    int OW = W - N + 1, row = top + t / Wide * Tall, column = left + t % Wide;
    if (column >= OW)
        return;
    float *out = o + (size_t)row * OW + column;
#pragma unroll
    for (int i = 0; i < Tall; i++) {
        if (i < H - N + 1 - row)
            out[(size_t)i * OW] = sums[i];
    }
}

__global__ void plain(const float *x, const float *f, float *o, int H, int W, int R, int S)
{
    size_t i = (size_t)blockIdx.x * 128 + threadIdx.x, OW = W - S + 1;
    if (i >= (H - R + 1) * OW)
        return;
    const float *window = x + i / OW * W + i % OW;
    double sum = 0;
    for (int r = 0; r < R; r++) {
        for (int s = 0; s < S; s++)
            sum += (double)window[(size_t)r * W + s] * f[r * S + s];
    }
    o[i] = (float)sum;
}
