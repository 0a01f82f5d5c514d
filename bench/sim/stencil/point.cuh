__device__ inline float point(const float *x, int i, int j, int k, int N)
{
    int at = (k * N + j) * N + i;
    if (i == 0 || j == 0 || k == 0 || i == N - 1 || j == N - 1 || k == N - 1)
        return x[at];
    return (x[at] + x[at - 1] + x[at + 1] + x[at - N] + x[at + N] + x[at - N * N] + x[at + N * N]) *
           (1.0f / 7);
}
