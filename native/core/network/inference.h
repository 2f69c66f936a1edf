// The whole network for tagging: from words to states, and from those to the head's products.
#pragma once

#include <numeric>
#include <stdexcept>

#include "network/context.h"
#include "network/embedder.h"
#include "network/encoder.h"
#include "network/word_cache.h"
#include "pool.h"

namespace chaintag {

// A document that is read in parts: first all of them for its sums, and then each for its scores.
struct LongDocument {
  explicit LongDocument(Index tokens) { sums.start(tokens); }

  DocumentSums sums;
  StringSet words;  // in one case
};

class Network {
 public:
  // `outputs` are the encoder's, which with a context are that layer's inputs.
  Network(Embedder embedder, std::unique_ptr<Encoder> encoder, Index outputs, const DocumentContext* context, Index cache_bytes)
      : embedder_(std::move(embedder)), encoder_(std::move(encoder)), encoder_outputs_(outputs), context_(context),
        cache_(cache_bytes, encoder_->projection_size()) {}

  Index outputs() const { return context_ ? context_->outputs() : encoder_outputs_; }
  Index state_size() const { return encoder_->state_size(); }

  // vectors: [words, width], where the embedder cannot find them. states: [tokens, state_size].
  void encode(const Text& text, const float* vectors, float* states, int threads) {
    threads = useful(threads, text);
    std::vector<const float*> of_word(text.words.size()), of_token(text.tokens.size());
    const WordCache::Lease lease = cache_.find(text.words, of_word.data());
    const WordCache::Block block = project_missing(text, vectors, of_word, threads);
    for (size_t t = 0; t < of_token.size(); ++t) of_token[t] = of_word[text.tokens[t]];
    std::vector<EncoderSentence> sentences;
    Index first = 0;
    for (Index length : text.lengths) {
      if (length) sentences.push_back({&of_token[first], length, states + first * state_size()});
      first += length;
    }
    std::sort(sentences.begin(), sentences.end(), [](const auto& a, const auto& b) { return a.length > b.length; });
    const Index count = sentences.size(), size = encoder_->group_size();
    parallel_for((count + size - 1) / size, threads,
                 [&](Index group) { encoder_->encode(&sentences[group * size], std::min(size, count - group * size)); });
  }

  // passages: the sentences that start one, in rising order from 0. scores: [tokens, outputs].
  void score(const Text& text, const float* states, const std::vector<Index>& passages, float* scores, int threads) const {
    threads = useful(threads, text);
    if (!context_)
      return in_blocks(text.tokens.size(), threads, [&](Index first, Index count) {
        copy_scores(products_of(states, first, count, 1), count, scores + first * outputs());
      });
    const std::vector<Index> bounds = token_bounds(text, passages);
    const std::vector<int32_t> words = words_by_passage(text, bounds);
    // A task has whole passages, and enough tokens for a good matrix product.
    std::vector<size_t> tasks{0};
    for (size_t p = 1; p < bounds.size(); ++p)
      if (p + 1 == bounds.size() || bounds[p] - bounds[tasks.back()] >= kTokensInTask) tasks.push_back(p);
    parallel_for(tasks.size() - 1, threads, [&](Index task) {
      const Index first = bounds[tasks[task]], count = bounds[tasks[task + 1]] - first;
      Matrix<float> products = products_of(states, first, count, threads), context(count, context_->size());
      DocumentSums sums;
      for (size_t p = tasks[task]; p < tasks[task + 1]; ++p) {
        sums.start(bounds[p + 1] - bounds[p]);
        context_->add(products, words.data() + first, bounds[p] - first, bounds[p + 1] - first, sums);
        context_->read(products, words.data() + first, bounds[p] - first, bounds[p + 1] - first, sums, context);
      }
      context_->add_scores(context, count, products);
      copy_scores(products, count, scores + first * outputs());
    });
  }

  // Adds the next part of a long document to its sums. There must be a context.
  void add_part(const Text& text, const float* states, LongDocument& document, int threads) const {
    const Index tokens = text.tokens.size();
    const Matrix<float> products = products_of(states, 0, tokens, threads);
    context_->add(products, text.fold_case(document.words).data(), 0, tokens, document.sums);
  }

