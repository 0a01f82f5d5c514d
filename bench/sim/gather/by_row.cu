//@ tune LANES = 32, 1, 8
//@ launch gather<<<cdiv(N * LANES, 128), 128>>>(table, ids, y, N, D)
__global__ void gather(const float4 *table, const int *ids, float4 *y, int N, int D)
{
    int row = (blockIdx.x * 128 + threadIdx.x) / LANES;
    if (row >= N)
        return;
    size_t from = (size_t)ids[row] * (D / 4);
    for (int i = threadIdx.x % LANES; i < D / 4; i += LANES)
        y[row * (D / 4) + i] = table[from + i];
}
