// One warp makes 4096 dependent loads that wrap around after LINES lines of 128 bytes.
//@ tune LINES = 16, 1024, 4096
//@ launch chase<<<1, 32>>>(x, y, R * 4096)
#include "finish.cuh"

__global__ void chase(const float *x, float *y, int count)
{
    float value = 0;
    for (int i = 0; i < count; i++)
        value = x[i % LINES * 1024 + threadIdx.x + (value > 2)];
    finish(x, y, value);
}
