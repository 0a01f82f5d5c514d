//@ launch k<<<cdiv(N,256),256>>>(a, b, c, N)
__global__ void k(const float *a, const float *b, float *c, int N)
{
    __shared__ float s;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) s = 0;
    __syncthreads();
    atomicAdd(&s, a[i]);
    __syncthreads();
    if (threadIdx.x == 0) c[blockIdx.x] = s;
}
