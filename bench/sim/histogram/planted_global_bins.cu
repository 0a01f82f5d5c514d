//@ launch count<<<cdiv(N, 1024), 256>>>(x, bins, N)
__global__ void count(const int *x, int *bins, int N)
{
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N; i += gridDim.x * 256) {
        int bin = x[i];
        // Planted: atomic_contention
        atomicAdd(&bins[bin], 1);
    }
}
