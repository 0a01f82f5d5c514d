// Reads 64 MiB with WARPS warps on each multiprocessor, in a loop that the compiler may unroll.
//@ tune WARPS = 1, 8, 32
//@ tune LOOP = 0, 1, 2
//@ launch read<<<1 + R * (SM_COUNT - 1), 32 * WARPS>>>(x, y, R * N / 4)
#include "finish.cuh"

__global__ void read(const float *x, float *y, int count)
{
    float sum = 0;
    int first = blockIdx.x * blockDim.x + threadIdx.x;
#if LOOP == 0
#pragma unroll 1
    for (int i = first; i < count; i += gridDim.x * blockDim.x)
        sum += x[i];
#elif LOOP == 1
    for (int i = first; i < count; i += gridDim.x * blockDim.x)
        sum += x[i];
#else
    for (int i = first; i < count; i += 132 * 32 * WARPS)
        sum += x[i];
#endif
    finish(x, y, sum);
}
