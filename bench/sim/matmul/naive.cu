//@ tune SWAPPED = 0, 1
//@ tune BX = 32, 8
//@ launch multiply<<<dim3(N / BX, N / 8), dim3(BX, 8)>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    int fast = blockIdx.x * BX + threadIdx.x;
    int slow = blockIdx.y * 8 + threadIdx.y;
    int row = SWAPPED ? fast : slow;
    int column = SWAPPED ? slow : fast;
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[row * N + k] * b[k * N + column];
    c[row * N + column] = sum;
}
