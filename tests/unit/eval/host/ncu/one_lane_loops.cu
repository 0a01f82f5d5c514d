//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = a[i];
    int n = threadIdx.x % 32 == 0 ? 512 : 8;
    for (int j = 0; j < n; j++)
        v = v * 0.99f + 0.5f;
    c[i] = v;
}
