/* What nvcc gives every file without an #include. Every compile reads this, so it uses the
 * compiler's builtins and none of the C++ library. */
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include <kb_link.h>

#define __CUDACC__ 1
#ifndef KB_HOST_FORM
#define __CUDACC_RTC__ 1
#endif
#define __CUDA_ARCH__ 800 /* The newest whose features all work here, inline PTX aside. */
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 12000
#define CUDA_VERSION 12000

/* __shared__ and kb_launch_bounds are rewritten after preprocessing. */
#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...) kb_launch_bounds(__VA_ARGS__)
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)

/* __restrict__ is dropped, since it would let the compiler keep a value in a register across a
 * barrier at which another thread changes it. The sim device counts what a GPU's compiler leaves.
 */
#ifndef KB_SIMULATED
#define __restrict__
#endif

/* See harness/signatures.cuh. A static variable has no symbol of its own. */
#define KB_EXPOSE(name)                                                                            \
    extern "C" kb_outcome kb_locate_##name(void **kb_address)                                      \
    {                                                                                              \
        return *kb_address = (void *)&name, kb_outcome{};                                          \
    }

typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;

extern "C" {
int printf(const char *format, ...);
void *malloc(size_t bytes) noexcept;
void free(void *memory) noexcept;
void *memcpy(void *to, const void *from, size_t bytes) noexcept;
void *memset(void *to, int byte, size_t bytes) noexcept;
extern kb_cpu_link kb_link;
}

namespace kb_cpu
{
template <class A, class B> constexpr bool same = __is_same(A, B);

template <bool Condition, class T> struct only_if {
};
template <class T> struct only_if<true, T> {
    using type = T;
};
template <bool Condition, class T> using when = typename only_if<Condition, T>::type;

/* A parameter of this type converts its argument instead of deducing T from it. */
template <class T> using as = when<true, T>;

template <class To, class From> inline To bits_as(From from)
{
    To to{};
    __builtin_memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}
} // namespace kb_cpu

#ifdef KB_WATCHED
#include <kb_watch.h>
#else
#define KB_UNWATCHED
#define KB_REPORT_ATOMIC(at, T) ((void)0)
#endif

/* For the sim device, a function that stands for one instruction of a GPU is not inlined, so that
 * its own code is not counted. Its note then has the address of the caller's line. */
#ifdef KB_SIMULATED
#define KB_INSTRUCTION __attribute__((noinline))
#define KB_NOTE(kind, value) KB_REPORT(value, 0, kind)
#else
#define KB_INSTRUCTION
#define KB_NOTE(kind, value) ((void)0)
#endif

#include <kb_vectors.h>

#include <kb_launch.h>

#include <kb_math.h>

#include <kb_intrinsics.h>
#include <kb_memory.h>
#include <kb_packed.h>
#include <kb_sync.h>

#ifdef KB_HOST_FORM
#include <kb_runtime.h>
#elif __has_attribute(unavailable)
namespace kb_cpu
{
/* What <<<…>>> becomes. Declared only so that the error names the cause. */
int (*launcher(...))(...) __attribute__((unavailable(
    "a file with //@ launch lines holds device code only; remove the host code that uses <<<>>>")));
} // namespace kb_cpu
#endif
