//@ launch count<<<cdiv(N, 2048), 256>>>(x, bins, N)
__global__ void count(const int *x, int *bins, int N)
{
    int end = min(N, (int)(blockIdx.x + 1) * 2048);
    int found = 0;
    for (int i = blockIdx.x * 2048; i < end; i++)
        found += x[i] == (int)threadIdx.x;
    atomicAdd(&bins[threadIdx.x], found);
}
