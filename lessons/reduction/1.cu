// Each thread adds one element to the total.
//@ launch sum<<<cdiv(N, 256), 256>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < N)
        atomicAdd(total, x[i]);
}
