// Planted: occupancy
//@ launch smooth<<<dim3(N / 32, N, N / 8), 32>>>(x, y, N)
#include "point.cuh"

__global__ void smooth(const float *x, float *y, int N)
{
    __shared__ volatile float staged[11 * 1024];
    int i = blockIdx.x * 32 + threadIdx.x;
    for (int k = blockIdx.z * 8; k < blockIdx.z * 8 + 8; k++) {
        staged[k % 8 * 1024 + threadIdx.x] = point(x, i, blockIdx.y, k, N);
        y[(k * N + blockIdx.y) * N + i] = staged[k % 8 * 1024 + threadIdx.x];
    }
}
