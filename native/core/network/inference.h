// The whole network for tagging: from words to the head's products.
#pragma once

#include <numeric>

#include "network/context.h"
#include "network/embedder.h"
#include "network/encoder.h"
#include "network/word_cache.h"
#include "pool.h"

namespace chaintag {

class Network {
 public:
  // `outputs` are the encoder's, which with a context are that layer's inputs.
  Network(Embedder embedder, std::unique_ptr<Encoder> encoder, Index outputs, const DocumentContext* context, Index cache_bytes)
      : embedder_(std::move(embedder)), encoder_(std::move(encoder)), encoder_outputs_(outputs), context_(context), cache_(cache_bytes) {}

  Index outputs() const { return context_ ? context_->outputs() : encoder_outputs_; }

  // vectors: [words, width], where the embedder cannot find them. passages: the sentences that start
  // one, in rising order from 0. scores: [tokens, outputs].
  void run(const Text& text, const float* vectors, const std::vector<Index>& passages, float* scores, int threads) {
    if (text.tokens.size() < kTokensForThreads) threads = 1;
    std::vector<const float*> of_word(text.words.size()), of_token(text.tokens.size());
    const WordCache::Lease lease = cache_.find(text.words, of_word.data());
    const WordCache::Block block = project_missing(text, vectors, of_word, threads);
    for (size_t t = 0; t < of_token.size(); ++t) of_token[t] = of_word[text.tokens[t]];
    if (!context_) return encode(text.lengths, of_token.data(), scores, threads);

    const auto products = allocate<float>(text.tokens.size() * encoder_outputs_);
    encode(text.lengths, of_token.data(), products.get(), threads);
    std::vector<int64_t> firsts(text.lengths.size()), bounds;
    std::exclusive_scan(text.lengths.begin(), text.lengths.end(), firsts.begin(), int64_t(0));
    for (Index sentence : passages) bounds.push_back(firsts[sentence]);
    bounds.push_back(text.tokens.size());
    context_->run({Index(passages.size()), bounds.data(), text.fold_case().data(), products.get()}, scores, threads);
  }

 private:
  static constexpr size_t kTokensForThreads = 128;
  static constexpr Index kWordsInTask = 64;

  // Fills in the projections that are null, from a new block.
  WordCache::Block project_missing(const Text& text, const float* vectors, std::vector<const float*>& projections, int threads) {
    std::vector<Index> missing;
    for (Index word = 0; word < text.words.size(); ++word)
      if (!projections[word]) missing.push_back(word);
    const Index count = missing.size(), size = encoder_->projection_size();
    if (count == 0) return nullptr;
    const WordCache::Block block = allocate<float>(count * size);
    parallel_for((count + kWordsInTask - 1) / kWordsInTask, threads, [&](Index task) {
      const Index first = task * kWordsInTask, rows = std::min(kWordsInTask, count - first);
      Matrix<float> inputs(rows, embedder_.width() + kWidth);
      Embedder::Scratch scratch;
      for (Index r = 0; r < rows; ++r) {
        const Index word = missing[first + r];
        const float* vector = vectors ? vectors + word * embedder_.vectors.width : nullptr;
        embedder_.embed(text.spelling(word, scratch.spelling), vector, scratch, inputs[r]);
        projections[word] = &block[(first + r) * size];
      }
      encoder_->project(inputs, rows, &block[first * size]);
    });
    cache_.add(text.words, missing, block, size);
    return block;
  }

  void encode(const std::vector<Index>& lengths, const float* const* projections, float* scores, int threads) const {
    std::vector<EncoderSentence> sentences;
    for (Index length : lengths) {
      if (length) sentences.push_back({projections, length, scores});
      projections += length, scores += length * encoder_outputs_;
    }
    std::sort(sentences.begin(), sentences.end(), [](const auto& a, const auto& b) { return a.length > b.length; });
    const Index count = sentences.size(), size = encoder_->group_size();
    parallel_for((count + size - 1) / size, threads,
                 [&](Index group) { encoder_->score(&sentences[group * size], std::min(size, count - group * size)); });
  }

  Embedder embedder_;
  std::unique_ptr<Encoder> encoder_;
  Index encoder_outputs_;
  const DocumentContext* context_;
  WordCache cache_;
};

}  // namespace chaintag
