// Sparse matrices by rows: row i has columns[k] and values[k] for k from starts[i] up to starts[i + 1].
#pragma once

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

  // out[0 ... count) = this row * dense, where dense is [width, count] and contiguous.
  CHAINTAG_INLINE void row_times(Index row, const float* dense, Index count, float* out) const {
    constexpr Index kAhead = 32;
    const Index entries = starts[rows];
    for (Index j = 0; j < count; j += kLanes<float>) {
      auto term = [&](Index k) { return value(k) * load_first(dense + columns[k] * count + j, count - j, 0.0f); };
      // Two sums, so that an addition need not wait for the one before.
      Vec<float> even{}, odd{};
      Index k = starts[row];
      for (; k + 1 < starts[row + 1]; k += 2) {
        // The rows of `dense` come in no order that the processor could guess.
        if (k + kAhead + 1 < entries)
          for (Index i : {0, 1}) __builtin_prefetch(dense + columns[k + kAhead + i] * count + j);
        even += term(k), odd += term(k + 1);
      }
      if (k < starts[row + 1]) even += term(k);
      store_first(out + j, count - j, even + odd);
    }
  }

  void times(const float* dense, Index count, float* out, int threads) const {
    // Tasks are cut by entries and rows together: one attribute may be on every token.
    constexpr Index kTask = 1 << 15;
    std::vector<Index> cuts{0};
    for (Index row = 1; row <= rows; ++row)
      if (row == rows || starts[row] - starts[cuts.back()] + row - cuts.back() >= kTask) cuts.push_back(row);
    parallel_for(cuts.size() - 1, threads, [&](Index task) {
      for (Index row = cuts[task]; row < cuts[task + 1]; ++row) row_times(row, dense, count, out + row * count);
    });
  }
};

}  // namespace chaintag
