// Document context for tagging. chaintag/nn/recurrent/context.py has the same layer for training.
//
//   weight[t]   = softplus(gate[t])
//   mentions[t] = sum weight[s] * message[s] / (1 + sum weight[s]), over the other tokens s of t's word
//   context[t]  = relu(query[t] + mentions[t] + document_weights * (the mean of all messages) + bias)
//
// The query, the message and the gate are linear in the token's state, so the encoder gives them beside
// the head's products. Of the rest of the document a token needs only some sums. They run in the order
// of the text, so its scores depend neither on other documents nor on the parts that its own is read in.
#pragma once

#include <vector>

#include "network/precision.h"

namespace chaintag {

// A document's sums, which take memory for each of its distinct words and not for each token.
struct DocumentSums {
  Index tokens = 0;           // of the whole document
  std::vector<float> mean;    // of the messages
  std::vector<float> sums;    // [words, padded size], of the weighted messages
  std::vector<float> totals;  // 1 + the sum of each word's weights
  std::vector<bool> recurs;

  void start(Index all_tokens) { tokens = all_tokens, mean.clear(), totals.clear(), recurs.clear(); }
};

// A token's products are a row of a matrix: those of the head, and then its query, message and gate. A
// row must go on for a vector past them. Words are numbered in the order of their first tokens.
class DocumentContext {
 public:
  // document_weights: [size, size]. bias: [size]. head: [outputs, size].
  DocumentContext(const float* document_weights, const float* bias, const float* head, Index size, Index outputs)
      : size_(size), padded_(round_up(size, kWidth)), outputs_(outputs),
        document_weights_(pack_transposed<Float32>(size, size, [=](Index i) { return document_weights + i * size; })),
        bias_(pack_left<Float32>(1, size, [=](Index) { return bias; })),
        head_(pack_transposed<Float32>(outputs, size, [=](Index i) { return head + i * size; })) {}

  Index size() const { return size_; }
  Index outputs() const { return outputs_; }
  Index products() const { return outputs_ + 2 * size_ + 1; }

  // Turns the gates of some rows into weights, which the other steps read.
  void weigh(Matrix<float>& products, Index first, Index end) const {
    for (; first < end; first += kWidth) {
      const Index count = std::min(kWidth, end - first);
      Floats gates{};
      for (Index i = 0; i < count; ++i) gates[i] = products[first + i][gate()];
      const Floats weights = larger(gates, Floats{}) + vlog(1 + vexp(smaller(gates, -gates)));
      for (Index i = 0; i < count; ++i) products[first + i][gate()] = weights[i];
    }
  }

  // Adds some tokens, whose words are words[first] on, to their document's sums.
  void add(const Matrix<float>& products, const int32_t* words, Index first, Index end, DocumentSums& document) const {
    const Index padded = padded_;
    const float share = 1 / float(document.tokens);
    document.mean.resize(padded);
    for (Index t = first; t < end; ++t) {
      const size_t word = words[t];
      const bool is_new = word == document.totals.size();
      if (is_new) document.totals.push_back(1), document.recurs.push_back(false);
      else document.recurs[word] = true;
      if (document.sums.size() < (word + 1) * padded) document.sums.resize(3 * (word + 16) / 2 * padded);
      const float *message = products[t] + outputs_ + size_, weight = products[t][gate()];
      float *sum = &document.sums[word * padded], *mean = document.mean.data();
      document.totals[word] += weight;
      for (Index j = 0; j < padded; j += kWidth) {
        store(sum + j, (is_new ? Floats{} : load(sum + j)) + weight * load(message + j));
        store(mean + j, load(mean + j) + share * load(message + j));
      }
    }
  }

  // Writes the same rows of `context`. Each token takes its own share out of its word's sums.
  void read(const Matrix<float>& products, const int32_t* words, Index first, Index end, const DocumentSums& document,
            Matrix<float>& context) const {
    if (first == end) return;
    const Index padded = padded_;
    // The last row is written last, so until then it can hold what all of them share.
    float* shared = context[end - 1];
    multiply_packed<Float32>(document.mean.data(), padded, document_weights_, shared, padded, 1, size_, size_);
    add_to(shared, bias_[0], padded);
    for (Index t = first; t < end; ++t) {
      const float *query = products[t] + outputs_, *message = query + size_, *sum = &document.sums[words[t] * padded];
      const float weight = products[t][gate()];
      const float inverse = document.recurs[words[t]] ? 1 / std::max(document.totals[words[t]] - weight, 1.0f) : 0;
      float* to = context[t];
      for (Index j = 0; j < padded; j += kWidth)
        store(to + j, larger(load(query + j) + (load(sum + j) - weight * load(message + j)) * inverse + load(shared + j), Floats{}));
    }
  }

  // Adds the context's share to the head's products, at the start of each row.
  void add_scores(const Matrix<float>& context, Index rows, Matrix<float>& products) const {
    multiply<Float32, true>(context, head_, products, rows, size_, outputs_);
  }

 private:
  Index gate() const { return products() - 1; }

  Index size_, padded_, outputs_;
  Matrix<float> document_weights_, bias_, head_;
};

}  // namespace chaintag
