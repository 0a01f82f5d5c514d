// Each warp computes T by T fragments straight from global memory.
//@ tune T = 1, 2, 4
//@ launch multiply<<<dim3(N / (32 * T), N / (32 * T)), 128>>>(a, b, c, N)
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

__global__ void multiply(const half *a, const half *b, float *c, int N)
{
    int row = (blockIdx.y * 2 + threadIdx.x / 64) * 16 * T;
    int column = (blockIdx.x * 2 + threadIdx.x / 32 % 2) * 16 * T;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[T];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right[T];
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[T][T];
    for (int i = 0; i < T * T; i++)
        wmma::fill_fragment(sums[i / T][i % T], 0.0f);
    for (int k = 0; k < N; k += 16) {
        for (int i = 0; i < T; i++) {
            wmma::load_matrix_sync(left[i], a + (row + 16 * i) * N + k, N);
            wmma::load_matrix_sync(right[i], b + k * N + column + 16 * i, N);
        }
        for (int i = 0; i < T * T; i++)
            wmma::mma_sync(sums[i / T][i % T], left[i / T], right[i % T], sums[i / T][i % T]);
    }
    for (int i = 0; i < T * T; i++)
        wmma::store_matrix_sync(c + (row + i / T * 16) * N + column + i % T * 16,
                                sums[i / T][i % T], N, wmma::mem_row_major);
}
