// Each block turns one tile in shared memory.
//@ launch transpose<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 32)>>>(x, y, N)

__global__ void transpose(const float *x, float *y, int N)
{
    __shared__ float tile[32][32];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * 32, top = blockIdx.y * 32;

    if (top + ty < N && left + tx < N)
        tile[ty][tx] = x[(top + ty) * N + left + tx];
    __syncthreads();
    if (left + ty < N && top + tx < N)
        y[(left + ty) * N + top + tx] = tile[tx][ty];
}
