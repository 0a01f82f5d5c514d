// Lets a host compiler build a small CUDA program against the double of the driver. The threads run
// one after another, so a kernel may use no barrier. tests/e2e/capture_support.py rewrites each
// "kernel<<<grid, block>>>(…)" as "kb_launch(kernel, grid, block)(…)".
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

extern "C" {
#include "cuda_driver.h"
}

#define __global__
#define __device__
#define __constant__

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

typedef unsigned long long cudaTextureObject_t;

// The code that apply adds uses these. Every call has finished when it returns, and none fails.
struct __half;
struct __half2;
typedef struct stream *cudaStream_t;
enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue
};
enum cudaMemcpyKind {
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost
};

#define cudaGetLastError() cudaSuccess
#define cudaPeekAtLastError() cudaSuccess
#define cudaStreamSynchronize(stream) cudaSuccess
#define cudaGetErrorString(error) "error"
#define cudaMemcpyAsync(to, from, bytes, kind, stream) (memmove(to, from, bytes), cudaSuccess)

template <class T> T tex1Dfetch(cudaTextureObject_t, int)
{
    return 1;
}

template <class T> void cudaMalloc(T **out, size_t bytes, int device = 0)
{
    *out = (T *)kb_double_allocate(bytes, device);
}

template <class... P> struct kb_launcher {
    void (*code)(P...);
    uint32_t shape[7];

    template <size_t... I> static void call(void *code, void **values, std::index_sequence<I...>)
    {
        ((void (*)(P...))code)(*(P *)values[I]...);
    }

    static void run(void *code, const uint32_t *shape, void **values)
    {
        gridDim = dim3(shape[0], shape[1]);
        blockDim = dim3(shape[3], shape[4]);
        for (unsigned block = 0; block < gridDim.x * gridDim.y; block++) {
            for (unsigned thread = 0; thread < blockDim.x * blockDim.y; thread++) {
                blockIdx = dim3(block % gridDim.x, block / gridDim.x, 0);
                threadIdx = dim3(thread % blockDim.x, thread / blockDim.x, 0);
                call(code, values, std::index_sequence_for<P...>());
            }
        }
    }

    void operator()(P... given)
    {
        static std::map<void *, kb_double_kernel> kernels;
        kb_double_kernel &kernel = kernels[(void *)code];
        kernel = {(void *)code, sizeof...(P), {}, {sizeof(P)...}, run};
        size_t alignments[] = {alignof(P)...};
        for (size_t i = 1; i < sizeof...(P); i++) {
            size_t end = kernel.offsets[i - 1] + kernel.sizes[i - 1];
            kernel.offsets[i] = (end + alignments[i] - 1) / alignments[i] * alignments[i];
        }
        void *values[] = {&given...};
        kb_double_launch(&kernel, shape, values);
    }
};

template <class... P>
kb_launcher<P...> kb_launch(void (*code)(P...), dim3 grid, dim3 block, size_t = 0,
                            cudaStream_t = nullptr)
{
    return {code, {grid.x, grid.y, grid.z, block.x, block.y, block.z, 0}};
}
