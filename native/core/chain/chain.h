// A batch of linear chains as the kernels see it.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "matrix.h"
#include "pool.h"

namespace chaintag {

// A tag that skips its position, as PyTorch's losses have it.
constexpr int64_t kSkip = -100;

// The positions that count. Step s of sequence b is at time at(b, s); the kernels walk steps, so
// masked positions are never read and their neighbours join.
class Steps {
 public:
  Steps(Index batch, Index time, const bool* mask, const int64_t* tags)
      : time_(time), lengths_(batch, time), gapless_(!mask && !tags) {
    if (gapless_) return;
    times_ = allocate<int32_t>(batch * time);
    for (Index b = 0; b < batch; ++b) {
      Index length = 0;
      for (Index t = 0, i = b * time; t < time; ++t, ++i) {
        times_[b * time + length] = int32_t(t);
        length += (!mask || mask[i]) && (!tags || tags[i] != kSkip);
      }
      lengths_[b] = length;
    }
  }
  Index length(Index b) const { return lengths_[b]; }
  Index at(Index b, Index s) const { return gapless_ ? s : times_[b * time_ + s]; }
  Index total() const { return std::accumulate(lengths_.begin(), lengths_.end(), Index(0)); }

 private:
  Index time_;
  std::vector<Index> lengths_;
  bool gapless_;
  Buffer<int32_t> times_;
};

// [batch, time, tags] with contiguous rows: batch-major and time-major both serve.
template <class T>
struct TagArray {
  T* data;
  Index batch_stride, time_stride;
  T* operator()(Index b, Index t) const { return data + b * batch_stride + t * time_stride; }
};

// [tags, tags], or [batch, time - 1, tags, tags] when pairwise.
template <class T>
struct PairArray {
  T* data;
  bool pairwise;
  Index time, tags;
  // The matrix on the way into time t.
  T* operator()(Index b, Index t) const { return pairwise ? data + (b * (time - 1) + t - 1) * tags * tags : data; }
};

template <class R>
struct Chain {
  Index batch, time, tags;
  TagArray<const R> emissions;
  PairArray<const R> transitions;
  const R *start, *end;  // null means zeros
  Steps steps;
  int threads;

  Index width() const { return round_up(tags, kLanes<R>); }

  // Waking a thread costs about as much as this many vector operations.
  int useful_threads() const { return steps.total() * (tags + 32) * (width() / kLanes<R>) < 60000 ? 1 : threads; }

  template <class Task>
  void for_each_sequence(const Task& task) const {
    parallel_for(batch, useful_threads(), [&](Index b) {
      if (steps.length(b) > 0) task(b);
    });
  }
};

// What the forward pass leaves for the others, by step: [batch, time, 2, row].
template <class T>
struct State {
  T* data;
  Index time, row;
  // The same on every instruction set, so that a compiler can know the shape.
  static Index row_for(Index tags) { return round_up(tags, 16); }
  // log alpha, less its maximum.
  T* log_alpha(Index b, Index s) const { return data + (b * time + s) * 2 * row; }
  // sum_i alpha[s - 1][i] * exp(transitions[i][j]); only where transitions are shared.
  T* inflow(Index b, Index s) const { return log_alpha(b, s) + row; }
};

// Sequences of like length that step together, the longest first.
class Group {
 public:
  static constexpr Index kMost = 8;
  Group(const Steps& steps, const Index* members, Index size) : steps_(steps), members_(members), size_(size) {}
  Index operator[](Index r) const { return members_[r]; }
  Index size() const { return size_; }
  Index length(Index r) const { return steps_.length(members_[r]); }
  // How many members have a step s.
  Index alive(Index s) const {
    Index count = size_;
    while (count > 0 && length(count - 1) <= s) --count;
    return count;
  }

 private:
  const Steps& steps_;
  const Index* members_;
  Index size_;
};

// Deals groups into shares of work. The deal depends on the lengths alone, never on the thread count.
class Schedule {
 public:
  Schedule(const Steps& steps, Index batch) : steps_(steps) {
    for (Index b = 0; b < batch; ++b)
      if (steps.length(b) > 0) order_.push_back(b);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) { return steps.length(a) > steps.length(b); });
    size_ = order_.size() > Group::kMost ? Group::kMost : Group::kMost / 2;
  }
  // Each share has sums of its own, tags by tags, so their number is bounded.
  Index shares() const { return std::min<Index>(16, (order_.size() + size_ - 1) / size_); }

  template <class Task>
  void for_each_group(Index share, const Task& task) const {
    Index count = order_.size();
    for (Index first = share * size_; first < count; first += shares() * size_)
      task(Group(steps_, &order_[first], std::min(size_, count - first)));
  }

 private:
  const Steps& steps_;
  std::vector<Index> order_;
  Index size_;
};

}  // namespace chaintag
