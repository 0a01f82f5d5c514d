// Vertical maxima go from registers to shared memory; horizontal maxima leave as aligned 16-byte
// stores.
//@ tune ROWS1 = 8, 4, 6
//@ tune ROWS2 = 2, 4, 6
//@ tune THREADS = 160, 256, 96, 320
//@ tune STREAM = 0, 1
//@ launch pool<2, 1, ROWS1, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 2 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W > 3000000
//@ launch pool<2, 1, 2, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 2 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W <= 3000000
//@ launch pool<2, 1, 4, 0, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 4 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 4 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 2 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 != 0
//@ launch pool<3, 1, ROWS1, 1, 1><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 3 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W > 3000000 && pad == 1 && W % 8 == 0
//@ launch pool<3, 1, ROWS1, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), ROWS1 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 3 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W > 3000000 && !(pad == 1 && W % 8 == 0)
//@ launch pool<3, 1, 2, 1, 1><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 3 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W <= 3000000 && pad == 1 && W % 8 == 0
//@ launch pool<3, 1, 2, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 3 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W <= 3000000 && !(pad == 1 && W % 8 == 0)
//@ launch pool<3, 1, 4, 0, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 4 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 4 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 3 && s == 1 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 != 0
//@ launch pool<4, 2, ROWS2, 1, 1><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), ROWS2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), ROWS2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 4 && s == 2 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W > 3000000 && pad == 1 && W % 16 == 0
//@ launch pool<4, 2, ROWS2, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), ROWS2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), ROWS2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 4 && s == 2 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W > 3000000 && !(pad == 1 && W % 16 == 0)
//@ launch pool<4, 2, 2, 1, 1><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 4 && s == 2 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W <= 3000000 && pad == 1 && W % 16 == 0
//@ launch pool<4, 2, 2, 1, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 4 && s == 2 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 == 0 && N * C * H * W <= 3000000 && !(pad == 1 && W % 16 == 0)
//@ launch pool<4, 2, 2, 0, 0><<<dim3(cdiv(((H + 2 * pad - k) / s + 1), 2 * max(1, THREADS / (2 * cdiv(W, 16)))), N * C), dim3((2 * cdiv(W, 16)), max(1, THREADS / (2 * cdiv(W, 16)))), 2 * max(1, THREADS / (2 * cdiv(W, 16))) * ((2 * cdiv(W, 16)) + 2) * 16 + 64>>>(x, o, H, W, ((H + 2 * pad - k) / s + 1), ((W + 2 * pad - k) / s + 1), pad) if k == 4 && s == 2 && W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && W % 8 != 0
//@ launch plain<<<cdiv(N * C * ((H + 2 * pad - k) / s + 1) * ((W + 2 * pad - k) / s + 1), 256), 256>>>(x, o, N * C, H, W, k, s, pad) if !(W % 4 == 0 && W <= 2048 && H <= 500000 && N * C <= 65535 && (((k == 2 || k == 3) && s == 1) || (k == 4 && s == 2)))
#include <cuda_bf16.h>
using T = __nv_bfloat16;
constexpr unsigned lowest = 0xff80ff80u;

__device__ __forceinline__ unsigned max2(unsigned a, unsigned b)
{
    __nv_bfloat162 x, y;
    memcpy(&x, &a, 4);
    memcpy(&y, &b, 4);
    x = __hmax2(x, y);
    memcpy(&a, &x, 4);
    return a;
}

