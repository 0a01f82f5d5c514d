//@ launch scan<<<M, 32>>>(x, y, N)
__global__ void scan(const int *x, int *y, int N)
{
    __shared__ volatile int tile[1024];
    int lane = threadIdx.x;
    int carry = 0;
    for (int first = blockIdx.x * N; first < (blockIdx.x + 1) * N; first += 1024) {
        for (int i = lane; i < 1024; i += 32)
            tile[i] = x[first + i];
        __syncwarp();
        int own = 0;
        for (int i = 0; i < 32; i++) {
            // Planted: bank_conflict
            tile[lane * 32 + i] = own += tile[lane * 32 + i];
        }
        __syncwarp();
        for (int i = 0; i < 32; i++) {
            y[first + i * 32 + lane] = carry + tile[i * 32 + lane];
            carry += __shfl_sync(0xffffffff, own, i);
        }
        __syncwarp();
    }
}
