// A pipelined float32 product that turns both operands as it copies them to shared memory.
//@ tune ROWS16 = 8, 16
//@ tune ROWS8 = 8, 16
//@ tune UNROLL = 8, 16, 4
//@ tune ORDER = 1, 0
//@ launch fast<ROWS16, 8, 16><<<dim3(a * b / (8 * ROWS16), c / 128), 128, 192 * (8 * ROWS16 + 136)>>>(A, B, o, b, c, x, 1) if ((y == 16 || (y == 8 && x % 2 == 0)) && b % 128 == 0 && c % 64 == 0) && c % 128 == 0 && y == 16
//@ launch fast<ROWS8, 8, 8><<<dim3(a * b / (8 * ROWS8), c / 128), 128, 192 * (8 * ROWS8 + 136)>>>(A, B, o, b, c, x, 1) if ((y == 16 || (y == 8 && x % 2 == 0)) && b % 128 == 0 && c % 64 == 0) && c % 128 == 0 && y == 8
//@ launch fast<8, 4, 16><<<dim3(a * b / 64, c / 64), 128, 34816>>>(A, B, o, b, c, x, 1) if ((y == 16 || (y == 8 && x % 2 == 0)) && b % 128 == 0 && c % 64 == 0) && c % 128 != 0 && y == 16
//@ launch fast<8, 4, 8><<<dim3(a * b / 64, c / 64), 128, 34816>>>(A, B, o, b, c, x, 1) if ((y == 16 || (y == 8 && x % 2 == 0)) && b % 128 == 0 && c % 64 == 0) && c % 128 != 0 && y == 8
//@ launch general<<<cdiv(a * b, 32) * cdiv(c, 64), 128, 39936>>>(A, B, o, a * b, b, c, x, y) if !((y == 16 || (y == 8 && x % 2 == 0)) && b % 128 == 0 && c % 64 == 0)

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

// Loads W rows of an operand stored as [p][rows][Y].
template <int W, int Y> struct Turned {
    const float *p;
    size_t plane;
    int off;
    __device__ __forceinline__ Turned(const float *m, int rows) : plane((size_t)rows * Y)
    {
        int r = threadIdx.x / 8, c = threadIdx.x % 8;
        p = m + r * Y + c;
        off = (c * (W + 4) + r) * 4;
    }
    __device__ __forceinline__ void next(Addr d)
    {
        const float *s = Y == 16 ? p + 8 : p + plane;
#pragma unroll
        for (int i = 0; i < W / 16; i++)
            copy4(d + off + i * 64, p + i * 16 * Y);
#pragma unroll
        for (int i = 0; i < W / 16; i++)
            copy4(d + off + i * 64 + 32 * (W + 4), s + i * 16 * Y);
        p += plane * (16 / Y);
    }
};

template <int TM, int TN, int Y>
__global__ void __launch_bounds__(128, TM == 16 ? 2 : 4)
    fast(const float *A, const float *B, float *o, int b, int c, int x, float scale)
{
    unsigned per = b / (TM * 8), i = blockIdx.x / per, j = blockIdx.x % per * TM * 8,
             n0 = blockIdx.y * TN * 16;
    Turned<TM * 8, Y> la(A + ((size_t)i * x * b + j) * Y, b);
    Turned<TN * 16, Y> lb(B + (size_t)n0 * Y, c);
    float acc[TM][TN];
    product<TM, TN, TN == 4 ? 4 : 3>(acc, la, lb, x * Y / 16);
    float *p = o + (size_t)blockIdx.x * TM * 8 * c + n0;
    emit(acc, scale, [&](int r, int n, float4 s) { *(float4 *)(p + (size_t)r * c + n) = s; });
}

// Loads W rows of an operand stored as [group][x][rows][y], with zeros beyond the depth.
template <int W> struct Guarded {
    const float *row[W / 8];
    size_t plane;
    int p, q, dp, dq, x, y;
    __device__ __forceinline__ Guarded(const float *m, int first, int total, int rows, int x_,
                                       int y_)
        : x(x_), y(y_)
    {
        plane = (size_t)rows * y;
        p = threadIdx.x % 16 / y, q = threadIdx.x % 16 % y, dp = 16 / y, dq = 16 % y;
#pragma unroll
        for (int i = 0; i < W / 8; i++) {
            unsigned r = min(first + i * 8 + (int)threadIdx.x / 16, total - 1);
            row[i] = total == rows ? m + (size_t)r * y
                                   : m + (size_t)(r / rows) * x * plane + (size_t)(r % rows) * y;
        }
    }
    __device__ __forceinline__ void next(Addr d)
    {
        size_t at = p < x ? p * plane + q : 0;
#pragma unroll
        for (int i = 0; i < W / 8; i++)
            copy4z(d + (threadIdx.x % 16 * (W + 4) + i * 8 + threadIdx.x / 16) * 4, row[i] + at,
                   p < x);
        p += dp, q += dq;
        if (q >= y)
            q -= y, p++;
    }
};

__global__ void __launch_bounds__(128)
    general(const float *A, const float *B, float *o, int m, int b, int c, int x, int y)
{
    int nt = (c + 63) / 64, m0 = blockIdx.x / nt * 32, n0 = blockIdx.x % nt * 64;
    Guarded<32> la(A, m0, m, b, x, y);
    Guarded<64> lb(B, n0, c, c, x, y);
    float acc[4][4];
    product<4, 4, 6>(acc, la, lb, (x * y + 15) / 16);
    emit(acc, 1.f, [&](int r, int n, float4 s) {
        r += m0, n += n0;
        if (r >= m)
            return;
        float *p = o + (size_t)r * c + n;
        if (n < c)
            p[0] = s.x;
        if (n + 1 < c)
            p[1] = s.y;
        if (n + 2 < c)
            p[2] = s.z;
        if (n + 3 < c)
            p[3] = s.w;
    });
}
