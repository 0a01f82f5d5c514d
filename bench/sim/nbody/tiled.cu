// LANES threads share the work for one body.
//@ tune BLOCK = 256, 32
//@ tune LANES = 1, 8
//@ launch attract<<<N * LANES / BLOCK, BLOCK>>>(bodies, potential, N)
__global__ void attract(const float4 *bodies, float *potential, int N)
{
    __shared__ float4 tile[BLOCK];
    int i = (blockIdx.x * BLOCK + threadIdx.x) / LANES;
    float4 me = bodies[i];
    float sum = 0;
    for (int first = 0; first < N; first += BLOCK) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < BLOCK / LANES; j++) {
            float4 other = tile[j * LANES + threadIdx.x % LANES];
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            sum += other.w * rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        }
        __syncthreads();
    }
    for (int step = LANES / 2; step > 0; step /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, step);
    if (threadIdx.x % LANES == 0)
        potential[i] = sum;
}
