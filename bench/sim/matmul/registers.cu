// Each thread computes T by T elements, which are either adjacent or 16 apart.
//@ tune T = 4, 2, 8
//@ tune ADJACENT = 1, 0
//@ launch multiply<<<dim3(N / (16 * T), N / (16 * T)), 256>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    constexpr int SIDE = 16 * T;
    constexpr int STEP = ADJACENT ? 1 : 16;
    __shared__ float left[8][SIDE + 4];
    __shared__ float right[8][SIDE];
    int tx = threadIdx.x % 16 * (ADJACENT ? T : 1);
    int ty = threadIdx.x / 16 * (ADJACENT ? T : 1);
    float sums[T][T] = {};
    for (int first = 0; first < N; first += 8) {
        for (int i = threadIdx.x; i < 8 * SIDE; i += 256) {
            left[i % 8][i / 8] = a[(blockIdx.y * SIDE + i / 8) * N + first + i % 8];
            right[i / SIDE][i % SIDE] = b[(first + i / SIDE) * N + blockIdx.x * SIDE + i % SIDE];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++) {
            float u[T], v[T];
            for (int i = 0; i < T; i++) {
                u[i] = left[k][ty + i * STEP];
                v[i] = right[k][tx + i * STEP];
            }
            for (int i = 0; i < T; i++)
                for (int j = 0; j < T; j++)
                    sums[i][j] += u[i] * v[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < T; i++)
        for (int j = 0; j < T; j++)
            c[(blockIdx.y * SIDE + ty + i * STEP) * N + blockIdx.x * SIDE + tx + j * STEP] =
                sums[i][j];
}
