//@ scratch u = f32[M, N]
//@ scratch v = f32[M, N]
//@ launch add<<<cdiv(M * N, 256), 256>>>(x, bias, u, M * N, N)
//@ launch inner<<<cdiv(M * N, 256), 256>>>(u, v, M * N)
//@ launch outer<<<cdiv(M * N, 256), 256>>>(u, v, y, M * N)
__global__ void add(const float *x, const float *bias, float *u, int count, int N)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < count)
        u[i] = x[i] + bias[i % N];
}

__global__ void inner(const float *u, float *v, int count)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < count)
        v[i] = tanhf(0.79788456f * (u[i] + 0.044715f * u[i] * u[i] * u[i]));
}

__global__ void outer(const float *u, const float *v, float *y, int count)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < count)
        y[i] = 0.5f * u[i] * (1 + v[i]);
}
