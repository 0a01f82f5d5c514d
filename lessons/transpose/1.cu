// Each thread copies one row of x into one column of y.
//@ launch transpose<<<cdiv(N, 256), 256>>>(x, y, N)

__global__ void transpose(const float *x, float *y, int N)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= N)
        return;
    for (int col = 0; col < N; col++)
        y[col * N + row] = x[row * N + col];
}
