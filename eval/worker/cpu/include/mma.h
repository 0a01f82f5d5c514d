/* Tensor cores through the wmma functions, for the sim device. On the cpu device, including this is
 * harmless, and using tensor cores is refused by name. */
#pragma once

#ifdef KB_HAS_TENSOR_CORES
#include <cuda_bf16.h>
#include <cuda_fp16.h>

/* CUDA does not say which lane holds which element. Here a lane holds a few neighbours in one row
 * of the accumulator, and all of the two factors that it needs for those. */
namespace nvcuda::wmma
{
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t {
    mem_row_major,
    mem_col_major
};

namespace precision
{
struct tf32;
} // namespace precision

inline float __float_to_tf32(float x)
{
    return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
}

template <class T> struct stored {
    using type = T;
};
template <> struct stored<precision::tf32> {
    using type = float;
};

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    using element_type = typename stored<T>::type;
    using storage_element_type = element_type;
    static constexpr bool is_a = kb_cpu::same<Use, matrix_a>;
    static constexpr bool is_b = kb_cpu::same<Use, matrix_b>;
    static constexpr int rows = is_b ? K : M;
    static constexpr int columns = is_a ? K : N;
    static constexpr int outputs = M * N / warpSize;
    static constexpr int held_rows = is_b ? K : 1;
    static constexpr int held_columns = is_a ? K : outputs;

    /* A watched module counts what a GPU would do, and computes no products. */
#ifdef KB_SIMULATED
    static constexpr int num_elements = rows * columns / warpSize;
#else
    static constexpr int num_elements = held_rows * held_columns;
#endif
    element_type x[num_elements];

    static size_t offset_of(int i, unsigned pitch, bool is_by_rows)
    {
        size_t row = (is_b ? 0 : kb_cpu::lane() * outputs / N) + i / held_columns;
        size_t column = (is_a ? 0 : kb_cpu::lane() * outputs % N) + i % held_columns;
        return is_by_rows ? row * pitch + column : column * pitch + row;
    }
};

/* A GPU moves a tile in pieces of 16 bytes, and neighbouring lanes take neighbouring rows. */
#ifdef KB_SIMULATED
#define KB_MOVE_TILE(Fragment, tile, pitch, is_by_rows, kind)                                      \
    constexpr unsigned pieces = Fragment::rows * Fragment::columns * sizeof *tile / 16;            \
    unsigned lines = is_by_rows ? Fragment::rows : Fragment::columns;                              \
    for (unsigned i = kb_cpu::lane(); i < pieces; i += warpSize)                                   \
        KB_REPORT((const char *)(tile + i % lines * (size_t)pitch) + i / lines * 16, 16, kind);    \
    return
#else
#define KB_MOVE_TILE(Fragment, tile, pitch, is_by_rows, kind)                                      \
    if ((uintptr_t)tile % 16 || pitch * sizeof *tile % 16)                                         \
    kb_link.services.fail(file, line, "the rows of a fragment's tile must be aligned",             \
                          " to 16 bytes")
#endif
#define KB_PLACE const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()

template <class Fragment>
KB_INSTRUCTION void load_matrix_sync(Fragment &to, const typename Fragment::element_type *tile,
                                     unsigned pitch, layout_t layout, KB_PLACE)
{
    KB_MOVE_TILE(Fragment, tile, pitch, layout == mem_row_major, KB_CPU_READ);
    __syncwarp();
    for (int i = 0; i < to.num_elements; i++)
        to.x[i] = tile[to.offset_of(i, pitch, layout == mem_row_major)];
    __syncwarp();
}

template <class Use, int M, int N, int K, class T, class Layout>
__attribute__((always_inline)) inline kb_cpu::when<!kb_cpu::same<Layout, void>, void>
load_matrix_sync(fragment<Use, M, N, K, T, Layout> &to, const typename stored<T>::type *tile,
                 unsigned pitch, KB_PLACE)
{
    load_matrix_sync(to, tile, pitch,
                     kb_cpu::same<Layout, row_major> ? mem_row_major : mem_col_major, file, line);
}

template <class Fragment>
KB_INSTRUCTION void store_matrix_sync(typename Fragment::element_type *tile, const Fragment &from,
                                      unsigned pitch, layout_t layout, KB_PLACE)
{
    KB_MOVE_TILE(Fragment, tile, pitch, layout == mem_row_major, KB_CPU_WRITE);
    __syncwarp();
    for (int i = 0; i < from.num_elements; i++)
        tile[from.offset_of(i, pitch, layout == mem_row_major)] = from.x[i];
    __syncwarp();
}
#undef KB_PLACE
#undef KB_MOVE_TILE

template <class Fragment>
KB_INSTRUCTION void fill_fragment(Fragment &to, const typename Fragment::element_type &value)
{
    for (auto &element : to.x)
        element = value;
}

/* A tensor core ignores the low bits of a tf32. */
template <class T, class Stored> inline auto factor_of(Stored x)
{
    if constexpr (kb_cpu::same<T, precision::tf32>)
        return __uint_as_float(__float_as_uint(x) & ~0x1fffu);
    else if constexpr (__is_class(Stored))
        return (float)x;
    else
        return x;
}

template <int M, int N, int K, class T, class LayoutA, class LayoutB, class Sum, class Addend>
KB_INSTRUCTION void mma_sync(fragment<accumulator, M, N, K, Sum> &d,
                             const fragment<matrix_a, M, N, K, T, LayoutA> &a,
                             const fragment<matrix_b, M, N, K, T, LayoutB> &b,
                             const fragment<accumulator, M, N, K, Addend> &c, bool = false)
{
#ifdef KB_SIMULATED
    KB_NOTE(KB_CPU_TENSOR, M * N * K * sizeof a.x[0] * (sizeof a.x[0] == 8 ? 4 : 1) / 512);
#else
    for (int j = 0; j < d.outputs; j++) {
        auto sum = factor_of<Addend>(c.x[j]);
        for (int k = 0; k < K; k++)
            sum += factor_of<T>(a.x[k]) * factor_of<T>(b.x[k * d.outputs + j]);
        d.x[j] = sum;
    }
#endif
}
} // namespace nvcuda::wmma
#else
namespace nvcuda
{
} // namespace nvcuda
#endif
