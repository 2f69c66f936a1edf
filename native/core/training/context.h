// Document context for training, between its two linear maps. network/context.h defines the layer.
//
//   mentions[t] = (sums - weight[t] * message[t]) / (1 + total - weight[t])
//
// where `sums` and `total` run over the tokens of t's group: those of one word in one document.
#pragma once

#include <cmath>
#include <vector>

#include "network/precision.h"

namespace chaintag {

template <class T>
struct ContextWeights {
  T *document, *bias;  // [size, size], [size]
};

class ContextPass {
 public:
  // Each token's document and group. Both are numbered from 0.
  struct Tokens {
    Index count;
    const int64_t *documents, *groups;
  };

  // rows: [tokens, 2 * size + 1] with any stride: each token's query, message and gate.
  ContextPass(const float* rows, Index stride, Index size, const Tokens& tokens, const ContextWeights<const float>& weights)
      : rows_(rows), stride_(stride), size_(size), tokens_(tokens), weights_(weights), documents_(count_of(tokens.documents)),
        groups_(count_of(tokens.groups)), sums_(groups_, size, 0), means_(documents_, size, 0), context_(tokens.count, size),
        token_weights_(tokens.count), totals_(groups_, 1), members_(groups_), lengths_(documents_) {
    for (Index t = 0; t < tokens.count; ++t) ++members_[tokens.groups[t]], ++lengths_[tokens.documents[t]];
    for (Index t = 0; t < tokens.count; ++t)
      for (Index j = 0; j < size_; j += kWidth) add(means_[tokens.documents[t]] + j, message(t, j) * share(t));
    for_each_repeated([&](Index t, Index group) {
      totals_[group] += token_weights_[t] = softplus(gate(t));
      for (Index j = 0; j < size_; j += kWidth) add(sums_[group] + j, token_weights_[t] * message(t, j));
    });
  }

  // out: [tokens, size].
  void forward(float* out) {
    Matrix<float> shared(documents_, size_);
    multiply<Float32>(means_, pack_transposed<Float32>(size_, size_, document_rows()), shared, documents_, size_, size_);
    for (Index d = 0; d < documents_; ++d) add_to(shared[d], weights_.bias, size_);
    for (Index t = 0; t < tokens_.count; ++t) {
      for (Index j = 0; j < size_; j += kWidth) {
        const Floats sum = query(t, j) + load(shared[tokens_.documents[t]] + j);
        store(context_[t] + j, larger(Floats{}, is_repeated(t) ? sum + mentions(t, j) : sum));
      }
      copy_row(context_[t], size_, out + t * size_);
    }
  }

  // upstream: [tokens, size]. `out` is laid out as the rows are. It adds to the gradients, and overwrites what forward() kept.
  void backward(const float* upstream, float* out, const ContextWeights<float>& gradients) {
    Matrix<float>& of_sum = context_;
    Matrix<float> of_shared(documents_, size_, 0), of_means(documents_, size_), of_weights(size_, size_);
    for (Index t = 0; t < tokens_.count; ++t)
      for (Index j = 0; j < size_; j += kWidth) {
        store(of_sum[t] + j, load(context_[t] + j) > 0 ? load_or_zero(upstream + t * size_, j, size_) : Floats{});
        add(of_shared[tokens_.documents[t]] + j, load(of_sum[t] + j));
      }
    multiply<Float32>(Product<float>{of_shared[0], 1, of_shared.stride(), means_[0], means_.stride(), of_weights[0], of_weights.stride(), documents_},
                      size_, size_);
    for (Index i = 0; i < size_; ++i) add_to(gradients.document + i * size_, of_weights[i], size_);
    for (Index d = 0; d < documents_; ++d) add_to(gradients.bias, of_shared[d], size_);
    multiply<Float32>(of_shared, pack_right<Float32>(size_, size_, document_rows()), of_means, documents_, size_, size_);
    for (Index t = 0; t < tokens_.count; ++t) {
      float* to = out + t * stride_;
      copy_row(of_sum[t], size_, to);
      for (Index j = 0; j < size_; j += kWidth) store_first(to + size_ + j, size_ - j, load(of_means[tokens_.documents[t]] + j) * share(t));
      to[2 * size_] = 0;
    }
    mentions_backward(of_sum, out + size_);
  }

 private:
  static CHAINTAG_INLINE void add(float* to, Floats values) { store(to, load(to) + values); }
  Index count_of(const int64_t* numbers) const { return tokens_.count ? *std::max_element(numbers, numbers + tokens_.count) + 1 : 0; }

  // Adds to the gradients of the messages and gates, which start at `out`.
  void mentions_backward(const Matrix<float>& upstream, float* out) const {
    // The gradients of each token's numerator and denominator, and their sums over each group.
    auto of_numerator = [&](Index t, Index j) { return load(upstream[t] + j) * inverse(t); };
    Matrix<float> numerators(groups_, size_, 0);
    std::vector<float> of_denominator(tokens_.count), denominators(groups_);
    for_each_repeated([&](Index t, Index group) {
      Floats dot{};
      for (Index j = 0; j < size_; j += kWidth) {
        add(numerators[group] + j, of_numerator(t, j));
        dot += of_numerator(t, j) * mentions(t, j);
      }
      denominators[group] += of_denominator[t] = -sum_of(dot);
    });
    for_each_repeated([&](Index t, Index group) {
      float* to = out + t * stride_;
      Floats dot{};
      for (Index j = 0; j < size_; j += kWidth) {
        const Floats from_others = load(numerators[group] + j) - of_numerator(t, j);
        store_first(to + j, size_ - j, load_or_zero(to, j, size_) + token_weights_[t] * from_others);
        dot += from_others * message(t, j);
      }
      to[size_] = (sum_of(dot) + denominators[group] - of_denominator[t]) / (1 + std::exp(-gate(t)));
    });
  }

  template <class Task>
  void for_each_repeated(const Task& task) const {
    for (Index t = 0; t < tokens_.count; ++t)
      if (is_repeated(t)) task(t, tokens_.groups[t]);
  }

  struct Rows {
    const float* data;
    Index size;
    const float* operator()(Index i) const { return data + i * size; }
  };
  Rows document_rows() const { return {weights_.document, size_}; }

  bool is_repeated(Index t) const { return members_[tokens_.groups[t]] > 1; }
  float share(Index t) const { return 1 / float(lengths_[tokens_.documents[t]]); }
  Floats query(Index t, Index j) const { return load_or_zero(rows_ + t * stride_, j, size_); }
  Floats message(Index t, Index j) const { return load_or_zero(rows_ + t * stride_ + size_, j, size_); }
  float gate(Index t) const { return rows_[t * stride_ + 2 * size_]; }
  float inverse(Index t) const { return 1 / std::max(totals_[tokens_.groups[t]] - token_weights_[t], 1.0f); }
  Floats mentions(Index t, Index j) const { return (load(sums_[tokens_.groups[t]] + j) - token_weights_[t] * message(t, j)) * inverse(t); }

  const float* rows_;
  Index stride_, size_;
  Tokens tokens_;
  ContextWeights<const float> weights_;
  Index documents_, groups_;
  Matrix<float> sums_, means_, context_;
  std::vector<float> token_weights_, totals_;
  std::vector<Index> members_, lengths_;  // of each group, and of each document
};

}  // namespace chaintag
