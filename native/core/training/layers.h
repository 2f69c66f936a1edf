// The small layers around the encoder, for training.
#pragma once

#include "network/precision.h"
#include "pool.h"

namespace chaintag {

// A contiguous matrix, which a product may read as its transpose.
struct Factor {
  const float* data;
  Index rows, columns;
  bool transposed;

  Index height() const { return transposed ? columns : rows; }
  Index width() const { return transposed ? rows : columns; }
  const float* operator()(Index row) const { return data + row * columns; }
};

// out = left * right, contiguous.
template <class P>
void multiply_factors(const Factor& left, const Factor& right, float* out, int threads) {
  constexpr Index kBlock = 48;
  const Index rows = left.height(), depth = left.width(), columns = right.width();
  const auto b = right.transposed ? pack_transposed<P>(columns, depth, right) : pack_right<P>(depth, columns, right);
  parallel_for((rows + kBlock - 1) / kBlock, rows * depth * columns < 1 << 21 ? 1 : threads, [&](Index block) {
    const Index first = block * kBlock, count = std::min(kBlock, rows - first);
    const auto a = left.transposed ? pack_right<P>(depth, count, [&](Index k) { return left(k) + first; })
                                   : pack_left<P>(count, depth, [&](Index i) { return left(first + i); });
    const Index a_row = left.transposed ? 1 : a.stride(), a_column = left.transposed ? a.stride() : 1;
    Matrix<float> c(count, columns);
    multiply_deep<P>({a[0], a_row, a_column, b[0], b.stride(), c[0], c.stride(), cells<P>(depth)}, count, columns);
    for (Index i = 0; i < count; ++i) std::copy_n(c[i], columns, out + (first + i) * columns);
  });
}

// For each run of rows and each column, the first row with the largest value. No run is empty.
inline void argmax_by_run(const float* values, Index columns, const int64_t* bounds, Index runs, int64_t* out) {
  for (Index run = 0; run < runs; ++run)
    for (Index j = 0; j < columns; j += kWidth) {
      Floats top = splat(kForbidden<float>), where{};
      for (Index row = bounds[run]; row < bounds[run + 1]; ++row) {
        const Floats value = load_or_zero(values + row * columns, j, columns);
        where = value > top ? splat(float(row - bounds[run])) : where;
        top = larger(value, top);
      }
      for (Index i = 0; i < std::min(kWidth, columns - j); ++i)
        out[run * columns + j + i] = std::min<Index>(bounds[run] + Index(where[i]), bounds[run + 1] - 1);
    }
}

}  // namespace chaintag
