//@ tune BLOCKS = 4096, 32
//@ launch iterate<<<min(BLOCKS, N / 1024), 256>>>(x, y, N)
#include "steps.cuh"

__global__ void iterate(const uint4 *x, uint4 *y, int N)
{
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N / 4; i += gridDim.x * 256) {
        uint4 v = x[i];
        y[i] = make_uint4(repeat<0>(v.x), repeat<1>(v.y), repeat<2>(v.z), repeat<3>(v.w));
    }
}
