//@ tune BX = 32, 2, 8
//@ tune BZ = 1, 8
//@ launch smooth<<<dim3(N / BX, N / 4, N / BZ), dim3(BX, 4, BZ)>>>(x, y, N)
#include "point.cuh"

__global__ void smooth(const float *x, float *y, int N)
{
    int i = blockIdx.x * BX + threadIdx.x;
    int j = blockIdx.y * 4 + threadIdx.y;
    int k = blockIdx.z * BZ + threadIdx.z;
    y[(k * N + j) * N + i] = point(x, i, j, k, N);
}
