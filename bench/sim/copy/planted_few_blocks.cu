// Planted: too_few_blocks
//@ launch copy<<<8, 256>>>(x, y, N)
__global__ void copy(const float4 *x, float4 *y, int N)
{
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N / 4; i += gridDim.x * 256)
        y[i] = x[i];
}
