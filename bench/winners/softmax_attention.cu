// Pipelined float32 products: two Strassen levels when large, split depth when small.
//@ tune ROWS1 = 8, 16
//@ tune ROWS2 = 8, 16
//@ tune UNROLL = 16, 8, 4
//@ tune ORDER = 1, 0
//@ scratch fa = f32[(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) * 49 * (q / 4) * (max(d, k) / 4) + 4]
//@ scratch fb = f32[(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) * 49 * (k / 4) * (max(d, v) / 4) + 4]
//@ scratch fc = f32[max((q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) * 49 * (q / 4) * (max(k, v) / 4), q * k * max(1, min(min(8, d / 32), 2 * SM_COUNT / (cdiv(q, 64) * cdiv(k, 128)))))]
//@ launch pack<<<(q + k) * d / 8192, 512>>>(Q, K, fa, fb, q / 4, k / 4, d / 4) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)
//@ launch tiles<ROWS1, 3, 0><<<dim3(k / 512, q / (32 * ROWS1), 49), 128, 67584>>>(fa, fb, fc, q / 4, k / 4, d / 4, 1) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) && q * k >= 2097152
//@ launch tiles<8, 3, 0><<<dim3(k / 512, q / 256, 49), 128, 67584>>>(fa, fb, fc, q / 4, k / 4, d / 4, 1) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) && q * k < 2097152
//@ launch middle<<<q / 4 + v / 4, k / 4>>>(fc, V, fa, fb, q / 4, k / 4, v / 4, 1 / sqrt(d)) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)
//@ launch tiles<ROWS2, 2, 1><<<dim3(v / 512, q / (32 * ROWS2), 49), 128, 67584>>>(fa, fb, fc, q / 4, v / 4, k / 4, 1) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) && q * v >= 4194304
//@ launch tiles<8, 3, 1><<<dim3(v / 512, q / 256, 49), 128, 67584>>>(fa, fb, fc, q / 4, v / 4, k / 4, 1) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048) && q * v < 4194304
//@ launch combine<<<q * v / 4096, 256>>>(fc, o, q / 4, v / 4) if (q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)
//@ launch tiles<8, 2, 2><<<dim3(k / 128, q / 64, max(1, min(min(8, d / 32), 2 * SM_COUNT / (cdiv(q, 64) * cdiv(k, 128))))), 128, 81920>>>(Q, K, fc, q, k, d, 1) if ((q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048))
//@ launch softmax<<<q, 256>>>(fc, o, q, k, v, max(1, min(min(8, d / 32), 2 * SM_COUNT / (cdiv(q, 64) * cdiv(k, 128)))), 1 / sqrt(d)) if ((q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048))
//@ launch tiles<8, 2, 3><<<dim3(v / 128, q / 64, max(1, min(min(8, k / 32), 2 * SM_COUNT / (cdiv(q, 64) * cdiv(v, 128))))), 128, 81920>>>(fc, V, o, q, v, k, 1) if ((q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048))
//@ launch general<<<cdiv(q, 64) * cdiv(k, 64), 128, 26112>>>(Q, K, fc, q, k, d, d, 1) if !(q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)
//@ launch softmax<<<q, 256>>>(fc, o, q, k, v, 1, 1 / sqrt(d)) if !(q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)
//@ launch general<<<cdiv(q, 64) * cdiv(v, 64), 128, 26112>>>(fc, V, o, q, v, k, 1, v) if !(q % 64 == 0 && k % 128 == 0 && v % 128 == 0 && d % 16 == 0 && q <= 65536) && !(q % 512 == 0 && k % 512 == 0 && v % 512 == 0 && d % 64 == 0 && k <= 2048 && q >= 1024 && k >= 1024 && d >= 2048 && v >= 2048)

#ifdef __CUDACC_RTC__
typedef unsigned Addr;
__device__ __forceinline__ Addr addr_of(float *p)
{
    return (unsigned)__cvta_generic_to_shared(p);
}
__device__ __forceinline__ void copy16(Addr d, const float *s)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(d), "l"(s));
}
__device__ __forceinline__ void copy4(Addr d, const float *s)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(d), "l"(s));
}
__device__ __forceinline__ void copy4z(Addr d, const float *s, bool ok)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(d), "l"(s), "r"(ok ? 4 : 0));
}
__device__ __forceinline__ void commit()
{
    asm volatile("cp.async.commit_group;");
}
template <int n> __device__ __forceinline__ void await()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(n) : "memory");
}
#else
typedef char *Addr;
__device__ inline Addr addr_of(float *p)
{
    return (char *)p;
}
__device__ inline void copy16(Addr d, const float *s)
{
    *(float4 *)d = *(const float4 *)s;
}
__device__ inline void copy4(Addr d, const float *s)
{
    *(float *)d = *s;
}
__device__ inline void copy4z(Addr d, const float *s, bool ok)
{
    *(float *)d = ok ? *s : 0.f;
}
__device__ inline void commit()
{
}
template <int n> __device__ inline void await()
{
}
#endif

