//@ launch sum<<<cdiv(N, 4096), 1024>>>(x, total, N)
__global__ void sum(const int *x, int *total, int N)
{
    __shared__ volatile int running;
    int mine = 0;
    for (int i = blockIdx.x * 4096 + threadIdx.x; i < min(N, (blockIdx.x + 1) * 4096); i += 1024)
        mine += x[i];
    mine = __reduce_add_sync(0xffffffff, mine);
    for (int turn = 0; turn < 32; turn++) {
        if (threadIdx.x == 32 * turn)
            running = turn == 0 ? mine : running + mine;
        // Planted: barrier
        __syncthreads();
    }
    if (threadIdx.x == 0)
        atomicAdd(total, (int)running);
}
