// A stand-in for the CUDA runtime, with which a host compiler builds a whole program. A launch runs
// its threads one after another. tests/e2e/proof_support.py rewrites the launches to use it.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__

struct __half;
struct __half2;

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
};
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue
};
enum cudaMemcpyKind {
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice
};
using cudaStream_t = struct stream *;

inline cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}
inline cudaError_t cudaPeekAtLastError()
{
    return cudaSuccess;
}
inline const char *cudaGetErrorString(cudaError_t)
{
    return "error";
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                                   cudaStream_t)
{
    memmove(to, from, bytes);
    return cudaSuccess;
}

template <typename Kernel>
auto host_launch(Kernel kernel, dim3 grid, dim3 block, size_t = 0, cudaStream_t = nullptr)
{
    return [=](auto... arguments) {
        gridDim = grid;
        blockDim = block;
        for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
            for (threadIdx.x = 0; threadIdx.x < block.x; threadIdx.x++)
                kernel(arguments...);
        }
    };
}
