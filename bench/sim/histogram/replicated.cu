//@ tune COPIES = 1, 16, 256
//@ scratch copies = zeroed i32[COPIES, 256]
//@ launch count<<<cdiv(N, 256), 256>>>(x, copies, N)
//@ launch merge<<<1, 256>>>(copies, bins)
__global__ void count(const int *x, int *copies, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < N)
        atomicAdd(&copies[blockIdx.x % COPIES * 256 + x[i]], 1);
}

__global__ void merge(const int *copies, int *bins)
{
    int sum = 0;
    for (int c = 0; c < COPIES; c++)
        sum += copies[c * 256 + threadIdx.x];
    bins[threadIdx.x] = sum;
}
