// Each column is split among threads that eliminate their levels in registers and join through
// shared memory.
//@ tune WIDTH = 32, 16, 64
//@ tune LEVELS = 10, 8, 5
//@ tune STREAM = 0, 1
//@ require WIDTH * 80 / LEVELS <= 640
//@ scratch upper = f64[(K != 80) * K * cells + 1]
//@ launch split<<<cdiv(cells, WIDTH), dim3(WIDTH, 80 / LEVELS)>>>(a, b, c, d, w, cells) if K == 80
//@ launch plain<<<cdiv(cells, 128), 128>>>(a, b, c, d, w, upper, cells, K) if K != 80
constexpr int parts = 80 / LEVELS;
constexpr int threads = WIDTH * parts;
constexpr int resident = LEVELS == 10 ? 512 : LEVELS == 8 ? 640 : 1024;

// A hardware estimate, refined to double precision.
__device__ __forceinline__ double reciprocal(double x)
{
#ifdef __CUDACC_RTC__
    double r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
    double e = fma(-x, r, 1.0);
    return fma(r, fma(e, e, e), r);
#else
    return 1 / x;
#endif
}

__device__ __forceinline__ double once(const double *p)
{
    return STREAM ? __ldcs(p) : __ldg(p);
}

__global__ void __launch_bounds__(threads, resident / threads)
    split(const double *__restrict__ a, const double *__restrict__ b, const double *__restrict__ c,
          const double *__restrict__ d, double *__restrict__ w, int cells)
{
    __shared__ double ends[parts][6][WIDTH];
    int lane = threadIdx.x, part = threadIdx.y;
    int wanted = blockIdx.x * WIDTH + lane;
    int cell = min(wanted, cells - 1);
    size_t base = (size_t)part * LEVELS * cells + cell;
    double l[LEVELS], m[LEVELS], u[LEVELS], y[LEVELS];
#pragma unroll
    for (int k = 0; k < LEVELS; k++) {
        size_t i = base + (size_t)k * cells;
        l[k] = once(a + i);
        m[k] = once(b + i);
        u[k] = once(c + i);
        y[k] = once(d + i);
    }
    // Keeps the loads ahead of the elimination.
    __syncwarp();
    if (part == 0)
        l[0] = 0;
    if (part == parts - 1)
        u[LEVELS - 1] = 0;

        // Afterwards w[k] = y[k] - l[k] * above - u[k] * below, with the values just outside this
        // part.
#pragma unroll
    for (int k = 0; k < LEVELS; k++) {
        double r = reciprocal(k ? m[k] - l[k] * u[k - 1] : m[k]);
        y[k] = (k ? y[k] - l[k] * y[k - 1] : y[k]) * r;
        l[k] = (k ? -l[k] * l[k - 1] : l[k]) * r;
        u[k] *= r;
    }
#pragma unroll
    for (int k = LEVELS - 2; k >= 0; k--) {
        y[k] -= u[k] * y[k + 1];
        l[k] -= u[k] * l[k + 1];
        u[k] *= -u[k + 1];
    }
    ends[part][0][lane] = y[0];
    ends[part][1][lane] = l[0];
    ends[part][2][lane] = u[0];
    ends[part][3][lane] = y[LEVELS - 1];
    ends[part][4][lane] = l[LEVELS - 1];
    ends[part][5][lane] = u[LEVELS - 1];
    __syncthreads();

    // Sweeps from both ends give above = p - q * first and below = s - t * last.
    double p = 0, q = 0, s = 0, t = 0;
#pragma unroll 1
    for (int j = 0; j < part; j++) {
        double r = reciprocal(1 - ends[j][1][lane] * q);
        double alpha = (ends[j][0][lane] - ends[j][1][lane] * p) * r, beta = ends[j][2][lane] * r;
        p = ends[j][3][lane] - ends[j][4][lane] * (p - q * alpha);
        q = ends[j][5][lane] + ends[j][4][lane] * q * beta;
    }
#pragma unroll 1
    for (int j = parts - 1; j > part; j--) {
        double r = reciprocal(1 - ends[j][5][lane] * t);
        double alpha = (ends[j][3][lane] - ends[j][5][lane] * s) * r, beta = ends[j][4][lane] * r;
        s = ends[j][0][lane] - ends[j][2][lane] * (s - t * alpha);
        t = ends[j][1][lane] + ends[j][2][lane] * t * beta;
    }
    double m00 = 1 - q * l[0], m01 = q * u[0], r0 = p - q * y[0];
    double m11 = 1 - t * u[LEVELS - 1], m10 = t * l[LEVELS - 1], r1 = s - t * y[LEVELS - 1];
    double r = reciprocal(m00 * m11 - m01 * m10);
    double above = (r0 * m11 + m01 * r1) * r, below = (r1 * m00 + m10 * r0) * r;
    if (wanted >= cells)
        return;
#pragma unroll
    for (int k = 0; k < LEVELS; k++) {
        double value = y[k] - l[k] * above - u[k] * below;
        if (STREAM)
            __stcs(w + base + (size_t)k * cells, value);
        else
            w[base + (size_t)k * cells] = value;
    }
}

__global__ void plain(const double *__restrict__ a, const double *__restrict__ b,
                      const double *__restrict__ c, const double *__restrict__ d,
                      double *__restrict__ w, double *upper, int cells, int K)
{
    size_t cell = (size_t)blockIdx.x * 128 + threadIdx.x;
    if (cell >= cells)
        return;
    double u = 0, y = 0;
    for (size_t k = 0; k < K; k++) {
        size_t i = k * cells + cell;
        double right = d[i];
        double r = 1 / (b[i] - a[i] * u);
        upper[i] = u = c[i] * r;
        w[i] = y = (right - a[i] * y) * r;
    }
    for (int k = K - 2; k >= 0; k--) {
        size_t i = (size_t)k * cells + cell;
        w[i] = y = w[i] - upper[i] * y;
    }
}
