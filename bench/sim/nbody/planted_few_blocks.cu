// Planted: too_few_blocks
//@ launch attract<<<cdiv(N, 1024), 1024>>>(bodies, potential, N)
__global__ void attract(const float4 *bodies, float *potential, int N)
{
    int i = blockIdx.x * 1024 + threadIdx.x;
    if (i >= N)
        return;
    float4 me = bodies[i];
    float sum = 0;
    for (int j = 0; j < N; j++) {
        float4 other = bodies[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        sum += other.w * rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    potential[i] = sum;
}
