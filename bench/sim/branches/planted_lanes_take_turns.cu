//@ launch iterate<<<N / 256, 256>>>(x, y, N)
#include "steps.cuh"

__global__ void iterate(const unsigned *x, unsigned *y, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    unsigned v = x[i];
    // Planted: divergence
    v = i % 4 == 0 ? repeat<0>(v) : i % 4 == 1 ? repeat<1>(v) : i % 4 == 2 ? repeat<2>(v) : repeat<3>(v);
    y[i] = v;
}
