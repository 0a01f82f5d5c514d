// MATH chooses between rsqrtf, a division by sqrtf, powf, and double precision.
//@ tune MATH = 0, 1, 2, 3
//@ launch attract<<<N / 128, 128>>>(bodies, potential, N)
__global__ void attract(const float4 *bodies, float *potential, int N)
{
    int i = blockIdx.x * 128 + threadIdx.x;
    float4 me = bodies[i];
    float sum = 0;
    for (int j = 0; j < N; j++) {
        float4 other = bodies[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float square = dx * dx + dy * dy + dz * dz + 0.01f;
        if (MATH == 0)
            sum += other.w * rsqrtf(square);
        else if (MATH == 1)
            sum += other.w / sqrtf(square);
        else if (MATH == 2)
            sum += other.w * powf(square, -0.5f);
        else
            sum += other.w / sqrt((double)square);
    }
    potential[i] = sum;
}
