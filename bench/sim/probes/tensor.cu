// Multiplies fragments, which are loaded anew each time from rows PITCH numbers apart, or never.
//@ tune PITCH = 0, 24, 64
//@ launch multiply<<<1 + R * 1055, 128>>>(x, y, R * 256)
#include <cuda_fp16.h>
#include <mma.h>

#include "finish.cuh"
using namespace nvcuda;

__global__ void multiply(const float *x, float *y, int count)
{
    __shared__ __align__(32) half tiles[4][16 * 64];
    for (int i = threadIdx.x; i < 4096; i += 128)
        tiles[i / 1024][i % 1024] = __float2half(x[i]);
    __syncthreads();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0.0f);
    wmma::load_matrix_sync(left, tiles[0], 16);
    wmma::load_matrix_sync(right, tiles[1], 16);
    for (int i = 0; i < count; i++) {
        if (PITCH > 0) {
            wmma::load_matrix_sync(left, tiles[i % 4], PITCH);
            wmma::load_matrix_sync(right, tiles[(i + 1) % 4], PITCH);
        }
        wmma::mma_sync(sum, left, right, sum);
    }
    float total = 0;
    for (int i = 0; i < sum.num_elements; i++)
        total += sum.x[i];
    finish(x, y, total);
}
