//@ launch softmax<<<M, 128>>>(x, y, N)
__global__ void softmax(const float *x, float *y, int N)
{
    x += (size_t)blockIdx.x * N;
    y += (size_t)blockIdx.x * N;
    float top = -1e30f, sum = 0;
    for (int i = 0; i < N; i++)
        top = fmaxf(top, x[i]);
    for (int i = 0; i < N; i++)
        sum += expf(x[i] - top);
    for (int i = threadIdx.x; i < N; i += 128)
        y[i] = expf(x[i] - top) / sum;
}
