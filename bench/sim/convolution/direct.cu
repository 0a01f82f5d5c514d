//@ tune FIXED = 1, 0
//@ tune BX = 32, 4, 1
//@ launch filter<<<dim3(N / BX, N / (64 / BX)), dim3(BX, 64 / BX)>>>(x, w, y, N, R)
__global__ void filter(const float *x, const float *w, float *y, int N, int R)
{
    int width = FIXED ? 7 : R;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int i = 0; i < width; i++)
        for (int j = 0; j < width; j++)
            sum += x[(row + i) * (N + 6) + column + j] * w[i * width + j];
    y[row * N + column] = sum;
}
