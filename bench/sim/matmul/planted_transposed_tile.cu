//@ launch multiply<<<dim3(N / 32, N / 32), dim3(32, 32)>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    __shared__ float left[32][32];
    __shared__ float right[32][32];
    int row = blockIdx.y * 32 + threadIdx.y;
    int column = blockIdx.x * 32 + threadIdx.x;
    float sum = 0;
    for (int first = 0; first < N; first += 32) {
        left[threadIdx.y][threadIdx.x] = a[row * N + first + threadIdx.x];
        right[threadIdx.x][threadIdx.y] = b[(first + threadIdx.y) * N + column];
        __syncthreads();
        for (int k = 0; k < 32; k++) {
            // Planted: bank_conflict
            float value = right[threadIdx.x][k];
            sum += left[threadIdx.y][k] * value;
        }
        __syncthreads();
    }
    c[row * N + column] = sum;
}
