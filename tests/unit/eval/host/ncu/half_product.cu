#include <cuda_fp16.h>
//@ launch k<<<dim3(N/64,N/64),dim3(16,16)>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    __shared__ float A[16][64], B[16][64];
    const __half *x = (const __half *)a, *y = (const __half *)b;
    int tx = threadIdx.x, ty = threadIdx.y;
    float s[4][4] = {};
    for (int p = 0; p < N; p += 16) {
        for (int j = 0; j < 4; j++) {
            A[ty][tx + 16 * j] = __half2float(x[(p + ty) * N + blockIdx.y * 64 + tx + 16 * j]);
            B[ty][tx + 16 * j] = __half2float(y[(p + ty) * N + blockIdx.x * 64 + tx + 16 * j]);
        }
        __syncthreads();
        for (int q = 0; q < 16; q++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    s[i][j] += A[q][ty * 4 + i] * B[q][tx * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(blockIdx.y * 64 + ty * 4 + i) * N + blockIdx.x * 64 + tx * 4 + j] = s[i][j];
}
