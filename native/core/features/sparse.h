// Sparse matrices by rows: row i has columns[k] and values[k] for k from starts[i] up to starts[i + 1].
#pragma once

#include <cmath>
#include <vector>

#include "matrix.h"
#include "pool.h"

namespace chaintag {

struct Sparse {
  Index rows, width;
  const int64_t* starts;
  const int32_t* columns;
  const float* values;  // null where all are 1, as they mostly are

  CHAINTAG_INLINE float value(Index k) const { return values ? values[k] : 1; }

  Sparse slice(Index first, Index last) const { return {last - first, width, starts + first, columns, values}; }

  // out = the rows from `first` up to `last`, times dense [width, count].
  void rows_times(Index first, Index last, const float* dense, Index count, float* out) const {
    if (values) panels<false>(first, last, dense, count, out);
    else panels<true>(first, last, dense, count, out);
  }

  void times(const float* dense, Index count, float* out, int threads) const {
    for_each_share(threads, [&](Index first, Index last) { rows_times(first, last, dense, count, out + first * count); });
  }

  // Only these cells of the product, which are places in its flat form, in rising order.
  void times_at(const float* dense, Index count, const int64_t* cells, Index size, float* out, int threads) const {
    constexpr Index kBlock = 128;
    if (size == 0) return;
    slice(0, cells[size - 1] / count + 1).for_each_share(threads, [&](Index first, Index last) {
      const Buffer<float> block = allocate<float>(kBlock * count);
      Index k = std::lower_bound(cells, cells + size, first * count) - cells;
      for (Index row = first; row < last; row += kBlock) {
        const Index end = std::min(last, row + kBlock);
        rows_times(row, end, dense, count, block.get());
        for (; k < size && cells[k] < end * count; ++k) out[k] = block[cells[k] - row * count];
      }
    });
  }

  // out [width, count] += the transpose times marks [rows, count]. An entry counts as its absolute value, or as 1.
  void count_by_column(const bool* marks, Index count, bool absolute, float* out) const {
    for (Index row = 0; row < rows; ++row)
      for (Index j = 0; j < count; ++j)
        if (marks[row * count + j])
          for (Index k = starts[row]; k < starts[row + 1]; ++k) out[columns[k] * count + j] += absolute ? std::abs(value(k)) : 1;
  }

 private:
  // Shares are cut by entries and rows together: one attribute may be on every token.
  template <class Task>
  void for_each_share(int threads, const Task& task) const {
    constexpr Index kShare = 1 << 15;
    std::vector<Index> cuts{0};
    while (cuts.back() < rows) {
      const int64_t* from = starts + cuts.back();
      auto fits = [&](const int64_t& start) { return start - *from + (&start - from) < kShare; };
      cuts.push_back(std::partition_point(from + 1, starts + rows, fits) - starts);
    }
    parallel_for(cuts.size() - 1, threads, [&](Index share) { task(cuts[share], cuts[share + 1]); });
  }

  template <bool Ones>
  void panels(Index first, Index last, const float* dense, Index count, float* out) const {
    constexpr Index kStep = kLanes<float>;
    for (Index j = 0; j < count; j += 4 * kStep) {
      if (count < kStep) panel<Ones, 1, false>(first, last, dense, count, j, out);
      else if (count - j <= kStep) panel<Ones, 1>(first, last, dense, count, j, out);
      else if (count - j <= 2 * kStep) panel<Ones, 2>(first, last, dense, count, j, out);
      else if (count - j <= 3 * kStep) panel<Ones, 3>(first, last, dense, count, j, out);
      else panel<Ones, 4>(first, last, dense, count, j, out);
    }
  }

  // Some vectors of each row of the product, from column j. Where a row is as `Wide` as a vector, its last
  // vector overlaps the one before, and so needs no mask.
  template <bool Ones, int Vectors, bool Wide = true>
  void panel(Index first, Index last, const float* dense, Index count, Index j, float* out) const {
    constexpr Index kAhead = 32, kStep = kLanes<float>;
    const Index lanes = Wide ? kStep : count, fetched_until = starts[rows] - kAhead;
    const Index final = std::min(j + (Vectors - 1) * kStep, count - lanes);
    auto place = [=](int v) { return v + 1 < Vectors ? j + v * kStep : final; };
    const Sparse matrix = *this;  // which no store can be taken to change
    auto add = [&](Index k, Vec<float>* sums) __attribute__((always_inline)) {
      // The rows of `dense` come in no order that the processor could guess.
      if (k < fetched_until) {
        const float* later = dense + matrix.columns[k + kAhead] * count;
        __builtin_prefetch(later + place(0));
        if (Vectors > 1) __builtin_prefetch(later + final + lanes - 1);
      }
      const float* from = dense + matrix.columns[k] * count;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[v] += (Ones ? 1 : matrix.values[k]) * load_first(from + place(v), lanes, 0.0f);
    };
    for (Index row = first; row < last; ++row, out += count) {
      // Two sums, so that an addition need not wait for the one before.
      Vec<float> even[Vectors] = {}, odd[Vectors] = {};
      Index k = matrix.starts[row];
      const Index end = matrix.starts[row + 1];
      for (; k + 1 < end; k += 2) add(k, even), add(k + 1, odd);
      if (k < end) add(k, even);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) store_first(out + place(v), lanes, even[v] + odd[v]);
    }
  }
};

}  // namespace chaintag
