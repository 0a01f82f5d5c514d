//@ launch smooth<<<dim3(cdiv(N, 6), cdiv(N, 6), cdiv(N, 6)), dim3(8, 8, 8)>>>(x, y, N)
__global__ void smooth(const float *x, float *y, int N)
{
    __shared__ float cube[8][8][8];
    int a = threadIdx.x, b = threadIdx.y, c = threadIdx.z;
    int i = blockIdx.x * 6 + a - 1, j = blockIdx.y * 6 + b - 1, k = blockIdx.z * 6 + c - 1;
    bool is_inside = i >= 0 && j >= 0 && k >= 0 && i < N && j < N && k < N;
    cube[c][b][a] = is_inside ? x[(k * N + j) * N + i] : 0;
    __syncthreads();
    if (!is_inside || a % 7 == 0 || b % 7 == 0 || c % 7 == 0)
        return;
    float value = cube[c][b][a];
    if (i > 0 && j > 0 && k > 0 && i < N - 1 && j < N - 1 && k < N - 1)
        value = (value + cube[c][b][a - 1] + cube[c][b][a + 1] + cube[c][b - 1][a] +
                 cube[c][b + 1][a] + cube[c - 1][b][a] + cube[c + 1][b][a]) *
                (1.0f / 7);
    y[(k * N + j) * N + i] = value;
}
