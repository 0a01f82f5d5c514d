// Each thread repeats one dependent operation 1024 times, on a full device or in one warp.
//@ tune WORK = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
//@ tune FULL = 1, 0
//@ require FULL || WORK < 5
//@ launch repeat<<<1 + R * FULL * 1055, FULL ? 256 : 32>>>(x, y, R * (FULL ? 1024 : 8192))
#include "finish.cuh"

__global__ void repeat(const float *x, float *y, int count)
{
    float c = x[threadIdx.x], v = c;
    double d = c;
    unsigned n = threadIdx.x, m = c * 1000;
    unsigned long long wide = n + (1ull << 40);
    for (int i = 0; i < count; i++) {
        switch (WORK) {
        case 0:
            v = v * c + 0.25f;
            break;
        case 1:
            d = d * c + 0.25;
            break;
        case 2:
            v = c / (v + 1);
            break;
        case 3:
            v = expf(-v);
            break;
        case 4:
            n = (n ^ m) + (n >> 3);
            break;
        case 5:
            v = sqrtf(v + c);
            break;
        case 6:
            v = __expf(-v);
            break;
        case 7:
            v = logf(v + 2);
            break;
        case 8:
            v = sinf(v + c);
            break;
        case 9:
            v = tanhf(v + c);
            break;
        case 10:
            v = powf(c, v);
            break;
        case 11:
            d = c / (d + 1);
            break;
        case 12:
            d = exp(-d);
            break;
        case 13:
            n = (n + 100000) % (m + i);
            break;
        case 14:
            wide = (wide + (1ull << 40)) / (m + i);
            break;
        case 15:
            d = pow((double)c, d);
            break;
        }
    }
    finish(x, y, v + d + n + wide);
}
