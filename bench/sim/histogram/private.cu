//@ tune ITEMS = 32, 1, 4, 1024
//@ tune COPIES = 1, 8
//@ launch count<<<cdiv(N, 256 * ITEMS), 256>>>(x, bins, N)
__global__ void count(const int *x, int *bins, int N)
{
    __shared__ int local[COPIES][256];
    for (int c = 0; c < COPIES; c++)
        local[c][threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N; i += gridDim.x * 256)
        atomicAdd(&local[threadIdx.x / 32 % COPIES][x[i]], 1);
    __syncthreads();
    int sum = 0;
    for (int c = 0; c < COPIES; c++)
        sum += local[c][threadIdx.x];
    if (sum > 0)
        atomicAdd(&bins[threadIdx.x], sum);
}
