// The three ways to pair the threads are those of the textbooks, from the worst to the best.
//@ tune PAIRING = 2, 0, 1
//@ tune BLOCK = 256, 64, 1024
//@ launch sum<<<cdiv(N, BLOCK), BLOCK>>>(x, total, N)
__global__ void sum(const int *x, int *total, int N)
{
    __shared__ int partial[BLOCK];
    unsigned t = threadIdx.x;
    int i = blockIdx.x * BLOCK + t;
    partial[t] = i < N ? x[i] : 0;
    __syncthreads();
    for (unsigned s = 1; s < blockDim.x; s *= 2) {
        if (PAIRING == 0 && t % (2 * s) == 0)
            partial[t] += partial[t + s];
        if (PAIRING == 1 && 2 * s * t < BLOCK)
            partial[2 * s * t] += partial[2 * s * t + s];
        if (PAIRING == 2 && t < BLOCK / 2 / s)
            partial[t] += partial[t + BLOCK / 2 / s];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, partial[0]);
}
