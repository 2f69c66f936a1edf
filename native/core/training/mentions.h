// Document context's weighted mean of a word's other mentions, for training. network/context.h has the layer.
//
//   mentions[t] = (sums - weight[t] * message[t]) / (1 + total - weight[t])
//
// where `sums` and `total` run over the tokens of t's group: those of one word in one document.
#pragma once

#include <cmath>
#include <vector>

#include "network/precision.h"

namespace chaintag {

class MentionsPass {
 public:
  // rows: [tokens, size + 1] with any stride: each token's message, and then its gate.
  MentionsPass(const float* rows, Index stride, Index tokens, Index size, const int64_t* groups, Index count)
      : rows_(rows), stride_(stride), tokens_(tokens), size_(size), groups_(groups), sums_(count, size, 0), weights_(tokens),
        totals_(count, 1), members_(count) {
    for (Index t = 0; t < tokens; ++t) ++members_[groups[t]];
    for_each_repeated([&](Index t, Index group) {
      totals_[group] += weights_[t] = softplus(gate(t));
      for (Index j = 0; j < size_; j += kWidth) store(sums_[group] + j, load(sums_[group] + j) + weights_[t] * message(t, j));
    });
  }

  // out: [tokens, size], zero at first.
  void forward(float* out) const {
    for_each_repeated([&](Index t, Index) {
      for (Index j = 0; j < size_; j += kWidth) store_first(out + t * size_ + j, size_ - j, mentions(t, j));
    });
  }

  // upstream: [tokens, size]. out: [tokens, size + 1], zero at first.
  void backward(const float* upstream, float* out) const {
    // The gradients of each token's numerator and denominator, and their sums over each group.
    auto of_numerator = [&](Index t, Index j) { return load_or_zero(upstream + t * size_, j, size_) * inverse(t); };
    Matrix<float> numerators(members_.size(), size_, 0);
    std::vector<float> of_denominator(tokens_), denominators(members_.size());
    for_each_repeated([&](Index t, Index group) {
      Floats dot{};
      for (Index j = 0; j < size_; j += kWidth) {
        store(numerators[group] + j, load(numerators[group] + j) + of_numerator(t, j));
        dot += of_numerator(t, j) * mentions(t, j);
      }
      denominators[group] += of_denominator[t] = -sum_of(dot);
    });
    for_each_repeated([&](Index t, Index group) {
      float* to = out + t * (size_ + 1);
      Floats dot{};
      for (Index j = 0; j < size_; j += kWidth) {
        const Floats from_others = load(numerators[group] + j) - of_numerator(t, j);
        store_first(to + j, size_ - j, weights_[t] * from_others);
        dot += from_others * message(t, j);
      }
      to[size_] = (sum_of(dot) + denominators[group] - of_denominator[t]) / (1 + std::exp(-gate(t)));
    });
  }

 private:
  template <class Task>
  void for_each_repeated(const Task& task) const {
    for (Index t = 0; t < tokens_; ++t)
      if (members_[groups_[t]] > 1) task(t, groups_[t]);
  }

  Floats message(Index t, Index j) const { return load_or_zero(rows_ + t * stride_, j, size_); }
  float gate(Index t) const { return rows_[t * stride_ + size_]; }
  float inverse(Index t) const { return 1 / std::max(totals_[groups_[t]] - weights_[t], 1.0f); }
  Floats mentions(Index t, Index j) const { return (load(sums_[groups_[t]] + j) - weights_[t] * message(t, j)) * inverse(t); }

  const float* rows_;
  Index stride_, tokens_, size_;
  const int64_t* groups_;
  Matrix<float> sums_;
  std::vector<float> weights_, totals_;
  std::vector<Index> members_;
};

}  // namespace chaintag
