//@ tune ITEMS = 1, 16
//@ launch sum<<<cdiv(N, 256 * ITEMS), 256>>>(x, total, N)
__global__ void sum(const int *x, int *total, int N)
{
    int mine = 0;
    for (int j = 0; j < ITEMS; j++) {
        int i = (blockIdx.x * ITEMS + j) * 256 + threadIdx.x;
        mine += i < N ? x[i] : 0;
    }
    atomicAdd(total, mine);
}
