//@ launch count<<<cdiv(N, 128 * 64), 128>>>(x, bins, N)
__global__ void count(const int *x, int *bins, int N)
{
    int mine[256] = {};
    for (int i = blockIdx.x * 128 + threadIdx.x; i < N; i += gridDim.x * 128) {
        int bin = x[i];
        // Planted: spill
        mine[bin]++;
    }
    for (int bin = 0; bin < 256; bin++) {
        int sum = __reduce_add_sync(0xffffffff, mine[bin]);
        if (threadIdx.x % 32 == 0 && sum > 0)
            atomicAdd(&bins[bin], sum);
    }
}
