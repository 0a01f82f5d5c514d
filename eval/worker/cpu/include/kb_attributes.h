/* What the CUDA runtime tells host code about the device, and the hints that it takes. */
#pragma once

/* The sim device gives the number of the GPU that it stands for. */
#ifndef KB_SM_COUNT
#define KB_SM_COUNT KB_CPU_SM_COUNT
#endif

struct cudaDeviceProp {
    char name[256] = "cpu";
    size_t totalGlobalMem = size_t(1) << 30;
    size_t totalConstMem = 64 << 10;
    size_t sharedMemPerBlock = 48 << 10;
    size_t sharedMemPerBlockOptin = KB_CPU_MAX_SHARED_BYTES;
    size_t sharedMemPerMultiprocessor = KB_CPU_MAX_SHARED_BYTES + 1024;
    int regsPerBlock = 65536;
    int regsPerMultiprocessor = 65536;
    int warpSize = KB_CPU_WARP_SIZE;
    int maxThreadsPerBlock = KB_CPU_MAX_THREADS;
    int maxThreadsPerMultiProcessor = 2 * KB_CPU_MAX_THREADS;
    int maxBlocksPerMultiProcessor = 32;
    int maxThreadsDim[3] = {KB_CPU_MAX_THREADS, KB_CPU_MAX_THREADS, 64};
    int maxGridSize[3] = {INT_MAX, 65535, 65535};
    int multiProcessorCount = KB_SM_COUNT;
    int l2CacheSize = 1 << 20;
    int cooperativeLaunch = 0;
    int major = __CUDA_ARCH__ / 100;
    int minor = 0;
};

#define KB_ATTRIBUTES(X)                                                                           \
    X(MaxThreadsPerBlock, maxThreadsPerBlock)                                                      \
    X(MaxBlockDimX, maxThreadsDim[0])                                                              \
    X(MaxBlockDimY, maxThreadsDim[1])                                                              \
    X(MaxBlockDimZ, maxThreadsDim[2])                                                              \
    X(MaxGridDimX, maxGridSize[0])                                                                 \
    X(MaxGridDimY, maxGridSize[1])                                                                 \
    X(MaxGridDimZ, maxGridSize[2])                                                                 \
    X(MaxSharedMemoryPerBlock, sharedMemPerBlock)                                                  \
    X(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin)                                        \
    X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor)                                \
    X(MaxRegistersPerBlock, regsPerBlock)                                                          \
    X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor)                                        \
    X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)                                    \
    X(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor)                                      \
    X(MultiProcessorCount, multiProcessorCount)                                                    \
    X(WarpSize, warpSize)                                                                          \
    X(L2CacheSize, l2CacheSize)                                                                    \
    X(CooperativeLaunch, cooperativeLaunch)                                                        \
    X(ComputeCapabilityMajor, major)                                                               \
    X(ComputeCapabilityMinor, minor)

#define KB_NAME(name, field) cudaDevAttr##name,
enum cudaDeviceAttr {
    KB_ATTRIBUTES(KB_NAME)
};
#undef KB_NAME

inline cudaError_t cudaSetDevice(int device)
{
    return kb_cpu::check(device == 0, cudaErrorInvalidDevice);
}
inline cudaError_t cudaGetDevice(int *out) { return *out = 0, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int *out) { return *out = 1, cudaSuccess; }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *out, int device)
{
    return *out = {}, cudaSetDevice(device);
}

inline cudaError_t cudaDeviceGetAttribute(int *out, cudaDeviceAttr attribute, int device)
{
    cudaDeviceProp properties;
#define KB_VALUE(name, field) (int)properties.field,
    int values[] = {KB_ATTRIBUTES(KB_VALUE)};
#undef KB_VALUE
    *out = values[attribute];
    return cudaSetDevice(device);
}
#undef KB_ATTRIBUTES

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize,
    cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum {
    cudaSharedmemCarveoutDefault = -1,
    cudaSharedmemCarveoutMaxL1 = 0,
    cudaSharedmemCarveoutMaxShared = 100
};
enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual
};

template <class T> cudaError_t cudaFuncSetAttribute(T *, cudaFuncAttribute, int value)
{
    return kb_cpu::check(value <= KB_CPU_MAX_SHARED_BYTES);
}
template <class T> cudaError_t cudaFuncSetCacheConfig(T *, cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }

template <class T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *out, T, int threads, size_t)
{
    *out = threads > 0 ? min(32, 2 * KB_CPU_MAX_THREADS / threads) : 0;
    return kb_cpu::check(threads > 0);
}

template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, T, size_t = 0,
                                               int most = 0)
{
    *threads = most > 0 ? min(most, 256) : 256;
    *blocks = KB_SM_COUNT * 2 * KB_CPU_MAX_THREADS / *threads;
    return cudaSuccess;
}
