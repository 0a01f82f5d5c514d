// Each thread copies one element.
//@ launch transpose<<<dim3(cdiv(N, 32), cdiv(N, 8)), dim3(32, 8)>>>(x, y, N)

__global__ void transpose(const float *x, float *y, int N)
{
    int col = blockIdx.x * 32 + threadIdx.x;
    int row = blockIdx.y * 8 + threadIdx.y;
    if (row < N && col < N)
        y[col * N + row] = x[row * N + col];
}
