//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = a[i];
    for (int j = 0; j < 32; j++)
        v = v * 0.99 + 0.5 / (v + 1.0);
    c[i] = v;
}
