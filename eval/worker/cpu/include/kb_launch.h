/* The module's side of kb_link.h: the built-in variables, the kernels' entries, and failure. */
#pragma once

/* A kernel shares such a variable with the task's `sources`. */
#define KB_ONE_COPY inline __attribute__((visibility("hidden")))

#ifdef KB_SIMULATED
/* No thread ever sees these change. A compiler that knows so moves the arithmetic on them out of
 * loops, as a GPU's compiler does. */
#define KB_BUILT_IN(name)                                                                          \
    __asm__(".comm kb_" #name ", 12, 4\n.hidden kb_" #name);                                       \
    extern const uint3 name __asm__("kb_" #name) __attribute__((visibility("hidden")));
KB_BUILT_IN(threadIdx)
KB_BUILT_IN(blockIdx)
KB_BUILT_IN(blockDim)
KB_BUILT_IN(gridDim)
#undef KB_BUILT_IN
#else
KB_ONE_COPY uint3 threadIdx;
KB_ONE_COPY uint3 blockIdx;
KB_ONE_COPY dim3 blockDim;
KB_ONE_COPY dim3 gridDim;
#endif
constexpr int warpSize = KB_CPU_WARP_SIZE;

alignas(4096) KB_ONE_COPY unsigned char kb_dynamic_shared[KB_CPU_SHARED_ROOM];

namespace kb_cpu
{
KB_ONE_COPY uint32_t thread_rank;

static constexpr kb_cpu_link make_link(unsigned char *dynamic_shared)
{
    return {{},
            {},
            const_cast<uint32_t *>(&threadIdx.x),
            const_cast<uint32_t *>(&blockIdx.x),
            const_cast<uint32_t *>(&blockDim.x),
            const_cast<uint32_t *>(&gridDim.x),
            &thread_rank,
            dynamic_shared,
            nullptr};
}

/* The memory of one static shared array. Its name is declared beside it, so each instance of a
 * function template gets memory of its own. */
template <size_t Bytes, const char *Name> struct shared_array {
    alignas(KB_CPU_SHARED_BAND) static inline unsigned char memory[Bytes + 2 * KB_CPU_SHARED_BAND];
    static inline kb_cpu_shared_array entry;

    static bool list()
    {
        entry = {memory, Bytes, Name, kb_link.shared_arrays};
        kb_link.shared_arrays = &entry;
        return true;
    }
    static inline bool is_listed = list();

    static constexpr unsigned char &start()
    {
        (void)&is_listed; /* A member of a template exists only if it is used. */
        return memory[KB_CPU_SHARED_BAND];
    }
};

/* The worker does not know how a parameter is aligned. */
template <class T> inline T argument(const void *from)
{
    alignas(T) unsigned char bytes[sizeof(T)];
    __builtin_memcpy(bytes, from, sizeof bytes);
    return *reinterpret_cast<T *>(bytes);
}

template <size_t... Index, class... Parameter>
inline void call(void (*kernel)(Parameter...), void **args)
{
    if constexpr (sizeof...(Index) < sizeof...(Parameter))
        call<Index..., sizeof...(Index)>(kernel, args);
    else
        kernel(argument<Parameter>(args[Index])...);
}

/* How GCC and Clang describe the place of a check made by -fsanitize=alignment,object-size. */
struct access_check {
    const char *file;
    uint32_t line;
    uint32_t column;
    const void *type;
    unsigned char alignment_log2;
    unsigned char kind;
};
constexpr unsigned char load_kind = 0;
constexpr unsigned char store_kind = 1;

/* The translator calls this first in a kernel that has __launch_bounds__, with the same
 * arguments. */
inline void check_launch_bounds(unsigned threads, unsigned = 0, unsigned = 0,
                                const char *file = __builtin_FILE(),
                                unsigned line = __builtin_LINE())
{
    if (threads > 0 && blockDim.x * blockDim.y * blockDim.z > threads)
        kb_link.services.fail(file, line, "the block has more threads than ",
                              "the kernel's __launch_bounds__ allow");
}
} // namespace kb_cpu

/* An aligned access comes here only if it lies outside its array. */
extern "C"
    __attribute__((weak, used, visibility("hidden"), no_sanitize("alignment", "object-size"))) void
    __ubsan_handle_type_mismatch_v1(void *place, void *address)
{
    auto check = static_cast<const kb_cpu::access_check *>(place);
    uint32_t alignment = 1u << check->alignment_log2;
    if ((uintptr_t)address % alignment)
        kb_link.services.misaligned(check->file, check->line, (uintptr_t)address, alignment);
    else if (check->kind == kb_cpu::load_kind)
        kb_link.services.read_outside(check->file, check->line, (uintptr_t)address);
    else if (check->kind == kb_cpu::store_kind)
        kb_link.services.fail(check->file, check->line, "write outside an array", "");
}

/* Clang also checks __builtin_assume_aligned. The access that follows is checked anyway. */
#ifdef __clang__
extern "C" __attribute__((weak)) void __ubsan_handle_alignment_assumption(void *, void *, void *,
                                                                          void *)
{
}
#endif

/* Takes the place of the C library's, which assert() calls. */
extern "C" inline void __assert_fail(const char *condition, const char *file, unsigned line,
                                     const char *) noexcept
{
    kb_link.services.fail(file, line, "assertion failed: ", condition);
    __builtin_trap();
}

inline void __trap(const char *file = __builtin_FILE(), unsigned line = __builtin_LINE())
{
    kb_link.services.fail(file, line, "the kernel called __trap()", "");
}
