// WORK is a load, a store, an integer atomic, a float atomic, a shuffle or a barrier.
//@ tune WORK = 0, 1, 2, 3, 4, 5
//@ tune STRIDE = 1, 0, 32
//@ tune BLOCKS = 1056, 1
//@ require STRIDE == 1 || (WORK < 4 && BLOCKS > 1)
//@ launch use<<<1 + R * (BLOCKS - 1), 256>>>(x, y, R * (WORK == 3 ? 16 : 512))
#include "finish.cuh"

__global__ void use(const float *x, float *y, int count)
{
    __shared__ float words[2048];
    for (int i = threadIdx.x; i < 2048; i += 256)
        words[i] = 0;
    __syncthreads();
    float sum = threadIdx.x;
    for (int j = 0; j < count; j++) {
        float *word = &words[threadIdx.x % 32 * STRIDE + j % 32 * 32];
        if (WORK == 0)
            sum += *(volatile float *)word;
        if (WORK == 1)
            *(volatile float *)word = 1;
        if (WORK == 2)
            atomicAdd((int *)word, (int)threadIdx.x);
        if (WORK == 3)
            atomicAdd(word, 1.0f);
        if (WORK == 4)
            sum += __shfl_xor_sync(0xffffffff, sum, 1);
        if (WORK == 5)
            __syncthreads();
    }
    __syncthreads();
    finish(x, y, sum + words[threadIdx.x]);
}
