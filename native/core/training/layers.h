// The small layers around the encoder, for training.
#pragma once

#include <vector>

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
  const Index rows = left.height(), depth = left.width(), columns = right.width();
  if (rows * depth * columns < 1 << 18) threads = 1;
  // Each task reads all of the right factor, so few threads are better off with large ones.
  const Index size = threads > 4 && left.transposed ? 16 : 48;
  Matrix<float> b = right.transposed ? pack_transposed<P>(columns, depth, right) : Matrix<float>(cells<P>(depth), columns);
  if (!right.transposed)
    parallel_for((depth + 63) / 64, depth > 256 ? threads : 1, [&](Index block) {
      pack_columns<P>(std::min<Index>(64, depth - 64 * block), columns, [&](Index k) { return right(64 * block + k); }, b, 64 * block);
    });
  parallel_for((rows + size - 1) / size, threads, [&](Index block) {
    const Index first = block * size, count = std::min(size, rows - first);
    const auto a = left.transposed ? pack_right<P>(depth, count, [&](Index k) { return left(k) + first; })
                                   : pack_left<P>(count, depth, [&](Index i) { return left(first + i); });
    const Index a_row = left.transposed ? 1 : a.stride(), a_column = left.transposed ? a.stride() : 1;
    Matrix<float> c(count, columns);
    multiply_deep<P>({a[0], a_row, a_column, b[0], b.stride(), c[0], c.stride(), cells<P>(depth)}, count, columns);
    for (Index i = 0; i < count; ++i) copy_row(c[i], columns, out + (first + i) * columns);
  });
}

// The distinct values in rising order. Each value's place among them goes to `places`.
inline std::vector<int64_t> number_distinct(const int64_t* values, Index count, int64_t* places) {
  std::vector<std::pair<int64_t, Index>> order(count);
  for (Index i = 0; i < count; ++i) order[i] = {values[i], i};
  std::sort(order.begin(), order.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<int64_t> distinct;
  for (const auto& [value, i] : order) {
    if (distinct.empty() || distinct.back() != value) distinct.push_back(value);
    places[i] = distinct.size() - 1;
  }
  return distinct;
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
