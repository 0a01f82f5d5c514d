//@ launch multiply<<<dim3(N / 32, N / 8), dim3(32, 8)>>>(a, b, c, N)
__global__ void multiply(const float *a, const float *b, float *c, int N)
{
    int row = blockIdx.x * 32 + threadIdx.x;
    int column = blockIdx.y * 8 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < N; k++) {
        // Planted: uncoalesced
        float left = a[row * N + k];
        float right = b[k * N + column];
        sum += left * right;
    }
    c[row * N + column] = sum;
}
