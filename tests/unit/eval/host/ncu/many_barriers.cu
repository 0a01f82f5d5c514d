//@ launch k<<<cdiv(N,1024),1024>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    __shared__ float s[1024];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = a[i];
    for (int j = 0; j < 64; j++) {
        s[threadIdx.x] = v;
        __syncthreads();
        v += s[threadIdx.x ^ 1];
        __syncthreads();
    }
    c[i] = v;
}
