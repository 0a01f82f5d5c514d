//@ launch clear<<<cdiv(M, 256), 256>>>(y, M)
//@ launch multiply<<<cdiv(M * N, 256), 256>>>(a, x, y, M, N)
__global__ void clear(float *y, int M)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < M)
        y[i] = 0;
}

__global__ void multiply(const float *a, const float *x, float *y, int M, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < M * N)
        atomicAdd(&y[i / N], a[i] * x[i % N]);
}
