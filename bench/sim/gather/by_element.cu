//@ tune BLOCK = 256, 32
//@ tune DOWN = 0, 1
//@ launch gather<<<cdiv(N * D, BLOCK), BLOCK>>>(table, ids, y, N, D)
__global__ void gather(const float *table, const int *ids, float *y, int N, int D)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    int row = DOWN ? i % N : i / D;
    int column = DOWN ? i / N : i % D;
    if (i < N * D)
        y[row * D + column] = table[(size_t)ids[row] * D + column];
}
