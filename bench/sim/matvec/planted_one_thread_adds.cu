//@ launch multiply<<<M, 1024>>>(a, x, y, N)
__global__ void multiply(const float *a, const float *x, float *y, int N)
{
    __shared__ float partial[1024];
    __shared__ float total;
    float sum = 0;
    for (int i = threadIdx.x; i < N; i += 1024)
        sum += a[(size_t)blockIdx.x * N + i] * x[i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        float all = 0;
        for (int i = 0; i < 1024; i++)
            all += partial[i];
        if (threadIdx.x == 0)
            total = all;
    }
    // Planted: barrier
    __syncthreads();
    if (threadIdx.x % 32 == 0 && threadIdx.x / 32 == blockIdx.x % 32)
        y[blockIdx.x] = total;
}
