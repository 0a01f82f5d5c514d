// Updates an array that a varying index keeps out of registers.
//@ tune LENGTH = 16, 256
//@ tune SCATTERED = 0, 1
//@ launch update<<<1 + R * 1055, 256>>>(x, y, R * 256, 5)
#include "finish.cuh"

__global__ void update(const float *x, float *y, int count, int step)
{
    float mine[LENGTH] = {};
    for (int i = 0; i < count; i++)
        mine[(i * step + SCATTERED * threadIdx.x) % LENGTH] += i;
    finish(x, y, mine[step]);
}
