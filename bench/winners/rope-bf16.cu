// 16-byte accesses, with the hardware's exp2, sine and cosine computed while the loads are in
// flight.
//@ tune BIG = 4, 2, 8, 1
//@ tune BLOCK = 128, 256, 512
//@ tune MID = 2, 1, 4
//@ tune HINT = 1, 0
//@ launch turn<1><<<dim3(cdiv(D / 8, 128), M), min(128, D / 8)>>>(o, x, D / 8, base, 128) if D % 8 == 0 && M <= 4096 && (M * D <= 262144 || M % 8 != 0)
//@ launch turn<MID><<<dim3(cdiv(D / 8, BLOCK), M / MID), min(BLOCK, D / 8)>>>(o, x, D / 8, base, BLOCK) if D % 8 == 0 && M <= 4096 && M % 8 == 0 && M * D > 262144 && M * D <= 1048576
//@ launch turn<BIG><<<dim3(cdiv(D / 8, BLOCK), M / BIG), min(BLOCK, D / 8)>>>(o, x, D / 8, base, BLOCK) if D % 8 == 0 && M <= 4096 && M % 8 == 0 && M * D > 1048576
//@ launch general<<<dim3(cdiv(D / 2, 128), min(M, 1024)), 128>>>(o, x, M, D, base) if D % 8 != 0 || M > 4096
#include <cuda_bf16.h>
using T = __nv_bfloat16;

__device__ __forceinline__ float power2(float v)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__device__ __forceinline__ float logarithm2(float v)
{
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__device__ __forceinline__ float reciprocal(float v)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__device__ __forceinline__ unsigned rotate(unsigned w, float sine, float cosine)
{
    float even = __uint_as_float(w << 16), odd = __uint_as_float(w & 0xffff0000u);
    __nv_bfloat162 r =
        __floats2bfloat162_rn(even * cosine - odd * sine, even * sine + odd * cosine);
    return *reinterpret_cast<unsigned *>(&r);
}

// A thread turns four pairs in Rows rows. A row has `width` vectors, and a block takes `span` of
// them.
template <int Rows>
__global__ void __launch_bounds__(BLOCK, 1) turn(T *o, const T *x, int width, float base, int span)
{
    unsigned column = blockIdx.x * span + threadIdx.x, row = blockIdx.y * Rows;
    if (column >= (unsigned)width)
        return;
    unsigned first = row * width + column;
    uint4 v[Rows];
#pragma unroll
    for (int r = 0; r < Rows; r++) {
        const uint4 *p = reinterpret_cast<const uint4 *>(x) + (first + r * width);
        v[r] = HINT ? __ldcs(p) : __ldg(p);
    }

    float slope = -0.25f * logarithm2(base) * reciprocal((float)width);
    float pair = (float)(4 * column), position = (float)row;
    float sine[Rows][4], cosine[Rows][4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        float frequency = power2((pair + k) * slope);
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            float angle = (position + r) * frequency;
            sine[r][k] = __sinf(angle);
            cosine[r][k] = __cosf(angle);
        }
    }
#pragma unroll
    for (int r = 0; r < Rows; r++) {
        uint4 w = make_uint4(
            rotate(v[r].x, sine[r][0], cosine[r][0]), rotate(v[r].y, sine[r][1], cosine[r][1]),
            rotate(v[r].z, sine[r][2], cosine[r][2]), rotate(v[r].w, sine[r][3], cosine[r][3]));
        uint4 *p = reinterpret_cast<uint4 *>(o) + (first + r * width);
        if (HINT)
            __stcs(p, w);
        else
            *p = w;
    }
}

// Any shape. The angle is reduced in double precision, so far rows stay accurate.
__global__ void __launch_bounds__(128)
    general(T *__restrict__ o, const T *__restrict__ x, int M, int D, float base)
{
    int pair = blockIdx.x * 128 + threadIdx.x;
    if (pair >= D / 2)
        return;
    double rate = pow((double)base, -2.0 * pair / D) * 0.15915494309189535;
    for (size_t row = blockIdx.y; row < M; row += gridDim.y) {
        double turns = row * rate;
        float angle = (float)(turns - rint(turns)) * 6.2831853f;
        size_t i = row * (D / 2) + pair;
        reinterpret_cast<unsigned *>(o)[i] =
            rotate(reinterpret_cast<const unsigned *>(x)[i], __sinf(angle), __cosf(angle));
    }
}
