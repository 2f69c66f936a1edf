// Padded matrices, and their product in the two semirings of a chain.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "simd.h"

namespace chaintag {

constexpr std::align_val_t kCacheLine{64};

struct AlignedDelete {
  void operator()(void* data) const { ::operator delete(data, kCacheLine); }
};

template <class T>
using Buffer = std::unique_ptr<T[], AlignedDelete>;

// A product walks down columns, and so would miss the cache of small pages' addresses at every few rows.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#if defined(MADV_HUGEPAGE)
  const uintptr_t offset = reinterpret_cast<uintptr_t>(data) % 4096;
  if (bytes >= 1 << 20) madvise(static_cast<char*>(data) - offset, bytes + offset, MADV_HUGEPAGE);
#endif
}

template <class T>
Buffer<T> allocate(Index count) {
  Buffer<T> buffer(static_cast<T*>(::operator new(count * sizeof(T), kCacheLine)));
  prefer_huge_pages(buffer.get(), count * sizeof(T));
  return buffer;
}

// A matrix whose rows are padded to whole vectors.
template <class R>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : stride_(stride_for(columns)), data_(allocate<R>(rows * stride_)) {}
  Matrix(Index rows, Index columns, R fill) : Matrix(rows, columns) {
    std::fill_n(data_.get(), rows * stride_, fill);
  }
  R* operator[](Index row) { return data_.get() + row * stride_; }
  const R* operator[](Index row) const { return data_.get() + row * stride_; }
  Index stride() const { return stride_; }

 private:
  // Rows a large power of two apart would all fall in the same few cache sets.
  static Index stride_for(Index columns) {
    Index stride = round_up(columns, kLanes<R>);
    return stride * sizeof(R) % 256 == 0 ? stride + 64 / sizeof(R) : stride;
  }
  Index stride_ = 0;
  Buffer<R> data_;
};

// Swaps the off-diagonal blocks of side `Block`, then those within each block.
template <size_t Block, class V, size_t... I>
CHAINTAG_INLINE void swap_blocks(V* rows, std::index_sequence<I...> lanes) {
  constexpr size_t side = sizeof...(I);
#pragma GCC unroll 16
  for (size_t i = 0; i < side; ++i)
    if (!(i & Block)) {
      const V upper = rows[i], lower = rows[i + Block];
      rows[i] = shuffle<(I & Block ? side + I - Block : I)...>(upper, lower);
      rows[i + Block] = shuffle<(I & Block ? side + I : I + Block)...>(upper, lower);
    }
  if constexpr (Block > 1) swap_blocks<Block / 2>(rows, lanes);
}

// Transposes a square of vectors.
template <class V, size_t Side>
CHAINTAG_INLINE void transpose(V (&rows)[Side]) {
  swap_blocks<Side / 2>(rows, std::make_index_sequence<Side>());
}

// The transpose of a square matrix, with `fill` for padding.
template <class R>
Matrix<R> transposed(const Matrix<R>& matrix, Index size, R fill) {
  Matrix<R> result(round_up(size, kLanes<R>), size);
  for (Index row = 0; row < size; row += kLanes<R>)
    for (Index column = 0; column < size; column += kLanes<R>) {
      Vec<R> block[kLanes<R>];
#pragma GCC unroll 16
      for (Index i = 0; i < kLanes<R>; ++i) block[i] = row + i < size ? load(matrix[row + i] + column) : splat(fill);
      transpose(block);
#pragma GCC unroll 16
      for (Index i = 0; i < kLanes<R>; ++i) store(result[column + i] + row, block[i]);
    }
  return result;
}

struct SumProduct {
  template <class R>
  static constexpr R zero = 0;
  template <class V>
  static CHAINTAG_INLINE V plus(V a, V b) { return a + b; }
  template <class V>
  static CHAINTAG_INLINE V plus_times(V sum, Lane<V> a, V b) { return sum + a * b; }
};

struct MaxSum {
  template <class R>
  static constexpr R zero = kForbidden<R>;
  template <class V>
  static CHAINTAG_INLINE V plus(V a, V b) { return larger(a, b); }
  template <class V>
  static CHAINTAG_INLINE V plus_times(V sum, Lane<V> a, V b) { return larger(sum, a + b); }
};

// c[i][j] = sum_k a[i][k] * b[k][j]. Any strides serve for a, so it may be a transpose. The rows of
// b and c are whole vectors.
template <class R>
struct Product {
  const R* a;
  Index a_row, a_column;
  const R* b;
  Index b_row;
  R* c;
  Index c_row;
  Index depth;
};

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kTileRows = 8;  // of 32 registers, 24 hold sums
#else
constexpr int kTileRows = 4;  // of 16, 12
#endif

template <class Semiring, bool Accumulate, int Rows, int Vectors, class R>
void multiply_tile(const Product<R>& p, Index row, Index column) {
  Vec<R> sums[Rows][Vectors];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i)
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) sums[i][j] = splat(Semiring::template zero<R>);
  const R *a = p.a + row * p.a_row, *b = p.b + column;
  const Index a_row = p.a_row, a_column = p.a_column, b_row = p.b_row, c_row = p.c_row;
  for (Index k = 0; k < p.depth; ++k) {
    Vec<R> right[Vectors];
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) right[j] = load(b + k * b_row + j * kLanes<R>);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      const R left = a[i * a_row + k * a_column];
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) sums[i][j] = Semiring::plus_times(sums[i][j], left, right[j]);
    }
  }
  R* c = p.c + row * c_row + column;
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i)
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) {
      R* to = c + i * c_row + j * kLanes<R>;
      store(to, Accumulate ? Semiring::plus(load(to), sums[i][j]) : sums[i][j]);
    }
}

template <class Semiring, bool Accumulate, int Vectors, int Rows = kTileRows, class R>
void multiply_panel(const Product<R>& p, Index rows, Index column, Index row = 0) {
  for (; row + Rows <= rows; row += Rows) multiply_tile<Semiring, Accumulate, Rows, Vectors>(p, row, column);
  if constexpr (Rows > 1)
    if (row < rows) multiply_panel<Semiring, Accumulate, Vectors, Rows / 2>(p, rows, column, row);
}

// Computes the product. Every entry is summed in the order of k, so
// a row's result never depends on the other rows.
template <class Semiring, bool Accumulate = false, class R>
void multiply(const Product<R>& p, Index rows, Index columns) {
  Index left = round_up(columns, kLanes<R>) / kLanes<R>, column = 0;
  // Four vectors are split two and two: a panel of one would load as often as it multiplies.
  for (; left >= 3 && left != 4; left -= 3, column += 3 * kLanes<R>)
    multiply_panel<Semiring, Accumulate, 3>(p, rows, column);
  for (; left >= 2; left -= 2, column += 2 * kLanes<R>) multiply_panel<Semiring, Accumulate, 2>(p, rows, column);
  if (left) multiply_panel<Semiring, Accumulate, 1>(p, rows, column);
}

// c = a b over the first `rows` rows of a, where b is depth by columns.
template <class Semiring, bool Accumulate = false, class R>
void multiply(const Matrix<R>& a, const Matrix<R>& b, Matrix<R>& c, Index rows, Index depth, Index columns) {
  multiply<Semiring, Accumulate>(Product<R>{a[0], a.stride(), 1, b[0], b.stride(), c[0], c.stride(), depth},
                                 rows, columns);
}

}  // namespace chaintag
