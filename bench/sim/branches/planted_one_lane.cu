//@ launch iterate<<<N / 256, 256>>>(x, y, N)
#include "steps.cuh"

__global__ void iterate(const uint4 *x, uint4 *y, int N)
{
    int i = (blockIdx.x * 256 + threadIdx.x) / 4;
    uint4 v = x[i];
    if (threadIdx.x % 4 == 0) {
        // Planted: divergence
        v = make_uint4(repeat<0>(v.x), repeat<1>(v.y), repeat<2>(v.z), repeat<3>(v.w));
        y[i] = v;
    }
}
