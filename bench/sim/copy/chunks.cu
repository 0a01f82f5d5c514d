//@ tune CHUNK = 4, 16, 128
//@ launch copy<<<cdiv(N, 256 * CHUNK), 256>>>(x, y, N)
__global__ void copy(const float *x, float *y, int N)
{
    int first = (blockIdx.x * 256 + threadIdx.x) * CHUNK;
    for (int i = first; i < first + CHUNK && i < N; i++)
        y[i] = x[i];
}