// Wide: input rows are 16-byte aligned. Even: pad is 1 and output rows are 16-byte aligned.
template <int K, int S, int Rows, int Wide, int Even>
__global__ void __launch_bounds__(320)
    pool(const T *__restrict__ x, T *__restrict__ o, int H, int W, int OH, int OW, int padding)
{
    extern __shared__ uint4 tile[];
    constexpr int loads = (Rows - 1) * S + K;
    int pad = Even ? 1 : padding;
    int tx = threadIdx.x, across = blockDim.x, pitch = across + 2;
    int block_top = blockIdx.x * blockDim.y * Rows, top = block_top + threadIdx.y * Rows;
    const T *in = x + (size_t)blockIdx.y * H * W + tx * 8;
    uint4 *mine = tile + threadIdx.y * Rows * pitch;

    uint4 v[loads];
#pragma unroll
    for (int i = 0; i < loads; i++) {
        // Repeating a border row leaves the maximum unchanged.
        const T *p = in + min(max(top * S - pad + i, 0), H - 1) * W;
        v[i] = make_uint4(lowest, lowest, lowest, lowest);
        if (Wide) {
            if (tx * 8 < W)
                v[i] = __ldg(reinterpret_cast<const uint4 *>(p));
        } else {
            uint2 a = make_uint2(lowest, lowest), b = a;
            if (tx * 8 < W)
                a = __ldg(reinterpret_cast<const uint2 *>(p));
            if (tx * 8 + 4 < W)
                b = __ldg(reinterpret_cast<const uint2 *>(p) + 1);
            v[i] = make_uint4(a.x, a.y, b.x, b.y);
        }
    }
#pragma unroll 1
    for (int i = tx; i < 2 * Rows; i += across)
        mine[(i >> 1) * pitch + (i & 1) * (across + 1)] =
            make_uint4(lowest, lowest, lowest, lowest);
#pragma unroll
    for (int i = 0; i < Rows; i++) {
        uint4 m = v[i * S];
#pragma unroll
        for (int j = 1; j < K; j++) {
            uint4 n = v[i * S + j];
            m = make_uint4(max2(m.x, n.x), max2(m.y, n.y), max2(m.z, n.z), max2(m.w, n.w));
        }
        mine[i * pitch + tx + 1] = m;
    }
    __syncthreads();

    size_t origin = (size_t)blockIdx.y * OH * OW;
    T *out = o + origin;
    int odd = S == 2 && tx >= across / 2;
    int chunk = tx - odd * (across / 2);
    constexpr int vectors = (7 * S + K + 14) / 8, words = (7 * S + K + 1) / 2;
#pragma unroll
    for (int turn = 0; turn < Rows / S; turn++) {
        int i = turn * S + odd, start = (top + i) * OW;
        int head = Even ? 0 : (0u - (unsigned)origin - start) & 7;
        int column = head + chunk * 8;
        if (top + i < OH && column + 8 <= OW) {
            int shift = head * S + 8 - pad;
            const uint4 *p = mine + i * pitch + chunk * S + (shift >> 3);
            unsigned w[vectors * 4 + 4] = {};
#pragma unroll
            for (int j = 0; j < vectors; j++) {
                uint4 t = p[j];
                w[4 * j] = t.x, w[4 * j + 1] = t.y, w[4 * j + 2] = t.z, w[4 * j + 3] = t.w;
            }
#pragma unroll
            for (int j = 0; j < words + 2; j++)
                w[j] = shift & 4 ? w[j + 2] : w[j];
#pragma unroll
            for (int j = 0; j < words + 1; j++)
                w[j] = shift & 2 ? w[j + 1] : w[j];
            // Pairs that start at the window's first element, and at its second.
            unsigned first = shift & 1 ? 0x5432 : 0x3210, second = shift & 1 ? 0x7654 : 0x5432;
            unsigned a[words], e[4];
#pragma unroll
            for (int j = 0; j < words; j++)
                a[j] = __byte_perm(w[j], w[j + 1], first);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                if constexpr (S == 1) {
                    e[j] = max2(a[j], __byte_perm(w[j], w[j + 1], second));
                    if (K == 3)
                        e[j] = max2(e[j], a[j + 1]);
                } else {
                    unsigned m = max2(a[2 * j], a[2 * j + 1]), n = max2(a[2 * j + 1], a[2 * j + 2]);
                    e[j] = max2(__byte_perm(m, n, 0x5410), __byte_perm(m, n, 0x7632));
                }
            }
            uint4 *to = reinterpret_cast<uint4 *>(out + (start + column));
            if (STREAM)
                __stcs(to, make_uint4(e[0], e[1], e[2], e[3]));
            else
                *to = make_uint4(e[0], e[1], e[2], e[3]);
        }
    }
    if (Even)
        return;

    // The elements before a row's first aligned vector and after its last.
    int count = min((int)blockDim.y * Rows, OH - block_top) * 16;
#pragma unroll 1
    for (int item = threadIdx.y * across + tx; item < count; item += across * blockDim.y) {
        int i = item >> 4, start = (block_top + i) * OW;
        int head = min((int)((0u - (unsigned)origin - start) & 7), OW);
        int column = (item & 7) + (item & 8 ? head + ((OW - head) & ~7) : 0);
        if (column < (item & 8 ? OW : head)) {
            const unsigned short *p =
                reinterpret_cast<const unsigned short *>(tile + i * pitch) + 8 - pad + column * S;
            unsigned m = p[0];
#pragma unroll
            for (int j = 1; j < K; j++)
                m = max2(m, p[j]);
            reinterpret_cast<unsigned short *>(out)[start + column] = (unsigned short)m;
        }
    }
}

__global__ void plain(const T *x, T *o, int planes, int H, int W, int k, int s, int pad)
{
    int height = (H + 2 * pad - k) / s + 1, width = (W + 2 * pad - k) / s + 1;
    size_t i = (size_t)blockIdx.x * 256 + threadIdx.x, plane = i / width / height;
    if (plane >= planes)
        return;
    int top = (int)(i / width % height) * s - pad, left = (int)(i % width) * s - pad;
    float largest = __uint_as_float(0xff800000u);
    for (int row = max(top, 0); row < min(top + k, H); row++) {
        for (int column = max(left, 0); column < min(left + k, W); column++)
            largest = fmaxf(largest, (float)x[(plane * H + row) * W + column]);
    }
    o[i] = T(largest);
}
