//@ launch multiply<<<dim3(N / 32, N / 8), dim3(32, 8)>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    int row = blockIdx.y * 8 + threadIdx.y;
    int column = blockIdx.x * 32 + threadIdx.x;
    c[row * N + column] = 0;
    for (int k = 0; k < N; k++)
        c[row * N + column] += a[row * N + k] * b[k * N + column];
}
