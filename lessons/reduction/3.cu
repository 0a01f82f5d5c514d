// The first threads of each block sum its elements in pairs.
//@ launch sum<<<cdiv(N, 512), 512>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    __shared__ float part[512];
    int t = threadIdx.x;
    int i = blockIdx.x * 512 + t;
    part[t] = i < N ? x[i] : 0;
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        int at = 2 * step * t;
        if (at < 512)
            part[at] += part[at + step];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, part[0]);
}
