// Planted: occupancy
//@ launch copy<<<cdiv(N, 64), 64, 100 * 1024>>>(x, y, N)
__global__ void copy(const float *x, float *y, int N)
{
    extern __shared__ float staged[];
    int i = blockIdx.x * 64 + threadIdx.x;
    staged[threadIdx.x] = x[i];
    y[i] = staged[threadIdx.x];
}
