/* Barriers, and what the lanes of a warp do together. */
#pragma once

KB_INSTRUCTION inline int __syncthreads_count(int vote)
{
    KB_NOTE(KB_CPU_BARRIER, 0);
    return kb_link.services.sync_block(vote).votes;
}
KB_INSTRUCTION inline void __syncthreads()
{
    KB_NOTE(KB_CPU_BARRIER, 0);
    kb_link.services.sync_block(0);
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { kb_link.services.sync_warp(mask, 0); }
inline void __nanosleep(unsigned) { kb_link.services.yield(); }
inline unsigned __activemask(int line = __builtin_LINE())
{
    return kb_link.services.converge(line);
}

/* One launch ends before the next begins, so neither has to wait for the other. */
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

inline long long clock64()
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    long long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}
extern "C" long clock() noexcept;

namespace kb_cpu
{
inline unsigned lane() { return thread_rank % warpSize; }

template <class T> inline const kb_cpu_exchange &exchange(unsigned mask, T value)
{
    static_assert(sizeof(T) <= 8, "a warp exchanges values of at most 8 bytes");
    return *kb_link.services.sync_warp(mask, bits_as<uint64_t>(value));
}

/* CUDA leaves the value from an absent lane undefined. */
template <class T> KB_INSTRUCTION inline T shuffle(unsigned mask, T value, unsigned source)
{
    KB_NOTE(KB_CPU_SHUFFLE, 0);
    const kb_cpu_exchange &all = exchange(mask, value);
    return bits_as<T>(all.lanes >> source & 1 ? all.values[source] : 0);
}

KB_INSTRUCTION inline unsigned lanes_holding(const kb_cpu_exchange &all, uint64_t value)
{
    unsigned lanes = 0;
    for (int lane = 0; lane < warpSize; lane++)
        lanes |= unsigned(all.values[lane] == value) << lane;
    return lanes & all.lanes;
}

template <class T, class Combine>
KB_INSTRUCTION inline T reduce(unsigned mask, T value, Combine combine)
{
    KB_NOTE(KB_CPU_SHUFFLE, 0);
    const kb_cpu_exchange &all = exchange(mask, value);
    T result = bits_as<T>(all.values[__builtin_ctz(all.lanes)]);
    for (unsigned left = all.lanes; left &= left - 1;)
        result = combine(result, bits_as<T>(all.values[__builtin_ctz(left)]));
    return result;
}
} // namespace kb_cpu

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize)
{
    return kb_cpu::shuffle(mask, value, ((kb_cpu::lane() & -width) | (source & (width - 1))) & 31);
}

template <class T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    unsigned lane = kb_cpu::lane();
    delta %= warpSize;
    return kb_cpu::shuffle(mask, value, (lane & (width - 1)) >= delta ? lane - delta : lane);
}

template <class T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    unsigned lane = kb_cpu::lane();
    unsigned source = lane + delta % warpSize;
    return kb_cpu::shuffle(mask, value, source <= ((lane | (width - 1)) & 31) ? source : lane);
}

/* A lane may read from an earlier group of `width` lanes, but not from a later one. */
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize)
{
    unsigned lane = kb_cpu::lane();
    unsigned source = (lane ^ flip) % warpSize;
    return kb_cpu::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote)
{
    return kb_cpu::lanes_holding(*kb_link.services.sync_warp(mask, vote != 0), 1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T> inline unsigned __match_any_sync(unsigned mask, T value)
{
    return kb_cpu::lanes_holding(kb_cpu::exchange(mask, value), kb_cpu::bits_as<uint64_t>(value));
}

template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *all_same)
{
    const kb_cpu_exchange &all = kb_cpu::exchange(mask, value);
    *all_same = kb_cpu::lanes_holding(all, kb_cpu::bits_as<uint64_t>(value)) == all.lanes;
    return *all_same ? mask : 0;
}

template <class = void> inline int __uni_sync(unsigned mask, int vote)
{
    const kb_cpu_exchange &all = *kb_link.services.sync_warp(mask, vote != 0);
    return kb_cpu::lanes_holding(all, vote != 0) == all.lanes;
}

#define KB_REDUCTION(name, combined)                                                               \
    template <class T, class Word = decltype(T() % 1)>                                             \
    inline Word __reduce_##name##_sync(unsigned mask, T value)                                     \
    {                                                                                              \
        return kb_cpu::reduce<Word>(mask, value, [](Word a, Word b) { return combined; });         \
    }
KB_REDUCTION(add, a + b)
KB_REDUCTION(min, a < b ? a : b)
KB_REDUCTION(max, a > b ? a : b)
KB_REDUCTION(and, (a & b))
KB_REDUCTION(or, a | b)
KB_REDUCTION(xor, a ^ b)
#undef KB_REDUCTION

namespace kb_cpu
{
/* For the sim device, the translator adds calls of this to loops. */
KB_INSTRUCTION inline bool note_loop([[maybe_unused]] kb_cpu_access kind,
                                     [[maybe_unused]] uintptr_t count)
{
    KB_NOTE(kind, count);
    return false;
}
} // namespace kb_cpu
