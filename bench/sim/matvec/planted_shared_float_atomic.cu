//@ launch multiply<<<M, 256>>>(a, x, y, N)
__global__ void multiply(const float *a, const float *x, float *y, int N)
{
    __shared__ float sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += 256) {
        float product = a[(size_t)blockIdx.x * N + i] * x[i];
        // Planted: atomic_contention
        atomicAdd(&sum, product);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        y[blockIdx.x] = sum;
}
