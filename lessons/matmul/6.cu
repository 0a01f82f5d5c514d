// Each thread computes eight rows by four columns, from tiles in shared memory.
//@ launch matmul<<<dim3(cdiv(N, 128), cdiv(N, 64)), dim3(32, 8)>>>(a, b, c, N)

__global__ void matmul(const float *a, const float *b, float *c, int N)
{
    __shared__ float as[64][32], bs[32][128];
    int tx = threadIdx.x, ty = threadIdx.y * 8;
    int col = blockIdx.x * 128 + tx;
    int row = blockIdx.y * 64 + ty;
    float sum[8][4] = {};
    for (int k0 = 0; k0 < N; k0 += 32) {
        for (int i = 0; i < 8; i++) {
            int r = row + i;
            as[ty + i][tx] = r < N && k0 + tx < N ? a[r * N + k0 + tx] : 0;
        }
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) {
                int k = threadIdx.y * 4 + i, x = col + 32 * j;
                bs[k][tx + 32 * j] = k0 + k < N && x < N ? b[(k0 + k) * N + x] : 0;
            }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 32; k++)
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 4; j++)
                    sum[i][j] += as[ty + i][k] * bs[k][tx + 32 * j];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 4; j++)
            if (row + i < N && col + 32 * j < N)
                c[(row + i) * N + col + 32 * j] = sum[i][j];
}
