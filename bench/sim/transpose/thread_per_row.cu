//@ launch transpose<<<cdiv(N, 128), 128>>>(x, y, N)
__global__ void transpose(const float *x, float *y, int N)
{
    int row = blockIdx.x * 128 + threadIdx.x;
    for (int column = 0; row < N && column < N; column++)
        y[column * N + row] = x[row * N + column];
}
