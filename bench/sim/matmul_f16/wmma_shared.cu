// Four warps compute T by T fragments each, from tiles in shared memory.
//@ tune T = 2, 4
//@ tune PAD = 8, 0
//@ launch multiply<<<dim3(N / (32 * T), N / (32 * T)), 128>>>(a, b, c, N)
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

__global__ void multiply(const half *a, const half *b, float *c, int N)
{
    constexpr int SIDE = 32 * T;
    __shared__ __align__(32) half as[SIDE][64 + PAD];
    __shared__ __align__(32) half bs[64][SIDE + PAD];
    int row = threadIdx.x / 64 * 16 * T;
    int column = threadIdx.x / 32 % 2 * 16 * T;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[T];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right[T];
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[T][T];
    for (int i = 0; i < T * T; i++)
        wmma::fill_fragment(sums[i / T][i % T], 0.0f);
    a += blockIdx.y * SIDE * N;
    b += blockIdx.x * SIDE;
    for (int first = 0; first < N; first += 64) {
        for (int i = threadIdx.x * 8; i < SIDE * 64; i += 128 * 8) {
            *(uint4 *)&as[i / 64][i % 64] = *(const uint4 *)&a[i / 64 * N + first + i % 64];
            *(uint4 *)&bs[i / SIDE][i % SIDE] =
                *(const uint4 *)&b[(first + i / SIDE) * N + i % SIDE];
        }
        __syncthreads();
        for (int k = 0; k < 64; k += 16) {
            for (int i = 0; i < T; i++) {
                wmma::load_matrix_sync(left[i], &as[row + 16 * i][k], 64 + PAD);
                wmma::load_matrix_sync(right[i], &bs[k][column + 16 * i], SIDE + PAD);
            }
            for (int i = 0; i < T * T; i++)
                wmma::mma_sync(sums[i / T][i % T], left[i / T], right[i % T], sums[i / T][i % T]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * SIDE + row) * N + blockIdx.x * SIDE + column;
    for (int i = 0; i < T * T; i++)
        wmma::store_matrix_sync(c + i / T * 16 * N + i % T * 16, sums[i / T][i % T], N,
                                wmma::mem_row_major);
}