// Four warps, two by two. A thread owns TM x TN sums and a block 8 TM x 16 TN.
__device__ __forceinline__ int own_row(int tm)
{
    int t = threadIdx.x;
    return (t >> 6) * tm * 4 + ((t >> 1 & 1) | (t >> 3 & 2)) * 4;
}
__device__ __forceinline__ int own_col(int tn)
{
    int t = threadIdx.x;
    return (t >> 5 & 1) * tn * 8 + ((t & 1) | (t >> 1 & 6)) * 4;
}

template <int n, int step> __device__ __forceinline__ void fragment(float (&f)[n], const float *p)
{
#pragma unroll
    for (int i = 0; i < n / 4; i++) {
        float4 v = *(const float4 *)(p + i * step);
        f[4 * i] = v.x, f[4 * i + 1] = v.y, f[4 * i + 2] = v.z, f[4 * i + 3] = v.w;
    }
}

// Sums slices of depth 16 through a ring of S shared stages.
template <int TM, int TN, int S, class LA, class LB>
__device__ __forceinline__ void product(float (&acc)[TM][TN], LA &la, LB &lb, int slices)
{
    extern __shared__ float4 ring[];
    float *sm = (float *)ring;
    constexpr int PA = TM * 8 + 4, PB = TN * 16 + 4, ST = 16 * (PA + PB);
    const Addr base = addr_of(sm);
#pragma unroll
    for (int s = 0; s < S - 1; s++) {
        if (s < slices) {
            la.next(base + s * ST * 4);
            lb.next(base + (s * ST + 16 * PA) * 4);
        }
        commit();
    }
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++)
            acc[i][j] = 0;
    const float *a0 = sm + own_row(TM), *b0 = sm + 16 * PA + own_col(TN);
    const float *pa = a0, *pb = b0;
    float fa[2][TM], fb[2][TN];
    await<S - 2>();
    __syncthreads();
    fragment<TM, 16>(fa[0], pa);
    fragment<TN, 32>(fb[0], pb);
    int rd = 0, wr = (S - 1) * ST;
#pragma unroll 1
    for (int left = slices; left > 0; left--) {
        if (left >= S) {
            la.next(base + wr * 4);
            lb.next(base + (wr + 16 * PA) * 4);
        }
        commit();
        wr = rd;
        rd = rd == (S - 1) * ST ? 0 : rd + ST;
#pragma unroll 1
        for (int c = 16 / UNROLL - 1; c >= 0; c--) {
#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                if (u == UNROLL - 1) {
                    pa += UNROLL * PA, pb += UNROLL * PB;
                    if (c == 0) {
                        await<S - 2>();
                        __syncthreads();
                        pa = a0 + rd, pb = b0 + rd;
                    }
                }
                fragment<TM, 16>(fa[(u + 1) & 1], pa + (u + 1) % UNROLL * PA);
                fragment<TN, 32>(fb[(u + 1) & 1], pb + (u + 1) % UNROLL * PB);
#pragma unroll
                for (int e = 0; e < TM * TN; e++) {
                    constexpr int inner = ORDER ? TM : TN;
                    int g = e / inner, h = g & 1 ? inner - 1 - e % inner : e % inner;
                    int i = ORDER ? h : g, j = ORDER ? g : h;
                    acc[i][j] = fmaf(fa[u & 1][i], fb[u & 1][j], acc[i][j]);
                }
            }
        }
    }
}

// Calls put(row, column, four sums) for the thread's part of the tile.
template <int TM, int TN, class F>
__device__ __forceinline__ void emit(float (&acc)[TM][TN], float scale, F put)
{
    int r = own_row(TM), c = own_col(TN);
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j += 4)
            put(r + i / 4 * 16 + i % 4, c + j * 8,
                make_float4(acc[i][j] * scale, acc[i][j + 1] * scale, acc[i][j + 2] * scale,
                            acc[i][j + 3] * scale));
}