  // Scores a part, once all have been added.
  void score_part(const Text& text, const float* states, LongDocument& document, float* scores, int threads) const {
    const std::vector<int32_t> words = text.fold_case(document.words);
    if (size_t(document.words.size()) != document.sums.totals.size()) throw std::invalid_argument("the part is not of this document");
    in_blocks(words.size(), threads, [&](Index first, Index count) {
      Matrix<float> products = products_of(states, first, count, 1), context(count, context_->size());
      context_->read(products, words.data() + first, 0, count, document.sums, context);
      context_->add_scores(context, count, products);
      copy_scores(products, count, scores + first * outputs());
    });
  }

 private:
  static constexpr Index kTokensInTask = 128;

  static int useful(int threads, const Text& text) { return Index(text.tokens.size()) < kTokensInTask ? 1 : threads; }

  template <class Task>
  static void in_blocks(Index tokens, int threads, const Task& task) {
    parallel_for((tokens + kTokensInTask - 1) / kTokensInTask, threads,
                 [&](Index block) { task(block * kTokensInTask, std::min(kTokensInTask, tokens - block * kTokensInTask)); });
  }

  // Each passage's first token, and then the end.
  static std::vector<Index> token_bounds(const Text& text, const std::vector<Index>& passages) {
    std::vector<Index> firsts(text.lengths.size()), bounds;
    std::exclusive_scan(text.lengths.begin(), text.lengths.end(), firsts.begin(), Index(0));
    for (Index sentence : passages) bounds.push_back(firsts[sentence]);
    bounds.push_back(text.tokens.size());
    return bounds;
  }

  // Each token's word in one case, numbered anew in each passage.
  static std::vector<int32_t> words_by_passage(const Text& text, const std::vector<Index>& bounds) {
    StringSet folded(text.words.size());
    std::vector<int32_t> words = text.fold_case(folded), numbers(folded.size());
    std::vector<size_t> last_passage(folded.size(), bounds.size());
    for (size_t p = 0; p + 1 < bounds.size(); ++p)
      for (Index t = bounds[p], count = 0; t < bounds[p + 1]; ++t) {
        if (std::exchange(last_passage[words[t]], p) != p) numbers[words[t]] = count++;
        words[t] = numbers[words[t]];
      }
    return words;
  }

  // Fills in the projections that are null, from a new block.
  WordCache::Block project_missing(const Text& text, const float* vectors, std::vector<const float*>& projections, int threads) {
    std::vector<Index> missing;
    for (Index word = 0; word < text.words.size(); ++word)
      if (!projections[word]) missing.push_back(word);
    const Index count = missing.size(), size = encoder_->projection_size(), most = Embedder::kMostWords;
    if (count == 0) return {};
    const WordCache::Block block = cache_.reserve(text.words, missing);
    parallel_for((count + most - 1) / most, threads, [&](Index task) {
      const Index first = task * most, rows = std::min(most, count - first);
      encoder_->project(embedder_.embed(text, &missing[first], rows, vectors), rows, block.cells + first * size);
    });
    for (Index i = 0; i < count; ++i) projections[missing[i]] = block.cells + i * size;
    cache_.add(text.words, missing, block);
    return block;
  }

  // Some tokens' products with the head, as the context reads them.
  Matrix<float> products_of(const float* states, Index first, Index count, int threads) const {
    const Index padded = round_up(encoder_outputs_, kWidth);
    Matrix<float> products(count, padded + kWidth);
    in_blocks(count, threads, [&](Index row, Index rows) {
      encoder_->multiply_head(states + (first + row) * state_size(), rows, products[row], products.stride());
      for (Index t = row; t < row + rows; ++t) store(products[t] + padded, Floats{});
      if (context_) context_->weigh(products, row, row + rows);
    });
    return products;
  }

  void copy_scores(const Matrix<float>& products, Index count, float* scores) const {
    for (Index t = 0, size = outputs(); t < count; ++t) copy_row(products[t], size, scores + t * size);
  }

  Embedder embedder_;
  std::unique_ptr<Encoder> encoder_;
  Index encoder_outputs_;
  const DocumentContext* context_;
  WordCache cache_;
};

}  // namespace chaintag
