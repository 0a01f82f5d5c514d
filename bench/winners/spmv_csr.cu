// Eight lanes for each row load its likely place while the offsets and x are still on their way.
//@ tune BLOCK = 512, 256, 1024
//@ tune SPLIT = 16384, 8192, 4096, 32768
//@ launch spmv_fast<1><<<cdiv(R, BLOCK / 8), BLOCK>>>(R, C, A.nnz, A.nnz * 65536 / R, v, col, off, x, o) if C <= 2048 && C % 4 == 0 && R <= SPLIT
//@ launch spmv_fast<2><<<cdiv(R, BLOCK / 4), BLOCK>>>(R, C, A.nnz, A.nnz * 65536 / R, v, col, off, x, o) if C <= 2048 && C % 4 == 0 && R > SPLIT && R <= 2 * SPLIT
//@ launch spmv_fast<4><<<cdiv(R, BLOCK / 2), BLOCK>>>(R, C, A.nnz, A.nnz * 65536 / R, v, col, off, x, o) if C <= 2048 && C % 4 == 0 && R > 2 * SPLIT
//@ launch spmv_any<<<cdiv(R, 32), 256>>>(R, v, col, off, x, o) if C > 2048 || C % 4 != 0

__device__ __forceinline__ float sum8(float s)
{
    s += __shfl_xor_sync(0xffffffffu, s, 4);
    s += __shfl_xor_sync(0xffffffffu, s, 2);
    return s + __shfl_xor_sync(0xffffffffu, s, 1);
}

// `mean` is the mean row length, with 16 bits of fraction.
template <int U>
__global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)
    spmv_fast(int R, int C, int nnz, unsigned mean, const float *__restrict__ v,
              const int *__restrict__ col, const int *__restrict__ off, const float *__restrict__ x,
              float *__restrict__ o)
{
    __shared__ float4 staged[512];
    const float *xs = reinterpret_cast<const float *>(staged);
    constexpr int XQ = (512 + BLOCK - 1) / BLOCK;
    const int t = threadIdx.x, lane = t & 7;
    const int first = blockIdx.x * (BLOCK / 8 * U) + (t >> 5) * (4 * U) + ((t >> 3) & 3);
    const int whole = nnz & ~3;

    float4 xq[XQ];
#pragma unroll
    for (int j = 0; j < XQ; j++) {
        xq[j] = make_float4(0, 0, 0, 0);
        if ((t + j * BLOCK) * 4 < C)
            xq[j] = reinterpret_cast<const float4 *>(x)[t + j * BLOCK];
    }

    int s[U], e[U], base[U];
    int4 c[U];
    float4 a[U];
#pragma unroll
    for (int u = 0; u < U; u++) {
        int r = min(first + 4 * u, R - 1);
        s[u] = __ldg(off + r);
        e[u] = __ldg(off + r + 1);
        base[u] = max((int)(((unsigned long long)(unsigned)r * mean) >> 16) - 2, 0) & ~3;
        int p = base[u] + 4 * lane;
        c[u] = make_int4(0, 0, 0, 0);
        a[u] = make_float4(0, 0, 0, 0);
        if (p < whole) {
            c[u] = __ldg(reinterpret_cast<const int4 *>(col + p));
            a[u] = __ldg(reinterpret_cast<const float4 *>(v + p));
        }
    }
    // The matrix's last entries, which fill no whole vector.
    const int last = whole + lane;
    int last_c = 0;
    float last_v = 0;
    if (last < nnz) {
        last_c = __ldg(col + last);
        last_v = __ldg(v + last);
    }

#pragma unroll
    for (int j = 0; j < XQ; j++)
        if (t + j * BLOCK < 512)
            staged[t + j * BLOCK] = xq[j];
    __syncthreads();

    bool missed = false;
#pragma unroll
    for (int u = 0; u < U; u++)
        missed |= s[u] < base[u] || e[u] > base[u] + 32;

    float sum[U];
#pragma unroll
    for (int u = 0; u < U; u++)
        sum[u] = 0;

    if (__builtin_expect(missed, 0)) {
        // Load again from the true places, and sum what lies beyond 32 entries.
#pragma unroll
        for (int u = 0; u < U; u++) {
            base[u] = s[u] & ~3;
            int p = base[u] + 4 * lane;
            if (p < whole) {
                c[u] = __ldg(reinterpret_cast<const int4 *>(col + p));
                a[u] = __ldg(reinterpret_cast<const float4 *>(v + p));
            }
        }
#pragma unroll
        for (int u = 0; u < U; u++) {
#pragma unroll 1
            for (int i = base[u] + 32 + lane; i < min(e[u], whole); i += 8)
                sum[u] += v[i] * xs[col[i]];
        }
    }

    float mine = 0;
#pragma unroll
    for (int u = 0; u < U; u++) {
        unsigned length = max(min(e[u], whole) - s[u], 0);
        unsigned d = base[u] + 4 * lane - s[u];
        float x0 = d < length ? xs[c[u].x] : 0.f;
        float x1 = d + 1 < length ? xs[c[u].y] : 0.f;
        float x2 = d + 2 < length ? xs[c[u].z] : 0.f;
        float x3 = d + 3 < length ? xs[c[u].w] : 0.f;
        float x4 = last >= s[u] && last < e[u] ? xs[last_c] : 0.f;
        sum[u] += a[u].x * x0 + a[u].y * x1 + a[u].z * x2 + a[u].w * x3 + last_v * x4;
    }
    // The lanes share out the rows as they add up.
    if constexpr (U == 1) {
        mine = sum8(sum[0]);
    } else {
        const bool odd = lane & 1;
        mine = (odd ? sum[1] : sum[0]) + __shfl_xor_sync(0xffffffffu, odd ? sum[0] : sum[1], 1);
        float other = mine;
        if constexpr (U == 4)
            other =
                (odd ? sum[3] : sum[2]) + __shfl_xor_sync(0xffffffffu, odd ? sum[2] : sum[3], 1);
        const bool upper = lane & 2;
        mine = (upper ? other : mine) + __shfl_xor_sync(0xffffffffu, upper ? mine : other, 2);
        mine += __shfl_xor_sync(0xffffffffu, mine, 4);
    }
    if (lane < U && first + 4 * lane < R)
        o[first + 4 * lane] = mine;
}

__global__ void spmv_any(int R, const float *__restrict__ v, const int *__restrict__ col,
                         const int *__restrict__ off, const float *__restrict__ x,
                         float *__restrict__ o)
{
    int r = blockIdx.x * 32 + (threadIdx.x >> 3), lane = threadIdx.x & 7;
    float sum = 0;
    if (r < R)
        for (int i = off[r] + lane, e = off[r + 1]; i < e; i += 8)
            sum += v[i] * x[col[i]];
    sum = sum8(sum);
    if (r < R && lane == 0)
        o[r] = sum;
}
