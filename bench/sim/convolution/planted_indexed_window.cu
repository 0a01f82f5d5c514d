//@ launch filter<<<dim3(N / 32, N / 64), dim3(32, 4)>>>(x, w, y, N, R)
__global__ void filter(const float *x, const float *w, float *y, int N, int R)
{
    int column = blockIdx.x * 32 + threadIdx.x;
    int top = blockIdx.y * 64 + threadIdx.y * 16;
    float sums[32] = {};
    for (int row = 0; row < 22; row++) {
        for (int j = 0; j < R; j++) {
            float pixel = x[(top + row) * (N + 6) + column + j];
            for (int i = 0; i < R; i++) {
                float product = pixel * w[i * R + j];
                // Planted: spill
                sums[row - i + 6] += product;
            }
        }
    }
    for (int row = 0; row < 16; row++)
        y[(top + row) * N + column] = sums[row + 6];
}
