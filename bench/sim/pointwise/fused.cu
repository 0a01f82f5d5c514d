// MATH chooses between tanhf, tanhf with powf, and double precision with pow.
//@ tune MATH = 0, 1, 2
//@ tune BLOCK = 256, 32
//@ launch gelu<<<cdiv(M * N, BLOCK), BLOCK>>>(x, bias, y, M, N)
__global__ void gelu(const float *x, const float *bias, float *y, int M, int N)
{
    size_t i = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    if (i >= (size_t)M * N)
        return;
    float v = x[i] + bias[i % N];
    if (MATH == 0)
        y[i] = 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
    else if (MATH == 1)
        y[i] = 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * powf(v, 3))));
    else
        y[i] = 0.5 * v * (1 + tanh(0.79788456 * (v + 0.044715 * pow((double)v, 3.0))));
}
