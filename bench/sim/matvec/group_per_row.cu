//@ tune LANES = 32, 1, 4
//@ tune BLOCK = 128, 1024
//@ launch multiply<<<cdiv(M * LANES, BLOCK), BLOCK>>>(a, x, y, M, N)
__global__ void multiply(const float *a, const float *x, float *y, int M, int N)
{
    int row = (blockIdx.x * BLOCK + threadIdx.x) / LANES;
    if (row >= M)
        return;
    float sum = 0;
    for (int i = threadIdx.x % LANES; i < N; i += LANES)
        sum += a[(size_t)row * N + i] * x[i];
    for (int step = LANES / 2; step > 0; step /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, step);
    if (threadIdx.x % LANES == 0)
        y[row] = sum;
}
