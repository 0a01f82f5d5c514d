// Each thread computes four elements of one column, from tiles in shared memory.
//@ launch matmul<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 8)>>>(a, b, c, N)

__global__ void matmul(const float *a, const float *b, float *c, int N)
{
    __shared__ float as[32][32], bs[32][32];
    int tx = threadIdx.x, ty = threadIdx.y * 4;
    int col = blockIdx.x * 32 + tx;
    int row = blockIdx.y * 32 + ty;
    float sum[4] = {};
    for (int k0 = 0; k0 < N; k0 += 32) {
        for (int i = 0; i < 4; i++) {
            int r = row + i, k = k0 + ty + i;
            as[ty + i][tx] = r < N && k0 + tx < N ? a[r * N + k0 + tx] : 0;
            bs[ty + i][tx] = k < N && col < N ? b[k * N + col] : 0;
        }
        __syncthreads();
        for (int k = 0; k < 32; k++)
            for (int i = 0; i < 4; i++)
                sum[i] += as[ty + i][k] * bs[k][tx];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        if (row + i < N && col < N)
            c[(row + i) * N + col] = sum[i];
}
