//@ launch gelu<<<dim3(cdiv(M, 256), N), 256>>>(x, bias, y, M, N)
__global__ void gelu(const float *x, const float *bias, float *y, int M, int N)
{
    int row = blockIdx.x * 256 + threadIdx.x;
    int i = row * N + blockIdx.y;
    auto one = [](float v) {
        return 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
    };
    if (row >= M)
        return;
    // Planted: uncoalesced
    y[i] = one(x[i] + bias[blockIdx.y]);
}
