// A batch of linear chains as the kernels see it.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "matrix.h"
#include "pool.h"

namespace chaintag {

// The tag that skips its position: the `ignore_index` of PyTorch's losses.
constexpr int64_t kSkip = -100;

// The unmasked positions. Step s of sequence b is at time at(b, s); the kernels walk steps, so
// masked positions are never read and their neighbours join.
class Steps {
 public:
  Steps(Index batch, Index time, const bool* mask, const int64_t* tags)
      : time_(time), lengths_(batch, time) {
    for (Index b = 0; mask && b < batch; ++b) {
      const bool *row = mask + b * time, *end = find(row, time, false);
      lengths_[b] = end - row;
      gapless_ &= find(end, time - lengths_[b], true) == row + time;
    }
    for (Index b = 0; tags && gapless_ && b < batch; ++b) gapless_ = std::count(tags + b * time, tags + b * time + lengths_[b], kSkip) == 0;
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
  static const bool* find(const bool* row, Index count, bool value) {
    const void* found = count ? std::memchr(row, value, count) : nullptr;
    return found ? static_cast<const bool*>(found) : row + count;
  }

  Index time_;
  std::vector<Index> lengths_;
  bool gapless_ = true;  // whether the only masked positions are at the ends of the sequences
  Buffer<int32_t> times_;
};

// An array [batch, time, tags] with contiguous rows, stored batch-major or time-major.
template <class T>
struct TagArray {
  T* data;
  Index batch_stride, time_stride;
  T* operator()(Index b, Index t) const { return data + b * batch_stride + t * time_stride; }
};

// An array over pairs of tags: [tags, tags], or [batch, time - 1, tags, tags] when pairwise.
template <class T>
struct PairArray {
  T* data;
  bool pairwise;
  Index time, tags;
  // The matrix from the previous step into time t.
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

  // The threads worth using. Waking one costs about as much as 60,000 vector operations.
  int useful_threads() const { return steps.total() * (tags + 32) * (width() / kLanes<R>) < 60000 ? 1 : threads; }

  template <class Task>
  void for_each_sequence(const Task& task) const {
    parallel_for(batch, useful_threads(), [&](Index b) {
      if (steps.length(b) > 0) task(b);
    });
  }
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

// The division of a batch's groups into shares, one for each task. It depends on the lengths alone,
// never on the thread count.
class Schedule {
 public:
  Schedule(const Steps& steps, Index batch) : Schedule(steps, batch, Group::kMost) {
    if (order_.size() <= Group::kMost) size_ /= 2;
  }
  // With groups of this size.
  Schedule(const Steps& steps, Index batch, Index size) : steps_(steps), size_(size) {
    order_.reserve(batch);
    for (Index b = 0; b < batch; ++b)
      if (steps.length(b) > 0) order_.push_back(b);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) { return steps.length(a) > steps.length(b); });
  }
  // The number of shares. It is bounded, since each holds a sum of [tags, tags].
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
