/* Reports a module's accesses to the worker. A watched module is built with -fsanitize=thread, so
 * that the compiler puts a call before each access. These are the functions that it calls, and the
 * sanitizer's own library is never linked. */
#pragma once

#if defined(__clang__) && __clang_major__ >= 13
#define KB_UNCOUNTED __attribute__((no_sanitize("coverage")))
#elif __has_attribute(no_sanitize_coverage)
#define KB_UNCOUNTED __attribute__((no_sanitize_coverage))
#endif

#ifdef KB_UNCOUNTED
#define KB_UNWATCHED __attribute__((no_sanitize("thread"))) KB_UNCOUNTED
#else
#define KB_UNWATCHED __attribute__((no_sanitize("thread")))
#endif
#define KB_HOOK extern "C" KB_UNWATCHED __attribute__((weak, used, noinline, visibility("hidden")))

/* Static constructors run before the worker has filled in its services. */
#define KB_REPORT(address, bytes, kind)                                                            \
    if (kb_link.services.access)                                                                   \
    kb_link.services.access((uintptr_t)(address), bytes, kind,                                     \
                            (uintptr_t)__builtin_return_address(0))

#define KB_HOOK_PAIR(prefix, bytes)                                                                \
    KB_HOOK void prefix##read##bytes(void *at) { KB_REPORT(at, bytes, KB_CPU_READ); }              \
    KB_HOOK void prefix##write##bytes(void *at) { KB_REPORT(at, bytes, KB_CPU_WRITE); }
#define KB_HOOKS(bytes) KB_HOOK_PAIR(__tsan_, bytes) KB_HOOK_PAIR(__tsan_unaligned_, bytes)
KB_HOOKS(1)
KB_HOOKS(2)
KB_HOOKS(4)
KB_HOOKS(8)
KB_HOOKS(16)
#undef KB_HOOKS
#undef KB_HOOK_PAIR

KB_HOOK void __tsan_read_range(void *at, long bytes) { KB_REPORT(at, bytes, KB_CPU_READ); }
KB_HOOK void __tsan_write_range(void *at, long bytes) { KB_REPORT(at, bytes, KB_CPU_WRITE); }
KB_HOOK void __tsan_init() {}
KB_HOOK void __tsan_func_entry(void *) {}
KB_HOOK void __tsan_func_exit(void *) {}
KB_HOOK void __tsan_vptr_read(void *) {}
KB_HOOK void __tsan_vptr_update(void *, void *) {}

/* The compiler calls this at each branch. An access of no bytes now and then lets the worker end a
 * loop that touches no memory. With an older compiler the function would call itself. */
#ifdef KB_SIMULATED
KB_HOOK void __sanitizer_cov_trace_pc() { KB_REPORT(nullptr, 0, KB_CPU_BRANCH); }
#elif defined(KB_UNCOUNTED)
KB_HOOK void __sanitizer_cov_trace_pc()
{
    static unsigned branches;
    if (++branches % KB_CPU_BRANCHES_PER_REPORT == 0) {
        KB_REPORT(nullptr, 0, KB_CPU_READ);
    }
}
#else
__asm__(".pushsection .text\n__sanitizer_cov_trace_pc: ret\n.popsection");
#endif

/* An atomic function is not instrumented, and reports its access itself. */
#ifdef KB_SIMULATED
#define KB_REPORT_ATOMIC(at, T)                                                                    \
    KB_REPORT(at, sizeof(T), kb_cpu::is_real<T> ? KB_CPU_REAL_ATOMIC : KB_CPU_ATOMIC)
#else
#define KB_REPORT_ATOMIC(at, T) KB_REPORT(at, sizeof(T), KB_CPU_ATOMIC)
#endif

/* The compilers leave copies to the C library, which the linker's --wrap diverts to these. Newer
 * versions of Clang call the names of the sanitizer instead. */
extern "C" void *__real_memmove(void *to, const void *from, size_t bytes);
extern "C" void *__real_memset(void *to, int byte, size_t bytes);

#define KB_COPY_HOOK(name)                                                                         \
    KB_HOOK void *name(void *to, const void *from, size_t bytes)                                   \
    {                                                                                              \
        KB_REPORT(from, bytes, KB_CPU_READ);                                                       \
        KB_REPORT(to, bytes, KB_CPU_WRITE);                                                        \
        return __real_memmove(to, from, bytes);                                                    \
    }
#define KB_SET_HOOK(name)                                                                          \
    KB_HOOK void *name(void *to, int byte, size_t bytes)                                           \
    {                                                                                              \
        KB_REPORT(to, bytes, KB_CPU_WRITE);                                                        \
        return __real_memset(to, byte, bytes);                                                     \
    }
KB_COPY_HOOK(__wrap_memcpy)
KB_COPY_HOOK(__wrap_memmove)
KB_COPY_HOOK(__tsan_memcpy)
KB_COPY_HOOK(__tsan_memmove)
KB_SET_HOOK(__wrap_memset)
KB_SET_HOOK(__tsan_memset)
#undef KB_SET_HOOK
#undef KB_COPY_HOOK
#undef KB_HOOK
