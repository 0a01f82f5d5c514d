//@ tune BLOCKS = 1000000, 132
//@ launch gather<<<min(N, BLOCKS), 128>>>(table, ids, y, N, D)
__global__ void gather(const float *table, const int *ids, float *y, int N, int D)
{
    for (int row = blockIdx.x; row < N; row += gridDim.x)
        for (int i = threadIdx.x; i < D; i += 128)
            y[row * D + i] = table[(size_t)ids[row] * D + i];
}
