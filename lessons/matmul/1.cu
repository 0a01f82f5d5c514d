// Each thread computes one element of c.
//@ launch matmul<<<dim3(cdiv(N, 32), cdiv(N, 8)), dim3(32, 8)>>>(a, b, c, N)

__global__ void matmul(const float *a, const float *b, float *c, int N)
{
    int row = blockIdx.x * 32 + threadIdx.x;
    int col = blockIdx.y * 8 + threadIdx.y;
    if (row >= N || col >= N)
        return;
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[row * N + k] * b[k * N + col];
    c[row * N + col] = sum;
}
