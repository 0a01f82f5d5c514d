//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int bin = (int)(a[i] * 8);
    atomicAdd(&c[bin], 1.0f);
}
