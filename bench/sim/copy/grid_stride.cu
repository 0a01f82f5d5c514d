//@ tune BLOCKS = 2048, 16, 132
//@ tune VEC = 1, 4
//@ launch copy<<<BLOCKS, 256>>>(x, y, N)
struct alignas(4 * VEC) Pack {
    float v[VEC];
};

__global__ void copy(const float *x, float *y, int N)
{
    for (int i = blockIdx.x * 256 + threadIdx.x; i < N / VEC; i += gridDim.x * 256)
        reinterpret_cast<Pack *>(y)[i] = reinterpret_cast<const Pack *>(x)[i];
}
