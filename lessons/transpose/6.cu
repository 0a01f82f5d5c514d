// Each block turns one padded tile, and each thread moves four elements.
//@ launch transpose<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 8)>>>(x, y, N)

__global__ void transpose(const float *x, float *y, int N)
{
    __shared__ float tile[32][33];
    int tx = threadIdx.x;
    int left = blockIdx.x * 32, top = blockIdx.y * 32;

    for (int i = 0; i < 32; i += 8) {
        int ty = threadIdx.y + i;
        if (top + ty < N && left + tx < N)
            tile[ty][tx] = x[(top + ty) * N + left + tx];
    }
    __syncthreads();
    for (int i = 0; i < 32; i += 8) {
        int ty = threadIdx.y + i;
        if (left + ty < N && top + tx < N)
            y[(left + ty) * N + top + tx] = tile[tx][ty];
    }
}
