//@ tune STRIDE = 2, 8, 32
//@ launch copy<<<cdiv(N, 256), 256>>>(x, y, N)
__global__ void copy(const float *x, float *y, int N)
{
    int t = blockIdx.x * 256 + threadIdx.x;
    int i = t % (N / STRIDE) * STRIDE + t / (N / STRIDE);
    if (t < N)
        y[i] = x[i];
}
