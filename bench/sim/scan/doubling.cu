//@ tune BLOCK = 256, 64, 1024
//@ launch scan<<<M, BLOCK>>>(x, y, N)
__global__ void scan(const int *x, int *y, int N)
{
    __shared__ int sums[BLOCK];
    int t = threadIdx.x;
    int carry = 0;
    for (int i = blockIdx.x * N + t; i < (blockIdx.x + 1) * N; i += BLOCK) {
        sums[t] = x[i];
        __syncthreads();
        for (int step = 1; step < BLOCK; step *= 2) {
            int below = t >= step ? sums[t - step] : 0;
            __syncthreads();
            sums[t] += below;
            __syncthreads();
        }
        y[i] = carry + sums[t];
        carry += sums[BLOCK - 1];
        __syncthreads();
    }
}
