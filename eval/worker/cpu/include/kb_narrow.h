/* Floating-point formats narrower than float, in software. */
#pragma once

namespace kb_cpu
{
/* Without Infinities, only the pattern of all ones is special, and it is NaN. */
template <int ExponentBits, int FractionBits, bool Infinities = true> struct format {
    static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
    static constexpr unsigned sign = 1u << (ExponentBits + FractionBits);
    static constexpr unsigned nan = sign - 1;
    static constexpr unsigned overflow = Infinities ? nan >> FractionBits << FractionBits : nan;
    static constexpr float subnormal_unit =
        __builtin_bit_cast(double, uint64_t(1023 + 1 - bias - FractionBits) << 52);

    KB_INSTRUCTION static float decode(unsigned bits)
    {
        if constexpr (ExponentBits == 8)
            return __uint_as_float(bits << (23 - FractionBits));
        unsigned size = bits & nan;
        float value = __uint_as_float((size << (23 - FractionBits)) + ((127 - bias) << 23));
        if (size >= overflow)
            value = Infinities && size == overflow ? INFINITY : NAN;
        else if (size >> FractionBits == 0)
            value = size * subnormal_unit;
        return __uint_as_float(__float_as_uint(value) | (bits & sign ? 1u << 31 : 0));
    }

    /* Not inlined: a kernel may convert in hundreds of places. */
    __attribute__((noinline)) static unsigned encode(double x, rounding mode = rn)
    {
        if (x != x)
            return nan;
        uint64_t bits = __builtin_bit_cast(uint64_t, x);
        unsigned sign_bit = bits >> 63 ? sign : 0;
        if (x == 0 || __builtin_isinf(x))
            return sign_bit | (x == 0 ? 0 : overflow);

        int exponent = int(bits >> 52 & 0x7ff) - 1023 + bias;
        uint64_t significand = (bits & ((1ull << 52) - 1)) | 1ull << 52;
        int dropped = min(52 - FractionBits + max(1 - exponent, 0), 62);
        bool away = mode == (sign_bit ? rd : ru);
        if (mode == rn)
            significand += (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1);
        else if (away)
            significand += (1ull << dropped) - 1;

        /* The leading one, and any carry from rounding, add to the exponent. */
        unsigned size = (max(exponent - 1, 0) << FractionBits) + (significand >> dropped);
        return sign_bit | min(size, mode == rn || away ? overflow : overflow - 1);
    }
};

template <class T> constexpr bool is_number = !__is_class(T) && !__is_union(T);
template <class T> using if_number = decltype(double(when<is_number<T>, T>()));
} // namespace kb_cpu
