//@ tune BLOCK = 256, 32, 64, 1024
//@ launch copy<<<cdiv(N, BLOCK), BLOCK>>>(x, y, N)
__global__ void copy(const float *x, float *y, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = x[i];
}
