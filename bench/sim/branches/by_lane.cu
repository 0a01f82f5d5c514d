// With SORTED, the threads of a warp take elements of one kind.
//@ tune SORTED = 0, 1
//@ tune BLOCK = 256, 8, 32
//@ launch iterate<<<N / BLOCK, BLOCK>>>(x, y, N)
#include "steps.cuh"

__global__ void iterate(const unsigned *x, unsigned *y, int N)
{
    int t = blockIdx.x * BLOCK + threadIdx.x;
    int i = SORTED ? t / 128 * 128 + t % 32 * 4 + t / 32 % 4 : t;
    unsigned v = x[i];
    if (i % 4 == 0)
        v = repeat<0>(v);
    else if (i % 4 == 1)
        v = repeat<1>(v);
    else if (i % 4 == 2)
        v = repeat<2>(v);
    else
        v = repeat<3>(v);
    y[i] = v;
}
