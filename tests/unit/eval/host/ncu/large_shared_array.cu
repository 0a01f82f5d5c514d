//@ launch k<<<cdiv(N,64),64>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    __shared__ float s[12000];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    s[threadIdx.x] = a[i];
    __syncthreads();
    c[i] = s[63 - threadIdx.x];
}
