// The factors of a network's matrix products, in float32 or bfloat16. Sums are always float32.
//
// A bfloat16 instruction multiplies pairs of neighbours along the summed dimension. With each pair
// stored in the 32 bits of one float, the product is the same loop at half the depth.
#pragma once

#include <cmath>

#include "matrix.h"

namespace chaintag {

using Floats = Vec<float>;
constexpr Index kWidth = kLanes<float>;

// Values `from` onwards of a row of `count`, with zeros past its end. A null row is all zeros.
CHAINTAG_INLINE Floats load_or_zero(const float* row, Index from, Index count) {
  return row && from < count ? load_first(row + from, count - from, 0.0f) : Floats{};
}

// Adds one row of `count` values to another. Neither need be padded.
CHAINTAG_INLINE void add_to(float* to, const float* from, Index count) {
  Index j = 0;
  for (; j + kWidth <= count; j += kWidth) store(to + j, load(to + j) + load(from + j));
  if (j < count) store_first(to + j, count - j, load_or_zero(to, j, count) + load_or_zero(from, j, count));
}

CHAINTAG_INLINE void copy_row(const float* from, Index count, float* to) {
  for (Index j = 0; j < count; j += kWidth) store_first(to + j, count - j, load_first(from + j, count - j, 0.0f));
}

CHAINTAG_INLINE void prefetch(const float* row, Index count) {
  for (Index j = 0; j < count; j += 16) __builtin_prefetch(row + j);
}

// log(1 + exp x), as PyTorch has it.
inline float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }

struct Float32 : SumProduct {
  static constexpr Index kPack = 1;
  static CHAINTAG_INLINE Floats along(const float* row, Index cell, Index count) { return load_or_zero(row, cell, count); }
  static CHAINTAG_INLINE Floats across(const float* const* rows, Index column, Index count) {
    return load_or_zero(rows[0], column, count);
  }
};

#if defined(__AVX512BF16__)
struct BFloat16 : SumProduct {
  static constexpr Index kPack = 2;
  static CHAINTAG_INLINE Floats plus_times(Floats sum, float a, Floats b) {
    return _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(a), (__m512bh)b);
  }
  static CHAINTAG_INLINE Floats along(const float* row, Index cell, Index count) {
    return (Floats)_mm512_cvtne2ps_pbh(load_or_zero(row, 2 * cell + kWidth, count), load_or_zero(row, 2 * cell, count));
  }
  static CHAINTAG_INLINE Floats across(const float* const* rows, Index column, Index count) {
    auto halves = _mm512_cvtne2ps_pbh(load_or_zero(rows[1], column, count), load_or_zero(rows[0], column, count));
    auto lanes = __builtin_convertvector(lane_numbers<float>(), Format<float>::Bits);
    return (Floats)_mm512_permutexvar_epi16((__m512i)(lanes | (lanes + 16) << 16), (__m512i)halves);
  }
};
using BFloat16IfSupported = BFloat16;
#else
using BFloat16IfSupported = Float32;
#endif

// How many 32-bit cells hold this many values in the precision P.
template <class P>
constexpr Index cells(Index count) {
  return (count + P::kPack - 1) / P::kPack;
}

// Packs one row of a left factor.
template <class P>
CHAINTAG_INLINE void pack_row(const float* row, Index count, float* packed) {
  for (Index cell = 0; cell < cells<P>(count); cell += kWidth) store(packed + cell, P::along(row, cell, count));
}

// In the functions below, row(i) points to `columns` values, or is null for zeros.

// A left factor, summed over its columns.
template <class P, class Row>
Matrix<float> pack_left(Index rows, Index columns, const Row& row) {
  Matrix<float> packed(rows, cells<P>(columns));
  for (Index i = 0; i < rows; ++i) pack_row<P>(row(i), columns, packed[i]);
  return packed;
}

// Packs some rows of a right factor, from its row `first` on, which must be even.
template <class P, class Row>
void pack_columns(Index rows, Index columns, const Row& row, Matrix<float>& packed, Index first) {
  for (Index i = 0; i < rows; i += P::kPack) {
    const float* pair[P::kPack];
    for (Index k = 0; k < P::kPack; ++k) pair[k] = i + k < rows ? row(i + k) : nullptr;
    float* to = packed[(first + i) / P::kPack];
    for (Index j = 0; j < columns; j += kWidth) store(to + j, P::across(pair, j, columns));
  }
}

// A right factor, summed over its rows.
template <class P, class Row>
Matrix<float> pack_right(Index rows, Index columns, const Row& row) {
  Matrix<float> packed(cells<P>(rows), columns);
  pack_columns<P>(rows, columns, row, packed, 0);
  return packed;
}

// A right factor that is given transposed, as PyTorch keeps weights: summed over its columns.
template <class P, class Row>
Matrix<float> pack_transposed(Index rows, Index columns, const Row& row) {
  Matrix<float> packed(round_up(cells<P>(columns), kWidth), rows);
  for (Index first = 0; first < rows; first += kWidth) {
    const float* sources[kWidth];
    for (Index i = 0; i < kWidth; ++i) sources[i] = first + i < rows ? row(first + i) : nullptr;
    for (Index cell = 0; cell < cells<P>(columns); cell += kWidth) {
      Floats block[kWidth];
#pragma GCC unroll 16
      for (Index i = 0; i < kWidth; ++i) block[i] = P::along(sources[i], cell, columns);
      transpose(block);
#pragma GCC unroll 16
      for (Index i = 0; i < kWidth; ++i) store(packed[cell + i] + first, block[i]);
    }
  }
  return packed;
}

// The product in slices of the depth, so that a panel of the right factor stays in the first-level cache.
template <class P>
void multiply_deep(Product<float> p, Index rows, Index columns) {
  const Index depth = p.depth, slices = std::max<Index>((depth + 159) / 160, 1), slice = (depth + slices - 1) / slices;
  p.depth = slice;
  multiply<P>(p, rows, columns);
  for (Index done = slice; done < depth; done += slice) {
    p.a += slice * p.a_column, p.b += slice * p.b_row, p.depth = std::min(slice, depth - done);
    multiply<P, true>(p, rows, columns);
  }
}

// out = left * right, where `depth` values are summed.
template <class P>
void multiply_packed(const float* left, Index left_stride, const Matrix<float>& right, float* out, Index out_stride,
                     Index rows, Index depth, Index columns) {
  multiply_deep<P>({left, left_stride, 1, right[0], right.stride(), out, out_stride, cells<P>(depth)}, rows, columns);
}

}  // namespace chaintag
