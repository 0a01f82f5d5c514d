// Each thread sums sixteen elements before the block sums the threads.
//@ launch sum<<<cdiv(N, 512 * 16), 512>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    __shared__ float part[512];
    int t = threadIdx.x;
    float mine = 0;
    for (int i = blockIdx.x * 512 + t; i < N; i += gridDim.x * 512)
        mine += x[i];
    part[t] = mine;
    __syncthreads();
    for (int step = 256; step > 0; step /= 2) {
        if (t < step)
            part[t] += part[t + step];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, part[0]);
}
