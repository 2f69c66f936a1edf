// The character convolution for training: filters three characters wide, each at its maximum over a word.
//
// Only the window at a filter's maximum gets a gradient, so the backward pass has no matrix product.
#pragma once

#include <vector>

#include "network/cell.h"
#include "pool.h"
#include "training/dropout.h"

namespace chaintag {

template <class T>
struct CharacterWeights {
  T *table, *filters, *bias;  // [rows, size], [filters, 3 * size], [filters]
};

class CharacterPass {
 public:
  struct Sizes {
    Index rows, size, filters;
  };

  // Word i has characters[bounds[i]:bounds[i + 1]], and at least one.
  CharacterPass(const CharacterWeights<const float>& weights, Sizes sizes, const int64_t* characters, const int64_t* bounds,
                Index words, const Dropout& dropout)
      : weights_(weights), size_(sizes.size), window_(3 * size_), filters_(sizes.filters), characters_(characters), bounds_(bounds),
        words_(words), dropout_(dropout), windows_(bounds[words], window_), outputs_(words, filters_), peaks_(words, filters_) {}

  // out: [words, filters].
  template <class P>
  void forward(float* out, int threads) {
    const auto filters = pack_transposed<P>(filters_, window_, [&](Index f) { return weights_.filters + f * window_; });
    parallel_for(kShares, threads, [&](Index share) {
      const Index first = bounds_[first_word(share)], count = bounds_[first_word(share + 1)] - first;
      for (Index word = first_word(share); word < first_word(share + 1); ++word) read_windows(word);
      const auto left = pack_left<P>(count, window_, [&](Index i) { return windows_[first + i]; });
      Matrix<float> responses(count, filters_);
      multiply_packed<P>(left[0], left.stride(), filters, responses[0], responses.stride(), count, window_, filters_);
      for (Index word = first_word(share); word < first_word(share + 1); ++word) {
        take_maxima(word, responses[bounds_[word] - first], responses.stride());
        std::copy_n(outputs_[word], filters_, out + word * filters_);
      }
    });
  }

  // upstream: [words, filters]. It adds to the gradients, and overwrites what forward() kept.
  void backward(const float* upstream, const CharacterWeights<float>& gradients, int threads) {
    const auto filters = pack_left<Float32>(filters_, window_, [&](Index f) { return weights_.filters + f * window_; });
    Matrix<float> of_filters(kShares * filters_, window_, 0), of_bias(kShares, filters_, 0);
    parallel_for(kShares, threads, [&](Index share) {
      for (Index word = first_word(share); word < first_word(share + 1); ++word) {
        float* sums = outputs_[word];
        for (Index f = 0; f < filters_; f += kWidth) {
          store(sums + f, load_or_zero(upstream + word * filters_, f, filters_) * (1 - load(sums + f) * load(sums + f)));
          store(of_bias[share] + f, load(of_bias[share] + f) + load(sums + f));
        }
        auto peak = [&](Index f) { return windows_[bounds_[word] + Index(peaks_[word][f])]; };
        for (Index f = 0; f < filters_; ++f) add_scaled(of_filters[share * filters_ + f], peak(f), sums[f]);
        // The word's windows now make way for their gradients.
        std::fill(windows_[bounds_[word]], windows_[bounds_[word + 1]], 0.0f);
        for (Index f = 0; f < filters_; ++f) add_scaled(peak(f), filters[f], sums[f]);
        for (Index at = bounds_[word]; at < bounds_[word + 1]; ++at) dropout_.apply(windows_[at], window_, at);
      }
    });
    for (Index share = 0; share < kShares; ++share) {
      add_to(gradients.bias, of_bias[share], filters_);
      for (Index f = 0; f < filters_; ++f) add_to(gradients.filters + f * window_, of_filters[share * filters_ + f], window_);
    }
    for (Index word = 0; word < words_; ++word)
      for (Index at = bounds_[word]; at < bounds_[word + 1]; ++at)
        for (Index side = 0; side < 3; ++side)
          add_to(gradients.table + character(word, at + side - 1) * size_, windows_[at] + side * size_, size_);
  }

 private:
  static constexpr Index kShares = 8, kBoundary = 1;

  Index first_word(Index share) const { return words_ * share / kShares; }
  Index character(Index word, Index at) const { return at < bounds_[word] || at >= bounds_[word + 1] ? kBoundary : characters_[at]; }

  void add_scaled(float* to, const float* from, float factor) const {
    for (Index j = 0, count = window_; j < count; j += kWidth) store(to + j, load(to + j) + factor * load(from + j));
  }

  void read_windows(Index word) {
    for (Index at = bounds_[word]; at < bounds_[word + 1]; ++at) {
      std::fill(windows_[at], windows_[at + 1], 0.0f);
      for (Index side = 0; side < 3; ++side) add_to(windows_[at] + side * size_, weights_.table + character(word, at + side - 1) * size_, size_);
      dropout_.apply(windows_[at], window_, at);
    }
  }

  void take_maxima(Index word, const float* responses, Index stride) {
    // A float counts places exactly up to here.
    const Index length = std::min<Index>(bounds_[word + 1] - bounds_[word], 1 << 24);
    for (Index f = 0; f < filters_; f += kWidth) {
      Floats top = load(responses + f), where{};
      for (Index i = 1; i < length; ++i) {
        const Floats response = load(responses + i * stride + f);
        where = response > top ? splat(float(i)) : where;
        top = larger(response, top);
      }
      store(peaks_[word] + f, where);
      store(outputs_[word] + f, vtanh(top + load_or_zero(weights_.bias, f, filters_)));
    }
  }

  CharacterWeights<const float> weights_;
  Index size_, window_, filters_;
  const int64_t *characters_, *bounds_;
  Index words_;
  Dropout dropout_;
  Matrix<float> windows_, outputs_, peaks_;
};

}  // namespace chaintag
