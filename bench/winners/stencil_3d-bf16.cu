// Each thread loads a small brick of 16-byte vectors at once, and gets its z neighbours by
// shuffles.
//@ tune PLANES = 4, 2, 8
//@ tune ROWS = 1, 2
//@ tune BLOCK = 256, 128, 512
//@ tune MID = 1, 2, 4
//@ tune STREAM = 0, 1
//@ require PLANES * ROWS <= 8
//@ launch packed<1, 1><<<dim3(cdiv(Y, 1 * (BLOCK * 8 / Z)), cdiv(X, 1)), dim3(Z / 8, BLOCK * 8 / Z)>>>(o, u, r, X, Y, Z / 8) if (Z == 8 || Z == 16 || Z == 32 || Z == 64 || Z == 128 || Z == 256) && X <= 65535 && Y <= 65535 && X * Y * Z < 2000000000 && X * Y * Z <= 524288
//@ launch packed<MID, 1><<<dim3(cdiv(Y, 1 * (BLOCK * 8 / Z)), cdiv(X, MID)), dim3(Z / 8, BLOCK * 8 / Z)>>>(o, u, r, X, Y, Z / 8) if (Z == 8 || Z == 16 || Z == 32 || Z == 64 || Z == 128 || Z == 256) && X <= 65535 && Y <= 65535 && X * Y * Z < 2000000000 && X * Y * Z > 524288 && X * Y * Z <= 2097152
//@ launch packed<PLANES, ROWS><<<dim3(cdiv(Y, ROWS * (BLOCK * 8 / Z)), cdiv(X, PLANES)), dim3(Z / 8, BLOCK * 8 / Z)>>>(o, u, r, X, Y, Z / 8) if (Z == 8 || Z == 16 || Z == 32 || Z == 64 || Z == 128 || Z == 256) && X <= 65535 && Y <= 65535 && X * Y * Z < 2000000000 && X * Y * Z > 2097152
//@ launch plain<<<cdiv(X * Y * Z, 256), 256>>>(o, u, r, X, Y, Z) if !((Z == 8 || Z == 16 || Z == 32 || Z == 64 || Z == 128 || Z == 256) && X <= 65535 && Y <= 65535 && X * Y * Z < 2000000000)
#include <cuda_bf16.h>
using T = __nv_bfloat16;

__device__ __forceinline__ unsigned add2(unsigned a, unsigned b)
{
    __nv_bfloat162 x, y;
    memcpy(&x, &a, 4);
    memcpy(&y, &b, 4);
    x = __hadd2(x, y);
    memcpy(&a, &x, 4);
    return a;
}

// Two outputs: the neighbours are added as pairs, and the update is made in float.
__device__ __forceinline__ unsigned update(unsigned c, unsigned z0, unsigned z1, unsigned y0,
                                           unsigned y1, unsigned x0, unsigned x1, float r,
                                           float keep)
{
    unsigned s = add2(add2(add2(x0, x1), add2(y0, y1)), add2(z0, z1));
    __nv_bfloat162 v = __floats2bfloat162_rn(
        r * __uint_as_float(s << 16) + keep * __uint_as_float(c << 16),
        r * __uint_as_float(s & 0xffff0000u) + keep * __uint_as_float(c & 0xffff0000u));
    memcpy(&s, &v, 4);
    return s;
}

template <int P, int Q>
__global__ void __launch_bounds__(BLOCK)
    packed(T *__restrict__ o, const T *__restrict__ u, float r, int X, int Y, int V)
{
    const uint4 *in = reinterpret_cast<const uint4 *>(u);
    uint4 *out = reinterpret_cast<uint4 *>(o);
    int z = threadIdx.x, y0 = (blockIdx.x * blockDim.y + threadIdx.y) * Q, x0 = blockIdx.y * P;
    unsigned plane = Y * V;
    uint4 v[P + 2][Q + 2];
#pragma unroll
    for (int i = 0; i < P + 2; i++) {
#pragma unroll
        for (int j = 1; j <= Q; j++)
            v[i][j] = __ldg(
                in + (min(max(x0 + i - 1, 0), X - 1) * plane + min(y0 + j - 1, Y - 1) * V + z));
    }
#pragma unroll
    for (int i = 1; i <= P; i++) {
        unsigned at = min(x0 + i - 1, X - 1) * plane + z;
        v[i][0] = __ldg(in + (at + min(max(y0 - 1, 0), Y - 1) * V));
        v[i][Q + 1] = __ldg(in + (at + min(y0 + Q, Y - 1) * V));
    }
    unsigned head = z == 0 ? 0x3254 : 0x3210, tail = z == V - 1 ? 0x7610 : 0x3210;
#pragma unroll
    for (int i = 1; i <= P; i++) {
#pragma unroll
        for (int j = 1; j <= Q; j++) {
            int x = x0 + i - 1, y = y0 + j - 1;
            bool inside = x > 0 && x < X - 1 && y > 0 && y < Y - 1;
            float rate = inside ? r : 0.f, keep = 1 - 6 * rate;
            uint4 c = v[i][j], n = v[i][j - 1], s = v[i][j + 1], b = v[i - 1][j], f = v[i + 1][j],
                  e;
            unsigned m0 = __byte_perm(__shfl_up_sync(0xffffffffu, c.w, 1), c.x, 0x5432);
            unsigned m1 = __byte_perm(c.x, c.y, 0x5432);
            unsigned m2 = __byte_perm(c.y, c.z, 0x5432);
            unsigned m3 = __byte_perm(c.z, c.w, 0x5432);
            unsigned m4 = __byte_perm(c.w, __shfl_down_sync(0xffffffffu, c.x, 1), 0x5432);
            e.x = __byte_perm(update(c.x, m0, m1, n.x, s.x, b.x, f.x, rate, keep), c.x, head);
            e.y = update(c.y, m1, m2, n.y, s.y, b.y, f.y, rate, keep);
            e.z = update(c.z, m2, m3, n.z, s.z, b.z, f.z, rate, keep);
            e.w = __byte_perm(update(c.w, m3, m4, n.w, s.w, b.w, f.w, rate, keep), c.w, tail);
            if (x < X && y < Y) {
                if (STREAM)
                    __stcs(out + (x * plane + y * V + z), e);
                else
                    out[x * plane + y * V + z] = e;
            }
        }
    }
}

__global__ void plain(T *o, const T *u, float r, int X, int Y, int Z)
{
    size_t i = (size_t)blockIdx.x * 256 + threadIdx.x, plane = (size_t)Y * Z;
    if (i >= X * plane)
        return;
    int x = i / plane, y = i / Z % Y, z = i % Z;
    float value = (float)u[i];
    if (x > 0 && x < X - 1 && y > 0 && y < Y - 1 && z > 0 && z < Z - 1)
        value += r * ((float)u[i - plane] + (float)u[i + plane] + (float)u[i - Z] +
                      (float)u[i + Z] + (float)u[i - 1] + (float)u[i + 1] - 6 * value);
    o[i] = T(value);
}
