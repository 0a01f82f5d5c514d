// Each thread computes ROWS pixels, one above the other.
//@ tune ROWS = 1, 4, 8
//@ launch filter<<<dim3(N / 32, N / (8 * ROWS)), dim3(32, 8)>>>(x, w, y, N)
__global__ void filter(const float *x, const float *w, float *y, int N)
{
    __shared__ float tile[8 * ROWS + 6][38];
    __shared__ float weights[49];
    int t = threadIdx.y * 32 + threadIdx.x;
    int top = blockIdx.y * 8 * ROWS;
    if (t < 49)
        weights[t] = w[t];
    for (int i = t; i < (8 * ROWS + 6) * 38; i += 256)
        tile[i / 38][i % 38] = x[(top + i / 38) * (N + 6) + blockIdx.x * 32 + i % 38];
    __syncthreads();
    float sums[ROWS] = {};
#pragma unroll
    for (int i = 0; i < 49; i++)
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            sums[r] += tile[threadIdx.y * ROWS + r + i / 7][threadIdx.x + i % 7] * weights[i];
    for (int r = 0; r < ROWS; r++)
        y[(top + threadIdx.y * ROWS + r) * N + blockIdx.x * 32 + threadIdx.x] = sums[r];
}
