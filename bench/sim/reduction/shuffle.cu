//@ tune BLOCKS = 1024, 1, 64, 16384
//@ launch sum<<<BLOCKS, 256>>>(x, total, N) if N > 5000
//@ launch sum<<<4, 256>>>(x, total, N) if N <= 5000
__global__ void sum(const int *x, int *total, int N)
{
    int mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N; i += gridDim.x * 256)
        mine += x[i];
    for (int step = 16; step > 0; step /= 2)
        mine += __shfl_down_sync(0xffffffff, mine, step);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, mine);
}
