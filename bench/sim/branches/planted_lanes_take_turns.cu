//@ launch iterate<<<N / 256, 256>>>(x, y, N)
#include "steps.cuh"

__global__ void iterate(const unsigned *x, unsigned *y, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    unsigned v = x[i];
    int k = i % 4;
    // Planted: divergence
    v = k == 0 ? repeat<0>(v) : k == 1 ? repeat<1>(v) : k == 2 ? repeat<2>(v) : repeat<3>(v);
    y[i] = v;
}