// Loads W-wide slices of a matrix stored as [depth][width].
template <int W> struct Straight {
    static constexpr int R = 512 / W;
    const float *p;
    int ld, off;
    __device__ __forceinline__ Straight(const float *m, int ld_, int first, int k0) : ld(ld_)
    {
        int r = threadIdx.x / (W / 4), c = threadIdx.x % (W / 4) * 4;
        p = m + (size_t)(k0 + r) * ld + first + c;
        off = (r * (W + 4) + c) * 4;
    }
    __device__ __forceinline__ void next(Addr d)
    {
#pragma unroll
        for (int i = 0; i < 16 / R; i++, p += R * ld)
            copy16(d + off + i * R * (W + 4) * 4, p);
    }
};

// Loads slices with any strides, with zeros beyond the edges.
template <int W> struct Guarded {
    const float *m;
    size_t sw, sk;
    int first, width, k, depth;
    __device__ __forceinline__ void next(Addr d)
    {
#pragma unroll
        for (int i = 0; i < W / 8; i++) {
            int e = i * 128 + threadIdx.x;
            int w = sk == 1 ? e / 16 : e % W, z = sk == 1 ? e % 16 : e / W;
            bool ok = first + w < width && k + z < depth;
            copy4z(d + (z * (W + 4) + w) * 4, ok ? m + (first + w) * sw + (k + z) * sk : m, ok);
        }
        k += 16;
    }
};

// Any size. B's strides are bn along the columns of C and bk along the depth.
__global__ void __launch_bounds__(128)
    general(const float *A, const float *B, float *C, int M, int N, int K, int bn, int bk)
{
    int nt = (N + 63) / 64, m0 = blockIdx.x / nt * 64, n0 = blockIdx.x % nt * 64;
    Guarded<64> la{A, (size_t)K, 1, m0, M, 0, K}, lb{B, (size_t)bn, (size_t)bk, n0, N, 0, K};
    float acc[8][4];
    product<8, 4, 3>(acc, la, lb, (K + 15) / 16);
    emit(acc, 1.f, [&](int r, int c, float4 s) {
        r += m0, c += n0;
        if (r >= M)
            return;
        float *p = C + (size_t)r * N + c;
        if (c < N)
            p[0] = s.x;
        if (c + 1 < N)
            p[1] = s.y;
        if (c + 2 < N)
            p[2] = s.z;
        if (c + 3 < N)
            p[3] = s.w;
    });
}

// Strassen's seven factors of a 2 x 2 left or right operand.
template <bool right>
__device__ __forceinline__ void seven(float (&f)[7], float a, float b, float c, float d)
{
    f[0] = a + d;
    if (right)
        f[1] = a, f[2] = b - d, f[3] = c - a, f[4] = d, f[5] = a + b, f[6] = c + d;
    else
        f[1] = c + d, f[2] = a, f[3] = d, f[4] = a + b, f[5] = c - a, f[6] = b - d;
}

// Writes the 49 factors of a 4 x 4 operand, one to each plane.
template <bool right>
__device__ __forceinline__ void spread(float (&x)[4][4], float *out, size_t plane)
{
    float y[4][7];
#pragma unroll
    for (int e = 0; e < 4; e++) {
        int i = e / 2, j = e % 2;
        seven<right>(y[e], x[i][j], x[i][j + 2], x[i + 2][j], x[i + 2][j + 2]);
    }
#pragma unroll
    for (int s = 0; s < 7; s++) {
        float f[7];
        seven<right>(f, y[0][s], y[1][s], y[2][s], y[3][s]);
#pragma unroll
        for (int t = 0; t < 7; t++, out += plane)
            *out = f[t];
    }
}

__device__ __forceinline__ void four(float (&m)[7], float &a, float &b, float &c, float &d)
{
    a = m[0] + m[3] - m[4] + m[6], b = m[2] + m[4], c = m[1] + m[3], d = m[0] - m[1] + m[2] + m[5];
}

// Turns 49 products into the 4 x 4 result.
__device__ __forceinline__ void gather(float (&x)[4][4], const float *__restrict__ in, size_t plane)
{
    float m[7][7], y[4][7];
#pragma unroll
    for (int e = 0; e < 49; e++)
        m[e / 7][e % 7] = __ldcs(in + e * plane);
#pragma unroll
    for (int s = 0; s < 7; s++)
        four(m[s], y[0][s], y[1][s], y[2][s], y[3][s]);
#pragma unroll
    for (int e = 0; e < 4; e++) {
        int i = e / 2, j = e % 2;
        four(y[e], x[i][j], x[i][j + 2], x[i + 2][j], x[i + 2][j + 2]);
    }
}

