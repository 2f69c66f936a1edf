// Shortens a sparse matrix by the runs of entries that its rows share. A word's affixes and shape follow it
// wherever it occurs, so their weights can be summed once, and the sum used as one entry.
#pragma once

#include "features/sparse.h"

namespace chaintag {

// The rows of a matrix, in which column width + r stands for run r, and then a row for each run. It has no zeros.
class SharedRuns {
 public:
  // Row i comes from the matrix's row order[i], or is empty for -1.
  SharedRuns(const Sparse& matrix, const int64_t* order, Index height) : matrix_(matrix), runs_(matrix.width) {
    for (Index row = 0; row < matrix.rows; ++row) find_runs(row);
    starts.reserve(height + 1), columns.reserve(matrix.starts[matrix.rows]);
    for (Index i = 0; i < height; ++i) {
      if (order[i] >= 0) copy_row(order[i]);
      starts.push_back(columns.size());
    }
    for (int32_t column : used_) {
      for (Index k = runs_[column].first, end = k + runs_[column].length; k < end; ++k) add(matrix.columns[k], matrix.value(k));
      starts.push_back(columns.size());
    }
  }

  std::vector<int64_t> starts{0};
  std::vector<int32_t> columns;
  std::vector<float> values;  // empty while all are 1

 private:
  // What has come each time that a column has: `length` entries, as at the entry `first`.
  struct Run {
    Index first = 0, length = 0;
    int32_t repeats = 0, number = -1;
    // A run's own row costs about as much as four entries.
    bool pays() const { return repeats * (length - 1) > 4; }
  };

  // How many of a run's entries are repeated from entry k, short of `end`.
  Index repeated(const Run& run, Index k, Index end) const {
    const Index most = std::min(run.length, end - k);
    Index n = 0;
    while (n < most && matrix_.columns[run.first + n] == matrix_.columns[k + n] && matrix_.value(run.first + n) == matrix_.value(k + n)) ++n;
    return n;
  }

  // It steps over each run that it finds, so its time is linear. `copy_row` therefore checks each use of a run.
  void find_runs(Index row) {
    for (Index k = matrix_.starts[row], end = matrix_.starts[row + 1]; k < end;) {
      Run& run = runs_[matrix_.columns[k]];
      if (run.length == 0) run.first = k, run.length = std::min(end - k, kLongest), ++k;
      else if (run.length == 1) ++k;
      else k += run.length = std::max<Index>(repeated(run, k, end), 1), run.repeats += run.repeats < INT32_MAX;
    }
  }

  void copy_row(Index row) {
    for (Index k = matrix_.starts[row], end = matrix_.starts[row + 1]; k < end;) {
      const int32_t column = matrix_.columns[k];
      Run& run = runs_[column];
      if (!run.pays() || repeated(run, k, end) < run.length) {
        add(column, matrix_.value(k++));
        continue;
      }
      if (run.number < 0) run.number = int32_t(used_.size()), used_.push_back(column);
      add(int32_t(matrix_.width + run.number), 1);
      k += run.length;
    }
  }

  void add(int32_t column, float value) {
    if (value == 0) return;
    columns.push_back(column);
    if (value == 1 && values.empty()) return;
    values.resize(columns.size() - 1, 1);
    values.push_back(value);
  }

  static constexpr Index kLongest = 64;  // which bounds what a failed check can cost
  const Sparse matrix_;
  std::vector<Run> runs_;      // by their first column
  std::vector<int32_t> used_;  // those columns, by the runs' numbers
};

}  // namespace chaintag
