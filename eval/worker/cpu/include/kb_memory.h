/* Atomics, fences, and loads and stores with cache hints. Another thread runs only when one waits
 * or yields, so a plain update is atomic. */
#pragma once

KB_UNWATCHED KB_INSTRUCTION inline void __threadfence()
{
    KB_NOTE(KB_CPU_FENCE, 0);
    __asm__ volatile("" ::: "memory");
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

/* The line is the caller's, for the message about a misaligned address. */
#define KB_PLACE const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()

namespace kb_cpu
{
template <class T> inline T *aligned(T *address, const char *file, unsigned line)
{
    if ((uintptr_t)address % alignof(T))
        kb_link.services.misaligned(file, line, (uintptr_t)address, alignof(T));
    return address;
}
} // namespace kb_cpu

#define KB_LOAD(name)                                                                              \
    template <class T> inline T name(const T *from, KB_PLACE)                                      \
    {                                                                                              \
        return *kb_cpu::aligned(from, file, line);                                                 \
    }
#define KB_STORE(name)                                                                             \
    template <class T> inline void name(T *to, kb_cpu::as<T> value, KB_PLACE)                      \
    {                                                                                              \
        *kb_cpu::aligned(to, file, line) = value;                                                  \
    }
KB_LOAD(__ldg)
KB_LOAD(__ldca)
KB_LOAD(__ldcg)
KB_LOAD(__ldcs)
KB_LOAD(__ldlu)
KB_LOAD(__ldcv)
KB_STORE(__stwb)
KB_STORE(__stcg)
KB_STORE(__stcs)
KB_STORE(__stwt)
#undef KB_LOAD
#undef KB_STORE
#undef KB_PLACE

namespace kb_cpu
{
/* Only the types that CUDA has, which also leaves users free to write atomicMax(float *). */
template <class T>
constexpr bool is_word = same<T, int> || same<T, unsigned> || same<T, unsigned long long>;
template <class T> constexpr bool is_ordered = is_word<T> || same<T, long long>;
template <class T> constexpr bool is_counter = same<T, unsigned>;
template <class T> constexpr bool is_swappable = is_word<T> || same<T, float>;
template <class T> constexpr bool is_comparable = is_word<T> || same<T, unsigned short>;
template <class T> constexpr bool is_summable = is_swappable<T> || same<T, double>;
template <class T> constexpr bool is_real = is_summable<T> && !is_word<T>;
} // namespace kb_cpu

#define KB_ATOMIC(name, allowed, updated)                                                          \
    template <class T>                                                                             \
    KB_UNWATCHED KB_INSTRUCTION inline kb_cpu::when<kb_cpu::allowed<T>, T> name(                   \
        T *to, kb_cpu::as<T> value)                                                                \
    {                                                                                              \
        KB_REPORT_ATOMIC(to, T);                                                                   \
        T old = *to;                                                                               \
        *to = updated;                                                                             \
        return old;                                                                                \
    }

/* A compare-and-swap that fails is usually spinning on a lock, whose holder must get a turn. */
#define KB_ATOMICS(scope)                                                                          \
    KB_ATOMIC(atomicAdd##scope, is_summable, old + value)                                          \
    KB_ATOMIC(atomicSub##scope, is_word, old - value)                                              \
    KB_ATOMIC(atomicExch##scope, is_swappable, value)                                              \
    KB_ATOMIC(atomicMin##scope, is_ordered, value < old ? value : old)                             \
    KB_ATOMIC(atomicMax##scope, is_ordered, value > old ? value : old)                             \
    KB_ATOMIC(atomicAnd##scope, is_ordered, (old & value))                                         \
    KB_ATOMIC(atomicOr##scope, is_ordered, old | value)                                            \
    KB_ATOMIC(atomicXor##scope, is_ordered, old ^ value)                                           \
    KB_ATOMIC(atomicInc##scope, is_counter, old >= value ? 0 : old + 1)                            \
    KB_ATOMIC(atomicDec##scope, is_counter, old == 0 || old > value ? value : old - 1)             \
    template <class T>                                                                             \
    KB_UNWATCHED KB_INSTRUCTION inline kb_cpu::when<kb_cpu::is_comparable<T>, T> atomicCAS##scope( \
        T *to, kb_cpu::as<T> expected, kb_cpu::as<T> value)                                        \
    {                                                                                              \
        KB_REPORT_ATOMIC(to, T);                                                                   \
        KB_NOTE(KB_CPU_FENCE, 0);                                                                  \
        T old = *to;                                                                               \
        if (old == expected)                                                                       \
            *to = value;                                                                           \
        else                                                                                       \
            kb_link.services.yield();                                                              \
        return old;                                                                                \
    }
KB_ATOMICS()
KB_ATOMICS(_block)
KB_ATOMICS(_system)
#undef KB_ATOMICS
#undef KB_ATOMIC

template <class T> inline kb_cpu::when<kb_cpu::same<T, float2>, T> atomicAdd(T *to, T value)
{
    return {atomicAdd(&to->x, value.x), atomicAdd(&to->y, value.y)};
}

template <class T> inline kb_cpu::when<kb_cpu::same<T, float4>, T> atomicAdd(T *to, T value)
{
    return {atomicAdd(&to->x, value.x), atomicAdd(&to->y, value.y), atomicAdd(&to->z, value.z),
            atomicAdd(&to->w, value.w)};
}
