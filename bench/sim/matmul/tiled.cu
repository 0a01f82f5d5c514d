//@ tune TILE = 16, 4, 8, 32
//@ launch multiply<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    __shared__ float left[TILE][TILE];
    __shared__ float right[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y;
    int column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int first = 0; first < N; first += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * N + first + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[row * N + column] = sum;
}
