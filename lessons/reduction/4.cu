// Each block adds the upper half of its sums to the lower half.
//@ launch sum<<<cdiv(N, 512), 512>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    __shared__ float part[512];
    int t = threadIdx.x;
    int i = blockIdx.x * 512 + t;
    part[t] = i < N ? x[i] : 0;
    __syncthreads();
    for (int step = 256; step > 0; step /= 2) {
        if (t < step)
            part[t] += part[t + step];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, part[0]);
}
