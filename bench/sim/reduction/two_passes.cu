//@ scratch partial = i32[cdiv(N, 2048)]
//@ launch sum<<<cdiv(N, 2048), 256>>>(x, partial, N, 2048)
//@ launch sum<<<1, 256>>>(partial, total, cdiv(N, 2048), cdiv(N, 2048))
__global__ void sum(const int *x, int *out, int N, int each)
{
    __shared__ int warps[8];
    int end = min(N, (int)(blockIdx.x + 1) * each);
    int mine = 0;
    for (int i = blockIdx.x * each + threadIdx.x; i < end; i += 256)
        mine += x[i];
    for (int step = 16; step > 0; step /= 2)
        mine += __shfl_xor_sync(0xffffffff, mine, step);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = mine;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < 8; w++)
            mine += warps[w];
        out[blockIdx.x] = mine;
    }
}
