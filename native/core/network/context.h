// Document context for tagging. chaintag/nn/recurrent/context.py has the same layer for training.
//
//   weight[t]   = softplus(gate[t])
//   mentions[t] = sum weight[s] * message[s] / (1 + sum weight[s]), over the other tokens s of t's word
//   context[t]  = relu(query[t] + mentions[t] + document_weights * (the mean of all messages) + bias)
//
// The query, the message and the gate are linear in the token's state, so the encoder gives them beside
// the head's products. Sums run in the order of the text, so a document's scores never depend on another's.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "network/precision.h"
#include "pool.h"

namespace chaintag {

// Documents that lie end to end: document i has the tokens from bounds[i] up to bounds[i + 1].
struct Documents {
  Index count;
  const int64_t* bounds;
  const int64_t* words;   // [tokens], equal for the tokens of one word
  const float* products;  // [tokens, outputs + 2 * size + 1]: the head's products, query, message and gate
};

class DocumentContext {
 public:
  // document_weights: [size, size]. bias: [size]. head: [outputs, size].
  DocumentContext(const float* document_weights, const float* bias, const float* head, Index size, Index outputs)
      : size_(size), outputs_(outputs),
        document_weights_(pack_transposed<Float32>(size, size, [=](Index i) { return document_weights + i * size; })),
        bias_(pack_left<Float32>(1, size, [=](Index) { return bias; })),
        head_(pack_transposed<Float32>(outputs, size, [=](Index i) { return head + i * size; })) {}

  Index outputs() const { return outputs_; }
  Index products() const { return outputs_ + 2 * size_ + 1; }

  // scores: [tokens, outputs].
  void run(const Documents& text, float* scores, int threads) const {
    parallel_for((text.count + kDocuments - 1) / kDocuments, threads, [&](Index block) {
      for (Index d = block * kDocuments; d < std::min(text.count, (block + 1) * kDocuments); ++d)
        if (const Index first = text.bounds[d], tokens = text.bounds[d + 1] - first; tokens > 0)
          score(text.products + first * products(), text.words + first, tokens, scores + first * outputs_);
    });
  }

 private:
  static constexpr Index kDocuments = 16;

  Floats query(const float* rows, Index t, Index j) const { return load_or_zero(rows + t * products() + outputs_, j, size_); }
  Floats message(const float* rows, Index t, Index j) const { return query(rows + size_, t, j); }
  float weight(const float* rows, Index t) const { return softplus(rows[(t + 1) * products() - 1]); }

  void score(const float* rows, const int64_t* words, Index tokens, float* scores) const {
    Matrix<float> context(tokens, size_, 0), mean(1, size_, 0), shared(1, size_), out(tokens, outputs_);
    gather_mentions(rows, words, tokens, context);
    for (Index t = 0; t < tokens; ++t)
      for (Index j = 0; j < size_; j += kWidth) store(mean[0] + j, load(mean[0] + j) + message(rows, t, j) / float(tokens));
    multiply_packed<Float32>(mean[0], mean.stride(), document_weights_, shared[0], shared.stride(), 1, size_, size_);
    for (Index t = 0; t < tokens; ++t)
      for (Index j = 0; j < size_; j += kWidth) {
        const Floats sum = query(rows, t, j) + load(context[t] + j) + load(shared[0] + j) + load(bias_[0] + j);
        store(context[t] + j, larger(sum, Floats{}));
      }
    multiply_packed<Float32>(context[0], context.stride(), head_, out[0], out.stride(), tokens, size_, outputs_);
    for (Index t = 0; t < tokens; ++t)
      for (Index j = 0; j < outputs_; j += kWidth)
        store_first(scores + t * outputs_ + j, outputs_ - j, load(out[t] + j) + load_or_zero(rows + t * products(), j, outputs_));
  }

  // Fills the rows of the tokens whose word recurs. Each takes its own share out of its word's sums.
  void gather_mentions(const float* rows, const int64_t* words, Index tokens, Matrix<float>& mentions) const {
    std::vector<std::pair<int64_t, Index>> order(tokens);
    for (Index t = 0; t < tokens; ++t) order[t] = {words[t], t};
    std::sort(order.begin(), order.end());
    std::vector<float> weights(tokens);
    for (Index first = 0, end = 0; first < tokens; first = end) {
      while (end < tokens && order[end].first == order[first].first) ++end;
      if (end - first == 1) continue;
      float total = 1;
      for (Index i = first; i < end; ++i) total += weights[i] = weight(rows, order[i].second);
      for (Index j = 0; j < size_; j += kWidth) {
        Floats sum{};
        for (Index i = first; i < end; ++i) sum += weights[i] * message(rows, order[i].second, j);
        for (Index i = first; i < end; ++i) {
          const Index t = order[i].second;
          store(mentions[t] + j, (sum - weights[i] * message(rows, t, j)) / std::max(total - weights[i], 1.0f));
        }
      }
    }
  }

  Index size_, outputs_;
  Matrix<float> document_weights_, bias_, head_;
};

}  // namespace chaintag
