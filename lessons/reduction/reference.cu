// Each thread sums its share in double precision.
//@ launch sum<<<64, 64>>>(x, total, N)

__global__ void sum(const float *x, float *total, int N)
{
    double mine = 0;
    for (int i = blockIdx.x * 64 + threadIdx.x; i < N; i += 64 * 64)
        mine += x[i];
    atomicAdd(total, (float)mine);
}
