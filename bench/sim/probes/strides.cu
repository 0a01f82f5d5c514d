// Makes 2^24 loads or stores that are STRIDE numbers apart, within 2^SPAN numbers.
//@ tune STRIDE = 1, 8, 33, 1025
//@ tune SPAN = 13, 21, 26
//@ tune STORES = 0, 1
//@ scratch out = f32[N]
//@ launch touch<<<1 + R * 8191, 256>>>(x, y, out, R * 8)
#include "finish.cuh"

__global__ void touch(const float *__restrict__ x, float *y, float *__restrict__ out, int count)
{
    float sum = 0;
    for (int j = 0; j < count; j++) {
        unsigned i = ((blockIdx.x * count + j) * 256 + threadIdx.x) * STRIDE % (1u << SPAN);
        if (STORES)
            out[i] = j;
        else
            sum += x[i];
    }
    finish(x, y, sum);
}
