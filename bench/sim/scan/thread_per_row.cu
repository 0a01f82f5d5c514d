//@ launch scan<<<cdiv(M, 64), 64>>>(x, y, M, N)
__global__ void scan(const int *x, int *y, int M, int N)
{
    int row = blockIdx.x * 64 + threadIdx.x;
    int sum = 0;
    for (int i = 0; row < M && i < N; i++) {
        sum += x[row * N + i];
        y[row * N + i] = sum;
    }
}
