// One thread for each element, which counts those that come before it: first in its stretch, and
// then among the k best of every stretch. In one round, the largest would each take N steps.
//@ scratch best = T[cdiv(N, 4096), k]
//@ scratch best_index = i32[cdiv(N, 4096), k]
//@ launch top_k<<<cdiv(N, 256), 256>>>(best, best_index, x, 0, N, k, 4096)
//@ launch top_k<<<cdiv(cdiv(N, 4096) * k, 256), 256>>>(o, o_index, best, best_index, N / 4096 * k + min(N % 4096, k), k, N)

using T = float;

// Equal elements keep their order, so in the second round too the earlier has the lower index.
__global__ void top_k(T *o, int *o_index, const T *x, const int *x_index, int N, int k, int length)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N)
        return;

    size_t stretch = i / length;
    size_t end = (stretch + 1) * length;
    float value = (float)x[i];
    int rank = 0;
    for (size_t other = stretch * length; other < end && other < N && rank < k; other++)
        rank += (float)x[other] > value || ((float)x[other] == value && other < i);
    if (rank < k) {
        o[stretch * k + rank] = x[i];
        o_index[stretch * k + rank] = x_index ? x_index[i] : i;
    }
}
