//@ launch scan<<<cdiv(M, 4), 128>>>(x, y, M, N)
__global__ void scan(const int *x, int *y, int M, int N)
{
    int row = blockIdx.x * 4 + threadIdx.x / 32;
    int lane = threadIdx.x % 32;
    int carry = 0;
    for (int i = lane; row < M && i < N; i += 32) {
        int sum = x[row * N + i];
        for (int step = 1; step < 32; step *= 2) {
            int below = __shfl_up_sync(0xffffffff, sum, step);
            sum += lane >= step ? below : 0;
        }
        y[row * N + i] = carry + sum;
        carry += __shfl_sync(0xffffffff, sum, 31);
    }
}
