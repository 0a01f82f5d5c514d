//@ launch multiply<<<dim3(N / 64, N / 64), dim3(16, 16)>>>(a, b, c, N)
#include <cuda_fp16.h>

__global__ void multiply(const half *a, const half *b, float *c, int N)
{
    __shared__ float left[64][17];
    __shared__ float right[16][64];
    int tx = threadIdx.x;
    int ty = threadIdx.y;
    float sums[4][4] = {};
    for (int first = 0; first < N; first += 16) {
        for (int i = ty * 16 + tx; i < 1024; i += 256) {
            left[i / 16][i % 16] = __half2float(a[(blockIdx.y * 64 + i / 16) * N + first + i % 16]);
            right[i / 64][i % 64] =
                __half2float(b[(first + i / 64) * N + blockIdx.x * 64 + i % 64]);
        }
        __syncthreads();
        for (int k = 0; k < 16; k++) {
            float u[4], v[4];
            for (int i = 0; i < 4; i++) {
                u[i] = left[ty + 16 * i][k];
                v[i] = right[k][tx + 16 * i];
            }
            for (int i = 0; i < 16; i++) {
                // Planted: tensor_cores_unused
                sums[i / 4][i % 4] += u[i / 4] * v[i % 4];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 16; i++)
        c[(blockIdx.y * 64 + ty + i / 4 * 16) * N + blockIdx.x * 64 + tx + i % 4 * 16] =
            sums[i / 4][i % 4];
}
