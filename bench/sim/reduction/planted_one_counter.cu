//@ launch sum<<<cdiv(N, 256), 256>>>(x, total, N)
__global__ void sum(const int *x, int *total, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i >= N)
        return;
    int value = x[i];
    // Planted: atomic_contention
    atomicAdd(total, value);
}
