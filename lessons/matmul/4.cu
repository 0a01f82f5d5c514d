// Each block keeps a tile of a and a tile of b in shared memory.
//@ launch matmul<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 32)>>>(a, b, c, N)

__global__ void matmul(const float *a, const float *b, float *c, int N)
{
    __shared__ float as[32][32], bs[32][32];
    int tx = threadIdx.x, ty = threadIdx.y;
    int col = blockIdx.x * 32 + tx;
    int row = blockIdx.y * 32 + ty;
    float sum = 0;
    for (int k0 = 0; k0 < N; k0 += 32) {
        as[ty][tx] = row < N && k0 + tx < N ? a[row * N + k0 + tx] : 0;
        bs[ty][tx] = col < N && k0 + ty < N ? b[(k0 + ty) * N + col] : 0;
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    if (row < N && col < N)
        c[row * N + col] = sum;
}
