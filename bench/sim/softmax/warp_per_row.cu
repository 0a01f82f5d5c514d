//@ tune LANES = 32, 1, 4
//@ launch softmax<<<cdiv(M * LANES, 128), 128>>>(x, y, M, N)
__global__ void softmax(const float *x, float *y, int M, int N)
{
    int row = min((int)(blockIdx.x * 128 + threadIdx.x) / LANES, M - 1);
    x += (size_t)row * N;
    y += (size_t)row * N;
    float top = -1e30f, sum = 0;
    for (int i = threadIdx.x % LANES; i < N; i += LANES)
        top = fmaxf(top, x[i]);
    for (int step = LANES / 2; step > 0; step /= 2)
        top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, step));
    for (int i = threadIdx.x % LANES; i < N; i += LANES)
        sum += expf(x[i] - top);
    for (int step = LANES / 2; step > 0; step /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, step);
    for (int i = threadIdx.x % LANES; i < N; i += LANES)
        y[i] = expf(x[i] - top) / sum;
}
