//@ launch transpose<<<dim3(cdiv(N, 64), cdiv(N, 4)), dim3(64, 4)>>>(x, y, N)
__global__ void transpose(const float *x, float *y, int N)
{
    int column = blockIdx.x * 64 + threadIdx.x;
    int row = blockIdx.y * 4 + threadIdx.y;
    if (row >= N || column >= N)
        return;
    float value = x[row * N + column];
    // Planted: uncoalesced
    y[column * N + row] = value;
}
