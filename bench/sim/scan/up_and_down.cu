//@ tune PADDED = 0, 1
//@ launch scan<<<M, 512>>>(x, y, N)
__device__ inline int at(int i)
{
    return PADDED ? i + i / 32 : i;
}

__global__ void scan(const int *x, int *y, int N)
{
    __shared__ int sums[1056];
    int t = threadIdx.x;
    int carry = 0;
    for (int first = blockIdx.x * N; first < (blockIdx.x + 1) * N; first += 1024) {
        sums[at(t)] = x[first + t];
        sums[at(t + 512)] = x[first + t + 512];
        for (int step = 1; step < 1024; step *= 2) {
            __syncthreads();
            int i = (t + 1) * 2 * step - 1;
            if (i < 1024)
                sums[at(i)] += sums[at(i - step)];
        }
        for (int step = 256; step > 0; step /= 2) {
            __syncthreads();
            int i = (t + 1) * 2 * step - 1;
            if (i + step < 1024)
                sums[at(i + step)] += sums[at(i)];
        }
        __syncthreads();
        y[first + t] = carry + sums[at(t)];
        y[first + t + 512] = carry + sums[at(t + 512)];
        carry += sums[at(1023)];
        __syncthreads();
    }
}
