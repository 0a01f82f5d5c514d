//@ launch transpose<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 8)>>>(x, y, N)
__global__ void transpose(const float *x, float *y, int N)
{
    __shared__ float tile[32][32];
    int column = blockIdx.x * 32 + threadIdx.x;
    int row = blockIdx.y * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8)
        if (row + j < N && column < N)
            tile[threadIdx.y + j][threadIdx.x] = x[(row + j) * N + column];
    __syncthreads();
    column = blockIdx.y * 32 + threadIdx.x;
    row = blockIdx.x * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8) {
        // Planted: bank_conflict
        float value = tile[threadIdx.x][threadIdx.y + j];
        if (row + j < N && column < N)
            y[(row + j) * N + column] = value;
    }
}
