//@ tune BX = 32, 8, 256
//@ tune READS_ROWS = 1, 0
//@ launch transpose<<<dim3(cdiv(N, BX), cdiv(N, 256 / BX)), dim3(BX, 256 / BX)>>>(x, y, N)
__global__ void transpose(const float *x, float *y, int N)
{
    int a = blockIdx.x * blockDim.x + threadIdx.x;
    int b = blockIdx.y * blockDim.y + threadIdx.y;
    if (a >= N || b >= N)
        return;
    if (READS_ROWS)
        y[a * N + b] = x[b * N + a];
    else
        y[b * N + a] = x[a * N + b];
}
