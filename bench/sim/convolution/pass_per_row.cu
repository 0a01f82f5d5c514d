//@ for (i = 0; i < 7; i++)
//@ launch filter<<<dim3(N / 64, N / 4), dim3(64, 4)>>>(x, w, y, N, i)
//@ end
__global__ void filter(const float *x, const float *w, float *y, int N, int i)
{
    int column = blockIdx.x * 64 + threadIdx.x;
    int row = blockIdx.y * 4 + threadIdx.y;
    float sum = i == 0 ? 0 : y[row * N + column];
    for (int j = 0; j < 7; j++)
        sum += x[(row + i) * (N + 6) + column + j] * w[i * 7 + j];
    y[row * N + column] = sum;
}
