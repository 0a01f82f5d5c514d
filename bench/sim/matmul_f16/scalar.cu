//@ tune TILE = 16, 32
//@ launch multiply<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a, b, c, N)
#include <cuda_fp16.h>

__global__ void multiply(const half *a, const half *b, float *c, int N)
{
    __shared__ half left[TILE][TILE];
    __shared__ half right[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y;
    int column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int first = 0; first < N; first += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * N + first + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += __half2float(left[threadIdx.y][k]) * __half2float(right[k][threadIdx.x]);
        __syncthreads();
    }
    c[row * N + column] = sum;
}
