// A thread gathers several levels of one cell at once; the grid runs in chunks whose tables stay in
// L2.
//@ tune LEVELS = 8, 4, 10, 16, 5
//@ tune BLOCK = 512, 256, 128
//@ tune CHUNK = 81920, 16384, 327680
//@ tune STREAM = 0, 1
//@ launch divergence<<<dim3(cdiv(min(cells, CHUNK), BLOCK), cdiv(K, LEVELS), cdiv(cells, CHUNK)), BLOCK>>>(c2e, g, vn, div, cells, edges, K)
__global__ void __launch_bounds__(BLOCK, (LEVELS <= 5    ? 1536
                                          : LEVELS <= 8  ? 1024
                                          : LEVELS <= 10 ? 768
                                                         : 512) /
                                             BLOCK)
    divergence(const int *__restrict__ c2e, const double *__restrict__ g,
               const double *__restrict__ vn, double *__restrict__ out, int cells, int edges, int K)
{
    int cell = blockIdx.z * CHUNK + blockIdx.x * BLOCK + threadIdx.x;
    if (cell >= cells)
        return;
    int first = blockIdx.y * LEVELS;
    const double *p[3];
    double weight[3];
#pragma unroll
    for (int j = 0; j < 3; j++) {
        p[j] = vn + (size_t)first * edges + c2e[(size_t)j * cells + cell];
        weight[j] = g[(size_t)j * cells + cell];
    }
    out += (size_t)first * cells + cell;
    if (first + LEVELS <= K) {
        double v[LEVELS][3];
#pragma unroll
        for (int k = 0; k < LEVELS; k++) {
#pragma unroll
            for (int j = 0; j < 3; j++)
                v[k][j] = __ldg(p[j] + (size_t)k * edges);
        }
#pragma unroll
        for (int k = 0; k < LEVELS; k++) {
            double sum = weight[0] * v[k][0] + weight[1] * v[k][1] + weight[2] * v[k][2];
            if (STREAM)
                __stcs(out + (size_t)k * cells, sum);
            else
                out[(size_t)k * cells] = sum;
        }
    } else {
#pragma unroll 1
        for (int k = 0; k < K - first; k++) {
            size_t at = (size_t)k * edges;
            out[(size_t)k * cells] =
                weight[0] * p[0][at] + weight[1] * p[1][at] + weight[2] * p[2][at];
        }
    }
}
