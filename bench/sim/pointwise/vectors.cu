//@ launch gelu<<<dim3(cdiv(N, 1024), M), 256>>>(x, bias, y, N)
__device__ float one(float v)
{
    return 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
}

__global__ void gelu(const float4 *x, const float4 *bias, float4 *y, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i >= N / 4)
        return;
    float4 v = x[blockIdx.y * (N / 4) + i];
    float4 b = bias[i];
    y[blockIdx.y * (N / 4) + i] =
        make_float4(one(v.x + b.x), one(v.y + b.y), one(v.z + b.z), one(v.w + b.w));
}
