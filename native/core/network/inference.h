// The whole network for tagging: characters, projection, recurrence and scores, with packed weights.
//
// A word's share of the gates depends on the word alone, so it is computed once for each distinct
// word. Sentences of like length then step together, which makes the recurrence a matrix product.
// Every row is summed in the same order, so a sentence's scores never depend on the others.
#pragma once

#include <numeric>
#include <vector>

#include "network/cell.h"
#include "pool.h"

namespace chaintag {

// The character convolution as a table [count, 3, filters]. A filter's response is the sum of the
// entries for three neighbouring characters.
struct CharacterTable {
  const float* responses;
  Index count, filters;
  static constexpr int64_t kBoundary = 1;

  // out = tanh of each filter's maximum over the word. It may write a whole vector past `filters`.
  void filter(const int64_t* word, Index size, float* out) const {
    for (Index j = 0; j < filters; j += kWidth) {
      auto at = [&](Index i, Index side) {
        return load_or_zero(responses + ((i < 0 || i >= size ? kBoundary : word[i]) * 3 + side) * filters, j, filters);
      };
      Floats top = splat(kForbidden<float>);
      for (Index i = 0; i < size; ++i) top = larger(top, at(i - 1, 0) + at(i, 1) + at(i + 1, 2));
      store(out + j, vtanh(top));
    }
  }
};

// Sentences that lie end to end. Each token is the number of one of the distinct words.
struct Text {
  Index words, sentences;
  const float* embeddings;  // [words, the inputs that come before the characters']
  const int64_t *characters, *bounds, *tokens, *lengths;
};

class Network {
 public:
  virtual ~Network() = default;
  // scores: [tokens, outputs].
  virtual void run(const Text& text, float* scores, int threads) const = 0;
};

template <class P>
class PackedNetwork : public Network {
 public:
  // head: [outputs, 2 * hidden].
  PackedNetwork(const Cell (&both)[2], const CharacterTable& characters, const float* head, Index outputs)
      : cell_(both[0]), characters_(characters), outputs_(outputs) {
    const Index hidden = cell_.hidden, inputs = cell_.inputs;
    for (int d : {0, 1}) {
      input_weights_[d] = pack_transposed<P>(cell_.width(), inputs, cell_.rows_of(both[d].input_weights, inputs));
      hidden_weights_[d] = pack_transposed<P>(cell_.width(), hidden, cell_.rows_of(both[d].hidden_weights, hidden));
      head_weights_[d] = pack_transposed<P>(outputs, hidden, [&](Index i) { return head + (2 * i + d) * hidden; });
      bias_[d] = both[d].padded_bias();
    }
  }

  void run(const Text& text, float* scores, int threads) const override {
    if (text.sentences < 4) threads = 1;
    Matrix<float> projections(text.words, 2 * cell_.width());
    parallel_for((text.words + kWords - 1) / kWords, threads, [&](Index block) { project(text, block * kWords, projections); });
    std::vector<Index> order(text.sentences), firsts(text.sentences);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return text.lengths[a] > text.lengths[b]; });
    std::exclusive_scan(text.lengths, text.lengths + text.sentences, firsts.begin(), Index(0));
    parallel_for((text.sentences + kSentences - 1) / kSentences, threads, [&](Index group) {
      const Index first = group * kSentences, size = std::min(kSentences, text.sentences - first);
      for (int d : {0, 1}) recur(text, projections, &order[first], size, firsts.data(), d, scores);
    });
  }

 private:
  static constexpr Index kWords = 64, kSentences = 32;

  void project(const Text& text, Index first, Matrix<float>& projections) const {
    const Index count = std::min(kWords, text.words - first), given = cell_.inputs - characters_.filters;
    Matrix<float> row(1, cell_.inputs + kWidth);
    const auto inputs = pack_left<P>(count, cell_.inputs, [&](Index i) {
      const Index word = first + i;
      std::copy_n(text.embeddings + word * given, given, row[0]);
      characters_.filter(text.characters + text.bounds[word], text.bounds[word + 1] - text.bounds[word], row[0] + given);
      return row[0];
    });
    for (int d : {0, 1})
      multiply_packed<P>(inputs[0], inputs.stride(), input_weights_[d], projections[first] + d * cell_.width(),
                         projections.stride(), count, cell_.inputs, cell_.width());
  }

  // One direction over some sentences, the longest first. The second adds its scores to the first's.
  void recur(const Text& text, const Matrix<float>& projections, const Index* members, Index size, const Index* firsts,
             int d, float* scores) const {
    const Index hidden = cell_.hidden, width = cell_.width();
    Matrix<float> states(size, cells<P>(hidden)), recurrent(size, width, 0), c(size, hidden, 0), h(1, hidden), out(size, outputs_);
    for (Index s = 0, alive = size;; ++s) {
      while (alive > 0 && text.lengths[members[alive - 1]] <= s) --alive;
      if (alive == 0) return;
      auto token = [&](Index r) { return firsts[members[r]] + (d ? text.lengths[members[r]] - 1 - s : s); };
      auto projection = [&](Index r) { return projections[text.tokens[token(r)]] + d * width; };
      if (s) multiply_packed<P>(states[0], states.stride(), hidden_weights_[d], recurrent[0], recurrent.stride(), alive, hidden, width);
      for (Index r = 0; r < alive; ++r) {
        if (r + 1 < alive)
          for (Index j = 0; j < width; j += 16) __builtin_prefetch(projection(r + 1) + j);
        cell_.step(projection(r), recurrent[r], bias_[d][0], c[r], c[r], h[0], nullptr);
        pack_row<P>(h[0], hidden, states[r]);
      }
      multiply_packed<P>(states[0], states.stride(), head_weights_[d], out[0], out.stride(), alive, hidden, outputs_);
      for (Index r = 0; r < alive; ++r) {
        float* to = scores + token(r) * outputs_;
        for (Index j = 0; j < outputs_; j += kWidth)
          store_first(to + j, outputs_ - j, load(out[r] + j) + load_or_zero(d ? to : nullptr, j, outputs_));
      }
    }
  }

  Cell cell_;  // for its sizes
  CharacterTable characters_;
  Index outputs_;
  Matrix<float> input_weights_[2], hidden_weights_[2], head_weights_[2], bias_[2];
};

}  // namespace chaintag
