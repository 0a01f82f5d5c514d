__global__ void gelu_columns(const float *x, const float *bias, float *y, int M, int N)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    for (int row = 0; column < N && row < M; row++) {
        float v = x[row * N + column] + bias[column];
        y[row * N + column] = 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
    }
}

extern "C" void gelu(const float *x, const float *bias, float *y, int M, int N)
{
    gelu_columns<<<(N + 127) / 128, 128>>>(x, bias, y, M, N);
}
