//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float h[64];
    for (int j = 0; j < 64; j++)
        h[j] = j;
    for (int j = 0; j < 32; j++)
        h[(int)(a[i] * 63 + j * 7) & 63] += 1;
    c[i] = h[(int)(b[i] * 63)];
}
