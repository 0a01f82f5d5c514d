// Makes 2^21 additions to PLACES counters that are APART numbers apart.
//@ tune PLACES = 1, 32, 1024, 1048576
//@ tune APART = 1, 33
//@ tune REAL = 0, 1
//@ require PLACES > 1 || APART == 1
//@ require REAL == 0 || APART == 1
//@ scratch out = f32[N]
//@ launch add<<<1 + R * 8191, 256>>>(x, y, out, R)
#include "finish.cuh"

__global__ void add(const float *x, float *y, float *out, int R)
{
    int i = R * ((blockIdx.x * 256 + threadIdx.x) % PLACES * APART);
    if (REAL)
        atomicAdd(&out[i], 1.0f);
    else
        atomicAdd((int *)&out[i], (int)threadIdx.x);
    finish(x, y, 0);
}