// Factors of a right operand [4 h][4 w] into [49][h][w]; e is the position within a plane.
__device__ __forceinline__ void pack_straight(const float *__restrict__ src, float *out, int h,
                                              int w, unsigned e)
{
    const float *p = src + (size_t)(e / w) * 4 * w + e % w;
    float x[4][4];
#pragma unroll
    for (int i = 0; i < 16; i++)
        x[i / 4][i % 4] = __ldcs(p + (size_t)(i / 4) * h * 4 * w + i % 4 * w);
    spread<true>(x, out + e, (size_t)h * w);
}

// Factors of an operand stored as [4 h][4 w] into [49][w][h]; 512 threads take 32 x 16 positions.
template <bool right>
__device__ __forceinline__ void pack_turned(const float *__restrict__ src, float *out, int h, int w,
                                            int block, float (*tile)[16][34])
{
    int t = threadIdx.x, r0 = block / (w / 16) * 32, c0 = block % (w / 16) * 16;
    const float *p = src + (size_t)(r0 + t / 16) * 4 * w + c0 + t % 16;
    float x[4][4];
#pragma unroll
    for (int i = 0; i < 16; i++)
        x[i / 4][i % 4] = __ldg(p + (size_t)(i / 4) * h * 4 * w + i % 4 * w);
#pragma unroll
    for (int i = 0; i < 16; i++)
        tile[i][t % 16][t / 16] = x[i / 4][i % 4];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 16; i++)
        x[right ? i % 4 : i / 4][right ? i / 4 : i % 4] = tile[i][t / 32][t % 32];
    spread<right>(x, out + (size_t)(c0 + t / 32) * h + r0 + t % 32, (size_t)h * w);
}

__global__ void __launch_bounds__(256, 3)
    combine(const float *__restrict__ in, float *__restrict__ o, int h, int w)
{
    unsigned e = (gridDim.x - 1 - blockIdx.x) * 256 + threadIdx.x;
    float x[4][4];
    gather(x, in + e, (size_t)h * w);
    float *p = o + (size_t)(e / w) * 4 * w + e % w;
#pragma unroll
    for (int i = 0; i < 16; i++)
        p[(size_t)(i / 4) * h * 4 * w + i % 4 * w] = x[i / 4][i % 4];
}

// Loads W-wide slices of a matrix stored as [width][depth], turning them on the way.
template <int W> struct Turned {
    const float *p;
    int ld, off;
    __device__ __forceinline__ Turned(const float *m, int ld_, int first, int k0) : ld(ld_)
    {
        int r = threadIdx.x / 8, c = threadIdx.x % 8;
        p = m + (size_t)(first + r) * ld + k0 + c;
        off = (c * (W + 4) + r) * 4;
    }
    __device__ __forceinline__ void next(Addr d)
    {
        const float *s = p;
#pragma unroll
        for (int i = 0; i < W / 16; i++, s += 16 * ld) {
            copy4(d + off + i * 64, s);
            copy4(d + off + i * 64 + 32 * (W + 4), s + 8);
        }
        p += 16;
    }
};

template <int W, bool turned> struct Pick {
    typedef Straight<W> type;
};
template <int W> struct Pick<W, true> {
    typedef Turned<W> type;
};

__device__ __forceinline__ void add4(float *p, float4 s)
{
#ifdef __CUDACC_RTC__
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(p), "f"(s.x), "f"(s.y),
                 "f"(s.z), "f"(s.w)
                 : "memory");
#else
    atomicAdd(p, s.x), atomicAdd(p + 1, s.y), atomicAdd(p + 2, s.z), atomicAdd(p + 3, s.w);
#endif
}

// Modes 0 and 1: the 49 products of scores and of results. Modes 2 and 3: the same two, split along
// the depth.
template <int TM, int blocks, int mode>
__global__ void __launch_bounds__(128, TM == 16 ? 2 : blocks)
    tiles(const float *A, const float *B, float *C, int m, int n, int k, float scale)
{
    size_t z = blockIdx.z;
    int m0 = blockIdx.y * TM * 8, n0 = blockIdx.x * 128, from = 0, to = k / 16;
    if (mode < 2)
        A += z * m * k, B += z * n * k;
    else
        from = to * blockIdx.z / gridDim.z, to = to * (blockIdx.z + 1) / gridDim.z;
    typename Pick<TM * 8, mode != 0>::type la(A, mode ? k : m, m0, from * 16);
    typename Pick<128, mode == 2>::type lb(B, mode == 2 ? k : n, n0, from * 16);
    float acc[TM][8];
    product<TM, 8, 4>(acc, la, lb, to - from);
    float *p = C + ((mode == 3 ? 0 : z) * m + m0) * n + n0;
    emit(acc, scale, [&](int r, int c, float4 s) {
        if (mode == 3)
            add4(p + (size_t)r * n + c, s);
        else
            *(float4 *)(p + (size_t)r * n + c) = s;
    });
}

