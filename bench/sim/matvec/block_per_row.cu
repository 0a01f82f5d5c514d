//@ tune BLOCK = 128, 32, 1024
//@ launch multiply<<<M, BLOCK>>>(a, x, y, N)
__global__ void multiply(const float4 *a, const float4 *x, float *y, int N)
{
    __shared__ float partial[BLOCK];
    float sum = 0;
    for (int i = threadIdx.x; i < N / 4; i += BLOCK) {
        float4 u = a[(size_t)blockIdx.x * (N / 4) + i];
        float4 v = x[i];
        sum += u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
    }
    partial[threadIdx.x] = sum;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        y[blockIdx.x] = partial[0];
}
