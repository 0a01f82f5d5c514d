//@ tune COUNT = 1, 4, 16
//@ for (i = 0; i < COUNT; i++)
//@ launch nothing<<<1, 32>>>(x, y)
//@ end
#include "finish.cuh"

__global__ void nothing(const float *x, float *y)
{
    finish(x, y, 0);
}
