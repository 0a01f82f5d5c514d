// Each thread walks along one axis, which is the contiguous one if AXIS is 0.
//@ tune AXIS = 2, 0
//@ launch smooth<<<dim3(N / 32, N / 4), dim3(32, 4)>>>(x, y, N)
#include "point.cuh"

__global__ void smooth(const float *__restrict__ x, float *__restrict__ y, int N)
{
    int a = blockIdx.x * 32 + threadIdx.x;
    int b = blockIdx.y * 4 + threadIdx.y;
    for (int c = 0; c < N; c++) {
        if (AXIS == 2)
            y[(c * N + b) * N + a] = point(x, a, b, c, N);
        else
            y[(b * N + a) * N + c] = point(x, c, a, b, N);
    }
}
