__device__ float fetch(const float *a, int i)
{
    return a[i * 8];
}
//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = fetch(a, i);
    for (int d = 16; d; d /= 2)
        v += __shfl_xor_sync(~0u, v, d);
    c[i] = v + __ldg(&b[i * 4]);
}
