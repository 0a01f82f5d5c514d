//@ tune BLOCK = 256, 32, 1024
//@ tune CACHED = 0, 1
//@ launch softmax<<<M, BLOCK, CACHED * 4 * N>>>(x, y, N)
template <bool IS_MAX> __device__ float combine(float value)
{
    __shared__ float partial[BLOCK];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            float a = partial[threadIdx.x], b = partial[threadIdx.x + half];
            partial[threadIdx.x] = IS_MAX ? fmaxf(a, b) : a + b;
        }
        __syncthreads();
    }
    return partial[0];
}

__global__ void softmax(const float *x, float *y, int N)
{
    extern __shared__ float cached[];
    x += (size_t)blockIdx.x * N;
    y += (size_t)blockIdx.x * N;
    float top = -1e30f, sum = 0;
    for (int i = threadIdx.x; i < N; i += BLOCK) {
        float value = x[i];
        if (CACHED)
            cached[i] = value;
        top = fmaxf(top, value);
    }
    top = combine<true>(top);
    const float *row = CACHED ? cached : x;
    for (int i = threadIdx.x; i < N; i += BLOCK)
        sum += __expf(row[i] - top);
    float scale = 1 / combine<false>(sum);
    for (int i = threadIdx.x; i < N; i += BLOCK)
        y[i] = __expf(row[i] - top) * scale;
}