__global__ void __launch_bounds__(512, 2)
    pack(const float *Q, const float *K, float *fa, float *fb, int m, int n, int k)
{
    __shared__ float tile[16][16][34];
    int first = (n / 32) * (k / 16), b = blockIdx.x;
    if (b < first)
        pack_turned<true>(K, fb, n, k, b, tile);
    else
        pack_turned<false>(Q, fa, m, k, b - first, tile);
}

// Gives every thread the block's maximum or sum of each of n values.
template <bool top, int n> __device__ __forceinline__ void reduce(float (&x)[n], float (*part)[32])
{
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int pass = 0; pass < 2; pass++) {
#pragma unroll
        for (int i = 0; i < n; i++) {
            if (pass)
                x[i] = lane < blockDim.x / 32 ? part[i][lane] : top ? -3.4e38f : 0.f;
#pragma unroll
            for (int s = 16; s; s /= 2) {
                float y = __shfl_xor_sync(~0u, x[i], s);
                x[i] = top ? fmaxf(x[i], y) : x[i] + y;
            }
            if (!pass && !lane)
                part[i][threadIdx.x / 32] = x[i];
        }
        if (!pass)
            __syncthreads();
    }
}

// The first m blocks finish four rows of scores, take their softmax and write its factors. The rest
// factor V.
__global__ void __launch_bounds__(512, 2)
    middle(const float *fc, const float *V, float *fa, float *fb, int m, int k, int n, float scale)
{
    __shared__ float part[8][32];
    if (blockIdx.x >= m) {
        pack_straight(V, fb, k, n, (blockIdx.x - m) * k + threadIdx.x);
        return;
    }
    size_t e = (size_t)blockIdx.x * k + threadIdx.x;
    float x[4][4], r[4];
    gather(x, fc + e, (size_t)m * k);
#pragma unroll
    for (int i = 0; i < 4; i++)
        r[i] = fmaxf(fmaxf(x[i][0], x[i][1]), fmaxf(x[i][2], x[i][3]));
    reduce<true>(r, part);
#pragma unroll
    for (int i = 0; i < 4; i++) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            x[i][j] = expf((x[i][j] - r[i]) * scale);
        r[i] = x[i][0] + x[i][1] + x[i][2] + x[i][3];
    }
    reduce<false>(r, part + 4);
#pragma unroll
    for (int i = 0; i < 16; i++)
        x[i / 4][i % 4] *= 1.f / r[i / 4];
    spread<false>(x, fa + e, (size_t)m * k);
}

// Adds up to eight partial scores, leaves the softmax in the first, and clears the row of o.
__global__ void __launch_bounds__(256)
    softmax(float *w, float *o, int q, int k, int v, int parts, float scale)
{
    __shared__ float part[2][32];
    float *row = w + (size_t)blockIdx.x * k;
    size_t plane = (size_t)q * k;
    auto score = [&](int i) {
        float s = 0;
#pragma unroll
        for (int p = 0; p < 8; p++)
            s += p < parts ? row[p * plane + i] : 0.f;
        return s;
    };
    float x[8], top[1] = {-3.4e38f}, sum[1] = {0};
    int t = threadIdx.x;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        x[j] = t + j * 256 < k ? score(t + j * 256) : -3.4e38f;
        top[0] = fmaxf(top[0], x[j]);
    }
    for (int i = t + 2048; i < k; i += 256)
        top[0] = fmaxf(top[0], row[i] = score(i));
    for (int i = t; i < v; i += 256)
        o[(size_t)blockIdx.x * v + i] = 0;
    reduce<true>(top, part);
#pragma unroll
    for (int j = 0; j < 8; j++)
        sum[0] += x[j] = t + j * 256 < k ? expf((x[j] - top[0]) * scale) : 0.f;
    for (int i = t + 2048; i < k; i += 256)
        sum[0] += row[i] = expf((row[i] - top[0]) * scale);
    reduce<false>(sum, part + 1);
    float inverse = 1.f / sum[0];
#pragma unroll
    for (int j = 0; j < 8; j++)
        if (t + j * 256 < k)
            row[t + j * 256] = x[j] * inverse;
    for (int i = t + 2048; i < k; i += 256)
        row[i] *= inverse;
}
