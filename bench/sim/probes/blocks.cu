//@ tune BLOCK = 32, 256, 1024
//@ launch nothing<<<1 + R * 200000, BLOCK>>>(x, y)
#include "finish.cuh"

__global__ void nothing(const float *x, float *y)
{
    finish(x, y, 0);
}
