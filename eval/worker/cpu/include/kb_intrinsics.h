/* The fast-math, conversion and bit intrinsics. The fast ones are exact here. */
#pragma once

/* The C library declares these names for itself, and does not export them. */
#define __expf(x) kb_fast_expf(x)
#define __exp10f(x) kb_fast_exp10f(x)
#define __logf(x) kb_fast_logf(x)
#define __log2f(x) kb_fast_log2f(x)
#define __log10f(x) kb_fast_log10f(x)
#define __sinf(x) kb_fast_sinf(x)
#define __cosf(x) kb_fast_cosf(x)
#define __tanf(x) kb_fast_tanf(x)
#define __tanhf(x) kb_fast_tanhf(x)
#define __powf(...) kb_fast_powf(__VA_ARGS__)
#define __sincosf(...) sincosf(__VA_ARGS__)

/* The sim device counts a call from this file as a fast one. */
#define KB_FAST(name)                                                                              \
    extern "C" inline float kb_fast_##name(float x) noexcept { return name(x); }
KB_FAST(expf)
KB_FAST(exp10f)
KB_FAST(logf)
KB_FAST(log2f)
KB_FAST(log10f)
KB_FAST(sinf)
KB_FAST(cosf)
KB_FAST(tanf)
KB_FAST(tanhf)
#undef KB_FAST
extern "C" inline float kb_fast_powf(float x, float y) noexcept { return powf(x, y); }

inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __frsqrt_rn(float x) { return 1 / sqrt((double)x); }

namespace kb_cpu
{
enum rounding {
    rn, /* To the nearest, and to even on a tie. */
    rz, /* Towards zero. */
    ru,
    rd
};

/* Conversions to integers saturate on a GPU. */
template <class Integer> inline Integer to_integer(double x, rounding mode)
{
    constexpr bool is_signed = Integer(-1) < 0;
    constexpr Integer highest = ~0ull >> (64 - 8 * sizeof(Integer) + is_signed);
    constexpr Integer lowest = ~highest;
    if (x != x)
        return sizeof(Integer) == 8 ? Integer(1ull << 63) : 0;
    x = mode == rn ? rint(x) : mode == rz ? trunc(x) : mode == ru ? ceil(x) : floor(x);
    return x >= (double)highest ? highest : x <= (double)lowest ? lowest : (Integer)x;
}

template <class Real> inline Real to_real(long double exact, rounding mode)
{
    Real nearest = exact;
    if (mode == rz)
        mode = exact < 0 ? ru : rd;
    if (mode == ru && nearest < exact)
        return nextafter(nearest, (Real)INFINITY);
    if (mode == rd && nearest > exact)
        return nextafter(nearest, (Real)-INFINITY);
    return nearest;
}
} // namespace kb_cpu

/* Templates, so that only those in use cost time to compile. */
#define KB_ROUNDED(name, mode, To, From, convert)                                                  \
    template <class R = To> inline R name##_##mode(From x)                                         \
    {                                                                                              \
        return kb_cpu::convert<R>(x, kb_cpu::mode);                                                \
    }
#define KB_CONVERSION(name, To, From, convert)                                                     \
    KB_ROUNDED(name, rn, To, From, convert)                                                        \
    KB_ROUNDED(name, rz, To, From, convert)                                                        \
    KB_ROUNDED(name, ru, To, From, convert)                                                        \
    KB_ROUNDED(name, rd, To, From, convert)
