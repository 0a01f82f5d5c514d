// 4x4 patches turned in registers, a swizzled shared tile, and blocks ordered along the output's
// rows.
//@ tune GROUP = 128, 32, 8
//@ tune TN = 64, 128
//@ tune TM = 128, 64, 32
//@ tune LOAD = 0, 1, 2
//@ tune STORE = 0, 1
//@ require TM * TN <= 8192
//@ launch turn_vector<<<dim3(min(GROUP * 64 / TM, cdiv(M, TM)), cdiv(N, TN), cdiv(M, GROUP * 64)), TM * TN / 16>>>(A, o, M, N) if M % 4 == 0 && N % 4 == 0 && max(M, N) <= 2000000
//@ launch turn_any<<<cdiv(M, 32) * cdiv(N, 32), 256>>>(A, o, M, N, cdiv(N, 32)) if M % 4 != 0 || N % 4 != 0 || max(M, N) > 2000000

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

__global__ void __launch_bounds__(TM *TN / 16)
    turn_vector(const float *__restrict__ A, float *__restrict__ o, int M, int N)
{
    __shared__ float4 tile[TN][TM / 4];
    int top = (blockIdx.z * gridDim.x + blockIdx.x) * TM, left = blockIdx.y * TN;
    int c = threadIdx.x % (TN / 4), r = threadIdx.x / (TN / 4);
    if (top + 4 * r < M && left + 4 * c < N) {
        const float *in = A + (size_t)(top + 4 * r) * N + left + 4 * c;
        float4 v[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            v[k] = load4(reinterpret_cast<const float4 *>(in + (size_t)k * N));
        int slot = r ^ (c & 7);
        tile[4 * c + 0][slot] = make_float4(v[0].x, v[1].x, v[2].x, v[3].x);
        tile[4 * c + 1][slot] = make_float4(v[0].y, v[1].y, v[2].y, v[3].y);
        tile[4 * c + 2][slot] = make_float4(v[0].z, v[1].z, v[2].z, v[3].z);
        tile[4 * c + 3][slot] = make_float4(v[0].w, v[1].w, v[2].w, v[3].w);
    }
    __syncthreads();
    int q = threadIdx.x % (TM / 4), n = threadIdx.x / (TM / 4);
    if (top + 4 * q < M && left + 4 * n < N) {
        float *out = o + (size_t)(left + 4 * n) * M + top + 4 * q;
#pragma unroll
        for (int k = 0; k < 4; k++)
            store4(reinterpret_cast<float4 *>(out + (size_t)k * M), tile[4 * n + k][q ^ (n & 7)]);
    }
}

__global__ void turn_any(const float *__restrict__ A, float *__restrict__ o, int M, int N,
                         int across)
{
    __shared__ float tile[32][33];
    size_t top = (size_t)(blockIdx.x / across) * 32, left = (size_t)(blockIdx.x % across) * 32;
    int lane = threadIdx.x % 32;
    for (int i = threadIdx.x / 32; i < 32; i += 8)
        if (top + i < M && left + lane < N)
            tile[i][lane] = A[(top + i) * N + left + lane];
    __syncthreads();
    for (int i = threadIdx.x / 32; i < 32; i += 8)
        if (left + i < N && top + lane < M)
            o[(left + i) * M + top + lane] = tile[lane][i];
}
