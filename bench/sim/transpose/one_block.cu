//@ launch transpose<<<1, 1024>>>(x, y, N)
__global__ void transpose(const float *x, float *y, int N)
{
    for (int row = 0; row < N; row++)
        for (int column = threadIdx.x; column < N; column += 1024)
            y[column * N + row] = x[row * N + column];
}
