// Each thread loads four elements at once.
//@ launch sum<<<cdiv(N, 512 * 32), 512>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    __shared__ float part[512];
    int t = threadIdx.x;
    float mine = 0;
    for (int i = blockIdx.x * 512 + t; i < N / 4; i += gridDim.x * 512) {
        float4 v = ((const float4 *)x)[i];
        mine += v.x + v.y + v.z + v.w;
    }
    part[t] = mine;
    __syncthreads();
    for (int step = 256; step > 0; step /= 2) {
        if (t < step)
            part[t] += part[t + step];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, part[0]);
}