#define KB_INTEGER_CONVERSIONS(name, Integer)                                                      \
    KB_CONVERSION(__float2##name, Integer, float, to_integer)                                      \
    KB_CONVERSION(__double2##name, Integer, double, to_integer)                                    \
    KB_CONVERSION(__##name##2float, float, Integer, to_real)                                       \
    KB_CONVERSION(__##name##2double, double, Integer, to_real)
KB_INTEGER_CONVERSIONS(int, int)
KB_INTEGER_CONVERSIONS(uint, unsigned)
KB_INTEGER_CONVERSIONS(ll, long long)
KB_INTEGER_CONVERSIONS(ull, unsigned long long)
KB_CONVERSION(__double2float, float, double, to_real)
#undef KB_INTEGER_CONVERSIONS

#define KB_ARITHMETIC(letter, T)                                                                   \
    inline T __##letter##add_rn(T x, T y) { return x + y; }                                        \
    inline T __##letter##sub_rn(T x, T y) { return x - y; }                                        \
    inline T __##letter##mul_rn(T x, T y) { return x * y; }                                        \
    inline T __##letter##div_rn(T x, T y) { return x / y; }                                        \
    inline T __##letter##rcp_rn(T x) { return 1 / x; }                                             \
    inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
KB_ARITHMETIC(f, float)
KB_ARITHMETIC(d, double)
#undef KB_ARITHMETIC
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

extern "C" int fesetround(int mode) noexcept;

namespace kb_cpu
{
/* The function's operands must be volatile, so that it reads them after the mode has changed. */
template <class T, class Function> KB_INSTRUCTION inline T rounded(rounding mode, Function compute)
{
#ifdef __x86_64__
    constexpr int codes[] = {0, 0xc00, 0x800, 0x400}; /* As in <fenv.h>. */
#else
    constexpr int codes[] = {0, 0xc00000, 0x400000, 0x800000};
#endif
    fesetround(codes[mode]);
    volatile T result = compute();
    fesetround(codes[rn]);
    return result;
}
} // namespace kb_cpu

#define KB_IN_MODE(name, mode, Type, formula, ...)                                                 \
    template <class T = Type> inline T name##_##mode(__VA_ARGS__)                                  \
    {                                                                                              \
        return kb_cpu::rounded<T>(kb_cpu::mode, [&] { return formula; });                          \
    }
#define KB_DIRECTED(name, ...)                                                                     \
    KB_IN_MODE(name, rz, __VA_ARGS__)                                                              \
    KB_IN_MODE(name, ru, __VA_ARGS__)                                                              \
    KB_IN_MODE(name, rd, __VA_ARGS__)
#define KB_OPERAND volatile kb_cpu::as<T>
#define KB_ARITHMETIC(letter, fused, Type)                                                         \
    KB_DIRECTED(__##letter##add, Type, x + y, KB_OPERAND x, KB_OPERAND y)                          \
    KB_DIRECTED(__##letter##sub, Type, x - y, KB_OPERAND x, KB_OPERAND y)                          \
    KB_DIRECTED(__##letter##mul, Type, (x * y), KB_OPERAND x, KB_OPERAND y)                        \
    KB_DIRECTED(__##letter##div, Type, x / y, KB_OPERAND x, KB_OPERAND y)                          \
    KB_DIRECTED(__##letter##rcp, Type, 1 / x, KB_OPERAND x)                                        \
    KB_DIRECTED(__##letter##sqrt, Type, sqrt((T)x), KB_OPERAND x)                                  \
    KB_DIRECTED(__##fused, Type, fused(x, y, z), KB_OPERAND x, KB_OPERAND y, KB_OPERAND z)
KB_ARITHMETIC(f, fmaf, float)
KB_ARITHMETIC(d, fma, double)
#undef KB_ARITHMETIC
#undef KB_OPERAND
#undef KB_DIRECTED
#undef KB_IN_MODE

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }

namespace kb_cpu
{
inline uint64_t join(unsigned high, unsigned low) { return (uint64_t)high << 32 | low; }
} // namespace kb_cpu

inline double __hiloint2double(int high, int low)
{
    return __longlong_as_double(kb_cpu::join(high, low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return (int64_t)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (uint64_t)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y)
{
    return (unsigned __int128)x * y >> 64;
}
inline int __hadd(int x, int y) { return ((int64_t)x + y) >> 1; }
inline int __rhadd(int x, int y) { return ((int64_t)x + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return ((uint64_t)x + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return ((uint64_t)x + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + (x > y ? x - y : y - x); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum)
{
    return sum + (x > y ? x - y : y - x);
}

inline unsigned long long __brevll(unsigned long long x)
{
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift)
{
    return kb_cpu::join(high, low) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift)
{
    return kb_cpu::join(high, low) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{
    return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return __funnelshift_rc(low, high, shift & 31);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++) {
        unsigned source = selector >> 4 * byte & 7;
        result |= (kb_cpu::join(high, low) >> 8 * source & 0xff) << 8 * byte;
    }
    return result;
}

inline int __dp4a(char4 a, char4 b, int sum)
{
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum)
{
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
inline int __dp4a(int a, int b, int sum)
{
    return __dp4a(__builtin_bit_cast(char4, a), __builtin_bit_cast(char4, b), sum);
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum)
{
    return __dp4a(__builtin_bit_cast(uchar4, a), __builtin_bit_cast(uchar4, b), sum);
}
