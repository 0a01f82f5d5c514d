#include <type_traits>

// Becomes whichever type the kernel declares for it.
template <typename Value> struct kb_convertible {
    Value value;

    template <typename To> To convert(std::false_type) const
    {
        return (To)value;
    }
    template <typename To> To convert(std::true_type) const
    {
        return nullptr;
    }

    // A number that is passed for a pointer is a null pointer.
    template <typename To> operator To() const
    {
        constexpr bool is_null = std::is_pointer<To>::value && !std::is_pointer<Value>::value;
        return convert<To>(std::integral_constant<bool, is_null>());
    }
};

template <typename Value> static kb_convertible<Value> kb_any(Value value)
{
    return {value};
}
